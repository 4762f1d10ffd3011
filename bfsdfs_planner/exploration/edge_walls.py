"""Walls that the scanner has seen at the map's edge.

slam_toolbox rounds its map's size, which can cut the outermost wall off. The floor then runs up to
the edge, and looks like a way into the unknown.
"""

import numpy as np

from ..model.geometry import nearest_cell
from ..model.gridmap import GridMap
from ..support.copying import Mutable

SPACING = 0.05  # metres between the points that are kept


class EdgeWalls(Mutable):
    def __init__(self) -> None:
        self.points = np.empty((0, 2))

    def add(self, echoes: np.ndarray, grid_map: GridMap) -> None:
        """Keep the echoes that lie in the map's outermost cells, or in the next ones outside."""
        points = np.vstack([self.points, echoes])
        cells = nearest_cell(grid_map.frame.to_cells(points))
        last = np.array(grid_map.cells.shape[::-1]) - 1
        depth = np.minimum(cells, last - cells).min(axis=1)  # in cells; negative outside the map
        at_edge = points[np.abs(depth) <= 1]
        self.points = np.unique(np.round(at_edge / SPACING), axis=0) * SPACING
