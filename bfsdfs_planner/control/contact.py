"""What the scanner can't see, and the robot feels: a bump, a drop, or wheels that get nowhere."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..model.geometry import Pose, wrap
from .body import Body
from .drive import Hindrance, Velocity, moved
from .poses import step_between

CONTACTS = (Hindrance.BUMPED, Hindrance.CLIFF, Hindrance.STALLED)

BOUNCE = 0.3  # seconds; a switch that closes again so soon has felt the same thing
STALL_TIME = 0.8  # seconds that a base may take to set off, on top of its latency
STALL_DISTANCE, STALL_TURN = 0.1, 0.4  # metres and radians asked for, before it is a stall
STALL_SHARE = 0.2  # of those, that wheels which are not blocked have turned by then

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
    """Notices wheels that do not turn as they are told to."""

    def __init__(self) -> None:
        self._since: Pose | None = None  # where the robot was when it last got on
        self._seconds = self._distance = self._turn = 0.0  # asked for since then

    def has_stalled(self, command: Velocity, seconds: float, pose: Pose, latency: float) -> bool:
        """`command` has held for so many seconds, and `pose` is odometry's."""
        since, (speed, turn_rate) = self._since or pose, command
        has_driven = math.dist(since[:2], pose[:2]) > STALL_SHARE * STALL_DISTANCE
        has_turned = abs(wrap(pose[2] - since[2])) > STALL_SHARE * STALL_TURN
        # A round body that is held at its front may still swivel, which gets it nowhere.
        if has_driven or (has_turned and not speed) or not any(command):
            since, self._seconds, self._distance, self._turn = pose, 0.0, 0.0, 0.0
        self._since = since
        self._seconds += seconds
        self._distance += speed * seconds
        self._turn = 0.0 if has_turned else self._turn + turn_rate * seconds
        is_overdue = abs(self._distance) > STALL_DISTANCE or abs(self._turn) > STALL_TURN
        return is_overdue and self._seconds > STALL_TIME + latency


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
