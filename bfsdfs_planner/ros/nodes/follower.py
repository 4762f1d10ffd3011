"""The path follower's node.

It drives the path on `~/path` only while `~/drive` keeps saying true, so the robot stops if
whatever sent the path dies. `~/status` says how it fares, with the stamp of the path it means.
`~/robot_state` gives the mission the pose that it steers by, and what the scanner sees.
"""

import json
import math
import time
from dataclasses import asdict, replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Path
from rclpy.time import Time
from std_msgs.msg import Bool, String

from ...control.drive import Drive, Hindrance
from ...control.follower import Follower, FollowerOptions, RobotSettings
from ...errors import InvalidInput, TFError
from ...settings import Settings
from ..declared import RobotOptions
from ..json_messages import state_to_json
from ..messages import frame_of, from_path, to_status
from ..parameters import Parameters
from ..runtime import LATCHED, ManagedNode, run
from ..topics.frames import Frames
from ..topics.map_input import GridInput
from ..topics.robot_io import RATE, Senses, cmd_vel_type, to_cmd_vel
from ..watchdog import Watchdog

LAST_ZEROS = RATE // 2  # sent after a path ends; then cmd_vel is left to others, such as a joystick


class FollowerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("path_follower")
        self._io = Parameters(self, RobotOptions, fixed=RobotOptions.declared()).value
        self._options = Parameters(self, FollowerOptions)
        self._own_robot = Parameters(self, RobotSettings, self._on_own_robot)
        self._frames = Frames(self)
        self._senses = Senses(self, self._frames, self._io)
        self._follower = Follower(self._options.value, self._senses.perception)
        self._use(self._own_robot.value)
        self._path_frame, self._path_stamp = "map", 0
        self._allowed_at, self._zeros_left = -math.inf, 0

        self._map = GridInput(self, "map", self._on_map)
        self._cmd_vel = self.create_publisher(cmd_vel_type(self._io), "cmd_vel", 10)
        self._status = self.create_publisher(DiagnosticStatus, "~/status", 10)
        self._robot_state = self.create_publisher(String, "~/robot_state", 1)
        self.create_subscription(String, "~/robot", self._on_robot, LATCHED)
        self.create_subscription(Path, "~/path", self._on_path, 10)
        self.create_subscription(Bool, "~/drive", self._on_drive, 1)
        self._watchdog = Watchdog(self, lambda: self._zeros_left > 0, [self._cmd_vel])
        self.at_rate(RATE, self._tick)

    def stop_work(self) -> None:
        self._tick()  # sends the stop now, and not at the next tick

    def close(self) -> None:
        self._cmd_vel.publish(to_cmd_vel(self, self._io, (0.0, 0.0)))
        time.sleep(0.2)  # for DDS to deliver it
        self._watchdog.close()

    def _use(self, robot: RobotSettings) -> None:
        self._robot = robot
        self._follower.use(Settings(**asdict(robot)))

    def _on_own_robot(self, names: set[str]) -> None:
        """A parameter that is set by hand holds until the next mission starts."""
        own = self._own_robot.value
        self._use(replace(self._robot, **{name: getattr(own, name) for name in names}))

    def _on_robot(self, message: String) -> None:
        self._use(RobotSettings(**json.loads(message.data)))

    def _on_map(self) -> None:
        if world := self._map.latest:
            self._senses.set_map(world.grid_map, world.frame)

    def _on_path(self, message: Path) -> None:
        try:
            poses = from_path(message)
        except InvalidInput as error:
            self.get_logger().error(f"stopping: {error}")
            poses = np.empty((0, 3))
        self._path_frame = frame_of(message) or self._path_frame
        if not self._map.latest:
            self._senses.map_frame = self._path_frame
        self._path_stamp = Time.from_msg(message.header.stamp).nanoseconds
        self._follower.drive(poses)
        if not len(poses):
            self._tick()

    def _on_drive(self, message: Bool) -> None:
        self._allowed_at = self.seconds() if message.data else -math.inf

    def _tick(self) -> None:
        follower, now = self._follower, self.seconds()
        follower.options = options = self._options.value
        follower.perception.sensor_timeout = options.sensor_timeout
        self._senses.update()
        forbidden = self._why_forbidden(now)
        velocity = follower.command(now, forbidden or self._place_path())
        state, why = follower.report()

        was_silent = not self._zeros_left
        is_under_way = not forbidden and state not in (Drive.IDLE, Drive.ARRIVED, Drive.FAILED)
        self._zeros_left = LAST_ZEROS if is_under_way else max(self._zeros_left - 1, 0)
        if self._zeros_left:
            if was_silent:
                self._watchdog.beat()
            self._cmd_vel.publish(to_cmd_vel(self, self._io, velocity))
        self._robot_state.publish(String(data=state_to_json(follower.robot_state(now))))
        is_well = state in (Drive.IDLE, Drive.DRIVING, Drive.ARRIVED)
        level = DiagnosticStatus.OK if is_well else DiagnosticStatus.WARN
        reason = why.name if isinstance(why, Hindrance) else ""
        values = {"state": state.value, "reason": reason, "path": self._path_stamp}
        self._status.publish(to_status(self.get_name(), level, str(why or state.value), values))

    def _why_forbidden(self, now: float) -> Hindrance | None:
        if not self.is_activated:
            return Hindrance.FOLLOWER_NOT_ACTIVE
        if abs(now - self._allowed_at) > self._options.value.sensor_timeout:
            return Hindrance.NOT_TOLD_TO_DRIVE
        return None

    def _place_path(self) -> Hindrance | None:
        """Tell the follower where a path in another frame than the map's lies, or say why not."""
        senses, placement = self._senses, None
        if self._path_frame != senses.map_frame:
            try:
                placement = self._frames.locate(senses.odom_frame, self._path_frame)
            except TFError:
                return Hindrance.STALE_POSE
        self._follower.odom_in_path_frame = placement
        return None


def main() -> int:
    return run(FollowerNode)
