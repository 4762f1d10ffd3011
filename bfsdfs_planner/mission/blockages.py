"""What keeps the robot from a place, and for how long that is worth waiting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels import nearest_within
from ..cspace.endpoints import place_robot
from ..model.geometry import XY, Point, describe, nearest_cell
from ..planning.planner import Planner
from ..support.reasons import Reason
from ..support.threads import Mutable
from .course import Course
from .detours import NO_WAY, travel, with_tolerance
from .snapshot import PlanningSnapshot, Wait

SAME_OBSTACLE_DISTANCE = 0.5  # metres round a mark within which others belong to the same obstacle
IN_VIEW_TIME = 1.5  # seconds since it was last seen, within which an obstacle is in view
LOOK_PERIOD = 20.0  # seconds between trips to look at an obstacle that is out of view
MAX_TIMEOUTS = 3  # without progress, however many new obstacles turn up


@dataclass(frozen=True)
class Blockage(Reason):
    at: XY
    since: float
    seen: float
    is_drop: bool = False

    def __str__(self) -> str:
        by = " by a drop" if self.is_drop else ""
        return f"the way is blocked{by} at {describe(np.round(self.at, 2))}"


def blockage_before(snapshot: PlanningSnapshot, place: Point, reach: float) -> Blockage | None:
    """The obstacle that keeps the robot from coming within reach of a place, if it is one."""
    marks = snapshot.marks
    if not len(marks):
        return None
    try:
        planner = with_tolerance(snapshot.map_planner, reach)
        route = travel(planner, snapshot.pose, place, snapshot.cancel).poses
    except NO_WAY:
        return None  # the map itself has no way there
    open_until = _last_open(snapshot.planner(-math.inf), snapshot.pose, route)
    gaps = np.hypot(*(marks["at"] - route[min(open_until + 1, len(route) - 1), :2]).T)
    if gaps.min() > snapshot.settings.robot.clearance + SAME_OBSTACLE_DISTANCE:
        return None
    nearest = marks[gaps.argmin()]
    x, y = nearest["at"].tolist()
    same = marks[nearest_within(marks["at"], [(x, y)], SAME_OBSTACLE_DISTANCE) >= 0]
    same = same[same["is_drop"] == nearest["is_drop"]]
    return Blockage((x, y), same["since"].min(), same["seen"].max(), bool(nearest["is_drop"]))


def _last_open(planner: Planner, pose: Point, route: np.ndarray) -> int:
    """The last pose of a route that the robot can get to, as far as that is quickly told."""
    last = int(np.flatnonzero(_is_reachable(planner, pose, route[:, :2])).max(initial=0))
    if planner.settings.robot.is_round or len(route) < 2:
        return last
    # That was for the circle inside the body, which gets through gaps that the body doesn't.
    unsafe = np.flatnonzero(planner.unsafe_segments(route))
    return int(unsafe[0]) if last == len(route) - 1 and len(unsafe) else last


def _is_reachable(planner: Planner, pose: Point, points: np.ndarray) -> np.ndarray:
    try:
        cspace, start = place_robot(planner.cspace, pose)
    except NO_WAY:  # the robot is hemmed in
        return np.zeros(len(points), dtype=bool)
    columns, rows = nearest_cell(cspace.frame.to_cells(points)).T
    return cspace.regions[rows, columns] == cspace.region_at(start.cell)


class Retries(Mutable):
    """Tries again at what obstacles keep a task from, until they have stood for `timeout`."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.seen_since = -math.inf  # obstacles last seen before this may have gone
        self._stalled_since = math.inf

    def look_again(self, now: float) -> None:
        """Plan as if the obstacles that are out of view had gone, and so go and see."""
        self.seen_since = now - IN_VIEW_TIME

    def note_progress(self) -> None:
        self._stalled_since = math.inf

    def next_step(
        self,
        snapshot: PlanningSnapshot,
        plan: Callable[[Planner], Course | None],
        find_blockages: Callable[[], list[Blockage]],
    ) -> Course | Wait | None:
        """None if there is nothing more to try."""
        now = snapshot.now
        self._stalled_since = min(self._stalled_since, now)
        last_chance = self._stalled_since + MAX_TIMEOUTS * self.timeout + LOOK_PERIOD
        if now > last_chance:
            return None
        if course := plan(snapshot.planner(self.seen_since)):
            return course
        blockages = find_blockages()
        if not blockages:
            return None
        youngest = max(blockages, key=lambda blockage: blockage.since)
        deadline = youngest.since + self.timeout
        next_look = min(self.seen_since + LOOK_PERIOD, deadline)
        has_had_last_look = self.seen_since + IN_VIEW_TIME >= deadline
        if now >= next_look and not has_had_last_look:
            self.look_again(now)
            next_look = min(now + LOOK_PERIOD, deadline)
            if course := plan(snapshot.planner(self.seen_since)):
                return course
        return Wait(next_look, youngest) if now < deadline else None
