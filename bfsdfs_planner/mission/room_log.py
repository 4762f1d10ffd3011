"""The rooms of a job: which they are, the time spent in each, and what is left of each."""

import math

import numpy as np

from ..coverage.grid import CoverageGrid
from ..coverage.left_out import (
    ROOM_AREA,
    Cause,
    LeftOut,
    Patch,
    beside_robot,
    largest_first,
    unreachable_patches,
)
from ..coverage.metrics import RoomMetrics
from ..model.geometry import Pose
from ..model.room import Room, picked
from ..planning.planner import Planner
from ..rooms.division import Division
from ..rooms.figures import MIN_PART_AREA, left_out_by_room, room_numbers, sum_by_room
from ..rooms.finding import uses_rooms
from ..support.threads import Mutable
from .job import Job
from .record import AREA, MIN_PATCH_AREA, MISSING, CoverageRecord

SKIPPED = 0.5  # of a room's floor in reach; with less covered, the room counts as skipped
WHOLE_ROOM = 0.9  # of a room's floor, which a zone must take in for the room to count as done
MAY_OWE = 0.05  # of its floor in reach, which a room that is done may still owe
BESIDE_OBSTACLE = 0.5  # m²; a smaller part that the robot has tried for lies beside a shut door


class RoomLog(Mutable):
    """`rooms` stay as they were when the job began, so that a changed map renames none."""

    def __init__(self, job: Job) -> None:
        self.rooms: tuple[Room, ...] | None = job.rooms
        self.seconds = dict(job.room_seconds)
        self._settings = job.request.settings
        self._division: Division | None = None

    def find_rooms(self, planner: Planner) -> None:
        if self.rooms is None and uses_rooms(self._settings):
            self.rooms = planner.rooms()

    def forget_found_rooms(self) -> None:
        """The map has grown. Rooms that nobody has named or picked are to be found anew."""
        if not (self._settings.rooms or self._settings.rooms_file):
            self.rooms, self.seconds = None, {}

    def lay_on(self, grid: CoverageGrid) -> None:
        if self.rooms and uses_rooms(self._settings):
            self._division = Division(self.rooms, grid.cspace.floor(), grid.cspace.frame)

    def name_at(self, pose: Pose | None) -> str | None:
        division = self._division
        if not (division and pose):
            return None
        return division.name_of(int(division.numbers_at(np.array([pose[:2]]))[0]))

    def spend(self, seconds: float, pose: Pose | None) -> None:
        if seconds > 0 and (name := self.name_at(pose)):
            self.seconds[name] = self.seconds.get(name, 0.0) + seconds

    def measure(self, record: CoverageRecord, left: list[Patch]) -> list[RoomMetrics]:
        """`left` is what is left of the whole job. One patch may reach into several rooms."""
        division, grid = self._division, record.grid
        if not division:
            return []
        is_free = grid.floor() if grid.traversable.any() else grid.cspace.floor()
        free = sum_by_room(division, division.labels[is_free]) * grid.cspace.resolution**2
        floor = record.floor()
        owners = room_numbers(division, floor[:, :2])
        asked = sum_by_room(division, owners, floor[:, AREA])
        missed = sum_by_room(division, owners, floor[:, MISSING])
        by_record = left_out_by_room(division, grid, left, MIN_PATCH_AREA)
        unreachable = unreachable_patches(grid, beside_robot(grid))
        by_map = left_out_by_room(division, grid, unreachable, MIN_PART_AREA)

        numbers = [place + 1 for place in picked(division.rooms, self._settings.rooms)]
        rooms = []
        for number in numbers or np.flatnonzero(free).tolist():
            parts = by_record.get(number, [])
            if number in by_map:  # the map tells why there is no way
                parts = [part for part in parts if part.cause is not Cause.NO_WAY] + by_map[number]
            if (slivers := missed[number] - sum(part.area for part in parts)) >= MIN_PATCH_AREA:
                parts.append(LeftOut(float(slivers), None, Cause.SLIVERS))
            name = division.name_of(number)
            room = RoomMetrics(
                name=name,
                area=float(free[number]),
                reachable_area=float(asked[number]),
                coverage=float(1 - missed[number] / asked[number]) if asked[number] else 0.0,
                time=self.seconds.get(name, 0.0),
                left_out=tuple(largest_first(parts)),
            )
            rooms.append(room)
        return rooms

    def names_done(
        self, grid: CoverageGrid, rooms: list[RoomMetrics], is_complete: bool
    ) -> list[str]:
        """Those of the rooms that the job took in whole, and has nothing left to do in."""
        division = self._division
        if not division:
            return []
        areas = (
            sum_by_room(division, division.labels[grid.cspace.field > 0])
            * division.frame.resolution**2
        )
        whole_area = {room.name: areas[place + 1] for place, room in enumerate(division.rooms)}
        names = []
        for room in rooms:
            is_whole = room.area >= WHOLE_ROOM * whole_area.get(room.name, math.inf)
            owed = (
                0.0 if is_complete else sum(part.area for part in room.left_out if _is_owed(part))
            )
            if is_whole and room.coverage >= SKIPPED and owed <= MAY_OWE * room.reachable_area:
                names.append(room.name)
        return names


def _is_owed(part: LeftOut) -> bool:
    if part.cause in (Cause.BLOCKED, Cause.NOT_REACHED):
        return part.area >= BESIDE_OBSTACLE
    if part.cause in (Cause.TOO_NARROW, Cause.UNKNOWN):
        return part.area >= ROOM_AREA
    return part.cause in (Cause.NOT_YET, Cause.NO_WAY)
