"""Saves a floor plan. Only the text of what has changed is replaced, so comments stay."""

import json
import os
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode

from ..errors import InvalidRooms
from ..model.floor_plan import FloorPlan
from ..model.room import Room
from ..support.files import write_files
from .file import FORMAT_VERSION, LISTS, Entry, RoomsFile, parse_rooms_file, read_rooms_file
from .yaml_values import read_key

NEW_FILE = f"""\
# Corners are x, y in metres, in the map's frame. Rename, reorder or redraw the rooms as you like.
# Where polygons overlap, the smaller has the floor. To split a room, add a smaller one inside it.
# To merge two rooms, give one a list of both polygons.
# Beside `rooms`, this file can hold `no_go`, `fence`, `dock` and `places`.
format_version: {FORMAT_VERSION}
"""
YAML_WORDS = ("yes", "no", "on", "off", "true", "false", "null")

Edit = tuple[int, int, str]  # the start and stop of some text, and what replaces it


def edit_floor_plan(
    path: str | PathLike[str], change: Callable[[FloorPlan], FloorPlan]
) -> FloorPlan:
    """Load a rooms file, or begin one, save what `change` makes of its floor plan, and return that.

    For example, `edit_floor_plan("rooms.yaml", lambda plan: plan.with_dock((1.5, 0.8, 3.14)))`.
    """
    path = Path(os.path.expanduser(path))
    file = existing_or_new(path)
    file = rewritten(file, change(file.floor_plan))
    write_files({path: file.text.encode()})
    return file.floor_plan


def existing_or_new(path: Path | None) -> RoomsFile:
    has_text = path is not None and os.path.exists(path) and path.stat().st_size > 0
    return read_rooms_file(path) if path and has_text else parse_rooms_file(NEW_FILE)


def rewritten(file: RoomsFile, wanted: FloorPlan, *, as_found: bool = False) -> RoomsFile:
    """The file with another floor plan. `as_found` marks the rooms that it adds as found ones."""
    if wanted == file.floor_plan:
        return file
    if wanted.with_rooms(()) != file.floor_plan.with_rooms(()):
        file = _in_format_2(file)  # which a release that would ignore no-go areas refuses
    for key in ("rooms", "no_go", "fence", "dock", "places"):
        value = getattr(wanted, key)
        if value == getattr(file.floor_plan, key):
            continue
        if key in LISTS:
            file = _with_entries(file, key, value, as_found)
        else:
            file = _with_section(file, key, None if value is None else json.dumps(value))
    if _without_rooms_corners(file.floor_plan) != _without_rooms_corners(wanted):
        raise InvalidRooms("the rooms file is laid out in a way that can't be changed; edit it")
    return file


def _without_rooms_corners(plan: FloorPlan) -> FloorPlan:
    """Reading tidies a room's polygon, so that may differ from the one that was written."""
    return plan.with_rooms(replace(room, polygons=()) for room in plan.rooms)


def is_as_found(entry: Entry, file: RoomsFile) -> bool:
    """Whether a room's polygon is still the one that was found, by the comment after it."""
    return file.text.startswith(_checksum(entry.value), _end_of(entry.fields["polygon"]))


def _checksum(room: Room) -> str:
    return f"  # as found, {zlib.crc32(json.dumps(_fields(room)['polygon']).encode()):08x}"


def _in_format_2(file: RoomsFile) -> RoomsFile:
    if not isinstance(file.top, MappingNode):  # a bare list of rooms
        start = file.top.start_mark.index
        heading = "rooms: " if _is_flow(file.top) else "rooms:\n" + " " * file.top.start_mark.column
        file = _edited(file, [(start - file.top.start_mark.column, start, heading)])
    return _with_section(file, "format_version", str(FORMAT_VERSION))


def _with_section(file: RoomsFile, key: str, text: str | None) -> RoomsFile:
    """The file with this text as the value of a top-level key. None removes the key."""
    if text is None:
        keys = [read_key(name) for name, _ in file.top.value]
        return _edited(file, _removals(file.text, file.top, [keys.index(key)]))
    if key in file.sections:
        return _edited(file, [_replacement(file.sections[key], text)])
    item = f'"{key}": {text}' if _is_flow(file.top) else f"{key}: {text}".rstrip()
    return _edited(file, [_addition(file.text, file.top, [item])])


def _with_entries(file: RoomsFile, key: str, wanted: Sequence[Any], as_found: bool) -> RoomsFile:
    """Go through the old entries, change or remove each, and add the wanted ones that are left."""
    changes: list[Edit] = []
    unwanted, kept = [], 0
    for index, entry in enumerate(file.entries[key]):
        if kept < len(wanted) and _is_same_entry(entry.value, wanted[kept]):
            changes += _changes(file, entry, wanted[kept], as_found)
            kept += 1
        else:
            unwanted.append(index)
    file = _edited(file, changes)
    if unwanted:
        file = _edited(file, _removals(file.text, file.sections[key], unwanted))
    if not wanted[kept:]:
        return file

    if not file.entries[key] and isinstance(file.top, MappingNode):
        file = _with_section(file, key, "[]" if _is_flow(file.top) else "")
    listing = file.sections[key]
    items = [_entry_text(value, listing, as_found) for value in wanted[kept:]]
    return _edited(file, [_addition(file.text, listing, items)])


def _is_same_entry(old: Any, new: Any) -> bool:
    """Whether the new value is the old one redrawn, or renamed."""
    return bool(old.name == new.name or replace(old, name=new.name) == new)


def _changes(file: RoomsFile, entry: Entry, value: Any, as_found: bool) -> list[Edit]:
    old, new = _fields(entry.value), _fields(value)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    if not all(key in entry.fields and key in new for key in changed):
        return [_replacement(entry.node, json.dumps(new, ensure_ascii=False))]
    edits = []
    for key in changed:
        start, stop, text = _replacement(entry.fields[key], _value_text(new[key]))
        if key == "polygon" and as_found and isinstance(value, Room) and is_as_found(entry, file):
            stop, text = stop + len(_checksum(entry.value)), text + _checksum(value)
        edits.append((start, stop, text))
    return edits


def _fields(value: Any) -> dict[str, Any]:
    """The keys with which a room, a no-go area or a place is written."""
    if not isinstance(value, Room):
        return {key: field for key, field in vars(value).items() if field}
    polygon = value.polygons[0] if len(value.polygons) == 1 else value.polygons
    fields = {"name": value.name, "polygon": polygon, "sweep_angle": value.sweep_angle}
    return {key: field for key, field in fields.items() if field is not None}


def _entry_text(value: Any, listing: Node, as_found: bool) -> str:
    """An entry in the style of its list."""
    fields = _fields(value)
    name = fields.pop("name") if isinstance(listing, MappingNode) else None
    if _is_flow(listing):
        heading = "" if name is None else json.dumps(name, ensure_ascii=False) + ": "
        return heading + json.dumps(fields, ensure_ascii=False)
    lines = []
    for key, field in fields.items():
        is_marked = key == "polygon" and as_found and isinstance(value, Room)
        lines.append(f"{key}: {_value_text(field)}{_checksum(value) if is_marked else ''}")
    return ("- " if name is None else f"{_value_text(name)}:\n  ") + "\n  ".join(lines)


def _value_text(value: Any) -> str:
    """A name goes without quotes where every YAML reader would take it for text."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w ]*\w", value)
    if is_word and value.lower() not in YAML_WORDS:
        return str(value)
    return json.dumps(value, ensure_ascii=False)


# The rest edits YAML text in either of its styles: flow, with brackets, or block, with indents.


def _edited(file: RoomsFile, edits: Sequence[Edit]) -> RoomsFile:
    text, line_break = file.text, "\r\n" if "\r\n" in file.text else "\n"
    for start, stop, new in sorted(edits, reverse=True):
        text = text[:start] + new.replace("\n", line_break) + text[stop:]
    return parse_rooms_file(text)


def _replacement(node: Node, text: str) -> Edit:
    start, stop = node.start_mark.index, _end_of(node)
    if start == stop and text:  # an empty value, right after its key's colon
        text = " " + text
    elif not isinstance(node, ScalarNode) and not _is_flow(node):
        text = "  " + text  # a block list may stand as far left as its key
    return start, stop, text


def _addition(text: str, collection: Node, items: Sequence[str]) -> Edit:
    """More items at the end of a list or a mapping, or in place of an empty value."""
    if _is_flow(collection):
        if not collection.value:
            return collection.start_mark.index + 1, _end_of(collection) - 1, ", ".join(items)
        _, end = _span_of(collection.value[-1])
        return end, end, "".join(f", {item}" for item in items)
    end = _end_of_line(text, _end_of(collection))
    indent = "\n" + " " * (collection.start_mark.column if collection.value else 2)
    return end, end, "".join(indent + item.replace("\n", indent) for item in items)


def _removals(text: str, collection: Node, indices: Sequence[int]) -> list[Edit]:
    spans = [_span_of(item) for item in collection.value]
    if _is_flow(collection):
        kept = [text[slice(*span)] for index, span in enumerate(spans) if index not in indices]
        return [(collection.start_mark.index + 1, _end_of(collection) - 1, ", ".join(kept))]
    edits = []
    for start, stop in (spans[index] for index in indices):
        next_line = text.find("\n", stop - 1) + 1 or len(text)
        edits.append((text.rfind("\n", 0, start) + 1, next_line, ""))
    return edits


def _is_flow(node: Node) -> bool:
    return bool(getattr(node, "flow_style", False))


def _span_of(item: Node | tuple[Node, Node]) -> tuple[int, int]:
    """Where an item of a list, or a key with its value, starts and stops."""
    first, last = item if isinstance(item, tuple) else (item, item)
    return first.start_mark.index, _end_of(last)


def _end_of(node: Node) -> int:
    """Where a node's last value ends. A block's own mark lies after any comments that follow."""
    while not isinstance(node, ScalarNode) and not _is_flow(node):
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _end_of_line(text: str, index: int) -> int:
    line_break = re.compile(r"\r?\n|\Z").search(text, index - 1)
    assert line_break
    return line_break.start()
