"""Planner, mission and follower, for a robot that gives `map`, TF and `scan`.

Nothing moves until `mission/start` is called.
"""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import common_arguments, describe, our_node


def generate_launch_description() -> LaunchDescription:
    return describe(
        lambda given: [
            our_node("planner", given, algorithm=given["algorithm"]),
            our_node("mission", given),
            our_node("path_follower", given),
        ],
        **common_arguments("robot.yaml"),
    )
