"""What a search or a coverage algorithm is given for a robot that is not round.

Poses are column, row and yaw in the cells of `space`. From each pose of a result to the next, the
robot drives one straight, one arc or one turn on the spot.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._kernels import Cancel
from ..coverage.job import CoverageJob
from ..errors import NoValidPath
from ..model.path import Path
from ..model.search_tree import SearchTree
from ..search.query import stop_if_cancelled
from .ends import Ends
from .hybrid_astar import MOST_NODES, HybridAStar
from .space import BodySpace


class PoseQuery:
    """As `Query`, over position and heading. If `weighted`, it heeds wall_cost and mask costs."""

    def __init__(
        self, space: BodySpace, cancel: Cancel, weighted: bool = False, trace: bool = False
    ) -> None:
        self.space, self.cancel, self.trace = space, cancel, trace
        self._finder = HybridAStar(space, cancel, weighted)
        self._expanded_in_python = 0

    def can_drive(self, poses: np.ndarray) -> np.ndarray:
        """For each move from one pose to the next, whether the body keeps its margin."""
        return self._finder.vehicle.can_drive(poses)

    def curve(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
        """The poses of a Dubins, Reeds-Shepp or pivoting curve, if one is clear of obstacles."""
        return self._finder.vehicle.curve(start, goal, 0, math.inf)

    def cost(self, poses: np.ndarray) -> float:
        """The cost of driving through the poses, in cells."""
        return self._finder.vehicle.cost(poses)

    def expand(self) -> None:
        """Count an expansion for the metrics, and heed a cancel."""
        stop_if_cancelled(self.cancel)
        self._expanded_in_python += 1

    def search(self, starts: Ends, goals: Ends) -> np.ndarray:
        """The poses from one of the starts to one of the goals, by the compiled Hybrid A*."""
        found = self._finder.route(starts, goals)
        if found is None:
            raise NoValidPath("no way that the robot can drive leads to the goal")
        return found.poses

    @property
    def expanded(self) -> int:
        return self._expanded_in_python + self._finder.expanded

    def tree(self) -> SearchTree | None:
        """If traced, the tree that the last `search` grew from its start."""
        if not self.trace or self._finder.last_search is None:
            return None
        poses, parents = self._finder.last_search.forward.explored()
        points = self.space.cspace.frame.to_metres(poses[:, :2])
        size = 2 * self.space.bin_size * self.space.resolution
        return SearchTree(points, parents, size, np.empty((0, 2)), np.empty(0, dtype=int))


@dataclass(kw_only=True)
class PoseCoverageJob(CoverageJob):
    """A job whose route is of poses, and begins at one of `starts`.

    The grid's cells, `start` and `goal` are places of the tool's centre. The route need only end
    near any `goal`, because the planner adds the way there.
    """

    POINT_SIZE: ClassVar[int] = 3

    space: BodySpace
    starts: Ends
    most_nodes: int = MOST_NODES  # that a search for the way to the work may expand

    def join(self, pieces: Iterable[Path]) -> Path:
        """One route from a start over the pieces in turn, less any that no way leads to."""
        finder = HybridAStar(self.space, self.cancel)
        starts, parts = self.starts, []
        for piece in pieces:
            if found := finder.route(starts, Ends.at(piece.poses[0])):
                parts += [Path.through(found.poses), piece]
                starts = Ends.at(piece.poses[-1])
        self.expanded_off_graph += finder.expanded
        return Path.chain(parts or [Path.through(self.starts.poses[:1])])


@dataclass(frozen=True)
class ByShape:
    """The `run` of an algorithm that has one function for round robots and one for all others."""

    disc: Callable[..., Any]
    footprint: Callable[..., Any]

    def __call__(self, given: Any, *ends: Any) -> Any:
        has_poses = isinstance(given, PoseQuery | PoseCoverageJob)
        run = self.footprint if has_poses else self.disc
        return run(given, *ends)
