"""Carries out a task: plans on a worker, hands courses to the driver, and deals with setbacks."""

import math
from collections.abc import Callable
from concurrent.futures import Executor as Worker
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import TypeVar

from .._kernels import Cancel
from ..control.drive import Drive, Driver
from ..control.guard import BLIND_AHEAD, IN_THE_WAY
from ..control.perception import Perception
from ..exploration.known_space import without_guesses
from ..model.geometry import Pose, placed
from ..planning.request import PlannerCache, World
from ..settings import Settings
from .clock import MissionClock
from .course import Course
from .detours import JOINED
from .options import MissionOptions
from .recovery import NOT_MOVING, Recovery
from .rounding import rounded
from .situation import Outcome, Review, Situation, State, Step, Wait
from .tasks.task import Task

THERE = 0.35  # metres; a driver that claims to have arrived from farther away has not
BRAKING = 0.5  # seconds in which the robot comes to a stand, so that a plan starts where it is
HICCUP = 0.5  # seconds that the robot may stand with its tool on
FURNITURE = 4  # what has stood for this many times the patience is not about to leave
RETRY_PERIOD = 0.5  # seconds between attempts to plan while obstacles are leaving

T = TypeVar("T")
Planning = Callable[[Situation], Step]


class Phase(Enum):
    HALTED = "halted"  # until the robot stands and its senses can be trusted; then it plans
    PLANNING = "planning"
    SPINNING_UP = "spinning up"  # until the tool works
    DRIVING = "driving"
    WAITING = "waiting"  # for an obstacle that leaves no way round
    ENDED = "ended"


@dataclass
class Rig:
    """What every executor of one mission node works with."""

    driver: Driver
    perception: Perception
    worker: Worker  # it must keep order
    options: MissionOptions
    world: World | None = None
    maps_heard: int = 0  # SLAM sends a map every few seconds, with news or without
    planners: PlannerCache = field(default_factory=PlannerCache)
    clock: MissionClock = field(default_factory=MissionClock)

    def pose(self) -> Pose | None:
        """The robot's pose on the map; None while that is unknown or stale."""
        return self.perception.pose(self.clock.reading)


class Executor:
    """Call `tick` after each tick of the rig's clock, until there is an `outcome`."""

    def __init__(self, task: Task, settings: Settings, rig: Rig) -> None:
        self.task, self._settings, self._rig = task, settings, rig
        self.recovery = Recovery(settings.robot, rig.perception)
        self.course: Course | None = None
        self.outcome: Outcome | None = None
        self.message = ""
        self.seconds = {"driving": 0.0, "planning": 0.0, "waiting": 0.0}
        self._phase_began = self._stood_since = self._now
        self._driving_at = -math.inf
        self._tool_since: float | None = None
        self._cancel = Cancel()
        self._review: Future[Course | Review] | None = None
        self._cleared_before = 0  # the count of obstacles cleared when the task last reconsidered
        self._last_world: tuple[World, World] | None = None  # as it came, and without guesses
        self._next: Planning = task.first_step  # what is planned once the robot has halted
        self._wait = (Wait(self._now, ""), 0)  # with the count of obstacles cleared when it began
        rig.perception.set_robot(settings.robot)
        rig.driver.use(settings)
        self._plan(task.first_step)

    @property
    def tool_on(self) -> bool:
        return self._tool_since is not None

    @property
    def _now(self) -> float:
        return self._rig.clock.now

    def take_over(self, task: Task) -> None:
        """Drop the task for another, and keep what is known of obstacles."""
        self._halt(task.first_step)
        self.task, self.course = task, None

    def stop(self) -> None:
        """Stop the robot and its tool, and give up any planning."""
        self._halt(self.task.next_step)
        self._enter(Phase.ENDED, self.message)

    def tick(self) -> None:
        clock = self._rig.clock
        if self.phase is not Phase.ENDED:
            self.seconds[self.message.partition(":")[0]] += clock.step
        trouble = self._rig.perception.trouble(clock.reading)
        if not trouble:
            self.recovery.obstacles.watch(self._rig.perception, clock.now)
        self._follow_tool()

        if self.phase is Phase.PLANNING:
            self._take_step()
        elif self.phase is Phase.HALTED:
            self._plan_when_ready(trouble)
        elif self.phase is Phase.WAITING:
            self._end_wait_when_due()
        elif self.phase is Phase.ENDED:
            return
        elif trouble:
            self._halt(self._mend)
        elif self._review and self._review.done():
            self._take_review(self._review)
        elif self.phase is Phase.SPINNING_UP:
            self._drive_when_tool_works()
        else:
            self._drive()
        if self.phase is Phase.DRIVING:
            self._review_when_due()

    # Planning

    def _halt(self, planning: Planning) -> None:
        self._rig.driver.stop()
        self._switch_tool_off()
        self._cancel.set()
        self._next = planning
        self._enter(Phase.HALTED, "planning")

    def _plan_when_ready(self, trouble: str) -> None:
        if trouble:
            self._wait_on(trouble, self._phase_began)
        elif self._now - self._driving_at >= BRAKING:
            self._plan(self._next)

    def _plan(self, planning: Planning) -> None:
        self._next, self._cancel, self._review = planning, Cancel(), None
        self._planned_in = situation = self._situation()
        self.planning: Future[Step] = self._rig.worker.submit(self._made_ready, planning, situation)
        self._enter(Phase.PLANNING, self.message if self.message.startswith("wait") else "planning")

    def _made_ready(self, planning: Callable[[Situation], T], situation: Situation) -> T | Course:
        task, step = self.task, planning(situation)
        may_round = self._rig.driver.follows_curves and situation.settings.robot.is_round
        if isinstance(step, Course) and may_round:
            return rounded(step, situation.planner(task.retries.seen_since), task.zones)
        return step

    def _situation(self) -> Situation:
        rig, course, perception = self._rig, self.course, self._rig.perception
        pose = rig.pose()
        assert rig.world and pose
        self._checked_world, self._checked_at = rig.world, self._now
        return Situation(
            now=self._now,
            pose=pose,
            world=self._as_read(rig.world),
            settings=self._settings,
            marks=self.recovery.obstacles.in_the_way,
            standing=self.recovery.obstacles.standing_marks,
            reached=tuple(course.poses[-1]) if course and course.is_done else None,
            echoes=placed(perception.correction, perception.surroundings.obstacles),
            view=None if perception.trouble(rig.clock.reading) else perception.surroundings.view,
            correction=perception.correction,
            scan_range=perception.scan_range,
            maps_heard=rig.maps_heard,
            cancel=self._cancel,
            planners=rig.planners,
        )

    def _as_read(self, world: World) -> World:
        """While SLAM is at work, the robot drives only where it is sure of the floor."""
        if not self.task.is_map_redrawn:
            return world
        if not self._last_world or self._last_world[0] is not world:
            sure = without_guesses(world.grid_map, self._settings.occupied_threshold)
            self._last_world = world, replace(world, grid_map=sure)
        return self._last_world[1]

    def _mend(self, situation: Situation) -> Step:
        assert self.course
        return self.task.rejoin(self.course.rest(), situation)

    def _take_step(self) -> None:
        if not self.planning.done():
            return
        try:
            step = self.planning.result()
        except Exception as error:  # even a bug must end in a stopped robot and a report
            step = Outcome(State.FAILED, str(error) or repr(error))
        if isinstance(step, Outcome):
            self._end(step)
        elif isinstance(step, Wait):
            self.course, self._wait = None, (step, self.recovery.obstacles.cleared)
            self._enter(Phase.WAITING, f"waiting: {step.why}")
        else:
            self._set_off(step)

    def _end_wait_when_due(self) -> None:
        wait, cleared = self._wait
        has_news = (
            self.recovery.obstacles.cleared != cleared
            or self._rig.world is not self._checked_world
            or (wait.is_for_map and self._rig.maps_heard != self._planned_in.maps_heard)
        )
        if self._now - self._phase_began >= RETRY_PERIOD and (has_news or self._now >= wait.until):
            self._next = self.task.next_step
            self._enter(Phase.HALTED, self.message)

    def _review_when_due(self) -> None:
        """The task looks at any news on the worker, while the robot drives on."""
        if not self.course or self._review:
            return
        rig, task, cleared = self._rig, self.task, self.recovery.obstacles.cleared
        elapsed = self._now - self._checked_at
        # Any other robot takes too long to plan for, and can't turn back just anywhere.
        may_turn_back = self._settings.robot.is_round and elapsed >= RETRY_PERIOD
        if elapsed >= task.review_period or rig.world is not self._checked_world:
            review = partial(task.review, self.course.still_to_drive())
        elif may_turn_back and cleared != self._cleared_before:
            review, self._cleared_before = partial(task.reconsider, self.course.rest()), cleared
        else:
            return
        self._planned_in = self._situation()
        self._review = rig.worker.submit(self._made_ready, review, self._planned_in)

    def _take_review(self, review: "Future[Course | Review]") -> None:
        self._review = None
        verdict = Review.HALT if review.exception() else review.result()
        if isinstance(verdict, Course):
            self._set_off(verdict)
        elif verdict is Review.HALT:
            self._halt(self._mend)
        elif self.phase is Phase.DRIVING:
            self._drive()

    # Driving

    def _set_off(self, course: Course) -> None:
        self.course, self._stood_since = course, self._now
        pose = self._rig.pose()
        if pose is None or math.dist(pose[:2], self._planned_in.pose[:2]) > 2 * JOINED:
            self._halt(self._mend)  # it was moved meanwhile
        else:
            self._send_piece(course)

    def _send_piece(self, course: Course) -> None:
        if course.is_working and not self.tool_on:
            self._tool_since = self._now
        if course.is_working and not self._tool_works():
            self._rig.driver.stop()
            self._enter(Phase.SPINNING_UP, "waiting: the tool is spinning up")
        else:
            driver = self._rig.driver
            driver.drive(course.next_piece(self._rig.options.tool_delay > 0, driver.follows_curves))
            self._enter(Phase.DRIVING, "driving")

    def _drive_when_tool_works(self) -> None:
        assert self.course
        if self._tool_works():
            self._stood_since = self._now
            self._send_piece(self.course)

    def _drive(self) -> None:
        course, pose = self.course, self._rig.pose()
        assert course and pose
        drive, why = self._rig.driver.report()
        course.advance(pose)
        if self.recovery.has_stalled(self._now, pose, drive is Drive.DRIVING):
            self._set_back(course, pose, NOT_MOVING)
        elif drive is Drive.DRIVING:
            self._keep_driving(course)
        elif drive is Drive.ARRIVED and course.gap_to(pose, course.piece_end) <= THERE:
            self._finish_piece(course)
        elif drive is Drive.FAILED:
            self._end(Outcome(State.FAILED, why))
        elif drive in (Drive.LOST, Drive.ARRIVED):
            self._set_back(course, pose, "the robot strays from the path")
        elif drive is Drive.BLOCKED and self._is_out_of_patience(course):
            self._set_back(course, pose, why)
        else:
            self._stand(drive, why)

    def _keep_driving(self, course: Course) -> None:
        self._driving_at = self._stood_since = self._now
        self.message = "driving"
        if not course.is_working:
            self._switch_tool_off()
        elif not self.tool_on:
            self._tool_since = self._now
        if course.wants_next_piece or (course.is_working and not self._tool_works()):
            self._send_piece(course)

    def _finish_piece(self, course: Course) -> None:
        course.at, self._stood_since = course.piece_end, self._now
        if course.is_done:
            self._halt(self.task.next_step)
        else:
            self._send_piece(course)

    def _stand(self, drive: Drive, why: str) -> None:
        if self._now - self._stood_since > HICCUP:
            self._switch_tool_off()
            self._wait_on(why, self._now if drive is Drive.BLOCKED else self._stood_since)

    def _is_out_of_patience(self, course: Course) -> bool:
        waited, patience = self._now - self._stood_since, self._rig.options.patience
        if waited >= patience:
            return True
        return waited > HICCUP and self.recovery.age_of_obstacle(self._now, course) > (
            FURNITURE * patience
        )

    def _set_back(self, course: Course, pose: Pose, why: str) -> None:
        self.recovery.set_back(self._now, pose, course, is_seen=why in (IN_THE_WAY, BLIND_AHEAD))
        if dead_end := self.recovery.dead_end(self._now, self._rig.options.stall_timeout, why):
            self._end(Outcome(State.FAILED, dead_end))
        else:
            self._halt(self._mend)

    def _wait_on(self, why: str, since: float) -> None:
        self.message = f"waiting: {why}"
        if self._now - since > self._rig.options.stall_timeout:
            self._end(Outcome(State.FAILED, why))

    # The tool

    def _tool_works(self) -> bool:
        since = self._tool_since
        return since is not None and self._now - since >= self._rig.options.tool_delay

    def _follow_tool(self) -> None:
        localiser = self._rig.perception.localiser
        pose = None if localiser.is_in_doubt else self._rig.pose()
        self.task.follow(pose, self._tool_works(), localiser)

    def _switch_tool_off(self) -> None:
        if self.tool_on:
            self._tool_since = None
            self._follow_tool()

    def _end(self, outcome: Outcome) -> None:
        self.stop()
        self.outcome = outcome

    def _enter(self, phase: Phase, message: str) -> None:
        self.phase, self.message, self._phase_began = phase, message, self._now
