"""The planner alone."""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import common_arguments, describe, package_node


def generate_launch_description() -> LaunchDescription:
    return describe(
        lambda given: [package_node("planner", given, algorithm=given["algorithm"])],
        **common_arguments("planner.yaml"),
    )
