"""The markers of a plan: its path, its ends, the zone, and the search that found it."""

import math
import threading
import time
from collections.abc import Sequence

import numpy as np
from rclpy.publisher import Publisher
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from ...model.cornering import main_corners
from ...model.geometry import XY, placed, runs
from ...model.search_tree import SearchTree
from ...planning.replanner import Answer
from ...support import colours
from ..messages import Shape, marker_bytes
from .markers import ball, delete_all, marker, triangles_of

MOST_SQUARES = 40_000  # a larger search is drawn with fewer, larger squares
SHADES = 16  # from the first node that was expanded to the last
LEVEL = 0.02  # metres between layers; from above, RViz cannot tell nearer ones apart
HOUSE_SIZE = 12.0  # metres; a plan that spans more is drawn bolder, as it is seen from farther off


class PlanDrawing:
    """Made once for each plan. Only the search's part changes during a replay."""

    def __init__(
        self, header: Header, answer: Answer | None, zone: Sequence[XY] | None, map_yaw: float = 0.0
    ) -> None:
        self._shapes: list[Shape] = [(delete_all(header), None), *_zone(header, zone)]
        self._search = None
        self.nodes = 0
        if answer:
            self._shapes += _path(header, answer)
            if (tree := answer.plan.tree) and len(tree.points):
                self._search, self.nodes = SearchDrawing(header, tree, map_yaw), len(tree.points)

    def serialised(self, expanded: int) -> bytes:
        """A MarkerArray that replaces all before it, with that many nodes expanded."""
        search = self._search.shapes(expanded) if self._search and expanded else []
        return marker_bytes([*self._shapes, *search])


class SearchDrawing:
    """Expanded nodes shade from the first to the last, so even a still shows their order.

    Each node fills its square of the map's grid. Neighbours in a row that have one shade become
    one rectangle, which leaves no seam between them, and is far quicker for RViz to draw.
    """

    def __init__(self, header: Header, tree: SearchTree, map_yaw: float) -> None:
        self._header, self._tree, self._yaw = header, tree, map_yaw
        self._side = tree.node_size * math.ceil(math.sqrt(len(tree.points) / MOST_SQUARES))
        self._squares, self._order = self._squares_of(tree.points)
        first, last = np.array([colours.rgb(colours.EXPLORED), colours.rgb(colours.EXPLORED_LAST)])
        self._palette = np.linspace(first, last, SHADES)

    def shapes(self, expanded: int) -> list[Shape]:
        is_shown = self._order < expanded
        shades = self._order[is_shown] * SHADES // len(self._tree.points)
        shapes = [self._painted("explored", self._squares[is_shown], self._palette[shades], LEVEL)]
        waiting = self._tree.frontier(expanded)
        if len(waiting):
            squares = self._squares_of(waiting)[0]
            orange = np.tile(colours.rgb(colours.WAITING), (len(squares), 1))
            shapes.append(self._painted("frontier", squares, orange, 2 * LEVEL))
        return shapes

    def _squares_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and row of each square, row by row, and the index of its first point."""
        along_grid = placed((0, 0, -self._yaw), points - self._tree.points[0])
        squares = ((along_grid + self._tree.node_size / 2) // self._side).astype(np.int64)
        _, firsts = np.unique(squares[:, 1] * 2**32 + squares[:, 0], return_index=True)
        return squares[firsts], firsts

    def _painted(self, name: str, squares: np.ndarray, tints: np.ndarray, level: float) -> Shape:
        goes_on = (np.diff(squares, axis=0) == (1, 0)).all(axis=1)
        goes_on &= (tints[1:] == tints[:-1]).all(axis=1)
        is_first, is_last = np.r_[True, ~goes_on], np.r_[~goes_on, True]
        (left, low), (right, high) = squares[is_first].T, (squares[is_last] + 1).T
        corners = np.transpose([(left, low), (right, low), (right, high), (left, high)], (2, 0, 1))
        root = (*self._tree.points[0], self._yaw)
        rectangles = placed(root, corners * self._side - self._tree.node_size / 2)
        shape = marker(self._header, name, Marker.TRIANGLE_LIST, colours.EXPLORED, 1.0)
        return shape, triangles_of(rectangles, level, tints[is_first])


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
        lines_of_stroke = (poses[first : last + 1, :2] for first, last in runs(chosen).tolist())
        corners = [line[main_corners(line, width / 3)] for line in lines_of_stroke]
        if corners:  # each costs RViz time, so those that are hidden by the line's width are gone
            segments = np.vstack([np.stack([each[:-1], each[1:]], axis=1) for each in corners])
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
