"""What the stages of a shaped sweep share. Lengths and costs are in cells."""

import math

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, CoverageCounter, Marking
from ...coverage.grid import check_tool_squares
from ...coverage.job import CoverageJob
from ...model.path import subdivided
from ..ends import Ends
from ..hybrid_astar import MOST_NODES, HybridAStar
from ..space import BodySpace

# A square as wide as the tool is worth driving across it, and turning a radian, this many times.
PRICE = 5
STROKE_TURN = 0.2  # radians; along a curve, the tool's way is a line for each so much


class ShapedContext:
    """`price` is that of a cell² left uncovered, and `turnaround` the cost of one more lane."""

    def __init__(self, job: CoverageJob, space: BodySpace) -> None:
        settings, grid = job.settings, job.coverage_grid
        self.job, self.grid, self.space = job, grid, space
        self.finder = HybridAStar(space, job.cancel)
        self.vehicle = self.finder.vehicle
        self.width = (settings.tool_width - settings.overlap) / space.resolution
        self.reach = self.width / 2
        check_tool_squares(grid.traversable, self.width)
        self.price = PRICE * (self.width + space.turning) / self.width**2
        self.turnaround = math.pi * (space.turning + space.turning_radius) + space.radius
        self.wanted = (
            grid.wanted(self.reach, job.cancel) if settings.overlap else grid.missing.copy()
        )

    @property
    def sample_price(self) -> float:
        return self.price / SAMPLES_PER_CELL

    def cost(self, trail: np.ndarray) -> float:
        """Driving a trail, plus the price of the floor that it leaves."""
        counter = self.new_counter()
        self.cover(counter, self.tool_line(trail))
        return self.vehicle.cost(trail) + self.sample_price * counter.remaining

    def missed_share(self, trail: np.ndarray) -> float:
        counter = self.new_counter()
        covered = self.cover(counter, self.tool_line(trail)).sum()
        return counter.remaining / max(counter.remaining + covered, 1)

    def can_get_to(self, targets: np.ndarray, pose: np.ndarray) -> bool:
        """Whether a short search finds a way from a pose to any of the target poses."""
        nearest_first = targets[np.argsort(np.hypot(*(targets[:, :2] - pose[:2]).T))]
        found = self.finder.search_from_robot(
            Ends.at(pose), Ends.at(nearest_first), MOST_NODES // 10
        )
        return found is not None

    def new_counter(self) -> CoverageCounter:
        counter = CoverageCounter(self.grid.cspace.checker, self.wanted, self.reach)
        for border in self.grid.borders:
            counter.add_zone(border)
        return counter

    def tool_line(self, trail: np.ndarray) -> np.ndarray:
        """The way of the tool's centre, as a polyline."""
        longest = 2 * self.width if self.grid.borders else math.inf  # the tool is off at a border
        return self.space.tool_at(subdivided(trail, longest, STROKE_TURN)[0])

    def cover(self, counter: CoverageCounter, line: np.ndarray) -> np.ndarray:
        """Take the tool along a polyline; return the samples that each step is first to cover."""
        return counter.mark(Marking.COVER, line[:-1], line[1:], self.job.cancel)
