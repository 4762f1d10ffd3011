"""Polygons of few corners round parts of the floor. Points are cells, as (column, row)."""

import itertools

import numpy as np
from scipy import ndimage
from shapely.affinity import translate
from shapely.geometry import LineString, Polygon, box
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient
from shapely.ops import unary_union

from .._kernels import corners, nearest_blocked
from ..cspace.masks import bounding_box
from ..model.geometry import fill_polygon
from ..support.limits import MAX_ZONE_CORNERS

INTO_WALLS = 0.5  # metres that a room's outline may reach past its floor
MIN_FLOOR_SHARE = 0.55  # of a rectangle that stands for a room
MAX_STRAY_FLOOR = 0.15  # m² of other rooms, at the doors, that a rectangle may take in
TOLERANCE = 2.0  # cells by which a simplified outline may stray
SLACK = 4  # the same for a border, off the floor that the robot can reach


def room_outlines(rooms: np.ndarray, resolution: float) -> list[np.ndarray]:
    """A polygon for each room, with its furniture. Rooms are numbered from 1, and off the rim."""
    if not rooms.any():
        return []
    distances, nearest = nearest_blocked(rooms == 0)
    with_walls = np.where(distances <= INTO_WALLS / resolution, rooms[tuple(nearest)], 0)
    outlines = []
    for number, window in enumerate(ndimage.find_objects(with_walls), start=1):
        corner = (window[1].start, window[0].start)
        runs = _row_runs(rooms[window] == number)
        run_corners = runs[:, [0, 1, 0, 3, 2, 1, 2, 3]].reshape(-1, 2)
        outline = smallest_rectangle(run_corners) + corner
        if not _fits(outline, rooms, number, resolution):
            outline = _simplified(_shape_of(with_walls[window] == number)) + corner
        outlines.append(outline)
    return outlines


def _fits(rectangle: np.ndarray, rooms: np.ndarray, number: int, resolution: float) -> bool:
    """Whether a rectangle is mostly the room's floor, and holds next to none of another's."""
    window, inside = cells_of(rectangle, rooms.shape)
    held = rooms[window][inside]
    stray = np.count_nonzero((held != 0) & (held != number)) * resolution**2
    return bool(stray <= MAX_STRAY_FLOOR and np.mean(held == number) >= MIN_FLOOR_SHARE)


def _simplified(shape: BaseGeometry) -> np.ndarray:
    """The edge of the shape's largest piece, with few enough corners for a rooms file."""
    edge = Polygon(max(_pieces(shape), key=lambda piece: piece.area).exterior)
    tolerance = TOLERANCE
    while len(kept := _corners(edge.simplify(tolerance))) > MAX_ZONE_CORNERS:
        tolerance *= 2
    return kept


def borders_of(cells: np.ndarray, region: np.ndarray) -> list[np.ndarray]:
    """Polygons that hold, of the region's cells, just those of a mask that is not empty.

    Off the region, they lie loosely round the mask.
    """
    rows, columns = bounding_box(cells)
    margin = 2 * SLACK + 1
    left, low = max(columns.start - margin, 0), max(rows.start - margin, 0)
    window = np.s_[low : rows.stop + margin, left : columns.stop + margin]
    own, region = cells[window], region[window]

    # Each corner slows a sweep down, so a border follows the cells only where two rooms meet.
    others = region & ~own
    loose = _loosely_round(ndimage.binary_fill_holes(own))
    loose = unary_union([Polygon(piece.exterior) for piece in _pieces(loose)])
    at_doors = own & ndimage.maximum_filter(others, size=2 * margin + 1)
    exact = loose.difference(_loosely_round(others).difference(_shape_of(at_doors))).simplify(0)

    borders = []
    for polygon in map(_corners, _cut_through_holes(exact)):
        around, inside = cells_of(polygon, own.shape)
        if region[around][inside].any():
            borders.append(polygon + (left, low))
    return borders


def _loosely_round(mask: np.ndarray) -> BaseGeometry:
    """A shape of few corners that holds the mask, and reaches at most twice SLACK past it."""
    grown = ndimage.maximum_filter(np.pad(mask, SLACK), size=2 * SLACK + 1)
    return translate(_shape_of(grown).simplify(SLACK), -SLACK, -SLACK)


def _cut_through_holes(shape: BaseGeometry) -> list[Polygon]:
    """The shape as polygons without holes: bands that share a row of cells through each hole."""
    polygons = []
    for piece in _pieces(shape):
        left, low, right, high = piece.bounds
        cuts = {round(Polygon(hole).representative_point().y) for hole in piece.interiors}
        for first, last in itertools.pairwise([low, *sorted(cuts), high]):
            polygons += _pieces(piece.intersection(box(left, first - 0.5, right, last + 0.5)))
    return polygons


def smallest_rectangle(points: np.ndarray) -> np.ndarray:
    """The smallest rectangle, at any angle, that holds the points. It runs anticlockwise."""
    return _corners(LineString(points).minimum_rotated_rectangle)


def cells_of(polygon: np.ndarray, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window of the grid round the polygon, and the cells in it that the polygon holds."""
    low = np.floor(polygon.min(axis=0)).clip(0, shape[::-1]).astype(int)
    high = (np.ceil(polygon.max(axis=0)) + 1).clip(0, shape[::-1]).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    return window, fill_polygon(polygon - low, tuple((high - low).tolist()[::-1]))


def _shape_of(mask: np.ndarray) -> BaseGeometry:
    """Runs that lie on top of each other become one polygon, as each polygon is slow to make."""
    stacks: list[list[list[float]]] = []
    below: list[list[list[float]]] = []  # the stacks that end in the last row
    for low, runs in itertools.groupby(_row_runs(mask).tolist(), key=lambda run: run[1]):
        free, below = [stack for stack in below if stack[-1][3] == low], []
        for run in runs:
            touched = (each for each in free if each[-1][0] < run[2] and run[0] < each[-1][2])
            if stack := next(touched, []):
                free.remove(stack)
            else:
                stacks.append(stack)
            stack.append(run)
            below.append(stack)
    return unary_union([_polygon_of(np.array(stack)) for stack in stacks])


def _polygon_of(runs: np.ndarray) -> Polygon:
    """Up the right ends of some runs, and down their left ends."""
    right, left = runs[:, [2, 1, 2, 3]].reshape(-1, 2), runs[:, [0, 1, 0, 3]].reshape(-1, 2)
    ring = np.vstack([right, left[::-1]])
    return Polygon(corners(ring, bytes(len(ring) - 1))[0])


def _row_runs(mask: np.ndarray) -> np.ndarray:
    """The left, low, right and high side of each run of cells along a row."""
    rows, ends = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return np.column_stack([ends[::2], rows[::2], ends[1::2], rows[::2] + 1]) - 0.5


def _pieces(shape: BaseGeometry) -> list[Polygon]:
    return [piece for piece in getattr(shape, "geoms", [shape]) if piece.area > 0]


def _corners(polygon: Polygon) -> np.ndarray:
    return np.array(orient(polygon).exterior.coords)[:-1]
