"""A robot's end of the link to the coordinator. It reports its mission, and passes orders on."""

import math
import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..errors import PlanningError
from ..mission.context import FloorPlanWatch
from ..mission.mission import Mission, NotReady
from ..mission.outcome import Outcome, State, Why
from ..mission.right_of_way import Permit
from ..mission.tasks.docking import Charge
from ..mission.tasks.share import ShareTask
from ..model.floor_plan import FloorPlan
from ..planning.request import Request
from ..rooms.file import load_floor_plan
from ..support.reasons import Quoted
from .allocation import rows_of
from .messages import (
    LEASE,
    PERIOD,
    Duty,
    Heartbeat,
    JobOrder,
    Motion,
    Order,
    Profile,
    Progress,
    ShareResult,
)
from .motion import motion_of
from .stroke_log import StrokeLog

NO_PERMIT = Permit(held_by=Why.NO_COORDINATOR)
NO_ROBOTS = np.empty((0, 3))


class Port(Protocol):
    """Carries a robot's messages to the coordinator."""

    def send_profile(self, profile: Profile) -> None: ...  # kept for one that starts later
    def send_heartbeat(self, heartbeat: Heartbeat) -> None: ...


class Member:
    """Keep `request` the planner's, and call `tick` after each tick of the mission.

    Once its permit has expired, the robot drives on by its scanner, as one that works alone does.
    If any robot of the fleet has no scanner, it stands instead.
    """

    def __init__(self, name: str, mission: Mission, port: Port) -> None:
        self.name, self.id = name, secrets.token_hex(4)
        self.request: Request | None = None
        self.may_work = True  # if not, no order starts or resumes the mission
        self._mission, self._port = mission, port
        self._order = Order(self.id, answers=-math.inf, all_have_scanners=True)
        self._began_at, self._has_scanner = math.inf, True
        self._rooms_file: tuple[str, FloorPlanWatch] | None = None
        self._profile: tuple[object, ...] = ()  # what the last one was made of
        self._motion: Motion | None = None
        self._news: tuple[object, ...] = ()  # what the last heartbeat said, in short
        self._sent_at = -math.inf

        self._job = JobOrder()  # the last word on the fleet's job
        self._own_job = ""  # the id of the mission's job that is part of it, if it has joined
        self._share, self._joined_at_call = 0, 0
        self._is_paused_by_fleet = False
        self._failure = ""  # to start on a share
        self._log = StrokeLog()
        mission.context.permit = Permit()

    @property
    def is_connected(self) -> bool:
        return self._mission.context.clock.now - self._order.answers <= LEASE

    def hear(self, order: Order) -> None:
        if order.id == self.id and order.answers >= self._order.answers:
            self._order = order
            self._pass_on_permit()
            if order.job:
                self._obey(order.job)

    def tick(self) -> None:
        mission, now = self._mission, self._mission.context.clock.now
        self._began_at, robot = min(self._began_at, now), mission.context.robot
        if not robot.trouble:  # one that has a scanner is in trouble until it has given a scan
            self._has_scanner = robot.scan_range > 0
        self._pass_on_permit()
        if self._task:
            self._log.follow(mission)
        if not (self.request and mission.context.world):
            return
        executor = mission.executor
        news = (mission.state, executor and (executor.phase, executor.course, executor.gave_way))
        if now - self._sent_at >= PERIOD - 1e-6 or news != self._news:
            self._news, self._sent_at = news, now
            self._send(self.request, now)

    def _pass_on_permit(self) -> None:
        context, order = self._mission.context, self._order
        permit: Permit | None = order.permit
        if not self.is_connected:
            has_waited = context.clock.now - self._began_at > LEASE
            may_go_alone = has_waited and order.all_have_scanners and self._has_scanner
            permit = None if may_go_alone else NO_PERMIT if has_waited else Permit()
        context.permit = permit
        context.refusal = Quoted(order.refusal) if order.refusal and self.is_connected else None
        parked, neighbours = (permit.parked, permit.neighbours) if permit else (NO_ROBOTS,) * 2
        context.obstacles.set_robots(parked, neighbours, context.clock.now)

    # The fleet's job

    @property
    def _is_in_job(self) -> bool:
        job = self._mission.job
        return job is not None and job.id == self._own_job

    @property
    def _is_free(self) -> bool:
        return self.may_work and self._mission.is_ready and not self._mission.is_active

    @property
    def _task(self) -> ShareTask | None:
        task = self._mission.task
        is_current = self._is_in_job and self._mission.is_active
        return task if is_current and isinstance(task, ShareTask) else None

    def _obey(self, order: JobOrder) -> None:
        mission = self._mission
        if order.job != self._job.job:
            if self._task and self._duty() is not Duty.LEAVING:
                mission.cancel()
            self._leave()
            self._log = StrokeLog()
        elif self._duty() is Duty.LEFT and order.roll_call not in (0, self._joined_at_call):
            self._leave()  # so that it can join again
        self._job = order

        try:
            if order.state is State.RUNNING:
                self._go_on(order)
            elif self._task and order.state is State.PAUSED:
                if mission.state is not State.PAUSED:
                    mission.pause()
                    self._is_paused_by_fleet = True
            elif self._task and order.state is State.CANCELLED:
                mission.cancel()
            elif self._task:
                self._resume()
                mission.finish(Outcome(order.state, (Quoted(order.message),)))
        except NotReady:  # it is tried again at the next order
            pass
        except PlanningError as error:
            if self._task:
                mission.cancel()
            self._failure, self._share = str(error), order.share
            self._joined_at_call = order.roll_call

    def _leave(self) -> None:
        self._own_job, self._share, self._failure = "", 0, ""
        self._is_paused_by_fleet = False

    def _go_on(self, order: JobOrder) -> None:
        mission = self._mission
        if order.request and order.share != self._share:
            request = Request.from_json(order.request)
            if self._task:
                mission.revise(request)
                self._share = order.share
            elif self._duty() is Duty.READY:
                mission.start(request, uses_dock=order.uses_dock)
                assert mission.job
                self._own_job, self._share = mission.job.id, order.share
        if self._task:
            self._joined_at_call = order.roll_call
            self._resume()

    def _resume(self) -> None:
        if not self.may_work:
            return
        if self._is_paused_by_fleet and self._mission.state is State.PAUSED and self.request:
            self._mission.resume(self.request.settings)
        self._is_paused_by_fleet = False

    def _duty(self) -> Duty:
        mission, task = self._mission, self._task
        if not task:
            if self._share:
                return Duty.LEFT
            return Duty.READY if self._is_free else Duty.AWAY
        if not mission.executor:
            return Duty.AWAY
        if isinstance(mission.executor.task, Charge):
            return Duty.CHARGING
        if mission.is_ending:
            return Duty.LEAVING
        return Duty.READY if task.outcome else Duty.WORKING

    # What the robot says

    def _send(self, request: Request, now: float) -> None:
        world, floor_plan = self._mission.context.world, self._floor_plan(request, now)
        assert world
        made_of = (request, floor_plan, world.frame, id(world.grid_map), id(world.keepout))
        if made_of != self._profile[:-1]:
            self._profile = (*made_of, world)  # while that is kept, no other map gets those ids
            about = (self.id, self.name, request.to_json(), floor_plan.as_dict(), world.frame)
            self._port.send_profile(Profile(*about, world.grid_map, world.keepout))
        self._motion = motion_of(self._mission, floor_plan.dock, self._motion)
        self._port.send_heartbeat(
            Heartbeat(self.id, self.name, now, self._has_scanner, self._motion, self._progress())
        )

    def _floor_plan(self, request: Request, now: float) -> FloorPlan:
        path = request.settings.rooms_file
        if not self._rooms_file or self._rooms_file[0] != path:
            floor_plan = FloorPlan()
            with suppress(PlanningError):  # the mission reports a broken file, when it starts
                floor_plan = load_floor_plan(path)
            self._rooms_file = path, FloorPlanWatch(path, floor_plan, self._mission.store.writer)
        self._rooms_file[1].tick(now)
        return self._rooms_file[1].floor_plan

    def _progress(self) -> Progress:
        mission, duty, order = self._mission, self._duty(), self._job
        progress = Progress(
            duty, order.job, order.roll_call, self._share, has_detector=mission.has_detector
        )
        if duty is not Duty.WORKING:
            self._log.flush()
        progress = replace(
            progress,
            is_able=self._task is not None or self._is_free,
            stroke_count=len(self._log),
            first_stroke=order.strokes_heard,
            strokes=self._log.rows_from(order.strokes_heard if order.roll_call else len(self._log)),
        )
        if self._failure:
            return replace(progress, state=State.FAILED, message=f"failed because {self._failure}")
        if not self._is_in_job:
            return replace(progress, state=State.CANCELLED, message="it was given another job")
        is_all_heard = order.strokes_heard >= len(self._log)
        has_result = duty is Duty.READY and is_all_heard and order.result_heard != self._share
        return replace(
            progress,
            state=mission.state,
            message=mission.message,
            time_left=self._time_left(),
            result=self._result() if has_result else None,
            target=mission.target,
        )

    def _time_left(self) -> float:
        task = self._task
        return task.time_left(self._mission.course) if task else 0.0

    def _result(self) -> ShareResult:
        task, obstacles = self._task, self._mission.context.obstacles
        assert task and task.outcome
        is_complete = task.outcome.state is State.COMPLETE
        return ShareResult(is_complete, task.waived(), rows_of(obstacles.things), task.blockages())
