"""The robot and its world, as a mission and its executor see them."""

from concurrent.futures import Executor as Worker
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from ..control.drive import DriveReport, Hindrance
from ..control.robot_state import RobotState
from ..model.geometry import Pose
from ..planning.request import PlannerCache, World
from ..settings import Settings
from ..support.reasons import Reason
from .battery import Battery
from .clock import MissionClock
from .options import MissionOptions


class Driver(Protocol):
    """Whatever moves the robot for a mission. It also has the robot's one estimate of its pose."""

    follows_curves: bool  # if not, it is given a course in pieces, from corner to corner

    def use(self, settings: Settings) -> None: ...
    def drive(self, poses: np.ndarray) -> None: ...
    def stop(self) -> None: ...
    def report(self) -> DriveReport: ...
    def robot_state(self, now: float) -> RobotState: ...


@dataclass
class MissionContext:
    driver: Driver
    worker: Worker  # runs the planning, one piece at a time and in order
    options: MissionOptions
    world: World | None = None
    world_trouble: Reason | None = None  # why that is out of date, so that the robot must not move
    maps_heard: int = 0  # SLAM sends a map every few seconds, changed or not
    robot: RobotState = field(default_factory=lambda: RobotState(Hindrance.STALE_POSE))
    battery: Battery = field(default_factory=Battery)
    planners: PlannerCache = field(default_factory=PlannerCache)
    clock: MissionClock = field(default_factory=MissionClock)

    def tick(self, reading: float) -> None:
        """`reading` is the time by the clock that stamps the robot's poses and scans."""
        self.clock.tick(reading)
        self.robot = self.driver.robot_state(reading)
        if self.world_trouble:
            self.robot = replace(self.robot, trouble=self.world_trouble)

    def pose(self) -> Pose | None:
        """The robot's pose on the map; None while that is unknown or stale."""
        return self.robot.pose
