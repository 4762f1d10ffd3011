"""A differential-drive robot or a car, of any shape, with its sensors and its battery."""

import math
from collections import deque
from functools import partial

import numpy as np

from ..control.body import body_of
from ..control.drive import Velocity, clamp, moved, toward
from ..control.poses import compose, differ
from ..errors import StartOutsideMap
from ..model.geometry import XY, Point, Pose, checked_point, describe
from ..model.gridmap import GridMap
from ..settings import robot_of
from .building import Person
from .dock import Battery, Dock, Manoeuvre
from .environment import Environment, Touch
from .faults import Faults
from .localisation import Localisation
from .options import SimulatorOptions
from .scanner import SCANNERS, Scanner

COMMAND_TIMEOUT = 0.5  # seconds after which a real base stops by itself
SAME_BUMP = 0.05  # metres within which touching again is still the same collision
BUMPER_TRAVEL = (0.01, 0.2)  # metres or radians that the robot moves until its bumper is free
ORIGIN = np.zeros((1, 2))


class Simulator:
    """One robot. It can't pass through things, and counts each time that it runs into one.

    `pose` is the truth, as are these counts:
    - `collisions`, with people, robots, and anything that the map or a scan shows;
    - `bumps`, into things that only a touch can find;
    - `brinks`, at which its front was over a drop, and `falls`, after which it moves no more.

    What the robot can know is in `localisation`, `scanner`, `bumper`, `cliff` and `battery`.
    """

    def __init__(
        self,
        grid_map: GridMap,
        start: Point,
        options: SimulatorOptions,
        environment: Environment | None = None,
    ) -> None:
        """Given another robot's `environment`, it joins that, with the things that stand there."""
        self.collisions = self.bumps = self.brinks = self.falls = 0
        place_in_world = [len(environment.robots)] if environment else []
        seeds = np.random.SeedSequence([options.seed, *place_in_world]).spawn(4)
        self._random, for_people, for_pose, for_scan = map(np.random.default_rng, seeds)
        self.environment = environment or Environment(for_people)
        self.localisation, self.battery = Localisation(for_pose), Battery()
        self.scanner = Scanner(for_scan, partial(self.environment.ranges, self))
        self.dock: Dock | None = None
        self.pose = _checked_pose(start, grid_map)
        self._slip = (1.0, 1.0)
        self._equip(options)
        self.environment.robots.append(self)
        standing = environment.things if environment else []
        self.environment.furnish(grid_map, standing + options.all_things)
        self.place(start)

    @property
    def time(self) -> float:
        return self.environment.time

    @property
    def people(self) -> list[Person]:
        return self.environment.people

    @property
    def bumper(self) -> bool:
        """Whether it is pressed. It goes round the front half of the body."""
        return self.options.contact_sensors and self._pressed_at is not None

    @property
    def cliff(self) -> bool:
        """Whether a cliff sensor, along the front half of the body, is over a drop."""
        return self.options.contact_sensors and self._is_at_brink

    @property
    def is_charging(self) -> bool:
        return self.dock is not None and self.dock.is_charging

    def set_world(self, grid_map: GridMap, options: SimulatorOptions) -> None:
        """Change this robot, and the building and its things for all robots."""
        self._equip(options)
        self.environment.furnish(grid_map, options.all_things)

    def place(self, pose: Point) -> None:
        self.pose = _checked_pose(pose, self.environment.grid_map)
        self.velocity: Velocity = (0.0, 0.0)
        self._commands: deque[tuple[float, Velocity]] = deque([(-math.inf, self.velocity)])
        self._touched_at = (math.inf, math.inf)
        self._pressed_at: Pose | None = None
        self._is_at_brink = self._has_fallen = False
        self.localisation.reset(self.pose)
        self.scanner.start_afresh()
        self.sense()

    def command(self, velocity: Velocity) -> None:
        if all(map(math.isfinite, velocity)):
            self._commands.append((self.time + self.options.delay, velocity))

    def advance(self, seconds: float) -> None:
        """Let time pass, for everyone in the environment."""
        self.environment.advance(seconds)

    def detection(self) -> XY | None:
        """The target, if it is within sensing range along a clear line."""
        options = self.options
        if not options.target:
            return None
        target = (options.target[0], options.target[1])
        eye = compose(self.pose, (*self.shape.tool_offset, 0.0))[:2]
        is_near = math.dist(target, eye) <= (options.sensing_range or options.tool_width / 2)
        return target if is_near and self.environment.is_in_sight(eye, target) else None

    def _equip(self, options: SimulatorOptions) -> None:
        self.options, self.faults = options, Faults.named(options.faults)
        self.shape = robot_of(options)
        self.body = body_of(self.shape)
        self._front = self.body.rim[self.body.rim[:, 0] >= 0]
        self.scanner.fit(SCANNERS.get(options.scanner), options.scan_range, options.scan_noise)
        dock = self.dock
        if not options.dock:
            self.dock = None
        elif not dock or (dock.pose, dock.docks_itself) != (options.dock, options.docks_itself):
            x, y, yaw = options.dock
            self.dock = Dock((x, y, yaw), options.docks_itself, self.pose)

    # The environment calls these as time passes

    def draw_slip(self) -> None:
        forward, turn = (1 + self.options.velocity_noise * self._random.standard_normal(2)).tolist()
        self._slip = (forward, turn)

    def move(self, seconds: float) -> None:
        options, (speed, turn) = self.options, self._wanted(seconds)
        speed = toward(self.velocity[0], speed, options.acceleration_limit * seconds)
        turn = toward(self.velocity[1], turn, options.turn_acceleration_limit * seconds)
        if radius := self.shape.turning_radius:  # a car turns only as it rolls
            turn = clamp(turn, abs(speed) / radius)
        self.velocity = (speed, turn)
        wheels = motion = (speed * self._slip[0], turn * self._slip[1])
        if self._runs_into_something(motion, seconds):
            can_spin = self.body.is_disc and not radius
            motion = (0.0, motion[1] * can_spin)
            if not self.faults.wheels_spin:
                wheels, self.velocity = motion, (0.0, turn * can_spin)
        self.pose = moved(self.pose, motion, seconds)
        self.localisation.move(wheels, seconds, self.faults)
        if self.dock:
            self.dock.update(self.pose, self.faults.failed_dockings)
        if options.battery_life:
            self.battery.run(seconds / options.battery_life, any(wheels), self.is_charging)

    def sense(self) -> None:
        self.localisation.correct(self.pose, self.time, self.options.pose_noise, self.faults)
        model = self.scanner.model
        if model and model.sleeps_on_dock and self.is_charging and self.options.docks_itself:
            self.scanner.start_afresh()
        else:
            self.scanner.turn(self.time, self.pose, self.faults)
        was_at_brink = self._is_at_brink
        self._is_at_brink = self.environment.is_over_drop(self.pose, self._front)
        self.brinks += self._is_at_brink and not was_at_brink
        if not self._has_fallen and self.environment.is_over_drop(self.pose, ORIGIN):
            self._has_fallen, self.velocity = True, (0.0, 0.0)
            self.falls += 1

    def _wanted(self, seconds: float) -> Velocity:
        while len(self._commands) > 1 and self._commands[1][0] <= self.time + 1e-9:
            self._commands.popleft()
        since, (speed, turn) = self._commands[0]
        if self.dock and self.dock.manoeuvre is not Manoeuvre.NONE:
            speed, turn = self.dock.steer(self.pose, seconds)
        elif self.time - since > COMMAND_TIMEOUT:
            return 0.0, 0.0
        if self._has_fallen or not self.battery.share:
            return 0.0, 0.0
        return clamp(speed, self.options.max_speed), clamp(turn, self.options.max_turn_rate)

    def _runs_into_something(self, velocity: Velocity, seconds: float) -> bool:
        """Whether this move is stopped. That is counted, and may press the bumper."""
        here, touch = self.pose, None
        if velocity[0] if self.body.is_disc else any(velocity):
            touch = self.environment.touch(self, moved(here, velocity, seconds))
        is_elsewhere = math.dist(here[:2], self._touched_at) > SAME_BUMP
        if touch:
            self.collisions += is_elsewhere and touch is Touch.AVOIDABLE
            self.bumps += is_elsewhere and touch is Touch.HIDDEN
            self._touched_at = here[:2]
            if velocity[0] >= 0:
                self._pressed_at = here
            return True
        if is_elsewhere:
            self._touched_at = (math.inf, math.inf)
        if self._pressed_at and differ(self._pressed_at, here, *BUMPER_TRAVEL):
            self._pressed_at = None
        return False


def _checked_pose(pose: Point, grid_map: GridMap) -> Pose:
    x, y, yaw, *_ = (*checked_point(pose, "pose"), 0.0)
    if grid_map.value_at((x, y)) is None:
        raise StartOutsideMap(f"the robot can't be put at {describe(pose)}, outside the map")
    return x, y, yaw
