"""Stage 3: the order and direction of the pieces, and safe links between them."""

import numpy as np
from scipy.sparse import csgraph, csr_matrix
from scipy.spatial import cKDTree

from ..._kernels import order_pieces
from ...cspace.paths import Route
from ...errors import NoValidPath
from ...model.geometry import headings, step_lengths
from ...model.path import Purpose
from ...search.query import stop_if_cancelled
from .context import SweepContext

CANDIDATES = 24  # the nearest ends, as the crow flies, that a link from each end is costed to
LANDMARKS = 24  # ends from which all distances are measured, to estimate the long links
NEAR_WIDTHS, NEAR_RADIANS = 15, 5  # a link that costs more than these together is a long one
FINISH = 1  # the start is end 0 and the finish end 1; then come two for each piece
SHAKES = 4  # tries to shake the tour out of a local optimum, for each end


def drive_in_order(context: SweepContext, pieces: list[Route]) -> Route:
    """A route over all pieces, with the links between them as travel."""
    job = context.job
    places = np.vstack([job.start, job.goal or job.start, *(p.points[[0, -1]] for p in pieces)])
    inner = np.vstack([places[:2], *(piece.points[[1, -2]] for piece in pieces)])
    outward = headings(places - inner)
    _, candidates = cKDTree(places).query(places, min(CANDIDATES, len(places)))
    order = order_pieces(
        context.router,
        places,
        outward=outward,
        candidates=candidates.astype(np.int32),
        landmarks=_to_landmarks(context, places, candidates, pieces),
        open_ended=job.goal is None,
        turning=context.turning,
        near=NEAR_WIDTHS * context.width + NEAR_RADIANS * context.turning,
        shakes=SHAKES * len(places),
    )
    stop_if_cancelled(job.cancel)

    parts = [Route.through([job.start])]
    for node in order[1::2].tolist():
        if node == FINISH and job.goal is None:
            break
        link = context.router.route(parts[-1].points[-1], places[node])
        if link is None:
            stop_if_cancelled(job.cancel)
            raise NoValidPath("two parts of the sweep could not be joined")
        parts.append(Route.through(link, Purpose.TRAVEL))
        if node != FINISH:
            piece, enters_at_its_end = pieces[node // 2 - 1], node % 2 == 1
            parts.append(piece.reversed() if enters_at_its_end else piece)
    return Route.chain(parts).corners()


def _to_landmarks(
    context: SweepContext, places: np.ndarray, candidates: np.ndarray, pieces: list[Route]
) -> np.ndarray:
    """The distance from each end to some far-flung ends, along pieces and clear straight links."""
    ends = np.arange(len(places))
    links = np.column_stack([ends.repeat(candidates.shape[1]), candidates.ravel()])
    links = links[(links[:, 0] < links[:, 1]) & (links[:, 0] // 2 != links[:, 1] // 2)]
    chain = places[links.ravel()]  # its even steps are the links
    blocked = context.router.checker.unsafe_segments(chain)
    is_clear = ~np.isin(2 * np.arange(len(links)), blocked)
    a, b = np.vstack([links[is_clear], ends[2:].reshape(-1, 2)]).T
    sizes = np.r_[
        step_lengths(chain)[::2][is_clear], [step_lengths(p.points).sum() for p in pieces]
    ]
    roads = csr_matrix((sizes + 1e-6, (a, b)), shape=(len(ends), len(ends)))
    landmarks, gaps = [], np.full(len(ends), np.inf)
    for _ in range(LANDMARKS):
        landmarks.append(gaps.argmax())
        gaps = np.minimum(gaps, np.hypot(*(places - places[landmarks[-1]]).T))
    return np.ascontiguousarray(csgraph.dijkstra(roads, directed=False, indices=landmarks).T)
