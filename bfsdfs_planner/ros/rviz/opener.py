"""Opens RViz on our view, fitted to the map. RViz takes its camera only from its config file."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from ..options import BaseFrame
from ..parameters import Parameters
from ..runtime import CHECKED, own_folder
from ..topics.grid_topic import FramedGrid, GridTopic
from .layout import Layout

PATIENCE = 10.0  # seconds to wait for a map; after that RViz opens as the file has it


def fitted_config(
    world: FramedGrid | None, odom_frame: str = "odom", view: str = "demo"
) -> dict[str, Any]:
    template = Path(get_package_share_directory("bfsdfs_planner"), "config", f"{view}.rviz")
    config = yaml.safe_load(template.read_text())
    manager = config["Visualization Manager"]
    if world:
        layout = Layout.around(world.grid_map)
        x, y = layout.centre
        manager["Global Options"]["Fixed Frame"] = world.frame
        manager["Views"]["Current"] |= {"Scale": layout.scale, "X": x, "Y": y}
        for display in manager["Displays"]:
            if "Frames" in display:  # only the robot's own frames are shown
                display["Frames"] = {frame: {"Value": False} for frame in (world.frame, odom_frame)}
    return config


def _write_config(node: Node) -> Path:
    odom_frame = Parameters(node, BaseFrame).value.odom_frame
    topic = node.declare_parameter("fit_to", "map").value
    view = node.declare_parameter("view", "demo").value
    grid, deadline = GridTopic(node, topic, lambda: None), time.monotonic() + PATIENCE
    while grid.latest is None and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    if grid.latest is None:
        node.get_logger().warning(f"no map came on {grid.topic}, so the view is not fitted to it")
    file = own_folder(node.get_namespace()) / "view.rviz"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(yaml.safe_dump(fitted_config(grid.latest, odom_frame, view), sort_keys=False))
    return file


def main() -> int:
    rclpy.init()
    node = Node("rviz")
    try:
        file = _write_config(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        return 0
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
    # RViz takes this process's place, with the same namespace, remappings and clock.
    rviz = Path(get_package_prefix("rviz2"), "lib", "rviz2", "rviz2")
    os.execv(
        rviz, [str(rviz), "-d", str(file), *(word for word in sys.argv[1:] if word != CHECKED)]
    )
