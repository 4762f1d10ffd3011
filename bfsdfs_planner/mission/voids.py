"""Holes in a job's zone, such as flower beds. They are kept out of, like a keep-out area."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cspace.obstacles import forbidden
from ..model.geometry import fill_polygons, nearest_cell
from ..model.gridmap import FREE, OCCUPIED, GridMap, project, resample
from ..planning.request import Polygon, World


def with_voids(world: World, voids: Sequence[Polygon]) -> World:
    if not voids:
        return world
    grid_map, keepout = world.grid_map, world.keepout
    frame, shape = grid_map.frame, grid_map.cells.shape
    mask = np.zeros(shape, dtype=np.int8)
    if keepout is not None:
        mask = resample(keepout, frame, shape).clip(FREE)
        mask[project(forbidden(keepout), keepout.frame, frame, shape, grow=True)] = OCCUPIED
    borders = [frame.to_cells(void) for void in voids]
    mask[fill_polygons(borders, shape)] = OCCUPIED
    corners = nearest_cell(np.vstack(borders))[:, ::-1]  # a void may be thinner than a cell
    rows, columns = corners[((corners >= 0) & (corners < shape)).all(axis=1)].T
    mask[rows, columns] = OCCUPIED
    return replace(world, keepout=GridMap(mask, grid_map.resolution, grid_map.origin))
