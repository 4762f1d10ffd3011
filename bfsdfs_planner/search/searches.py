"""The searches from a start to a goal. Their loops are in `_kernels`."""

import numpy as np

from .._kernels import Method
from ..cspace.graph import CellGraph
from ..errors import InvalidSetting
from ..settings import Settings
from .query import Query


def bfs(query: Query, start: int, goal: int) -> np.ndarray:
    return query.search(Method.BFS, start, goal)


def dfs(query: Query, start: int, goal: int) -> np.ndarray:
    return query.search(Method.DFS, start, goal)


def dfs_recursive(query: Query, start: int, goal: int) -> np.ndarray:
    return query.search(Method.DFS_RECURSIVE, start, goal)


def dijkstra(query: Query, start: int, goal: int) -> np.ndarray:
    return query.search(Method.DIJKSTRA, start, goal)


def astar(query: Query, start: int, goal: int) -> np.ndarray:
    return query.search(Method.ASTAR, start, goal)


def jps(query: Query, start: int, goal: int) -> np.ndarray:
    if not isinstance(query.graph, CellGraph):
        raise InvalidSetting(
            "jps needs uniform costs, which nodes larger than a map cell lack: "
            "set cell_size_x and cell_size_y to 0, or use astar"
        )
    return query.jump(start, goal)


def check_jps(settings: Settings) -> None:
    if settings.connectivity == "four":
        raise InvalidSetting("jps needs eight moves: set connectivity to auto, or use astar")
    if settings.wall_cost:
        raise InvalidSetting("jps needs uniform costs: set wall_cost to 0, or use astar")
