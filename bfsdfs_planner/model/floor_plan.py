"""What the owner knows of a place and the map does not: rooms, no-go areas, fence, dock, places.

Lengths are metres and angles radians, in the map's frame. `rooms/file.py` loads a floor plan, and
`rooms/editing.py` saves one.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from shapely.geometry import LinearRing

from ..errors import InvalidRooms, InvalidSetting, InvalidZone
from .geometry import Point, Pose, checked_point, placed, wrap
from .room import Outline, Room, check_printable, plain_name
from .zones import checked_polygon

DECIMALS = 3  # of a clicked or moved point: a millimetre, or a thousandth of a radian


@dataclass(frozen=True)
class NoGoArea:
    """A polygon that the robot's body and its safety margin stay out of."""

    name: str
    polygon: Outline

    def __post_init__(self) -> None:
        _check_name(self.name)
        object.__setattr__(self, "polygon", simple_polygon(self.polygon, "its polygon"))


@dataclass(frozen=True)
class Place:
    """A stop of a patrol. `at` is x, y or x, y, yaw, and `wait` the seconds to stand there."""

    name: str
    at: tuple[float, ...]
    wait: float = 0.0

    def __post_init__(self) -> None:
        _check_name(self.name)
        object.__setattr__(self, "at", checked_point(self.at, "place"))
        if not 0 <= self.wait < math.inf:
            raise InvalidRooms(f"wait is {self.wait:g}; give 0 or more seconds")


@dataclass(frozen=True)
class FloorPlan:
    """The contents of a rooms file. Its `with_` and `without_` methods return a changed copy."""

    rooms: tuple[Room, ...] = ()
    no_go: tuple[NoGoArea, ...] = ()
    fence: Outline | None = None  # the robot's body stays inside
    dock: tuple[float, ...] | None = None  # x, y or x, y, yaw: where jobs end and docking begins
    places: tuple[Place, ...] = ()

    def __post_init__(self) -> None:
        for key, kind in (("rooms", "room"), ("no_go", "no-go area"), ("places", "place")):
            object.__setattr__(self, key, tuple(getattr(self, key)))
            _check_unique(getattr(self, key), kind)
        if self.fence is not None:
            object.__setattr__(self, "fence", simple_polygon(self.fence, "the fence"))
        if self.dock is not None:
            object.__setattr__(self, "dock", checked_point(self.dock, "dock"))

    def with_rooms(self, rooms: Iterable[Room]) -> "FloorPlan":
        """With these rooms in place of its own."""
        return replace(self, rooms=tuple(rooms))

    def with_no_go(self, polygon: ArrayLike, name: str = "") -> "FloorPlan":
        """With one more no-go area. Without a name, it is called no_go_1, no_go_2 and so on."""
        name = name or unused_names("no_go", [area.name for area in self.no_go])[0]
        area = NoGoArea(name, _rounded_polygon(simple_polygon(polygon, "the no-go area")))
        return replace(self, no_go=(*self.no_go, area))

    def without_no_go(self, name: str) -> "FloorPlan":
        unwanted = _named(self.no_go, name, "no-go area")
        return replace(self, no_go=tuple(area for area in self.no_go if area is not unwanted))

    def with_fence(self, polygon: ArrayLike | None) -> "FloorPlan":
        """With this fence in place of its own. None removes it."""
        if polygon is None:
            return replace(self, fence=None)
        return replace(self, fence=_rounded_polygon(simple_polygon(polygon, "the fence")))

    def with_dock(self, pose: Point | None) -> "FloorPlan":
        """With this dock in place of its own. None removes it."""
        return replace(self, dock=None if pose is None else _rounded(checked_point(pose, "dock")))

    def with_place(self, at: Point, name: str = "", wait: float = 0.0) -> "FloorPlan":
        """With one more place. Without a name, it is called place_1, place_2 and so on."""
        name = name or unused_names("place", [place.name for place in self.places])[0]
        place = Place(name, _rounded(checked_point(at, "place")), wait)
        return replace(self, places=(*self.places, place))

    def without_place(self, name: str) -> "FloorPlan":
        unwanted = _named(self.places, name, "place")
        return replace(self, places=tuple(each for each in self.places if each is not unwanted))

    def places_named(self, names: Sequence[str]) -> tuple[Place, ...]:
        """The places in the order of the names, which may repeat. No names means all places."""
        return tuple(_named(self.places, name, "place") for name in names) or self.places

    def moved(self, motion: Pose) -> "FloorPlan":
        """All of it turned about the origin by the motion's yaw, then shifted by its x and y."""

        def polygon(corners: Outline) -> Outline:
            return _rounded_polygon(placed(motion, corners))

        def angle(yaw: float) -> float:
            return round(wrap(yaw + motion[2]), DECIMALS)

        def pose(old: tuple[float, ...]) -> tuple[float, ...]:
            return _rounded([*placed(motion, old[:2]), *map(angle, old[2:])])

        def room(old: Room) -> Room:
            sweep_angle = None if old.sweep_angle is None else angle(old.sweep_angle)
            return Room(old.name, tuple(map(polygon, old.polygons)), sweep_angle)

        return FloorPlan(
            rooms=tuple(map(room, self.rooms)),
            no_go=tuple(replace(area, polygon=polygon(area.polygon)) for area in self.no_go),
            fence=self.fence and polygon(self.fence),
            dock=self.dock and pose(self.dock),
            places=tuple(replace(place, at=pose(place.at)) for place in self.places),
        )

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON. `from_dict` reads them back."""
        return asdict(self)

    @staticmethod
    def from_dict(values: Mapping[str, Any]) -> "FloorPlan":
        return FloorPlan(
            rooms=tuple(Room.of(**room) for room in values.get("rooms", ())),
            no_go=tuple(NoGoArea(**area) for area in values.get("no_go", ())),
            fence=values.get("fence"),
            dock=values.get("dock"),
            places=tuple(Place(**place) for place in values.get("places", ())),
        )


def simple_polygon(corners: ArrayLike, what: str) -> Outline:
    """The corners, if their edge never meets itself; else InvalidZone.

    A zone's small loops are cut off. That would shrink a no-go area, so here they are refused.
    """
    checked_polygon(corners, what)
    if not LinearRing(np.asarray(corners, dtype=float)).is_simple:
        raise InvalidZone(f"{what} crosses itself: give its corners in order round its edge")
    given = [(x, y) for x, y in np.asarray(corners, dtype=float).tolist()]
    return tuple(dict.fromkeys(given))  # without repeats, such as a first corner given again last


def unused_names(stem: str, taken: Sequence[str], count: int = 1) -> list[str]:
    """Names such as room_7 and room_8, for entries that will follow those with the taken names."""
    plain = set(map(plain_name, taken))
    names = (f"{stem}_{number}" for number in itertools.count(len(taken) + 1))
    return list(itertools.islice((name for name in names if plain_name(name) not in plain), count))


def _check_name(name: str) -> None:
    check_printable(name, "the name")
    if not plain_name(name):
        raise InvalidRooms("it has no name")


def _check_unique(entries: Sequence[Any], kind: str) -> None:
    seen = set()
    for entry in entries:
        if plain_name(entry.name) in seen:
            merge = " or, to merge them, give one room a list of both polygons" * (kind == "room")
            raise InvalidRooms(f"{kind} {entry.name!r} is listed twice; rename one{merge}")
        seen.add(plain_name(entry.name))


def _named(entries: Sequence[Any], name: str, kind: str) -> Any:
    for entry in entries:
        if plain_name(entry.name) == plain_name(name):
            return entry
    known = ", ".join(entry.name for entry in entries)
    there_are = f"the {kind}s are {known}" if known else "the rooms file has none"
    raise InvalidSetting(f"no {kind} is called {name!r}; {there_are}")


def _rounded(numbers: Iterable[float]) -> tuple[float, ...]:
    return tuple(round(float(number), DECIMALS) + 0.0 for number in numbers)  # + 0.0: never -0.0


def _rounded_polygon(corners: Iterable[Any]) -> Outline:
    return tuple((x, y) for x, y in map(_rounded, corners))
