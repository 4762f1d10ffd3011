"""The map as a mission knows it: with the obstacles that it has run into."""

import numpy as np

from ..model.geometry import Point, placed
from ..model.gridmap import OCCUPIED, GridMap
from ..planning.request import World
from .job import cells_under

RANGE = 1.5  # metres round a blocked robot in which scan points are looked at
STRANGE = 0.075  # metres; a point nearer than this to a mapped wall is that wall


class Obstacles:
    def __init__(self, world: World) -> None:
        self._points = np.empty((0, 2))
        self.set_world(world)

    def __bool__(self) -> bool:
        return bool(len(self._points))

    def set_world(self, world: World) -> None:
        self.mapped = self.world = world
        if self:
            grid = world.grid_map
            cells = grid.cells.copy()
            cells[cells_under(grid, self._points)] = OCCUPIED
            self.world = World(
                GridMap(cells, grid.resolution, grid.origin), world.frame, world.keepout
            )

    def clear(self) -> None:
        self._points = np.empty((0, 2))
        self.set_world(self.mapped)

    def mark_seen(self, scan: np.ndarray, pose: Point, threshold: int) -> None:
        """Add the scan's points near the robot that the map doesn't explain."""
        grid = self.mapped.grid_map
        ring = [(x, y) for x in (-STRANGE, 0, STRANGE) for y in (-STRANGE, 0, STRANGE)]
        near = scan[np.hypot(*(scan - pose[:2]).T) < RANGE]
        strange = [p for p in near if (grid.cells[cells_under(grid, p + ring)] < threshold).all()]
        self._add(np.reshape(strange, (-1, 2)))

    def mark_ahead(self, pose: Point, distance: float) -> None:
        """For when the robot can't get on, and the scan doesn't say why."""
        self._add(placed(pose, [(distance, aside) for aside in np.linspace(-0.1, 0.1, 11)]))

    def _add(self, points: np.ndarray) -> None:
        self._points = np.vstack([self._points, points])
        self.set_world(self.mapped)
