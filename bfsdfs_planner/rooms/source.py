"""Which rooms a map has: those of the rooms file, or else those that are found on it."""

from ..maps.bundled import bundled_rooms
from ..model.gridmap import GridMap
from ..model.room import Room
from ..settings import Settings
from .file import load_floor_plan
from .finding import find_rooms


def uses_rooms(settings: Settings) -> bool:
    """Whether a coverage job has anything to do with rooms, if only to report on them."""
    return bool(settings.by_room or settings.rooms or settings.rooms_file)


class RoomSource:
    """It searches its map once. A file is read each time, so that an edit counts at once."""

    def __init__(self, grid_map: GridMap) -> None:
        self._grid_map = grid_map
        self._found: dict[tuple[str, int], tuple[Room, ...]] = {}

    def rooms(self, settings: Settings) -> tuple[Room, ...]:
        return load_floor_plan(settings.rooms_file).rooms or self.found(settings)

    def found(self, settings: Settings) -> tuple[Room, ...]:
        walls = (settings.map_type, settings.occupied_threshold)
        if walls not in self._found:
            grid_map = self._grid_map
            self._found[walls] = bundled_rooms(grid_map) or find_rooms(grid_map, settings)
        return self._found[walls]
