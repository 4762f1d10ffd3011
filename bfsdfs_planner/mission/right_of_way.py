"""What a fleet's traffic rules ask of one mission. A robot that works alone has none of this."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..model.geometry import XY
from ..support.reasons import Reason
from .course import Course
from .detours import NO_WAY, travel, with_tolerance
from .obstacles import robot_marks
from .snapshot import PlanningSnapshot

REFUGE_TOLERANCE = 0.08  # metres by which a refuge may move to where the robot fits


def _no_discs() -> np.ndarray:
    return np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class GiveWay:
    """Drive to a refuge, round some discs x, y, radius, so that another robot can pass."""

    number: int
    refuge: XY
    discs: np.ndarray

    def course(self, snapshot: PlanningSnapshot, seen_since: float) -> Course | None:
        """None if this robot has no way there."""
        marks = np.concatenate([snapshot.marks, robot_marks(self.discs, snapshot.now)])
        planner = with_tolerance(
            replace(snapshot, marks=marks).planner(seen_since), REFUGE_TOLERANCE
        )
        try:
            return travel(planner, snapshot.pose, self.refuge, snapshot.cancel)
        except NO_WAY:
            return None


@dataclass(frozen=True, eq=False)
class Permit:
    """The robot may drive the course with this number, up to so many metres from its start."""

    course: int = 0
    metres: float = -math.inf
    held_by: Reason | None = None  # why it may drive no farther
    must_go_round: bool = False  # that is a robot which will not move
    give_way: GiveWay | None = None
    is_in_the_way: bool = False  # another robot has yet to pass where this one stands
    parked: np.ndarray = field(default_factory=_no_discs)  # robots to plan round, as discs
    neighbours: np.ndarray = field(default_factory=_no_discs)  # robots that the scanner may see

    def metres_of(self, course: Course) -> float:
        return self.metres if self.course == course.number else -math.inf
