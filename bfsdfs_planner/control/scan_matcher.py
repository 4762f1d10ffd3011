"""Finds the pose from which a scan fits the map's walls."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..model.geometry import Pose, wrap
from .scan import Rays
from .walls import REACH, Walls

TOLERANCE = 0.05  # metres; a point that misses a wall by much more is something else
COARSE_TO_FINE = (0.3, 0.3, 0.2, 0.2, 0.1, 0.1, TOLERANCE, TOLERANCE)
THROUGH = 0.25  # metres past a wall's face at which a ray has gone through it
MAX_POINTS = 400  # a denser scan is thinned
MIN_HITS, MIN_HIT_SHARE = 8, 0.2  # of the echoes, on walls, for a scan to move the pose

# What a pose is drawn toward besides the walls, each worth as much as this many points on a
# wall. They decide only where the walls don't, as along a bare corridor.
ODOMETRY_WEIGHT, LOCALISER_WEIGHT = 5.0, 0.1
LOCALISER_ALONE = 1.0  # its weight with no walls in view, as on a lawn
LEVER = 1.5  # metres; a radian weighs as much as this length
AXES = np.diag([1.0, 1.0, LEVER**2])

MIN_FIX = 3.0  # points on walls that face a direction, for a scan to fix the position along it
NO_INFORMATION = 1e-3  # as such a number of points

SEARCH_STEP, SEARCH_TURN = 0.25, 0.2  # metres and radians between the starts of a wide search
DEPTH_RATE = 0.02  # of the mean miss that is learnt from each scan


@dataclass(frozen=True)
class Agreement:
    """How many of a scan's samples lie on a wall, just beside one, and behind one."""

    hits: int
    near_misses: int
    through: int

    @property
    def score(self) -> int:
        return self.hits - self.through


class ScanMatcher:
    """Gauss-Newton on the distances from a scan's points to the walls."""

    def __init__(self) -> None:
        # A real wall's face lies somewhere inside its cells. How deep is learnt on the way.
        self.depth = 0.0
        self._variances = (1 / NO_INFORMATION, 0.0, 1 / NO_INFORMATION)  # xx, xy and yy

    def track(self, walls: Walls, rays: Rays, predicted: Pose, external: Pose) -> Pose:
        """Mend the small error that odometry has made since the last scan."""
        points = _points(rays)
        pose, sums = self._step(walls, points, predicted, external, TOLERANCE)
        covariance = np.linalg.inv(sums[:3, :3] + NO_INFORMATION * AXES).tolist()
        self._variances = covariance[0][0], covariance[0][1], covariance[1][1]
        if sums[4, 4]:
            depth = self.depth - DEPTH_RATE * sums[3, 4] / sums[4, 4]
            self.depth = min(max(depth, 0.0), walls.resolution)
        return pose

    def fixes(self, direction: float) -> bool:
        """Whether the last scan that was tracked fixed the position along a direction."""
        (xx, xy, yy), cos, sin = self._variances, math.cos(direction), math.sin(direction)
        return xx * cos**2 + 2 * xy * cos * sin + yy * sin**2 < 1 / MIN_FIX

    def search(self, walls: Walls, rays: Rays, external: Pose, wide: bool) -> Pose:
        """The best fit near the pose that the robot's localiser gives."""
        points = _points(rays)
        sides = (0, -1, 1) if wide else (0,)
        best, best_score = external, -math.inf
        for right, up, turn in product(sides, repeat=3):
            pose = (
                external[0] + right * SEARCH_STEP,
                external[1] + up * SEARCH_STEP,
                external[2] + turn * SEARCH_TURN,
            )
            for tolerance in COARSE_TO_FINE:
                pose, _ = self._step(walls, points, pose, external, tolerance)
            # Of two fits that are about as good, the nearer wins.
            handicap = 0.2 * len(points) * math.dist(pose[:2], external[:2])
            score = self.agreement(walls, rays, pose).score - handicap
            if score > best_score:
                best, best_score = pose, score
        return best

    def misses(self, walls: Walls, rays: Rays, pose: Pose) -> np.ndarray:
        """How far the scan's samples lie before the face of a wall, within ±THROUGH."""
        misses = walls.distances(pose, rays.sample_ends) + self.depth
        return np.minimum(np.maximum(misses, -THROUGH), THROUGH)

    def agreement(self, walls: Walls, rays: Rays, pose: Pose) -> Agreement:
        return self.agreement_of(
            rays,
            walls.distances(pose, rays.ends),
            walls.expected_ranges(pose, rays.eye, rays.ends, rays.lengths),
        )

    def agreement_of(self, rays: Rays, distances: np.ndarray, expected: np.ndarray) -> Agreement:
        misses = np.abs(distances.take(rays.samples) + self.depth)
        is_off_wall = misses >= TOLERANCE
        is_through = (rays.lengths > expected + THROUGH).take(rays.samples) & is_off_wall
        is_near = (misses < THROUGH) & is_off_wall & ~is_through
        counts = (int(np.count_nonzero(each)) for each in (~is_off_wall, is_near, is_through))
        return Agreement(*counts)

    def _step(
        self, walls: Walls, points: np.ndarray, pose: Pose, external: Pose, tolerance: float
    ) -> tuple[Pose, np.ndarray]:
        sums = walls.fit(pose, points, self.depth, tolerance)
        weight = LOCALISER_WEIGHT
        if sums[4, 4] < max(MIN_HITS, MIN_HIT_SHARE * len(points)):
            sums[:], weight = 0, LOCALISER_ALONE
        to_external = (external[0] - pose[0], external[1] - pose[1], wrap(external[2] - pose[2]))
        stiffness = sums[:3, :3] + (ODOMETRY_WEIGHT + weight) * AXES
        pull = weight * AXES.dot(to_external) - sums[:3, 3]
        x, y, yaw = (np.linalg.solve(stiffness, pull) + pose).tolist()
        return (x, y, yaw), sums


def _points(rays: Rays) -> np.ndarray:
    points = rays.sample_ends.compress(rays.lengths.take(rays.samples) < REACH, axis=0)
    return points[:: len(points) // MAX_POINTS + 1]
