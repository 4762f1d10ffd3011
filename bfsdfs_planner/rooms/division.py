"""Which room each cell of the floor belongs to.

*Labels* are a grid in which each cell holds the number of its room, from 1, or else 0.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from shapely.geometry import Polygon

from ..model.geometry import Frame, nearest_cell
from ..model.room import Room
from .file import ELSEWHERE
from .outlines import cells_of

SLIVER_WIDTH = (
    0.25  # metres; floor thinner than this, as where a polygon overshoots a wall, is no part
)
MIN_ELSEWHERE_AREA = 1.0  # m² in no room; less goes with the room beside it


def rasterised(rooms: Sequence[Room], frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
    """For each cell, its room's place in the list plus one, or 0. The smaller polygon wins."""
    polygons = [
        (frame.to_cells(polygon), number)
        for number, room in enumerate(rooms, start=1)
        for polygon in room.polygons
    ]
    labels = np.zeros(shape, dtype=np.int32)
    for polygon, number in sorted(polygons, key=lambda each: -Polygon(each[0]).area):
        window, inside = cells_of(polygon, shape)
        labels[window][inside] = number
    return labels


class Division:
    """The floor of a grid, shared out among rooms. The floor must not touch the grid's rim.

    `labels` numbers the rooms from 1, in the order of their list. Each large piece of floor that is
    in no room has a number after those.
    """

    def __init__(self, rooms: Sequence[Room], floor: np.ndarray, frame: Frame) -> None:
        self.rooms, self.frame = tuple(rooms), frame
        drawn = rasterised(rooms, frame, floor.shape) * floor
        pieces, _ = ndimage.label(floor & (drawn == 0))
        is_large = np.bincount(pieces.ravel()) * frame.resolution**2 >= MIN_ELSEWHERE_AREA
        is_large[0] = False
        drawn += ((np.cumsum(is_large) + len(rooms)) * is_large).astype(np.int32)[pieces]

        self.labels = _without_slivers(
            drawn, 2 * int(SLIVER_WIDTH / 2 / frame.resolution + 1e-6) + 1
        )
        is_lost = np.bincount(self.labels.ravel(), minlength=drawn.max() + 1) == 0
        is_lost[len(rooms) + 1 :] = False
        self.labels += drawn * is_lost[drawn]  # a room that is all sliver was meant as it is
        grow_labels(self.labels, floor)
        np.copyto(self.labels, drawn, where=self.labels == 0)

    def name_of(self, number: int) -> str:
        return self.rooms[number - 1].name if 0 < number <= len(self.rooms) else ELSEWHERE

    def numbers_at(self, points: np.ndarray) -> np.ndarray:
        """The label under each point in metres; 0 off the floor."""
        cells = nearest_cell(self.frame.to_cells(points))
        columns, rows = cells.clip(0, np.array(self.labels.shape[::-1]) - 1).T
        return self.labels[rows, columns]


def _without_slivers(labels: np.ndarray, side: int) -> np.ndarray:
    """The labels of only those cells that lie in a square of one label."""
    is_core = ndimage.minimum_filter(labels, side) == ndimage.maximum_filter(labels, side)
    return ndimage.maximum_filter(labels * is_core, side)


def grow_labels(labels: np.ndarray, within: np.ndarray, max_steps: float = math.inf) -> None:
    """Give each unnumbered cell of a mask the number that is fewest steps away inside that mask.

    This changes `labels`, which must be contiguous. The mask must not touch the grid's rim.
    """
    numbers = labels.reshape(-1)
    is_waiting = (within & (labels == 0)).ravel()
    offsets = np.array([1, -1, labels.shape[1], -labels.shape[1]])
    cells, steps = np.flatnonzero(is_waiting), 0
    while len(cells) and steps < max_steps:
        beside = numbers[cells[:, None] + offsets].max(axis=1)
        reached = cells[beside > 0]
        numbers[reached], is_waiting[reached] = beside[beside > 0], False
        cells = (reached[:, None] + offsets).ravel()
        cells, steps = np.unique(cells[is_waiting[cells]]), steps + 1


def touching_cells(labels: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """For each two parts that touch, lower number first, the flat indices [n, 2] of the pairs of
    cells in which they do."""
    numbers, found = labels.ravel(), []
    for offset in (1, labels.shape[1]):
        here, beside = numbers[:-offset], numbers[offset:]
        cells = np.flatnonzero((here != beside) & (here > 0) & (beside > 0))
        found.append(np.column_stack([cells, cells + offset]))
    pairs = np.concatenate(found)
    pairs = np.take_along_axis(pairs, numbers[pairs].argsort(axis=1), axis=1)
    by_parts = defaultdict(list)
    for (first, second), pair in zip(numbers[pairs].tolist(), pairs.tolist(), strict=True):
        by_parts[first, second].append(pair)
    return {parts: np.array(cells) for parts, cells in by_parts.items()}
