"""What the launch files share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_share_directory,
    get_packages_with_prefixes,
)
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

PACKAGE = "bfsdfs_planner"
NODE_NAMES = {"planner": PACKAGE, "open_rviz": "rviz"}  # others are named as their executables
LIFECYCLE_EXECUTABLES = ("planner", "mission", "path_follower")
Arguments = dict[str, str]


def config(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE), "config", name))


def common_arguments(params_file: str) -> dict[str, tuple[str, str]]:
    return {
        "params_file": (config(params_file), "The parameters of all our nodes"),
        "namespace": ("", "For the nodes and their topics, TF included"),
        "use_sim_time": ("false", "Whether time comes from /clock"),
        "algorithm": ("", "Replaces the parameter file's algorithm"),
        "managed": ("", "True leaves our nodes unconfigured, for a lifecycle manager"),
    }


def describe(
    actions: Callable[[Arguments], list[Any]], **declared: tuple[str, str]
) -> LaunchDescription:
    """`declared` has each argument's default and meaning; `actions` gets their values as text."""

    def launch(context: LaunchContext) -> list[Any]:
        return actions({name: context.launch_configurations[name] for name in declared})

    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=launch)])


def is_true(given: Arguments, name: str) -> bool:
    word = given.get(name, "false").lower()
    if word not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    return word in ("true", "1")


def package_node(
    executable: str, given: Arguments, remappings: dict[str, str] | None = None, **parameters: Any
) -> Node:
    """Parameters that are empty are left to the file."""
    file = given.get("params_file")
    if file and not Path(file).expanduser().is_file():
        # launch would only warn, and the robot would then drive with the default radius.
        raise FileNotFoundError(f"params_file {file} does not exist")
    if executable in LIFECYCLE_EXECUTABLES and given.get("managed"):
        parameters["managed"] = is_true(given, "managed")
    overrides = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in {"use_sim_time": is_true(given, "use_sim_time"), **parameters}.items()
        if value not in ("", None, ())
    }
    return Node(
        package=PACKAGE,
        executable=executable,
        name=NODE_NAMES.get(executable, executable),
        namespace=given.get("namespace", ""),
        parameters=[*([str(Path(file).expanduser())] if file else []), overrides],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static"), *(remappings or {}).items()],
        output="screen",
    )


def beside_nav2(given: Arguments) -> list[Node]:
    """Nav2's navigator acts on `goal_pose`, so ours moves to `~/goal_pose`."""
    parameters = {
        "algorithm": given["algorithm"],
        "navigation_map": "global_costmap/costmap",
        "navigation_map_type": "costmap",
    }
    return [
        package_node("planner", given, {"goal_pose": "~/goal_pose"}, **parameters),
        package_node("mission", given, driver="nav2", progress_file=given.get("progress_file")),
    ]


def topic_arguments(*topics: str) -> dict[str, tuple[str, str]]:
    return {topic: (topic, f"The robot's {topic} topic") for topic in topics}


def remapped(given: Arguments, *topics: str) -> dict[str, str]:
    """Remappings from arguments that are named as the topics are. `map` must be among them."""
    remappings = {topic: given[topic] or topic for topic in topics}
    # An included launch file inherits its parent's arguments, and in Nav2's, `map` is a file.
    if remappings["map"].lower().endswith((".yaml", ".yml")):
        get_logger(PACKAGE).warning(f"map names a topic here, so {given['map']} is not loaded")
        remappings["map"] = "map"
    for topic, name in remappings.items():
        try:
            validate_topic_name(name)
        except InvalidTopicNameException:
            raise ValueError(f"{topic} must be a topic's name, not {name!r}") from None
    return {**remappings, "map_updates": f"{remappings['map']}_updates"}


def rviz(
    given: Arguments, remappings: dict[str, str] | None = None, fit_to: str = "map"
) -> list[Any]:
    """RViz, with its camera fitted to the map on a topic, and the node for its caption and menu."""
    if not is_true(given, "rviz"):
        return []
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:
        package = f"ros-{os.environ['ROS_DISTRO']}-rviz2"
        return [LogInfo(msg=f"RViz is not installed; to see the view: sudo apt install {package}")]
    return [
        package_node("view", given, remappings),
        package_node("open_rviz", given, remappings, fit_to=fit_to),
    ]


def require_nav2(*packages: str) -> None:
    """Stop the launch, with one line that says what to install."""
    installed = get_packages_with_prefixes()
    if missing := [name for name in packages if name not in installed]:
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise RuntimeError(
            f"Nav2 is not installed ({missing[0]} is missing); "
            f"run: sudo apt install ros-{distribution}-navigation2"
        )
