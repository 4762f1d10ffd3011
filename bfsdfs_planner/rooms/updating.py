"""Brings a rooms file up to date with a map that has grown, or has been made again."""

import itertools
import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..errors import InvalidRooms
from ..model.geometry import Pose, placed, wrap
from ..model.gridmap import GridMap
from ..model.room import Room, plain_name
from ..settings import Settings
from .alignment import STAY, motion_onto
from .division import painted
from .editing import is_as_found, with_added, with_redrawn
from .file import RoomsText
from .finding import polygons_of, room_floors, rounded
from .regions import NARROWEST_ROOM, SMALLEST_ROOM

LEAST_GROWTH = 0.5  # m² by which a room must have grown to be drawn again
MOSTLY = 0.8


def updated(file: RoomsText, grid_map: GridMap, settings: Settings) -> tuple[RoomsText, list[str]]:
    """The file for this map, and a sentence for each kind of change. No name or order changes."""
    floors, frame = room_floors(grid_map, settings)
    found = [Room.of("", [polygon]) for polygon in polygons_of(floors, frame)]
    if not file.entries:
        return with_added(file, _named(found, file), as_found=True), []

    changes = []
    if (motion := motion_onto(file.rooms, found)) != STAY:
        file = with_redrawn(file, dict(enumerate(_moved(room, motion) for room in file.rooms)))
        changes.append(
            "The building lies elsewhere on this map, so all rooms were turned by "
            f"{math.degrees(motion[2]):.0f}° and moved by {motion[0]:.2f}, {motion[1]:.2f} m."
        )

    listed = painted(file.rooms, frame, floors.shape)
    shared = np.zeros((len(file.rooms) + 1, len(found) + 1))  # m², by listed and by found room
    np.add.at(shared, (listed[floors > 0], floors[floors > 0]), frame.resolution**2)
    if found and np.count_nonzero(shared[1:].any(axis=1)) < len(file.rooms) / 2:
        raise InvalidRooms(
            "most of its rooms lie off this map's floor, and no shift or turn makes them fit; "
            "for another building, choose another file"
        )
    if grown := _grown(file, found, shared):
        file = with_redrawn(file, grown)
        changes.append(f"Grown with the map: {', '.join(room.name for room in grown.values())}.")
        listed = painted(file.rooms, frame, floors.shape)

    new_floors, count = _unlisted(floors, listed, frame.resolution)
    if count:
        with_others = np.where(new_floors > 0, new_floors, (floors > 0) * (count + 1))
        polygons = polygons_of(with_others, frame)[:count]
        new = _named([Room.of("", [polygon]) for polygon in polygons], file)
        file = with_added(file, new, as_found=True)
        changes.append(f"New: {', '.join(room.name for room in new)}.")
    return file, changes


def unused_names(file: RoomsText, count: int) -> list[str]:
    taken = {plain_name(room.name) for room in file.rooms}
    names = (f"room_{number}" for number in itertools.count(len(taken) + 1))
    return list(itertools.islice((name for name in names if plain_name(name) not in taken), count))


def _named(rooms: list[Room], file: RoomsText) -> list[Room]:
    names = unused_names(file, len(rooms))
    return [replace(room, name=name) for room, name in zip(rooms, names, strict=True)]


def _moved(room: Room, motion: Pose) -> Room:
    angle = None if room.sweep_angle is None else wrap(room.sweep_angle + motion[2])
    return Room.of(room.name, [rounded(placed(motion, each)) for each in room.polygons], angle)


def _grown(file: RoomsText, found: list[Room], shared: np.ndarray) -> dict[int, Room]:
    """The rooms that nobody has redrawn, and that the map now shows to be larger."""
    grown = {}
    for place, entry in enumerate(file.entries):
        own = shared[place + 1]
        same = int(own.argmax())
        is_same_room = own[same] > MOSTLY * max(own.sum(), shared[1:, same].sum())
        if is_same_room and shared[0, same] >= LEAST_GROWTH and is_as_found(entry, file):
            room = replace(entry.room, polygons=found[same - 1].polygons)
            if room != entry.room:
                grown[place] = room
    return grown


def _unlisted(floors: np.ndarray, listed: np.ndarray, resolution: float) -> tuple[np.ndarray, int]:
    """Numbers for the pieces of found rooms that are in no listed one, and are large enough."""
    new, count = np.zeros_like(floors), 0
    side = max(round(NARROWEST_ROOM / resolution), 1)
    for number, window in enumerate(ndimage.find_objects(floors), start=1):
        rest = (floors[window] == number) & (listed[window] == 0)
        pieces, _ = ndimage.label(rest)
        for piece in np.unique(pieces[ndimage.minimum_filter(rest, side, mode="constant")]):
            cells = pieces == piece
            if np.count_nonzero(cells) * resolution**2 >= SMALLEST_ROOM:
                count += 1
                new[window][cells] = count
    return new, count
