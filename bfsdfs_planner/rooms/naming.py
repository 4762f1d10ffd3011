"""Makes a room of a zone that a person has drawn."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InvalidRooms
from ..model.gridmap import GridMap
from ..model.room import Room, plain_name
from ..model.zones import Zone, checked_zones
from ..settings import Settings
from ..support.files import write_files
from .division import rasterised
from .editing import existing_or_new, rewritten
from .file import check_room_name
from .finding import free_floor, rounded
from .source import RoomSource

SAME_FLOOR_IOU = 0.7  # intersection over union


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
