"""The floor of a building as it would be without the furniture that stands free in it."""

import numpy as np
from scipy import ndimage

EIGHT_WAYS = np.ones((3, 3), dtype=bool)

# Metres. An island shorter than the first is a leg or a bin. Up to the second, it is a piece of
# furniture unless it is as thin as a wall.
SMALL_ISLAND = 0.75
LARGE_ISLAND = 3.0
THICKEST_WALL = 0.35
MOSTLY_THICK = 0.65  # of a piece of furniture


def without_clutter(free: np.ndarray, resolution: float) -> np.ndarray:
    """The free cells, and those of each island that is no wall. The grid's rim must be blocked."""
    islands, count = ndimage.label(~free, EIGHT_WAYS)
    is_floor = np.ones(count + 1, dtype=bool)
    for number, window in enumerate(ndimage.find_objects(islands), start=1):
        span = max(side.stop - side.start for side in window) * resolution
        if span > LARGE_ISLAND:
            is_floor[number] = False
        elif span > SMALL_ISLAND:
            is_floor[number] = not _is_like_a_wall(islands[window] == number, resolution)
    is_floor[islands[0, 0]] = False
    return is_floor[islands]


def _is_like_a_wall(island: np.ndarray, resolution: float) -> bool:
    """Whether much of the island is thin. A wall may have a cupboard standing against it."""
    solid = np.pad(ndimage.binary_fill_holes(island), 1)
    side = int(THICKEST_WALL / resolution) + 1
    thick = ndimage.grey_opening(solid, side, mode="constant")
    return bool(np.count_nonzero(thick) < MOSTLY_THICK * np.count_nonzero(solid))
