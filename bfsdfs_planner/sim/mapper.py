"""Builds a map from the simulated robot's scans, in place of SLAM."""

import math

import numpy as np

from .._kernels import Sight, mark_sight
from ..cspace.masks import bounding_box
from ..model.geometry import Point
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap
from ..settings import Settings

STRIDE = 0.1  # metres that the robot moves between the scans that are drawn
PERIOD = 1.0  # seconds between maps


class Mapper:
    """It knows the true pose, so its walls are sharp. Like slam_toolbox's, its maps end where
    the scans do, and so they grow and their origin moves.
    """

    def __init__(self, truth: GridMap, scan_range: float) -> None:
        self._frame = truth.frame.shifted(-1, -1)
        is_free = (truth.cells >= FREE) & (truth.cells < Settings().occupied_threshold)
        self._cells = np.pad(is_free * np.uint8(Sight.FREE_CELL), 1)
        self.seen = np.zeros(self._cells.shape, dtype=bool)
        reach = scan_range / truth.resolution
        bearings = np.linspace(0, math.tau, math.ceil(math.tau * reach), endpoint=False)
        self._fan = reach * np.column_stack([np.cos(bearings), np.sin(bearings)])
        self._looked_from = (math.inf, math.inf)
        self._drawn_at = -math.inf
        self._last: tuple[int, GridMap] | None = None  # with the count of cells that it shows

    def update(self, pose: Point, time: float) -> GridMap | None:
        """Take in the view from a pose, and return the map if one is due."""
        self.look(pose)
        if time - self._drawn_at < PERIOD - 1e-9:
            return None
        self._drawn_at, cells_seen = time, int(np.count_nonzero(self.seen))
        if self._last is None or self._last[0] != cells_seen:
            self._last = cells_seen, self.grid_map()
        return self._last[1]

    def look(self, pose: Point) -> None:
        if math.dist(pose[:2], self._looked_from) >= STRIDE:
            self._looked_from = (pose[0], pose[1])
            eye = self._frame.to_cells(pose[:2])
            mark_sight(self._cells, self.seen, eye, eye + self._fan)

    def grid_map(self) -> GridMap:
        box = bounding_box(self.seen)
        known = np.where(self._cells[box] == Sight.FREE_CELL, np.int8(FREE), np.int8(OCCUPIED))
        frame = self._frame.shifted(box[1].start, box[0].start)
        cells = np.where(self.seen[box], known, np.int8(UNKNOWN))
        return GridMap(cells, frame.resolution, frame.origin)
