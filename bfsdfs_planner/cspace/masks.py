"""Boolean grids with a ring of False round them: growing, and finding the edge.

Shifted slices do this much faster than SciPy's general morphology.
"""

import numpy as np

Box = tuple[slice, slice]  # rows, columns


def padded(mask: np.ndarray, ring: bool) -> np.ndarray:
    """The mask with a ring of one cell round it."""
    result = np.full((mask.shape[0] + 2, mask.shape[1] + 2), ring)
    result[1:-1, 1:-1] = mask
    return result


def bounding_box(mask: np.ndarray) -> Box:
    """The rows and columns that hold all cells that are not 0; the first cell if there are none."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return np.s_[0:1, 0:1]
    low, high = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[low:high].any(axis=0))
    return np.s_[low:high, int(columns[0]) : int(columns[-1]) + 1]


def widened(box: Box, cells: int, shape: tuple[int, ...]) -> Box:
    """The box with so many more cells to each side, as far as a grid of that shape goes."""
    rows, columns = (
        slice(max(side.start - cells, 0), min(side.stop + cells, size))
        for side, size in zip(box, shape, strict=True)
    )
    return rows, columns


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
