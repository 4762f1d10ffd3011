"""Follows a path one straight leg at a time, so that it never loses its place."""

import math
from dataclasses import dataclass

import numpy as np

from ..model.geometry import Pose, step_lengths, wrap
from ..settings import Settings, shared
from ..support.options import Options, option
from .drive import Drive, Velocity, clamp, toward
from .estimate import PoseEstimate
from .guard import BLIND_AHEAD, IN_THE_WAY, guarded_radius
from .perception import SENSOR_TIMEOUT, Perception
from .poses import compose, corners_of

LOOK_AHEAD = 0.2  # metres along the leg at which the robot aims
SPOT_TURN = 0.45  # radians; with a larger error in its heading, the robot stands while it turns
DRIFT = 0.003  # metres that it may stray while it mends a smaller one
TURN_GAIN = 4.0  # rad/s for a radian of error
CREEP = 0.02  # m/s; the speed at which it reaches a corner
GO_ON = 0.04  # metres of room that a blocked robot needs, so that noise doesn't set it off
WARY = 0.08  # m/s; the least speed to which it slows beside something that may move
NEAR_ENOUGH, ALIGNED = 0.005, 0.04  # metres from a leg's end; radians from the last heading


@dataclass(frozen=True)
class RobotSettings(Options):
    """The settings that a follower needs. A mission sends those of the planner."""

    robot_radius: float = shared("robot_radius")
    safety_margin: float = shared("safety_margin")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")


@dataclass(frozen=True)
class FollowerOptions(Options):
    acceleration: float = option(0.5, "For speeding up and braking, in m/s²", (0.01, 100))
    turn_acceleration: float = option(1.5, "The same for turning, in rad/s²", (0.01, 100))
    latency: float = option(0.1, "Seconds from a command to its effect", (0, 2))
    stop_distance: float = option(0.12, "The gap kept to an obstacle on the path", (0.01, 10))
    max_deviation: float = option(0.25, "Farther than this from the path, it stops", (0.01, 10))
    sensor_timeout: float = option(
        SENSOR_TIMEOUT, "Seconds after which odometry or a scan is stale", (0.01, 60)
    )


class Follower:
    """Keep its perception fed, and call `command` at a steady rate."""

    def __init__(self, options: FollowerOptions, perception: Perception) -> None:
        self.options, self.perception = options, perception
        self.odom_in_path_frame: Pose | None = None  # for a path that is not in the map's frame
        self._estimate = PoseEstimate()
        self._measured_at = self._commanded_at = -math.inf
        self._velocity: Velocity = (0.0, 0.0)
        self.use(Settings())
        self.stop()

    def use(self, settings: Settings) -> None:
        self._robot = settings.robot
        self.perception.set_radius(self._robot.radius)

    def drive(self, poses: np.ndarray) -> None:
        """Follow poses x, y, yaw to the last, and take up its heading. No poses: stop."""
        if not len(poses):
            return self.stop()
        corners = corners_of(poses)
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

    def command(self, now: float, held: str = "") -> Velocity:
        """The velocity to send. While `held` gives a reason, the robot stands."""
        options, elapsed = self.options, min(max(now - self._commanded_at, 0), 0.2)
        odometry = self.perception.odometry
        if odometry.pose and odometry.time != self._measured_at:
            self._measured_at = odometry.time
            self._estimate.measure(odometry.pose, odometry.time)
        wanted = None
        if self._state[0] not in (Drive.IDLE, Drive.ARRIVED):
            if held := held or self.perception.trouble(now):
                self._state = (Drive.WAITING, held)
            else:
                wanted = self._steer(self._estimate.at(now + options.latency))
        speed = turn = 0.0
        if wanted:
            speed = min(wanted[0], self._velocity[0] + options.acceleration * elapsed)
            turn = toward(self._velocity[1], wanted[1], options.turn_acceleration * elapsed)
        self._velocity = (speed, turn)
        self._commanded_at = now
        self._estimate.expect(self._velocity, now + options.latency)
        return self._velocity

    def _steer(self, odom_pose: Pose) -> Velocity | None:
        """The velocity that is wanted, or None to stop at once. Sets the state."""
        needed = GO_ON if self._state[0] is Drive.BLOCKED else NEAR_ENOUGH
        self._state = (Drive.DRIVING, "")
        pose = compose(self.odom_in_path_frame or self.perception.correction, odom_pose)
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
        # Obstacles are in the odom frame. This is the robot there, as if it faced along the leg.
        leg_pose = (odom_pose[0], odom_pose[1], odom_pose[2] + heading - pose[2])
        distance = min(left, self.options.stop_distance)
        unseen = self.perception.surroundings.unseen_flank(leg_pose, self._robot.radius, distance)
        if unseen is not None:
            return self._look(wrap(unseen - odom_pose[2]))
        if speed:
            view = self.perception.surroundings.view
            if view is None or not view.sees_toward(odom_pose[2]):
                return self._blocked(BLIND_AHEAD)
            # While the robot is still turning, it may face a wall that it is about to run along.
            is_touching = abs(error) < ALIGNED and self._free_run(odom_pose) <= NEAR_ENOUGH
            if is_touching or self._room(leg_pose, left) <= min(needed, left):
                return self._blocked(IN_THE_WAY)
            speed = min(speed, self._safe_speed(odom_pose, leg_pose, left))
        return speed, self._turn_rate(error)

    def _look(self, bearing: float) -> Velocity | None:
        """Turn on the spot toward a place that the robot has to see before it goes on."""
        if abs(bearing) < ALIGNED:
            return self._blocked(BLIND_AHEAD)
        return 0.0, self._turn_rate(bearing)

    def _blocked(self, why: str) -> Velocity | None:
        self._state = (Drive.BLOCKED, why)
        return None

    def _safe_speed(self, pose: Pose, leg_pose: Pose, left: float) -> float:
        """Slow enough to stop for what it has seen, and for what may step in between scans."""
        reaction_time = 2 * self.perception.scan_period + self.options.latency
        gap = self.perception.surroundings.gap_to_unmapped(pose) - self._robot.radius
        return min(
            self._slowing_to(CREEP, self._room(leg_pose, left)),
            self._slowing_to(0, self._free_run(pose)),
            max(gap / (2 * reaction_time + 1e-9), WARY),
        )

    def _room(self, leg_pose: Pose, left: float) -> float:
        """The wall beyond a leg's end is no obstacle: the path itself turns before it."""
        room = self._free_run(leg_pose)
        return room - self.options.stop_distance if room < left else room

    def _free_run(self, pose: Pose) -> float:
        return self.perception.surroundings.free_run(pose, guarded_radius(self._robot))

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
        return min(self._robot.max_speed, 2 * self._robot.max_turn_rate * DRIFT / (error**2 + 1e-9))

    def _slowing_to(self, speed: float, distance: float) -> float:
        return math.sqrt(speed**2 + 2 * self.options.acceleration * max(distance - NEAR_ENOUGH, 0))

    def _turn_rate(self, error: float) -> float:
        braking = math.sqrt(self.options.turn_acceleration * abs(error))
        return clamp(TURN_GAIN * error, min(self._robot.max_turn_rate, braking))
