"""The algorithms that come with the package: one line each."""

from functools import partial

from ..coverage.branching.branch_queue import branch_queue
from ..coverage.branching.branch_stack import branch_stack
from ..coverage.branching.walks import cover_by_walk
from ..coverage.sweep import sweep
from ..search import searches
from ..support.registry import Algorithm, register

# fmt: off
for _algorithm in (
    Algorithm("bfs", "search", searches.bfs, "Breadth first, with a queue: the fewest steps"),
    Algorithm("dfs", "search", searches.dfs, "Depth first, with a stack: any path"),
    Algorithm("dfs_recursive", "search", searches.dfs_recursive,
              "Depth first, in the order of the recursive form"),
    Algorithm("dijkstra", "search", searches.dijkstra, "Cheapest first: the least cost",
              counts="metres", weighted=True),
    Algorithm("astar", "search", searches.astar, "The least cost too, guided toward the goal",
              counts="metres", weighted=True),
    Algorithm("jps", "search", searches.jps, "Jump point search: the shortest path, fastest",
              counts="metres", check=searches.check_jps),
    Algorithm("branch_queue", "coverage", partial(cover_by_walk, branch_queue),
              "A primary path with out-and-back branches"),
    Algorithm("branch_stack", "coverage", partial(cover_by_walk, branch_stack),
              "A primary path, flooding the floor beside each of its nodes"),
    Algorithm("sweep", "coverage", sweep, "Edges and straight lanes: all the floor, soonest",
              counts="metres", least_tool_cells=3),
):
    register(_algorithm)
# fmt: on
