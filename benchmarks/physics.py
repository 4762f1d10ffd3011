"""Whole missions on a MuJoCo robot, in a home with moved furniture and low obstacles.

They run through the real nodes, with Nav2's map_server and AMCL, and are judged by the true track.
"""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.trial import Trial

from .cases import Case, cases
from .common import heading, print_machine, robot_settings, row
from .harness.mujoco_robot import MujocoRobot
from .harness.outside_robot import OutsideRobot
from .truth import Truth, draw_track, furnished

ROBOT = "turtlebot4"
SETTINGS = robot_settings(f"robots/{ROBOT}.yaml", algorithm="sweep")
TIME_LIMIT = 5000  # simulated seconds

# The coffee table and a chair have been moved, and the shoe rack has gone.
MOVED = {
    "house": "gone 2 1.6 3 2.2, box 2.7 2 3.7 2.6, gone 9 7.2 9.6 7.8, box 8.2 6.9 8.6 7.3, "
    "gone 0.1 4.3 0.5 5.7",
    "room": "",
}
LOW_OBSTACLES = {"house": 4, "room": 1}
LOW_SIDES = (0.1, 0.4)  # metres
ROOM_ROUND_LOW = 0.85  # metres from the middle of one to all else, so that it shuts no way


@dataclass(frozen=True)
class Result:
    report: dict[str, Any]
    track: np.ndarray  # rows of x, y, yaw and whether the tool was on
    bumps: int
    collisions: int


def things_for(case: Case, seed: int) -> str:
    """The moved furniture, and low obstacles at places that the seed picks."""
    chance, things = np.random.default_rng(seed), MOVED[case.name]
    for _ in range(LOW_OBSTACLES[case.name]):
        grid_map = furnished(case.load(), things)
        room = ndimage.distance_transform_edt(grid_map.cells == 0) * grid_map.resolution
        places = grid_map.frame.to_metres(np.argwhere(room > ROOM_ROUND_LOW)[:, ::-1])
        centre = chance.choice(places[np.hypot(*(places - case.start).T) > ROOM_ROUND_LOW])
        half = chance.uniform(*LOW_SIDES, 2) / 2
        things += ", low {:.2f} {:.2f} {:.2f} {:.2f}".format(*(centre - half), *(centre + half))
    return things


def without_ros(case: Case, things: str, seed: int) -> Result:
    """In one process, with our stand-in for AMCL. That is far quicker, and can be repeated."""
    grid_map = case.load()
    robot = MujocoRobot(grid_map, (*case.start, 0.0), things, seed)
    trial = Trial(World(grid_map), OutsideRobot(robot, SETTINGS.robot))
    trial.mission.start(Request(SETTINGS))
    trial.run(TIME_LIMIT)
    if trial.mission.is_active:
        trial.mission.cancel()
    track = np.column_stack([trial.track, trial.tool])
    return Result(trial.mission.report.as_dict(), track, robot.bumps, robot.collisions)


def on_ros(case: Case, things: str, seed: int, tuning: str, minutes: float) -> Result:
    from std_msgs.msg import String, UInt32

    from .harness.probe import RobotProbe
    from .on_ros import running

    launcher = (sys.executable, "-m", "benchmarks.physics", "launch")
    words = map(str, (*case.start, things, seed, tuning))
    with case.file() as file, running(*launcher, str(file), *words):
        probe = RobotProbe()
        reports = probe.listen(String, "mission/report")
        bumps = probe.listen(UInt32, "robot_simulator/bumps")
        probe.start(algorithm="sweep")
        end = time.monotonic() + 60 * minutes
        probe.wait(lambda: probe.status["state"] != "running" or time.monotonic() > end, math.inf)
        if probe.status["state"] == "running":
            probe.call("mission/cancel")
        probe.outcome()
        report = json.loads(probe.wait(lambda: reports)[-1].data)
        probe.close()
    return Result(report, np.array(probe.track), bumps[-1].data, probe.collisions[-1].data)


def launch(map_file: str, x: str, y: str, things: str, seed: str, tuning: str) -> None:
    """Everything but the probe, in a process of its own."""
    from launch import LaunchDescription, LaunchService

    from .harness.on_irsim import STOCK_AMCL, TUNED_AMCL, bridged_robot, localisation
    from .harness.probe import included

    start = (float(x), float(y), 0.0)
    actions = [
        bridged_robot("mujoco", map_file, start, things, seed),
        *localisation(map_file, start, {"stock": STOCK_AMCL, "tuned": TUNED_AMCL}[tuning]),
        included("robot.launch.py", use_sim_time="true", robot=ROBOT),
    ]
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription(actions))
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROS_HOME"] = home  # so that no job of an earlier run is picked up
        service.run()


def measure(case: Case, seed: int, given: argparse.Namespace) -> None:
    things = things_for(case, seed)
    if given.without_ros:
        result = without_ros(case, things, seed)
    else:
        result = on_ros(case, things, seed, given.amcl, given.minutes)
    report, track, real_map = result.report, result.track, furnished(case.load(), things)
    if report["outcome"] != "complete":
        print(f"{report['message']}\nwith {things}", file=sys.stderr)
    truth = Truth(real_map, case.start, SETTINGS)
    row(
        case.name,
        seed,
        report["outcome"],
        f"{truth.coverage(track, track[:, 3]):.1%}",
        result.bumps,
        result.collisions,
        f"{report['seconds']['total']:.0f} s",
    )
    if given.pictures:
        missed = truth.missed(track, track[:, 3])
        draw_track(given.pictures / f"physics_{case.name}_{seed}.png", real_map, track, missed)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--maps", nargs="+", choices=list(MOVED), default=["house"])
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments.add_argument("--without-ros", action="store_true", help=without_ros.__doc__)
    arguments.add_argument("--amcl", choices=["stock", "tuned"], default="tuned")
    arguments.add_argument("--minutes", type=float, default=90, help="of real time, for a ROS job")
    arguments.add_argument("--pictures", type=Path, metavar="FOLDER")
    given = arguments.parse_args()
    print_machine()
    heading("Map", "Seed", "Outcome", "Truly covered", "Bumps", "Other contact", "Time")
    for case in cases(None, given.maps):
        for seed in given.seeds:
            measure(case, seed, given)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launch"]:
        launch(*sys.argv[2:])
    else:
        main()
