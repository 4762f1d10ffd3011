"""How rooms are shown, in pictures and in RViz: a tint for each floor, a place for each name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..model.geometry import XY
from ..model.gridmap import GridMap
from ..model.room import Room
from ..settings import Settings
from ..support.colours import ROOMS
from .division import Division, grow_labels, touching_cells
from .finding import free_floor

MAX_WALL_THICKNESS = 0.6  # metres across which two rooms count as neighbours, and so differ in tint


@dataclass(frozen=True)
class RoomLayout:
    division: Division
    places: dict[str, XY]  # of the rooms that have any floor

    @staticmethod
    def of(grid_map: GridMap, rooms: Sequence[Room]) -> "RoomLayout":
        division = Division(rooms, *free_floor(grid_map, Settings()))
        windows = ndimage.find_objects(division.labels, len(rooms)) if rooms else []
        places = {}
        for number, window in enumerate(windows, start=1):
            if window:
                row, column = _label_position(division.labels[window] == number)
                x, y = division.frame.to_metres((column + window[1].start, row + window[0].start))
                places[rooms[number - 1].name] = (float(x), float(y))
        return RoomLayout(division, places)

    def tints(self) -> GridMap:
        """For each cell of a room, its tint's place in `colours.ROOMS` plus one; else 0."""
        division, count = self.division, len(self.division.rooms)
        labels = division.labels * (division.labels <= count)
        widened, inside = labels.copy(), np.pad(np.ones(np.array(labels.shape) - 2, bool), 1)
        grow_labels(widened, inside, MAX_WALL_THICKNESS / 2 / division.frame.resolution)
        neighbours = touching_cells(widened)
        tint_of = np.zeros(count + 1, dtype=np.int8)
        for number in range(1, count + 1):
            taken = {tint_of[first] for first, second in neighbours if second == number}
            choices = [(number - 1 + step) % len(ROOMS) + 1 for step in range(len(ROOMS))]
            tint_of[number] = next((tint for tint in choices if tint not in taken), choices[0])
        return GridMap(tint_of[labels], division.frame.resolution, division.frame.origin)


def _label_position(floor: np.ndarray) -> np.ndarray:
    """Of the cells that are nearly the farthest from the edge, the nearest to the centre."""
    depth = ndimage.distance_transform_cdt(np.pad(floor, 1))[1:-1, 1:-1]
    cells = np.argwhere(depth >= 0.7 * depth.max())
    return cells[np.linalg.norm(cells - np.argwhere(floor).mean(axis=0), axis=1).argmin()]
