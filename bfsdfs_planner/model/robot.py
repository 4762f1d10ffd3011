"""The robot: its size, its tool, its speeds, and the time that it takes to drive."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Amount = TypeVar("Amount", float, np.ndarray)


@dataclass(frozen=True)
class Robot:
    """A round robot that turns on the spot, with its tool at the centre. See `Settings.robot`."""

    radius: float  # metres
    safety_margin: float  # metres
    tool_width: float  # metres
    max_speed: float  # metres a second
    max_turn_rate: float  # radians a second

    @property
    def clearance(self) -> float:
        """The distance that a plan keeps between the robot's centre and any obstacle."""
        return self.radius + self.safety_margin

    @property
    def turn_cost(self) -> float:
        """The metres that the robot could drive in the time that it takes to turn one radian."""
        return self.max_speed / self.max_turn_rate

    def driving_time(self, length: Amount, rotation: Amount) -> Amount:
        """The seconds needed to drive so many metres, and to turn so many radians on the spot."""
        return (length + self.turn_cost * rotation) / self.max_speed
