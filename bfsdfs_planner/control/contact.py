"""What the scanner can't see, and the robot feels: a bump, a drop, or wheels that get nowhere."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..model.geometry import Pose
from .body import Body
from .drive import Hindrance, Velocity, moved
from .poses import step_between

CONTACTS = (Hindrance.BUMPED, Hindrance.CLIFF, Hindrance.STALLED)

BOUNCE = 0.3  # seconds; a switch that closes again so soon has felt the same thing
STALL_TIME = 0.8  # seconds that a base may take to set off, on top of its latency
STALL_DISTANCE, STALL_TURN = 0.1, 0.4  # metres and radians asked for, before it is a stall
STALL_SHARE = 0.2  # of those, that wheels which are not blocked have turned by then
MAX_COMMANDS = 200  # that wait for odometry

RETREAT_SPEED = 0.1  # m/s, of the part of the body that moves most
SLIP = 0.005  # metres forward or back that a turn on the spot may bring
SETTLING_TIME = 0.5  # seconds in which the robot comes to a stand, before it backs off


@dataclass(frozen=True, eq=False)
class Contact:
    """Something that the robot has felt. Places are on the map."""

    kind: Hindrance  # one of CONTACTS
    time: float
    pose: Pose
    points: np.ndarray  # just outside the part of the body that was leading


class Switch:
    """A bumper or a cliff sensor."""

    def __init__(self) -> None:
        self.is_on = False
        self._opened_at = -math.inf

    def set(self, is_on: bool, now: float) -> bool:
        """Returns whether it has felt something new."""
        was_on, self.is_on = self.is_on, is_on
        if was_on and not is_on:
            self._opened_at = now
        return is_on and not was_on and abs(now - self._opened_at) > BOUNCE


class StallDetector:
    """Notices wheels that do not turn as they are told to.

    Odometry may come late, so each command is judged only by odometry that is stamped after it.
    """

    def __init__(self) -> None:
        self._commands: deque[tuple[float, Velocity, float]] = deque(maxlen=MAX_COMMANDS)
        self._driving, self._turning = _Shortfall(STALL_DISTANCE), _Shortfall(STALL_TURN)
        self._last_pose: Pose | None = None

    def add_command(self, velocity: Velocity, seconds: float, shows_at: float) -> None:
        self._commands.append((shows_at, velocity, seconds))

    def has_stalled(self, pose: Pose, stamp: float) -> bool:
        length, turn = step_between(self._last_pose or pose, pose)
        self._last_pose = pose
        self._driving.add_motion(length)
        self._turning.add_motion(turn)
        while self._commands and self._commands[0][0] <= stamp:
            _, (speed, turn_rate), seconds = self._commands.popleft()
            self._driving.add_command(speed, seconds)
            self._turning.add_command(turn_rate, seconds)
        # A base that rolls is not blocked, even if it does not steer as it should.
        if self._driving.has_just_moved:
            self._turning.reset()
        return self._driving.is_stalled or self._turning.is_stalled


class _Shortfall:
    """What has been asked of driving, or of turning, since that last got anywhere."""

    def __init__(self, limit: float) -> None:
        self._limit, self.has_just_moved = limit, False
        self.reset()

    def reset(self) -> None:
        self._asked = self._done = self._overdue_for = 0.0

    def add_motion(self, amount: float) -> None:
        self._done += amount
        self.has_just_moved = abs(self._done) > STALL_SHARE * self._limit
        if self.has_just_moved:
            self.reset()

    def add_command(self, rate: float, seconds: float) -> None:
        if not rate:
            return self.reset()
        self._asked += rate * seconds
        if abs(self._asked) > STALL_SHARE * self._limit:
            self._overdue_for += seconds

    @property
    def is_stalled(self) -> bool:
        return abs(self._asked) > self._limit and self._overdue_for > STALL_TIME


class Retreat:
    """Backs off by undoing the robot's last steps, so it needs no view of what is behind."""

    def __init__(self, trail: list[Pose], body: Body, distance: float, now: float) -> None:
        """`trail` ends where the contact was felt, in the odom frame."""
        self._body, self._way, driven = body, [trail[-1]], 0.0
        for pose in reversed(trail[:-1]):
            step = step_between(self._way[-1], pose)
            is_cusp = step[0] * driven < 0 and min(abs(step[0]), abs(driven)) > SLIP
            if distance <= 0 or is_cusp:  # beyond a cusp may lie what it last backed off from
                break
            distance -= abs(step[0]) if body.is_disc else self._size(step)
            driven += step[0]
            self._way.append(pose)
        self._starts_at = now + SETTLING_TIME
        self._steps: deque[Velocity] | None = None  # metres and radians of each that is left
        self._last_pose, self._done = trail[-1], 0.0  # how much of the first step is done

    def velocity(self, pose: Pose, now: float) -> Velocity | None:
        """None when the robot has backed off."""
        if 0 < self._starts_at - now <= SETTLING_TIME + 1e-9:
            return 0.0, 0.0
        if self._steps is None:  # the first step undoes the braking
            self._steps = deque(step_between(*pair) for pair in pairwise([pose, *self._way]))
            self._last_pose = pose
        self._done += self._size(step_between(self._last_pose, pose))
        self._last_pose = pose
        while self._steps and self._done >= self._size(self._steps[0]):
            self._done -= self._size(self._steps.popleft())
        if not self._steps:
            return None
        length, turn = self._steps[0]
        rate = RETREAT_SPEED / self._size(self._steps[0])
        return rate * length, rate * turn

    def way_ahead(self) -> np.ndarray:
        """The poses that are still to come, from the robot's own."""
        poses = [self._last_pose]
        for index, (length, turn) in enumerate(self._steps or ()):
            share = 1 - self._done / self._size((length, turn)) if index == 0 else 1
            poses.append(moved(poses[-1], (length, turn), share))
        return np.array(poses)

    def _size(self, step: Velocity) -> float:
        return abs(step[0]) + max(self._body.radius, 0.1) * abs(step[1])
