"""The floor that a detector has had in view, which outlasts any one map."""

import numpy as np
from scipy import ndimage

from ..cspace.masks import cells_in
from ..model.geometry import XY, Pose, nearest_cell
from ..support.copying import Mutable
from .known_space import KnownSpace
from .look import Look

REDRAWN = 30  # of the latest looks; SLAM may not have mapped their view yet


class Searched(Mutable):
    """Tell it each look. A cell is searched once one look has had all of it in view."""

    def __init__(self, sensing_range: float, track: np.ndarray | None = None) -> None:
        self.range = sensing_range
        self.sure_range = sensing_range  # from the robot's centre, and as far as its scanner sees
        self.looks = [] if track is None else [Look.from_row(row) for row in track]
        self._drawn = 0  # how many of the looks the mask holds
        self._mask: tuple[np.ndarray, KnownSpace] | None = None

    @property
    def track(self) -> list[np.ndarray]:
        """The looks as rows of numbers, from which a search can go on."""
        return [look.as_row() for look in self.looks[:]]

    def add(self, look: Look) -> None:
        self.looks.append(look)

    def move(self, motions: list[Pose | None]) -> None:
        """Move each look with the map, or drop it for None. The next update draws all afresh."""
        pairs = zip(self.looks, motions, strict=True)
        self.looks = [look.moved(motion) for look, motion in pairs if motion]
        self._mask, self._drawn = None, 0

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of some points in metres had been in view at the last update."""
        assert self._mask
        mask, space = self._mask
        return space.holds(mask, points)

    def area(self, space: KnownSpace, floor: np.ndarray) -> float:
        """The m² of some floor that had been in view at the last update."""
        return float(np.count_nonzero(self.cells_of(space) & floor) * space.resolution**2)

    def update(self, space: KnownSpace, here: XY | None = None) -> None:
        """Draw the looks on a map. `here` adds what that map alone shows from a place."""
        if here:
            self.add(Look.by_map_alone(here))
        is_same_map = self._mask is not None and self._mask[1] is space
        first = self._drawn if is_same_map else max(self._drawn - REDRAWN, 0)
        mask = self.cells_of(space) & space.free
        for look in self.looks[first:]:
            self._draw(look, space, mask)
        self._mask, self._drawn = (mask, space), len(self.looks)

    def _draw(self, look: Look, space: KnownSpace, mask: np.ndarray) -> None:
        middle = nearest_cell(space.frame.to_cells(look.detector))
        reach = int(self.range / space.resolution) + 1
        (left, low), (right, high) = (middle - reach).clip(0), (middle + reach + 1).clip(0)
        window = np.s_[low:high, left:right]
        if (unsearched := space.free[window] & ~mask[window]).any():
            columns, rows = look.in_view(space, cells_in(unsearched) + (left, low), self.range).T
            mask[rows, columns] = True

    def cells_of(self, space: KnownSpace) -> np.ndarray:
        """Which cells of a map had been in view at the last update."""
        if self._mask is None:
            return np.zeros(space.cells.shape, dtype=bool)
        mask, drawn_on = self._mask
        frame = drawn_on.frame
        if frame == space.frame and mask.shape == space.cells.shape:
            return mask
        origin, right, up = frame.to_cells(space.frame.to_metres([(0, 0), (1, 0), (0, 1)]))[:, ::-1]
        matrix = np.column_stack([up - origin, right - origin])
        carried = ndimage.affine_transform(
            mask.view(np.uint8), matrix, origin, space.cells.shape, order=0, mode="grid-constant"
        )
        return carried.view(bool)
