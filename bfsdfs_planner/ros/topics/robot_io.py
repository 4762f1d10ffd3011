"""Velocity commands, of either type that robots take."""

from geometry_msgs.msg import Twist, TwistStamped

from ...control.drive import Velocity
from ..declared import RobotOptions
from ..runtime import BaseNode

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
