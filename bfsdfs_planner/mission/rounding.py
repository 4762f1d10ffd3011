"""Rounds a course's corners, so that the robot turns while it brakes and speeds up again.

In each curve the robot turns as fast as it can. It comes in at some speed, brakes to a lower one,
and leaves as it came. Even if it brakes to a stand, that saves about a second, and it cuts a right
angle by little more than a centimetre. Each corner gets the fastest curve that is safe.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import corners
from ..control.trajectory import STILL, TURN_SPACING, Limits, subdivided
from ..model.geometry import distances_along, headings, step_lengths, wrap
from ..planning.planner import Planner
from .course import Course

# The speeds at a curve's ends and in its middle, as shares of the top speed; fastest first.
PACES: list[tuple[float, float]] = [
    (1, 1),
    (1, 0.7),
    (1, 0.5),
    (1, 0.3),
    (1, 0.15),
    (1, 0.05),
    (1, 0),
]
PACES += [(0.85, 0), (0.7, 0), (0.55, 0), (0.4, 0), (0.25, 0)]
STEPS = 16  # segments in a curve
CUT = 0.06  # the share of the tool's width by which a corner may be cut


class RoundedCourse(Course):
    """It is the course with corners that is saved and mended, and then rounded afresh."""

    def __init__(self, poses: np.ndarray, sharp: Course, places: np.ndarray) -> None:
        """`places` has the segment of the sharp course that each pose stands for."""
        super().__init__(poses, sharp.working[places[:-1]])
        self._sharp, self._places = sharp, places

    def rest(self) -> Course:
        place = self._places[self.at]
        return Course(self._sharp.poses[place:], self._sharp.working[place:])


def rounded(course: Course, planner: Planner, zones: Sequence[ArrayLike]) -> Course:
    points, working = corners(course.poses[:, :2], course.working.astype(np.uint8))
    if len(points) < 3:
        return course
    curves, leads = _best_curves(points, working.astype(bool), planner, zones)
    yaws, along = headings(np.diff(points, axis=0)), distances_along(points)
    first, last = [*points[0], yaws[0]], [*points[-1], yaws[-1]]
    poses = np.vstack([first, *curves, last, course.poses[-1]])
    stands_for = along[1:-1, None] + leads[:, None] * np.linspace(-1, 1, STEPS + 1)
    stands_for = np.r_[0, stands_for.ravel(), along[-1], along[-1]]

    poses, segments = subdivided(poses, TURN_SPACING)
    moves = (step_lengths(poses) > STILL) | (np.abs(wrap(np.diff(poses[:, 2]))) > STILL)
    parts = np.bincount(segments)
    shares = (np.arange(len(segments)) + 0.5 - (parts.cumsum() - parts)[segments]) / parts[segments]
    middles = (stands_for[segments] + shares * np.diff(stands_for)[segments])[moves]
    places = np.searchsorted(distances_along(course.poses), middles + STILL) - 1
    places = np.append(places.clip(0, len(course.working) - 1), len(course.working))
    return RoundedCourse(poses[np.append(moves, True)], course, places)


def _best_curves(
    points: np.ndarray, working: np.ndarray, planner: Planner, zones: Sequence[ArrayLike]
) -> tuple[np.ndarray, np.ndarray]:
    """For each corner, its poses and how far before the corner they begin."""
    robot, legs = planner.settings.robot, step_lengths(points)
    limits = Limits(robot.max_speed, robot.max_turn_rate)
    yaws = headings(np.diff(points, axis=0))
    apexes, angles = np.column_stack([points[1:-1], yaws[:-1]]), wrap(np.diff(yaws))
    room = np.minimum(legs[:-1], legs[1:]) / 2

    best, best_leads = _curves(apexes, angles, limits, (0, 0))  # turns on the spot
    is_open = (working[:-1] == working[1:]) & (np.abs(angles) > STILL)
    for pace in PACES:
        tried = np.flatnonzero(is_open)
        curves, leads = _curves(apexes[tried], angles[tried], limits, pace)
        cuts = np.hypot(*(curves[:, STEPS // 2, :2] - apexes[tried, :2]).T)
        fits = (leads <= room[tried]) & (cuts <= CUT * robot.tool_width)
        if fits.any():
            fits[fits] = _are_safe(curves[fits], planner)
        if len(zones):
            stays_in = _stay_in(zones, curves, apexes[tried], robot.tool_width / 2)
            fits &= stays_in | ~working[tried]
        chosen = tried[fits]
        best[chosen], best_leads[chosen], is_open[chosen] = curves[fits], leads[fits], False
    return best, best_leads


def _curves(
    apexes: np.ndarray, angles: np.ndarray, limits: Limits, pace: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Poses [corner, step, 3] from one leg onto the next, and how much of a leg they take."""
    sizes = np.abs(angles)[:, None]
    top_rate = np.minimum(limits.turn_rate, np.sqrt(sizes * limits.turn_acceleration))
    seconds = sizes / (top_rate + 1e-12) + top_rate / limits.turn_acceleration
    middles = (np.arange(STEPS) + 0.5) / STEPS
    from_end = seconds * np.minimum(middles, 1 - middles)
    rates = np.minimum(limits.turn_acceleration * from_end, top_rate) + 1e-12
    turns = angles[:, None] * rates / rates.sum(axis=1, keepdims=True)
    outer_speed, inner_speed = limits.speed * np.array(pace)
    speeds = np.maximum(outer_speed - limits.acceleration * from_end, inner_speed)

    # Points are complex numbers here, at first with the corner at 0 and the way in along x.
    yaws = np.pad(turns.cumsum(axis=1), ((0, 0), (1, 0)))
    steps = speeds * seconds / STEPS * np.exp(1j * (yaws[:, :-1] + turns / 2))
    points = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    leads = np.abs(points[:, -1]) / (2 * np.cos(angles / 2)).clip(1e-9)
    points = (points - leads[:, None]) * np.exp(1j * apexes[:, 2:])
    return np.stack([points.real, points.imag, yaws], axis=-1) + apexes[:, None], leads


def _are_safe(curves: np.ndarray, planner: Planner) -> np.ndarray:
    """Whether each curve keeps the whole clearance, from walls and from keep-out areas."""
    cspace = planner.cspace
    cells = cspace.frame.to_cells(curves[..., :2].reshape(-1, 2))
    is_unsafe = np.zeros(len(cells), dtype=bool)
    is_unsafe[cspace.checker.unsafe_segments(cells, strict=True)] = True
    return np.logical_not(is_unsafe.reshape(-1, STEPS + 1)[:, :-1].any(axis=1))


def _stay_in(
    zones: Sequence[ArrayLike], curves: np.ndarray, apexes: np.ndarray, tool_reach: float
) -> np.ndarray:
    """Whether each curve keeps the tool as far inside the zones as its corner did."""
    points = np.concatenate([curves, apexes[:, None]], axis=1)[..., :2] @ (1, 1j)
    depths = np.max([_depths(np.asarray(zone) @ (1, 1j), points) for zone in zones], axis=0)
    sharp = np.minimum(depths[:, [0, -2, -1]].min(axis=1), tool_reach)
    return np.asarray(depths.min(axis=1) >= sharp - STILL)


def _depths(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far points lie inside a polygon; negative outside. All are complex numbers."""
    gaps, winding = np.full(points.shape, np.inf), np.zeros(points.shape)
    for start, end in zip(polygon, np.roll(polygon, -1), strict=True):
        side = end - start
        shares = (((points - start) * side.conjugate()).real / (abs(side) ** 2 + 1e-18)).clip(0, 1)
        gaps = np.minimum(gaps, np.abs(start + shares * side - points))
        winding += np.angle((end - points) * (start - points).conjugate())
    return np.where(np.round(winding / (2 * np.pi)) % 2, gaps, -gaps)
