"""What the stages of a sweep share. Lengths and costs are in cells."""

import math
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..._kernels import SAMPLES_PER_CELL, CoverageCounter, Marking, Router, Strokes, coarsened
from ...cspace.configuration_space import ConfigurationSpace
from ...cspace.masks import bounding_box, edge_cells, widened
from ...model.geometry import nearest_cell
from ...support.threads import side_by_side
from ..grid import check_tool_squares
from ..job import CoverageJob

LEAST_PRICE = 2  # to which `SweepContext.PRICE` may fall, where little floor is missed
MAY_MISS = 0.0085  # of the floor that is still to do
# In a job of fewer squares, missing more saves only seconds, and the floor is measured less well.
SMALL_JOB, SMALL_MAY_MISS = 100, 0.007
LEAST_TO_SPARE = 0.25  # of a square as wide as the tool, when little is left of a large job
# A tool of few cells is measured less finely, so it gets only a part of what may be missed.
WIDTHS, PARTS = (0, 3, 6), (0, 0.75, 1)

CELLS_ACROSS_TOOL = 6  # more would add time, but nothing to the plan
LEAST_CELLS = 1500  # of floor; fewer would measure a small job too roughly
LEAST_SCALE = 1.25  # under this, the map's own cells are as quick
SURROUNDINGS = 2  # tool widths round the floor to cover in which walls still matter


class SampleGrid:
    """The grid on which a sweep counts floor: only where there is work, and at the tool's scale.

    It lies on the `box` of the map's cells, and its own cells are `scale` of those wide.
    Only the counting is coarse. Whether the robot fits is always asked of the map itself.
    """

    def __init__(self, cspace: ConfigurationSpace, floor: np.ndarray, tool_width: float) -> None:
        margin = math.ceil(SURROUNDINGS * tool_width) + 2
        self.box = widened(bounding_box(floor), margin, floor.shape)
        self.origin = np.array([self.box[1].start, self.box[0].start])
        cells = np.count_nonzero(floor[self.box])
        scale = min(tool_width / CELLS_ACROSS_TOOL, math.sqrt(cells / LEAST_CELLS))
        self.scale = scale if scale >= LEAST_SCALE else 1.0
        self.sample_area = self.scale**2 / SAMPLES_PER_CELL
        self._reach = tool_width / 2
        self._checker = cspace.sight_checker(self._reach)

    def sampled(self, samples: np.ndarray) -> np.ndarray:
        """The samples of the map's cells in the box, as samples of this grid."""
        samples = np.array(samples, order="C")
        return samples if self.scale == 1 else coarsened(samples, self.scale)

    def counter(self, wanted: np.ndarray) -> CoverageCounter:
        return CoverageCounter(self._checker, wanted, self._reach, self.origin, self.scale)

    def exact_counter(self, wanted: np.ndarray) -> CoverageCounter:
        """One on the map's own cells in the box."""
        return CoverageCounter(self._checker, wanted, self._reach, self.origin)

    def samples_in(self, area: float) -> int:
        return int(area / self.sample_area)

    def to_map(self, cells: np.ndarray) -> np.ndarray:
        return cells * self.scale + self.origin

    def from_map(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.scale


class SweepContext:
    """The job, its costs, and the tools that every stage uses.

    `turning` is the cost of a radian, and `price` that of a cell² left uncovered. `wanted` has the
    samples to cover, on `grid`, and `may_miss` counts those that may be left: the stages move the
    price so as to meet that. There is one of `routers` for each of two threads.
    """

    # A square as wide as the tool is worth driving across it, and turning a radian, so many times.
    PRICE = 7

    def __init__(self, job: CoverageJob) -> None:
        settings, coverage_grid, cspace = job.settings, job.coverage_grid, job.coverage_grid.cspace
        self.job, self.coverage_grid = job, coverage_grid
        self.width = (settings.tool_width - settings.overlap) / cspace.resolution
        self.reach = self.width / 2
        check_tool_squares(coverage_grid.traversable, self.width)
        self.turning = settings.robot.turn_cost / cspace.resolution
        price_of_one = (self.width + self.turning) / self.width**2
        self.price = self.first_price = self.PRICE * price_of_one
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
        self.floor_samples = floor[self.grid.box].copy()
        self.wanted = self.grid.sampled(self.floor_samples)
        self.may_miss = self.samples_to_spare(SMALL_MAY_MISS if self.is_small else MAY_MISS)

    def samples_to_spare(self, share: float) -> int:
        """What may be left, if that is about this share of the floor that is still to do."""
        share *= float(np.interp(self.width, WIDTHS, PARTS))
        grid, cell = self.coverage_grid, self.coverage_grid.cspace.resolution**2
        of_all, of_the_rest = share * grid.coverable_area / cell, share * grid.missed_area / cell
        return self.grid.samples_in(max(of_the_rest, min(of_all, LEAST_TO_SPARE * self.width**2)))

    def new_counter(self) -> CoverageCounter:
        return self._within_zones(self.grid.counter(self.wanted))

    def exact_counter(self) -> CoverageCounter:
        """One on the map's own cells, in the box of `grid`."""
        return self._within_zones(self.grid.exact_counter(self.floor_samples))

    def missed_by(self, steps: np.ndarray) -> int:
        """What steps [n, 2, 2] leave, in samples of `grid`, but measured on the map's own cells."""
        exact = self.exact_counter()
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
