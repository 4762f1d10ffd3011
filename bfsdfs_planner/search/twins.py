"""Each plain search has a compiled twin, which expands the same nodes in the same order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels import Method
from ..cspace.graph import CellGraph, Graph
from .query import Query

MOST_NODES_IN_PYTHON = 2_000


@dataclass(frozen=True)
class Twins:
    """A search that runs in Python when it is watched on a small grid, and else compiled.

    Where moves have many different costs, the twins may pick different paths among the cheapest.
    A plan must not depend on whether it is watched, so those graphs always go to the kernel.
    """

    in_python: Callable[[Query, int, int], list[int]]
    compiled: Method

    def __call__(self, query: Query, start: int, goal: int) -> list[int] | np.ndarray:
        if query.trace and _is_small_plain_grid(query.graph):
            return self.in_python(query, start, goal)
        return query.search(self.compiled, start, goal)


def _is_small_plain_grid(graph: Graph) -> bool:
    if not isinstance(graph, CellGraph) or graph.penalty is not None:
        return False
    return graph.node_count <= MOST_NODES_IN_PYTHON
