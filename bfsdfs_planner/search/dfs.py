"""Depth-first search: always go on from the node that was found last.

It runs ahead until it meets a dead end, and only then tries a turning that it passed. It finds a
path if there is one, but seldom the shortest.
"""

from bfsdfs_planner.search.query import CameFrom, Query


def dfs(query: Query, start: int, goal: int) -> list[int]:
    """Breadth-first search with a stack in place of the queue."""
    stack = [start]
    came_from: CameFrom = {start: None}

    while stack:
        node = stack.pop()
        query.expand(node, came_from[node])
        if node == goal:
            break
        for neighbour in query.neighbours(node):
            if neighbour not in came_from:
                came_from[neighbour] = node
                stack.append(neighbour)

    return query.path_to(goal, came_from)


def dfs_recursive(query: Query, start: int, goal: int) -> list[int]:
    """The order of a function that calls itself on each new neighbour in turn.

    Python allows only about a thousand nested calls, so `trail` stands in for the call stack.
    """
    trail = [start]
    came_from: CameFrom = {start: None}
    query.expand(start, None)

    while trail and trail[-1] != goal:
        node = trail[-1]
        unvisited = [each for each in query.neighbours(node) if each not in came_from]
        if unvisited:
            neighbour = unvisited[0]
            came_from[neighbour] = node
            query.expand(neighbour, node)
            trail.append(neighbour)  # the call
        else:
            trail.pop()  # the return, from a dead end

    return query.path_to(goal, came_from)
