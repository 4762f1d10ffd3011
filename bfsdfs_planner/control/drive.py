"""What the simulator, the follower and the mission agree on."""

import math
from enum import Enum
from typing import Protocol

import numpy as np

from ..model.geometry import Pose, wrap
from ..settings import Settings

Velocity = tuple[float, float]  # m/s forward, rad/s to the left


class Drive(Enum):
    IDLE = "idle"
    DRIVING = "driving"
    WAITING = "waiting"  # for a pose, a scan or a server
    BLOCKED = "blocked"
    LOST = "lost"  # too far from the path to go on
    ARRIVED = "arrived"
    FAILED = "failed"  # trying again would not help


class Driver(Protocol):
    """Whatever moves the robot for a mission."""

    follows_curves: bool  # if not, it is given a course in pieces, from corner to corner

    def use(self, settings: Settings) -> None: ...
    def drive(self, poses: np.ndarray) -> None: ...
    def stop(self) -> None: ...
    def report(self) -> tuple[Drive, str]: ...


def moved(pose: Pose, velocity: Velocity, seconds: float) -> Pose:
    length, turn = velocity[0] * seconds, velocity[1] * seconds
    heading = pose[2] + turn / 2
    return (
        pose[0] + length * math.cos(heading),
        pose[1] + length * math.sin(heading),
        wrap(pose[2] + turn),
    )


def toward(value: float, wanted: float, most: float) -> float:
    return value + clamp(wanted - value, most)


def clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
