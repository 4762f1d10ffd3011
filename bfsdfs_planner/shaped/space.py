"""A map prepared for a robot whose heading matters."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .._kernels import BodyChecker, CollisionChecker, Guide, Obstacles, Vehicle, clearance_field
from ..cspace.configuration_space import ConfigurationSpace, field_value
from ..errors import InvalidSetting
from ..model.geometry import fill_polygon, nearest_cell, on_body, placed, wrap
from ..model.gridmap import FREE, UNKNOWN, GridMap
from ..model.path import subdivided
from ..settings import Settings
from ..support.limits import MAX_CLEARANCE
from .outline import Outline

# In cells. Planning loses up to half its stride between two checks. The safety check allows a
# little more than that, and with half of its own stride it stays within a quarter of a cell.
PLANNING_STRIDE, SAFETY_STRIDE, SAFETY_SLACK = 0.2, 0.14, 0.18
LEAST_RADIUS = 0.25  # a thinner body is planned as this, so that the safety check has its slack
ROUNDED_CORE = 0.01  # by which the circle in the body is taken smaller, so that exact fits count
TOUCHING = 1e-6  # a body may touch a blocked cell's side

BINS_ACROSS = 10  # search bins to the body's outer radius or, if that is more, its turning radius
SMALLEST_BIN = 0.4  # cells
LARGEST_GUIDE_CELL = 4  # cells
NARROW_COST = 1000  # of a cell in a gap that the body may not fit


class BodySpace:
    """Poses here are column, row and yaw in the frame of `cspace`, and lengths are in cells.

    The body is checked against the obstacles themselves, so a costmap's inflation is only a cost.
    """

    def __init__(self, cspace: ConfigurationSpace, settings: Settings) -> None:
        self.cspace, self.settings = cspace, settings
        self.robot, self.resolution = settings.robot, cspace.resolution
        self.margin = self.robot.safety_margin / self.resolution
        self.radius = self.robot.radius / self.resolution
        if self.radius + self.margin > MAX_CLEARANCE:
            raise InvalidSetting(
                f"the footprint plus safety_margin reaches {self.radius + self.margin:.0f} of this "
                f"map's cells from the robot's origin; the limit is {MAX_CLEARANCE}: give the "
                "footprint in metres, or use a coarser map"
            )
        self.outline = Outline(self.robot, self.resolution)
        self.tool = np.array(self.robot.tool_offset) / self.resolution
        self.turning_radius = self.robot.planned_radius / self.resolution
        self.turning = self.robot.turn_cost / self.resolution  # the cost of a radian
        # A wide turn needs no fine bins, but a narrow body in its gaps does.
        size = max(self.radius, min(self.turning_radius, 3 * self.radius))
        self.bin_size = max(size / BINS_ACROSS, self.turning_radius / 40, SMALLEST_BIN)
        self._checkers: dict[tuple[float, float], BodyChecker] = {}
        self._way_out: BodySpace | None = None

    def to_cells(self, poses: ArrayLike) -> np.ndarray:
        poses, frame = np.asarray(poses, dtype=float), self.cspace.frame
        return np.column_stack([frame.to_cells(poses[:, :2]), wrap(poses[:, 2] - frame.origin[2])])

    def to_metres(self, poses: np.ndarray) -> np.ndarray:
        frame = self.cspace.frame
        return np.column_stack([frame.to_metres(poses[:, :2]), wrap(poses[:, 2] + frame.origin[2])])

    def tool_at(self, poses: np.ndarray) -> np.ndarray:
        return on_body(poses, self.tool)

    def core_at(self, poses: np.ndarray) -> np.ndarray:
        return on_body(poses, self.outline.core)

    @cached_property
    def field(self) -> np.ndarray:
        """The distances to whatever the body must not touch, as `clearance_field` gives them."""
        free, kept_out = self.cspace.floor(), self.cspace.kept_out
        disc = self.outline.discs(self.outline.grown(self.margin))[0, 2]
        cap = min(math.ceil(disc + 7 * self.bin_size) + 2, 127)
        return clearance_field(free if kept_out is None else free & ~kept_out, cap)

    @cached_property
    def core_checker(self) -> CollisionChecker:
        """For the largest circle in the body. Where that does not fit, the body does not."""
        core = self.outline.core_radius + self.margin
        return CollisionChecker(self.field, max(core - ROUNDED_CORE, 0))

    def checker(self, margin: float) -> BodyChecker:
        """For planning moves that keep a margin, which may be below 0."""
        margin = max(margin, LEAST_RADIUS - self.outline.core_radius)
        return self._checker(margin - TOUCHING, PLANNING_STRIDE)

    def safety_checker(self, margin: float) -> BodyChecker:
        """For judging a path. It passes whatever `checker` has planned."""
        return self._checker(margin - SAFETY_SLACK, SAFETY_STRIDE)

    def vehicle(self, margin: float, weighted: bool = False) -> Vehicle:
        """The body with its steering. If `weighted`, it pays wall_cost and a mask's costs."""
        penalty, weight = self.cspace.costs(self.settings.wall_cost) if weighted else (None, 0.0)
        return Vehicle(
            self.checker(margin),
            self.turning_radius,
            self.robot.allow_reverse,
            self.turning,
            self.robot.reversal_cost / self.resolution,
            penalty,
            weight,
        )

    @cached_property
    def guide(self) -> Guide:
        return self._guide(None, 0)

    @cached_property
    def weighted_guide(self) -> Guide:
        penalty, weight = self.cspace.costs(self.settings.wall_cost)
        return self.guide if penalty is None else self._guide(penalty, weight)

    @cached_property
    def wide_gap_guide(self) -> Guide:
        """It leads round gaps that may be too narrow, wherever there is another way."""
        return self._guide(None, 0, is_wary=True)

    def without_keepout_under(self, poses: np.ndarray) -> "BodySpace":
        """The space for leaving the keep-out areas that the body touches; this one if none."""
        corners = self.outline.grown(0)
        cspace = self.cspace.without_keepout_under([placed(pose, corners) for pose in poses])
        if cspace is self.cspace:
            return self
        if self._way_out is None or self._way_out.cspace is not cspace:
            self._way_out = BodySpace(cspace, self.settings)
        return self._way_out

    def enters_keepout(self, poses: np.ndarray) -> bool:
        """Whether the middle of the body passes from allowed floor onto forbidden floor."""
        if self.cspace.kept_out is None:
            return False
        middles = on_body(subdivided(poses, 0.5, 0.05)[0], self.outline.middle)
        columns, rows = nearest_cell(middles.clip(0, np.array(self.cspace.shape[::-1]) - 1)).T
        is_kept_out = self.cspace.kept_out[rows, columns]
        return bool((is_kept_out[1:] & ~is_kept_out[:-1]).any())

    def with_floor_under(self, pose: np.ndarray) -> "BodySpace":
        """The same with the unknown cells free that the body touches at that pose."""
        grid_map = self.cspace.grid_map
        corners = placed(pose, self.outline.grown(0.5**0.5)) - 1  # the map's own cells have no ring
        freed = fill_polygon(corners, grid_map.cells.shape) & (grid_map.cells == UNKNOWN)
        if self.settings.allow_unknown or not freed.any():
            return self
        cleared = GridMap(np.where(freed, FREE, grid_map.cells), self.resolution, grid_map.origin)
        cspace = ConfigurationSpace(cleared, self.settings, self.cspace.keepout)
        return BodySpace(cspace, self.settings)

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(self.field)

    def _checker(self, margin: float, stride: float) -> BodyChecker:
        if (margin, stride) not in self._checkers:
            corners = self.outline.grown(margin)
            discs = self.outline.discs(corners)
            checker = BodyChecker(self._obstacles, corners, discs, stride)
            self._checkers[margin, stride] = checker
        return self._checkers[margin, stride]

    def _guide(self, penalty: np.ndarray | None, weight: float, is_wary: bool = False) -> Guide:
        """A coarse cell is open if the circle inside the body may fit anywhere in it.

        It is costly unless the circle surely fits or, if `is_wary`, has room to spare nearby.
        """
        core = self.outline.core_radius + self.margin
        size = 1 if core < 2 else int(np.clip(core // 2, 2, LARGEST_GUIDE_CELL))
        # The circle may fit between the cells' centres, and not on one.
        is_open = self.field >= field_value(max(core - 0.5**0.5, 0))
        weights = _coarse(is_open, size).astype(np.float32)
        if is_wary:
            is_wide = ndimage.maximum_filter(self.field >= field_value(core + 0.5), 5)
        else:
            is_wide = self.core_checker.cells_with_room()
        weights[~_coarse(is_wide, size)] *= NARROW_COST
        if penalty is not None:
            least = 100 - _coarse((100 - penalty) * is_open, size)
            weights *= 1 + np.float32(weight / 100) * least
        return Guide(np.pad(weights, 1), size)


def _coarse(grid: np.ndarray, size: int) -> np.ndarray:
    """The largest value in each square of size x size cells."""
    grid = np.pad(grid, [(0, -side % size) for side in grid.shape])
    rows = np.maximum.reduce([grid[first::size] for first in range(size)])
    return np.maximum.reduce([rows[:, first::size] for first in range(size)])
