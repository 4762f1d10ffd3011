"""Makes a room of a zone that a person has drawn."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InvalidRooms
from ..model.gridmap import GridMap
from ..model.room import Room, plain_name
from ..model.zones import Zone, checked_zones
from ..settings import Settings
from ..support.files import write_files
from .division import painted
from .editing import new_text, with_added, with_renamed
from .file import check_name, read_rooms_text
from .finding import free_floor, rounded

SAME_FLOOR = 0.7  # intersection over union


def name_zone(path: Path, name: str, zone: Zone, grid_map: GridMap, known: Sequence[Room]) -> str:
    """Put the zone in a rooms file, and say what was done. A new file begins with `known`.

    A zone that is drawn round a room that has only a number gives that room the name.
    """
    check_name(name)
    file = read_rooms_text(path) if path.exists() else with_added(new_text(), known, as_found=True)
    if plain_name(name) in (plain_name(room.name) for room in file.rooms):
        raise InvalidRooms(f"there is a room called {name!r} already; change it in {path}")
    new = Room.of(name, [rounded(polygon) for polygon in checked_zones(zone)])

    free, frame = free_floor(grid_map, Settings())
    inside = (painted([new], frame, free.shape) > 0)[free]
    labels = painted(file.rooms, frame, free.shape)[free]
    for place, room in enumerate(file.rooms):
        own = labels == place + 1
        is_same = np.count_nonzero(own & inside) > SAME_FLOOR * np.count_nonzero(own | inside)
        if is_same and re.fullmatch(r"room_\d+", room.name):
            write_files({path: with_renamed(file, place, name).text.encode()})
            return f"{room.name} is now called {name}, in {path}"

    file = with_added(file, [new])
    kept = np.count_nonzero(painted(file.rooms, frame, free.shape)[free] == len(file.rooms))
    if 2 * kept <= np.count_nonzero(inside):
        raise InvalidRooms(
            "the zone has little floor of its own, as smaller rooms keep theirs; "
            "draw it inside one room, or rename a room in the rooms file"
        )
    write_files({path: file.text.encode()})
    return f"added {name} to {path}"
