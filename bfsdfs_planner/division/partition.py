"""Divide a graph of floor among robots that can all reach all of it.

1. Leave out the robots that would come too late to help.
2. Cut the floor in two where that is cheapest, with a part of the team for each side, and so on.
3. Move the borders until all robots need about the same time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from .._kernels import Cancel
from ..search.query import stop_if_cancelled
from .growth import FloorGraph, cut_after_each, growth_order
from .tiles import symmetric_matrix

LEAST_HELP = 15.0  # seconds of work, for less than which a robot does not join the others
STEERING = 1.0  # seconds of border that growth gives up to stay a metre nearer to where it began
SMALLER_SIDE = 1 / 3  # of the robots, at least, as far as whole robots allow
BALANCING_ROUNDS = 3
TRIES_A_ROBOT = 4  # to relieve a slow robot, after those rounds
EVEN_ENOUGH = 0.005  # of the robots' mean time
FRAGMENT = 0.15  # of a share; a smaller piece that lies apart from the rest goes to a neighbour


@dataclass(frozen=True)
class _Split:
    cost: float
    is_first: np.ndarray  # for each node, whether it is on the first side
    robots: tuple[np.ndarray, np.ndarray]


class Partition:
    """`owners` has a robot for each node of the graph.

    For each robot, `rates` is the graph's seconds of work that it does in a second, `speeds` its
    metres a second, and `ways` the seconds that it would travel to work at each node.
    """

    def __init__(
        self, graph: FloorGraph, rates: np.ndarray, speeds: np.ndarray, ways: np.ndarray
    ) -> None:
        self.graph, self.rates, self.speeds, self.ways = graph, rates, speeds, ways
        self.owners = np.zeros(len(graph.seconds), dtype=int)
        self._links = graph.cuts.tocoo()

    def divide(self, busy: np.ndarray, cancel: Cancel) -> None:
        """`busy` is the seconds that each robot spends on other things."""
        robots = self._robots_that_help(busy)
        while True:
            self._bisect(np.arange(len(self.owners)), robots, busy, cancel)
            self.balance(busy, cancel)
            work = self.times()[1][robots]
            if len(robots) == 1 or work[work > 0].min() >= LEAST_HELP:
                return
            robots = np.delete(robots, np.where(work > 0, work, np.inf).argmin())

    def times(self) -> np.ndarray:
        """Two rows: each robot's seconds of travel to its share, and of work in it."""
        return np.array([self._times_of(robot) for robot in range(len(self.rates))]).T

    def _times_of(self, robot: int) -> tuple[float, float]:
        is_own = self.owners == robot
        own = np.flatnonzero(is_own)
        if not len(own):
            return 0.0, 0.0
        cuts = self.graph.cuts[own]
        work = self.graph.seconds[own].sum() + (cuts @ ~is_own).sum() / 2
        pieces = csgraph.connected_components(cuts[:, own], directed=False)[1]
        hops = _metres_between(self.graph, own, pieces) / self.speeds[robot]
        return self.ways[robot, own].min(), work / self.rates[robot] + hops

    # 1. Who helps

    def _robots_that_help(self, busy: np.ndarray) -> np.ndarray:
        ready, total = busy + self.ways.min(axis=1), self.graph.seconds.sum()
        robots = np.argsort(ready, kind="stable")[: len(self.owners)]
        while len(robots) > 1:
            if self._finish(total, robots, ready[robots]) - ready[robots[-1]] >= LEAST_HELP:
                break
            robots = robots[:-1]
        if len(robots) == 1:
            return np.array([(ready + total / self.rates).argmin()])
        return robots

    def _finish(self, seconds: float, robots: np.ndarray, ready: np.ndarray) -> float:
        """When some robots finish that work together, if each begins when it is `ready`."""
        rates = self.rates[robots]
        return float((seconds + rates @ ready) / rates.sum())

    # 2. Recursive bisection

    def _bisect(
        self, nodes: np.ndarray, robots: np.ndarray, busy: np.ndarray, cancel: Cancel
    ) -> None:
        stop_if_cancelled(cancel)
        if len(robots) == 1 or len(nodes) == 1:
            self.owners[nodes] = robots[(busy[robots] + self.ways[robots, nodes[0]]).argmin()]
            return
        graph, ways = self.graph.part(nodes), self.ways[np.ix_(robots, nodes)]
        splits = (
            split
            for order in _orders(graph)
            for split in self._splits(graph, order, robots, ways, busy[robots])
        )
        best = min(splits, key=lambda split: split.cost)
        self._bisect(nodes[best.is_first], best.robots[0], busy, cancel)
        self._bisect(nodes[~best.is_first], best.robots[1], busy, cancel)

    def _splits(
        self,
        graph: FloorGraph,
        order: np.ndarray,
        robots: np.ndarray,
        ways: np.ndarray,
        busy: np.ndarray,
    ) -> Iterator[_Split]:
        """For each size of the first side's team, the best place to cut an order of the nodes."""
        count, ways = len(robots), ways[:, order]
        done = np.r_[0, np.cumsum(graph.seconds[order])]
        cuts = cut_after_each(graph, np.zeros(len(order)), order)
        half = len(order) // 2
        leaning = ways[:, :half].mean(axis=1) - ways[:, half:].mean(axis=1)
        ranked = np.argsort(leaning, kind="stable")  # first those that are nearer to the first side

        least = max(round(SMALLER_SIDE * count + 0.01), 1)
        for size in np.unique([least, count // 2, count - count // 2, count - least]):
            first, second = ranked[:size], ranked[size:]
            rates = self.rates[robots]
            target = done[-1] * rates[first].sum() / rates.sum()
            for _ in range(2):  # the ways there depend on the cut, and the cut on them
                at = int(np.clip(np.searchsorted(done, target), 1, len(order) - 1))
                travel = np.zeros(count)
                travel[first], travel[second] = (
                    _travel(ways[first, :at]),
                    _travel(ways[second, at:]),
                )
                finish = self._finish(done[-1], robots, busy + travel)
                target = rates[first] @ (finish - busy - travel)[first]
            costs = cuts + np.abs(done - target)
            at = 1 + int(costs[1:-1].argmin())
            is_first = np.zeros(len(order), dtype=bool)
            is_first[order[:at]] = True
            # An uneven split leaves more cutting to do later.
            evenness = (4 * size * (count - size)) ** 0.5 / count
            cost = (costs[at] + _hop_metres(graph, is_first) / self.speeds.mean()) / evenness
            yield _Split(cost + rates @ travel, is_first, (robots[first], robots[second]))

    # 3. Balancing

    def balance(self, busy: np.ndarray, cancel: Cancel) -> None:
        """Move borders, first those of all robots at once, and then those of the slowest."""
        totals = self._totals(busy)
        tried = [(self.owners.copy(), totals)]
        for _ in range(BALANCING_ROUNDS):
            stop_if_cancelled(cancel)
            if self._give_away_fragments():
                totals = self._totals(busy)
            self._pass_work_on(totals)
            if np.array_equal(self.owners, tried[-1][0]):
                break
            totals = self._totals(busy)
            tried.append((self.owners.copy(), totals))
        # The sum of a high power is least where the times are short and even.
        self.owners, totals = min(tried, key=lambda each: (each[1] ** 4).sum())
        self._relieve_slowest(totals, busy, cancel)

    def _relieve_slowest(self, totals: np.ndarray, busy: np.ndarray, cancel: Cancel) -> None:
        """Even out the slowest robot with a neighbour, and keep that only if it helps."""
        failed: set[tuple[int, int]] = set()
        for _ in range(TRIES_A_ROBOT * len(totals)):
            stop_if_cancelled(cancel)
            slow = int(totals.argmax())
            beside = np.unique(self.owners[self.graph.cuts[self.owners == slow].indices])
            quicker = beside[totals[beside] < (1 - 2 * EVEN_ENOUGH) * totals[slow]].tolist()
            untried = [other for other in quicker if (slow, other) not in failed]
            if not untried:
                return
            quick, before = min(untried, key=lambda other: totals[other]), self.owners.copy()
            pair = [slow, quick]
            self._hand_over(
                slow, quick, (totals[slow] - totals[quick]) / (1 / self.rates[pair]).sum()
            )
            after = busy[pair] + [sum(self._times_of(robot)) for robot in pair]
            if after.max() < totals[slow]:
                totals[pair] = after
            else:
                self.owners = before
                failed.add((slow, quick))

    def _totals(self, busy: np.ndarray) -> np.ndarray:
        travel, work = self.times()
        return np.where(work > 0, busy + travel + work, 0.0)

    def _pass_work_on(self, totals: np.ndarray) -> None:
        """Even out the times, along a spanning tree of the longest borders between shares."""
        borders = self._borders(self.owners, len(totals))
        borders.data = 1 / borders.data
        tree = csgraph.minimum_spanning_tree(borders)
        robots, parents = csgraph.breadth_first_order(tree, totals.argmax(), directed=False)
        mean = np.average(totals[robots], weights=self.rates[robots])
        excess = (totals - mean) * self.rates
        for robot in robots[:0:-1]:  # the leaves first
            parent = parents[robot]
            excess[parent] += excess[robot]
            if abs(excess[robot]) > EVEN_ENOUGH * mean * self.rates[robot]:
                giver, taker = (robot, parent) if excess[robot] > 0 else (parent, robot)
                self._hand_over(giver, taker, abs(excess[robot]))

    def _hand_over(self, giver: int, taker: int, seconds: float) -> None:
        nodes = np.flatnonzero(self.owners == giver)
        held = self.graph.cuts[nodes] @ (self.owners == taker)
        graph = self.graph.part(nodes)
        if held.any():
            metres = graph.metres_from(np.flatnonzero(held))
        else:  # a third robot has just taken the floor where the two met
            metres = self.graph.metres_from(np.flatnonzero(self.owners == taker))[nodes]
        reluctance = STEERING * metres
        order = growth_order(graph, held, reluctance, 2 * seconds)
        done = np.r_[0, np.cumsum(graph.seconds[order])]
        costs = np.abs(done - seconds) + cut_after_each(graph, held, order) / 2
        self.owners[nodes[order[: costs[:-1].argmin()]]] = taker

    def _give_away_fragments(self) -> bool:
        """Returns whether there were any."""
        pieces = _pieces(self.graph, self.owners)
        sizes = np.bincount(pieces, self.graph.seconds)
        owners = np.zeros(len(sizes), dtype=int)
        owners[pieces] = self.owners
        largest = np.zeros(len(self.rates))
        np.maximum.at(largest, owners, sizes)
        borders = self._borders(pieces, len(sizes))
        fragments = np.flatnonzero(sizes < FRAGMENT * largest[owners])
        for piece in fragments:
            if borders[piece].nnz:
                owners[piece] = owners[borders[piece].argmax()]
        self.owners = owners[pieces]
        return len(fragments) > 0

    def _borders(self, groups: np.ndarray, count: int) -> csr_matrix:
        """The cost of the border between each two groups of nodes."""
        pairs = np.column_stack([groups[self._links.row], groups[self._links.col]])
        is_between = pairs[:, 0] < pairs[:, 1]
        return symmetric_matrix(pairs[is_between], self._links.data[is_between], count)


def _orders(graph: FloorGraph) -> Iterator[np.ndarray]:
    """Orders of growth: from each end of the longest way, and straight along each axis."""
    one_end = graph.metres_from(np.array([0])).argmax().reshape(1)
    from_one_end = graph.metres_from(one_end)
    from_other_end = graph.metres_from(from_one_end.argmax().reshape(1))
    along, across = graph.centres.T
    nothing_held, most = np.zeros(len(along)), 0.75 * graph.seconds.sum()
    for metres in (from_one_end, from_other_end, along + across / 100, across + along / 100):
        yield growth_order(graph, nothing_held, STEERING * metres, most)


def _travel(ways: np.ndarray) -> np.ndarray:
    """The likely seconds to its share for each of the robots that divide some nodes.

    One robot begins at the nearest node. Of many, each has to go to its own part.
    """
    spread_out = (1 - 1 / len(ways)) * ways.min(axis=0).mean()
    return np.maximum(ways.min(axis=1), spread_out)


def _pieces(graph: FloorGraph, owners: np.ndarray) -> np.ndarray:
    """A number for each connected piece of each share."""
    within = graph.cuts.copy()
    within.data *= owners.repeat(np.diff(within.indptr)) == owners[within.indices]
    within.eliminate_zeros()
    return csgraph.connected_components(within, directed=False)[1]


def _hop_metres(graph: FloorGraph, is_first: np.ndarray) -> float:
    pieces = _pieces(graph, is_first)
    sides = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    return sum(_metres_between(graph, side, pieces[side]) for side in sides)


def _metres_between(graph: FloorGraph, nodes: np.ndarray, pieces: np.ndarray) -> float:
    """The way from the largest piece of a share to each of its others, and half of it back."""
    if pieces.min() == pieces.max():
        return 0.0
    pieces = np.unique(pieces, return_inverse=True)[1]
    metres = graph.metres_from(nodes[pieces == np.bincount(pieces).argmax()])
    nearest = np.full(pieces.max() + 1, np.inf)
    np.minimum.at(nearest, pieces, metres[nodes])
    return float(1.5 * nearest.sum())
