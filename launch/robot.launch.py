"""Planner, mission and follower, for a robot that gives `map`, TF and `scan`.

Nothing moves until `mission/start` is called.
"""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import (
    ROBOT_TOPICS,
    Arguments,
    common_arguments,
    describe,
    package_node,
    planning_nodes,
    remapped,
    rviz,
    topic_arguments,
)


def robot(given: Arguments) -> list:
    remappings = remapped(given, *ROBOT_TOPICS)
    return [
        planning_nodes(given, remappings, planner={"algorithm": given["algorithm"]}),
        package_node("path_follower", given, remappings),
        *rviz(given, remappings),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        robot,
        **common_arguments("robot.yaml"),
        **topic_arguments(*ROBOT_TOPICS),
        rviz=("false", "Whether to start RViz"),
    )
