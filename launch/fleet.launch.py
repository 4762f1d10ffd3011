"""The coordinator of several robots. Launch it once, on any computer.

Each robot runs `robot.launch.py namespace:=NAME fleet:=true`.
"""

from launch import LaunchDescription

from bfsdfs_planner.ros.launching import Arguments, describe, fleet_rviz, package_node


def fleet(given: Arguments) -> list:
    return [package_node("fleet", given, progress_file=given["progress_file"]), *fleet_rviz(given)]


def generate_launch_description() -> LaunchDescription:
    return describe(
        fleet,
        progress_file=("", "Where progress is saved; by default under ROS_HOME, none is nowhere"),
        use_sim_time=("", "True takes the time from /clock, as in Gazebo"),
        rviz=("false", "Whether to start RViz"),
    )
