"""The space of a robot that is not round. Its routes are poses: column, row and yaw."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob, Progress
from ..coverage.resolution import fine_enough
from ..cspace.configuration_space import Cell, ConfigurationSpace
from ..cspace.masks import cells_in
from ..cspace.paths import until_seen
from ..errors import AlgorithmError, GoalOccupied, NoValidPath, TimedOut
from ..model.geometry import Point, describe, wrap
from ..model.path import Path, Purpose, arc_lengths, chained, heading_changes
from ..rooms.by_room import RoomJob
from ..settings import Settings
from ..shaped.ends import Ends, leave, place_body, tool_region, way_out_margin
from ..shaped.goals import creep_toward, goal_choices
from ..shaped.query import PoseCoverageJob, PoseQuery
from ..shaped.space import BodySpace
from ..support.registry import Algorithm, find_algorithm
from .passes import CoveragePasses
from .results import check_drivable, checked_poses
from .safety import FootprintCheck, SafetyCheck
from .space import (
    CoverageProblem,
    CoverageRequest,
    RobotSpace,
    SearchProblem,
    SearchRequest,
    SpaceCache,
)

POSE_TURN = 0.1  # radians; the most that the heading changes from one pose to the next
ARC_SPACING = 1.0  # cells between the poses of an arc, at most


@dataclass
class FootprintSpace(RobotSpace):
    body: BodySpace
    settings: Settings
    cache: SpaceCache

    @staticmethod
    def on(cspace: ConfigurationSpace, settings: Settings, cache: SpaceCache) -> "FootprintSpace":
        key = (cspace, settings.robot, settings.wall_cost)
        return FootprintSpace(cache.get(key, lambda: BodySpace(cspace, settings)), settings, cache)

    def place_search(self, request: SearchRequest) -> SearchProblem:
        return FootprintSearch(self, request)

    def place_coverage(self, request: CoverageRequest) -> CoverageProblem:
        cspace = fine_enough(self.body.cspace, self.settings, request.zones)
        return FootprintCoverage(self.on(cspace, self.settings, self.cache), request)

    def checked_path(self, route: Path, start: Point, goal: Point | None) -> Path:
        """Turn cells into poses. The ends are set exactly, free of the round trip's rounding."""
        body, settings = self.body, self.settings
        spacing = settings.pose_spacing / body.resolution or 1
        route = route.subdivided(spacing, POSE_TURN, ARC_SPACING)
        poses = body.to_metres(route.poses)
        if goal is not None and math.dist(poses[-1, :2], goal[:2]) < 1e-5 * body.resolution:
            poses[-1, :2] = goal[:2]
        if goal is not None and len(goal) == 3 and abs(wrap(poses[-1, 2] - goal[2])) < 1e-6:
            poses[-1, 2] = goal[2]
        poses[0, : len(start)] = start

        path = Path(poses, route.purposes)
        unsafe = self.safety.unsafe_segments(poses, path.ends_cramped)
        check_drivable(find_algorithm(settings.algorithm), poses, unsafe, settings.robot)
        return path

    @property
    def safety(self) -> SafetyCheck:
        return FootprintCheck(self.body)


class FootprintSearch(SearchProblem):
    query: PoseQuery

    def __init__(self, space: FootprintSpace, request: SearchRequest) -> None:
        self._space, self._request = space, request
        self._tolerance = space.settings.goal_tolerance
        self._body, self._starts = place_body(
            space.body, request.start, request.goal, request.cancel
        )
        weighted = request.algorithm.weighted
        self.query = PoseQuery(self._body, request.cancel, weighted, request.trace)

    def connect(self) -> Path:
        lead_out, poses = self._search_or_creep()
        # Where no heading was asked for, a turn on the spot at that end serves nothing.
        moving = np.flatnonzero(arc_lengths(poses))
        if len(self._request.goal) == 2:
            poses = poses[: moving.max(initial=-1) + 2]
        if len(self._request.start) == 2 and len(lead_out) == 1 and len(moving):
            lead_out, poses = poses[moving[:1]], poses[moving[0] :]
        return Path.chain([Path.through(lead_out, Purpose.LEAD_OUT), Path.through(poses)])

    def to_path(self, route: Path) -> Path:
        return self._space.checked_path(route, self._request.start, self._request.goal)

    def _search_or_creep(self) -> tuple[np.ndarray, np.ndarray]:
        """The way out, and the poses from there. A car creeps if the goal itself needs a loop."""
        start, goal, starts = self._request.start, self._request.goal, self._starts
        choices = goal_choices(self._body, goal, start, self._tolerance)
        creep = creep_toward(self._body, start, goal, self._tolerance)
        try:
            poses, _ = _to_first_reachable(self._run, starts, choices, goal)
        except (NoValidPath, GoalOccupied, TimedOut):
            if creep is None:
                raise
            return creep[:1], creep
        lead_out = starts.way_to(poses[0])
        turned = np.abs(heading_changes(chained([lead_out, poses]))).sum()
        if creep is not None and turned > math.pi:
            return creep[:1], creep
        return lead_out, poses

    def _run(self, starts: Ends, goals: Ends) -> np.ndarray:
        algorithm = self._request.algorithm
        result = algorithm.run(self.query, starts, goals)
        return checked_poses(algorithm, result, self._body, starts, goals)


class FootprintCoverage(CoverageProblem):
    def __init__(self, space: FootprintSpace, request: CoverageRequest) -> None:
        self._settings, self._request = space.settings, request
        self._body, self._starts = place_body(space.body, request.start, None, request.cancel)
        self._space = replace(space, body=self._body)
        self._travel = PoseQuery(self._body, request.cancel)
        self.grid = CoverageGrid(
            self._body.cspace,
            tool_region(self._body, self._starts, request.cancel),
            space.settings.tool_width,
            zones=request.zones,
            covered=request.covered,
            cancel=request.cancel,
        )

    def new_job(
        self, algorithm: Algorithm, grid: CoverageGrid, progress: Progress | None
    ) -> CoverageJob:
        goal, near_goal = self._request.goal, None
        if goal is not None:  # one that can't be reached is refused before the long work begins
            near_goal = self._tool_cell(self._to_goal(self._starts, goal).poses[-1])
        return PoseCoverageJob(
            settings=self._settings,
            coverage_grid=grid,
            start=self._tool_cell(self._starts.poses[0]),
            goal=near_goal,
            new_query=_no_graph,
            cancel=self._request.cancel,
            progress=progress,
            space=self._body,
            starts=self._starts,
        )

    def connect(self, algorithm: Algorithm, job: CoverageJob, rooms: RoomJob | None) -> Path:
        assert isinstance(job, PoseCoverageJob)
        start, goal = self._request.start, self._request.goal
        routes = CoveragePasses(algorithm, job).run(rooms.room_jobs(job) if rooms else [job])
        if not routes and job.coverage_grid.coverage == 0:
            raise NoValidPath(
                f"from the start {describe(start)}, the robot can't drive over any of the "
                "floor and get away again; move it, or check turning_radius and allow_reverse"
            )
        route = Path.chain(routes or [Path.through(self._starts.way(0), Purpose.LEAD_OUT)])
        if goal is None:
            return route
        return Path.chain([route, self._to_goal(Ends.at(route.poses[-1]), goal)])

    def until_found(self, route: Path, target: Point) -> Path | None:
        body, cspace = self._body, self._body.cspace
        # No step of the tool is over a cell long, so `until_seen` adds no points.
        fine = route.subdivided(0.5, 0.5 / max(np.hypot(*body.tool), 1))
        place = tuple(cspace.frame.to_cells(target))
        reach = self._settings.sensing_reach / body.resolution
        seen = until_seen(self.tool_route(fine), cspace.body_checker, place, reach)
        if seen is None:
            return None
        # A way out is driven to its end, so that the robot never stops short of its margin.
        end_of_way_out = int((fine.purposes != Purpose.LEAD_OUT).argmax())
        return fine.part(0, max(len(seen.poses) - 1, end_of_way_out))

    def to_path(self, route: Path, goal: Point | None) -> Path:
        return self._space.checked_path(route, self._request.start, goal)

    def tool_route(self, route: Path) -> Path:
        return Path(self._body.tool_at(route.poses), route.purposes)

    def _to_goal(self, starts: Ends, goal: Point) -> Path:
        choices = self._goal_choices(goal)
        poses, goals = _to_first_reachable(self._travel.search, starts, choices, goal)
        way_in = Path.through(goals.way_to(poses[-1]), Purpose.LEAD_OUT).reversed()
        return Path.chain([Path.through(poses), way_in])

    def _goal_choices(self, goal: Point) -> Iterator[Ends]:
        """A return is to the start's very pose if that can be driven into, else to its place."""
        start, starts = self._request.start, self._starts
        if goal is start:
            origins = np.unique([starts.way(i)[0] for i in range(len(starts.poses))], axis=0)
            allowed = way_out_margin(self._body, origins)
            if allowed and allowed[0] is not self._body:  # it never drives back into keep-out
                yield Ends.at(starts.poses)
            elif ways_in := leave(self._body, origins, self._request.cancel, way=-1):
                yield ways_in
            goal = goal[:2]
        yield from goal_choices(self._body, goal, start, self._settings.goal_tolerance)

    def _tool_cell(self, pose: np.ndarray) -> Cell:
        """The cell of the region that is nearest to the tool at that pose."""
        cells = cells_in(self.grid.region)
        column, row = cells[np.hypot(*(cells - self._body.tool_at(pose)).T).argmin()].tolist()
        return column, row


def _to_first_reachable(
    search: Callable[[Ends, Ends], np.ndarray], starts: Ends, choices: Iterable[Ends], goal: Point
) -> tuple[np.ndarray, Ends]:
    """The poses to the first choice of goals that can be reached, and that choice."""
    for goals in choices:
        try:
            return search(starts, goals), goals
        except NoValidPath:
            continue
    facing = f", facing {goal[2]:.3g} rad" if len(goal) == 3 else ""
    raise NoValidPath(f"no way that the robot can drive leads to the goal {describe(goal)}{facing}")


def _no_graph() -> NoReturn:
    raise AlgorithmError("there is no graph of cells for a robot that is not round")
