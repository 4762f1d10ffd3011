"""What a mission says when it ends: what was done, and what is left, where and why."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from ..exploration.known_space import Opening
from ..model.geometry import XY, describe
from ..rooms.file import ELSEWHERE
from ..rooms.table import room_lines
from .job import Job, time_of_day
from .leftovers import MIN_PATCH_AREA, UNDER_A_THING, Part
from .outcome import Outcome, State
from .room_log import RoomReport

SKIPPED = 0.5  # a room of which less is covered is named in the message
MIN_NAMED = 1.0  # m²; a zone may take in only a corner of a room
MAX_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a task has done. Areas are m². They are None for a trip, and with no plan."""

    asked_area: float | None = None  # the floor that the tool can reach, or could during the job
    covered_area: float | None = None
    coverage: float | None = None
    floor_coverage: float | None = None  # the share of all free floor, in reach or not
    left: list[Part] = field(default_factory=list)  # of the floor asked for
    out_of_reach: list[str] = field(default_factory=list)  # the largest parts of the other floor
    rooms: list[RoomReport] = field(default_factory=list)  # if the settings mention rooms
    known_area: float | None = None  # the free floor on the map, after exploring
    searched_area: float | None = None  # the part of it that a detector has had in view
    unexplored: list[Opening] = field(default_factory=list)  # where unknown space borders it
    area_in_view: float = 0.0  # of a detector, whatever the task; only the message gives it


@dataclass(frozen=True)
class Report(Findings):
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
        del findings["area_in_view"]
        return values | findings

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), ensure_ascii=False, indent=2)

    @staticmethod
    def from_json(text: str) -> "Report":
        values = json.loads(text)
        for each in (values, *values["rooms"]):
            each["left"] = [Part(**part) for part in each["left"]]
        return Report(**values | {"rooms": [RoomReport(**room) for room in values["rooms"]]})

    def room_lines(self) -> list[str]:
        """The table of rooms, if there are any."""
        return room_lines((r.name, r.area, r.floor_coverage, r.time, r.left) for r in self.rooms)


def report_on(
    job: Job, findings: Findings, outcome: Outcome, target: XY | None, has_detector: bool
) -> Report:
    may_give_all_clear = has_detector and not target and not job.targets
    return Report(
        job=job.id,
        algorithm=job.request.settings.algorithm,
        outcome=outcome.state.value,
        message="; ".join(_sentences(findings, outcome, target, may_give_all_clear)),
        began=job.began,
        ended=time_of_day(),
        seconds={"total": sum(job.seconds.values()), **job.seconds},
        target=target,
        **vars(findings),
    )


def _sentences(
    findings: Findings, outcome: Outcome, target: XY | None, may_give_all_clear: bool
) -> Iterator[str]:
    """Here the outcome and its reasons are put into words."""
    state, reasons = outcome.state, [str(reason) for reason in outcome.reasons]
    if state is State.FOUND and target:
        yield f"found the target at {describe(np.round(target, 3))}"
    elif state is State.FAILED:
        yield f"failed because {reasons.pop(0)}"
    else:
        yield state.value

    things = [part for part in findings.left if part.cause == UNDER_A_THING]
    if findings.known_area is not None:
        yield f"the map has {findings.known_area:.1f} m² of floor"
    elif findings.covered_area is not None and state is not State.COMPLETE:
        yield _what_was_covered(findings.covered_area, findings.floor_coverage)
        if findings.left and findings.left[0].place:
            yield f"the largest part left is {findings.left[0]}"
    elif things:
        yield f"{sum(part.area for part in things):.2f} m² lie {UNDER_A_THING}"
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


def _skipped(rooms: list[RoomReport], state: State) -> str:
    """In a job that is complete, the robot has done all that it can of each room that it got to."""
    names, rooms = [], [room for room in rooms if room.area >= MIN_NAMED]
    if state is State.COMPLETE:
        names = [room.name for room in rooms if room.coverage < SKIPPED]
    elif state is State.INCOMPLETE:
        names = [room.name for room in rooms if room.floor_coverage < SKIPPED]
    names = [name for name in names if name != ELSEWHERE]
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
