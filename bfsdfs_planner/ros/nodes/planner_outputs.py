"""What the planner node publishes."""

import threading
import time
import traceback
from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from ...errors import PlanningError
from ...model.geometry import XY
from ...model.gridmap import GridMap
from ...planning.replanner import Answer, Outcome, Waiting
from ..messages.convert import to_grid, to_status
from ..messages.serialise import path_bytes, publish_bytes
from ..runtime import LATCHED, BaseNode
from ..rviz.markers import plan_markers


def in_words(outcome: Outcome) -> str:
    if isinstance(outcome, PlanningError):
        return str(outcome)
    if isinstance(outcome, Exception):
        return f"internal error: {outcome!r}"
    plan = outcome.plan
    text = f"{plan.settings.algorithm}: {plan.length:.2f} m in {len(plan.poses)} poses"
    if plan.metrics.coverage is not None:
        text += f", covering {plan.metrics.coverage:.1%}"
    return text


class PlannerOutputs:
    """`show` runs on the planning thread, so a long path never holds up the executor."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._plan = node.create_publisher(Path, "~/plan", LATCHED)
        self._plan_id = node.create_publisher(String, "~/plan_id", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._uncovered = node.create_publisher(OccupancyGrid, "~/uncovered", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "diagnostics", 10)
        self.outcome: Outcome | None = None
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._zone: Sequence[XY] | None = None
        self._shows_uncovered = False
        self._replay: tuple[Answer, float, float] | None = None  # what, since when, how fast
        self._drawing = threading.Lock()

    def show(
        self, outcome: Outcome, frame: str, zone: Sequence[XY] | None, replay_rate: float
    ) -> None:
        before, self.outcome = self.outcome, outcome
        answer = outcome if isinstance(outcome, Answer) else None
        if not answer and (repr(outcome), zone) == (repr(before), self._zone):
            return
        header = self._node.header(frame)
        if answer or isinstance(before, Answer) or not isinstance(outcome, Waiting):
            publish_bytes(
                self._plan, path_bytes(answer.plan.poses if answer else np.empty((0, 3)), header)
            )
        self._plan_id.publish(String(data=answer.id if answer else ""))
        self.tell("plan", outcome)
        with self._drawing:
            self._zone = zone
            self._replay = (
                (answer, time.monotonic(), replay_rate) if answer and replay_rate else None
            )
            self._markers.publish(plan_markers(header, answer, zone, 0 if self._replay else 2**62))
        uncovered = answer.plan.uncovered if answer else None
        if uncovered or self._shows_uncovered:  # RViz refuses an empty grid, so one cell clears it
            self._uncovered.publish(to_grid(uncovered or GridMap([[0]]), header))
        self._shows_uncovered = uncovered is not None

    def replay(self) -> None:
        """Show as much of the search as is due by now."""
        if not self._drawing.acquire(blocking=False):
            return
        try:
            if self._replay:
                answer, began, rate = self._replay
                due = int((time.monotonic() - began) * rate)
                self._markers.publish(
                    plan_markers(self._node.header(answer.frame), answer, self._zone, due)
                )
                if not answer.plan.tree or due >= len(answer.plan.tree.points):
                    self._replay = None
        finally:
            self._drawing.release()

    def tell(self, subject: str, outcome: Outcome) -> None:
        """Log an outcome, and report it on `diagnostics`."""
        log, text = self._node.get_logger(), in_words(outcome)
        if isinstance(outcome, Answer):
            level, values = DiagnosticStatus.OK, outcome.plan.metrics.as_dict()
            if subject == "plan":
                log.info(text)
        elif isinstance(outcome, Waiting):
            level, values = DiagnosticStatus.WARN, {}
            log.info(text)
        else:
            level, values = DiagnosticStatus.ERROR, {"error": type(outcome).__name__}
            log.error(
                text
                if isinstance(outcome, PlanningError)
                else "".join(traceback.format_exception(outcome))
            )
        self._statuses = {**self._statuses, subject: self._status(subject, level, text, values)}
        self._send(list(self._statuses.values()))

    def repeat(self, problems: Sequence[str]) -> None:
        """Report again, with any inputs that were refused."""
        refused = [
            self._status("input", DiagnosticStatus.ERROR, text, {}) for text in problems if text
        ]
        self._send([*self._statuses.values(), *refused])

    def _status(
        self, subject: str, level: bytes, text: str, values: dict[str, object]
    ) -> DiagnosticStatus:
        status = to_status(f"{self._node.get_name()}: {subject}", level, text, values)
        status.hardware_id = self._node.get_namespace()
        return status

    def _send(self, statuses: list[DiagnosticStatus]) -> None:
        self._diagnostics.publish(DiagnosticArray(header=self._node.header(""), status=statuses))
