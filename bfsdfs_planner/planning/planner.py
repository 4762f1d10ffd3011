"""The planner: a prepared map that answers requests for routes and for coverage."""

import copy
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid
from ..coverage.job import Progress
from ..coverage.metrics import measure_coverage
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.obstacles import KeepOut
from ..errors import InvalidInput, NoViapointsGiven
from ..maps.geojson import check_border_holds
from ..model.floor_plan import FloorPlan
from ..model.geometry import Point, checked_point
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.room import Room
from ..model.zones import Zone, checked_zones
from ..rooms.by_room import RoomJob
from ..rooms.figures import measure_rooms
from ..rooms.file import load_floor_plan
from ..rooms.finding import RoomSource, uses_rooms
from ..settings import Settings
from .disc_space import DiscSpace
from .footprint_space import FootprintSpace
from .plan import Plan
from .safety import SafetyCheck
from .space import CoverageRequest, RobotSpace, SearchRequest, SpaceCache


class Planner:
    """Plans on one map, and prepares each part of it once. Calls from several threads take turns.

    `keepout` is a Nav2 keep-out mask at any resolution and origin: 100 is forbidden, and less is
    a cost for the searches that weigh costs. The no-go areas and the fence are those of
    `floor_plan` or, if none is given, those that the settings' `rooms_file` has at each call.
    """

    def __init__(
        self,
        grid_map: GridMap,
        settings: Settings | None = None,
        *,
        keepout: GridMap | None = None,
        floor_plan: FloorPlan | None = None,
    ) -> None:
        self.grid_map, self.settings, self.keepout = grid_map, settings or Settings(), keepout
        self._given_floor_plan = floor_plan
        self._without_areas = ConfigurationSpace(grid_map, self.settings, KeepOut(keepout))
        self._room_source = RoomSource(grid_map)
        self._cache = SpaceCache()
        self._lock = threading.RLock()

    @property
    def floor_plan(self) -> FloorPlan:
        return self._given_floor_plan or load_floor_plan(self.settings.rooms_file)

    @property
    def cspace(self) -> ConfigurationSpace:
        """Where the robot fits and may go."""
        floor_plan = self.floor_plan
        no_go = tuple(area.polygon for area in floor_plan.no_go)
        return self._without_areas.with_areas(no_go, floor_plan.fence)

    def with_settings(self, settings: Settings) -> "Planner":
        """A planner for the same map, which shares what it can of this one's preparation."""
        if any(
            getattr(settings, name) != getattr(self.settings, name)
            for name in ConfigurationSpace.DEPENDS_ON
        ):
            return Planner(
                self.grid_map, settings, keepout=self.keepout, floor_plan=self._given_floor_plan
            )
        planner = copy.copy(self)
        planner.settings = settings
        return planner

    def with_map(
        self,
        grid_map: GridMap,
        *,
        keepout: GridMap | None = None,
        floor_plan: FloorPlan | None = None,
    ) -> "Planner":
        """A planner for a changed map, which prepares only what differs if its size is the same.

        It keeps this one's no-go areas and fence, unless another `floor_plan` is given.
        """
        floor_plan = floor_plan or self._given_floor_plan
        planner = Planner(grid_map, self.settings, keepout=keepout, floor_plan=floor_plan)
        planner._without_areas = self._without_areas.with_map(grid_map, KeepOut(keepout))
        return planner

    def for_travel(self) -> "Planner":
        """A planner of short and smooth routes, whatever algorithm the settings name."""
        settings = replace(
            self.settings,
            algorithm=self.settings.default_search,
            connectivity="auto",
            smooth=True,
            cell_size_x=0,
            cell_size_y=0,
        )
        return self.with_settings(settings)

    def plan(
        self, start: Point, goal: Point, *, trace: bool = False, cancel: Cancel | None = None
    ) -> Plan:
        """Search for a route. With `trace`, the plan holds the search's tree."""
        began = time.perf_counter()
        algorithm = self.settings.algorithm_for("search")
        start, goal = checked_point(start, "start"), checked_point(goal, "goal")
        request = SearchRequest(algorithm, start, goal, cancel or Cancel(), trace)

        with self._lock:
            problem = self._space_to_plan_in().place_search(request)
            route = problem.connect()
            path = problem.to_path(route)

        figures = _effort(problem.query.expanded, began)
        return Plan(path.poses, path.purposes, self.settings, figures, problem.query.tree())

    def plan_through(
        self, start: Point, goals: Sequence[Point], *, cancel: Cancel | None = None
    ) -> Plan:
        """Search for a route that passes each goal in turn."""
        if not len(goals):
            raise NoViapointsGiven("give at least one goal to plan through")
        legs = [self.plan(start, goals[0], cancel=cancel)]
        for goal in goals[1:]:
            legs.append(self.plan(legs[-1].poses[-1], goal, cancel=cancel))
        path = Path.chain(legs)
        figures = {name: sum(leg.figures[name] for leg in legs) for name in legs[0].figures}
        return Plan(path.poses, path.purposes, self.settings, figures)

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
        began = time.perf_counter()
        algorithm = self.settings.algorithm_for("coverage")
        start = checked_point(start, "start")
        goal = None if goal is None else checked_point(goal, "goal")
        target = None if target is None else self._checked_target(target)
        if goal is None and self.settings.return_to_start:
            goal = start
        zones = [] if zone is None else checked_zones(zone)
        request = CoverageRequest(start, goal, zones, covered, cancel or Cancel(), trace)
        by_room = self.settings.by_room or self.settings.rooms

        with self._lock:
            problem = self._space_to_plan_in().place_coverage(request)
            rooms = self._room_job(problem.grid, known_rooms)
            grid = rooms.grid if rooms else problem.grid
            job = problem.new_job(algorithm, grid, progress)
            route = problem.connect(algorithm, job, rooms if by_room else None)
            to_target = None if target is None else problem.until_found(route, target)
            if to_target is not None:
                route, goal = to_target, None
            path = problem.to_path(route, goal)

        figures = measure_coverage(problem.tool_route(route), grid)
        figures["target_found"] = None if target is None else to_target is not None
        figures |= _effort(job.expanded, began)
        if rooms:
            figures["rooms"] = measure_rooms(rooms, path, self.settings.robot)
        tree = job.query.tree() if job.searched else None
        done, left = grid.covered_grid(), grid.uncovered_grid()
        return Plan(path.poses, path.purposes, self.settings, figures, tree, done, left)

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
        zones = [] if zone is None else checked_zones(zone)
        request = CoverageRequest(start, None, zones, covered, cancel or Cancel())
        grid = self._space_to_plan_in().place_coverage(request).grid
        rooms = self._room_job(grid, known_rooms) if self.settings.rooms else None
        return rooms.grid if rooms else grid

    def rooms(self) -> tuple[Room, ...]:
        """Those of the floor plan, or else those that are found on the map."""
        with self._lock:
            return self.floor_plan.rooms or self._room_source.found(self.settings)

    def unsafe_segments(self, poses: ArrayLike, *, ends_cramped: bool = False) -> np.ndarray:
        """For each step from one pose to the next, in metres, whether it is unsafe on this map.

        The robot is taken to stand at the first pose, so a way out from there is safe although it
        lacks the clearance. With `ends_cramped`, so is the way back in to the last pose.
        For a robot that is not round, each pose needs its yaw, and the whole body is checked.
        """
        return self.safety.unsafe_segments(poses, ends_cramped)

    @property
    def safety(self) -> SafetyCheck:
        return self._space().safety

    def blocks(self, path: Path) -> bool:
        """Whether a plan, which may be from another map, is unsafe on this one."""
        poses = path.poses if len(path.poses) > 1 else path.poses[[0, 0]]
        return bool(self.unsafe_segments(poses, ends_cramped=path.ends_cramped).any())

    def _space_to_plan_in(self) -> RobotSpace:
        check_border_holds(self.grid_map, self.settings.allow_unknown)
        return self._space()

    def _space(self) -> RobotSpace:
        if self.settings.robot.is_round:
            return DiscSpace(self.cspace, self.settings, self._cache)
        return FootprintSpace.on(self.cspace, self.settings, self._cache)

    def _room_job(self, grid: CoverageGrid, known: Sequence[Room] | None) -> RoomJob | None:
        if not (uses_rooms(self.settings) or self.floor_plan.rooms):
            return None
        return RoomJob(grid, self.rooms() if known is None else known, self.settings.rooms)

    def _checked_target(self, target: Point) -> Point:
        target = checked_point(target, "target")[:2]
        if self.grid_map.value_at(target) is None:
            raise InvalidInput(f"the target {target} is outside the map")
        return target


def _effort(expanded: int, began: float) -> dict[str, Any]:
    return {"nodes_expanded": expanded, "planning_time": time.perf_counter() - began}
