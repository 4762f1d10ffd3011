"""What the stages of a shaped sweep share. Lengths and costs are in cells."""

import math

import numpy as np

from ..._kernels import CoverageCounter, Marking
from ...coverage.sweep.context import SweepContext
from ...model.path import subdivided
from ..ends import Ends
from ..hybrid_astar import Found, HybridAStar
from ..query import PoseCoverageJob

STROKE_TURN = 0.2  # radians; along a curve, the tool's way is a line for each so much
WAY_OUT_NODES = 25_000  # for a search that shows whether the robot can get away from a pose
FORWARD_ONLY_PRICE = 2  # a factor; a robot that can't back out of corners misses far more floor
LINK_WEIGHT = 2.0  # of the heuristic; a sweep has many links, and polishes them afterwards


class ShapedContext(SweepContext):
    """A sweep's context, with the body. `turnaround` is the cost of one more lane."""

    PRICE = 5
    job: PoseCoverageJob

    def __init__(self, job: PoseCoverageJob) -> None:
        super().__init__(job)
        self.space = space = job.space
        self.finder = HybridAStar(space, job.cancel, heuristic_weight=LINK_WEIGHT)
        self.vehicle = self.finder.vehicle
        if not self.vehicle.may_reverse:
            self.raise_price(FORWARD_ONLY_PRICE)
        self.turnaround = math.pi * (space.turning + space.turning_radius) + space.radius
        # The tool is off along a whole segment that crosses a zone's border.
        self._longest_stroke = 2 * self.width if self.coverage_grid.borders else math.inf

    @property
    def sample_price(self) -> float:
        return self.price * self.grid.sample_area

    def raise_price(self, factor: float) -> None:
        """For the lanes too, as each revision lays new ones."""
        self.price = self.first_price = factor * self.price

    def cost(self, poses: np.ndarray) -> float:
        """Driving through the poses, plus the price of the floor that is left."""
        counter = self.new_counter()
        self.cover(counter, self.tool_line(poses))
        return self.vehicle.cost(poses) + self.sample_price * counter.remaining

    def missed_share(self, poses: np.ndarray) -> float:
        counter = self.new_counter()
        covered = self.cover(counter, self.tool_line(poses)).sum()
        return counter.remaining / max(counter.remaining + covered, 1)

    def way_to(self, targets: np.ndarray, pose: np.ndarray) -> Found | None:
        """The way from a pose to any of the target poses, if a short search finds one.

        It need not be the shortest, so the search keeps to wide gaps, where it is quickest.
        """
        goals, guide = Ends.nearest_first(targets, pose), self.space.wide_gap_guide
        return self.finder.search(Ends.at(pose), goals, WAY_OUT_NODES, guide=guide)

    def can_get_to(self, targets: np.ndarray, pose: np.ndarray) -> bool:
        return self.way_to(targets, pose) is not None

    def tool_line(self, poses: np.ndarray) -> np.ndarray:
        """The way of the tool's centre, as a polyline."""
        return self.space.tool_at(subdivided(poses, self._longest_stroke, STROKE_TURN)[0])

    def tool_lines(self, paths: list[np.ndarray]) -> list[np.ndarray]:
        """The same for many paths. As one array, they take far less time than one by one."""
        if not paths:
            return []
        poses, moves = subdivided(np.vstack(paths), self._longest_stroke, STROKE_TURN)
        sizes = np.array([len(path) for path in paths])
        firsts = np.searchsorted(moves, sizes.cumsum() - sizes)
        lasts = np.searchsorted(moves, sizes.cumsum() - 1)
        line = self.space.tool_at(poses)
        return [line[first : last + 1] for first, last in zip(firsts, lasts, strict=True)]

    def cover(self, counter: CoverageCounter, line: np.ndarray) -> np.ndarray:
        """Take the tool along a polyline; return the samples that each step is first to cover."""
        return counter.mark(Marking.COVER, line[:-1], line[1:], self.job.cancel)
