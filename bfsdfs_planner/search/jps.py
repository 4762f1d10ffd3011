"""Jump point search: A* that skips along open rows. Its loops are in `_kernels/search`."""

import numpy as np

from ..cspace.graph import CellGraph
from ..errors import InvalidSetting
from ..settings import Settings
from .query import Query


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
