"""Boolean grids with a ring of False round them: growing, and finding the edge.

Shifted slices do this much faster than SciPy's general morphology.
"""

import numpy as np


def padded(mask: np.ndarray, ring: bool) -> np.ndarray:
    """The mask with a ring of one cell round it."""
    result = np.full((mask.shape[0] + 2, mask.shape[1] + 2), ring)
    result[1:-1, 1:-1] = mask
    return result


def interior(mask: np.ndarray) -> np.ndarray:
    """The cells of the mask whose four neighbours are in it too."""
    inner = mask.copy()
    inner[1:] &= mask[:-1]
    inner[:-1] &= mask[1:]
    inner[:, 1:] &= mask[:, :-1]
    inner[:, :-1] &= mask[:, 1:]
    return inner


def cells_in(mask: np.ndarray) -> np.ndarray:
    """The column and row of each cell of the mask, row by row."""
    rows, columns = np.divmod(np.flatnonzero(mask.astype(bool, copy=False)), mask.shape[1])
    return np.column_stack([columns, rows])


def edge_cells(mask: np.ndarray) -> np.ndarray:
    return cells_in(mask & ~interior(mask))


def grown(mask: np.ndarray, cells: int, within: np.ndarray) -> np.ndarray:
    """The mask spread by so many cells to all sides, without ever leaving `within`."""
    spread, allowed = mask.ravel(), within.ravel()
    for _ in range(cells):
        for offset in (1, mask.shape[1]):  # to the next column, then to the next row
            before, spread = spread, spread.copy()
            spread[offset:] |= before[:-offset]
            spread[:-offset] |= before[offset:]
            spread &= allowed
    return spread.reshape(mask.shape)
