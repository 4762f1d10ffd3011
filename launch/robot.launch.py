"""Planner, mission and follower, for a robot that gives `map`, TF and `scan`.

Nothing moves until `mission/start` is called.
"""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import common_arguments, describe, package_node


def generate_launch_description() -> LaunchDescription:
    return describe(
        lambda given: [
            package_node("planner", given, algorithm=given["algorithm"]),
            package_node("mission", given),
            package_node("path_follower", given),
        ],
        **common_arguments("robot.yaml"),
    )
