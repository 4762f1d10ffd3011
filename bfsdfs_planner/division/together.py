"""Plan for several robots to cover one floor, each in a share of its own."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid, count_all_samples
from ..coverage.job import Progress
from ..coverage.left_out import LeftOut, parts_left_out
from ..errors import Cancelled, PlanningError
from ..model.geometry import Point, step_lengths, wrap
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.room import Room
from ..model.zones import Zone
from ..planning.plan import Plan
from ..planning.planner import Planner
from ..planning.request import World
from .floor import SharedFloor
from .share import Share
from .team import Teammate, check_team, robot_names

CORRECTIONS = 4  # times that the shares are corrected by their plans, at most
MOST_REPLANNED = 60_000  # tool widths squared that all corrections together may plan again
EVEN_ENOUGH = 1.015  # the slowest robot's time, over the mean


@dataclass(frozen=True)
class TeamMetrics:
    """Metres, seconds and m², of all robots together. The names are those of `Metrics`."""

    robots: int
    length: float
    estimated_time: float  # of the slowest robot, with nothing in its way
    robot_times: tuple[float, ...]
    planning_time: float
    coverage: float  # share of the floor that any of the robots can reach
    floor_coverage: float
    reachable_area: float
    missed_area: float
    unreachable_area: float
    free_area: float
    left_out: tuple[LeftOut, ...]
    target_found: bool | None = None

    def as_dict(self) -> dict[str, Any]:
        figures = vars(self) | {"left_out": "; ".join(map(str, self.left_out)) or None}
        return {name: value for name, value in figures.items() if value is not None}


@dataclass(frozen=True, eq=False)
class TeamPlan:
    """A plan and a share for each robot. A plan's figures of coverage are those of its share."""

    plans: tuple[Plan, ...]
    shares: tuple[Share, ...]
    metrics: TeamMetrics
    covered: GridMap  # these two are as in a Plan
    uncovered: GridMap


def cover_together(
    place: Planner | World,
    team: Sequence[Teammate],
    *,
    zone: Zone | None = None,
    target: Point | None = None,
    covered: GridMap | None = None,
    known_rooms: Sequence[Room] | None = None,
    cancel: Cancel | None = None,
    progress: Progress | None = None,
) -> TeamPlan:
    """Divide the floor so that the slowest robot finishes soon, and plan each share.

    The arguments are those of `Planner.cover`. All robots stop when the first finds the `target`.
    The plans may cross; on real robots, the fleet's traffic rules keep them apart.
    """
    began, cancel = time.perf_counter(), cancel or Cancel()
    check_team(team)
    for mate in team:
        mate.settings.algorithm_for("coverage")
    if isinstance(place, Planner):
        place = World(place.grid_map, keepout=place.keepout, floor_plan=place.floor_plan)
    floor = SharedFloor(place, team, zone, known_rooms, cancel, covered)
    planner = _TeamPlanner(floor, team, cancel, progress)
    shares, plans = planner.best_plans()
    is_found = None
    if target is not None:
        plans = planner.plans(shares, target)
        is_found = any(plan.metrics.target_found for plan in plans)
        plans = _until_found(plans) if is_found else plans
    return measure_together(floor.grid, plans, shares, began, is_found)


def measure_together(
    floor: CoverageGrid,
    plans: Sequence[Plan],
    shares: Sequence[Share],
    began: float,
    target_found: bool | None = None,
) -> TeamPlan:
    """Count what some plans cover. This uses up the grid."""
    for plan in plans:
        _cover(floor, plan)
    plans = [
        _with_own_figures(plan, share, floor) for plan, share in zip(plans, shares, strict=True)
    ]
    times = tuple(plan.metrics.estimated_time for plan in plans)
    metrics = TeamMetrics(
        robots=len(plans),
        length=sum(plan.length for plan in plans),
        estimated_time=max(times),
        robot_times=times,
        coverage=floor.coverage,
        floor_coverage=floor.floor_coverage,
        reachable_area=floor.coverable_area,
        missed_area=floor.missed_area,
        unreachable_area=floor.unreachable_area,
        free_area=floor.free_area,
        left_out=parts_left_out(floor),
        target_found=target_found,
        planning_time=time.perf_counter() - began,
    )
    return TeamPlan(
        tuple(plans), tuple(shares), metrics, floor.covered_grid(), floor.uncovered_grid()
    )


def seconds_at_poses(plan: Plan) -> np.ndarray:
    """About when the robot is at each pose of its plan."""
    turns = np.abs(wrap(np.diff(plan.poses[:, 2])))
    seconds = np.r_[0, np.cumsum(plan.settings.robot.driving_time(step_lengths(plan.poses), turns))]
    return seconds * plan.metrics.estimated_time / (seconds[-1] or 1.0)


class _TeamPlanner:
    def __init__(
        self,
        floor: SharedFloor,
        team: Sequence[Teammate],
        cancel: Cancel,
        progress: Progress | None,
    ) -> None:
        self._floor, self._team, self._cancel, self._progress = floor, team, cancel, progress
        self._names = robot_names(len(team))
        self._known: dict[tuple[int, Share, bool], Plan] = {}
        for name, mate in zip(self._names, team, strict=True):
            with _errors_of(name):
                floor.map.place(mate, cancel)

    def best_plans(self) -> tuple[list[Share], list[Plan]]:
        """Only a plan shows how long a share takes. So plan, move the borders, and plan again."""
        division = self._floor.division(self._team, cancel=self._cancel)
        shares = [allotment.share for allotment in division.allotments()]
        plans = self.plans(shares)
        best, to_spend = (shares, plans), float(MOST_REPLANNED)
        for _ in range(CORRECTIONS):
            times = _times(plans)
            working = times[[bool(share) for share in shares]]
            if not len(working) or working.max() <= EVEN_ENOUGH * working.mean():
                break
            division.correct(times, self._cancel)
            shares = [allotment.share for allotment in division.allotments()]
            to_spend -= sum(
                share.area / mate.settings.tool_width**2
                for index, (mate, share) in enumerate(zip(self._team, shares, strict=True))
                if (index, share, False) not in self._known
            )
            if to_spend < 0:
                break
            plans = self.plans(shares)
            if _times(plans).max() < _times(best[1]).max():
                best = shares, plans
        return best

    def plans(self, shares: list[Share], target: Point | None = None) -> list[Plan]:
        plans = []
        for index, share in enumerate(shares):
            key = (index, share, target is not None)
            if key not in self._known:
                if self._progress:
                    self._progress(index / len(shares), f"planning for {self._names[index]}")
                with _errors_of(self._names[index]):
                    self._known[key] = self._plan(self._team[index], share, target)
            plans.append(self._known[key])
        return plans

    def _plan(self, mate: Teammate, share: Share, target: Point | None) -> Plan:
        planner = self._floor.map.planner(mate.settings)
        if zone := share.zone_within(self._floor.zones):
            plan = planner.cover(
                mate.start,
                mate.goal,
                target=target,
                zone=zone,
                covered=share.all_other_floor(),
                known_rooms=self._floor.rooms,
                cancel=self._cancel,
            )
            return replace(plan, covered=None, uncovered=None)  # each is as large as the map
        if mate.goal is not None:
            trip = planner.for_travel().plan(mate.start, mate.goal, cancel=self._cancel)
            return replace(trip, settings=mate.settings)
        still = Path.through([(*mate.start, 0.0)[:3]])
        figures = {"nodes_expanded": 0, "planning_time": 0.0}
        return Plan(still.poses, still.purposes, mate.settings, figures)


@contextmanager
def _errors_of(name: str) -> Iterator[None]:
    """Say which robot an error is about."""
    try:
        yield
    except Cancelled:
        raise
    except PlanningError as error:
        raise type(error)(f"{name}: {error}") from None


def _times(plans: Sequence[Plan]) -> np.ndarray:
    return np.array([plan.metrics.estimated_time for plan in plans])


def _until_found(plans: list[Plan]) -> list[Plan]:
    """Each plan as far as its robot has come when the first of them finds the target."""
    finders = [plan for plan in plans if plan.metrics.target_found]
    first = finders[_times(finders).argmin()]
    cut = []
    for plan in plans:
        last = np.searchsorted(seconds_at_poses(plan), first.metrics.estimated_time, "right") - 1
        part = plan if plan is first else plan.part(0, max(int(last), 0))
        figures = plan.figures | {"target_found": plan is first}
        cut.append(Plan(part.poses, part.purposes, plan.settings, figures))
    return cut


def _cover(grid: CoverageGrid, plan: Plan) -> None:
    robot, frame = plan.settings.robot, grid.cspace.frame
    if not plan.working.any():
        return
    line = Path(frame.to_cells(robot.tool_at(plan.poses)), plan.purposes).corners()
    starts, ends = line.poses[:-1][line.working], line.poses[1:][line.working]
    grid.clear_along(grid.missing, starts, ends, robot.tool_width / 2 / frame.resolution)
    grid.missed_area = grid.area(count_all_samples(grid.missing))


def _with_own_figures(plan: Plan, share: Share, grid: CoverageGrid) -> Plan:
    """The planner's own figures count the others' floor round the share as covered."""
    kept = ("nodes_expanded", "planning_time", "overlap", "target_found")
    figures = {name: plan.figures[name] for name in kept if name in plan.figures}
    if share:
        left, low = np.rint(grid.cspace.frame.to_cells(share.frame.to_metres((0, 0)))).astype(int)
        box, cells = np.s_[low : low + share.rows, left : left + share.columns], share.cells
        reachable = grid.area(count_all_samples(grid.coverable[box][cells]))
        missed = grid.area(count_all_samples(grid.missing[box][cells]))
        figures |= {"coverage": 1 - missed / reachable}
        figures |= {"reachable_area": reachable, "missed_area": missed}
    return Plan(plan.poses, plan.purposes, plan.settings, figures)
