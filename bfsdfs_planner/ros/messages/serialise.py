"""Long messages, serialised with numpy.

rclpy makes several Python objects for each pose or point. Here it serialises a short sample
instead, and the rest is filled in after that pattern.
"""

import ctypes
import struct

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from nav_msgs.msg import Path
from rclpy.publisher import Publisher
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

POSE_BYTES = 7 * 8
POINT_BYTES = 3 * 8
_TAG = -1.2345678987654321e300  # stands in a marker where its points are to go


class _Serialised(ctypes.Structure):
    """rcutils_uint8_array_t. Publishing never uses its allocator."""

    _fields_ = (
        ("buffer", ctypes.c_char_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", ctypes.c_void_p * 5),
    )


_rcl_publish = ctypes.CDLL("librcl.so").rcl_publish_serialized_message


def publish_bytes(publisher: Publisher, message: bytes) -> None:
    """As `publisher.publish`, which would hold the GIL for all the time that DDS takes to send."""
    with publisher.handle:
        serialised = _Serialised(message, len(message), len(message))
        if code := _rcl_publish(
            ctypes.c_void_p(publisher.handle.pointer), ctypes.byref(serialised), None
        ):
            raise OSError(f"cannot publish on {publisher.topic_name}: rcl error {code}")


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


def marker_bytes(markers: list[tuple[Marker, np.ndarray | None]]) -> bytes:
    """A MarkerArray. Each marker comes with its x, y, z points, at least one, or with None."""
    for marker, points in markers:
        marker.points = [] if points is None else [Point(x=_TAG)]
    rest = serialize_message(MarkerArray(markers=[marker for marker, _ in markers]))
    parts = []
    for points in (points for _, points in markers if points is not None):
        at = rest.index(struct.pack("d", _TAG))
        count = at - 8 if rest[at - 8] else at - 4  # before it stands frame_locked, which is false
        parts += [
            rest[:count],
            struct.pack("I", len(points)),
            rest[count + 4 : at],
            points.tobytes(),
        ]
        rest = rest[at + POINT_BYTES :]
    return b"".join([*parts, rest])
