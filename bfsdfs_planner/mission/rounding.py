"""Rounds a course's corners, so that the robot turns while it brakes and speeds up again.

Each corner gets the fastest curve that is safe, stays in the zone, and leaves next to no floor
undone.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import nearest_within
from ..model.cornering import CUT, ON_THE_SPOT, PACES, STEPS, curves_for
from ..model.geometry import distances_along, headings, step_lengths, wrap
from ..model.trajectory import STILL, TURN_SPACING, close_poses, turns_of
from ..planning.planner import Planner
from .course import Course

OWN_CUT = 0.02  # the share of the tool's width that may be cut where no other pass covers the floor
ROUND_A_CORNER = np.array([0.25, 0.5, 0.75])  # the shares of its angle at which that is looked at


def rounded(course: Course, planner: Planner, zones: Sequence[ArrayLike]) -> Course:
    sharp = course.corners()
    points = sharp.poses
    if len(points) < 3:
        return course
    curves, leads = _best_curves(course, points, sharp.working, planner, zones)
    yaws, along = headings(np.diff(points, axis=0)), distances_along(points)
    first, last = [*points[0], yaws[0]], [*points[-1], yaws[-1]]
    poses = np.vstack([first, *curves, last, course.poses[-1]])
    # How far along the sharp course each of those poses is.
    progress = along[1:-1, None] + leads[:, None] * np.linspace(-1, 1, STEPS + 1)
    progress = np.r_[0, progress.ravel(), along[-1], along[-1]]

    poses, segments = close_poses(poses, TURN_SPACING)
    parts_before = np.searchsorted(segments, np.arange(len(progress)))
    halfway = np.interp(np.arange(len(segments)) + 0.5, parts_before, progress)
    moves = (step_lengths(poses) > STILL) | (turns_of(poses) != 0)
    places = np.searchsorted(distances_along(course.poses), halfway[moves] + STILL) - 1
    places = np.append(places.clip(0, len(course.working) - 1), len(course.working))
    return Course(poses[np.append(moves, True)], course.purposes[places[:-1]], (course, places))


def _best_curves(
    course: Course,
    points: np.ndarray,
    working: np.ndarray,
    planner: Planner,
    zones: Sequence[ArrayLike],
) -> tuple[np.ndarray, np.ndarray]:
    """For each corner, its poses and how far before the corner they begin."""
    robot, legs = planner.settings.robot, step_lengths(points)
    yaws = headings(np.diff(points, axis=0))
    apexes, angles = np.column_stack([points[1:-1], yaws[:-1]]), wrap(np.diff(yaws))
    room = np.minimum(legs[:-1], legs[1:]) / 2
    spare = _overlap_outside(course, apexes, angles, robot.tool_width / 2)
    spare = np.minimum(spare, robot.clearance / 2)  # a pass farther off may be behind a wall
    most_cut = np.where(working[1:], OWN_CUT * robot.tool_width + spare, CUT * robot.tool_width)

    best = curves_for(angles, robot.limits, ON_THE_SPOT).at(apexes)
    leads = np.zeros(len(angles))
    is_open = (working[:-1] == working[1:]) & (np.abs(angles) > STILL)
    for pace in PACES:
        tried = np.flatnonzero(is_open)
        curves = curves_for(angles[tried], robot.limits, pace)
        fits = (curves.leads <= room[tried]) & (curves.cuts <= most_cut[tried])
        if not fits.any():
            continue
        tried, poses = tried[fits], curves.at(apexes[tried])[fits]
        is_good = _are_safe(poses, planner)
        if len(zones):
            is_good &= _stay_in(zones, poses, apexes[tried], robot.tool_width / 2) | ~working[tried]
        chosen = tried[is_good]
        best[chosen], leads[chosen] = poses[is_good], curves.leads[fits][is_good]
        is_open[chosen] = False
    return best, leads


def _overlap_outside(
    course: Course, apexes: np.ndarray, angles: np.ndarray, reach: float
) -> np.ndarray:
    """How far other passes reach into the tool's swath, all round the outside of each corner."""
    worked = course.poses[:-1][course.working, :2]
    first_outward = apexes[:, 2] - np.sign(angles) * np.pi / 2
    outward = first_outward[:, None] + angles[:, None] * ROUND_A_CORNER
    rim = apexes[:, None, :2] + reach * np.stack([np.cos(outward), np.sin(outward)], axis=-1)
    nearest = nearest_within(rim.reshape(-1, 2), worked, reach).reshape(outward.shape)
    passes = np.vstack([worked, (np.inf, np.inf)])[nearest]
    return (reach - np.linalg.norm(passes - rim, axis=-1).max(axis=1)).clip(0)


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
