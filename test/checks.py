"""Maps for tests, and checks of a plan that share no code with the planner."""

import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy import ndimage
from scipy.spatial import cKDTree

from bfsdfs_planner import GridMap, Planner, Settings, algorithm_names

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="../shared, with the real maps, is absent"
)

SEARCHES, COVERAGE = algorithm_names("search"), algorithm_names("coverage")
POINT = {"robot_radius": 0, "safety_margin": 0}
SMALL = {"robot_radius": 0.17, "safety_margin": 0}


def grid(*rows, resolution=1.0, origin=(0, 0, 0)):
    """Rows of # and ., given from y = 0."""
    return GridMap([[100 * (cell == "#") for cell in row] for row in rows], resolution, origin)


def rooms(width, height, *walls, resolution=0.05):
    """An open floor with boxes (left, bottom, right, top) on it, in metres."""
    cells = np.zeros((round(height / resolution), round(width / resolution)))
    for box in walls:
        left, bottom, right, top = (round(side / resolution) for side in box)
        cells[bottom:top, left:right] = 100
    return GridMap(cells, resolution)


def cluttered(seed):
    """A small map with random boxes, resolution and origin."""
    chance = np.random.default_rng(seed)
    cells = np.zeros(chance.integers(40, 70, 2))
    for _ in range(7):
        row, column = chance.integers(0, cells.shape)
        cells[row : row + chance.integers(1, 14), column : column + chance.integers(1, 14)] = (
            chance.choice([100, 70, -1])
        )
    return GridMap(cells, chance.choice([0.05, 0.0504, 0.08, 0.1]), chance.uniform(-3, 3, 3))


def two_points(grid_map, settings, seed):
    """Two points, off the cell centres, with room for the robot in one connected region."""
    chance = np.random.default_rng(seed)
    clearance = (settings.robot_radius + settings.safety_margin) / grid_map.resolution
    parts, _ = ndimage.label(
        ndimage.distance_transform_edt(np.pad(grid_map.cells == 0, 1))[1:-1, 1:-1] > clearance + 1.5
    )
    cells = np.argwhere(parts == np.bincount(parts[parts > 0]).argmax())[:, ::-1]
    return to_metres(grid_map, chance.choice(cells, 2) + 0.5 + chance.uniform(-0.45, 0.45, (2, 2)))


def run(grid_map, start, goal, **settings):
    planner = Planner(grid_map, Settings(**settings))
    is_search = planner.settings.algorithm in algorithm_names("search")
    return planner.plan(start, goal) if is_search else planner.cover(start, goal)


def to_metres(grid_map, cells):
    x, y, yaw = grid_map.origin
    turned = (cells[:, 0] + 1j * cells[:, 1]) * grid_map.resolution * np.exp(1j * yaw)
    return np.column_stack([turned.real + x, turned.imag + y])


def to_cells(grid_map, points):
    x, y, yaw = grid_map.origin
    turned = (points[:, 0] - x + 1j * (points[:, 1] - y)) * np.exp(-1j * yaw) / grid_map.resolution
    return np.column_stack([turned.real, turned.imag])


def cells_of(plan):
    return " ".join(f"{math.floor(x)},{math.floor(y)}" for x, y, _ in plan.poses)


def along(poses, step, chosen=None):
    """Points at most `step` apart on the chosen segments."""
    poses = np.asarray(poses)[:, :2]
    a, b = poses[:-1], poses[1:]
    if chosen is not None:
        a, b = a[chosen], b[chosen]
    shares = np.linspace(0, 1, int(np.hypot(*(b - a).T).max(initial=0) / step) + 2)
    between = (a[:, None] + shares[:, None] * (b - a)[:, None]).reshape(-1, 2)
    return np.vstack([poses[:1], between]) if chosen is None else between


def room_along(grid_map, poses):
    """The distance in metres to the nearest blocked square, at close points along the poses."""
    return room_at(grid_map, to_cells(grid_map, along(poses, grid_map.resolution / 8)))


def room_at(grid_map, points):
    """The same for points that are given in cells."""
    blocked = np.pad((grid_map.cells >= 65) | (grid_map.cells < 0), 1, constant_values=True)
    centres = np.argwhere(blocked)[:, ::-1] - 0.5
    nearest = centres[cKDTree(centres).query(points, k=8)[1]]
    gaps = np.maximum(np.abs(nearest - points[:, None]) - 0.5, 0)
    return np.hypot(gaps[..., 0], gaps[..., 1]).min(axis=1) * grid_map.resolution


def share_near(poses, chosen, points, reach):
    """The share of the points that are within reach of the chosen segments."""
    return (cKDTree(along(poses, 0.01, chosen)).query(points)[0] <= reach).mean()


def share_swept(plan, points):
    return share_near(plan.poses, plan.working, points, plan.settings.tool_width / 2 + 1e-3)


def share_of_reach(plan, grid_map, start, zone=None):
    """What a plan covers of the floor that its tool can reach from the start's part of the map."""
    settings, resolution = plan.settings, grid_map.resolution
    reach = settings.tool_width / 2
    rows, columns = np.nonzero(grid_map.cells == 0)
    centres = np.column_stack([columns, rows]) + 0.5
    fits = np.zeros(grid_map.cells.shape, dtype=bool)
    fits[rows, columns] = (
        room_at(grid_map, centres) >= settings.robot_radius + settings.safety_margin
    )
    parts, _ = ndimage.label(fits)
    column, row = to_cells(grid_map, np.array([start]))[0].astype(int)
    places = centres[parts[rows, columns] == parts[row, column]]
    floor = centres + np.random.default_rng(0).uniform(-0.5, 0.5, (3, *centres.shape))
    floor = floor.reshape(-1, 2)
    if zone is not None:
        polygon = Polygon(to_cells(grid_map, np.array(zone)))
        floor = floor[polygon.contains_points(floor)]
        for corner in [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)]:
            places = places[polygon.contains_points(places + corner)]

    gaps, nearest = cKDTree(places).query(floor)
    floor, eyes = floor[gaps * resolution <= reach], places[nearest[gaps * resolution <= reach]]
    sight = (eyes + np.linspace(0, 1, 40)[:, None, None] * (floor - eyes)).astype(int)
    is_seen = (grid_map.cells[sight[..., 1], sight[..., 0]] == 0).all(axis=0)
    return share_swept(plan, to_metres(grid_map, floor[is_seen]))


def share_of_room(poses, working=None):
    """What robot.yaml's tool covers of the bundled room, less the strip that it can't reach."""
    return share_near(poses, working, points_in(0.18, 0.18, 2.82, 1.82), 0.15)


def points_in(left, bottom, right, top):
    return np.random.default_rng(0).uniform((left, bottom), (right, top), (5000, 2))


def assert_valid(plan, grid_map, start, goal=None):
    """What every plan of every algorithm must be."""
    poses, settings = plan.poses, plan.settings
    assert poses.dtype == np.float64
    assert tuple(poses[0, :2]) == tuple(start[:2])
    if goal is not None:
        assert tuple(poses[-1, : len(goal)]) == tuple(goal)
    steps = np.diff(poses[:, :2], axis=0)
    lengths = np.hypot(*steps.T)
    assert (lengths > 0).all()
    assert (lengths <= (settings.pose_spacing or grid_map.resolution) * (1 + 1e-5)).all()
    assert np.allclose(
        np.exp(1j * poses[:-1, 2]), (steps[:, 0] + 1j * steps[:, 1]) / lengths, atol=1e-5
    )
    assert len(plan.working) == len(steps)
    assert plan.length == pytest.approx(lengths.sum())
    least = room_along(grid_map, poses).min()
    assert least > 0
    assert least >= settings.robot_radius + settings.safety_margin - grid_map.resolution / 4
