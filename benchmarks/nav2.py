"""Coverage through Nav2's real controller: in pieces, and sent whole."""

import numpy as np
from nav2_msgs.action import FollowPath
from std_msgs.msg import Header

from bfsdfs_planner import Planner
from bfsdfs_planner.ros.messages import error_of, to_path

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .harness.probe import RobotProbe
from .on_ros import NODE, running
from .scores import judged

PUBLIC_MAPS = ["nav2_tb3_sandbox", "urjc_lab"]
# Whether the path returns to its start and, if it is sent whole, its controller and goal checker.
WAYS = {
    "pieces": (True, None),
    "whole": (True, ("Coverage", "coverage_goal_checker")),
    "whole-open": (False, ("FollowPath", "general_goal_checker")),
}


def measure(case: Case, way: str, speed: float) -> None:
    returns, ids = WAYS[way]
    settings, grid_map = robot_settings(algorithm="sweep", return_to_start=returns), case.load()
    plan = Planner(grid_map, settings).cover((*case.start, 0))
    launch = [
        "nav2_demo.launch.py",
        "start:={} {}".format(*case.start),
        "rviz:=false",
        f"speed:={speed}",
    ]
    with (
        case.file() as file,
        running("ros2", "launch", "--noninteractive", NODE, *launch, f"map:={file}"),
    ):
        probe, limit = RobotProbe(), 3 * plan.metrics.estimated_time
        probe.wait_for_nav2()
        probe.idle(2)
        if ids:
            path = to_path(plan.poses, Header(frame_id="map"))
            answer = probe.act(
                "follow_path",
                FollowPath,
                limit,
                path=path,
                controller_id=ids[0],
                goal_checker_id=ids[1],
            )
            outcome = error_of(answer.result) or "succeeded"
        else:
            probe.start(algorithm="sweep", return_to_start=returns)
            outcome = probe.outcome(limit)
        track, collisions = np.array(probe.track), probe.collisions[-1].data
        probe.close()
    working = np.ones(len(track) - 1) if ids else track[:-1, 3]
    planned = judged(grid_map, plan.poses, plan.working, settings)
    track[-1, 0] += 1e-3  # the judge divides by the length
    driven = judged(grid_map, track[:, :3], working, settings)
    row(
        case.name,
        way,
        outcome,
        collisions,
        f"{100 * (driven['clearance_m'] - settings.robot_radius):.1f} cm",
        f"{driven['coverage'] / planned['coverage']:.1%}",
        f"{len(track) / 20:.0f} s",
        f"{planned['seconds']:.0f} s",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--ways", nargs="+", default=list(WAYS), choices=list(WAYS))
    arguments.add_argument("--speed", type=float, default=1.0, help="times real time")
    given = arguments.parse_args()
    print_machine()
    heading(
        "Map",
        "Sent as",
        "Outcome",
        "Collisions",
        "Least gap",
        "Of the plan's coverage",
        "Time",
        "Estimate",
    )
    for case in few_cases(given.data, given.maps, PUBLIC_MAPS):
        for way in given.ways:
            measure(case, way, given.speed)


if __name__ == "__main__":
    main()
