"""A path as a robot drives it: straight on, in curves, backward, and turning on the spot.

A pose's yaw is the heading of the body. To measure progress through a turn on the spot as well
as along a line, a heading counts as a third coordinate: a radian is as long as `ARM`.
"""

import math
from collections.abc import Sequence

import numpy as np

from .cornering import Limits
from .geometry import Point, step_lengths, wrap
from .path import directions, heading_changes, slip_angles, subdivided
from .robot import Robot

ARM = 0.2  # metres
SPACING, TURN_SPACING = 0.05, 0.2  # the most metres and radians between two poses
STILL = 1e-6  # metres or radians that are no motion
SLIDE = 0.12  # radians between a segment and the heading, beyond which wheels can't drive it
HAND_OVER_TIME = 0.3  # seconds that a robot stands at a change of direction
TIGHTER = 1.1  # than its turning radius, a curve is still tried

STEERING_TIME = 0.6  # seconds in which the wheels swing from full lock to full lock
STRAY = 0.003  # metres by which spreading that largest jump takes the car off its path
FOR_THE_PATH = 0.8  # the share of the steering's speed that a path may use; the rest is feedback
WINDOW = np.linspace(-0.5, 0.5, 7)  # the places on the stretch at which the heading is sampled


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


class Steering:
    """How a car's steering follows a path, and how fast the car may go for that.

    A path's curvature jumps where a line meets an arc, or an arc another. Wheels need time to swing
    round, so the car spreads each jump evenly over a short stretch, half before it and half after.
    It slows down until the steering can keep up on that stretch.

    `lengths` and `turns` are those of the path's segments. Lengths are negative in reverse.
    """

    def __init__(self, lengths: np.ndarray, turns: np.ndarray, limits: Limits) -> None:
        self._lengths, self._turns, self._limits = lengths, turns, limits
        self._along = np.r_[0, np.abs(lengths).cumsum()]
        self._turned = np.r_[0, turns.cumsum()]
        self._largest_jump = 2 / limits.turning_radius
        # A jump j in curvature that is spread over a length l shifts the car by j l² / 24.
        self._stretch = math.sqrt(24 * STRAY / self._largest_jump)
        self._moving = moving = np.flatnonzero(lengths)
        self._is_reversal = np.diff(np.sign(lengths[moving])) != 0
        self._stops = np.r_[0, self._along[moving[1:][self._is_reversal]], self._along[-1]]

    def top_speeds(self) -> np.ndarray:
        """For each segment, the speed at which the steering keeps up with the jumps near it."""
        moving, half = self._moving, self._stretch / 2
        curvatures = self._turns[moving] / np.abs(self._lengths[moving])
        jumps = np.abs(np.diff(curvatures)) * ~self._is_reversal  # there it steers as it sets off
        places, total = self._along[moving[1:]], np.r_[0, jumps.cumsum()]
        first = np.searchsorted(places, self._along[:-1] - half)
        last = np.searchsorted(places, self._along[1:] + half)
        change_per_metre = (total[last] - total[first]) / self._stretch + 1e-9
        for_wheels = FOR_THE_PATH * self._largest_jump / STEERING_TIME / change_per_metre
        for_body = np.sqrt(FOR_THE_PATH * self._limits.turn_acceleration / change_per_metre)
        return np.minimum(for_wheels, for_body)

    def at(self, segment: int, share: float) -> tuple[float, float]:
        """The curvature to steer so far along a segment, and the turn that it is ahead by there."""
        along = self._along[segment] + share * abs(self._lengths[segment])
        to_stop = np.abs(self._stops - along).min()
        stretch = min(self._stretch, 2 * to_stop)  # it never reaches past a change of direction
        if stretch < 1e-6:
            return float(self._turns[segment] / (abs(self._lengths[segment]) + 1e-9)), 0.0
        turned = np.interp(along + stretch * WINDOW, self._along, self._turned)
        mean = (turned[:-1] + turned[1:]).mean() / 2
        return float((turned[-1] - turned[0]) / stretch), float(mean - turned[len(WINDOW) // 2])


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
    return subdivided(poses, SPACING, turn_spacing, along_arcs=False)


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
