"""Recordings of real robots: ROS bags and CARMEN logs, read into one form."""

import gzip
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from bfsdfs_planner import GridMap, load_map
from bfsdfs_planner.control.scan import Scan

LASER_FIELDS = ("angle_min", "angle_increment", "range_min", "range_max", "time_increment")
CARMEN_RANGE = 80.0  # metres; a SICK writes more than this for no echo
RESOLUTION, MAPPED_RANGE = 0.05, 12.0  # metres, of a map that is made from a log


@dataclass(frozen=True)
class Recording:
    grid_map: GridMap
    odometry: np.ndarray  # rows of arrival, stamp, x, y and unwrapped yaw
    scans: list[tuple[float, Scan]]  # each with its arrival
    start: tuple[float, ...] | None  # roughly, on the map; None if the odometry is on the map

    def odometry_at(self, times: Any) -> np.ndarray:
        stamps, columns = self.odometry[:, 1], self.odometry[:, 2:].T
        return np.stack([np.interp(times, stamps, column) for column in columns], axis=-1)


def read_bag(bag: Path, start: tuple[float, ...], map_file: Path | None) -> Recording:
    """It needs /odom, /scan and /tf_static; and /map, unless there is a map file."""
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    topics: dict[str, list] = {"/odom": [], "/scan": [], "/tf_static": [], "/map": []}
    with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        wanted = [each for each in reader.connections if each.topic in topics]
        for connection, arrival, data in reader.messages(wanted):
            message = reader.deserialize(data, connection.msgtype)
            topics[connection.topic].append((arrival * 1e-9, message))

    odometry = np.array(
        [(arrival, _stamp(each), *_pose(each.pose.pose)) for arrival, each in topics["/odom"]]
    )
    odometry[:, 4] = np.unwrap(odometry[:, 4])
    links = {link.child_frame_id: link for _, tf in topics["/tf_static"] for link in tf.transforms}
    mounting = _mounting(links, topics["/scan"][0][1].header.frame_id)
    scans = []
    for arrival, message in topics["/scan"]:
        fields = {name: getattr(message, name) for name in LASER_FIELDS}
        scan = Scan.from_laser(_stamp(message), message.ranges, mounting=mounting, **fields)
        scans.append((arrival, scan))
    grid_map = load_map(map_file) if map_file else _grid_map(topics["/map"][-1][1])
    return Recording(grid_map, odometry, scans, start)


def read_carmen(log: Path) -> Recording:
    """A log of a 180° scanner, with poses that SLAM has corrected. They serve as its odometry."""
    rows, scans = [], []
    with gzip.open(log, "rt") as lines:
        for words in (line.split() for line in lines if line.startswith("FLASER")):
            count, time = int(words[1]), float(words[-1])
            if rows and time <= rows[-1][0]:
                continue
            numbers = np.array(words[2 : count + 5], dtype=float)
            step = math.pi / (count - count % 2)
            scan = Scan.from_laser(time, numbers[:count], -math.pi / 2, step, 0.0, CARMEN_RANGE)
            rows.append((time, time, *numbers[count:]))
            scans.append((time, scan))
    odometry = np.array(rows)
    odometry[:, 4] = np.unwrap(odometry[:, 4])
    return Recording(_mapped(odometry[:, 2:], [scan for _, scan in scans]), odometry, scans, None)


def _stamp(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def _pose(pose: Any) -> tuple[float, float, float]:
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
    return pose.position.x, pose.position.y, yaw


def _mounting(links: dict[str, Any], frame: str) -> np.ndarray:
    """The scanner's origin and the tips of its axes, in the last frame of the static tree."""
    points = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    while frame in links:
        q, t = links[frame].transform.rotation, links[frame].transform.translation
        points = Rotation.from_quat([q.x, q.y, q.z, q.w]).apply(points) + (t.x, t.y, t.z)
        frame = links[frame].header.frame_id
    return points[:, :2]


def _grid_map(message: Any) -> GridMap:
    info = message.info
    cells = message.data.reshape(info.height, info.width)
    return GridMap(cells, info.resolution, _pose(info.origin))


def _mapped(poses: np.ndarray, scans: list[Scan]) -> GridMap:
    """As GMapping draws it: a cell is occupied if a quarter of the rays that reach it end there."""
    low = poses[:, :2].min(axis=0) - MAPPED_RANGE - 1
    columns, rows = ((np.ptp(poses[:, :2], axis=0) + 2 * MAPPED_RANGE + 2) / RESOLUTION).astype(int)
    ends, passes = np.zeros(rows * columns), np.zeros(rows * columns)
    steps = np.arange(0, MAPPED_RANGE, RESOLUTION)

    def cells_at(points: np.ndarray) -> np.ndarray:
        points = (points - complex(*low)) / RESOLUTION
        return points.imag.astype(int) * columns + points.real.astype(int)

    for (x, y, yaw), scan in zip(poses[::3], scans[::3], strict=True):
        rays, is_near = scan.directions @ (1, 1j) * np.exp(1j * yaw), scan.ranges < MAPPED_RANGE
        rays, ranges = rays[is_near], scan.ranges[is_near]
        is_before = steps < ranges[:, None] - RESOLUTION
        np.add.at(ends, cells_at(complex(x, y) + rays * ranges), 1)
        np.add.at(passes, cells_at(complex(x, y) + np.outer(rays, steps)[is_before]), 1)
    cells = np.where(ends + passes == 0, -1, np.where(3 * ends > passes, 100, 0))
    return GridMap(cells.reshape(rows, columns), RESOLUTION, (*low, 0))
