"""What a robot and the coordinator say to each other.

A robot sends a `Heartbeat` a few times a second, and each is answered with an `Order`. Both hold
the whole state of their sender, so one that is lost or late does no harm.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from ..division.share import Share
from ..mission.outcome import State
from ..mission.right_of_way import Permit
from ..model.geometry import XY
from ..model.gridmap import GridMap

PERIOD = 0.4  # seconds between heartbeats, unless there is news
LEASE = 6.0  # seconds from a heartbeat, for which the permit that answers it holds
STEP = 0.1  # metres between the points of a way


class Stance(Enum):
    """How a robot takes part in traffic."""

    DRIVING = auto()  # it has a way to drive, whether or not it is held up
    STANDING = auto()  # it has none, but can give way
    BUSY = auto()  # it is planning, or waiting for its sensors; that will be over soon
    PARKED = auto()  # it will not move: it has no job, or is paused, charging or at its dock


class Duty(Enum):
    """How a robot takes part in the fleet's job."""

    READY = auto()  # for a share, or for another
    WORKING = auto()
    CHARGING = auto()  # or on its way there; it will be back
    AWAY = auto()  # it is paused, or has a job of its own
    LEAVING = auto()  # the job is over, and it is on its way home
    LEFT = auto()  # its own mission has ended


@dataclass(frozen=True, eq=False)
class Profile:
    """What seldom changes. It is sent once for each change, and kept for a new coordinator."""

    id: str  # of the robot's process
    name: str
    request: str  # the planner's, as JSON. It has the robot's size, tool and speeds
    floor_plan: dict[str, Any]
    frame: str
    grid_map: GridMap
    keepout: GridMap | None


@dataclass(frozen=True, eq=False)
class Motion:
    """Where a robot is and wants to go. `way` has a point every STEP, from `metres` along."""

    stance: Stance
    body: np.ndarray  # its centre and, at a dock, the points to where it will undock
    yaw: float
    way: np.ndarray
    course: int = 0
    metres: float = 0.0
    target: int | None = None  # the point of the way where its work or its goal is
    stays: bool = False  # that is its goal, where it will stay
    is_whole: bool = True  # the course ends with the way
    run_in: int = 0  # the way's last points, on which it will dock and can't be held
    is_blocked: bool = False  # its scanner has stopped it
    giving_way: int = 0  # the number of the `GiveWay` that it is carrying out
    gave_way: tuple[int, bool] = (0, False)  # the last one's, and whether it got there


@dataclass(frozen=True, eq=False)
class ShareResult:
    """What a robot has found, once it has done all that it can of its share."""

    is_complete: bool
    waived: Share  # the floor that its plans do not cover
    marks: np.ndarray  # of the things that it has met: rows of x, y, is felt, is a drop
    blockages: np.ndarray  # the x and y of some floor that is left, and of what blocks the way


@dataclass(frozen=True, eq=False)
class Progress:
    duty: Duty
    job: str = ""  # the fleet's job that it has heard of
    roll_call: int = 0  # the last that it has heard
    share: int = 0  # the number of the last one that it has taken
    state: State = State.IDLE  # its mission's
    message: str = ""
    time_left: float = 0.0  # of its course
    stroke_count: int = 0  # of all that it has made in this job
    first_stroke: int = 0  # the index of the first of `strokes`
    strokes: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))
    result: ShareResult | None = None
    target: XY | None = None  # that it has found
    has_detector: bool = False
    is_able: bool = False  # it is in the fleet's job, or would join a new one


@dataclass(frozen=True, eq=False)
class Heartbeat:
    id: str
    name: str
    sent_at: float  # by the robot's clock. No two clocks are ever compared
    has_scanner: bool
    motion: Motion | None  # None until it knows where it is
    progress: Progress


@dataclass(frozen=True, eq=False)
class JobOrder:
    job: str = ""  # none, if the fleet has no job
    state: State = State.IDLE
    message: str = ""  # how it has ended
    roll_call: int = 0  # a new one calls back the robots that have left the job
    share: int = 0  # the number of the robot's share
    request: str = ""  # for that share, as JSON, until the robot has taken it
    uses_dock: bool = True
    strokes_heard: int = 0
    result_heard: int = 0  # the number of that share


@dataclass(frozen=True, eq=False)
class Order:
    id: str
    answers: float  # the heartbeat's `sent_at`
    permit: Permit = field(default_factory=Permit)
    all_have_scanners: bool = False  # so a robot may drive on when its permit has expired
    refusal: str = ""  # why this robot is no part of the fleet
    job: JobOrder | None = None  # None while the coordinator does not know yet
