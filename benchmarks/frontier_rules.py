"""Other ways to choose a frontier, for comparison. Both follow the rules that their peers give."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from bfsdfs_planner import GridMap
from bfsdfs_planner.exploration.known_space import KnownSpace
from bfsdfs_planner.model.geometry import XY, Point


def clusters(space: KnownSpace, least: float) -> list[np.ndarray]:
    """The cells of each connected frontier that is at least so many metres long."""
    labels, _ = ndimage.label(space.frontier, np.ones((3, 3)))
    rows, columns = np.nonzero(labels)
    owners = labels[rows, columns]
    cells = np.column_stack([columns, rows])[np.argsort(owners, kind="stable")]
    parts = np.split(cells, np.cumsum(np.bincount(owners)[1:-1]))
    return [part for part in parts if len(part) * space.resolution >= least]


class NearestFrontier:
    """Drive to the nearest frontier, and choose again as soon as it has been seen."""

    plans_through_unknown = False

    def __init__(self) -> None:
        self._given_up = [(1e6, 1e6)]

    def choose(self, space: KnownSpace, pose: Point) -> XY | None:
        cells = np.vstack([np.empty((0, 2), dtype=int), *clusters(space, 0.3)])[::3]
        cells = cells[cKDTree(self._given_up).query(space.frame.to_metres(cells))[0] > 0.5]
        edge = space.reachable & ~ndimage.binary_erosion(space.reachable)
        places = np.argwhere(edge)[:, ::-1]
        gaps, nearest = cKDTree(places).query(cells, distance_upper_bound=3 * space.clearance)
        cells, places = cells[np.isfinite(gaps)], places[nearest[np.isfinite(gaps)]]
        if not len(cells):
            return None
        best = space.distances(space.start, places).argmin()
        self._target = space.frame.to_metres(cells[best])
        return tuple(space.frame.to_metres(places[best]))

    def is_outdated(self, grid_map: GridMap, driven: float) -> bool:
        return grid_map.value_at(self._target) not in (None, -1)

    def give_up(self) -> None:
        self._given_up.append(tuple(self._target))


class ExploreLite:
    """m-explore-ros2's cost and parameters. Nav2 takes it to the centroid, through the unknown."""

    plans_through_unknown = True

    def __init__(self) -> None:
        self._given_up = [(1e6, 1e6)]

    def choose(self, space: KnownSpace, pose: Point) -> XY | None:
        best, least = None, np.inf
        for cells in clusters(space, 0.75):
            points = space.frame.to_metres(cells)
            centroid = points.mean(axis=0)
            if (np.abs(self._given_up - centroid).max(axis=1) < 5 * space.resolution).any():
                continue
            cost = 3 * np.hypot(*(points - pose[:2]).T).min() - len(cells)
            if cost < least:
                best, least = tuple(centroid), cost
        self._goal = best
        return best

    def is_outdated(self, grid_map: GridMap, driven: float) -> bool:
        return driven >= 0.3 / 0.15  # it chooses at 0.15 Hz, and the robot drives at 0.3 m/s

    def give_up(self) -> None:
        self._given_up.append(self._goal)
