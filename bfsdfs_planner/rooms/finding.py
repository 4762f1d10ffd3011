"""Find the rooms of a map: remove the furniture, close the doors, and outline what they divide."""

import heapq
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from .._kernels import nearest_blocked
from ..cspace.obstacles import wall_value
from ..maps.bundled import bundled_rooms
from ..model.geometry import Frame
from ..model.gridmap import UNKNOWN, GridMap
from ..model.room import Room
from ..settings import Settings
from .division import grow_labels, touching_cells
from .doors import cells_across, find_doors
from .file import load_floor_plan
from .outlines import INTO_WALLS, room_outlines

CELL = 0.05  # metres; a finer map is searched on cells of about this size
MAX_SEARCHED_CELLS = 6_000_000  # a larger floor is searched on coarser cells
EIGHT_CONNECTED = np.ones((3, 3), dtype=bool)

# Metres. An island shorter than the first is a leg or a bin. Up to the second, it is a piece of
# furniture unless it is as thin as a wall.
SMALL_ISLAND = 0.75
LARGE_ISLAND = 3.0
MAX_WALL_THICKNESS = 0.35
MIN_THICK_SHARE = 0.65  # of a piece of furniture

MIN_ROOM_AREA = 2.0  # m²
MIN_ROOM_WIDTH = 0.8  # metres
MAX_OPENNESS = 0.85  # a room's opening to one neighbour, over the side of a square of its area
# A way between two rooms is narrower than both, by more if it is wider than a usual door.
USUAL_DOOR = 1.2  # metres
DOOR_NARROWING, OPENING_NARROWING = 0.92, 0.8


def find_rooms(grid_map: GridMap, settings: Settings | None = None) -> tuple[Room, ...]:
    """The rooms, named room_1, room_2 and so on. `settings` say only what a wall is."""
    polygons = polygons_of(*room_floors(grid_map, settings or Settings()))
    return tuple(Room.of(f"room_{n}", [polygon]) for n, polygon in enumerate(polygons, start=1))


def room_floors(grid_map: GridMap, settings: Settings) -> tuple[np.ndarray, Frame]:
    """A grid with a number from 1 on the floor of each room, and where that grid lies."""
    free, frame = free_floor(grid_map, settings)
    floor = _without_furniture(free, frame.resolution)
    return _rooms_between(floor, find_doors(floor, frame.resolution), frame.resolution), frame


def polygons_of(floors: np.ndarray, frame: Frame) -> list[np.ndarray]:
    return [rounded(frame.to_metres(each)) for each in room_outlines(floors, frame.resolution)]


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

    step = max(
        round(CELL / grid_map.resolution), math.ceil(math.sqrt(free.size / MAX_SEARCHED_CELLS))
    )
    if step > 1:
        for axis in (0, 1):
            free = np.logical_and.reduceat(free, np.arange(0, free.shape[axis], step), axis)
    frame = Frame(frame.resolution * step, frame.origin)
    rim = int(INTO_WALLS / frame.resolution) + 2
    return np.pad(free, rim), frame.shifted(-rim, -rim)


def _without_furniture(free: np.ndarray, resolution: float) -> np.ndarray:
    """The free cells, and those of each island that is no wall. The grid's rim must be blocked."""
    islands, count = ndimage.label(~free, EIGHT_CONNECTED)
    is_floor = np.ones(count + 1, dtype=bool)
    for number, window in enumerate(ndimage.find_objects(islands), start=1):
        span = max(side.stop - side.start for side in window) * resolution
        if span > LARGE_ISLAND:
            is_floor[number] = False
        elif span > SMALL_ISLAND:
            is_floor[number] = not _is_like_a_wall(islands[window] == number, resolution)
    is_floor[islands[0, 0]] = False
    return is_floor[islands]


def _is_like_a_wall(island: np.ndarray, resolution: float) -> bool:
    """Whether much of the island is thin. A wall may have a cupboard standing against it."""
    solid = np.pad(ndimage.binary_fill_holes(island), 1)
    side = int(MAX_WALL_THICKNESS / resolution) + 1
    thick = ndimage.grey_opening(solid, side, mode="constant")
    return bool(np.count_nonzero(thick) < MIN_THICK_SHARE * np.count_nonzero(solid))


@dataclass(frozen=True)
class _Border:
    length: float = 0.0  # of all the ways between two parts
    width: float = 0.0  # of the widest


@dataclass(eq=False)
class _Part:
    numbers: list[int]
    area: float
    width: float  # of the largest circle that has its centre here
    borders: "dict[_Part, _Border]" = field(default_factory=dict)

    @property
    def is_large_enough(self) -> bool:
        return self.area >= MIN_ROOM_AREA and self.width >= MIN_ROOM_WIDTH

    def merge_target(self) -> "_Part | None":
        """The neighbour of which this is only a corner, an alcove or a continuation."""
        if not self.borders:
            return None
        most_open = max(self.borders, key=lambda other: self.borders[other].length)
        is_alcove = self.borders[most_open].length > MAX_OPENNESS * math.sqrt(self.area)
        if is_alcove or not self.is_large_enough:
            return most_open
        for other, border in self.borders.items():
            narrowing = DOOR_NARROWING if border.width <= USUAL_DOOR else OPENING_NARROWING
            if border.width > narrowing * min(self.width, other.width):
                return other
        return None

    def merge(self, part: "_Part") -> None:
        self.numbers += part.numbers
        self.area += part.area
        self.width = max(self.width, part.width)
        for other, border in part.borders.items():
            del other.borders[part]
            if other is not self:
                own = self.borders.get(other, _Border())
                joined = _Border(own.length + border.length, max(own.width, border.width))
                self.borders[other] = other.borders[self] = joined


def _rooms_between(floor: np.ndarray, doors: list[np.ndarray], resolution: float) -> np.ndarray:
    """A number from 1 for the cells of each room, and 0 elsewhere.

    The doors divide the floor into parts. Those that are no rooms of their own join a neighbour.
    """
    shut = floor.copy()
    for door in doors:
        columns, rows = cells_across(door).T
        shut[rows, columns] = False
    labels, count = ndimage.label(shut)
    grow_labels(labels, floor)

    parts = _measured(labels, count, floor, resolution)
    unchecked = [(part.area, index) for index, part in enumerate(parts)]
    heapq.heapify(unchecked)
    joined = set()
    while unchecked:
        area, index = heapq.heappop(unchecked)  # the smallest first
        part = parts[index]
        if area == part.area and (whole := part.merge_target()) is not None:
            whole.merge(part)
            joined.add(part)
            heapq.heappush(unchecked, (whole.area, whole.numbers[0] - 1))

    room_of = np.zeros(count + 1, dtype=np.int32)
    rooms = [part for part in parts if part not in joined and part.is_large_enough]
    for number, room in enumerate(rooms, start=1):
        room_of[room.numbers] = number
    return room_of[labels]


def _measured(labels: np.ndarray, count: int, floor: np.ndarray, resolution: float) -> list[_Part]:
    widths = (2 * nearest_blocked(floor)[0] - 1) * resolution
    parts = []
    for number, window in enumerate(ndimage.find_objects(labels, count), start=1):
        own = widths[window][labels[window] == number]
        parts.append(_Part([number], len(own) * resolution**2, own.max()))
    for (first, second), pairs in touching_cells(labels).items():
        in_rows = np.count_nonzero(np.abs(pairs[:, 0] - pairs[:, 1]) == 1)
        length = math.hypot(in_rows, len(pairs) - in_rows) * resolution
        a, b = parts[first - 1], parts[second - 1]
        a.borders[b] = b.borders[a] = _Border(length, widths.take(pairs).max())
    return parts


def uses_rooms(settings: Settings) -> bool:
    """Whether a coverage job has anything to do with rooms, if only to report on them."""
    return bool(settings.by_room or settings.rooms or settings.rooms_file)


class RoomSource:
    """It searches its map once. A file is read each time, so that an edit counts at once."""

    def __init__(self, grid_map: GridMap) -> None:
        self._grid_map = grid_map
        self._found: dict[tuple[str, int], tuple[Room, ...]] = {}

    def rooms(self, settings: Settings) -> tuple[Room, ...]:
        return load_floor_plan(settings.rooms_file).rooms or self.found(settings)

    def found(self, settings: Settings) -> tuple[Room, ...]:
        walls = (settings.map_type, settings.occupied_threshold)
        if walls not in self._found:
            grid_map = self._grid_map
            self._found[walls] = bundled_rooms(grid_map) or find_rooms(grid_map, settings)
        return self._found[walls]
