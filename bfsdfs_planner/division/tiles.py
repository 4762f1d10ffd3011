"""The floor as a coarse graph of square tiles that lie along its walls.

Borders between shares run between tiles. So they are straight, and along or across the lanes.
"""

import math

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from .._kernels import trace_edges
from ..coverage.grid import CoverageGrid
from ..cspace.masks import Box, bounding_box, edge_cells, widened
from ..model.geometry import Point, headings, nearest_cell, wrap
from ..rooms.division import grow_labels

WALL_SPAN = 40  # cells of a wall over which its direction is measured
SAME_DIRECTION = math.radians(4)
SQUARE_TO_MAP = math.radians(0.2)  # walls that are this near to the map's axes lie along them
OPEN_BORDER = 0.6  # of a tile's side; lanes run on through a border that is this wide
IMPASSABLE_COST = 20  # for a metre through a border that a robot does not fit through
ROWS_AT_ONCE = 256


class Tiles:
    """Each connected piece of a square is a tile, so a wall through a square makes two.

    `labels` has the tile of each cell of the grid, counted from 1; elsewhere tiles count from 0.
    `centres` are in metres, along and across the walls. `links` has the pairs of tiles between
    which a robot can drive, and `borders` the metres of floor that each pair has in common.
    """

    def __init__(
        self,
        grid: CoverageGrid,
        core: np.ndarray,
        side: float,
        sweep_angle: float | str,
        rooms: np.ndarray | None,
    ) -> None:
        """The squares are laid on the `core` cells, and other floor goes with the nearest of those.

        `side` is in metres, and `sweep_angle` is the setting. No tile spans two `rooms`.
        """
        cspace = grid.cspace
        walls = [chain[:-1].astype(int) for chain in trace_edges(core) if len(chain) > 3]
        self._wall_cells = np.vstack([np.empty((0, 2), dtype=int), *walls])
        span = max(round(2 * grid.reach), 1)
        self._bends = np.concatenate([[], *(_bends(wall, span) for wall in walls)])

        is_auto = isinstance(sweep_angle, str)
        angle = _main_direction(walls) if is_auto else float(sweep_angle) - cspace.frame.origin[2]
        self.side, self._frame = side, cspace.frame
        cos, sin = math.cos(angle), math.sin(angle)
        self._axes = np.array([[cos, -sin], [sin, cos]]) * cspace.resolution
        # Squares begin where the tool's edge runs along the first wall, as lanes do.
        self._corner = (edge_cells(core) @ self._axes).min(axis=0)
        self._corner -= min(grid.tool_width, side) / 2

        self.labels = np.zeros(cspace.shape, dtype=np.int32)
        box = widened(bounding_box(core), 1, cspace.shape)
        squares = self._squares(box) * core[box]
        labels = _connected_pieces(squares, None if rooms is None else rooms[box])
        self.count = int(labels.max())
        self.centres = self._centres(labels, box)
        self.labels[box] = labels
        grow_labels(self.labels, (grid.coverable > 0) | grid.region)

        self._find_links(grid.region, cspace.resolution / (abs(cos) + abs(sin)))
        squares_of_tiles = (self.centres - self._corner) // side
        first, second = squares_of_tiles[self.links.T]
        self.link_axes = (first[:, 0] == second[:, 0]).astype(int)  # the one that each runs along
        self.lane_lengths = np.column_stack([self._lane_lengths(axis) for axis in (0, 1)])
        self.is_door = np.zeros(len(self.links), dtype=bool)
        if rooms is not None:
            self.is_door[self._link_of_pair[np.not_equal(*rooms.take(self._cell_pairs))]] = True

    def roadmap(self, region: np.ndarray) -> csr_matrix:
        """The metres between tiles for a robot that can stand on `region`, diagonals included."""
        fits = region.take(self._cell_pairs).all(axis=0)
        is_open = np.bincount(self._link_of_pair[fits], minlength=len(self.links)) > 0
        steps = self.matrix(self.links[is_open], np.ones(is_open.sum()))
        near = np.column_stack((steps @ steps + steps).nonzero())
        near, shut = near[near[:, 0] < near[:, 1]], self.links[~is_open]
        roadmap = self.matrix(near, self.gaps(near))
        return roadmap + self.matrix(shut, IMPASSABLE_COST * self.gaps(shut))

    def metres_from(self, point: Point, roadmap: csr_matrix) -> np.ndarray:
        """The length of the way from a point to each tile."""
        cell = self._frame.to_cells(point[:2])
        straight = np.hypot(*(self.centres - cell @ self._axes).T)
        column, row = nearest_cell(cell.clip(0, np.array(self.labels.shape[::-1]) - 1))
        first = self.labels[row, column] - 1 if self.labels[row, column] else straight.argmin()
        metres = csgraph.dijkstra(roadmap, indices=first)
        # A robot that is smaller than all of the first team may know ways that the tiles lack.
        return np.where(np.isfinite(metres), metres, 2 * straight)

    def bends_on(self, box: Box, cells: np.ndarray) -> np.ndarray:
        """For each tile, the radians by which the walls bend on some cells of a box."""
        inside = self._wall_cells - (box[1].start, box[0].start)
        chosen = np.flatnonzero(((inside >= 0) & (inside < cells.shape[::-1])).all(axis=1))
        chosen = chosen[cells[inside[chosen, 1], inside[chosen, 0]]]
        columns, rows = self._wall_cells[chosen].T
        return np.bincount(self.labels[rows, columns] - 1, self._bends[chosen], self.count)

    def gaps(self, pairs: np.ndarray) -> np.ndarray:
        """The straight distance within each pair of tiles. It is never 0, which means no link."""
        return np.hypot(*(self.centres[pairs[:, 0]] - self.centres[pairs[:, 1]]).T) + 1e-6

    def matrix(self, pairs: np.ndarray, values: np.ndarray) -> csr_matrix:
        return symmetric_matrix(pairs, values, self.count)

    def _squares(self, box: Box) -> np.ndarray:
        """For each cell, a number from 1 that differs between any two squares that touch."""
        rows, columns = (np.arange(side.start, side.stop) for side in box)
        squares = np.ones((len(rows), len(columns)), dtype=np.uint8)
        for axis in (0, 1):
            by_column = (columns * self._axes[0, axis] - self._corner[axis]) / self.side + 1e-6
            by_row = rows[:, None] * self._axes[1, axis] / self.side
            for first in range(0, len(rows), ROWS_AT_ONCE):
                part = slice(first, first + ROWS_AT_ONCE)
                is_odd = np.floor(by_row[part] + by_column).astype(np.int32) & 1
                squares[part] += is_odd.astype(np.uint8) << axis
        return squares

    def _centres(self, labels: np.ndarray, box: Box) -> np.ndarray:
        rows, columns = np.nonzero(labels)
        tiles = labels[rows, columns] - 1
        sums = np.column_stack([np.bincount(tiles, columns), np.bincount(tiles, rows)])
        return (sums / np.bincount(tiles)[:, None] + (box[1].start, box[0].start)) @ self._axes

    def _find_links(self, region: np.ndarray, metres_a_pair: float) -> None:
        labels, found = self.labels.ravel(), []
        for offset in (1, self.labels.shape[1]):
            cells = np.flatnonzero(labels[:-offset] != labels[offset:])
            found.append(np.stack([cells, cells + offset]))
        pairs = np.hstack(found)
        pairs = pairs[:, labels[pairs].all(axis=0)]
        tiles = labels[pairs].astype(np.int64) - 1
        keys = tiles.min(axis=0) * self.count + tiles.max(axis=0)
        linked = np.unique(keys[region.take(pairs).all(axis=0)])
        is_linked = np.isin(keys, linked)

        self._cell_pairs = pairs[:, is_linked]  # [2, n]: flat indices of cells across a border
        self._link_of_pair = np.searchsorted(linked, keys[is_linked])
        self.links = np.column_stack(np.divmod(linked, self.count))
        self.borders = np.bincount(self._link_of_pair, minlength=len(linked)) * metres_a_pair

    def _lane_lengths(self, axis: int) -> np.ndarray:
        """For each tile, about how long a straight lane through it can be along an axis."""
        is_open = (self.link_axes == axis) & (self.borders >= OPEN_BORDER * self.side)
        steps = self.matrix(self.links[is_open], np.ones(is_open.sum()))
        count, lanes = csgraph.connected_components(steps, directed=False)
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(low, lanes, self.centres[:, axis])
        np.maximum.at(high, lanes, self.centres[:, axis])
        return (high - low)[lanes] + self.side


def symmetric_matrix(pairs: np.ndarray, values: np.ndarray, size: int) -> csr_matrix:
    """A sparse graph with each link both ways. The values of a repeated pair add up."""
    both_ways = np.vstack([pairs, pairs[:, ::-1]]).astype(np.int32)
    return csr_matrix((np.tile(values, 2), tuple(both_ways.T)), shape=(size, size))


def _bends(wall: np.ndarray, span: int) -> np.ndarray:
    """The radians by which a closed chain bends at each cell, if seen in steps of `span` cells."""
    span = min(span, len(wall) // 3)
    ahead = headings(np.roll(wall, -span, axis=0) - wall)
    return np.abs(wrap(ahead - np.roll(ahead, span))) / span


def _main_direction(chains: list[np.ndarray]) -> float:
    """The angle from the grid's rows, within a quarter turn, along which most of the edge runs."""
    steps = [chain[WALL_SPAN:] - chain[:-WALL_SPAN] for chain in chains]
    walls = np.vstack([np.empty((0, 2)), *steps])
    walls = walls[np.hypot(*walls.T) > WALL_SPAN / 2]
    if not len(walls):
        return 0.0
    angles = headings(walls)
    by_degree = np.bincount(np.rint(np.degrees(angles)).astype(int) % 90, minlength=90)
    peak = math.radians((2 * by_degree + np.roll(by_degree, 1) + np.roll(by_degree, -1)).argmax())
    off = _within_quarter_turn(angles - peak)
    angle = float(_within_quarter_turn(peak + off[np.abs(off) < SAME_DIRECTION].mean()))
    return angle if abs(angle) > SQUARE_TO_MAP else 0.0


def _within_quarter_turn(angles: np.ndarray) -> np.ndarray:
    return (angles + math.pi / 4) % (math.pi / 2) - math.pi / 4


def _connected_pieces(squares: np.ndarray, rooms: np.ndarray | None) -> np.ndarray:
    """A number from 1 for each connected piece that is in one square and one room.

    The pieces are found as runs of like cells in a row, which are joined to those of the next.
    """
    keys = squares if rooms is None else (rooms * 5 + squares) * (squares > 0)
    width, keys = keys.shape[1], keys.ravel()
    begins = np.r_[True, keys[1:] != keys[:-1]]
    runs = np.cumsum(begins, dtype=np.int32) - 1
    joins = (keys[:-width] == keys[width:]) & (begins[:-width] | begins[width:])
    cells = np.flatnonzero(joins)
    pairs = np.column_stack([runs[cells], runs[cells + width]])
    graph = symmetric_matrix(pairs, np.ones(len(pairs)), runs[-1] + 1)
    _, pieces = csgraph.connected_components(graph, directed=False)
    is_floor = keys[begins] > 0
    numbers = np.zeros(len(pieces), dtype=np.int32)
    numbers[is_floor] = np.unique(pieces[is_floor], return_inverse=True)[1] + 1
    return numbers[runs].reshape(squares.shape)
