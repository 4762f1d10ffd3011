"""One division of some floor among robots that need not all reach the same parts of it.

Whole tiles are divided first. Those that the same robots can work on make a part, which has a
`Partition` of its own. Cells that a tile's owner can't reach, such as the strip along a wall that
only a smaller robot gets to, then go to the nearest round robot that can, if there is one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph, csr_matrix

from .._kernels import Cancel
from ..coverage.grid import CoverageGrid, count_samples
from ..cspace.masks import Box
from ..settings import Settings
from .growth import FloorGraph
from .partition import Partition
from .share import Share
from .tiles import Tiles
from .work import TileWork, Workload

AS_GOOD = 0.75  # of what the best-suited tool reaches of a cell, which another must reach as well
FAIR_PART = 0.25  # of a tile's cells, which a robot must reach to own it
NOBODY = -1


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
class PlacedRobot:
    settings: Settings
    reach: CoverageGrid  # on the cells of the shared floor
    roadmap: csr_matrix
    ways: np.ndarray  # the metres to each tile, and on from there to any end


@dataclass(frozen=True, eq=False)
class _Part:
    tiles: np.ndarray  # the tile of each of the partition's nodes
    robots: np.ndarray  # the place in the team of each of the partition's robots
    partition: Partition


class FloorDivision:
    """The shares of a team in the `cells` of a box of the grid. None is a robot that can't go."""

    def __init__(
        self,
        grid: CoverageGrid,
        tiles: Tiles,
        box: Box,
        cells: np.ndarray,
        team: list[PlacedRobot | None],
        cancel: Cancel,
    ) -> None:
        self._tiles, self._labels, self._cancel = tiles, tiles.labels[box], cancel
        self._frame = grid.cspace.frame.shifted(box[1].start, box[0].start)
        self._robots = {index: robot for index, robot in enumerate(team) if robot}
        self._team_size = len(team)
        self._parts: list[_Part] = []
        self._errors: list[np.ndarray] = []  # of the estimates, at each correction
        self._strip_seconds = np.zeros(len(team))

        reached = _cells_reached(cells, box, list(self._robots.values()))
        self._cells, by_all = np.zeros_like(cells), cells.copy()
        for own in reached.values():
            self._cells |= own
            by_all &= own
        self._work = TileWork.of(tiles, grid, box, self._cells)

        # Strips are the cells that only some of the robots reach.
        self._strip_cells = np.flatnonzero(self._cells & ~by_all)
        self._strip_tiles = self._labels.take(self._strip_cells) - 1
        self._reaches_strip = np.zeros((len(team), len(self._strip_cells)), dtype=bool)
        for index, robot in self._robots.items():
            self._reaches_strip[index] = reached[robot.reach].take(self._strip_cells)

        for chosen, robots in self._parts_by_who_reaches(by_all):
            self._add_part(chosen, robots)
        self._hand_out_strips()
        for _ in range(2 if self._strip_seconds.any() else 0):
            self._balance(np.zeros(len(team)))

    def correct(self, real_seconds: np.ndarray) -> None:
        """Move the borders, given how long each robot really takes for its share as it is."""
        travel, work = self._times()
        # An error that all robots have in common is one of the estimate's scale.
        scale = max((real_seconds - travel)[work > 0].sum() / work.sum(), 0.1)
        self._errors.append(real_seconds / scale - travel - work)
        self._balance(np.mean(self._errors, axis=0))  # the latest alone would overshoot

    def allotments(self) -> list[Allotment]:
        by_label = np.r_[0, self._tile_owners() + 1].astype(np.uint8)
        numbers = by_label[self._labels] * self._cells  # of each cell's robot, from 1
        numbers.put(self._strip_cells, self._strip_owners + 1)

        allotments = [Allotment(Share())] * self._team_size
        travel, work = self._times().tolist()
        for index, box in enumerate(ndimage.find_objects(numbers)):
            if box:
                frame = self._frame.shifted(box[1].start, box[0].start)
                share = Share.of(numbers[box] == index + 1, frame)
                allotments[index] = Allotment(share, travel[index], work[index])
        return allotments

    def _parts_by_who_reaches(self, by_all: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Masks of tiles, each with the robots that can own them. The fewest robots come first."""
        count = self._tiles.count
        common = np.bincount(self._labels[by_all] - 1, minlength=count)
        cells = np.zeros((self._team_size, count), dtype=int)
        for index in self._robots:
            own = self._strip_tiles[self._reaches_strip[index]]
            cells[index] = common + np.bincount(own, minlength=count)
        is_able = cells > FAIR_PART * cells.max(axis=0)

        parts, is_left = [], is_able.any(axis=0)
        while is_left.any():
            able = is_able[:, is_left.argmax()]
            chosen = (able == is_able.T).all(axis=1)
            parts.append((chosen, np.flatnonzero(able)))
            is_left &= ~chosen
        return sorted(parts, key=lambda part: len(part[1]))

    def _add_part(self, chosen: np.ndarray, indices: np.ndarray) -> None:
        """Divide more tiles among robots that may have work already."""
        load = Workload.of(self._tiles, self._work, chosen)
        settings = [self._robots[index].settings for index in indices]
        seconds = {each: load.seconds(each) for each in set(settings)}
        typical = settings[0]
        graph = FloorGraph(seconds[typical], load.centres, load.cut_seconds(typical), load.metres())
        rates = np.array([graph.seconds.sum() / seconds[each].sum() for each in settings])
        speeds = np.array([each.max_speed for each in settings])
        owners = self._tile_owners()
        metres = np.array([self._metres_from_work(index, owners)[load.tiles] for index in indices])

        partition = Partition(graph, rates, speeds, metres / speeds[:, None])
        partition.divide(self._times().sum(axis=0)[indices], self._cancel)
        self._parts.append(_Part(load.tiles, indices, partition))

    def _balance(self, errors: np.ndarray) -> None:
        for part in self._parts:
            others = self._times().sum(axis=0)[part.robots] - part.partition.times().sum(axis=0)
            part.partition.balance(others + errors[part.robots], self._cancel)
        self._hand_out_strips()

    def _hand_out_strips(self) -> None:
        tile_owners = self._tile_owners()
        owners = tile_owners[self._strip_tiles]
        is_lacking = ~self._reaches_strip[owners, np.arange(len(owners))]
        nearest = np.full(len(owners), np.inf)
        for index in np.flatnonzero(self._reaches_strip[:, is_lacking].any(axis=1)).tolist():
            if not self._robots[index].settings.robot.is_round:
                continue  # it gets to most strips only nose first, which is not worth a trip
            metres = self._metres_from_work(index, tile_owners)[self._strip_tiles]
            is_nearer = is_lacking & self._reaches_strip[index] & (metres < nearest)
            owners[is_nearer], nearest[is_nearer] = index, metres[is_nearer]

        self._strip_owners, self._strip_seconds = owners, np.zeros(self._team_size)
        for index in np.unique(owners[np.isfinite(nearest)]):
            is_own, settings = is_lacking & (owners == index), self._robots[index].settings
            along = self._work.seconds_along(np.unique(self._strip_tiles[is_own]), settings)
            self._strip_seconds[index] = along + nearest[is_own].min() / settings.max_speed

    def _times(self) -> np.ndarray:
        """Two rows: each robot's seconds of travel, and of work."""
        times = np.array([np.zeros(self._team_size), self._strip_seconds])
        for part in self._parts:
            times[:, part.robots] += part.partition.times()
        return times

    def _tile_owners(self) -> np.ndarray:
        owners = np.full(self._tiles.count, NOBODY)
        for part in self._parts:
            owners[part.tiles] = part.robots[part.partition.owners]
        return owners

    def _metres_from_work(self, index: int, tile_owners: np.ndarray) -> np.ndarray:
        """To each tile, from a robot's start or from the tiles that it has already."""
        robot, held = self._robots[index], np.flatnonzero(tile_owners == index)
        if not len(held):
            return robot.ways
        return np.minimum(csgraph.dijkstra(robot.roadmap, indices=held, min_only=True), robot.ways)


def _cells_reached(
    cells: np.ndarray, box: Box, robots: list[PlacedRobot]
) -> dict[CoverageGrid, np.ndarray]:
    """For each kind of reach, the cells of which it covers about as much as any other does."""
    samples = {
        reach: count_samples(reach.coverable[box]) for reach in {robot.reach for robot in robots}
    }
    most = np.maximum.reduce([np.ones(cells.shape, dtype=np.uint8), *samples.values()])
    return {reach: cells & (own >= np.float32(AS_GOOD) * most) for reach, own in samples.items()}
