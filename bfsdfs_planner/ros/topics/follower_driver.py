"""A mission's way to drive through `path_follower`."""

import json
import math

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Path
from rclpy.time import Time
from std_msgs.msg import Bool, String

from ...control.drive import Drive, DriveReport, Hindrance
from ...control.follower import RobotSettings
from ...control.robot_state import RobotState
from ...model.gridmap import GridMap
from ...settings import Settings
from ..messages import robot_state
from ..messages.convert import values_of
from ..messages.serialise import path_bytes
from ..runtime import LATCHED, BaseNode
from .robot_io import RATE

ANSWER_WITHIN = 1.0  # seconds; then the follower counts as gone, and the path is sent again
ABSENT = RobotState(Hindrance.NO_FOLLOWER)


class FollowerDriver:
    follows_curves = True

    def __init__(self, node: BaseNode) -> None:
        self._node, self._map_frame = node, "map"
        self._robot = node.create_publisher(String, "path_follower/robot", LATCHED)
        self._path = node.create_publisher(Path, "path_follower/path", 10)
        self._drive = node.create_publisher(Bool, "path_follower/drive", 1)
        node.create_subscription(DiagnosticStatus, "path_follower/status", self._on_status, 1)
        node.create_subscription(String, "path_follower/robot_state", self._on_robot_state, 1)
        node.at_rate(RATE / 2, self._keep_up)
        self._sent: bytes | None = None
        self._stamp, self._heard_at = 0, -math.inf
        self._report: DriveReport = (Drive.IDLE, None)
        self._state, self._state_heard_at = ABSENT, -math.inf

    def set_map(self, grid_map: GridMap, frame: str) -> None:
        self._map_frame = frame  # the follower reads the map itself

    def robot_state(self, now: float) -> RobotState:
        return self._state if abs(now - self._state_heard_at) <= ANSWER_WITHIN else ABSENT

    def use(self, settings: Settings) -> None:
        values = {name: getattr(settings, name) for name in RobotSettings.declared()}
        self._robot.publish(String(data=json.dumps(values)))

    def drive(self, poses: np.ndarray) -> None:
        self._sent = self._send(poses)
        self._drive.publish(Bool(data=True))
        if self._report[0] is not Drive.WAITING:
            self._report = (Drive.DRIVING, None)
        self._heard_at = self._node.seconds()

    def stop(self) -> None:
        if self._sent:
            self._drive.publish(Bool(data=False))
            self._send(np.empty((0, 3)))
        self._sent, self._report = None, (Drive.IDLE, None)

    def report(self) -> DriveReport:
        return self._report

    def _send(self, poses: np.ndarray) -> bytes:
        """The stamp names the path, so no two have the same one."""
        self._stamp = max(self._stamp + 1, self._node.get_clock().now().nanoseconds)
        header = self._node.header(self._map_frame)
        header.stamp = Time(nanoseconds=self._stamp).to_msg()
        message = path_bytes(poses, header)
        self._path.publish(message)
        return message

    def _on_robot_state(self, message: String) -> None:
        self._state = robot_state.from_json(message.data)
        self._state_heard_at = self._node.seconds()

    def _on_status(self, status: DiagnosticStatus) -> None:
        values = values_of(status)
        if self._sent and values.get("path") == str(self._stamp):
            self._report = (Drive(values["state"]), Hindrance.__members__.get(values["reason"]))
            self._heard_at = self._node.seconds()

    def _keep_up(self) -> None:
        if not self._sent:
            return
        self._drive.publish(Bool(data=True))
        if abs(self._node.seconds() - self._heard_at) > ANSWER_WITHIN:
            self._report = (Drive.WAITING, Hindrance.NO_FOLLOWER)
            self._heard_at = self._node.seconds()
            self._path.publish(self._sent)
