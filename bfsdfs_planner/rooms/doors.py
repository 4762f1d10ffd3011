"""Doors: the gaps between two obstacles that have wider floor on both sides.

Lengths are metres, and points are cells as (column, row).
"""

import numpy as np

from .._kernels import nearest_blocked
from ..cspace.masks import cells_in

MAX_DOOR_WIDTH = 1.7
MAX_OPENING_WIDTH = 2.6  # at the end of a wall
MAX_ARCH_WIDTH = 3.6  # between two walls that are in line
WALL_LENGTH = 0.5
MIN_GAP_WIDTH = 0.1
MIN_ANGLE = np.radians(155)  # between a gap's two ends, as seen from its middle
DEPTHS = np.array([0.15, 0.3, 0.45, 0.6])  # how far to each side of a gap the floor is measured
MIN_WIDENING = 0.3
RECESS = 0.7  # how far the floor is followed past each end of a gap
BATCH = 2000  # gaps that are measured at once


def find_doors(floor: np.ndarray, resolution: float) -> list[np.ndarray]:
    """The two ends of each door. The grid's rim must not be floor."""
    floor = floor.copy()
    doors = _close_doors(floor, _gaps(floor, resolution), resolution)
    # A wall may stop short of a door that has only now been shut.
    gaps = _gaps(floor, resolution)
    return doors + _close_doors(
        floor, gaps[_wall_continues(floor, gaps, resolution).any(axis=1)], resolution
    )


def _close_doors(floor: np.ndarray, gaps: np.ndarray, resolution: float) -> list[np.ndarray]:
    """Take the gaps that are doors out of the floor, and return them."""
    batches = np.array_split(gaps, len(gaps) // BATCH + 1)
    scores = np.concatenate([_door_score(floor, batch, resolution) for batch in batches])

    # The likeliest go first. A corridor that only seemed to widen into them then no longer does.
    doors = []
    for index in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]:
        gap = gaps[index]
        columns, rows = cells_across(gap).T
        if floor[rows, columns].all() and _door_score(floor, gap[None], resolution)[0] > 0:
            floor[rows, columns] = False
            doors.append(gap)
    return doors


def cells_across(gap: np.ndarray) -> np.ndarray:
    """The cells of the straight line between a gap's ends, without those ends."""
    steps = int(np.abs(gap[1] - gap[0]).max())
    return np.rint(np.linspace(gap[0], gap[1], steps + 1)[1:-1]).astype(int)


def _gaps(floor: np.ndarray, resolution: float) -> np.ndarray:
    """Pairs of obstacle cells [n, 2, 2] that face each other across the floor's medial axis."""
    _, nearest = nearest_blocked(floor)
    found = []
    for down, right in ((0, 1), (1, 0)):
        height, width = floor.shape[0] - down, floor.shape[1] - right
        here, beside = nearest[:, :height, :width], nearest[:, down:, right:]
        jumps = (np.abs(here[0] - beside[0]) > 2) | (np.abs(here[1] - beside[1]) > 2)
        columns, rows = cells_in(jumps).T
        ends = np.stack([here[::-1, rows, columns].T, beside[::-1, rows, columns].T], axis=1)
        middles = np.column_stack([columns + right / 2, rows + down / 2])
        span = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        by_middle = np.linalg.norm(ends - middles[:, None], axis=2).sum(axis=1)
        is_facing = span >= by_middle * np.sin(MIN_ANGLE / 2)
        span *= resolution
        found.append(ends[is_facing & (span > MIN_GAP_WIDTH) & (span <= MAX_ARCH_WIDTH)])
    return np.unique(np.concatenate(found), axis=0)


def _door_score(floor: np.ndarray, gaps: np.ndarray, resolution: float) -> np.ndarray:
    """How much like a door each gap is; 0 if it is none."""
    width = np.linalg.norm(gaps[:, 1] - gaps[:, 0], axis=1) * resolution
    recesses = _recesses(floor, gaps, resolution)
    widening = recesses.sum(axis=3).max(axis=2).min(axis=1)  # on the side where it is less
    is_free_end = recesses.max(axis=2).min(axis=1) >= RECESS / 2  # it has floor on both sides
    walls_in_line = (is_free_end & _wall_continues(floor, gaps, resolution)).sum(axis=1)
    is_door = (widening >= MIN_WIDENING) & (width <= MAX_DOOR_WIDTH)
    is_opening = ((walls_in_line > 0) | is_free_end.all(axis=1)) & (width <= MAX_OPENING_WIDTH)
    is_arch = walls_in_line == 2
    return (is_door | is_opening | is_arch) * (1 + 0.1 * widening + 0.5 * walls_in_line) / width


def _wall_continues(floor: np.ndarray, gaps: np.ndarray, resolution: float) -> np.ndarray:
    """For each end of each gap, whether a thin wall goes on from there in the gap's line."""
    outward = gaps - gaps[:, ::-1]
    outward = outward / np.linalg.norm(outward, axis=2, keepdims=True)
    across = outward[..., ::-1] * (1, -1)
    behind = gaps + outward * WALL_LENGTH / resolution
    sideways = np.arange(-8, 9) * 0.05
    points = behind[:, :, None] + across[:, :, None] * (sideways / resolution)[:, None]
    columns, rows = np.moveaxis(np.rint(points).astype(int), -1, 0)
    is_floor = floor.take(rows * floor.shape[1] + columns, mode="clip")
    is_wall = ~is_floor[..., np.abs(sideways) <= 0.11].all(axis=-1)
    return (
        is_wall
        & is_floor[..., sideways < 0].any(axis=-1)
        & is_floor[..., sideways > 0].any(axis=-1)
    )


def _recesses(floor: np.ndarray, gaps: np.ndarray, resolution: float) -> np.ndarray:
    """How far the floor reaches past a gap's ends, on lines beside it: [gap, side, depth, end]."""
    middles, halves = gaps.mean(axis=1), (gaps[:, 1] - gaps[:, 0]) / 2
    half_widths = np.linalg.norm(halves, axis=1)
    along = halves / half_widths[:, None]
    across = along[:, ::-1] * (1, -1)
    both_ways = np.array([-1, 1])

    offsets = np.outer(both_ways, DEPTHS / resolution)
    origins = middles[:, None, None] + offsets[..., None] * across[:, None, None]
    directions = both_ways[:, None] * along[:, None]
    limits = half_widths + RECESS / resolution
    steps = np.arange(int(limits.max(initial=0)) + 2, dtype=np.float32)
    x, y = (
        origins[..., axis, None, None].astype(np.float32)
        + directions[:, None, None, :, axis, None].astype(np.float32) * steps
        + 0.5
        for axis in (0, 1)
    )
    is_open = floor.take(y.astype(np.int32) * floor.shape[1] + x.astype(np.int32), mode="clip")
    is_open[..., -1] = False
    reach = is_open.argmin(axis=-1) - half_widths[:, None, None, None]
    return (reach * resolution).clip(max=RECESS)
