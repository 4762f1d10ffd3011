"""The planner alone."""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import common_arguments, describe, our_node


def generate_launch_description() -> LaunchDescription:
    return describe(
        lambda given: [our_node("planner", given, algorithm=given["algorithm"])],
        **common_arguments("planner.yaml"),
    )
