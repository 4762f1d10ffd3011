"""What a mission asks of a task. A new kind of job is a subclass of `JobTask`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from numpy.typing import ArrayLike

from ...model.geometry import Pose
from ...planning.request import Request
from ...support.reasons import Reason
from ...support.threads import Mutable
from ..blockages import Retries
from ..context import MissionContext
from ..course import Course
from ..detours import is_blocked, repair_path
from ..job import Job
from ..outcome import Activity, Outcome
from ..record import CoverageRecord
from ..report import Findings
from ..snapshot import PlanningSnapshot, Review, Step

# What a standing robot is busy with, or the task's end; None if it is time to plan.
Action = Activity | Outcome | None


@dataclass(frozen=True)
class Observation:
    """What the robot did in one tick."""

    pose: Pose | None  # None while it can't be trusted
    seconds: float
    tool_works: bool
    sideways_error: float  # of the pose, in metres; 0 where walls fix it
    localiser_error: float  # what that error is where they don't


class Task(Mutable, ABC):
    """Plans what the robot does next. The executor does the driving.

    A method that takes a snapshot runs on the worker thread, on a copy of the task. When it
    returns, the executor puts that copy in the task's place. So it may change `self` freely, and
    work that is cancelled changes nothing. All other methods run in the tick, and must be quick.
    """

    review_period = math.inf  # seconds between reviews, when the map does not change
    is_map_redrawn = False  # SLAM is at work, so walls shift and cells may be guesses
    has_begun = False  # an earlier task has done part of the work
    purpose: Reason | None = None  # why the robot is on an errand, for the status

    def __init__(self, blocked_timeout: float) -> None:
        self.retries = Retries(blocked_timeout)
        self.zones: Sequence[ArrayLike] = ()  # polygons that the tool has to stay in

    def watch(self, snapshot: PlanningSnapshot) -> None:
        """Called with every snapshot, before the task is asked anything."""

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        """An error here means that the task can't be done at all."""
        return self.next_step(snapshot)

    @abstractmethod
    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        """After a course has been driven, or what was left of it is blocked, or after a wait."""

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        """Lead onto a course, round what blocks it. If nothing of it remains, the next step."""
        seen_since = self.retries.seen_since
        near, far = snapshot.planner(seen_since), snapshot.felt_planner(seen_since)
        rest = repair_path(course, snapshot.pose, near, far, snapshot.cancel)
        return rest or self.next_step(snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        """Called with the rest of the course at each new map, while the robot drives on."""
        return Review.HALT if is_blocked(course, snapshot.map_planner) else Review.GO_ON

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        """Called like `review` when an obstacle that the robot has gone round is seen to leave."""
        return Review.GO_ON

    def act(self, context: MissionContext) -> Action:
        """Called at every tick before it plans, for what needs no plan, no pose and no scan."""
        return None

    def observe(self, observation: Observation) -> None:
        """Called at every tick."""

    @property
    def may_give_way(self) -> bool:
        """To another robot of its fleet. If not, that one has to go round."""
        return True

    def conclude(self, outcome: Outcome) -> Outcome:
        """The mission's outcome, given the task's own or a failure of the robot."""
        return outcome


class JobTask(Task):
    """A task that a user can ask for. It is made afresh from its job each time that job goes on."""

    is_saved_to_disk: ClassVar[bool] = False
    is_trip: ClassVar[bool] = False  # it only takes the robot somewhere
    leaves_dock: ClassVar[bool] = True
    returns_home = False  # after its outcome, even if it has no dock
    coverage: CoverageRecord | None = None

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(blocked_timeout)
        self._job = job
        self.has_begun = bool(job.seconds)

    @classmethod
    def for_request(cls, request: Request) -> "type[JobTask]":
        """The class for a request of this kind, where there is more than one."""
        return cls

    @classmethod
    def prepared(cls, job: Job) -> Job:
        """A new job, as it is to be done. It raises InvalidInput if the request will not do."""
        return job

    def first_course(self, snapshot: PlanningSnapshot) -> Course:
        """The plan that the user has been shown, if the robot can set off on it; else a new one."""
        shown, request = self._job.course, replace(self._job.request, settings=snapshot.settings)
        if shown and not self.has_begun and snapshot.can_drive(shown):
            return shown
        plan = request.answer(snapshot.map_planner, snapshot.pose, snapshot.cancel)
        return Course.along(plan.poses, plan.working)

    @property
    def can_be_resumed(self) -> bool:
        """After another job, or after it has ended short of complete."""
        return False

    @property
    def may_stop_to_charge(self) -> bool:
        """A trip may not, because it may be the very way to the charger."""
        return False

    def saved(self, job: Job, course: Course | None) -> Job:
        """The job with the progress so far, and with the course that remains."""
        return replace(job, course=course)

    def progress(self, course: Course | None) -> float | None:
        """The share that is done, if it can be told."""
        return None

    def figures(self, pose: Pose | None) -> dict[str, float | str]:
        """More values for the mission's status. There is no pose once the job has ended."""
        return {}

    def findings(self) -> Findings:
        """What the report says of the job."""
        return Findings()
