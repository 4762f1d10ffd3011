"""How a round robot takes a corner, and so how long a path with corners takes.

In each curve the robot turns as fast as it can. It comes in at some speed, brakes to a lower one,
and leaves as it came. Even if it brakes to a stand, that is over a second faster than to stop and
then turn, and it cuts a right angle by little more than a centimetre.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from shapely.geometry import LineString

ACCELERATION, TURN_ACCELERATION = 0.5, 1.5  # m/s² and rad/s² that nearly any base can do
CUT = 0.06  # the share of the tool's width by which a corner is cut, as a rule
STEPS = 16  # segments in a curve
ANGLES = 256  # sizes of corner for which the delays are worked out

Pace = tuple[float, float]  # the speeds at a curve's ends and in its middle, as shares of the top
ON_THE_SPOT: Pace = (0, 0)
PACES: list[Pace] = [(1, 1), (1, 0.7), (1, 0.5), (1, 0.3), (1, 0.15), (1, 0.05), (1, 0)]
PACES += [(0.85, 0), (0.7, 0), (0.55, 0), (0.4, 0), (0.25, 0)]  # fastest first


@dataclass(frozen=True)
class Limits:
    speed: float
    turn_rate: float
    acceleration: float = ACCELERATION
    turn_acceleration: float = TURN_ACCELERATION
    turning_radius: float = 0.0  # of a car


@dataclass(frozen=True, eq=False)
class Curves:
    """One curve for each of several corners, with the corner at 0 and the way in along x."""

    points: np.ndarray  # [corner, step], as complex numbers
    yaws: np.ndarray
    leads: np.ndarray  # how far before the corner each begins, and ends after it
    seconds: np.ndarray

    @property
    def cuts(self) -> np.ndarray:
        """By how much each misses its corner."""
        return np.abs(self.points[:, STEPS // 2])

    def at(self, corners: np.ndarray) -> np.ndarray:
        """Poses [corner, step, 3], given each corner's place and the heading into it."""
        points = self.points * np.exp(1j * corners[:, 2:])
        return np.stack([points.real, points.imag, self.yaws], axis=-1) + corners[:, None]


def curves_for(angles: np.ndarray, limits: Limits, pace: Pace) -> Curves:
    sizes = np.abs(angles)[:, None]
    top_rate = np.minimum(limits.turn_rate, np.sqrt(sizes * limits.turn_acceleration))
    seconds = sizes / (top_rate + 1e-12) + top_rate / limits.turn_acceleration
    middles = (np.arange(STEPS) + 0.5) / STEPS
    from_end = seconds * np.minimum(middles, 1 - middles)
    rates = np.minimum(limits.turn_acceleration * from_end, top_rate) + 1e-12
    turns = angles[:, None] * rates / rates.sum(axis=1, keepdims=True)
    outer_speed, inner_speed = limits.speed * np.array(pace)
    speeds = np.maximum(outer_speed - limits.acceleration * from_end, inner_speed)

    yaws = _running_total(turns)
    points = _running_total(speeds * seconds / STEPS * np.exp(1j * (yaws[:, :-1] + turns / 2)))
    leads = np.abs(points[:, -1]) / (2 * np.cos(angles / 2)).clip(1e-9)
    return Curves(points - leads[:, None], yaws, leads, seconds[:, 0])


def main_corners(points: np.ndarray, tolerance: float) -> np.ndarray:
    """The indices of the few corners through which a line stays that near to the whole path.

    This is Douglas-Peucker simplification. It turns a staircase of cells into its diagonal.
    """
    if len(points) < 3:
        return np.arange(len(points))
    numbered = LineString(np.column_stack([points, np.arange(len(points))]))
    kept = np.array(numbered.simplify(tolerance, preserve_topology=False).coords)
    return np.union1d(kept.reshape(-1, 3)[:, 2].astype(int), [0, len(points) - 1])


def time_with_corners(legs: np.ndarray, angles: np.ndarray, limits: Limits, cut: float) -> float:
    """The seconds for straight legs with corners between them, from a stand to a stand."""
    if not len(legs):
        return 0.0
    leads, seconds, speeds = _table(limits, cut)
    sizes = np.rint(angles * (ANGLES / math.pi)).astype(int)
    leads, seconds = leads[:, sizes], seconds[:, sizes]
    room = np.minimum(legs[:-1], legs[1:]) / 2
    paces = (leads <= room).argmax(axis=0)  # the fastest that fits
    corners = np.arange(len(angles))
    leads, speeds = np.r_[0, leads[paces, corners], 0], np.r_[0, speeds[paces], 0]

    # Between two curves, the robot speeds up to a peak, keeps that, and brakes.
    straights, before, after = legs - leads[:-1] - leads[1:], speeds[:-1], speeds[1:]
    squares = (before**2 + after**2) / 2
    peaks = np.minimum(np.sqrt(limits.acceleration * straights + squares), limits.speed)
    lost = ((peaks - before) ** 2 + (peaks - after) ** 2) / (2 * limits.acceleration)
    return float(((straights + lost) / peaks).sum() + seconds[paces, corners].sum())


@lru_cache(maxsize=8)
def _table(limits: Limits, cut: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Leads and seconds by pace and angle, and speeds by pace. Too deep a cut has no lead."""
    paces, angles = [*PACES, ON_THE_SPOT], np.linspace(0, math.pi, ANGLES + 1)
    curves = [curves_for(angles, limits, pace) for pace in paces]
    leads = np.array([np.where(each.cuts <= cut, each.leads, np.inf) for each in curves])
    return leads, np.array([each.seconds for each in curves]), limits.speed * np.array(paces)[:, 0]


def _running_total(steps: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros(len(steps)), steps.cumsum(axis=1)])
