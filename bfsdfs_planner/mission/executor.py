"""Carries out a task: has it plan, hands courses to the driver, and deals with setbacks."""

import math
from concurrent.futures import Future
from enum import Enum, auto
from functools import partial

from ..control.contact import CONTACTS
from ..control.drive import Drive, DriveReport, Hindrance
from ..model.geometry import Pose
from ..settings import Settings
from ..support.reasons import Quoted, Reason
from .context import MissionContext
from .course import Course
from .detours import ON_PATH_TOLERANCE
from .outcome import Activity, Outcome, Why
from .recovery import Recovery
from .right_of_way import GiveWay
from .snapshot import Event, PlanningSnapshot, Review, Wait
from .task_runner import (
    Answer,
    OffTheFloor,
    Question,
    TaskRunner,
    first_step,
    from_the_floor,
    next_step,
    way_to_refuge,
)
from .tasks.task import JobTask, Observation, Task

ARRIVAL_TOLERANCE = 0.35  # metres; a driver that claims to have arrived from farther away has not
BRAKING_TIME = 0.5  # seconds in which the robot comes to a stop, so that a plan starts where it is
TOOL_OFF_DELAY = 0.5  # seconds that the robot may stand with its tool on
STATIC_OBSTACLE_AGE = 4  # times `patience`; an obstacle that has stood so long is not waited for
RETRY_PERIOD = 0.5  # seconds between attempts to plan while obstacles are leaving
FIX_PATIENCE = 10  # times `stall_timeout`, for a gap in a satellite fix


class Phase(Enum):
    HALTED = auto()  # until the robot stands and its sensors can be trusted; then it plans
    PLANNING = auto()
    SPINNING_UP = auto()  # until the tool works
    DRIVING = auto()
    HELD = auto()  # until the fleet's coordinator lets it drive on
    WAITING = auto()  # as the task has asked
    ENDED = auto()


class Executor:
    """Call `tick` after each tick of the context's clock, until there is an `outcome`."""

    def __init__(self, task: Task, settings: Settings, context: MissionContext) -> None:
        self._settings, self._context = settings, context
        self._runner = TaskRunner(task, settings, context)
        self.recovery = Recovery(settings.robot, context)
        self.course: Course | None = None
        self.outcome: Outcome | None = None
        self.activity = Activity.PLANNING
        self.waiting_for: Reason | None = None  # while the activity is WAITING
        self.seconds = dict.fromkeys(Activity, 0.0)
        self._phase_began = self._stood_since = self._now
        self._driving_at = -math.inf
        self._off_the_floor_since = math.inf
        self._tool_since: float | None = None
        self._question: Question = first_step  # to ask once the robot has halted
        self._wait: Wait | None = None
        self.giving_way: GiveWay | None = None  # `course` then leads to its refuge
        self.gave_way: tuple[int, bool] = (0, False)  # the last one's number; whether it got there
        self._put_aside: Course | None = None  # the rest of the task's own course meanwhile
        self._cleared_at_wait = self._cleared_at_review = 0  # counts of obstacles that have left
        context.driver.use(settings)

        # A user waits to hear whether a new job can be planned. One that goes on was planned
        # before, and must not fail because it starts from a pose that no scan has confirmed.
        self.first_answer: Future[Answer] | None = None
        is_unconfirmed = task.has_begun and context.robot.trouble
        if is_unconfirmed or not context.pose() or not isinstance(task, JobTask):
            self._enter(Phase.HALTED)
        else:
            self._enter(Phase.PLANNING)
            self.first_answer = self._runner.ask(partial(from_the_floor, first_step), None).answer
            self._runner.adopt_task()

    @property
    def task(self) -> Task:
        return self._runner.task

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
        work = self._runner.work
        return work is not None and work.answer is self.first_answer

    def snapshot(self) -> PlanningSnapshot:
        return self._runner.snapshot(self.course)

    def take_over(self, task: Task) -> None:
        """Drop the task for another, and keep what is known of obstacles."""
        self._halt(first_step)
        self._runner.task = task
        self.course = self.outcome = self.giving_way = None

    def stop(self) -> None:
        """Stop the robot and its tool, and give up any planning."""
        self._halt(next_step)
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
        else:
            self._follow_course(self._context.driver.report())

    def _follow_course(self, report: DriveReport) -> None:
        """No new course may cut short the robot's retreat from something that it has felt."""
        may_review = report[1] is not Hindrance.BACKING_OFF
        if may_review and self._runner.has_answer:
            self._take_review(report)
        elif self.phase is Phase.SPINNING_UP:
            self._drive_when_tool_works()
        elif self.phase is Phase.HELD:
            self._drive_when_permitted()
        else:
            self._drive(report)
        if may_review and self.phase is Phase.DRIVING:
            self._review_when_due()

    # Planning

    def _halt(self, question: Question) -> None:
        self._context.driver.stop()
        if self._context.docker and self.is_docking:
            self._context.docker.cancel()
        self._switch_tool_off()
        self._runner.drop_work()
        self._question = question
        self._enter(Phase.HALTED)
        self._do(Activity.PLANNING)

    def _halt_and_rejoin(self) -> None:
        if self.giving_way:
            self._halt(partial(way_to_refuge, self.giving_way))
        elif self.course:
            rest = self.course.rest()
            self._halt(lambda task, snapshot: task.rejoin(rest, snapshot))
        else:
            self._halt(next_step)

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
            may_round = not self.giving_way  # a curve might cut the corner round another robot
            self._runner.ask(partial(from_the_floor, self._question), self.course, may_round)

    def _take_step(self) -> None:
        work = self._runner.work
        assert work
        if not work.answer.done():
            return
        if isinstance(work.answer.exception(), OffTheFloor):
            self._runner.drop_work()
            self._off_the_floor_since = min(self._off_the_floor_since, self._now)
            self._enter(Phase.HALTED)  # the task is asked the same again
            self._wait_on(Why.OFF_THE_FLOOR, self._off_the_floor_since)
            return
        self._off_the_floor_since = math.inf
        if work.finds_no_way and self.recovery.reopen_way_in(work.snapshot.pose):
            self._halt(self._question)  # the task is asked again, as if for the first time
            return
        self._runner.accept_work()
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
        wait, runner = self._wait, self._runner
        assert wait
        has_news = (
            self.recovery.obstacles.cleared != self._cleared_at_wait
            or runner.has_map_changed
            or (wait.ends_on is Event.ANY_MAP and runner.has_map_come)
        )
        if self._now - self._phase_began >= RETRY_PERIOD and (has_news or self._now >= wait.until):
            self._question = next_step
            self._enter(Phase.HALTED)

    def _review_when_due(self) -> None:
        """The task looks at any news on the worker, while the robot drives on."""
        runner = self._runner
        if not self.course or self.giving_way or runner.work:
            return
        cleared, elapsed = self.recovery.obstacles.cleared, self._now - runner.asked_at
        # Any other robot takes too long to plan for, and can't turn back just anywhere.
        may_turn_back = self._settings.robot.is_round and elapsed >= RETRY_PERIOD
        if elapsed >= self.task.review_period or runner.has_map_changed:
            ahead = self.course.still_to_drive()
            runner.ask(lambda task, snapshot: task.review(ahead, snapshot), self.course)
        elif may_turn_back and cleared != self._cleared_at_review:
            rest, self._cleared_at_review = self.course.rest(), cleared
            runner.ask(lambda task, snapshot: task.reconsider(rest, snapshot), self.course)

    def _take_review(self, report: DriveReport) -> None:
        work = self._runner.work
        assert work
        self._runner.accept_work()
        verdict = Review.HALT if work.answer.exception() else work.answer.result().step
        if isinstance(verdict, Course):
            self._set_off(verdict, work.snapshot)
        elif verdict is not Review.GO_ON:
            self._halt_and_rejoin()
        elif self.phase is Phase.DRIVING:
            self._drive(report)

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

    def _drive(self, report: DriveReport) -> None:
        course, pose = self.course, self._context.pose()
        assert course and pose
        drive, why = report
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
            self._halt(next_step)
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
        elif permit.must_go_round and permit.course == course.number and waited > BRAKING_TIME:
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
        self._runner.observe(Observation(pose, seconds, tool_works, error, robot.localiser_error))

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
