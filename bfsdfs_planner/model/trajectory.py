"""A path as a robot drives it: straight on, in curves, backward, and turning on the spot.

A pose's yaw is the heading of the body. To measure progress through a turn on the spot as well
as along a line, a heading counts as a third coordinate: a radian is as long as `ARM`.
"""

import math
from collections.abc import Sequence

import numpy as np

from . import path
from .cornering import Limits
from .geometry import Point, step_lengths, wrap
from .path import directions, heading_changes, slip_angles
from .robot import Robot
from .steering import STEERING_TIME, Steering

ARM = 0.2  # metres
SPACING, TURN_SPACING = 0.05, 0.2  # the most metres and radians between two poses
STILL = 1e-6  # metres or radians that are no motion
SLIDE = 0.12  # radians between a segment and the heading, beyond which wheels can't drive it
HAND_OVER_TIME = 0.3  # seconds that a robot stands at a change of direction
TIGHTER = 1.1  # than its turning radius, a curve is still tried


class Trajectory:
    """Close poses, and for each segment the fastest velocity that leaves time for what follows.

    `lengths` are negative in reverse, and `turns` to the right.
    """

    def __init__(self, poses: np.ndarray, limits: Limits) -> None:
        self.poses, self._limits = poses, limits
        self.lengths, self.turns = signed_lengths(poses), turns_of(poses)
        self.to_stop, self.to_straight = _left_in_run(self.lengths), _left_in_run(self.turns)
        top_speeds = np.full(len(self.lengths), limits.speed)
        self.steering: Steering | None = None
        if limits.turning_radius:
            self.steering = Steering(self.lengths, self.turns, limits)
            top_speeds = np.minimum(top_speeds, self.steering.top_speeds())
        self._least_seconds = np.maximum(
            np.abs(self.lengths) / top_speeds, np.abs(self.turns) / limits.turn_rate
        ).clip(STILL)
        seconds = np.maximum(
            _braking(self.lengths, self._least_seconds, limits.acceleration),
            _braking(self.turns, self._least_seconds, limits.turn_acceleration),
        )
        self.speeds, self.turn_rates = self.lengths / seconds, self.turns / seconds
        self._seconds = seconds

    def seconds(self) -> np.ndarray:
        """How long each segment takes, for a robot that also needs time to speed up."""
        limits, backward = self._limits, self._seconds[::-1]
        return np.maximum(
            _braking(self.lengths[::-1], backward, limits.acceleration),
            _braking(self.turns[::-1], backward, limits.turn_acceleration),
        )[::-1]


def seconds_along(poses: np.ndarray, robot: Robot) -> np.ndarray:
    """How long each segment takes, for poses whose yaw is the body's."""
    close, segments = close_poses(poses, TURN_SPACING)
    trajectory = Trajectory(close, robot.limits)
    seconds, moving = trajectory.seconds(), np.flatnonzero(trajectory.lengths)
    reversals = moving[1:][np.diff(np.sign(trajectory.lengths[moving])) != 0]
    seconds[reversals] += HAND_OVER_TIME + STEERING_TIME * (robot.turning_radius > 0)
    return np.bincount(segments, seconds, len(poses) - 1)


def signed_lengths(poses: np.ndarray) -> np.ndarray:
    return step_lengths(poses) * directions(poses)


def turns_of(poses: np.ndarray) -> np.ndarray:
    turns = heading_changes(poses)
    return turns * (np.abs(turns) > STILL)


def is_drivable(poses: np.ndarray, robot: Robot) -> bool:
    """Whether the yaws are headings at which the robot can drive the path, or nearly so."""
    lengths = step_lengths(poses)
    slides = np.abs(slip_angles(poses)[lengths > STILL])
    if robot.allow_reverse and not robot.is_round:
        slides = np.minimum(slides, math.pi - slides)
    least_lengths = np.abs(heading_changes(poses)) * robot.turning_radius
    return bool((slides <= SLIDE).all() and (least_lengths <= TIGHTER * lengths + 1e-4).all())


def close_poses(poses: np.ndarray, turn_spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Poses as a driver needs them, and for each new segment the old one that it is part of."""
    return path.subdivided(poses, SPACING, turn_spacing, along_arcs=False)


subdivided = close_poses


def left_of_segment(pose: Point, start: Sequence[float], end: Sequence[float]) -> float:
    """How far a pose is from passing the end of a segment; negative once it has."""
    dx, dy, turn = end[0] - start[0], end[1] - start[1], ARM * wrap(end[2] - start[2])
    left = dx * (end[0] - pose[0]) + dy * (end[1] - pose[1]) + turn * ARM * wrap(end[2] - pose[2])
    return left / (math.hypot(dx, dy, turn) + 1e-12)


def gap_between(a: Point, b: Point) -> float:
    return math.hypot(a[0] - b[0], a[1] - b[1], ARM * wrap(a[2] - b[2]))


def _left_in_run(steps: np.ndarray) -> np.ndarray:
    """How much more of the same sign follows each step, before the motion stops or reverses."""
    done = np.cumsum(np.abs(steps))
    is_last = np.diff(np.sign(steps), append=np.inf) != 0
    return np.minimum.accumulate(np.where(is_last, done, np.inf)[::-1])[::-1] - done


def _braking(steps: np.ndarray, seconds: np.ndarray, acceleration: float) -> np.ndarray:
    """The steps' times, made longer where the robot has to slow for later ones.

    Braking over a distance d lowers the square of the speed by 2 a d.
    """
    sizes = np.abs(steps)
    stopping = 2 * acceleration * (_left_in_run(steps) + sizes / 2)
    squared = np.minimum((sizes / seconds) ** 2, stopping)
    braked = 2 * acceleration * (np.cumsum(sizes) - sizes / 2)
    squared = np.minimum.accumulate((squared + braked)[::-1])[::-1] - braked
    return np.maximum(seconds, sizes / np.sqrt(squared.clip(STILL**2)))
