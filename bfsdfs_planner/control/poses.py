"""Poses x, y, yaw as transforms between frames."""

import math

import numpy as np

from .._kernels import corners
from ..model.geometry import Pose, headings, wrap

IDENTITY: Pose = (0.0, 0.0, 0.0)


def compose(frame: Pose, pose: Pose) -> Pose:
    """A pose that is given within `frame`, as seen from where `frame` itself is given."""
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    x = frame[0] + cos * pose[0] - sin * pose[1]
    y = frame[1] + sin * pose[0] + cos * pose[1]
    return x, y, wrap(frame[2] + pose[2])


def inverse(pose: Pose) -> Pose:
    """The transform that undoes this one."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    return -cos * pose[0] - sin * pose[1], sin * pose[0] - cos * pose[1], -pose[2]


def differ(a: Pose, b: Pose, metres: float, radians: float) -> bool:
    """Whether two poses are at least this far apart, in place or in heading."""
    return math.hypot(a[0] - b[0], a[1] - b[1]) >= metres or abs(wrap(a[2] - b[2])) >= radians


def between(start: Pose, end: Pose, share: float) -> Pose:
    """The pose that lies a share of the way from one to another."""
    x, y = start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
    return x, y, start[2] + share * wrap(end[2] - start[2])


def step_between(start: Pose, end: Pose) -> tuple[float, float]:
    """The metres forward and the radians to the left that lead from one pose to a near one."""
    ahead, left, turn = compose(inverse(start), end)
    return ahead * math.cos(turn / 2) + left * math.sin(turn / 2), turn


def corners_of(poses: np.ndarray) -> np.ndarray:
    """The x and y of a path's ends, and of the places where it turns."""
    return corners(poses[:, :2], np.zeros(len(poses) - 1, dtype=np.uint8))[0]


def with_spot_turns(poses: np.ndarray) -> np.ndarray:
    """The same line, driven forward with a turn on the spot at each corner."""
    corners = corners_of(poses)
    if len(corners) < 2:
        return poses[-1:]
    yaws = headings(np.diff(corners, axis=0))
    return np.column_stack([corners.repeat(2, axis=0)[1:-1], yaws.repeat(2)])
