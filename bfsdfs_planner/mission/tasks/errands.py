"""Tasks that interrupt a job: charging, and what follows the detection of a target."""

import math

import numpy as np

from ...model.geometry import XY
from ...planning.planner import Planner
from ...support.reasons import Because
from ..course import Course
from ..detours import with_tolerance
from ..outcome import Outcome, State, Why
from ..snapshot import Event, PlanningSnapshot, Step, Wait
from .go_to import GoTo

STAND_OFF = 0.1  # metres between the robot and a target that it drives up to


class Charge(GoTo):
    """Drive home, stand there until the battery is charged, and go back to the job."""

    purpose = Why.LOW_BATTERY
    _is_home = False

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self._is_home:
            return Outcome(State.RUNNING)
        step = super().next_step(snapshot)
        if step == Outcome(State.COMPLETE):
            self._is_home = True
            return Wait(math.inf, Why.CHARGING, ends_on=Event.CHARGED)
        return step

    def conclude(self, outcome: Outcome) -> Outcome:
        if outcome.state is State.FAILED and not self._is_home:
            return Outcome.failed(Because(Why.HOME_NOT_REACHED, outcome.reasons))
        return outcome


class GoAfterFind(GoTo):
    """The target has been found, whether or not the robot then gets where it is sent."""

    def conclude(self, outcome: Outcome) -> Outcome:
        if outcome.state is State.FAILED:
            return Outcome(State.FOUND, (Because(Why.STOPPED_AFTER_FIND, outcome.reasons),))
        return Outcome(State.FOUND)


class Approach(GoAfterFind):
    """End as near to the target as leaves a gap, and face it."""

    goal: XY

    def _plan(self, planner: Planner, snapshot: PlanningSnapshot) -> Course:
        gap = planner.settings.robot.radius + STAND_OFF
        reaching = with_tolerance(planner, gap + planner.settings.sensing_reach + 0.5)
        poses = super()._plan(reaching, snapshot).poses
        too_near = np.hypot(*(poses[:, :2] - self.goal).T) < gap
        poses = poses[: max(int(np.r_[too_near, True].argmax()), 1)].copy()
        if planner.settings.robot.is_round:  # any other may have no room to turn
            poses[-1, 2] = np.arctan2(*(self.goal - poses[-1, :2])[::-1])
        return Course(poses, np.zeros(len(poses) - 1, dtype=bool))
