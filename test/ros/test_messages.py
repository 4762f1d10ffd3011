"""Conversions, checked against rclpy's own serialiser."""

import math

import numpy as np
import pytest
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from bfsdfs_planner import GridMap
from bfsdfs_planner.ros.messages import (
    from_grid,
    from_path,
    from_scan,
    marker_bytes,
    path_bytes,
    to_grid,
)

NAMES = ["robot_é/map"[:length] for length in range(10)]  # every alignment


@pytest.mark.parametrize("count", [0, 1, 2, 7])
@pytest.mark.parametrize("frame", NAMES)
def test_a_path_reads_back(frame, count):
    poses, header = np.random.default_rng(0).uniform(-3, 3, (count, 3)), Header(frame_id=frame)
    header.stamp.sec = 7
    path = deserialize_message(path_bytes(poses, header), Path)
    assert from_path(path) == pytest.approx(poses)
    assert all(each.header == header for each in [path, *path.poses])


@pytest.mark.parametrize("name", NAMES)
def test_markers_read_back(name):
    points = np.random.default_rng(0).random((5, 3))
    shapes = [
        (Marker(ns=name), points),
        (Marker(id=1), None),
        (Marker(ns=name, text="x"), points[:2]),
    ]
    markers = deserialize_message(marker_bytes(shapes), MarkerArray).markers
    assert [[[p.x, p.y, p.z] for p in m.points] for m in markers] == [
        points.tolist(),
        [],
        points[:2].tolist(),
    ]
    assert markers[2].text == "x"


@pytest.mark.parametrize("name", NAMES)
def test_a_colour_for_each_point_reads_back(name):
    rows = np.random.default_rng(0).random((3, 7))
    shapes = [(Marker(ns=name, text="x"), rows), (Marker(ns=name), rows[:, :3])]
    coloured, plain = deserialize_message(marker_bytes(shapes), MarkerArray).markers
    assert [[c.r, c.g, c.b, c.a] for c in coloured.colors] == pytest.approx(rows[:, 3:])
    assert (coloured.points, coloured.text, plain.colors) == (plain.points, "x", [])


def test_a_grid_reads_back():
    grid_map = GridMap([[0, -1, 100], [5, 0, 0]], 0.05, (1, -2, 0))
    assert from_grid(to_grid(grid_map, Header())) == grid_map


UPRIGHT = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])


def test_a_scanner_may_be_upside_down_and_off_centre():
    message = LaserScan(angle_increment=math.pi / 2, range_max=8.0, ranges=[1.0, 2.0])
    scan = from_scan(message, UPRIGHT * (1, -1) + (0.1, 0), 0)
    points = scan.eye + scan.directions * scan.ranges[:, None]
    assert points == pytest.approx(np.array([[1.1, 0], [0.1, -2]]), abs=1e-6)
