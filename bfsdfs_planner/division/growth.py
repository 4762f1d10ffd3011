"""Greedy graph growing: the order in which a share takes nodes so that its border stays short."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_matrix


@dataclass(frozen=True)
class FloorGraph:
    """Nodes of floor. Times are those of one robot, which stands for the team."""

    seconds: np.ndarray  # of work at each node
    centres: np.ndarray
    cuts: csr_matrix  # the seconds that it adds to part two nodes
    metres: csr_matrix

    def part(self, nodes: np.ndarray) -> "FloorGraph":
        cuts, metres = self.cuts[nodes][:, nodes], self.metres[nodes][:, nodes]
        return FloorGraph(self.seconds[nodes], self.centres[nodes], cuts, metres)

    def metres_from(self, nodes: np.ndarray) -> np.ndarray:
        """To each node from the nearest of some. Those with no way there come after all others."""
        metres = csgraph.dijkstra(self.metres, indices=nodes, min_only=True)
        is_cut_off = np.isinf(metres)
        straight = np.hypot(*(self.centres[is_cut_off] - self.centres[nodes[0]]).T)
        metres[is_cut_off] = metres[~is_cut_off].max() + straight
        return metres


def growth_order(
    graph: FloorGraph, held: np.ndarray, reluctance: np.ndarray, most_seconds: float
) -> np.ndarray:
    """All nodes, in the order in which a growing share takes them.

    It next takes the neighbour that adds least to the cost of its border. So it finishes a row
    before it begins another, and a room before it goes through a door. `held` is the cost of each
    node's border with the share as it begins. `reluctance` is added to a node's cost, to steer the
    growth. After `most_seconds` of work, the other nodes follow by their reluctance alone.
    """
    cuts = graph.cuts
    firsts, neighbours, costs = cuts.indptr.tolist(), cuts.indices.tolist(), cuts.data.tolist()
    added_cost = (border_costs(cuts) - held + reluctance).tolist()
    seconds, is_taken = graph.seconds.tolist(), [False] * len(added_cost)
    frontier = [(added_cost[node], node) for node in np.flatnonzero(held).tolist()]
    heapq.heapify(frontier)
    by_reluctance = np.argsort(reluctance, kind="stable")
    seeds = iter(by_reluctance.tolist())  # for when the frontier is empty

    order: list[int] = []
    while most_seconds > 0 and len(order) < len(is_taken):
        node = heapq.heappop(frontier)[1] if frontier else next(seeds)
        if is_taken[node]:
            continue
        is_taken[node] = True
        order.append(node)
        most_seconds -= seconds[node]
        for link in range(firsts[node], firsts[node + 1]):
            neighbour = neighbours[link]
            if not is_taken[neighbour]:
                added_cost[neighbour] -= 2 * costs[link]
                heapq.heappush(frontier, (added_cost[neighbour], neighbour))
    rest = by_reluctance[~np.array(is_taken)[by_reluctance]]
    return _with_pockets(cuts, np.concatenate([order, rest]).astype(int), by_reluctance[-1])


def border_costs(cuts: csr_matrix) -> np.ndarray:
    """The cost of each node's whole border."""
    return cuts @ np.ones(cuts.shape[1])


def cut_after_each(graph: FloorGraph, held: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The cost of the share's border before it takes any node, and after each node of an order."""
    ranks, links = np.argsort(order), graph.cuts.tocoo()
    changes = np.where(ranks[links.row] < ranks[links.col], links.data, -links.data)
    by_node = np.bincount(links.row, changes, len(order)) - held
    return held.sum() + np.r_[0, np.cumsum(by_node[order])]


def _with_pockets(cuts: csr_matrix, order: np.ndarray, last: int) -> np.ndarray:
    """The same order, but floor that the share cuts off from the `last` node is taken at once.

    A node is cut off when the best of its ways to the last one loses a node. All those best ways
    lie in the spanning tree of the links that last longest.
    """
    count, ranks, links = len(order), np.argsort(order), cuts.tocoo()
    ranks[last] = count
    lost_at = np.minimum(ranks[links.row], ranks[links.col])
    lasting = csr_matrix((count + 1.0 - lost_at, (links.row, links.col)), shape=cuts.shape)
    tree = csgraph.minimum_spanning_tree(lasting)
    _, parents = csgraph.breadth_first_order(tree, last, directed=False)
    parents = np.where(parents < 0, np.arange(count), parents)

    cut_off_at = ranks
    for _ in range(count.bit_length()):  # each round looks twice as far up the tree
        cut_off_at, parents = np.minimum(cut_off_at, cut_off_at[parents]), parents[parents]
    return np.lexsort((ranks, cut_off_at))
