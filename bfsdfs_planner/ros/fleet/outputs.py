"""What the fleet's node publishes for its users."""

from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header

from ...fleet.coordinator import Coordinator
from ...fleet.roster import Entry
from ...mission.job import Job
from ...support.threads import working_copy
from ..messages import to_grid
from ..nodes.job_outputs import NOTHING, JobOutputs
from ..runtime import LATCHED, BaseNode
from .drawing import FleetDrawing

TWO_COORDINATORS = "two coordinators are running; launch fleet.launch.py on one computer only"


class FleetOutputs(JobOutputs):
    def __init__(self, node: BaseNode, coordinator: Coordinator) -> None:
        super().__init__(node, coordinator)
        self._coordinator = coordinator
        self._map = node.create_publisher(OccupancyGrid, "~/map", LATCHED)
        self._view = FleetDrawing(node, coordinator, self._drawer)

    @property
    def has_rival(self) -> bool:
        """Whether there is another coordinator."""
        return bool(self._node.count_publishers(self._status.topic_name) > 1)

    @property
    def problem(self) -> str:
        return TWO_COORDINATORS if self.has_rival else super().problem

    def figures(self) -> dict[str, object]:
        return super().figures() | {"robots": list(map(_described, self._coordinator.robots))}

    def publish_changes(self) -> None:
        coordinator, world = self._coordinator, self._coordinator.roster.world
        if world and self._is_new("map", (world.frame, world.grid_map)):
            self._map.publish(to_grid(world.grid_map, self._header()))
        names = [entry.name for entry in coordinator.robots]
        if self._is_new("robots", names):
            self._node.get_logger().info(f"robots that answer: {', '.join(names) or 'none'}")
        super().publish_changes()
        self._view.update(self.figures)

    def _job_figures(self, job: Job) -> dict[str, object]:
        coordinator, values = self._coordinator, dict[str, object]()
        if coordinator.joint and (record := coordinator.joint.record):
            values["missed_area"] = record.missed_area
            if record.floor_coverage is not None:
                values["floor_coverage"] = record.floor_coverage
        progresses = (entry.heartbeat.progress for entry in coordinator.robots)
        times = [each.time_left for each in progresses if each.job == job.id]
        values["time_left"] = max(times, default=0.0)
        return values

    def _draw(self) -> None:
        joint, header = self._coordinator.joint, self._header()
        record = working_copy(joint.record) if joint else None

        def draw() -> None:
            self._covered.publish(to_grid(record.covered_grid() if record else NOTHING, header))

        self._drawing = self._drawer.submit(draw)

    def _header(self) -> Header:
        world = self._coordinator.roster.world
        return self._node.header(world.frame if world else "map")


def _described(entry: Entry) -> dict[str, str]:
    """Only a robot that has a share says what its mission is doing."""
    progress = entry.heartbeat.progress
    message = progress.message if progress.share else ""
    return {"name": entry.name, "duty": progress.duty.name.lower(), "message": message}
