"""Follows the rooms file while a job runs, so that a new no-go area counts at once."""

import math
from concurrent.futures import Future
from functools import partial

from ..model.floor_plan import FloorPlan
from ..rooms.file import load_floor_plan
from .progress.job_store import JobStore

READ_PERIOD = 0.5  # seconds


class FloorPlanWatch:
    """`floor_plan` is the last good one. `problem` says why the file can't be read, if it can't."""

    def __init__(self, path: str, last_good: FloorPlan, store: JobStore) -> None:
        self.floor_plan, self.problem = last_good, ""
        self._path, self._store = path, store
        self._reading: Future[FloorPlan] | None = None
        self._read_at = -math.inf
        self._last_read: FloorPlan | None = last_good

    def tick(self, now: float) -> None:
        if self._reading and self._reading.done():
            self._take(self._reading)
            self._reading = None
        if self._path and not self._reading and now - self._read_at >= READ_PERIOD:
            self._reading = self._store.in_background(partial(load_floor_plan, self._path))
            self._read_at = now

    def _take(self, reading: "Future[FloorPlan]") -> None:
        """A file that is half written may lack areas. So a change has to be read twice."""
        if error := reading.exception():
            self._last_read = None
            self.problem = f"the job keeps its last good rooms file, as it can't read {error}"
            return
        if reading.result() == self._last_read != self.floor_plan:
            self.floor_plan = reading.result()
        self._last_read, self.problem = reading.result(), ""
