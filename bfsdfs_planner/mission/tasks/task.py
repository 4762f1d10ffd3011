"""What the executor asks of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from ...control.localiser import Localiser
from ...model.geometry import Pose
from ..blockages import Retries
from ..course import Course
from ..detours import is_blocked, mended
from ..situation import Review, Situation, Step

FirstPlan = Callable[[Situation], Course]


class Task(ABC):
    """The steps are planned on a worker thread, while the robot stands with its tool off."""

    review_period = math.inf  # seconds between reviews, when the map does not change
    is_map_redrawn = False  # SLAM is at work, so walls shift and cells may be guesses

    def __init__(self, blocked_timeout: float) -> None:
        self.retries = Retries(blocked_timeout)
        self.zones: Sequence[ArrayLike] = ()  # polygons that the tool has to stay in

    @abstractmethod
    def first_step(self, situation: Situation) -> Step:
        """An error here means that the task can't be done at all."""

    @abstractmethod
    def next_step(self, situation: Situation) -> Step:
        """After a course has been driven, or what was left of it is blocked, or after a wait."""

    def follow(self, pose: Pose | None, tool_works: bool, localiser: Localiser) -> None:  # noqa: B027
        """Called at every tick with where the robot is. The localiser knows how sure that is."""

    def review(self, course: Course, situation: Situation) -> Course | Review:
        """Called with the rest of the course at each new map, while the robot drives on."""
        return Review.HALT if is_blocked(course, situation.map_planner) else Review.GO_ON

    def reconsider(self, course: Course, situation: Situation) -> Course | Review:
        """Called like `review` when an obstacle that the robot has gone round is seen to leave."""
        return Review.GO_ON

    def rejoin(self, course: Course, situation: Situation) -> Step:
        """Lead onto a course, round what blocks it. If nothing of it remains, the next step."""
        planner = situation.planner(self.retries.seen_since)
        rest = mended(course, situation.pose, planner, situation.map_planner, situation.cancel)
        return rest or self.next_step(situation)
