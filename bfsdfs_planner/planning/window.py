"""Where a round robot plans coverage: a window round the zones, and the ways there and back.

So a small job on a large map costs only what its own surroundings do.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..coverage.resolution import fine_enough
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import Endpoint, find_goal, place_robot, way_back
from ..cspace.masks import cells_in, grown, widened
from ..cspace.paths import with_ends
from ..errors import GoalOccupied, GoalOutsideMap, NoValidPath, StartOccupied, StartOutsideMap
from ..model.geometry import Point, fill_polygons, nearest_cell, step_lengths
from ..model.gridmap import OCCUPIED, GridMap, resample
from ..model.path import Path
from ..settings import Settings

MARGIN = 5.0  # metres round the zones that a window holds at the least
NEARBY = 3.0  # metres from the zones' bounding box; an end that is farther has a way of its own
GROWTH = 3  # the factor by which the margin grows from one window to the next
LARGEST_SHARE = 0.5  # of the map's cells; a larger window saves too little

_RETRY_IN_LARGER_WINDOW = (
    StartOccupied,
    StartOutsideMap,
    GoalOccupied,
    GoalOutsideMap,
    NoValidPath,
)


@dataclass(frozen=True)
class PlanningWindow:
    """A space to plan in, and the job's ends in it.

    For an end that is far from the zones, `first` or `last` is only where the robot passes into
    their surroundings. `way_in` or `way_out` is then the rest, in metres, from that end inward.
    """

    cspace: ConfigurationSpace
    first: Endpoint
    last: Endpoint | None
    way_in: Path | None = None
    way_out: Path | None = None

    def with_exact_ends(self, route: Path) -> Path:
        """A route between the cells of `first` and `last`, with all that comes before and after."""
        parts = [with_ends(self.cspace, route, self.first, self.last)]
        if self.way_in:
            parts.insert(0, self._in_cells(self.way_in))
        if self.way_out:
            parts.append(self._in_cells(self.way_out).reversed())
        return Path.chain(parts)

    def _in_cells(self, way: Path) -> Path:
        return Path(self.cspace.frame.to_cells(way.poses), way.purposes)


@dataclass(frozen=True)
class WindowFinder:
    """Finds the window for a job on the map of `whole`. Without zones, that is all of it."""

    whole: ConfigurationSpace
    settings: Settings
    zones: list[np.ndarray]
    covered: GridMap | None = None

    def find(self, start: Point, goal: Point | None) -> PlanningWindow:
        """To return to the start, even a cramped one, give that very object as the goal."""
        if not self.zones:
            return self._on(fine_enough(self.whole, self.settings, self.zones), start, goal)
        fills_map = (
            next(_windows_round(self.whole, np.vstack(self.zones), self._margin)) is self.whole
        )
        if fills_map or self._is_nearby(np.array(_ends(start, goal))).all():
            return self._smallest(start, goal)
        way_in, way_out = self._ways(start, goal)
        window = self._smallest(
            way_in.poses[-1] if way_in else start, way_out.poses[-1] if way_out else goal
        )
        return replace(window, way_in=way_in, way_out=way_out)

    @property
    def _margin(self) -> float:
        return MARGIN + self.settings.tool_width + self.settings.goal_tolerance

    def _is_nearby(self, points: np.ndarray) -> np.ndarray:
        corners = np.vstack(self.zones)
        low, high = corners.min(axis=0) - NEARBY, corners.max(axis=0) + NEARBY
        return ((low <= points) & (points <= high)).all(axis=1)

    def _smallest(
        self, start: Point, goal: Point | None, way_margin: float | None = None
    ) -> PlanningWindow:
        """The first window that gives the answers that the whole map would.

        With `way_margin` it is only for the ways there and back, so its cells are never split.
        """
        places = np.vstack([*self.zones, *_ends(start, goal)])
        for part in _windows_round(self.whole, places, way_margin or self._margin):
            cspace = part if way_margin else fine_enough(part, self.settings, self.zones)
            if part is self.whole:
                break
            try:
                window = self._on(cspace, start, goal)
            except _RETRY_IN_LARGER_WINDOW:
                continue
            region = window.cspace.region_at(window.first.cell)
            if _settles_reach(window.cspace, region, self._cells_near_work(window.cspace, region)):
                return window
        return self._on(cspace, start, goal)

    def _on(self, cspace: ConfigurationSpace, start: Point, goal: Point | None) -> PlanningWindow:
        cspace, first = place_robot(cspace, start)
        if goal is None or goal is start:
            return PlanningWindow(cspace, first, None if goal is None else way_back(cspace, first))
        region = cspace.region_at(first.cell)
        return PlanningWindow(
            cspace, first, find_goal(cspace, goal, region, self.settings.goal_tolerance)
        )

    def _cells_near_work(self, cspace: ConfigurationSpace, region: int) -> tuple[np.ndarray, ...]:
        """The rows and columns of the zones, and of where a robot beside them would stand.

        If the robot's region has work to do, the floor that is already covered does not count.
        """
        borders = [cspace.frame.to_cells(zone) for zone in self.zones]
        corners, size = np.vstack(borders), np.array(cspace.shape[::-1])
        low = nearest_cell((corners.min(axis=0) - cspace.rim_width).clip(0, size - 1))
        high = nearest_cell((corners.max(axis=0) + cspace.rim_width).clip(0, size - 1))
        inside = fill_polygons([border - low for border in borders], tuple(high - low + 1)[::-1])
        within = np.ones_like(inside)
        if self.covered is not None:
            box = np.s_[low[1] : high[1] + 1, low[0] : high[0] + 1]
            is_done = resample(self.covered, cspace.frame.shifted(*low), inside.shape) == OCCUPIED
            floor = cspace.field[box] > 0
            to_do = inside & floor & ~is_done
            if (to_do & (cspace.regions[box] == region)).any():
                inside, within = to_do, floor
        columns, rows = (cells_in(grown(inside, cspace.rim_width, within)) + low).T
        return rows, columns

    def _ways(self, start: Point, goal: Point | None) -> tuple[Path | None, Path | None]:
        """The ways from the start and from the goal to the zones' surroundings."""
        # A map that is prepared already costs less than any window.
        margin = math.inf if self.whole.is_prepared else self._margin
        while True:
            try:
                window = self._smallest(start, goal, margin)
            except NoValidPath:  # cells that are split may yet show a way to the goal
                return None, None
            way_in = self._way_from(window.cspace, window.first)
            way_out = self._way_from(window.cspace, window.last) if window.last else None
            needed = max(
                (_margin_for_shorter_way(way) for way in (way_in, way_out) if way), default=0
            )
            if needed <= margin or not window.cspace.is_window:
                return way_in, way_out
            margin = needed + MARGIN

    def _way_from(self, cspace: ConfigurationSpace, end: Endpoint) -> Path | None:
        """None if the end is near the zones already, or if no way leads to them."""
        rows, columns = self._cells_near_work(cspace, cspace.region_at(end.cell))
        in_reach = cspace.regions[rows, columns] == cspace.region_at(end.cell)
        if not in_reach.any() or self._is_nearby(cspace.frame.to_metres([end.cell]))[0]:
            return None
        cells = np.column_stack([columns, rows])[in_reach]
        way = cspace.router.route(end.cell, cells[np.hypot(*(cells - end.cell).T).argmin()])
        assert way is not None
        passed = nearest_cell(Path.through(way).subdivided(1.0).poses)
        may_enter = cspace.traversable[passed[:, 1], passed[:, 0]]
        may_enter[:-1] &= self._is_nearby(cspace.frame.to_metres(passed[:-1]))
        way = cspace.router.route(end.cell, passed[may_enter.argmax()])
        assert way is not None
        route = with_ends(cspace, Path.through(way), end, None)
        return Path(cspace.frame.to_metres(route.poses), route.purposes)


def _ends(start: Point, goal: Point | None) -> list[Point]:
    return [end[:2] for end in (start, goal) if end is not None]


def _margin_for_shorter_way(way: Path) -> float:
    """How far a shorter way could stray from the straight line: it lies within an ellipse."""
    length, direct = step_lengths(way.poses).sum(), math.dist(way.poses[0], way.poses[-1])
    return math.sqrt(max(length**2 - direct**2, 0)) / 2


def _windows_round(
    cspace: ConfigurationSpace, places: np.ndarray, margin: float
) -> Iterator[ConfigurationSpace]:
    """Ever larger windows that hold the places and a margin, in metres. The last is the map."""
    cells = cspace.grid_map.cells
    points = cspace.grid_map.frame.to_cells(places).clip(0, np.array(cells.shape[::-1]) - 1)
    (left, low), (right, high) = points.min(axis=0), points.max(axis=0)
    box = np.s_[int(low) : int(high) + 2, int(left) : int(right) + 2]
    spare = math.ceil(min(margin / cspace.resolution, max(cells.shape))) + cspace.rim_width
    while cells[window := widened(box, spare, cells.shape)].size <= LARGEST_SHARE * cells.size:
        yield cspace.window(window)
        spare *= GROWTH
    yield cspace


def _settles_reach(window: ConfigurationSpace, region: int, cells: tuple[np.ndarray, ...]) -> bool:
    """Whether the window alone tells which of some cells can be reached from one of its regions.

    The cells are given as rows and columns. Two of the window's regions may be joined farther
    out, but only if both run into its rim.
    """
    leaving = np.unique(window.regions[window.rim()])
    if region not in leaving:
        return True
    others = np.setdiff1d(window.regions[cells], [0, region])
    return not np.isin(others, leaving).any()
