"""Planner, mission and follower, for a robot that gives `map`, TF and `scan`.

Nothing moves until `mission/start` is called or, with fleet:=true, the fleet has a job.
"""

from launch import LaunchDescription

from bfsdfs_planner.ros.declared import robot_name
from bfsdfs_planner.ros.launching import (
    ROBOT_TOPICS,
    Arguments,
    common_arguments,
    describe,
    is_true,
    package_node,
    planning_nodes,
    remapped,
    rviz,
    topic_arguments,
)


def robot(given: Arguments) -> list:
    remappings = remapped(given, *ROBOT_TOPICS)
    fleet = is_true(given, "fleet") if given["fleet"] else None
    if fleet:
        robot_name(given["namespace"])  # without one, no process is started
    return [
        planning_nodes(given, remappings, {"algorithm": given["algorithm"]}, {"fleet": fleet}),
        package_node("path_follower", given, remappings),
        *rviz(given, remappings),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        robot,
        **common_arguments("robot.yaml"),
        **topic_arguments(*ROBOT_TOPICS),
        fleet=("", "True shares the floor with other robots; see fleet.launch.py"),
        rviz=("false", "Whether to start RViz"),
    )
