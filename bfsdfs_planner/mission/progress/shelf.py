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
from .same_place import is_same_place
from .store import ProgressStore

# Seconds since a job was last saved, within which a start goes on with it. That is enough for a
# restart or a charge, and well short of the time until a daily job is due again.
RECENT = 8 * 3600


class Shelf:
    """With no store it remembers one job, for as long as the process lives.

    It writes on `writer`, so that the disk never holds up the robot. `problem` says why the last
    write failed, if it did.
    """

    def __init__(self, store: ProgressStore | None, writer: Executor) -> None:
        self.problem = ""
        self._store, self._writer = store, writer
        self._unsaved: Job | None = None  # the latest job, where no file has all of it
        self._stopped_at = 0.0  # when that job was kept, by the computer's clock
        self._writing: Future[None] | None = None
        if store:
            store.tidy()

    def take_same(self, request: Request, world: World) -> Job | None:
        """A job for the same floor that was interrupted recently.

        Any other stays for a resume, and makes room for a new one.
        """
        store = self._store
        if not store:
            self._unsaved = None
            return None
        store.claim()
        if self._unsaved and self._unsaved.record:
            store.save(self._unsaved)  # if the disk still refuses it, the start is refused
            store.backdate(self._stopped_at)
        self._unsaved, has_kept_old = None, False
        for path in store.unfinished():
            try:
                job = read_job(path, world.keepout)
            except InvalidInput:
                if path == store.path:
                    raise
                continue  # it is reported when a resume comes to it
            if not (job.is_asked_by(request) and _is_on(job, world)):
                continue
            if job.has_ended:
                store.set_aside(path)  # a job that was reported is done afresh, all of it
            elif _is_recent(path):
                store.make_current(path)
                return job
            elif has_kept_old:
                store.set_aside(path)  # old attempts at one job must not pile up
            else:
                has_kept_old = True
        store.make_current(None)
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
        if self._store and not self._unsaved:
            self._store.make_current(path)
        return job

    def save_soon(self, snapshot: Callable[[], Job]) -> None:
        """Save in the background, unless the disk is still busy with the last save."""
        store = self._store
        if store and not (self._writing and not self._writing.done()):
            self._writing = self._write(lambda: store.save(snapshot()))

    def keep(self, job: Job) -> None:
        """Save a job that stops. This waits, because the power may be cut next."""
        store = self._store
        if store and job.record:
            self._write(lambda: store.save(job)).result()
        self._unsaved = job if self.problem or not (store and job.record) else None
        self._stopped_at = time.time()

    def drop_current(self, has_file: bool = True) -> None:
        """Forget the job that was last taken or made room for."""
        self._unsaved, store = None, self._store
        if store and has_file:
            self._write(lambda: store.set_aside(store.path)).result()

    def drop_latest(self) -> None:
        """Forget the job that a resume would pick up."""
        path = self._latest_file()
        if not (path or self._unsaved):
            raise InvalidInput("there is no mission to cancel")
        has_file = not self._unsaved or self._unsaved.request.is_coverage
        if self._store and not self._unsaved:
            self._store.make_current(path)
        self.drop_current(has_file)

    def save_report(self, report: str, is_trip: bool) -> None:
        if store := self._store:

            def save() -> None:
                store.claim()
                if is_trip:
                    store.save_trip_report(report)
                else:
                    store.save_report(report)

            earlier_problem = self.problem
            self._write(save).result()
            self.problem = earlier_problem or self.problem

    def close(self) -> None:
        if self._store:
            self._writer.submit(self._store.release).result()

    def _latest_file(self) -> Path | None:
        if not (self._store and self._store.unfinished()):
            return None
        self._store.claim()
        return self._store.unfinished()[0]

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
