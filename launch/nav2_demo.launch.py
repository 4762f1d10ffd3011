"""Nav2 driving our simulated robot, with our planner and mission beside it."""

import os
import tempfile
from pathlib import Path

import yaml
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
    require_nav2,
    rviz,
)

SERVERS = {
    "map_server": "nav2_map_server",
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}
PLUGIN_PACKAGES = ("nav2_navfn_planner", "nav2_regulated_pure_pursuit_controller")


def write_faster_loops(speed: float, file: Path) -> None:
    """Before Lyrical, Nav2's loops keep to the wall clock, so they have to be sped up too."""
    if os.environ.get("ROS_DISTRO") not in ("humble", "jazzy", "kilted"):
        speed = 1.0
    # The controller takes its loop's period for the time in which it may accelerate.
    acceleration = {"max_angular_accel": 1.5 * speed}
    controller = {"controller_frequency": 20.0 * speed, "Coverage": acceleration}
    controller["FollowPath"] = {"max_angular_accel": 3.2 * speed}
    parameters = {
        "controller_server": controller,
        "behavior_server": {"cycle_frequency": 10.0 * speed},
        "local_costmap/local_costmap": {"update_frequency": 5.0 * speed},
        "global_costmap/global_costmap": {"update_frequency": 2.0 * speed},
    }
    nodes = {name: {"ros__parameters": values} for name, values in parameters.items()}
    file.write_text(yaml.safe_dump(nodes))


def demo(given: Arguments) -> list:
    require_nav2(*SERVERS.values(), *PLUGIN_PACKAGES, "nav2_lifecycle_manager")
    speed = float(given["speed"])
    given = {**given, "use_sim_time": str(speed != 1)}
    scene, folder = load_scene(given["map"]), tempfile.TemporaryDirectory()
    map_file = Path(folder.name, "map.yaml")
    save_map(scene.grid_map, map_file)
    start = [float(word) for word in given["start"].split()] or scene.some_start()
    files = [
        ParameterFile(config(name), allow_substs=True)
        for name in ("nav2_demo.yaml", "nav2_additions.yaml")
    ]
    if speed != 1:
        files.append(ParameterFile(Path(folder.name, "faster.yaml")))
        write_faster_loops(speed, Path(folder.name, "faster.yaml"))
    overrides = {"yaml_filename": str(map_file), "use_sim_time": speed != 1}
    servers = [
        Node(package=package, executable=name, parameters=[*files, overrides])
        for name, package in SERVERS.items()
    ]
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        parameters=[{"autostart": True, "node_names": list(SERVERS), "bond_timeout": 0.0}],
    )
    return [
        *beside_nav2({**given, "progress_file": "none"}),
        package_node("robot_simulator", given, start=start, speed=0.0 if speed == 1 else speed),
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
        speed=("1", "How many times faster than real time the simulation runs"),
    )
