"""Hybrid A*: routes over position and heading. The search itself is in hybrid_search.pxi."""

import math
from dataclasses import dataclass

import numpy as np

from .._kernels import Cancel, HybridSearch, SearchStatus, Shortcutter
from ..errors import TimedOut
from ..model.path import chained, subdivided
from ..search.query import stop_if_cancelled
from .ends import Ends, ways_off_walls
from .space import BodySpace

MOST_NODES = 500_000  # that one search expands; they take about 200 MB
FIRST_TRY = 4  # a route is first searched for with one in so many of those
FINER = 2  # where no way is found, the search is tried once more with bins this much finer
SHORTCUT_PASSES = 3
SHORTCUT_STEP, SHORTCUT_TURN = 6, math.pi / 4  # bins and radians between a shortcut's possible ends


@dataclass(frozen=True)
class Found:
    """A trail from the pose `start` of one `Ends` to a pose of another."""

    trail: np.ndarray
    start: int


class HybridAStar:
    """Finds trails in one space. If `weighted`, it heeds wall_cost and a mask's costs."""

    def __init__(self, space: BodySpace, cancel: Cancel, weighted: bool = False) -> None:
        self.space, self.cancel = space, cancel
        self.vehicle = space.vehicle(space.margin, weighted)
        self._guide = space.weighted_guide if weighted else space.guide
        self.expanded = 0
        self.last_search: HybridSearch | None = None
        self.status = SearchStatus.JOINED
        self._ways_off: dict[bytes, Ends | None] = {}  # by the starts' poses

    def route(self, starts: Ends, goals: Ends, gear: int = 0) -> Found | None:
        """A trail, or None if there is none. Raises TimedOut if the search can't tell."""
        found = self.search_from_robot(starts, goals, MOST_NODES // FIRST_TRY, gear)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            found = self._avoiding_narrow_gaps(starts, goals, gear)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            found = self.search_from_robot(starts, goals, MOST_NODES, gear)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            raise TimedOut(
                f"hybrid_astar gave up after {MOST_NODES:,} poses; the way to the goal may be "
                "too tight for this robot"
            )
        return found or self.search_from_robot(starts, goals, MOST_NODES, gear, FINER)

    def _avoiding_narrow_gaps(self, starts: Ends, goals: Ends, gear: int) -> Found | None:
        """The guide may lead through a gap that is too narrow, and the search then gets nowhere."""
        own_guide, self._guide = self._guide, self.space.wide_gap_guide
        try:
            return self.search_from_robot(starts, goals, MOST_NODES // FIRST_TRY, gear)
        finally:
            self._guide = own_guide

    def search_from_robot(
        self, starts: Ends, goals: Ends, most_nodes: int, gear: int = 0, fineness: int = 1
    ) -> Found | None:
        """A search from where the robot is, which may be too near a wall for the search's turns."""
        found = self.search(starts, goals, most_nodes, gear, fineness)
        if found or self.status != SearchStatus.START_ENCLOSED:
            return found
        key = starts.poses.tobytes()
        if key not in self._ways_off:
            self._ways_off[key] = ways_off_walls(self.space, starts.poses, self.cancel)
        off = self._ways_off[key]
        if off is None or not (found := self.search(off, goals, most_nodes, gear, fineness)):
            return None
        trail = chained([off.way(found.start), found.trail])
        start = int(np.abs(starts.poses - trail[0]).sum(axis=1).argmin())
        return Found(trail, start)

    def search(
        self, starts: Ends, goals: Ends, most_nodes: int, gear: int = 0, fineness: int = 1
    ) -> Found | None:
        """One search. `gear` is the one before the trail and after it; 0 if that is any."""
        space = self.space
        self.last_search = search = HybridSearch(
            self.vehicle,
            self._guide,
            space.outline.core,
            space.bin_size,
            fineness,
            starts.poses,
            starts.costs,
            goals.poses,
            goals.costs,
            gear,
            self.cancel,
        )
        self.status = search.run(most_nodes)
        self.expanded += search.expanded
        stop_if_cancelled(self.cancel)
        if self.status != SearchStatus.JOINED:
            return None
        trail, start, _ = search.result()
        return Found(self._shortened(trail, gear), start)

    def _shortened(self, trail: np.ndarray, gear: int) -> np.ndarray:
        shortcutter = Shortcutter(self.vehicle, math.inf, self.cancel)
        cost = self.vehicle.cost(trail)
        for _ in range(SHORTCUT_PASSES):
            fine = subdivided(trail, SHORTCUT_STEP * self.space.bin_size, SHORTCUT_TURN)[0]
            trail, before = shortcutter.shorten(fine, gear), cost
            cost = self.vehicle.cost(trail)
            if cost > 0.998 * before:
                break
        stop_if_cancelled(self.cancel)
        return trail
