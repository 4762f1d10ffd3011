"""The record of where a tool has been. It is in metres, so it can be laid on any map exactly."""

from dataclasses import dataclass

import numpy as np

from ..control.poses import IDENTITY
from ..model.geometry import placed, runs
from ..model.gridmap import OCCUPIED, GridMap
from .map_motion import motions_of

# One straight pass of the tool. `error` is the standard deviation of the pose across it; it is
# infinite where no wall fixed the pose, and the localiser's error had yet to be measured.
STROKE = np.dtype([("start", float, 2), ("end", float, 2), ("width", float), ("error", float)])


@dataclass(frozen=True, eq=False)
class CoverageRecord:
    site: GridMap  # the map that the strokes lie on
    strokes: np.ndarray

    def moved_to(self, grid_map: GridMap, occupied_threshold: int) -> "CoverageRecord":
        """The record on a later map of the same place, which SLAM may have shifted or bent.

        A stroke whose walls are not found again is dropped, so that its floor is done again.
        """
        strokes = self.strokes.copy()
        middles = (strokes["start"] + strokes["end"]) / 2
        motions = motions_of(middles, self.site, grid_map, occupied_threshold)
        for index, motion in enumerate(motions):
            if motion and motion != IDENTITY:
                for end in ("start", "end"):
                    strokes[end][index] = placed(motion, strokes[end][index])
        is_found = np.array([motion is not None for motion in motions], dtype=bool)
        return CoverageRecord(grid_map, strokes[is_found])

    def merged_with(self, other: "CoverageRecord", occupied_threshold: int) -> "CoverageRecord":
        """The work of both, on this one's map. The other's tool and map may differ."""
        theirs = other.moved_to(self.site, occupied_threshold).strokes
        return CoverageRecord(self.site, np.concatenate([self.strokes, theirs]))


def strokes_over(covered: GridMap) -> np.ndarray:
    """Strokes one cell wide that cover the occupied cells of a grid."""
    strokes = []
    for row, cells in enumerate(covered.cells):
        for first, stop in runs(cells == OCCUPIED).tolist():
            start, end = covered.frame.to_metres([(first - 0.25, row), (stop - 0.75, row)])
            strokes.append((start, end, covered.resolution, 0.0))
    return np.array(strokes, dtype=STROKE)
