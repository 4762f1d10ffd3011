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
    INTERRUPTED = "interrupted"  # only in the history: the process was killed, or lost its power


class Activity(Enum):
    """What the robot does while it has a task."""

    DRIVING = "driving"
    PLANNING = "planning"
    WAITING = "waiting"
    DOCKING = "docking"
    UNDOCKING = "undocking"
    CHARGING = "charging"


class Why(FixedReason):
    """The reasons that a mission gives. Those of the sensors and the driver are a `Hindrance`."""

    # For a wait
    TOOL_SPINNING_UP = "the tool is spinning up"
    NOT_MAPPED_YET = "the map has yet to show what is in view"
    LOOKING_ROUND = "it is looking round"
    OFF_THE_FLOOR = "the robot's pose is inside a wall or off the map; check its localisation"
    ARRIVED = "it has arrived"
    SHARE_DONE = "it has done its share of the fleet's job"
    IN_THE_WAY_OF_ANOTHER = "it is done, but another robot has yet to pass"
    NOT_CLAIMED = "it has yet to claim the floor ahead"
    NO_COORDINATOR = "the fleet's coordinator does not answer, and not every robot has a scanner"

    # For an errand
    LOW_BATTERY = "the battery is low, so it is going home"
    GIVING_WAY = "it is giving way to another robot"
    GOING_HOME = "the job is over, so it is going home"

    # For an outcome
    NOT_MOVING = "it does not move when told to; check cmd_vel and its type"
    OFF_THE_PATH = "the robot strays from the path"
    KEPT_BLOCKED = "obstacles kept blocking the way"
    FRAME_CHANGED = "the map's frame changed"
    NO_SLAM = "the map does not grow; check that SLAM is running"
    FRONTIERS_REMAIN = "the map did not grow where the robot looked"
    ZONE_NOT_FOUND = "no way to the zone was found"
    GOAL_NOT_REACHED = "it could not drive to its goal"
    PLACE_NOT_REGAINED = "it gave way to another robot and could not drive back"
    STOPPED_AFTER_FIND = "it could not drive on"

    # For an outcome at the dock
    HOME_NOT_REACHED = "the robot could not drive home"
    NOT_DOCKED = "the robot could not dock"
    NOT_UNDOCKED = "the robot could not undock"
    DOCKING_TIMED_OUT = "the action did not end in time"
    NO_DOCKING_SERVER = "no node serves the action"
    CANNOT_CHARGE = "the battery is low and could not be charged"
    NOT_CHARGING = "no charge comes in; check the charger and its contacts"
    SILENT_BATTERY = "battery_state has fallen silent"
    OUT_OF_RANGE = "a charge does not last to the rest of the work and back"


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
