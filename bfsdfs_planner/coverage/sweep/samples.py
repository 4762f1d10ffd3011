"""The grid on which a sweep counts floor: only where there is work, and at the tool's scale."""

import math

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, CoverageCounter, coarsened
from ...cspace.configuration_space import ConfigurationSpace
from ...cspace.masks import bounding_box, widened

CELLS_ACROSS_TOOL = 6  # more would add time, but nothing to the plan
LEAST_CELLS = 1500  # of floor; fewer would measure a small job too roughly
LEAST_SCALE = 1.25  # under this, the map's own cells are as quick
SURROUNDINGS = 2  # tool widths round the floor to cover in which walls still matter


class SampleGrid:
    """It lies on the `box` of the map's cells, and its own cells are `scale` of those wide.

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
