"""The mission's links to our other two nodes, the planner and the follower."""

import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import State, TransitionEvent
from nav_msgs.msg import Path
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.client import Client
from rclpy.task import Future
from rclpy.time import Time
from std_msgs.msg import Bool, Header, String
from std_srvs.srv import Trigger

from ...control.drive import Drive, Hindrance
from ...control.follower import RobotSettings
from ...control.link import FollowerClient
from ...errors import InvalidInput
from ...mission.course import Course
from ...model.gridmap import GridMap
from ...planning.request import Request
from ...support.reasons import Quoted
from ..json_messages import state_from_json
from ..messages import path_bytes, values_of
from ..runtime import LATCHED, BaseNode, Inbox

ANSWER_WITHIN = 5.0  # seconds; a start that had to wait longer must not set the robot off
REPEAT_AFTER = 2.0  # seconds, and longer each time


class PlannerLink:
    """`shown` is the id of the planner's plan, or empty while it has none."""

    def __init__(self, node: BaseNode, on_deactivated: Callable[[], None]) -> None:
        self._node, self._on_deactivated = node, on_deactivated
        group = ReentrantCallbackGroup()
        self._request = node.create_client(Trigger, "bfsdfs_planner/request", callback_group=group)
        self._plan = node.create_client(Trigger, "bfsdfs_planner/hand_over", callback_group=group)
        node.create_subscription(String, "bfsdfs_planner/plan_id", self._on_id, LATCHED)
        node.create_subscription(
            TransitionEvent, "bfsdfs_planner/transition_event", self._on_transition, 10
        )
        self.shown = ""
        self._taken: deque[str] = deque([""], maxlen=8)

    @property
    def is_there(self) -> bool:
        return bool(self._request.service_is_ready() and self._plan.service_is_ready())

    @property
    def has_news(self) -> bool:
        """Whether the planner shows something else than the mission has acted on."""
        return self.shown not in self._taken

    def acknowledge(self, plan_id: str) -> None:
        if "" in self._taken:
            self._taken.remove("")
        self._taken.append(plan_id)

    async def request(self) -> Request:
        """What the planner is asked for. With a map it answers at once, even while it plans."""
        deadline = time.monotonic() + ANSWER_WITHIN
        answer = await self._call(self._request, lambda: time.monotonic() < deadline)
        if answer is None:
            raise InvalidInput(f"bfsdfs_planner did not answer within {ANSWER_WITHIN:g} s")
        if not answer.success:
            raise InvalidInput(answer.message)
        return Request.from_json(answer.message)

    async def hand_over(self, is_wanted: Callable[[], bool]) -> tuple[Request, Course] | None:
        """The request with its plan, however long planning takes. None if there is no plan."""
        answer = await self._call(self._plan, is_wanted)
        if not (answer and answer.success):
            return None
        handed = json.loads(answer.message)
        self.acknowledge(handed["id"])
        course = Course.along(np.array(handed["poses"]), np.array(handed["working"], dtype=bool))
        return Request.from_json(handed["request"]), course

    async def _call(self, client: Client, is_wanted: Callable[[], bool]) -> Trigger.Response | None:
        """DDS may drop a reply, so the question is repeated."""
        calls: list[Future] = []

        def answer() -> Trigger.Response | None:
            return next((call.result() for call in calls if call.done()), None)

        try:
            while answer() is None and is_wanted():
                if not client.service_is_ready():
                    raise InvalidInput("the node bfsdfs_planner is not running")
                calls.append(client.call_async(Trigger.Request()))
                await self._node.until(
                    lambda: answer() or not is_wanted(), REPEAT_AFTER * len(calls)
                )
            return answer()
        finally:
            for call in calls:
                client.remove_pending_request(call)

    def _on_id(self, message: String) -> None:
        self.shown = message.data

    def _on_transition(self, event: TransitionEvent) -> None:
        if event.start_state.id == State.PRIMARY_STATE_ACTIVE:
            self._on_deactivated()


class FollowerLink:
    """Carries the messages of `client`, which is the mission's driver, on topics."""

    def __init__(self, node: BaseNode) -> None:
        self.client = FollowerClient(self, node.seconds)
        self._node, self._map_frame = node, "map"
        self._robot = node.create_publisher(String, "path_follower/robot", LATCHED)
        self._path = node.create_publisher(Path, "path_follower/path", 10)
        self._drive = node.create_publisher(Bool, "path_follower/drive", 1)
        self._statuses = Inbox(node, DiagnosticStatus, "path_follower/status", 1)
        self._states = Inbox(node, String, "path_follower/robot_state", 1)
        self._ticks = 0

    def tick(self) -> None:
        """Call it before each tick of the mission."""
        for message in self._states.take():
            self.client.hear_state(state_from_json(message.data))
        for status in self._statuses.take():
            self._on_status(status)
        self._ticks += 1
        if self._ticks % 2:
            self.client.keep_up()

    def set_map(self, grid_map: GridMap, frame: str) -> None:
        self._map_frame = frame  # the follower reads the map itself

    def send_robot(self, robot: RobotSettings) -> None:
        self._robot.publish(String(data=json.dumps(asdict(robot))))

    def send_path(self, number: int, poses: np.ndarray) -> None:
        header = Header(stamp=Time(nanoseconds=number).to_msg(), frame_id=self._map_frame)
        self._path.publish(path_bytes(poses, header))

    def send_drive(self, may_drive: bool) -> None:
        self._drive.publish(Bool(data=may_drive))

    def _on_status(self, status: DiagnosticStatus) -> None:
        values = values_of(status)
        reason = values["reason"]
        why = Hindrance.__members__.get(reason, Quoted(reason)) if reason else None
        self.client.hear_status(int(values["path"]), (Drive(values["state"]), why))
