"""Where the caption, the legend and the camera go, so that they suit a map of any size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...maps.scene import cells_to_show
from ...model.geometry import XY
from ...model.gridmap import GridMap

VIEWPORT = (920, 760)  # pixels of RViz's window, as demo.rviz sizes it, that show the scene
LINE = 26  # pixels from one line of text to the next
LINES_ABOVE, LINES_BELOW = 4, 3


@dataclass(frozen=True)
class Layout:
    """The floor with its walls, in metres, with room for text above and below it."""

    left: float
    bottom: float
    right: float
    top: float
    margin_below: float  # how far the rest of the map reaches beyond
    margin_above: float

    @staticmethod
    def around(grid_map: GridMap) -> "Layout":
        known = cells_to_show(grid_map)
        columns, rows = np.flatnonzero(known.any(axis=0)), np.flatnonzero(known.any(axis=1))
        left, bottom, right, top = _bounds(grid_map, columns[[0, -1]], rows[[0, -1]])
        height, width = known.shape
        _, lowest, _, highest = _bounds(grid_map, (0, width - 1), (0, height - 1))
        return Layout(left, bottom, right, top, bottom - lowest, highest - top)

    @property
    def scale(self) -> float:
        """Pixels a metre."""
        width, height = VIEWPORT[0] - LINE, VIEWPORT[1] - (LINES_ABOVE + LINES_BELOW + 1) * LINE
        return min(width / (self.right - self.left), height / (self.top - self.bottom))

    @property
    def line(self) -> float:
        """Metres from one line of text to the next."""
        return LINE / self.scale

    @property
    def centre(self) -> XY:
        """Of the map and its text together."""
        lift = (LINES_ABOVE - LINES_BELOW) * self.line / 2
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2 + lift

    def above(self, line: int, lines: int) -> XY:
        """The middle of one of so many lines of text; line 0 is the highest."""
        return self.centre[0], self.top + ((LINES_ABOVE + lines) / 2 - line - 0.3) * self.line

    def below(self, line: float, across: float = 0.0) -> XY:
        """`across` runs from -0.5 at the viewport's left edge to 0.5 at its right."""
        x = self.centre[0] + across * VIEWPORT[0] / self.scale
        return x, self.bottom - (1.5 * line + 0.8) * self.line


def _bounds(grid_map: GridMap, columns: ArrayLike, rows: ArrayLike) -> list[float]:
    """Left, bottom, right and top in metres, round the first and last column and row."""
    xs, ys = np.add(columns, (-0.5, 0.5)), np.add(rows, (-0.5, 0.5))
    corners = grid_map.frame.to_metres([(x, y) for x in xs for y in ys])
    return [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]
