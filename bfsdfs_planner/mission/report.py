"""What a mission says when it ends: what was done, and what is left, where and why."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..coverage.left_out import Cause, parts_left_out
from ..exploration.known_space import Opening
from ..model.geometry import XY, describe
from ..rooms.file import ELSEWHERE
from ..rooms.table import room_lines
from .job import Job, time_of_day
from .leftovers import CRUMB, UNDER_A_THING, Part
from .room_log import RoomReport
from .situation import Outcome, State
from .tasks.cover_growing import CoverGrowing
from .tasks.explore import Explore

SKIPPED = 0.5  # a room of which less is covered is named in the message
LEAST_NAMED = 1.0  # m²; a zone may take in only a corner of a room
MOST_NAMED = 5


@dataclass(frozen=True)
class Report:
    """Areas are m². They are None for a trip, and for a job that never had a plan."""

    job: str
    algorithm: str
    outcome: str
    message: str
    began: str
    ended: str
    seconds: dict[str, float]  # in all, and driving, planning and waiting; pauses are not counted
    target: XY | None = None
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

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, indent=2)

    @staticmethod
    def from_json(text: str) -> "Report":
        fields = json.loads(text)
        for each in (fields, *fields["rooms"]):
            each["left"] = [Part(**part) for part in each["left"]]
        return Report(**fields | {"rooms": [RoomReport(**room) for room in fields["rooms"]]})

    def room_lines(self) -> list[str]:
        """The table of rooms, if there are any."""
        return room_lines((r.name, r.area, r.floor_coverage, r.time, r.left) for r in self.rooms)


def report_on(
    job: Job,
    task: CoverGrowing | Explore | None,
    outcome: Outcome,
    target: XY | None,
    has_detector: bool,
) -> Report:
    figures = {}
    if task:
        figures = _findings(task) if isinstance(task, Explore) else _figures(task)
    sentences = [_opening(outcome, target)]
    if "known_area" in figures:
        sentences.append(f"the map has {figures['known_area']:.1f} m² of floor")
    elif figures and outcome.state is not State.COMPLETE:
        sentences.append(_what_was_done(figures))
    elif things := [part for part in figures.get("left", ()) if part.cause == UNDER_A_THING]:
        sentences.append(f"{sum(part.area for part in things):.2f} m² lie {UNDER_A_THING}")
    if skipped := _skipped(figures.get("rooms", []), outcome.state):
        sentences.append(f"rooms not covered: {skipped}")
    if outcome.why and outcome.state is not State.FAILED:
        sentences.append(outcome.why)
    searched = figures.get("searched_area") or 0.0
    if has_detector and isinstance(task, CoverGrowing) and task.coverage:
        searched = task.coverage.area_seen(job.request.settings.sensing_reach)
    is_all_clear = has_detector and searched >= CRUMB and not target and not job.targets
    if is_all_clear:
        how = "searched" if "searched_area" in figures else "covered"
        sentences.append(f"no target was found in the {searched:.1f} m² {how}")
    if figures.get("unexplored") and (is_all_clear or outcome.state is State.INCOMPLETE):
        widest, *others = figures["unexplored"]
        more = f", and in {len(others)} more place(s)" if others else ""
        sentences.append(f"unexplored space borders it for {widest}{more}")
    return Report(
        job=job.id,
        algorithm=job.request.settings.algorithm,
        outcome=outcome.state.value,
        message="; ".join(sentences),
        began=job.began,
        ended=time_of_day(),
        seconds={"total": sum(job.seconds.values()), **job.seconds},
        target=target,
        **figures,
    )


def _opening(outcome: Outcome, target: XY | None) -> str:
    if outcome.state is State.FOUND and target:
        return f"found the target at {describe(np.round(target, 3))}"
    if outcome.state is State.FAILED:
        return f"failed because {outcome.why}"
    return outcome.state.value


def _what_was_done(figures: dict[str, Any]) -> str:
    text = "nothing was covered"
    if figures["covered_area"] >= CRUMB:
        text = f"covered {figures['covered_area']:.1f} m²"
    if figures["covered_area"] >= CRUMB and figures["floor_coverage"]:
        text += f", which is {figures['floor_coverage']:.0%} of the free floor"
    if figures["left"] and figures["left"][0].place:
        text += f"; the largest part left is {figures['left'][0]}"
    return text


def _skipped(rooms: list[RoomReport], state: State) -> str:
    """In a job that is complete, the robot has done all that it can of each room that it got to."""
    names, rooms = [], [room for room in rooms if room.area >= LEAST_NAMED]
    if state is State.COMPLETE:
        names = [room.name for room in rooms if room.coverage < SKIPPED]
    elif state is State.INCOMPLETE:
        names = [room.name for room in rooms if room.floor_coverage < SKIPPED]
    names = [name for name in names if name != ELSEWHERE]
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _findings(explore: Explore) -> dict[str, Any]:
    findings = explore.findings()
    if findings is None:
        return {}
    return {
        "known_area": findings.known_area,
        "searched_area": findings.searched_area,
        "unexplored": findings.openings,
    }


def _figures(cover: CoverGrowing) -> dict[str, Any]:
    coverage = cover.coverage
    if coverage is None:
        return {}
    figures: dict[str, Any] = {
        "asked_area": coverage.asked_area,
        "covered_area": coverage.covered_area,
        "floor_coverage": cover.floor_coverage,
        "coverage": coverage.coverage,
        "left": cover.parts_left(),
        "unexplored": cover.openings,
    }
    figures["rooms"] = cover.room_log.reports(coverage, cover.grid, cover.parts_left())
    if cover.grid:
        others = [part for part in parts_left_out(cover.grid) if part.cause is not Cause.MISSED]
        figures["out_of_reach"] = list(map(str, others))
    return figures
