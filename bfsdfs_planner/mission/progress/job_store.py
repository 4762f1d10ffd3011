"""Keeps unfinished coverage jobs, and finds the one that a start or a resume means."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path

from ...cspace.obstacles import wall_value
from ...errors import InvalidInput
from ...planning.request import Request, World
from ..job import Job
from .file_format import read_job
from .files import ProgressFiles
from .same_place import is_same_place

# Seconds since a job was last saved, within which a start goes on with it. That is enough for a
# restart or a charge, and well short of the time until a daily job is due again.
RECENT = 8 * 3600


class JobStore:
    """With no files it remembers one job, for as long as the process lives.

    It writes on `writer`, so that the disk never holds up the robot. `problem` says why the last
    write failed, if it did.
    """

    def __init__(self, files: ProgressFiles | None, writer: Executor) -> None:
        self.problem = ""
        self._files, self._writer = files, writer
        self._unsaved: Job | None = None  # the latest job, where no file has all of it
        self._stopped_at = 0.0  # when that job was kept, by the computer's clock
        self._writing: Future[None] | None = None
        if files:
            files.tidy()

    def take_same(self, request: Request, world: World) -> Job | None:
        """A job for the same floor that was interrupted recently.

        Any other stays for a resume, and makes room for a new one.
        """
        files = self._files
        if not files:
            self._unsaved = None
            return None
        files.claim()
        if self._unsaved and self._unsaved.record:
            files.save(self._unsaved)  # if the disk still refuses it, the start is refused
            files.backdate(self._stopped_at)
        self._unsaved, has_kept_old = None, False
        for path in files.unfinished():
            try:
                job = read_job(path, world.keepout)
            except InvalidInput:
                if path == files.path:
                    raise
                continue  # it is reported when a resume comes to it
            if not (job.is_asked_by(request) and _is_on(job, world)):
                continue
            if job.has_ended:
                files.set_aside(path)  # a job that was reported is done afresh, all of it
            elif _is_recent(path):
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
        job = self._unsaved or (read_job(path, world.keepout) if path else None)
        if job is None:
            raise InvalidInput("no mission is paused, and there is no saved progress to pick up")
        if not _is_on(job, world):
            raise InvalidInput(
                "the saved progress is from another map; load that map, "
                "or cancel to set the progress aside"
            )
        if self._files and not self._unsaved:
            self._files.make_current(path)
        return job

    @property
    def is_idle(self) -> bool:
        """Whether there is a file to save to, and the disk is not busy with the last save."""
        return self._files is not None and (self._writing is None or self._writing.done())

    def save_soon(self, make_job: Callable[[], Job]) -> None:
        """Save in the background. A job that has no record yet has nothing to save."""
        files = self._files
        assert files

        def save() -> None:
            if (job := make_job()).record:
                files.save(job)

        self._writing = self._write(save)

    def keep(self, job: Job) -> None:
        """Save a job that stops. This waits, because the power may be cut next."""
        files = self._files
        if files and job.record:
            self._write(lambda: files.save(job)).result()
        self._unsaved = job if self.problem or not (files and job.record) else None
        self._stopped_at = time.time()

    def drop_current(self, has_file: bool = True) -> None:
        """Forget the job that was last taken or made room for."""
        self._unsaved, files = None, self._files
        if files and has_file:
            self._write(lambda: files.set_aside(files.path)).result()

    def drop_latest(self) -> None:
        """Forget the job that a resume would pick up."""
        path = self._latest_file()
        if not (path or self._unsaved):
            raise InvalidInput("there is no mission to cancel")
        has_file = not self._unsaved or self._unsaved.request.is_coverage
        if self._files and not self._unsaved:
            self._files.make_current(path)
        self.drop_current(has_file)

    def save_report(self, report: str, is_trip: bool) -> None:
        if files := self._files:

            def save() -> None:
                files.claim()
                if is_trip:
                    files.save_trip_report(report)
                else:
                    files.save_report(report)

            earlier_problem = self.problem
            self._write(save).result()
            self.problem = earlier_problem or self.problem

    def close(self) -> None:
        if self._files:
            self._writer.submit(self._files.release).result()

    def _latest_file(self) -> Path | None:
        if not (self._files and self._files.unfinished()):
            return None
        self._files.claim()
        return self._files.unfinished()[0]

    def _write(self, work: Callable[[], None]) -> "Future[None]":
        def attempt() -> None:
            try:
                work()
                self.problem = ""
            except Exception as error:  # shown in the mission's status
                self.problem = str(error)

        return self._writer.submit(attempt)


def _is_recent(path: Path) -> bool:
    """A computer with no clock battery may wake a little before the time of its last save."""
    return abs(time.time() - path.stat().st_mtime) < RECENT


def _is_on(job: Job, world: World) -> bool:
    threshold = wall_value(world.grid_map, job.request.settings)
    return job.record is None or is_same_place(job.record.site, world.grid_map, threshold)
