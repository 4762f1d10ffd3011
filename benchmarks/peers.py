"""Other Python planners. Each is set up once for a map, and gives a function that finds a path.

Cells are (x, y), and `weights[y, x]` is the cost of entering one: infinite where it is blocked.
"""

import math
from collections.abc import Callable

import networkx
import numpy as np
import pyastar2d
import tcod.path
from scipy import sparse
from scipy.sparse import csgraph
from w9_pathfinding import envs, pf

Cell = tuple[int, int]
Finder = Callable[[Cell, Cell], object]  # its answer is a sequence of cells


def links(weights: np.ndarray, moves: int) -> sparse.csr_matrix:
    padded = np.pad(weights, 1, constant_values=np.inf)
    height, width = weights.shape
    index = np.arange(weights.size).reshape(weights.shape)

    def shifted(dx: int, dy: int) -> np.ndarray:
        return padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]

    parts = []
    for dx, dy in [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)][:moves]:
        is_open = np.isfinite(weights + shifted(dx, dy) + shifted(dx, 0) + shifted(0, dy))
        cost = math.hypot(dx, dy) * shifted(dx, dy)[is_open]
        parts.append((cost, index[is_open], index[is_open] + dy * width + dx))
    cost, a, b = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_matrix((cost, (a, b)), shape=(weights.size,) * 2)


def _scipy(weights: np.ndarray, moves: int, parents_from: Callable) -> Finder:
    graph, width = links(weights, moves), weights.shape[1]

    def find(start: Cell, goal: Cell) -> np.ndarray:
        parents, path = (
            parents_from(graph, start[1] * width + start[0]),
            [goal[1] * width + goal[0]],
        )
        while (parent := parents.item(path[-1])) >= 0:
            path.append(parent)
        return np.column_stack(np.divmod(path[::-1], width)[::-1])

    return find


def scipy_bfs(weights: np.ndarray, moves: int) -> Finder:
    return _scipy(weights, moves, lambda graph, start: csgraph.breadth_first_order(graph, start)[1])


def scipy_dijkstra(weights: np.ndarray, moves: int) -> Finder:
    return _scipy(
        weights, moves, lambda graph, start: csgraph.dijkstra(graph, True, start, True)[1]
    )


def _w9_grid(weights: np.ndarray, moves: int) -> envs.Grid:
    diagonals = (
        envs.DiagonalMovement.only_when_no_obstacle if moves == 8 else envs.DiagonalMovement.never
    )
    return envs.Grid(
        np.where(np.isfinite(weights), weights, -1).tolist(),
        diagonal_movement=diagonals,
        diagonal_movement_cost_multiplier=math.sqrt(2),
    )


def w9_bfs(weights: np.ndarray, moves: int) -> Finder:
    return pf.BFS(_w9_grid(weights, moves)).find_path


def w9_astar(weights: np.ndarray, moves: int) -> Finder:
    return pf.AStar(_w9_grid(weights, moves)).find_path


def pyastar(weights: np.ndarray, moves: int) -> Finder:
    costs = weights.astype(np.float32)
    return lambda start, goal: pyastar2d.astar_path(costs, start[::-1], goal[::-1], moves == 8)[
        :, ::-1
    ]


def tcod_astar(weights: np.ndarray, moves: int) -> Finder:
    costs = np.where(np.isfinite(weights), weights, 0).astype(np.float32).T
    finder = tcod.path.AStar(costs, diagonal=math.sqrt(2) if moves == 8 else 0)
    return lambda start, goal: [start, *finder.get_path(*start, *goal)]


def networkx_astar(weights: np.ndarray, moves: int) -> Finder:
    graph = networkx.from_scipy_sparse_array(links(weights, moves), create_using=networkx.DiGraph)
    width = weights.shape[1]

    def estimate(a: int, b: int) -> float:
        dx, dy = abs(a % width - b % width), abs(a // width - b // width)
        return dx + dy - (2 - math.sqrt(2)) * min(dx, dy) * (moves == 8)

    def find(start: Cell, goal: Cell) -> np.ndarray:
        path = networkx.astar_path(
            graph, start[1] * width + start[0], goal[1] * width + goal[0], estimate
        )
        return np.column_stack(np.divmod(path, width)[::-1])

    return find
