"""Follows a path one straight leg at a time, so that it never loses its place."""

import math
from dataclasses import dataclass

import numpy as np

from ..cspace.paths import Route
from ..model.geometry import Pose, placed, step_lengths, wrap
from ..settings import shared
from ..support.options import Options, option
from .drive import Drive, Velocity, clamp, toward
from .estimate import PoseEstimate

LOOK_AHEAD = 0.2  # metres along the leg at which the robot aims
SPOT_TURN = 0.45  # radians; with a larger error in its heading, the robot stands while it turns
DRIFT = 0.003  # metres that it may stray while it mends a smaller one
TURN_GAIN = 4.0  # rad/s for a radian of error
CREEP = 0.02  # m/s; the speed at which it reaches a corner
NEAR_ENOUGH, ALIGNED = 0.005, 0.04  # metres from a leg's end; radians from the last heading


@dataclass(frozen=True)
class FollowerOptions(Options):
    robot_radius: float = shared("robot_radius")
    safety_margin: float = shared("safety_margin")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")
    acceleration: float = option(0.5, "For speeding up and braking, in m/s²", (0.01, 100))
    turn_acceleration: float = option(1.5, "The same for turning, in rad/s²", (0.01, 100))
    latency: float = option(0.1, "Seconds from a command to its effect", (0, 2))
    stop_distance: float = option(0.12, "The gap kept to an obstacle on the path", (0.01, 10))
    max_deviation: float = option(0.25, "Farther than this from the path, it stops", (0.01, 10))
    sensor_timeout: float = option(0.5, "Seconds after which a pose or a scan is stale", (0.01, 60))


class Follower:
    """Give it poses and scans as they come, and call `command` at a steady rate."""

    def __init__(self, options: FollowerOptions) -> None:
        self.options = options
        self._estimate = PoseEstimate()
        self._located = self._scanned = self._commanded = -math.inf
        self._seen = np.empty((0, 2))
        self._velocity: Velocity = (0.0, 0.0)
        self.stop()

    def drive(self, poses: np.ndarray) -> None:
        """Follow poses x, y, yaw to the last, and take up its heading. No poses: stop."""
        if not len(poses):
            return self.stop()
        corners = Route.through(poses[:, :2]).corners().points
        steps = np.diff(corners, axis=0)
        self._corners, self._last_yaw = corners.tolist(), float(poses[-1, 2])
        self._headings = np.arctan2(steps[:, 1], steps[:, 0]).tolist()
        self._lengths = step_lengths(corners).tolist()
        self._exit_speeds = self._plan_speeds()
        self._leg, self._state = 0, (Drive.DRIVING, "")

    def stop(self) -> None:
        self._state = (Drive.IDLE, "no path")

    def report(self) -> tuple[Drive, str]:
        return self._state

    def locate(self, pose: Pose, now: float) -> None:
        self._estimate.measure(pose, now)
        self._located = now

    def see(self, points: np.ndarray, taken: float) -> None:
        """Take in a scan, as points in the robot's frame."""
        if self._estimate.pose is not None:
            self._seen, self._scanned = placed(self._estimate.at(taken), points), taken

    def command(self, now: float, held: str = "") -> Velocity:
        """The velocity to send. While `held` gives a reason, the robot stands."""
        options, elapsed = self.options, min(max(now - self._commanded, 0), 0.2)
        wanted = None
        if self._state[0] not in (Drive.IDLE, Drive.ARRIVED):
            if held := held or self._stale(now):
                self._state = (Drive.WAITING, held)
            else:
                wanted = self._steer(self._estimate.at(now + options.latency))
        speed = turn = 0.0
        if wanted:
            speed = min(wanted[0], self._velocity[0] + options.acceleration * elapsed)
            turn = toward(self._velocity[1], wanted[1], options.turn_acceleration * elapsed)
        self._velocity = (speed, turn)
        self._commanded = now
        self._estimate.expect(self._velocity, now + options.latency)
        return self._velocity

    def _stale(self, now: float) -> str:
        if abs(now - self._located) > self.options.sensor_timeout:
            return "the robot's pose is stale"
        return "the scan is stale" if abs(now - self._scanned) > self.options.sensor_timeout else ""

    def _steer(self, pose: Pose) -> Velocity | None:
        """The velocity that is wanted, or None to stop at once. Sets the state."""
        self._state = (Drive.DRIVING, "")
        while True:
            if self._leg == len(self._lengths):
                return self._turn_at_the_end(pose)
            (x, y), heading = self._corners[self._leg], self._headings[self._leg]
            cos, sin, dx, dy = math.cos(heading), math.sin(heading), pose[0] - x, pose[1] - y
            along, aside = dx * cos + dy * sin, dy * cos - dx * sin
            left = self._lengths[self._leg] - along
            if math.hypot(aside, min(along, left, 0)) > self.options.max_deviation:
                return self._lost()
            if left > NEAR_ENOUGH:
                break
            self._leg += 1

        error = wrap(heading - math.atan2(aside, LOOK_AHEAD) - pose[2])
        speed = min(self._speed_for(error), self._slowing_to(self._exit_speeds[self._leg], left))
        if speed:
            # The wall beyond a leg's end is no obstacle: the path itself turns before it.
            room = self._room(pose, heading)
            room -= self.options.stop_distance if room < left else 0
            # While the robot is still turning, it may face a wall that it is about to run along.
            facing = self._room(pose, pose[2])
            if room <= NEAR_ENOUGH or (facing <= NEAR_ENOUGH and abs(error) < ALIGNED):
                self._state = (Drive.BLOCKED, "an obstacle is in the way")
                return None
            speed = min(speed, self._slowing_to(CREEP, room), self._slowing_to(0, facing))
        return speed, self._turn_rate(error)

    def _turn_at_the_end(self, pose: Pose) -> Velocity | None:
        if math.dist(pose[:2], self._corners[-1]) > self.options.max_deviation:
            return self._lost()
        error = wrap(self._last_yaw - pose[2])
        if abs(error) > ALIGNED:
            return 0.0, self._turn_rate(error)
        self._state = (Drive.ARRIVED, "")
        return None

    def _lost(self) -> Velocity | None:
        self._state = (Drive.LOST, "the robot is too far from the path")
        return None

    def _plan_speeds(self) -> list[float]:
        """The speed at each leg's end that leaves time to slow for all later corners."""
        speeds = [CREEP] * len(self._lengths)
        for leg in reversed(range(len(speeds) - 1)):
            corner = self._speed_for(wrap(self._headings[leg + 1] - self._headings[leg]))
            speeds[leg] = max(
                min(corner, self._slowing_to(speeds[leg + 1], self._lengths[leg + 1])), CREEP
            )
        return speeds

    def _speed_for(self, error: float) -> float:
        """Turning off an error at rate w while moving at v strays by v error² / 2w."""
        if abs(error) > SPOT_TURN:
            return 0.0
        return min(
            self.options.max_speed, 2 * self.options.max_turn_rate * DRIFT / (error**2 + 1e-9)
        )

    def _slowing_to(self, speed: float, distance: float) -> float:
        return math.sqrt(speed**2 + 2 * self.options.acceleration * max(distance - NEAR_ENOUGH, 0))

    def _turn_rate(self, error: float) -> float:
        braking = math.sqrt(self.options.turn_acceleration * abs(error))
        return clamp(TURN_GAIN * error, min(self.options.max_turn_rate, braking))

    def _room(self, pose: Pose, heading: float) -> float:
        """How far the robot can go that way before it touches a point of the scan."""
        radius = self.options.robot_radius + self.options.safety_margin / 4
        ahead, aside = placed((0, 0, -heading), self._seen - pose[:2]).T
        in_way = (ahead > 0) & (np.abs(aside) < radius)
        return float(
            (ahead[in_way] - np.sqrt(radius**2 - aside[in_way] ** 2)).min(initial=math.inf)
        )
