"""The progress file, and the files beside it."""

import fcntl
import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from ...errors import InvalidInput
from ...support.files import check_writable, remove_drafts, write_files
from ..job import Job
from .file_format import to_bytes


class ProgressFiles:
    """`path` holds the latest unfinished job. One that has to make room for another is shelved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report_path = path.with_name(f"{path.stem}.report.json")
        self.trip_report_path = path.with_name(f"{path.stem}.trip.json")
        self.reports_folder = path.with_name(f"{path.stem}.reports")
        self._lock_path = path.with_name(f".{path.name}.lock")
        self._lock: BinaryIO | None = None

    def claim(self) -> None:
        """Take the files for this mission alone, until `release` or the end of its process."""
        if self._lock:
            return
        with _explained(f"cannot save progress in {self.path.parent}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            check_writable(self.path)
            lock = self._lock_path.open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise InvalidInput(
                f"another mission uses {self.path}; give each a progress_file of its own"
            ) from None
        self._lock = lock
        remove_drafts(self.path)
        remove_drafts(self.report_path)
        remove_drafts(self.trip_report_path)

    def release(self) -> None:
        if self._lock:
            self._lock_path.unlink(missing_ok=True)
            self._lock.close()
            self._lock = None

    def tidy(self) -> None:
        """Remove what a mission that was killed has left, unless another one is using the files."""
        if self._lock_path.exists():
            with suppress(InvalidInput):
                self.claim()
                self.release()

    def unfinished(self) -> list[Path]:
        """The files of the jobs that can be picked up, the latest first."""
        shelved = self.path.parent.glob(f"{glob.escape(self.path.name)}.shelved-*")
        return [path for path in (self.path, *sorted(shelved, reverse=True)) if path.is_file()]

    def make_current(self, path: Path | None) -> None:
        """Put an unfinished job's file in `path`'s place; with None, make room for a new job."""
        if path == self.path:
            return
        with _explained(f"cannot shelve {self.path}"):
            if self.path.exists():
                self.path.replace(self.path.with_name(f"{self.path.name}.shelved-{time.time_ns()}"))
            if path:
                path.replace(self.path)

    def set_aside(self, path: Path) -> None:
        """The last job that was ended keeps its file under another name, in case of a mistake."""
        with _explained(f"cannot set {path} aside"):
            if path.exists():
                path.replace(self.path.with_name(f"{self.path.name}.last"))

    def save(self, job: Job) -> None:
        write_files({self.path: to_bytes(job)})

    def backdate(self, stopped_at: float) -> None:
        """A file's date says when its job stopped, even if it could only be written later."""
        with _explained(f"cannot date {self.path}"):
            os.utime(self.path, (stopped_at, stopped_at))

    def save_report(self, report: str) -> None:
        """Write the latest job's report, and a copy that no later job replaces."""
        with _explained(f"cannot create {self.reports_folder}"):
            self.reports_folder.mkdir(exist_ok=True)
        copy = self.reports_folder / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}.json"
        write_files({copy: report.encode(), self.report_path: report.encode()})

    def save_trip_report(self, report: str) -> None:
        write_files({self.trip_report_path: report.encode()})


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{failure}: {error.strerror}") from None
