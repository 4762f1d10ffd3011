"""The robot: its body, its tool, how it steers, and the time that it takes to drive."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from shapely.geometry import LinearRing, Point

from .cornering import CUT, Limits, time_with_corners
from .geometry import XY, on_body, step_lengths, turn_angles

Amount = TypeVar("Amount", float, np.ndarray)

REVERSAL_TIME = 2.0  # seconds to stop, and to set off the other way
STEERING_RESERVE = 1.1  # a car's plans curve this much wider than its tightest turn
CIRCLE_CORNERS = 32  # of the polygon that stands for a round body


@dataclass(frozen=True)
class Robot:
    """A robot, in its own frame: x is ahead and y to the left. See `Settings.robot`.

    The frame's origin is the point that never slides sideways: the middle of the driven axle, or
    of a car's rear axle.
    """

    radius: float  # metres; the circle round the origin that holds the whole body
    safety_margin: float  # metres
    tool_width: float  # metres
    max_speed: float  # metres a second
    max_turn_rate: float  # radians a second
    footprint: tuple[XY, ...] = ()  # none for a round body
    tool_offset: XY = (0.0, 0.0)
    turning_radius: float = 0.0  # metres; 0 turns on the spot
    allow_reverse: bool = False

    @property
    def is_round(self) -> bool:
        """Whether its heading never matters: a disc that pivots, with the tool at its centre."""
        return not (self.footprint or any(self.tool_offset) or self.turning_radius)

    @cached_property
    def outline(self) -> np.ndarray:
        """The body's corners. For a round body, those of a polygon that just holds it."""
        if self.footprint:
            return np.array(self.footprint)
        angles = (np.arange(CIRCLE_CORNERS) + 0.5) * math.tau / CIRCLE_CORNERS
        to_corner = self.radius / math.cos(math.pi / CIRCLE_CORNERS)
        return to_corner * np.column_stack([np.cos(angles), np.sin(angles)])

    @cached_property
    def inner_radius(self) -> float:
        """The largest circle round the origin that the body holds."""
        if not self.footprint:
            return self.radius
        return float(LinearRing(self.footprint).distance(Point(0, 0)))

    @property
    def clearance(self) -> float:
        """The distance from any obstacle at which the robot is safe whichever way it faces."""
        return self.radius + self.safety_margin

    @property
    def planned_radius(self) -> float:
        """Of a plan's tightest curve. At full lock, a car could not steer to correct errors."""
        return STEERING_RESERVE * self.turning_radius

    @property
    def limits(self) -> Limits:
        return Limits(self.max_speed, self.max_turn_rate, turning_radius=self.turning_radius)

    @property
    def turn_cost(self) -> float:
        """The metres that the robot could drive in the time that it takes to turn one radian."""
        return self.max_speed / self.max_turn_rate

    @property
    def reversal_cost(self) -> float:
        """The same for one change between forward and reverse."""
        return self.max_speed * REVERSAL_TIME

    def tool_at(self, poses: ArrayLike) -> np.ndarray:
        """The x and y of the tool's centre, for one pose x, y, yaw or for each of several."""
        return on_body(np.asarray(poses, dtype=float), self.tool_offset)

    def driving_time(self, length: Amount, rotation: Amount) -> Amount:
        """The seconds needed to drive so many metres, and to turn so many radians on the spot."""
        return (length + self.turn_cost * rotation) / self.max_speed

    def time_through(self, corners: np.ndarray) -> float:
        """The seconds that a round robot needs for a polyline, if it rounds the corners."""
        legs, angles = step_lengths(corners), turn_angles(corners)
        return time_with_corners(legs[legs > 1e-9], angles, self.limits, CUT * self.tool_width)
