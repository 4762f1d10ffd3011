"""The rooms in RViz: a tint for each floor and its name. They are asked of the planner node."""

import json
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from ...errors import InvalidSetting
from ...model.gridmap import GridMap
from ...model.room import Room, picked
from ...rooms.layout import RoomLayout
from ...support import colours
from ..runtime import LATCHED
from .layout import Layout
from .markers import delete_all, marker, text

ASK_PERIOD = 1.0  # seconds; an edit of the rooms file shows this soon
LOST_AFTER = 30.0  # seconds without an answer
MOST_ROWS = 300  # of a tinted floor; a larger map is thinned, as each triangle costs RViz time
TINT = 0.4  # opacity


@dataclass(frozen=True)
class ShownRooms:
    rooms: tuple[Room, ...] = ()
    picked: tuple[str, ...] = ()  # as the rooms themselves spell their names
    by_room: bool = False

    @staticmethod
    def from_json(answer: str) -> "ShownRooms":
        fields = json.loads(answer)
        rooms = tuple(Room.of(**room) for room in fields["rooms"])
        try:
            names = tuple(rooms[place].name for place in picked(rooms, fields["picked"]))
        except InvalidSetting:  # the caption says so, and the menu can put it right
            names = ()
        return ShownRooms(rooms, names, fields["by_room"])


class RoomDisplay:
    """`shown` is the planner's latest answer."""

    def __init__(self, node: Node) -> None:
        self.shown = ShownRooms()
        self._client = node.create_client(Trigger, "bfsdfs_planner/rooms")
        self._markers = node.create_publisher(MarkerArray, "~/rooms", LATCHED)
        self._ask_at = 0.0
        self._drawn: tuple[object, ...] = ()

    def refresh(self) -> None:
        self._ask_at = 0.0

    def draw(self, header: Header, grid_map: GridMap, layout: Layout, is_coverage: bool) -> None:
        """Under a search, the rooms have only their names, and only those that a person gave."""
        if time.monotonic() >= self._ask_at and self._client.service_is_ready():
            self._ask_at = time.monotonic() + LOST_AFTER
            self._client.call_async(Trigger.Request()).add_done_callback(self._on_answer)
        if self._drawn != (drawn := (header, layout, self.shown, is_coverage)):
            self._drawn = drawn
            self._markers.publish(markers(header, grid_map, layout, self.shown, is_coverage))

    def _on_answer(self, done: Any) -> None:
        answer, self._ask_at = done.result(), time.monotonic() + ASK_PERIOD
        self.shown = ShownRooms.from_json(answer.message) if answer.success else ShownRooms()


def markers(
    header: Header, grid_map: GridMap, layout: Layout, shown: ShownRooms, is_coverage: bool
) -> MarkerArray:
    made = [delete_all(header)]
    if shown.rooms:
        rooms = RoomLayout.of(grid_map, shown.rooms)
        height = layout.line * float(np.interp(len(shown.rooms), (8, 60), (0.7, 0.45)))
        for name, place in rooms.places.items():
            order = f"{shown.picked.index(name) + 1}. " if name in shown.picked else ""
            if is_coverage or not name.removeprefix("room_").isdigit():
                made.append(text(header, "names", colours.TEXT, place, height, order + name))
        if is_coverage:
            made += _floors(header, rooms.tints())
    for index, each in enumerate(made):
        each.id = index
    return MarkerArray(markers=made)


def _floors(header: Header, tints: GridMap) -> list[Marker]:
    step = -(-max(tints.cells.shape) // MOST_ROWS)
    cells, made = tints.cells[step // 2 :: step, step // 2 :: step], []
    for number in np.unique(cells[cells > 0]).tolist():
        floor = marker(header, "floors", Marker.TRIANGLE_LIST, colours.ROOMS[number - 1], 1.0)
        floor.color.a = TINT
        rows, ends = np.nonzero(np.diff(cells == number, axis=1, prepend=False, append=False))
        left, right, low, high = ends[::2], ends[1::2], rows[::2], rows[::2] + 1
        triangles = [
            (left, low),
            (right, low),
            (right, high),
            (left, low),
            (right, high),
            (left, high),
        ]
        corners = np.transpose(triangles, (2, 0, 1)).reshape(-1, 2) * step - 0.5
        floor.points = [
            Point(x=x, y=y, z=-0.01) for x, y in tints.frame.to_metres(corners).tolist()
        ]
        made.append(floor)
    return made
