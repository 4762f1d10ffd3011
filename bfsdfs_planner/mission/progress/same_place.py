"""Whether saved progress belongs to the map that the robot has now."""

import numpy as np
from scipy import ndimage

from ...model.gridmap import FREE, GridMap, project
from ..coverage_map import WALL_SLACK

MAY_DIFFER = 0.1  # of the walls or the floor, before a map counts as another one


def is_same_place(saved: GridMap, grid_map: GridMap, threshold: int) -> bool:
    """Whether the walls agree wherever the saved map knew the floor. The map may have grown."""

    def carried(mask: np.ndarray) -> np.ndarray:
        return project(mask, grid_map.frame, saved.frame, saved.cells.shape, grow=True)

    def near(mask: np.ndarray) -> np.ndarray:
        return ndimage.maximum_filter(mask, 2 * round(WALL_SLACK / saved.resolution) + 1)

    was_wall = saved.cells >= threshold
    was_floor = (saved.cells >= FREE) & ~was_wall
    is_wall = carried(grid_map.cells >= threshold)
    is_floor = carried((grid_map.cells >= FREE) & (grid_map.cells < threshold))
    faces = was_wall & ndimage.binary_dilation(was_floor)
    gone = faces & ~near(is_wall)
    new = is_wall & ndimage.binary_dilation(~is_wall) & was_floor & ~near(was_wall)
    lost_floor = was_floor & ~near(is_floor)
    walls_agree = gone.sum() + new.sum() <= MAY_DIFFER * faces.sum()
    return bool(walls_agree and lost_floor.sum() <= MAY_DIFFER * was_floor.sum())
