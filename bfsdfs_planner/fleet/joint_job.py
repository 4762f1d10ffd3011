"""One job of a fleet: its one record, each robot's share and part, and the verdict."""

import itertools
import math
import secrets
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from .._kernels import Cancel
from ..cspace.obstacles import wall_value
from ..division.floor import SharedFloor
from ..division.share import Share
from ..division.team import Teammate
from ..errors import InvalidInput
from ..mission.job import ROBOT_SETTINGS, Job
from ..mission.obstacles import robot_marks
from ..mission.outcome import State
from ..mission.record import CoverageRecord, strokes_from
from ..mission.report import Findings
from ..mission.room_log import RoomLog
from ..mission.tasks.cover import findings_of
from ..mission.tasks.share import share_request
from ..mission.verdict import Verdict, judge
from ..planning.planner import Planner
from ..planning.request import Request, World
from ..settings import Settings
from ..support.reasons import Quoted, Reason
from ..support.threads import working_copy
from .allocation import Allocation, Hand, marks_from, rows_of
from .messages import Duty, Progress, ShareResult, Stance
from .roster import Entry

# A robot keeps these of its own. The job's request gives all others.
OWN_SETTINGS = (*ROBOT_SETTINGS, "rooms_file", "occupied_threshold", "allow_unknown")
GRACE = 5.0  # seconds for which a robot that stops working keeps its floor to itself
REVIEW_PERIOD = 10.0  # seconds between looks for work for an idle robot, if nothing has changed
BACKLOG = 50  # strokes that a robot has yet to send, which make the record too old to divide


@dataclass
class Part:
    """What one robot has done. The report has one for each."""

    name: str
    covered_area: float = 0.0  # that no other robot had covered before
    seconds: float = 0.0  # at work
    outcome: str = ""  # of its own mission
    message: str = ""


@dataclass(eq=False)
class Assignment:
    """What one robot's process is to do, and what has been heard of that."""

    process: str
    owner: int  # its number in the allocation
    share: int = 0  # the number of its latest
    request: str = ""
    result: ShareResult | None = None  # of that share
    is_settled: bool = False  # the allocation has taken in that result
    has_left: bool = False
    worked_at: float = -math.inf

    @property
    def is_idle(self) -> bool:
        return not self.share or self.result is not None


@dataclass(frozen=True, eq=False)
class _Step:
    """What the worker returns."""

    allocation: Allocation
    shares: dict[int, Share] = field(default_factory=dict)
    record: CoverageRecord | None = None  # from the first step
    room_log: RoomLog | None = None
    verdict: Verdict | None = None


def settings_for(job: Settings, robot: Settings) -> Settings:
    return replace(job, **{name: getattr(robot, name) for name in OWN_SETTINGS})


def teammate_of(entry: Entry, request: Request) -> Teammate:
    """A search is divided as if its detector were a tool."""
    motion, settings = entry.heartbeat.motion, settings_for(request.settings, entry.settings)
    assert motion
    if request.kind == "exploration":
        if not settings.sensing_range:
            raise InvalidInput(
                f"a fleet searches, but does not explore; give {entry.name} a sensing_range"
            )
        width = 2 * settings.sensing_range
        settings = replace(settings, algorithm="sweep", tool_width=width, overlap=0.0)
    settings.algorithm_for("coverage")
    x, y = motion.body[-1].tolist()
    return Teammate(replace(settings, rooms_file=""), (x, y, motion.yaw))


class JointJob:
    """Let it `hear` each robot, and call `take_answer` and `share_out` until it has a `verdict`.

    As in a mission, the worker gets copies and returns a value, and only the tick changes state.
    """

    def __init__(self, job: Job, world: World, team: list[Teammate], worker: Executor) -> None:
        world = replace(world, floor_plan=job.floor_plan_with_voids)
        self.job, self.world, self._worker = job, world, worker
        self.record: CoverageRecord | None = None  # once the floor has been worked out
        self.room_log = RoomLog(job)
        self.verdict: Verdict | None = None
        self.assignments = {
            name: Assignment(process, number, share, request)
            for number, (name, process, share, request) in enumerate(
                job.checkpoint.get("shares", []), start=1
            )
        }
        self.parts = {each["name"]: Part(**each) for each in job.checkpoint.get("robots", [])}
        self.strokes_heard: dict[str, int] = dict(job.checkpoint.get("strokes_heard", {}))
        self.docks: dict[tuple[float, ...], str] = {}  # and the robot whose dock each is
        self._settings = min(team, key=lambda each: each.settings.robot.clearance).settings
        self._allocation: Allocation | None = None
        self._forgotten: list[int] = []  # owners whose robots no longer know their shares
        self._owners = itertools.count(len(self.assignments) + 1)
        self._shares = itertools.count(secrets.randbits(40))  # a restart repeats none
        self.roll_call = next(self._shares)
        self._reviewed: tuple[float, object] = (-math.inf, None)  # when, and in what situation
        self._cancel = Cancel()
        self._step: Future[_Step] | None = worker.submit(_first_step, job, world, team)

    def close(self) -> None:
        self._cancel.set()

    def hear(self, entry: Entry, now: float, seconds: float) -> Assignment:
        """`seconds` have passed since the robot's last heartbeat."""
        progress, motion = entry.heartbeat.progress, entry.heartbeat.motion
        assignment = self.assignments.get(entry.name)
        is_in_job = progress.job == self.job.id
        has_left = progress.roll_call == self.roll_call and progress.duty is Duty.LEFT
        if not assignment or assignment.process != entry.id or has_left > assignment.has_left:
            self._forgotten += [assignment.owner] if assignment else []
            assignment = self.assignments[entry.name] = Assignment(entry.id, next(self._owners))
        assignment.has_left = has_left
        if not is_in_job:
            return assignment

        if progress.share or progress.stroke_count:
            part = self.parts.setdefault(entry.name, Part(entry.name))
            part.outcome, part.message = progress.state.value, progress.message
            part.covered_area += self._take_strokes(entry.id, progress)
            if progress.duty is Duty.WORKING and motion:
                part.seconds += seconds
                x, y = motion.body[0].tolist()
                self.room_log.spend(seconds, (x, y, motion.yaw))
        if progress.share == assignment.share and progress.result:
            assignment.result = progress.result
        if progress.duty in (Duty.READY, Duty.WORKING):
            assignment.worked_at = now
        return assignment

    def _take_strokes(self, process: str, progress: Progress) -> float:
        heard = self.strokes_heard.get(process, 0)
        rows = progress.strokes[heard - progress.first_stroke :]
        if self.record is None or progress.first_stroke > heard or not len(rows):
            return 0.0
        self.strokes_heard[process] = heard + len(rows)
        return self.record.add_strokes(strokes_from(rows, rows[:, 5]))

    def call_back(self, now: float) -> None:
        """The user has resumed the job. Robots that have left may join again, and none is late."""
        self.roll_call = next(self._shares)
        for assignment in self.assignments.values():
            assignment.worked_at = now

    # Sharing out the work

    def take_answer(self, robots: list[Entry]) -> None:
        """The worker's, if it has one. An error of the worker is raised here."""
        if self._step and self._step.done():
            step, self._step = self._step.result(), None
            self._adopt(step, robots)

    def share_out(self, robots: list[Entry], parked: np.ndarray, now: float) -> None:
        """`robots` are those that are present, and `parked` discs round those that won't move."""
        if self._step or self.verdict:
            return
        if any(map(self._is_behind, robots)):
            return
        is_anyone_idle = any(self.assignments[each.name].is_idle for each in robots)
        have_all_left = bool(robots) and all(self.assignments[e.name].has_left for e in robots)
        situation = [(e.heartbeat.progress.duty, self.assignments[e.name].is_idle) for e in robots]
        has_news = situation != self._reviewed[1] or now - self._reviewed[0] > REVIEW_PERIOD
        if (is_anyone_idle or have_all_left) and has_news:
            self._reviewed = (now, situation)
            hands = [hand for each in robots if (hand := self._hand(each, now))]
            if have_all_left or any(hand.time_left is None for hand in hands):
                self._review(hands, robots, parked)

    def _hand(self, entry: Entry, now: float) -> Hand | None:
        """None for a robot that is not to be counted on."""
        progress, motion = entry.heartbeat.progress, entry.heartbeat.motion
        assignment = self.assignments[entry.name]
        if motion is None or now - assignment.worked_at > GRACE or assignment.has_left:
            return None
        try:
            teammate = teammate_of(entry, self.job.request)
        except InvalidInput:  # it came late, and can't do this kind of job
            return None
        time_left: float | None = 0.0  # nothing is taken from a robot that has yet to plan
        if assignment.is_idle:
            time_left = None if progress.duty in (Duty.READY, Duty.WORKING) else 0.0
        elif progress.share == assignment.share and motion.stance is Stance.DRIVING:
            time_left = progress.time_left
        return Hand(assignment.owner, teammate, time_left, assignment.share)

    def _is_behind(self, entry: Entry) -> bool:
        """Whether the record lacks much of what the robot has done, or it knows of no job yet."""
        progress = entry.heartbeat.progress
        unheard = progress.stroke_count - self.strokes_heard.get(entry.id, 0)
        return (
            entry.name not in self.assignments
            or progress.roll_call != self.roll_call
            or unheard > BACKLOG
        )

    def _review(self, hands: list[Hand], robots: list[Entry], parked: np.ndarray) -> None:
        assert self._allocation and self.record
        allocation, record = working_copy(self._allocation), working_copy(self.record)
        forgotten, self._forgotten, results = self._forgotten, [], {}
        for assignment in self.assignments.values():
            if assignment.result and not assignment.is_settled:
                results[assignment.owner], assignment.is_settled = assignment.result, True
        is_charging = (each for each in robots if each.heartbeat.progress.duty is Duty.CHARGING)
        will_return = [self.assignments[each.name].owner for each in is_charging]
        robot, cancel = self._settings.robot, self._cancel

        def review() -> _Step:
            for owner in forgotten:
                allocation.release(owner)
            for owner, result in results.items():
                allocation.settle(owner, result, parked)
            shares = allocation.share_out(record, hands, parked, cancel)
            is_any_busy = any(hand.time_left is not None for hand in hands)
            if shares or is_any_busy or allocation.is_left_to(will_return, record):
                return _Step(allocation, shares)
            record.waived = allocation.waived
            allocation.marks = np.concatenate([allocation.marks, robot_marks(parked, 0.0)])
            verdict = judge(record, allocation.marks, robot, allocation.blockage_before)
            return _Step(allocation, verdict=verdict)

        self._step = self._worker.submit(review)

    def _adopt(self, step: _Step, robots: list[Entry]) -> None:
        self._allocation, self.verdict = step.allocation, step.verdict
        self.record, self.room_log = step.record or self.record, step.room_log or self.room_log
        assert self.record
        self.record.waived = step.allocation.waived
        if step.record or step.verdict:
            return
        settings = {entry.name: entry.settings for entry in robots}
        for name, assignment in self.assignments.items():
            if assignment.owner in step.shares or (not assignment.share and name in settings):
                share = step.shares.get(assignment.owner, Share())
                self._assign(assignment, share, settings.get(name))

    def _assign(self, assignment: Assignment, share: Share, own: Settings | None) -> None:
        request = self.job.request
        own = own or Request.from_json(assignment.request).settings
        settings = settings_for(request.settings, own)
        assignment.request = share_request(replace(request, settings=settings), share).to_json()
        assignment.share, assignment.result, assignment.is_settled = next(self._shares), None, False

    # Saving and reporting

    def saved(self, state: State) -> Job:
        """The job with its progress so far."""
        if not (self.record and self._allocation):
            return replace(self.job, checkpoint=self.job.checkpoint | {"state": state.value})
        checkpoint = {
            "state": state.value,
            "robots": [asdict(part) for part in self.parts.values()],
            "shares": [
                (name, each.process, each.share, each.request)
                for name, each in self.assignments.items()
                if each.share and not each.has_left
            ],
            "strokes_heard": dict(self.strokes_heard),
            "marks": rows_of(self._allocation.marks).tolist(),
        }
        return replace(
            self.job,
            record=working_copy(self.record),
            checkpoint=checkpoint,
            rooms=self.room_log.rooms,
            room_seconds=dict(self.room_log.seconds),
        )

    def mishaps(self, present: set[str]) -> list[Reason]:
        """The robots that have not seen the job through, for the report's message."""
        for part in self.parts.values():
            if part.name not in present and part.outcome in ("running", "charging", "paused"):
                part.outcome, part.message = State.INTERRUPTED.value, "it has fallen silent"
        bad = (State.FAILED.value, State.INTERRUPTED.value)
        parts = [self.parts[name] for name in sorted(self.parts)]
        return [Quoted(f"{part.name}: {part.message}") for part in parts if part.outcome in bad]

    def findings(self) -> Callable[[], Findings]:
        """As they are now. The function that works them out may be called on any thread."""
        record, room_log = working_copy(self.record), working_copy(self.room_log)
        allocation, verdict = self._allocation, self.verdict
        parts = [asdict(self.parts[name]) for name in sorted(self.parts)]

        def work_out() -> Findings:
            findings = Findings()
            if record and allocation:
                findings = findings_of(record, verdict, allocation.marks, room_log, self._settings)
            if self.job.request.kind == "exploration":
                findings = replace(findings, searched_area=findings.covered_area)
            return replace(findings, details={"robots": parts})

        return work_out


def _first_step(job: Job, world: World, team: list[Teammate]) -> _Step:
    """Work out the job's floor, and lay any saved progress on it."""
    room_log, settings = RoomLog(job), team[0].settings
    floor_plan = world.floor_plan
    room_log.find_rooms(Planner(world.grid_map, settings, floor_plan=floor_plan))
    floor = SharedFloor(world, team, job.request.zone, room_log.rooms)
    room_log.lay_on(floor.grid)
    if job.record:
        record = job.record.laid_on(floor.grid, wall_value(world.grid_map, settings))
    else:
        record = CoverageRecord.new(floor.grid)
        record.add_closed_rooms()
    allocation = Allocation(floor, record)
    allocation.marks = marks_from(np.reshape(job.checkpoint.get("marks", []), (-1, 4)))
    for number, (*_, request) in enumerate(job.checkpoint.get("shares", []), start=1):
        share = Share(**Request.from_json(request).details)
        allocation.owners[share.cells_on(record.site.frame, record.asked.shape)] = number
    return _Step(allocation, record=record, room_log=room_log)
