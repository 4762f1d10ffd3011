"""Whole missions on the simulated robot, with the true track scored by judge.py."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from bfsdfs_planner import Settings
from bfsdfs_planner.control.poses import corners_of
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.model.geometry import step_lengths
from bfsdfs_planner.model.path import Route
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import Trial

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .scores import judged

PUBLIC_MAPS = ["aws_small_house", "urjc_lab", "nav2_tb3_sandbox"]


def drive(case: Case, settings: Settings, kill_after: float | None) -> tuple[Trial, Course]:
    """The trial, and its first course. A kill throws away all but the robot and the file."""
    world = World(case.load())
    options = SimulatorOptions.of(settings)
    robot = Simulator(world.grid_map, case.start, options)
    with tempfile.TemporaryDirectory() as folder:
        store = ProgressFiles(Path(folder) / "progress.npz") if kill_after else None
        trial = Trial(world, robot, store)
        trial.mission.start(Request(settings))
        trial.until_planned()
        course = trial.mission.executor.course
        if kill_after:
            trial.run(kill_after)
            trial.kill()
            trial.stand(2.0)
            trial.restart()
            trial.mission.start(Request(settings))
        trial.run()
    return trial, course


def measure(case: Case, algorithm: str) -> None:
    settings, grid_map = robot_settings(algorithm=algorithm), case.load()
    trial, course = drive(case, settings, None)
    again, _ = drive(case, settings, trial.robot.time / 2 + 2.3)
    course.at = 0
    plan = course.rest()  # with its corners, as it was planned
    planned = judged(grid_map, plan.poses, plan.working, settings)
    driven, resumed = (judged(grid_map, t.track, t.tool[:-1], settings) for t in (trial, again))
    line = Route.through(course.poses[:, :2]).subdivided(0.002).points
    off = cKDTree(line).query(np.array(trial.track)[:, :2])[0]
    lengths = [step_lengths(np.array(each.track)).sum() for each in (trial, again)]
    row(
        case.name,
        algorithm,
        trial.mission.state.value,
        trial.robot.collisions + again.robot.collisions,
        f"{100 * np.percentile(off, 95):.1f} cm",
        f"{driven['coverage'] / planned['coverage']:.1%}",
        f"{trial.robot.time / settings.robot.time_through(corners_of(plan.poses)):.2f}",
        f"{100 * (resumed['coverage'] - driven['coverage']):+.2f}",
        f"{lengths[1] / lengths[0] - 1:+.1%}",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    given = arguments.parse_args()
    print_machine()
    heading(
        "Map",
        "Algorithm",
        "Outcome",
        "Collisions",
        "Off the path, 95th percentile",
        "Of the plan's coverage",
        "Time over estimate",
        "Killed: coverage, points",
        "Killed: distance",
    )
    for case in few_cases(given.data, given.maps, PUBLIC_MAPS):
        for algorithm in ("sweep", "branch_queue", "branch_stack"):
            measure(case, algorithm)


if __name__ == "__main__":
    main()
