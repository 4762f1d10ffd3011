"""The rooms, no-go areas, fence, dock and places in RViz. They are asked of the planner node."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import shapely.geometry
from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from ...errors import InvalidSetting
from ...model.floor_plan import FloorPlan
from ...model.geometry import XY
from ...model.gridmap import GridMap
from ...model.room import Room, picked
from ...rooms.layout import RoomLayout
from ...support import colours
from ..messages import Shape, marker_bytes, to_pose
from ..runtime import LATCHED
from .layout import Layout
from .markers import ball, delete_all, marker, text, triangles_of

ASK_PERIOD = 1.0  # seconds; an edit of the rooms file shows this soon
LOST_AFTER = 30.0  # seconds without an answer
FEW_ROOMS = 12  # of more, a room that is only numbered shows just its number
TINT = 0.4  # opacity
LINE_LEVEL = 0.16  # metres above the floor, and so over the plan


@dataclass(frozen=True)
class ShownRooms:
    floor_plan: FloorPlan = field(default_factory=FloorPlan)
    picked: tuple[str, ...] = ()  # as the rooms themselves spell their names
    by_room: bool = False

    @property
    def rooms(self) -> tuple[Room, ...]:
        return self.floor_plan.rooms

    def is_one_by_one(self, name: str) -> bool:
        """Whether a job would treat the room as one of its own, rather than as any floor."""
        return name in self.picked if self.picked else self.by_room

    @staticmethod
    def from_json(answer: str) -> "ShownRooms":
        fields = json.loads(answer)
        plan = FloorPlan.from_dict(fields)
        try:
            names = tuple(plan.rooms[place].name for place in picked(plan.rooms, fields["picked"]))
        except InvalidSetting:  # the caption says so, and the menu can put it right
            names = ()
        return ShownRooms(plan, names, fields["by_room"])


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
) -> bytes:
    """A MarkerArray."""
    made, floors = [delete_all(header)], []
    if shown.rooms:
        rooms = RoomLayout.of(grid_map, shown.rooms)
        height = layout.line * float(np.interp(len(shown.rooms), (8, 60), (0.7, 0.45)))
        for name, place in rooms.places.items():
            order = f"{shown.picked.index(name) + 1}. " if name in shown.picked else ""
            number = name.removeprefix("room_")
            label = number if number.isdigit() and len(shown.rooms) > FEW_ROOMS else name
            if is_coverage or not number.isdigit():
                made.append(text(header, "names", colours.TEXT, place, height, order + label))
        tinted = [room for room in shown.rooms if shown.is_one_by_one(room.name)]
        if is_coverage and any(room.name in rooms.places for room in tinted):
            floors.append(_floors(header, rooms, tinted))
    made += _areas(header, shown.floor_plan, layout) + _places(header, shown.floor_plan, layout)
    for index, each in enumerate(made):
        each.id = index
    return marker_bytes([*((each, None) for each in made), *floors])


def _areas(header: Header, plan: FloorPlan, layout: Layout) -> list[Marker]:
    """A no-go area is outlined and hatched. Widths follow the text's, to suit any map."""
    made, width = [], layout.line / 8
    for area in plan.no_go:
        shape = shapely.geometry.Polygon(area.polygon)
        made.append(_lines(header, "no-go", colours.GOAL, width, _sides(area.polygon)))
        if hatching := _hatching(shape, layout):  # RViz warns of a marker with no points
            made.append(_lines(header, "no-go", colours.GOAL, width / 3, hatching))
        x, y = shape.representative_point().coords[0]
        made.append(text(header, "no-go", colours.TEXT, (x, y), 0.55 * layout.line, area.name))
    if plan.fence:
        made.append(_lines(header, "fence", colours.REVERSE, width, _sides(plan.fence)))
    return made


def _places(header: Header, plan: FloorPlan, layout: Layout) -> list[Marker]:
    """Each is a dot with its name, and an arrow if it has a heading."""
    spots = [("places", colours.PERSON, place.name, place.at) for place in plan.places]
    if plan.dock:
        spots.append(("dock", colours.ZONE, "dock", plan.dock))
    made, size = [], layout.line / 2
    for group, colour, name, (x, y, *yaw) in spots:
        made.append(ball(header, group, colour, (x, y), size))
        made.append(text(header, group, colours.TEXT, (x, y - 1.3 * size), 1.1 * size, name))
        if yaw:
            arrow = marker(header, group, Marker.ARROW, colour, size / 3)
            arrow.pose, arrow.scale.x = to_pose(x, y, yaw[0]), 2 * size
            arrow.pose.position.z = LINE_LEVEL
            made.append(arrow)
    return made


def _sides(polygon: Sequence[XY]) -> list[tuple[XY, XY]]:
    return list(pairwise([*polygon, polygon[0]]))


def _hatching(shape: shapely.geometry.Polygon, layout: Layout) -> list[tuple[XY, XY]]:
    """The parts of diagonals across the map that lie inside a shape."""
    height = layout.top - layout.bottom
    sides: list[tuple[XY, XY]] = []
    for x in np.arange(layout.left - height, layout.right, layout.line / 2).tolist():
        diagonal = shapely.geometry.LineString([(x, layout.bottom), (x + height, layout.top)])
        inside = shape.intersection(diagonal)
        for part in getattr(inside, "geoms", [inside]):
            sides += pairwise(part.coords)
    return sides


def _lines(
    header: Header, name: str, colour: str, width: float, sides: list[tuple[XY, XY]]
) -> Marker:
    lines = marker(header, name, Marker.LINE_LIST, colour, width)
    lines.points = [Point(x=x, y=y, z=LINE_LEVEL) for side in sides for x, y in side]
    return lines


def _floors(header: Header, layout: RoomLayout, rooms: Sequence[Room]) -> Shape:
    """Each room's polygon in its tint. Cell by cell, that would halve RViz's frame rate."""
    tint_map, pieces, tints = layout.tints(), [], []
    for room in (each for each in rooms if each.name in layout.places):
        tint = colours.rgb(colours.ROOMS[(tint_map.value_at(layout.places[room.name]) or 1) - 1])
        own = [piece for polygon in room.polygons for piece in _trapezoids(np.array(polygon))]
        pieces += own
        tints += [tint] * len(own)
    points = triangles_of(np.array(pieces), -0.01, np.array(tints))
    points[:, -1] = TINT
    return marker(header, "floors", Marker.TRIANGLE_LIST, colours.PAPER, 1.0), points


def _trapezoids(polygon: np.ndarray) -> Iterator[list[XY]]:
    """Cut a polygon level with each of its corners. The sides that cross a slice pair up."""
    starts, ends = polygon, np.roll(polygon, -1, axis=0)
    for low, high in pairwise(np.unique(polygon[:, 1]).tolist()):
        crosses = (starts[:, 1] <= low) != (ends[:, 1] <= low)
        (x, y), (dx, dy) = starts[crosses].T, (ends - starts)[crosses].T
        sides = np.column_stack([x + (level - y) * dx / dy for level in (low, high)])
        sides = sides[sides.sum(axis=1).argsort()].tolist()
        for left, right in zip(sides[::2], sides[1::2], strict=True):
            yield [(left[0], low), (right[0], low), (right[1], high), (left[1], high)]
