"""People who walk about, stop for a while, and don't walk into a robot."""

import math

import numpy as np

from ..model.geometry import XY, Point
from .building import Building

RADIUS = 0.15  # metres, at the height of a scanner
PERSONAL_SPACE = 0.25  # metres that a person keeps from the robot
SPEEDS = (0.4, 1.0)  # m/s
WALKS, STANDS = (2.0, 8.0), (1.0, 6.0)  # seconds
CHANCE_TO_STAND = 0.3
PLACING_TRIES = 200

Circle = tuple[XY, float]  # the centre and the radius of one that holds a robot


class Person:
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
            < min(radius + RADIUS + PERSONAL_SPACE, math.dist(self.place, centre))
            for centre, radius in robots
        )
        if crowds_robot or building.clearance_at(ahead) < RADIUS:
            self._decide(may_stand=False)
        else:
            self.place = ahead

    def shade(self, ranges: np.ndarray, eye: Point, directions: np.ndarray) -> None:
        """Shorten the rays that hit this person."""
        offset = (self.place[0] - eye[0], self.place[1] - eye[1])
        along = directions @ offset
        inside = RADIUS**2 - math.hypot(*offset) ** 2 + along**2
        hit = np.flatnonzero((along > 0) & (inside > 0))
        ranges[hit] = np.minimum(ranges[hit], along[hit] - np.sqrt(inside[hit]))

    def _decide(self, may_stand: bool) -> None:
        random = self._random
        if may_stand and random.random() < CHANCE_TO_STAND:
            self._velocity, self._seconds_left = (0.0, 0.0), random.uniform(*STANDS)
            return
        speed, heading = random.uniform(*SPEEDS), random.uniform(0, math.tau)
        self._velocity = (speed * math.cos(heading), speed * math.sin(heading))
        self._seconds_left = random.uniform(*WALKS)


def person_near(
    robots: list[Circle], building: Building, random: np.random.Generator
) -> Person | None:
    """Someone in sight of the first robot, if there is room for anyone."""
    (x, y), first_radius = robots[0]
    nearest = first_radius + RADIUS + PERSONAL_SPACE
    for _ in range(PLACING_TRIES):
        gap, bearing = random.uniform(nearest, nearest + 3), random.uniform(0, math.tau)
        place = (x + gap * math.cos(bearing), y + gap * math.sin(bearing))
        is_apart = all(math.dist(place, centre) > radius + RADIUS for centre, radius in robots)
        has_room = is_apart and building.clearance_at(place) >= RADIUS
        if has_room and building.is_passable((x, y), place):
            return Person(place, random)
    return None
