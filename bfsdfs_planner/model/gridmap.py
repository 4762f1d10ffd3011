"""The map: a grid of occupancy values and where it lies."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InvalidMap
from ..support.limits import MAX_CELLS, MAX_SIDE
from .geometry import Frame, Point, nearest_cell

FREE, INSCRIBED, OCCUPIED, UNKNOWN = 0, 99, 100, -1


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise InvalidMap(f"the map is empty: it has {width} x {height} cells")
    if width * height > MAX_CELLS or max(width, height) > MAX_SIDE:
        raise InvalidMap(
            f"the map has {width} x {height} cells; the limit is {MAX_CELLS:,} in all and "
            f"{MAX_SIDE:,} a side: crop it, or use a coarser resolution"
        )


class GridMap:
    """Cells as in an OccupancyGrid: int8 [row, column], row 0 lowest; 0 to 100, or -1 unknown.

    `origin` is the x, y and yaw of the outer corner of cell 0, 0. The map keeps its own copy
    of the cells.
    """

    def __init__(
        self, cells: ArrayLike, resolution: float = 0.05, origin: Sequence[float] = (0.0, 0.0, 0.0)
    ) -> None:
        self.frame = _checked_frame(resolution, origin)
        self.cells = _checked_cells(cells)

    @property
    def resolution(self) -> float:
        return self.frame.resolution

    @property
    def origin(self) -> tuple[float, float, float]:
        return self.frame.origin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GridMap):
            return NotImplemented
        return self.frame == other.frame and np.array_equal(self.cells, other.cells)

    def __repr__(self) -> str:
        height, width = self.cells.shape
        return f"GridMap({width} x {height} cells of {self.resolution:g} m at {self.origin})"

    def subdivided(self, parts: int) -> "GridMap":
        """The same map with each cell split into parts x parts."""
        check_size(self.cells.shape[1] * parts, self.cells.shape[0] * parts)
        cells = self.cells.repeat(parts, axis=0).repeat(parts, axis=1)
        return GridMap(cells, self.resolution / parts, self.origin)

    def value_at(self, point: Point) -> int | None:
        """The value of the cell that holds the point, or None off the map."""
        column, row = nearest_cell(self.frame.to_cells(point[:2]).clip(-1, MAX_SIDE))
        height, width = self.cells.shape
        return int(self.cells[row, column]) if 0 <= row < height and 0 <= column < width else None


def project(
    mask: np.ndarray, source: Frame, onto: Frame, shape: tuple[int, ...], *, grow: bool = False
) -> np.ndarray:
    """Carry a boolean mask to another grid.

    A cell is set where its centre lies in the mask or, with `grow`, where any part of it may.
    """
    scale = onto.resolution / source.resolution
    turn = onto.origin[2] - source.origin[2]
    # Half the side of a cell's bounding box in the source, shrunk so that aligned cells map 1:1.
    half = scale / 2 * (abs(math.cos(turn)) + abs(math.sin(turn))) * 0.999 if grow else 0.0
    result = np.zeros(shape, dtype=bool)
    rows, columns = _overlap(source, mask.shape, onto, shape)
    if not result[rows, columns].size:
        return result
    onto, part = onto.shifted(columns.start, rows.start), result[rows, columns]
    rows, columns = _overlap(onto, part.shape, source, mask.shape)
    source, mask = source.shifted(columns.start, rows.start), mask[rows, columns]

    if turn == 0 and scale == 1:
        shift = source.to_cells(onto.to_metres((0, 0)))
        if np.abs(shift - shift.round()).max() < 1e-4:  # the two grids have the same cells
            _copy_shifted(mask, part, *nearest_cell(shift))
            return result
    sums = np.zeros((mask.shape[0] + 1, mask.shape[1] + 1), dtype=np.int32)
    np.cumsum(mask.cumsum(axis=0, dtype=np.int32), axis=1, out=sums[1:, 1:])
    limit = mask.shape[::-1]
    centres = np.column_stack([np.arange(part.shape[1]), np.zeros(part.shape[1])])
    for row in range(len(part)):
        centres[:, 1] = row
        there = source.to_cells(onto.to_metres(centres))
        left, low = nearest_cell((there - half).clip(-0.5, limit)).clip(0, limit).T
        right, high = (nearest_cell((there + half).clip(-1, limit)) + 1).clip(0, limit).T
        part[row] = sums[high, right] - sums[high, left] - sums[low, right] + sums[low, left] > 0
    return result


def _overlap(
    frame: Frame, shape: tuple[int, ...], other: Frame, other_shape: tuple[int, ...]
) -> tuple[slice, slice]:
    """The rows and columns of the other grid that hold all of this one, with some to spare."""
    corners = [(x, y) for x in (-1, shape[1]) for y in (-1, shape[0])]
    there = other.to_cells(frame.to_metres(corners))
    spare = 2 + frame.resolution / other.resolution
    left, low = (there.min(axis=0) - spare).clip(0, other_shape[::-1]).astype(int).tolist()
    right, high = (there.max(axis=0) + spare).clip(0, other_shape[::-1]).astype(int).tolist()
    return slice(low, high), slice(left, right)


def _copy_shifted(source: np.ndarray, target: np.ndarray, columns: int, rows: int) -> None:
    """Copy where the grids overlap. The target's first cell is the source's (columns, rows)."""
    source = source[max(rows, 0) :, max(columns, 0) :]
    target = target[max(-rows, 0) :, max(-columns, 0) :]
    height, width = np.minimum(source.shape, target.shape)
    target[:height, :width] = source[:height, :width]


def resample(grid_map: GridMap, onto: Frame, shape: tuple[int, ...]) -> np.ndarray:
    """The map's value at the centre of each cell of another grid; unknown off the map."""
    padded = np.pad(grid_map.cells, 1, constant_values=UNKNOWN)
    result = np.empty(shape, dtype=np.int8)
    centres = np.column_stack([np.arange(shape[1]), np.zeros(shape[1])])
    for row in range(shape[0]):
        centres[:, 1] = row
        there = grid_map.frame.to_cells(onto.to_metres(centres))
        columns, rows = (nearest_cell(there.clip(-1, grid_map.cells.shape[::-1])) + 1).T
        result[row] = padded[rows, columns]
    return result


def _checked_frame(resolution: float, origin: Sequence[float]) -> Frame:
    try:
        size = float(resolution)
        x, y, yaw = map(float, origin)
    except (TypeError, ValueError):
        raise InvalidMap(
            "a map needs a number for its resolution and x, y, yaw for its origin"
        ) from None
    if not 1e-4 <= size <= 1e4:
        raise InvalidMap(f"the map's resolution is {size:g}; it must be from 0.0001 to 10000 m")
    if not all(abs(value) <= 1e9 for value in (x, y, yaw)):
        raise InvalidMap(
            f"the map's origin is {x:g}, {y:g}, {yaw:g}; it must be finite, within 1e9"
        )
    # Messages carry the resolution as float32: 0.05 arrives as 0.05000000074.
    return Frame(float(str(np.float32(size))), (x, y, yaw))


def _checked_cells(cells: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(cells)
    except ValueError:
        raise InvalidMap("the map's rows differ in length") from None
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise InvalidMap("the map's cells must be rows of numbers: 0 free, 100 blocked, -1 unknown")
    check_size(values.shape[1], values.shape[0])
    low, high = values.min(), values.max()
    if not UNKNOWN <= low <= high <= OCCUPIED:
        raise InvalidMap(f"the map holds values from {low} to {high}; they must be from -1 to 100")
    if values.dtype.kind == "f" and (values % 1).any():
        raise InvalidMap("the map holds fractions; give occupancy in whole per cent, 0 to 100")
    return values.astype(np.int8, order="C")
