"""Which floor each robot can reach. Robots that are alike and on one floor share that work."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._kernels import WHOLE_CELL, Cancel
from ..coverage.grid import CoverageGrid
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import place_robot
from ..model.geometry import Point, nearest_cell
from ..model.gridmap import GridMap, project
from ..planning.planner import Planner
from ..planning.request import World
from ..settings import Settings
from .team import Teammate


@dataclass(frozen=True, eq=False)
class Reach:
    """Where one kind of robot can go on one connected floor, and what its tool reaches there."""

    region: np.ndarray
    coverable: np.ndarray  # samples, as in a CoverageGrid

    @staticmethod
    def of(grid: CoverageGrid, cspace: ConfigurationSpace) -> "Reach":
        """On the cells of `cspace`. They differ from the grid's if one tool needs them split."""
        if grid.cspace.shape == cspace.shape:
            return Reach(grid.region, grid.coverable)
        region, coverable = (
            project(mask, grid.cspace.frame, cspace.frame, cspace.shape)
            for mask in (grid.region, grid.coverable > 0)
        )
        return Reach(region, coverable * np.uint16(WHOLE_CELL))


class TeamMap:
    """One world and one job's zones, prepared once for each kind of robot."""

    def __init__(self, world: World, zones: list[np.ndarray], covered: GridMap | None) -> None:
        self._world, self._zones, self._covered = world, zones, covered
        self._planners: dict[tuple, Planner] = {}
        self._grids: dict[Settings, list[CoverageGrid]] = {}

    def planner(self, settings: Settings) -> Planner:
        world = self._world
        key = tuple(getattr(settings, name) for name in ConfigurationSpace.DEPENDS_ON)
        if key not in self._planners:
            self._planners[key] = Planner(
                world.grid_map, settings, keepout=world.keepout, floor_plan=world.floor_plan
            )
        return self._planners[key].with_settings(settings)

    def place(self, mate: Teammate, cancel: Cancel) -> tuple[CoverageGrid, Point]:
        """The job's floor that a robot can reach, and the nearest place where it fits, in metres.

        A start that it can't leave raises the error that planning from there would.
        """
        settings = _without_what_leaves_reach_alone(mate.settings)
        planner, known = self.planner(settings), self._grids.setdefault(settings, [])
        cspace, first = place_robot(planner.cspace, mate.start)
        place = cspace.frame.to_metres(first.cell)
        for grid in known:
            column, row = nearest_cell(grid.cspace.frame.to_cells(place))
            if grid.region[row, column]:
                return grid, place

        grid = planner.coverage_grid(mate.start, cancel=cancel)
        if self._zones or self._covered:
            grid = CoverageGrid(
                grid.cspace,
                grid.region,
                grid.tool_width,
                zones=self._zones,
                covered=self._covered,
                cancel=cancel,
                by_cells=grid.by_cells,
                may_be_empty=True,
            )
        for same in (each for each in known if np.array_equal(each.region, grid.region)):
            return same, place
        known.append(grid)
        return grid, place


def _without_what_leaves_reach_alone(settings: Settings) -> Settings:
    """Speeds make no difference to it, and the job's rooms are picked for the whole team."""
    return replace(
        settings, rooms=(), max_speed=Settings.max_speed, max_turn_rate=Settings.max_turn_rate
    )


def joint_grid(grids: Sequence[CoverageGrid]) -> CoverageGrid:
    """All the floor of some grids. It lies on the finest cells, as the smallest robot sees them."""
    base = min(grids, key=lambda grid: (grid.cspace.resolution, grid.cspace.body_clearance))
    joint = base
    for grid in grids:
        if grid is not base:
            joint = _joined(joint, Reach.of(grid, base.cspace))
    return joint


def _joined(grid: CoverageGrid, reach: Reach) -> CoverageGrid:
    joint = copy.copy(grid)
    joint.region = grid.region | reach.region
    joint.traversable = grid.traversable | (reach.region & (reach.coverable > 0))
    joint.coverable = grid.coverable | reach.coverable
    joint._start_counting(joint.coverable * ~joint.earlier)
    return joint
