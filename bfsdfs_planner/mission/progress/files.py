"""The progress file, and the files beside it."""

import fcntl
import glob
import io
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...errors import InvalidInput
from ...model.gridmap import GridMap
from ...support.files import check_writable, remove_drafts, write_files
from ..job import Job
from .file_format import to_bytes


@dataclass(frozen=True, eq=False)
class Drops:
    """The drops that have been felt on one floor."""

    site: GridMap  # by which that floor is known again
    points: np.ndarray
    name: str = ""  # of their file, once they have one


class ProgressFiles:
    """`path` holds the latest unfinished job. One that has to make room for another is shelved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.report_path = path.with_name(f"{path.stem}.report.json")
        self.trip_report_path = path.with_name(f"{path.stem}.trip.json")
        self.reports_folder = path.with_name(f"{path.stem}.reports")
        self.drops_folder = path.with_name(f"{path.stem}.drops")
        self._lock_path = path.with_name(f".{path.name}.lock")
        self._lock: BinaryIO | None = None

    def claim(self) -> None:
        """Take the files for this mission alone, until `release` or the end of its process."""
        if self._lock:
            return
        with explained(f"cannot save progress in {self.path.parent}"):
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
        with explained(f"cannot shelve {self.path}"):
            if self.path.exists():
                self.path.replace(self.path.with_name(f"{self.path.name}.shelved-{time.time_ns()}"))
            if path:
                path.replace(self.path)

    def set_aside(self, path: Path) -> None:
        """The last job that was ended keeps its file under another name, in case of a mistake."""
        with explained(f"cannot set {path} aside"):
            if path.exists():
                path.replace(self.path.with_name(f"{self.path.name}.last"))

    def save(self, job: Job, date: float | None = None) -> None:
        """The file's date says when its job was last at work, even if it is written later."""
        write_files({self.path: to_bytes(job)})
        if date is not None:
            with explained(f"cannot date {self.path}"):
                os.utime(self.path, (date, date))

    def read_drops(self) -> Iterator[Drops]:
        for path in sorted(self.drops_folder.glob("*.npz")):
            try:
                with np.load(path, allow_pickle=False) as saved:
                    site = GridMap(saved["map"], float(saved["resolution"]), tuple(saved["origin"]))
                    drops = Drops(site, saved["points"].reshape(-1, 2), path.name)
            except Exception as error:  # a flipped bit can make zipfile or numpy raise anything
                raise InvalidInput(
                    f"cannot read the known drops in {path} ({error}); delete it to forget them"
                ) from None
            yield drops

    def save_drops(self, drops: Drops) -> None:
        site, file = drops.site, io.BytesIO()
        np.savez_compressed(
            file,
            points=drops.points,
            map=site.cells,
            resolution=site.resolution,
            origin=site.origin,
        )
        with explained(f"cannot create {self.drops_folder}"):
            self.drops_folder.mkdir(parents=True, exist_ok=True)
        write_files({self.drops_folder / (drops.name or f"{time.time_ns()}.npz"): file.getvalue()})


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{failure}: {error.strerror}") from None
