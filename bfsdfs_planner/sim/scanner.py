"""The simulated laser scanner."""

import math
from collections.abc import Callable

import numpy as np

from ..control.scan import Scan
from .faults import Faults, is_due
from .options import SimulatorOptions

BEAMS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(BEAMS), np.sin(BEAMS)])
NEAREST_STRAY, FARTHEST_STRAY = 0.1, 1.5  # metres


class Scanner:
    """A slow scanner turns while the robot moves, so its rays are cast a few at a time."""

    def __init__(self, random: np.random.Generator) -> None:
        self.scan: Scan | None = None  # the newest whole one
        self._random = random
        self._began = -math.inf
        self._ranges, self._rays_cast = np.empty(len(BEAMS)), len(BEAMS)

    def turn(
        self,
        time: float,
        cast: Callable[[np.ndarray], np.ndarray],
        options: SimulatorOptions,
        faults: Faults,
    ) -> None:
        """Cast the rays that are due. `cast` gives the ranges along directions from the robot."""
        self._cast_due(time, cast, options, faults)
        if self._rays_cast == len(BEAMS) and time - self._began >= faults.scan_period - 1e-9:
            self._began, self._rays_cast = time, 0
            self._cast_due(time, cast, options, faults)

    def _cast_due(
        self,
        time: float,
        cast: Callable[[np.ndarray], np.ndarray],
        options: SimulatorOptions,
        faults: Faults,
    ) -> None:
        if self._rays_cast == len(BEAMS):
            return
        share = (time - self._began) / faults.sweep_time if faults.sweep_time else 1.0
        due = min(round(share * len(BEAMS)), len(BEAMS))
        if due > self._rays_cast:
            self._ranges[self._rays_cast : due] = cast(DIRECTIONS[self._rays_cast : due])
            self._rays_cast = due
        if due == len(BEAMS):
            ranges = self._spoilt(time, options.scan_noise, faults)
            self.scan = Scan(
                self._began, ranges, DIRECTIONS, options.scan_range, duration=faults.sweep_time
            )

    def _spoilt(self, time: float, noise: float, faults: Faults) -> np.ndarray:
        random = self._random
        ranges = np.abs(self._ranges + noise * random.standard_normal(len(BEAMS)))
        if is_due(faults.blind, time):
            ranges[:] = np.inf
        if faults.stray_points:
            stray = random.integers(len(BEAMS), size=faults.stray_points)
            ranges[stray] = random.uniform(NEAREST_STRAY, FARTHEST_STRAY, len(stray))
        return ranges
