"""Breadth-first search: always expand the node that has waited longest.

The frontier is a queue, so it spreads from the start in rings: first all nodes one step away,
then all that are two steps away. The first path to reach the goal has the fewest steps.
"""

from collections import deque

from bfsdfs_planner.search.query import CameFrom, Query


def bfs(query: Query, start: int, goal: int) -> list[int]:
    queue = deque([start])
    came_from: CameFrom = {start: None}

    while queue:
        node = queue.popleft()
        query.expand(node, came_from[node])
        if node == goal:
            break
        for neighbour in query.neighbours(node):
            # A node is marked as it enters the queue, so that it enters only once.
            if neighbour not in came_from:
                came_from[neighbour] = node
                queue.append(neighbour)

    return query.path_to(goal, came_from)
