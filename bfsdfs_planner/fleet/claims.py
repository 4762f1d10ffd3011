"""Claims on floor. A robot drives only on floor that it has claimed, and no two claims meet.

A robot counts as a disc of its `reach`: the circle round its body, and the error of its pose.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..model.robot import Robot
from .messages import STEP, Motion, Stance

POSE_ERROR = 0.1  # metres that a robot may be from where it says, or its safety margin if more
CLAIM_TIME, LEAST_CLAIM = 6.0, 2.0  # a claim is so many seconds of driving, or so many metres
LEAST_GAIN = 0.2  # metres; it is not worth setting off for less
NO_NEARER = 0.05  # metres by which a robot that is too near already may get nearer, as it leaves
SHORT_OF_THE_DOCK = 4  # points of its way
MORE_ROOM, ROOM_TIME = 0.15, 30.0  # metres and seconds; see `make_room`
SOON = 10.0  # metres along a way
BRAKING_TIME = 1.0  # seconds for which a claim outlasts its course


def reach_of(robot: Robot) -> float:
    return robot.radius + max(POSE_ERROR, robot.safety_margin)


def last_free(
    way: np.ndarray, points: np.ndarray, separation: float, may_drive_on: bool = False
) -> int:
    """The last point of a way up to which it keeps apart from some points.

    A robot that is too near to them already may drive on if that takes it no nearer or, with
    `may_drive_on`, in any case.
    """
    gaps = cdist(way, points).min(axis=1)
    is_near = gaps < separation
    first_clear = int(np.append(is_near, False).argmin())
    if first_clear and not may_drive_on and gaps[:first_clear].min() < gaps[0] - NO_NEARER:
        return 0
    is_near[:first_clear] = False
    return int(np.append(is_near, True).argmax()) - 1


class Taken(NamedTuple):
    """Floor that a robot has claimed, or that is kept for it."""

    by: "Claim"
    points: np.ndarray
    may_drive_on: bool = False  # as for `last_free`


@dataclass(eq=False)
class Claim:
    """One robot in traffic. It may drive its course up to `metres`."""

    name: str
    robot: Robot
    motion: Motion
    heard_at: float
    metres: float = -math.inf
    held_by: "Claim | None" = None  # whose floor ends this claim
    _before: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # on its last course
    _before_until: float = -math.inf
    _needs_room_until: float = -math.inf
    _to_pass: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def reach(self) -> float:
        return reach_of(self.robot) + MORE_ROOM * (self.heard_at < self._needs_room_until)

    def make_room(self, others: "Iterable[Claim]") -> None:
        """If its scanner has stopped it beside another robot, the poses are worse than is allowed.

        For a while it then keeps farther off, so that the other is asked to give way.
        """
        reach = reach_of(self.robot) + 2 * MORE_ROOM
        if any(other is not self and _meets(self.motion.body, other, reach) for other in others):
            self._needs_room_until = self.heard_at + ROOM_TIME

    @property
    def place(self) -> np.ndarray:
        return np.asarray(self.motion.body[0])

    @property
    def floor(self) -> np.ndarray:
        """The points at which the robot may be."""
        return np.vstack([self.floor_ahead, self._before])

    @property
    def floor_ahead(self) -> np.ndarray:
        """The same, once it has stopped driving any earlier course."""
        return np.vstack([self.motion.body, self.motion.way[1 : self._last + 1]])

    @property
    def way_on(self) -> np.ndarray:
        """Its way from the end of its claim."""
        return self.motion.way[self._last if self.is_under_way else 0 :]

    @property
    def _last(self) -> int:
        count = math.ceil(max(self.metres - self.motion.metres, 0) / STEP - 1e-6)
        return min(count, len(self.motion.way) - 1)

    @property
    def is_under_way(self) -> bool:
        """Whether it has yet to come to the end of its claim."""
        is_driving = self.motion.stance is Stance.DRIVING
        return is_driving and self.metres - self.motion.metres >= LEAST_GAIN

    @property
    def is_held(self) -> bool:
        """Whether it has come to the end of its claim, and wants to drive on."""
        is_driving = self.motion.stance is Stance.DRIVING
        return is_driving and self.held_by is not None and not self.is_under_way

    def is_bound_for(self, others: "list[Claim]") -> bool:
        """Whether its way soon leads to where any of them stands."""
        way = self.motion.way[: round(SOON / STEP)]
        return any(_meets(way, other, 2 * self.reach) for other in others)

    def has_yet_to_pass(self, other: "Claim") -> bool:
        """Whether it will come by where the other stands, also on its way back from a refuge."""
        return _meets(self._to_pass, other, self.reach + STEP)

    def update(self, motion: Motion, now: float) -> None:
        if now > self._before_until:
            self._before = self._before[:0]
        if motion.course != self.motion.course:
            self._before, self._before_until = self.floor, now + BRAKING_TIME
            self.metres, self.held_by = -math.inf, None
            if motion.giving_way:
                self._to_pass = np.vstack([self._to_pass, motion.way])
        if motion.stance is not Stance.BUSY and not motion.giving_way:
            self._to_pass = motion.way if motion.stance is Stance.DRIVING else motion.way[:0]
        self.motion, self.heard_at = motion, now

    def extend(self, taken: list[Taken]) -> None:
        """As far as it keeps apart from the floor that others have. It never gets shorter."""
        motion = self.motion
        ahead = motion.way[: math.ceil(self.length / STEP) + 1]
        last, self.held_by = len(ahead) - 1, None
        for other, points, may_drive_on in taken:
            if (free := last_free(ahead, points, self.reach + other.reach, may_drive_on)) < last:
                last, self.held_by = free, other
        is_to_the_end = motion.is_whole and last == len(motion.way) - 1
        if motion.run_in and not is_to_the_end:  # it must not arrive, or it would go on to dock
            last = min(last, len(motion.way) - motion.run_in - SHORT_OF_THE_DOCK)
        metres = motion.metres + last * STEP
        if is_to_the_end or metres >= max(self.metres, motion.metres) + LEAST_GAIN:
            self.metres = max(self.metres, metres + is_to_the_end * STEP)

    @property
    def length(self) -> float:
        return max(CLAIM_TIME * self.robot.max_speed, LEAST_CLAIM)

    def may_meet(self, other: "Claim") -> bool:
        """A quick test, so that only robots near each other have their floor compared."""
        farthest = self.length + other.length + self.reach + other.reach + LEAST_CLAIM
        return math.dist(self.place, other.place) < farthest


def _meets(way: np.ndarray, other: Claim, reach: float) -> bool:
    return bool((np.hypot(*(way - other.place).T) < reach + other.reach).any())
