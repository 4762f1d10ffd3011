"""The markers of a plan: its path, its ends, the zone, and the search that found it."""

import math
import threading
import time
from collections.abc import Sequence

import numpy as np
from rclpy.publisher import Publisher
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from ...model.geometry import XY
from ...model.search_tree import SearchTree
from ...planning.replanner import Answer
from ...support import colours
from ..json_messages import corner_indices
from ..messages import Shape, marker_bytes
from .markers import ball, delete_all, marker

MOST_DOTS = 40_000  # a larger search is drawn with fewer, larger dots
LEVEL = 0.02  # metres between layers; from above, RViz cannot tell nearer ones apart
HOUSE_SIZE = 12.0  # metres; a plan that spans more is drawn bolder, as it is seen from farther off


class PlanDrawing:
    """Made once for each plan. Only the search's part changes during a replay."""

    def __init__(self, header: Header, answer: Answer | None, zone: Sequence[XY] | None) -> None:
        self._shapes: list[Shape] = [(delete_all(header), None), *_zone(header, zone)]
        self._search = None
        self.nodes = 0
        if answer:
            self._shapes += _path(header, answer)
            if (tree := answer.plan.tree) and len(tree.points):
                self._search, self.nodes = SearchDrawing(header, tree), len(tree.points)

    def serialised(self, expanded: int) -> bytes:
        """A MarkerArray that replaces all before it, with that many nodes expanded."""
        search = self._search.shapes(expanded) if self._search and expanded else []
        return marker_bytes([*self._shapes, *search])


class SearchDrawing:
    """Expanded nodes shade from the first to the last, so even a still shows their order."""

    def __init__(self, header: Header, tree: SearchTree) -> None:
        self._header, self._tree = header, tree
        self._dot_size = tree.node_size * math.ceil(math.sqrt(len(tree.points) / MOST_DOTS))
        self._order, places = self._thinned(tree.points)
        first, last = np.array([colours.rgb(colours.EXPLORED), colours.rgb(colours.EXPLORED_LAST)])
        shades = first + np.outer(self._order / len(tree.points), last - first)
        self._dots = np.column_stack([_raised(places, LEVEL), shades, np.ones(len(places))])

    def shapes(self, expanded: int) -> list[Shape]:
        explored = self._dots[: np.searchsorted(self._order, expanded)]
        shapes: list[Shape] = [(self._squares("explored", colours.EXPLORED), explored)]
        waiting = self._tree.frontier(expanded)
        if len(waiting):
            frontier = _raised(self._thinned(waiting)[1], 2 * LEVEL)
            shapes.append((self._squares("frontier", colours.WAITING), frontier))
        return shapes

    def _squares(self, name: str, colour: str) -> Marker:
        return marker(self._header, name, Marker.POINTS, colour, self._dot_size)

    def _thinned(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One dot for the first point in each square of a dot's size: its index, and its place."""
        if self._dot_size == self._tree.node_size:
            return np.arange(len(points)), points
        corner = self._tree.points[0] - self._tree.node_size / 2
        squares = ((points - corner) // self._dot_size).astype(np.int64)
        _, firsts = np.unique(squares[:, 0] * 2**32 + squares[:, 1], return_index=True)
        firsts.sort()
        return firsts, corner + (squares[firsts] + 0.5) * self._dot_size


def _zone(header: Header, zone: Sequence[XY] | None) -> list[Shape]:
    if not zone or not (np.abs(zone) < 1e9).all():
        return []
    ring = _raised(np.array([*zone, zone[0]]), 7 * LEVEL)
    return [
        (marker(header, "zone", Marker.LINE_STRIP, colours.ZONE, 0.05), ring),
        (marker(header, "zone corners", Marker.POINTS, colours.ZONE, 0.15), ring[:-1]),
    ]


def _path(header: Header, answer: Answer) -> list[Shape]:
    poses = answer.plan.poses
    boldness = max(np.ptp(poses[:, :2], axis=0).max() / HOUSE_SIZE, 1)
    ends = [ball(header, "start", colours.START, poses[0], 0.25 * boldness)]
    if answer.request.goal:
        ends.append(ball(header, "goal", colours.GOAL, poses[-1], 0.25 * boldness))
    shapes: list[Shape] = [(end, None) for end in ends]

    if not (answer.request.is_trip or answer.request.is_coverage):
        return shapes  # an exploring mission chooses its way as it goes, and shows that itself

    width = 0.03 * boldness
    if answer.request.is_coverage:
        width = min(width, answer.plan.settings.tool_width / 4)  # so that lanes stay apart
    for layer, (name, (colour, chosen)) in enumerate(answer.plan.strokes().items()):
        kept = corner_indices(poses, chosen)
        corners = poses[kept, :2]
        segments = np.stack([corners[:-1], corners[1:]], axis=1)[chosen[kept[:-1]]]
        if len(segments):
            size = 2 * width if "primary" in name else width
            lines = marker(header, name, Marker.LINE_LIST, colour, size)
            shapes.append((lines, _raised(segments.reshape(-1, 2), (4 + layer) * LEVEL)))
    if outlines := answer.plan.outlines():
        sides = np.stack([outlines, np.roll(outlines, -1, axis=1)], axis=2).reshape(-1, 2)
        lines = marker(header, "body", Marker.LINE_LIST, colours.ROBOT, width / 2)
        shapes.append((lines, _raised(sides, 7 * LEVEL)))
    return shapes


def _raised(points: np.ndarray, height: float) -> np.ndarray:
    return np.column_stack([points, np.full(len(points), height)])


class Replay:
    """`begin` is called from the planning thread, and `advance` from a timer."""

    def __init__(self, markers: Publisher) -> None:
        self._markers = markers
        self._lock = threading.Lock()
        self._drawing: PlanDrawing | None = None  # the last one, if it has a search to replay
        self._rate, self._nodes_stay = 0.0, True
        self._began: float | None = None  # None once the replay is over
        self._viewers = 0

    def begin(self, drawing: PlanDrawing, rate: float, nodes_stay: bool) -> None:
        """`rate` is in nodes a second; 0 shows them all at once."""
        with self._lock:
            self._drawing = drawing if rate and drawing.nodes else None
            self._rate, self._nodes_stay, self._began = rate, nodes_stay, time.monotonic()
            self._markers.publish(drawing.serialised(0 if rate else drawing.nodes))

    def advance(self) -> None:
        """Show as much of the search as is due by now."""
        if self._lock.acquire(blocking=False):
            try:
                self._advance()
            finally:
                self._lock.release()

    def _advance(self) -> None:
        before, self._viewers = self._viewers, self._markers.get_subscription_count()
        if self._viewers > before:  # RViz opens later than the planner, and must not miss it
            self._began = time.monotonic()
        if self._drawing is None or self._began is None:
            return
        due = int((time.monotonic() - self._began) * self._rate)
        if due >= self._drawing.nodes:
            due, self._began = self._drawing.nodes if self._nodes_stay else 0, None
        self._markers.publish(self._drawing.serialised(due))
