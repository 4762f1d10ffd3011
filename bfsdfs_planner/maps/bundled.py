"""The maps that come with the package, by name."""

import random
import re
from pathlib import Path

import numpy as np

from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap
from ..model.room import Room
from .scene import Scene
from .text_grid import read_text_grid

GRIDS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.txt"))}
NAMES = ("house", "room", "maze", "maze:SEED", *GRIDS)
RESOLUTION = 0.05

# The house, in metres: left, bottom, right, top.
ROOMS = {
    "living_room": (0.1, 0.1, 5.9, 4.2),
    "kitchen": (6.0, 0.1, 10.9, 4.2),
    "hall": (0.1, 4.3, 10.9, 5.7),
    "bedroom": (0.1, 5.8, 4.4, 8.9),
    "bathroom": (4.5, 5.8, 7.0, 8.9),
    "study": (7.1, 5.8, 10.9, 8.9),
}
HALF_WALL = 0.05
STILL_THE_HOUSE = 0.95  # of its cells, after a door is shut or furniture moved
DOORS = [
    (3.6, 4.2, 4.8, 4.3),
    (6.6, 4.2, 7.6, 4.3),
    (5.9, 1.6, 6.0, 3.2),
    (3.2, 5.7, 4.1, 5.8),
    (5.0, 5.7, 5.9, 5.8),
    (7.6, 5.7, 8.5, 5.8),
]
FURNITURE = [
    (0.1, 1.6, 1.0, 4.2),  # corner sofa
    (1.0, 3.3, 2.6, 4.2),
    (2.0, 1.6, 3.0, 2.2),  # coffee table
    (3.4, 0.1, 5.2, 0.5),  # television
    (10.3, 0.1, 10.9, 4.2),  # worktops
    (8.4, 3.6, 10.3, 4.2),
    (7.6, 1.2, 9.0, 2.1),  # island
    (0.1, 6.7, 2.1, 8.3),  # bed
    (3.8, 7.3, 4.4, 8.9),  # wardrobe
    (4.5, 8.1, 6.2, 8.9),  # bath
    (6.55, 6.4, 7.0, 7.1),  # basin
    (8.6, 8.2, 10.9, 8.9),  # desk
    (10.5, 5.8, 10.9, 7.2),  # shelves
    (0.1, 4.3, 0.5, 5.7),  # shoe rack
]
ROUND_FURNITURE = [(0.45, 0.45, 0.25), (9.3, 7.5, 0.25), (10.55, 5.0, 0.22)]  # x, y, radius


def bundled_scene(name: str) -> Scene | None:
    """The bundled map of that name, if there is one."""
    if name in GRIDS:
        return read_text_grid(GRIDS[name].read_text())
    if seeded := re.fullmatch(r"maze(?::(\d{1,18}))?", name):
        return maze(int(seeded.group(1) or 0))
    return {"house": house, "room": room}.get(name, lambda: None)()


def bundled_rooms(grid_map: GridMap) -> tuple[Room, ...]:
    """The house's named rooms if this is its map, however that has arrived; else none."""
    own = house().grid_map
    if grid_map.frame != own.frame or grid_map.cells.shape != own.cells.shape:
        return ()
    if np.mean(grid_map.cells == own.cells) < STILL_THE_HOUSE:
        return ()
    rooms = []
    for name, box in ROOMS.items():
        left, bottom, right, top = np.round(box + HALF_WALL * np.array([-1, -1, 1, 1]), 2)
        rooms.append(Room.of(name, [[(left, bottom), (right, bottom), (right, top), (left, top)]]))
    return tuple(rooms)


def house() -> Scene:
    """A furnished house of 11 x 9 m."""
    cells = np.full((180, 220), OCCUPIED, dtype=np.int8)
    for box in [*ROOMS.values(), *DOORS]:
        cells[_window(box)] = FREE
    for box in FURNITURE:
        cells[_window(box)] = OCCUPIED
    y, x = (np.indices(cells.shape) + 0.5) * RESOLUTION
    for centre_x, centre_y, radius in ROUND_FURNITURE:
        cells[np.hypot(x - centre_x, y - centre_y) <= radius] = OCCUPIED
    grid_map = GridMap(np.pad(cells, 6, constant_values=UNKNOWN), RESOLUTION, (-0.3, -0.3, 0.0))
    return Scene(grid_map, start=(1.5, 0.8), goal=(8.0, 7.8), target=(2.9, 8.3))


def room() -> Scene:
    """An empty room of 3 x 2 m: a quick job for a robot."""
    cells = np.pad(np.full((40, 60), FREE), 2, constant_values=OCCUPIED)
    return Scene(GridMap(cells, RESOLUTION, (-0.1, -0.1, 0.0)), (0.5, 0.5), (2.5, 1.5), (2.5, 1.5))


def maze(seed: int, size: int = 10) -> Scene:
    """A maze of size x size rooms, each 0.9 m wide, with one way between any two."""
    chance = random.Random(seed)
    walls = np.ones((2 * size + 1, 2 * size + 1), dtype=bool)
    walls[1, 1] = False
    trail = [(1, 1)]
    while trail:
        x, y = trail[-1]
        beside = [(x, y + 2), (x, y - 2), (x + 2, y), (x - 2, y)]
        unseen = [
            (u, v) for u, v in beside if 0 < u < 2 * size and 0 < v < 2 * size and walls[v, u]
        ]
        if unseen:
            u, v = chance.choice(unseen)
            walls[v, u] = walls[(y + v) // 2, (x + u) // 2] = False
            trail.append((u, v))
        else:
            trail.pop()
    widths = [2, 18] * size + [2]
    cells = walls.repeat(widths, axis=0).repeat(widths, axis=1) * OCCUPIED
    far = size - 0.45
    return Scene(GridMap(cells, RESOLUTION), (0.55, 0.55), (far, far), (0.55, far))


def _window(box: tuple[float, float, float, float]) -> tuple[slice, slice]:
    left, bottom, right, top = (round(side / RESOLUTION) for side in box)
    return slice(bottom, top), slice(left, right)
