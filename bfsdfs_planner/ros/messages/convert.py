"""Conversions between ROS messages and our own types."""

import array
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Header

from ...errors import InvalidInput, InvalidMap
from ...model import geometry
from ...model.gridmap import GridMap, check_size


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
