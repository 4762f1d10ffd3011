"""The quickest order in which to visit some places.

Planning a leg between every two places would take too long. So the order is found on estimates,
its legs are measured, and it is found again with their real times, until it has no new leg.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from .._kernels import Cancel
from ..cspace.endpoints import find_goal, place_robot
from ..errors import GoalOccupied, GoalOutsideMap, NoValidPath, TimedOut
from ..model.geometry import Point, checked_point, describe, headings, step_lengths, wrap
from ..search.ordering import cheapest_order, neighbour_pairs
from ..search.query import stop_if_cancelled
from .planner import Planner

NEIGHBOURS = 13  # nearest stops, to which the way is found at once; for 12 places, that is all
MOST_LEGS, MOST_LEGS_PER_PLACE = 160, 1.5  # that are measured, by whichever limit is higher
OPTIMISM = 0.9  # a factor on the estimates, so that any leg that may be better gets measured

_OUT_OF_REACH = (GoalOccupied, GoalOutsideMap, NoValidPath, TimedOut)


@dataclass(frozen=True)
class VisitingOrder:
    """Places are given by their index."""

    order: list[int]
    out_of_reach: dict[int, str]  # the places that are left out, each with the cause
    seconds: float  # of driving from stand to stand, with the turns to any yaws that were given


def quickest_order(
    planner: Planner,
    start: Point,
    places: Sequence[Point],
    *,
    end: Point | None = None,
    cancel: Cancel | None = None,
) -> VisitingOrder:
    """The order of least driving time from the start. For a closed lap, give that as `end` too.

    A start or an end that the robot can't be at raises a PlanningError.
    """
    points = [checked_point(start, "start"), *(checked_point(each, "place") for each in places)]
    points.append(points[0] if end is None else checked_point(end, "end"))
    legs = _Legs(planner, points, end is None, cancel or Cancel())
    most_legs = max(MOST_LEGS, MOST_LEGS_PER_PLACE * len(places))
    best: list[int] = []
    while True:
        measured = len(legs.measured)
        tour = legs.measure(legs.best_tour())
        if math.isinf(legs.total(tour)):
            if len(legs.measured) == measured:  # no order avoids this leg
                legs.drop_dead_end(tour)
            continue
        if len(best) != len(tour) or legs.total(tour) < legs.total(best):
            best = tour
        if len(legs.measured) == measured or len(legs.measured) >= most_legs:
            left_out = {stop - 1: cause for stop, cause in sorted(legs.out_of_reach.items())}
            return VisitingOrder([stop - 1 for stop in best[1:-1]], left_out, legs.total(best))


class _Legs:
    """The seconds from stop to stop. The first of the points is the start, and the last the end.

    A leg is estimated by the way of a disc: the robot itself, or the circle inside its body.
    """

    def __init__(
        self, planner: Planner, points: list[tuple[float, ...]], is_open: bool, cancel: Cancel
    ) -> None:
        settings = planner.settings
        self._planner = planner.for_travel()
        self._robot, self._points, self._cancel = settings.robot, points, cancel
        self._is_open, self._end = is_open, len(points) - 1
        self._arrivals: dict[int, Point] = {0: points[0]}  # a goal may be moved to where it fits
        self.measured: set[tuple[int, int]] = set()
        self.out_of_reach: dict[int, str] = {}

        self._cspace, first = place_robot(planner.cspace, points[0])
        self._cells = np.array([first.cell] * len(points))
        region, tolerance = self._cspace.region_at(first.cell), settings.goal_tolerance
        for stop, point in enumerate(points):
            try:
                if point[:2] != points[0][:2]:
                    self._cells[stop] = find_goal(self._cspace, point, region, tolerance).cell
            except _OUT_OF_REACH as error:
                if stop == self._end:
                    raise
                self.out_of_reach[stop] = str(error)
        self.seconds = self._estimates()

    @property
    def stops(self) -> list[int]:
        return [stop for stop in range(len(self._points)) if stop not in self.out_of_reach]

    def total(self, tour: list[int]) -> float:
        return float(self.seconds[tour[:-1], tour[1:]].sum())

    def best_tour(self) -> list[int]:
        stops = self.stops
        return [
            stops[at] for at in cheapest_order(self.seconds[np.ix_(stops, stops)], self._cancel)
        ]

    def measure(self, tour: list[int]) -> list[int]:
        """Measure the legs of a tour, and return it without the places that are out of reach."""
        kept = [0]
        for stop in tour[1:]:
            self._measure(kept[-1], stop)
            if math.isinf(self.seconds[kept[-1], stop]):
                self._measure(0, stop)  # it shows whether the leg or the place is at fault
            if stop not in self.out_of_reach:
                kept.append(stop)
        return kept

    def drop_dead_end(self, tour: list[int]) -> None:
        stop = next(a for a, b in itertools.pairwise(tour) if math.isinf(self.seconds[a, b]))
        place = describe(self._points[stop])
        self.out_of_reach[stop] = f"the robot could not drive on from {place}"

    def _estimates(self) -> np.ndarray:
        """The ways between neighbours are found. Any other is a chain of those."""
        stops, size = self.stops, len(self._points)
        pairs = [(stops[a], stops[b]) for a, b in neighbour_pairs(self._cells[stops], NEIGHBOURS)]
        ways = [self._way(a, b) for a, b in pairs]
        lengths = np.zeros((size, size))
        for (a, b), way in zip(pairs, ways, strict=True):
            lengths[a, b] = step_lengths(way).sum() + 1e-6  # 0 would mean no link
        seconds = csgraph.dijkstra(lengths, directed=False) / self._robot.max_speed
        for (a, b), way in zip(pairs, ways, strict=True):
            driving = self._robot.time_through(way)
            seconds[a, b] = driving + self._turning(a, b, way)
            seconds[b, a] = driving + self._turning(b, a, way[::-1])
        if self._is_open:
            seconds[:, self._end] = 0
        return OPTIMISM * seconds

    def _measure(self, a: int, b: int) -> None:
        if (a, b) in self.measured or (self._is_open and b == self._end):
            return
        self.measured.add((a, b))
        goal = self._points[b]
        try:
            plan = self._planner.plan(self._arrivals[a], goal, cancel=self._cancel)
        except _OUT_OF_REACH as error:
            if a == 0 and b == self._end:
                raise
            if a == 0:
                self.out_of_reach[b] = str(error)
            self.seconds[a, b] = math.inf
        else:
            self._arrivals.setdefault(b, plan.poses[-1, : len(goal)])
            self.seconds[a, b] = plan.metrics.estimated_time
            if self._robot.is_round:  # its plans leave out the turns at their ends
                self.seconds[a, b] += self._turning(a, b, plan.poses[:, :2])

    def _way(self, a: int, b: int) -> np.ndarray:
        """The corners, in metres, of the disc's short way."""
        stop_if_cancelled(self._cancel)
        way = self._cspace.router.route(self._cells[a], self._cells[b])
        assert way is not None  # both are in one region
        return self._cspace.frame.to_metres(way)

    def _turning(self, a: int, b: int, way: np.ndarray) -> float:
        """The seconds to turn from one stop's yaw onto a way, and off it to the next one's."""
        first, last = self._points[a][2:], self._points[b][2:]
        if not (first or last):
            return 0.0
        steps = np.diff(way, axis=0)
        along = headings(steps[steps.any(axis=1)]).tolist()
        if along:
            turns = np.r_[np.diff([*first, along[0]]), np.diff([along[-1], *last])]
        else:
            turns = np.diff([*first, *last])
        if self._robot.allow_reverse and not self._robot.is_round:
            turns = wrap(2 * turns) / 2  # it may drive the way backward
        return float(np.abs(wrap(turns)).sum() / self._robot.max_turn_rate)
