"""Drives a path, but only into space that it has just seen to be clear."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..model.cornering import ACCELERATION, TURN_ACCELERATION
from ..model.geometry import Pose, placed, wrap
from ..model.trajectory import FOR_THE_PATH, STEERING_TIME, TURN_SPACING, close_poses, is_drivable
from ..settings import Settings, robot_of, shared
from ..support.options import Options, option
from ..support.reasons import Reason
from .body import body_of
from .contact import CONTACTS, Contact, Retreat
from .drive import Drive, DriveReport, Hindrance, Velocity, toward
from .guard import (
    Passage,
    blindness,
    checked_turn,
    free_way,
    guarded_radius,
    room_to_turn,
    swings_into_something,
)
from .odometry import PosePredictor
from .perception import SENSOR_TIMEOUT, Perception
from .poses import compose, inverse, with_spot_turns
from .robot_state import RobotState
from .tracker import ALIGNED, CREEP, Tracker

TOUCHING = 0.005  # metres of room that are none
GO_ON = 0.04  # metres of room that a blocked robot needs, so that noise doesn't set it off
WARY = 0.08  # m/s; the least speed to which it slows beside something that may move
SQUEEZING = 0.07  # m/s, of the part of a body that moves most, through a tight gap
GENTLY = 0.6  # the share of turn_acceleration with which a body plans to end a turn
REJOINED = 0.4  # metres within which a robot that is beside its path gets back onto it
BRAKING_DISTANCE = 0.5  # metres; a robot that has stopped for a contact is nearer to it
RETEST_DISTANCE = 0.5  # metres between two turns that test the scanner
SENSING_TIME = 0.1  # seconds from a drop under the cliff sensor to the next command
ASKEW = 0.8  # radians off the path's heading, beyond which a car can't steer back onto it


@dataclass(frozen=True)
class RobotSettings(Options):
    """The settings that a follower needs. A mission sends those of the planner."""

    robot_radius: float = shared("robot_radius")
    footprint: str = shared("footprint")
    turning_radius: float = shared("turning_radius")
    allow_reverse: bool = shared("allow_reverse")
    tool_offset_x: float = shared("tool_offset_x")
    tool_offset_y: float = shared("tool_offset_y")
    safety_margin: float = shared("safety_margin")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")
    occupied_threshold: int = shared("occupied_threshold")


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
    use_scan: bool = option(
        True, "False drives by the map and the pose alone, for a robot that has no scanner"
    )


class Follower:
    """Keep its perception fed, and call `command` at a steady rate."""

    follows_curves = True

    def __init__(self, options: FollowerOptions, perception: Perception) -> None:
        self.perception, self.options = perception, options
        self._backed_off_from: Contact | None = None
        self._retreat: tuple[Contact, Retreat] | None = None
        self.odom_in_path_frame: Pose | None = None  # for a path that is not in the map's frame
        self._tested_at = (-math.inf, 0.0)  # odometry's distance and rotation then
        self._predictor = PosePredictor()
        self._measured_at = self._commanded_at = self._set_off_at = -math.inf
        self._velocity: Velocity = (0.0, 0.0)
        self._state: DriveReport = (Drive.IDLE, Hindrance.NO_PATH)
        self.use(RobotSettings())

    @property
    def options(self) -> FollowerOptions:
        return self._options

    @options.setter
    def options(self, options: FollowerOptions) -> None:
        self._options = options
        self.perception.sensor_timeout = options.sensor_timeout
        self.perception.use_scan = options.use_scan

    def use(self, settings: Settings | RobotSettings) -> None:
        self._robot = robot_of(settings)
        self.perception.use(self._robot, settings.occupied_threshold)

    def drive(self, poses: np.ndarray) -> None:
        """Follow poses x, y, yaw to the last, and take up its heading. No poses: stop."""
        if not len(poses):
            return self.stop()
        self._last_yaw = float(poses[-1, 2])
        self._prepare(poses)

    def _prepare(self, poses: np.ndarray) -> None:
        robot, self._prepared_for = self._robot, (self._robot, self.options)
        self._path = poses
        if not is_drivable(poses, robot):
            if robot.turning_radius:
                self._state = (Drive.FAILED, Hindrance.NOT_DRIVABLE)
                return
            poses = with_spot_turns(poses)
        limits = replace(
            robot.limits,
            acceleration=self._acceleration(),
            turn_acceleration=self._turn_braking(),
        )
        turn_spacing = TURN_SPACING if robot.is_round else checked_turn(robot)
        self._tracker = Tracker(close_poses(poses, turn_spacing)[0], robot, limits)
        self._state = (Drive.DRIVING, None)

    def stop(self) -> None:
        self._state, self._retreat = (Drive.IDLE, Hindrance.NO_PATH), None

    def report(self) -> DriveReport:
        return self._state

    def robot_state(self, now: float) -> RobotState:
        return self.perception.state(now)

    def command(self, now: float, held: Reason | None = None) -> Velocity:
        """The velocity to send. While `held` gives a reason, the robot stands."""
        options, elapsed = self.options, min(max(now - self._commanded_at, 0), 0.2)
        self.perception.add_command(self._velocity, elapsed, now, options.latency)
        is_over = self._state[0] in (Drive.IDLE, Drive.ARRIVED) or self._state[1] in CONTACTS
        if not is_over:
            self._adapt()
        odometry = self.perception.odometry
        if odometry.pose and odometry.time != self._measured_at:
            self._measured_at = odometry.time
            self._predictor.measure(odometry.pose, odometry.time)
        wanted, fastest = None, abs(self._velocity[0]) + self._acceleration() * elapsed
        if self.perception.has_cliff_sensor:
            fastest = min(fastest, self._cliff_speed())
        if self._robot.turning_radius and abs(now - self._set_off_at) < STEERING_TIME:
            fastest = CREEP
        if not is_over and self._state[0] is not Drive.FAILED:
            if held := held or self.perception.trouble(now):
                self._state = (Drive.WAITING, held)
            elif contact := self._new_contact():
                wanted = self._back_off(contact, now)
            elif pressed := self.perception.pressed:
                self._state = (Drive.WAITING, pressed)
            else:
                wanted = self._steer(self._predictor.at(now + options.latency), fastest)
        speed = turn = 0.0
        if wanted:
            speed = wanted[0]
            turn = toward(self._velocity[1], wanted[1], options.turn_acceleration * elapsed)
        if speed * self._velocity[0] <= 0:
            self._set_off_at = now
        self._velocity = (speed, turn)
        self._commanded_at = now
        self._predictor.expect(self._velocity, now + options.latency)
        return self._velocity

    def _acceleration(self) -> float:
        """In a curve, a car's turn rate has to change as quickly as its speed."""
        options, radius = self.options, self._robot.turning_radius or math.inf
        return min(options.acceleration, FOR_THE_PATH * options.turn_acceleration * radius)

    def _turn_braking(self) -> float:
        """A body that overshoots a turn swings its ends toward the walls. So it brakes gently."""
        robot, options = self._robot, self.options
        if robot.is_round or robot.turning_radius:
            return options.turn_acceleration
        return min(
            GENTLY * options.turn_acceleration, options.acceleration / max(robot.radius, 0.1)
        )

    def _adapt(self) -> None:
        """Settings may change on the way, or arrive just after the path that they are for."""
        if self._prepared_for != (self._robot, self.options):
            is_under_way = self._state[0] is not Drive.FAILED and self._tracker.has_begun
            self._prepare(self._tracker.rest() if is_under_way else self._path)

    def _new_contact(self) -> Contact | None:
        """The contact that the robot has yet to back off from, if there is one."""
        perception = self.perception
        contact, pose = perception.contact, perception.odometry.pose
        if not (contact and pose) or contact is self._backed_off_from:
            return None
        is_still_there = math.dist(pose[:2], perception.way_to_contact[-1][:2]) < BRAKING_DISTANCE
        if not (self._retreat or is_still_there):  # someone has driven it away since
            self._backed_off_from = contact
            return None
        return contact

    def _back_off(self, contact: Contact, now: float) -> Velocity | None:
        """Afterwards the robot is blocked until it gets a new path."""
        perception, robot = self.perception, self._robot
        if not self._retreat:
            distance = self.options.stop_distance + room_to_turn(robot)
            way = perception.way_to_contact
            self._retreat = contact, Retreat(way, body_of(robot), distance, now)
        cause, retreat = self._retreat
        assert perception.odometry.pose
        velocity = retreat.velocity(perception.odometry.pose, now)
        room = Passage(perception.surroundings, retreat.way_ahead(), robot).free_length()
        if velocity and room > GO_ON and cause is contact:
            self._state = (Drive.WAITING, Hindrance.BACKING_OFF)
            return velocity if any(velocity) else None
        self._backed_off_from, self._retreat = contact, None
        return self._blocked(contact.kind)

    def _steer(self, odom_pose: Pose, fastest: float) -> Velocity | None:
        """The velocity that is wanted, or None to stop at once. Sets the state."""
        needed = GO_ON if self._state[0] is Drive.BLOCKED else TOUCHING
        self._state = (Drive.DRIVING, None)
        tracker, is_car = self._tracker, self._robot.turning_radius > 0
        odom_frame = self.odom_in_path_frame or self.perception.correction
        pose = compose(odom_frame, odom_pose)
        tracker.locate(pose)
        is_askew = is_car and abs(wrap(tracker.place[2] - pose[2])) > ASKEW
        if tracker.deviation > self.options.max_deviation or is_askew:
            self._state = (Drive.LOST, Hindrance.TOO_FAR_FROM_PATH)
            return None
        if tracker.is_done and (is_car or abs(self._last_turn(pose)) <= ALIGNED):
            self._state = (Drive.ARRIVED, None)
            return None
        steer = self._steer_disc if self._robot.is_round else self._steer_body
        return steer(pose, odom_pose, inverse(odom_frame), fastest, needed)

    def _last_turn(self, pose: Pose) -> float:
        return float(wrap(self._last_yaw - pose[2]))

    def _blocked(self, why: Hindrance) -> Velocity | None:
        self._state = (Drive.BLOCKED, why)
        return None

    def _horizon(self) -> float:
        """How far along the path an obstacle has any bearing on the speed."""
        options = self.options
        return options.stop_distance + GO_ON + self._robot.max_speed**2 / (2 * self._acceleration())

    def _cliff_speed(self) -> float:
        """Slow enough to stop before the axle reaches a drop that the nose has found."""
        nose, braking = float(self._robot.outline[:, 0].max()), self.options.acceleration
        lag = braking * (self.options.latency + SENSING_TIME)
        return max(math.sqrt(lag**2 + 2 * braking * max(nose, 0)) - lag, CREEP)

    def _wary_speed(self, facing: Pose) -> float:
        """Slow enough to stop for what may step in between two scans."""
        reaction_time = 2 * self.perception.scan_period + self.options.latency
        gap = self.perception.surroundings.gap_to_unmapped(facing) - self._robot.radius
        return max(gap / (2 * reaction_time + 1e-9), WARY)

    # A round robot, which can always turn on the spot

    def _steer_disc(
        self, pose: Pose, odom_pose: Pose, to_odom: Pose, fastest: float, needed: float
    ) -> Velocity | None:
        tracker, surroundings = self._tracker, self.perception.surroundings
        if tracker.is_done:
            return 0.0, tracker.turn_rate_for(self._last_turn(pose))
        if tracker.direction:
            if not surroundings.sees_toward(odom_pose[2]):
                return self._test_scanner()
            # Obstacles are in the odom frame. This is the robot there, facing along the path.
            facing = (odom_pose[0], odom_pose[1], tracker.place[2] + to_odom[2])
            distance = min(tracker.to_stop, self.options.stop_distance)
            unseen = surroundings.unseen_flank(facing, self._robot.radius, distance)
            if unseen is not None:
                return self._look(wrap(unseen - odom_pose[2]))
        if speed := tracker.speed():
            room = self._room(pose, to_odom)
            straight_on = surroundings.free_run(odom_pose, guarded_radius(self._robot)) - TOUCHING
            # While the robot is still turning, it may face a wall that it is about to run along.
            if room <= needed or (straight_on <= 0 and tracker.goes_straight_on):
                return self._blocked(Hindrance.IN_THE_WAY)
            braking = min(tracker.slowing_to(CREEP, room), tracker.slowing_to(0, straight_on))
            speed = min(speed, fastest, braking, self._wary_speed(odom_pose))
        return tracker.velocity(speed)

    def _test_scanner(self) -> Velocity | None:
        """Turn on the spot, at most once round. If glass was to blame, echoes come back."""
        odometry = self.perception.odometry
        if odometry.distance - self._tested_at[0] > RETEST_DISTANCE:
            self._tested_at = odometry.distance, odometry.rotation
        if odometry.rotation - self._tested_at[1] > math.tau:
            return self._blocked(Hindrance.BLIND_AHEAD)
        self._state = (Drive.WAITING, Hindrance.BLIND_AHEAD)
        return 0.0, self._robot.max_turn_rate

    def _look(self, bearing: float) -> Velocity | None:
        """Turn on the spot toward a place that the robot has to see before it goes on."""
        if abs(bearing) < ALIGNED:
            return self._blocked(Hindrance.BLIND_AHEAD)
        return 0.0, self._tracker.turn_rate_for(bearing)

    def _room(self, pose: Pose, to_odom: Pose) -> float:
        """How far the robot may go on, along the way that it will really take."""
        place = self._tracker.place
        dx, dy, way = pose[0] - place[0], pose[1] - place[1], [compose(to_odom, pose)]
        for x, y, yaw in self._tracker.way_ahead(self._horizon()):
            off = max(1 - math.dist((x, y), place[:2]) / REJOINED, 0)
            way.append(compose(to_odom, (x + off * dx, y + off * dy, yaw)))
        return free_way(self.perception.surroundings, way, self._robot) - self.options.stop_distance

    # Any other robot, whose every motion can hit something

    def _steer_body(
        self, pose: Pose, odom_pose: Pose, to_odom: Pose, fastest: float, needed: float
    ) -> Velocity | None:
        robot, tracker, surroundings = self._robot, self._tracker, self.perception.surroundings
        if tracker.is_done:
            way = self._spot_turn(pose, self._last_turn(pose))
            speed, turn = 0.0, tracker.turn_rate_for(self._last_turn(pose))
        else:
            facing = (odom_pose[0], odom_pose[1], odom_pose[2] + math.pi * (tracker.direction < 0))
            way = self._way_of_body(pose)
            speed, turn = tracker.velocity(min(tracker.speed(), fastest, self._wary_speed(facing)))
        way = np.column_stack([placed(to_odom, way[:, :2]), way[:, 2] + to_odom[2]])
        if why := blindness(surroundings, way, robot, (speed > 0) - (speed < 0)):
            return self._blocked(why)
        gap_to_keep = self.options.stop_distance + room_to_turn(robot)
        passage = Passage(surroundings, way, robot)
        room = passage.free_length() - gap_to_keep
        if room <= needed or swings_into_something(surroundings, odom_pose, (speed, turn), robot):
            return self._blocked(Hindrance.IN_THE_WAY)
        fastest_part = abs(speed) + robot.radius * abs(turn)
        allowed = min(
            tracker.slowing_to(CREEP, room), tracker.slowing_to(SQUEEZING, passage.to_squeeze())
        )
        share = min(allowed / (fastest_part + 1e-9), 1)
        return share * speed, share * turn

    def _way_of_body(self, pose: Pose) -> np.ndarray:
        """The poses that the robot will really take, as it steers back onto its path."""
        robot, tracker = self._robot, self._tracker
        start = np.array([pose])
        if not robot.turning_radius and abs(tracker.error) > checked_turn(robot):
            start = self._spot_turn(pose, tracker.error)  # it all but stands until that is mended
        way = tracker.poses_ahead(self._horizon() + room_to_turn(robot), robot.radius)
        off = start[-1] - tracker.place
        off[2] = wrap(off[2])
        way += off * (1 - body_of(robot).sweep(way)[:, None] / REJOINED).clip(0)
        return np.vstack([start[:-1], way])

    def _spot_turn(self, pose: Pose, angle: float) -> np.ndarray:
        ends = np.array([pose, (pose[0], pose[1], pose[2] + angle)])
        return close_poses(ends, checked_turn(self._robot))[0]
