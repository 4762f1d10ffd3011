"""The parts into which doors divide the floor, with those joined that are no rooms of their own."""

import heapq
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from .doors import cells_across
from .labels import meetings, spread

SMALLEST_ROOM = 2.0  # m²
NARROWEST_ROOM = 0.8  # metres
MOST_OPEN = 0.85  # a room's opening to one neighbour, over the side of a square of its area
# A way between two rooms is narrower than both, by more if it is wider than a usual door.
USUAL_DOOR = 1.2  # metres
DOOR_NARROWING, OPENING_NARROWING = 0.92, 0.8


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
        return self.area >= SMALLEST_ROOM and self.width >= NARROWEST_ROOM

    def belongs_to(self) -> "_Part | None":
        """The neighbour of which this is only a corner, an alcove or a continuation."""
        if not self.borders:
            return None
        most_open = max(self.borders, key=lambda other: self.borders[other].length)
        is_alcove = self.borders[most_open].length > MOST_OPEN * math.sqrt(self.area)
        if is_alcove or not self.is_large_enough:
            return most_open
        for other, border in self.borders.items():
            narrowing = DOOR_NARROWING if border.width <= USUAL_DOOR else OPENING_NARROWING
            if border.width > narrowing * min(self.width, other.width):
                return other
        return None

    def take_in(self, part: "_Part") -> None:
        self.numbers += part.numbers
        self.area += part.area
        self.width = max(self.width, part.width)
        for other, border in part.borders.items():
            del other.borders[part]
            if other is not self:
                own = self.borders.get(other, _Border())
                joined = _Border(own.length + border.length, max(own.width, border.width))
                self.borders[other] = other.borders[self] = joined


def regions_between(floor: np.ndarray, doors: list[np.ndarray], resolution: float) -> np.ndarray:
    """A number from 1 for the cells of each room, and 0 elsewhere."""
    shut = floor.copy()
    for door in doors:
        columns, rows = cells_across(door).T
        shut[rows, columns] = False
    labels, count = ndimage.label(shut)
    spread(labels, floor)

    parts = _measured(labels, count, floor, resolution)
    unchecked = [(part.area, index) for index, part in enumerate(parts)]
    heapq.heapify(unchecked)
    joined = set()
    while unchecked:
        area, index = heapq.heappop(unchecked)  # the smallest first
        part = parts[index]
        if area == part.area and (whole := part.belongs_to()) is not None:
            whole.take_in(part)
            joined.add(part)
            heapq.heappush(unchecked, (whole.area, whole.numbers[0] - 1))

    room_of = np.zeros(count + 1, dtype=np.int32)
    rooms = [part for part in parts if part not in joined and part.is_large_enough]
    for number, room in enumerate(rooms, start=1):
        room_of[room.numbers] = number
    return room_of[labels]


def _measured(labels: np.ndarray, count: int, floor: np.ndarray, resolution: float) -> list[_Part]:
    widths = (2 * ndimage.distance_transform_edt(floor) - 1) * resolution
    parts = []
    for number, window in enumerate(ndimage.find_objects(labels, count), start=1):
        own = widths[window][labels[window] == number]
        parts.append(_Part([number], len(own) * resolution**2, own.max()))
    for (first, second), pairs in meetings(labels).items():
        in_rows = np.count_nonzero(np.abs(pairs[:, 0] - pairs[:, 1]) == 1)
        length = math.hypot(in_rows, len(pairs) - in_rows) * resolution
        a, b = parts[first - 1], parts[second - 1]
        a.borders[b] = b.borders[a] = _Border(length, widths.take(pairs).max())
    return parts
