"""Nav2 driving our simulated robot, with our planner and mission beside it."""

import tempfile
from pathlib import Path

from launch import LaunchDescription
from launch.actions import RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile

from bfsdfs_planner import load_scene, save_map
from bfsdfs_planner.ros.launching import (
    Arguments,
    beside_nav2,
    config,
    describe,
    package_node,
    rviz,
)

SERVERS = {
    "map_server": "nav2_map_server",
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def demo(given: Arguments) -> list:
    scene, folder = load_scene(given["map"]), tempfile.TemporaryDirectory()
    map_file = Path(folder.name, "map.yaml")
    save_map(scene.grid_map, map_file)
    start = [float(word) for word in given["start"].split()] or scene.some_start()
    files = [
        ParameterFile(config(name), allow_substs=True)
        for name in ("nav2_demo.yaml", "nav2_additions.yaml")
    ]
    servers = [
        Node(
            package=package, executable=name, parameters=[*files, {"yaml_filename": str(map_file)}]
        )
        for name, package in SERVERS.items()
    ]
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        parameters=[{"autostart": True, "node_names": list(SERVERS), "bond_timeout": 0.0}],
    )
    return [
        *beside_nav2({**given, "progress_file": "none"}),
        package_node("robot_simulator", given, start=start),
        *servers,
        manager,
        *rviz(given),
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: folder.cleanup())),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        demo,
        algorithm=("", "Replaces the parameter file's algorithm"),
        map=("house", "A map file, or the name of a bundled map"),
        start=("", "Where the robot starts, as 'x y'"),
        params_file=(config("robot.yaml"), "The parameters of our nodes"),
        rviz=("true", "Whether to start RViz"),
    )
