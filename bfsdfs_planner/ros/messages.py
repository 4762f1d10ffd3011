"""Conversions between ROS messages and our own types."""

import array
import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from ..control.scan import Scan
from ..errors import InvalidInput, InvalidMap
from ..model import geometry
from ..model.gridmap import GridMap, check_size

POSE_BYTES = 7 * 8
POINT_BYTES = 3 * 8
_TAG = -1.2345678987654321e300  # stands in a marker where its points are to go

# A marker, and None or its points: at least one row of x, y, z or of x, y, z, r, g, b, a.
Shape = tuple[Marker, np.ndarray | None]


def frame_of(message: Any) -> str:
    """TF refuses the leading slash that ROS 1 bags and bridges still carry."""
    return str(message.header.frame_id).lstrip("/")


def yaw_of(q: Quaternion) -> float:
    """The quaternion need not be of unit length."""
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def quaternion(yaw: float) -> Quaternion:
    return Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))


def from_pose(pose: Pose) -> geometry.Pose:
    return pose.position.x, pose.position.y, yaw_of(pose.orientation)


def to_pose(x: float, y: float, yaw: float) -> Pose:
    pose = Pose(orientation=quaternion(yaw))
    pose.position.x, pose.position.y = float(x), float(y)
    return pose


def from_grid(message: OccupancyGrid) -> GridMap:
    info = message.info
    return GridMap(
        cells_of(message.data, info.width, info.height), info.resolution, from_pose(info.origin)
    )


def cells_of(data: Any, width: int, height: int) -> np.ndarray:
    check_size(width, height)
    if len(data) != width * height:
        raise InvalidMap(f"the map is {width} x {height} cells but has {len(data)} values")
    return np.asarray(data, dtype=np.int8).reshape(height, width)


def to_grid(grid_map: GridMap, header: Header) -> OccupancyGrid:
    message = OccupancyGrid(header=header, data=array.array("b", grid_map.cells.tobytes()))
    message.info.height, message.info.width = grid_map.cells.shape
    message.info.resolution, message.info.origin = grid_map.resolution, to_pose(*grid_map.origin)
    return message


def from_path(message: Path) -> np.ndarray:
    poses = np.array([from_pose(each.pose) for each in message.poses]).reshape(-1, 3)
    if not (np.abs(poses) < 1e9).all():
        raise InvalidInput("the path holds a number that is not finite")
    return poses


def to_path(poses: np.ndarray, header: Header) -> Path:
    """For services and actions. To publish, `serialise.path_bytes` is far faster."""
    stamped = [PoseStamped(header=header, pose=to_pose(*pose.tolist())) for pose in poses]
    return Path(header=header, poses=stamped)


def to_status(name: str, level: bytes, message: str, values: Mapping[str, Any]) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=_as_text(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def values_of(status: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


def seconds_of(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def from_scan(message: LaserScan, mounting: np.ndarray, now: float) -> Scan:
    """`mounting` is as for `Scan.from_laser`."""
    return Scan.from_laser(
        seconds_of(message.header.stamp) or now,
        message.ranges,
        message.angle_min,
        message.angle_increment,
        message.range_min,
        message.range_max,
        message.time_increment,
        mounting,
    )


def error_of(result: Any) -> str:
    """The name of a Nav2 result's error code; empty on Humble."""
    code = getattr(result, "error_code", 0)
    names = [name for name in dir(result) if name.isupper() and getattr(result, name) == code]
    return names[0] if code and names else ""


# rclpy makes several Python objects for each pose or point. For long messages it serialises a short
# sample instead, and numpy fills in the rest after that pattern.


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
        if points is not None:
            marker.points = [Point(x=_TAG)]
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
