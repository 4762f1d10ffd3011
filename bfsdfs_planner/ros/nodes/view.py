"""The node behind our RViz view: the caption, the legend, the painted floor and the menu."""

import array
import time
from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from ...model.geometry import step_lengths
from ...model.gridmap import GridMap
from ...support.registry import algorithm_names
from ..messages import from_grid, from_path, to_grid, values_of
from ..runtime import LATCHED, BaseNode, run
from ..rviz import caption, floor
from ..rviz.layout import Layout
from ..rviz.menu import Menu
from ..rviz.rooms import RoomDisplay
from ..topics.map_input import GridInput

MOST_DRIVEN = 300.0  # metres of the mission's path that are drawn; each costs RViz time
REFUSAL_TIME = 8.0  # seconds for which the caption says why a choice in the menu was refused


class ViewNode(BaseNode):
    """It only listens and calls services, so it can run on any computer that runs RViz."""

    def __init__(self) -> None:
        super().__init__("view")
        self._plan = DiagnosticStatus(message="not heard from yet")
        self._has_plan = False
        self._mission: DiagnosticStatus | None = None
        self._refusal, self._refused_at = "", 0.0
        self._grids: dict[str, GridMap] = {}
        self._floor_is_stale = False
        self._layout: Layout | None = None
        self._written: tuple[object, ...] = ()

        self._caption = self.create_publisher(MarkerArray, "~/caption", LATCHED)
        self._floor = self.create_publisher(OccupancyGrid, "~/floor", LATCHED)
        self._driven = self.create_publisher(Path, "~/driven", LATCHED)
        self._rooms = RoomDisplay(self)
        self._menu = Menu(self, self._on_answer)
        self._map = GridInput(self, "map", self._on_map)
        for topic in {layer.topic for layer in floor.LAYERS}:
            self.create_subscription(OccupancyGrid, topic, partial(self._on_grid, topic), LATCHED)
        self.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, 10)
        self.create_subscription(DiagnosticStatus, "mission/status", self._on_mission, LATCHED)
        self.create_subscription(String, "bfsdfs_planner/plan_id", self._on_plan_id, LATCHED)
        self.create_subscription(Path, "mission/path", self._on_driven, LATCHED)
        self.every(0.2, self._draw)

    def close(self) -> None:
        self._menu.close()

    def _on_map(self) -> None:
        self._layout, self._floor_is_stale = None, True

    def _on_grid(self, topic: str, message: OccupancyGrid) -> None:
        self._grids[topic], self._floor_is_stale = from_grid(message), True

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == "bfsdfs_planner: plan":
                self._plan = status

    def _on_plan_id(self, message: String) -> None:
        self._has_plan = bool(message.data)

    def _on_mission(self, status: DiagnosticStatus) -> None:
        self._mission = status

    def _on_driven(self, path: Path) -> None:
        """It leaves the plan only for a detour, and a path with a detour begins with that."""
        steps = int(np.searchsorted(step_lengths(from_path(path)).cumsum(), MOST_DRIVEN))
        self._driven.publish(Path(header=path.header, poses=path.poses[: steps + 2]))

    def _on_answer(self, refusal: str) -> None:
        self._refusal, self._refused_at = refusal, time.monotonic()
        self._rooms.refresh()
        if refusal:
            self.get_logger().warning(refusal)

    def _draw(self) -> None:
        world = self._map.latest
        if world is None:
            return
        header, figures = Header(frame_id=world.frame), values_of(self._plan)
        layout = self._layout = self._layout or Layout.around(world.grid_map)
        algorithm = figures.get("algorithm", "")
        self._rooms.draw(header, world.grid_map, layout, algorithm in algorithm_names("coverage"))
        self._menu.show(world.frame, layout, algorithm, self._rooms.shown)

        lines = self._lines()
        legend = caption.COVERAGE_LEGEND if "coverage" in figures else caption.SEARCH_LEGEND
        if algorithm == "explore":
            legend = caption.EXPLORE_LEGEND
        if self._written != (header, layout, lines, legend):
            self._written = header, layout, lines, legend
            self._caption.publish(caption.markers(header, layout, lines, legend))
        if self._floor_is_stale:
            self._floor_is_stale = False
            self._floor.publish(_floor_grid(header, world.grid_map, self._grids))

    def _lines(self) -> list[str]:
        paragraphs = caption.plan_lines(self._plan.message, values_of(self._plan), self._has_plan)
        if self._mission:
            paragraphs.append(caption.mission_line(self._mission.message, values_of(self._mission)))
        if self._refusal and time.monotonic() < self._refused_at + REFUSAL_TIME:
            paragraphs.append(self._refusal)
        return caption.wrapped(paragraphs)


def _floor_grid(header: Header, grid_map: GridMap, grids: dict[str, GridMap]) -> OccupancyGrid:
    """RViz warns until it has a grid, and refuses an empty one, so one clear cell stands in."""
    cells = floor.painted(grid_map, grids)
    if not cells.any():
        return to_grid(GridMap([[0]]), header)
    message = to_grid(grid_map, header)
    message.data = array.array("b", cells.tobytes())
    return message


def main() -> int:
    return run(ViewNode)
