"""What RViz shows of a plan."""

from collections.abc import Sequence

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from ...cspace.paths import Route
from ...model.geometry import XY, Point
from ...planning.replanner import Answer
from ...support import colours
from ..messages.convert import to_pose
from ..messages.serialise import marker_bytes

MOST_EXPLORED = 200_000  # more are thinned
Shape = tuple[Marker, np.ndarray | None]


def marker(header: Header, name: str, shape: int, colour: str, size: float) -> Marker:
    red, green, blue = colours.rgb(colour)
    made = Marker(
        header=header, ns=name, type=shape, color=ColorRGBA(r=red, g=green, b=blue, a=1.0)
    )
    made.scale.x = made.scale.y = made.scale.z = float(size)
    return made


def ball(header: Header, name: str, colour: str, at: Point, size: float = 0.25) -> Marker:
    made = marker(header, name, Marker.SPHERE, colour, size)
    made.pose = to_pose(at[0], at[1], 0.0)
    return made


def plan_markers(
    header: Header, answer: Answer | None, zone: Sequence[XY] | None, explored: int
) -> bytes:
    """A serialised MarkerArray that replaces all before it, with that many nodes explored."""
    shapes: list[Shape] = [(Marker(header=header, action=Marker.DELETEALL), None)]
    if zone and (np.abs(zone) < 1e9).all():
        outline = marker(header, "zone", Marker.LINE_STRIP, colours.ZONE, 0.05)
        corners = marker(header, "zone corners", Marker.POINTS, colours.ZONE, 0.15)
        ring = _raised(np.array([*zone, zone[0]]), 0.04)
        shapes += [(outline, ring), (corners, ring[:-1])]
    if answer:
        plan = answer.plan
        shapes.append((ball(header, "start", colours.START, plan.poses[0]), None))
        if answer.request.goal:
            shapes.append((ball(header, "goal", colours.GOAL, plan.poses[-1]), None))
        for layer, (name, (colour, chosen)) in enumerate(plan.strokes().items()):
            route = Route(plan.poses[:, :2], chosen.astype(np.uint8)).corners()
            ends = np.stack([route.points[:-1], route.points[1:]], axis=1)[route.purposes > 0]
            if len(ends):
                lines = marker(
                    header, name, Marker.LINE_LIST, colour, 0.06 if "primary" in name else 0.03
                )
                shapes.append((lines, _raised(ends.reshape(-1, 2), 0.02 + 0.005 * layer)))
        if plan.tree and explored and len(plan.tree.points):
            thinned = plan.tree.points[: explored : len(plan.tree.points) // MOST_EXPLORED + 1]
            dots = marker(
                header, "explored", Marker.POINTS, colours.FRONTIER, 0.6 * plan.tree.node_size
            )
            shapes.append((dots, _raised(thinned, 0.01)))
    return marker_bytes(shapes)


def _raised(points: np.ndarray, height: float) -> np.ndarray:
    return np.column_stack([points, np.full(len(points), height)])
