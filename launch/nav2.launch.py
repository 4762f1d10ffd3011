"""Planner and mission beside a running Nav2, which needs config/nav2_additions.yaml."""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import (
    Arguments,
    beside_nav2,
    common_arguments,
    describe,
    require_nav2,
)


def nodes(given: Arguments) -> list:
    require_nav2("nav2_msgs")
    return beside_nav2(given)


def generate_launch_description() -> LaunchDescription:
    return describe(nodes, **common_arguments("robot.yaml"))
