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
from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob, Progress
from ..coverage.metrics import measure_coverage
from ..coverage.resolution import counts_by_cells, fine_enough
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import Endpoint, find_goal, place_robot
from ..cspace.graph import CellGraph, Graph, TileGraph, cells_across
from ..cspace.paths import Route, made_safe, spaced, until_seen, with_ends
from ..cspace.safety import unsafe_segments
from ..errors import InvalidInput, NoViapointsGiven
from ..model.geometry import Point, checked_point, checked_points
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.room import Room
from ..model.search_tree import SearchTree
from ..model.zones import Zone, checked_zones
from ..rooms.by_room import RoomJob
from ..rooms.figures import measure_rooms
from ..rooms.source import RoomSource, uses_rooms
from ..search.query import Query
from ..settings import Settings
from ..support.registry import Algorithm
from .plan import Plan
from .results import check_safety, checked_nodes, checked_route, well_formed
from .shaped_cover import ShapedCover
from .shaped_routes import BodySpaces, plan_route, unsafe_poses
from .site import Site, SiteFinder

GRAPHS_KEPT = 2  # so that swapping back to the last algorithm costs nothing


class Planner:
    """Plans on one map, and prepares each part of it once. Calls from several threads take turns.

    `keepout` is a Nav2 keep-out mask at any resolution and origin: 100 is forbidden, and less is
    a cost for the searches that weigh costs.
    """

    def __init__(
        self, grid_map: GridMap, settings: Settings | None = None, *, keepout: GridMap | None = None
    ) -> None:
        self.grid_map, self.settings, self.keepout = grid_map, settings or Settings(), keepout
        self.cspace = ConfigurationSpace(grid_map, self.settings, keepout)
        self._room_source = RoomSource(grid_map)
        self._graphs: dict[tuple, Graph] = {}
        self._bodies = BodySpaces(keepout)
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

    def with_map(self, grid_map: GridMap, *, keepout: GridMap | None = None) -> "Planner":
        """A planner for a changed map, which prepares only what differs if its size is the same."""
        planner = Planner(grid_map, self.settings, keepout=keepout)
        planner.cspace = self.cspace.with_map(grid_map, keepout)
        return planner

    def plan(
        self, start: Point, goal: Point, *, trace: bool = False, cancel: Cancel | None = None
    ) -> Plan:
        """Search for a route. With `trace`, the plan holds the search's tree."""
        began = time.perf_counter()
        algorithm = self.settings.algorithm_for("search")
        start, goal = checked_point(start, "start"), checked_point(goal, "goal")
        with self._lock:
            if not self.settings.robot.is_round:
                space = self._bodies.get(self.cspace, self.settings)
                return plan_route(space, self.settings, start, goal, trace, cancel or Cancel())
            cspace, first = place_robot(self.cspace, start)
            last = self._find_goal(cspace, goal, first)
            query = Query(self._graph(cspace, algorithm), cancel or Cancel(), trace)
            route = self._search(algorithm, query, first, last)
        poses, purposes = self._poses(cspace, with_ends(cspace, route, first, last), start, goal)
        figures = _effort(query.expanded, began)
        return Plan(poses, purposes, self.settings, figures, tree=query.tree())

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
        zone: Zone | None = None,
        covered: GridMap | None = None,
        known_rooms: Sequence[Room] | None = None,
        trace: bool = False,
        cancel: Cancel | None = None,
        progress: Progress | None = None,
    ) -> Plan:
        """Plan to cover the floor that can be reached from the start, and end at any goal.

        The tool works only inside `zone`, which is a polygon or a list of them, and skips what is
        100 in `covered`. The plan is made without knowing `target`, then cut short where that is
        found. `progress` is called with the share done and the stage's name. `known_rooms`
        take the place of those of `rooms()`.
        """
        began, cancel = time.perf_counter(), cancel or Cancel()
        algorithm = self.settings.algorithm_for("coverage")
        start = checked_point(start, "start")
        goal = None if goal is None else checked_point(goal, "goal")
        target = None if target is None else self._checked_target(target)
        if goal is None and self.settings.return_to_start:
            goal = start

        if not self.settings.robot.is_round:
            with self._lock:
                shaped = self._shaped_cover(start, zone, covered, cancel)
                rooms = self._room_job(shaped.grid, known_rooms)
                path, figures = shaped.plan(goal, target, rooms, progress)
            figures["planning_time"] = time.perf_counter() - began
            return self._coverage_plan(path, figures, shaped.grid, rooms)

        with self._lock:
            grid, site = self._floor_to_cover(start, goal, zone, covered, cancel)
            rooms = self._room_job(grid, known_rooms)
            grid, cspace = rooms.grid if rooms else grid, grid.cspace
            job = CoverageJob(
                settings=self.settings,
                coverage_grid=grid,
                start=site.first.cell,
                goal=site.last.cell if site.last else None,
                new_query=lambda: Query(self._graph(cspace, algorithm), cancel, trace),
                cancel=cancel,
                progress=progress,
            )
            route = checked_route(algorithm, self._run(algorithm, job, rooms), job)
        route, found = self._stop_at_target(cspace, site.from_end_to_end(route), target)
        poses, purposes = self._poses(cspace, route, start, None if found else goal)

        figures = measure_coverage(route, grid) | {"target_found": found}
        figures |= _effort(job.expanded, began)
        tree = job.query.tree() if job.searched else None
        return self._coverage_plan(Path(poses, purposes), figures, grid, rooms, tree)

    def coverage_grid(
        self,
        start: Point,
        *,
        zone: Zone | None = None,
        covered: GridMap | None = None,
        known_rooms: Sequence[Room] | None = None,
        cancel: Cancel | None = None,
    ) -> CoverageGrid:
        """The floor that a coverage job from this start has to do.

        With a zone, its grids may hold only a window of the map. Its `cspace.frame` says where.
        """
        start = checked_point(start, "start")
        if self.settings.robot.is_round:
            grid = self._floor_to_cover(start, None, zone, covered, cancel or Cancel())[0]
        else:
            grid = self._shaped_cover(start, zone, covered, cancel or Cancel()).grid
        rooms = self._room_job(grid, known_rooms) if self.settings.rooms else None
        return rooms.grid if rooms else grid

    def rooms(self) -> tuple[Room, ...]:
        """Those of the settings' `rooms_file`, or else those that are found on the map."""
        with self._lock:
            return self._room_source.rooms(self.settings)

    def unsafe_segments(self, poses: ArrayLike, *, ends_cramped: bool = False) -> np.ndarray:
        """For each step from one pose to the next, in metres, whether it is unsafe on this map.

        The robot is taken to stand at the first pose, so a way out from there is safe although it
        lacks the clearance. With `ends_cramped`, so is the way back in to the last pose.
        For a robot that is not round, each pose needs its yaw, and the whole body is checked.
        """
        if not self.settings.robot.is_round:
            space = self._bodies.get(self.cspace, self.settings)
            return unsafe_poses(space, poses, ends_cramped)
        points = self.cspace.frame.to_cells(checked_points(poses))
        unsafe = unsafe_segments(self.cspace, points)
        if ends_cramped and unsafe.any():
            unsafe &= unsafe_segments(self.cspace, points[::-1])[::-1]
        return unsafe

    def blocks(self, path: Path) -> bool:
        """Whether a plan, which may be from another map, is unsafe on this one."""
        poses = path.poses if len(path.poses) > 1 else path.poses[[0, 0]]
        return bool(self.unsafe_segments(poses, ends_cramped=bool(path.cramped[-1:].any())).any())

    def _search(self, algorithm: Algorithm, query: Query, first: Endpoint, last: Endpoint) -> Route:
        """The checked and, if asked, smoothed route from one end's cell to the other's."""
        graph, cspace = query.graph, query.graph.cspace
        start, goal = graph.node_at(first.cell), graph.node_at(last.cell)
        nodes = checked_nodes(algorithm, algorithm.run(query, start, goal), graph, start, goal)
        points = graph.places(nodes)
        if isinstance(graph, TileGraph):
            ends = np.vstack([first.cell, points[1:-1], last.cell])
            points = made_safe(cspace, Route.through(ends)).points
        route = Route.through(points).corners()
        check_safety(algorithm, cspace, route.points)
        if self.settings.smooth:
            return Route.through(straighten(cspace.checker, points, graph.penalty, graph.weight))
        return route

    def _floor_to_cover(
        self,
        start: Point,
        goal: Point | None,
        zone: Zone | None,
        covered: GridMap | None,
        cancel: Cancel,
    ) -> tuple[CoverageGrid, Site]:
        zones = [] if zone is None else checked_zones(zone)
        site = SiteFinder(self.cspace, self.settings, zones).find(start, goal)
        grid = CoverageGrid(
            site.cspace,
            site.cspace.region_at(site.first.cell),
            self.settings.tool_width,
            zones=zones,
            covered=covered,
            cancel=cancel,
            by_cells=counts_by_cells(site.cspace, self.settings),
        )
        return grid, site

    def _shaped_cover(
        self, start: Point, zone: Zone | None, covered: GridMap | None, cancel: Cancel
    ) -> ShapedCover:
        zones = [] if zone is None else checked_zones(zone)
        space = self._bodies.get(fine_enough(self.cspace, self.settings, zones), self.settings)
        return ShapedCover(space, self.settings, start, zones, covered, cancel)

    def _coverage_plan(
        self,
        path: Path,
        figures: dict[str, Any],
        grid: CoverageGrid,
        rooms: RoomJob | None,
        tree: SearchTree | None = None,
    ) -> Plan:
        if rooms:
            grid = rooms.grid
            figures["rooms"] = measure_rooms(rooms, path, self.settings.robot)
        covered, uncovered = grid.covered_grid(), grid.uncovered_grid()
        return Plan(path.poses, path.purposes, self.settings, figures, tree, covered, uncovered)

    def _room_job(self, grid: CoverageGrid, known: Sequence[Room] | None) -> RoomJob | None:
        if not uses_rooms(self.settings):
            return None
        return RoomJob(grid, self.rooms() if known is None else known, self.settings.rooms)

    def _run(self, algorithm: Algorithm, job: CoverageJob, rooms: RoomJob | None) -> Any:
        if rooms and (self.settings.by_room or self.settings.rooms):
            return rooms.cover(job, lambda part: well_formed(algorithm, algorithm.run(part)))
        return algorithm.run(job)

    def _stop_at_target(
        self, cspace: ConfigurationSpace, route: Route, target: Point | None
    ) -> tuple[Route, bool | None]:
        """The route as far as it is driven, and whether the target, if any, is found on it."""
        if target is None:
            return route, None
        if cspace.is_window:  # the target may be seen on the way there
            cut, found = self._stop_at_target(self.cspace, route.moved(cspace, self.cspace), target)
            return cut.moved(self.cspace, cspace), found
        reach = self.settings.sensing_reach / cspace.resolution
        seen = until_seen(route, cspace.body_checker, tuple(cspace.frame.to_cells(target)), reach)
        return (route, False) if seen is None else (seen.corners(), True)

    def _find_goal(self, cspace: ConfigurationSpace, goal: Point, first: Endpoint) -> Endpoint:
        return find_goal(cspace, goal, cspace.region_at(first.cell), self.settings.goal_tolerance)

    def _checked_target(self, target: Point) -> Point:
        target = checked_point(target, "target")[:2]
        if self.grid_map.value_at(target) is None:
            raise InvalidInput(f"the target {target} is outside the map")
        return target

    def _graph(self, cspace: ConfigurationSpace, algorithm: Algorithm) -> Graph:
        settings = self.settings
        default = settings.tool_width - settings.overlap if algorithm.kind == "coverage" else 0
        columns = cells_across(settings.cell_size_x or default, cspace.resolution)
        rows = cells_across(settings.cell_size_y or default, cspace.resolution)
        has_costs = algorithm.weighted and (settings.wall_cost > 0 or self.keepout is not None)
        moves, wall_cost = settings.moves, settings.wall_cost if has_costs else None
        key = (cspace, columns, rows, moves, wall_cost)
        if key not in self._graphs:
            if len(self._graphs) == GRAPHS_KEPT:
                del self._graphs[next(iter(self._graphs))]
            if columns == rows == 1:
                self._graphs[key] = CellGraph(cspace, moves, wall_cost)
            else:
                self._graphs[key] = TileGraph(cspace, columns, rows, moves, wall_cost)
        return self._graphs[key]

    def _poses(
        self, cspace: ConfigurationSpace, route: Route, start: Point, goal: Point | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn cells into poses. The ends are set exactly, free of the round trip's rounding."""
        points = cspace.frame.to_metres(route.points)
        points[0] = start[:2]
        if goal is not None and math.dist(points[-1], goal[:2]) < 2e-6 * cspace.resolution:
            points[-1] = goal[:2]
        spacing = self.settings.pose_spacing or cspace.resolution
        poses, purposes = spaced(points, route.purposes, spacing)
        if len(poses) == 1 and len(start) == 3:
            poses[0, 2] = start[2]
        if goal is not None and len(goal) == 3:
            poses[-1, 2] = goal[2]
        return poses, purposes


def _effort(expanded: int, began: float) -> dict[str, Any]:
    return {"nodes_expanded": expanded, "planning_time": time.perf_counter() - began}
