"""A map's walls with boxes added and taken away, and the people who walk between them."""

import math
from collections.abc import Iterable

import numpy as np

from ..control.body import Body
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.paths import can_see
from ..model.geometry import XY, Point, Pose, fill_polygon, nearest_cell, placed
from ..model.gridmap import FREE, OCCUPIED, GridMap
from ..settings import Settings

ROOMIEST = 0.5  # metres; clearances are exact up to here, or up to the robot's radius

PERSON_RADIUS = 0.15  # metres, at the height of a scanner
PERSONAL_SPACE = 0.25  # metres that a person keeps from the robot
WALKING_SPEEDS = (0.4, 1.0)  # m/s
WALKS, STANDS = (2.0, 8.0), (1.0, 6.0)  # seconds
CHANCE_TO_STAND = 0.3
PLACING_TRIES = 200

Circle = tuple[XY, float]  # the centre and the radius of one that holds a robot


def with_boxes(
    grid_map: GridMap, boxes: Iterable[np.ndarray], cleared: Iterable[np.ndarray] = ()
) -> GridMap:
    """The map with some boxes freed, and then others filled. Each is its low and high corner."""
    cells = grid_map.cells.copy()
    for value, some in ((FREE, cleared), (OCCUPIED, boxes)):
        for (left, low), (right, high) in some:
            corners = [(left, low), (right, low), (right, high), (left, high)]
            cells[fill_polygon(grid_map.frame.to_cells(corners), cells.shape)] = value
    return GridMap(cells, grid_map.resolution, grid_map.origin)


class Building:
    """Unknown cells and the map's edge are solid too. Everything is in metres."""

    def __init__(
        self,
        grid_map: GridMap,
        boxes: Iterable[np.ndarray],
        robot_radius: float,
        cleared: Iterable[np.ndarray] = (),
    ) -> None:
        resolution = grid_map.resolution
        reach = max(robot_radius, min(ROOMIEST, 100 * resolution))
        cspace = ConfigurationSpace(
            with_boxes(grid_map, boxes, cleared),
            Settings(robot_radius=reach, safety_margin=0),
            None,
        )
        self._frame, self._checker = cspace.frame, cspace.checker
        self._field = cspace.field

    def clearance_at(self, point: Point) -> float:
        return self._checker.clearance_at(*self._cell(point)) * self._frame.resolution

    def stops(self, body: Body, here: Pose, there: Pose) -> bool:
        """Whether a small move runs into something. A body that overlaps it may still leave."""
        clearance = self.clearance_at(there)
        if body.is_disc:
            if clearance < body.radius and clearance < self.clearance_at(here):
                return True
            return clearance < math.dist(here[:2], there[:2]) and not self.is_passable(here, there)
        if clearance >= body.radius:
            return False
        overlap = self._count_solid(placed(there, body.rim))
        return overlap > 0 and overlap > self._count_solid(placed(here, body.rim))

    def _count_solid(self, points: np.ndarray) -> int:
        cells = nearest_cell(self._frame.to_cells(points))[:, ::-1]
        rows, columns = cells.clip(0, np.array(self._field.shape) - 1).T
        return int(np.count_nonzero(self._field[rows, columns] == 0))

    def is_passable(self, start: Point, end: Point) -> bool:
        """Whether a straight line crosses nothing solid."""
        return self._checker.is_clear(self._cell(start), self._cell(end), 0)

    def is_in_sight(self, eye: Point, target: Point) -> bool:
        return can_see(self._checker, self._cell(eye), self._cell(target))

    def ranges(self, eye: Point, directions: np.ndarray, reach: float) -> np.ndarray:
        """How far rays go; infinite where they hit nothing within reach."""
        ends = self._frame.to_cells(reach * directions + eye[:2])
        shares = self._checker.cast_rays(self._cell(eye), ends)
        return np.where(shares < 1, shares * reach, np.inf)

    def _cell(self, point: Point) -> XY:
        return self._frame.point_to_cells(point)


class Person:
    """Walks about, stops for a while, and does not walk into a robot."""

    def __init__(self, place: XY, random: np.random.Generator) -> None:
        self.place, self._random = place, random
        self._velocity, self._seconds_left = (0.0, 0.0), 0.0

    def walk(self, seconds: float, building: Building, robots: list[Circle]) -> None:
        self._seconds_left -= seconds
        if self._seconds_left <= 0:
            self._decide(may_stand=True)
        x, y = self.place
        ahead = (x + self._velocity[0] * seconds, y + self._velocity[1] * seconds)
        crowds_robot = any(
            math.dist(ahead, centre)
            < min(radius + PERSON_RADIUS + PERSONAL_SPACE, math.dist(self.place, centre))
            for centre, radius in robots
        )
        if crowds_robot or building.clearance_at(ahead) < PERSON_RADIUS:
            self._decide(may_stand=False)
        else:
            self.place = ahead

    def shade(self, ranges: np.ndarray, eye: Point, directions: np.ndarray) -> None:
        """Shorten the rays that hit this person."""
        offset = (self.place[0] - eye[0], self.place[1] - eye[1])
        along = directions @ offset
        inside = PERSON_RADIUS**2 - math.hypot(*offset) ** 2 + along**2
        hit = np.flatnonzero((along > 0) & (inside > 0))
        ranges[hit] = np.minimum(ranges[hit], along[hit] - np.sqrt(inside[hit]))

    def _decide(self, may_stand: bool) -> None:
        random = self._random
        if may_stand and random.random() < CHANCE_TO_STAND:
            self._velocity, self._seconds_left = (0.0, 0.0), random.uniform(*STANDS)
            return
        speed, heading = random.uniform(*WALKING_SPEEDS), random.uniform(0, math.tau)
        self._velocity = (speed * math.cos(heading), speed * math.sin(heading))
        self._seconds_left = random.uniform(*WALKS)


def person_near(
    robots: list[Circle], building: Building, random: np.random.Generator
) -> Person | None:
    """Someone in sight of the first robot, if there is room for anyone."""
    (x, y), first_radius = robots[0]
    nearest = first_radius + PERSON_RADIUS + PERSONAL_SPACE
    for _ in range(PLACING_TRIES):
        gap, bearing = random.uniform(nearest, nearest + 3), random.uniform(0, math.tau)
        place = (x + gap * math.cos(bearing), y + gap * math.sin(bearing))
        is_apart = all(
            math.dist(place, centre) > radius + PERSON_RADIUS for centre, radius in robots
        )
        has_room = is_apart and building.clearance_at(place) >= PERSON_RADIUS
        if has_room and building.is_passable((x, y), place):
            return Person(place, random)
    return None
