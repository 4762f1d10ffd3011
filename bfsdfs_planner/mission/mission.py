"""Runs a job: hands its course to a driver piece by piece, and deals with what gets in the way."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np

from .._kernels import Cancel
from ..control.drive import Drive, Driver
from ..errors import GoalOccupied, InvalidInput, NoValidPath
from ..model.geometry import XY, Point, Pose, describe
from ..planning.planner import Planner
from ..planning.request import PlannerCache, Request, World
from ..settings import Settings
from ..support.options import Options, option
from .autosave import Autosave
from .job import Job
from .obstacles import Obstacles
from .progress import ProgressFile
from .track import MotionWatch, Track

COMPLETE = 0.98  # of the reachable floor
CRUMB = 0.05  # m² of skipped floor that is not worth a trip back
MOST_RETURNS = 2  # once in the hope that the obstacles have gone, once to work round them
MOST_SETBACKS = 8  # in one place, before the mission fails
THERE = 0.35  # metres; a driver that claims to have arrived from farther away has not

Step = Callable[[Planner, Point, Cancel], Job]


class State(Enum):
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    FOUND = "found"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(frozen=True)
class MissionOptions(Options):
    on_found: str = option(
        "stop",
        "After a detection: stay, drive up to it, or go home",
        choices=("stop", "approach", "home"),
    )
    patience: float = option(3.0, "Seconds to wait for an obstacle to leave", (0, 3600))
    stall_timeout: float = option(
        60.0, "Seconds of waiting on anything else before it fails", (1, 86400)
    )
    save_period: float = option(3.0, "Seconds between saves of the progress", (0.1, 3600))


class Mission:
    """Call `tick` at a steady rate. Planning and saving run on `worker`, which must keep order."""

    def __init__(
        self, driver: Driver, worker: Executor, options: MissionOptions, file: ProgressFile | None
    ) -> None:
        self.options = options
        self.state, self.message = State.IDLE, "idle"
        self.job: Job | None = None
        self.found: XY | None = None
        self.planning: Future[Job] | None = None
        self.tool_on = False
        self.autosave = Autosave(file, worker)
        self._driver, self._worker = driver, worker
        self._planners, self._cancel, self._track = PlannerCache(), Cancel(), Track()
        self._obstacles: Obstacles | None = None
        self._scan = np.empty((0, 2))
        self._pose: Pose | None = None
        self._map_check: Future[bool] | None = None
        self._map_is_new = self._needs_rejoin = self._has_retried_goal = False
        self._now = self._moving_at = self._saved_at = 0.0
        self._setbacks: list[Pose] = []

    @property
    def is_active(self) -> bool:
        return self.state in (State.RUNNING, State.PAUSED)

    def start(self, request: Request) -> str:
        """Begin what is asked, or pick up saved coverage. A trip to a goal leaves that saved."""
        is_trip = not request.is_coverage and request.goal is not None
        is_put_by = (
            self.state is State.PAUSED and self.autosave.saved() and not self.autosave.problem
        )
        if self.is_active and not (is_trip and is_put_by):
            raise InvalidInput(f"a mission is {self.state.value}; cancel it first")
        if not is_trip and self.autosave.saved():
            return self.resume()
        if not is_trip and not request.is_coverage:
            raise InvalidInput(
                f"{request.settings.algorithm} needs a goal; give one, or choose sweep"
            )
        if request.settings.map_type == "costmap":
            raise InvalidInput("a mission needs the map itself: set map_type to occupancy")
        if request.is_coverage and self.autosave.file:
            self.autosave.file.check()
        self._begin(request.settings, partial(Job.begin, request))
        return f"started {request.settings.algorithm}"

    def pause(self) -> str:
        if self.state is not State.RUNNING:
            raise InvalidInput("no mission is running")
        self._halt()
        self.state, self.message = State.PAUSED, "paused"
        self._save(wait=True)  # the power may be cut next
        return "paused"

    def resume(self) -> str:
        """Go on after a pause, or from the saved progress."""
        if self.state is State.PAUSED:
            self.state, self.message, self._moving_at = State.RUNNING, "resuming", self._now
            return "resumed"
        file = self.autosave.saved()
        if self.is_active or not file:
            raise InvalidInput("no mission is paused, and there is no saved progress to pick up")
        job, covered = file.load(self._ready().mapped.grid_map)

        def pick_up(planner: Planner, pose: Point, cancel: Cancel) -> Job:
            job.coverage_grid = planner.coverage_grid(
                pose, zone=job.request.zone, covered=covered, cancel=cancel
            )
            return job.rejoin(planner, pose, cancel)

        self._begin(job.request.settings, pick_up)
        return f"picked up the saved {job.request.settings.algorithm} mission; cancel to drop it"

    def cancel(self) -> str:
        if not self.is_active:
            if not (file := self.autosave.saved()):
                raise InvalidInput("there is no mission to cancel")
            file.set_aside()
            self.job = None
        self._end(State.CANCELLED, "cancelled")
        return "cancelled"

    def close(self) -> None:
        """Stop the robot, and keep the progress."""
        if self.state is State.RUNNING:
            self.pause()
        self._cancel.set()

    def set_world(self, world: World) -> None:
        if self._obstacles is None:
            self._obstacles = Obstacles(world)
        elif self.is_active and world.frame != self._obstacles.world.frame:
            self._fail("the map's frame changed")
        self._obstacles.set_world(world)
        self._map_is_new = True

    def see(self, scan: np.ndarray) -> None:
        """The newest scan, as points in the map's frame."""
        self._scan = scan

    def detect(self, target: XY) -> None:
        if not (self.is_active and self.job and self.job.coverage_grid) or self.found:
            return
        self._halt()
        self.found, job = target, self.job
        if self.options.on_found == "stop" or self.state is State.PAUSED:
            self._finish()
        elif self.options.on_found == "home":
            self._plan(partial(job.go_to, job.home))
        else:
            self._plan(partial(job.go_up_to, target))

    def tick(self, now: float, pose: Pose | None) -> None:
        """`pose` is None while it is unknown or stale."""
        if now < self._now:  # the clock jumped back
            self._moving_at = self._saved_at = now
        self._now, self._pose = now, pose
        if self.job and self.job.coverage_grid:
            self._track.add(self.job.coverage_grid, pose, self.tool_on)
        if self.state is not State.RUNNING:
            return
        if self.planning:
            self._take_plan(self.planning)
        elif pose is None:
            self._halt()
            self._wait("the robot's pose is stale")
        elif self.job and (self._needs_rejoin or self._map_blocks(self.job)):
            self._plan(self.job.rejoin)
        elif self.job:
            self._drive(self.job, pose)
        if self.state is State.RUNNING and now - self._saved_at >= self.options.save_period:
            self._save(wait=False)

    def _ready(self) -> Obstacles:
        if self._obstacles is None:
            raise InvalidInput("there is no map yet")
        if self._pose is None:
            raise InvalidInput("the robot's pose is unknown or stale; check TF")
        return self._obstacles

    def _begin(self, settings: Settings, step: Step) -> None:
        self._ready().clear()
        self._settings, self._setbacks, self._has_retried_goal = settings, [], False
        self.job, self.found, self.state, self._track = None, None, State.RUNNING, Track()
        self._plan(step)

    def _plan(self, step: Step) -> None:
        assert self._obstacles is not None
        self._halt()
        world, pose, settings = self._obstacles.world, self._pose or (), self._settings
        self._cancel.set()
        self._cancel = cancel = Cancel()
        self.message, self._map_is_new, self._map_check = "planning", False, None
        self.planning = self._worker.submit(
            lambda: step(self._planners.get(world, settings), pose, cancel)
        )
        self._planned_from = pose

    def _take_plan(self, planning: "Future[Job]") -> None:
        if not planning.done():
            return
        self.planning, self._moving_at, self._watch = None, self._now, MotionWatch(self._settings)
        try:
            self.job = planning.result()
        except Exception as error:  # even a bug must end in a stopped robot and a report
            return self._planning_failed(error)
        self._needs_rejoin = (
            not self._pose or math.dist(self._pose[:2], self._planned_from[:2]) > THERE / 2
        )
        if not self._needs_rejoin:
            self._driver.drive(self.job.course.next_piece())

    def _planning_failed(self, error: Exception) -> None:
        job, is_blocked = self.job, isinstance(error, NoValidPath | GoalOccupied)
        if self.found:
            self._finish(f", but could not drive on: {error}")
        elif job and job.end and is_blocked and self._obstacles and not self._has_retried_goal:
            self._has_retried_goal = True
            self._obstacles.clear()
            self._plan(partial(job.go_to, job.end))
        else:
            self._fail(str(error))

    def _map_blocks(self, job: Job) -> bool:
        """A new map is checked against the course on the worker, while the robot drives on."""
        assert self._obstacles is not None
        check = self._map_check
        if check and check.done():
            self._map_check = None
            return check.exception() is not None or check.result()
        if self._map_is_new and not check:
            world, rest, self._map_is_new = self._obstacles.world, job.course.rest(), False
            self._map_check = self._worker.submit(
                lambda: bool(rest.unsafe(self._planners.get(world, self._settings)).any())
            )
        return False

    def _drive(self, job: Job, pose: Pose) -> None:
        drive, why = self._driver.report()
        course = job.course
        course.advance(pose)
        if drive is Drive.ARRIVED and course.gap_to_piece_end(pose) <= THERE:
            course.at = course.piece_end
            if course.is_done:
                return self._next_course(job, pose)
            self._driver.drive(course.next_piece())
            drive = Drive.DRIVING
        if self._watch.is_stuck(self._now, pose, drive is Drive.DRIVING):
            self._mark_obstacle(pose)
            return self._set_back(
                job, pose, "it does not move when told to; check cmd_vel and its type"
            )
        self.tool_on = drive is Drive.DRIVING and course.is_working
        if drive is Drive.DRIVING:
            self._moving_at, self.message = self._now, "driving"
        elif drive is Drive.FAILED:
            self._fail(why)
        elif drive in (Drive.LOST, Drive.ARRIVED):
            self._set_back(job, pose, "the robot strays from the path")
        elif drive is Drive.BLOCKED and self._now - self._moving_at >= self.options.patience:
            self._mark_obstacle(pose)
            self._set_back(job, pose, why)
        else:
            self._wait(why)

    def _wait(self, why: str) -> None:
        self.message = f"waiting: {why}"
        if self._now - self._moving_at > max(self.options.stall_timeout, self.options.patience + 1):
            self._fail(why)

    def _setbacks_near(self, pose: Pose) -> int:
        return sum(math.dist(pose[:2], earlier[:2]) < 0.1 for earlier in self._setbacks)

    def _mark_obstacle(self, pose: Pose) -> None:
        assert self._obstacles is not None
        settings = self._settings
        self._obstacles.mark_seen(self._scan, pose, settings.occupied_threshold)
        if self._setbacks_near(pose) >= 2:
            self._obstacles.mark_ahead(pose, settings.robot_radius + settings.safety_margin + 0.1)

    def _set_back(self, job: Job, pose: Pose, why: str) -> None:
        self._setbacks.append(pose)
        if self._setbacks_near(pose) > MOST_SETBACKS:
            return self._fail(f"the robot is stuck at {describe(pose)}: {why}")
        self._plan(job.rejoin)

    def _next_course(self, job: Job, pose: Pose) -> None:
        assert self._obstacles is not None
        if not self.found and job.returns < MOST_RETURNS and job.skipped_area() > CRUMB:
            if not job.returns:
                self._obstacles.clear()
                self._setbacks = []
            self._plan(job.go_back)
        elif job.end and math.dist(job.course.poses[-1, :2], job.end[:2]) > 1e-6:
            self._plan(partial(job.go_to, job.end))
        else:
            self._finish()

    def _finish(self, remark: str = "") -> None:
        job = self.job
        if self.found:
            return self._end(State.FOUND, f"found the target at {describe(self.found)}{remark}")
        if not (job and job.coverage_grid):
            return self._end(State.COMPLETE, "complete")
        self._track.add(job.coverage_grid, self._pose, False)
        if job.coverage_grid.coverage >= COMPLETE and job.skipped_area() <= CRUMB:
            return self._end(State.COMPLETE, "complete; no target was found")
        missed = f"{job.coverage_grid.missed_area:.2f} m² of floor"
        self._end(State.INCOMPLETE, f"complete except for {missed}; no target was found")

    def _fail(self, why: str) -> None:
        if self.found:
            return self._finish(f", but could not drive on: {why}")
        self._halt()
        self._save(wait=True)
        self._end(State.FAILED, f"failed because {why}")

    def _end(self, state: State, message: str) -> None:
        self._halt()
        self._cancel.set()
        is_coverage = self.is_active and Request(self._settings).is_coverage
        if is_coverage and state is not State.FAILED:
            self.autosave.set_aside()
        self.planning, self.state, self.message = None, state, message

    def _halt(self) -> None:
        self._driver.stop()
        self.tool_on, self._needs_rejoin = False, True

    def _save(self, wait: bool) -> None:
        self._saved_at = self._now
        if self.job and not self.found:
            self.autosave.save(self.job, wait)
