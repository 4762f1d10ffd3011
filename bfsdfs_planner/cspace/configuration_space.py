"""Where on a map the robot fits."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._kernels import Cancel, CollisionChecker, Router, label_regions
from ..errors import InvalidSetting
from ..model.geometry import XY
from ..model.gridmap import FREE, INSCRIBED, OCCUPIED, UNKNOWN, GridMap, resample
from ..settings import Settings
from ..support.limits import MAX_CLEARANCE
from .fields import MAX_CAP, SPARE_CELLS, IncrementalField, distance_field, field_value
from .masks import Box, padded
from .obstacles import KeepOut, wall_value

Cell = tuple[int, int]  # column, row

WALL_COST_RANGE = 1.0  # metres beyond the clearance over which a wall's cost fades to nothing
MASK_COST = 2.0  # the least weight of a keep-out mask's costs, in the units of wall_cost


class ConfigurationSpace:
    """A map as one robot sees it. Each grid is worked out when it is first needed.

    All grids here have a ring of blocked cells round the map, and all points are in the cells
    of `frame`. `traversable` marks the cell centres that keep the clearance; `regions` numbers the
    connected parts of those from 1. `kept_out` marks what `keepout` forbids, if anything.

    It may be a `window` of a larger map, which is then `whole_map`.
    """

    DEPENDS_ON = (
        "robot_radius",
        "footprint",
        "safety_margin",
        "map_type",
        "occupied_threshold",
        "allow_unknown",
    )

    def __init__(self, grid_map: GridMap, settings: Settings, keepout: KeepOut | None) -> None:
        self.grid_map, self._settings, self.keepout = grid_map, settings, keepout or KeepOut()
        self.frame = grid_map.frame.shifted(-1, -1)
        self.resolution = grid_map.resolution
        self.radius = settings.robot.inner_radius / self.resolution
        margin = settings.robot.safety_margin / self.resolution
        self.body_clearance = self.radius + margin
        if self.body_clearance > MAX_CLEARANCE:
            raise InvalidSetting(
                f"robot_radius plus safety_margin is {self.body_clearance:.0f} of this "
                f"map's cells; the limit is {MAX_CLEARANCE}: use a coarser map"
            )
        self._is_costmap = settings.map_type == "costmap"
        self.clearance = margin if self._is_costmap else self.body_clearance
        self.shape = (grid_map.cells.shape[0] + 2, grid_map.cells.shape[1] + 2)
        self.whole_map = grid_map
        self.rim_width = math.ceil(self.body_clearance) + 2  # cells that a window's cut affects
        self._cuts = (False, False, False, False)  # below, above, to the left and to the right
        self._fields: dict[str, IncrementalField] = {}  # shared with the spaces of changed maps
        self._sight: CollisionChecker | None = None
        self._variants: dict[str, tuple[object, ConfigurationSpace]] = {}

    @cached_property
    def kept_out(self) -> np.ndarray | None:
        if not self.keepout:
            return None
        return np.pad(self.keepout.cells(self.grid_map.frame, self.grid_map.cells.shape), 1)

    @cached_property
    def field(self) -> np.ndarray:
        field = self._fields.setdefault("field", IncrementalField(self.clearance))
        return field.of(self._drivable_cells())

    @cached_property
    def checker(self) -> CollisionChecker:
        return CollisionChecker(self.field, self.clearance)

    @cached_property
    def traversable(self) -> np.ndarray:
        return self.field >= field_value(self.clearance)

    @cached_property
    def regions(self) -> np.ndarray:
        return label_regions(self.traversable)

    @property
    def is_prepared(self) -> bool:
        """Whether the regions, and all that they are made from, have been worked out."""
        return "regions" in vars(self)

    def region_at(self, cell: Cell) -> int:
        return int(self.regions[cell[1], cell[0]])

    def floor(self) -> np.ndarray:
        """The map's free floor, whether or not the robot fits or may go there."""
        return self._cells_below(self._wall_value)

    def walls(self) -> np.ndarray:
        """What the map knows to be an obstacle, and the ring round the map."""
        return padded(self.grid_map.cells >= self._wall_value, True)

    @cached_property
    def router(self) -> Router:
        return Router(self.checker, self.traversable, Cancel())

    @cached_property
    def body_checker(self) -> CollisionChecker:
        """Distances to what the robot's body can hit. A costmap's 99 is not that."""
        field = self.field
        if self._is_costmap:
            floor = self.floor() if self.kept_out is None else self.floor() & ~self.kept_out
            field = distance_field(floor, self.body_clearance)
        return CollisionChecker(field, self.body_clearance + 1)

    def sight_checker(self, reach: float) -> CollisionChecker:
        """A checker that knows the distance to walls as far as that, which makes rays quick."""
        reach = min(math.ceil(reach) + 1, MAX_CLEARANCE)
        if reach <= self.clearance + SPARE_CELLS:
            return self.checker
        if self._sight is None or self._sight.clearance != reach:
            self._sight = CollisionChecker(distance_field(self.field > 0, reach), reach)
        return self._sight

    def without_keepout_under(self, bodies: list[np.ndarray]) -> "ConfigurationSpace":
        """The space for leaving the keep-out areas that some polygons touch; this one if none."""
        if not self.keepout:
            return self
        rest = self.keepout.without_those_under(bodies, self.frame, self.shape)
        if rest == self.keepout:
            return self
        return self._variant("way out", rest, lambda: self._on(self.grid_map, rest))

    def with_map(self, grid_map: GridMap, keepout: KeepOut | None) -> "ConfigurationSpace":
        """The space of another map. Where that is like the last one prepared, the work is kept."""
        changed = ConfigurationSpace(grid_map, self._settings, keepout)
        if grid_map.resolution == self.resolution:
            changed._fields = self._fields
        return changed

    def with_areas(
        self, no_go: tuple[tuple[XY, ...], ...], fence: tuple[XY, ...] | None
    ) -> "ConfigurationSpace":
        """The same map and mask, with these no-go areas and this fence."""
        if not (no_go or fence):
            return self
        keepout = KeepOut(self.keepout.mask, no_go, fence)
        return self._variant("areas", (no_go, fence), lambda: self.with_map(self.grid_map, keepout))

    def window(self, box: Box) -> "ConfigurationSpace":
        """Some rows and columns of the map, as if there were walls round them."""
        (rows, columns), (height, width) = box, self.grid_map.cells.shape
        origin = self.grid_map.frame.shifted(columns.start, rows.start).origin
        window = self._on(GridMap(self.grid_map.cells[box], self.resolution, origin), self.keepout)
        window._cuts = rows.start > 0, rows.stop < height, columns.start > 0, columns.stop < width
        return window

    @property
    def is_window(self) -> bool:
        return any(self._cuts)

    def rim(self) -> np.ndarray:
        """The cells along the sides where a window was cut from its map."""
        rim, width = np.zeros(self.shape, dtype=bool), self.rim_width + 1
        below, above, left, right = self._cuts
        rim[:width] |= below
        rim[-width:] |= above
        rim[:, :width] |= left
        rim[:, -width:] |= right
        return rim

    def subdivided(self, parts: int) -> "ConfigurationSpace":
        """The same on cells that are split into parts x parts."""
        return self._variant(
            "subdivided", parts, lambda: self._on(self.grid_map.subdivided(parts), self.keepout)
        )

    def with_floor_under(self, point: XY) -> "ConfigurationSpace":
        """The same with the unknown cells free that the robot's body touches at that point."""
        x, y = point[0] - 1, point[1] - 1  # the map's own cells have no ring
        height, width = self.grid_map.cells.shape
        dx = (np.abs(np.arange(width) - x) - 0.5).clip(0)
        dy = (np.abs(np.arange(height) - y) - 0.5).clip(0)
        window = np.ix_(dy <= self.radius, dx <= self.radius)
        is_under = np.hypot(dy[window[0]], dx[window[1]]) <= self.radius
        freed = is_under & (self.grid_map.cells[window] == UNKNOWN)
        if not freed.any():
            return self

        def cleared() -> ConfigurationSpace:
            cells = self.grid_map.cells.copy()
            cells[window] = np.where(freed, FREE, cells[window])
            return self._on(GridMap(cells, self.resolution, self.grid_map.origin), self.keepout)

        return self._variant("floor under", point, cleared)

    def costs(self, wall_cost: float) -> tuple[np.ndarray | None, float]:
        """A penalty from 0 to 100 a cell, or None; a metre costs 1 + weight * penalty / 100."""
        if self._mask_costs is None:
            return (self.penalty if wall_cost else None), wall_cost
        weight = max(wall_cost, MASK_COST)
        if not wall_cost:
            return self._mask_costs, weight
        scaled = np.rint(self.penalty * np.float32(wall_cost / weight)).astype(np.uint8)
        return np.maximum(scaled, self._mask_costs), weight

    @cached_property
    def penalty(self) -> np.ndarray:
        """0 to 100 a cell: its nearness to a wall or, where that is more, its costmap value."""
        fade = max(WALL_COST_RANGE / self.resolution, SPARE_CELLS)
        fade = min(fade, MAX_CAP - SPARE_CELLS - self.clearance)
        if "penalty" not in self._fields:
            self._fields["penalty"] = _fading_penalty(self.clearance, fade)
        penalty = self._fields["penalty"].of(self.field > 0)
        if self._is_costmap:
            return np.maximum(penalty, np.pad(self.grid_map.cells.clip(0).view(np.uint8), 1))
        return penalty

    @cached_property
    def _wall_value(self) -> int:
        return wall_value(self.whole_map, self._settings)

    @cached_property
    def _mask_costs(self) -> np.ndarray | None:
        """As in Nav2's keepout filter, a mask's values under 100 are costs. None if it has none."""
        mask = self.keepout.mask
        if mask is None or not ((mask.cells > FREE) & (mask.cells < OCCUPIED)).any():
            return None
        return resample(mask, self.frame, self.shape).clip(0).view(np.uint8)

    def _on(self, grid_map: GridMap, keepout: KeepOut | None) -> "ConfigurationSpace":
        """A variant of this space, on the same place or a part of it."""
        variant = ConfigurationSpace(grid_map, self._settings, keepout)
        variant._wall_value, variant._cuts = self._wall_value, self._cuts
        variant.whole_map = self.whole_map
        return variant

    def _variant(
        self, kind: str, key: object, make: Callable[[], "ConfigurationSpace"]
    ) -> "ConfigurationSpace":
        """The last variant of each kind is kept."""
        made = self._variants.get(kind)
        if made is None or made[0] != key:
            made = self._variants[kind] = key, make()
        return made[1]

    def _drivable_cells(self) -> np.ndarray:
        free = self._cells_below(INSCRIBED if self._is_costmap else self._wall_value)
        if self.kept_out is None:
            return free
        if self._is_costmap:
            # A costmap holds the radius round its obstacles, but knows nothing of our mask.
            to_mask = distance_field(np.pad(~self.kept_out, 1), self.radius)[1:-1, 1:-1]
            return free & (to_mask >= field_value(self.radius))
        return free & ~self.kept_out

    def _cells_below(self, threshold: int) -> np.ndarray:
        free = self.grid_map.cells < threshold
        if not self._settings.allow_unknown:
            free &= self.grid_map.cells != UNKNOWN
        return padded(free, False)


def _fading_penalty(clearance: float, fade: float) -> IncrementalField:
    """100 at the clearance from a wall, and 0 from `fade` cells farther out."""
    beyond = np.sqrt(np.arange(2**16)) / 2 - clearance
    by_field = np.rint(100 * (1 - beyond / fade).clip(0, 1)).astype(np.uint8)

    def look_up(field: np.ndarray) -> np.ndarray:
        penalty = np.empty(field.shape, dtype=np.uint8)
        for row, distances in enumerate(field):  # by rows: indexing copies at 8 bytes a cell
            by_field.take(distances, out=penalty[row], mode="clip")
        return penalty

    return IncrementalField(clearance + fade, look_up)
