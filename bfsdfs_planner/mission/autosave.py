"""Saves a mission's progress in the background, so that the disk never holds up the robot."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from .job import Job
from .progress import ProgressFile


class Autosave:
    """With no file it does nothing. `problem` says why the last write failed, if it did."""

    def __init__(self, file: ProgressFile | None, worker: Executor) -> None:
        self.file, self._worker = file, worker
        self.problem = ""

    def saved(self) -> ProgressFile | None:
        """The file, if it holds an unfinished job."""
        return self.file if self.file and self.file.exists() else None

    def save(self, job: Job, wait: bool) -> None:
        if self.file and job.coverage_grid:
            self._write(partial(self.file.save, replace(job)), wait)

    def set_aside(self) -> None:
        """This waits, so that the next start can't find the file."""
        if self.file:
            self._write(self.file.set_aside, wait=True)

    def _write(self, work: Callable[[], None], wait: bool) -> None:
        def attempt() -> None:
            try:
                work()
                self.problem = ""
            except Exception as error:  # shown in the mission's status
                self.problem = str(error)

        done = self._worker.submit(attempt)
        if wait:
            done.result()
