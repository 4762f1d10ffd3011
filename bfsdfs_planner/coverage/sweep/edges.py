"""Stage 1: a pass along every wall and round every obstacle, cut into short pieces."""

import numpy as np
from scipy import ndimage

from ..._kernels import Step, Stroke, Tally, straighten_edge, trace_edges
from ...cspace.paths import Route
from .pieces import cut, worth_driving
from .site import Site, steps_of

SHORTEST_PIECE, LONGEST_STEP = 1, 6  # tool widths
EDGE_SHARE = 1.1  # of the floor that may be missed; polishing wins back part of it
ROUNDS, RISE = 5, 1.5


def edge_pieces(site: Site) -> tuple[list[np.ndarray], list[Route]]:
    """The straightened outlines of the floor, and the pieces of them that are worth driving.

    The tour may leave an edge between any two pieces: to do a room's lanes while it passes,
    or to slip round one side of a pillar on each of two lanes.
    """
    outlines = _outlines(site)
    if not site.job.settings.edge_pass:
        return outlines, []
    pieces = []
    for outline in outlines:
        edge = Route.through(outline, Step.EDGE).subdivided(LONGEST_STEP * site.width)
        pieces += cut(site, edge, SHORTEST_PIECE * site.width)
    return outlines, worth_driving(site, pieces)


def _outlines(site: Site) -> list[np.ndarray]:
    """Straighten the edges. Where walls are ragged, that takes a higher price on missed floor.

    Following such a wall more closely now costs far less than coming back to patch it.
    """
    traversable = _edge_stands(site)
    chains = [chain for chain in trace_edges(traversable) if len(chain) > 1]
    for _ in range(ROUNDS):
        outlines = [
            straighten_edge(site.router, chain, site.reach, site.turning, site.edge_price)
            for chain in chains
        ]
        beyond = Tally(site.router.space, site.wanted * ~traversable, site.reach)
        site.mark(beyond, Stroke.WIPE, steps_of(outlines))
        if beyond.remaining <= EDGE_SHARE * site.may_miss or not site.job.settings.edge_pass:
            break
        site.edge_price *= RISE
    return outlines


def _edge_stands(site: Site) -> np.ndarray:
    """Where the edge pass may run. At a zone's border, the tool's edge follows that border."""
    coverage_grid = site.coverage_grid
    if coverage_grid.zone is None:
        return coverage_grid.traversable
    depth = ndimage.distance_transform_edt(coverage_grid.zone) - 0.5
    return coverage_grid.traversable & (
        depth > min(site.reach - 1, depth[coverage_grid.traversable].max() - 0.5)
    )
