"""Maze branching with a queue: a primary path, then out-and-back branches until none is left."""

from collections import defaultdict, deque

from ..._kernels import Method
from ...search.query import Query


def branch_queue(query: Query, primary: list[int], method: Method) -> list[int]:
    """The walk along the primary path, with every branch driven out and back."""
    query.take(primary)
    branches: dict[int, list[list[int]]] = defaultdict(list)

    # The tutorial passes over the whole walk again and again. Only the newest branches can
    # still have available neighbours, so a queue of their nodes gives the same order.
    waiting = deque(primary)
    while waiting:
        node = waiting.popleft()
        for neighbour in query.neighbours(node):
            if query.is_available(neighbour):
                branch = query.search(method, neighbour, query.farthest(neighbour)).tolist()
                query.take(branch)
                branches[node].append(branch)
                waiting.extend(branch)

    walk = []
    ahead = primary[::-1]
    while ahead:
        node = ahead.pop()
        walk.append(node)
        for branch in reversed(branches.pop(node, [])):
            out_and_back = [*branch, *branch[-2::-1], node]
            ahead += reversed(out_and_back)
    return walk
