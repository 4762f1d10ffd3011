"""Maps to plan on, from topics."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import GetParameters
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, NodeNameNonExistentError

from ...errors import InvalidMap
from ...maps.served import lost_unknown_cells
from ...model.gridmap import OCCUPIED, UNKNOWN, GridMap
from ...planning.replanner import Waiting
from ...planning.request import World
from .frames import Frames
from .grid_topic import FramedGrid, GridTopic, with_cells

MASK_TOPIC = "keepout_filter_mask"
RETRY_PERIOD = 2.0  # seconds between checks of a refused map, whose file may have been mended

POLL_PERIOD = 0.02  # seconds
ANSWER_WITHIN = 3.0  # seconds; a node need not offer its parameters at all
UNDISCOVERED = "_NODE_NAME_UNKNOWN_"  # a message can arrive before the name of its sender


class GridInput(GridTopic):
    """A grid from Nav2's map_server is first checked against its file.

    It gets back the unknown cells that map_server turned into floor. `is_costmap` tells what the
    grid is; by default the node's `map_type` parameter does.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        on_change: Callable[[], None],
        is_costmap: Callable[[], bool] | None = None,
    ) -> None:
        super().__init__(node, topic, on_change)
        self._is_mask = topic == MASK_TOPIC
        self._is_costmap = is_costmap or self._map_type_is_costmap
        self.restored: GridMap | None = None  # occupied where an unknown cell was given back
        self._refused: FramedGrid | None = None
        self._source = MapSource(node, self.topic, self._check)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = node.create_timer(RETRY_PERIOD, self._source.ask, clock=steady)
        self._retry.cancel()

    @property
    def latest(self) -> FramedGrid | None:
        return self._as_sent if self._is_costmap() else self._as_occupancy

    @property
    def is_holding_back(self) -> bool:
        """Whether a grid has come that is not checked yet, or that failed its check."""
        return self._unchecked is not None

    def _map_type_is_costmap(self) -> bool:
        if self._is_mask or not self._node.has_parameter("map_type"):
            return False
        return bool(self._node.get_parameter("map_type").value == "costmap")

    def _on_new_grid(self, grid: FramedGrid) -> None:
        if self._is_mask:  # unknown cells forbid nothing, and a refused mask would forbid less
            self._accept(grid)
        else:
            self._unchecked = grid
            self._source.ask()

    def _check(self, yaml_files: list[str]) -> None:
        if (grid := self._unchecked) is None:
            return
        if grid is self._refused and not yaml_files:
            return  # its map_server has gone, which does not make the grid right
        grid_map = grid.grid_map
        try:
            lost = lost_unknown_cells(grid_map, yaml_files)
        except InvalidMap as error:
            self._refused = grid
            self._refuse(error)
            self._retry.reset()
            return
        self._retry.cancel()
        self.restored = None
        if lost.any():
            self._node.get_logger().warning(
                f"map_server sent {lost.sum():,} unexplored cells on {self.topic} as floor; they "
                "stay unknown here. For other nodes, set free_thresh to 0.196 in the map's YAML, "
                "and use a PGM or PNG in which unexplored space is grey 205"
            )
            self.restored = with_cells(grid_map, lost * np.int8(OCCUPIED))
            grid_map = with_cells(grid_map, np.where(lost, np.int8(UNKNOWN), grid_map.cells))
        self._accept(FramedGrid(grid_map, grid.frame))


def world_of(grid: GridInput, mask: GridInput, frames: Frames) -> World:
    """The map, with the keep-out mask brought into its frame."""
    world, keepout = grid.latest, mask.latest
    if world is None:
        cause = f"; {grid.problem}" if grid.problem else ""
        raise Waiting(f"waiting for a map on {grid.topic}{cause}")
    if keepout is None:
        return World(*world)
    cells = keepout.grid_map
    if keepout.frame != world.frame:
        cells = GridMap(
            cells.cells,
            cells.resolution,
            frames.transform(cells.origin, keepout.frame, world.frame),
        )
    return World(world.grid_map, world.frame, cells)


class MapSource:
    """Asks the topic's publishers for their `yaml_filename` parameter, without blocking.

    `on_answer` gets one file name for each map_server, which is empty if it names none.
    Publishers that turn out to be something else, such as SLAM, are asked only once.
    """

    def __init__(self, node: Node, topic: str, on_answer: Callable[[list[str]], None]) -> None:
        self._node, self._topic, self._on_answer = node, topic, on_answer
        self._other_publishers: set[bytes] = set()
        self._clients: dict[str, Any] = {}
        self._requests: dict[str, Any] = {}  # futures, by the name of the node that was asked
        self._deadline = 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self._timer.cancel()

    def ask(self) -> None:
        if self._timer.is_canceled():
            self._deadline = time.monotonic() + ANSWER_WITHIN
            self._timer.reset()
            self._poll()

    def _poll(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        unchecked = [p for p in publishers if bytes(p.endpoint_gid) not in self._other_publishers]
        answers = [self._answer_of(publisher) for publisher in unchecked]
        if (None in answers or not publishers) and time.monotonic() < self._deadline:
            return
        self._timer.cancel()
        for client in self._clients.values():
            self._node.destroy_client(client)
        self._clients, self._requests = {}, {}
        files = []
        for publisher, answer in zip(unchecked, answers, strict=True):
            file = answer.values[0].string_value if answer and answer.values else ""
            if file or self._loads_maps(publisher):
                files.append(file)
            else:
                self._other_publishers.add(bytes(publisher.endpoint_gid))
        self._on_answer(files)

    def _answer_of(self, publisher: Any) -> GetParameters.Response | None:
        """Send the request as soon as that is possible; None until the answer is there."""
        if publisher.node_name == UNDISCOVERED:
            return None
        name = f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}"
        if name not in self._clients:
            self._clients[name] = self._node.create_client(GetParameters, f"{name}/get_parameters")
        if name not in self._requests:
            if not self._clients[name].service_is_ready():
                return None
            request = GetParameters.Request(names=["yaml_filename"])
            self._requests[name] = self._clients[name].call_async(request)
        return self._requests[name].result()

    def _loads_maps(self, publisher: Any) -> bool:
        if publisher.node_name == UNDISCOVERED:
            return False
        try:
            services = self._node.get_service_names_and_types_by_node(
                publisher.node_name, publisher.node_namespace
            )
        except NodeNameNonExistentError:  # it has just left
            return False
        return any("nav2_msgs/srv/LoadMap" in types for _, types in services)
