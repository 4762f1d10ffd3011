"""A stand-in for a TurtleBot 3 or 4, with the topics, types, QoS, frames and clock of its bring-up.

    python -m benchmarks.harness.turtlebot waffle --map room --gazebo

The figures are from ROBOTIS's turtlebot3 and turtlebot3_simulations, Clearpath's turtlebot4, and
iRobot's create3_sim. Our simulator moves the robot. It localises itself only with --localised.
"""

import argparse
import math
import sys
import time
from dataclasses import dataclass, replace

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Header, UInt32
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages import to_grid, to_pose
from bfsdfs_planner.ros.nodes.simulator import mounting_of, to_scan, to_transform
from bfsdfs_planner.ros.runtime import LATCHED, BaseNode, run
from bfsdfs_planner.sim.dock import Manoeuvre
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.scanner import SCANNERS
from bfsdfs_planner.sim.simulator import Simulator

STEP = 0.05  # seconds


@dataclass(frozen=True)
class Model:
    body: dict
    scanner: str
    scanner_x: float
    scan_frame: str
    wheel_y: float


MODELS = {
    "burger": Model(
        {
            "footprint": "[[-0.102, -0.07], [-0.033, -0.089], [0.038, -0.089], [0.038, 0.089], "
            "[-0.033, 0.089], [-0.102, 0.07]]",
            "max_speed": 0.22,
            "max_turn_rate": 2.84,
        },
        *("lds01", -0.032, "base_scan", 0.08),
    ),
    "waffle": Model(
        {
            "footprint": "[[-0.197, -0.133], [-0.033, -0.153], [0.033, -0.153], [0.069, -0.133], "
            "[0.069, 0.133], [0.033, 0.153], [-0.033, 0.153], [-0.197, 0.133]]",
            "max_speed": 0.26,
            "max_turn_rate": 1.82,
        },
        *("lds01", -0.064, "base_scan", 0.144),
    ),
    "turtlebot4": Model(
        {"robot_radius": 0.171, "max_speed": 0.306, "max_turn_rate": 1.9, "contact_sensors": True},
        *("rplidar", -0.04, "rplidar_link", 0.1165),
    ),
}


class TurtleBot(BaseNode):
    def __init__(self, flags):
        super().__init__("turtlebot")
        self._flags, model = flags, MODELS[flags.model]
        self._is_tb3 = flags.model != "turtlebot4"
        options = SimulatorOptions(
            **model.body,
            scanner=model.scanner,
            scan_range=12.0,
            things=flags.things,
            faults=flags.faults,
            battery_life=3600.0,
            dock=flags.dock,
            docks_itself=bool(flags.dock),
        )
        grid_map = load_map(flags.map)
        self._robot = Simulator(grid_map, flags.start, options)
        scanner = SCANNERS[model.scanner]
        scanner = replace(scanner, mounting=(model.scanner_x, *scanner.mounting[1:]))
        if flags.gazebo:  # which casts all rays at once
            instant = {"sweep_time": 0.0, "stamp_delay": 0.0, "is_reversed": False}
            scanner = replace(scanner, **instant, no_echo=math.inf, too_near=-math.inf)
        self._robot.scanner.fit(scanner, options.scan_range, options.scan_noise)
        self._command, self._last_scan, self._last_step = (0.0, 0.0), None, time.monotonic()
        self._steps = 0

        # A TurtleBot 3 keeps /tf global, and puts its namespace before each frame.
        namespace = self.get_namespace().strip("/")
        prefix = f"{namespace}/" if namespace and self._is_tb3 else ""
        self._odom, base = f"{prefix}odom", f"{prefix}base_link"
        self._root = f"{prefix}base_footprint" if self._is_tb3 else base
        self._scan_frame = prefix + model.scan_frame
        fixed = [
            mounting_of(scanner, base, self._scan_frame),
            to_transform(
                Header(frame_id=base), f"{prefix}wheel_left_link", (0.0, model.wheel_y, 0)
            ),
        ]
        if self._is_tb3:
            fixed.append(to_transform(Header(frame_id=self._root), base, (0.0, 0.0, 0.0)))
        self._fixed, self._tf = StaticTransformBroadcaster(self), TransformBroadcaster(self)
        self._fixed.sendTransform(fixed)

        is_best_effort = self._is_tb3 and not flags.gazebo
        self._scan = self.create_publisher(
            LaserScan, "scan", qos_profile_sensor_data if is_best_effort else 10
        )
        kind, qos = Twist if flags.twist else TwistStamped, 10
        self.create_subscription(
            kind, "cmd_vel", self._on_command, qos if self._is_tb3 else qos_profile_sensor_data
        )
        self._battery = self.create_publisher(BatteryState, "battery_state", 10)
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if flags.gazebo else None
        self._create3 = None if self._is_tb3 else Create3(self, self._robot)
        if flags.localised:
            self._map = self.create_publisher(OccupancyGrid, "map", LATCHED)
            self._map.publish(to_grid(grid_map, Header(frame_id="map")))
        # The truth, under the names that the probe knows.
        self._true_pose = self.create_publisher(PoseStamped, "robot_simulator/true_pose", 100)
        self._collisions = self.create_publisher(UInt32, "robot_simulator/collisions", LATCHED)
        self.every(STEP / flags.speed, self._step)

    def _on_command(self, message):
        twist = getattr(message, "twist", message)
        self._command = (twist.linear.x, twist.angular.z)
        self._robot.command(self._command)

    def _header(self, frame, seconds_later=0.0):
        return Header(frame_id=frame, stamp=Time(seconds=self._now + seconds_later).to_msg())

    def _step(self):
        robot, before, self._last_step = self._robot, self._last_step, time.monotonic()
        self._steps += 1
        if self._is_tb3:  # it keeps to its last command
            robot.command(self._command)
        robot.advance(STEP if self._sim_clock else min(self._last_step - before, 0.2))
        self._now = 1 + robot.time if self._sim_clock else time.time() + self._flags.clock_offset
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=self._header("").stamp))

        links = [to_transform(self._header(self._odom), self._root, robot.localisation.odom_pose)]
        if self._flags.localised:
            correction = robot.localisation.correction
            links.append(to_transform(self._header("map", 0.2), self._odom, correction))
        self._tf.sendTransform(links)
        scan = robot.scanner.message
        if scan and scan is not self._last_scan:
            self._last_scan = scan
            self._scan.publish(
                to_scan(scan, self._header(self._scan_frame, scan.stamp - robot.time))
            )
        if self._create3:
            self._create3.publish()
        if self._steps % 20 == 1:  # neither base says whether it is charging
            percentage = robot.battery.share * (100 if self._is_tb3 else 1)
            self._battery.publish(BatteryState(percentage=percentage, present=True))
        self._true_pose.publish(PoseStamped(header=self._header("map"), pose=to_pose(*robot.pose)))
        self._collisions.publish(UInt32(data=robot.collisions + robot.falls))


class Create3:
    """A TurtleBot 4's hazards and docking. A real one also turns round when it undocks."""

    def __init__(self, node, robot):
        from irobot_create_msgs import action, msg

        self._node, self._robot, self._msg = node, robot, msg
        qos = qos_profile_sensor_data
        self._hazards = node.create_publisher(msg.HazardDetectionVector, "hazard_detection", qos)
        self._status = node.create_publisher(msg.DockStatus, "dock_status", qos)
        if robot.dock:
            self._serve(action.Dock, "dock", Manoeuvre.DOCKING)
            self._serve(action.Undock, "undock", Manoeuvre.UNDOCKING)

    def publish(self):
        robot, hazard = self._robot, self._msg.HazardDetection
        felt = [hazard(type=hazard.BUMP)] * robot.bumper + [hazard(type=hazard.CLIFF)] * robot.cliff
        self._hazards.publish(self._msg.HazardDetectionVector(detections=felt))
        self._status.publish(self._msg.DockStatus(is_docked=robot.is_charging))

    def _serve(self, kind, name, manoeuvre):
        robot, dock = self._robot, self._robot.dock

        def consider(_):
            is_possible = robot.is_charging == (manoeuvre is Manoeuvre.UNDOCKING)
            is_idle = dock.manoeuvre is Manoeuvre.NONE
            return GoalResponse.ACCEPT if is_possible and is_idle else GoalResponse.REJECT

        async def execute(goal):
            dock.begin(manoeuvre, robot.pose)
            await self._node.until(
                lambda: dock.manoeuvre is Manoeuvre.NONE or goal.is_cancel_requested
            )
            if goal.is_cancel_requested:
                dock.begin(Manoeuvre.NONE, robot.pose)
                goal.canceled()
            elif dock.has_succeeded:
                goal.succeed()
            else:
                goal.abort()
            return kind.Result(is_docked=robot.is_charging)

        ActionServer(
            self._node,
            kind,
            name,
            execute,
            goal_callback=consider,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("model", choices=MODELS)
    add("--map", default="room")
    add("--start", type=float, nargs=3, default=(0.6, 0.6, 0.0))
    add("--gazebo", action="store_true", help="publish /clock, and scan as Gazebo does")
    add("--speed", type=float, default=1.0, help="of Gazebo's clock")
    add("--twist", action="store_true", help="take a Twist, as on Humble")
    add("--clock-offset", type=float, default=0.0, help="seconds by which its clock is ahead")
    add("--localised", action="store_true", help="also stand in for map_server and AMCL")
    add("--dock", type=float, nargs=3, default=(), help="where a TurtleBot 4 begins to dock")
    add("--things", default="", help="as for robot_simulator")
    add("--faults", default="none", help="as for robot_simulator")
    flags = parser.parse_args(remove_ros_args(sys.argv)[1:])
    return run(lambda: TurtleBot(flags))


if __name__ == "__main__":
    sys.exit(main())
