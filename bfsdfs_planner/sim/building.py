"""The solid things in the simulated world: the map's walls, and boxes that the map lacks."""

import numpy as np

from ..control.poses import compose, inverse
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.paths import can_see
from ..model.geometry import XY, Point, fill_polygon, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap
from ..settings import Settings

ROOMIEST = 0.5  # metres; clearances are exact up to here, or up to the robot's radius


class Building:
    """Unknown cells and the map's edge are solid too. Everything is in metres."""

    def __init__(self, grid_map: GridMap, boxes: np.ndarray, robot_radius: float) -> None:
        self.grid_map, cells = grid_map, grid_map.cells.copy()
        for (left, low), (right, high) in boxes:
            corners = [(left, low), (right, low), (right, high), (left, high)]
            cells[fill_polygon(grid_map.frame.to_cells(corners), cells.shape)] = OCCUPIED
        resolution = grid_map.resolution
        reach = max(robot_radius, min(ROOMIEST, 100 * resolution))
        cspace = ConfigurationSpace(
            GridMap(cells, resolution, grid_map.origin),
            Settings(robot_radius=reach, safety_margin=0),
            None,
        )
        self._frame, self._checker = cspace.frame, cspace.checker
        self._field = cspace.field
        self._to_grid = inverse(cspace.frame.origin)

    def clearance_at(self, point: Point) -> float:
        return self._checker.clearance_at(*self._cell(point)) * self._frame.resolution

    def count_solid(self, points: np.ndarray) -> int:
        """How many of the points lie in something solid."""
        cells = nearest_cell(self._frame.to_cells(points))[:, ::-1]
        rows, columns = cells.clip(0, np.array(self._field.shape) - 1).T
        return int(np.count_nonzero(self._field[rows, columns] == 0))

    def is_passable(self, start: Point, end: Point) -> bool:
        """Whether a straight line crosses nothing solid."""
        return self._checker.is_clear(self._cell(start), self._cell(end), 0)

    def is_in_sight(self, eye: Point, target: Point) -> bool:
        return can_see(self._checker, self._cell(eye), self._cell(target))

    def ranges(self, eye: Point, directions: np.ndarray, reach: float) -> np.ndarray:
        """How far rays go; infinite where they hit nothing within reach."""
        ends = self._frame.to_cells(reach * directions + eye[:2])
        shares = self._checker.cast_rays(self._cell(eye), ends)
        return np.where(shares < 1, shares * reach, np.inf)

    def _cell(self, point: Point) -> XY:
        x, y, _ = compose(self._to_grid, (point[0], point[1], 0.0))
        return x / self._frame.resolution - 0.5, y / self._frame.resolution - 0.5
