"""What the mission asks of the planner node: what is wanted, and the plan that RViz shows."""

import json
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from lifecycle_msgs.msg import State, TransitionEvent
from rclpy.callback_groups import ReentrantCallbackGroup
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ...errors import InvalidInput, PlanningError
from ...mission.course import Course
from ...mission.snapshot import PlanningSnapshot
from ...planning.request import Request
from ...search.query import stop_if_cancelled
from ..runtime import LATCHED, BaseNode

ABSENT = "the node bfsdfs_planner is not running"
POLL_PERIOD = 0.005  # seconds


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
