"""Paints covered, missed and out-of-reach floor into one grid, each in a colour of its own.

RViz's Map display has fixed palettes, in which the planner's and the mission's grids would all
be pink. Its costmap palette has other colours for values that no costmap uses.
"""

from dataclasses import dataclass

import numpy as np

from ...model.gridmap import GridMap, project


@dataclass(frozen=True)
class Layer:
    """The cells that hold `value` on `topic` are painted `paint`, which RViz shows as `colour`."""

    label: str
    topic: str
    value: int
    paint: int
    colour: str


# Later layers are painted over earlier ones.
LAYERS = (
    Layer("out of reach", "bfsdfs_planner/uncovered", 50, paint=-28, colour="#ffe480"),
    Layer("missed", "bfsdfs_planner/uncovered", 100, paint=100, colour="#ff80ff"),
    Layer("covered", "mission/covered", 100, paint=101, colour="#80ff80"),
    Layer("frontier", "mission/frontiers", 100, paint=99, colour="#80ffff"),
    Layer("new obstacle", "mission/obstacles", 100, paint=-128, colour="#ff8080"),
)


def painted(grid_map: GridMap, grids: dict[str, GridMap]) -> np.ndarray:
    """Cells that lie on the map's own. `grids` holds the last message of each topic."""
    cells = np.zeros(grid_map.cells.shape, dtype=np.int8)
    for layer in LAYERS:
        grid = grids.get(layer.topic)
        if grid is None or not (mask := grid.cells == layer.value).any():
            continue
        if (grid.frame, mask.shape) != (grid_map.frame, cells.shape):
            mask = project(mask, grid.frame, grid_map.frame, cells.shape)
        cells[mask] = layer.paint
    return cells
