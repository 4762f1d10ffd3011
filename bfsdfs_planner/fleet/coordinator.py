"""The fleet's coordinator. It answers each robot's heartbeat, and takes the user's commands.

    IDLE, or any end --start--> RUNNING --the robots are home--> COMPLETE, INCOMPLETE, FOUND, FAILED
    RUNNING --pause--> PAUSED --resume--> RUNNING
    RUNNING or PAUSED --cancel--> CANCELLED

It keeps the traffic rules in every state, also for robots that are on jobs of their own.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..division.team import check_team
from ..errors import InvalidInput, PlanningError
from ..mission.context import MissionClock
from ..mission.history import History
from ..mission.job import Job, time_of_day
from ..mission.mission import MAX_ENTRY_AGE, NotReady
from ..mission.outcome import Outcome, State
from ..mission.progress.job_store import JobStore
from ..mission.report import Report, report_on
from ..mission.right_of_way import Permit
from ..model.geometry import XY
from ..planning.request import Request, World, ordered
from ..rooms.figures import ReportView
from ..support.reasons import FixedReason, Quoted, Reason
from .claims import POSE_ERROR
from .joint_job import OWN_SETTINGS, JointJob, teammate_of
from .messages import PERIOD, Duty, Heartbeat, JobOrder, Order, Profile, Stance
from .roster import Entry, Roster
from .traffic import Traffic

WARM_UP = 5 * PERIOD  # seconds in which a new coordinator only listens, so as to know every robot
SAVE_PERIOD = 3.0  # seconds
SAME_DOCK = 0.3  # metres


class Why(FixedReason):
    ALL_HAVE_LEFT = "no robot is left to do the rest"


class Coordinator:
    """Call `tick` a few times a second. Neither that nor `hear` waits for a worker or the disk."""

    def __init__(
        self,
        store: JobStore,
        dividing: Executor,
        passing: Executor,
        date: Callable[[], float] = time.time,
    ) -> None:
        """The two workers are apart, so that a long division holds up no robot in a door."""
        self.store, self._worker, self._date = store, dividing, date
        self.clock, self.roster = MissionClock(), Roster()
        self.traffic = Traffic(passing, self.roster.spaces)
        self.state = State.IDLE
        self.joint: JointJob | None = None
        self.report: Report | None = None  # once the job has ended
        self.failure: Reason | None = None  # why, if it has failed
        self.target: XY | None = None
        self.notice = ""  # says so if a start went on with a saved job
        self._outcome: Outcome | None = None  # of the work; the robots may be on their way home
        self._seconds = 0.0
        self._listening_since = self._saved_at = self._entered_at = math.inf
        self._has_looked_for_job = False

    # What the fleet is doing

    @property
    def job(self) -> Job | None:
        return self.joint.job if self.joint else None

    @property
    def robots(self) -> list[Entry]:
        return self.roster.present(self.clock.now)

    @property
    def is_ready(self) -> bool:
        return self.clock.now - self._listening_since >= WARM_UP and bool(self._able_robots())

    @property
    def is_active(self) -> bool:
        return self.state in (State.RUNNING, State.PAUSED)

    @property
    def is_planning_first_step(self) -> bool:
        """Afterwards, the state tells whether the job that was just started could be planned."""
        return self.is_active and self.joint is not None and self.joint.record is None

    @property
    def progress(self) -> float | None:
        return self.joint.record.coverage if self.joint and self.joint.record else None

    @property
    def problem(self) -> str:
        """What is wrong with a robot or a file, although the rest goes on."""
        refusals = (entry.refusal(self.clock.now) for entry in self.robots)
        return next(filter(None, refusals), self.store.problem)

    @property
    def message(self) -> str:
        if self.state is not State.RUNNING:
            return self.report.message if self.report else self.state.value
        if self._outcome:
            return "the work is over, and the robots are going home"
        duties = [entry.heartbeat.progress.duty for entry in self.robots]
        if not duties:
            return "waiting: no robot answers"
        return f"{duties.count(Duty.WORKING)} of {len(duties)} robots are at work"

    def history(self) -> "Future[History]":
        return self.store.history(self.job if self.is_active else None, self.state)

    def report_view(self) -> ReportView:
        if not (self.report and self.joint):
            raise InvalidInput("there is no report to draw: no job has ended")
        joint = self.joint
        return self.report.view(joint.world, joint.record, joint.room_log.rooms or ())

    # Commands

    def start(self, change: Callable[[Request], Request] | None = None) -> str:
        """Start the job that the first robot's planner has, or what `change` makes of it."""
        if self.state is State.RUNNING:
            raise InvalidInput("the fleet has a job; pause or cancel it first")
        robots, world = self._team()
        standing = replace(robots[0].request, goal=None)
        request = change(standing) if change else ordered(standing, {})
        if request.goal or request.kind not in ("coverage", "exploration"):
            raise InvalidInput(
                "a fleet covers or searches a floor; give a trip or a patrol to one robot's mission"
            )
        for name in OWN_SETTINGS:
            if getattr(request.settings, name) != getattr(standing.settings, name):
                raise InvalidInput(f"each robot has a {name} of its own; set it on the robots")
        request = replace(request, settings=replace(request.settings, rooms_file=""))
        check_team(
            [teammate_of(entry, request) for entry in robots],
            [entry.name for entry in robots],
            slack=POSE_ERROR,
        )
        date = self._date()
        saved = self.store.take_same(request, world, date)
        self._begin(saved or Job(request, (0.0, 0.0, 0.0), began=time_of_day(date)))
        if saved:
            self.notice = (
                f"picked up the saved {request.name} job, which began at {saved.began}; "
                "to begin afresh, cancel it"
            )
        return self.notice or f"started {request.name} with {len(robots)} robot(s)"

    def pause(self) -> str:
        if self.state is not State.RUNNING:
            raise InvalidInput("the fleet has no job that is running")
        self.state = State.PAUSED
        self._keep(State.PAUSED)
        self._update_entry(State.PAUSED)
        return "paused"

    def resume(self) -> str:
        """Go on with the paused job, or else the latest saved one. It calls back every robot."""
        if not (self.is_active and self.joint):
            job = self.store.take_latest(self._team()[1])
            self._begin(job)
            return f"picked up the saved {job.request.name} job"
        self.state = State.RUNNING
        self.joint.call_back(self.clock.now)
        return "resumed"

    def cancel(self) -> str:
        if self.is_active:
            self._outcome = Outcome(State.CANCELLED)
            self._end()
        else:
            self.store.drop_latest()
            self.state, self.joint, self.report = State.CANCELLED, None, None
        return "cancelled"

    def close(self) -> None:
        """Save the progress. The robots go on, and the next coordinator takes the job up."""
        if self.is_active and self.joint:
            self._keep(self.state)
            self.joint.close()
        self.store.close()

    def _able_robots(self) -> list[Entry]:
        """Those that can take a share now."""
        return [
            entry
            for entry in self.robots
            if entry.heartbeat.motion and entry.heartbeat.progress.is_able
        ]

    def _team(self) -> tuple[list[Entry], World]:
        for entry in self.robots:
            if refusal := entry.refusal(self.clock.now):
                raise InvalidInput(refusal)
        if not (self.is_ready and self.roster.world):
            raise NotReady(
                "no robot is free; each needs fleet:=true, a map, a pose and no job of its own"
            )
        return self._able_robots(), self.roster.world

    def _begin(self, job: Job, has_robots: bool = False) -> None:
        """With `has_robots` they are still at work on the job, and keep their shares."""
        if not has_robots:
            job = replace(job, checkpoint=job.checkpoint | {"shares": []})
        team, world = [], self.roster.world
        for entry in self._able_robots():
            with suppress(InvalidInput):  # a robot that can't do a saved job does not hold it up
                if not entry.map_trouble:
                    team.append(teammate_of(entry, job.request))
        if not (team and world):
            raise InvalidInput(f"no robot that is free can do the saved {job.request.name} job")
        if self.joint:
            self.joint.close()
        job = replace(job, has_ended=False, floor_plan=world.floor_plan or job.floor_plan)
        self.joint = JointJob(job, world, team, self._worker)
        self.state, self.notice = State.RUNNING, ""
        self.report = self.failure = self.target = self._outcome = None
        self._seconds, self._saved_at = sum(job.seconds.values()), -math.inf
        self._has_looked_for_job = True
        self.store.begin_entry("fleet", self._date())
        self._update_entry(State.INTERRUPTED)

    # Inputs

    def hear_profile(self, profile: Profile) -> None:
        self.roster.hear_profile(profile)

    def hear(self, heartbeat: Heartbeat) -> Order:
        now, before = self.clock.now, self.roster.entries.get(heartbeat.name)
        seconds = min(now - before.heard_at, WARM_UP) if before else 0.0
        entry, refusal = self.roster.hear(heartbeat, now, self.is_active)
        if entry is None:
            return Order(heartbeat.id, heartbeat.sent_at, refusal=refusal)
        self._listening_since = min(self._listening_since, now)
        permit, is_warm = Permit(), now - self._listening_since >= WARM_UP
        if heartbeat.motion:
            robot = entry.settings.robot
            permit = self.traffic.hear(entry.name, robot, heartbeat.motion, now, is_warm)
        job = self._job_order(entry, seconds) if self._has_looked_for_job else None
        return Order(entry.id, heartbeat.sent_at, permit, self._all_have_scanners(), job=job)

    def tick(self, reading: float) -> None:
        self.clock.tick(reading)
        self.traffic.tick(self.clock.now, claims_expire=self._all_have_scanners())
        if not self._has_looked_for_job and self.clock.now - self._listening_since >= WARM_UP:
            self._take_up_job_of_robots()
        if not (self.is_active and self.joint):
            return
        self._work(self.joint)
        if self.is_active and self.clock.now - self._saved_at >= SAVE_PERIOD and self.store.is_idle:
            self._saved_at, saved = self.clock.now, self._saved(self.state)
            self.store.save_soon(lambda: saved, self._date())
            if self.state is State.RUNNING and self.clock.now - self._entered_at >= MAX_ENTRY_AGE:
                self._update_entry(State.INTERRUPTED)

    def _all_have_scanners(self) -> bool:
        return all(entry.heartbeat.has_scanner for entry in self.roster.entries.values())

    def _take_up_job_of_robots(self) -> None:
        """After a restart. A saved job that no robot is in waits for the user."""
        self._has_looked_for_job = True
        jobs = {entry.heartbeat.progress.job for entry in self.robots}
        if not (any(jobs) and self.roster.world and self._able_robots()):
            return
        with suppress(PlanningError):  # with no saved job, the robots are told that there is none
            job = self.store.take_latest(self.roster.world)
            state = State(job.checkpoint.get("state", State.IDLE.value))
            if job.id in jobs and state in (State.RUNNING, State.PAUSED):
                self._begin(job, has_robots=True)
                if state is State.PAUSED:
                    self.pause()

    def _job_order(self, entry: Entry, seconds: float) -> JobOrder:
        joint, progress = self.joint, entry.heartbeat.progress
        if joint is None:
            return JobOrder()
        if not self.is_active:
            return JobOrder(joint.job.id, self._outcome_of_work.state, self._reason())
        assignment = joint.hear(entry, self.clock.now, seconds * (self.state is State.RUNNING))
        if progress.job == joint.job.id and progress.target and not self._outcome:
            self.target, self._outcome = progress.target, Outcome(State.FOUND)
        is_over = self._outcome and self.state is State.RUNNING
        return JobOrder(
            job=joint.job.id,
            state=self._outcome_of_work.state if is_over else self.state,
            message=self._reason() if is_over else "",
            roll_call=joint.roll_call,
            share=assignment.share,
            request="" if progress.share == assignment.share else assignment.request,
            uses_dock=progress.share != assignment.share and self._has_own_dock(entry),
            strokes_heard=joint.strokes_heard.get(entry.id, 0),
            result_heard=assignment.share if assignment.result else 0,
        )

    @property
    def _outcome_of_work(self) -> Outcome:
        assert self._outcome
        return self._outcome

    def _reason(self) -> str:
        """For the robots' own reports."""
        assert self.joint
        return f"that is the outcome of the fleet's job {self.joint.job.id}"

    def _has_own_dock(self, entry: Entry) -> bool:
        """A dock that several robots have in their rooms files is that of the nearest."""
        assert self.joint
        dock, owners = entry.floor_plan.dock, self.joint.docks
        if dock is None:
            return False
        for taken, name in owners.items():
            if math.dist(taken, dock[:2]) < SAME_DOCK:
                return name == entry.name
        gaps = {
            other.name: math.dist(other.heartbeat.motion.body[-1], dock[:2])
            for other in self.robots
            if other.heartbeat.motion
            and other.floor_plan.dock
            and math.dist(other.floor_plan.dock[:2], dock[:2]) < SAME_DOCK
        }
        owners[dock[:2]] = min(gaps, key=gaps.__getitem__, default=entry.name)
        return owners[dock[:2]] == entry.name

    # Running the job

    def _work(self, joint: JointJob) -> None:
        robots = [entry for entry in self.robots if not entry.refusal(self.clock.now)]
        if self._outcome is None:
            try:
                joint.take_answer(robots)
                if self.state is State.RUNNING:
                    joint.share_out(robots, self._parked(), self.clock.now)
            except Exception as error:  # even a bug must end in stopped robots and a report
                self._outcome = Outcome.failed(Quoted(str(error) or repr(error)))
        if self.state is State.PAUSED:
            return
        self._seconds += self.clock.step
        if self._outcome is None and joint.verdict:
            self._outcome = joint.verdict.outcome
            have_all_left = all(e.heartbeat.progress.duty is Duty.LEFT for e in robots)
            if have_all_left and self._outcome.state is not State.COMPLETE:
                self._outcome = Outcome.failed(Why.ALL_HAVE_LEFT)
        progresses = (entry.heartbeat.progress for entry in robots)
        if self._outcome and not any(p.share and p.duty is not Duty.LEFT for p in progresses):
            self._end()

    def _parked(self) -> np.ndarray:
        """Discs round the robots that will not move. One that is silent may be where it was."""
        present = self.robots
        discs = [
            (*motion.body[0], entry.settings.robot.radius)
            for entry in self.roster.entries.values()
            if (motion := entry.heartbeat.motion)
            and (motion.stance is Stance.PARKED or entry not in present)
        ]
        return np.reshape(discs, (-1, 3))

    def _saved(self, state: State) -> Job:
        assert self.joint
        return replace(self.joint.saved(state), seconds={"running": self._seconds})

    def _keep(self, state: State, has_ended: bool = False) -> None:
        job = replace(self._saved(state), has_ended=has_ended)
        self.store.keep(job, self._date(), has_file=True)

    def _end(self) -> None:
        """Work that is short of complete can be resumed, unless the user has called it off."""
        joint, outcome = self.joint, self._outcome_of_work
        assert joint
        joint.close()
        self.state = outcome.state
        self.failure = outcome.reasons[0] if self.state is State.FAILED else None
        if self.state in (State.COMPLETE, State.CANCELLED) or not (
            joint.record or joint.job.record
        ):
            self.store.drop_current(has_file=True)
        else:
            self._keep(self.state, has_ended=self.state is not State.FAILED)
        present = {entry.name for entry in self.robots}
        self.report = self._report(
            replace(outcome, reasons=(*outcome.reasons, *joint.mishaps(present)))
        )()
        self.store.save_report(self.report, is_trip=False)

    def _update_entry(self, state: State) -> None:
        """Write into the history what is true of the job if this process does nothing more."""
        self._entered_at = self.clock.now
        self.store.update_entry(self._report(Outcome(state)))

    def _report(self, outcome: Outcome) -> Callable[[], Report]:
        assert self.joint
        job = replace(self.joint.job, seconds={"running": self._seconds})
        findings, target, ended = self.joint.findings(), self.target, time_of_day(self._date())
        robots = [entry.heartbeat.progress for entry in self.robots]
        has_detector = bool(robots) and all(progress.has_detector for progress in robots)
        return lambda: report_on(job, findings(), outcome, target, has_detector, ended)
