"""Keeps unfinished jobs, reports and known drops. Finds the job that a start or a resume means."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...cspace.obstacles import wall_value
from ...errors import InvalidInput
from ...model.gridmap import GridMap
from ...planning.request import Request, World
from ...settings import Settings
from ...support.files import write_files
from ..history import History, new_entry, read_history
from ..job import Job
from ..map_motion import is_same_place
from ..outcome import State
from ..report import Report
from .file_format import read_job
from .files import Drops, ProgressFiles

# Seconds since a job was last saved, within which a start goes on with it. That is enough for a
# restart or a charge, and well short of the time until a daily job is due again.
RECENT = 8 * 3600


class JobStore:
    """With no files it remembers one job, for as long as the process lives.

    It writes on `writer`, one thing at a time and in order, so the disk never holds up the robot.
    Only the methods that read, for a robot that stands, wait for it. Dates are seconds since 1970.
    """

    def __init__(self, files: ProgressFiles | None, writer: Executor) -> None:
        self._files, self.writer = files, writer
        self._problems = {"progress": "", "report": "", "drops": ""}  # of the last write of each
        self._writing: Future[None] | None = None
        self._kept: Job | None = None  # the latest job, until a file is known to have all of it
        self._kept_at, self._kept_has_file = 0.0, False
        self._entry: Path | None = None  # this job's in the history; only the writer uses it
        self._drops: Drops | None = None  # if there are no files
        if files:
            files.tidy()

    @property
    def problem(self) -> str:
        """Why a write has failed, if one has."""
        return next(filter(None, self._problems.values()), "")

    @property
    def is_idle(self) -> bool:
        """Whether there is a file to save to, and the disk is not busy with the last save."""
        return self._files is not None and (self._writing is None or self._writing.done())

    def flushed(self) -> "Future[None]":
        """It is done when all that the store has been given so far is written."""
        return self.writer.submit(lambda: None)

    def close(self) -> None:
        if self._files:
            self._catch_up()
            if self._kept and self._kept_has_file:
                self.keep(self._kept, self._kept_at, has_file=True)  # a last try
            self.writer.submit(self._files.release).result()

    # Finding a job

    def take_same(self, request: Request, world: World, date: float) -> Job | None:
        """A job for the same floor that was interrupted recently.

        Any other stays for a resume, and makes room for a new one.
        """
        files = self._files
        if not files:
            self._kept = None
            return None
        self._catch_up()
        files.claim()
        if self._kept and self._kept_has_file:
            files.save(self._kept, self._kept_at)  # if the disk still refuses it, so is the start
        self._kept, has_kept_old = None, False
        for path in files.unfinished():
            try:
                job = read_job(path, world.keepout)
            except InvalidInput:
                if path == files.path:
                    raise
                continue  # it is reported when a resume comes to it
            if not (job.is_asked_by(request) and _is_on(job, world)):
                continue
            # A computer with no clock battery may wake a little before the time of its last save.
            is_recent = abs(date - path.stat().st_mtime) < RECENT
            if job.has_ended:
                files.set_aside(path)  # a job that was reported is done afresh, all of it
            elif is_recent:
                files.make_current(path)
                return job
            elif has_kept_old:
                files.set_aside(path)  # old attempts at one job must not pile up
            else:
                has_kept_old = True
        files.make_current(None)
        return None

    def take_latest(self, world: World) -> Job:
        path = self._latest_file()
        job = self._kept or (read_job(path, world.keepout) if path else None)
        if job is None:
            raise InvalidInput("no mission is paused, and there is no saved progress to pick up")
        if not _is_on(job, world):
            raise InvalidInput(
                "the saved progress is from another map; load that map, "
                "or cancel to set the progress aside"
            )
        if self._files and not self._kept:
            self._files.make_current(path)
        return job

    def drop_latest(self) -> None:
        """Forget the job that a resume would pick up."""
        path = self._latest_file()
        if not (path or self._kept):
            raise InvalidInput("there is no mission to cancel")
        if self._files and not self._kept:
            self._files.make_current(path)
        self.drop_current(has_file=not self._kept or self._kept_has_file)

    def _latest_file(self) -> Path | None:
        self._catch_up()
        if not (self._files and self._files.unfinished()):
            return None
        self._files.claim()
        return self._files.unfinished()[0]

    def _catch_up(self) -> None:
        if self._writing:
            self._writing.result()
        if self._kept_has_file and not self._problems["progress"]:
            self._kept = None

    # Saving a job

    def save_soon(self, make_job: Callable[[], Job], date: float) -> None:
        """Save a job that is running. `make_job` is called on the writer."""

        def save(files: ProgressFiles) -> None:
            if (job := make_job()).has_progress:
                files.save(job, date)

        self._write("progress", save)

    def keep(self, job: Job, date: float, has_file: bool) -> None:
        """Save a job that stops. If the disk refuses it, it is still there in memory."""
        self._kept, self._kept_at = job, date
        self._kept_has_file = has_file and job.has_progress and self._files is not None
        if self._kept_has_file:
            self.save_soon(lambda: job, date)

    def drop_current(self, has_file: bool) -> None:
        """Forget the job that was last taken or made room for."""
        self._kept = None
        if has_file:
            self._write("progress", lambda files: files.set_aside(files.path))

    # Reports

    def begin_entry(self, kind: str, date: float) -> None:
        """Give the job that now runs a place in the history."""

        def begin(files: ProgressFiles) -> None:
            self._entry = None
            files.claim()
            self._entry = new_entry(files, kind, date)

        self._write("report", begin)

    def update_entry(self, make_report: Callable[[], Report]) -> None:
        """What the history says of this job, unless more is heard of it."""

        def update(_: ProgressFiles) -> None:
            assert self._entry, self._problems["report"]
            write_files({self._entry: make_report().to_json().encode()})

        self._write("report", update)

    def save_report(self, report: Report, is_trip: bool) -> None:
        """The job has ended. A trip leaves the last report of any other job in its place."""

        def save(files: ProgressFiles) -> None:
            files.claim()
            paths = [self._entry, files.trip_report_path if is_trip else files.report_path]
            write_files(dict.fromkeys(filter(None, paths), report.to_json().encode()))

        self._write("report", save)

    def history(self, job: Job | None, state: State) -> "Future[History]":
        """`job` is under way just now, if one is, and `state` is the mission's."""

        def read() -> History:
            history = read_history(self._files) if self._files else History()
            if job and history.reports and history.reports[-1].job == job.id:
                last = history.reports[-1]
                history.reports[-1] = replace(last, outcome=state.value, message=state.value)
            return history

        return self.writer.submit(read)

    # Drops

    def drops_on(self, grid_map: GridMap, settings: Settings) -> np.ndarray:
        """Where a cliff sensor has found a drop on this floor, in any job."""
        self._catch_up()
        drops = self._find_drops(grid_map, settings)
        return drops.points if drops else np.empty((0, 2))

    def add_drop(self, points: np.ndarray, grid_map: GridMap, settings: Settings) -> None:
        def with_points() -> Drops:
            known = self._find_drops(grid_map, settings) or Drops(grid_map, points[:0])
            return replace(known, site=grid_map, points=np.vstack([known.points, points]))

        if self._files:
            self._write("drops", lambda files: files.save_drops(with_points()))
        else:
            self._drops = with_points()

    def _find_drops(self, grid_map: GridMap, settings: Settings) -> Drops | None:
        for drops in self._files.read_drops() if self._files else filter(None, [self._drops]):
            if _is_same_place(drops.site, grid_map, settings):
                return drops
        return None

    def _write(self, subject: str, work: Callable[[ProgressFiles], None]) -> None:
        def attempt(files: ProgressFiles) -> None:
            try:
                work(files)
                self._problems[subject] = ""
            except Exception as error:  # shown in the mission's status
                self._problems[subject] = str(error)

        if self._files:
            self._writing = self.writer.submit(attempt, self._files)


def _is_on(job: Job, world: World) -> bool:
    record = job.record
    return record is None or _is_same_place(record.site, world.grid_map, job.request.settings)


def _is_same_place(saved: GridMap, grid_map: GridMap, settings: Settings) -> bool:
    return saved is grid_map or is_same_place(saved, grid_map, wall_value(grid_map, settings))
