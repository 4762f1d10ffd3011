"""Which cells of a map are obstacles, and which floor is forbidden."""

from dataclasses import dataclass

import numpy as np

from ..model.geometry import XY, Frame, cells_touched, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap, project
from ..settings import Settings
from .masks import Box, bounding_box


def wall_value(grid_map: GridMap, settings: Settings) -> int:
    """The least value at which a cell is something that the robot can hit.

    An OccupancyGrid may also hold only 0, 1 and -1, and then 1 means occupied.
    """
    if settings.map_type == "costmap":
        return OCCUPIED
    return 1 if grid_map.cells.max() == 1 else settings.occupied_threshold


def forbidden(keepout: GridMap) -> np.ndarray:
    """The cells of a mask that Nav2's keepout filter makes lethal. Lower values are costs."""
    return keepout.cells == OCCUPIED


@dataclass(frozen=True)
class KeepOut:
    """All forbidden floor: that of a Nav2 mask, inside the no-go areas, and outside the fence.

    The polygons are in metres. A cell is forbidden if any part of it is.
    """

    mask: GridMap | None = None
    no_go: tuple[tuple[XY, ...], ...] = ()
    fence: tuple[XY, ...] | None = None

    def __bool__(self) -> bool:
        return bool(self.mask or self.no_go or self.fence)

    def cells(self, frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
        """The forbidden cells of a grid."""
        cells = np.zeros(shape, dtype=bool)
        if self.mask:
            cells |= project(forbidden(self.mask), self.mask.frame, frame, shape, grow=True)
        if self.fence:
            cells |= cells_touched(frame.to_cells(self.fence), shape, outside=True)
        for area in self.no_go:
            box, touched = _touched_in_box(frame.to_cells(area), shape)
            cells[box] |= touched
        return cells

    def without_those_under(
        self, bodies: list[np.ndarray], frame: Frame, shape: tuple[int, ...]
    ) -> "KeepOut":
        """What stays forbidden to a robot that has to leave: all that it does not stand on.

        `bodies` are polygons in the cells of the grid.
        """
        under = np.zeros(shape, dtype=bool)
        for body in bodies:
            box, touched = _touched_in_box(body, shape)
            under[box] |= touched
        rows, columns = box = bounding_box(under)
        under, corner = under[box], frame.shifted(columns.start, rows.start)

        def is_clear_of(part: KeepOut) -> bool:
            return not (part.cells(corner, under.shape) & under).any()

        return KeepOut(
            self.mask if is_clear_of(KeepOut(mask=self.mask)) else None,
            tuple(area for area in self.no_go if is_clear_of(KeepOut(no_go=(area,)))),
            self.fence if is_clear_of(KeepOut(fence=self.fence)) else None,
        )


def _touched_in_box(polygon: np.ndarray, shape: tuple[int, ...]) -> tuple[Box, np.ndarray]:
    """A box of the grid that holds the polygon, and the cells in it that the polygon touches."""
    size = np.array(shape[::-1])
    left, low = nearest_cell((polygon.min(axis=0) - 1).clip(0, size))
    right, high = nearest_cell((polygon.max(axis=0) + 2).clip(0, size))
    box = np.s_[low:high, left:right]
    if left == right or low == high:
        return box, np.zeros((high - low, right - left), dtype=bool)
    return box, cells_touched(polygon - (left, low), (high - low, right - left))
