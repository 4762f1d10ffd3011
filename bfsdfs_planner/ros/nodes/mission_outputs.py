"""What the mission's node publishes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Bool, Header, String

from ...exploration.known_space import frontier_grid
from ...mission.mission import Mission
from ...mission.obstacles import grid_of_points
from ...mission.outcome import State
from ...model.gridmap import GridMap
from ...support.threads import working_copy
from ..json_messages import corner_indices
from ..messages import path_bytes, to_grid, to_status
from ..runtime import LATCHED, BaseNode

LEVELS = {
    State.FAILED: DiagnosticStatus.ERROR,
    State.INCOMPLETE: DiagnosticStatus.WARN,
    State.CANCELLED: DiagnosticStatus.WARN,
}
NOTHING = GridMap([[0]])  # RViz refuses an empty grid, so one cell clears the last one


class MissionOutputs:
    def __init__(self, node: BaseNode, mission: Mission) -> None:
        self._node, self._mission = node, mission
        self.tool = node.create_publisher(Bool, "tool_on", LATCHED)
        self._status = node.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self._report = node.create_publisher(String, "~/report", LATCHED)
        self._path = node.create_publisher(Path, "~/path", LATCHED)
        self._covered = node.create_publisher(OccupancyGrid, "~/covered", LATCHED)
        self._obstacles = node.create_publisher(OccupancyGrid, "~/obstacles", LATCHED)
        self._frontiers = node.create_publisher(OccupancyGrid, "~/frontiers", LATCHED)
        self._drawer = ThreadPoolExecutor(1)
        self._drawing = self._drawer.submit(lambda: None)
        self._published: dict[str, object] = {}
        self._is_due = False

    def close(self) -> None:
        self._drawer.shutdown()

    def publish_changes(self) -> None:
        mission = self._mission
        course = mission.executor.course if mission.executor else None
        if self._is_new("course", course):
            poses = np.empty((0, 3))
            if course:
                poses = course.poses[corner_indices(course.poses, course.working)]
            self._path.publish(path_bytes(poses, self._header()))
        if self._is_new("report", mission.report) and mission.report:
            self._report.publish(String(data=mission.report.to_json()))
        has_news = self._is_new("message", (mission.state, mission.message, mission.job))
        if self._is_new("tool", mission.tool_on) or has_news:
            self._publish_status()
        if has_news:
            self._node.get_logger().info(mission.message)
        if self._is_new("state", (mission.state, mission.job)):
            self._draw()

    def repeat(self) -> None:
        """A chore. It acts on every second call, which is once a second."""
        self._is_due = not self._is_due
        if not self._is_due:
            return
        self._publish_status()
        if problem := self._mission.problem:
            self._node.get_logger().error(problem, throttle_duration_sec=10)
        if self._mission.state is State.RUNNING and self._drawing.done():
            self._draw()

    def _is_new(self, subject: str, value: object) -> bool:
        is_new = subject not in self._published or self._published[subject] != value
        self._published[subject] = value
        return is_new

    def _publish_status(self) -> None:
        mission = self._mission
        level = LEVELS.get(mission.state, DiagnosticStatus.OK)
        if mission.problem:
            level = DiagnosticStatus.ERROR
        self.tool.publish(Bool(data=mission.tool_on))
        name = self._node.get_name()
        self._status.publish(to_status(name, level, mission.message, figures_of(mission)))

    def _draw(self) -> None:
        mission, header = self._mission, self._header()
        coverage = working_copy(mission.task.coverage) if mission.task else None
        points = (
            mission.executor.recovery.obstacles.standing if mission.executor else np.empty((0, 2))
        )
        is_mapping = mission.executor is not None and mission.executor.task.is_map_redrawn
        world = mission.context.world if is_mapping else None

        def draw() -> None:
            self._frontiers.publish(
                to_grid(frontier_grid(world.grid_map) if world else NOTHING, header)
            )
            self._covered.publish(to_grid(coverage.covered_grid() if coverage else NOTHING, header))
            obstacles = grid_of_points(points) if len(points) else NOTHING
            self._obstacles.publish(to_grid(obstacles, header))

        self._drawing = self._drawer.submit(draw)

    def _header(self) -> Header:
        world = self._mission.context.world
        return self._node.header(world.frame if world else "map")


def figures_of(mission: Mission) -> dict[str, object]:
    values: dict[str, object] = {"state": mission.state.value}
    if job := mission.job:
        course = mission.course
        values["job"] = job.id
        if (progress := mission.progress) is not None:
            values["progress"] = progress
        if mission.task:
            values |= mission.task.figures(mission.context.pose() if mission.is_active else None)
        if course or not mission.is_active:
            values["time_left"] = course.seconds_left(job.request.settings.robot) if course else 0.0
    if mission.target:
        values["target_x"], values["target_y"] = mission.target
    if mission.store.problem:
        values["not_saved"] = mission.store.problem
    if mission.problem:
        values["problem"] = mission.problem
    return values
