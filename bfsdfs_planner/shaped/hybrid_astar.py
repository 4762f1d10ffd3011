"""Hybrid A*: routes over position and heading. The search itself is in hybrid_search.pxi."""

import math
from dataclasses import dataclass

import numpy as np

from .._kernels import Cancel, Guide, HybridSearch, SearchStatus, Shortcutter
from ..errors import TimedOut
from ..model.path import chained, subdivided
from ..search.query import stop_if_cancelled
from .ends import MOST_WAY_OUT_NODES, Ends, ways_off_walls
from .space import BodySpace

MOST_NODES = 500_000  # that one search expands; they take about 200 MB
HEURISTIC_WEIGHT = 1.3  # above 1, A* is quicker, and its path may be a little longer
FIRST_TRY = 4  # a route is first searched for with one in so many of those
FINER = 2  # where no way is found, the search is tried once more with bins this much finer
SHORTCUT_PASSES = 3
SHORTCUT_STEP, SHORTCUT_TURN = 6, math.pi / 4  # bins and radians between a shortcut's possible ends


@dataclass(frozen=True)
class Found:
    """A path from the pose `start` of one `Ends` to a pose of another."""

    poses: np.ndarray
    start: int


class HybridAStar:
    """Finds paths in one space. With `heeds_costs`, it pays wall_cost and a mask's costs."""

    def __init__(
        self,
        space: BodySpace,
        cancel: Cancel,
        heeds_costs: bool = False,
        heuristic_weight: float = HEURISTIC_WEIGHT,
    ) -> None:
        self.space, self.cancel = space, cancel
        self.vehicle = space.vehicle(space.margin, heeds_costs)
        self._guide = space.weighted_guide if heeds_costs else space.guide
        self._heuristic_weight = heuristic_weight
        self.expanded = 0
        self.last_search: HybridSearch | None = None
        self.status = SearchStatus.JOINED  # of the last search
        self._ways_off: dict[tuple[bytes, int], Ends | None] = {}

    def route(
        self, starts: Ends, goals: Ends, gear: int = 0, most_nodes: int | None = None
    ) -> Found | None:
        """A path, or None if there is none. Raises TimedOut if the search can't tell."""
        most_nodes = most_nodes or MOST_NODES
        found = self.search(starts, goals, most_nodes // FIRST_TRY, gear)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            # It may have been led to a gap that is too narrow for the body.
            guide = self.space.wide_gap_guide
            found = self.search(starts, goals, most_nodes // FIRST_TRY, gear, guide=guide)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            found = self.search(starts, goals, most_nodes, gear)
        if not found and self.status == SearchStatus.NODE_LIMIT:
            raise TimedOut(
                f"hybrid_astar gave up after {most_nodes:,} poses; the way to the goal may be "
                "too tight for this robot"
            )
        return found or self.search(starts, goals, most_nodes, gear, FINER)

    def search(
        self,
        starts: Ends,
        goals: Ends,
        most_nodes: int,
        gear: int = 0,
        fineness: int = 1,
        guide: Guide | None = None,
    ) -> Found | None:
        """One search, and another if the starts are too near a wall for the search's own turns.

        `gear` is the one before the path and after it; 0 if that is any.
        """
        guide = guide or self._guide
        found = self._search(starts, goals, most_nodes, gear, fineness, guide)
        if found or self.status != SearchStatus.START_ENCLOSED:
            return found
        limit = min(most_nodes, MOST_WAY_OUT_NODES)
        key = starts.poses.tobytes(), limit
        if key not in self._ways_off:
            self._ways_off[key] = ways_off_walls(self.space, starts.poses, limit, self.cancel)
        off = self._ways_off[key]
        if not (off and (found := self._search(off, goals, most_nodes, gear, fineness, guide))):
            return None
        poses = chained([off.way(found.start), found.poses])
        return Found(poses, starts.index_of(poses[0]))

    def _search(
        self, starts: Ends, goals: Ends, most_nodes: int, gear: int, fineness: int, guide: Guide
    ) -> Found | None:
        self.last_search = search = HybridSearch(
            self.vehicle,
            guide,
            self.space.outline.core,
            self.space.bin_size,
            fineness,
            starts.poses,
            starts.costs,
            goals.poses,
            goals.costs,
            gear,
            self._heuristic_weight,
            self.cancel,
        )
        self.status = search.run(most_nodes)
        self.expanded += search.expanded
        stop_if_cancelled(self.cancel)
        if self.status != SearchStatus.JOINED:
            return None
        poses, start, _ = search.result()
        return Found(self._shortened(poses, gear), start)

    def _shortened(self, poses: np.ndarray, gear: int) -> np.ndarray:
        shortcutter = Shortcutter(self.vehicle, math.inf, self.cancel)
        cost = self.vehicle.cost(poses)
        for _ in range(SHORTCUT_PASSES):
            fine = subdivided(poses, SHORTCUT_STEP * self.space.bin_size, SHORTCUT_TURN)[0]
            poses, before = shortcutter.shorten(fine, gear), cost
            cost = self.vehicle.cost(poses)
            if cost > 0.998 * before:
                break
        stop_if_cancelled(self.cancel)
        return poses
