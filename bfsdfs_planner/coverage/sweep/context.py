"""What the stages of a sweep share. Lengths and costs are in cells."""

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, CoverageCounter, Marking, Router
from ..grid import check_tool_squares, count_samples
from ..job import CoverageJob

# A square as wide as the tool is worth driving across it, and turning a radian, this many times.
PRICE = 5
MAY_MISS = 0.007  # of the floor that is still to do
LEAST_TO_SPARE = 0.25  # of a square as wide as the tool, when little is left of a large job
FINE_WIDTH = 3  # cells; a narrower tool is measured less finely, so it aims higher


class SweepContext:
    """The job, its costs, and the tools that every stage uses.

    `turning` is the cost of a radian, and `price` that of a cell² left uncovered. `edge_price` is
    the same, raised where the walls are ragged. `may_miss` counts the samples that may be left.
    """

    def __init__(self, job: CoverageJob) -> None:
        settings, coverage_grid, cspace = job.settings, job.coverage_grid, job.coverage_grid.cspace
        self.job, self.coverage_grid = job, coverage_grid
        self.width = (settings.tool_width - settings.overlap) / cspace.resolution
        self.reach = self.width / 2
        check_tool_squares(coverage_grid.traversable, self.width)
        self.turning = settings.robot.turn_cost / cspace.resolution
        self.price = PRICE * (self.width + self.turning) / self.width**2
        self.edge_price = self.price
        self.may_miss = self._samples_to_spare()
        self.router = Router(cspace.checker, coverage_grid.region, job.cancel)
        self.wanted = (
            coverage_grid.wanted(self.reach, job.cancel)
            if settings.overlap
            else coverage_grid.missing.copy()
        )

    def _samples_to_spare(self) -> int:
        share = MAY_MISS * min(self.width / FINE_WIDTH, 1)
        of_all = share * count_samples(self.coverage_grid.coverable).sum()
        of_the_rest = share * count_samples(self.coverage_grid.missing).sum()
        crumbs = LEAST_TO_SPARE * self.width**2 * SAMPLES_PER_CELL
        return int(max(of_the_rest, min(of_all, crumbs)))

    def new_counter(self) -> CoverageCounter:
        counter = CoverageCounter(self.router.checker, self.wanted, self.reach)
        for border in self.coverage_grid.borders:
            counter.add_zone(border)
        return counter

    def mark(self, counter: CoverageCounter, mode: Marking, steps: np.ndarray) -> np.ndarray:
        """Apply steps [n, 2, 2] to a counter; return the samples that each one changed."""
        return counter.mark(mode, steps[:, 0], steps[:, 1], self.job.cancel)


def steps_of(lines: list[np.ndarray]) -> np.ndarray:
    """The steps [n, 2, 2] of polylines."""
    steps = [np.stack([line[:-1], line[1:]], axis=1) for line in lines]
    return np.concatenate([np.empty((0, 2, 2)), *steps])


def lengths(steps: np.ndarray) -> np.ndarray:
    return np.hypot(*(steps[:, 1] - steps[:, 0]).T)
