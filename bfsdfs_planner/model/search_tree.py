"""The tree that a search grows, and the four classic ways to walk a tree."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class SearchTree:
    """Node i is the i-th that was expanded. It lies at `points[i]`; the root's parent is -1."""

    points: np.ndarray
    parents: np.ndarray
    node_size: float  # metres
    unexpanded_points: np.ndarray  # found, but still waiting when the search ended
    unexpanded_parents: np.ndarray

    def frontier(self, expanded: int) -> np.ndarray:
        """The points that were waiting once so many nodes had been expanded."""
        later = self.points[expanded:][self.parents[expanded:] < expanded]
        return np.vstack([later, self.unexpanded_points[self.unexpanded_parents < expanded]])

    @cached_property
    def children(self) -> list[list[int]]:
        """Each node's children, in the order that they were expanded."""
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                children[parent].append(node)
        return children

    def level_order(self) -> Iterator[int]:
        """The root, then its children, then theirs."""
        queue = deque(self._roots())
        while queue:
            node = queue.popleft()
            yield node
            queue.extend(self.children[node])

    def pre_order(self) -> Iterator[int]:
        """Each node before its subtrees."""
        return self._depth_first(lambda children: 0)

    def in_order(self) -> Iterator[int]:
        """Each node after its first subtree, and before the others."""
        return self._depth_first(lambda children: 1)

    def post_order(self) -> Iterator[int]:
        """Each node after its subtrees."""
        return self._depth_first(len)

    def _roots(self) -> list[int]:
        return np.flatnonzero(self.parents < 0).tolist()

    def _depth_first(self, subtrees_before: Callable[[list[int]], int]) -> Iterator[int]:
        stack = [(root, False) for root in reversed(self._roots())]
        while stack:
            node, is_due = stack.pop()
            if is_due:
                yield node
                continue
            steps = [(child, False) for child in self.children[node]]
            steps.insert(subtrees_before(self.children[node]), (node, True))
            stack += reversed(steps)
