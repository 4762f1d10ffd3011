"""Drive to a goal with the tool off."""

import numpy as np

from ...errors import PlanningError
from ...model.geometry import XY, Point, wrap
from ...planning.planner import Planner
from ..blockages import Blockage, blockage_before
from ..course import Course
from ..detours import JOINED, NO_WAY, travel, with_tolerance
from ..job import Job
from ..situation import Outcome, Review, Situation, State, Step
from .task import FirstPlan, Task

MOST_SHORTCUTS = 3  # so that an obstacle which comes and goes can't send the robot to and fro
LEAST_SAVING = 2.0  # seconds, for a shortcut to be worth a change of course
STAND_OFF = 0.1  # metres between the robot and a target that it drives up to


class GoTo(Task):
    """It drives `first_plan` if there is one. Any later way is the shortest."""

    def __init__(
        self, goal: Point, blocked_timeout: float, first_plan: FirstPlan | None = None
    ) -> None:
        super().__init__(blocked_timeout)
        self.goal, self._first_plan = goal, first_plan
        self.end: np.ndarray | None = None  # the last pose of the latest course to the goal
        self._refusal: PlanningError | None = None
        self._has_left_first_plan, self._shortcuts = False, 0

    def first_step(self, situation: Situation) -> Step:
        if not self._first_plan:
            return self.next_step(situation)
        course = self._first_plan(situation)
        self.end = course.poses[-1]
        return self.rejoin(course, situation)

    def next_step(self, situation: Situation) -> Step:
        if self.end is not None and situation.reached == tuple(self.end):
            return Outcome(State.COMPLETE)
        step = self.retries.next_step(
            situation,
            lambda planner: self._attempt(planner, situation),
            lambda: self._blockages(situation),
        )
        if step:
            return step
        causes = [*self._blockages(situation), self._refusal or "obstacles kept blocking the way"]
        return Outcome(State.FAILED, str(causes[0]))

    def reconsider(self, course: Course, situation: Situation) -> Course | Review:
        if not self._has_left_first_plan or self._shortcuts == MOST_SHORTCUTS:
            return Review.GO_ON
        try:
            shortcut = self._plan(situation.planner(self.retries.seen_since), situation)
        except NO_WAY:
            return Review.GO_ON
        robot = situation.settings.robot
        turn = abs(wrap(shortcut.poses[0, 2] - situation.pose[2]))
        seconds = robot.driving_time(0, turn) + shortcut.seconds_left(robot)
        if seconds > course.seconds_left(robot) - LEAST_SAVING:
            return Review.GO_ON
        self.end, self._shortcuts = shortcut.poses[-1], self._shortcuts + 1
        return shortcut

    def _plan(self, planner: Planner, situation: Situation) -> Course:
        return travel(planner, situation.pose, self.goal, situation.cancel)

    def _attempt(self, planner: Planner, situation: Situation) -> Course | None:
        try:
            course = self._plan(planner, situation)
        except NO_WAY as refusal:
            self._refusal = refusal
            return None
        self.end, self._refusal = course.poses[-1], None
        self._has_left_first_plan = True
        return course

    def _blockages(self, situation: Situation) -> list[Blockage]:
        blockage = blockage_before(situation, self.goal, situation.settings.goal_tolerance)
        return [blockage] if blockage else []


class GoUpTo(GoTo):
    """End as near to a target as leaves a gap, and face it."""

    goal: XY

    def _plan(self, planner: Planner, situation: Situation) -> Course:
        gap = planner.settings.robot.radius + STAND_OFF
        reaching = with_tolerance(planner, gap + planner.settings.sensing_reach + 0.5)
        poses = super()._plan(reaching, situation).poses
        too_near = np.hypot(*(poses[:, :2] - self.goal).T) < gap
        poses = poses[: max(int(np.r_[too_near, True].argmax()), 1)].copy()
        if planner.settings.robot.is_round:  # any other may have no room to turn
            poses[-1, 2] = np.arctan2(*(self.goal - poses[-1, :2])[::-1])
        return Course(poses, np.zeros(len(poses) - 1, dtype=bool))


class WayToEnd:
    """The last leg of a job that was given a goal, or asked to return to its start."""

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        request = job.request
        end = request.goal or (job.home if request.settings.return_to_start else None)
        self._has_goal = request.goal is not None
        self.trip = GoTo(end, blocked_timeout) if end else None

    def is_part_of(self, course: Course) -> None:
        """A plan that was made from the localiser's pose may miss the robot's refined home."""
        if self.trip and (self._has_goal or course.gap_to(self.trip.goal, -1) <= JOINED):
            self.trip.end = course.poses[-1]

    def then(self, outcome: Outcome, task: Task, situation: Situation) -> Step:
        """The next step of that leg and, once it is driven, the outcome of the task's own work."""
        if self.trip is None:
            return outcome
        task.retries = self.trip.retries
        step = self.trip.next_step(situation)
        if not isinstance(step, Outcome):
            return step
        if step.state is State.FAILED:
            return Outcome(State.INCOMPLETE, f"it could not drive to its goal, as {step.why}")
        return outcome
