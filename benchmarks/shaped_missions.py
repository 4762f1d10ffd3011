"""Sweeps by a mower and a car in ir-sim, with the true track scored by judge_body.py."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.control.scan import Scan
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.faults import Faults
from bfsdfs_planner.sim.localisation import Localisation
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.trial import Trial

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row, shaped_robots
from .harness.irsim_robot import IrSimRobot
from .scores import judged_body

WHEELBASE = 0.2  # metres, of the car
LOCALISER = Faults(wander=0.05)  # about as far off as AMCL


class OutsideRobot:
    """ir-sim's robot, with the names by which a Trial drives ours."""

    options = SimulatorOptions()
    bumper = cliff = False

    def __init__(self, grid_map: GridMap, start: Any, settings: Settings) -> None:
        self.shape = shape = settings.robot
        body = {
            "kinematics": {"name": "diff"},
            "shape": {"name": "polygon", "vertices": shape.outline.tolist()},
        }
        if shape.turning_radius:
            lock = math.atan(WHEELBASE / shape.turning_radius)
            body |= {"kinematics": {"name": "acker", "wheelbase": WHEELBASE}}
            body |= {"vel_min": [-1, -lock], "vel_max": [1, lock], "state": [*map(float, start), 0]}
        self._robot, self._command = IrSimRobot(grid_map, start, body), (0.0, 0.0)
        lidar = self._robot.lidar
        bearings = np.linspace(-0.5, 0.5, lidar["number"]) * lidar["angle_range"]
        self._directions = np.column_stack([np.cos(bearings), np.sin(bearings)])
        self.localisation = Localisation(np.random.default_rng(0))
        self.advance(0)

    def detection(self) -> None:
        return None

    def command(self, velocity: tuple[float, float]) -> None:
        speed, turn = velocity
        if self.shape.turning_radius:  # a car is told its steering angle, which stays as it stands
            turn = math.atan(WHEELBASE * turn / speed) if speed else self._command[1]
        self._command = (speed, turn)

    def advance(self, _: float) -> None:
        """By ir-sim's own step, so that the mission and the follower run at 10 Hz."""
        robot, lidar = self._robot, self._robot.lidar
        robot.step(self._command)
        self.time, self.pose, self.collisions = robot.time, robot.pose, robot.collisions
        self.localisation.odom_pose = robot.odom_pose
        self.localisation.correct(self.pose, self.time, 0.01, LOCALISER)
        ranges = robot.ranges()
        ranges[ranges == 0] = np.inf
        reach = {name: lidar[name] for name in ("range_min", "range_max")}
        scan = Scan(self.time, ranges, self._directions, eye=tuple(lidar["offset"][:2]), **reach)
        self.scanner = SimpleNamespace(scan=scan)


def measure(case: Case, name: str) -> None:
    shape = shaped_robots()[name]
    settings, grid_map = robot_settings(algorithm="sweep", **shape), case.load()
    plan = Planner(grid_map, settings).cover(case.start)
    robot = OutsideRobot(grid_map, plan.poses[0], settings)
    trial = Trial(World(grid_map), robot)
    trial.mission.start(Request(settings), lambda _: Course.along(plan.poses, plan.working))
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
