"""The CPU time and memory of all that robot.launch.py starts, idle and driving.

A simulated robot in this process gives odometry at 40 Hz, and scans and its localiser's pose at
10 Hz, in real time. Memory is the proportional set size, which counts a shared page once.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from tf2_ros import TransformBroadcaster

from bfsdfs_planner import load_scene
from bfsdfs_planner.ros.messages import to_grid, to_pose, values_of
from bfsdfs_planner.ros.nodes.simulator import to_scan, to_transform
from bfsdfs_planner.ros.runtime import LATCHED
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator

from .common import heading, print_machine, row
from .harness.probe import Probe
from .on_ros import NODE, running

ODOMETRY_PERIOD = 0.025  # seconds
SETTLING_TIME = 4.0  # seconds


class RobotOnRos:
    """It runs while its probe spins."""

    def __init__(self, probe: Probe, map_name: str) -> None:
        scene, node = load_scene(map_name), probe.node
        self.robot = Simulator(scene.grid_map, scene.some_start(), SimulatorOptions(faults="drift"))
        self.driven = 0.0  # metres
        self.commanded_at: list[float] = []
        self._clock, self._stepped_at = node.get_clock(), time.monotonic()
        self._tf = TransformBroadcaster(node)
        self._odom = node.create_publisher(Odometry, "odom", 10)
        self._scans = node.create_publisher(LaserScan, "scan", 10)
        self._map = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._map.publish(to_grid(scene.grid_map, Header(frame_id="map")))
        node.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        node.create_timer(ODOMETRY_PERIOD, self._step)

    def _on_command(self, twist: Twist) -> None:
        self.commanded_at.append(time.monotonic())
        self.robot.command((twist.linear.x, twist.angular.z))

    def _step(self) -> None:
        robot, now, stamp = self.robot, time.monotonic(), self._clock.now().to_msg()
        last_scan, localisation = robot.scanner.message, robot.localisation
        robot.advance(now - self._stepped_at)
        self.driven += abs(robot.velocity[0]) * (now - self._stepped_at)
        self._stepped_at = now
        in_odom = Header(stamp=stamp, frame_id="odom")
        self._tf.sendTransform(to_transform(in_odom, "base_link", localisation.odom_pose))
        odometry = Odometry(header=in_odom, child_frame_id="base_link")
        odometry.pose.pose = to_pose(*localisation.odom_pose)
        self._odom.publish(odometry)
        if (scan := robot.scanner.message) is not last_scan:
            self._scans.publish(to_scan(scan, Header(stamp=stamp, frame_id="base_link")))
            on_map = Header(stamp=stamp, frame_id="map")
            self._tf.sendTransform(to_transform(on_map, "odom", localisation.correction))


def measure(probe: Probe, launch: psutil.Process, seconds: float) -> list[str]:
    """The cells of a row: the nodes' CPU time and memory, then those of `ros2 launch` itself."""
    probe.idle(SETTLING_TIME)
    processes = [launch, *launch.children(recursive=True)]
    before = [sum(each.cpu_times()[:2]) for each in processes]
    probe.idle(seconds)
    cpu = [(sum(e.cpu_times()[:2]) - b) / seconds for e, b in zip(processes, before, strict=True)]
    memory = [each.memory_full_info().pss / 2**20 for each in processes]
    each = ", ".join(
        f"{Path(process.cmdline()[1]).stem} {share:.1%} {size:.0f}"
        for process, share, size in zip(processes, cpu, memory, strict=True)
    )
    return [f"{sum(cpu[1:]):.1%}", f"{sum(memory[1:]):.0f} MB", str(len(processes) - 1), each]


def while_replanning(probe: Probe, robot: RobotOnRos, seconds: float) -> str:
    """The planner plans without a break, which must not hold up the robot."""
    reports = probe.listen(DiagnosticStatus, "path_follower/status", 1000)
    first, end, plans = len(robot.commanded_at), time.monotonic() + seconds, 0
    while time.monotonic() < end:
        plans += probe.call(f"{NODE}/replan").success
    gap = np.diff(robot.commanded_at[first:]).max()
    held = np.mean([values_of(report)["state"] == "waiting" for report in reports])
    return f"during {plans} plans, commands were {gap:.2f} s apart at most; held {held:.1%}"


def run(name: str, setting: list[str], map_name: str, seconds: float) -> None:
    probe = Probe()
    robot = RobotOnRos(probe, map_name)
    statuses = probe.listen(DiagnosticStatus, "mission/status")
    with (
        tempfile.TemporaryDirectory() as home,
        running(
            "env", *setting, f"ROS_HOME={home}", "ros2", "launch", NODE, "robot.launch.py"
        ) as process,
    ):
        launch = psutil.Process(process.pid)
        probe.wait(lambda: statuses, 120)
        row(name, "idle", *measure(probe, launch, seconds), "")
        probe.set(NODE, algorithm="sweep")
        probe.wait(lambda: probe.idle(0.5) or probe.call("mission/start").success)
        probe.wait(lambda: robot.driven > 0.1)
        row(name, "driving", *measure(probe, launch, seconds), f"{robot.driven:.1f} m")
        print(f"<!-- {name}: {while_replanning(probe, robot, seconds)} -->")
        assert values_of(statuses[-1])["state"] == "running" and not robot.robot.collisions
    probe.close()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--map", default="house")
    arguments.add_argument("--seconds", type=float, default=30.0, help="of each measurement")
    arguments.add_argument(
        "--against", type=Path, metavar="PREFIX", help="also measure the build installed there"
    )
    given = arguments.parse_args()
    print_machine()
    heading("Build", "State", "Of a core", "Memory", "Processes", "Each, and its MB", "Driven")
    if prefix := given.against:
        package = next(prefix.glob(f"**/{NODE}/__init__.py"))
        paths = {"AMENT_PREFIX_PATH": prefix, "PYTHONPATH": package.parent.parent}
        setting = [f"{name}={path}:{os.environ[name]}" for name, path in paths.items()]
        run(prefix.name, setting, given.map, given.seconds)
    run("this", [], given.map, given.seconds)


if __name__ == "__main__":
    main()
