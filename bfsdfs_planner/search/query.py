"""One request's view of the graph: what an algorithm calls, and the record of what it did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernels import Cancel, Method, Searcher
from ..cspace.graph import CellGraph, Graph
from ..errors import Cancelled, NoValidPath
from ..model.search_tree import SearchTree

FARTHEST = -1  # as a goal: whichever node lies the most steps away
MOST_NODES_IN_PYTHON = 2_000
NO_WAY = "no way over the available nodes leads to the goal"

CameFrom = dict[int, int | None]  # each node found, and the node that it was found from


def stop_if_cancelled(cancel: Cancel) -> None:
    if cancel.is_set():
        raise Cancelled("the request was cancelled")


class Query:
    """Runs searches on a graph, counts the nodes expanded and, if `trace` is set, lists them."""

    def __init__(self, graph: Graph, cancel: Cancel, trace: bool = False) -> None:
        self.graph, self.cancel, self.trace = graph, cancel, trace
        self.expanded = 0
        self.order: list[int] = []
        self.parents: list[int] = []
        self.frontier: dict[int, int] = {}  # found but never expanded, with their parents
        self._searcher: Searcher = graph.searcher

    def neighbours(self, node: int) -> list[int]:
        """The available nodes one move away: +y, -y, +x, -x, then any diagonals."""
        return self._searcher.neighbours(node)

    def cost(self, node: int, neighbour: int) -> int:
        """The cost of the move to a neighbour: a whole number, so that equal sums tie exactly."""
        return self._searcher.cost(node, neighbour)

    def estimate(self, node: int, goal: int) -> int:
        """What the way to the goal would cost if nothing were in it. It is never too high."""
        return self._searcher.estimate(node, goal)

    def expand(self, node: int, parent: int | None) -> None:
        """Record an expansion for the metrics and the animation, and heed a cancel."""
        stop_if_cancelled(self.cancel)
        self.expanded += 1
        if self.trace:
            self.order.append(node)
            self.parents.append(-1 if parent is None else parent)

    def path_to(self, goal: int, came_from: CameFrom) -> list[int]:
        """End a search: follow `came_from` back from the goal, and return the path."""
        if goal not in came_from:
            raise NoValidPath(NO_WAY)
        if self.trace:
            expanded = set(self.order)
            self.frontier = {
                node: parent
                for node, parent in came_from.items()
                if node not in expanded and parent is not None
            }
        path = [goal]
        while (parent := came_from[path[-1]]) is not None:
            path.append(parent)
        return path[::-1]

    def search(self, method: Method, start: int, goal: int) -> np.ndarray:
        """The nodes from start to goal, by a compiled search over the available nodes."""
        return self._record(*self._searcher.search(method, start, goal, self.cancel, self.trace))

    def farthest(self, start: int) -> int:
        """The first available node that a breadth-first search finds at its greatest depth."""
        return int(self.search(Method.BFS, start, FARTHEST)[-1])

    def jump(self, start: int, goal: int) -> np.ndarray:
        """The corners of a shortest path, by jump point search."""
        assert isinstance(self.graph, CellGraph)
        return self._record(*self.graph.jump_search.search(start, goal, self.cancel, self.trace))

    def take(self, nodes: list[int]) -> None:
        """Make nodes unavailable for the rest of this request: the tutorial's tracker."""
        if self._searcher is self.graph.searcher:
            self._searcher = self.graph.new_searcher()
        self._searcher.take(nodes)

    def is_available(self, node: int) -> bool:
        return self._searcher.is_available(node)

    def tree(self) -> SearchTree | None:
        """What was traced. Of several searches, a node's parent is its first expansion."""
        if not self.trace:
            return None
        index = {node: at for at, node in reversed(list(enumerate(self.order)))}
        parents = np.array(
            [index.get(node, -1) for node in [*self.parents, *self.frontier.values()]], dtype=int
        )
        nodes, cspace = np.array([*self.order, *self.frontier], dtype=int), self.graph.cspace
        points, done = cspace.frame.to_metres(self.graph.places(nodes)), len(self.order)
        size = self.graph.node_size * cspace.resolution
        return SearchTree(points[:done], parents[:done], size, points[done:], parents[done:])

    def _record(
        self, path: np.ndarray, expanded: int, tree: tuple[np.ndarray, np.ndarray] | None
    ) -> np.ndarray:
        stop_if_cancelled(self.cancel)
        self.expanded += expanded
        if tree:
            nodes, parents = (each.tolist() for each in tree)
            self.order += nodes[:expanded]
            self.parents += parents[:expanded]
            self.frontier = dict(zip(nodes[expanded:], parents[expanded:], strict=True))
        if not len(path):
            raise NoValidPath(NO_WAY)
        return path


@dataclass(frozen=True)
class Twins:
    """A plain search and its compiled twin, which expands the same nodes in the same order.

    The Python one runs when it is watched on a small grid.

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
