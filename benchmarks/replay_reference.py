"""The reference track of a recording, which stands in for the truth. It shares no matching code.

All poses are fitted at once, with hindsight: consecutive ones keep odometry's step, and their scans
lie on the map's walls. Scans that were taken in a turn are left out, so the timing of their rays
plays no part, and the heading in a turn is odometry's, pinned before and after it.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from bfsdfs_planner.control.scan import Scan

from .recordings import Recording

TURNING = 0.1  # rad/s
POINTS, REACH = 120, 8.0  # of each scan that are used, and within how many metres
WALL_ERROR = 0.1  # metres; a point that misses by much more is on something else
INDEPENDENT_POINTS = 20  # what all the scans along a metre are worth, as their errors are shared
DRIFT = 0.02  # metres and radians that odometry gains in a metre or a radian
STRETCH, WINDOW = 25, 200  # scans by which the first fit grows, and that it keeps open


def reference_track(recording: Recording) -> np.ndarray:
    """The pose on the map at each scan's stamp, with the yaw unwrapped."""
    times = np.array([scan.time for _, scan in recording.scans])
    odometry = recording.odometry_at(times)
    if recording.start is None:
        return odometry
    steps = np.diff(odometry, axis=0)
    steps[:, :2] = _turned(steps[:, :2], -odometry[:-1, 2])
    turns = recording.odometry_at(times + 0.25) - recording.odometry_at(times - 0.25)
    weights = np.append(np.hypot(steps[:, 0], steps[:, 1]), 0).clip(0.002)
    weights *= (np.abs(turns[:, 2]) < TURNING / 2) * INDEPENDENT_POINTS / POINTS
    points = np.array([_points(scan) for _, scan in recording.scans])
    walls = _Walls(recording, np.ptp(odometry[:, :2], axis=0).sum() + REACH)

    poses = np.tile(recording.start, (len(times), 1)).astype(float)
    for first in range(0, len(times), STRETCH):
        stop = min(first + STRETCH, len(times))
        for index in range(max(first, 1), stop):
            poses[index] = poses[index - 1] + steps[index - 1]
            ahead = _turned(steps[index - 1, :2], poses[index - 1, 2])
            poses[index, :2] = poses[index - 1, :2] + ahead
        part = slice(max(stop - WINDOW, 0), stop)
        for tolerance in (2 * WALL_ERROR, 2 * WALL_ERROR, WALL_ERROR, WALL_ERROR):
            inputs = steps[part.start : stop - 1], points[part], weights[part]
            poses[part] += _improvement(poses[part], *inputs, walls, tolerance)
    for _ in range(10):
        poses += _improvement(poses, steps, points, weights, walls, WALL_ERROR)
    return poses


class _Walls:
    """The distance to the face of the nearest wall, round the start."""

    def __init__(self, recording: Recording, reach: float) -> None:
        grid_map, self._size = recording.grid_map, recording.grid_map.resolution
        assert grid_map.origin[2] == 0
        middle = (np.array(recording.start[:2]) - grid_map.origin[:2]) / self._size
        left, bottom = (middle - reach / self._size).clip(0).astype(int)
        right, top = (middle + reach / self._size).astype(int)
        is_wall = grid_map.cells[bottom:top, left:right] >= 65
        self._corner = grid_map.origin[:2] + (np.array([left, bottom]) + 0.5) * self._size
        inside = (ndimage.distance_transform_edt(is_wall) - 1).clip(0)
        self._field = (ndimage.distance_transform_edt(~is_wall) - inside) * self._size

    def distances(self, points: np.ndarray) -> np.ndarray:
        cells = np.moveaxis((points - self._corner)[..., ::-1] / self._size, -1, 0)
        return ndimage.map_coordinates(self._field, cells, order=1, cval=REACH)

    def slopes(self, points: np.ndarray) -> np.ndarray:
        steps = np.eye(2) * self._size / 2
        rises = [self.distances(points + step) - self.distances(points - step) for step in steps]
        return np.stack(rises, axis=-1) / self._size


def _points(scan: Scan) -> np.ndarray:
    """Evenly chosen rays. One with no echo ends far off the map."""
    chosen = np.linspace(0, len(scan.ranges) - 1, POINTS).astype(int)
    ranges = np.where(scan.ranges[chosen] < REACH, scan.ranges[chosen], 1e4)
    return scan.eye + scan.directions[chosen] * ranges[:, None]


def _turned(vectors: np.ndarray, angles: np.ndarray) -> np.ndarray:
    turned = vectors @ (1, 1j) * np.exp(1j * angles)
    return np.stack([turned.real, turned.imag], axis=-1)


def _improvement(
    poses: np.ndarray,
    steps: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    walls: _Walls,
    tolerance: float,
) -> np.ndarray:
    """One Gauss-Newton step for all the poses."""
    rays = _turned(points, poses[:, 2:])
    misses, slopes = (
        walls.distances(rays + poses[:, None, :2]),
        walls.slopes(rays + poses[:, None, :2]),
    )
    levers = slopes[..., 1] * rays[..., 0] - slopes[..., 0] * rays[..., 1]
    terms = np.dstack([slopes, levers])
    weighted = (
        terms * (weights[:, None] / WALL_ERROR**2 / (1 + (misses / tolerance) ** 2) ** 2)[..., None]
    )
    blocks = np.einsum("npi,npj->nij", weighted, terms) + 1e-2 * np.eye(3)
    count = len(poses)
    stiffness = sparse.bsr_matrix((blocks, np.arange(count), np.arange(count + 1)))
    gradient = np.einsum("npi,np->ni", weighted, misses).ravel()

    ahead = _turned(steps[:, :2], poses[:-1, 2])
    errors = np.diff(poses, axis=0) - np.column_stack([ahead, steps[:, 2]])
    pairs = np.zeros((count - 1, 2, 3, 3))
    pairs[:, 0], pairs[:, 1] = -np.eye(3), np.eye(3)
    pairs[:, 0, 0, 2], pairs[:, 0, 1, 2] = ahead[:, 1], -ahead[:, 0]
    columns = (np.arange(count - 1)[:, None] + (0, 1)).ravel()
    jacobian = sparse.bsr_matrix((pairs.reshape(-1, 3, 3), columns, 2 * np.arange(count)))
    trust = sparse.diags(np.repeat(1 / (DRIFT**2 * (np.abs(steps).sum(axis=1) + 1e-3)), 3))
    stiffness = stiffness + jacobian.T @ trust @ jacobian
    gradient += jacobian.T @ (trust @ errors.ravel())
    return -spsolve(stiffness.tocsc(), gradient).reshape(-1, 3)
