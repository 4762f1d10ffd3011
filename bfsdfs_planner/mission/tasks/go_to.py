"""Drive to a goal with the tool off."""

import math

import numpy as np

from ...errors import InvalidInput
from ...model.geometry import XY, Point, Pose, wrap
from ...planning.planner import Planner
from ...support.reasons import Because, Quoted, Reason
from ...support.threads import Mutable
from ..blockages import Blockage, blockage_before
from ..course import Course
from ..detours import NO_WAY, ON_PATH_TOLERANCE, travel, with_tolerance
from ..job import Job
from ..outcome import Outcome, State, Why
from ..snapshot import PlanningSnapshot, Review, Step, Wait
from .task import JobTask, Task

MAX_SHORTCUTS = 3  # so that an obstacle which comes and goes can't send the robot to and fro
MIN_SAVING = 2.0  # seconds, for a shortcut to be worth a change of course
NEW_PLACE = 2.0  # metres from where it was held up before, that count as progress
MOVED = 0.12  # metres from its place; a robot that is nearer has not left it
STAND_OFF = 0.1  # metres between the robot and a target that it drives up to


class GoTo(Task):
    """It plans the shortest way."""

    def __init__(self, goal: Point, blocked_timeout: float) -> None:
        super().__init__(blocked_timeout)
        self.goal = goal
        self.end: np.ndarray | None = None  # the last pose of the latest course to the goal
        self._refusal: Reason | None = None
        self._has_planned, self._shortcuts = False, 0
        self._planned_at: list[XY] = []

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self.end is not None and snapshot.reached == tuple(self.end):
            return Outcome(State.COMPLETE)
        here = snapshot.pose[:2]
        if all(math.dist(here, place) > NEW_PLACE for place in self._planned_at):
            self._planned_at.append(here)
            self.retries.note_progress()
        step = self.retries.next_step(
            snapshot,
            lambda planner: self._attempt(planner, snapshot),
            lambda: self._blockages(snapshot),
        )
        if step:
            return step
        causes = [*self._blockages(snapshot), self._refusal or Why.KEPT_BLOCKED]
        return Outcome.failed(causes[0])

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        if not self._has_planned or self._shortcuts == MAX_SHORTCUTS:
            return Review.GO_ON
        try:
            shortcut = self._plan(snapshot.planner(self.retries.seen_since), snapshot)
        except NO_WAY:
            return Review.GO_ON
        robot = snapshot.settings.robot
        turn = abs(wrap(shortcut.poses[0, 2] - snapshot.pose[2]))
        seconds = robot.driving_time(0, turn) + shortcut.seconds_left(robot)
        if seconds > course.seconds_left(robot) - MIN_SAVING:
            return Review.GO_ON
        self.end, self._shortcuts = shortcut.poses[-1], self._shortcuts + 1
        return shortcut

    def _plan(self, planner: Planner, snapshot: PlanningSnapshot) -> Course:
        return travel(planner, snapshot.pose, self.goal, snapshot.cancel)

    def _attempt(self, planner: Planner, snapshot: PlanningSnapshot) -> Course | None:
        try:
            course = self._plan(planner, snapshot)
        except NO_WAY as refusal:
            self._refusal = Quoted(str(refusal))
            return None
        self.end, self._refusal = course.poses[-1], None
        self._has_planned = True
        return course

    def _blockages(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        blockage = blockage_before(snapshot, self.goal, snapshot.settings.goal_tolerance)
        return [blockage] if blockage else []


class Approach(GoTo):
    """After a detection: end as near to the target as leaves a gap, and face it."""

    goal: XY

    def conclude(self, outcome: Outcome) -> Outcome:
        """The target has been found, whether or not the robot then gets to it."""
        if outcome.state is State.FAILED:
            return Outcome(State.FOUND, (Because(Why.STOPPED_AFTER_FIND, outcome.reasons),))
        return Outcome(State.FOUND)

    def _plan(self, planner: Planner, snapshot: PlanningSnapshot) -> Course:
        gap = planner.settings.robot.radius + STAND_OFF
        reaching = with_tolerance(planner, gap + planner.settings.sensing_reach + 0.5)
        poses = super()._plan(reaching, snapshot).poses
        too_near = np.hypot(*(poses[:, :2] - self.goal).T) < gap
        poses = poses[: max(int(np.r_[too_near, True].argmax()), 1)].copy()
        if planner.settings.robot.is_round:  # any other may have no room to turn
            poses[-1, 2] = np.arctan2(*(self.goal - poses[-1, :2])[::-1])
        return Course(poses, np.zeros(len(poses) - 1, dtype=bool))


class Linger(GoTo):
    """A job's work is over, but the robot stands where another of its fleet has yet to pass.

    So the job runs on, and the robot can give way. Afterwards it drives back to its place.
    """

    def __init__(self, place: Pose, blocked_timeout: float, outcome: Outcome) -> None:
        super().__init__(place, blocked_timeout)
        self._outcome, self._stands_at = outcome, place

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if snapshot.reached or math.dist(snapshot.pose[:2], self._stands_at[:2]) > MOVED:
            step = super().next_step(snapshot)
            if step != Outcome(State.COMPLETE):
                return step
            self._stands_at = snapshot.pose
        if snapshot.is_in_the_way:
            return Wait(snapshot.now, Why.IN_THE_WAY_OF_ANOTHER)
        return self._outcome

    def conclude(self, outcome: Outcome) -> Outcome:
        if outcome.state is State.FAILED:
            return Outcome.failed(Because(Why.PLACE_NOT_REGAINED, outcome.reasons))
        return outcome


class Trip(JobTask):
    """A job that is only to get to a goal. It drives the plan that the user has been shown."""

    is_trip = True

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        assert job.request.goal
        self._way = GoTo(job.request.goal, blocked_timeout)
        self.retries = self._way.retries

    @classmethod
    def prepared(cls, job: Job) -> Job:
        if job.request.goal is None:
            raise InvalidInput(
                f"{job.request.name} needs a goal; give one, choose sweep, or resume a saved job"
            )
        return job

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        course = self.first_course(snapshot)
        self._way.end = course.poses[-1]
        return self.rejoin(course, snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        return self._way.next_step(snapshot)

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        return self._way.reconsider(course, snapshot)

    def progress(self, course: Course | None) -> float | None:
        return course.share_done if course else None


class WayToEnd(Mutable):
    """The last leg of a job that was given a goal, or asked to return to its start."""

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        request = job.request
        end = request.goal or (job.home if request.settings.return_to_start else None)
        self._has_goal = request.goal is not None
        self.trip = GoTo(end, blocked_timeout) if end else None

    def is_part_of(self, course: Course) -> None:
        """A plan that was made from the localiser's pose may miss the robot's refined home."""
        if self.trip and (self._has_goal or course.gap_to(self.trip.goal, -1) <= ON_PATH_TOLERANCE):
            self.trip.end = course.poses[-1]

    def then(self, outcome: Outcome, task: Task, snapshot: PlanningSnapshot) -> Step:
        """The next step of that leg and, once it is driven, the outcome of the task's own work."""
        if self.trip is None:
            return outcome
        task.retries = self.trip.retries
        step = self.trip.next_step(snapshot)
        if not isinstance(step, Outcome):
            return step
        if step.state is State.FAILED:
            return Outcome.incomplete(Because(Why.GOAL_NOT_REACHED, step.reasons))
        return outcome
