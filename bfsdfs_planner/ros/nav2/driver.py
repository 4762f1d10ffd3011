"""A mission's way to drive through Nav2's controller server."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from rclpy.action import ActionClient

from ...control.drive import Drive
from ..messages.convert import to_path
from ..runtime import BaseNode
from .compat import error_of

ANSWER_WITHIN = 3.0  # seconds without feedback, after which the server counts as gone


class Nav2Driver:
    """Each piece is one FollowPath goal. An answer to any goal but the newest is ignored."""

    def __init__(
        self, node: BaseNode, frame: Callable[[], str], controller: str, goal_checker: str
    ) -> None:
        self._node, self._frame = node, frame
        self._ids = {"controller_id": controller, "goal_checker_id": goal_checker}
        self._client = ActionClient(node, FollowPath, "follow_path")
        self._goal: Any = None  # what should be driven now
        self._handle: Any = None
        self._is_sent, self._heard_at = False, 0.0
        self._report = (Drive.IDLE, "")

    def drive(self, poses: np.ndarray) -> None:
        self.stop()
        self._goal = FollowPath.Goal(
            path=to_path(poses, self._node.header(self._frame())), **self._ids
        )
        self._send()

    def stop(self) -> None:
        if self._handle:
            self._handle.cancel_goal_async()
        self._goal = self._handle = None
        self._is_sent, self._report = False, (Drive.IDLE, "")

    def report(self) -> tuple[Drive, str]:
        silence = abs(self._node.seconds() - self._heard_at)
        if self._goal and not self._is_sent and silence > 0.5:
            self._send()
        elif self._report[0] is Drive.DRIVING and silence > ANSWER_WITHIN:
            return Drive.WAITING, "Nav2's controller_server does not answer"
        return self._report

    def _send(self) -> None:
        self._is_sent, self._heard_at = self._client.server_is_ready(), self._node.seconds()
        if self._is_sent:
            if self._report[0] is Drive.IDLE:
                self._report = (Drive.DRIVING, "")
            sent = self._client.send_goal_async(self._goal, self._on_feedback)
            sent.add_done_callback(partial(self._on_answer, self._goal))
        else:
            self._report = (Drive.WAITING, "Nav2's follow_path action is not there")

    def _on_feedback(self, _: Any) -> None:
        self._heard_at = self._node.seconds()

    def _on_answer(self, goal: Any, answer: Any) -> None:
        handle = answer.result()
        if goal is not self._goal:
            if handle.accepted:
                handle.cancel_goal_async()
        elif handle.accepted:
            self._handle, self._report = handle, (Drive.DRIVING, "")
            handle.get_result_async().add_done_callback(partial(self._on_result, goal))
        else:
            self._is_sent = False
            self._report = (Drive.WAITING, "Nav2's controller_server is not active")

    def _on_result(self, goal: Any, answer: Any) -> None:
        if goal is not self._goal:
            return
        self._handle, outcome = None, answer.result()
        error = error_of(outcome.result)
        if outcome.status == GoalStatus.STATUS_SUCCEEDED:
            self._report = (Drive.ARRIVED, "")
        elif outcome.status == GoalStatus.STATUS_CANCELED:
            self._report = (Drive.FAILED, "another node cancelled Nav2's FollowPath goal")
        elif error == "INVALID_CONTROLLER":
            names = " or ".join(self._ids.values())
            why = f"controller_server lacks {names}; see config/nav2_additions.yaml"
            self._report = (Drive.FAILED, why)
        else:
            self._report = (Drive.BLOCKED, f"Nav2's controller gave up {error}".strip())
