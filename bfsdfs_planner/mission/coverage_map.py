"""The floor that a job was asked to cover, and the part of it that the tool has passed over.

The tool's strokes are kept in metres, so they can be laid on any later map exactly. Floor that a
later map puts out of reach stays part of the job: it never shrinks unnoticed.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL, Cancel, CoverageCounter, Marking
from ..coverage.grid import count_samples
from ..cspace.configuration_space import ConfigurationSpace
from ..exploration.known_space import sure_floor
from ..model.geometry import XY, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap, project
from ..model.robot import Robot
from .course import Course

SURROUNDINGS = 5.0  # metres of the map that are kept round the job's floor, to know it again
WALL_SLACK = 0.1  # metres that a wall may shift, as it does while SLAM runs, with no floor lost


@dataclass(frozen=True, eq=False)
class CoverageRecord:
    """All that a coverage map knows, as plain arrays. The grids have the shape of `site`."""

    site: GridMap  # the map round the job's floor
    asked: np.ndarray  # for each cell, how many of its sample points belong to the job
    missing: np.ndarray  # and how many of those are still to do
    waived: np.ndarray  # the cells that the job's own algorithm never meant to cover
    strokes: np.ndarray  # rows of x0, y0, x1, y1 and the tool's width
    lost: np.ndarray  # floor that the map has put out of reach: rows of x, y, area, area missing
    earlier: GridMap | None = None  # 100 where floor was covered with no strokes kept

    def floor(self) -> np.ndarray:
        """All of the job's floor, in rows like those of `lost`."""
        rows, columns = np.nonzero(self.asked)
        centres = self.site.frame.to_metres(np.column_stack([columns, rows]))
        sample = self.site.resolution**2 / SAMPLES_PER_CELL
        areas = [self.asked[rows, columns] * sample, self.missing[rows, columns] * sample]
        return np.vstack([np.column_stack([centres, *areas]), self.lost])


class CoverageMap:
    """A record laid on one map. `coverable` has the sample points that the tool reaches there."""

    def __init__(
        self,
        cspace: ConfigurationSpace,
        coverable: np.ndarray,
        tool_width: float,
        record: CoverageRecord | None = None,
    ) -> None:
        self._cspace, self._tool_width = cspace, tool_width
        self._window = rows, columns = _window_round(coverable, SURROUNDINGS / cspace.resolution)
        frame = cspace.frame.shifted(columns.start, rows.start)
        cells = cspace.grid_map.cells[
            rows.start - 1 : rows.stop - 1, columns.start - 1 : columns.stop - 1
        ]
        self.site = GridMap(cells, frame.resolution, frame.origin)
        self.sample_area = frame.resolution**2 / SAMPLES_PER_CELL
        self.asked = count_samples(coverable[self._window])
        self.waived = np.zeros(cells.shape, dtype=bool)
        self.lost = np.empty((0, 4))
        self._strokes: list[list[float]] = []
        self._earlier: GridMap | None = None
        self._counter = self._new_counter(coverable, tool_width)
        if record:
            self._take_up(record)

    def record(self) -> CoverageRecord:
        return CoverageRecord(
            site=self.site,
            asked=self.asked,
            missing=self.missing,
            waived=self.waived,
            strokes=np.reshape(self._strokes[:], (-1, 5)),
            lost=self.lost,
            earlier=self._earlier,
        )

    def add(self, start: XY, end: XY) -> None:
        """The tool has passed from one point to another."""
        self._strokes.append([*start, *end, self._tool_width])
        self._mark(self._counter, np.array([start]), np.array([end]))

    def add_lost(self, cells: np.ndarray) -> None:
        """Make cells of the configuration space part of the job, though they are out of reach."""
        centres = self._cspace.frame.to_metres(np.argwhere(cells)[:, ::-1])
        areas = np.full((len(centres), 2), self._cspace.resolution**2)
        self.lost = np.vstack([self.lost, np.column_stack([centres, areas])])

    def forget_redrawn_walls(self, clearance: float) -> None:
        """Floor that SLAM has since put in or beside a wall was never there. A shut room was."""
        is_room = sure_floor(self.site.cells) & ~self._near_asked(clearance + WALL_SLACK)
        self.lost = self.lost[self._values_under(is_room, self.lost)]

    @property
    def missing(self) -> np.ndarray:
        """For each cell of `site`, how many of its sample points are still to do."""
        return count_samples(self._counter.missing[self._window])

    def missing_after(self, course: Course, robot: Robot) -> np.ndarray:
        """The same, if a course were driven."""
        counter = self._new_counter(self._counter.missing, self._tool_width)
        points = robot.tool_at(course.poses)
        self._mark(counter, points[:-1][course.working], points[1:][course.working])
        return count_samples(counter.missing[self._window])

    @property
    def asked_area(self) -> float:
        return float(self.asked.sum() * self.sample_area + self.lost[:, 2].sum())

    @property
    def missed_area(self) -> float:
        return float(self._counter.remaining * self.sample_area + self.lost[:, 3].sum())

    @property
    def coverage(self) -> float:
        return max(1 - self.missed_area / self.asked_area, 0.0)

    def covered_grid(self) -> GridMap:
        """100 where most of a cell's floor is covered; else 0."""
        return self.grid_of((self.asked > 0) & (2 * self.missing <= self.asked))

    def grid_of(self, mask: np.ndarray) -> GridMap:
        return GridMap(mask * np.int8(OCCUPIED), self.site.resolution, self.site.origin)

    def _take_up(self, record: CoverageRecord) -> None:
        cspace, missing = self._cspace, self._counter.missing
        if earlier := record.earlier:
            is_done = project(earlier.cells == OCCUPIED, earlier.frame, cspace.frame, missing.shape)
            missing = missing * ~is_done
        for width in np.unique(record.strokes[:, 4]):
            strokes = record.strokes[record.strokes[:, 4] == width]
            counter = self._new_counter(missing, width)
            self._mark(counter, strokes[:, :2], strokes[:, 2:4])
            missing = counter.missing
        self._counter = self._new_counter(missing, self._tool_width)
        self._strokes, self._earlier = record.strokes.tolist(), earlier
        self.waived = project(record.waived, record.site.frame, self.site.frame, self.asked.shape)

        floor = record.floor()
        self.lost = floor[~self._values_under(self._near_asked(WALL_SLACK), floor)]

    def _near_asked(self, metres: float) -> np.ndarray:
        side = 2 * math.ceil(metres / self.site.resolution - 1e-6) + 1
        return ndimage.maximum_filter(self.asked > 0, side)

    def _values_under(self, mask: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A mask of `site` at the x and y of each row; false off it."""
        cells = nearest_cell(self.site.frame.to_cells(points[:, :2]))[:, ::-1] + 1
        rows, columns = cells.clip(0, np.array(mask.shape) + 1).T
        return np.pad(mask, 1)[rows, columns]

    def _new_counter(self, wanted: np.ndarray, tool_width: float) -> CoverageCounter:
        reach = tool_width / 2 / self._cspace.resolution
        return CoverageCounter(self._cspace.checker, wanted, reach)

    def _mark(self, counter: CoverageCounter, starts: np.ndarray, ends: np.ndarray) -> None:
        to_cells = self._cspace.frame.to_cells
        counter.mark(Marking.COVER, to_cells(starts), to_cells(ends), Cancel())


def _window_round(floor: np.ndarray, margin: float) -> tuple[slice, slice]:
    """The rows and columns that hold the floor and a margin, without the grid's padding."""
    sides = []
    for axis, size in zip((1, 0), floor.shape, strict=True):
        used = np.flatnonzero(floor.any(axis=axis))
        first, last = (used[0], used[-1]) if len(used) else (0, size)
        sides.append(slice(max(int(first - margin), 1), min(int(last + margin) + 1, size - 1)))
    return sides[0], sides[1]
