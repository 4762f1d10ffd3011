"""The states of a mission, how a task can end, and the reasons that it gives."""

from dataclasses import dataclass
from enum import Enum

from ..support.reasons import FixedReason, Reason


class State(Enum):
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"
    CHARGING = "charging"  # it stands at home, and goes on by itself
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    FOUND = "found"
    CANCELLED = "cancelled"
    FAILED = "failed"


class Activity(Enum):
    """What the robot does while it has a task."""

    DRIVING = "driving"
    PLANNING = "planning"
    WAITING = "waiting"
    CHARGING = "charging"


class Why(FixedReason):
    """The reasons that a mission gives. Those of the sensors and the driver are a `Hindrance`."""

    # For a wait
    TOOL_SPINNING_UP = "the tool is spinning up"
    NOT_MAPPED_YET = "the map has yet to show what is in view"
    LOOKING_ROUND = "it is looking round"
    CHARGING = "the battery is charging"

    # For an errand
    LOW_BATTERY = "the battery is low, so it is going home"

    # For an outcome
    NOT_MOVING = "it does not move when told to; check cmd_vel and its type"
    OFF_THE_PATH = "the robot strays from the path"
    KEPT_BLOCKED = "obstacles kept blocking the way"
    FRAME_CHANGED = "the map's frame changed"
    NO_SLAM = "the map does not grow; check that SLAM is running"
    FRONTIERS_REMAIN = "the map did not grow where the robot looked"
    ZONE_NOT_FOUND = "no way to the zone was found"
    GOAL_NOT_REACHED = "it could not drive to its goal"
    HOME_NOT_REACHED = "the battery is low and the robot could not drive home"
    STOPPED_AFTER_FIND = "it could not drive on"


@dataclass(frozen=True)
class Outcome:
    """The state that the mission takes next. An errand's RUNNING goes back to the job."""

    state: State
    reasons: tuple[Reason, ...] = ()

    @staticmethod
    def failed(reason: Reason) -> "Outcome":
        return Outcome(State.FAILED, (reason,))

    @staticmethod
    def incomplete(reason: Reason) -> "Outcome":
        return Outcome(State.INCOMPLETE, (reason,))
