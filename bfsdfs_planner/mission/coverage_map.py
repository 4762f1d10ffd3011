"""The floor that a job was asked to cover, and the part of it that the tool has passed over.

Floor that a later map puts out of reach stays part of the job: it never shrinks unnoticed.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL, Cancel, CoverageCounter, Marking
from ..coverage.cell_counter import CellCounter
from ..coverage.grid import count_samples
from ..cspace.configuration_space import ConfigurationSpace
from ..exploration.known_space import sure_floor
from ..model.geometry import XY, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap, project
from ..model.robot import Robot
from ..support.copying import Mutable
from .course import Course
from .record import STROKE, CoverageRecord

SURROUNDINGS = 5.0  # metres of the map that are kept round the job's floor, to know it again
WALL_SLACK = 0.1  # metres that a wall may shift, as it does while SLAM runs, with no floor lost

# How much narrower than the tool a stroke counts, in standard deviations of the pose.
MEAN_GAP = 0.6  # what is left on average between two lanes that should just touch
LIKELY_GAP = 2.0  # what is seldom exceeded
WIDEST_GAP = 0.55  # of the tool's width, however poor the pose is


def likely_gap(error: np.ndarray | float, tool_width: np.ndarray | float) -> np.ndarray:
    """The overlap that lanes need, for an error of the pose to leave next to no floor between."""
    return np.minimum(LIKELY_GAP * error, WIDEST_GAP * tool_width)


@dataclass(frozen=True, eq=False)
class JobRecord(CoverageRecord):
    """A coverage record with the floor of its job. The grids have the shape of `site`."""

    asked: np.ndarray  # for each cell, how many of its sample points belong to the job
    missing: np.ndarray  # and how many of those are still to do
    waived: np.ndarray  # the cells that the job's plan does not cover
    lost: np.ndarray  # floor that the map has put out of reach: rows of x, y, area, area missing

    def floor(self) -> np.ndarray:
        """All of the job's floor, in rows like those of `lost`."""
        rows, columns = np.nonzero(self.asked)
        centres = self.site.frame.to_metres(np.column_stack([columns, rows]))
        sample = self.site.resolution**2 / SAMPLES_PER_CELL
        areas = [self.asked[rows, columns] * sample, self.missing[rows, columns] * sample]
        return np.vstack([np.column_stack([centres, *areas]), self.lost])


class CoverageMap(Mutable):
    """A record laid on one map. `coverable` has the sample points that the tool reaches there.

    Its grids have the shape of `site`, which is the `window` of `cspace` round the job's floor.
    """

    def __init__(
        self,
        cspace: ConfigurationSpace,
        coverable: np.ndarray,
        tool_width: float,
        by_cells: bool = False,
    ) -> None:
        """With `by_cells`, as for a walk on a text grid, a visit covers the whole cell."""
        self.cspace, self._tool_width, self._by_cells = cspace, tool_width, by_cells
        self.window = rows, columns = _window_round(coverable, SURROUNDINGS / cspace.resolution)
        frame = cspace.frame.shifted(columns.start, rows.start)
        cells = cspace.grid_map.cells[
            rows.start - 1 : rows.stop - 1, columns.start - 1 : columns.stop - 1
        ]
        self.site = GridMap(cells, frame.resolution, frame.origin)
        self.sample_area = frame.resolution**2 / SAMPLES_PER_CELL
        self._coverable = coverable[self.window]
        self.asked = count_samples(self._coverable)
        self.waived = np.zeros(cells.shape, dtype=bool)
        self.lost = np.empty((0, 4))
        self._strokes: list[tuple[XY, XY, float, float]] = []
        self._unmeasured: list[tuple[XY, XY, float, float]] = []  # their error is infinite
        self._missing, self._missing_count = self._coverable.copy(), int(self.asked.sum())

    def take_up(self, record: JobRecord, occupied_threshold: int) -> None:
        """Go on from the record of the same job, which may be on an earlier map."""
        strokes = record.moved_to(self.cspace.whole_map, occupied_threshold).strokes
        self.add_strokes(strokes)
        self.waived = project(record.waived, record.site.frame, self.site.frame, self.asked.shape)
        floor = record.floor()
        self.lost = floor[~self._values_under(self._near_asked(WALL_SLACK), floor)]

    def record(self) -> JobRecord:
        return JobRecord(self.site, self.strokes, self.asked, self.missing, self.waived, self.lost)

    @property
    def strokes(self) -> np.ndarray:
        return np.array(self._strokes + self._unmeasured, dtype=STROKE)

    def add(self, start: XY, end: XY, error: float) -> None:
        """The tool has passed from one point to another, with that error of the pose across."""
        self.add_strokes(np.array([(start, end, self._tool_width, _rounded(error))], dtype=STROKE))

    def fill_in_errors(self, error: float) -> None:
        """Give the strokes that were made before the pose's error was measured that error."""
        if self._unmeasured and math.isfinite(error):
            strokes = np.array(self._unmeasured, dtype=STROKE)
            strokes["error"] = _rounded(error)
            self._unmeasured = []
            self.add_strokes(strokes)

    def add_strokes(self, strokes: np.ndarray) -> None:
        is_measured = np.isfinite(strokes["error"])
        self._strokes += strokes[is_measured].tolist()
        self._unmeasured += strokes[~is_measured].tolist()
        gaps = np.minimum(MEAN_GAP * strokes["error"], WIDEST_GAP * strokes["width"])
        self._missing_count -= self._cover(self._missing, strokes, gaps)

    def add_lost(self, cells: np.ndarray) -> None:
        """Make cells of the configuration space part of the job, though they are out of reach."""
        centres = self.cspace.frame.to_metres(np.argwhere(cells)[:, ::-1])
        areas = np.full((len(centres), 2), self.cspace.resolution**2)
        self.lost = np.vstack([self.lost, np.column_stack([centres, areas])])

    def forget_redrawn_walls(self, clearance: float) -> None:
        """Floor that SLAM has since put in or beside a wall was never there. A shut room was."""
        is_room = sure_floor(self.site.cells) & ~self._near_asked(clearance + WALL_SLACK)
        self.lost = self.lost[self._values_under(is_room, self.lost)]

    @property
    def missing(self) -> np.ndarray:
        """For each cell of `site`, how many of its sample points are still to do."""
        return count_samples(self._missing)

    def maybe_missing(self, *more_strokes: np.ndarray) -> np.ndarray:
        """The same, with the floor that errors of the pose may have left between strokes."""
        strokes, missing = np.concatenate([self.strokes, *more_strokes]), self._coverable.copy()
        self._cover(missing, strokes, likely_gap(strokes["error"], strokes["width"]))
        return count_samples(missing)

    def missing_after(self, course: Course, robot: Robot) -> np.ndarray:
        """What would be missing if a course were driven."""
        missing = self._missing.copy()
        self._cover(missing, self.strokes_of(course, robot, error=0.0), gaps=0.0)
        return count_samples(missing)

    def area_seen(self, sensing_reach: float) -> float:
        """The covered floor that has also been in range of a detector on the tool."""
        strokes, missing = self.strokes, self._coverable.copy()
        unseen_width = (strokes["width"] - 2 * sensing_reach).clip(0)
        return self._cover(missing, strokes, unseen_width) * self.sample_area

    def strokes_of(self, course: Course, robot: Robot, error: float) -> np.ndarray:
        points = robot.tool_at(course.poses)
        strokes = np.empty(np.count_nonzero(course.working), dtype=STROKE)
        strokes["start"], strokes["end"] = points[:-1][course.working], points[1:][course.working]
        strokes["width"], strokes["error"] = self._tool_width, error
        return strokes

    @property
    def asked_area(self) -> float:
        return float(self.asked.sum() * self.sample_area + self.lost[:, 2].sum())

    @property
    def missed_area(self) -> float:
        return float(self._missing_count * self.sample_area + self.lost[:, 3].sum())

    @property
    def covered_area(self) -> float:
        return max(self.asked_area - self.missed_area, 0.0)

    @property
    def coverage(self) -> float:
        return self.covered_area / self.asked_area

    def covered_grid(self) -> GridMap:
        """100 where most of a cell's floor is covered; else 0."""
        return self.grid_of((self.asked > 0) & (2 * self.missing <= self.asked))

    def grid_of(self, mask: np.ndarray) -> GridMap:
        return GridMap(mask * np.int8(OCCUPIED), self.site.resolution, self.site.origin)

    def _near_asked(self, metres: float) -> np.ndarray:
        side = 2 * math.ceil(metres / self.site.resolution - 1e-6) + 1
        return ndimage.maximum_filter(self.asked > 0, side)

    def _values_under(self, mask: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A mask of `site` at the x and y of each row; false off it."""
        cells = nearest_cell(self.site.frame.to_cells(points[:, :2]))[:, ::-1] + 1
        rows, columns = cells.clip(0, np.array(mask.shape) + 1).T
        return np.pad(mask, 1)[rows, columns]

    def _cover(self, missing: np.ndarray, strokes: np.ndarray, gaps: np.ndarray | float) -> int:
        """Clear the samples under strokes that are narrower by `gaps`. Return how many."""
        cspace, corner = self.cspace, np.array([self.window[1].start, self.window[0].start])
        ends = cspace.frame.to_cells(np.stack([strokes["start"], strokes["end"]], axis=1))
        reaches = (strokes["width"] - gaps) / 2 / cspace.resolution
        size, cleared = missing.shape[::-1], 0
        for reach in np.unique(reaches).tolist():
            own = ends[reaches == reach]
            low = nearest_cell(own.min(axis=(0, 1)) - reach - 1 - corner).clip(0, size)
            high = nearest_cell(own.max(axis=(0, 1)) + reach + 2 - corner).clip(0, size)
            box = np.s_[low[1] : high[1], low[0] : high[0]]
            if missing[box].size:
                counter = self._new_counter(missing[box].copy(), reach, corner + low)
                cleared += counter.mark(Marking.COVER, own[:, 0], own[:, 1], Cancel()).sum()
                missing[box] = counter.missing
        return int(cleared)

    def _new_counter(
        self, wanted: np.ndarray, reach: float, origin: np.ndarray
    ) -> CoverageCounter | CellCounter:
        if self._by_cells:
            return CellCounter(self.cspace.checker, wanted, origin)
        return CoverageCounter(self.cspace.checker, wanted, reach, origin)


def _rounded(error: float) -> float:
    """Down to whole centimetres, because strokes of one width are counted in one go."""
    return float(np.floor(error * 100) / 100)


def _window_round(floor: np.ndarray, margin: float) -> tuple[slice, slice]:
    """The rows and columns that hold the floor and a margin, without the grid's padding."""
    sides = []
    for axis, size in zip((1, 0), floor.shape, strict=True):
        used = np.flatnonzero(floor.any(axis=axis))
        first, last = (used[0], used[-1]) if len(used) else (0, size)
        sides.append(slice(max(int(first - margin), 1), min(int(last + margin) + 1, size - 1)))
    return sides[0], sides[1]
