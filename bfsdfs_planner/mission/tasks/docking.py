"""Leaving the dock, going back to it, and breaking a job off to charge."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from ...control.drive import Drive
from ...errors import InvalidInput
from ...model.geometry import Point, placed
from ...support.reasons import Because, Reason
from ...support.threads import Mutable
from ..context import CHARGER_DISTANCE, MissionContext
from ..detours import NO_WAY, travel
from ..job import Job
from ..outcome import Activity, Outcome, State, Why
from ..snapshot import PlanningSnapshot, Step, Wait
from .go_to import GoTo
from .task import Action, JobTask, Task

MAX_ATTEMPTS = 3  # at docking, at undocking, and at getting the charger to start
ATTEMPT_TIMEOUT = 120.0  # seconds for one docking or undocking
RETRY_DELAY = 3.0  # seconds
STEP_BACK = 0.5  # metres that a robot with no docking action drives off, to try again

CONTACT_TIME = 60.0  # seconds in which a battery on a live charger says that it is charging
MIN_RISE = 0.005  # of the charge, that shows that the charger is at work
FINE_STEP, MAX_PATIENCE = 0.1, 4  # a battery with coarser steps gets up to so many charge_timeouts
USEFUL_CHARGE = 0.05  # that a charge which stops short must have added, for the job to go on

WAY_HOME_PERIOD = 15.0  # seconds between plans of the way home
DELAY_FACTOR, DOCKING_TIME = 1.5, 40.0  # for that way: people in it, and seconds at its end
RESERVE = 0.05  # of a full charge, that should be left on arrival
SHORT_STINT = 30.0  # seconds of work; a charge that lasts no longer was only a charger's voltage
MAX_FRUITLESS_CHARGES = 3  # in a row, with no work done in between


class DockAction(Mutable):
    """One attempt to dock or to undock, with the robot's own action."""

    def __init__(self, dock: Point | None) -> None:
        """With no pose it undocks."""
        self._dock = dock
        self._began = math.inf
        self._is_sent = False

    def poll(self, context: MissionContext) -> Activity | Outcome:
        """Call at every tick, until it gives an outcome."""
        docker, now, is_docking = context.docker, context.clock.now, self._dock is not None
        assert docker
        self._began = min(self._began, now)
        if self._is_sent:
            drive, why = docker.report()
            if drive is Drive.FAILED:
                return Outcome.failed(why or Why.DOCKING_TIMED_OUT)
            if drive is Drive.ARRIVED and docker.is_docked in (None, is_docking):
                context.has_docked = is_docking
                return Outcome(State.COMPLETE)
        elif docker.is_served:
            self._is_sent, context.has_docked = True, False
            if self._dock:
                docker.dock(self._dock)
            else:
                docker.undock()
        if now - self._began > ATTEMPT_TIMEOUT:
            docker.cancel()
            return Outcome.failed(Why.DOCKING_TIMED_OUT if self._is_sent else Why.NO_DOCKING_SERVER)
        return Activity.DOCKING if is_docking else Activity.UNDOCKING


class Undock(Task):
    """Leave the charger. Then the executor waits for a scan and a pose, and the job goes on."""

    def __init__(self, dock: Point | None) -> None:
        super().__init__(blocked_timeout=0.0)
        self._dock, self._is_off = dock, False
        self._action: DockAction | None = DockAction(None)
        self._failures: list[Reason] = []
        self._failed_at = -math.inf

    def act(self, context: MissionContext) -> Action:
        now = context.clock.now
        if self._is_off:
            return None
        if self._action:
            result = self._action.poll(context)
            if isinstance(result, Outcome):
                self._action, self._is_off = None, result.state is State.COMPLETE
                self._failures += result.reasons
                self._failed_at = now
        elif now - self._failed_at >= RETRY_DELAY:
            if not context.is_docked(self._dock):
                self._is_off = True  # although the action has failed
            elif len(self._failures) < MAX_ATTEMPTS:
                self._action = DockAction(None)
            else:
                return Outcome.failed(Because(Why.NOT_UNDOCKED, (self._failures[-1],)))
        return Activity.UNDOCKING

    @property
    def may_give_way(self) -> bool:
        return False

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        return Outcome(State.RUNNING)


class Stage(Enum):
    APPROACH = auto()  # it drives to where docking begins
    ARRIVED = auto()
    DOCKING = auto()
    HOME = auto()
    UNDOCKING = auto()  # in order to try again
    STEPPING_BACK = auto()  # the same, for a robot that has no docking action
    GIVEN_UP = auto()


class GoHome(GoTo):
    """Drive to the dock and dock there. Without a dock, drive to where the job began.

    After a failed docking it drives to the pose again, because the attempt has moved the robot.
    """

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        self._dock = job.dock
        super().__init__(self._dock or job.home, blocked_timeout)
        self.stage, self._attempts = Stage.APPROACH, 0
        self._home_since = math.inf
        self._action, self._undock = DockAction(self._dock), Undock(self._dock)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self.stage is Stage.STEPPING_BACK:
            self.stage = Stage.APPROACH
            behind = placed(self.goal, (-STEP_BACK, 0.0))
            with suppress(*NO_WAY):
                planner = snapshot.planner(self.retries.seen_since)
                return travel(planner, snapshot.pose, behind, snapshot.cancel)
        step = super().next_step(snapshot)
        if step == Outcome(State.COMPLETE):
            self.stage, self._attempts = Stage.ARRIVED, self._attempts + 1
            return Wait(snapshot.now, Why.ARRIVED)
        return step

    def act(self, context: MissionContext) -> Action:
        if self.stage is Stage.APPROACH and self._dock and context.is_docked(self._dock):
            self._arrive_home(context)
        elif self.stage is Stage.ARRIVED and self._docks_itself(context):
            self.stage, self._action = Stage.DOCKING, DockAction(self._dock)
        elif self.stage is Stage.ARRIVED:
            self._arrive_home(context)

        if self.stage is Stage.DOCKING:
            return self._poll_docking(context)
        if self.stage is Stage.UNDOCKING:
            return self._poll_undocking(context)
        return self._at_home(context) if self.stage is Stage.HOME else None

    @property
    def may_give_way(self) -> bool:
        return self.stage is Stage.APPROACH

    def conclude(self, outcome: Outcome) -> Outcome:
        if outcome.state is State.FAILED and self.stage is Stage.APPROACH:
            return Outcome.failed(Because(Why.HOME_NOT_REACHED, outcome.reasons))
        return outcome

    def _docks_itself(self, context: MissionContext) -> bool:
        """A robot that is known to have the action is never just left standing at the pose."""
        docker = context.docker
        if not (self._dock and docker):
            return False
        return docker.is_served or docker.is_docked is not None or context.has_docked is not None

    def _poll_docking(self, context: MissionContext) -> Action:
        result = self._action.poll(context)
        if isinstance(result, Activity):
            return result
        if result.state is State.COMPLETE:
            self._arrive_home(context)
        elif self._attempts < MAX_ATTEMPTS:
            self.stage = Stage.APPROACH
        else:
            self.stage = Stage.GIVEN_UP
            return Outcome.failed(Because(Why.NOT_DOCKED, result.reasons))
        return Activity.DOCKING

    def _poll_undocking(self, context: MissionContext) -> Action:
        action = self._undock.act(context)
        if action is None:
            self.stage = Stage.APPROACH
        return action

    def _arrive_home(self, context: MissionContext) -> None:
        self.stage, self._home_since = Stage.HOME, context.clock.now
        self.retries.note_progress()

    def _at_home(self, context: MissionContext) -> Action:
        """A battery that is known to say when it charges has to say so now, if it needs to."""
        battery = context.battery
        is_checked = self._dock and battery.has_said_charging and battery.is_charging is False
        if not (is_checked and battery.is_below(context.options.charged_battery)):
            return Outcome(State.COMPLETE)
        if context.clock.now - self._home_since < CONTACT_TIME:
            return Activity.DOCKING
        return self._try_again(context)

    def _may_try_again(self, context: MissionContext) -> bool:
        """Without a docking action, only a robot that nothing else has moved drives off again."""
        pose, dock = context.pose(), self._dock
        if not dock or self._attempts >= MAX_ATTEMPTS:
            return False
        is_at_pose = pose is not None and math.dist(pose[:2], dock[:2]) < CHARGER_DISTANCE[0]
        return self._docks_itself(context) or (is_at_pose and len(dock) == 3)

    def _try_again(self, context: MissionContext) -> Action:
        """The robot is home, but it does not charge."""
        if not self._may_try_again(context):
            return Outcome.failed(Why.NOT_CHARGING)
        if self._docks_itself(context):
            self.stage, self._undock = Stage.UNDOCKING, Undock(self._dock)
            return Activity.UNDOCKING
        self.stage = Stage.STEPPING_BACK
        return None


@dataclass(frozen=True)
class WorkWas(Reason):
    state: State

    def __str__(self) -> str:
        return f"the work itself was {self.state.value}"


class Return(GoHome):
    """The end of a job whose own task has given its outcome."""

    purpose = Why.GOING_HOME

    def __init__(self, job: Job, blocked_timeout: float, outcome: Outcome) -> None:
        super().__init__(job, blocked_timeout)
        self._outcome, self._has_worked = outcome, job.request.task != "dock"

    def conclude(self, outcome: Outcome) -> Outcome:
        own, outcome = self._outcome, super().conclude(outcome)
        if outcome.state is not State.FAILED:
            return own
        if own.state in (State.FOUND, State.FAILED):
            return Outcome(own.state, own.reasons + outcome.reasons)
        work = (WorkWas(own.state), *own.reasons) if self._has_worked else ()
        return Outcome(State.FAILED, outcome.reasons + work)


class GoToDock(JobTask):
    """A job with no work of its own. Like any other, it ends with the return to the dock."""

    is_trip, leaves_dock = True, False

    @classmethod
    def prepared(cls, job: Job) -> Job:
        if job.dock is None:
            raise InvalidInput("there is no dock; put one in the rooms file, and set rooms_file")
        return job

    def act(self, context: MissionContext) -> Action:
        return Outcome(State.COMPLETE)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        return Outcome(State.COMPLETE)


class Charge(GoHome):
    """Go home, stay there until the battery is charged, and go back to the job."""

    purpose = Why.LOW_BATTERY

    def __init__(self, job: Job, blocked_timeout: float, least_seconds: float) -> None:
        """Until `least_seconds` have passed, a high reading is taken for the charger's voltage."""
        super().__init__(job, blocked_timeout)
        self._least_seconds = least_seconds
        self._first_level = self._highest_level = self._rose_at = 0.0
        self._has_charged = False  # the battery has said so, since the robot came home

    def conclude(self, outcome: Outcome) -> Outcome:
        outcome = super().conclude(outcome)
        if outcome.state is State.FAILED:
            return Outcome.failed(Because(Why.CANNOT_CHARGE, outcome.reasons))
        return outcome

    def _arrive_home(self, context: MissionContext) -> None:
        super()._arrive_home(context)
        self._first_level = self._highest_level = context.battery.level or 0.0
        self._rose_at, self._has_charged = context.clock.now, False

    def _at_home(self, context: MissionContext) -> Action:
        battery, options, now = context.battery, context.options, context.clock.now
        self._has_charged |= bool(battery.is_charging)
        if battery.level and battery.level >= self._highest_level + MIN_RISE:
            self._highest_level, self._rose_at = battery.level, now

        may_leave = battery.is_full or now - self._home_since >= self._least_seconds
        if may_leave and battery.has_reached(options.charged_battery):
            return Outcome(State.RUNNING)
        if not self._has_stalled(context):
            return Activity.CHARGING
        if battery.is_silent:
            return Outcome.failed(Why.SILENT_BATTERY)
        if battery.has_reached(max(self._first_level, options.low_battery) + USEFUL_CHARGE):
            return Outcome(State.RUNNING)
        return self._try_again(context)

    def _has_stalled(self, context: MissionContext) -> bool:
        """Some batteries never say that they charge, so that alone does not end the last try."""
        battery, waited = context.battery, context.clock.now - self._rose_at
        has_no_current = battery.is_charging is False and waited >= CONTACT_TIME
        if has_no_current and (self._has_charged or self._may_try_again(context)):
            return True
        patience = min(max((battery.resolution or 0.0) / FINE_STEP, 1), MAX_PATIENCE)
        return waited >= patience * context.options.charge_timeout


class ChargeSchedule:
    """Decides when a job has to be broken off, so that the robot still gets to its charger."""

    def __init__(self, context: MissionContext) -> None:
        self._context = context
        self._way_home: Future[float | None] | None = None  # its seconds, from the worker
        self._asked_at = -math.inf
        self._seconds_home, self._measured_at = 0.0, context.clock.now
        self._set_off_at = -math.inf  # after the last charge
        self._progress: float | None = None  # at the last charge
        self._fruitless = 0

    @property
    def is_due(self) -> bool:
        """Since the way home was planned, the robot may have driven straight away from home."""
        battery, low = self._context.battery, self._context.options.low_battery
        seconds = self._seconds_home + self._context.clock.now - self._measured_at
        needed = battery.drain * (DELAY_FACTOR * seconds + DOCKING_TIME) + RESERVE
        return low > 0 and battery.is_below(max(low, needed))

    def watch(self, home: Point, take_snapshot: Callable[[], PlanningSnapshot]) -> None:
        """Call at every tick of the job's own task, while the robot has a pose."""
        context, now = self._context, self._context.clock.now
        if self._way_home and self._way_home.done():
            seconds = None if self._way_home.exception() else self._way_home.result()
            self._seconds_home = self._seconds_home if seconds is None else seconds
            self._way_home, self._measured_at = None, self._asked_at
        if context.battery.level is None:
            self._measured_at = now
        elif not self._way_home and now - self._asked_at >= WAY_HOME_PERIOD:
            self._way_home = context.worker.submit(_seconds_to, home, take_snapshot())
            self._asked_at = now

    def set_off(self, after_charge: bool) -> None:
        """The robot leaves home, or goes on after a pause."""
        now = self._context.clock.now
        self._way_home, self._asked_at = None, -math.inf
        self._seconds_home, self._measured_at = 0.0, now
        self._set_off_at = now if after_charge else -math.inf

    def errand(self, job: Job, progress: float | None) -> GoHome:
        """`progress` is the job's. If charges bring none, the work lies beyond their range."""
        options, now = self._context.options, self._context.clock.now
        was_short = now - self._set_off_at < SHORT_STINT
        has_gained = not was_short
        if progress is not None and self._progress is not None:
            has_gained = progress > self._progress + 1e-6
        self._fruitless, self._progress = 0 if has_gained else self._fruitless + 1, progress
        if self._fruitless == MAX_FRUITLESS_CHARGES:
            return Return(job, options.blocked_timeout, Outcome.failed(Why.OUT_OF_RANGE))
        return Charge(job, options.blocked_timeout, options.charge_timeout if was_short else 0.0)


def _seconds_to(home: Point, snapshot: PlanningSnapshot) -> float | None:
    """Round the known obstacles or, if they shut the robot in, as if they had gone."""
    for seen_since in (-math.inf, math.inf):
        try:
            way = travel(snapshot.planner(seen_since), snapshot.pose, home, snapshot.cancel)
        except NO_WAY:
            continue
        return way.seconds_left(snapshot.settings.robot)
    return None
