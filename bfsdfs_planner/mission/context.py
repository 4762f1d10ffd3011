"""The robot and its world, as a mission and its executor see them."""

from concurrent.futures import Executor as Worker
from dataclasses import dataclass, field

from ..control.drive import Driver
from ..control.perception import Perception
from ..model.geometry import Pose
from ..planning.request import PlannerCache, World
from .battery import Battery
from .clock import MissionClock
from .options import MissionOptions


@dataclass
class MissionContext:
    driver: Driver
    perception: Perception
    worker: Worker  # runs the planning, one piece at a time and in order
    options: MissionOptions
    world: World | None = None
    maps_heard: int = 0  # SLAM sends a map every few seconds, changed or not
    battery: Battery = field(default_factory=Battery)
    planners: PlannerCache = field(default_factory=PlannerCache)
    clock: MissionClock = field(default_factory=MissionClock)

    def pose(self) -> Pose | None:
        """The robot's pose on the map; None while that is unknown or stale."""
        return self.perception.pose(self.clock.reading)
