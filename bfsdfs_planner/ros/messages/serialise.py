"""Long messages, serialised with numpy.

rclpy makes several Python objects for each pose or point. Here it serialises a short sample
instead, and the rest is filled in after that pattern.
"""

import struct

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

POSE_BYTES = 7 * 8
POINT_BYTES = 3 * 8
_TAG = -1.2345678987654321e300  # stands in a marker where its points are to go

# A marker, and None or its points: at least one row of x, y, z or of x, y, z, r, g, b, a.
Shape = tuple[Marker, np.ndarray | None]


def path_bytes(poses: np.ndarray, header: Header) -> bytes:
    empty, one, two = (
        serialize_message(Path(header=header, poses=[PoseStamped(header=header)] * count))
        for count in range(3)
    )
    if not len(poses):
        return bytes(empty)
    # Padding can make the first pose differ in size; all later ones repeat the second.
    lead = two[len(one) : -POSE_BYTES]
    rows = np.zeros(len(poses), dtype=[("lead", f"V{len(lead)}"), ("pose", "f8", 7)])
    rows["lead"] = lead
    pose = rows["pose"]
    pose[:, :2] = poses[:, :2]
    pose[:, 5], pose[:, 6] = np.sin(poses[:, 2] / 2), np.cos(poses[:, 2] / 2)
    head = one[: len(empty) - 4] + struct.pack("I", len(poses)) + one[len(empty) : -POSE_BYTES]
    return b"".join([head, rows.view(np.uint8)[len(lead) :].data])


def marker_bytes(shapes: list[Shape]) -> bytes:
    """A MarkerArray."""
    for marker, points in shapes:
        marker.points = [] if points is None else [Point(x=_TAG)]
    rest = serialize_message(MarkerArray(markers=[marker for marker, _ in shapes]))
    parts = []
    for points in (points for _, points in shapes if points is not None):
        at = rest.index(struct.pack("d", _TAG))
        count = at - 8 if rest[at - 8] else at - 4  # before it stands frame_locked, which is false
        colours = points[:, 3:].astype(np.float32)
        parts += [
            rest[:count],
            struct.pack("I", len(points)),
            rest[count + 4 : at],
            points[:, :3].tobytes(),
            struct.pack("I", colours.size // 4),
            colours.tobytes(),
        ]
        rest = rest[at + POINT_BYTES + 4 :]  # past the sample point and its count of colours
    return b"".join([*parts, rest])
