"""What the planner node publishes beside its Path: diagnostics, and markers for RViz."""

import traceback

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from visualization_msgs.msg import MarkerArray

from ...coverage.metrics import describe_coverage
from ...errors import PlanningError, TFError
from ...model.gridmap import GridMap
from ...planning.replanner import Answer, Outcome, Waiting
from ..messages import to_grid, to_status
from ..runtime import LATCHED, BaseNode, NotActive
from ..rviz.plan_drawing import PlanDrawing, Replay
from .planner_inputs import PlannerInputs

REPLAY_PERIOD = 0.1  # seconds


def describe(outcome: Outcome) -> str:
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
    def __init__(self, node: BaseNode, inputs: PlannerInputs) -> None:
        self._node, self._inputs = node, inputs
        self._uncovered = node.create_publisher(OccupancyGrid, "~/uncovered", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "diagnostics", 10)
        self._replay = Replay(node.create_publisher(MarkerArray, "~/markers", LATCHED))
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._shown: tuple[object, ...] = ()
        self._algorithm = ""
        self._shows_uncovered = False
        self._replay_timer = node.every(REPLAY_PERIOD, self._replay.advance)
        node.add_chore(self._publish_diagnostics)

    def show(self, outcome: Outcome) -> None:
        """Report and draw a plan, or the reason why there is none. For the planning thread."""
        inputs, options = self._inputs, self._inputs.options
        answer = outcome if isinstance(outcome, Answer) else None
        frame = answer.frame if answer else inputs.frame
        self._algorithm = (answer.plan.settings if answer else inputs.settings).algorithm
        try:
            zone = inputs.zone(frame)
        except TFError:
            zone = None
        shown = (answer.id if answer else repr(outcome), zone, self._algorithm)
        if shown == self._shown:  # a retry that failed in the same way
            return
        self._shown = shown

        self.report("plan", outcome)
        header = self._node.header(frame)
        # After a replay, a coverage plan's nodes would hide the floor that is covered.
        nodes_stay = options.show_explored or not (answer and answer.request.is_coverage)
        grid = inputs.map.latest
        drawing = PlanDrawing(header, answer, zone, grid.grid_map.origin[2] if grid else 0.0)
        self._replay.begin(drawing, options.replay_rate, nodes_stay)
        uncovered = answer.plan.uncovered if answer else None
        if uncovered or self._shows_uncovered:  # RViz refuses an empty grid, so one cell clears it
            self._uncovered.publish(to_grid(uncovered or GridMap([[0]]), header))
        self._shows_uncovered = uncovered is not None

    def report(self, subject: str, outcome: Outcome) -> None:
        """Log an outcome, and report it on `diagnostics`."""
        log, text = self._node.get_logger(), describe(outcome)
        if isinstance(outcome, Answer):
            level, values = DiagnosticStatus.OK, outcome.plan.metrics.as_dict()
            if subject == "plan":
                log.info(text)
        elif isinstance(outcome, Waiting | NotActive):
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
        self._publish_diagnostics()

    def prepare_replay(self) -> None:
        """Its timer runs only while replays are wanted."""
        if not self._inputs.options.replay_rate:
            self._replay_timer.cancel()
        elif self._replay_timer.is_canceled():
            self._replay_timer.reset()

    def _publish_diagnostics(self) -> None:
        """It also says why inputs were refused, until good ones come."""
        problems = filter(None, (self._inputs.map.problem, self._inputs.mask.problem))
        refused = [self._status("input", DiagnosticStatus.ERROR, text, {}) for text in problems]
        statuses = [*self._statuses.values(), *refused]
        self._diagnostics.publish(DiagnosticArray(header=self._node.header(""), status=statuses))

    def _status(
        self, subject: str, level: bytes, text: str, values: dict[str, object]
    ) -> DiagnosticStatus:
        status = to_status(f"{self._node.get_name()}: {subject}", level, text, values)
        status.hardware_id = self._node.get_namespace()
        return status
