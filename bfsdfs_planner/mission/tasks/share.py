"""One robot's share of a fleet's job: the usual task, on only a part of the floor."""

import math
from dataclasses import asdict, replace

import numpy as np

from ...coverage.grid import CoverageGrid
from ...division.share import Share
from ...errors import NoValidPath
from ...planning.request import Request
from ..course import Course
from ..job import Job
from ..outcome import Outcome, State, Why
from ..record import CoverageRecord
from ..report import Findings
from ..snapshot import PlanningSnapshot, Step, Wait
from .cover import Cover
from .go_to import WayToEnd
from .search import Search
from .task import JobTask, Task


def share_request(whole: Request, share: Share) -> Request:
    """`whole` is the fleet's job, with this robot's settings."""
    zone = share.zone_within(whole.zones)
    details = asdict(share if zone else Share())
    return replace(whole, zone=zone or None, task="fleet", details=details)


class _StandBy(WayToEnd):
    """When its share is done the robot waits, for more floor or for the end of the fleet's job."""

    def __init__(self) -> None:
        self.trip = None
        self.outcome: Outcome | None = None

    def then(self, outcome: Outcome, task: Task, snapshot: PlanningSnapshot) -> Step:
        self.outcome = outcome
        return Wait(math.inf, Why.SHARE_DONE)


class ShareTask(JobTask):
    """The coordinator keeps the job's progress and writes its report, so this task does neither."""

    is_saved_to_disk = False

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        self.share = Share(**job.request.details)
        self._stand_by = _StandBy()
        self._way_to_end: WayToEnd = self._stand_by
        self.returns_home = job.request.settings.return_to_start

    @classmethod
    def for_request(cls, request: Request) -> type[JobTask]:
        return SearchShare if Request(request.settings).kind == "exploration" else CoverShare

    @property
    def outcome(self) -> Outcome | None:
        """Of the share, once the robot has done all that it can of it."""
        return self._stand_by.outcome

    @property
    def can_be_resumed(self) -> bool:
        return False

    @property
    def may_stop_to_charge(self) -> bool:
        return True

    def waived(self) -> Share:
        """The floor of the share that its plans do not cover."""
        record = self.coverage
        return Share.of(record.waived, record.site.frame) if record else Share()

    def blockages(self) -> np.ndarray:
        """For each part of the share that it was kept from: a place in that, and the obstacle's."""
        return np.empty((0, 4))

    def time_left(self, course: Course | None) -> float:
        return course.seconds_left(self._job.request.settings.robot) if course else 0.0

    def findings(self) -> Findings:
        return Findings()

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self.outcome or not self.share:
            return self._stand_by.then(self.outcome or Outcome(State.COMPLETE), self, snapshot)
        return super().next_step(snapshot)  # type: ignore[safe-super]


class CoverShare(ShareTask, Cover):
    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        if not self.share:
            return self.next_step(snapshot)
        if self._job.course is None:
            return self._start_afresh(snapshot)
        return super().first_step(snapshot)

    def blockages(self) -> np.ndarray:
        patches = self.verdict.skipped if self.verdict else []
        return np.reshape([(*p.place, *p.blocked_at) for p in patches if p.blocked_at], (-1, 4))

    def _grid_on(self, snapshot: PlanningSnapshot, before: CoverageRecord | None) -> CoverageGrid:
        try:
            grid = super()._grid_on(snapshot, before)
        except NoValidPath:
            return CoverageGrid.empty(snapshot.map_planner.cspace, snapshot.settings.tool_width)
        return grid.part(self.share.cells_on(grid.cspace.frame, grid.cspace.shape), grid.borders)


class SearchShare(ShareTask, Search):
    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        self.searched.owed = self.share.cells_on

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        return super().first_step(snapshot) if self.share else self.next_step(snapshot)

    def time_left(self, course: Course | None) -> float:
        """A search plans one look at a time. The rest is taken for lanes as wide as its view."""
        space, settings = self._map_space, self._job.request.settings
        area = space.area_of(space.joined & ~self.searched.cells_of(space)) if space else 0.0
        return area / (settings.sensing_range * settings.max_speed)
