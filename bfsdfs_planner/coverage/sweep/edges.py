"""Stage 1: a pass along every wall and round every obstacle, cut into short pieces."""

import numpy as np

from ..._kernels import WHOLE_CELL, Marking, nearest_blocked, straighten_edge, trace_edges
from ...cspace.masks import cells_in, grown, padded
from ...model.geometry import runs
from ...model.path import Path, Purpose
from ...support.threads import in_turns
from .context import SweepContext, steps_of
from .pieces import NO_PIECES, Pieces, cut, worth_driving

SHORTEST_PIECE, LONGEST_STEP = 1, 5  # tool widths
EDGE_SHARE = 0.9  # of the floor that may be missed; the rest is for gaps between lanes
ROUNDS = 5  # of straightening, at most
PRICE_RISE = 1.5  # the factor by which the price of missed floor rises each round


def edge_pieces(context: SweepContext, outlines: list[np.ndarray]) -> Pieces:
    """The pieces of the floor's outlines that are worth driving.

    The tour may leave an edge between any two pieces: to do a room's lanes while it passes,
    or to slip round one side of a pillar on each of two lanes.
    """
    if not context.job.settings.edge_pass:
        return NO_PIECES
    pieces = [NO_PIECES]
    for outline in outlines:
        edge = Path.through(outline, Purpose.WORK).subdivided(LONGEST_STEP * context.width)
        pieces.append(cut(context, edge, SHORTEST_PIECE * context.width))
    return worth_driving(context, Pieces.together(pieces))


def straightened_outlines(context: SweepContext) -> list[np.ndarray]:
    """Straighten the edges. Where walls are ragged, that takes a higher price on missed floor.

    Following such a wall more closely now costs far less than coming back to patch it.
    """
    grid, traversable = context.grid, _edge_cells(context)
    chains = _traced(context, traversable)
    if context.coverage_grid.is_partial:
        chains = _near_work(context, chains)
    chains = [chain for chain in chains if len(chain) > 1]
    chains.sort(key=len)  # so that both threads get a like share
    strip = context.wanted & grid.sampled(~traversable * np.uint16(WHOLE_CELL))

    def straightened(_: int, chain: np.ndarray) -> np.ndarray:
        costs = context.reach, context.turning, context.price
        return straighten_edge(context.router, chain, *costs)

    for _ in range(ROUNDS):
        outlines = in_turns(straightened, chains)
        beyond = grid.counter(strip)
        context.mark(beyond, Marking.COVER, steps_of(outlines))
        if beyond.remaining <= EDGE_SHARE * context.may_miss or not context.job.settings.edge_pass:
            break
        context.price *= PRICE_RISE
    return outlines


def edge_chains(context: SweepContext) -> list[np.ndarray]:
    """The closed chains of cells round where the edge pass may run."""
    return _traced(context, _edge_cells(context))


def _traced(context: SweepContext, cells: np.ndarray) -> list[np.ndarray]:
    return [chain + context.grid.origin - 1 for chain in trace_edges(padded(cells, False))]


def _near_work(context: SweepContext, chains: list[np.ndarray]) -> list[np.ndarray]:
    """The stretches of the chains that have floor to cover within about two tool widths."""
    grid, side = context.grid, max(context.width, 2)
    blocks = np.zeros(np.array(context.coverage_grid.region.shape) // int(side) + 3, dtype=bool)
    columns, rows = (grid.to_map(cells_in(context.wanted)) / side).astype(int).T
    blocks[rows, columns] = True
    blocks = grown(blocks, 1, np.ones_like(blocks))
    stretches = []
    for chain in chains:
        columns, rows = (chain / side).astype(int).T
        stretches += [chain[first:stop] for first, stop in runs(blocks[rows, columns])]
    return stretches


def _edge_cells(context: SweepContext) -> np.ndarray:
    """Where in the box the edge pass may run. The tool's edge follows a zone's border."""
    zone, box = context.coverage_grid.zone, context.grid.box
    traversable = context.coverage_grid.traversable[box]
    if zone is None or not traversable.any():
        return traversable
    depth = nearest_blocked(padded(zone[box], False))[0][1:-1, 1:-1] - 0.5
    return traversable & (depth > min(context.reach - 1, depth[traversable].max() - 0.5))
