"""A map with the points that it suggests, and the part of a map that a picture should show."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..model.geometry import XY
from ..model.gridmap import FREE, INSCRIBED, UNKNOWN, GridMap

THINNEST_FLOOR = 0.15  # metres; a single ray through a window is thinner
SPECK_AREA = 1.0  # m²; a patch of floor is a speck if it is below both this and SPECK_SHARE
SPECK_SHARE = 0.05  # of the largest patch
MARGIN = 1.0  # metres beyond the floor, for its walls and the furniture along them
LEAST_MARGIN = 3  # cells


@dataclass(frozen=True)
class Scene:
    grid_map: GridMap
    start: XY | None = None
    goal: XY | None = None
    target: XY | None = None
    is_text_grid: bool = False  # its author placed the points, so they hold for coverage too
    files: tuple[Path, ...] = ()  # that it was read from

    def some_start(self) -> XY:
        """The start, or else the free point that is farthest from everything blocked."""
        if self.start:
            return self.start
        room = ndimage.distance_transform_cdt(np.pad(self.grid_map.cells == FREE, 1))
        row, column = np.unravel_index(room.argmax(), room.shape)
        x, y = self.grid_map.frame.to_metres((column - 1, row - 1)).tolist()
        return x, y


def cells_to_show(grid_map: GridMap) -> np.ndarray:
    """The known cells on and round the floor, without the far specks and rays that SLAM leaves.

    Of a map with no floor, all its known cells; of one with none of those either, all its cells.
    """
    known = grid_map.cells != UNKNOWN
    block = max(round(THINNEST_FLOOR / grid_map.resolution), 1)
    floor = _whole_blocks(known & (grid_map.cells < INSCRIBED), block)
    if not floor.any():
        return known if known.any() else ~known

    patches, _ = ndimage.label(floor)
    areas = np.bincount(patches[floor]) * (block * grid_map.resolution) ** 2
    is_kept = areas >= min(SPECK_AREA, SPECK_SHARE * areas.max())
    kept = is_kept[patches]

    margin = max(round(MARGIN / grid_map.resolution), LEAST_MARGIN)
    rows = _span(kept.any(axis=1), block, margin)
    columns = _span(kept.any(axis=0), block, margin)
    shown = np.zeros_like(known)
    shown[rows, columns] = known[rows, columns]
    return shown


def _whole_blocks(mask: np.ndarray, block: int) -> np.ndarray:
    """For each square of `block` cells a side, whether the mask fills it."""
    rows, columns = mask.shape[0] // block, mask.shape[1] // block
    squares = mask[: rows * block, : columns * block].reshape(rows, block, columns, block)
    return np.asarray(squares.all(axis=(1, 3)))


def _span(has_floor: np.ndarray, block: int, margin: int) -> slice:
    """The cells along one axis, from the first block with floor to the last, and the margin."""
    first, last = np.flatnonzero(has_floor)[[0, -1]]
    return slice(max(first * block - margin, 0), (last + 1) * block + margin)
