"""The robot's body, for comparing it with points that the scanner has seen."""

import math
from functools import lru_cache

import numpy as np
from shapely.geometry import MultiPoint
from shapely.geometry.polygon import orient

from ..model.geometry import Point, distances_along, headings
from ..model.robot import Robot

BEVELS = np.arange(8) * math.tau / 8  # the directions of extra sides, which blunt sharp corners
RIM_SPACING = 0.02  # metres
LEADING = 0.5  # of the most that any part of the rim moves outward; on a disc, 60° to each side
BEYOND_RIM = 0.02  # metres


class Body:
    """A circle or, as for the planner, the convex hull of the footprint."""

    def __init__(self, robot: Robot) -> None:
        self.radius, self.is_disc = robot.radius, not robot.footprint
        corners = robot.outline
        if robot.footprint:
            hull = np.array(orient(MultiPoint(corners).convex_hull).exterior.coords)
            corners, outward = hull[:-1], headings(np.diff(hull, axis=0)) - math.pi / 2
            angles = np.concatenate([outward, BEVELS])
            normals = np.column_stack([np.cos(angles), np.sin(angles)])
            self._normals = np.unique(normals.round(9), axis=0)
            self._offsets = (self._normals @ corners.T).max(axis=1, keepdims=True)
        ring = np.vstack([corners, corners[:1]])
        along = distances_along(ring)
        marks = np.union1d(np.arange(0, along[-1], RIM_SPACING), along[:-1])
        self.rim = np.column_stack([np.interp(marks, along, axis) for axis in ring.T])

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """How far points [..., 2] in the robot's frame lie outside the body; negative inside."""
        if self.is_disc:
            return np.hypot(points[..., 0], points[..., 1]) - self.radius
        beyond_sides = self._normals @ points.reshape(-1, 2).T - self._offsets
        return beyond_sides.max(axis=0).reshape(points.shape[:-1])

    def gaps_at(self, poses: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The same [pose, point], with the body at each of several poses."""
        places = poses[:, :1] + 1j * poses[:, 1:2]
        seen = (points[:, 0] + 1j * points[:, 1] - places) * np.exp(-1j * poses[:, 2:])
        return self.gaps(seen.view(float).reshape(*seen.shape, 2))

    def gaps_from(self, pose: Point, points: np.ndarray) -> np.ndarray:
        return self.gaps_at(np.array([pose]), points)[0]

    def leading_edge(self, speed: float, turn_rate: float) -> np.ndarray:
        """Points just outside the part of the body that a motion pushes into new space."""
        if self.is_disc:  # turning takes it nowhere new, and its sensors are at the front
            speed, turn_rate = speed or 1.0, 0.0
        rim = self.rim
        motion = np.column_stack([speed - turn_rate * rim[:, 1], turn_rate * rim[:, 0]])
        ahead = rim + BEYOND_RIM * motion / np.hypot(*motion.T).max()
        outward = self.gaps(ahead) - self.gaps(rim)
        return ahead[outward >= LEADING * outward.max()]

    def sweep(self, poses: np.ndarray) -> np.ndarray:
        """For each pose, the most that any part of the body has moved since the first."""
        steps = np.diff(poses, axis=0, prepend=poses[:1])
        turns = np.abs(np.angle(np.exp(1j * steps[:, 2])))
        return np.cumsum(np.hypot(steps[:, 0], steps[:, 1]) + self.radius * turns)


@lru_cache(maxsize=8)
def body_of(robot: Robot) -> Body:
    return Body(robot)
