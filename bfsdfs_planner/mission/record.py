"""The record of a coverage job: where the tool has been, and which floor is still to do.

The strokes are in metres, so they can be laid on any map, moved with it, and merged with another
robot's. Floor that a later map puts out of reach stays part of the job: it never shrinks unnoticed.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL
from ..control.poses import IDENTITY, compose, differ
from ..coverage.grid import CoverageGrid, count_all_samples, count_samples
from ..coverage.left_out import Cause, Patch, mask_of, patches_in
from ..cspace.masks import bounding_box, cells_in, widened
from ..exploration.known_space import sure_floor
from ..model.geometry import XY, Pose, nearest_cell, placed, runs
from ..model.gridmap import OCCUPIED, GridMap, project
from ..model.robot import Robot
from ..support.threads import Mutable, working_copy
from .course import Course
from .map_motion import WALL_SLACK, motions_of

# One straight pass of the tool. `error` is the standard deviation of the pose across it; it is
# infinite where no wall fixed the pose, and the localiser's error had yet to be measured.
STROKE = np.dtype([("start", float, 2), ("end", float, 2), ("width", float), ("error", float)])
STRIDE = 0.1  # metres; shorter strokes would let noise in the pose widen the swath
TURN = 0.3  # radians; a stroke also ends here, so that corners aren't cut
JUMP = 0.3  # metres between two poses that mean a relocation, not driving

# How much narrower than the tool a stroke counts, in standard deviations of the pose.
MEAN_GAP = 0.6  # what is left on average between two lanes that should just touch
LIKELY_GAP = 2.0  # what is seldom exceeded
WIDEST_GAP = 0.55  # of the tool's width, however poor the pose is
ACCURATE = 0.03  # metres of error, as of an RTK fix, up to which only the mean gap is worth a pass
HARMLESS_GAP = 0.05  # of the tool's width, which such a pose may seldom leave; it costs about 1%

SURROUNDINGS = 5.0  # metres of the map that are kept round the job's floor, to know it again
CLOSED_ROOM = 1.0  # m² of a zone where the robot fits but can't get to; less is a gap in furniture
MIN_PATCH_AREA = 0.05  # m² that are not worth a trip, nor a word
SLIVER = 0.1  # metres; a strip thinner than this comes from steering, not from skipping
SOLID = 0.7  # the share of a square that wide which must be missing, for it to be no sliver
LOST_CELL = 0.25  # metres; lost floor is grouped into patches on a grid this coarse
AREA, MISSING = 2, 3  # the columns of a row of floor that follow its x and y


def likely_gap(error: np.ndarray | float, tool_width: np.ndarray | float) -> np.ndarray:
    """The overlap that lanes need, for an error of the pose to leave next to no floor between."""
    harmless = np.where(error <= ACCURATE, HARMLESS_GAP * tool_width, 0.0)
    gap = np.maximum(LIKELY_GAP * error - harmless, MEAN_GAP * error)
    return np.minimum(gap, WIDEST_GAP * tool_width)


def strokes_from(rows: np.ndarray, errors: np.ndarray | float) -> np.ndarray:
    """From rows of a start's x and y, an end's x and y, and a width."""
    strokes = np.empty(len(rows), dtype=STROKE)
    strokes["start"], strokes["end"], strokes["width"] = rows[:, :2], rows[:, 2:4], rows[:, 4]
    strokes["error"] = errors
    return strokes


def strokes_over(covered: GridMap) -> np.ndarray:
    """Strokes one cell wide that cover the occupied cells of a grid."""
    strokes = []
    for row, cells in enumerate(covered.cells):
        for first, stop in runs(cells == OCCUPIED).tolist():
            start, end = covered.frame.to_metres([(first - 0.25, row), (stop - 0.75, row)])
            strokes.append((start, end, covered.resolution, 0.0))
    return np.array(strokes, dtype=STROKE)


def strokes_along(course: Course, robot: Robot, error: float = 0.0) -> np.ndarray:
    """The strokes that the tool would make if a course were driven."""
    points = robot.tool_at(course.poses)
    strokes = np.empty(np.count_nonzero(course.working), dtype=STROKE)
    strokes["start"], strokes["end"] = points[:-1][course.working], points[1:][course.working]
    strokes["width"], strokes["error"] = robot.tool_width, error
    return strokes


class ToolTrack(Mutable):
    """Turns the robot's poses into the strokes that its tool has really made."""

    def __init__(self, robot: Robot) -> None:
        self._tool = (*robot.tool_offset, 0.0)
        # The tip of a stroke that doubles back is lost, so such strokes are kept short.
        self._stride = STRIDE / 2 if robot.allow_reverse and not robot.is_round else STRIDE
        self._since: Pose | None = None  # where the tool was when the stroke under way began

    def stroke_to(self, pose: Pose | None, tool_works: bool) -> tuple[XY, XY] | None:
        """The start and the end of the stroke that ends at this pose, if one does."""
        since, tool = self._since, pose and compose(pose, self._tool)
        if since and tool and tool_works and not differ(since, tool, self._stride, TURN):
            return None
        self._since = tool if tool_works else None
        if since and tool and math.dist(since[:2], tool[:2]) < JUMP:
            return since[:2], tool[:2]
        return None


class CoverageRecord(Mutable):
    """The strokes of a job, and its floor. `site` is the part of the map that they lie on.

    `asked` and `missing` have, for each cell of `site`, how many of its sample points belong to the
    job, and how many of those are still to do. `waived` marks the cells that the job's plan does
    not cover. `lost` is the floor that the map has put out of reach, in rows of x, y, its area and
    the area still to do.

    Strokes are counted on the planner's `grid`. A record that was read from a file has none, and
    counts no new stroke until it is `laid_on` one.
    """

    grid: CoverageGrid

    def __init__(self, site: GridMap, strokes: np.ndarray) -> None:
        self.site, self._strokes = site, [strokes]
        self.asked = np.zeros(site.cells.shape, dtype=np.uint8)
        self.missing = np.zeros(site.cells.shape, dtype=np.uint8)
        self.waived = np.zeros(site.cells.shape, dtype=bool)
        self.lost = np.empty((0, 4))
        self.free_area = 0.0  # of all the job's floor, in reach or not; 0 if that is not known
        self.window = np.s_[0:0, 0:0]  # where `site` lies in the grid
        self._to_do: np.ndarray | None = None  # the samples that `missing` counts, as bits
        self._has_unmeasured = False

    @staticmethod
    def new(grid: CoverageGrid) -> "CoverageRecord":
        """The record of a job that has all of a grid's floor to do."""
        cspace, margin = grid.cspace, round(SURROUNDINGS / grid.cspace.resolution)
        coverable = grid.coverable[1:-1, 1:-1]  # without the ring round the map
        box = bounding_box(coverable if coverable.any() else np.ones_like(coverable))
        rows, columns = box = widened(box, margin, coverable.shape)
        frame = cspace.grid_map.frame.shifted(columns.start, rows.start)
        site = GridMap(cspace.grid_map.cells[box], frame.resolution, frame.origin)

        record = CoverageRecord(site, np.empty(0, dtype=STROKE))
        record.grid, record.free_area = grid, grid.free_area
        record.window = np.s_[rows.start + 1 : rows.stop + 1, columns.start + 1 : columns.stop + 1]
        record._to_do = coverable[box].copy()
        record.asked, record.missing = count_samples(coverable[box]), count_samples(coverable[box])
        return record

    # The saved mission

    def to_arrays(self) -> dict[str, np.ndarray]:
        """As docs/robots.md describes them. The file also needs the frame of `site`."""
        strokes = self.strokes
        return {
            "map": self.site.cells,
            "asked": self.asked,
            "missing": self.missing,
            "waived": self.waived,
            "strokes": np.column_stack([strokes["start"], strokes["end"], strokes["width"]]),
            "errors": strokes["error"],
            "lost": self.lost,
        }

    @staticmethod
    def from_arrays(
        arrays: Mapping[str, np.ndarray], resolution: float, origin: Pose
    ) -> "CoverageRecord":
        strokes = strokes_from(arrays["strokes"], arrays.get("errors", 0.0))
        record = CoverageRecord(GridMap(arrays["map"], resolution, origin), strokes)
        record.asked, record.missing = arrays["asked"], arrays["missing"]
        record.waived, record.lost = arrays["waived"], arrays["lost"]
        return record

    # Other maps, and other robots

    def strokes_on(self, grid_map: GridMap, occupied_threshold: int) -> np.ndarray:
        """The strokes on a later map of the same place, which SLAM may have shifted or bent.

        A stroke whose walls are not found again is dropped, so that its floor is done again.
        """
        strokes = self.strokes.copy()
        middles = (strokes["start"] + strokes["end"]) / 2
        motions = motions_of(middles, self.site, grid_map, occupied_threshold)
        for index, motion in enumerate(motions):
            if motion and motion != IDENTITY:
                for end in ("start", "end"):
                    strokes[end][index] = placed(motion, strokes[end][index])
        return strokes[np.array([motion is not None for motion in motions], dtype=bool)]

    def merged_with(self, other: "CoverageRecord", occupied_threshold: int) -> "CoverageRecord":
        """This job with the work of both. The other's tool and map may differ."""
        merged = working_copy(self)
        grid_map = self.site if self._to_do is None else self.grid.cspace.whole_map
        merged.add_strokes(other.strokes_on(grid_map, occupied_threshold))
        return merged

    def laid_on(self, grid: CoverageGrid, occupied_threshold: int) -> "CoverageRecord":
        """The same job on the grid of a later map, which may have grown or shut a door."""
        record = CoverageRecord.new(grid).merged_with(self, occupied_threshold)
        record.waived = project(self.waived, self.site.frame, record.site.frame, record.asked.shape)
        floor = self.floor()
        record.lost = floor[~record._is_in(record._near_asked(WALL_SLACK), floor)]
        record.free_area = record.free_area or self.free_area
        return record

    def add_closed_rooms(self) -> None:
        """A zone asks for all the floor in it, also where the map has a shut door."""
        grid, cell_area = self.grid, self.site.resolution**2
        if grid.zone is None:
            return
        regions = grid.cspace.regions
        regions = regions * (grid.zone & ~np.isin(regions, np.unique(regions[grid.region])))
        is_room = np.bincount(regions.ravel()) * cell_area >= CLOSED_ROOM
        is_room[0] = False
        centres = grid.cspace.frame.to_metres(cells_in(is_room[regions]))
        areas = np.full((len(centres), 2), cell_area)
        self.lost = np.vstack([self.lost, np.column_stack([centres, areas])])

    def forget_redrawn_walls(self, clearance: float) -> None:
        """Floor that SLAM has since put in or beside a wall was never there. A shut room was."""
        is_room = sure_floor(self.site.cells) & ~self._near_asked(clearance + WALL_SLACK)
        self.lost = self.lost[self._is_in(is_room, self.lost)]

    # Strokes

    @property
    def strokes(self) -> np.ndarray:
        if len(self._strokes) > 1:  # they are joined only now, so that adding one is quick
            self._strokes = [np.concatenate(self._strokes)]
        return self._strokes[0]

    def add(self, start: XY, end: XY, error: float) -> None:
        """The tool has passed from one point to another, with that error of the pose across."""
        stroke = (start, end, self.grid.tool_width, whole_centimetres(error))
        self.add_strokes(np.array([stroke], dtype=STROKE))

    def add_strokes(self, strokes: np.ndarray) -> float:
        """Returns the m² that they have newly covered."""
        self._strokes.append(strokes)
        self._has_unmeasured |= bool(np.isinf(strokes["error"]).any())
        gained = 0
        if self._to_do is not None:
            for box in self._clear(self._to_do, strokes, _mean_gaps(strokes)):
                missing = count_samples(self._to_do[box])
                gained += int((self.missing[box] - missing).sum())
                self.missing[box] = missing
        return gained * self.sample_area

    def fill_in_errors(self, error: float) -> None:
        """Give the strokes that were made before the pose's error was measured that error."""
        if self._has_unmeasured and math.isfinite(error):
            is_unmeasured = np.isinf(self.strokes["error"])
            strokes = self.strokes[is_unmeasured]
            strokes["error"] = whole_centimetres(error)
            self._strokes, self._has_unmeasured = [self.strokes[~is_unmeasured]], False
            self.add_strokes(strokes)

    # Figures, in m² or as shares

    @property
    def sample_area(self) -> float:
        return self.site.resolution**2 / SAMPLES_PER_CELL

    @property
    def asked_area(self) -> float:
        return float(self.asked.sum() * self.sample_area + self.lost[:, AREA].sum())

    @property
    def missed_area(self) -> float:
        return float(self.missing.sum() * self.sample_area + self.lost[:, MISSING].sum())

    @property
    def covered_area(self) -> float:
        return max(self.asked_area - self.missed_area, 0.0)

    @property
    def coverage(self) -> float:
        return self.covered_area / self.asked_area if self.asked_area else 0.0

    @property
    def floor_coverage(self) -> float | None:
        return min(self.covered_area / self.free_area, 1.0) if self.free_area else None

    def area_seen(self, sensing_reach: float) -> float:
        """The covered floor that has also been in range of a detector on the tool."""
        strokes, unseen = self.strokes, self.grid.coverable[self.window].copy()
        self._clear(unseen, strokes, gaps=(strokes["width"] - 2 * sensing_reach).clip(0))
        return (int(self.asked.sum()) - count_all_samples(unseen)) * self.sample_area

    # What is left

    def floor(self) -> np.ndarray:
        """All of the job's floor, in rows like those of `lost`."""
        is_asked = self.asked > 0
        areas = np.column_stack([self.asked[is_asked], self.missing[is_asked]]) * self.sample_area
        centres = self.site.frame.to_metres(cells_in(is_asked))
        return np.vstack([np.column_stack([centres, areas]), self.lost])

    def missing_after(self, course: Course, robot: Robot) -> np.ndarray:
        """What `missing` would be if a course were driven."""
        assert self._to_do is not None
        to_do = self._to_do.copy()
        self._clear(to_do, strokes_along(course, robot), gaps=0.0)
        return count_samples(to_do)

    def maybe_missing(self, *more_strokes: np.ndarray) -> np.ndarray:
        """`missing`, with the floor that a poor pose may have left between strokes."""
        strokes = np.concatenate([self.strokes, *more_strokes])
        to_do = self.grid.coverable[self.window].copy()
        likely_gaps = likely_gap(strokes["error"], strokes["width"])
        is_accurate = strokes["error"] <= ACCURATE
        self._clear(to_do, strokes, np.where(is_accurate, _mean_gaps(strokes), likely_gaps))
        return count_samples(to_do)

    def waive_all_but(self, plan: Course, robot: Robot) -> None:
        self.waived = self.missing_after(plan, robot) > 0

    def patches(self, missing: np.ndarray, cause: Cause) -> list[Patch]:
        """The solid patches of some counts like `missing`, largest first. Slivers are not."""
        return patches_in(self.solid(missing), self.site.frame, cause, MIN_PATCH_AREA, missing)

    def solid(self, missing: np.ndarray) -> np.ndarray:
        """The cells of those counts that are no mere slivers."""
        side = max(math.ceil(SLIVER / self.site.resolution - 1e-6), 1)
        density = ndimage.uniform_filter(missing.astype(np.float32), side, mode="constant")
        is_solid = ndimage.maximum_filter(density >= SOLID * SAMPLES_PER_CELL, 2 * side + 1)
        return np.asarray(is_solid & (missing > 0))

    def skipped_patches(self) -> list[Patch]:
        """Those that were planned, but are not covered."""
        return self.patches(self.missing * ~self.waived, Cause.NOT_YET)

    def other_patches(self) -> list[Patch]:
        """Those that the plan does not cover, and those that the map has put out of reach."""
        patches = self.patches(self.missing * self.waived, Cause.NOT_PLANNED)
        lost = self.lost[self.lost[:, MISSING] > 0]
        if len(lost):
            coarse = nearest_cell((lost[:, :2] - lost[:, :2].min(axis=0)) / LOST_CELL)
            is_lost = mask_of(coarse, tuple(coarse.max(axis=0) + 1)[::-1])
            labels = ndimage.label(is_lost, np.ones((3, 3)))[0][coarse[:, 1], coarse[:, 0]]
            all_lost = Patch(self.site.frame, self._cells_of(lost), lost[:, MISSING], Cause.NO_WAY)
            patches += all_lost.split(labels, MIN_PATCH_AREA).values()
        return patches

    def covered_grid(self) -> GridMap:
        """100 where most of a cell's floor is covered; else 0."""
        return self.grid_of((self.asked > 0) & (2 * self.missing <= self.asked))

    def left_grid(self) -> GridMap:
        """100 where most of a cell's floor is still to do; else 0."""
        lost = self.lost[2 * self.lost[:, MISSING] > self.lost[:, AREA]]
        is_lost = mask_of(self._cells_of(lost), self.asked.shape)
        return self.grid_of((2 * self.missing > self.asked) | is_lost)

    def grid_of(self, mask: np.ndarray) -> GridMap:
        return GridMap(mask * np.int8(OCCUPIED), self.site.resolution, self.site.origin)

    def _cells_of(self, floor: np.ndarray) -> np.ndarray:
        return nearest_cell(self.site.frame.to_cells(floor[:, :2]))

    def _is_in(self, mask: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """For each row of floor, whether a mask of `site` is set there."""
        columns, rows = (self._cells_of(floor) + 1).clip(0, np.array(mask.shape[::-1]) + 1).T
        return np.pad(mask, 1)[rows, columns]

    def _near_asked(self, metres: float) -> np.ndarray:
        side = 2 * math.ceil(metres / self.site.resolution - 1e-6) + 1
        return ndimage.maximum_filter(self.asked > 0, side)

    def _clear(
        self, samples: np.ndarray, strokes: np.ndarray, gaps: np.ndarray | float
    ) -> list[tuple[slice, slice]]:
        """Clear the samples under strokes that are narrower by `gaps`; return the boxes changed."""
        frame, corner = self.grid.cspace.frame, (self.window[1].start, self.window[0].start)
        starts, ends = frame.to_cells(strokes["start"]), frame.to_cells(strokes["end"])
        reaches = (strokes["width"] - gaps) / 2 / frame.resolution
        boxes = []
        for reach in np.unique(reaches).tolist():
            alike = reaches == reach
            boxes.append(self.grid.clear_along(samples, starts[alike], ends[alike], reach, corner))
        return boxes


def _mean_gaps(strokes: np.ndarray) -> np.ndarray:
    return np.minimum(MEAN_GAP * strokes["error"], WIDEST_GAP * strokes["width"])


def whole_centimetres(error: float) -> float:
    """Rounded down, because strokes of one width are counted in one go."""
    return float(np.floor(error * 100) / 100)
