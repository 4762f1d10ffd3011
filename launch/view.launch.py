"""Only the RViz view, for a planner that runs already, perhaps on another computer."""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import common_arguments, describe, remapped, rviz, topic_arguments

TOPICS = ("scan", "map")


def generate_launch_description() -> LaunchDescription:
    arguments = common_arguments("robot.yaml")
    del arguments["algorithm"], arguments["managed"], arguments["rooms_file"]
    return describe(
        lambda given: rviz({**given, "rviz": "true"}, remapped(given, *TOPICS)),
        **arguments,
        **topic_arguments(*TOPICS),
    )
