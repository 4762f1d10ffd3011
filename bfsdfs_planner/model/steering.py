"""How a car's steering follows a path, and how fast the car may go for that.

A path's curvature jumps where a line meets an arc, or an arc another. Wheels need time to swing
round, so the car spreads each jump evenly over a short stretch, half before it and half after. It
slows down until the steering can keep up on that stretch.
"""

import math

import numpy as np

from .cornering import Limits

STEERING_TIME = 0.6  # seconds in which the wheels swing from full lock to full lock
STRAY = 0.003  # metres by which spreading that largest jump takes the car off its path
FOR_THE_PATH = 0.8  # the share of the steering's speed that a path may use; the rest is feedback
WINDOW = np.linspace(-0.5, 0.5, 7)  # the places on the stretch at which the heading is sampled


class Steering:
    """`lengths` and `turns` are those of a path's segments. Lengths are negative in reverse."""

    def __init__(self, lengths: np.ndarray, turns: np.ndarray, limits: Limits) -> None:
        self._lengths, self._turns, self._limits = lengths, turns, limits
        self._along = np.r_[0, np.abs(lengths).cumsum()]
        self._turned = np.r_[0, turns.cumsum()]
        self._largest_jump = 2 / limits.turning_radius
        # A jump j in curvature that is spread over a length l shifts the car by j l² / 24.
        self._stretch = math.sqrt(24 * STRAY / self._largest_jump)
        self._moving = moving = np.flatnonzero(lengths)
        self._is_reversal = np.diff(np.sign(lengths[moving])) != 0
        self._stops = np.r_[0, self._along[moving[1:][self._is_reversal]], self._along[-1]]

    def top_speeds(self) -> np.ndarray:
        """For each segment, the speed at which the steering keeps up with the jumps near it."""
        moving, half = self._moving, self._stretch / 2
        curvatures = self._turns[moving] / np.abs(self._lengths[moving])
        jumps = np.abs(np.diff(curvatures)) * ~self._is_reversal  # there it steers as it sets off
        places, total = self._along[moving[1:]], np.r_[0, jumps.cumsum()]
        first = np.searchsorted(places, self._along[:-1] - half)
        last = np.searchsorted(places, self._along[1:] + half)
        change_per_metre = (total[last] - total[first]) / self._stretch + 1e-9
        for_wheels = FOR_THE_PATH * self._largest_jump / STEERING_TIME / change_per_metre
        for_body = np.sqrt(FOR_THE_PATH * self._limits.turn_acceleration / change_per_metre)
        return np.minimum(for_wheels, for_body)

    def at(self, segment: int, share: float) -> tuple[float, float]:
        """The curvature to steer so far along a segment, and the turn that it is ahead by there."""
        along = self._along[segment] + share * abs(self._lengths[segment])
        to_stop = np.abs(self._stops - along).min()
        stretch = min(self._stretch, 2 * to_stop)  # it never reaches past a change of direction
        if stretch < 1e-6:
            return float(self._turns[segment] / (abs(self._lengths[segment]) + 1e-9)), 0.0
        turned = np.interp(along + stretch * WINDOW, self._along, self._turned)
        mean = (turned[:-1] + turned[1:]).mean() / 2
        return float((turned[-1] - turned[0]) / stretch), float(mean - turned[len(WINDOW) // 2])
