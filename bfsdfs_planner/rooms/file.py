"""Loads the rooms file, which holds a `FloorPlan`. docs/rooms.md describes it."""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..errors import InvalidRooms, InvalidZone
from ..model.floor_plan import FloorPlan, NoGoArea, Place, simple_polygon
from ..model.room import Outline, Room, plain_name
from ..model.zones import checked_polygon
from ..support.limits import MAX_ROOMS, MAX_ROOMS_FILE
from .yaml_values import (
    compose,
    is_empty,
    line_of,
    read_angle,
    read_key,
    read_keys,
    read_number,
    read_polygons,
    read_pose,
    read_text,
)

FORMAT_VERSION = 2
FILE_KEYS = ("format_version", "rooms", "no_go", "fence", "dock", "places")
ELSEWHERE = "elsewhere"  # in reports, the floor that is in no room

# Other words that people try for a key. They are refused, with the right one.
SYNONYMS = {
    "keep_out": "no_go",
    "no_go_areas": "no_go",
    "forbidden": "no_go",
    "geofence": "fence",
    "boundary": "fence",
    "charger": "dock",
    "waypoints": "places",
}


@dataclass(frozen=True)
class Entry:
    """A room, a no-go area or a place, and the nodes that say where it stands in the text."""

    value: Any
    node: Node
    fields: dict[str, Node]  # by key, with the name's


@dataclass(frozen=True)
class RoomsFile:
    """A floor plan, with the text that it was read from."""

    text: str
    floor_plan: FloorPlan
    top: Node
    sections: dict[str, Node]  # the value of each top-level key
    entries: dict[str, list[Entry]]  # under `rooms`, `no_go` and `places`


def load_floor_plan(path: str | PathLike[str]) -> FloorPlan:
    """All that a rooms file holds. An empty path, as of an unset `rooms_file`, holds nothing."""
    return read_rooms_file(path).floor_plan if path else FloorPlan()


def load_rooms(path: str | PathLike[str]) -> tuple[Room, ...]:
    """The rooms that a file lists, in its order."""
    return read_rooms_file(path).floor_plan.rooms


def read_rooms_file(path: str | PathLike[str]) -> RoomsFile:
    file = Path(os.path.expanduser(path))
    try:
        if file.stat().st_size > MAX_ROOMS_FILE:
            raise InvalidRooms(f"it is larger than the limit of {MAX_ROOMS_FILE:,} bytes")
        return parse_rooms_file(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        advice = "check the path, or write the file with `bfsdfs rooms MAP --output FILE`"
        raise InvalidRooms(f"{file}: {error.strerror}; {advice}") from None
    except UnicodeDecodeError:
        raise InvalidRooms(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except InvalidRooms as error:
        raise InvalidRooms(f"{file}: {error}") from None


@lru_cache(maxsize=1)  # the file is read for each plan, but seldom changes
def parse_rooms_file(text: str) -> RoomsFile:
    text = text.replace("\t", "  ").replace("\N{NO-BREAK SPACE}", " ")
    top = compose(text)
    sections = read_keys(top) if isinstance(top, MappingNode) else {}
    if isinstance(top, SequenceNode):
        sections = {"rooms": top}

    reader = _Reader(text, _format_of(sections))
    reader.check_keys(sections, FILE_KEYS)
    if top is None or not sections.keys() & FILE_KEYS:
        raise InvalidRooms(f"this is no rooms file; it needs one of {', '.join(FILE_KEYS)}")
    entries = {key: reader.entries(key, sections.get(key)) for key in LISTS}
    floor_plan = FloorPlan(
        rooms=tuple(entry.value for entry in entries["rooms"]),
        no_go=tuple(entry.value for entry in entries["no_go"]),
        fence=_optional(sections.get("fence"), "the fence", _one_polygon),
        dock=_optional(sections.get("dock"), "the dock", read_pose),
        places=tuple(entry.value for entry in entries["places"]),
    )
    return RoomsFile(text, floor_plan, top, sections, entries)


def _format_of(sections: Mapping[str, Node]) -> int:
    """A file that has a key of format 2 is of that format, whatever it says."""
    version = 1.0
    if "format_version" in sections:
        version = read_number(sections["format_version"], "format_version")
    if version not in (1, FORMAT_VERSION):
        raise InvalidRooms(f"format_version is {version:g}; this release reads 1 and 2")
    return FORMAT_VERSION if sections.keys() & FILE_KEYS[2:] else int(version)


def _optional(node: Node | None, label: str, read: Callable[[Node], Any]) -> Any:
    if node is None or is_empty(node):
        return None
    try:
        return read(node)
    except (InvalidRooms, InvalidZone) as error:
        raise _fault(f"{label}, at line {line_of(node)}", error) from None


def _fault(label: str, error: Exception) -> InvalidRooms:
    return InvalidRooms(f"{label}: {error}".replace("as a zone", "as a polygon"))


def _room(name: str, fields: Mapping[str, Node]) -> Room:
    check_room_name(name)
    polygons = [checked_polygon(each, "its polygon") for each in read_polygons(fields["polygon"])]
    angle = read_angle(fields["sweep_angle"], "sweep_angle") if "sweep_angle" in fields else None
    return Room.of(name, polygons, angle)


def check_room_name(name: str) -> None:
    if not plain_name(name):
        raise InvalidRooms("it has no name")
    if plain_name(name) == ELSEWHERE:
        raise InvalidRooms(f"the name {ELSEWHERE!r} is kept for the floor that is in no room")


def _no_go_area(name: str, fields: Mapping[str, Node]) -> NoGoArea:
    return NoGoArea(name, _one_polygon(fields["polygon"]))


def _one_polygon(node: Node) -> Outline:
    first, *others = read_polygons(node)
    if others:
        raise InvalidRooms(f"it has {len(others) + 1} polygons, and takes only one")
    return simple_polygon(first, "its polygon")


def _place(name: str, fields: Mapping[str, Node]) -> Place:
    wait = fields.get("wait")
    seconds = 0.0 if wait is None or is_empty(wait) else read_number(wait, "wait")
    return Place(name, read_pose(fields["at"]), seconds)


@dataclass(frozen=True)
class ListFormat:
    """How the entries of one of the file's lists are written."""

    kind: str
    keys: tuple[str, ...]  # `name`, then the one that every entry needs, then any others
    example: str  # of the key that every entry needs
    read: Callable[[str, Mapping[str, Node]], Any]
    name_stem: str = ""  # an entry that has no name gets this and its number, if this is set


POLYGON = "polygon: [[x, y], [x, y], [x, y], ...]"
LISTS = {
    "rooms": ListFormat("room", ("name", "polygon", "sweep_angle"), POLYGON, _room),
    "no_go": ListFormat("no-go area", ("name", "polygon"), POLYGON, _no_go_area, "no_go"),
    "places": ListFormat("place", ("name", "at", "wait"), "at: [x, y]", _place, "place"),
}


@dataclass(frozen=True)
class _Reader:
    text: str
    version: int

    def entries(self, key: str, listing: Node | None) -> list[Entry]:
        """Those of a list, or of a mapping in which each is written as `kitchen: ...`."""
        form = LISTS[key]
        if listing is None or is_empty(listing):
            return []
        is_one_entry = isinstance(listing, MappingNode) and any(
            read_key(name) == form.keys[1] for name, _ in listing.value
        )
        if isinstance(listing, ScalarNode) or is_one_entry:
            raise InvalidRooms(
                f"`{key}` must be a list; begin each entry with `- name:`, and give it "
                f"`{form.example}`"
            )
        if len(listing.value) > MAX_ROOMS:
            count = len(listing.value)
            raise InvalidRooms(f"it lists {count:,} {form.kind}s; the limit is {MAX_ROOMS:,}")
        items = [item if isinstance(item, tuple) else (None, item) for item in listing.value]
        return [self._entry(form, number, *item) for number, item in enumerate(items, start=1)]

    def _entry(self, form: ListFormat, number: int, heading: Node | None, node: Node) -> Entry:
        """`heading` is the entry's name, where that is written as a key."""
        if heading is None and _is_under_a_heading(form, node):
            heading, node = node.value[0]
        label = f"{form.kind} {number}, at line {line_of(heading or node)}"
        try:
            fields = read_keys(node) if isinstance(node, MappingNode) else {form.keys[1]: node}
            if heading is not None:
                self._check_heading(read_key(heading))
                fields.setdefault("name", heading)
            name = read_text(fields["name"], "the name") if "name" in fields else ""
            if name:
                label = f"{form.kind} {name!r}"
            self.check_keys(fields, form.keys)
            if form.keys[1] not in fields:
                raise InvalidRooms(f"it has no `{form.keys[1]}`; add `{form.example}`")
            if not name and form.name_stem:
                name = f"{form.name_stem}_{number}"
            return Entry(form.read(name, fields), node, fields)
        except (InvalidRooms, InvalidZone) as error:
            raise _fault(label, error) from None

    def _check_heading(self, word: str) -> None:
        """A fence that is indented by mistake would otherwise be read as a room of that name."""
        if word == "no_go" or (word == "fence" and self.version > 1):
            raise InvalidRooms(f"`{word}` is indented; begin its line with it")

    def check_keys(self, given: Mapping[str, Node], known: tuple[str, ...]) -> None:
        """Refuse every unknown key that may have been meant to do something. Others are notes."""
        for word, value in given.items():
            is_old_remark = self.version == 1 and known == FILE_KEYS and _is_words(value)
            if word in known or is_old_remark:
                continue
            if word in FILE_KEYS and (self.version > 1 or word == "no_go"):
                raise InvalidRooms(f"`{word}` is indented; begin its line with it")
            synonyms = [synonym for synonym, key in SYNONYMS.items() if key in known]
            for meant in difflib.get_close_matches(word, [*known, *synonyms], 1, cutoff=0.7):
                raise InvalidRooms(f"`{word}` is no key; write `{SYNONYMS.get(meant, meant)}`")
            if not self._is_note(value):
                raise InvalidRooms(f"`{word}` is no key; the keys here are {', '.join(known)}")

    def _is_note(self, value: Node) -> bool:
        """A note is a word or a sentence. Format 1 takes anything but a polygon that is unused."""
        source = self.text[value.start_mark.index : value.end_mark.index]
        has_polygon = len(re.findall(r"\d\s*,\s*[-+.\d]|\by:|- +-? *\d", source)) >= 3
        if self.version > 1:
            return isinstance(value, ScalarNode) and not has_polygon
        has_anchor = re.search(r"&\w", source) is not None  # so an alias can use it elsewhere
        return has_anchor or not has_polygon


def _is_words(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not re.search(r"\d", node.value)


def _is_under_a_heading(form: ListFormat, node: Node) -> bool:
    """Whether an item of a list is written as `- kitchen: ...`."""
    is_one_key = isinstance(node, MappingNode) and len(node.value) == 1
    return is_one_key and read_key(node.value[0][0]) not in form.keys
