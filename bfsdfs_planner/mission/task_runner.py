"""Asks a task its questions on the worker thread, so that the tick never waits for a plan."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from .._kernels import Cancel
from ..exploration.known_space import without_guesses
from ..planning.request import World
from ..settings import Settings
from ..support.threads import working_copy
from .blockages import Blockage
from .context import MissionContext
from .course import Course
from .detours import is_blocked
from .outcome import Outcome, State, Why
from .right_of_way import GiveWay
from .rounding import rounded
from .snapshot import PlanningSnapshot, Review, Step, Wait
from .tasks.task import Observation, Task

MAX_REPAIRS = 3  # of one answer of a task

# Calls one of a task's planning methods.
Question = Callable[[Task, PlanningSnapshot], Step | Review]


class OffTheFloor(Exception):
    """The localiser has the robot where it can't be."""


@dataclass(frozen=True)
class Answer:
    """What the worker returns: its copy of the task, and what that copy said."""

    task: Task
    step: Step | Review


@dataclass(frozen=True)
class Work:
    """A question that the worker has been given."""

    answer: "Future[Answer]"
    snapshot: PlanningSnapshot
    missed: list[Observation] = field(default_factory=list)  # by the worker's copy of the task

    @property
    def finds_no_way(self) -> bool:
        step = None if self.answer.exception() else self.answer.result().step
        if isinstance(step, Outcome):
            return step.state in (State.INCOMPLETE, State.FAILED)
        return isinstance(step, Wait) and isinstance(step.reason, Blockage)


class TaskRunner:
    """The worker gets a snapshot and a copy of the task. Work that is dropped changes nothing."""

    def __init__(self, task: Task, settings: Settings, context: MissionContext) -> None:
        self.task, self._settings, self._context = task, settings, context
        self.work: Work | None = None  # until its answer is taken or dropped
        self.asked_at = context.clock.now
        self._asked_on, self._maps_when_asked = context.world, context.maps_heard
        self._last_world: tuple[World, World] | None = None  # as it came, and without guesses

    @property
    def has_answer(self) -> bool:
        return self.work is not None and self.work.answer.done()

    @property
    def has_map_changed(self) -> bool:
        """Since the last question."""
        return self._context.world is not self._asked_on

    @property
    def has_map_come(self) -> bool:
        """The same, even if it is no different."""
        return self._context.maps_heard != self._maps_when_asked

    def ask(self, question: Question, course: Course | None, may_round: bool = True) -> Work:
        """`course` is the last one that the robot was given."""
        snapshot, context = self.snapshot(course), self._context
        may_round &= context.driver.follows_curves and self._settings.robot.is_round
        task = working_copy(self.task)
        self.work = Work(
            context.worker.submit(_answer, question, task, snapshot, may_round), snapshot
        )
        self._asked_on, self.asked_at = context.world, context.clock.now
        self._maps_when_asked = context.maps_heard
        return self.work

    def observe(self, observation: Observation) -> None:
        self.task.observe(observation)
        if self.work:
            self.work.missed.append(observation)

    def adopt_task(self) -> None:
        """If the worker has finished, its copy of the task becomes the task."""
        work = self.work
        if work and work.answer.done() and not work.answer.exception():
            task = work.answer.result().task
            if task is not self.task:
                for observation in work.missed:
                    task.observe(observation)
                self.task = task

    def accept_work(self) -> None:
        self.adopt_task()
        self.work = None

    def drop_work(self) -> None:
        if self.work:
            self.work.snapshot.cancel.set()
        self.work = None

    def snapshot(self, course: Course | None) -> PlanningSnapshot:
        context, robot = self._context, self._context.robot
        assert context.world and robot.pose
        settings = self._settings
        is_reverse_barred = settings.allow_reverse and not robot.sees_behind
        return PlanningSnapshot(
            now=context.clock.now,
            pose=robot.pose,
            world=self._without_guesses(context.world),
            settings=replace(settings, allow_reverse=False) if is_reverse_barred else settings,
            is_reverse_barred=is_reverse_barred,
            marks=context.obstacles.in_the_way,
            standing=context.obstacles.standing_marks,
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


def first_step(task: Task, snapshot: PlanningSnapshot) -> Step:
    return task.first_step(snapshot)


def next_step(task: Task, snapshot: PlanningSnapshot) -> Step:
    return task.next_step(snapshot)


def way_to_refuge(give_way: GiveWay, task: Task, snapshot: PlanningSnapshot) -> Step | Review:
    return give_way.course(snapshot, task.retries.seen_since) or Review.HALT


def from_the_floor(question: Question, task: Task, snapshot: PlanningSnapshot) -> Step | Review:
    """From a pose inside a wall all floor seems out of reach, so the task is not asked there.

    The exceptions are a new task, whose error names the start, and a map that SLAM is drawing.
    """
    is_new = question is first_step and not task.has_begun
    if not (is_new or task.is_map_redrawn) and snapshot.is_off_the_floor():
        raise OffTheFloor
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
