"""A car that may not reverse, at a goal that it has almost reached.

To correct the last few centimetres, it would have to drive a whole circle. It comes as near as one
short arc takes it, or stays where it is.
"""

import math

import numpy as np

from ..model.geometry import Point, wrap
from .space import BodySpace

NEAR_ENOUGH, ALIGNED = 0.1, 0.25  # metres and radians by which it may miss its goal
LONGEST = 1.5  # turning radii; from farther off, an S-curve meets the goal exactly
CURVATURES, LENGTHS = 21, 100  # that are tried
LENGTH_WEIGHT = 0.05  # each metre of the arc must bring the car this much nearer


def creep_toward(
    space: BodySpace, start: Point, goal: Point, tolerance: float
) -> np.ndarray | None:
    """The trail that ends nearest to the goal; None if that is not near enough, or not needed."""
    robot, tolerance = space.robot, min(tolerance, NEAR_ENOUGH) / space.resolution
    if robot.allow_reverse or not robot.turning_radius or len(start) < 3:
        return None
    here, there = space.to_cells(np.array([start, (*goal, 0)[:3]]))
    radius = space.turning_radius
    distance = math.dist(here[:2], there[:2])
    if distance > LONGEST * radius + tolerance:
        return None

    lengths = np.tile(np.linspace(0, min(1.2 * distance, LONGEST * radius), LENGTHS), CURVATURES)
    turns = lengths * np.linspace(-1, 1, CURVATURES).repeat(LENGTHS) / radius
    chords, middles = lengths * np.sinc(turns / math.tau), here[2] + turns / 2
    ends = here + np.column_stack([chords * np.cos(middles), chords * np.sin(middles), turns])
    gaps = np.hypot(*(ends[:, :2] - there[:2]).T)
    askew = np.abs(wrap(ends[:, 2] - there[2])) * (len(goal) == 3)
    misses = np.hypot(gaps, space.radius * askew) + LENGTH_WEIGHT * lengths

    vehicle, near = space.vehicle(space.margin), (gaps <= tolerance) & (askew <= ALIGNED)
    for best in np.flatnonzero(near)[np.argsort(misses[near], kind="stable")]:
        if not lengths[best]:
            return here[None]
        trail = np.array([here, ends[best]])
        if vehicle.can_drive(trail).all():
            return trail
    return None
