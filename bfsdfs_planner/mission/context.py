"""The robot and its world, as a mission and its executor see them."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor as Worker
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from ..control.drive import DriveReport, Hindrance
from ..control.robot_state import RobotState
from ..model.floor_plan import FloorPlan
from ..model.geometry import Point, Pose
from ..planning.request import PlannerCache, World
from ..rooms.file import load_floor_plan
from ..settings import Settings
from ..support.reasons import Reason
from .battery import Battery
from .obstacles import Obstacles
from .options import MissionOptions
from .right_of_way import Permit

LONGEST_STEP = 0.5  # seconds between two ticks; the rest of a longer step is a jump of the clock
READ_PERIOD = 0.5  # seconds between readings of the rooms file
CHARGER_DISTANCE = (0.15, 1.5)  # metres from where docking begins: the least and the most


class Driver(Protocol):
    """Whatever moves the robot for a mission. It also has the robot's one estimate of its pose."""

    follows_curves: bool  # if not, it is given a course in pieces, from corner to corner

    def use(self, settings: Settings) -> None: ...
    def drive(self, poses: np.ndarray) -> None: ...
    def stop(self) -> None: ...
    def report(self) -> DriveReport: ...
    def robot_state(self, now: float) -> RobotState: ...


class Docker(Protocol):
    """The actions with which a robot drives on and off its charger, such as a Create 3's."""

    @property
    def is_served(self) -> bool: ...
    @property
    def is_docked(self) -> bool | None: ...  # None if the robot does not say
    def dock(self, pose: Point) -> None: ...  # the robot stands at that pose, where docking begins
    def undock(self) -> None: ...
    def cancel(self) -> None: ...
    def report(self) -> DriveReport: ...  # DRIVING, and then ARRIVED or FAILED


class MissionClock:
    """Follows the robot's clock, which may be simulated, but leaves out its jumps.

    A clock jumps when NTP sets it, when the computer wakes, or when a simulation is reset.
    Measure every duration by `now`.
    """

    def __init__(self) -> None:
        self._reading = 0.0  # of the robot's clock
        self.now = 0.0
        self.step = 0.0  # by which `now` advanced at the last tick
        self._jumped = 0.0  # the sum of all jumps

    def tick(self, reading: float) -> None:
        change = reading - self._reading
        self.step = min(max(change, 0.0), LONGEST_STEP)
        self._jumped += change - self.step
        self._reading, self.now = reading, reading - self._jumped


class FloorPlanWatch:
    """Follows the rooms file while a job runs, so that a new no-go area counts at once.

    `floor_plan` is the last good one. `problem` says why the file can't be read, if it can't.
    """

    def __init__(self, path: str, last_good: FloorPlan, reader: Worker) -> None:
        self.floor_plan, self.problem = last_good, ""
        self._path, self._reader = path, reader
        self._reading: Future[FloorPlan] | None = None
        self._read_at = -math.inf
        self._last_read: FloorPlan | None = last_good

    def tick(self, now: float) -> None:
        if self._reading and self._reading.done():
            self._take(self._reading)
            self._reading = None
        if self._path and not self._reading and now - self._read_at >= READ_PERIOD:
            self._reading = self._reader.submit(load_floor_plan, self._path)
            self._read_at = now

    def _take(self, reading: "Future[FloorPlan]") -> None:
        """A file that is half written may lack areas. So a change has to be read twice."""
        if error := reading.exception():
            self._last_read = None
            self.problem = f"the job keeps its last good rooms file, as it can't read {error}"
            return
        if reading.result() == self._last_read != self.floor_plan:
            self.floor_plan = reading.result()
        self._last_read, self.problem = reading.result(), ""


@dataclass
class MissionContext:
    driver: Driver
    worker: Worker  # runs the planning, one piece at a time and in order
    options: MissionOptions
    docker: Docker | None = None  # without one, the robot charges where it stands
    date: Callable[[], float] = time.time  # seconds since 1970, for reports and saved jobs
    world: World | None = None
    world_trouble: Reason | None = None  # why that is out of date, so that the robot must not move
    maps_heard: int = 0  # SLAM sends a map every few seconds, changed or not
    robot: RobotState = field(default_factory=lambda: RobotState(Hindrance.STALE_POSE))
    has_docked: bool | None = None  # by the last docking action; None before the first
    battery: Battery = field(default_factory=Battery)
    obstacles: Obstacles = field(default_factory=Obstacles)
    permit: Permit | None = None  # from the fleet's coordinator; None for a robot on its own
    refusal: Reason | None = None  # why the coordinator does not let this robot move at all
    planners: PlannerCache = field(default_factory=PlannerCache)
    clock: MissionClock = field(default_factory=MissionClock)

    def tick(self, reading: float, is_working: bool) -> None:
        """`reading` is the time by the clock that stamps the robot's poses and scans."""
        clock = self.clock
        clock.tick(reading)
        self.battery.tick(clock.now, clock.step, is_working, self.options.battery_voltages)
        self.robot = self.driver.robot_state(reading)
        if trouble := self.world_trouble or self.refusal:
            self.robot = replace(self.robot, trouble=trouble)

    def pose(self) -> Pose | None:
        """The robot's pose on the map; None while that is unknown or stale."""
        return self.robot.pose

    def is_docked(self, dock: Point | None) -> bool:
        """Whether the robot has to undock before it can drive. `dock` is where docking begins.

        Undocking drives blindly backward. So if the robot does not say, this needs good evidence.
        """
        docker, pose = self.docker, self.pose()
        if docker and docker.is_docked is not None:
            return docker.is_docked
        if not (docker and docker.is_served and dock):
            return False
        least, most = CHARGER_DISTANCE
        distance = math.dist(pose[:2], dock[:2]) if pose else most
        if distance > most:
            return False
        if self.battery.is_charging:
            return True
        if self.has_docked is not None:
            return self.has_docked
        return self.battery.is_full and distance > least
