"""One job's floor as a whole team sees it, and its division into shares."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.sparse import csr_matrix

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid
from ..cspace.fields import distance_field, field_value
from ..cspace.masks import bounding_box, widened
from ..errors import NoValidPath, StartOccupied, StartOutsideMap
from ..model.geometry import Point
from ..model.gridmap import GridMap
from ..model.room import Room
from ..model.zones import Zone, checked_zones
from ..planning.request import World, as_polygons
from ..rooms.by_room import RoomJob
from ..rooms.finding import uses_rooms
from ..support.limits import MAX_CLEARANCE
from .floor_division import Allotment, FloorDivision, PlacedRobot
from .reach import TeamMap
from .team import Teammate, check_team_size
from .tiles import Tiles

TILES_A_SHARE = 300
SMALL_TILE, LARGE_TILE = 0.5, 1.0  # metres; the first is for a tool that is wider than that
MOST_TILES = 25_000  # a floor that would need more has tiles larger than LARGE_TILE

_CANNOT_START = (StartOccupied, StartOutsideMap)


class SharedFloor:
    """Made once for a job. `grid` has all of the job's floor that any of the team can reach.

    The job's algorithm and rooms are those of the first robot's settings. A robot that stands
    where it can't plan adds no floor and gets none; if all do, the first one's error is raised.
    """

    def __init__(
        self,
        world: World,
        team: Sequence[Teammate],
        zone: Zone | None = None,
        known_rooms: Sequence[Room] | None = None,
        cancel: Cancel | None = None,
        covered: GridMap | None = None,
    ) -> None:
        check_team_size(len(team))
        cancel, settings = cancel or Cancel(), team[0].settings
        self.zones = as_polygons(zone)
        self.map = TeamMap(world, checked_zones(self.zones) if self.zones else [], covered)
        self._reaches: dict[CoverageGrid, tuple[CoverageGrid, csr_matrix]] = {}
        self._lock = threading.Lock()

        grids = []
        for mate in team:
            with suppress(*_CANNOT_START):
                grids.append(self.map.place(mate, cancel)[0])
        self.grid = self.map.joint_grid(grids or [self.map.place(team[0], cancel)[0]], cancel)
        if not self.grid.traversable.any():
            raise NoValidPath("the zone can't be reached: no robot can get to a place inside it")

        planner = self.map.planner(settings)
        needs_rooms = any(uses_rooms(mate.settings) for mate in team) or planner.floor_plan.rooms
        if known_rooms is None and needs_rooms:
            known_rooms = planner.rooms()
        self.rooms = known_rooms
        self.room_job = None
        if known_rooms is not None:
            self.room_job = RoomJob(self.grid, known_rooms, settings.rooms)
            self.grid = self.room_job.grid
        labels = self.room_job.division.labels if self.room_job else None
        core, side = self._core(team), self._tile_side(team)
        self._tiles = Tiles(self.grid, core, side, settings.sweep_angle, labels)

    def divide(
        self,
        team: Sequence[Teammate],
        wanted: np.ndarray | None = None,
        cancel: Cancel | None = None,
    ) -> list[Allotment]:
        """An allotment for each of any robots, from all of the floor or from the `wanted` cells."""
        return self.division(team, wanted, cancel).allotments()

    def division(
        self,
        team: Sequence[Teammate],
        wanted: np.ndarray | None = None,
        cancel: Cancel | None = None,
    ) -> FloorDivision:
        """The same as a value that can be corrected."""
        check_team_size(len(team))
        cancel, grid = cancel or Cancel(), self.grid
        with self._lock:
            robots = [self._placed(mate, cancel) for mate in team]
        if wanted is None:
            wanted = (grid.coverable > 0) & ~grid.earlier
        box = widened(bounding_box(wanted), 1, wanted.shape)
        cells = wanted[box] & (grid.coverable[box] > 0) & (self._tiles.labels[box] > 0)
        return FloorDivision(grid, self._tiles, box, cells, robots, cancel)

    def _placed(self, mate: Teammate, cancel: Cancel) -> PlacedRobot | None:
        try:
            grid, place = self.map.place(mate, cancel)
        except _CANNOT_START:
            return None
        if grid not in self._reaches:
            reach = self.map.on_cells_of(self.grid, grid, cancel)
            self._reaches[grid] = reach, self._tiles.roadmap(reach.region)
        reach, roadmap = self._reaches[grid]
        ways = self._tiles.metres_from(place, roadmap)
        end: Point | None = mate.goal or (place if mate.settings.return_to_start else None)
        if end is not None:
            ways = ways + self._tiles.metres_from(end, roadmap)
        return PlacedRobot(mate.settings, reach, roadmap, ways)

    def _core(self, team: Sequence[Teammate]) -> np.ndarray:
        """Where a tool can be as its robot drives along, and not only nose first to a wall."""
        grid, robots = self.grid, [mate.settings.robot for mate in team]
        if all(robot.is_round for robot in robots):
            return grid.region
        half_width = min(np.ptp(robot.outline[:, 1]) / 2 + robot.safety_margin for robot in robots)
        room = float(np.clip(half_width / grid.cspace.resolution - 0.5, 0, MAX_CLEARANCE))
        core = grid.region & (distance_field(grid.cspace.floor(), room) >= field_value(room))
        return core if core.any() else grid.region

    def _tile_side(self, team: Sequence[Teammate]) -> float:
        """A whole number of lanes, if the floor is large enough."""
        cspace, settings = self.grid.cspace, team[0].settings
        side = min(math.sqrt(self.grid.coverable_area / (TILES_A_SHARE * len(team))), LARGE_TILE)
        all_floor = np.count_nonzero(self.grid.region) * cspace.resolution**2
        side = max(side, math.sqrt(all_floor / MOST_TILES))
        lane = settings.tool_width - settings.overlap
        side = lane * round(side / lane) if side >= lane else min(lane, max(side, SMALL_TILE))
        return max(side, cspace.resolution)
