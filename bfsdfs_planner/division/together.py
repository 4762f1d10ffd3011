"""Plan for several robots to cover one floor, each in a share of its own."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels import Cancel
from ..coverage.job import Progress
from ..errors import Cancelled, InvalidSetting, PlanningError
from ..model.geometry import Point, checked_point
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.room import Room
from ..model.zones import Zone
from ..planning.plan import Plan
from ..planning.planner import Planner
from ..planning.request import World
from ..settings import Settings
from ..support.threads import in_turns
from .floor import SharedFloor
from .share import Share
from .team import Teammate, check_team, robot_names
from .team_plan import TeamPlan, seconds_at_poses

CORRECTIONS = 4  # times that the shares are corrected by their plans, at most
MOST_EFFORT = 100_000  # tool widths squared; no correction takes all the planning beyond this
SHAPED_EFFORT = 10  # planning for a robot that is not round takes about so many times as long
AT_ONCE = 4  # shares that are planned, on two threads, between two reports of progress
EVEN_ENOUGH = 1.025  # the slowest robot's time, over the mean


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
    if len({mate.settings.rooms for mate in team}) > 1:
        raise InvalidSetting("the robots share one job, so their settings must name the same rooms")
    for mate in team:
        mate.settings.algorithm_for("coverage")
    if isinstance(place, Planner):
        place = World(place.grid_map, keepout=place.keepout, floor_plan=place.floor_plan)
    sought = None if target is None else checked_point(target, "target")
    floor = SharedFloor(place, team, zone, known_rooms, cancel, covered)
    planner = _TeamPlanner(floor, team, cancel, progress)
    shares, plans = planner.best_plans()
    is_found = None
    if sought is not None:
        plans = planner.plans(shares, sought)
        is_found = any(plan.metrics.target_found for plan in plans)
        plans = _until_found(plans) if is_found else plans
    planned = TeamPlan.of(plans, floor.grid, shares=shares)
    seconds = time.perf_counter() - began
    return replace(
        planned, metrics=replace(planned.metrics, planning_time=seconds, target_found=is_found)
    )


class _ShareJob(NamedTuple):
    robot: int
    share: Share
    target: tuple[float, ...] | None = None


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
        self._known: dict[_ShareJob, Plan] = {}
        for name, mate in zip(self._names, team, strict=True):
            with _errors_of(name):
                floor.map.place(mate, cancel)

    def best_plans(self) -> tuple[list[Share], list[Plan]]:
        """Only a plan shows how long a share takes. So plan, move the borders, and plan again."""
        division = self._floor.division(self._team, cancel=self._cancel)
        shares = [allotment.share for allotment in division.allotments()]
        plans = self.plans(shares)
        best = shares, plans
        for _ in range(CORRECTIONS):
            times = _times(plans)
            working = times[[bool(share) for share in shares]]
            is_even = not len(working) or working.max() <= EVEN_ENOUGH * working.mean()
            if is_even or self._effort_with(shares) > MOST_EFFORT:
                break
            division.correct(times)
            shares = [allotment.share for allotment in division.allotments()]
            if self._effort_with(shares) > MOST_EFFORT:
                break
            plans = self.plans(shares)
            if _times(plans).max() < _times(best[1]).max():
                best = shares, plans
        return best

    def plans(self, shares: list[Share], target: tuple[float, ...] | None = None) -> list[Plan]:
        jobs = [_ShareJob(index, share, target) for index, share in enumerate(shares)]
        new = [job for job in jobs if job not in self._known]
        for first in range(0, len(new), AT_ONCE):
            if self._progress:
                self._progress(first / len(new), "planning the shares")
            some = new[first : first + AT_ONCE]
            self._known.update(zip(some, in_turns(self._plan_job, some), strict=True))
        return [self._known[job] for job in jobs]

    def _effort_with(self, shares: list[Share]) -> float:
        """Of all the planning so far, and that for these shares."""
        jobs = {*self._known, *(_ShareJob(index, share) for index, share in enumerate(shares))}
        return sum(_planning_effort(job.share, self._team[job.robot].settings) for job in jobs)

    def _plan_job(self, thread: int, job: _ShareJob) -> Plan:
        mate = self._team[job.robot]
        planner = self._floor.map.planner(mate.settings, thread)
        with _errors_of(self._names[job.robot]):
            return self._plan(planner, mate, job.share, job.target)

    def _plan(self, planner: Planner, mate: Teammate, share: Share, target: Point | None) -> Plan:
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


def _planning_effort(share: Share, settings: Settings) -> float:
    return share.area / settings.tool_width**2 * (1 if settings.robot.is_round else SHAPED_EFFORT)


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
