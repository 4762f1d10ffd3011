"""What the launch files share."""

import json
import os
import tempfile
import uuid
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
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from ..support.parameter_file import merged, robot_file
from .declared import checked_sections, takes
from .runtime import CHECKED
from .watchdog import GROUP_VARIABLE

PACKAGE = "bfsdfs_planner"
NODE_NAMES = {"planner": PACKAGE, "open_rviz": "rviz"}  # others are named as their executables
LIFECYCLE_EXECUTABLES = ("planner", "mission", "path_follower")
ROBOT_TOPICS = ("cmd_vel", "scan", "map", "bumper", "cliff")
WATCHDOG_GROUP = uuid.uuid4().hex  # all that one `ros2 launch` starts shares a watchdog
Arguments = dict[str, str]


def config(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE), "config", name))


def common_arguments(params_file: str) -> dict[str, tuple[str, str]]:
    return {
        "params_file": (config(params_file), "The parameters of all our nodes"),
        "robot": ("", "In place of params_file: burger, waffle, turtlebot4, mower or car"),
        "namespace": ("", "For the nodes and their topics"),
        "tf_namespace": ("true", "False keeps /tf global, as a namespaced TurtleBot 3 has it"),
        "use_sim_time": ("", "True takes the time from /clock, as in Gazebo"),
        "algorithm": ("", "Replaces the parameter file's algorithm"),
        "rooms_file": ("", "Replaces the parameter file's rooms_file"),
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


def parameter_file(given: Arguments) -> str:
    """The file of the argument `robot`, or else `params_file`."""
    file, robot = given.get("params_file", ""), given.get("robot")
    if not robot:
        return file
    if file not in ("", config("robot.yaml"), config("planner.yaml")):
        raise ValueError("give either robot or params_file; to change a robot, copy its file")
    return str(robot_file(robot, config("robots")))


def package_node(
    executable: str, given: Arguments, remappings: dict[str, str] | None = None, **parameters: Any
) -> Node:
    """Parameters that are empty are left to the file."""
    name = NODE_NAMES.get(executable, executable)
    return _process(executable, given, remappings, {executable: parameters}, name=name)


def planning_nodes(
    given: Arguments,
    remappings: dict[str, str] | None = None,
    planner: dict[str, Any] | None = None,
    mission: dict[str, Any] | None = None,
) -> Node:
    """The planner and the mission, with their parameters, in one process to save memory.

    The follower keeps a process of its own, so that planning never holds up its commands.
    """
    parameters = {"planner": planner or {}, "mission": mission or {}}
    return _process("mission", given, remappings, parameters, flags=("--with-planner",))


def _process(
    executable: str,
    given: Arguments,
    remappings: dict[str, str] | None,
    parameters: dict[str, dict[str, Any]],
    name: str | None = None,
    flags: tuple[str, ...] = (),
) -> Node:
    """The parameters are written as JSON, which is YAML in which no text passes for a number."""
    sections = {
        f"/**/{NODE_NAMES.get(node, node)}": {"ros__parameters": values}
        for node, own in parameters.items()
        if (values := _parameters_of(node, given, own))
    }
    files = []
    if sections:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="launch_params_", delete=False
        ) as file:
            json.dump(sections, file, ensure_ascii=False)
        files.append(file.name)
    if is_true({"tf_namespace": "true"} | given, "tf_namespace"):
        remappings = {"/tf": "tf", "/tf_static": "tf_static", **(remappings or {})}
    return Node(
        package=PACKAGE,
        executable=executable,
        name=name,
        namespace=given.get("namespace", ""),
        arguments=[*flags, CHECKED],
        parameters=files,
        remappings=list((remappings or {}).items()),
        additional_env={GROUP_VARIABLE: WATCHDOG_GROUP},
        output="screen",
    )


def _parameters_of(executable: str, given: Arguments, own: dict[str, Any]) -> dict[str, Any]:
    """The parameter file is read here.

    ROS would skip a missing file, or a section for a node's bare name in a namespace, and the robot
    would then drive with the default radius.
    """
    name, namespace = NODE_NAMES.get(executable, executable), given.get("namespace", "")
    values = {}
    if file := parameter_file(given):
        sections = checked_sections(file, name, namespace, get_logger(PACKAGE).warning)
        values = {key: value for key, value in merged(sections).items() if takes(name, key)}
    if given.get("use_sim_time"):
        values["use_sim_time"] = is_true(given, "use_sim_time")
    if given.get("managed") and executable in LIFECYCLE_EXECUTABLES:
        values["managed"] = is_true(given, "managed")
    if given.get("rooms_file") and executable == "planner":
        values["rooms_file"] = str(Path(given["rooms_file"]).expanduser().absolute())
    values |= {key: value for key, value in own.items() if value not in ("", None, ())}
    return {key: _of_one_type(value) for key, value in values.items() if value != []}


def _of_one_type(value: Any) -> Any:
    """ROS refuses a list whose items differ in type."""
    if not isinstance(value, list | tuple):
        return value
    for kind in (str, float):
        if any(isinstance(item, kind) for item in value):
            return [kind(item) for item in value]
    return value


def beside_nav2(given: Arguments) -> list[Node]:
    """Nav2's navigator acts on `goal_pose`, so ours moves to `~/goal_pose`."""
    parameters = {
        "algorithm": given["algorithm"],
        "navigation_map": "global_costmap/costmap",
        "navigation_map_type": "costmap",
    }
    mission = {"driver": "nav2", "progress_file": given.get("progress_file")}
    return [planning_nodes(given, {"goal_pose": "~/goal_pose"}, parameters, mission)]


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
    return _if_rviz_is_installed(
        package_node("view", given, remappings),
        package_node("open_rviz", given, remappings, fit_to=fit_to),
    )


def fleet_rviz(given: Arguments, fit_to: str = "/fleet/map") -> list[Any]:
    """RViz for a fleet, whose coordinator draws all that it shows."""
    if not is_true(given, "rviz"):
        return []
    remappings = {"/tf_static": "/fleet/tf_static"}
    return _if_rviz_is_installed(
        package_node("open_rviz", given, remappings, fit_to=fit_to, view="fleet")
    )


def _if_rviz_is_installed(*nodes: Node) -> list[Any]:
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:
        package = f"ros-{os.environ['ROS_DISTRO']}-rviz2"
        return [LogInfo(msg=f"RViz is not installed; to see the view: sudo apt install {package}")]
    return list(nodes)


def require_nav2(*packages: str) -> None:
    """Stop the launch, with one line that says what to install."""
    installed = get_packages_with_prefixes()
    if missing := [name for name in packages if name not in installed]:
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise RuntimeError(
            f"Nav2 is not installed ({missing[0]} is missing); "
            f"run: sudo apt install ros-{distribution}-navigation2"
        )
