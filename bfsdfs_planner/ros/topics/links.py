"""The mission's links to our other two nodes, the planner and the follower."""

import json
import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import State, TransitionEvent
from nav_msgs.msg import Path
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.time import Time
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from ...control.drive import Drive, DriveReport, Hindrance
from ...control.follower import RobotSettings
from ...control.robot_state import RobotState
from ...errors import InvalidInput, PlanningError
from ...mission.course import Course
from ...mission.snapshot import PlanningSnapshot
from ...model.gridmap import GridMap
from ...planning.request import Request
from ...search.query import stop_if_cancelled
from ...settings import Settings
from ..json_messages import state_from_json
from ..messages import path_bytes, values_of
from ..runtime import LATCHED, BaseNode
from .robot_io import RATE

ABSENT = "the node bfsdfs_planner is not running"
POLL_PERIOD = 0.005  # seconds

ANSWER_WITHIN = 1.0  # seconds; then the follower counts as gone, and the path is sent again
ABSENT = RobotState(Hindrance.NO_FOLLOWER)


class PlannerLink:
    """`shown` is the id of the planner's plan, or empty while it has none."""

    def __init__(self, node: BaseNode, on_deactivated: Callable[[], None]) -> None:
        self._on_deactivated = on_deactivated
        group = ReentrantCallbackGroup()
        self._request = node.create_client(Trigger, "bfsdfs_planner/request", callback_group=group)
        self._plan = node.create_client(Trigger, "bfsdfs_planner/hand_over", callback_group=group)
        node.create_subscription(String, "bfsdfs_planner/plan_id", self._on_id, LATCHED)
        node.create_subscription(
            TransitionEvent, "bfsdfs_planner/transition_event", self._on_transition, 10
        )
        self.shown = ""
        self._taken: deque[str] = deque([""], maxlen=8)
        self._is_fetching = False

    @property
    def has_news(self) -> bool:
        """Whether the planner shows something else than the mission has acted on."""
        return not self._is_fetching and self.shown not in self._taken

    def acknowledge(self, plan_id: str) -> None:
        if "" in self._taken:
            self._taken.remove("")
        self._taken.append(plan_id)

    async def request(self) -> Request:
        if not self._request.service_is_ready():
            raise InvalidInput(ABSENT)
        answer = await self._request.call_async(Trigger.Request())
        if not answer.success:
            raise InvalidInput(answer.message)
        return Request.from_json(answer.message)

    def plan_for(self, request: Request, snapshot: PlanningSnapshot) -> Course:
        """For the mission's worker thread, which may wait for as long as planning takes."""
        self._is_fetching = True
        try:
            handed = json.loads(self._hand_over(snapshot))
            if Request.from_json(handed["request"]) != request:
                raise PlanningError("the planner's settings changed meanwhile; start again")
            self.acknowledge(handed["id"])
        finally:
            self._is_fetching = False
        return Course.along(np.array(handed["poses"]), np.array(handed["working"], dtype=bool))

    def _hand_over(self, snapshot: PlanningSnapshot) -> str:
        answer = self._plan.call_async(Trigger.Request())
        while not answer.done():
            stop_if_cancelled(snapshot.cancel)
            if not self._plan.service_is_ready():
                raise PlanningError(ABSENT)
            time.sleep(POLL_PERIOD)
        if not answer.result().success:
            raise PlanningError(answer.result().message)
        return str(answer.result().message)

    def _on_id(self, message: String) -> None:
        self.shown = message.data

    def _on_transition(self, event: TransitionEvent) -> None:
        if event.start_state.id == State.PRIMARY_STATE_ACTIVE:
            self._on_deactivated()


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
        self._state = state_from_json(message.data)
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
