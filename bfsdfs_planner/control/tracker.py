"""Steers along a trajectory one segment at a time, so that it never loses its place."""

import math

import numpy as np

from ..model.cornering import Limits
from ..model.geometry import Pose, wrap
from ..model.robot import Robot
from ..model.trajectory import ARM, Trajectory, gap_between, left_of_segment
from .drive import Velocity, clamp

LOOK_AHEAD = 0.2  # metres along the path at which the robot aims
SPOT_TURN = 0.45  # radians; with a larger error in its heading, the robot stands while it turns
DRIFT = 0.003  # metres that it may stray while it mends a smaller one
TURN_GAIN = 4.0  # rad/s for a radian of error
SPEED_GAIN = 5.0  # m/s for a metre by which it lags in a curve
CREEP = 0.02  # m/s; the speed at which it reaches a stop
NEAR_ENOUGH, ALIGNED = 0.001, 0.04  # metres from a stop; radians from the last heading
CHORD = 0.04  # metres between the poses of the way ahead, at least


class Tracker:
    """Call `locate` with each new pose. The other methods are about that pose."""

    def __init__(self, poses: np.ndarray, robot: Robot, limits: Limits) -> None:
        self._turning_radius, self._limits = robot.turning_radius, limits
        # A long body aims farther, or its ends would swing by more than the error that it mends.
        self._look_ahead = LOOK_AHEAD if robot.is_round else max(LOOK_AHEAD, robot.radius)
        path = Trajectory(poses, limits)
        # Plain lists, because single numbers are read far faster from them than from arrays.
        self._poses, self._lengths, self._turns = (
            each.tolist() for each in (path.poses, path.lengths, path.turns)
        )
        self._speeds, self._turn_rates = np.abs(path.speeds).tolist(), path.turn_rates.tolist()
        self._to_stop, self._to_straight = path.to_stop.tolist(), path.to_straight.tolist()
        self._sizes = np.hypot(path.lengths, ARM * path.turns).tolist()
        self._steering, self._curvature = path.steering, 0.0  # of a car
        self._at, self._share = 0, 0.0  # the segment, and how much of it lies behind
        self._ahead = self._aside = 0.0  # where the robot is, as seen from `place`
        self.place: Pose = self._poses[0]  # where the robot should be
        self.error = 0.0  # radians by which it should turn, to get onto the path

    @property
    def has_begun(self) -> bool:
        return self._at > 0

    def rest(self) -> np.ndarray:
        return np.array(self._poses[self._at :])

    @property
    def is_done(self) -> bool:
        return self._at == len(self._lengths)

    @property
    def direction(self) -> int:
        """1 forward, -1 in reverse, or 0 in a turn on the spot."""
        length = self._lengths[self._at]
        return (length > 0) - (length < 0)

    @property
    def goes_straight_on(self) -> bool:
        return abs(self.error) < ALIGNED and not self._turns[self._at]

    @property
    def to_stop(self) -> float:
        """The metres to where the robot ends, turns on the spot or changes direction."""
        return self._to_stop[self._at] + (1 - self._share) * abs(self._lengths[self._at])

    @property
    def deviation(self) -> float:
        return math.hypot(self._ahead, self._aside)

    def locate(self, pose: Pose) -> None:
        while not self.is_done and self._has_passed(pose):
            self._at += 1
        x, y, yaw = self._poses[self._at]
        moving = 0.0  # from 0 in a turn on the spot to 1 on a line; negative in reverse
        if not self.is_done:
            at, size = self._at, self._sizes[self._at]
            start, end = self._poses[at : at + 2]
            self._share = share = max(1 - left_of_segment(pose, start, end) / size, 0)
            x, y = x + share * (end[0] - x), y + share * (end[1] - y)
            yaw, moving = yaw + share * self._turns[at], self._lengths[at] / size
        cos, sin, dx, dy = math.cos(yaw), math.sin(yaw), pose[0] - x, pose[1] - y
        self.place, self._ahead, self._aside = (x, y, yaw), dx * cos + dy * sin, dy * cos - dx * sin
        self.error = wrap(yaw - moving * math.atan2(self._aside, self._look_ahead) - pose[2])
        if self._steering and not self.is_done:
            self._curvature, lead = self._steering.at(self._at, self._share)
            self.error += lead

    def speed(self) -> float:
        """How fast to go, forward or backward, with nothing in the way."""
        length, limits = self._lengths[self._at], self._limits
        if self._turning_radius:  # it can't mend its heading by slowing down
            return max(min(self._planned(self._speeds), self.slowing_to(0, self.to_stop)), CREEP)
        if not length or abs(self.error) > SPOT_TURN:
            return 0.0
        lag = -self._ahead if length > 0 else self._ahead
        return min(
            max(self._planned(self._speeds) + SPEED_GAIN * lag, CREEP / 4),
            self.slowing_to(CREEP, self.to_stop + lag),
            # Turning off an error at rate w while moving at v strays by v error² / 2w.
            2 * limits.turn_rate * DRIFT / (self.error**2 + 1e-9),
            limits.speed,
        )

    def velocity(self, speed: float) -> Velocity:
        """What keeps the robot on the path, if it may go no faster than that."""
        limits = self._limits
        if self._turning_radius:
            turn = speed * self._curvature + self.turn_rate_for(self.error)
            turn = clamp(turn, speed / self._turning_radius)
        else:
            turn = self._planned_turn(speed) + self.turn_rate_for(self.error)
        speed *= min(limits.turn_rate / (abs(turn) + 1e-9), 1)  # so that the curve stays the same
        return self.direction * speed, clamp(turn, limits.turn_rate)

    def way_ahead(self, metres: float) -> list[Pose]:
        """The next poses, up to the path's end or so many metres on. A line needs only one."""
        way: list[Pose] = []
        done, last = -self._share * abs(self._lengths[self._at]), 0.0
        for index in range(self._at, len(self._lengths)):
            done += abs(self._lengths[index])
            if done >= metres or index == len(self._lengths) - 1:
                return [*way, self._poses[index + 1]]
            if (self._turns[index] or self._turns[index + 1]) and done - last >= CHORD:
                way.append(self._poses[index + 1])
                last = done
        return way

    def poses_ahead(self, metres: float, radius: float) -> np.ndarray:
        """Every pose from `place` on, until a body of that radius has moved so far or reverses."""
        end, direction = self._at, self.direction
        metres += self._share * (abs(self._lengths[end]) + radius * abs(self._turns[end]))
        while metres > 0 and end < len(self._lengths) and self._lengths[end] * direction >= 0:
            metres -= abs(self._lengths[end]) + radius * abs(self._turns[end])
            end += 1
        return np.array([self.place, *self._poses[self._at + 1 : end + 1]])

    def slowing_to(self, speed: float, distance: float) -> float:
        return math.sqrt(speed**2 + 2 * self._limits.acceleration * max(distance - NEAR_ENOUGH, 0))

    def turn_rate_for(self, error: float) -> float:
        braking = math.sqrt(self._limits.turn_acceleration * abs(error))
        return clamp(TURN_GAIN * error, min(self._limits.turn_rate, braking))

    def _has_passed(self, pose: Pose) -> bool:
        at = self._at
        start, end, *beyond = self._poses[at : at + 3]
        is_stop = not (self._to_stop[at] or self._to_straight[at])
        if left_of_segment(pose, start, end) <= (NEAR_ENOUGH if is_stop else 1e-9):
            return True
        # A robot that has cut a corner is nearer to what follows than to the corner itself.
        goes_on = beyond and self._lengths[at] * self._lengths[at + 1] >= 0
        return bool(goes_on) and gap_between(pose, beyond[0]) < gap_between(pose, end)

    def _planned_turn(self, speed: float) -> float:
        if abs(self.error) > SPOT_TURN:
            return 0.0
        at = self._at
        planned_speed, turn = self._planned(self._speeds), self._planned(self._turn_rates)
        if self._turns[at]:
            left = self._to_straight[at] + (1 - self._share) * abs(self._turns[at])
            turn = clamp(turn, math.sqrt(2 * self._limits.turn_acceleration * left))
        if self._lengths[at] and planned_speed > CREEP:
            turn *= min((speed + CREEP) / planned_speed, 1)
        return turn

    def _planned(self, rates: list[float]) -> float:
        """A rate between those of two segments. As in braking, its square changes evenly."""
        at, off_middle = self._at, self._share - 0.5
        other = min(max(at + (1 if off_middle > 0 else -1), 0), len(rates) - 1)
        size = self._sizes[at]
        weight = 2 * abs(off_middle) * size / (size + self._sizes[other])
        own, others = rates[at] * abs(rates[at]), rates[other] * abs(rates[other])
        if own * others < 0 and not self._lengths[at]:
            others = 0.0  # or a turn on the spot would come to a stand short of its end
        squared = own + weight * (others - own)
        return math.copysign(math.sqrt(abs(squared)), squared)
