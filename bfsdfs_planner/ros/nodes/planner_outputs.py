"""What the planner node publishes."""

import traceback
from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from ...coverage.metrics import describe_coverage
from ...errors import PlanningError
from ...model.geometry import XY
from ...model.gridmap import GridMap
from ...planning.replanner import Answer, Outcome, Waiting
from ..declared import PlannerOptions
from ..messages.convert import to_grid, to_status
from ..messages.serialise import path_bytes
from ..runtime import LATCHED, BaseNode
from ..rviz.plan_drawing import PlanDrawing
from ..rviz.replay import Replay


def in_words(outcome: Outcome) -> str:
    if isinstance(outcome, PlanningError):
        return str(outcome)
    if isinstance(outcome, Exception):
        return f"internal error: {outcome!r}"
    plan = outcome.plan
    text = f"{plan.settings.algorithm}: {plan.length:.2f} m in {len(plan.poses)} poses"
    metrics = plan.metrics
    if metrics.floor_coverage is not None and metrics.coverage is not None:
        text += f", covering {describe_coverage(metrics.floor_coverage, metrics.coverage)}"
    return text


class PlannerOutputs:
    """`show` runs on the planning thread, so a long path never holds up the executor."""

    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self._plan = node.create_publisher(Path, "~/plan", LATCHED)
        self._plan_id = node.create_publisher(String, "~/plan_id", LATCHED)
        self._uncovered = node.create_publisher(OccupancyGrid, "~/uncovered", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "diagnostics", 10)
        self.outcome: Outcome | None = None
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._problems: list[str] = []
        self._zone: Sequence[XY] | None = None
        self._algorithm = ""
        self._shows_uncovered = False
        self._replay = Replay(node.create_publisher(MarkerArray, "~/markers", LATCHED))

    def show(
        self,
        outcome: Outcome,
        frame: str,
        zone: Sequence[XY] | None,
        algorithm: str,
        options: PlannerOptions,
    ) -> None:
        before, self.outcome = self.outcome, outcome
        answer = outcome if isinstance(outcome, Answer) else None
        shown = (repr(before), self._zone, self._algorithm)
        if not answer and (repr(outcome), zone, algorithm) == shown:
            return
        self._zone, self._algorithm = zone, algorithm
        header = self._node.header(frame)
        if answer or isinstance(before, Answer) or not isinstance(outcome, Waiting):
            poses = answer.plan.poses if answer else np.empty((0, 3))
            self._plan.publish(path_bytes(poses, header))
        self._plan_id.publish(String(data=answer.id if answer else ""))
        self.tell("plan", outcome)
        # After a replay, a coverage plan's nodes would hide the floor that is covered.
        nodes_stay = options.show_explored or not (answer and answer.request.is_coverage)
        self._replay.begin(PlanDrawing(header, answer, zone), options.replay_rate, nodes_stay)
        uncovered = answer.plan.uncovered if answer else None
        if uncovered or self._shows_uncovered:  # RViz refuses an empty grid, so one cell clears it
            self._uncovered.publish(to_grid(uncovered or GridMap([[0]]), header))
        self._shows_uncovered = uncovered is not None

    def withdraw(self) -> None:
        """Say that the plan is being replaced, so that a robot that follows each plan stops."""
        self._plan_id.publish(String())

    def replay(self) -> None:
        self._replay.advance()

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
        if subject == "plan":
            values["algorithm"] = self._algorithm
        self._statuses = {**self._statuses, subject: self._status(subject, level, text, values)}
        self.repeat()

    def tell_refused(self, problems: Sequence[str]) -> None:
        """Report why inputs were refused, until good ones come."""
        before, self._problems = self._problems, [text for text in problems if text]
        if self._problems != before:
            self.repeat()

    def repeat(self) -> None:
        refused = [
            self._status("input", DiagnosticStatus.ERROR, text, {}) for text in self._problems
        ]
        statuses = [*self._statuses.values(), *refused]
        self._diagnostics.publish(DiagnosticArray(header=self._node.header(""), status=statuses))

    def _status(
        self, subject: str, level: bytes, text: str, values: dict[str, object]
    ) -> DiagnosticStatus:
        status = to_status(f"{self._node.get_name()}: {subject}", level, text, values)
        status.hardware_id = self._node.get_namespace()
        return status
