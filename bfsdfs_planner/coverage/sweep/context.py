"""What the stages of a sweep share. Lengths and costs are in cells."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..._kernels import CoverageCounter, Marking, Router, Strokes
from ...cspace.masks import edge_cells
from ...model.geometry import nearest_cell
from ...support.threads import side_by_side
from ..grid import check_tool_squares
from ..job import CoverageJob
from .samples import SampleGrid

# A square as wide as the tool is worth driving across it, and turning a radian, this many times.
PRICE = 7
LEAST_PRICE = 2  # to which it may fall, where little floor is missed
MAY_MISS = 0.0085  # of the floor that is still to do
# In a job of fewer squares, missing more saves only seconds, and the floor is measured less well.
SMALL_JOB, SMALL_MAY_MISS = 100, 0.007
LEAST_TO_SPARE = 0.25  # of a square as wide as the tool, when little is left of a large job
# A tool of few cells is measured less finely, so it gets only a part of what may be missed.
WIDTHS, PARTS = (0, 3, 6), (0, 0.75, 1)


class SweepContext:
    """The job, its costs, and the tools that every stage uses.

    `turning` is the cost of a radian, and `price` that of a cell² left uncovered. `wanted` has the
    samples to cover, on `grid`, and `may_miss` counts those that may be left: the stages move the
    price so as to meet that. There is one of `routers` for each of two threads.
    """

    def __init__(self, job: CoverageJob) -> None:
        settings, coverage_grid, cspace = job.settings, job.coverage_grid, job.coverage_grid.cspace
        self.job, self.coverage_grid = job, coverage_grid
        self.width = (settings.tool_width - settings.overlap) / cspace.resolution
        self.reach = self.width / 2
        check_tool_squares(coverage_grid.traversable, self.width)
        self.turning = settings.robot.turn_cost / cspace.resolution
        price_of_one = (self.width + self.turning) / self.width**2
        self.price = self.first_price = PRICE * price_of_one
        self.is_small = coverage_grid.missed_area < SMALL_JOB * settings.tool_width**2
        self.least_price = self.price if self.is_small else LEAST_PRICE * price_of_one
        self.routers = [
            Router(cspace.checker, coverage_grid.region, job.cancel, cspace.router)
            for _ in range(2)
        ]
        self.router = self.routers[0]

        floor = coverage_grid.missing
        if settings.overlap:
            floor = coverage_grid.wanted(self.reach, job.cancel)
        self.grid = SampleGrid(cspace, floor, self.width)
        self._floor = floor[self.grid.box].copy()
        self.wanted = self.grid.sampled(self._floor)
        self.may_miss = self.samples_to_spare(SMALL_MAY_MISS if self.is_small else MAY_MISS)

    def samples_to_spare(self, share: float) -> int:
        """What may be left, if that is about this share of the floor that is still to do."""
        share *= float(np.interp(self.width, WIDTHS, PARTS))
        grid, cell = self.coverage_grid, self.coverage_grid.cspace.resolution**2
        of_all, of_the_rest = share * grid.coverable_area / cell, share * grid.missed_area / cell
        return self.grid.samples_in(max(of_the_rest, min(of_all, LEAST_TO_SPARE * self.width**2)))

    def new_counter(self) -> CoverageCounter:
        return self._within_zones(self.grid.counter(self.wanted))

    def missed_by(self, steps: np.ndarray) -> int:
        """What steps [n, 2, 2] leave, in samples of `grid`, but measured on the map's own cells."""
        exact = self._within_zones(self.grid.exact_counter(self._floor))
        self.mark(exact, Marking.COVER, steps)
        return int(exact.remaining / self.grid.scale**2)

    def allow_for_coarse_cells(self, points: np.ndarray, missed: int) -> None:
        """A route that is fitted to coarse samples misses more than they show, so aim higher."""
        if self.grid.scale > 1:
            unseen = self.missed_by(steps_of([points])) - missed
            self.may_miss -= min(max(unseen, 0), self.may_miss)

    def _within_zones(self, counter: CoverageCounter) -> CoverageCounter:
        for border in self.coverage_grid.borders:
            counter.add_zone(border)
        return counter

    def strokes(self, counter: CoverageCounter, points: np.ndarray, steps: np.ndarray) -> Strokes:
        """What some steps between the points cover. A step has the number of its first point."""
        strokes = Strokes(counter, points)
        side_by_side(strokes.work_out, (steps[0::2], steps[1::2]))
        return strokes

    def mark(self, counter: CoverageCounter, mode: Marking, steps: np.ndarray) -> np.ndarray:
        """Apply steps [n, 2, 2] to a counter; return the samples that each one changed."""
        return counter.mark(mode, steps[:, 0], steps[:, 1], self.job.cancel)

    def nearest_places(self, points: np.ndarray) -> np.ndarray:
        """For each point, the nearest cell from which the robot may work."""
        traversable = self.coverage_grid.traversable
        cells = nearest_cell(points).clip(0, np.array(traversable.shape[::-1]) - 1)
        is_off = ~traversable[cells[:, 1], cells[:, 0]]
        if is_off.any():
            cells[is_off] = self._rim.data[self._rim.query(points[is_off])[1]]
        return cells

    def distances_to_edge(self, points: np.ndarray) -> np.ndarray:
        """From each point to the nearest outermost cell from which the robot may work."""
        return self._rim.query(points)[0]

    @cached_property
    def _rim(self) -> cKDTree:
        cells = edge_cells(np.pad(self.coverage_grid.traversable[self.grid.box], 1))
        return cKDTree(cells + self.grid.origin - 1)


def steps_of(lines: list[np.ndarray]) -> np.ndarray:
    """The steps [n, 2, 2] of polylines."""
    starts = np.concatenate([np.empty((0, 2)), *(line[:-1] for line in lines)])
    ends = np.concatenate([np.empty((0, 2)), *(line[1:] for line in lines)])
    return np.stack([starts, ends], axis=1)


def lengths(steps: np.ndarray) -> np.ndarray:
    return np.hypot(*(steps[:, 1] - steps[:, 0]).T)
