"""How long a sweep takes to drive, in this checkout and in release 0.1.0 with its own simulator."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import Case, cases, heading, judged, parser, print_machine, robot_settings, row

from bfsdfs_planner import Planner

IS_RELEASE = not hasattr(Planner, "with_map")
if IS_RELEASE:
    from bfsdfs_planner.motion.simulator import Simulator, SimulatorOptions
    from bfsdfs_planner.motion.trial import Trial
    from bfsdfs_planner.request import Request
else:
    from truth import Truth

    from bfsdfs_planner.planning.request import Request, World
    from bfsdfs_planner.sim.options import SimulatorOptions
    from bfsdfs_planner.sim.simulator import Simulator
    from bfsdfs_planner.sim.trial import Trial

MAPS = ["nav2_tb3_sandbox", "urjc_lab", "aws_small_house"]
SETTINGS = robot_settings(algorithm="sweep")


def drive(case: Case) -> dict[str, np.ndarray]:
    grid_map = case.load()
    robot = Simulator(grid_map, case.start, SimulatorOptions())
    trial = Trial(grid_map if IS_RELEASE else World(grid_map), robot, None)
    if IS_RELEASE:
        margin = SETTINGS.safety_margin
        trial.follower.options = replace(trial.follower.options, safety_margin=margin)
    trial.mission.start(Request(SETTINGS))
    trial.step()
    time_left = 0 if IS_RELEASE else trial.mission.executor.course.seconds_left(SETTINGS.robot)
    assert trial.run().value == "complete" and not robot.collisions
    plan = Planner(grid_map, SETTINGS).cover(case.start)
    metrics = plan.metrics
    return {
        "track": trial.track,
        "tool": trial.tool[:-1],
        "seconds": robot.time,
        "estimate": metrics.estimated_time,
        "time_left": time_left,
        "plain": metrics.length / SETTINGS.max_speed + metrics.rotation / SETTINGS.max_turn_rate,
    }


def drive_release(python: str, data: Path, case: Case) -> dict[str, np.ndarray]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.npz")
        command = [python, __file__, data, python, "--maps", case.name, "--save", file]
        subprocess.run(command, env=environment, check=True)
        return dict(np.load(file))


def compare(data: Path, case: Case, release: str) -> None:
    old, new = runs = drive_release(release, data, case), drive(case)
    grid_map = case.load()
    truth = Truth(data, grid_map, case.start, SETTINGS)
    scores = [judged(data, grid_map, run["track"], run["tool"], SETTINGS) for run in runs]
    row(
        case.name,
        ", ".join(f"{run['seconds']:.0f} s" for run in runs),
        f"**{1 - new['seconds'] / old['seconds']:.1%}**",
        f"{1 - new['seconds'] / new['plain'] / (old['seconds'] / old['plain']):.1%}",
        ", ".join(f"{truth.coverage(run['track'], run['tool']):.2%}" for run in runs),
        ", ".join(f"{100 * score['clearance_m']:.1f} cm" for score in scores),
        *(f"{new[name] / new['seconds'] - 1:+.1%}" for name in ("estimate", "time_left")),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("release", help="a Python in which release 0.1.0 is installed")
    arguments.add_argument("--maps", nargs="+", default=MAPS)
    arguments.add_argument("--save", type=Path, help="only drive one map, and save the run there")
    given = arguments.parse_args()
    if given.save:
        np.savez(given.save, **drive(cases(given.data, given.maps)[0]))
        return
    print_machine()
    heading(
        "Map",
        "Time: release, now",
        "Saved",
        "Saved by driving alone",
        "True coverage",
        "Least clearance",
        "Error of `estimated_time`",
        "Error of `time_left`",
    )
    for case in cases(given.data, given.maps):
        compare(given.data, case, given.release)


if __name__ == "__main__":
    main()
