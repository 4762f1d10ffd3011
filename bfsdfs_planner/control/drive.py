"""What the simulator, the follower and the mission agree on."""

import math
from dataclasses import dataclass
from enum import Enum

from ..model.geometry import Pose, wrap
from ..support.reasons import FixedReason, Reason

Velocity = tuple[float, float]  # m/s forward, rad/s to the left
TIME_UNITS = ((365.25 * 86400, "years"), (86400, "days"), (3600, "hours"), (60, "minutes"))


class Drive(Enum):
    IDLE = "idle"
    DRIVING = "driving"
    WAITING = "waiting"  # for a pose, a scan or a server
    BLOCKED = "blocked"
    LOST = "lost"  # too far from the path to go on
    ARRIVED = "arrived"
    FAILED = "failed"  # trying again would not help


class Hindrance(FixedReason):
    """Why the robot stands, or can't go on."""

    STALE_POSE = "the robot's pose is stale"
    JUMPED_POSE = "the robot's pose has jumped"
    NO_FIX = "the robot has lost its position fix"
    STALE_SCAN = "the scan is stale"
    BLIND_SCANNER = "the scanner is blind: it gets no echo from the walls on the map"
    FROZEN_SCAN = "the scan does not change as the robot moves"
    WRONG_SCAN = "the scan does not agree with the map; check the robot's localisation"

    IN_THE_WAY = "an obstacle is in the way"
    BLIND_AHEAD = "the scanner is blind ahead: it gets no echo from the wall on the map"
    BLIND_BEHIND = "the robot can't reverse into space that it has neither seen nor just been in"

    BACKING_OFF = "the robot is backing off from something that it has felt"
    BUMPED = "the bumper has hit something"
    CLIFF = "the cliff sensor has found a drop"
    STALLED = "the robot does not move as it is told to"
    BUMPER_PRESSED = "the bumper stays pressed; free the robot, or check its bumper"
    OVER_A_DROP = "the cliff sensor stays on; move the robot, or clean the sensor"

    NO_FOLLOWER = "path_follower does not answer"
    FOLLOWER_NOT_ACTIVE = "path_follower is not active"
    NO_PATH = "no path"
    NOT_TOLD_TO_DRIVE = "not told to drive"
    TOO_FAR_FROM_PATH = "the robot is too far from the path"
    NOT_DRIVABLE = "the path slides, reverses or turns more tightly than this robot can"


@dataclass(frozen=True)
class ClockMismatch(Reason):
    """Messages keep coming, but their stamps are far from the time at which they arrive."""

    source: str
    lag: float  # seconds by which the stamps are behind

    def __str__(self) -> str:
        size, unit = next((each for each in TIME_UNITS if abs(self.lag) >= 2 * each[0]), (1, "s"))
        amount = abs(self.lag) / size
        difference = f"{amount:.{1 if amount < 10 else 0}f} {unit}"
        return (
            f"the clock that stamps the {self.source} is {difference} "
            f"{'behind' if self.lag > 0 else 'ahead of'} this node's clock; "
            "synchronise the computers, or give every node the same use_sim_time"
        )


DriveReport = tuple[Drive, Reason | None]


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
