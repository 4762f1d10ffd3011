"""Which room each cell of the floor belongs to."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..model.geometry import Frame, nearest_cell
from ..model.room import Room
from .file import ELSEWHERE
from .labels import spread
from .outlines import area_of, cells_of

SLIVER = 0.25  # metres; floor thinner than this, as where a polygon overshoots a wall, is no part
SMALLEST_ELSEWHERE = 1.0  # m² in no room; less goes with the room beside it


def painted(rooms: Sequence[Room], frame: Frame, shape: tuple[int, ...]) -> np.ndarray:
    """For each cell, its room's place in the list plus one, or 0. The smaller polygon wins."""
    polygons = [
        (frame.to_cells(polygon), number)
        for number, room in enumerate(rooms, start=1)
        for polygon in room.polygons
    ]
    labels = np.zeros(shape, dtype=np.int32)
    for polygon, number in sorted(polygons, key=lambda each: -area_of(each[0])):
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
        drawn = painted(rooms, frame, floor.shape) * floor
        pieces, _ = ndimage.label(floor & (drawn == 0))
        is_large = np.bincount(pieces.ravel()) * frame.resolution**2 >= SMALLEST_ELSEWHERE
        is_large[0] = False
        drawn += ((np.cumsum(is_large) + len(rooms)) * is_large).astype(np.int32)[pieces]

        self.labels = _without_slivers(drawn, 2 * int(SLIVER / 2 / frame.resolution + 1e-6) + 1)
        is_lost = np.bincount(self.labels.ravel(), minlength=drawn.max() + 1) == 0
        is_lost[len(rooms) + 1 :] = False
        self.labels += drawn * is_lost[drawn]  # a room that is all sliver was meant as it is
        spread(self.labels, floor)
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
