"""Planner and mission beside a running Nav2, which needs config/nav2_additions.yaml."""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import beside_nav2, common_arguments, describe


def generate_launch_description() -> LaunchDescription:
    return describe(beside_nav2, **common_arguments("robot.yaml"))
