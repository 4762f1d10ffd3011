"""Sweeps by a mower and a car in ir-sim, with the true track scored by judge_body.py."""

import math
from typing import Any

from bfsdfs_planner import GridMap, Planner
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.model.robot import Robot
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.trial import Trial

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row, shaped_robots
from .harness.irsim_robot import IrSimRobot
from .harness.outside_robot import OutsideRobot
from .scores import judged_body

WHEELBASE = 0.2  # metres, of the car


def irsim_robot(grid_map: GridMap, start: Any, shape: Robot) -> OutsideRobot:
    body = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "polygon", "vertices": shape.outline.tolist()},
    }
    if not shape.turning_radius:
        return OutsideRobot(IrSimRobot(grid_map, start, body), shape)
    lock = math.atan(WHEELBASE / shape.turning_radius)
    body |= {"kinematics": {"name": "acker", "wheelbase": WHEELBASE}}
    body |= {"vel_min": [-1, -lock], "vel_max": [1, lock], "state": [*map(float, start), 0]}
    return OutsideRobot(IrSimRobot(grid_map, start, body), shape, WHEELBASE)


def measure(case: Case, name: str) -> None:
    shape = shaped_robots()[name]
    settings, grid_map = robot_settings(algorithm="sweep", **shape), case.load()
    plan = Planner(grid_map, settings).cover(case.start)
    robot = irsim_robot(grid_map, plan.poses[0], settings.robot)
    trial = Trial(World(grid_map), robot)
    trial.mission.start(Request(settings), Course.along(plan.poses, plan.working))
    state = trial.run(2 * plan.metrics.estimated_time, until=lambda: robot.collisions)
    planned = judged_body(grid_map, plan.poses, plan.working, shape)
    driven = judged_body(grid_map, trial.track, trial.tool[:-1], shape)
    row(
        case.name,
        name,
        state.value,
        robot.collisions,
        driven["safe"],
        f"{driven['coverage'] / planned['coverage']:.1%}",
        f"{robot.time:.0f} s",
        f"{robot.time / plan.metrics.estimated_time:.2f}",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--robots", nargs="+", default=["mower", "car"])
    given = arguments.parse_args()
    print_machine()
    heading(
        "Map",
        "Robot",
        "Outcome",
        "Collisions",
        "Safe by the judge",
        "Of the plan's coverage",
        "Time",
        "Over the estimate",
    )
    for case in few_cases(given.data, given.maps, ["nav2_tb3_sandbox"]):
        for name in given.robots:
            measure(case, name)


if __name__ == "__main__":
    main()
