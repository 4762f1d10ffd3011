"""How long floor takes to cover, estimated tile by tile, and what a border between shares adds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ..settings import Settings
from ..support.registry import find_algorithm
from .tiles import Tiles, symmetric_matrix

# What a sweep drives besides its lanes, fitted to plans of generated homes.
EDGE_METRES, EDGE_RADIANS = 0.3, 0.4  # for each metre of the floor's edge
TURNS_A_LANE = 0.7  # U-turns; some lanes run on from an edge, or round a corner
WALK_FACTOR = 2.2  # a branching walk takes about so many times as long as a sweep

# Metres driven for each metre of border that runs along the lanes. Half a metre is what the last
# lane wastes, and the rest keeps shares compact.
ALONG_LANES = 1.5
DOOR_DISCOUNT = 0.1  # the share of its cost that a border keeps where it is a room's border too


@dataclass(frozen=True)
class Workload:
    """Some floor, as a graph whose nodes are the tiles that hold any of it.

    `pairs` are the nodes that are neighbours, or have only floor with no work between them.
    """

    tiles: np.ndarray
    centres: np.ndarray
    areas: np.ndarray  # m²
    edges: np.ndarray  # metres of the floor's edge
    lane_lengths: np.ndarray
    links: np.ndarray  # metres driven to each node across floor that has no work
    pairs: np.ndarray
    gaps: np.ndarray  # the metres from one of a pair to the other
    borders: np.ndarray  # the metres of border between them
    across_lanes: np.ndarray  # how likely it is that lanes cross that border, from 0 to 1

    @staticmethod
    def of(tiles: Tiles, areas: np.ndarray, edges: np.ndarray) -> "Workload":
        """From the m² of work in each of all the tiles, and the metres of its edge."""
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
            areas=areas[chosen],
            edges=edges[chosen],
            lane_lengths=tiles.lane_lengths[chosen].max(axis=1),
            links=_links_between_patches(pairs, gaps * (fill == 0), len(chosen)),
            pairs=pairs,
            gaps=gaps,
            borders=borders,
            across_lanes=across,
        )

    def seconds(self, settings: Settings) -> np.ndarray:
        """The time that a robot takes for each node."""
        robot, lanes = settings.robot, self.areas / _lane_width(settings)
        seconds = robot.driving_time(lanes + EDGE_METRES * self.edges, EDGE_RADIANS * self.edges)
        seconds += TURNS_A_LANE * lanes / self.lane_lengths * _u_turn_seconds(settings)
        if find_algorithm(settings.algorithm).visits_cells:
            seconds *= WALK_FACTOR
        return seconds + self.links / robot.max_speed

    def cut_seconds(self, settings: Settings) -> csr_matrix:
        """For each pair, the time that it adds in all to give its nodes to different robots."""
        u_turns = self.across_lanes / _lane_width(settings)
        a_metre = ALONG_LANES / settings.robot.max_speed + u_turns * _u_turn_seconds(settings)
        return symmetric_matrix(self.pairs, self.borders * a_metre + 1e-3, len(self.tiles))

    def metres(self) -> csr_matrix:
        return symmetric_matrix(self.pairs, self.gaps, len(self.tiles))


def _lane_width(settings: Settings) -> float:
    return settings.tool_width - settings.overlap


def _u_turn_seconds(settings: Settings) -> float:
    robot = settings.robot
    return robot.driving_time(math.pi * robot.planned_radius, math.pi)


def _links_between_patches(pairs: np.ndarray, gaps: np.ndarray, count: int) -> np.ndarray:
    """Each node's half of the links that join scattered patches, by a minimum spanning tree."""
    if not gaps.any():
        return np.zeros(count)
    tree = csgraph.minimum_spanning_tree(symmetric_matrix(pairs, gaps + 1e-6, count)).tocoo()
    return (np.bincount(tree.row, tree.data, count) + np.bincount(tree.col, tree.data, count)) / 2
