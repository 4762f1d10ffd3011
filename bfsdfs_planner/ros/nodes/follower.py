"""The path follower's node.

It drives the path on `~/path` only while `~/drive` keeps saying true, so the robot stops if
whatever sent the path dies. `~/status` says how it fares, with the stamp of the path it means.
`~/robot_state` gives the mission the pose that it steers by, and what the scanner sees.
"""

import json
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Path
from rclpy.time import Time
from std_msgs.msg import Bool, String

from ...control.drive import Drive, Hindrance
from ...control.follower import Follower, FollowerOptions, RobotSettings
from ...control.link import FollowerServer
from ...errors import InvalidInput, TFError
from ..json_messages import state_to_json
from ..messages import frame_of, from_path, to_status
from ..options import RobotOptions
from ..parameters import Parameters
from ..runtime import LATCHED, Inbox, ManagedNode, run
from ..topics.frames import Frames
from ..topics.grid_topic import GridTopic
from ..topics.robot_io import RATE, SensorInputs, VelocityOutput
from ..watchdog import Watchdog


class FollowerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("path_follower")
        wiring = Parameters(self, RobotOptions, fixed=RobotOptions.declared()).value
        self._options = Parameters(self, FollowerOptions)
        self._own_robot = Parameters(self, RobotSettings, self._on_own_robot)
        self._frames = Frames(self)
        self._sensors = SensorInputs(self, self._frames, wiring)
        self._follower = Follower(self._options.value, self._sensors.perception)
        self._server = FollowerServer(self._follower)
        self._use(self._own_robot.value)
        self._path_frame = "map"

        self._map = GridTopic(self, "map", self._on_map)
        self.create_subscription(String, "~/robot", self._on_robot, LATCHED)
        self.create_subscription(Path, "~/path", self._on_path, 10)
        self._drive = Inbox(self, Bool, "~/drive", 1)
        self._cmd_vel = VelocityOutput(self, wiring)
        self._status = self.create_publisher(DiagnosticStatus, "~/status", 10)
        self._robot_state = self.create_publisher(String, "~/robot_state", 1)
        self._watchdog = Watchdog(self, lambda: self._server.is_sending)
        self._watchdog.guard([self._cmd_vel.publisher])
        self.at_rate(RATE, self._tick)
        self.add_chore(self._match_base)

    # From a Path to velocities

    def _on_path(self, message: Path) -> None:
        try:
            poses = from_path(message)
        except InvalidInput as error:
            self.get_logger().error(f"stopping: {error}")
            poses = np.empty((0, 3))
        self._path_frame = frame_of(message) or self._path_frame
        if not self._map.latest:
            self._sensors.map_frame = self._path_frame
        self._server.hear_path(Time.from_msg(message.header.stamp).nanoseconds, poses)
        if not len(poses):
            self._tick()

    def _tick(self) -> None:
        server, now = self._server, self.seconds()
        self._follower.options = self._options.value
        self._sensors.update()
        for message in self._drive.take():
            server.hear_drive(message.data, now)
        forbidden = None if self.is_activated else Hindrance.FOLLOWER_NOT_ACTIVE
        velocity = server.command(now, forbidden, held=self._place_path())
        self._watchdog.update()  # so that it is armed before the robot moves
        if velocity is not None:
            self._cmd_vel.publish(velocity)
        self._robot_state.publish(String(data=state_to_json(self._follower.robot_state(now))))
        self._publish_status()

    def _place_path(self) -> Hindrance | None:
        """Tell the follower where a path in another frame than the map's lies, or say why not."""
        sensors, placement = self._sensors, None
        if self._path_frame != sensors.map_frame:
            try:
                placement = self._frames.locate(sensors.odom_frame, self._path_frame)
            except TFError:
                return Hindrance.STALE_POSE
        self._follower.odom_in_path_frame = placement
        return None

    def _publish_status(self) -> None:
        state, why = self._follower.report()
        is_well = state in (Drive.IDLE, Drive.DRIVING, Drive.ARRIVED)
        level = DiagnosticStatus.OK if is_well else DiagnosticStatus.WARN
        reason = why.name if isinstance(why, Hindrance) else str(why or "")
        values = {"state": state.value, "reason": reason, "path": self._server.path_number}
        self._status.publish(to_status(self.get_name(), level, str(why or state.value), values))

    # The robot and the map

    def _use(self, robot: RobotSettings) -> None:
        self._robot = robot
        self._follower.use(robot)

    def _on_own_robot(self, names: set[str]) -> None:
        """A parameter that is set by hand holds until the next mission starts."""
        own = self._own_robot.value
        self._use(replace(self._robot, **{name: getattr(own, name) for name in names}))

    def _on_robot(self, message: String) -> None:
        self._use(RobotSettings(**json.loads(message.data)))

    def _on_map(self) -> None:
        if grid := self._map.latest:
            self._sensors.set_map(*grid)

    def _match_base(self) -> None:
        """Never while a base is being driven, which would then keep to its last command."""
        is_driven = self._server.is_sending and self._cmd_vel.publisher.get_subscription_count()
        if not is_driven and self._cmd_vel.match_base():
            self._watchdog.guard([self._cmd_vel.publisher])

    # Lifecycle

    def stop_work(self) -> None:
        self._tick()  # sends the stop now, and not at the next tick

    def close(self) -> None:
        self._watchdog.close()


def main() -> int:
    return run(FollowerNode)
