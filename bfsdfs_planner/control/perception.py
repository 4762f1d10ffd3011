"""What the robot knows of its pose and its surroundings, and whether that can be trusted."""

import math
from dataclasses import replace

import numpy as np

from ..model.geometry import Pose, placed
from ..model.gridmap import GridMap
from ..model.robot import Robot
from ..settings import Settings, robot_of
from ..support.options import Options
from ..support.reasons import Reason
from .body import body_of
from .contact import Contact, StallDetector, Switch
from .drive import ClockMismatch, Hindrance, Velocity
from .localiser import Localiser
from .odometry import Odometry
from .poses import compose, step_between
from .robot_state import RobotState
from .scan import FAR, Rays, Scan, rays_of
from .scan_motion import SlipDetector, TimingFit
from .scanner_health import ScannerHealth
from .surroundings import RANGE, Surroundings

SENSOR_TIMEOUT = 0.5  # seconds
CORRECTION_TIMEOUT = 10.0  # seconds for which the robot drives on odometry alone
SLOWEST_SCANS = 1.0  # seconds between scans, beyond which they are stale rather than slow
ODOMETRY_DRIFT = 0.05  # metres by which the body may stray for each metre that it moves
LATELY = 0.5  # seconds
STILL = 0.003  # metres or radians in that time, that are no motion


class Perception:
    """Give it odometry, the localiser's corrections and scans as they come."""

    def __init__(self) -> None:
        self.sensor_timeout, self.use_scan = SENSOR_TIMEOUT, True
        self.has_cliff_sensor = False  # the follower then drives slowly enough to stop for it
        self._body = body_of(replace(robot_of(Options()), radius=0.0))
        self._margin, self._occupied_threshold = Settings.safety_margin, Settings.occupied_threshold
        self._map: GridMap | None = None
        self._lags: dict[str, tuple[float, float]] = {}  # of each source's newest stamp, and when

        self.odometry, self.localiser = Odometry(), Localiser()
        self._corrected_at, self._moved_at_fix = -math.inf, 0.0

        self.surroundings = Surroundings(self.odometry)
        self._timing, self._health = TimingFit(), ScannerHealth()
        self.scan_period, self._scan_arrived_at = 0.0, -math.inf
        self._last_scan: Scan | None = None
        self._scan_trouble: Hindrance | None = Hindrance.STALE_SCAN

        self.contact: Contact | None = None  # the latest
        self.way_to_contact: list[Pose] = []  # in the odom frame
        self._bumper, self._cliff = Switch(), Switch()
        self._stall, self._slip = StallDetector(), SlipDetector()
        self._command: Velocity = (0.0, 0.0)  # the latest that was to move the robot
        self._commanded_at = -math.inf

    def use(self, robot: Robot, occupied_threshold: int) -> None:
        """The threshold says which cells of the map are walls."""
        self._margin, self._occupied_threshold = robot.safety_margin, occupied_threshold
        self.set_robot(robot)
        if self._map:
            self.set_map(self._map)

    def set_robot(self, robot: Robot) -> None:
        """Echoes from inside the robot are ignored. Those already marked would seem to block it."""
        self._body = body_of(robot)
        if self.odometry.pose:
            self.surroundings.forget_within(self.odometry.pose, self._body)

    def set_map(self, grid_map: GridMap) -> None:
        self._map = grid_map
        has_walls_at_1 = grid_map.cells.max() == 1
        self.localiser.set_map(grid_map, 1 if has_walls_at_1 else self._occupied_threshold)

    def add_odometry(self, pose: Pose, time: float, now: float | None = None) -> None:
        """`time` is the pose's stamp, and `now` when it arrived, if that is known."""
        if now is not None and time != self.odometry.time:
            self._lags["odometry"] = (now - time, now)
        if not self.odometry.add(pose, time):
            self.localiser.reset()
            self._health.forget_places()
            self._stall = StallDetector()
            self.surroundings, self._slip = Surroundings(self.odometry), SlipDetector()
            self._scan_trouble = Hindrance.STALE_SCAN

    def add_correction(self, odom_on_map: Pose, time: float) -> None:
        """The transform from the map to the odom frame, and its stamp."""
        if not self.odometry.pose:
            return
        self.localiser.add_correction(odom_on_map, self.odometry.pose, self.odometry.time)
        if time != self._corrected_at:
            self._lags["localiser's pose"] = (self.odometry.time - time, self.odometry.time)
            self._corrected_at, self._moved_at_fix = time, self._moved()
            fix = compose(odom_on_map, self.odometry.pose)
            if not self.use_scan and self._slip.is_slipping_by_fix(fix, self.odometry.pose):
                self.localiser.reset()  # to the fix, as odometry has run on
                self._feel(Hindrance.STALLED, self.odometry.time)

    def add_command(self, velocity: Velocity, seconds: float, now: float, latency: float) -> None:
        """The velocity that the robot has been told to keep for the last so many seconds."""
        if any(velocity):
            self._command, self._commanded_at = velocity, now
        self._stall.add_command(velocity, seconds, now + latency)
        if self.odometry.pose and self._stall.has_stalled(self.odometry.pose, self.odometry.time):
            self._stall = StallDetector()
            self._feel(Hindrance.STALLED, now)

    def set_bumper(self, is_pressed: bool, now: float) -> None:
        if self._bumper.set(is_pressed, now):
            self._feel(Hindrance.BUMPED, now)

    def set_cliff(self, is_over_drop: bool, now: float) -> None:
        if self._cliff.set(is_over_drop, now):
            self._feel(Hindrance.CLIFF, now)

    def add_scan(self, scan: Scan, now: float) -> None:
        if not self.use_scan:
            return
        last, self._last_scan = self._last_scan, scan
        if last and scan.time != last.time:
            self._lags["scan"] = (now - scan.time, now)
        if last and 0 < scan.time - last.time <= SLOWEST_SCANS:
            self.scan_period += (scan.time - last.time - self.scan_period) / 2
        self._scan_arrived_at = now
        is_late = abs(now - scan.time) > self.sensor_timeout + max(self.scan_period, scan.duration)
        if is_late or self.pose(now) is None or scan.time <= self.odometry.jumped_at:
            self._scan_trouble = Hindrance.STALE_SCAN
            return
        self._timing.add(scan, last, self.odometry, now)
        rays = rays_of(scan, self._timing.timing, self.odometry, self._body)
        if self._health.is_frozen(scan, last, rays):
            self._scan_trouble = Hindrance.FROZEN_SCAN
            return
        self._scan_trouble = self._take_in(scan, rays, now)
        if self._slip.is_slipping(rays):
            self._feel(Hindrance.STALLED, now)

    @property
    def correction(self) -> Pose:
        """The pose of the odom frame on the map."""
        return self.localiser.correction

    @property
    def pressed(self) -> Hindrance | None:
        """A bumper or a cliff sensor that is on."""
        if self._cliff.is_on:
            return Hindrance.OVER_A_DROP
        return Hindrance.BUMPER_PRESSED if self._bumper.is_on else None

    @property
    def scan_range(self) -> float:
        return min(self._last_scan.range_max, FAR) if self._last_scan else 0.0

    def pose(self, now: float) -> Pose | None:
        """The robot's pose on the map; None while that is unknown or stale."""
        pose = self.odometry.pose
        if pose is None or abs(now - self.odometry.time) > self.sensor_timeout:
            return None
        if abs(now - self._corrected_at) > CORRECTION_TIMEOUT:
            return None
        return compose(self.correction, pose)

    def trouble(self, now: float) -> Reason | None:
        """Why the robot must not move now; None if it may."""
        if abs(now - self.odometry.time) > self.sensor_timeout:
            return self._wrong_clock("odometry", now) or Hindrance.STALE_POSE
        if self.pose(now) is None:
            stale = Hindrance.STALE_POSE if self.use_scan else Hindrance.NO_FIX
            return self._wrong_clock("localiser's pose", now) or stale
        if self.use_scan:
            is_overdue = abs(now - self._scan_arrived_at) > max(
                self.sensor_timeout, 2 * self.scan_period
            )
            if is_overdue or self._scan_trouble is Hindrance.STALE_SCAN:
                return self._wrong_clock("scan", now) or Hindrance.STALE_SCAN
        elif self._has_outrun_fix(now):
            return Hindrance.NO_FIX
        if self.localiser.is_in_doubt:
            return Hindrance.JUMPED_POSE
        return self._scan_trouble if self.use_scan else None

    def state(self, now: float) -> RobotState:
        pose, localiser, surroundings = self.pose(now), self.localiser, self.surroundings
        return RobotState(
            trouble=self.trouble(now),
            pose=pose,
            is_pose_in_doubt=localiser.is_in_doubt,
            correction=self.correction,
            sideways_error=localiser.sideways_error(pose[2]) if pose else 0.0,
            localiser_error=localiser.wander.error,
            scan_range=self.scan_range,
            field_of_view=self._health.field_of_view,
            sees_behind=self._health.sees_behind,
            contact=self.contact,
            pressed=self.pressed,
            view=surroundings.view,
            obstacles=surroundings.obstacles,
            newly_unmapped=surroundings.newly_unmapped,
        )

    def _wrong_clock(self, source: str, now: float) -> ClockMismatch | None:
        """If the source's messages are stale although they keep coming."""
        lag, heard_at = self._lags.get(source, (0.0, now))
        is_wrong = abs(lag) > self.sensor_timeout and abs(now - heard_at) <= SLOWEST_SCANS
        return ClockMismatch(source, lag) if is_wrong else None

    def _moved(self) -> float:
        """The most that any part of the body has moved in all."""
        return self.odometry.distance + self._body.radius * self.odometry.rotation

    def _has_outrun_fix(self, now: float) -> bool:
        """Whether odometry alone may have used up a good part of the safety margin."""
        drift = ODOMETRY_DRIFT * (self._moved() - self._moved_at_fix)
        is_overdue = now - self._corrected_at > self.sensor_timeout
        return is_overdue and drift > self._margin / 4

    def _feel(self, kind: Hindrance, now: float) -> None:
        """What touches a robot that stands is no part of the building, so it is not noted."""
        odometry, pose = self.odometry, self.pose(now)
        if not (pose and odometry.pose):
            return
        motion = self._command
        if abs(now - self._commanded_at) > LATELY:  # something else steers, such as Nav2
            motion = step_between(odometry.at(odometry.time - LATELY), odometry.pose)
            if max(map(abs, motion)) < STILL:
                return
        self.contact = Contact(kind, now, pose, placed(pose, self._body.leading_edge(*motion)))
        self.way_to_contact, self._stall = odometry.trail(), StallDetector()

    def _take_in(self, scan: Scan, rays: Rays, now: float) -> Hindrance | None:
        """Refine the pose and the surroundings by a scan, or say why it can't be trusted."""
        surroundings, driven = self.surroundings, self.odometry.distance
        on_map = self.localiser.add_scan(rays, now, driven)
        view = self._health.check(scan, rays, on_map, surroundings.obstacles, driven)
        if self._health.is_blind:
            return Hindrance.BLIND_SCANNER
        if self.localiser.is_lost:
            return Hindrance.WRONG_SCAN
        near = np.nonzero(rays.has_echo & (rays.lengths < RANGE))[0]
        echoes = placed(rays.pose, rays.ends.take(near, axis=0))
        surroundings.update(view, echoes, rays.on_surface[near], on_map.is_on_wall[near])
        return None
