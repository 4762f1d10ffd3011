"""Parts of a large map, so that a small job costs what its own surroundings do."""

import math
from collections.abc import Iterator

import numpy as np

from .configuration_space import ConfigurationSpace
from .masks import widened

GROWTH = 3  # the factor by which the margin grows from one window to the next
LARGEST_SHARE = 0.5  # of the map's cells; a larger window saves too little


def windows_round(
    cspace: ConfigurationSpace, places: np.ndarray, margin: float
) -> Iterator[ConfigurationSpace]:
    """Ever larger windows that hold the places and a margin, in metres. The last is the map."""
    cells = cspace.grid_map.cells
    points = cspace.grid_map.frame.to_cells(places).clip(0, np.array(cells.shape[::-1]) - 1)
    (left, low), (right, high) = points.min(axis=0), points.max(axis=0)
    box = np.s_[int(low) : int(high) + 2, int(left) : int(right) + 2]
    spare = math.ceil(margin / cspace.resolution) + cspace.rim_width
    while cells[window := widened(box, spare, cells.shape)].size <= LARGEST_SHARE * cells.size:
        yield cspace.window(window)
        spare *= GROWTH
    yield cspace


def settles_reach(window: ConfigurationSpace, region: int, cells: tuple[np.ndarray, ...]) -> bool:
    """Whether the window alone tells which of some cells can be reached from one of its regions.

    The cells are given as rows and columns. Two of the window's regions may be joined farther
    out, but only if both run into its rim.
    """
    leaving = np.unique(window.regions[window.rim()])
    if region not in leaving:
        return True
    others = np.setdiff1d(window.regions[cells], [0, region])
    return not np.isin(others, leaving).any()
