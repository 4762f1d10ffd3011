"""The poses at which a search may end, for the goal that was asked for."""

import math
from collections.abc import Iterator

import numpy as np

from ..cspace.endpoints import extent, locate, refuse_if_kept_out
from ..errors import GoalOccupied, GoalOutsideMap
from ..model.geometry import Point, describe, wrap
from .ends import Ends, poses_at
from .space import BodySpace

MOVED_GOAL_COST = 10  # of each cell by which a goal is moved
MOST_GOALS = 2000
CREEP_TOLERANCE, CREEP_YAW_TOLERANCE = (
    0.1,
    0.25,
)  # metres and radians by which a car may miss its goal
LONGEST_CREEP = 1.5  # turning radii; from farther off, an S-curve meets the goal exactly
CURVATURES, LENGTHS = 21, 100  # that are tried
LENGTH_WEIGHT = 0.05  # each metre of the arc must bring the car this much nearer


def goal_choices(space: BodySpace, goal: Point, start: Point, tolerance: float) -> Iterator[Ends]:
    """The goal itself, if the robot fits there; then the places round it where it does."""
    if locate(space.cspace, goal)[1] is None:
        raise GoalOutsideMap(
            f"the goal {describe(goal)} is outside the map; {extent(space.cspace)}"
        )
    poses = poses_at(space, goal, start, away=True)
    fitting = space.checker(space.margin).fitting(poses)
    if fitting.any():
        yield Ends.at(poses[fitting])
    if moved := _fitting_poses_near(space, poses, tolerance / space.resolution):
        yield moved
    elif not fitting.any():
        refuse_if_kept_out(space.cspace, goal)
        facing = f", facing {goal[2]:.3g} rad" if len(goal) == 3 else ""
        raise GoalOccupied(
            f"the robot does not fit within {tolerance:g} m of the goal {describe(goal)}{facing}; "
            "move it to free floor, or raise goal_tolerance"
        )


def _fitting_poses_near(space: BodySpace, poses: np.ndarray, reach: float) -> Ends | None:
    point, sight = poses[0, :2], space.cspace.body_checker
    steps = np.linspace(-reach, reach, 2 * min(math.ceil(reach / space.bin_size), 20) + 1)
    offsets = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    gaps = np.hypot(*offsets.T)
    is_near = (gaps > 0) & (gaps <= reach + 1e-9)
    if sight.is_clear(point, point, 0):  # a goal is never moved through a wall
        is_near &= sight.cast_rays(point, point + offsets) >= 1
    order = np.flatnonzero(is_near)[np.argsort(gaps[is_near], kind="stable")]
    moved = (np.pad(offsets[order], ((0, 0), (0, 1)))[:, None] + poses).reshape(-1, 3)
    if not len(moved):
        return None
    fitting = np.flatnonzero(space.checker(space.margin).fitting(moved))
    if not len(fitting):
        return None
    costs = MOVED_GOAL_COST * gaps[order].repeat(len(poses))
    return Ends(moved[fitting[:MOST_GOALS]], costs[fitting[:MOST_GOALS]])


def creep_toward(
    space: BodySpace, start: Point, goal: Point, tolerance: float
) -> np.ndarray | None:
    """For a car that may not reverse, and would have to drive a circle to a goal that is near.

    The short arc, or the one pose, that ends nearest to the goal. None if that is not near enough.
    """
    robot, tolerance = space.robot, min(tolerance, CREEP_TOLERANCE) / space.resolution
    if robot.allow_reverse or not robot.turning_radius or len(start) < 3:
        return None
    here, there = space.to_cells(np.array([start, (*goal, 0)[:3]]))
    radius = space.turning_radius
    distance = math.dist(here[:2], there[:2])
    if distance > LONGEST_CREEP * radius + tolerance:
        return None

    lengths = np.tile(
        np.linspace(0, min(1.2 * distance, LONGEST_CREEP * radius), LENGTHS), CURVATURES
    )
    turns = lengths * np.linspace(-1, 1, CURVATURES).repeat(LENGTHS) / radius
    chords, middles = lengths * np.sinc(turns / math.tau), here[2] + turns / 2
    ends = here + np.column_stack([chords * np.cos(middles), chords * np.sin(middles), turns])
    gaps = np.hypot(*(ends[:, :2] - there[:2]).T)
    askew = np.abs(wrap(ends[:, 2] - there[2])) * (len(goal) == 3)
    misses = np.hypot(gaps, space.radius * askew) + LENGTH_WEIGHT * lengths

    vehicle, near = (
        space.vehicle(space.margin),
        (gaps <= tolerance) & (askew <= CREEP_YAW_TOLERANCE),
    )
    for best in np.flatnonzero(near)[np.argsort(misses[near], kind="stable")]:
        if not lengths[best]:
            return here[None]
        poses = np.array([here, ends[best]])
        if vehicle.can_drive(poses).all():
            return poses
    return None
