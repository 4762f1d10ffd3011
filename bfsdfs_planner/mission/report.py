"""What a mission says when it ends: what was done, and what is left, where and why."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..coverage.left_out import Cause, LeftOut
from ..coverage.metrics import RoomMetrics
from ..exploration.known_space import Opening
from ..model.floor_plan import FloorPlan
from ..model.geometry import XY, describe
from ..model.room import Room
from ..planning.request import World
from ..rooms.figures import ReportView, room_lines
from ..rooms.file import ELSEWHERE
from ..support.reasons import Reason
from .job import Job
from .outcome import Outcome, State
from .record import MIN_PATCH_AREA, CoverageRecord
from .room_log import SKIPPED

MIN_NAMED = 1.0  # m²; a zone may take in only a corner of a room
MAX_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a task has done. Areas are m². They are None for a trip, and with no plan.

    A new kind of job needs no field of its own: it has `details` and `notes`.
    """

    asked_area: float | None = None  # the floor that the tool can reach, or could during the job
    covered_area: float | None = None
    coverage: float | None = None
    floor_coverage: float | None = None  # the share of all free floor, in reach or not
    left: list[LeftOut] = field(default_factory=list)  # of the floor asked for
    out_of_reach: list[str] = field(default_factory=list)  # the largest parts of the other floor
    rooms: list[RoomMetrics] = field(default_factory=list)  # if the settings mention rooms
    rooms_done: list[str] = field(default_factory=list)  # those with nothing left to do
    known_area: float | None = None  # the free floor on the map, after exploring
    searched_area: float | None = None  # the part of it that a detector has had in view
    unexplored: list[Opening] = field(default_factory=list)  # where unknown space borders it
    details: dict[str, Any] = field(
        default_factory=dict
    )  # more keys for the JSON, and their values

    # Only the message gives these.
    notes: tuple[Reason, ...] = ()
    area_in_view: float = 0.0  # of a detector, whatever the task


@dataclass(frozen=True)
class Report(Findings):
    """In a report, the cause of each part that is left is in words."""

    job: str
    algorithm: str
    outcome: str
    message: str
    began: str
    ended: str
    seconds: dict[str, float]  # in all, and driving, planning and waiting; pauses are not counted
    target: XY | None = None

    def as_dict(self) -> dict[str, Any]:
        """The keys of the saved report, with the job and its outcome first."""
        values = asdict(self)
        findings = {each.name: values.pop(each.name) for each in fields(Findings)}
        del findings["notes"], findings["area_in_view"]
        for room in findings["rooms"]:
            room["asked_area"], room["left"] = room.pop("reachable_area"), room.pop("left_out")
        details = findings.pop("details")
        return values | findings | details

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), ensure_ascii=False, indent=2)

    @staticmethod
    def from_json(text: str) -> "Report":
        details = json.loads(text)
        values = {
            each.name: details.pop(each.name) for each in fields(Report) if each.name in details
        }
        values["target"] = _point(values.get("target"))
        values["left"] = [_part(part) for part in values.get("left", [])]
        values["rooms"] = [_room(room) for room in values.get("rooms", [])]
        values["unexplored"] = [
            Opening(tuple(each["place"]), each["width"]) for each in values.get("unexplored", [])
        ]
        return Report(**values, details=details)

    def room_lines(self) -> list[str]:
        """The table of rooms, if there are any."""
        return room_lines(self.rooms)

    def view(
        self, world: World, record: CoverageRecord | None, rooms: Sequence[Room]
    ) -> ReportView:
        """What the report's picture shows, given the job's map, record and rooms."""
        skipped = [room for room in self.rooms if room.floor_coverage < SKIPPED]
        parts = [*self.left, *(part for room in skipped for part in room.left_out)]
        return ReportView(
            grid_map=world.grid_map,
            title=self.message,
            rooms=rooms,
            notes={
                room.name: f"{room.floor_coverage:.0%} in {room.time:.0f} s" for room in self.rooms
            },
            covered=record.covered_grid() if record else None,
            left=record.left_grid() if record else None,
            blocked_at=[part.blocked_at for part in parts if part.blocked_at],
            floor_plan=world.floor_plan or FloorPlan(),
        )


def report_on(
    job: Job,
    findings: Findings,
    outcome: Outcome,
    target: XY | None,
    has_detector: bool,
    ended: str,
) -> Report:
    """Here the outcome, its reasons and the causes of what is left are put into words."""
    may_give_all_clear = has_detector and not target and not job.targets
    in_words = replace(
        findings,
        left=_in_words(findings.left),
        rooms=[replace(room, left_out=tuple(_in_words(room.left_out))) for room in findings.rooms],
    )
    return Report(
        job=job.id,
        algorithm=job.request.name,
        outcome=outcome.state.value,
        message="; ".join(_sentences(findings, outcome, target, may_give_all_clear)),
        began=job.began,
        ended=ended,
        seconds={"total": sum(job.seconds.values()), **job.seconds},
        target=target,
        **vars(in_words),
    )


def _in_words(parts: Sequence[LeftOut]) -> list[LeftOut]:
    return [replace(part, cause=part.why) for part in parts]


def _point(numbers: list[float] | None) -> XY | None:
    return None if numbers is None else (numbers[0], numbers[1])


def _part(saved: dict[str, Any]) -> LeftOut:
    return LeftOut(
        saved["area"], _point(saved["place"]), saved["cause"], _point(saved["blocked_at"])
    )


def _room(saved: dict[str, Any]) -> RoomMetrics:
    return RoomMetrics(
        name=saved["name"],
        area=saved["area"],
        reachable_area=saved["asked_area"],
        coverage=saved["coverage"],
        time=saved["time"],
        left_out=tuple(_part(part) for part in saved["left"]),
    )


def _sentences(
    findings: Findings, outcome: Outcome, target: XY | None, may_give_all_clear: bool
) -> Iterator[str]:
    state, reasons = outcome.state, [str(reason) for reason in outcome.reasons]
    if state is State.FOUND and target:
        yield f"found the target at {describe(np.round(target, 3))}"
    elif state is State.FAILED:
        yield f"failed because {reasons.pop(0)}"
    else:
        yield state.value

    yield from map(str, findings.notes)
    if findings.known_area is not None:
        yield f"the map has {findings.known_area:.1f} m² of floor"
    elif findings.covered_area is not None and state is not State.COMPLETE:
        yield _what_was_covered(findings.covered_area, findings.floor_coverage)
        if findings.left and findings.left[0].place:
            yield f"the largest part left is {findings.left[0]}"
    else:
        for cause in (Cause.UNDER_A_THING, Cause.DROP):
            if parts := [part for part in findings.left if part.cause is cause]:
                yield f"{sum(part.area for part in parts):.2f} m² lie {parts[0].why}"
    if skipped := _skipped(findings.rooms, state):
        yield f"rooms not covered: {skipped}"
    yield from reasons

    is_all_clear = may_give_all_clear and findings.area_in_view >= MIN_PATCH_AREA
    if is_all_clear:
        how = "covered" if findings.searched_area is None else "searched"
        yield f"no target was found in the {findings.area_in_view:.1f} m² {how}"
    if findings.unexplored and (is_all_clear or state is State.INCOMPLETE):
        widest, *others = findings.unexplored
        more = f", and in {len(others)} more place(s)" if others else ""
        yield f"unexplored space borders it for {widest}{more}"


def _what_was_covered(area: float, share_of_floor: float | None) -> str:
    if area < MIN_PATCH_AREA:
        return "nothing was covered"
    share = f", which is {share_of_floor:.0%} of the free floor" if share_of_floor else ""
    return f"covered {area:.1f} m²{share}"


def _skipped(rooms: list[RoomMetrics], state: State) -> str:
    """In a job that is complete, the robot has done all that it can of each room that it got to."""
    names, rooms = [], [room for room in rooms if room.area >= MIN_NAMED]
    if state is State.COMPLETE:
        names = [room.name for room in rooms if room.coverage < SKIPPED]
    elif state is State.INCOMPLETE:
        names = [room.name for room in rooms if room.floor_coverage < SKIPPED]
    names = [name for name in names if name != ELSEWHERE]
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
