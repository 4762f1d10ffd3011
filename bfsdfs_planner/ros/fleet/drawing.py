"""The fleet in RViz: each robot with its share, its path and its claim, in a colour of its own."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Path
from scipy import ndimage
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from ...division.share import Share
from ...fleet.coordinator import Coordinator
from ...fleet.roster import Entry
from ...mission.record import CoverageRecord
from ...model.geometry import Frame, placed
from ...model.gridmap import GridMap
from ...planning.request import Request
from ...support import colours
from ...support.threads import working_copy
from ..messages import Shape, from_path, marker_bytes
from ..runtime import LATCHED, BaseNode, Inbox
from ..rviz import caption
from ..rviz.layout import Layout
from ..rviz.markers import delete_all, marker, text

ROBOTS_PERIOD, FLOOR_PERIOD = 0.2, 1.0  # seconds of real time between drawings
MOST_SQUARES = 500  # along a side of the floor; a larger one is drawn in coarser squares
SQUARES_IN_REACH = 10  # how finely a claim is drawn
MOST_IN_LEGEND = 6  # robots
LEVEL = 0.02  # metres between layers; from above, RViz cannot tell nearer ones apart
SHARE_TINT, COVERED_SHADE, CLAIM_SHADE = 0.25, 0.25, 0.45  # how strong their colours are
COVERED = "#c5c7ca"  # as white floor looks under that shade
HINT = "Start a job with: ros2 run bfsdfs_planner run_mission --fleet"


@dataclass(eq=False)
class _Plan:
    """What one robot is to do. Its `paths` are taken only by the drawer."""

    paths: Inbox
    corners: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))


class FleetDrawing:
    """It works only while someone subscribes. Only then do the robots send it their paths."""

    def __init__(self, node: BaseNode, coordinator: Coordinator, drawer: Executor) -> None:
        self._node, self._coordinator, self._drawer = node, coordinator, drawer
        self._robots = node.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._floor = node.create_publisher(MarkerArray, "~/floor_markers", LATCHED)
        self._frames = node.create_publisher(TFMessage, "~/tf_static", LATCHED)
        self._drawing = drawer.submit(lambda: None)
        self._plans: dict[str, _Plan] = {}
        self._layout: tuple[GridMap, Layout] | None = None
        self._robots_at = self._floor_at = -math.inf

    def update(self, figures: Callable[[], dict[str, object]]) -> None:
        """`figures` gives the status's values."""
        world, now = self._coordinator.roster.world, time.monotonic()
        if world is None:
            return
        header = Header(frame_id=world.frame)
        if now - self._robots_at >= ROBOTS_PERIOD and self._robots.get_subscription_count():
            self._robots_at = now
            if not self._layout or self._layout[0] is not world.grid_map:
                self._layout = world.grid_map, Layout.around(world.grid_map)
                # RViz warns unless TF knows the map's frame.
                link = TransformStamped(header=header, child_frame_id="fleet")
                self._frames.publish(TFMessage(transforms=[link]))
            self._draw_robots(header, self._layout[1], figures())
        is_due = now - self._floor_at >= FLOOR_PERIOD and self._drawing.done()
        if is_due and self._floor.get_subscription_count():
            self._floor_at = now
            self._drawing.result()  # so that an error in the last one is logged
            self._draw_floor(header)

    def _colours(self) -> dict[str, str]:
        """A robot that falls silent keeps its colour."""
        names = sorted(self._coordinator.roster.entries)
        return {name: colours.of_robot(index) for index, name in enumerate(names)}

    def _draw_robots(self, header: Header, layout: Layout, figures: dict[str, object]) -> None:
        coordinator, colour_of = self._coordinator, self._colours()
        values = {name: str(value) for name, value in figures.items()}
        lines = [caption.mission_line(coordinator.message, values, "Fleet")]
        if coordinator.is_active and coordinator.message != values["state"]:
            lines.append(coordinator.message)
        if "problem" in values:
            lines.append(values["problem"])
        legend = dict(list(colour_of.items())[:MOST_IN_LEGEND]) | {"covered": COVERED}
        hint = "" if coordinator.is_active else HINT
        words = caption.markers(header, layout, caption.wrapped(lines), legend, hint)

        shapes: list[Shape] = [(each, None) for each in words.markers]
        for entry in coordinator.robots:
            colour = colour_of[entry.name]
            shapes += _robot(header, entry, colour, layout)
            if claim := coordinator.traffic.claims.get(entry.name):
                band = marker(header, f"claim of {entry.name}", Marker.TRIANGLE_LIST, colour, 1)
                band.color.a = CLAIM_SHADE
                shapes.append((band, _raised(_round(claim.floor, claim.reach), 4)))
        self._robots.publish(marker_bytes(shapes))

    def _draw_floor(self, header: Header) -> None:
        coordinator, colour_of = self._coordinator, self._colours()
        joint = coordinator.joint
        record = working_copy(joint.record) if joint else None
        assignments = joint.assignments if joint and coordinator.is_active else {}
        robots = []
        for name in (entry.name for entry in coordinator.robots):
            if name not in self._plans:
                self._plans[name] = _Plan(Inbox(self._node, Path, f"/{name}/mission/path", LATCHED))
            request = assignments[name].request if name in assignments else ""
            robots.append((name, colour_of[name], request, self._plans[name]))

        def draw() -> None:
            shapes: list[Shape] = [(delete_all(header), None), *_covered(header, record)]
            for name, colour, request, plan in robots:
                for path in plan.paths.take():
                    plan.corners = from_path(path)[:, :2]
                if request:
                    share = Share(**Request.from_json(request).details)
                    shapes += _share(header, name, colour, share)
                if len(plan.corners) > 1:
                    line = marker(header, f"path of {name}", Marker.LINE_STRIP, colour, 0.025)
                    shapes.append((line, _raised(plan.corners, 3)))
            self._floor.publish(marker_bytes(shapes))

        self._drawing = self._drawer.submit(draw)


def _robot(header: Header, entry: Entry, colour: str, layout: Layout) -> list[Shape]:
    """Its outline where it says that it is, with a line to its front, and its name."""
    motion, robot = entry.heartbeat.motion, entry.settings.robot
    if motion is None:
        return []
    x, y = motion.body[0].tolist()
    corners = placed((x, y, motion.yaw), np.vstack([robot.outline, robot.outline[:1], (0, 0)]))
    outline = marker(header, entry.name, Marker.LINE_STRIP, colour, 0.12 * layout.line)
    above = (x, y + robot.radius + 0.6 * layout.line)
    name = text(header, f"name of {entry.name}", colours.TEXT, above, 0.7 * layout.line, entry.name)
    return [(outline, _raised(corners, 5)), (name, None)]


def _share(header: Header, name: str, colour: str, share: Share) -> list[Shape]:
    if not share or not len(triangles := _triangles(share.cells, share.frame)):
        return []
    tint = marker(header, f"share of {name}", Marker.TRIANGLE_LIST, colour, 1)
    pale = (1 - SHARE_TINT * (1 - part) for part in colours.rgb(colour))
    tint.color.r, tint.color.g, tint.color.b = pale
    return [(tint, _raised(triangles, 1))]


def _covered(header: Header, record: CoverageRecord | None) -> list[Shape]:
    """A shade, through which the colour of each share still shows."""
    if record is None:
        return []
    shade = marker(header, "covered", Marker.TRIANGLE_LIST, colours.TEXT, 1)
    shade.color.a = COVERED_SHADE
    triangles = _triangles(record.covered_grid().cells > 0, record.site.frame)
    return [(shade, _raised(triangles, 2))] if len(triangles) else []


def _triangles(mask: np.ndarray, frame: Frame) -> np.ndarray:
    """The corners of two triangles for each run of cells in a row."""
    step = math.ceil(max(mask.shape) / MOST_SQUARES)
    edges = np.diff(mask[::step, ::step].astype(np.int8), axis=1, prepend=0, append=0)
    (low, left), right = np.nonzero(edges > 0), np.nonzero(edges < 0)[1]
    high = low + 1
    xs = np.column_stack([left, right, right, left, right, left])
    ys = np.column_stack([low, low, high, low, high, high])
    return frame.to_metres(np.column_stack([xs.ravel(), ys.ravel()]) * step - 0.5)


def _round(points: np.ndarray, reach: float) -> np.ndarray:
    """The corners of triangles that cover all within reach of some points, and never overlap."""
    size = reach / SQUARES_IN_REACH
    low = points.min(axis=0) - reach
    columns, rows = np.ceil((points.max(axis=0) + reach - low) / size).astype(int)
    frame = Frame(size, (low[0], low[1], 0.0))
    is_away = np.ones((rows, columns), dtype=bool)
    cells = np.rint(frame.to_cells(points)).astype(int)
    is_away[cells[:, 1], cells[:, 0]] = False
    return _triangles(ndimage.distance_transform_edt(is_away) < SQUARES_IN_REACH, frame)


def _raised(points: np.ndarray, layer: int) -> np.ndarray:
    return np.column_stack([points, np.full(len(points), layer * LEVEL)])
