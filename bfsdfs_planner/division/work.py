"""How long floor takes to cover, estimated tile by tile, and what a border between shares adds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ..coverage.grid import CoverageGrid, count_samples
from ..cspace.masks import Box, interior
from ..model.robot import Robot
from ..settings import Settings
from ..support.registry import find_algorithm
from .tiles import Tiles, symmetric_matrix

# What a sweep drives besides its lanes, fitted to the plans of 140 shares of real and made-up maps.
EDGE_METRES, EDGE_RADIANS = 0.35, 1.5  # for each metre of the floor's edge
BEND_RADIANS = 1.32  # for each radian by which a wall bends
HALVING_WIDTH = 0.4  # metres of tool that halve those, as fewer lanes end at the walls
TURNS_A_CUT_LANE = 0.62  # U-turns for each lane that a border cuts
WALK_FACTOR = 2.2  # a branching walk takes about so many times as long as a sweep

# Metres driven for each metre of border that runs along the lanes. Half of it is what the last
# lanes waste, and the rest keeps shares compact.
ALONG_LANES = 1.3
DOOR_DISCOUNT = 0.1  # the share of its cost that a border keeps where it is a room's border too


@dataclass(frozen=True)
class TileWork:
    """What there is to do in each tile."""

    areas: np.ndarray  # m²
    edges: np.ndarray  # metres of the floor's edge
    bends: np.ndarray  # radians by which the walls bend

    @staticmethod
    def of(tiles: Tiles, grid: CoverageGrid, box: Box, cells: np.ndarray) -> "TileWork":
        """For the `cells` of a box of the grid."""
        labels, samples = tiles.labels[box], count_samples(grid.coverable[box][cells])
        areas = np.bincount(labels[cells] - 1, samples, tiles.count) * grid.area(1)
        edges = np.bincount(labels[cells & ~interior(cells)] - 1, minlength=tiles.count)
        return TileWork(areas, edges * grid.cspace.resolution, tiles.bends_on(box, cells))

    def on(self, tiles: np.ndarray) -> "TileWork":
        return TileWork(self.areas[tiles], self.edges[tiles], self.bends[tiles])

    def seconds(self, settings: Settings) -> np.ndarray:
        robot, lanes = settings.robot, self.areas / _lane_width(settings)
        radians = EDGE_RADIANS * self.edges + BEND_RADIANS * self.bends
        walls = EDGE_METRES * self.edges / robot.max_speed + radians * _seconds_a_radian(robot)
        seconds = lanes / robot.max_speed + walls / (1 + robot.tool_width / HALVING_WIDTH)
        return seconds * (WALK_FACTOR if find_algorithm(settings.algorithm).visits_cells else 1)

    def seconds_along(self, tiles: np.ndarray, settings: Settings) -> float:
        """For one pass along the walls in some tiles."""
        metres, radians = self.edges[tiles].sum(), self.bends[tiles].sum()
        return metres / settings.max_speed + radians * _seconds_a_radian(settings.robot)


@dataclass(frozen=True)
class Workload:
    """Some floor, as a graph whose nodes are the tiles that hold any of it.

    `pairs` are the nodes that are neighbours, or have only floor with no work between them.
    """

    tiles: np.ndarray
    centres: np.ndarray
    work: TileWork
    links: np.ndarray  # metres driven to each node across floor that has no work
    pairs: np.ndarray
    gaps: np.ndarray  # the metres from one of a pair to the other
    borders: np.ndarray  # the metres of border between them
    across_lanes: np.ndarray  # how likely it is that lanes cross that border, from 0 to 1

    @staticmethod
    def of(tiles: Tiles, work: TileWork, is_chosen: np.ndarray) -> "Workload":
        areas = work.areas * is_chosen
        chosen = np.flatnonzero(areas)
        node_of = np.cumsum(areas > 0) - 1

        # Each tile goes with the nearest that has work. Where two such groups meet is a pair.
        steps = tiles.gaps(tiles.links)
        metres, _, nearest = csgraph.dijkstra(
            tiles.matrix(tiles.links, steps),
            indices=chosen,
            min_only=True,
            return_predecessors=True,
        )
        ends = nearest[tiles.links]
        meeting = np.flatnonzero(ends[:, 0] != ends[:, 1])
        gaps = steps[meeting] + metres[tiles.links[meeting]].sum(axis=1)
        pairs = np.sort(node_of[ends[meeting]], axis=1)
        by_gap = np.argsort(gaps, kind="stable")
        keys = pairs[by_gap, 0] * len(chosen) + pairs[by_gap, 1]
        kept = by_gap[np.unique(keys, return_index=True)[1]]
        meeting, gaps, pairs = meeting[kept], gaps[kept], pairs[kept]

        links = tiles.links[meeting]
        fill = np.minimum(areas[links].min(axis=1) / tiles.side**2 * 2, 1)
        borders = tiles.borders[meeting] * fill * np.where(tiles.is_door[meeting], DOOR_DISCOUNT, 1)
        squares = tiles.lane_lengths[links].max(axis=1) ** 2
        across = squares[np.arange(len(links)), tiles.link_axes[meeting]] / squares.sum(axis=1)
        return Workload(
            tiles=chosen,
            centres=tiles.centres[chosen],
            work=work.on(chosen),
            links=_links_between_patches(pairs, gaps * (fill == 0), len(chosen)),
            pairs=pairs,
            gaps=gaps,
            borders=borders,
            across_lanes=across,
        )

    def seconds(self, settings: Settings) -> np.ndarray:
        """The time that a robot takes for each node."""
        return self.work.seconds(settings) + self.links / settings.max_speed

    def cut_seconds(self, settings: Settings) -> csr_matrix:
        """For each pair, the time that it adds in all to give its nodes to different robots."""
        robot = settings.robot
        radians = math.pi * TURNS_A_CUT_LANE * self.across_lanes / _lane_width(settings)
        a_metre = ALONG_LANES / robot.max_speed + radians * _seconds_a_radian(robot)
        return symmetric_matrix(self.pairs, self.borders * a_metre + 1e-3, len(self.tiles))

    def metres(self) -> csr_matrix:
        return symmetric_matrix(self.pairs, self.gaps, len(self.tiles))


def _lane_width(settings: Settings) -> float:
    return settings.tool_width - settings.overlap


def _seconds_a_radian(robot: Robot) -> float:
    """In right angles. A quick robot loses more in each, as it has to brake and speed up again."""
    limits = robot.limits
    lost = limits.turn_rate / limits.turn_acceleration + limits.speed / limits.acceleration / 2
    return robot.driving_time(robot.planned_radius, 1.0) + lost / (math.pi / 2)


def _links_between_patches(pairs: np.ndarray, gaps: np.ndarray, count: int) -> np.ndarray:
    """Each node's half of the links that join scattered patches, by a minimum spanning tree."""
    if not gaps.any():
        return np.zeros(count)
    tree = csgraph.minimum_spanning_tree(symmetric_matrix(pairs, gaps + 1e-6, count)).tocoo()
    return (np.bincount(tree.row, tree.data, count) + np.bincount(tree.col, tree.data, count)) / 2
