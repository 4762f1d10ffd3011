"""Missions on ir-sim's robot with Nav2's map_server and AMCL, judged by the true track."""

import json
import math
import sys

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from launch import LaunchDescription, LaunchService
from std_msgs.msg import String

from bfsdfs_planner import Planner

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .harness.on_irsim import STOCK_AMCL, TUNED_AMCL, irsim_robot, localisation
from .harness.probe import RobotProbe, included
from .on_ros import running
from .truth import Truth

PUBLIC_MAPS = ["nav2_tb3_sandbox", "urjc_lab", "aws_small_house"]


def launch(map_file: str, x: str, y: str, tuning: str) -> None:
    """Everything but the probe, in a process of its own."""
    start = (float(x), float(y), 0.0)
    amcl = {"stock": STOCK_AMCL, "tuned": TUNED_AMCL}[tuning]
    actions = [
        irsim_robot(map_file, start),
        *localisation(map_file, start, amcl),
        included("robot.launch.py", use_sim_time="true"),
    ]
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription(actions))
    service.run()


def measure(case: Case, tuning: str, side: float | None) -> None:
    settings, grid_map = robot_settings(algorithm="sweep"), case.load()
    box = zone = None
    if side:
        box = (*(np.array(case.start) - side / 2), *(np.array(case.start) + side / 2))
        zone = [(box[0], box[1]), (box[2], box[1]), (box[2], box[3]), (box[0], box[3])]
    plan = Planner(grid_map, settings).cover(case.start, zone=zone)
    launcher = (sys.executable, "-m", "benchmarks.amcl", "launch")
    with case.file() as file, running(*launcher, str(file), *map(str, case.start), tuning):
        probe, errors = RobotProbe(), []
        reports = probe.listen(String, "mission/report")

        def on_estimate(message: PoseWithCovarianceStamped) -> None:
            place = message.pose.pose.position
            errors.append(math.dist((place.x, place.y), probe.position))

        probe.node.create_subscription(PoseWithCovarianceStamped, "amcl_pose", on_estimate, 10)
        if box:
            probe.send_zone(box)
        probe.start(algorithm="sweep")
        outcome = probe.outcome(5 * plan.metrics.estimated_time)
        report = json.loads(probe.wait(lambda: reports)[-1].data)
        track, collisions = np.array(probe.track), probe.collisions[-1].data
        probe.close()
    if outcome != "complete":
        print(report["message"], file=sys.stderr)
    truth = Truth(grid_map, case.start, settings, zone)
    really, planned = truth.coverage(track, track[:, 3]), truth.coverage(plan.poses, plan.working)
    row(
        case.name,
        f"{report['asked_area']:.0f} m²",
        tuning,
        f"{100 * np.median(errors):.1f} cm",
        outcome,
        collisions,
        f"{really / planned:.1%}",
        f"{100 * (report['coverage'] - really):+.2f}",
        f"{report['seconds']['total'] / plan.metrics.estimated_time:.2f}",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--amcl", nargs="+", default=["stock", "tuned"])
    arguments.add_argument("--side", type=float, help="cover only a square round the start")
    given = arguments.parse_args()
    print_machine()
    heading(
        "Map",
        "Floor",
        "AMCL",
        "Its median error",
        "Outcome",
        "Collisions",
        "Of the plan's coverage",
        "Report less truth, points",
        "Time over estimate",
    )
    for case in few_cases(given.data, given.maps, PUBLIC_MAPS):
        for tuning in given.amcl:
            measure(case, tuning, given.side)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launch"]:
        launch(*sys.argv[2:])
    else:
        main()
