"""The convex outline that is checked against the map, at any margin. Lengths are in cells."""

import math

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection

from ..model.robot import CIRCLE_CORNERS, Robot

CORNER_STEP = math.radians(30)  # a margin's round corners are drawn with a side every so much
THINNEST = 0.02  # cells; even a point has an outline
MOST_DISCS = 4


class Outline:
    """A robot's convex hull. `core` is the centre of the largest circle in it."""

    def __init__(self, robot: Robot, resolution: float) -> None:
        self._is_disc = not robot.footprint
        self.core, self.core_radius = np.zeros(2), robot.radius / resolution
        self.middle = np.zeros(2)  # of its bounding box
        if robot.footprint:
            hull = ConvexHull(robot.outline / resolution)
            self._corners = hull.points[hull.vertices]
            self.middle = (hull.min_bound + hull.max_bound) / 2
            self._facings = np.sort(np.arctan2(hull.equations[:, 1], hull.equations[:, 0]))
            self.core, self.core_radius = _largest_circle(self._corners, hull.equations)

    def grown(self, margin: float) -> np.ndarray:
        """The corners with each side moved out by the margin or, below 0, in."""
        margin = max(margin, min(THINNEST, self.core_radius / 2 or THINNEST) - self.core_radius)
        if self._is_disc:
            angles = (np.arange(CIRCLE_CORNERS) + 0.5) * math.tau / CIRCLE_CORNERS
            return _unit(angles) * (self.core_radius + margin) / math.cos(math.pi / CIRCLE_CORNERS)
        normals = _unit(_filled(self._facings) if margin > THINNEST else self._facings)
        offsets = (self._corners @ normals.T).max(axis=0) + margin
        sides = np.column_stack([normals, -offsets])
        hull = ConvexHull(HalfspaceIntersection(sides, self.core).intersections)
        return hull.points[hull.vertices]

    def discs(self, corners: np.ndarray) -> np.ndarray:
        """Rows of x, y, radius that together hold an outline: one for each slice across it."""
        if self._is_disc:
            return np.array([[0, 0, np.hypot(*corners.T).max()]])
        (back, right), (front, left) = corners.min(axis=0), corners.max(axis=0)
        count = min(math.ceil(1.5 * (front - back) / (left - right)), MOST_DISCS)
        length = (front - back) / count
        radius = math.hypot(length, left - right) / 2
        return np.array(
            [(back + (i + 0.5) * length, (left + right) / 2, radius) for i in range(count)]
        )


def _unit(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _filled(angles: np.ndarray) -> np.ndarray:
    """Sorted angles, with more of them in each gap that is wider than CORNER_STEP."""
    gaps = np.diff(angles, append=angles[0] + math.tau)
    counts = np.ceil(gaps / CORNER_STEP - 1e-9).astype(int)
    return np.concatenate(
        [at + gap * np.arange(n) / n for at, gap, n in zip(angles, gaps, counts, strict=True)]
    )


def _largest_circle(corners: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, float]:
    """Of the circles in a convex polygon that are about the largest, the nearest to the origin."""
    xs, ys = np.linspace(corners.min(axis=0), corners.max(axis=0), 65).T
    centres = np.vstack([np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2), corners.mean(axis=0)])
    radii = -(centres @ sides[:, :2].T + sides[:, 2]).max(axis=1)
    large = np.flatnonzero(radii >= 0.99 * radii.max())
    best = large[np.hypot(*centres[large].T).argmin()]
    return centres[best], float(radii[best])
