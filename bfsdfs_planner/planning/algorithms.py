"""The algorithms that come with the package: one entry each."""

from functools import partial

from .._kernels import Method
from ..coverage.branching.branch_queue import branch_queue
from ..coverage.branching.branch_stack import branch_stack
from ..coverage.branching.walks import cover_by_walk
from ..coverage.sweep import sweep
from ..search.astar import astar
from ..search.bfs import bfs
from ..search.dfs import dfs, dfs_recursive
from ..search.dijkstra import dijkstra
from ..search.jps import check_jps, jps
from ..search.query import Twins
from ..shaped.query import ByShape, PoseQuery
from ..shaped.sweep import sweep as footprint_sweep
from ..support.registry import Algorithm, register
from .exploring import first_look

BUILT_IN = (
    Algorithm(
        "bfs", "search", Twins(bfs, Method.BFS), "Breadth first, with a queue: the fewest steps"
    ),
    Algorithm("dfs", "search", Twins(dfs, Method.DFS), "Depth first, with a stack: any path"),
    Algorithm(
        "dfs_recursive",
        "search",
        Twins(dfs_recursive, Method.DFS_RECURSIVE),
        "Depth first, in the order of the recursive form",
    ),
    Algorithm(
        "dijkstra",
        "search",
        Twins(dijkstra, Method.DIJKSTRA),
        "Cheapest first: the least cost",
        counts="metres",
        weighted=True,
    ),
    Algorithm(
        "astar",
        "search",
        Twins(astar, Method.ASTAR),
        "The least cost too, guided toward the goal",
        counts="metres",
        weighted=True,
    ),
    Algorithm(
        "jps",
        "search",
        jps,
        "Jump point search: the shortest path, fastest",
        counts="metres",
        check=check_jps,
    ),
    Algorithm(
        "hybrid_astar",
        "search",
        ByShape(disc=Twins(astar, Method.ASTAR), footprint=PoseQuery.search),
        "A* over position and heading, for robots that are not round. For round ones, it is astar",
        counts="metres",
        weighted=True,
        shaped=True,
    ),
    Algorithm(
        "branch_queue",
        "coverage",
        partial(cover_by_walk, branch_queue),
        "A primary path with out-and-back branches",
        least_tool_cells=3,
        visits_cells=True,
    ),
    Algorithm(
        "branch_stack",
        "coverage",
        partial(cover_by_walk, branch_stack),
        "A primary path, flooding the floor beside each of its nodes",
        least_tool_cells=3,
        visits_cells=True,
    ),
    Algorithm(
        "sweep",
        "coverage",
        ByShape(disc=sweep, footprint=footprint_sweep),
        "Edges and straight lanes: all the floor, soonest",
        counts="metres",
        least_tool_cells=3,
        shaped=True,
    ),
    Algorithm(
        "explore",
        "exploration",
        first_look,
        "Drive until all that can be seen is mapped; with a sensing_range, until it is searched",
        counts="metres",
    ),
)

for _algorithm in BUILT_IN:
    register(_algorithm)
