"""The planner: a prepared map that answers requests for routes and for coverage."""

import copy
import math
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import Cancel, straighten
from ..coverage.grid import CoverageGrid, check_tool_squares
from ..coverage.job import CoverageJob, Progress
from ..coverage.metrics import measure_coverage
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import Endpoint, find_goal, find_start
from ..cspace.graph import CellGraph, Graph, TileGraph, cells_across
from ..cspace.paths import Route, made_safe, spaced, until_seen, with_ends
from ..errors import InvalidInput, InvalidSetting, NoViapointsGiven
from ..model.geometry import Point, checked_point, checked_polygon
from ..model.gridmap import GridMap
from ..search.query import Query
from ..settings import Settings
from ..support.limits import MAX_CELLS
from ..support.registry import find_algorithm
from .plan import Plan


class Planner:
    """Prepares a map once, then plans on it. Calls from several threads take turns.

    `keepout` is a mask at any resolution and origin; its occupied cells count as blocked.
    """

    def __init__(
        self, grid_map: GridMap, settings: Settings | None = None, *, keepout: GridMap | None = None
    ) -> None:
        self.grid_map, self.settings, self.keepout = grid_map, settings or Settings(), keepout
        self.cspace = ConfigurationSpace(grid_map, self.settings, keepout)
        self._graphs: dict[tuple[int, int, int, float], Graph] = {}
        self._split: dict[int, Planner] = {}  # the last one made by _finer, by its parts a cell
        self._lock = threading.RLock()

    def with_settings(self, settings: Settings) -> "Planner":
        """A planner for the same map, which shares what it can of this one's preparation."""
        if any(
            getattr(settings, name) != getattr(self.settings, name)
            for name in ConfigurationSpace.DEPENDS_ON
        ):
            return Planner(self.grid_map, settings, keepout=self.keepout)
        planner = copy.copy(self)
        planner.settings = settings
        return planner

    def plan(
        self, start: Point, goal: Point, *, trace: bool = False, cancel: Cancel | None = None
    ) -> Plan:
        """Search for a route. With `trace`, the plan holds the search's tree."""
        began = time.perf_counter()
        algorithm = find_algorithm(self.settings.algorithm, "search")
        start, goal = checked_point(start, "start"), checked_point(goal, "goal")
        with self._lock:
            first = find_start(self.cspace, start)
            last = self._find_goal(goal, first)
            graph = self._graph()
            query = Query(graph, cancel or Cancel(), trace)
            nodes = algorithm.run(query, graph.node_at(first.cell), graph.node_at(last.cell))
            points = graph.places(nodes)
            if isinstance(graph, TileGraph):
                ends = np.vstack([first.cell, points[1:-1], last.cell])
                points = made_safe(self.cspace, Route.through(ends)).points
            if self.settings.smooth:
                penalty = self.cspace.penalty if graph.wall_cost else None
                points = straighten(self.cspace.checker, points, penalty, graph.wall_cost)
        route = with_ends(self.cspace, Route.through(points), first, last)
        return self._finish(route, start, goal, began, query.expanded, tree=query.tree())

    def plan_through(
        self, start: Point, goals: Sequence[Point], *, cancel: Cancel | None = None
    ) -> Plan:
        """Search for a route that passes each goal in turn."""
        if not len(goals):
            raise NoViapointsGiven("give at least one goal to plan through")
        legs = [self.plan(start, goals[0], cancel=cancel)]
        for goal in goals[1:]:
            legs.append(self.plan(legs[-1].poses[-1], goal, cancel=cancel))
        poses = np.vstack([*(leg.poses[:-1] for leg in legs), legs[-1].poses[-1:]])
        figures = {name: sum(leg.figures[name] for leg in legs) for name in legs[0].figures}
        return Plan(poses, np.concatenate([leg.purposes for leg in legs]), self.settings, figures)

    def cover(
        self,
        start: Point,
        goal: Point | None = None,
        *,
        target: Point | None = None,
        zone: ArrayLike | None = None,
        covered: GridMap | None = None,
        trace: bool = False,
        cancel: Cancel | None = None,
        progress: Progress | None = None,
    ) -> Plan:
        """Plan to cover the floor that can be reached from the start, and end at any goal.

        The tool works only inside `zone`, and skips what is 100 in `covered`. The plan is made
        without knowing `target`, then cut short where that is found. `progress` is called with
        the share done and the stage's name.
        """
        began, cancel = time.perf_counter(), cancel or Cancel()
        algorithm = find_algorithm(self.settings.algorithm, "coverage")
        if finer := self._finer():
            return finer.cover(
                start, goal, target=target, zone=zone, covered=covered,
                trace=trace, cancel=cancel, progress=progress,
            )  # fmt: skip
        start = checked_point(start, "start")
        goal = None if goal is None else checked_point(goal, "goal")
        target = None if target is None else self._checked_target(target)
        with self._lock:
            first = find_start(self.cspace, start)
            last = None if goal is None else self._find_goal(goal, first)
            if last is None and self.settings.return_to_start:
                goal, last = start, first
            coverage_grid = self._coverage_grid(first, zone, covered, cancel)
            job = CoverageJob(
                self.settings, coverage_grid, first.cell, last.cell if last else None,
                lambda: Query(self._graph(), cancel, trace), cancel, progress or (lambda *_: None),
            )  # fmt: skip
            route = with_ends(self.cspace, algorithm.run(job), first, last)

        figures: dict[str, Any] = {}
        if target is not None:
            reach = self.settings.sensing_reach / self.cspace.resolution
            cut = until_seen(
                route, self.cspace.body_checker, tuple(self.cspace.frame.to_cells(target)), reach
            )
            figures["target_found"] = cut is not None
            if cut is not None:
                route, goal = cut.corners(), None
        figures |= measure_coverage(route, coverage_grid)
        return self._finish(
            route, start, goal, began, job.expanded, figures,
            tree=job.query.tree() if job.searched else None,
            covered=coverage_grid.covered_grid(), uncovered=coverage_grid.uncovered_grid(),
        )  # fmt: skip

    def coverage_grid(
        self,
        start: Point,
        *,
        zone: ArrayLike | None = None,
        covered: GridMap | None = None,
        cancel: Cancel | None = None,
    ) -> CoverageGrid:
        """The floor that a coverage job from this start has to do."""
        if finer := self._finer():
            return finer.coverage_grid(start, zone=zone, covered=covered, cancel=cancel)
        first = find_start(self.cspace, checked_point(start, "start"))
        return self._coverage_grid(first, zone, covered, cancel or Cancel())

    def blocks(self, plan: Plan) -> bool:
        """Whether a plan, which may be from another map, is unsafe on this one."""
        cells = self.cspace.frame.to_cells(np.vstack([plan.poses, plan.poses[-1]])[:, :2])
        cramped = np.append(plan.cramped, plan.cramped[-1:].any())
        unsafe = self.cspace.checker.unsafe_segments(cells)
        return any(
            not (
                cramped[step] and self.cspace.body_checker.is_clear(cells[step], cells[step + 1], 0)
            )
            for step in unsafe
        )

    def _coverage_grid(
        self, first: Endpoint, zone: ArrayLike | None, covered: GridMap | None, cancel: Cancel
    ) -> CoverageGrid:
        polygon = None if zone is None else checked_polygon(zone)
        region = self.cspace.region_at(first.cell)
        return CoverageGrid(self.cspace, region, self.settings.tool_width, polygon, covered, cancel)

    def _finer(self) -> "Planner | None":
        """A planner on smaller cells, if the algorithm needs them for a tool this narrow."""
        wanted = find_algorithm(self.settings.algorithm).least_tool_cells
        width = (self.settings.tool_width - self.settings.overlap) / self.cspace.resolution
        # With overlap, floor is planned for one width and scored for another; that takes two cells.
        if not wanted or width > (1.999 if self.settings.overlap else 0.999):
            return None
        parts = math.ceil(wanted / width)
        check_tool_squares(self.cspace.traversable, width)
        if self.grid_map.cells.size * parts**2 > MAX_CELLS:
            raise InvalidSetting("the tool is too narrow for a map this large; raise tool_width")
        with self._lock:
            if parts not in self._split:
                self._split.clear()
                split = self.grid_map.subdivided(parts)
                self._split[parts] = Planner(split, self.settings, keepout=self.keepout)
            return self._split[parts].with_settings(self.settings)

    def _find_goal(self, goal: Point, first: Endpoint) -> Endpoint:
        region = self.cspace.region_at(first.cell)
        return find_goal(self.cspace, goal, region, self.settings.goal_tolerance)

    def _checked_target(self, target: Point) -> Point:
        target = checked_point(target, "target")[:2]
        if self.grid_map.value_at(target) is None:
            raise InvalidInput(f"the target {target} is outside the map")
        return target

    def _graph(self) -> Graph:
        settings, algorithm = self.settings, find_algorithm(self.settings.algorithm)
        default = settings.tool_width if algorithm.kind == "coverage" else 0
        columns = cells_across(settings.cell_size_x or default, self.cspace.resolution)
        rows = cells_across(settings.cell_size_y or default, self.cspace.resolution)
        key = (columns, rows, settings.moves, settings.wall_cost if algorithm.weighted else 0)
        if key not in self._graphs:
            if len(self._graphs) > 1:  # two are kept, so that swapping back costs nothing
                del self._graphs[next(iter(self._graphs))]
            is_fine = columns == rows == 1
            self._graphs[key] = (
                CellGraph(self.cspace, *key[2:]) if is_fine else TileGraph(self.cspace, *key)
            )
        return self._graphs[key]

    def _finish(
        self,
        route: Route,
        start: Point,
        goal: Point | None,
        began: float,
        expanded: int,
        figures: dict[str, Any] | None = None,
        **extras: Any,
    ) -> Plan:
        """Turn cells into poses. The ends are set exactly, free of the round trip's rounding."""
        points = self.cspace.frame.to_metres(route.points)
        points[0] = start[:2]
        if goal is not None and math.dist(points[-1], goal[:2]) < 2e-6 * self.cspace.resolution:
            points[-1] = goal[:2]
        spacing = self.settings.pose_spacing or self.cspace.resolution
        poses, purposes = spaced(points, route.purposes, spacing)
        if len(poses) == 1 and len(start) == 3:
            poses[0, 2] = start[2]
        if goal is not None and len(goal) == 3:
            poses[-1, 2] = goal[2]
        timing = {"nodes_expanded": expanded, "planning_time": time.perf_counter() - began}
        return Plan(poses, purposes, self.settings, timing | (figures or {}), **extras)
