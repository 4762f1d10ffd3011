"""Distance fields, and keeping them up to date while a map changes."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage

from .._kernels import clearance_field
from .masks import Box, padded, widened

MAX_CAP = 127  # cells; the most that a clearance field can hold
SPARE_CELLS = 3  # how far past the clearance a field is exact
TILE = 64  # cells; changes are gathered in squares of this side, which is a multiple of 8
MOST_REDONE = 0.5  # of the map; if more would be worked out again, all of it is


def distance_field(free: np.ndarray, clearance: float) -> np.ndarray:
    """Each cell's distance to a blocked one, in half cells, squared. It stops past `clearance`."""
    return clearance_field(free, _cap(clearance))


def field_value(clearance: float) -> int:
    """The least value of a distance field at which a cell has that clearance."""
    return max(math.ceil(4 * (clearance - 1e-6) ** 2), 1)


class IncrementalField:
    """A distance field that remembers its last map, and works out only what a new one changes.

    `convert` turns distances into the values that are wanted, cell by cell.
    """

    def __init__(
        self, clearance: float, convert: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> None:
        self._clearance, self._convert = clearance, convert
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the free cells as bits; values

    def of(self, free: np.ndarray) -> np.ndarray:
        """The values for these free cells. They are the same whatever came before."""
        bits, last = np.packbits(free, axis=1), self._last
        values = None
        if last and last[1].shape == free.shape:
            values = self._patched(last[1], free, list(_boxes_round(bits != last[0])))
        if values is None:
            values = self._convert(distance_field(free, self._clearance))
        self._last = bits, values
        return values

    def _patched(self, old: np.ndarray, free: np.ndarray, changes: list[Box]) -> np.ndarray | None:
        """A cell's value depends only on the cells within the cap of it."""
        cap = _cap(self._clearance)
        sources = [widened(box, 2 * cap, free.shape) for box in changes]
        if sum(free[source].size for source in sources) > MOST_REDONE * free.size:
            return None
        values = old.copy()
        for box, source in zip(changes, sources, strict=True):
            field = distance_field(padded(free[source], False), self._clearance)[1:-1, 1:-1]
            rows, columns = widened(box, cap, free.shape)
            low, left = source[0].start, source[1].start
            part = field[
                rows.start - low : rows.stop - low, columns.start - left : columns.stop - left
            ]
            values[rows, columns] = self._convert(part)
        return values


def _cap(clearance: float) -> int:
    return min(math.ceil(clearance) + SPARE_CELLS, MAX_CAP)


def _boxes_round(changed: np.ndarray) -> Iterator[Box]:
    """Boxes of cells that hold all changes. A column of `changed` stands for eight cells."""
    tiles = np.logical_or.reduceat(changed, np.arange(0, changed.shape[0], TILE), axis=0)
    tiles = np.logical_or.reduceat(tiles, np.arange(0, changed.shape[1], TILE // 8), axis=1)
    for rows, columns in ndimage.find_objects(ndimage.label(tiles)[0]):
        yield np.s_[
            rows.start * TILE : rows.stop * TILE, columns.start * TILE : columns.stop * TILE
        ]
