"""Dijkstra's algorithm: always expand the node that has cost least to reach.

The frontier is a priority queue. No step costs less than nothing, so by the time that a node
leaves the queue, no cheaper way to it can turn up.
"""

import heapq
from itertools import count

from bfsdfs_planner.search.query import CameFrom, Query


def dijkstra(query: Query, start: int, goal: int) -> list[int]:
    newest_first = count(0, -1)  # decides between nodes of equal cost
    frontier = [(0, next(newest_first), start)]
    came_from: CameFrom = {start: None}
    cost_to = {start: 0}
    expanded = set()

    while frontier:
        _, _, node = heapq.heappop(frontier)
        if node in expanded:
            continue  # an old entry: a cheaper way to this node was found since
        expanded.add(node)
        query.expand(node, came_from[node])
        if node == goal:
            break
        for neighbour in query.neighbours(node):
            cost = cost_to[node] + query.cost(node, neighbour)
            if neighbour not in cost_to or cost < cost_to[neighbour]:
                cost_to[neighbour] = cost
                came_from[neighbour] = node
                heapq.heappush(frontier, (cost, next(newest_first), neighbour))

    return query.path_to(goal, came_from)
