"""A map together with the points that it suggests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..model.geometry import XY
from ..model.gridmap import FREE, GridMap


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
