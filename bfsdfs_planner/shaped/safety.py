"""The safety check for a robot whose heading matters, and the check that it can drive a path."""

import numpy as np

from .._kernels import Cancel
from ..model.geometry import distances_along, step_lengths
from ..model.path import arc_lengths, directions, heading_changes
from ..model.robot import Robot
from .ends import SPARE_CLEARANCE, leave, way_out_margin
from .space import BodySpace

DETOUR, DETOUR_CELLS = 1.5, 2  # a way out may be this many times the planner's own, plus these
ROUNDING = 1e-5  # metres


def unsafe_segments(space: BodySpace, poses: np.ndarray, way: int = 1) -> np.ndarray:
    """For each segment of poses in cells, whether the body comes within its margin of anything.

    The robot stands at the first pose, so a short way out from there needs less of a margin.
    If `way` is -1, the robot drives the poses from the last to the first.
    """
    unsafe = space.safety_checker(space.margin).unsafe_segments(poses)
    if not unsafe.any() or space.checker(space.margin).fitting(poses[:1])[0]:
        return unsafe
    own = leave(space, poses[:1], Cancel(), way)
    if own is None:
        space = space.with_floor_under(poses[0])
        unsafe = space.safety_checker(space.margin).unsafe_segments(poses)
        own = leave(space, poses[:1], Cancel(), way)
    allowed = way_out_margin(space, poses[:1])
    if own is None or allowed is None or not own.ways:
        return unsafe

    longest = max(np.abs(arc_lengths(trail)).sum() for trail in own.ways)
    within = np.searchsorted(distances_along(poses), DETOUR * longest + DETOUR_CELLS) + 1
    is_out = space.checker(space.margin + SPARE_CLEARANCE).fitting(poses[:within])
    if is_out.any():
        count = int(is_out.argmax())
    else:  # no pose nearby may have spare clearance
        has_margin = space.safety_checker(space.margin).fitting(poses[:within])
        count = int(np.flatnonzero(has_margin).max(initial=0))
    on, margin, _ = allowed
    unsafe[:count] &= on.safety_checker(margin).unsafe_segments(poses[: count + 1])
    return unsafe


def sliding_segments(poses: np.ndarray) -> np.ndarray:
    """For each segment, in metres, whether the body moves sideways."""
    dx, dy = np.diff(poses[:, :2], axis=0).T
    middles = poses[:-1, 2] + heading_changes(poses) / 2
    sideways = np.abs(dy * np.cos(middles) - dx * np.sin(middles))
    return sideways > 0.01 * step_lengths(poses) + ROUNDING


def undrivable_segments(poses: np.ndarray, robot: Robot) -> np.ndarray:
    """For each segment, in metres, whether it slides, turns too tightly or reverses unallowed."""
    lengths, turns = step_lengths(poses), heading_changes(poses)
    too_tight = np.abs(turns) * robot.turning_radius > 1.01 * lengths + ROUNDING
    reverses = (directions(poses) < 0) & (not robot.allow_reverse)
    return sliding_segments(poses) | too_tight | reverses
