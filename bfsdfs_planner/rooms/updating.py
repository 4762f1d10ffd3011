"""Changes a rooms file's rooms: for a map that has changed, or to name a zone that was drawn."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..errors import InvalidRooms
from ..maps.bundled import bundled_rooms
from ..model.floor_plan import unused_names
from ..model.gridmap import GridMap
from ..model.room import Room, plain_name
from ..model.zones import Zone, checked_zones
from ..settings import Settings
from ..support.files import write_files
from .alignment import NO_MOTION, motion_onto
from .division import rasterised
from .editing import existing_or_new, is_as_found, rewritten
from .file import RoomsFile, check_room_name
from .finding import (
    MIN_ROOM_AREA,
    MIN_ROOM_WIDTH,
    RoomSource,
    free_floor,
    polygons_of,
    room_floors,
    rounded,
)

MIN_GROWTH = 0.5  # m² by which a room must have grown to be drawn again
MIN_SHARED_FLOOR = 0.8
SAME_FLOOR_IOU = 0.7  # intersection over union


def updated(file: RoomsFile, grid_map: GridMap, settings: Settings) -> tuple[RoomsFile, list[str]]:
    """The file for this map, and a sentence for each kind of change. No name or order changes."""
    plan = file.floor_plan
    if not plan.rooms and (named := bundled_rooms(grid_map)):
        return rewritten(file, plan.with_rooms(named)), []
    floors, frame = room_floors(grid_map, settings)
    found = [Room.of("", [polygon]) for polygon in polygons_of(floors, frame)]
    if not plan.rooms:
        return rewritten(file, plan.with_rooms(_numbered(found, ())), as_found=True), []

    changes = []
    if (motion := motion_onto(plan.rooms, found)) != NO_MOTION:
        plan = plan.moved(motion)
        changes.append(
            "The building lies elsewhere on this map, so all that the file holds was turned by "
            f"{math.degrees(motion[2]):.0f}° and moved by {motion[0]:.2f}, {motion[1]:.2f} m."
        )

    rooms = list(plan.rooms)
    listed = rasterised(rooms, frame, floors.shape)
    shared = np.zeros((len(rooms) + 1, len(found) + 1))  # m², by listed and by found room
    np.add.at(shared, (listed[floors > 0], floors[floors > 0]), frame.resolution**2)
    if found and np.count_nonzero(shared[1:].any(axis=1)) < len(rooms) / 2:
        raise InvalidRooms(
            "most of its rooms lie off this map's floor, and no shift or turn makes them fit; "
            "for another building, choose another file"
        )
    if grown := _grown(file, rooms, found, shared):
        rooms = [grown.get(index, room) for index, room in enumerate(rooms)]
        changes.append(f"Grown with the map: {', '.join(room.name for room in grown.values())}.")
        listed = rasterised(rooms, frame, floors.shape)

    new_floors, count = _unlisted(floors, listed, frame.resolution)
    if count:
        with_others = np.where(new_floors > 0, new_floors, (floors > 0) * (count + 1))
        polygons = polygons_of(with_others, frame)[:count]
        new = _numbered([Room.of("", [polygon]) for polygon in polygons], rooms)
        rooms += new
        changes.append(f"New: {', '.join(room.name for room in new)}.")
    return rewritten(file, plan.with_rooms(rooms), as_found=True), changes


def _numbered(new: Sequence[Room], listed: Sequence[Room]) -> list[Room]:
    names = unused_names("room", [room.name for room in listed], len(new))
    return [replace(room, name=name) for room, name in zip(new, names, strict=True)]


def _grown(
    file: RoomsFile, rooms: list[Room], found: list[Room], shared: np.ndarray
) -> dict[int, Room]:
    """The rooms that nobody has redrawn, and that the map now shows to be larger."""
    grown = {}
    for index, entry in enumerate(file.entries["rooms"]):
        own = shared[index + 1]
        same = int(own.argmax())
        is_same_room = own[same] > MIN_SHARED_FLOOR * max(own.sum(), shared[1:, same].sum())
        if is_same_room and shared[0, same] >= MIN_GROWTH and is_as_found(entry, file):
            room = replace(rooms[index], polygons=found[same - 1].polygons)
            if room != rooms[index]:
                grown[index] = room
    return grown


def _unlisted(floors: np.ndarray, listed: np.ndarray, resolution: float) -> tuple[np.ndarray, int]:
    """Numbers for the pieces of found rooms that are in no listed one, and are large enough."""
    new, count = np.zeros_like(floors), 0
    side = max(round(MIN_ROOM_WIDTH / resolution), 1)
    for number, window in enumerate(ndimage.find_objects(floors), start=1):
        rest = (floors[window] == number) & (listed[window] == 0)
        pieces, _ = ndimage.label(rest)
        for piece in np.unique(pieces[ndimage.minimum_filter(rest, side, mode="constant")]):
            cells = pieces == piece
            if np.count_nonzero(cells) * resolution**2 >= MIN_ROOM_AREA:
                count += 1
                new[window][cells] = count
    return new, count


def name_zone(
    path: Path, name: str, zone: Zone, grid_map: GridMap, known: Sequence[Room] = ()
) -> str:
    """Put the zone in a rooms file, and say what was done.

    A file without rooms first gets those that are `known`, or else those found on the map. A zone
    that is drawn round a room that has only a number gives that room the name.
    """
    check_room_name(name)
    file = existing_or_new(path)
    if not file.floor_plan.rooms:
        found = known or RoomSource(grid_map).found(Settings())
        file = rewritten(file, file.floor_plan.with_rooms(found), as_found=True)
    rooms = list(file.floor_plan.rooms)
    if plain_name(name) in (plain_name(room.name) for room in rooms):
        raise InvalidRooms(f"there is a room called {name!r} already; change it in {path}")
    new = Room.of(name, [rounded(polygon) for polygon in checked_zones(zone)])

    free, frame = free_floor(grid_map, Settings())
    inside = (rasterised([new], frame, free.shape) > 0)[free]
    labels = rasterised(rooms, frame, free.shape)[free]
    for index, room in enumerate(rooms):
        own = labels == index + 1
        is_same = np.count_nonzero(own & inside) > SAME_FLOOR_IOU * np.count_nonzero(own | inside)
        if is_same and re.fullmatch(r"room_\d+", room.name):
            rooms[index] = replace(room, name=name)
            message = f"{room.name} is now called {name}, in {path}"
            break
    else:
        rooms.append(new)
        message = f"added {name} to {path}"
        kept = np.count_nonzero(rasterised(rooms, frame, free.shape)[free] == len(rooms))
        if 2 * kept <= np.count_nonzero(inside):
            raise InvalidRooms(
                "the zone has little floor of its own, as smaller rooms keep theirs; "
                "draw it inside one room, or rename a room in the rooms file"
            )
    write_files({path: rewritten(file, file.floor_plan.with_rooms(rooms)).text.encode()})
    return message
