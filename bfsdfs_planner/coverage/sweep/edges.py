"""Stage 1: a pass along every wall and round every obstacle, cut into short pieces."""

import numpy as np
from scipy import ndimage

from ..._kernels import CoverageCounter, Marking, straighten_edge, trace_edges
from ...cspace.paths import Route
from ...model.path import Purpose
from .context import SweepContext, steps_of
from .pieces import cut, worth_driving

SHORTEST_PIECE, LONGEST_STEP = 1, 6  # tool widths
EDGE_SHARE = 1.1  # of the floor that may be missed; polishing wins back part of it
ROUNDS = 5  # of straightening, at most
RISE = 1.5  # the factor by which the price of missed floor rises each round


def edge_pieces(context: SweepContext) -> tuple[list[np.ndarray], list[Route]]:
    """The straightened outlines of the floor, and the pieces of them that are worth driving.

    The tour may leave an edge between any two pieces: to do a room's lanes while it passes,
    or to slip round one side of a pillar on each of two lanes.
    """
    outlines = _outlines(context)
    if not context.job.settings.edge_pass:
        return outlines, []
    pieces = []
    for outline in outlines:
        edge = Route.through(outline, Purpose.WORK).subdivided(LONGEST_STEP * context.width)
        pieces += cut(context, edge, SHORTEST_PIECE * context.width)
    return outlines, worth_driving(context, pieces)


def _outlines(context: SweepContext) -> list[np.ndarray]:
    """Straighten the edges. Where walls are ragged, that takes a higher price on missed floor.

    Following such a wall more closely now costs far less than coming back to patch it.
    """
    traversable = _edge_cells(context)
    chains = [chain for chain in trace_edges(traversable) if len(chain) > 1]
    for _ in range(ROUNDS):
        outlines = [
            straighten_edge(
                context.router, chain, context.reach, context.turning, context.edge_price
            )
            for chain in chains
        ]
        beyond = CoverageCounter(
            context.router.checker, context.wanted * ~traversable, context.reach
        )
        context.mark(beyond, Marking.COVER, steps_of(outlines))
        if beyond.remaining <= EDGE_SHARE * context.may_miss or not context.job.settings.edge_pass:
            break
        context.edge_price *= RISE
    return outlines


def _edge_cells(context: SweepContext) -> np.ndarray:
    """Where the edge pass may run. At a zone's border, the tool's edge follows that border."""
    coverage_grid = context.coverage_grid
    if coverage_grid.zone is None:
        return coverage_grid.traversable
    depth = ndimage.distance_transform_edt(coverage_grid.zone) - 0.5
    return coverage_grid.traversable & (
        depth > min(context.reach - 1, depth[coverage_grid.traversable].max() - 0.5)
    )
