"""What the launch files share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "bfsdfs_planner"
Arguments = dict[str, str]


def config(name: str) -> str:
    return str(Path(get_package_share_directory(PACKAGE), "config", name))


def common_arguments(params_file: str) -> dict[str, tuple[str, str]]:
    return {
        "params_file": (config(params_file), "The parameters of all our nodes"),
        "namespace": ("", "For the nodes and their topics, TF included"),
        "use_sim_time": ("false", "Whether time comes from /clock"),
        "algorithm": ("", "Replaces the parameter file's algorithm"),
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
    overrides = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in {"use_sim_time": is_true(given, "use_sim_time"), **parameters}.items()
        if value not in ("", None, ())
    }
    return Node(
        package=PACKAGE,
        executable=executable,
        name=PACKAGE if executable == "planner" else executable,
        namespace=given.get("namespace", ""),
        parameters=[*([str(Path(file).expanduser())] if file else []), overrides],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static"), *(remappings or {}).items()],
        output="screen",
    )


def beside_nav2(given: Arguments) -> list[Node]:
    """Nav2's navigator acts on `goal_pose`, so ours moves to `~/goal_pose`."""
    return [
        package_node(
            "planner", given, {"goal_pose": "~/goal_pose"}, algorithm=given["algorithm"],
            navigation_map="global_costmap/costmap", navigation_map_type="costmap",
        ),
        package_node("mission", given, driver="nav2", progress_file=given.get("progress_file")),
    ]  # fmt: skip


def rviz(given: Arguments) -> list[Any]:
    if not is_true(given, "rviz"):
        return []
    try:
        get_package_share_directory("rviz2")
    except PackageNotFoundError:
        return [LogInfo(msg="RViz is not installed, so the demo runs without it")]
    clock = {"use_sim_time": is_true(given, "use_sim_time")}
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", config("demo.rviz")],
            parameters=[clock],
        )
    ]
