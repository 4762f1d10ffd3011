"""Cover the floor along its edges and in straight lanes, in the least driving time.

Every stage minimises one cost: the length driven, plus the turning, plus a price on the floor
that is left uncovered. `Sweep` has the stages in their order, for a robot of any shape. `DiscSweep`
does each of them for a round robot, and `shaped.sweep.FootprintSweep` for any other.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np

from ...model.path import Path
from ..job import CoverageJob
from .context import SweepContext
from .edges import edge_pieces, straightened_outlines
from .finish import finish, polished
from .lanes import lay_lanes
from .pieces import Pieces, cut, worth_driving
from .tour import drive_in_order

Work = TypeVar("Work")  # pieces of path that a tour may drive in any order


class Sweep(ABC, Generic[Work]):
    REVISIONS: ClassVar[int]  # of the first tour, at most

    def __init__(self, job: CoverageJob) -> None:
        self.job = job

    def run(self) -> Path:
        self._begin("following the edges", 0.05, 0.15)
        edges = self.edges()
        self._begin("laying the lanes", 0.15, 0.3)
        pieces = self.with_lanes(edges)
        self._begin("drafting a tour", 0.3, 0.5)
        tour = self.ordered(pieces, None)
        shares = np.linspace(0.5, 0.85, self.REVISIONS + 1).tolist()
        for revision in range(self.REVISIONS):
            # Only a tour shows what its turns and links cover in passing, and what they leave.
            self._begin("revising the tour", shares[revision], shares[revision + 1])
            revised = self.revised(tour, revision)
            if revised is None:
                break
            tour = self.ordered(revised, tour)
        self._begin("patching and polishing", 0.85, 1)
        return self.finished(tour)

    def report(self, share_of_stage: float) -> None:
        name, first, last = self._stage
        self.job.report(first + share_of_stage * (last - first), name)

    def _begin(self, name: str, first: float, last: float) -> None:
        """Begin a stage that takes the job from one share done to another."""
        self._stage = name, first, last
        self.report(0)

    @abstractmethod
    def edges(self) -> Work:
        """Passes along the walls and round the obstacles."""

    @abstractmethod
    def with_lanes(self, edges: Work) -> Work:
        """Those, and straight lanes over the floor that they leave."""

    @abstractmethod
    def ordered(self, pieces: Work, draft: Path | None) -> Path:
        """A tour of the pieces that are worth driving. They may come from a `draft`."""

    @abstractmethod
    def revised(self, tour: Path, revision: int) -> Work | None:
        """The pieces for a better tour; None if this one will do."""

    @abstractmethod
    def finished(self, tour: Path) -> Path:
        """The tour with its last changes, and with the tool on wherever it has work."""


class DiscSweep(Sweep[Pieces]):
    REVISIONS = 3

    def __init__(self, job: CoverageJob) -> None:
        super().__init__(job)
        self.context = SweepContext(job)

    def edges(self) -> Pieces:
        self._outlines = straightened_outlines(self.context)
        return edge_pieces(self.context, self._outlines)

    def with_lanes(self, edges: Pieces) -> Pieces:
        lanes = Pieces.of_lanes(lay_lanes(self.context, self._outlines, edges.steps()))
        return Pieces.together([edges, lanes])

    def ordered(self, pieces: Pieces, draft: Path | None) -> Path:
        pieces = worth_driving(self.context, pieces)
        return drive_in_order(self.context, pieces, is_ordered=draft is not None)

    def revised(self, tour: Path, revision: int) -> Pieces:
        return cut(self.context, polished(self.context, tour))

    def finished(self, tour: Path) -> Path:
        path = finish(self.context, tour)
        self.job.expanded_off_graph += sum(router.expanded for router in self.context.routers)
        return path


def sweep(job: CoverageJob) -> Path:
    return DiscSweep(job).run()
