"""Chooses what the demo shows on any map: a far goal, and the pace of the replay."""

import numpy as np
from scipy import ndimage

from ..model.geometry import XY
from ..model.gridmap import GridMap
from ..planning.planner import Planner

REPLAY_TIME = 6.0  # seconds for a search that expands every node


def places_in_reach(grid_map: GridMap, start: XY) -> np.ndarray:
    """The centre of each cell to which the default robot can drive; at least the start."""
    cspace = Planner(grid_map).cspace
    regions, count = ndimage.label(cspace.traversable)
    if not count:
        return np.array([start])
    rows, columns = np.nonzero(regions)
    places = cspace.frame.to_metres(np.column_stack([columns, rows]))
    labels = regions[rows, columns]
    return places[labels == labels[np.hypot(*(places - start).T).argmin()]]


def farthest(places: np.ndarray, start: XY) -> XY:
    x, y = places[np.hypot(*(places - start).T).argmax()].tolist()
    return x, y
