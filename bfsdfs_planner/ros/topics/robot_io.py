"""The robot's topics, as the follower, the mission and the simulator all meet them."""

from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import LaserScan

from ...control.drive import Velocity
from ...errors import PlanningError, TFError
from ...model.geometry import Pose
from ..declared import RobotOptions
from ..messages.convert import frame_of, from_scan
from ..runtime import BaseNode
from .frames import Frames

RATE = 20  # Hz, of commands and of the mission's ticks


def cmd_vel_type(options: RobotOptions) -> type:
    return TwistStamped if options.stamped_cmd_vel else Twist


def to_cmd_vel(node: BaseNode, options: RobotOptions, velocity: Velocity) -> Twist | TwistStamped:
    twist = Twist()
    twist.linear.x, twist.angular.z = map(float, velocity)
    return (
        TwistStamped(header=node.header(options.base_frame), twist=twist)
        if options.stamped_cmd_vel
        else twist
    )


def from_cmd_vel(message: Twist | TwistStamped) -> Velocity:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def fresh_pose(frames: Frames, base_frame: str, within: str, max_age: float) -> Pose | None:
    try:
        return frames.locate(base_frame, within)
    except TFError:
        return None


def watch_scan(
    node: BaseNode, frames: Frames, base_frame: str, see: Callable[[np.ndarray, float], None]
) -> None:
    """Call `see` with each usable scan: its points in the robot's frame, and when it was taken."""

    def on_scan(message: LaserScan) -> None:
        try:
            points = frames.bring_points(from_scan(message), frame_of(message), base_frame)
        except PlanningError as error:
            node.get_logger().warning(f"cannot use the scan: {error}", throttle_duration_sec=5)
            return
        see(points, Time.from_msg(message.header.stamp).nanoseconds * 1e-9 or node.seconds())

    node.create_subscription(LaserScan, "scan", on_scan, qos_profile_sensor_data)
