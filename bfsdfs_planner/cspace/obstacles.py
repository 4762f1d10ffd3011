"""Which cells of a map are obstacles, and which cells of a keep-out mask are forbidden."""

import numpy as np

from ..model.gridmap import OCCUPIED, GridMap
from ..settings import Settings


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
