"""`sweep` for a robot that is not round: the tool follows the edges and the lanes.

The stages are those of `Sweep`. Here the body's own limits decide what can be driven.
"""

import numpy as np

from ...coverage.sweep import Sweep
from ...model.path import Path
from ..ends import Ends
from ..query import PoseCoverageJob
from .context import ShapedContext
from .edges import edge_passes, walls_of
from .finish import ending_in_the_open, polished, with_tool_on
from .pieces import Piece, cut, lane_pieces
from .tour import drive_in_order

# Before each revision, floor's price rises if more than this share of it is missed.
# Otherwise the first revision keeps the price, and the second is left out.
MAY_MISS = (0.04, 0.085)
PRICE_RISE = 2
LARGE_PRICE_RISE = 20  # if most of the job is left: a small zone far away was not worth the trip


class FootprintSweep(Sweep[list[Piece]]):
    REVISIONS = len(MAY_MISS)

    def __init__(self, job: PoseCoverageJob) -> None:
        super().__init__(job)
        self.context = ShapedContext(job)
        self._walls = walls_of(self.context)

    def edges(self) -> list[Piece]:
        if not self.job.settings.edge_pass:
            return []
        return self._cut(edge_passes(self.context, self._walls))

    def with_lanes(self, edges: list[Piece]) -> list[Piece]:
        return edges + lane_pieces(self.context, self._walls, [piece.forth for piece in edges])

    def ordered(self, pieces: list[Piece], draft: Path | None) -> Path:
        context = self.context
        starts = Ends.at(draft.poses[0]) if draft else context.job.starts
        poses = polished(context, drive_in_order(context, starts, pieces, self.report))
        return Path.through(min(poses, draft.poses, key=context.cost) if draft else poses)

    def revised(self, tour: Path, revision: int) -> list[Piece] | None:
        """The tour's own pieces, and new passes and lanes for the floor that it leaves."""
        context, grid = self.context, self.job.coverage_grid
        if not self.job.settings.edge_pass:
            return None
        missed = context.missed_share(tour.poses)
        if missed * grid.missed_area > grid.coverable_area / 2:
            context.raise_price(LARGE_PRICE_RISE)
        elif missed > MAY_MISS[revision]:
            context.raise_price(PRICE_RISE)
        elif revision:
            return None
        passes = edge_passes(context, self._walls, tour.poses)
        return self.with_lanes(self._cut([tour.poses, *passes]))

    def finished(self, tour: Path) -> Path:
        """The path ends near any goal, at a pose that the robot can drive on from."""
        context = self.context
        path = ending_in_the_open(context, with_tool_on(context, polished(context, tour.poses)))
        self.job.expanded_off_graph += context.finder.expanded
        return path

    def _cut(self, passes: list[np.ndarray]) -> list[Piece]:
        return [piece for poses in passes for piece in cut(self.context, poses)]


def sweep(job: PoseCoverageJob) -> Path:
    return FootprintSweep(job).run()
