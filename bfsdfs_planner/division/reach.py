"""Which floor each robot can reach. Robots that are alike and on one floor share that work."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import place_robot
from ..model.geometry import Point, nearest_cell
from ..model.gridmap import GridMap, project
from ..planning.planner import Planner
from ..planning.request import World
from ..settings import Settings
from .team import Teammate


class TeamMap:
    """One world, with a job's zones and any covered floor, prepared once for each kind of robot."""

    def __init__(self, world: World, zones: list[np.ndarray], covered: GridMap | None) -> None:
        self._world, self._zones, self._covered = world, zones, covered
        self._planners: dict[tuple, Planner] = {}
        self._grids: dict[Settings, list[CoverageGrid]] = {}

    def planner(self, settings: Settings, thread: int = 0) -> Planner:
        """Each thread has its own, as calls to one planner take turns."""
        world = self._world
        key = (thread, *(getattr(settings, name) for name in ConfigurationSpace.DEPENDS_ON))
        if key not in self._planners:
            self._planners[key] = Planner(
                world.grid_map, settings, keepout=world.keepout, floor_plan=world.floor_plan
            )
        return self._planners[key].with_settings(settings)

    def place(self, mate: Teammate, cancel: Cancel) -> tuple[CoverageGrid, Point]:
        """The job's floor that a robot can reach, and the nearest place where it fits, in metres.

        A start that it can't leave raises the error that planning from there would.
        """
        # Speeds make no difference here, and the job's rooms are picked for the whole team.
        settings = replace(mate.settings, rooms=(), max_speed=1.0, max_turn_rate=1.0)
        planner, known = self.planner(settings), self._grids.setdefault(settings, [])
        cspace, first = place_robot(planner.cspace, mate.start)
        place = cspace.frame.to_metres(first.cell)
        for grid in known:
            column, row = nearest_cell(grid.cspace.frame.to_cells(place))
            if grid.region[row, column]:
                return grid, place

        # With a zone, the planner's own grid would be only a window of the map.
        grid = planner.coverage_grid(mate.start, cancel=cancel)
        if self._zones or self._covered:
            grid = self._job_grid(grid, grid.cspace, cancel)
        for same in (each for each in known if np.array_equal(each.region, grid.region)):
            return same, place
        known.append(grid)
        return grid, place

    def joint_grid(self, grids: Sequence[CoverageGrid], cancel: Cancel) -> CoverageGrid:
        """All the floor of some grids, on the finest cells, as the smallest robot sees them."""
        first, *others = sorted(
            dict.fromkeys(grids),
            key=lambda grid: (grid.cspace.resolution, grid.cspace.body_clearance),
        )
        others = [self.on_cells_of(first, grid, cancel) for grid in others]
        return reduce(CoverageGrid.joined_with, others, first)

    def on_cells_of(self, other: CoverageGrid, grid: CoverageGrid, cancel: Cancel) -> CoverageGrid:
        """The grid on the cells of another. They differ if a narrow tool needs them split."""
        if grid.cspace.shape == other.cspace.shape:
            return grid
        return self._job_grid(grid, other.cspace, cancel)

    def _job_grid(
        self, grid: CoverageGrid, cspace: ConfigurationSpace, cancel: Cancel
    ) -> CoverageGrid:
        return CoverageGrid(
            cspace,
            project(grid.region, grid.cspace.frame, cspace.frame, cspace.shape),
            grid.tool_width,
            zones=self._zones,
            covered=self._covered,
            cancel=cancel,
            by_cells=grid.by_cells,
            may_be_empty=True,
        )
