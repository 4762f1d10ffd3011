"""What `Planner.cover` does for a robot that is not round."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from scipy import ndimage

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob, Progress
from ..coverage.metrics import measure_coverage
from ..cspace.configuration_space import Cell
from ..cspace.masks import cells_in
from ..cspace.paths import Route, until_seen
from ..errors import AlgorithmError, NoValidPath
from ..model.geometry import Point, describe, fill_polygon
from ..model.gridmap import GridMap
from ..model.path import Path, Purpose, tool_is_on
from ..rooms.by_room import RoomJob
from ..rooms.outlines import borders_of
from ..settings import Settings
from ..shaped.ends import Ends, goal_choices, leave, place_body
from ..shaped.hybrid_astar import HybridAStar
from ..shaped.reach import tool_region
from ..shaped.space import BodySpace
from ..shaped.sweep import sweep
from ..shaped.trails import chained, subdivided
from .shaped_routes import checked_poses, route_to_any

LARGE_GAP = 1.2  # m² in one piece, for which a sweep of its own is planned
WORTH_A_TRIP = 0.4  # m² that such a sweep must gain; a dead end may let the robot do only its mouth


@dataclass(frozen=True)
class Leg:
    """A trail, and a `Purpose` for each of its moves."""

    trail: np.ndarray
    purposes: np.ndarray

    @staticmethod
    def of(trail: np.ndarray, purpose: Purpose) -> "Leg":
        return Leg(trail, np.full(len(trail) - 1, purpose, dtype=np.uint8))

    @staticmethod
    def chain(legs: "list[Leg]") -> "Leg":
        purposes = np.concatenate([leg.purposes for leg in legs])
        return Leg(chained([leg.trail for leg in legs]), purposes)


class ShapedCover:
    """One coverage request. `grid` is the floor that the tool can reach from the start."""

    def __init__(
        self,
        space: BodySpace,
        settings: Settings,
        start: Point,
        zones: list[np.ndarray],
        covered: GridMap | None,
        cancel: Cancel,
    ) -> None:
        self.settings, self.start, self.cancel = settings, start, cancel
        self.space, self.starts = place_body(space, start, None, cancel)
        self._expanded = 0
        self.finder = HybridAStar(self.space, cancel)
        self.grid = CoverageGrid(
            self.space.cspace,
            tool_region(self.space, self.starts, cancel),
            settings.tool_width,
            zones=zones,
            covered=covered,
            cancel=cancel,
        )

    def plan(
        self,
        goal: Point | None,
        target: Point | None,
        rooms: RoomJob | None,
        progress: Progress | None,
    ) -> tuple[Path, dict[str, Any]]:
        """The path and its figures. The grid, or that of the rooms, then has its work counted."""
        grid = rooms.grid if rooms else self.grid
        near_goal = None
        if goal is not None:  # one that can't be reached is refused before the long work begins
            near_goal = self._tool_cell(self._to_goal(self.starts, goal).trail[-1:])
        job = CoverageJob(
            settings=self.settings,
            coverage_grid=grid,
            start=self._tool_cell(self.starts.poses),
            goal=near_goal,
            new_query=_no_graph,
            cancel=self.cancel,
            progress=progress,
        )
        by_room = self.settings.by_room or self.settings.rooms
        whole = self._swept(job, rooms.stints(job) if rooms and by_room else [job])
        if goal is not None:
            whole = Leg.chain([whole, self._to_goal(Ends.at(whole.trail[-1]), goal)])
        whole, found = self._stop_at_target(whole, target)

        ends = self.start, None if found else goal
        path = Path(*checked_poses(self.space, self.settings, whole.trail, whole.purposes, *ends))
        figures = measure_coverage(Route(self.space.tool_at(whole.trail), whole.purposes), grid)
        return path, figures | {"target_found": found, "nodes_expanded": self._expanded}

    def _swept(self, job: CoverageJob, parts: Iterable[CoverageJob]) -> Leg:
        """Each part of a job in turn, and then any zone or large gap that those have left out."""
        legs: list[Leg] = []
        for part in parts:
            legs += self._sweep_after(legs, part)
        grid = job.coverage_grid
        for border in grid.borders if legs and len(grid.borders) > 1 else ():
            zone = self._part_after(legs, grid, fill_polygon(border, grid.region.shape), [border])
            if zone.traversable.any() and zone.coverage < 0.5:
                legs += self._sweep_after(legs, _only(zone, job))
        for cells in self._large_gaps(legs, grid) if legs else ():
            gap = self._part_after(legs, grid, cells, borders_of(cells, grid.region))
            missed = gap.missed_area
            if missed >= LARGE_GAP and (more := self._sweep_after(legs, _only(gap, job))):
                self._count(more, gap)
                legs += more if missed - gap.missed_area >= WORTH_A_TRIP else []
        if not legs and grid.coverage == 0:
            raise NoValidPath(
                f"from the start {describe(self.start)}, the robot can't drive over any of the "
                "floor and get away again; move it, or check turning_radius and allow_reverse"
            )
        return Leg.chain(legs or [Leg.of(self.starts.way(0), Purpose.LEAD_OUT)])

    def _large_gaps(self, legs: list[Leg], grid: CoverageGrid) -> Iterator[np.ndarray]:
        """The cells of each large part that is left, less any strips narrower than the tool."""
        left = self._part_after(legs, grid, grid.floor(), grid.borders).mostly_missing()
        side = max(int(2 * grid.reach), 1)
        wide = ndimage.maximum_filter(ndimage.minimum_filter(left, side), side) & left
        labels, _ = ndimage.label(wide)
        areas = np.bincount(labels[wide]) * self.space.resolution**2
        for label in np.flatnonzero(areas >= LARGE_GAP):
            if (grid.traversable & (labels == label)).any():
                yield labels == label

    def _part_after(
        self, legs: list[Leg], grid: CoverageGrid, cells: np.ndarray, borders: list[np.ndarray]
    ) -> CoverageGrid:
        """A part of the grid, with the work of the legs counted."""
        part = grid.part(cells, borders)
        self._count(legs, part)
        return part

    def _count(self, legs: list[Leg], grid: CoverageGrid) -> None:
        done = Leg.chain(legs)
        line, working = self.space.tool_at(done.trail), tool_is_on(done.purposes)
        grid.add(line[:-1][working], line[1:][working])

    def _sweep_after(self, legs: list[Leg], job: CoverageJob) -> list[Leg]:
        starts = Ends.at(legs[-1].trail[-1]) if legs else self.starts
        start, trail, working = sweep(job, self.space, starts)
        self._expanded += job.expanded
        if len(trail) == 1:
            return []
        lead_out = Leg.of(starts.way(start), Purpose.LEAD_OUT)
        return [lead_out, Leg(trail, working * np.uint8(Purpose.WORK))]

    def _to_goal(self, starts: Ends, goal: Point) -> Leg:
        found, goals = route_to_any(self.finder, starts, self._goal_choices(goal), goal)
        way_in = goals.way(found.goal)[::-1]
        return Leg.chain([Leg.of(found.trail, Purpose.TRAVEL), Leg.of(way_in, Purpose.LEAD_OUT)])

    def _goal_choices(self, goal: Point) -> Iterator[Ends]:
        """A return is to the start's very pose if that can be driven into, else to its place."""
        if goal is self.start:
            origins = np.unique(
                [self.starts.way(i)[0] for i in range(len(self.starts.poses))], axis=0
            )
            if ways_in := leave(self.space, origins, self.cancel, way=-1):
                yield ways_in
            goal = goal[:2]
        yield from goal_choices(self.space, goal, self.start, self.settings.goal_tolerance)

    def _stop_at_target(self, leg: Leg, target: Point | None) -> tuple[Leg, bool | None]:
        """The leg as far as it is driven, and whether the tool's sensor finds any target on it."""
        if target is None:
            return leg, None
        space, cspace = self.space, self.space.cspace
        # No step of the tool is over a cell long, so `until_seen` adds no points.
        trail, parts = subdivided(leg.trail, 0.5, 0.5 / max(np.hypot(*space.tool), 1))
        purposes, reach = leg.purposes.repeat(parts), self.settings.sensing_reach / space.resolution
        place = tuple(cspace.frame.to_cells(target))
        seen = until_seen(Route(space.tool_at(trail), purposes), cspace.body_checker, place, reach)
        if seen is None:
            return leg, False
        # A way out is driven to its end, so that the robot never stops short of its margin.
        count = max(len(seen.points), int((purposes != Purpose.LEAD_OUT).argmax()) + 1)
        return Leg(trail[:count], purposes[: count - 1]), True

    def _tool_cell(self, poses: np.ndarray) -> Cell:
        """The cell of the region that is nearest to the tool at the first of the poses."""
        cells = cells_in(self.grid.region)
        column, row = cells[np.hypot(*(cells - self.space.tool_at(poses[0])).T).argmin()].tolist()
        return column, row


def _only(part: CoverageGrid, job: CoverageJob) -> CoverageJob:
    return replace(job, coverage_grid=part, progress=None, expanded_off_graph=0)


def _no_graph() -> NoReturn:
    raise AlgorithmError("there is no graph of cells for a robot that is not round")
