"""Checks a grid that Nav2's map_server has published against the file that it was read from.

With `free_thresh: 0.25`, which many map savers wrote, or with a JPEG or an edited image, map_server
publishes unexplored space as floor. The grid alone does not show that, but the file does.
"""

import os
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..errors import InvalidMap
from ..model.gridmap import FREE, INSCRIBED, OCCUPIED, UNKNOWN, GridMap, project
from . import load_map
from .map_server import MisleadingImage

MIN_WALL_LENGTH = 2.0  # metres; a smaller obstacle may be a tree on a lawn


def lost_unknown_cells(served: GridMap, yaml_files: Sequence[str]) -> np.ndarray:
    """The cells that are unknown in the map's file, but not in the served grid.

    If none of the files holds this map, a grid that may have lost such cells is refused.
    """
    reasons = []
    for file in yaml_files:
        try:
            saved = _saved_map(file, served)
        except MisleadingImage:
            raise
        except InvalidMap as error:
            reasons.append(str(error))
        else:
            return (saved.cells == UNKNOWN) & (served.cells != UNKNOWN) & (served.cells < OCCUPIED)
    if reasons and _may_have_lost_unknown_cells(served):
        raise InvalidMap(
            "map_server's map has no unknown cell, so a free_thresh of 0.25 may have turned "
            f"unexplored space into floor, and its file cannot be checked ({reasons[0]}); set "
            "free_thresh to 0.196, or set yaml_filename to the map's full path on this machine"
        )
    return np.zeros(served.cells.shape, dtype=bool)


def _saved_map(file: str, served: GridMap) -> GridMap:
    if not os.path.isfile(os.path.expanduser(file)):
        raise InvalidMap(f"there is no file {file} here" if file else "yaml_filename is empty")
    saved = load_map(file)
    # Loaders differ on the greys in between, so only the floor and the walls are compared.
    is_same = (
        saved.cells.shape == served.cells.shape
        and (served.cells[saved.cells == FREE] == FREE).all()
        and (served.cells[saved.cells == OCCUPIED] != FREE).all()
    )
    if not is_same:
        raise InvalidMap(f"{file} holds another map")
    return saved


def _may_have_lost_unknown_cells(grid_map: GridMap) -> bool:
    """A building with floor all the way to the map's edge, and not one unknown cell."""
    cells = grid_map.cells
    edge = np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
    if (cells == UNKNOWN).any() or not (edge == FREE).any():
        return False
    obstacles, _ = ndimage.label(cells == OCCUPIED, np.ones((3, 3)))
    sides = (side.stop - side.start for box in ndimage.find_objects(obstacles) for side in box)
    return bool(max(sides, default=0) * grid_map.resolution >= MIN_WALL_LENGTH)


class UnexploredOverlay:
    """Marks a map's unexplored cells as unknown in a costmap that was built from that map.

    A costmap changes often but seldom moves, so the cells are carried over to its grid only once.
    """

    def __init__(self) -> None:
        self._made_for: tuple[object, ...] = ()
        self._mask = np.zeros((0, 0), dtype=bool)

    def apply(self, unexplored: GridMap, costmap: GridMap) -> GridMap:
        """`unexplored` is occupied where the map is unexplored."""
        shape = costmap.cells.shape
        if self._made_for != (unexplored, costmap.frame, shape):
            self._made_for = (unexplored, costmap.frame, shape)
            self._mask = project(unexplored.cells != FREE, unexplored.frame, costmap.frame, shape)
        is_hidden = self._mask & (costmap.cells < INSCRIBED)
        cells = np.where(is_hidden, np.int8(UNKNOWN), costmap.cells)
        return GridMap(cells, costmap.resolution, costmap.origin)
