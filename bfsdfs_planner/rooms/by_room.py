"""Coverage room by room, with any coverage algorithm."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..coverage.grid import CoverageGrid
from ..coverage.job import CoverageJob
from ..errors import InvalidRooms, NoValidPath
from ..model.geometry import nearest_cell
from ..model.path import Path, Purpose, tool_is_on
from ..model.room import Room, picked
from ..settings import Settings
from .division import Division
from .order import DoorGraph, Visit
from .outlines import borders_of

Job = TypeVar("Job", bound=CoverageJob)


class RoomJob:
    """The rooms of one coverage job. `grid` is its floor: all of it, or that of the named rooms."""

    def __init__(self, grid: CoverageGrid, rooms: Sequence[Room], names: Sequence[str]) -> None:
        self.picked = [index + 1 for index in picked(rooms, names)]
        self.division = Division(rooms, grid.cspace.floor(), grid.cspace.frame)
        self.grid = grid
        if self.picked:
            labels = self.division.labels
            self.grid = grid.part(np.isin(labels, self.picked), grid.borders)
            is_on_floor = np.isin(self.picked, labels)
            if grid.zone is None and not is_on_floor.all():
                name = self.division.name_of(self.picked[is_on_floor.argmin()])
                raise InvalidRooms(f"room {name!r} holds none of this map's floor")
            if not self.grid.traversable.any():
                where = "" if grid.zone is None else " that is also in the zone"
                raise NoValidPath(
                    f"{', '.join(names)} can't be reached: the robot can get to no place "
                    f"inside{where}"
                )

    def cover(self, job: CoverageJob, algorithm: Callable[[CoverageJob], Path]) -> Path:
        """Run the algorithm on each room in turn, and join the routes by travel."""
        routes = []
        for part in self.room_jobs(job):
            route = algorithm(part)
            job.expanded_off_graph += part.expanded
            if part.coverage_grid is self.grid:
                return route
            route = _working_only_in(part.coverage_grid.floor(), route)
            if tool_is_on(route.purposes).any():
                routes.append(_from_work_to_work(route, part))
        return job.join(routes)

    def room_jobs(self, job: Job) -> Iterator[Job]:
        """A job for each room that has work, in order, from the door in to the door out."""
        labels, grid = self.division.labels, self.grid
        cells = np.bincount(labels[grid.traversable & (grid.missing > 0)])
        work = {int(room): cells[room] / (2 * grid.reach) for room in np.flatnonzero(cells)}
        if len(work) <= 1 and not self.picked:
            yield replace(job, settings=self._settings_for(job, min(work, default=0)))
            return
        doors = DoorGraph(job, labels)
        order = [room for room in self.picked if room in work] or doors.room_order(work)
        done = 0.0
        for visit in doors.visits(order):
            share = work[visit.room] / sum(work.values())
            yield self._job_for(job, visit, done, share)
            done += share

    def _job_for(self, job: Job, visit: Visit, done: float, share: float) -> Job:
        def progress(own_share: float, stage: str) -> None:
            job.report(done + share * own_share, f"{self.division.name_of(visit.room)}: {stage}")

        cells = (self.division.labels == visit.room) & self.grid.floor()
        return replace(
            job,
            settings=self._settings_for(job, visit.room),
            coverage_grid=self.grid.part(cells, borders_of(cells, self.grid.region)),
            start=visit.entry,
            goal=visit.exit,
            progress=progress,
            expanded_off_graph=0,
        )

    def _settings_for(self, job: CoverageJob, room: int) -> Settings:
        rooms = self.division.rooms
        angle = rooms[room - 1].sweep_angle if 0 < room <= len(rooms) else None
        return job.settings if angle is None else replace(job.settings, sweep_angle=angle)


def _from_work_to_work(route: Path, job: CoverageJob) -> Path:
    """The route without its travel from and to the doors, so that a shorter way can replace that.

    No way can begin or end over a cell whose centre the robot doesn't fit at. The travel next to
    such a corner stays.
    """
    columns, rows = nearest_cell(route.poses).T
    can_be_joined = job.coverage_grid.region[rows, columns]
    working = np.flatnonzero(tool_is_on(route.purposes))
    first, last = int(working[0]), int(working[-1]) + 1
    while first > 0 and not can_be_joined[first]:
        first -= 1
    while last < len(route.purposes) and not can_be_joined[last]:
        last += 1
    return route.part(first, last)


def _working_only_in(floor: np.ndarray, route: Path) -> Path:
    """The same route with the tool off wherever it strays from a room's floor."""
    fine = route.subdivided(1.0)
    columns, rows = nearest_cell(fine.poses).T
    is_inside = floor[rows, columns]
    strays = tool_is_on(fine.purposes) & ~(is_inside[:-1] | is_inside[1:])
    if not strays.any():
        return route
    fine.purposes[strays] = Purpose.TRAVEL
    return fine.corners()
