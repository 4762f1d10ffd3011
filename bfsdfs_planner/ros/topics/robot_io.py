"""The robot's own topics: its sensors come in, and velocity commands go out."""

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from ...control.drive import Velocity
from ...control.perception import Perception
from ...control.poses import IDENTITY
from ...errors import PlanningError, TFError
from ...model.gridmap import GridMap
from ..declared import BaseFrame, RobotOptions
from ..messages import frame_of, from_scan
from ..runtime import BaseNode
from .frames import Frames

RATE = 20  # Hz, of commands and of the mission's ticks

AXES = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])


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


class Senses:
    """Give it each map, and call `update` at each tick."""

    def __init__(self, node: BaseNode, frames: Frames, names: BaseFrame) -> None:
        self.perception = Perception()
        self.map_frame = "map"
        self.odom_frame = names.odom_frame  # the map's frame, on a robot that has no such one
        self._node, self._frames, self._names = node, frames, names
        node.create_subscription(LaserScan, "scan", self._on_scan, qos_profile_sensor_data)

    def set_map(self, grid_map: GridMap, frame: str) -> None:
        self.map_frame = frame
        self.perception.set_map(grid_map)

    def update(self) -> None:
        """What TF lacks is left to go stale."""
        frames, names, now = self._frames, self._names, self._node.seconds()
        has_odometry = frames.knows(names.base_frame, names.odom_frame)
        self.odom_frame = names.odom_frame if has_odometry else self.map_frame
        try:
            pose, time = frames.stamped(names.base_frame, self.odom_frame)
            self.perception.add_odometry(pose, time or now)
            correction, time = IDENTITY, now
            if self.odom_frame != self.map_frame:
                correction, time = frames.stamped(self.odom_frame, self.map_frame)
            self.perception.add_correction(correction, time or now)
        except TFError:
            pass

    def _on_scan(self, message: LaserScan) -> None:
        now = self._node.seconds()
        try:
            mounting = self._frames.bring_points(AXES, frame_of(message), self._names.base_frame)
            scan = from_scan(message, mounting, now)
        except PlanningError as error:
            log = self._node.get_logger()
            log.warning(f"cannot use the scan: {error}", throttle_duration_sec=5)
            return
        self.update()
        self.perception.add_scan(scan, now)
