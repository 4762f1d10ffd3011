"""Seeded maps: furnished homes as SLAM would draw them, turned and noisy; and scattered blocks."""

import numpy as np
from scipy import ndimage

from bfsdfs_planner import GridMap

Box = tuple[float, float, float, float]  # left, bottom, right, top
WALL, DOOR = 0.12, 0.9


def make_home(
    seed: int, resolution: float, area: float = 150
) -> tuple[GridMap, tuple[float, float]]:
    """A home of about `area` m², and a start on its largest stretch of floor."""
    chance = np.random.default_rng(seed)
    width, height = (area * 1.4) ** 0.5, (area / 1.4) ** 0.5
    angle = chance.uniform(0, np.pi / 2) if seed % 4 else 0.0
    cos, sin = np.cos(angle), np.sin(angle)
    shape = np.array([width * sin + height * cos, width * cos + height * sin]) + 1
    v, u = np.indices((shape / resolution).astype(int)) * resolution - shape[:, None, None] / 2
    x, y = u * cos + v * sin + width / 2, v * cos - u * sin + height / 2

    free = np.zeros(x.shape, dtype=bool)

    def paint(box: Box, is_free: bool) -> None:
        """Only the cells round the box are looked at, so a large home is quick to make."""
        left, bottom, right, top = box
        dx, dy = (left + right - width) / 2, (bottom + top - height) / 2
        centre = np.array([dx * sin + dy * cos, dx * cos - dy * sin]) + shape / 2
        radius = np.hypot(right - left, top - bottom) / 2 + 2 * resolution
        low, high = (np.array([centre - radius, centre + radius]).clip(0) / resolution).astype(int)
        near = np.s_[low[0] : high[0], low[1] : high[1]]
        inside = (left <= x[near]) & (x[near] < right) & (bottom <= y[near]) & (y[near] < top)
        free[near][inside] = is_free

    rooms, doors = _divide((0, 0, width, height), chance)
    for left, bottom, right, top in rooms:
        paint((left + WALL / 2, bottom + WALL / 2, right - WALL / 2, top - WALL / 2), True)
        for box in _furniture((left, bottom, right, top), chance, max(resolution, 0.05)):
            paint(box, False)
    for door in doors:
        paint(door, True)
    free &= ~(ndimage.binary_dilation(~free) & (chance.random(free.shape) < 0.15))
    free &= chance.random(free.shape) > 0.03 * resolution**2

    room = ndimage.distance_transform_edt(free) * resolution
    parts, _ = ndimage.label(room > 0.3)
    largest = parts == np.bincount(parts[parts > 0]).argmax()
    row, column = np.unravel_index((room * largest).argmax(), room.shape)
    start = ((column + 0.5) * resolution, (row + 0.5) * resolution)
    return GridMap(np.where(free, 0, 100), resolution), start


def _divide(box: Box, chance: np.random.Generator) -> tuple[list[Box], list[Box]]:
    left, bottom, right, top = box
    if (right - left) * (top - bottom) < chance.uniform(18, 40):
        return [box], []
    share, place = chance.uniform(0.35, 0.65), chance.uniform(0.15, 0.85)
    if right - left > top - bottom:
        x, y = left + share * (right - left), bottom + place * (top - bottom - DOOR)
        halves = (left, bottom, x, top), (x, bottom, right, top)
        door = (x - 0.8, y, x + 0.8, y + DOOR)
    else:
        x, y = left + place * (right - left - DOOR), bottom + share * (top - bottom)
        halves = (left, bottom, right, y), (left, y, right, top)
        door = (x, y - 0.8, x + DOOR, y + 0.8)
    (rooms, doors), (more_rooms, more_doors) = (_divide(half, chance) for half in halves)
    return rooms + more_rooms, [door, *doors, *more_doors]


def _furniture(room: Box, chance: np.random.Generator, leg: float) -> list[Box]:
    """Cupboards along two walls, and the legs of a table."""
    left, bottom, right, top = room
    x, y = chance.uniform(left, right - 1.5), chance.uniform(bottom, top - 1.5)
    boxes = [
        (x, bottom, x + chance.uniform(0.8, 2), bottom + chance.uniform(0.4, 0.9)),
        (right - chance.uniform(0.4, 0.9), y, right, y + chance.uniform(0.8, 2)),
    ]
    x, y = chance.uniform(left, right - 1.2), chance.uniform(bottom, top - 0.8)
    return boxes + [(a, b, a + leg, b + leg) for a in (x, x + 1.2) for b in (y, y + 0.8)]


def make_blocks(side: int, block: int = 8, resolution: float = 1.0) -> GridMap:
    """A square map with blocks over a fifth of it, and two opposite corners clear.

    The sides of the map and of a block are in cells.
    """
    blocks = np.random.default_rng(0).random((side // block, side // block)) < 0.2
    blocks[:2, :2] = blocks[-2:, -2:] = False
    return GridMap(blocks.repeat(block, axis=0).repeat(block, axis=1) * 100, resolution)
