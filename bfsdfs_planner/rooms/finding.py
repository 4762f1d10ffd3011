"""Find the rooms of a map: clear the clutter, shut the doors, and outline what they divide."""

import math

import numpy as np

from ..cspace.obstacles import wall_value
from ..model.geometry import Frame
from ..model.gridmap import UNKNOWN, GridMap
from ..model.room import Room
from ..settings import Settings
from .clutter import without_clutter
from .doors import find_doors
from .outlines import INTO_WALLS, outlines
from .regions import regions_between

CELL = 0.05  # metres; a finer map is searched on cells of about this size
MOST_CELLS = 6_000_000  # a larger floor is searched on coarser cells


def find_rooms(grid_map: GridMap, settings: Settings | None = None) -> tuple[Room, ...]:
    """The rooms, named room_1, room_2 and so on. `settings` say only what a wall is."""
    polygons = polygons_of(*room_floors(grid_map, settings or Settings()))
    return tuple(Room.of(f"room_{n}", [polygon]) for n, polygon in enumerate(polygons, start=1))


def room_floors(grid_map: GridMap, settings: Settings) -> tuple[np.ndarray, Frame]:
    """A grid with a number from 1 on the floor of each room, and where that grid lies."""
    free, frame = free_floor(grid_map, settings)
    floor = without_clutter(free, frame.resolution)
    return regions_between(floor, find_doors(floor, frame.resolution), frame.resolution), frame


def polygons_of(floors: np.ndarray, frame: Frame) -> list[np.ndarray]:
    return [rounded(frame.to_metres(each)) for each in outlines(floors, frame.resolution)]


def rounded(polygon: np.ndarray) -> np.ndarray:
    """To the centimetre, and without any -0.0."""
    return polygon.round(2) + 0.0


def free_floor(grid_map: GridMap, settings: Settings) -> tuple[np.ndarray, Frame]:
    """The free cells, cropped and with a blocked rim, and where they lie."""
    free = (grid_map.cells != UNKNOWN) & (grid_map.cells < wall_value(grid_map, settings))
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    frame = grid_map.frame
    if len(rows):
        free = free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        frame = frame.shifted(columns[0], rows[0])

    step = max(round(CELL / grid_map.resolution), math.ceil(math.sqrt(free.size / MOST_CELLS)))
    if step > 1:
        for axis in (0, 1):
            free = np.logical_and.reduceat(free, np.arange(0, free.shape[axis], step), axis)
    frame = Frame(frame.resolution * step, frame.origin)
    rim = int(INTO_WALLS / frame.resolution) + 2
    return np.pad(free, rim), frame.shifted(-rim, -rim)
