"""Cells that are too coarse for the tool: they are split or, on a text grid, counted whole."""

import math

import numpy as np

from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.graph import cells_across
from ..errors import InvalidSetting
from ..model.geometry import fill_polygons
from ..settings import Settings
from ..support.limits import MAX_CELLS
from ..support.registry import find_algorithm
from .grid import check_tool_squares

TEXT_CELL = 1.0  # metres


def counts_by_cells(cspace: ConfigurationSpace, settings: Settings) -> bool:
    """Whether the job is to visit each cell of a text grid, and not to sweep the floor in them.

    A text grid is known by the size of its cells, since an OccupancyGrid carries nothing else.
    """
    return (
        find_algorithm(settings.algorithm).visits_cells
        and cspace.resolution >= TEXT_CELL
        and cells_across(settings.tool_width, cspace.resolution) == 1
    )


def fine_enough(
    cspace: ConfigurationSpace, settings: Settings, zones: list[np.ndarray]
) -> ConfigurationSpace:
    """The same space or, if the algorithm needs that for a tool this narrow, one of finer cells."""
    wanted = find_algorithm(settings.algorithm).least_tool_cells
    width = (settings.tool_width - settings.overlap) / cspace.resolution
    # With overlap, floor is planned for one width and scored for another; that takes two cells.
    needed = 2 if settings.overlap else 1
    if not wanted or width > needed - 0.001 or counts_by_cells(cspace, settings):
        return cspace

    parts = math.ceil(wanted / width)
    if cspace.grid_map.cells.size * parts**2 > MAX_CELLS:
        raise InvalidSetting(
            f"the tool is too narrow for a map this large: its cells would have to be split into "
            f"more than {MAX_CELLS:,}; raise tool_width, lower overlap, or crop the map"
        )
    # An odd number keeps each old centre as a centre, and so each passage that only just fits.
    if parts % 2 == 0 and cspace.grid_map.cells.size * (parts + 1) ** 2 <= MAX_CELLS:
        parts += 1
    to_cover = cspace.traversable
    if zones:
        borders = [cspace.frame.to_cells(zone) for zone in zones]
        to_cover = to_cover & fill_polygons(borders, to_cover.shape)
    check_tool_squares(to_cover, width)
    return cspace.subdivided(parts)
