"""A room: a name for a part of the floor."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InvalidRooms, InvalidSetting
from .geometry import XY

Outline = tuple[XY, ...]

# Control characters, halves of UTF-16 pairs, and the two codes that XML forbids besides.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Room:
    """`polygons` are in metres, in the map's frame. Most rooms have one."""

    name: str
    polygons: tuple[Outline, ...]
    sweep_angle: float | None = None  # else that of the settings

    def __post_init__(self) -> None:
        check_printable(self.name, "the name")

    @staticmethod
    def of(name: str, polygons: Sequence[Any], sweep_angle: float | None = None) -> "Room":
        """A room from lists or arrays of corners."""
        outlines = (np.asarray(polygon, dtype=float).tolist() for polygon in polygons)
        return Room(name, tuple(tuple((x, y) for x, y in each) for each in outlines), sweep_angle)


def check_printable(text: str, what: str) -> None:
    """Names go into tables, pictures and ROS messages, and must be fit for all of them."""
    if found := UNPRINTABLE.search(text):
        raise InvalidRooms(
            f"{what} {text!r} holds U+{ord(found.group()):04X}, which cannot be printed; remove it"
        )


def plain_name(name: str) -> str:
    """What two spellings of one name have in common, such as `Living room` and `living_room`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def checked_names(given: Any) -> tuple[str, ...]:
    """Names from a list of them, or from one text with commas. A room may be called 101."""
    items = given.split(",") if isinstance(given, str) else [given] if type(given) is int else given
    try:
        is_text = all(isinstance(item, str) or type(item) is int for item in items)
    except TypeError:
        is_text = False
    if not is_text:
        raise InvalidSetting(f"rooms must be a list of names, not {given!r}")
    return tuple(name for item in items if (name := str(item).strip()))


def picked(rooms: Sequence[Room], names: Sequence[str]) -> list[int]:
    """The indices in `rooms` of those with the names, in the order of the names.

    The one name `all` picks every room, in the order of their list.
    """
    indices = {plain_name(room.name): index for index, room in enumerate(rooms)}
    if list(map(plain_name, names)) == ["all"] and "all" not in indices:
        return list(range(len(rooms)))
    for name in names:
        if plain_name(name) not in indices:
            known = ", ".join(room.name for room in rooms)
            there_are = f"the rooms are {known}" if known else "this map has no rooms"
            raise InvalidSetting(f"no room is called {name!r}; {there_are}")
    return list(dict.fromkeys(indices[plain_name(name)] for name in names))
