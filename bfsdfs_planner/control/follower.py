"""Drives a path, but only into space that it has just seen to be clear."""

import math
from dataclasses import dataclass

import numpy as np

from ..model.cornering import ACCELERATION, TURN_ACCELERATION, Limits
from ..model.geometry import Pose, wrap
from ..settings import Settings, shared
from ..support.options import Options, option
from .drive import Drive, Velocity, toward
from .estimate import PoseEstimate
from .guard import BLIND_AHEAD, IN_THE_WAY, free_way, guarded_radius
from .perception import SENSOR_TIMEOUT, Perception
from .poses import compose, inverse
from .tracker import ALIGNED, CREEP, Tracker
from .trajectory import (
    TURN_SPACING,
    is_drivable,
    subdivided,
    with_spot_turns,
)

TOUCHING = 0.005  # metres of room that are none
GO_ON = 0.04  # metres of room that a blocked robot needs, so that noise doesn't set it off
WARY = 0.08  # m/s; the least speed to which it slows beside something that may move
REJOINED = 0.4  # metres within which a robot that is beside its path gets back onto it


@dataclass(frozen=True)
class RobotSettings(Options):
    """The settings that a follower needs. A mission sends those of the planner."""

    robot_radius: float = shared("robot_radius")
    safety_margin: float = shared("safety_margin")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")


@dataclass(frozen=True)
class FollowerOptions(Options):
    acceleration: float = option(ACCELERATION, "For speeding up and braking, in m/s²", (0.01, 100))
    turn_acceleration: float = option(
        TURN_ACCELERATION, "The same for turning, in rad/s²", (0.01, 100)
    )
    latency: float = option(0.1, "Seconds from a command to its effect", (0, 2))
    stop_distance: float = option(0.12, "The gap kept to an obstacle on the path", (0.01, 10))
    max_deviation: float = option(0.25, "Farther than this from the path, it stops", (0.01, 10))
    sensor_timeout: float = option(
        SENSOR_TIMEOUT, "Seconds after which odometry or a scan is stale", (0.01, 60)
    )


class Follower:
    """Keep its perception fed, and call `command` at a steady rate."""

    follows_curves = True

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
        robot, options, self._last_pose = self._robot, self.options, poses[-1].tolist()
        if not is_drivable(poses, may_reverse=False):
            poses = with_spot_turns(poses)
        limits = Limits(
            robot.max_speed, robot.max_turn_rate, options.acceleration, options.turn_acceleration
        )
        self._tracker = Tracker(subdivided(poses, TURN_SPACING)[0], robot, limits)
        self._state = (Drive.DRIVING, "")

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
        wanted, fastest = None, abs(self._velocity[0]) + options.acceleration * elapsed
        if self._state[0] not in (Drive.IDLE, Drive.ARRIVED):
            if held := held or self.perception.trouble(now):
                self._state = (Drive.WAITING, held)
            else:
                wanted = self._steer(self._estimate.at(now + options.latency), fastest)
        speed = turn = 0.0
        if wanted:
            speed = wanted[0]
            turn = toward(self._velocity[1], wanted[1], options.turn_acceleration * elapsed)
        self._velocity = (speed, turn)
        self._commanded_at = now
        self._estimate.expect(self._velocity, now + options.latency)
        return self._velocity

    def _steer(self, odom_pose: Pose, fastest: float) -> Velocity | None:
        """The velocity that is wanted, or None to stop at once. Sets the state."""
        needed = GO_ON if self._state[0] is Drive.BLOCKED else TOUCHING
        self._state = (Drive.DRIVING, "")
        tracker, surroundings = self._tracker, self.perception.surroundings
        odom_frame = self.odom_in_path_frame or self.perception.correction
        pose = compose(odom_frame, odom_pose)
        tracker.locate(pose)
        if tracker.deviation > self.options.max_deviation:
            self._state = (Drive.LOST, "the robot is too far from the path")
            return None
        if tracker.is_done:
            return self._turn_at_the_end(pose)

        speed = tracker.speed()
        if speed or not tracker.is_turning_on_the_spot:
            # Obstacles are in the odom frame. This is the robot there, facing along the path.
            facing = (odom_pose[0], odom_pose[1], tracker.place[2] - odom_frame[2])
            distance = min(tracker.to_stop, self.options.stop_distance)
            unseen = surroundings.unseen_flank(facing, self._robot.radius, distance)
            if unseen is not None:
                return self._look(wrap(unseen - odom_pose[2]))
        if speed:
            if surroundings.view is None or not surroundings.view.sees_toward(odom_pose[2]):
                return self._blocked(BLIND_AHEAD)
            room = self._room(pose, inverse(odom_frame))
            straight_on = surroundings.free_run(odom_pose, guarded_radius(self._robot))
            # While the robot is still turning, it may face a wall that it is about to run along.
            is_touching = straight_on <= TOUCHING and tracker.goes_straight_on
            if is_touching or room <= needed:
                return self._blocked(IN_THE_WAY)
            speed = min(speed, fastest, self._safe_speed(odom_pose, room, straight_on))
        return tracker.velocity(speed)

    def _look(self, bearing: float) -> Velocity | None:
        """Turn on the spot toward a place that the robot has to see before it goes on."""
        if abs(bearing) < ALIGNED:
            return self._blocked(BLIND_AHEAD)
        return 0.0, self._tracker.turn_rate_for(bearing)

    def _blocked(self, why: str) -> Velocity | None:
        self._state = (Drive.BLOCKED, why)
        return None

    def _safe_speed(self, pose: Pose, room: float, straight_on: float) -> float:
        """Slow enough to stop for what it has seen, and for what may step in between scans."""
        reaction_time = 2 * self.perception.scan_period + self.options.latency
        gap = self.perception.surroundings.gap_to_unmapped(pose) - self._robot.radius
        return min(
            self._tracker.slowing_to(CREEP, room),
            self._tracker.slowing_to(0, straight_on - TOUCHING),
            max(gap / (2 * reaction_time + 1e-9), WARY),
        )

    def _room(self, pose: Pose, to_odom: Pose) -> float:
        """How far the robot may go on, along the way that it will really take."""
        options, robot, place = self.options, self._robot, self._tracker.place
        horizon = options.stop_distance + GO_ON + robot.max_speed**2 / (2 * options.acceleration)
        dx, dy, way = pose[0] - place[0], pose[1] - place[1], [compose(to_odom, pose)]
        for x, y, yaw in self._tracker.way_ahead(horizon):
            off = max(1 - math.dist((x, y), place[:2]) / REJOINED, 0)
            way.append(compose(to_odom, (x + off * dx, y + off * dy, yaw)))
        return free_way(self.perception.surroundings, way, robot) - options.stop_distance

    def _turn_at_the_end(self, pose: Pose) -> Velocity | None:
        error = wrap(self._last_pose[2] - pose[2])
        if abs(error) > ALIGNED:
            return 0.0, self._tracker.turn_rate_for(error)
        self._state = (Drive.ARRIVED, "")
        return None
