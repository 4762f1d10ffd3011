"""Writes rooms into the text of a rooms file, and leaves the rest of that text as it is."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence

from yaml import MappingNode, Node, ScalarNode

from ..errors import InvalidRooms
from ..model.room import Room
from .file import FORMAT_VERSION, Entry, RoomsText, parse_rooms

NEW_FILE = f"""\
# Corners are x, y in metres, in the map's frame. Rename, reorder or redraw the rooms as you like.
# Where polygons overlap, the smaller has the floor. To split a room, add a smaller one inside it.
# To merge two rooms, give one a list of both polygons.
format_version: {FORMAT_VERSION}
rooms:
"""


def new_text() -> RoomsText:
    return parse_rooms(NEW_FILE)


def is_as_found(entry: Entry, file: RoomsText) -> bool:
    """Whether the polygon is still the one that was found, as the comment after it can show."""
    return file.text.startswith(_seal(entry.room), _end_of(entry.polygon))


def with_added(file: RoomsText, rooms: Sequence[Room], *, as_found: bool = False) -> RoomsText:
    """The file with more rooms after its last one, in the style of its list."""
    text, listing = file.text, file.listing
    if not rooms:
        return file
    by_name = isinstance(listing, MappingNode)
    if getattr(listing, "flow_style", False):
        form = "{}: {}" if by_name else '{{"name": {}, "polygon": {}}}'
        items = [form.format(_quoted(room.name), _polygon_text(room)) for room in rooms]
        at = listing.end_mark.index - 1
        if file.entries:
            last = listing.value[-1]
            at = _end_of(last[1] if by_name else last)
        more = ", ".join([""] * bool(file.entries) + items)
    else:
        at = _end_of_line(text, _end_of(listing))
        indent = " " * (listing.start_mark.column if file.entries else 2)
        form = "\n{0}{1}: {2}{3}" if by_name else "\n{0}- name: {1}\n{0}  polygon: {2}{3}"
        more = "".join(
            form.format(indent, _name_text(room.name), _polygon_text(room), _seal(room) * as_found)
            for room in rooms
        )
        more = more.replace("\n", "\r\n") if "\r\n" in text else more
    return _checked(text[:at] + more + text[at:], len(file.entries) + len(rooms))


def with_redrawn(file: RoomsText, rooms: Mapping[int, Room]) -> RoomsText:
    """The file with new polygons and angles for the rooms at some places in its list."""
    changes = []
    for place, room in rooms.items():
        entry = file.entries[place]
        first, last = entry.polygon.start_mark.index, _end_of(entry.polygon)
        polygon = _polygon_text(room)
        if is_as_found(entry, file):
            polygon, last = polygon + _seal(room), last + len(_seal(entry.room))
        elif not getattr(entry.polygon, "flow_style", True):
            polygon = "  " + polygon  # a block list may stand as far left as its key
        changes.append((first, last, polygon))
        if entry.sweep_angle and room.sweep_angle != entry.room.sweep_angle:
            angle = entry.sweep_angle
            changes.append((angle.start_mark.index, _end_of(angle), f"{room.sweep_angle:.4f}"))
    text = file.text
    for first, last, new in sorted(changes, reverse=True):
        text = text[:first] + new + text[last:]
    return _checked(text, len(file.entries))


def with_renamed(file: RoomsText, place: int, name: str) -> RoomsText:
    old = file.entries[place].name
    text = file.text[: old.start_mark.index] + _name_text(name) + file.text[_end_of(old) :]
    return _checked(text, len(file.entries))


def _checked(text: str, count: int) -> RoomsText:
    file = parse_rooms(text)
    if len(file.entries) != count:
        raise InvalidRooms("the rooms file is laid out in a way that can't be added to")
    return file


def _seal(room: Room) -> str:
    return f"  # as found, {zlib.crc32(_polygon_text(room).encode()):08x}"


def _polygon_text(room: Room) -> str:
    return json.dumps(room.polygons[0] if len(room.polygons) == 1 else room.polygons)


def _name_text(name: str) -> str:
    """Plain where every YAML reader would take it for text."""
    is_word = re.fullmatch(r"[A-Za-z][\w ]*\w", name) and name.lower() not in _YAML_WORDS
    return name if is_word else _quoted(name)


_YAML_WORDS = ("yes", "no", "on", "off", "true", "false", "null")


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _end_of(node: Node) -> int:
    """Where a node's last value ends. A block's own mark lies after any comments that follow."""
    while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", False):
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _end_of_line(text: str, index: int) -> int:
    line_break = re.compile(r"\r?\n|\Z").search(text, index - 1)
    assert line_break
    return line_break.start()
