"""Rounds a course's corners, so that the robot turns while it brakes and speeds up again.

With the tool off, the robot first skips small zigzags, such as a search's staircase of cells, and
strays by at most its safety margin for that. Each corner that is left gets the fastest curve that
is safe, stays in the zone, and leaves next to no floor undone.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from shapely.geometry import LineString, MultiPoint, Polygon
from shapely.ops import unary_union

from .._kernels import nearest_within
from ..model.cornering import CUT, ON_THE_SPOT, PACES, STEPS, curves_for, main_corners
from ..model.geometry import distances_along, headings, runs, step_lengths, wrap
from ..model.trajectory import STILL, TURN_SPACING, close_poses, turns_of
from ..model.zones import checked_zones
from ..planning.planner import Planner
from .course import Course

OWN_CUT = 0.02  # the share of the tool's width that may be cut where no other pass covers the floor
ROUND_A_CORNER = np.array([0.25, 0.5, 0.75])  # the shares of its angle at which that is looked at
SPARE_CLEARANCE = 0.05  # cells, so that a curve still passes the safety check once it is subdivided


def rounded(course: Course, planner: Planner, zones: Sequence[ArrayLike]) -> Course:
    sharp = course.corners()
    if len(sharp.poses) < 3:
        return course
    kept = _corners_to_drive(sharp.poses, sharp.working, planner)
    points, along = sharp.poses[kept], distances_along(sharp.poses)[kept]
    zone = unary_union([Polygon(each) for each in checked_zones(zones)]) if len(zones) else None
    curves, leads = _best_curves(course, points, sharp.working[kept[:-1]], planner, zone)
    yaws = headings(np.diff(points, axis=0))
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


def _corners_to_drive(points: np.ndarray, working: np.ndarray, planner: Planner) -> np.ndarray:
    """Their indices. A short cut that lacks the whole clearance is halved until it has it."""
    is_kept = np.ones(len(points), dtype=bool)
    for first, last in runs(~working).tolist():
        is_kept[first:last] = False
        is_kept[first + main_corners(points[first : last + 1], planner.settings.safety_margin)] = (
            True
        )
    while True:
        kept = np.flatnonzero(is_kept)
        is_unsafe = planner.safety.too_near(points[kept], slack=-SPARE_CLEARANCE)
        is_unsafe |= step_lengths(points[kept]) < STILL  # it would have no heading
        is_unsafe &= np.diff(kept) > 1
        if not is_unsafe.any():
            return kept
        is_kept[(kept[:-1] + kept[1:])[is_unsafe] // 2] = True


def _best_curves(
    course: Course,
    points: np.ndarray,
    working: np.ndarray,
    planner: Planner,
    zone: Polygon | None,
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
        if zone is not None:
            for at in np.flatnonzero(is_good & working[tried]):
                is_good[at] = _stays_in(zone, poses[at], apexes[tried[at]], robot.tool_width / 2)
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
    too_near = planner.safety.too_near(curves.reshape(-1, 3), slack=-SPARE_CLEARANCE)
    return np.logical_not(np.append(too_near, False).reshape(-1, STEPS + 1)[:, :-1].any(axis=1))


def _stays_in(zone: Polygon, curve: np.ndarray, apex: np.ndarray, tool_reach: float) -> bool:
    """Whether a curve keeps the tool as far inside the zone as its corner did."""
    line, corner = LineString(curve[:, :2]), MultiPoint([curve[0, :2], apex[:2], curve[-1, :2]])
    border = zone.boundary
    needed = min(border.distance(corner), tool_reach)
    return bool(zone.contains(line) and border.distance(line) >= needed - STILL)
