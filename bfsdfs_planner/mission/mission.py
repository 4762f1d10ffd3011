"""The commands that a user gives a robot, and the job that they act on."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..cspace.obstacles import wall_value
from ..errors import InvalidInput
from ..model.geometry import XY, Pose
from ..planning.request import Request, World
from ..settings import Settings
from .battery import Battery
from .course import Course
from .executor import Executor, Rig
from .job import Job
from .progress.shelf import Shelf
from .report import Report, report_on
from .situation import Outcome, Situation, State
from .tasks.cover_growing import CoverGrowing
from .tasks.explore import Explore
from .tasks.go_to import GoTo, GoUpTo
from .tasks.task import FirstPlan, Task
from .voids import with_voids

SAME_TARGET = 1.0  # metres between detections of one thing
NO_MAP = "there is no map yet"
NO_POSE = "the robot's pose is unknown or stale; check TF"


class Mission:
    """Call `tick` at a steady rate. No command waits for the planner."""

    def __init__(self, rig: Rig, shelf: Shelf) -> None:
        self.rig, self.shelf = rig, shelf
        self.state = State.IDLE
        self.has_detector = False
        self.job: Job | None = None
        self.cover: CoverGrowing | None = None  # the job's task, if it is one of coverage
        self.explore: Explore | None = None  # or of exploration
        self.executor: Executor | None = None  # while the job is running
        self.target: XY | None = None
        self.report: Report | None = None  # once the job has ended
        self.notice = ""  # says so if a start went on with a saved job
        self.battery = Battery()
        self._is_going_to_charge = False
        self._world: World | None = None  # as given, without the job's voids
        self._last_target: XY | None = None
        self._saved_at = 0.0

    @property
    def is_active(self) -> bool:
        return self.state in (State.RUNNING, State.PAUSED, State.CHARGING)

    @property
    def tool_on(self) -> bool:
        return self.executor is not None and self.executor.tool_on

    @property
    def message(self) -> str:
        if self.executor:
            going_home = "; the battery is low, so it is going home" * self._is_going_to_charge
            return self.executor.message + going_home
        return self.report.message if self.report else self.state.value

    @property
    def progress(self) -> float | None:
        """The share of the floor that is covered or, on a trip, of the way that is driven."""
        if self.cover:
            return self.cover.coverage.coverage if self.cover.coverage else None
        if self.executor and self.executor.course and not self.explore:
            return self.executor.course.share_done
        return 1.0 if self.state is State.COMPLETE else None

    @property
    def course(self) -> Course | None:
        """What is left of the job's own plan, also while it is paused or gone to charge."""
        if self.executor and not self._is_going_to_charge:
            return self.executor.course
        return self.job.course if self.job and self.is_active else None

    @property
    def room(self) -> str | None:
        """The name of the room that the robot is in, while it is on a job that has rooms."""
        pose = self.rig.pose() if self.is_active else None
        return self.cover.room_log.name_at(pose) if self.cover else None

    def start(self, request: Request, first_plan: FirstPlan | None = None) -> str:
        """Do what is asked. `first_plan` gives the plan that the user has been shown."""
        name = request.settings.algorithm
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running; pause or cancel it first")
        if request.is_trip and request.goal is None:
            raise InvalidInput(
                f"{name} needs a goal; give one, choose sweep, or resume a saved job"
            )
        if request.settings.map_type == "costmap":
            raise InvalidInput("a mission needs the map itself: set map_type to occupancy")
        world, pose = self._ready()
        self.notice = ""
        if request.is_trip:
            # The robot must be able to leave a target that its detector still sees.
            known = (self._last_target,) if self._last_target else ()
            self._run(Job(request, pose, targets=known), first_plan)
        elif not request.is_coverage:
            known_floor = replace(request.settings, allow_unknown=False)
            self._run(Job(replace(request, settings=known_floor), pose), first_plan)
        elif saved := self.shelf.take_same(request, world):
            self._run(saved.with_request(request), first_plan)
            self.notice = (
                f"picked up the saved {name} mission, which began at {saved.began}; "
                "to begin afresh, cancel it"
            )
        else:
            self._run(Job(request, pose), first_plan)
        return self.notice or f"started {name}"

    def pause(self) -> str:
        if self.state is State.CHARGING:
            self.state = State.PAUSED
            return "paused; it will not go on by itself"
        if self.state is not State.RUNNING:
            raise InvalidInput("no mission is running")
        if self.target:
            self._end(Outcome(State.FOUND))
            return self.message
        job = self._stop()
        if not job.request.is_trip:
            self.shelf.keep(job)
        self.state = State.PAUSED
        return "paused"

    def resume(self, today: Settings) -> str:
        """Go on with the paused job, or else the latest saved one, with today's robot settings."""
        if self.state is State.RUNNING:
            raise InvalidInput("a mission is running")
        world, _ = self._ready()
        self.notice = ""
        if self.is_active and self.job:
            self._run(self.job.with_robot(today), None)
            return "resumed"
        job = self.shelf.take_latest(world)
        self._run(job.with_robot(today), None)
        return f"picked up the saved {job.request.settings.algorithm} mission"

    def cancel(self) -> str:
        if self.is_active:
            self._end(Outcome(State.CANCELLED))
        else:
            self.shelf.drop_latest()
            self.state, self.job, self.report = State.CANCELLED, None, None
            self.cover = self.explore = None
        return "cancelled"

    def close(self) -> None:
        """Stop the robot, and keep the progress."""
        if self.state is State.RUNNING:
            self.pause()
        self.shelf.close()

    def set_world(self, world: World) -> None:
        before, self._world = self._world, world
        self.rig.world = with_voids(world, self.job.request.voids if self.job else ())
        settings = self.job.request.settings if self.job else Settings()
        self.rig.perception.set_map(world.grid_map, wall_value(world.grid_map, settings))
        if self.is_active and before and world.frame != before.frame:
            self._end(Outcome(State.FAILED, "the map's frame changed"))

    def detect(self, target: XY) -> None:
        job = self.job
        if not (self.is_active and job) or self.target:
            return
        if any(math.dist(target, known) < SAME_TARGET for known in job.targets):
            return
        self.target = self._last_target = target
        options = self.rig.options
        if options.on_found == "stop" or not self.executor:
            self._end(Outcome(State.FOUND))
        elif options.on_found == "home":
            self.executor.take_over(GoTo(job.home, options.blocked_timeout))
        else:
            self.executor.take_over(GoUpTo(target, options.blocked_timeout))

    def tick(self, reading: float) -> None:
        """`reading` is the time by the clock that stamps the robot's poses and scans."""
        clock = self.rig.clock
        clock.tick(reading)
        self._mind_battery()
        if not self.executor:
            return
        if self.cover:
            self.cover.room_log.spend(clock.step, self.rig.pose())
        self.executor.tick()
        if self.executor.outcome and self._is_going_to_charge and not self.target:
            self._arrive_to_charge(self.executor.outcome)
        elif self.executor.outcome:
            self._end(self.executor.outcome)
        elif clock.now - self._saved_at >= self.rig.options.save_period:
            self._saved_at = clock.now
            if self.cover and self.cover.coverage and not self.target:
                job, record = self._so_far(), self.cover.coverage.record
                self.shelf.save_soon(lambda: replace(job, record=record()))

    def _mind_battery(self) -> None:
        """A trip is never broken off: it may be the very way to the charger."""
        options, job = self.rig.options, self.job
        is_low = self.battery.is_low(self.rig.clock.now, options.low_battery)
        if not (job and self.rig.pose()):
            return
        if self.state is State.CHARGING and self.battery.is_charged(options.charged_battery):
            self._run(job, None)
        has_work = self.cover.has_work_left if self.cover else self.explore is not None
        is_working = self.executor and has_work and not self.target
        if is_low and is_working and not self._is_going_to_charge:
            self.shelf.keep(self._stop())
            way_home = GoTo(job.home, options.blocked_timeout)
            self.executor = Executor(way_home, job.request.settings, self.rig)
            self._is_going_to_charge = True

    def _arrive_to_charge(self, outcome: Outcome) -> None:
        if outcome.state is State.COMPLETE:
            self.shelf.keep(self._stop())
            self.state = State.CHARGING
        else:
            why = f"the battery is low and the robot could not drive home, as {outcome.why}"
            self._end(Outcome(State.FAILED, why))

    def _ready(self) -> tuple[World, Pose]:
        pose = self.rig.pose()
        if self._world is None:
            raise InvalidInput(NO_MAP)
        if pose is None:
            raise InvalidInput(NO_POSE)
        return self._world, pose

    def _run(self, job: Job, first_plan: FirstPlan | None) -> None:
        request, timeout = job.request, self.rig.options.blocked_timeout
        first_plan = first_plan or partial(_plan_here, request)
        self.cover = CoverGrowing(job, timeout, first_plan) if request.is_coverage else None
        self.explore = None if self.cover or request.is_trip else Explore(job, timeout)
        task: Task = self.cover or self.explore or GoTo(request.goal or (), timeout, first_plan)
        self.job, self.target, self.report = job, None, None
        self.set_world(self._ready()[0])  # the job's settings say what a wall is
        self.state, self._saved_at = State.RUNNING, self.rig.clock.now
        self.executor = Executor(task, request.settings, self.rig)

    def _so_far(self) -> Job:
        """The running job, with the time spent and the course that remains."""
        job, executor = self.job, self.executor
        assert job and executor
        seconds = {name: job.seconds.get(name, 0) + more for name, more in executor.seconds.items()}
        if self.explore and self.explore.searched:
            return replace(job, seconds=seconds, track=np.array(self.explore.searched.track))
        if not (self.cover and self.cover.coverage):
            return replace(job, seconds=seconds)
        course = executor.course.rest() if executor.course and not self.target else None
        log = self.cover.room_log
        return replace(
            job,
            seconds=seconds,
            course=job.course if self._is_going_to_charge else course,
            has_ended=False,
            rooms=log.rooms,
            room_seconds=dict(log.seconds),
        )

    def _stop(self) -> Job:
        if self.executor:
            self.executor.stop()
            self.job, self.executor = self._so_far(), None
            self._is_going_to_charge = False
            if self.cover and self.cover.coverage:
                self.job = replace(self.job, record=self.cover.coverage.record())
        assert self.job
        return self.job

    def _end(self, outcome: Outcome) -> None:
        job = self._stop()
        if self.target and outcome.state is not State.CANCELLED:
            why = f"it could not drive on, as {outcome.why}" if outcome.why else ""
            outcome = Outcome(State.FOUND, why)
        self.state = outcome.state
        if not job.request.is_trip:
            self._put_away(job)
        self.report = report_on(
            job, self.cover or self.explore, outcome, self.target, self.has_detector
        )
        self.shelf.save_report(self.report.to_json(), job.request.is_trip)

    def _put_away(self, job: Job) -> None:
        """Anything short of complete can be resumed, unless the user has called it off."""
        if self.state in (State.COMPLETE, State.CANCELLED) or not (job.record or self.explore):
            self.shelf.drop_current(has_file=self.cover is not None)
        elif self.state is State.FAILED:
            self.shelf.keep(job)
        else:
            targets = (*job.targets, self.target) if self.target else job.targets
            self.shelf.keep(replace(job, has_ended=True, targets=targets))


def _plan_here(request: Request, situation: Situation) -> Course:
    plan = request.answer(situation.map_planner, situation.pose, situation.cancel)
    return Course.along(plan.poses, plan.working)
