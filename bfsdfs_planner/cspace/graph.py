"""The graph that searches run on: rectangles of floor that the robot can stand in."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .._kernels import JumpPointSearch, Searcher, tile_anchors
from .configuration_space import Cell, ConfigurationSpace

MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))


class Graph(ABC):
    """Nodes are whole numbers. Each stands on one cell of the floor: its place."""

    node_size = 1  # cells, along the shorter side

    def __init__(self, cspace: ConfigurationSpace, moves: int, wall_cost: float | None) -> None:
        """`wall_cost` is None for an algorithm that takes no costs into account."""
        self.cspace, self.moves = cspace, moves
        self.penalty, self.weight = (None, 0.0) if wall_cost is None else cspace.costs(wall_cost)
        self.searcher = self.new_searcher()
        self.node_limit = self.searcher.size  # every node is less than this
        if self.penalty is not None:
            self.searcher.weigh(self._per_node(self.penalty), self.weight)

    @abstractmethod
    def new_searcher(self) -> Searcher:
        """A searcher of its own, for an algorithm that takes nodes out of the graph."""

    @abstractmethod
    def node_at(self, cell: Cell) -> int:
        """The node that holds a cell where the robot fits."""

    @abstractmethod
    def places(self, nodes: ArrayLike) -> np.ndarray:
        """The column and row of each node."""

    @abstractmethod
    def _per_node(self, grid: np.ndarray) -> np.ndarray:
        """The grid's value at each node's place."""


class CellGraph(Graph):
    """One node a map cell."""

    @cached_property
    def node_count(self) -> int:
        return int(np.count_nonzero(self.cspace.traversable))

    def new_searcher(self) -> Searcher:
        return Searcher.on_grid(self.cspace.traversable, self.moves)

    @cached_property
    def jump_search(self) -> JumpPointSearch:
        return JumpPointSearch(self.cspace.traversable)

    def node_at(self, cell: Cell) -> int:
        return cell[1] * self.cspace.traversable.shape[1] + cell[0]

    def places(self, nodes: ArrayLike) -> np.ndarray:
        nodes = np.asarray(nodes)
        places = np.empty((len(nodes), 2))
        places[:, 1], places[:, 0] = np.divmod(nodes, self.cspace.traversable.shape[1])
        return places

    def _per_node(self, grid: np.ndarray) -> np.ndarray:
        return grid.ravel()


class TileGraph(Graph):
    """Rectangles of several cells.

    A tile that a wall cuts in two has two nodes, and nodes are linked only where their cells
    touch. So the graph is connected exactly as the full map is, however coarse it may be.
    """

    def __init__(
        self,
        cspace: ConfigurationSpace,
        columns: int,
        rows: int,
        moves: int,
        wall_cost: float | None,
    ) -> None:
        self.node_size = min(columns, rows)
        height, width = cspace.traversable.shape
        row_cuts, column_cuts = np.arange(1, height, rows), np.arange(1, width, columns)
        apart = np.insert(
            np.insert(cspace.traversable, row_cuts, 0, axis=0), column_cuts, 0, axis=1
        )
        labels, count = ndimage.label(apart)
        labels = np.delete(labels, row_cuts + np.arange(len(row_cuts)), axis=0)
        labels = np.delete(labels, column_cuts + np.arange(len(column_cuts)), axis=1)
        self._labels = np.ascontiguousarray(labels)
        self._places = tile_anchors(self._labels, count, columns, rows)

        north = _touching(labels[row_cuts - 1], labels[row_cuts])
        east = _touching(labels[:, column_cuts - 1], labels[:, column_cuts])
        by_move = [north, north[:, ::-1], east, east[:, ::-1]]
        if moves == 8:
            by_move += [
                self._diagonals(cspace, by_move[2 if dx > 0 else 3], by_move[0 if dy > 0 else 1])
                for dx, dy in MOVES[4:]
            ]
        links = np.vstack(by_move).astype(np.int32)
        links = links[np.argsort(links[:, 0], kind="stable")]
        self._first = np.searchsorted(links[:, 0], np.arange(count + 1)).astype(np.int32)
        self._to = np.ascontiguousarray(links[:, 1])
        super().__init__(cspace, moves, wall_cost)

    def new_searcher(self) -> Searcher:
        return Searcher.on_table(self._first, self._to, self._places)

    def are_linked(self, nodes: np.ndarray) -> np.ndarray:
        """For each node of a walk but the last, whether a link leads from it to the next."""
        first, stop = self._first[nodes[:-1]], self._first[nodes[:-1] + 1]
        linked = np.zeros(len(first), dtype=bool)
        for move in range((stop - first).max(initial=0)):
            link = first + move
            linked |= (link < stop) & (self._to.take(link, mode="clip") == nodes[1:])
        return linked

    def node_at(self, cell: Cell) -> int:
        return int(self._labels[cell[1], cell[0]]) - 1

    def places(self, nodes: ArrayLike) -> np.ndarray:
        return self._places[np.asarray(nodes)]

    def _per_node(self, grid: np.ndarray) -> np.ndarray:
        columns, rows = self._places.astype(int).T
        return grid[rows, columns]

    def _diagonals(
        self, cspace: ConfigurationSpace, across: np.ndarray, up: np.ndarray
    ) -> np.ndarray:
        """The pairs that are joined round both sides of a corner, and by a safe straight line."""
        pairs = sorted(_two_steps(across, up) & _two_steps(up, across))
        safe = [
            (a, b) for a, b in pairs if cspace.checker.is_clear(self._places[a], self._places[b])
        ]
        return np.array(safe, dtype=int).reshape(-1, 2)


def _touching(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    both = (before > 0) & (after > 0)
    keys = np.unique((before[both].astype(np.int64) << 32) | after[both])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]) - 1


def _two_steps(first: np.ndarray, second: np.ndarray) -> set[tuple[int, int]]:
    onward: dict[int, list[int]] = {}
    for a, b in second.tolist():
        onward.setdefault(a, []).append(b)
    return {(a, c) for a, b in first.tolist() for c in onward.get(b, ())}


def cells_across(metres: float, resolution: float) -> int:
    """The whole cells in a length: at least one, and six for 0.3 m at 0.05 m."""
    return max(int(metres / resolution + 1e-4), 1)
