"""The map's walls round the robot, prepared for comparing scans with them."""

import math
from functools import cached_property

import numpy as np

from .._kernels import (
    CollisionChecker,
    clearance_field,
    label_regions,
    normal_equations,
    wall_distances,
)
from ..model.geometry import XY, Pose, placed
from ..model.gridmap import UNKNOWN, GridMap
from .poses import compose, inverse

REACH = 6.0  # metres from the robot within which walls are compared
SPARE = 3.0  # metres that the robot may move before the window has to follow
FURNITURE = 2.5  # metres; what stands free and is no longer than this may well be moved
PULL_RANGE = 0.6  # metres from a wall within which the distance to it is known


class Walls:
    """A window of the map, so that the cost does not grow with the map.

    An echo may come from any edge of the free floor, because a map often has a wall as unknown.
    But only an occupied cell has to give one.
    """

    def __init__(self, grid_map: GridMap, occupied_threshold: int, centre: Pose) -> None:
        self._centre, self.resolution = centre, grid_map.resolution
        half = math.ceil((REACH + SPARE) / self.resolution) + 2
        column, row = (int(value) for value in grid_map.frame.to_cells(centre[:2]))
        cells = _window(grid_map.cells, column - half, row - half, 2 * half + 1)
        self._to_window = inverse(grid_map.frame.shifted(column - half, row - half).origin)

        occupied = cells >= occupied_threshold
        free = ~occupied & (cells != UNKNOWN)
        cap = min(math.ceil(PULL_RANGE / self.resolution) + 1, 127)
        squared = np.where(free, _squared_distances(free, cap), _squared_distances(~free, cap))
        halves = np.where(free, np.float32(0.5), np.float32(-0.5))
        self._field = np.sqrt(squared.astype(np.float32)) * halves
        self._checker = CollisionChecker(_squared_distances(~occupied, 1), 0)
        self._occupied, self._free, self.has_any = occupied, free, bool(occupied.any())

    @cached_property
    def _structure_checker(self) -> CollisionChecker:
        """For the building itself, without furniture, specks, or the lettering of a drawing."""
        solid = ~self._free
        widened = solid | np.roll(
            solid, 1, axis=1
        )  # so that cells that touch by a corner are joined
        things = label_regions(np.pad(widened[1:-1, 1:-1], 1)) * solid
        is_large = np.zeros(int(things.max()) + 1, dtype=bool)
        for places in np.indices(things.shape):  # the cells' rows, and then their columns
            is_reached = np.zeros((len(is_large), len(things)), dtype=bool)
            is_reached[things, places] = True
            is_large |= is_reached.sum(axis=1) * self.resolution > FURNITURE
        return CollisionChecker(_squared_distances(~(self._occupied & is_large[things]), 1), 0)

    def serves(self, pose: Pose) -> bool:
        return math.dist(pose[:2], self._centre[:2]) <= SPARE

    def distances(self, pose: Pose, points: np.ndarray) -> np.ndarray:
        """How far points in the robot's frame lie from the floor's edge; negative beyond it."""
        return wall_distances(self._field, points, self._in_cells(pose), self.resolution)

    def expected_ranges(
        self, pose: Pose, eye: XY, ends: np.ndarray, lengths: np.ndarray, furnished: bool = True
    ) -> np.ndarray:
        """Where rays in the robot's frame meet a wall before their ends; else infinity."""
        there, scale = self._in_cells(pose), 1 / self.resolution
        start = compose(there, (eye[0] * scale, eye[1] * scale, 0.0))[:2]
        checker = self._checker if furnished else self._structure_checker
        shares = checker.cast_rays(start, placed(there, ends * scale))
        ranges = shares * lengths
        ranges[(shares >= 1) | (ranges > REACH)] = np.inf
        return ranges

    def fit(self, pose: Pose, points: np.ndarray, depth: float, tolerance: float) -> np.ndarray:
        """The kernel's `normal_equations`."""
        there, yaw = self._in_cells(pose), -self._to_window[2]
        return normal_equations(self._field, points, there, self.resolution, yaw, depth, tolerance)

    def _in_cells(self, pose: Pose) -> Pose:
        x, y, yaw = compose(self._to_window, pose)
        return x / self.resolution - 0.5, y / self.resolution - 0.5, yaw


def _window(cells: np.ndarray, left: int, bottom: int, size: int) -> np.ndarray:
    """A square of the cells, unknown where it reaches past the map."""
    window = np.full((size, size), UNKNOWN, dtype=np.int8)
    part = cells[max(bottom, 0) : max(bottom + size, 0), max(left, 0) : max(left + size, 0)]
    row, column = max(-bottom, 0), max(-left, 0)
    if part.size:
        window[row : row + part.shape[0], column : column + part.shape[1]] = part
    return window


def _squared_distances(is_open: np.ndarray, cap: int) -> np.ndarray:
    """To the nearest cell that is not open, in half cells. The outermost ring is closed."""
    return clearance_field(np.pad(is_open[1:-1, 1:-1], 1), cap)
