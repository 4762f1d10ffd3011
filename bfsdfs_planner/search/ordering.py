"""The cheapest order in which to visit some stops: the travelling salesman's problem."""

import numpy as np
from scipy.sparse import csgraph

from .._kernels import Cancel, MatrixLinks, PieceTour
from .query import stop_if_cancelled

NEAREST = 12  # stops to which the local search tries to link each one
KICKS, KICKS_PER_STOP = 500, 20  # tries to get out of a local optimum


def cheapest_order(costs: np.ndarray, cancel: Cancel) -> list[int]:
    """The stops from the first, over all the others, to the last.

    `costs[a, b]` is from stop a to stop b. It may differ from the way back, and may be infinite.
    For an open end, make the last stop one that costs nothing to get to.
    """
    # The kernel has the finish as its second piece, and two versions of each piece.
    stops = np.r_[0, len(costs) - 1, 1 : len(costs) - 1]
    costs = np.ascontiguousarray(costs[np.ix_(stops, stops)], dtype=float)
    nearest = costs.argsort(axis=1, kind="stable")[:, : NEAREST + 3]
    nearby = np.hstack([2 * nearest, 2 * nearest + 1]).repeat(2, axis=0).astype(np.int32)
    tour = PieceTour(MatrixLinks(costs), nearby, [0.0] * len(stops), 2 * NEAREST, cancel)
    versions = tour.improve(KICKS + KICKS_PER_STOP * len(stops))
    stop_if_cancelled(cancel)
    return stops[versions // 2].tolist()


def neighbour_pairs(points: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Each point with so many of its nearest, and enough more pairs to connect all points."""
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 1e-3  # 0 would mean no link
    pairs = np.transpose(csgraph.minimum_spanning_tree(gaps).nonzero()).tolist()
    nearest = gaps.argsort(axis=1, kind="stable")[:, : count + 1].tolist()
    pairs += [(a, b) for a, others in enumerate(nearest) for b in others if a != b]
    return sorted({(min(pair), max(pair)) for pair in pairs})
