"""The floor that a detector has had in view, which outlasts any one map."""

import math

import numpy as np
from scipy import ndimage

from .._kernels import mark_sight
from ..model.geometry import XY, Frame, nearest_cell
from .known_space import KnownSpace

STRIDE = 0.15  # metres between the places from which the view is worked out
REDRAWN = 30  # of the latest such places; SLAM may not have mapped their view yet


class Searched:
    """Tell it where the robot has been. It looks from there on whichever map is the newest."""

    def __init__(self, sensing_range: float, track: np.ndarray | None = None) -> None:
        self.range = sensing_range
        self.track: list[XY] = [] if track is None else [(x, y) for x, y in track.tolist()]
        self._drawn = 0  # how much of the track the mask holds
        self._cells: np.ndarray | None = None  # the map on which it was last drawn
        self._mask: tuple[np.ndarray, Frame] | None = None

    def add(self, place: XY) -> None:
        if not self.track or math.dist(place, self.track[-1]) >= STRIDE:
            self.track.append(place)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of some points in metres had been in view at the last update."""
        assert self._mask
        mask, frame = self._mask
        cells = nearest_cell(frame.to_cells(points))[:, ::-1]
        rows, columns = cells.clip(0, np.array(mask.shape) - 1).T
        return mask[rows, columns]

    def area(self, space: KnownSpace, floor: np.ndarray) -> float:
        """The m² of some floor that had been in view at the last update."""
        return float(np.count_nonzero(self._carried_onto(space) & floor) * space.resolution**2)

    def update(self, space: KnownSpace, here: XY) -> np.ndarray:
        """Which cells of a map have been in view, up to where the robot is now."""
        track = self.track[:]
        mask = self._carried_onto(space)
        reach = self.range / space.resolution - 1  # so that all of a marked cell is in range
        bearings = np.linspace(0, math.tau, math.ceil(1.5 * math.tau * max(reach, 1)))
        fan = reach * np.column_stack([np.cos(bearings), np.sin(bearings)])
        first = self._drawn if space.cells is self._cells else max(self._drawn - REDRAWN, 0)
        for eye in space.frame.to_cells([*track[first:], here]):
            mark_sight(space.cells, mask, eye, eye + fan)
        mask &= space.free
        self._mask, self._cells, self._drawn = (mask, space.frame), space.cells, len(track)
        return mask

    def _carried_onto(self, space: KnownSpace) -> np.ndarray:
        """The mask in the cells of another map."""
        if self._mask is None:
            return np.zeros(space.cells.shape, dtype=bool)
        mask, frame = self._mask
        if frame == space.frame and mask.shape == space.cells.shape:
            return mask
        origin, right, up = frame.to_cells(space.frame.to_metres([(0, 0), (1, 0), (0, 1)]))[:, ::-1]
        matrix = np.column_stack([up - origin, right - origin])
        carried = ndimage.affine_transform(
            mask.view(np.uint8), matrix, origin, space.cells.shape, order=0, mode="grid-constant"
        )
        return carried.view(bool)
