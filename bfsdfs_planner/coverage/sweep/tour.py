"""Stage 3: the order and direction of the pieces, and safe links between them."""

import numpy as np
from scipy.sparse import csgraph, csr_matrix
from scipy.spatial import cKDTree

from ..._kernels import CollisionChecker, LinkCosts, Tour
from ...cspace.paths import rerouted
from ...model.geometry import headings
from ...model.path import Path, Purpose
from ...search.query import stop_if_cancelled
from ...support.threads import side_by_side
from .context import SweepContext
from .pieces import Pieces

CANDIDATES = 14  # the nearest ends, as the crow flies, that a link from each end is costed to
ROADMAP_NEIGHBOURS = 10  # the nearest places to which the landmarks' graph links each one
LANDMARKS = 12  # ends from which all distances are measured, to estimate the long links
NEAR_WIDTHS, NEAR_RADIANS = 15, 5  # a link that costs more than these together is a long one
KICKS = 0.5  # tries to kick the tour out of a local optimum, for each end


def drive_in_order(context: SweepContext, pieces: Pieces, is_ordered: bool = False) -> Path:
    """A route over all pieces, with the links between them as travel.

    If the pieces come from a tour, `is_ordered` makes that the one to improve.
    """
    job, route = context.job, pieces.route
    nodes = _best_order(context, pieces, is_ordered)
    firsts, lasts = pieces.bounds.ravel()[nodes[1:-1] - 2].reshape(-1, 2).T

    # The points of all pieces in a row. The step to each piece's first point is a link.
    counts = np.abs(lasts - firsts) + 1
    links, ways = counts.cumsum() - counts, np.sign(lasts - firsts).repeat(counts)
    visited = firsts.repeat(counts) + ways * (np.arange(counts.sum()) - links.repeat(counts))
    points = np.vstack([job.start, route.poses[visited], job.goal or np.empty((0, 2))])
    purposes = np.full(len(points) - 1, Purpose.TRAVEL, dtype=np.uint8)
    within = np.delete(np.arange(len(visited)), links)
    purposes[within] = route.purposes[np.minimum(visited[within - 1], visited[within])]

    blocked = np.setdiff1d(context.router.checker.unsafe_segments(points, strict=True), within)
    try:
        return rerouted(context.router, Path(points, purposes), blocked).corners()
    finally:
        stop_if_cancelled(job.cancel)  # a cancel also makes the router fail


def _best_order(context: SweepContext, pieces: Pieces, is_ordered: bool) -> np.ndarray:
    """The ends in driving order. The start is end 0, the finish end 1, and each piece has two."""
    job, points = context.job, pieces.route.poses
    places = np.vstack([job.start, job.goal or job.start, points[pieces.bounds.ravel()]])
    inner = np.vstack([places[:2], points[(pieces.bounds + np.array([1, -1])).ravel()]])
    own_ends = np.arange(2, len(places)).reshape(-1, 2)
    landmarks = to_landmarks(context.router.checker, places, own_ends, pieces.lengths())
    near = NEAR_WIDTHS * context.width + NEAR_RADIANS * context.turning
    outward, is_open_ended = headings(places - inner), job.goal is None
    links = [
        LinkCosts(router, places, outward, landmarks, is_open_ended, context.turning, near)
        for router in context.routers
    ]
    tree = cKDTree(places)

    def cheapest(own_links: LinkCosts, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, candidates = tree.query(places[ends], min(CANDIDATES, len(places)))
        return own_links.cheapest(ends, candidates.astype(np.int32))

    halves = side_by_side(cheapest, links, np.split(np.arange(len(places), dtype=np.int32), 2))
    others, costs = (np.vstack(parts) for parts in zip(*halves, strict=True))

    def improved(own_links: LinkCosts, seeds: range) -> tuple[Tour, list[int]]:
        tour = Tour(own_links, others, costs)
        tour.begin(is_ordered)
        return tour, tour.try_kicks(seeds)

    kicks = int(KICKS * len(places))
    seeds = range(0, kicks, 2), range(1, kicks, 2)
    (tour, _), (_, gainful_seeds) = side_by_side(improved, links, seeds)
    tour.try_kicks(gainful_seeds)
    stop_if_cancelled(job.cancel)
    return tour.nodes()


def to_landmarks(
    checker: CollisionChecker, ends: np.ndarray, pieces: np.ndarray, piece_lengths: np.ndarray
) -> np.ndarray:
    """The distance from each end to some ends far apart, along pieces and clear straight links.

    A piece is the numbers of its two ends. Where no such way is found, the distance is infinite.
    """
    # Where a route was cut, two ends share a place.
    numbers, place_of_end = np.unique(ends[:, 0] + 1j * ends[:, 1], return_inverse=True)
    places = np.column_stack([numbers.real, numbers.imag])
    links = _clear_links(checker, places)
    lengths = np.hypot(*(places[links[:, 0]] - places[links[:, 1]]).T)
    links = np.vstack([links, np.sort(place_of_end[pieces])])
    lengths = np.concatenate([lengths, piece_lengths])
    _, kept = np.unique(links[:, 0] * len(places) + links[:, 1], return_index=True)
    roadmap = csr_matrix((lengths[kept], links[kept].T), shape=(len(places), len(places)))

    distances = csgraph.dijkstra(roadmap, directed=False, indices=_far_apart(places, LANDMARKS))
    return np.ascontiguousarray(distances.T[place_of_end])


def _far_apart(places: np.ndarray, count: int) -> list[int]:
    """Farthest-point sampling: the first place, then each time the farthest from all so far."""
    chosen, gaps = [], np.full(len(places), np.inf)
    for _ in range(count):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.hypot(*(places - places[chosen[-1]]).T))
    return chosen


def _clear_links(checker: CollisionChecker, places: np.ndarray) -> np.ndarray:
    """The pairs of near places that a safe straight line joins, with the lower number first."""

    def are_clear(links: np.ndarray) -> np.ndarray:
        chain = places[links.ravel()]  # its even steps are the links
        blocked = checker.unsafe_segments(chain)
        return ~np.isin(2 * np.arange(len(links)), blocked)

    _, nearest = cKDTree(places).query(places, range(1, min(ROADMAP_NEIGHBOURS, len(places)) + 1))
    links = np.column_stack([np.arange(len(places)).repeat(nearest.shape[1]), nearest.ravel()])
    links = links[links[:, 0] < links[:, 1]]
    return links[np.concatenate(side_by_side(are_clear, np.array_split(links, 2)))]
