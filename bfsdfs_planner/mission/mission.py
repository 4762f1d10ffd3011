"""The mission's state machine: the commands that a user gives, and the job that they act on.

    IDLE, or any end --start--> RUNNING --its task ends--> COMPLETE, INCOMPLETE, FOUND or FAILED
    RUNNING --low battery, and at home--> CHARGING --charged--> RUNNING
    RUNNING or CHARGING --pause--> PAUSED --resume--> RUNNING
    RUNNING, CHARGING or PAUSED --cancel--> CANCELLED

Commands and `tick` are called on one thread, and nothing else changes the state.
"""

import math
from dataclasses import replace
from functools import partial

from ..errors import InvalidInput
from ..model.geometry import XY, Pose
from ..planning.request import Request, World
from ..settings import Settings
from ..support.copying import working_copy
from ..support.registry import find_algorithm
from .context import MissionContext
from .course import Course
from .executor import Executor
from .job import Job
from .outcome import Activity, Outcome, State, Why
from .progress.job_store import JobStore
from .report import Report, report_on
from .snapshot import PlanningSnapshot
from .tasks import JOB_TASKS
from .tasks.errands import Approach, Charge, GoAfterFind
from .tasks.task import FirstPlan, JobTask, Task
from .voids import with_voids

SAME_TARGET_DISTANCE = 1.0  # metres between detections of one thing


class NotReady(InvalidInput):
    """The robot has no map or no pose. The same command may work in a moment."""


class Mission:
    """Call `tick` at a steady rate. No command waits for the planner."""

    def __init__(self, context: MissionContext, store: JobStore) -> None:
        self.context, self.store = context, store
        self.state = State.IDLE
        self.has_detector = False
        self.job: Job | None = None
        self.executor: Executor | None = None  # while the state is RUNNING or CHARGING
        self.target: XY | None = None  # that this job has found
        self.report: Report | None = None  # once the job has ended
        self.notice = ""  # says so if a start went on with a saved job
        self._stopped_task: JobTask | None = None  # the job's task, while no executor runs it
        self._world: World | None = None  # as given, without the job's voids
        self._last_target: XY | None = None
        self._saved_at = 0.0

    # What the mission is doing

    @property
    def is_active(self) -> bool:
        return self.state in (State.RUNNING, State.PAUSED, State.CHARGING)

    @property
    def is_ready(self) -> bool:
        return self._world is not None and self.context.pose() is not None

    @property
    def task(self) -> JobTask | None:
        """The job's own task, also during an errand and after the job has ended."""
        if self.executor and isinstance(self.executor.task, JobTask):
            return self.executor.task
        return self._stopped_task

    @property
    def tool_on(self) -> bool:
        return self.executor is not None and self.executor.tool_on

    @property
    def message(self) -> str:
        executor = self.executor
        if self.state is not State.RUNNING or executor is None:
            return self.report.message if self.report else self.state.value
        text = executor.activity.value
        if executor.waiting_for:
            text += f": {executor.waiting_for}"
        return f"{text}; {executor.task.purpose}" if executor.task.purpose else text

    @property
    def progress(self) -> float | None:
        """The share of the floor that is covered or, on a trip, of the way that is driven."""
        share = self.task.progress(self.course) if self.task else None
        return 1.0 if share is None and self.state is State.COMPLETE else share

    @property
    def course(self) -> Course | None:
        """What is left to drive. While the job is paused or gone to charge, its own plan."""
        if self.executor and (self.executor.task is self.task or self.target):
            return self.executor.course
        return self.job.course if self.job and self.is_active else None

    # Commands

    def start(self, request: Request, first_plan: FirstPlan | None = None) -> str:
        """Do what is asked. `first_plan` gives the plan that the user has been shown."""
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running; pause or cancel it first")
        if request.settings.map_type == "costmap":
            raise InvalidInput("a mission needs the map itself: set map_type to occupancy")
        world, pose = self._world_and_pose()
        kind, name = _task_for(request), request.settings.algorithm
        job, self.notice = kind.new_job(request, pose, self._last_target), ""
        if kind.is_saved_to_disk and (saved := self.store.take_same(request, world)):
            job = saved.with_request(request)
            self.notice = (
                f"picked up the saved {name} mission, which began at {saved.began}; "
                "to begin afresh, cancel it"
            )
        self._run(job, first_plan)
        return self.notice or f"started {name}"

    def pause(self) -> str:
        if self.state not in (State.RUNNING, State.CHARGING):
            raise InvalidInput("no mission is running")
        if self.target:
            self._end(Outcome(State.FOUND))
            return self.message
        was_charging = self.state is State.CHARGING
        job, task = self._stop()
        if task.can_be_resumed:
            self.store.keep(job)
        self.state = State.PAUSED
        return "paused; it will not go on by itself" if was_charging else "paused"

    def resume(self, today: Settings) -> str:
        """Go on with the paused job, or else the latest saved one, with today's robot settings."""
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running")
        world, _ = self._world_and_pose()
        self.notice = ""
        if self.is_active:
            self._run(self._stop()[0].with_robot(today))
            return "resumed"
        job = self.store.take_latest(world)
        self._run(job.with_robot(today))
        return f"picked up the saved {job.request.settings.algorithm} mission"

    def cancel(self) -> str:
        if self.is_active:
            self._end(Outcome(State.CANCELLED))
        else:
            self.store.drop_latest()
            self.state = State.CANCELLED
            self.job = self.report = self._stopped_task = None
        return "cancelled"

    def close(self) -> None:
        """Stop the robot, and keep the progress."""
        if self.executor:
            self.pause()
        self.store.close()

    # Inputs

    def set_world(self, world: World) -> None:
        before, self._world = self._world, world
        self.context.world = with_voids(world, self.job.request.voids if self.job else ())
        if self.is_active and before and world.frame != before.frame:
            self._end(Outcome.failed(Why.FRAME_CHANGED))

    def detect(self, target: XY) -> None:
        job, options = self.job, self.context.options
        if not (self.is_active and job) or self.target:
            return
        if any(math.dist(target, known) < SAME_TARGET_DISTANCE for known in job.targets):
            return
        self.target = self._last_target = target
        if options.on_found == "stop" or self.state is not State.RUNNING:
            self._end(Outcome(State.FOUND))
        elif options.on_found == "home":
            self._begin_errand(GoAfterFind(job.home, options.blocked_timeout))
        else:
            self._begin_errand(Approach(target, options.blocked_timeout))

    def tick(self, reading: float) -> None:
        """`reading` is the time by the clock that stamps the robot's poses and scans."""
        context = self.context
        context.tick(reading)
        is_low = context.battery.is_low(context.clock.now, context.options.low_battery)
        executor, task = self.executor, self.task
        if not (executor and task and self.job):
            return
        is_on_job = executor.task is task
        if is_low and is_on_job and task.may_stop_to_charge and context.pose():
            self._begin_errand(Charge(self.job.home, context.options.blocked_timeout))
            self.store.keep(self.job.after(executor.seconds))
        elif is_on_job and task.is_saved_to_disk:
            self._save_when_due(task)

        executor.tick()
        if executor.outcome is None:
            is_charging = executor.activity is Activity.CHARGING
            self.state = State.CHARGING if is_charging else State.RUNNING
        elif executor.outcome.state is not State.RUNNING:
            self._end(executor.outcome)
        elif context.pose():
            self._run(self._stop()[0])

    # Changes of state

    def _world_and_pose(self) -> tuple[World, Pose]:
        pose = self.context.pose()
        if self._world is None:
            raise NotReady("there is no map yet")
        if pose is None:
            raise NotReady(f"the robot's pose is unknown, as {self.context.robot.trouble}")
        return self._world, pose

    def _run(self, job: Job, first_plan: FirstPlan | None = None) -> None:
        if self.executor:
            self.executor.stop()
        request, timeout = job.request, self.context.options.blocked_timeout
        task = _task_for(request)(job, timeout, first_plan or partial(_plan_here, request))
        self.job, self.target, self.report = job, None, None
        self.set_world(self._world_and_pose()[0])  # with this job's voids
        self.state, self._saved_at = State.RUNNING, self.context.clock.now
        self.executor = Executor(task, request.settings, self.context)

    def _begin_errand(self, errand: Task) -> None:
        assert self.executor
        self._set_task_aside()
        self.executor.take_over(errand)

    def _set_task_aside(self) -> None:
        """Stop the robot, and bring the job up to date with its task."""
        job, task, executor = self.job, self.task, self.executor
        assert job and task and executor
        executor.stop()
        if executor.task is task:
            course = executor.course.rest() if executor.course and not self.target else None
            self.job, self._stopped_task = task.saved(job, course), task

    def _stop(self) -> tuple[Job, JobTask]:
        if self.executor:
            self._set_task_aside()
            assert self.job
            self.job, self.executor = self.job.after(self.executor.seconds), None
        assert self.job and self._stopped_task
        return self.job, self._stopped_task

    def _end(self, outcome: Outcome) -> None:
        """Anything short of complete can be resumed, unless the user has called it off."""
        job, task = self._stop()
        self.state = outcome.state
        if self.state in (State.COMPLETE, State.CANCELLED):
            if task.can_be_resumed:
                self.store.drop_current(has_file=task.is_saved_to_disk)
        elif task.can_be_resumed and self.state is State.FAILED:
            self.store.keep(job)
        elif task.can_be_resumed:
            targets = (*job.targets, self.target) if self.target else job.targets
            self.store.keep(replace(job, has_ended=True, targets=targets))
        self.report = report_on(job, task.findings(), outcome, self.target, self.has_detector)
        self.store.save_report(self.report.to_json(), job.request.is_trip)

    def _save_when_due(self, task: JobTask) -> None:
        now, executor = self.context.clock.now, self.executor
        assert self.job and executor
        if now - self._saved_at < self.context.options.save_period or not self.store.is_idle:
            return
        self._saved_at = now
        course = executor.course.rest() if executor.course else None
        job = self.job.after(executor.seconds)
        self.store.save_soon(partial(working_copy(task).saved, job, course))


def _task_for(request: Request) -> type[JobTask]:
    return JOB_TASKS[find_algorithm(request.settings.algorithm).kind]


def _plan_here(request: Request, snapshot: PlanningSnapshot) -> Course:
    plan = request.answer(snapshot.map_planner, snapshot.pose, snapshot.cancel)
    return Course.along(plan.poses, plan.working)
