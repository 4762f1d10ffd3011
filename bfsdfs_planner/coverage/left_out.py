"""The largest parts of the floor that are not covered: their area, their place and the cause."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL, WHOLE_CELL, find_bottlenecks
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.fields import distance_field, field_value
from ..cspace.masks import cells_in, grown
from ..model.geometry import XY, describe
from .grid import CoverageGrid, count_samples

MOST_PARTS = 5


class Cause(str, Enum):
    """Why floor is left out."""

    MISSED = "missed"  # the tool could reach it
    WALL_STRIP = "wall_strip"  # all the floor along walls and in small gaps, as one part
    TOO_NARROW = "too_narrow"
    UNKNOWN = "unknown"
    KEEP_OUT = "keep_out"
    CLOSED_OFF = "closed_off"


_WORDS = {
    Cause.MISSED: "in reach, but not covered",
    Cause.WALL_STRIP: "the tool can't get this near to walls, or into small gaps",
    Cause.TOO_NARROW: "the way is too narrow for the robot",
    Cause.UNKNOWN: "the way is blocked by unknown cells",
    Cause.KEEP_OUT: "the way is blocked by a keep-out area",
    Cause.CLOSED_OFF: "closed off on all sides",
}


@dataclass(frozen=True)
class LeftOut:
    """`area` is in m², `place` is a point in the part, and `cause_place` is where the way ends."""

    area: float
    place: XY
    cause: Cause
    cause_place: XY | None = None

    @property
    def why(self) -> str:
        if self.cause_place is not None:
            return f"{_WORDS[self.cause]} at {describe(self.cause_place)}"
        return "in a keep-out area" if self.cause is Cause.KEEP_OUT else _WORDS[self.cause]

    def __str__(self) -> str:
        where = "in all, such as at" if self.cause is Cause.WALL_STRIP else "at"
        return f"{self.area:.2f} m² {where} {describe(self.place)}: {self.why}"


def parts_left_out(grid: CoverageGrid, limit: int = MOST_PARTS) -> tuple[LeftOut, ...]:
    """The largest parts of the job's floor that the grid does not have as covered."""
    cspace = grid.cspace
    floor = grid.floor() & ~grid.earlier
    kept_out = np.zeros_like(floor) if cspace.kept_out is None else floor & cspace.kept_out
    out_of_reach = floor & ~kept_out & (grid.coverable == 0)
    is_beside = beside_robot(grid)
    smallest = max(cspace.body_clearance**2, 1)  # cells; anything less is no part of its own

    parts = []
    for cells in _largest(grid.mostly_missing(), smallest, limit)[0]:
        samples = count_samples(grid.missing[cells[:, 1], cells[:, 0]]).sum()
        parts.append(LeftOut(grid.area(samples), place_of(cspace, cells), Cause.MISSED))
    for cells in _largest(kept_out, 1, limit)[0]:
        area = grid.area(len(cells) * SAMPLES_PER_CELL)
        parts.append(LeftOut(area, place_of(cspace, cells), Cause.KEEP_OUT))
    cut_off, cut_off_cells = _largest(out_of_reach & ~is_beside, smallest, limit)
    parts += with_causes(grid, cut_off)

    partly_in_reach = floor & (grid.coverable > 0) & (grid.coverable != WHOLE_CELL)
    unreached = SAMPLES_PER_CELL - count_samples(grid.coverable[partly_in_reach])
    strip = unreached.sum() + (np.count_nonzero(out_of_reach) - cut_off_cells) * SAMPLES_PER_CELL
    if strip:
        along_walls = out_of_reach & is_beside
        if not along_walls.any():
            along_walls = out_of_reach | partly_in_reach
        example = np.unravel_index(along_walls.argmax(), floor.shape)[::-1]
        parts.append(LeftOut(grid.area(strip), _place(cspace, np.array(example)), Cause.WALL_STRIP))
    return tuple(sorted(parts, key=lambda part: -part.area)[:limit])


def beside_robot(grid: CoverageGrid) -> np.ndarray:
    """The floor that the robot's body can get to, or next to."""
    return grown(grid.region, math.ceil(grid.cspace.body_clearance) + 1, grid.cspace.floor())


def place_of(cspace: ConfigurationSpace, cells: np.ndarray) -> XY:
    return _place(cspace, _middle(cells))


def _largest(mask: np.ndarray, smallest: float, limit: int) -> tuple[list[np.ndarray], int]:
    """The cells of the largest connected parts, and the count of cells in all parts not small."""
    cells = cells_in(mask)
    if len(cells) < smallest:
        return [], 0
    columns, rows = cells.T
    left, low = columns.min(), rows[0]
    labels, _ = ndimage.label(mask[low : rows[-1] + 1, left : columns.max() + 1])
    owners = labels[rows - low, columns - left]
    sizes = np.bincount(owners)
    sizes[sizes < smallest] = 0
    largest = np.argsort(-sizes, kind="stable")[:limit]
    return [cells[owners == label] for label in largest if sizes[label]], int(sizes.sum())


def with_causes(grid: CoverageGrid, parts: list[np.ndarray]) -> list[LeftOut]:
    """Find the most open way to each part, and say what stops the robot on it."""
    if not parts:
        return []
    cspace = grid.cspace
    places = []
    for cells in parts:
        room = cspace.field[cells[:, 1], cells[:, 0]]
        places.append(_middle(cells[room == room.max()]))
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
    bottlenecks = find_bottlenecks(openness, grid.region, places)

    found = []
    for cells, place, (x, y) in zip(parts, places, bottlenecks.tolist(), strict=True):
        area = grid.area(len(cells) * SAMPLES_PER_CELL)
        part = LeftOut(area, _place(cspace, place), Cause.CLOSED_OFF)
        if x >= 0:
            cause, cell = Cause.TOO_NARROW, np.array((x, y))
            if unknown[y, x] or to_walls[y, x] >= wide_enough:
                cause, cell = _nearest_obstruction(cspace, unknown, cell)
            part = replace(part, cause=cause, cause_place=_place(cspace, cell))
        found.append(part)
    return found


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


def _middle(cells: np.ndarray) -> np.ndarray:
    """The cell that is nearest to the centre of them all."""
    columns, rows = cells.T
    return cells[((columns - columns.mean()) ** 2 + (rows - rows.mean()) ** 2).argmin()]


def _place(cspace: ConfigurationSpace, cell: np.ndarray) -> XY:
    """The cell's centre in metres, to a centimetre or, on a finer map, to a cell."""
    digits = max(2, math.ceil(-math.log10(cspace.resolution)))
    x, y = cspace.frame.to_metres(cell).tolist()
    return round(x, digits) + 0.0, round(y, digits) + 0.0
