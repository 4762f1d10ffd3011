"""A*: Dijkstra's algorithm, guided by an estimate of the cost that is still to come.

The estimate, or heuristic, is the cost of reaching the goal if nothing were in the way. It is
never too high, so A* still finds a cheapest path, but it expands far fewer nodes.
"""

import heapq
from itertools import count

from bfsdfs_planner.search.query import CameFrom, Query


def astar(query: Query, start: int, goal: int) -> list[int]:
    newest_first = count(0, -1)  # among equals, that leads straight on to the goal
    frontier = [(query.estimate(start, goal), next(newest_first), start)]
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
                total = cost + query.estimate(neighbour, goal)
                heapq.heappush(frontier, (total, next(newest_first), neighbour))

    return query.path_to(goal, came_from)
