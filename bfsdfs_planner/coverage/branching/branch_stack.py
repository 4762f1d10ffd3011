"""Maze branching with a stack: from each primary node, flood what lies beside it, then return."""

from ..._kernels import Method
from ...search.query import Query


def branch_stack(query: Query, primary: list[int], method: Method) -> list[int]:
    """The walk that visits every node. Whatever found the primary path, it travels by BFS."""
    marked = set(primary)
    walk = primary[:1]
    passed = set(walk)

    def go_to(node: int) -> None:
        way = query.search(Method.BFS, walk[-1], node)[1:].tolist()
        walk.extend(way)
        passed.update(way)

    for home in primary:
        go_to(home)
        stack = [home]
        while stack:
            node = stack.pop()
            if node not in passed:
                go_to(node)
            unmarked = [near for near in query.neighbours(node) if near not in marked]
            marked.update(unmarked)
            stack += unmarked
        go_to(home)
    return walk
