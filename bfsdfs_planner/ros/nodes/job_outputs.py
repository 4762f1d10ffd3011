"""What a robot's `mission` and a fleet's coordinator both publish about their job."""

from abc import ABC, abstractmethod
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String

from ...mission.history import History
from ...mission.job import Job
from ...mission.outcome import State
from ...mission.progress.files import ProgressFiles
from ...mission.progress.job_store import JobStore
from ...mission.report import Report
from ...model.geometry import XY
from ...model.gridmap import GridMap
from ...rooms.figures import ReportView
from ...support.reasons import Reason
from ..messages import to_status
from ..runtime import LATCHED, BaseNode

LEVELS = {
    State.FAILED: DiagnosticStatus.ERROR,
    State.INCOMPLETE: DiagnosticStatus.WARN,
    State.CANCELLED: DiagnosticStatus.WARN,
}
NOTHING = GridMap([[0]])  # RViz refuses an empty grid, so one cell clears the last one


class JobRunner(Protocol):
    """What a `Mission` and a `Coordinator` have in common."""

    state: State
    notice: str
    report: Report | None
    failure: Reason | None
    target: XY | None
    store: JobStore

    @property
    def job(self) -> Job | None: ...
    @property
    def message(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def progress(self) -> float | None: ...
    @property
    def is_ready(self) -> bool: ...
    @property
    def is_planning_first_step(self) -> bool: ...
    def pause(self) -> str: ...
    def cancel(self) -> str: ...
    def history(self) -> "Future[History]": ...
    def report_view(self) -> ReportView: ...


def progress_files(parameter: str, default: Path) -> ProgressFiles | None:
    """What the parameter `progress_file` stands for."""
    if parameter in ("none", ""):
        return None
    return ProgressFiles(
        (default if parameter == "auto" else Path(parameter)).expanduser().resolve()
    )


class JobOutputs(ABC):
    """Call `publish_changes` after each tick and command, and `repeat` as a chore."""

    def __init__(self, node: BaseNode, runner: JobRunner) -> None:
        self._node, self._runner = node, runner
        self._status = node.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self._report = node.create_publisher(String, "~/report", LATCHED)
        self._covered = node.create_publisher(OccupancyGrid, "~/covered", LATCHED)
        self._drawer = ThreadPoolExecutor(1)
        self._drawing = self._drawer.submit(lambda: None)
        self._published: dict[str, object] = {}
        self._is_due = False

    @abstractmethod
    def _job_figures(self, job: Job) -> dict[str, object]:
        """For the status, beside those that every job has."""

    @abstractmethod
    def _draw(self) -> None:
        """Have the drawer publish the covered floor, and any other grids."""

    @property
    def problem(self) -> str:
        return self._runner.problem

    def figures(self) -> dict[str, object]:
        """The status's values."""
        runner = self._runner
        values: dict[str, object] = {"state": runner.state.value}
        if runner.job:
            values["job"] = runner.job.id
            if (progress := runner.progress) is not None:
                values["progress"] = progress
            values |= self._job_figures(runner.job)
        if runner.target:
            values["target_x"], values["target_y"] = runner.target
        if runner.store.problem:
            values["not_saved"] = runner.store.problem
        if problem := self.problem:
            values["problem"] = problem
        return values

    def close(self) -> None:
        self._drawer.shutdown()

    def publish_changes(self) -> None:
        runner = self._runner
        if self._is_new("report", runner.report) and runner.report:
            self._report.publish(String(data=runner.report.to_json()))
        if self._is_new("message", (runner.state, runner.message, runner.job)):
            self._publish_status()
            self._node.get_logger().info(runner.message)
        if self._is_new("state", (runner.state, runner.job)):
            self._draw()

    def repeat(self) -> None:
        """It acts on every second call, which is once a second."""
        self._is_due = not self._is_due
        if not self._is_due:
            return
        self._publish_status()
        if problem := self.problem:
            self._node.get_logger().error(problem, throttle_duration_sec=10)
        if self._runner.state is State.RUNNING and self._drawing.done():
            self._draw()

    def _is_new(self, subject: str, value: object) -> bool:
        is_new = subject not in self._published or self._published[subject] != value
        self._published[subject] = value
        return is_new

    def _publish_status(self) -> None:
        runner = self._runner
        level = LEVELS.get(runner.state, DiagnosticStatus.OK)
        if self.problem:
            level = DiagnosticStatus.ERROR
        name = self._node.get_name()
        self._status.publish(to_status(name, level, runner.message, self.figures()))
