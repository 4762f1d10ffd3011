"""What each test file needs beyond this package, and which files cannot run here.

A launch test cannot skip itself: launch_testing takes pytest's skip for an error, and counts
unittest's as a pass. So a case that needs something optional has a file of its own and a line
in NEEDS. conftest.py leaves such a file out, and names it at the end of the run.
"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent
NAV2_PACKAGES = [
    "nav2_map_server",
    "nav2_amcl",
    "nav2_planner",
    "nav2_controller",
    "nav2_regulated_pure_pursuit_controller",
    "nav2_behaviors",
    "nav2_bt_navigator",
    "nav2_lifecycle_manager",
]


class Need(NamedTuple):
    is_met: bool
    otherwise: str


def has_ros_package(name):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return any(Path(prefix, "share", name, "package.xml").exists() for prefix in prefixes)


ROS = Need(find_spec("rclpy") is not None, "ROS 2 is absent")
NAV2 = Need(all(has_ros_package(name) for name in NAV2_PACKAGES), "Nav2 is absent")
AFTER_HUMBLE = Need(
    os.environ.get("ROS_DISTRO") != "humble",
    "Humble's Nav2 has no error codes, and an older format of behaviour tree",
)
LIFECYCLE_MANAGER = Need(
    has_ros_package("nav2_lifecycle_manager"), "nav2_lifecycle_manager is absent"
)
SLAM_TOOLBOX = Need(has_ros_package("slam_toolbox"), "slam_toolbox is absent")
OPENNAV = Need(has_ros_package("opennav_coverage_msgs"), "opennav_coverage_msgs is absent")
CREATE3 = Need(has_ros_package("irobot_create_msgs"), "irobot_create_msgs is absent")
NAV2_MSGS = Need(has_ros_package("nav2_msgs"), "nav2_msgs is absent")
DOCKING = Need(has_ros_package("opennav_docking"), "opennav_docking is absent")
IRSIM = Need(find_spec("irsim") is not None, "ir-sim is absent: pip install ir-sim")
SHARED_MAPS = Need(
    (TESTS.parent.parent / "shared").is_dir(), "../shared, with the real maps, is absent"
)

# A file has the needs of every pattern that it matches.
NEEDS = {
    "ros/test_*.py": [ROS],
    "ros/test_coverage_action_launch.py": [OPENNAV],
    "ros/test_lifecycle_launch.py": [LIFECYCLE_MANAGER],
    "ros/test_turtlebot4_launch.py": [CREATE3],
    "ros/test_waypoints_launch.py": [NAV2_MSGS],
    "nav2/test_docking_launch.py": [DOCKING],
    "nav2/test_*.py": [ROS, NAV2, AFTER_HUMBLE],
    "nav2/test_amcl_launch.py": [IRSIM],
    "nav2/test_real_maps_launch.py": [SHARED_MAPS],
    "slam/test_*.py": [ROS, SLAM_TOOLBOX, IRSIM],
}


def files_not_run(needs_by_pattern):
    """Each file with an unmet need, and the first such need."""
    reasons = {}
    for pattern, needs in needs_by_pattern.items():
        unmet = [need.otherwise for need in needs if not need.is_met]
        if unmet:
            for file in sorted(TESTS.glob(pattern)):
                reasons.setdefault(file.relative_to(TESTS).as_posix(), unmet[0])
    return reasons


NOT_RUN = files_not_run(NEEDS)
