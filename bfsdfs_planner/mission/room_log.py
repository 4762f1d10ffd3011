"""The rooms of a job: which they are, the time spent in each, and what is left of each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..coverage.grid import CoverageGrid
from ..coverage.left_out import Cause
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.masks import cells_in
from ..model.geometry import XY, Pose, nearest_cell
from ..model.room import Room, picked
from ..planning.planner import Planner
from ..rooms.division import Division
from ..rooms.figures import parts_left_by_room
from ..rooms.source import uses_rooms
from ..support.copying import Mutable
from .coverage_map import CoverageMap
from .job import Job
from .leftovers import MIN_PATCH_AREA, OUT_OF_REACH, SLIVERS, Part, patches


@dataclass(frozen=True)
class RoomReport:
    name: str
    area: float  # m² of free floor
    asked_area: float  # of that, what the tool can reach, or could during the job
    coverage: float  # the share of `asked_area`; 0 if there is none
    time: float  # seconds spent in it, crossing and waiting included
    left: list[Part]  # largest first

    @property
    def floor_coverage(self) -> float:
        """The share of `area` that is covered."""
        return min(self.coverage * self.asked_area / self.area, 1.0) if self.area else 0.0


class RoomLog(Mutable):
    """`rooms` stay as they were when the job began, so that a changed map renames none."""

    def __init__(self, job: Job) -> None:
        self.rooms: tuple[Room, ...] | None = job.rooms
        self.seconds = dict(job.room_seconds)
        self._settings = job.request.settings
        self._division: Division | None = None

    def known_to(self, planner: Planner) -> tuple[Room, ...] | None:
        if self.rooms is None and uses_rooms(self._settings):
            self.rooms = planner.rooms()
        return self.rooms

    def outgrow(self) -> None:
        """The map has grown. Rooms that nobody has named or picked are found anew."""
        if not (self._settings.rooms or self._settings.rooms_file):
            self.rooms, self.seconds = None, {}

    def lay_on(self, cspace: ConfigurationSpace) -> None:
        if self.rooms and uses_rooms(self._settings):
            self._division = Division(self.rooms, cspace.floor(), cspace.frame)

    def name_at(self, pose: Pose | None) -> str | None:
        division = self._division
        if not (division and pose):
            return None
        return division.name_of(int(division.numbers_at(np.array([pose[:2]]))[0]))

    def spend(self, seconds: float, pose: Pose | None) -> None:
        if seconds > 0 and (name := self.name_at(pose)):
            self.seconds[name] = self.seconds.get(name, 0.0) + seconds

    def reports(
        self, coverage: CoverageMap, grid: CoverageGrid | None, parts: list[Part]
    ) -> list[RoomReport]:
        """`parts` are those left of the whole job. One of them may reach into several rooms."""
        division = self._division
        if not division:
            return []
        elsewhere = len(division.rooms) + 1
        labels = division.labels.clip(max=elsewhere)
        left = _left_by_room(division, coverage, parts)
        if grid and grid.cspace.frame == division.frame:
            labels = labels * grid.floor()
            _add_cut_off(left, grid, labels)
        areas = np.bincount(labels.ravel(), minlength=elsewhere + 1) * division.frame.resolution**2

        floor = coverage.record().floor()
        owners = division.numbers_at(floor[:, :2]).clip(max=elsewhere)
        asked, missed = (np.bincount(owners, floor[:, at], elsewhere + 1) for at in (2, 3))
        numbers = [place + 1 for place in picked(division.rooms, self._settings.rooms)]
        reports = []
        for number in numbers or (np.flatnonzero(areas[1:]) + 1).tolist():
            own = left.get(number, [])
            if (rest := missed[number] - sum(part.area for part in own)) >= MIN_PATCH_AREA:
                own.append(Part(float(rest), None, SLIVERS))
            name = division.name_of(number)
            report = RoomReport(
                name=name,
                area=float(areas[number]),
                asked_area=float(asked[number]),
                coverage=float(1 - missed[number] / asked[number]) if asked[number] else 0.0,
                time=self.seconds.get(name, 0.0),
                left=sorted(own, key=lambda part: -part.area),
            )
            reports.append(report)
        return reports


def _left_by_room(
    division: Division, coverage: CoverageMap, parts: list[Part]
) -> dict[int, list[Part]]:
    frame, left = coverage.site.frame, dict[int, list[Part]]()

    def share_out(part: Part, points: np.ndarray, areas: np.ndarray) -> None:
        owners = division.numbers_at(points).clip(max=len(division.rooms) + 1)
        for number in np.flatnonzero(np.bincount(owners, areas) >= MIN_PATCH_AREA).tolist():
            area, place = float(areas[owners == number].sum()), _middle(points[owners == number])
            left.setdefault(number, []).append(replace(part, area=area, place=place))

    placed = [part for part in parts if part.place and part.cause != OUT_OF_REACH]
    for missing in (coverage.missing * ~coverage.waived, coverage.missing * coverage.waived):
        labels, _ = ndimage.label(patches(coverage, missing, "")[1], np.ones((3, 3)))
        for part in placed:
            column, row = nearest_cell(frame.to_cells(np.array(part.place)))
            if labels[row, column]:
                patch = labels == labels[row, column]
                areas = missing[patch] * coverage.sample_area
                share_out(part, frame.to_metres(cells_in(patch)), areas)
    lost = coverage.lost[coverage.lost[:, 3] > 0]
    if len(lost):
        share_out(Part(0.0, None, OUT_OF_REACH), lost[:, :2], lost[:, 3])
    return left


def _add_cut_off(left: dict[int, list[Part]], grid: CoverageGrid, labels: np.ndarray) -> None:
    """Say what keeps the robot from floor that the map has out of reach."""
    for number, found in parts_left_by_room(grid, labels).items():
        cut_off = [
            Part(part.area, part.place, part.why, part.cause_place)
            for part in found
            if part.cause is not Cause.MISSED
        ]
        if cut_off:
            others = [part for part in left.get(number, []) if part.cause != OUT_OF_REACH]
            left[number] = others + cut_off


def _middle(points: np.ndarray) -> XY:
    x, y = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()].tolist()
    return x, y
