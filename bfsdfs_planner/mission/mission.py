"""The mission's state machine: the commands that a user gives, and the job that they act on.

    IDLE, or any end --start--> RUNNING --its task ends--> COMPLETE, INCOMPLETE, FOUND or FAILED
    RUNNING --low battery, and at home--> CHARGING --charged--> RUNNING
    RUNNING or CHARGING --pause--> PAUSED --resume--> RUNNING
    RUNNING, CHARGING or PAUSED --cancel--> CANCELLED

While it is RUNNING, errands may take turns with the job's own task: Undock before it, Charge in
the middle of it, and Return or Approach after it.

Commands and `tick` are called on one thread, and nothing else changes the state.
"""

import math
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..control.contact import Contact
from ..control.drive import Hindrance
from ..errors import InvalidInput
from ..model.floor_plan import FloorPlan
from ..model.geometry import XY, Point, Pose
from ..planning.request import Request, World
from ..rooms.figures import ReportView
from ..rooms.file import load_floor_plan
from ..settings import Settings
from ..support.reasons import Quoted, Reason
from ..support.threads import working_copy
from .context import FloorPlanWatch, MissionContext
from .course import Course
from .executor import Executor
from .history import History
from .job import Job, time_of_day
from .obstacles import Obstacles
from .outcome import Activity, Outcome, State, Why
from .progress.job_store import JobStore
from .record import CoverageRecord
from .report import Report, report_on
from .tasks import JOB_TASKS
from .tasks.docking import Charge, ChargeSchedule, Return, Undock
from .tasks.go_to import Approach, Linger
from .tasks.task import JobTask, Task

SAME_TARGET_DISTANCE = 1.0  # metres between detections of one thing
# The history's entry of a running job is at most this share of its time old, or so many seconds.
ENTRY_AGE, MAX_ENTRY_AGE = 0.1, 60.0


class NotReady(InvalidInput):
    """The robot has no map or no pose. The same command may work in a moment."""


class Mission:
    """Call `tick` at a steady rate. It never waits for the planner or the disk.

    `start` and `resume` read saved jobs, as does `cancel` with no job. The robot stands then.
    """

    def __init__(self, context: MissionContext, store: JobStore) -> None:
        self.context, self.store = context, store
        self.state = State.IDLE
        self.has_detector = False
        self.job: Job | None = None
        self.executor: Executor | None = None  # while the state is RUNNING or CHARGING
        self.target: XY | None = None  # that this job has found
        self.report: Report | None = None  # once the job has ended
        self.failure: Reason | None = None  # why, if it has failed
        self.notice = ""  # says so if a start went on with a saved job
        self._stopped_task: JobTask | None = None  # the job's task, while no executor runs it
        self._work_outcome: Outcome | None = None  # of that task, while the robot goes home
        self._world: World | None = None  # as given, without the job's areas
        self._rooms_file = FloorPlanWatch("", FloorPlan(), store.writer)
        self._charges = ChargeSchedule(context)
        self._last_target: XY | None = None
        self._contact_time: float | None = None
        self._saved_at = self._entered_at = self._began_at = 0.0

    # What the mission is doing

    @property
    def is_active(self) -> bool:
        return self.state in (State.RUNNING, State.PAUSED, State.CHARGING)

    @property
    def is_ending(self) -> bool:
        """Whether the job's work is over, and only an errand is left."""
        is_lingering = self.executor is not None and isinstance(self.executor.task, Linger)
        return is_lingering or self._work_outcome is not None

    @property
    def is_ready(self) -> bool:
        """A docked robot may have its scanner off, and so no pose."""
        context = self.context
        return self._world is not None and (context.pose() is not None or context.is_docked(None))

    @property
    def is_planning_first_step(self) -> bool:
        """Afterwards, the state tells whether the job that was just started could be planned."""
        return self.executor is not None and self.executor.is_planning_first_step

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
        purpose = Why.GIVING_WAY if executor.giving_way else executor.task.purpose
        return f"{text}; {purpose}" if purpose else text

    @property
    def problem(self) -> str:
        """What is wrong with a file, although the job goes on."""
        return self.store.problem or (self._rooms_file.problem if self.is_active else "")

    @property
    def progress(self) -> float | None:
        """The share of the floor that is covered or, on a trip, of the way that is driven."""
        share = self.task.progress(self.course) if self.task else None
        return 1.0 if share is None and self.state is State.COMPLETE else share

    @property
    def course(self) -> Course | None:
        """What is left to drive. While the job is paused or gone to charge, its own plan."""
        if self.executor and (self.executor.task is self.task or self._work_outcome):
            return self.executor.own_course
        return self.job.course if self.job and self.is_active else None

    def history(self) -> "Future[History]":
        return self.store.history(self.job if self.is_active else None, self.state)

    def report_view(self) -> ReportView:
        """What the picture of the report shows."""
        report, world, job, task = self.report, self.context.world, self.job, self.task
        if not (report and world and job and task):
            raise InvalidInput("there is no report to draw: no job has ended")
        return report.view(world, task.coverage, job.rooms or ())

    # Commands

    def start(self, request: Request, shown: Course | None = None, uses_dock: bool = True) -> str:
        """Do what is asked. `shown` is a plan for it that the user has been shown."""
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running; pause or cancel it first")
        if request.settings.map_type == "costmap":
            raise InvalidInput("a mission needs the map itself: set map_type to occupancy")
        kind, date = _task_for(request), self.context.date()
        floor_plan = load_floor_plan(request.settings.rooms_file)
        world, home = self._world_and_pose(floor_plan.dock if uses_dock else None)
        job = Job(request, home, began=time_of_day(date), course=shown, floor_plan=floor_plan)
        job = kind.prepared(replace(job, uses_dock=uses_dock))
        if kind.is_trip and self._last_target:  # it must be able to leave a target still in view
            job = replace(job, targets=(self._last_target,))

        obstacles, notice = self._known_drops(world, request.settings), ""
        if self.state is State.CHARGING:
            self.pause()
        if kind.is_saved_to_disk and (saved := self.store.take_same(request, world, date)):
            job = replace(saved.with_request(request), floor_plan=floor_plan)
            notice = (
                f"picked up the saved {request.name} mission, which began at {saved.began}; "
                "to begin afresh, cancel it"
            )
        self._begin(job, obstacles, notice)
        return notice or f"started {request.name}"

    def pause(self) -> str:
        if self.state not in (State.RUNNING, State.CHARGING):
            raise InvalidInput("no mission is running")
        if self.target:
            self._end(Outcome(State.FOUND))
            return self.message
        was_charging = self.state is State.CHARGING
        self._keep(self._stop()[0])
        self.state = State.PAUSED
        self._update_entry(State.PAUSED)
        return "paused; it will not go on by itself" if was_charging else "paused"

    def resume(self, today: Settings) -> str:
        """Go on with the paused job, or else the latest saved one, with today's robot settings."""
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running")
        if self._world is None:
            raise NotReady("there is no map yet")
        job = self.job if self.job and self.is_active else self.store.take_latest(self._world)
        job = _as_of_today(job, today)
        world, _ = self._world_and_pose(job.dock)
        if not self.is_active:
            self._begin(job, self._known_drops(world, today), notice="")
            return f"picked up the saved {job.request.name} mission"
        self.notice = ""
        self._go_on(_as_of_today(self._stop()[0], today))
        return "resumed"

    def cancel(self) -> str:
        if self.is_active:
            self._end(Outcome(State.CANCELLED))
        else:
            self.store.drop_latest()
            self.state = State.CANCELLED
            self.job = self.report = self._stopped_task = None
        return "cancelled"

    def revise(self, request: Request) -> None:
        """A fleet has changed this robot's share. The job keeps its strokes, and plans afresh."""
        is_at_work = self.executor is not None and self.executor.task is self.task
        job = self._stop()[0] if is_at_work else self.job
        assert job
        record = job.record and CoverageRecord(job.record.site, job.record.strokes)
        self.job = replace(job, request=request, course=None, record=record)
        self._stopped_task = self._new_task(self.job)
        if is_at_work:
            self._run(self.job, after=None)

    def finish(self, outcome: Outcome) -> None:
        """A fleet's job is over, so this robot's is too. It goes home as after any job."""
        if self.state is not State.RUNNING:
            self._end(outcome)
        elif not self.is_ending:
            self._after_work(outcome)

    def close(self) -> None:
        """Stop the robot, and wait until the progress is saved."""
        if self.executor:
            self.pause()
        self.store.close()

    # Inputs

    def set_world(self, world: World) -> None:
        before, self._world = self._world, world
        self._update_world()
        if self.is_active and before and world.frame != before.frame:
            self._end(Outcome.failed(Why.FRAME_CHANGED))

    def detect(self, target: XY) -> None:
        job, options = self.job, self.context.options
        if not (self.is_active and job) or self.target:
            return
        if any(math.dist(target, known) < SAME_TARGET_DISTANCE for known in job.targets):
            return
        self.target = self._last_target = target
        found = self._work_outcome = Outcome(State.FOUND)
        is_docked = self.context.is_docked(job.dock)
        if options.on_found == "stop" or self.state is not State.RUNNING or is_docked:
            self._end(found)
        elif options.on_found == "home":
            self._begin_errand(Return(job, options.blocked_timeout, found))
        else:
            self._begin_errand(Approach(target, options.blocked_timeout))

    def tick(self, reading: float) -> None:
        """`reading` is the time by the clock that stamps the robot's poses and scans."""
        context, executor = self.context, self.executor
        context.tick(reading, is_working=self.state is State.RUNNING)
        contact = context.robot.contact
        if contact and contact.time != self._contact_time and self._world:
            self._mark(contact, self._world)
        if not executor:
            return
        self._follow_rooms_file()
        if executor.task is self.task:
            self._save_when_due()
            self._charge_when_due()

        executor.tick()
        if executor.outcome is None:
            is_charging = executor.activity is Activity.CHARGING
            self.state = State.CHARGING if is_charging else State.RUNNING
        elif executor.task is self.task:
            self._after_work(executor.outcome)
        elif executor.outcome.state is State.RUNNING:
            self._run(self._stop()[0], after=executor.task)
        else:
            self._end(executor.outcome)

    def _mark(self, contact: Contact, world: World) -> None:
        """A drop is also kept for later jobs. The charger, which it may feel, is no obstacle."""
        context, self._contact_time = self.context, contact.time
        if self.executor and self.executor.is_docking:
            return
        if contact.kind is Hindrance.CLIFF:
            context.obstacles.add_drop(contact.points)
            settings = self.job.request.settings if self.job else Settings()
            self.store.add_drop(contact.points, world.grid_map, settings)
        else:
            context.obstacles.add_bump(contact.points, context.clock.now, context.options.felt_time)

    def _follow_rooms_file(self) -> None:
        assert self.job
        self._rooms_file.tick(self.context.clock.now)
        if self._rooms_file.floor_plan is not self.job.floor_plan:
            self.job = replace(self.job, floor_plan=self._rooms_file.floor_plan)
            self._update_world()

    def _update_world(self) -> None:
        """The world that tasks plan in has the job's areas."""
        world, job = self._world, self.job
        if world and job:
            world = replace(world, floor_plan=job.floor_plan_with_voids)
        self.context.world = world

    # Setting off

    def _world_and_pose(self, dock: Point | None) -> tuple[World, Pose]:
        """The pose of a robot that is docked is the one that it will undock to."""
        context, pose = self.context, self.context.pose()
        if self._world is None:
            raise NotReady("there is no map yet")
        if context.is_docked(dock) and dock:
            return self._world, (dock[0], dock[1], dock[2] if len(dock) == 3 else 0.0)
        if context.is_docked(dock) and context.robot.trouble:
            raise InvalidInput("the robot is docked; put its dock in the rooms file, or undock it")
        if pose is None:
            raise NotReady(f"the robot's pose is unknown, as {context.robot.trouble}")
        return self._world, pose

    def _known_drops(self, world: World, settings: Settings) -> Obstacles:
        obstacles = Obstacles()
        obstacles.add_drop(self.store.drops_on(world.grid_map, settings))
        return obstacles

    def _begin(self, job: Job, obstacles: Obstacles, notice: str) -> None:
        self.context.obstacles, self.notice = obstacles, notice
        self.target = self.report = self.failure = self._work_outcome = None
        self._stopped_task, self._began_at = self._new_task(job), self.context.clock.now
        self.store.begin_entry(job.request.kind, self.context.date())
        self._go_on(job)

    def _go_on(self, job: Job) -> None:
        """The user has started or resumed the job."""
        path = job.request.settings.rooms_file
        self._rooms_file = FloorPlanWatch(path, job.floor_plan, self.store.writer)
        self._charges = ChargeSchedule(self.context)
        self.job = job
        self._update_entry(State.INTERRUPTED)
        self._run(job, after=None)

    def _run(self, job: Job, after: Task | None) -> None:
        """Run what comes next of the job, at its beginning or after an errand."""
        context, self.job = self.context, job
        task = self._errand_before(job, after) or self._new_task(job)
        self._update_world()
        context.obstacles.forget_what_was_seen()
        self.state, self._saved_at = State.RUNNING, context.clock.now
        self.executor = Executor(task, job.request.settings, context)

    def _new_task(self, job: Job) -> JobTask:
        return _task_for(job.request)(job, self.context.options.blocked_timeout)

    def _errand_before(self, job: Job, after: Task | None) -> Task | None:
        context, dock = self.context, job.dock
        self._charges.set_off(after_charge=after is not None)
        if self._work_outcome:
            return Return(job, context.options.blocked_timeout, self._work_outcome)
        has_to_undock = dock and context.is_docked(dock) and _task_for(job.request).leaves_dock
        if not has_to_undock or isinstance(after, Undock):
            return None
        if self._charges.is_due and not isinstance(after, Charge):
            return self._charges.errand(job, progress=None)
        return Undock(dock)

    # Errands

    def _charge_when_due(self) -> None:
        job, task, executor = self.job, self.task, self.executor
        assert job and task and executor
        if not (task.may_stop_to_charge and self.context.pose()):
            return
        self._charges.watch(job.dock or job.home, executor.snapshot)
        if self._charges.is_due:
            self._begin_errand(self._charges.errand(job, self.progress))

    def _after_work(self, outcome: Outcome) -> None:
        """A job with a goal ends there. So does one that has failed before the robot moved."""
        job, task, executor, context = self.job, self.task, self.executor, self.context
        assert job and task and executor
        seconds = job.after(executor.seconds).seconds
        has_moved = seconds[Activity.DRIVING.value] or seconds[Activity.UNDOCKING.value]
        stays = job.request.goal or (outcome.state is State.FAILED and not has_moved)
        permit, pose, timeout = context.permit, context.pose(), context.options.blocked_timeout
        goes_home = job.dock or task.returns_home or isinstance(executor.task, Charge)
        if goes_home and not stays:
            self._work_outcome = outcome
            self._begin_errand(Return(job, timeout, outcome))
        elif permit and permit.is_in_the_way and pose and outcome.state is not State.FAILED:
            self._begin_errand(Linger(pose, timeout, outcome))
        else:
            self._end(outcome)

    def _begin_errand(self, errand: Task) -> None:
        assert self.executor
        self._keep(self._set_task_aside().after(self.executor.seconds))
        self.executor.take_over(errand)
        self._update_entry(State.INTERRUPTED)

    # Stopping

    def _set_task_aside(self) -> Job:
        """Stop the robot, and bring the job up to date with its task."""
        job, task, executor = self.job, self.task, self.executor
        assert job and task and executor
        executor.stop()
        if executor.task is task:
            course = executor.course.rest() if executor.course and not self._work_outcome else None
            job = task.saved(job, course)
            self.job, self._stopped_task = job, task
        return job

    def _stop(self) -> tuple[Job, JobTask]:
        if self.executor:
            self.job, self.executor = self._set_task_aside().after(self.executor.seconds), None
        assert self.job and self._stopped_task
        return self.job, self._stopped_task

    def _end(self, outcome: Outcome) -> None:
        """Work that is short of complete can be resumed, unless the user has called it off."""
        job, task = self._stop()
        self.state, work = outcome.state, (self._work_outcome or outcome).state
        self.failure = outcome.reasons[0] if self.state is State.FAILED else None
        if work is State.COMPLETE or self.state is State.CANCELLED:
            if task.can_be_resumed:
                self.store.drop_current(has_file=task.is_saved_to_disk)
        elif work is State.FAILED:
            self._keep(job)
        else:
            targets = (*job.targets, self.target) if self.target else job.targets
            self._keep(replace(job, has_ended=True, targets=targets))
        if self._rooms_file.problem:
            outcome = replace(outcome, reasons=(*outcome.reasons, Quoted(self._rooms_file.problem)))
        date = self.context.date()
        self.report = _report_on(job, task, outcome, date, self.target, self.has_detector)
        self.store.save_report(self.report, task.is_trip)

    # Saving

    def _keep(self, job: Job) -> None:
        task = self.task
        if task and task.can_be_resumed:
            self.store.keep(job, self.context.date(), has_file=task.is_saved_to_disk)

    def _save_when_due(self) -> None:
        job, task, executor, now = self.job, self.task, self.executor, self.context.clock.now
        assert job and task and executor
        if now - self._saved_at < self.context.options.save_period or not self.store.is_idle:
            return
        self._saved_at = now
        if task.is_saved_to_disk:
            course = executor.own_course.rest() if executor.own_course else None
            saved = partial(working_copy(task).saved, job.after(executor.seconds), course)
            self.store.save_soon(saved, self.context.date())
        max_age = min(ENTRY_AGE * (now - self._began_at), MAX_ENTRY_AGE)
        age_at_next_save = now + self.context.options.save_period - self._entered_at
        if age_at_next_save > max_age and executor.activity is not Activity.PLANNING:
            self._update_entry(State.INTERRUPTED)

    def _update_entry(self, state: State) -> None:
        """Write into the history what is true of the job if this process does nothing more."""
        job, task, executor = self.job, self.task, self.executor
        assert job and task
        job, date = job.after(executor.seconds) if executor else job, self.context.date()
        self._entered_at = self.context.clock.now
        report = partial(_report_on, job, working_copy(task), Outcome(state), date, self.target)
        self.store.update_entry(report)


def _task_for(request: Request) -> type[JobTask]:
    if request.kind not in JOB_TASKS:
        raise InvalidInput(f"there is no kind of job called {request.kind!r}")
    return JOB_TASKS[request.kind].for_request(request)


def _as_of_today(job: Job, today: Settings) -> Job:
    """A broken rooms file is refused. If the file has gone, the job keeps the areas that it has."""
    resumed = job.with_robot(today)
    path = resumed.request.settings.rooms_file
    has_gone = path == job.request.settings.rooms_file and not Path(path).expanduser().exists()
    return resumed if has_gone else replace(resumed, floor_plan=load_floor_plan(path))


def _report_on(
    job: Job,
    task: JobTask,
    outcome: Outcome,
    date: float,
    target: XY | None,
    has_detector: bool = False,
) -> Report:
    return report_on(job, task.findings(), outcome, target, has_detector, time_of_day(date))
