"""The space of a round robot. Its heading never matters, so a route is a polyline of cells."""

import math
from dataclasses import dataclass

import numpy as np

from .._kernels import straighten
from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob, Progress
from ..coverage.resolution import counts_by_cells
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import find_goal, place_robot
from ..cspace.graph import CellGraph, Graph, TileGraph, cells_across
from ..cspace.paths import made_safe, until_seen, with_ends
from ..model.geometry import Point
from ..model.path import Path
from ..rooms.by_room import RoomJob
from ..search.query import Query
from ..settings import Settings
from ..support.registry import Algorithm
from .results import check_polyline, check_safety, checked_nodes, run_coverage
from .safety import DiscCheck, SafetyCheck
from .space import (
    CoverageProblem,
    CoverageRequest,
    RobotSpace,
    SearchProblem,
    SearchRequest,
    SpaceCache,
)
from .window import WindowFinder


@dataclass
class DiscSpace(RobotSpace):
    cspace: ConfigurationSpace
    settings: Settings
    cache: SpaceCache

    def place_search(self, request: SearchRequest) -> SearchProblem:
        return DiscSearch(self, request)

    def place_coverage(self, request: CoverageRequest) -> CoverageProblem:
        return DiscCoverage(self, request)

    def graph(self, cspace: ConfigurationSpace, algorithm: Algorithm) -> Graph:
        """The graph for an algorithm, on this map or on a variant of it such as a window."""
        settings = self.settings
        default = settings.tool_width - settings.overlap if algorithm.kind == "coverage" else 0
        columns = cells_across(settings.cell_size_x or default, cspace.resolution)
        rows = cells_across(settings.cell_size_y or default, cspace.resolution)
        has_costs = algorithm.weighted and (settings.wall_cost > 0 or bool(cspace.keepout.mask))
        moves, wall_cost = settings.moves, settings.wall_cost if has_costs else None

        def build() -> Graph:
            if columns == rows == 1:
                return CellGraph(cspace, moves, wall_cost)
            return TileGraph(cspace, columns, rows, moves, wall_cost)

        return self.cache.get((cspace, columns, rows, moves, wall_cost), build)

    @property
    def safety(self) -> SafetyCheck:
        return DiscCheck(self.cspace)


class DiscSearch(SearchProblem):
    query: Query

    def __init__(self, space: DiscSpace, request: SearchRequest) -> None:
        self._settings, self._request = space.settings, request
        self._cspace, self._first = place_robot(space.cspace, request.start)
        region = self._cspace.region_at(self._first.cell)
        self._last = find_goal(self._cspace, request.goal, region, space.settings.goal_tolerance)
        graph = space.graph(self._cspace, request.algorithm)
        self.query = Query(graph, request.cancel, request.trace)

    def connect(self) -> Path:
        algorithm, graph, cspace = self._request.algorithm, self.query.graph, self._cspace
        start, goal = graph.node_at(self._first.cell), graph.node_at(self._last.cell)
        nodes = checked_nodes(algorithm, algorithm.run(self.query, start, goal), graph, start, goal)
        points = graph.places(nodes)
        if isinstance(graph, TileGraph):
            ends = np.vstack([self._first.cell, points[1:-1], self._last.cell])
            points = made_safe(cspace, Path.through(ends)).poses
        route = Path.through(points).corners()
        check_safety(algorithm, cspace, route.poses)
        if self._settings.smooth:
            route = Path.through(straighten(cspace.checker, points, graph.penalty, graph.weight))
        return with_ends(cspace, route, self._first, self._last)

    def to_path(self, route: Path) -> Path:
        request = self._request
        return _to_path(self._cspace, self._settings, route, request.start, request.goal)


class DiscCoverage(CoverageProblem):
    def __init__(self, space: DiscSpace, request: CoverageRequest) -> None:
        self._space, self._settings, self._request = space, space.settings, request
        finder = WindowFinder(space.cspace, space.settings, request.zones, request.covered)
        self._window = finder.find(request.start, request.goal)
        self._cspace = self._window.cspace
        self.grid = CoverageGrid(
            self._cspace,
            self._cspace.region_at(self._window.first.cell),
            space.settings.tool_width,
            zones=request.zones,
            covered=request.covered,
            cancel=request.cancel,
            by_cells=counts_by_cells(self._cspace, space.settings),
        )

    def new_job(
        self, algorithm: Algorithm, grid: CoverageGrid, progress: Progress | None
    ) -> CoverageJob:
        window, request = self._window, self._request

        def new_query() -> Query:
            return Query(self._space.graph(self._cspace, algorithm), request.cancel, request.trace)

        return CoverageJob(
            settings=self._settings,
            coverage_grid=grid,
            start=window.first.cell,
            goal=window.last.cell if window.last else None,
            new_query=new_query,
            cancel=request.cancel,
            progress=progress,
        )

    def connect(self, algorithm: Algorithm, job: CoverageJob, rooms: RoomJob | None) -> Path:
        if rooms:
            route = rooms.cover(job, lambda room_job: run_coverage(algorithm, room_job))
        else:
            route = run_coverage(algorithm, job)
        check_polyline(algorithm, route, job)
        return self._window.with_exact_ends(route)

    def until_found(self, route: Path, target: Point) -> Path | None:
        if not self._cspace.is_window:
            return self._until_found_on(self._cspace, route, target)
        whole = self._space.cspace  # the target may be seen on the way to the window
        found = self._until_found_on(whole, route.moved(self._cspace.frame, whole.frame), target)
        return None if found is None else found.moved(whole.frame, self._cspace.frame)

    def to_path(self, route: Path, goal: Point | None) -> Path:
        return _to_path(self._cspace, self._settings, route, self._request.start, goal)

    def tool_route(self, route: Path) -> Path:
        return route

    def _until_found_on(
        self, cspace: ConfigurationSpace, route: Path, target: Point
    ) -> Path | None:
        reach = self._settings.sensing_reach / cspace.resolution
        seen = until_seen(route, cspace.body_checker, tuple(cspace.frame.to_cells(target)), reach)
        return None if seen is None else seen.corners()


def _to_path(
    cspace: ConfigurationSpace, settings: Settings, route: Path, start: Point, goal: Point | None
) -> Path:
    """Turn cells into poses. The ends are set exactly, free of the round trip's rounding."""
    points = cspace.frame.to_metres(route.poses)
    points[0] = start[:2]
    if goal is not None and math.dist(points[-1], goal[:2]) < 2e-6 * cspace.resolution:
        points[-1] = goal[:2]
    path = Path(points, route.purposes).with_headings(settings.pose_spacing or cspace.resolution)
    if len(path.poses) == 1 and len(start) == 3:
        path.poses[0, 2] = start[2]
    if goal is not None and len(goal) == 3:
        path.poses[-1, 2] = goal[2]
    return path
