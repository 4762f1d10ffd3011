"""What a task plans from, and the steps that it can answer with."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from .._kernels import Cancel, free_run
from ..control.surroundings import View
from ..cspace.endpoints import place_robot
from ..errors import StartOccupied, StartOutsideMap
from ..model.geometry import Pose
from ..model.gridmap import FREE
from ..model.path import directions
from ..planning.planner import Planner
from ..planning.request import PlannerCache, World
from ..settings import Settings
from ..support.reasons import Reason
from .course import Course
from .obstacles import with_obstacles
from .outcome import Outcome


class Event(Enum):
    """What ends a wait."""

    NEWS = auto()  # its time has come, an obstacle has left, or the map has changed
    ANY_MAP = auto()  # the same, or a map that is no different from the last


@dataclass(frozen=True)
class Wait:
    """Stand still, and then ask the task again."""

    until: float
    reason: Reason
    ends_on: Event = Event.NEWS


class Review(Enum):
    """What a task says of the course that is being driven, if it has no better one."""

    GO_ON = "go on"
    HALT = "halt"  # and rejoin it


Step = Course | Wait | Outcome


@dataclass(frozen=True, eq=False)
class PlanningSnapshot:
    """The robot and its world at one moment, so that planning can run on another thread."""

    now: float  # by the mission's steady clock, as are the times of the marks
    pose: Pose
    world: World
    settings: Settings  # the job's, less any reversing that the robot would refuse
    is_reverse_barred: bool  # the job's own settings allow it, but the robot can't see behind
    marks: np.ndarray  # of the obstacles that are in the way
    standing: np.ndarray  # those, and the marks of all else that has stood for a moment
    reached: tuple[float, ...] | None  # the course's last pose, if it was just driven to its end
    echoes: np.ndarray  # the points that the scanner has just seen
    view: View | None  # of the newest scan, in the odom frame; None if it can't be trusted
    correction: Pose  # of the odom frame on the map
    scan_range: float
    maps_heard: int
    is_in_the_way: bool  # another robot of its fleet has yet to pass where it stands
    cancel: Cancel
    planners: PlannerCache
    _with_marks: dict[bytes, Planner] = field(default_factory=dict, init=False)

    @property
    def map_planner(self) -> Planner:
        """A planner without the sensed obstacles."""
        return self.planners.get(self.world, self.settings)

    def is_off_the_floor(self) -> bool:
        """Whether the pose lies in a wall or off the map, so that no plan can start there."""
        if self.world.grid_map.value_at(self.pose) == FREE:
            return False
        try:
            place_robot(self.map_planner.cspace, self.pose)
        except (StartOccupied, StartOutsideMap):
            return True
        return False

    def free_run(self, heading: float) -> float:
        """How far the robot could drive that way, by the scanner alone, and keep its clearance."""
        return free_run(self.echoes, (*self.pose[:2], heading), self.settings.robot.clearance)

    def can_drive(self, course: Course) -> bool:
        """A course that was planned earlier, or elsewhere, may reverse where the robot will not."""
        return not (self.is_reverse_barred and (directions(course.poses) < 0).any())

    def planner(self, seen_since: float) -> Planner:
        """A planner with the obstacles that have been seen since a time."""
        return self._planner_with(self.marks["seen"] >= seen_since)

    def felt_planner(self, seen_since: float) -> Planner:
        """A planner with only those of them that no scan shows, and so no scan would stop for."""
        return self._planner_with((self.marks["seen"] >= seen_since) & self.marks["is_felt"])

    def _planner_with(self, chosen: np.ndarray) -> Planner:
        if not chosen.any():
            return self.map_planner
        key = chosen.tobytes()
        if key not in self._with_marks:
            marked = with_obstacles(self.world.grid_map, self.marks["at"][chosen])
            self._with_marks[key] = self.map_planner.with_map(marked, keepout=self.world.keepout)
        return self._with_marks[key]
