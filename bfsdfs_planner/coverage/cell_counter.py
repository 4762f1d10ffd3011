"""Counts the floor of a text grid, where a cell is one place: it is visited, or it is not."""

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import SAMPLES_PER_CELL, Cancel, CollisionChecker, CoverageCounter, Marking

CENTRE_SAMPLE = np.uint16(1 << (SAMPLES_PER_CELL // 2))
VISIT_DISTANCE = 0.45  # cells; it is under a half, so no cell is visited from the next one


class CellCounter:
    """Like a `CoverageCounter`, but a whole cell is covered once the robot passes its centre."""

    def __init__(
        self, checker: CollisionChecker, wanted: np.ndarray, origin: ArrayLike = (0, 0)
    ) -> None:
        self._wanted = wanted
        centres = (wanted > 0) * CENTRE_SAMPLE
        self._centres = CoverageCounter(checker, centres, VISIT_DISTANCE, origin)

    @property
    def missing(self) -> np.ndarray:
        return self._wanted * (self._centres.missing > 0)

    @property
    def remaining(self) -> int:
        return self._centres.remaining * SAMPLES_PER_CELL

    def mark(self, mode: Marking, starts: ArrayLike, ends: ArrayLike, cancel: Cancel) -> np.ndarray:
        return self._centres.mark(mode, starts, ends, cancel) * SAMPLES_PER_CELL
