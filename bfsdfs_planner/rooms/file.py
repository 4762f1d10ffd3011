"""The rooms file, read as people type it. docs/rooms.md describes it."""

import difflib
import math
import os
import re
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.reader import ReaderError

from ..errors import InvalidRooms, InvalidZone
from ..model.room import Room, check_printable, plain_name
from ..model.zones import checked_polygon
from ..support.limits import MAX_ROOMS, MAX_ROOMS_FILE, MAX_ZONE_CORNERS

FORMAT_VERSION = 1
ROOM_KEYS = ("name", "polygon", "sweep_angle")
ELSEWHERE = "elsewhere"  # in reports, the floor that is in no room
FARTHEST = 1e9  # metres, as for a map's origin
CORNER_FORM = "write each corner as [x, y], in metres with a decimal point"


@dataclass(frozen=True)
class Entry:
    """A room, and the nodes that say where its values stand in the text."""

    room: Room
    name: Node
    polygon: Node
    sweep_angle: Node | None


@dataclass(frozen=True)
class RoomsText:
    text: str
    entries: list[Entry]
    listing: Node  # the node that holds them all

    @property
    def rooms(self) -> tuple[Room, ...]:
        return tuple(entry.room for entry in self.entries)


def load_rooms(path: str | PathLike[str]) -> tuple[Room, ...]:
    """The rooms that a file lists, in its order."""
    return read_rooms_text(path).rooms


def read_rooms_text(path: str | PathLike[str]) -> RoomsText:
    file = Path(os.path.expanduser(path))
    try:
        if file.stat().st_size > MAX_ROOMS_FILE:
            raise InvalidRooms(f"it is larger than the limit of {MAX_ROOMS_FILE:,} bytes")
        return parse_rooms(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        advice = "check the path, or write the file with `bfsdfs rooms MAP --output FILE`"
        raise InvalidRooms(f"{file}: {error.strerror}; {advice}") from None
    except UnicodeDecodeError:
        raise InvalidRooms(f"{file}: this is not UTF-8 text; save it as UTF-8") from None
    except InvalidRooms as error:
        raise InvalidRooms(f"{file}: {error}") from None


def parse_rooms(text: str) -> RoomsText:
    """All values are read as text, so that a room may be called `no` or `010`."""
    text = text.replace("\t", "  ").replace("\N{NO-BREAK SPACE}", " ")
    try:
        top = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidRooms(_syntax_fault(text, error)) from None
    if top is not None:
        _check_size_without_aliases(top)
    listing = _listing(top)
    items = listing.value if isinstance(listing, SequenceNode | MappingNode) else []
    if len(items) > MAX_ROOMS:
        raise InvalidRooms(f"it lists {len(items):,} rooms; the limit is {MAX_ROOMS:,}")

    entries: dict[str, Entry] = {}
    for number, item in enumerate(items, start=1):
        key, node = item if isinstance(item, tuple) else (None, item)
        entry = _entry(node, key, number)
        if entries.setdefault(plain_name(entry.room.name), entry) is not entry:
            raise InvalidRooms(
                f"room {entry.room.name!r} is listed twice; rename one or, to merge them, "
                "give one room a list of both polygons"
            )
    return RoomsText(text, list(entries.values()), listing)


def _check_size_without_aliases(top: Node) -> None:
    """An alias such as `*hall` repeats a value, so a small file can cost as much as a huge one."""
    sizes: dict[Node, int] = {}

    def size_of(node: Node) -> int:
        """The fewest characters that it takes to write the node out."""
        if isinstance(node, ScalarNode):
            return len(node.value) + 1
        if node not in sizes:
            is_mapping = isinstance(node, MappingNode)
            children = chain.from_iterable(node.value) if is_mapping else node.value
            sizes[node] = 1 + sum(size_of(child) for child in children)
        return sizes[node]

    try:
        size = size_of(top)
    except RecursionError:
        raise InvalidRooms("a value holds itself or is nested too deeply; write it out") from None
    if size > MAX_ROOMS_FILE:
        raise InvalidRooms(
            f"with its aliases written out, it is larger than the limit of {MAX_ROOMS_FILE:,} "
            "bytes; give it fewer rooms or fewer corners"
        )


def _syntax_fault(text: str, error: Exception) -> str:
    if isinstance(error, ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return f"line {line} holds U+{error.character:04X}, which cannot be printed; remove it"
    mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
    if "block" in str(getattr(error, "context", "")):  # its mark is only where the block began
        mark = getattr(error, "problem_mark", mark)
    if mark is None:
        return "this is not valid YAML"
    names = re.findall(r"name: *(\S.*?)\s*$", text[: mark.index], re.M)
    room = f", in or after room {names[-1]!r}" if names else ""
    return f"this is not valid YAML at line {mark.line + 1}{room}; check the brackets and indents"


def _listing(top: Node | None) -> Node:
    if isinstance(top, SequenceNode):
        return top
    keys = _keys(top) if isinstance(top, MappingNode) else {}
    if "rooms" not in keys:
        raise InvalidRooms("this is no rooms file; it needs the key `rooms`, with a list of rooms")
    if "format_version" in keys:
        version = _number(keys["format_version"], "format_version")
        if version != FORMAT_VERSION:
            raise InvalidRooms(f"format_version is {version:g}; this release reads only 1")
    if isinstance(keys["rooms"], ScalarNode) and keys["rooms"].value:
        raise InvalidRooms("`rooms` must be a list, each item of which has a name and a polygon")
    return keys["rooms"]


def _keys(node: MappingNode) -> dict[str, Node]:
    keys = {}
    for key, value in node.value:
        word = plain_name(_text(key, "a key")).replace("-", " ").replace(" ", "_")
        word = {"polygons": "polygon"}.get(word, word)
        if word in keys:
            raise InvalidRooms(f"`{word}` is given again at line {key.start_mark.line + 1}")
        keys[word] = value
    return keys


def _entry(node: Node, key: Node | None, number: int) -> Entry:
    """`key` is the room's name, where the rooms are written as `kitchen: ...`."""
    label = f"room {number}, at line {(key or node).start_mark.line + 1}"
    try:
        keys = _keys(node) if isinstance(node, MappingNode) else {"polygon": node}
        if key is None and len(keys) == 1 and not keys.keys() & ROOM_KEYS:
            return _entry(node.value[0][1], node.value[0][0], number)
        name_node = keys.get("name", key)
        name = _text(name_node, "the name") if name_node else ""
        check_name(name)
        assert name_node
        label = f"room {name!r}"
        for word in keys.keys() - ROOM_KEYS:
            for meant in difflib.get_close_matches(word, ROOM_KEYS, 1):
                raise InvalidRooms(f"`{word}` is no key; write `{meant}`")
        if "polygon" not in keys:
            raise InvalidRooms("it has no polygon; add `polygon: [[x, y], [x, y], [x, y], ...]`")
        polygons = [checked_polygon(each, "its polygon") for each in _polygons(keys["polygon"])]
        angle = keys.get("sweep_angle")
        return Entry(Room.of(name, polygons, _angle(angle)), name_node, keys["polygon"], angle)
    except (InvalidRooms, InvalidZone) as error:
        if str(error).startswith("room "):
            raise
        raise InvalidRooms(f"{label}: {error}".replace("as a zone", "as a polygon")) from None


def check_name(name: str) -> None:
    if not plain_name(name):
        raise InvalidRooms("it has no name")
    if plain_name(name) == ELSEWHERE:
        raise InvalidRooms(f"the name {ELSEWHERE!r} is kept for the floor that is in no room")


def _polygons(node: Node) -> list[list[list[float]]]:
    """One polygon, or a list of them."""
    items = node.value if isinstance(node, SequenceNode) else []
    is_list = bool(items) and all(
        isinstance(item, SequenceNode) and not all(isinstance(x, ScalarNode) for x in item.value)
        for item in items
    )
    polygons = items if is_list else [node]
    sizes = [len(each.value) for each in polygons if isinstance(each, SequenceNode)]
    if sum(sizes) > 2 * MAX_ZONE_CORNERS:
        raise InvalidRooms(f"its polygon passes the limit of {MAX_ZONE_CORNERS} corners")
    return [_corners(polygon) for polygon in polygons]


def _corners(node: Node) -> list[list[float]]:
    if isinstance(node, MappingNode):
        raise InvalidRooms(f"its polygon must be a list of corners; {CORNER_FORM}")
    items = node.value if isinstance(node, SequenceNode) else [node]
    if all(isinstance(item, ScalarNode) for item in items):
        # To YAML, `[(0, 0), (1, 0)]` is four texts and `- 0, 0` is one.
        texts = [item.value for item in items]
        texts = re.findall(r"[(\[]([^()\[\]]*)[)\]]", ", ".join(texts)) or texts
        rows = [re.findall(r"[^\s,;]+", text) for text in texts if text]
        if all(len(row) == 1 for row in rows):
            flat = [row[0] for row in rows]
            rows = [flat[first : first + 2] for first in range(0, len(flat), 2)]
    else:
        rows = [_coordinates(item) for item in items]
    for number, row in enumerate(rows, start=1):
        if len(row) != 2:
            raise InvalidRooms(f"corner {number} has {len(row)} numbers, not 2; {CORNER_FORM}")
    corners = [[_parsed(text, f"corner {n}") for text in row] for n, row in enumerate(rows, 1)]
    return corners[:-1] if corners[:1] == corners[-1:] else corners


def _coordinates(corner: Node) -> list[str]:
    if isinstance(corner, MappingNode):  # as `ros2 topic echo` prints a point
        keys = _keys(corner)
        return [_text(keys[axis], axis) for axis in "xy" if axis in keys]
    if isinstance(corner, SequenceNode):
        return [word for item in corner.value for word in _text(item, "a coordinate").split()]
    return re.findall(r"[^\s,;()]+", corner.value)


def _angle(node: Node | None) -> float | None:
    if node is None or _text(node, "sweep_angle").lower() in ("", "auto", "null", "~"):
        return None
    angle = _number(node, "sweep_angle")
    if abs(angle) > math.tau:
        raise InvalidRooms(
            f"sweep_angle is {angle:g}, but it is in radians; "
            f"for {angle:g} degrees, write {math.radians(angle):.4f}"
        )
    return angle


def _text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode):
        raise InvalidRooms(f"{what} at line {node.start_mark.line + 1} must be a single value")
    # JSON writes a character such as an emoji as two escapes, which PyYAML leaves apart.
    as_utf16 = str(node.value).strip().encode("utf-16", "surrogatepass")
    text = as_utf16.decode("utf-16", "surrogatepass")
    check_printable(text, what)
    return text


def _number(node: Node, what: str) -> float:
    return _parsed(_text(node, what), what)


def _parsed(text: str, what: str) -> float:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) <= FARTHEST:
        raise InvalidRooms(f"{what} holds {text!r}; write a plain number, such as 1.5")
    return number
