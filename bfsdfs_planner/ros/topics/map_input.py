"""Maps from topics."""

from collections.abc import Callable
from functools import partial

from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from ...errors import InvalidMap
from ...model.gridmap import GridMap
from ...planning.replanner import Waiting
from ...planning.request import World
from ..messages.convert import cells_of, frame_of, from_grid
from ..runtime import LATCHED
from .frames import Frames


class GridInput:
    """The last good grid on a topic, with the patches on its `_updates` topic applied.

    `on_change` is called only when the grid really differs.
    """

    def __init__(self, node: Node, topic: str, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self.latest: World | None = None
        self.problem = ""  # why the last message was refused
        self._awaited_copy: tuple[object, ...] = ()
        # No one QoS does both: a latched subscription gets nothing from a volatile publisher,
        # and a volatile one misses what was latched before it began.
        for is_latched in (True, False):
            on_grid, qos = partial(self._on_grid, is_latched), LATCHED if is_latched else 1
            self.topic = node.create_subscription(OccupancyGrid, topic, on_grid, qos).topic_name
        node.create_subscription(OccupancyGridUpdate, self.topic + "_updates", self._on_update, 100)

    def _on_grid(self, is_latched: bool, message: OccupancyGrid) -> None:
        """The other subscription's copy may come after a patch, and must not undo it."""
        content = (message.header, message.info, hash(message.data.tobytes()))
        if self._awaited_copy == (is_latched, content):
            self._awaited_copy = ()
            return
        self._awaited_copy = (not is_latched, content)
        self._accept(lambda: World(from_grid(message), frame_of(message) or "map"))

    def _on_update(self, update: OccupancyGridUpdate) -> None:
        if (world := self.latest) and update.width and update.height:
            self._accept(lambda: World(_patched(world.grid_map, update), world.frame))

    def _accept(self, read: Callable[[], World]) -> None:
        try:
            world = read()
        except InvalidMap as error:
            self.problem = f"refused a message on {self.topic}: {error}"
            self._node.get_logger().error(self.problem, throttle_duration_sec=1)
            return
        self.problem = ""
        if world != self.latest:
            self.latest = world
            self._on_change()


def _patched(grid_map: GridMap, update: OccupancyGridUpdate) -> GridMap:
    patch, cells = cells_of(update.data, update.width, update.height), grid_map.cells.copy()
    window = cells[update.y : update.y + update.height, update.x : update.x + update.width]
    if min(update.x, update.y) < 0 or window.shape != patch.shape:
        raise InvalidMap("the update reaches outside the map")
    window[:] = patch
    return GridMap(cells, grid_map.resolution, grid_map.origin)


def world_of(grid: GridInput, mask: GridInput, frames: Frames) -> World:
    """The map, with the keep-out mask brought into its frame."""
    world, keepout = grid.latest, mask.latest
    if world is None:
        raise Waiting(f"waiting for a map on {grid.topic}")
    if keepout is None:
        return world
    cells = keepout.grid_map
    if keepout.frame != world.frame:
        cells = GridMap(
            cells.cells, cells.resolution, frames.bring(cells.origin, keepout.frame, world.frame)
        )
    return World(world.grid_map, world.frame, cells)
