"""Points, polylines, polygons, and the frame that turns metres into cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from shapely import geometry

from ..errors import InvalidInput

Point = Sequence[float] | np.ndarray
XY = tuple[float, float]
Pose = tuple[float, float, float]

HAIR = 1e-6  # cells; a side that runs along a cell's edge touches only the cell on its own side


@dataclass(frozen=True)
class Frame:
    """Where a grid lies. In cells, a point is (column, row), with centres on whole numbers."""

    resolution: float
    origin: tuple[float, float, float]

    def to_cells(self, metres: ArrayLike) -> np.ndarray:
        return (np.asarray(metres) - self.origin[:2]) @ self._axes.T / self.resolution - 0.5

    def point_to_cells(self, metres: Point) -> XY:
        """As `to_cells`. For a single point, plain floats are several times as quick."""
        x, y, yaw = self.origin
        dx, dy, cos, sin = metres[0] - x, metres[1] - y, math.cos(yaw), math.sin(yaw)
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        return float(along / self.resolution - 0.5), float(across / self.resolution - 0.5)

    def to_metres(self, cells: ArrayLike) -> np.ndarray:
        return ((np.asarray(cells) + 0.5) * self.resolution).dot(self._axes) + self._corner

    def shifted(self, columns: int, rows: int) -> "Frame":
        """The frame whose first cell is this one's (columns, rows)."""
        x, y = self.to_metres((columns - 0.5, rows - 0.5))
        return Frame(self.resolution, (float(x), float(y), self.origin[2]))

    @cached_property
    def _corner(self) -> np.ndarray:
        return np.array(self.origin[:2], dtype=float)

    @cached_property
    def _axes(self) -> np.ndarray:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.array([[cos, sin], [-sin, cos]])


def checked_point(point: Point, name: str) -> tuple[float, ...]:
    """The point as (x, y) or (x, y, yaw) in plain floats."""
    try:
        numbers = tuple(map(float, point))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) not in (2, 3) or not all(map(math.isfinite, numbers)):
        raise InvalidInput(f"the {name} must be x, y or x, y, yaw in finite numbers, not {point}")
    return numbers


def checked_points(poses: ArrayLike) -> np.ndarray:
    """The x and y of one or more poses, as an array [n, 2]."""
    try:
        rows = np.asarray(poses, dtype=float)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if (
        rows.ndim != 2
        or not len(rows)
        or rows.shape[1] not in (2, 3)
        or not np.isfinite(rows).all()
    ):
        raise InvalidInput("poses must be rows of x, y or x, y, yaw in finite numbers")
    return rows[:, :2]


def describe(point: Point) -> str:
    return f"({point[0]:.6g}, {point[1]:.6g})"


def nearest_cell(cells: ArrayLike) -> np.ndarray:
    """The cells that hold the points. A cell owns its lower and left sides."""
    return np.floor(np.asarray(cells) + (0.5 + 1e-9)).astype(np.intp)


def wrap(angle: Any) -> Any:
    """The same angle, or angles, from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi


def placed(pose: Point, points: ArrayLike) -> np.ndarray:
    """Points that are given relative to a pose x, y, yaw, in the frame of that pose."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    return np.asarray(points) @ np.array([[cos, sin], [-sin, cos]]) + (pose[0], pose[1])


def on_body(poses: np.ndarray, point: Point) -> np.ndarray:
    """Where one point of the robot's frame is, at one pose x, y, yaw or at each of several."""
    offsets = complex(point[0], point[1]) * np.exp(1j * poses[..., 2])
    return poses[..., :2] + np.stack([offsets.real, offsets.imag], axis=-1)


def step_lengths(points: np.ndarray) -> np.ndarray:
    return np.hypot(np.diff(points[:, 0]), np.diff(points[:, 1]))


def distances_along(points: np.ndarray) -> np.ndarray:
    return np.r_[0.0, np.cumsum(step_lengths(points))]


def headings(steps: np.ndarray) -> np.ndarray:
    """The direction of each step dx, dy."""
    return np.arctan2(steps[:, 1], steps[:, 0])


def turn_angles(points: np.ndarray) -> np.ndarray:
    """The size of each change of direction along a polyline."""
    dx, dy = np.diff(points[:, 0]), np.diff(points[:, 1])
    moves = dx**2 + dy**2 > 1e-18
    return np.abs(wrap(np.diff(np.arctan2(dy[moves], dx[moves]))))


def runs(flags: ArrayLike) -> np.ndarray:
    """The start and stop of each run of true values."""
    return np.flatnonzero(np.diff(np.r_[0, np.asarray(flags, dtype=np.int8), 0])).reshape(-1, 2)


def fill_polygon(polygon: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which cell centres lie inside a polygon that is given in cells."""
    inside, size = np.zeros(shape, dtype=bool), shape[::-1]
    if not len(polygon):
        return inside
    left, low = np.ceil(polygon.min(axis=0).clip(0, size)).astype(int)
    right, high = np.ceil(polygon.max(axis=0).clip(0, size)).astype(int)

    # Each side crosses some rows. A cell is inside if an odd number of those lie to its left.
    starts, ends = polygon, np.roll(polygon, -1, axis=0)
    first, stop = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0).clip(low, high)).astype(int)
    counts = stop - first
    rows = np.arange(counts.sum()) + (stop - counts.cumsum()).repeat(counts)
    (ax, ay), (bx, by) = starts.repeat(counts, axis=0).T, ends.repeat(counts, axis=0).T
    columns = np.ceil((ax + (rows - ay) / (by - ay) * (bx - ax)).clip(left, right)).astype(int)
    crossings = np.zeros((high - low, right - left + 1), dtype=bool)
    np.logical_xor.at(crossings, (rows - low, columns - left), True)
    inside[low:high, left:right] = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return inside


def fill_polygons(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Which cell centres lie inside any of the polygons."""
    union = np.zeros(shape, dtype=bool)
    for polygon in polygons:
        union |= fill_polygon(polygon, shape)
    return union


def cells_touched(
    polygon: np.ndarray, shape: tuple[int, ...], *, outside: bool = False
) -> np.ndarray:
    """The cells of which any part lies inside a polygon, however thin; or outside it."""
    touched = fill_polygon(polygon, shape) ^ outside
    size = np.array(shape[::-1])
    to_the_left = geometry.LinearRing(polygon).is_ccw != outside
    for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        side = end - start
        # Cut the side where it passes into another cell, and take the middle of each part.
        cuts = [(np.arange(size[i] + 1) - 0.5 - start[i]) / side[i] for i in (0, 1) if side[i]]
        if not cuts:
            continue
        shares, length = np.unique(np.concatenate([[0, 1], *cuts]).clip(0, 1)), math.hypot(*side)
        middles = (shares[:-1] + shares[1:])[np.diff(shares) * length > HAIR] / 2
        nudge = np.array([-side[1], side[0]]) * (HAIR if to_the_left else -HAIR) / length
        cells = nearest_cell((start + middles[:, None] * side + nudge).clip(-1, size))
        columns, rows = cells[((cells >= 0) & (cells < size)).all(axis=1)].T
        touched[rows, columns] = True
    return touched


def holds(polygon: np.ndarray, point: np.ndarray) -> bool:
    """Whether the point lies inside the polygon."""
    return bool(geometry.Polygon(polygon).contains(geometry.Point(point)))
