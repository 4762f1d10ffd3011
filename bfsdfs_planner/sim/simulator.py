"""A differential-drive robot or a car, of any shape, with a laser scanner and a detector."""

import math
from collections import deque

import numpy as np

from ..control.body import body_of
from ..control.drive import Velocity, clamp, moved, toward
from ..control.poses import compose
from ..errors import StartOutsideMap
from ..model.geometry import XY, Point, Pose, checked_point, describe, placed
from ..model.gridmap import GridMap
from ..settings import robot_of
from . import people
from .building import Building
from .faults import Faults
from .localisation import Localisation
from .options import SimulatorOptions
from .scanner import Scanner

STEP = 0.025  # seconds
COMMAND_TIMEOUT = 0.5  # seconds after which a real base stops by itself
SAME_BUMP = 0.05  # metres within which touching again is still the same collision


class Simulator:
    """The robot can't pass through things. Each time that it runs into one is a collision.

    `pose` is the truth. What the robot can know is in `localisation` and `scanner`.
    """

    def __init__(self, grid_map: GridMap, start: Point, options: SimulatorOptions) -> None:
        self.time, self.collisions = 0.0, 0
        self.people: list[people.Person] = []
        seeds = np.random.SeedSequence(options.seed).spawn(4)
        self._random, self._crowd, for_pose, for_scan = map(np.random.default_rng, seeds)
        self.localisation, self.scanner = Localisation(for_pose), Scanner(for_scan)
        self.set_world(grid_map, options)
        self.place(start)

    def set_world(self, grid_map: GridMap, options: SimulatorOptions) -> None:
        self.options, self.faults = options, Faults.named(options.faults)
        self.shape = robot_of(options)
        self._body = body_of(self.shape)
        self._building = Building(grid_map, options.boxes, self.shape.radius)

    def place(self, pose: Point) -> None:
        x, y, yaw, *_ = (*checked_point(pose, "pose"), 0.0)
        if self._building.grid_map.value_at((x, y)) is None:
            raise StartOutsideMap(f"the robot can't be put at {describe(pose)}, outside the map")
        self.pose: Pose = (x, y, yaw)
        self.velocity: Velocity = (0.0, 0.0)
        self._commands: deque[tuple[float, Velocity]] = deque([(-math.inf, self.velocity)])
        self._bumped_at = (math.inf, math.inf)
        self.localisation.reset(self.pose)
        self._sense()

    def command(self, velocity: Velocity) -> None:
        if all(map(math.isfinite, velocity)):
            self._commands.append((self.time + self.options.delay, velocity))

    def advance(self, seconds: float) -> None:
        options = self.options
        noise = options.velocity_noise * self._random.standard_normal(2)
        forward_slip, turn_slip = (1 + noise).tolist()
        steps = math.ceil(seconds / STEP - 1e-9)
        for _ in range(steps):
            speed, turn = self._wanted()
            self.velocity = (
                toward(self.velocity[0], speed, options.acceleration_limit * seconds / steps),
                toward(self.velocity[1], turn, options.turn_acceleration_limit * seconds / steps),
            )
            if radius := self.shape.turning_radius:  # a car turns only as it rolls
                speed, turn = self.velocity
                self.velocity = (speed, clamp(turn, abs(speed) / radius))
            self._move(
                (self.velocity[0] * forward_slip, self.velocity[1] * turn_slip), seconds / steps
            )
        self._move_people(seconds)
        self._sense()

    def detection(self) -> XY | None:
        """The target, if it is within sensing range along a clear line."""
        options = self.options
        target, reach = options.target[:2], options.sensing_range or options.tool_width / 2
        if not target:
            return None
        eye = compose(self.pose, (*self.shape.tool_offset, 0.0))[:2]
        is_seen = math.dist(target, eye) <= reach and self._building.is_in_sight(eye, target)
        return (target[0], target[1]) if is_seen else None

    def _wanted(self) -> Velocity:
        while len(self._commands) > 1 and self._commands[1][0] <= self.time + 1e-9:
            self._commands.popleft()
        since, (speed, turn) = self._commands[0]
        if self.time - since > COMMAND_TIMEOUT:
            return 0.0, 0.0
        return clamp(speed, self.options.max_speed), clamp(turn, self.options.max_turn_rate)

    def _move(self, velocity: Velocity, seconds: float) -> None:
        here = self.pose
        is_moving = velocity[0] if self._body.is_disc else any(velocity)
        if is_moving and self._would_hit(here, moved(here, velocity, seconds)):
            self.collisions += math.dist(here[:2], self._bumped_at) > SAME_BUMP
            self._bumped_at = here[:2]
            spins = self._body.is_disc and not self.shape.turning_radius
            velocity, self.velocity = (0.0, velocity[1] * spins), (0.0, self.velocity[1] * spins)
        elif math.dist(here[:2], self._bumped_at) > SAME_BUMP:
            self._bumped_at = (math.inf, math.inf)
        self.pose = moved(here, velocity, seconds)
        self.localisation.move(velocity, seconds, self.faults)
        self.time += seconds

    def _would_hit(self, here: Pose, there: Pose) -> bool:
        """A robot that already overlaps something may still drive away from it."""
        would_hit = self._disc_would_hit if self._body.is_disc else self._footprint_would_hit
        return would_hit(here, there)

    def _footprint_would_hit(self, here: Pose, there: Pose) -> bool:
        body, building = self._body, self._building
        for person in self.people:
            if math.dist(there[:2], person.place) < body.radius + people.RADIUS:
                before, after = body.gaps_at(np.array([here, there]), np.array([person.place]))
                if after[0] < min(people.RADIUS, before[0]):
                    return True
        if building.clearance_at(there) >= body.radius:
            return False
        overlap = building.count_solid(placed(there, body.rim))
        return overlap > 0 and overlap > building.count_solid(placed(here, body.rim))

    def _disc_would_hit(self, here: Pose, there: Pose) -> bool:
        radius, building = self.shape.radius, self._building
        for person in self.people:
            gap = math.dist(there[:2], person.place)
            if gap < min(radius + people.RADIUS, math.dist(here[:2], person.place)):
                return True
        clearance = building.clearance_at(there)
        if clearance < radius and clearance < building.clearance_at(here):
            return True
        return clearance < math.dist(here[:2], there[:2]) and not building.is_passable(here, there)

    def _move_people(self, seconds: float) -> None:
        radius = self.shape.radius
        del self.people[self.faults.people :]
        if len(self.people) < self.faults.people:
            newcomer = people.person_near(self.pose, radius, self._building, self._crowd)
            self.people += [newcomer] if newcomer else []
        for person in self.people:
            person.walk(seconds, self._building, self.pose, radius)

    def _sense(self) -> None:
        self.localisation.correct(self.pose, self.time, self.options.pose_noise, self.faults)
        self.scanner.turn(self.time, self._cast, self.options, self.faults)

    def _cast(self, directions: np.ndarray) -> np.ndarray:
        directions = placed((0.0, 0.0, self.pose[2]), directions)
        ranges = self._building.ranges(self.pose, directions, self.options.scan_range)
        for person in self.people:
            person.shade(ranges, self.pose, directions)
        ranges[ranges > self.options.scan_range] = np.inf
        return ranges
