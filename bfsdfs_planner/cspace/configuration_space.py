"""Where on a map the robot fits."""

import math
from functools import cached_property

import numpy as np
from scipy import ndimage

from .._kernels import Cancel, CollisionChecker, Router, clearance_field
from ..errors import InvalidSetting
from ..model.gridmap import INSCRIBED, OCCUPIED, UNKNOWN, GridMap, project
from ..settings import Settings
from ..support.limits import MAX_CLEARANCE

Cell = tuple[int, int]  # column, row

WALL_COST_RANGE = 1.0  # metres beyond the clearance over which a wall's cost fades to nothing
MAX_CAP = 127  # cells; the most that a clearance field can hold


class ConfigurationSpace:
    """A map prepared for one robot.

    All grids here have a ring of blocked cells round the map, and all points are in the cells
    of `frame`. `traversable` marks the cell centres that keep the clearance; `regions` numbers the
    connected parts of those from 1.
    """

    DEPENDS_ON = (
        "robot_radius",
        "safety_margin",
        "map_type",
        "occupied_threshold",
        "allow_unknown",
    )

    def __init__(self, grid_map: GridMap, settings: Settings, keepout: GridMap | None) -> None:
        self.grid_map = grid_map
        self.frame = grid_map.frame.shifted(-1, -1)
        self.resolution = grid_map.resolution
        self.radius = settings.robot_radius / self.resolution
        self._margin = settings.safety_margin / self.resolution
        self._is_costmap = settings.map_type == "costmap"
        self._allow_unknown = settings.allow_unknown
        if self.radius + self._margin > MAX_CLEARANCE:
            raise InvalidSetting(
                f"robot_radius plus safety_margin is {self.radius + self._margin:.0f} of this "
                f"map's cells; the limit is {MAX_CLEARANCE}: use a coarser map"
            )
        self._kept_out = None if keepout is None else self._carry_over(keepout, settings)

        free = self._cells_below(INSCRIBED if self._is_costmap else settings.occupied_threshold)
        self.clearance = self._margin if self._is_costmap else self.radius + self._margin
        if self._is_costmap and self._kept_out is not None:
            # A costmap holds the radius round its obstacles, but knows nothing of our mask.
            allowed = np.pad(~self._kept_out, 1, constant_values=True)
            free &= _keeps(_field(np.pad(allowed, 1), self.radius), self.radius)[1:-1, 1:-1]
        self.field = _field(free, self.clearance)
        self.checker = CollisionChecker(self.field, self.clearance)
        self.traversable = _keeps(self.field, self.clearance)
        labels, count = ndimage.label(self.traversable)
        self.regions = labels.astype(np.min_scalar_type(count))

    def region_at(self, cell: Cell) -> int:
        return int(self.regions[cell[1], cell[0]])

    @cached_property
    def router(self) -> Router:
        return Router(self.checker, self.traversable, Cancel())

    @cached_property
    def body_checker(self) -> CollisionChecker:
        """Distances to what the robot's body can hit. A costmap's 99 is not that."""
        needed = self.radius + self._margin
        field = _field(self._cells_below(OCCUPIED), needed) if self._is_costmap else self.field
        return CollisionChecker(field, needed + 1)

    @cached_property
    def penalty(self) -> np.ndarray:
        """0 to 100 a cell: its nearness to a wall or, where that is more, its costmap value."""
        fade = min(max(WALL_COST_RANGE / self.resolution, 3), MAX_CAP - 3 - self.clearance)
        beyond = np.sqrt(np.arange(2**16)) / 2 - self.clearance
        by_field = np.rint(100 * (1 - beyond / fade).clip(0, 1)).astype(np.uint8)
        field = _field(self.field > 0, self.clearance + fade)
        penalty = np.empty(field.shape, dtype=np.uint8)
        for row, distances in enumerate(field):  # by rows: indexing copies at 8 bytes a cell
            penalty[row] = by_field[distances]
        if self._is_costmap:
            inner = penalty[1:-1, 1:-1]
            np.maximum(inner, self.grid_map.cells.clip(0).view(np.uint8), out=inner)
        return penalty

    def _carry_over(self, keepout: GridMap, settings: Settings) -> np.ndarray:
        mask = keepout.cells >= settings.occupied_threshold
        return project(
            mask, keepout.frame, self.grid_map.frame, self.grid_map.cells.shape, grow=True
        )

    def _cells_below(self, threshold: int) -> np.ndarray:
        free = self.grid_map.cells < threshold
        if not self._allow_unknown:
            free &= self.grid_map.cells != UNKNOWN
        if self._kept_out is not None:
            free &= ~self._kept_out
        return np.pad(free, 1)


def _field(free: np.ndarray, clearance: float) -> np.ndarray:
    return clearance_field(free, min(math.ceil(clearance) + 3, MAX_CAP))


def _keeps(field: np.ndarray, clearance: float) -> np.ndarray:
    return field >= max(math.ceil(4 * (clearance - 1e-6) ** 2), 1)
