"""Puts another simulator's robot on ROS, as its drivers would. It gives no map and no localisation.

    python -m benchmarks.harness.bridge irsim MAP X Y YAW [SCAN_RANGE]
    python -m benchmarks.harness.bridge mujoco MAP X Y YAW THINGS SEED

Time is simulated, and runs as fast as the follower keeps up. The truth goes out on the topics of
our own simulator, so that the same probe can watch them all.
"""

import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Header, UInt32
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages import to_pose
from bfsdfs_planner.ros.nodes.simulator import to_scan, to_transform
from bfsdfs_planner.ros.runtime import LATCHED

TICK = 0.05  # seconds; the clock goes out this often, so that a node's 20 Hz timer fires each time
FASTEST, SLOWEST = 10, 0.1  # times real time


def stamp_of(seconds):
    return Time(nanoseconds=round(1000 * (1 + seconds)) * 10**6).to_msg()


class Bridge(Node):
    def __init__(self, robot):
        super().__init__("robot_simulator")
        self.robot, self.command, self.has_answer = robot, (0.0, 0.0), False
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self.tf, self.static_tf = TransformBroadcaster(self), StaticTransformBroadcaster(self)
        self.clock = self.create_publisher(Clock, "/clock", 10)
        self.scan = self.create_publisher(LaserScan, "scan", 10)
        self.bumper = self.create_publisher(Bool, "bumper", 10)
        self.truth = self.create_publisher(PoseStamped, "~/true_pose", 100)
        self.collisions = self.create_publisher(UInt32, "~/collisions", LATCHED)
        self.bumps = self.create_publisher(UInt32, "~/bumps", LATCHED)
        self.create_subscription(Twist, "cmd_vel", self.on_command, 1)
        self.create_subscription(DiagnosticStatus, "path_follower/status", self.on_status, 1)
        on_base = Header(frame_id="base_link")
        self.static_tf.sendTransform(
            [
                to_transform(on_base, "laser", robot.mounting),
                to_transform(on_base, "base_footprint", (0.0, 0.0, 0.0)),
            ]
        )
        self.tell_contacts()

    def on_command(self, message):
        """Like a TurtleBot 3, it keeps to the last command for ever."""
        self.command = (message.linear.x, message.angular.z)

    def on_status(self, _):
        self.has_answer = True

    def step(self):
        robot = self.robot
        last_scan, contacts = robot.scan, (robot.bumper, robot.bumps, robot.collisions)
        robot.step(self.command)
        stamp = stamp_of(robot.time)
        self.tf.sendTransform(
            to_transform(Header(stamp=stamp, frame_id="odom"), "base_link", robot.odom_pose)
        )
        self.truth.publish(
            PoseStamped(header=Header(stamp=stamp, frame_id="map"), pose=to_pose(*robot.pose))
        )
        if robot.scan is not last_scan:
            header = Header(stamp=stamp_of(robot.scan.stamp), frame_id="laser")
            self.scan.publish(to_scan(robot.scan, header))
        if contacts != (robot.bumper, robot.bumps, robot.collisions):
            self.tell_contacts()
        for tick in range(round(robot.step_time / TICK)):
            self.clock.publish(Clock(clock=stamp_of(robot.time + tick * TICK)))
            self.wait(TICK)

    def tell_contacts(self):
        self.bumper.publish(Bool(data=self.robot.bumper))
        self.bumps.publish(UInt32(data=self.robot.bumps))
        self.collisions.publish(UInt32(data=self.robot.collisions))

    def wait(self, seconds):
        began, self.has_answer = time.monotonic(), False
        while (
            left := began + seconds / (FASTEST if self.has_answer else SLOWEST) - time.monotonic()
        ) > 0:
            self.spinner.spin_once(timeout_sec=left)


def irsim_robot(grid_map, start, scan_range=None):
    from .irsim_robot import LIDAR, IrSimRobot

    lidar = LIDAR | {"range_max": float(scan_range or LIDAR["range_max"])}
    return IrSimRobot(grid_map, start, lidar=lidar)


def mujoco_robot(grid_map, start, things, seed):
    from .mujoco_robot import MujocoRobot

    return MujocoRobot(grid_map, start, things, int(seed))


def main(simulator, map_name, x, y, yaw, *more):
    make = {"irsim": irsim_robot, "mujoco": mujoco_robot}[simulator]
    robot = make(load_map(map_name), (float(x), float(y), float(yaw)), *more)
    rclpy.init()
    bridge = Bridge(robot)
    try:
        while True:
            bridge.step()
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
