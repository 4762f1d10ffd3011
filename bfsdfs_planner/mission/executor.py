"""Carries out a task: plans on a worker, hands courses to the driver, and deals with setbacks."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from .._kernels import Cancel
from ..control.contact import CONTACTS
from ..control.drive import Drive, Hindrance
from ..exploration.known_space import without_guesses
from ..model.geometry import Pose
from ..planning.request import World
from ..settings import Settings
from ..support.reasons import Quoted, Reason
from ..support.threads import working_copy
from .blockages import Blockage
from .context import MissionContext
from .course import Course
from .detours import ON_PATH_TOLERANCE, is_blocked
from .outcome import Activity, Outcome, State, Why
from .recovery import Recovery
from .right_of_way import GiveWay
from .rounding import rounded
from .snapshot import Event, PlanningSnapshot, Review, Step, Wait
from .tasks.task import JobTask, Observation, Task

ARRIVAL_TOLERANCE = 0.35  # metres; a driver that claims to have arrived from farther away has not
BRAKING_TIME = 0.5  # seconds in which the robot comes to a stop, so that a plan starts where it is
TOOL_OFF_DELAY = 0.5  # seconds that the robot may stand with its tool on
STATIC_OBSTACLE_AGE = 4  # times `patience`; an obstacle that has stood so long is not waited for
RETRY_PERIOD = 0.5  # seconds between attempts to plan while obstacles are leaving
FIX_PATIENCE = 10  # times `stall_timeout`, for a gap in a satellite fix
MAX_REPAIRS = 3  # of one answer of a task

# Calls one of a task's planning methods.
Question = Callable[[Task, PlanningSnapshot], Step | Review]


class Phase(Enum):
    HALTED = auto()  # until the robot stands and its sensors can be trusted; then it plans
    PLANNING = auto()
    SPINNING_UP = auto()  # until the tool works
    DRIVING = auto()
    HELD = auto()  # until the fleet's coordinator lets it drive on
    WAITING = auto()  # as the task has asked
    ENDED = auto()


@dataclass(frozen=True)
class Answer:
    """What the worker returns: its copy of the task, and what that copy said."""

    task: Task
    step: Step | Review


@dataclass(frozen=True)
class _Work:
    """A question that the worker has been given."""

    answer: "Future[Answer]"
    snapshot: PlanningSnapshot
    missed: list[Observation] = field(default_factory=list)  # by the worker's copy of the task


class _OffTheFloor(Exception):
    """The localiser has the robot where it can't be."""


class Executor:
    """Call `tick` after each tick of the context's clock, until there is an `outcome`."""

    def __init__(self, task: Task, settings: Settings, context: MissionContext) -> None:
        self.task, self._settings, self._context = task, settings, context
        self.recovery = Recovery(settings.robot, context)
        self.course: Course | None = None
        self.outcome: Outcome | None = None
        self.activity = Activity.PLANNING
        self.waiting_for: Reason | None = None  # while the activity is WAITING
        self.seconds = dict.fromkeys(Activity, 0.0)
        self._phase_began = self._stood_since = self._asked_at = self._now
        self._driving_at = -math.inf
        self._off_the_floor_since = math.inf
        self._tool_since: float | None = None
        self._work: _Work | None = None
        self._question: Question = _first_step  # to ask once the robot has halted
        self._wait: Wait | None = None
        self.giving_way: GiveWay | None = None  # `course` then leads to its refuge
        self.gave_way: tuple[int, bool] = (0, False)  # the last one's number; whether it got there
        self._put_aside: Course | None = None  # the rest of the task's own course meanwhile
        self._cleared_at_wait = self._cleared_at_review = 0  # counts of obstacles that have left
        self._last_world: tuple[World, World] | None = None  # as it came, and without guesses
        context.driver.use(settings)

        # A user waits to hear whether a new job can be planned. One that goes on was planned
        # before, and must not fail because it starts from a pose that no scan has confirmed.
        self.first_answer: Future[Answer] | None = None
        is_unconfirmed = task.has_begun and context.robot.trouble
        if is_unconfirmed or not context.pose() or not isinstance(task, JobTask):
            self._enter(Phase.HALTED)
        else:
            self._enter(Phase.PLANNING)
            self.first_answer = self._ask(partial(_from_the_floor, _first_step)).answer
            self._adopt_task()

    @property
    def tool_on(self) -> bool:
        return self._tool_since is not None

    @property
    def tool_works(self) -> bool:
        since = self._tool_since
        return since is not None and self._now - since >= self._context.options.tool_delay

    @property
    def own_course(self) -> Course | None:
        """The task's, also while the robot gives way."""
        return self._put_aside if self.giving_way else self.course

    @property
    def is_docking(self) -> bool:
        return self.activity in (Activity.DOCKING, Activity.UNDOCKING)

    @property
    def is_planning_first_step(self) -> bool:
        return self._work is not None and self._work.answer is self.first_answer

    def take_over(self, task: Task) -> None:
        """Drop the task for another, and keep what is known of obstacles."""
        self._halt(_first_step)
        self.task, self.course, self.outcome, self.giving_way = task, None, None, None

    def stop(self) -> None:
        """Stop the robot and its tool, and give up any planning."""
        self._halt(_next_step)
        self.course, self.giving_way = self.own_course, None
        self._enter(Phase.ENDED)

    def tick(self) -> None:
        if self.phase is Phase.ENDED:
            return
        clock, robot = self._context.clock, self._context.robot
        self.seconds[self.activity] += clock.step
        trouble = robot.trouble
        if not trouble:
            self.recovery.watch()
        self._observe(clock.step, self.tool_works)

        if self._context.permit or self.giving_way:
            self._follow_give_way()
        if self.phase is Phase.PLANNING:
            self._take_step()
        elif self.phase is Phase.HALTED:
            self._plan_when_ready(trouble)
        elif self.phase is Phase.WAITING:
            self._end_wait_when_due()
        elif trouble:
            self._halt_and_rejoin()
        elif self._work and self._work.answer.done() and not self._is_backing_off:
            self._take_review()
        elif self.phase is Phase.SPINNING_UP:
            self._drive_when_tool_works()
        elif self.phase is Phase.HELD:
            self._drive_when_permitted()
        else:
            self._drive()
        if self.phase is Phase.DRIVING:
            self._review_when_due()

    # The worker

    def _ask(self, question: Question) -> _Work:
        snapshot, context = self.snapshot(), self._context
        may_round = context.driver.follows_curves and self._settings.robot.is_round
        may_round &= not self.giving_way  # a curve might cut the corner round another robot
        task = working_copy(self.task)
        answer = context.worker.submit(_answer, question, task, snapshot, may_round)
        self._work = _Work(answer, snapshot)
        self._asked_on, self._asked_at = context.world, self._now
        self._maps_when_asked = context.maps_heard
        return self._work

    def _adopt_task(self) -> None:
        """If the worker has finished, its copy of the task becomes the task."""
        work = self._work
        if work and work.answer.done() and not work.answer.exception():
            task = work.answer.result().task
            if task is not self.task:
                for observation in work.missed:
                    task.observe(observation)
                self.task = task

    def snapshot(self) -> PlanningSnapshot:
        context, course, robot = self._context, self.course, self._context.robot
        assert context.world and robot.pose
        settings = self._settings
        is_reverse_barred = settings.allow_reverse and not robot.sees_behind
        return PlanningSnapshot(
            now=self._now,
            pose=robot.pose,
            world=self._without_guesses(context.world),
            settings=replace(settings, allow_reverse=False) if is_reverse_barred else settings,
            is_reverse_barred=is_reverse_barred,
            marks=self.recovery.obstacles.in_the_way,
            standing=self.recovery.obstacles.standing_marks,
            reached=tuple(course.poses[-1]) if course and course.is_done else None,
            echoes=robot.echoes,
            view=None if robot.trouble else robot.view,
            correction=robot.correction,
            scan_range=robot.scan_range,
            maps_heard=context.maps_heard,
            is_in_the_way=context.permit is not None and context.permit.is_in_the_way,
            cancel=Cancel(),
            planners=context.planners,
        )

    def _without_guesses(self, world: World) -> World:
        """While SLAM is at work, the robot drives only where it is sure of the floor."""
        if not self.task.is_map_redrawn:
            return world
        if not self._last_world or self._last_world[0] is not world:
            sure = without_guesses(world.grid_map, self._settings.occupied_threshold)
            self._last_world = world, replace(world, grid_map=sure)
        return self._last_world[1]

    # Planning

    def _halt(self, question: Question) -> None:
        self._context.driver.stop()
        if self._context.docker and self.is_docking:
            self._context.docker.cancel()
        self._switch_tool_off()
        if self._work:
            self._work.snapshot.cancel.set()
        self._work, self._question = None, question
        self._enter(Phase.HALTED)
        self._do(Activity.PLANNING)

    def _halt_and_rejoin(self) -> None:
        if self.giving_way:
            self._halt(partial(_way_to_refuge, self.giving_way))
        elif self.course:
            rest = self.course.rest()
            self._halt(lambda task, snapshot: task.rejoin(rest, snapshot))
        else:
            self._halt(_next_step)

    def _plan_when_ready(self, trouble: Reason | None) -> None:
        has_braked = self._now - self._driving_at >= BRAKING_TIME
        action = self.task.act(self._context) if has_braked else None
        if isinstance(action, Outcome):
            self._end(action)
        elif action:
            self.course = None
            self._enter(Phase.HALTED)  # any wait for the sensors begins when this is over
            self._do(action)
        elif trouble:
            self._wait_on(trouble, self._phase_began)
        elif has_braked:
            self._enter(Phase.PLANNING)
            if self.activity is not Activity.WAITING:
                self._do(Activity.PLANNING)
            self._ask(partial(_from_the_floor, self._question))

    def _take_step(self) -> None:
        work = self._work
        assert work
        if not work.answer.done():
            return
        if isinstance(work.answer.exception(), _OffTheFloor):
            self._work, self._off_the_floor_since = None, min(self._off_the_floor_since, self._now)
            self._enter(Phase.HALTED)  # the task is asked the same again
            self._wait_on(Why.OFF_THE_FLOOR, self._off_the_floor_since)
            return
        self._off_the_floor_since = math.inf
        if _finds_no_way(work) and self.recovery.reopen_way_in(work.snapshot.pose):
            self._halt(self._question)  # the task is asked again, as if for the first time
            return
        self._adopt_task()
        self._work = None
        if error := work.answer.exception():  # even a bug must end in a stopped robot and a report
            self._end(Outcome.failed(Quoted(str(error) or repr(error))))
            return
        step = work.answer.result().step
        if self.giving_way and not isinstance(step, Course):
            self._end_give_way(has_arrived=False)
        elif isinstance(step, Outcome):
            self._end(step)
        elif isinstance(step, Wait):
            self._begin_wait(step)
        else:
            assert isinstance(step, Course)
            self._set_off(step, work.snapshot)

    def _begin_wait(self, wait: Wait) -> None:
        self.course, self._wait = None, wait
        self._cleared_at_wait = self.recovery.obstacles.cleared
        self._enter(Phase.WAITING)
        self._do(Activity.WAITING, wait.reason)

    def _end_wait_when_due(self) -> None:
        wait, context = self._wait, self._context
        assert wait
        has_news = (
            self.recovery.obstacles.cleared != self._cleared_at_wait
            or context.world is not self._asked_on
            or (wait.ends_on is Event.ANY_MAP and context.maps_heard != self._maps_when_asked)
        )
        if self._now - self._phase_began >= RETRY_PERIOD and (has_news or self._now >= wait.until):
            self._question = _next_step
            self._enter(Phase.HALTED)

    def _review_when_due(self) -> None:
        """The task looks at any news on the worker, while the robot drives on."""
        if not self.course or self.giving_way or self._work or self._is_backing_off:
            return
        cleared, elapsed = self.recovery.obstacles.cleared, self._now - self._asked_at
        # Any other robot takes too long to plan for, and can't turn back just anywhere.
        may_turn_back = self._settings.robot.is_round and elapsed >= RETRY_PERIOD
        if elapsed >= self.task.review_period or self._context.world is not self._asked_on:
            ahead = self.course.still_to_drive()
            self._ask(lambda task, snapshot: task.review(ahead, snapshot))
        elif may_turn_back and cleared != self._cleared_at_review:
            rest, self._cleared_at_review = self.course.rest(), cleared
            self._ask(lambda task, snapshot: task.reconsider(rest, snapshot))

    def _take_review(self) -> None:
        work = self._work
        assert work
        self._adopt_task()
        self._work = None
        verdict = Review.HALT if work.answer.exception() else work.answer.result().step
        if isinstance(verdict, Course):
            self._set_off(verdict, work.snapshot)
        elif verdict is not Review.GO_ON:
            self._halt_and_rejoin()
        elif self.phase is Phase.DRIVING:
            self._drive()

    # Driving

    def _set_off(self, course: Course, planned_in: PlanningSnapshot) -> None:
        self.course, self._stood_since = course, self._now
        pose = self._context.pose()
        if pose is None or math.dist(pose[:2], planned_in.pose[:2]) > 2 * ON_PATH_TOLERANCE:
            self._halt_and_rejoin()  # it was moved meanwhile
        else:
            self._send_piece(course)

    def _send_piece(self, course: Course) -> None:
        driver = self._context.driver
        course.allowed = self._allowed(course)
        if course.is_held:
            driver.stop()
            self._enter(Phase.HELD)
            return
        if course.is_working and not self.tool_on:
            self._tool_since = self._now
        if course.is_working and not self.tool_works:
            driver.stop()
            self._enter(Phase.SPINNING_UP)
            self._do(Activity.WAITING, Why.TOOL_SPINNING_UP)
        else:
            stop_before_work = self._context.options.tool_delay > 0
            driver.drive(course.next_piece(stop_before_work, driver.follows_curves))
            self._enter(Phase.DRIVING)
            self._do(Activity.DRIVING)

    def _drive_when_tool_works(self) -> None:
        assert self.course
        if self.tool_works:
            self._stood_since = self._now
            self._send_piece(self.course)

    def _drive(self) -> None:
        course, pose = self.course, self._context.pose()
        assert course and pose
        drive, why = self._context.driver.report()
        course.advance(pose)
        course.allowed = self._allowed(course)
        if self.recovery.has_stalled(self._now, pose, drive is Drive.DRIVING):
            self._set_back(course, pose, Why.NOT_MOVING)
        elif drive is Drive.DRIVING:
            self._keep_driving(course)
        elif drive is Drive.ARRIVED and course.gap_to(pose, course.piece_end) <= ARRIVAL_TOLERANCE:
            self._finish_piece(course)
        elif drive in (Drive.LOST, Drive.ARRIVED) or why is None:
            self._set_back(course, pose, Why.OFF_THE_PATH)
        elif drive is Drive.FAILED:
            self._end(Outcome.failed(why))
        elif drive is Drive.BLOCKED and (why in CONTACTS or self._is_out_of_patience(course)):
            self._set_back(course, pose, why)
        else:
            self._stand(drive, why)

    @property
    def _is_backing_off(self) -> bool:
        return self._context.driver.report()[1] is Hindrance.BACKING_OFF

    def _keep_driving(self, course: Course) -> None:
        self._driving_at = self._stood_since = self._now
        self._do(Activity.DRIVING)
        if not course.is_working:
            self._switch_tool_off()
        elif not self.tool_on:
            self._tool_since = self._now
        if course.wants_next_piece or (course.is_working and not self.tool_works):
            self._send_piece(course)

    def _finish_piece(self, course: Course) -> None:
        course.at, self._stood_since = course.piece_end, self._now
        if course.is_done and self.giving_way:
            self._end_give_way(has_arrived=True)
        elif course.is_done:
            self._halt(_next_step)
        else:
            self._send_piece(course)

    def _stand(self, drive: Drive, why: Reason) -> None:
        if self._now - self._stood_since > TOOL_OFF_DELAY:
            self._switch_tool_off()
            self._wait_on(why, self._now if drive is Drive.BLOCKED else self._stood_since)

    def _is_out_of_patience(self, course: Course) -> bool:
        waited, patience = self._now - self._stood_since, self._context.options.patience
        if waited >= patience:
            return True
        age = self.recovery.age_of_obstacle(self._now, course)
        return waited > TOOL_OFF_DELAY and age > STATIC_OBSTACLE_AGE * patience

    def _set_back(self, course: Course, pose: Pose, why: Reason) -> None:
        self.recovery.set_back(pose, course, why)
        if stuck := self.recovery.dead_end(self._now, self._context.options.stall_timeout, why):
            self._end(Outcome.failed(stuck))
        else:
            self._halt_and_rejoin()

    def _wait_on(self, why: Reason, since: float) -> None:
        self._do(Activity.WAITING, why)
        patience = FIX_PATIENCE if why is Hindrance.NO_FIX else 1
        if self._now - since > patience * self._context.options.stall_timeout:
            self._end(Outcome.failed(why))

    # Among other robots

    def _allowed(self, course: Course) -> float:
        permit = self._context.permit
        return permit.metres_of(course) if permit else math.inf

    def _drive_when_permitted(self) -> None:
        course, permit, pose = self.course, self._context.permit, self._context.pose()
        assert course and pose
        course.allowed, waited = self._allowed(course), self._now - self._phase_began
        if not (permit and course.is_held):
            self._stood_since = self._now
            self._send_piece(course)
        elif permit.must_go_round and permit.course == course.number and waited > TOOL_OFF_DELAY:
            self._set_back(course, pose, Hindrance.IN_THE_WAY)
        elif waited > TOOL_OFF_DELAY:
            self._switch_tool_off()
            self._do(Activity.WAITING, permit.held_by or Why.NOT_CLAIMED)

    def _follow_give_way(self) -> None:
        """Begin to give way, or leave off, as the coordinator says."""
        permit, current = self._context.permit, self.giving_way
        wanted = permit.give_way if permit else None
        if current and not (wanted and wanted.number == current.number):
            self._end_give_way(has_arrived=False)
        is_free = self.task.may_give_way and self.phase not in (Phase.HALTED, Phase.PLANNING)
        if wanted and wanted.number != self.gave_way[0] and is_free and not self.giving_way:
            self._put_aside = self.course.rest() if self.course else None
            self.giving_way = wanted
            self._halt_and_rejoin()

    def _end_give_way(self, has_arrived: bool) -> None:
        assert self.giving_way
        self.gave_way = (self.giving_way.number, has_arrived)
        self.course, self.giving_way = self._put_aside, None
        self._halt_and_rejoin()

    # The tool

    def _switch_tool_off(self) -> None:
        if self.tool_on:
            self._observe(0.0, tool_works=False)
            self._tool_since = None

    def _observe(self, seconds: float, tool_works: bool) -> None:
        robot = self._context.robot
        pose = None if robot.is_pose_in_doubt else robot.pose
        error = robot.sideways_error if pose and self.tool_on else 0.0
        observation = Observation(pose, seconds, tool_works, error, robot.localiser_error)
        self.task.observe(observation)
        if self._work:
            self._work.missed.append(observation)

    # Changes of state

    @property
    def _now(self) -> float:
        return self._context.clock.now

    def _end(self, outcome: Outcome) -> None:
        self.stop()
        self.outcome = self.task.conclude(outcome)

    def _enter(self, phase: Phase) -> None:
        self.phase, self._phase_began = phase, self._now

    def _do(self, activity: Activity, waiting_for: Reason | None = None) -> None:
        self.activity, self.waiting_for = activity, waiting_for


def _finds_no_way(work: _Work) -> bool:
    step = None if work.answer.exception() else work.answer.result().step
    if isinstance(step, Outcome):
        return step.state in (State.INCOMPLETE, State.FAILED)
    return isinstance(step, Wait) and isinstance(step.reason, Blockage)


def _first_step(task: Task, snapshot: PlanningSnapshot) -> Step:
    return task.first_step(snapshot)


def _next_step(task: Task, snapshot: PlanningSnapshot) -> Step:
    return task.next_step(snapshot)


def _way_to_refuge(give_way: GiveWay, task: Task, snapshot: PlanningSnapshot) -> Step | Review:
    return give_way.course(snapshot, task.retries.seen_since) or Review.HALT


def _from_the_floor(question: Question, task: Task, snapshot: PlanningSnapshot) -> Step | Review:
    """From a pose inside a wall all floor seems out of reach, so the task is not asked there.

    The exceptions are a new task, whose error names the start, and a map that SLAM is drawing.
    """
    is_new = question is _first_step and not task.has_begun
    if not (is_new or task.is_map_redrawn) and snapshot.is_off_the_floor():
        raise _OffTheFloor
    return question(task, snapshot)


def _answer(question: Question, task: Task, snapshot: PlanningSnapshot, may_round: bool) -> Answer:
    """This is all that runs on the worker. `task` is a copy that nothing else has."""
    task.watch(snapshot)
    step = _repaired(question(task, snapshot), task, snapshot)
    if isinstance(step, Course) and may_round:
        step = rounded(step, snapshot.planner(task.retries.seen_since), task.zones)
    return Answer(task, step)


def _repaired(step: Step | Review, task: Task, snapshot: PlanningSnapshot) -> Step | Review:
    """Whatever a task has planned, no course crosses what was felt, or reverses blindly."""
    for _ in range(MAX_REPAIRS):
        if not isinstance(step, Course):
            return step
        has_felt, seen_since = snapshot.marks["is_felt"].any(), task.retries.seen_since
        if not snapshot.can_drive(step):
            step = task.next_step(snapshot)
        elif has_felt and is_blocked(step, snapshot.felt_planner(seen_since)):
            step = Task.rejoin(task, step, snapshot)
        else:
            return step
    return Outcome.failed(Why.KEPT_BLOCKED) if isinstance(step, Course) else step
