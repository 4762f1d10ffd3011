"""One job's floor as a whole team sees it, and its division into shares."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph, csr_matrix

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid, count_samples
from ..cspace.masks import Box, bounding_box, widened
from ..errors import NoValidPath, StartOccupied, StartOutsideMap
from ..model.geometry import Point
from ..model.gridmap import GridMap
from ..model.room import Room
from ..model.zones import Zone, checked_zones
from ..planning.request import World, as_polygons
from ..rooms.by_room import RoomJob
from ..rooms.finding import uses_rooms
from ..settings import Settings
from .growth import FloorGraph
from .partition import Partition
from .reach import TeamMap
from .share import Share
from .team import Teammate, check_team_size
from .tiles import Tiles
from .work import Workload

TILES_A_SHARE = 300
SMALL_TILE, LARGE_TILE = 0.5, 1.0  # metres; the first is for a tool that is wider than that
MOST_TILES = 25_000  # a floor that would need more has tiles larger than LARGE_TILE
AS_GOOD = 0.75  # of what the best-suited tool reaches of a cell, which another must reach as well

_CANNOT_START = (StartOccupied, StartOutsideMap)


@dataclass(frozen=True)
class Allotment:
    """A robot's share, with estimates of its time on the way there and at work."""

    share: Share
    travel_seconds: float = 0.0
    work_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        return self.travel_seconds + self.work_seconds


@dataclass(frozen=True, eq=False)
class _Robot:
    """A teammate on the shared floor."""

    index: int  # in the team
    settings: Settings
    reach: CoverageGrid  # on the cells of the shared floor
    roadmap: csr_matrix
    ways: np.ndarray  # the metres to each tile, and on from there to any end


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
        if known_rooms is None and (uses_rooms(settings) or planner.floor_plan.rooms):
            known_rooms = planner.rooms()
        self.rooms = known_rooms
        self.room_job = None
        if known_rooms is not None:
            self.room_job = RoomJob(self.grid, known_rooms, settings.rooms)
            self.grid = self.room_job.grid
        labels = self.room_job.division.labels if self.room_job else None
        self._tiles = Tiles(self.grid, self._tile_side(team), settings.sweep_angle, labels)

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
    ) -> "FloorDivision":
        """The same as a value that can be corrected."""
        check_team_size(len(team))
        cancel, robots = cancel or Cancel(), []
        with self._lock:
            for index, mate in enumerate(team):
                with suppress(*_CANNOT_START):
                    robots.append(self._robot(index, mate, cancel))
        box = widened(
            bounding_box(self.grid.coverable if wanted is None else wanted),
            1,
            self.grid.cspace.shape,
        )
        floor = (self.grid.coverable[box] > 0) & (self._tiles.labels[box] > 0)
        floor &= ~self.grid.earlier[box] if wanted is None else wanted[box]
        division = FloorDivision(self.grid, self._tiles, box, len(team))
        for cells, able in _by_who_reaches(floor, box, robots):
            division.add(cells, able, cancel)
        return division

    def _robot(self, index: int, mate: Teammate, cancel: Cancel) -> _Robot:
        grid, place = self.map.place(mate, cancel)
        if grid not in self._reaches:
            reach = self.map.on_cells_of(self.grid, grid, cancel)
            self._reaches[grid] = reach, self._tiles.roadmap(reach.region)
        reach, roadmap = self._reaches[grid]
        ways = self._tiles.metres_from(place, roadmap)
        end: Point | None = mate.goal or (place if mate.settings.return_to_start else None)
        if end is not None:
            ways = ways + self._tiles.metres_from(end, roadmap)
        return _Robot(index, mate.settings, reach, roadmap, ways)

    def _tile_side(self, team: Sequence[Teammate]) -> float:
        """A whole number of lanes, if the floor is large enough."""
        cspace, settings = self.grid.cspace, team[0].settings
        side = min(math.sqrt(self.grid.coverable_area / (TILES_A_SHARE * len(team))), LARGE_TILE)
        all_floor = np.count_nonzero(self.grid.region) * cspace.resolution**2
        side = max(side, math.sqrt(all_floor / MOST_TILES))
        lane = settings.tool_width - settings.overlap
        side = lane * round(side / lane) if side >= lane else min(lane, max(side, SMALL_TILE))
        return max(side, cspace.resolution)


def _by_who_reaches(
    floor: np.ndarray, box: Box, robots: list[_Robot]
) -> Iterator[tuple[np.ndarray, list[_Robot]]]:
    """Parts of the floor, each with the robots that can do it. Those with the fewest come first."""
    reaches = list(dict.fromkeys(robot.reach for robot in robots))
    samples = [count_samples(reach.coverable[box]) for reach in reaches]
    enough = np.maximum(np.maximum.reduce(samples) * np.float32(AS_GOOD), 1) if samples else 0

    parts: list[tuple[np.ndarray, list[_Robot]]] = [(floor, [])]
    for reach, own_samples in zip(reaches, samples, strict=True):
        reached, alike = own_samples >= enough, [each for each in robots if each.reach is reach]
        inside = [(cells & reached, able + alike) for cells, able in parts]
        outside = [(cells & ~reached, able) for cells, able in parts]
        parts = [(cells, able) for cells, able in inside + outside if cells.any()]
    yield from sorted((part for part in parts if part[1]), key=lambda part: len(part[1]))


@dataclass(frozen=True, eq=False)
class _Part:
    """Floor that the same robots can reach, and how they divide it."""

    cells: np.ndarray
    tiles: np.ndarray  # the tile of each of the partition's nodes
    robots: np.ndarray  # the place in the team of each of the partition's robots
    partition: Partition


class FloorDivision:
    """The shares of one team, within a box of the grid."""

    def __init__(self, grid: CoverageGrid, tiles: Tiles, box: Box, team_size: int) -> None:
        self._grid, self._tiles, self._box, self._team_size = grid, tiles, box, team_size
        self._parts: list[_Part] = []

    def add(self, cells: np.ndarray, robots: list[_Robot], cancel: Cancel) -> None:
        """Divide more floor among robots that can all reach it, and may have work already."""
        load = Workload.of(self._tiles, self._grid, self._box, cells)
        seconds = {each: load.seconds(each) for each in {robot.settings for robot in robots}}
        typical = robots[0].settings
        graph = FloorGraph(seconds[typical], load.centres, load.cut_seconds(typical), load.metres())
        rates = np.array([graph.seconds.sum() / seconds[each.settings].sum() for each in robots])
        speeds = np.array([robot.settings.max_speed for robot in robots])
        ways = np.array([self._ways(robot)[load.tiles] for robot in robots]) / speeds[:, None]

        indices = np.array([robot.index for robot in robots])
        partition = Partition(graph, rates, speeds, ways)
        partition.divide(self._times().sum(axis=0)[indices], cancel)
        self._parts.append(_Part(cells, load.tiles, indices, partition))

    def correct(self, real_seconds: np.ndarray, cancel: Cancel) -> None:
        """Move the borders, given how long each robot really takes for its share as it is."""
        travel, work = self._times()
        # An error that all robots have in common is one of the estimate's scale.
        scale = max((real_seconds - travel)[work > 0].sum() / work.sum(), 0.1)
        errors = real_seconds / scale - travel - work
        for part in self._parts:
            others = self._times().sum(axis=0)[part.robots] - np.add(*part.partition.times())
            part.partition.balance(others + errors[part.robots], cancel)

    def allotments(self) -> list[Allotment]:
        labels = self._tiles.labels[self._box]
        numbers = np.zeros(labels.shape, dtype=np.uint8)  # of each cell's robot, from 1
        for part in self._parts:
            by_label = np.zeros(self._tiles.count + 1, dtype=np.uint8)
            by_label[part.tiles + 1] = part.robots[part.partition.owners] + 1
            np.copyto(numbers, by_label[labels], where=part.cells)

        frame = self._grid.cspace.frame.shifted(self._box[1].start, self._box[0].start)
        allotments = [Allotment(Share())] * self._team_size
        travel, work = self._times().tolist()
        for index, box in enumerate(ndimage.find_objects(numbers)):
            if box:
                share = Share.of(
                    numbers[box] == index + 1, frame.shifted(box[1].start, box[0].start)
                )
                allotments[index] = Allotment(share, travel[index], work[index])
        return allotments

    def _times(self) -> np.ndarray:
        """Two rows: each robot's seconds of travel, and of work."""
        times = np.zeros((2, self._team_size))
        for part in self._parts:
            times[:, part.robots] += part.partition.times()
        return times

    def _ways(self, robot: _Robot) -> np.ndarray:
        """The metres to each tile. A robot that has work already goes on from there."""
        held = [
            part.tiles[part.robots[part.partition.owners] == robot.index] for part in self._parts
        ]
        if not sum(map(len, held)):
            return robot.ways
        metres = csgraph.dijkstra(robot.roadmap, indices=np.concatenate(held), min_only=True)
        return np.minimum(metres, robot.ways)
