"""Cover the floor along its edges and in straight lanes, in the least driving time.

Every stage minimises one cost: the length driven, plus the turning, plus a price on the floor
that is left uncovered.
"""

from ...model.path import Path
from ..job import CoverageJob
from .context import SweepContext
from .edges import edge_pieces
from .finish import finish, polished
from .lanes import lay_lanes
from .pieces import Pieces, cut, worth_driving
from .tour import drive_in_order

DRAFTS = 3


def sweep(job: CoverageJob) -> Path:
    context = SweepContext(job)
    job.report(0.05, "following the edges")
    outlines, edges = edge_pieces(context)
    job.report(0.1, "laying the lanes")
    lanes = Pieces.of_lanes(lay_lanes(context, outlines, edges.steps()))
    job.report(0.3, "drafting a tour")
    tour = drive_in_order(context, worth_driving(context, Pieces.together([edges, lanes])))
    for done in range(DRAFTS):
        # Only a draft shows what the links cover in passing, and which pieces that makes needless.
        job.report(0.4 + 0.4 * done / DRAFTS, "ordering the pieces")
        pieces = worth_driving(context, cut(context, polished(context, tour)))
        tour = drive_in_order(context, pieces, is_ordered=True)
    job.report(0.8, "patching and polishing")
    route = finish(context, tour)
    job.expanded_off_graph += sum(router.expanded for router in context.routers)
    return route
