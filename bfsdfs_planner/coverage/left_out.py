"""The floor that a plan or a mission leaves out: the area, the place and the cause of each part."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL, WHOLE_CELL, find_bottlenecks
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.fields import distance_field, field_value
from ..cspace.masks import bounding_box, cells_in, grown, interior
from ..model.geometry import XY, Frame, Point, describe
from .grid import CoverageGrid, count_samples

MOST_PARTS = 5
ROOM_AREA = 2.0  # m² in which the robot would fit, which a complete job may not leave
LARGEST_THING = 4.5  # m², a double bed; echoes round more floor than this are a barrier
LARGEST_CORNER = 0.25  # m² beside the robot that count as a corner, and not as floor cut off
WELL_INSIDE = 10  # cells from the edge of a patch


class Cause(str, Enum):
    """Why floor is left out."""

    # What the map shows
    MISSED = "missed"  # the tool could reach it
    WALL_STRIP = "wall_strip"  # all the floor along walls and in small gaps, as one part
    TOO_NARROW = "too_narrow"
    UNKNOWN = "unknown"
    KEEP_OUT = "keep_out"
    CLOSED_OFF = "closed_off"

    # What only a mission finds
    NOT_YET = "not_yet"
    NOT_PLANNED = "not_planned"
    NOT_REACHED = "not_reached"
    BLOCKED = "blocked"
    UNDER_A_THING = "under_a_thing"
    DROP = "drop"
    NO_WAY = "no_way"  # on a later map than the job began with
    SLIVERS = "slivers"  # all of them, as one part
    OUT_OF_VIEW = "out_of_view"  # of a search's detector


_WORDS: dict[str, str] = {
    Cause.MISSED: "in reach, but not covered",
    Cause.WALL_STRIP: "the tool can't get this near to walls, or into small gaps",
    Cause.TOO_NARROW: "the way is too narrow for the robot",
    Cause.UNKNOWN: "the way is blocked by unknown cells",
    Cause.KEEP_OUT: "the way is blocked by a keep-out area",
    Cause.CLOSED_OFF: "closed off on all sides",
    Cause.NOT_YET: "the mission ended before it got there",
    Cause.NOT_PLANNED: "the algorithm does not cover it",
    Cause.NOT_REACHED: "the robot could not get the tool there",
    Cause.BLOCKED: "the way is blocked",
    Cause.UNDER_A_THING: "under or beside something that is not on the map",
    Cause.DROP: "at or beyond a drop",
    Cause.NO_WAY: "the map has no way there for this robot",
    Cause.SLIVERS: "thin strips between lanes and along walls",
    Cause.OUT_OF_VIEW: "out of view from where the robot could go",
}
_ON_THE_WAY = (Cause.TOO_NARROW, Cause.UNKNOWN, Cause.KEEP_OUT, Cause.BLOCKED)


@dataclass(frozen=True)
class LeftOut:
    """One part of the floor that is not covered."""

    area: float  # m²
    place: XY | None  # a point in it; None if it is spread all over
    cause: str  # a `Cause`; a mission's report has the words for it instead
    blocked_at: XY | None = None  # where the way to it ends

    @property
    def cause_place(self) -> XY | None:
        """Another name for `blocked_at`."""
        return self.blocked_at

    @property
    def why(self) -> str:
        """The cause in words."""
        if self.cause in _ON_THE_WAY and self.blocked_at:
            return f"{_WORDS[self.cause]} at {describe(self.blocked_at)}"
        if self.cause is Cause.KEEP_OUT:
            return "in a keep-out area"
        return _WORDS.get(self.cause, self.cause)

    def __str__(self) -> str:
        if self.place is None:
            return f"{self.area:.2f} m²: {self.why}"
        where = "in all, such as at" if self.cause is Cause.WALL_STRIP else "at"
        return f"{self.area:.2f} m² {where} {describe(self.place)}: {self.why}"


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of the floor together with its cells. `left_out` is what users are told of it."""

    frame: Frame
    cells: np.ndarray  # rows of column, row
    areas: np.ndarray  # the m² of each cell that belong to it
    cause: Cause
    blocked_at: XY | None = None

    @property
    def area(self) -> float:
        return float(self.areas.sum())

    @property
    def points(self) -> np.ndarray:
        """The centres of its cells, in metres."""
        return self.frame.to_metres(self.cells)

    @property
    def centre(self) -> np.ndarray:
        """A cell that is well inside it, whatever its shape."""
        corner = self.cells.min(axis=0) - 1
        core = mask_of(self.cells - corner, tuple(self.cells.max(axis=0) - corner + 2)[::-1])
        for _ in range(WELL_INSIDE):
            if not (deeper := interior(core)).any():
                break
            core = deeper
        return middle_of(cells_in(core)) + corner

    @property
    def place(self) -> XY:
        return _rounded(self.frame.to_metres(self.centre), self.frame)

    def under(self, grid: np.ndarray) -> np.ndarray:
        """For each of its cells, the value that a grid in the same frame has there."""
        return grid[self.cells[:, 1], self.cells[:, 0]]

    def split(self, labels: np.ndarray, min_area: float) -> dict[int, "Patch"]:
        """The cells grouped by a label for each, largest first, without the groups too small."""
        areas = np.bincount(labels, self.areas)
        order = np.argsort(labels, kind="stable")
        firsts = np.r_[0, np.cumsum(np.bincount(labels))]
        groups = {}
        for label in np.argsort(-areas, kind="stable").tolist():
            if areas[label] < max(min_area * (1 - 1e-9), 1e-12):
                break
            own = order[firsts[label] : firsts[label + 1]]
            groups[label] = replace(self, cells=self.cells[own], areas=self.areas[own])
        return groups

    def left_out(self) -> LeftOut:
        blocked_at = self.blocked_at and _rounded(self.blocked_at, self.frame)
        return LeftOut(self.area, self.place, self.cause, blocked_at)


def patches_in(
    mask: np.ndarray,
    frame: Frame,
    cause: Cause,
    min_area: float = 0.0,
    samples: np.ndarray | None = None,
) -> list[Patch]:
    """The connected parts of a mask, largest first.

    Each cell counts in full, or by its number of sample points in `samples`.
    """
    rows, columns = box = bounding_box(mask)
    inside = mask[box]
    cells = cells_in(inside) + (columns.start, rows.start)
    shares = np.ones(len(cells)) if samples is None else samples[box][inside] / SAMPLES_PER_CELL
    everything = Patch(frame, cells, shares * frame.resolution**2, cause)
    return list(everything.split(ndimage.label(inside)[0][inside], min_area).values())


def mask_of(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A grid in which these cells are set. Any that lie off it are ignored."""
    mask = np.zeros(shape, dtype=bool)
    columns, rows = cells.T
    is_on_grid = (columns >= 0) & (columns < shape[1]) & (rows >= 0) & (rows < shape[0])
    mask[rows[is_on_grid], columns[is_on_grid]] = True
    return mask


def middle_of(points: np.ndarray) -> np.ndarray:
    """The one of some points or cells that is nearest to the centre of them all."""
    x, y = points.T
    return points[((x - x.mean()) ** 2 + (y - y.mean()) ** 2).argmin()]


def largest_first(parts: list[LeftOut]) -> list[LeftOut]:
    return sorted(parts, key=lambda part: -part.area)


def parts_left_out(grid: CoverageGrid, limit: int = MOST_PARTS) -> tuple[LeftOut, ...]:
    """The largest parts of the job's floor that the grid does not have as covered."""
    is_beside = beside_robot(grid)
    unreachable = unreachable_patches(grid, is_beside)
    patches = sorted(missed_patches(grid) + unreachable, key=lambda patch: -patch.area)
    parts = [patch.left_out() for patch in with_causes(grid, patches[:limit])]

    # All other floor that is out of the tool's reach makes one part.
    floor = grid.floor() & ~grid.earlier
    out_of_reach = floor & (grid.coverable == 0)
    partly_in_reach = floor & (grid.coverable > 0) & (grid.coverable != WHOLE_CELL)
    samples = (SAMPLES_PER_CELL - count_samples(grid.coverable[partly_in_reach])).sum()
    strip = grid.area(samples + np.count_nonzero(out_of_reach) * SAMPLES_PER_CELL)
    strip -= sum(patch.area for patch in unreachable)
    if strip > grid.area(0.5):
        along_walls = out_of_reach & is_beside & ~_kept_out(grid)
        if not along_walls.any():
            along_walls = (out_of_reach | partly_in_reach) & ~_kept_out(grid)
        example = np.unravel_index(along_walls.argmax(), floor.shape)[::-1]
        frame = grid.cspace.frame
        parts.append(LeftOut(strip, _rounded(frame.to_metres(example), frame), Cause.WALL_STRIP))
    return tuple(largest_first(parts)[:limit])


def missed_patches(grid: CoverageGrid) -> list[Patch]:
    """The floor in the tool's reach that is not covered."""
    mask = grid.mostly_missing()
    samples = np.zeros(mask.shape, dtype=np.uint8)
    samples[mask] = count_samples(grid.missing[mask])
    return patches_in(mask, grid.cspace.frame, Cause.MISSED, _min_patch_area(grid), samples)


def unreachable_patches(grid: CoverageGrid, is_beside: np.ndarray) -> list[Patch]:
    """The floor that is kept out or cut off. `with_causes` can tell what cuts it off."""
    frame, floor, kept_out = grid.cspace.frame, grid.floor() & ~grid.earlier, _kept_out(grid)
    cut_off = floor & ~kept_out & (grid.coverable == 0) & ~is_beside
    patches = patches_in(floor & kept_out, frame, Cause.KEEP_OUT)
    next_to_robot = grown(is_beside, 1, floor)
    for patch in patches_in(cut_off, frame, Cause.CLOSED_OFF, _min_patch_area(grid)):
        is_corner = patch.area < LARGEST_CORNER and patch.under(next_to_robot).any()
        if not is_corner:
            patches.append(patch)
    return patches


def beside_robot(grid: CoverageGrid) -> np.ndarray:
    """The floor that the robot's body can get to, or next to."""
    return grown(grid.region, math.ceil(grid.cspace.body_clearance) + 1, grid.cspace.floor())


def with_causes(grid: CoverageGrid, patches: list[Patch]) -> list[Patch]:
    """For each patch that is CLOSED_OFF, find the most open way there, and what ends that way."""
    cut_off = [index for index, patch in enumerate(patches) if patch.cause is Cause.CLOSED_OFF]
    if not cut_off:
        return patches
    cspace = grid.cspace
    walls = cspace.walls()
    unknown = ~(walls | cspace.floor())
    to_walls = distance_field(~walls, cspace.body_clearance)
    wide_enough = field_value(cspace.body_clearance)

    # The best ways are those that only a keep-out area or a few unknown cells spoil. Then come
    # narrow doors, then ways across unknown cells, and last the cracks in a wall.
    openness = np.minimum(to_walls, wide_enough)
    openness += to_walls > 0
    np.minimum(openness, field_value(cspace.body_clearance / 2), out=openness, where=unknown)
    openness += cspace.traversable
    if cspace.is_window:  # the ways that leave it may all meet farther out
        openness[1:-1, 1:-1][cspace.rim()[1:-1, 1:-1]] = wide_enough + 2
    bottlenecks = find_bottlenecks(openness, grid.region, [patches[i].centre for i in cut_off])

    patches = list(patches)
    for index, (x, y) in zip(cut_off, bottlenecks.tolist(), strict=True):
        if x >= 0:
            cause, cell = Cause.TOO_NARROW, np.array((x, y))
            if unknown[y, x] or to_walls[y, x] >= wide_enough:
                cause, cell = _nearest_obstruction(cspace, unknown, cell)
            blocked_at = _rounded(cspace.frame.to_metres(cell), cspace.frame)
            patches[index] = replace(patches[index], cause=cause, blocked_at=blocked_at)
    return patches


def _nearest_obstruction(
    cspace: ConfigurationSpace, unknown: np.ndarray, cell: np.ndarray
) -> tuple[Cause, np.ndarray]:
    """The unknown or kept-out cell that denies the robot a cell where the walls would not."""
    reach = math.ceil(cspace.body_clearance) + 1
    corner = np.maximum(cell - reach, 0)
    window = np.s_[corner[1] : cell[1] + reach + 1, corner[0] : cell[0] + reach + 1]
    nearest, least = (Cause.TOO_NARROW, cell), math.inf
    for cause, mask in ((Cause.KEEP_OUT, cspace.kept_out), (Cause.UNKNOWN, unknown)):
        if mask is not None and mask[window].any():
            cells = cells_in(mask[window]) + corner
            gaps = np.hypot(*(cells - cell).T)
            if gaps.min() < least:
                nearest, least = (cause, cells[gaps.argmin()]), gaps.min()
    return nearest


def _kept_out(grid: CoverageGrid) -> np.ndarray:
    kept_out = grid.cspace.kept_out
    return np.zeros(grid.cspace.shape, dtype=bool) if kept_out is None else kept_out


def _min_patch_area(grid: CoverageGrid) -> float:
    """Anything much smaller than the robot is no part of its own."""
    return max(grid.cspace.body_clearance**2, 1) * grid.cspace.resolution**2


def _rounded(point: Point, frame: Frame) -> XY:
    """To a centimetre or, on a finer map, to a cell."""
    digits = max(2, math.ceil(-math.log10(frame.resolution)))
    return round(float(point[0]), digits) + 0.0, round(float(point[1]), digits) + 0.0
