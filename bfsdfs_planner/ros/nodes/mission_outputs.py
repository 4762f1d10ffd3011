"""What the mission's node publishes."""

import numpy as np
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Bool, Header

from ...exploration.known_space import frontier_grid
from ...mission.job import Job
from ...mission.mission import Mission
from ...mission.obstacles import grid_of_points
from ...support.threads import working_copy
from ..json_messages import corner_indices
from ..messages import path_bytes, to_grid
from ..runtime import LATCHED, BaseNode
from .job_outputs import NOTHING, JobOutputs


class MissionOutputs(JobOutputs):
    def __init__(self, node: BaseNode, mission: Mission) -> None:
        super().__init__(node, mission)
        self._mission = mission
        self.tool = node.create_publisher(Bool, "tool_on", LATCHED)
        self._path = node.create_publisher(Path, "~/path", LATCHED)
        self._obstacles = node.create_publisher(OccupancyGrid, "~/obstacles", LATCHED)
        self._frontiers = node.create_publisher(OccupancyGrid, "~/frontiers", LATCHED)

    def publish_changes(self) -> None:
        mission = self._mission
        course = mission.executor.course if mission.executor else None
        if self._is_new("course", course):
            poses = np.empty((0, 3))
            if course:
                poses = course.poses[corner_indices(course.poses, course.working)]
            self._path.publish(path_bytes(poses, self._header()))
        super().publish_changes()
        if self._is_new("tool", mission.tool_on):
            self._publish_status()

    def _publish_status(self) -> None:
        self._published["tool"] = self._mission.tool_on
        self.tool.publish(Bool(data=self._mission.tool_on))
        super()._publish_status()

    def _job_figures(self, job: Job) -> dict[str, object]:
        mission, course = self._mission, self._mission.course
        values: dict[str, object] = {}
        if mission.task:
            values |= mission.task.figures(mission.context.pose() if mission.is_active else None)
        if course or not mission.is_active:
            values["time_left"] = course.seconds_left(job.request.settings.robot) if course else 0.0
        return values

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
