"""Puts ir-sim's robot on ROS, as a robot's drivers would. It gives no map and no localisation.

    python -m benchmarks.harness.irsim_bridge MAP X Y YAW [SCAN_RANGE]

Time is simulated, and runs as fast as the follower keeps up. The truth goes out on the topics of
our own simulator, so that the same probe can watch both.
"""

import array
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, UInt32
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages import quaternion, to_pose
from bfsdfs_planner.ros.runtime import LATCHED

from .irsim_robot import LIDAR, STEP, IrSimRobot

TICKS = 2  # of the clock in a step, so that a node's 20 Hz timer fires each time
FASTEST, SLOWEST = 10, 0.5  # times real time


def transform(header, child, pose):
    made = TransformStamped(header=header, child_frame_id=child)
    made.transform.translation.x, made.transform.translation.y = map(float, pose[:2])
    made.transform.rotation = quaternion(pose[2])
    return made


class Bridge(Node):
    def __init__(self, robot):
        super().__init__("robot_simulator")
        self.robot, self.command, self.has_answer = robot, (0.0, 0.0), False
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self.tf, self.static_tf = TransformBroadcaster(self), StaticTransformBroadcaster(self)
        self.clock = self.create_publisher(Clock, "/clock", 10)
        self.scan = self.create_publisher(LaserScan, "scan", 10)
        self.truth = self.create_publisher(PoseStamped, "~/true_pose", 100)
        self.collisions = self.create_publisher(UInt32, "~/collisions", LATCHED)
        self.create_subscription(Twist, "cmd_vel", self.on_command, 1)
        self.create_subscription(DiagnosticStatus, "path_follower/status", self.on_status, 1)
        on_base = Header(frame_id="base_link")
        self.static_tf.sendTransform(
            [
                transform(on_base, "laser", robot.lidar["offset"]),
                transform(on_base, "base_footprint", (0, 0, 0)),
            ]
        )
        self.collisions.publish(UInt32(data=0))

    def on_command(self, message):
        """Like a TurtleBot 3, it keeps to the last command for ever."""
        self.command = (message.linear.x, message.angular.z)

    def on_status(self, _):
        self.has_answer = True

    def step(self):
        robot, collisions = self.robot, self.robot.collisions
        robot.step(self.command)
        stamp = self.stamp(0)
        self.tf.sendTransform(
            transform(Header(stamp=stamp, frame_id="odom"), "base_link", robot.odom_pose)
        )
        self.truth.publish(
            PoseStamped(header=Header(stamp=stamp, frame_id="map"), pose=to_pose(*robot.pose))
        )
        self.scan.publish(self.scan_message(stamp))
        if robot.collisions != collisions:
            self.collisions.publish(UInt32(data=robot.collisions))
        for tick in range(TICKS):
            self.clock.publish(Clock(clock=self.stamp(tick * STEP / TICKS)))
            self.wait(STEP / TICKS)

    def stamp(self, later):
        return Time(nanoseconds=round(1000 * (1 + self.robot.time + later)) * 10**6).to_msg()

    def scan_message(self, stamp):
        lidar = self.robot.lidar
        return LaserScan(
            header=Header(stamp=stamp, frame_id="laser"),
            angle_min=-lidar["angle_range"] / 2,
            angle_max=lidar["angle_range"] / 2,
            angle_increment=lidar["angle_range"] / (lidar["number"] - 1),
            range_min=lidar["range_min"],
            range_max=lidar["range_max"],
            ranges=array.array("f", self.robot.ranges()),
        )

    def wait(self, seconds):
        began, self.has_answer = time.monotonic(), False
        while (
            left := began + seconds / (FASTEST if self.has_answer else SLOWEST) - time.monotonic()
        ) > 0:
            self.spinner.spin_once(timeout_sec=left)


def main(map_name, x, y, yaw, scan_range=LIDAR["range_max"]):
    lidar = LIDAR | {"range_max": float(scan_range)}
    robot = IrSimRobot(load_map(map_name), (float(x), float(y), float(yaw)), lidar=lidar)
    rclpy.init()
    bridge = Bridge(robot)
    try:
        while True:
            bridge.step()
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
