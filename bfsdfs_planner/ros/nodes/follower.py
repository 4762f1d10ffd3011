"""The path follower's node.

It drives the path on `~/path` only while `~/drive` keeps saying true, so the robot stops if
whatever sent the path dies. `~/status` says how it fares, with the stamp of the path it means.
"""

import math
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Path
from rclpy.time import Time
from std_msgs.msg import Bool

from ...control.drive import Drive
from ...control.follower import Follower, FollowerOptions
from ...errors import InvalidInput
from ..declared import RobotOptions
from ..messages.convert import frame_of, from_path, to_status
from ..parameters import Parameters
from ..runtime import BaseNode, run
from ..topics.frames import Frames
from ..topics.robot_io import RATE, cmd_vel_type, fresh_pose, to_cmd_vel, watch_scan

LAST_ZEROS = RATE // 2  # sent after a path ends; then cmd_vel is left to others, such as a joystick


class FollowerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("path_follower")
        self._io = Parameters(self, RobotOptions, fixed=RobotOptions.declared()).value
        self._options = Parameters(self, FollowerOptions)
        self._follower, self._frames = Follower(self._options.value), Frames(self)
        self._frame, self._path_stamp = "map", 0
        self._allowed_at, self._zeros_left = -math.inf, 0
        self._cmd_vel = self.create_publisher(cmd_vel_type(self._io), "cmd_vel", 10)
        self._status = self.create_publisher(DiagnosticStatus, "~/status", 10)
        self.create_subscription(Path, "~/path", self._on_path, 10)
        self.create_subscription(Bool, "~/drive", self._on_drive, 1)
        watch_scan(self, self._frames, self._io.base_frame, self._follower.see)
        self.create_timer(1 / RATE, self._tick)

    def close(self) -> None:
        self._cmd_vel.publish(to_cmd_vel(self, self._io, (0.0, 0.0)))
        time.sleep(0.2)  # for DDS to deliver it

    def _on_path(self, message: Path) -> None:
        try:
            poses = from_path(message)
        except InvalidInput as error:
            self.get_logger().error(f"stopping: {error}")
            poses = np.empty((0, 3))
        self._frame = frame_of(message) or self._frame
        self._path_stamp = Time.from_msg(message.header.stamp).nanoseconds
        self._follower.drive(poses)
        if not len(poses):
            self._tick()

    def _on_drive(self, message: Bool) -> None:
        self._allowed_at = self.seconds() if message.data else -math.inf

    def _tick(self) -> None:
        follower, now = self._follower, self.seconds()
        follower.options = options = self._options.value
        if pose := fresh_pose(
            self._frames, self._io.base_frame, self._frame, options.sensor_timeout
        ):
            follower.locate(pose, now)
        is_allowed = abs(now - self._allowed_at) <= options.sensor_timeout
        velocity = follower.command(now, "" if is_allowed else "not told to drive")
        state, why = follower.report()
        is_active = is_allowed and state not in (Drive.IDLE, Drive.ARRIVED)
        self._zeros_left = LAST_ZEROS if is_active else max(self._zeros_left - 1, 0)
        if self._zeros_left:
            self._cmd_vel.publish(to_cmd_vel(self, self._io, velocity))
        is_well = state in (Drive.IDLE, Drive.DRIVING, Drive.ARRIVED)
        level = DiagnosticStatus.OK if is_well else DiagnosticStatus.WARN
        values = {"state": state.value, "path": self._path_stamp}
        self._status.publish(to_status(self.get_name(), level, why or state.value, values))


def main() -> int:
    return run(FollowerNode)
