"""Grids from topics, as they are sent."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from ...errors import InvalidMap
from ...model.gridmap import OCCUPIED, GridMap
from ..messages import cells_of, frame_of, from_grid
from ..runtime import LATCHED


class FramedGrid(NamedTuple):
    grid_map: GridMap
    frame: str


class GridTopic:
    """The last good grid on a topic, with the patches on its `_updates` topic applied.

    `on_change` is called only when the grid really differs.
    """

    def __init__(self, node: Node, topic: str, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self.heard = 0  # how many grids have come, whether or not they differed
        self.problem = ""  # why the last message was refused
        self._as_sent: FramedGrid | None = None
        self._as_occupancy: FramedGrid | None = None
        self._unchecked: FramedGrid | None = None  # a newer one that a subclass holds back
        self._awaited_copy: tuple[object, ...] = ()
        # No one QoS does both: a latched subscription gets nothing from a volatile publisher,
        # and a volatile one misses what was latched before it began.
        for is_latched in (True, False):
            on_grid, qos = partial(self._on_grid, is_latched), LATCHED if is_latched else 1
            self.topic = node.create_subscription(OccupancyGrid, topic, on_grid, qos).topic_name
        node.create_subscription(OccupancyGridUpdate, self.topic + "_updates", self._on_update, 100)

    @property
    def latest(self) -> FramedGrid | None:
        return self._as_occupancy

    def _on_grid(self, is_latched: bool, message: OccupancyGrid) -> None:
        """The other subscription's copy may come after a patch, and must not undo it."""
        content = (message.header, message.info, hash(message.data.tobytes()))
        if self._awaited_copy == (is_latched, content):
            self._awaited_copy = ()
            return
        self._awaited_copy = (not is_latched, content)
        self.heard += 1
        try:
            grid = FramedGrid(from_grid(message), frame_of(message) or "map")
        except InvalidMap as error:
            self._refuse(error)
            return
        self._on_new_grid(grid)

    def _on_new_grid(self, grid: FramedGrid) -> None:
        self._accept(grid)

    def _on_update(self, update: OccupancyGridUpdate) -> None:
        grid = self._unchecked or self._as_sent
        if not (grid and update.width and update.height):
            return
        try:
            patched = FramedGrid(_patched(grid.grid_map, update), grid.frame)
        except InvalidMap as error:
            self._refuse(error)
            return
        if self._unchecked:
            self._unchecked = patched
        else:
            self._accept(patched)

    def _accept(self, grid: FramedGrid) -> None:
        is_new = grid != self._as_sent
        if is_new:
            self._as_sent, self._as_occupancy = grid, _as_occupancy(grid)
        self.problem, self._unchecked = "", None
        if is_new:
            self._on_change()

    def _refuse(self, error: InvalidMap) -> None:
        problem = f"refused a message on {self.topic}: {error}"
        if problem != self.problem:
            self._node.get_logger().error(problem, throttle_duration_sec=1)
        self.problem = problem


def _as_occupancy(grid: FramedGrid) -> FramedGrid:
    """OccupancyGrid's own definition marks a wall with 1, where Nav2 and SLAM use 100."""
    cells = grid.grid_map.cells
    if cells.max() != 1:
        return grid
    walls_at_100 = np.where(cells == 1, np.int8(OCCUPIED), cells)
    return FramedGrid(with_cells(grid.grid_map, walls_at_100), grid.frame)


def with_cells(grid_map: GridMap, cells: np.ndarray) -> GridMap:
    return GridMap(cells, grid_map.resolution, grid_map.origin)


def _patched(grid_map: GridMap, update: OccupancyGridUpdate) -> GridMap:
    patch, cells = cells_of(update.data, update.width, update.height), grid_map.cells.copy()
    window = cells[update.y : update.y + update.height, update.x : update.x + update.width]
    if min(update.x, update.y) < 0 or window.shape != patch.shape:
        raise InvalidMap("the update reaches outside the map")
    window[:] = patch
    return with_cells(grid_map, cells)
