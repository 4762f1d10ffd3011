"""The simulated world: a building, the things in it, its people and its robots."""

import math
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InvalidSetting
from ..model.geometry import XY, Pose, placed
from ..model.gridmap import GridMap
from .building import PERSON_RADIUS, Building, Person, person_near

if TYPE_CHECKING:
    from .simulator import Simulator

STEP = 0.025  # seconds

KINDS = {
    "box": "solid, and seen by the scanner",
    "gone": "free floor, whatever the map says",
    "low": "solid, but the scanner looks over it",
    "glass": "solid, but the scanner looks through it; it may lie on a wall of the map",
    "black": "solid, and gives no echo; it may lie on a wall of the map",
    "drop": "a hole in the floor, which only a cliff sensor finds",
}


class Thing(NamedTuple):
    kind: str
    box: np.ndarray  # its low and its high corner

    def holds(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        low, high = self.box
        return ((points >= low - margin) & (points <= high + margin)).all(axis=-1)


def things_in(text: str) -> list[Thing]:
    """From a list such as "low 2 1 2.3 1.4, gone 0 0 1 1"."""
    things = []
    for entry in filter(str.strip, text.split(",")):
        kind, *numbers = entry.lower().split()
        try:
            corners = np.array(numbers, dtype=float).reshape(2, 2)
        except ValueError:
            corners = np.array(np.nan)
        if kind not in KINDS or not np.isfinite(corners).all():
            raise InvalidSetting(
                f"{entry.strip()!r} is not a thing; give one of {', '.join(KINDS)}, "
                "and then x0 y0 x1 y1"
            )
        things.append(Thing(kind, np.sort(corners, axis=0)))
    return things


class Touch(Enum):
    """What a robot has run into."""

    AVOIDABLE = auto()  # a person, a robot, or anything that the map or a scan shows
    HIDDEN = auto()  # a thing that it could only have found by touch


class Environment:
    """`advance` moves everyone. People keep out of the robots' way, and robots out of nobody's."""

    def __init__(self, random: np.random.Generator) -> None:
        self.time = 0.0
        self.robots: list[Simulator] = []
        self.people: list[Person] = []
        self._random = random

    def furnish(self, grid_map: GridMap, things: list[Thing]) -> None:
        self.grid_map, self.things = grid_map, things
        radius = max(robot.shape.radius for robot in self.robots)

        def building(added: set[str], cleared: set[str]) -> Building:
            boxes = [thing.box for thing in things if thing.kind in added]
            holes = [thing.box for thing in things if thing.kind in cleared]
            return Building(grid_map, boxes, radius, holes)

        self._known = building({"box"}, {"gone"})  # what the map or a scan shows
        self._solid = self._opaque = self._walkable = self._known
        if any(thing.kind not in ("box", "gone") for thing in things):
            self._solid = building({"box", "low", "glass", "black"}, {"gone"})
            self._opaque = building({"box", "black"}, {"gone", "low", "glass"})
            self._walkable = building({"box", "low", "glass", "black", "drop"}, {"gone"})

    def advance(self, seconds: float) -> None:
        steps = math.ceil(seconds / STEP - 1e-9)
        for robot in self.robots:
            robot.draw_slip()
        for _ in range(steps):
            for robot in self.robots:
                robot.move(seconds / steps)
            self.time += seconds / steps
        self._move_people(seconds)
        for robot in self.robots:
            robot.sense()

    def touch(self, robot: "Simulator", there: Pose) -> Touch | None:
        """What a robot would run into on a small move. It may always move away from a thing."""
        if self._meets_someone(robot, there) or self._known.stops(robot.body, robot.pose, there):
            return Touch.AVOIDABLE
        if self._solid is not self._known and self._solid.stops(robot.body, robot.pose, there):
            return Touch.HIDDEN
        return None

    def is_over_drop(self, pose: Pose, points: np.ndarray) -> bool:
        """Whether any of some points of a robot's frame has no floor under it."""
        drops = (thing for thing in self.things if thing.kind == "drop")
        return any(drop.holds(placed(pose, points)).any() for drop in drops)

    def is_in_sight(self, eye: XY, target: XY) -> bool:
        return self._opaque.is_in_sight(eye, target)

    def ranges(
        self, robot: "Simulator", eye: XY, directions: np.ndarray, reach: float
    ) -> np.ndarray:
        """How far the rays of a robot's scanner go; infinite where no echo comes back."""
        ranges = self._opaque.ranges(eye, directions, reach)
        for person in self.people:
            person.shade(ranges, eye, directions)
        for other in self.robots:
            if other is not robot and math.dist(eye, other.pose[:2]) < reach + other.shape.radius:
                _shade(ranges, eye, directions, other)
        for thing in self.things:
            if thing.kind == "black":
                ends = eye + directions * np.minimum(ranges, reach)[:, None]
                ranges[thing.holds(ends, self.grid_map.resolution / 2 + 1e-6)] = np.inf
        ranges[ranges > reach] = np.inf
        return ranges

    def _meets_someone(self, robot: "Simulator", there: Pose) -> bool:
        body = robot.body

        def presses_on(points: np.ndarray, radius: float) -> bool:
            before, after = body.gaps_at(np.array([robot.pose, there]), points).min(axis=1)
            return bool(after < min(radius, before))

        for person in self.people:
            is_near = math.dist(there[:2], person.place) < body.radius + PERSON_RADIUS
            if is_near and presses_on(np.array([person.place]), PERSON_RADIUS):
                return True
        for other in self.robots:
            is_near = math.dist(there[:2], other.pose[:2]) < body.radius + other.body.radius
            if is_near and other is not robot and presses_on(placed(other.pose, other.body.rim), 0):
                return True
        return False

    def _move_people(self, seconds: float) -> None:
        wanted = max(robot.faults.people for robot in self.robots)
        circles = [(robot.pose[:2], robot.shape.radius) for robot in self.robots]
        del self.people[wanted:]
        if len(self.people) < wanted:
            newcomer = person_near(circles, self._walkable, self._random)
            self.people += [newcomer] if newcomer else []
        for person in self.people:
            person.walk(seconds, self._walkable, circles)


def _shade(ranges: np.ndarray, eye: XY, directions: np.ndarray, robot: "Simulator") -> None:
    """Shorten the rays that meet a robot. Only those that cross the circle round it can."""
    to_centre, radius = np.subtract(robot.pose[:2], eye), robot.shape.radius
    along, squared = directions @ to_centre, to_centre @ to_centre
    depths = radius**2 - (squared - along**2)
    rays = np.flatnonzero((depths > 0) & (along > -radius) & (ranges > along - radius))
    if not len(rays):
        return
    if robot.body.is_disc:
        hits = np.where(along[rays] > 0, along[rays] - np.sqrt(depths[rays]), np.inf).clip(0)
    else:
        hits = _ranges_to_polygon(directions[rays], placed(robot.pose, robot.shape.outline) - eye)
    ranges[rays] = np.minimum(ranges[rays], hits)


def _ranges_to_polygon(directions: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """How far rays from the origin go until they meet a side of the polygon."""
    sides = np.roll(corners, -1, axis=0) - corners
    normals = directions[:, ::-1] * (-1, 1)  # of the rays
    with np.errstate(divide="ignore", invalid="ignore"):  # a ray may be parallel to a side
        shares = -(normals @ corners.T) / (normals @ sides.T)  # along each side
        ranges = directions @ corners.T + shares * (directions @ sides.T)
    return np.where((shares >= 0) & (shares <= 1) & (ranges > 0), ranges, np.inf).min(axis=1)
