"""A polygon of few corners for each room, which takes in the room's furniture."""

import itertools
from contextlib import suppress

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from ..cspace.masks import edge_cells
from ..errors import InvalidZone
from ..model.geometry import fill_polygon
from ..model.zones import checked_polygon

INTO_WALLS = 0.5  # metres that an outline may reach past the floor
LEAST_FLOOR = 0.55  # of a rectangle that stands for a room
MOST_STRAY_FLOOR = 0.15  # m² of other rooms, at the doors, that a rectangle may take in
LEEWAY_SCALES = (1, 0.5, 2, 4, 8)  # tried until an outline is simple and has few enough corners
CELL_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)])


def outlines(rooms: np.ndarray, resolution: float) -> list[np.ndarray]:
    """The polygons, in cells, of rooms that are numbered from 1. No room may touch the rim."""
    distances, nearest = ndimage.distance_transform_edt(rooms == 0, return_indices=True)
    claims = np.where(distances <= INTO_WALLS / resolution, rooms[tuple(nearest)], 0)
    boxes = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(rooms), start=1):
        own = np.pad(rooms[rows, columns] == number, 1)
        cells = edge_cells(own) + (columns.start - 1, rows.start - 1)
        boxes.append(smallest_rectangle((cells[:, None] + CELL_CORNERS).reshape(-1, 2)))

    traced = ndimage.find_objects(claims)
    return [
        box
        if _fits(box, rooms, number, resolution)
        else _traced(claims, rooms, number, traced[number - 1], distances, resolution)
        for number, box in enumerate(boxes, start=1)
    ]


def _fits(box: np.ndarray, rooms: np.ndarray, number: int, resolution: float) -> bool:
    """Whether a rectangle is mostly the room's floor, and holds next to none of another's."""
    window, inside = cells_of(box, rooms.shape)
    held = rooms[window][inside]
    stray = np.count_nonzero((held != 0) & (held != number)) * resolution**2
    return bool(stray <= MOST_STRAY_FLOOR and np.mean(held == number) >= LEAST_FLOOR)


def area_of(polygon: np.ndarray) -> float:
    x, y = (polygon - polygon[0]).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def smallest_rectangle(corners: np.ndarray) -> np.ndarray:
    """The smallest rectangle, at any angle, that holds the points. It runs anticlockwise."""
    hull = corners[ConvexHull(corners).vertices]
    along = np.roll(hull, -1, axis=0) - hull
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across = along[:, ::-1] * (-1, 1)
    u, v = along @ hull.T, across @ hull.T
    best = (np.ptp(u, axis=1) * np.ptp(v, axis=1)).argmin()
    left, right, low, high = u[best].min(), u[best].max(), v[best].min(), v[best].max()
    box = np.array([(left, low), (right, low), (right, high), (left, high)])
    return box @ np.array([along[best], across[best]])


def cells_of(polygon: np.ndarray, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window of the grid round the polygon, and the cells in it that the polygon holds."""
    low = np.floor(polygon.min(axis=0)).clip(0, shape[::-1]).astype(int)
    high = (np.ceil(polygon.max(axis=0)) + 1).clip(0, shape[::-1]).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    return window, fill_polygon(polygon - low, tuple((high - low).tolist()[::-1]))


def _traced(
    claims: np.ndarray,
    rooms: np.ndarray,
    number: int,
    window: tuple[slice, slice],
    distances: np.ndarray,
    resolution: float,
) -> np.ndarray:
    parts, _ = ndimage.label(claims[window] == number)
    main = np.bincount(parts[rooms[window] == number]).argmax()
    border = outer_border(ndimage.binary_fill_holes(parts == main)) + (
        window[1].start,
        window[0].start,
    )
    leeway = ndimage.map_coordinates(distances, border.T[::-1], order=1, mode="nearest") - 0.5
    for scale in LEEWAY_SCALES:
        polygon = simplified(border, scale * leeway.clip(1))
        with suppress(InvalidZone):
            return checked_polygon(polygon * resolution, "the outline") / resolution
    return smallest_rectangle(border)


def borders_of(cells: np.ndarray, region: np.ndarray) -> list[np.ndarray]:
    """Polygons that hold, of the region's cells, just those of a mask that is not empty.

    A polygon can have no hole, so a mask that goes round other floor is cut into bands.
    """
    (window,) = ndimage.find_objects(cells.view(np.uint8))
    own, region = np.pad(cells[window], 1), np.pad(region[window], 1)
    holes, _ = ndimage.label(ndimage.binary_fill_holes(own) & ~own)
    cuts = {int(np.argwhere(holes == hole)[:, 0].mean()) for hole in set(holes[region]) - {0}}
    leeway = ndimage.distance_transform_edt(~region) - 1
    corner = (window[1].start - 1, window[0].start - 1)
    polygons = []
    for first, last in itertools.pairwise(sorted({0, *cuts, len(own)})):
        pieces, _ = ndimage.label(own[first : last + 1])
        for piece in set(pieces[region[first : last + 1]]) - {0}:
            border = outer_border(ndimage.binary_fill_holes(pieces == piece)) + (0, first)
            own_leeway = ndimage.map_coordinates(leeway, border.T[::-1], order=1, mode="nearest")
            polygons.append(simplified(border, own_leeway.clip(0.4)) + corner)
    return [polygon for polygon in polygons if len(polygon) >= 3]


def outer_border(mask: np.ndarray) -> np.ndarray:
    """The cells' corners round a connected mask that has no holes, with the mask on the left."""
    padded = np.pad(mask, 1)
    row, column = np.argwhere(padded)[0].tolist()
    first = x, y = column, row  # the lower left corner of that cell
    dx, dy = 1, 0
    corners: list[tuple[int, int]] = []
    while not corners or (x, y) != first:
        corners.append((x, y))
        x, y = x + dx, y + dy
        ahead_left = padded[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2]
        ahead_right = padded[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2]
        if not ahead_left:
            dx, dy = -dy, dx
        elif ahead_right:
            dx, dy = dy, -dx
    return np.array(corners) - 1.5


def simplified(border: np.ndarray, leeway: np.ndarray) -> np.ndarray:
    """Douglas and Peucker's method on a closed line, each point of which has its own tolerance."""
    start = int(np.linalg.norm(border - border.mean(axis=0), axis=1).argmax())
    order = np.r_[start : len(border), : start + 1]
    points, leeway = border[order], leeway[order]
    opposite = int(np.linalg.norm(points - points[0], axis=1).argmax())
    kept, stretches = [0, opposite], [(0, opposite), (opposite, len(border))]
    while stretches:
        first, last = stretches.pop()
        chord, offsets = points[last] - points[first], points[first:last] - points[first]
        shares = (offsets @ chord / max(chord @ chord, 1e-9)).clip(0, 1)
        errors = np.linalg.norm(offsets - shares[:, None] * chord, axis=1)
        if (errors > leeway[first:last]).any():
            corner = first + int(errors.argmax())
            kept.append(corner)
            stretches += [(first, corner), (corner, last)]
    return points[sorted(kept)]
