"""Cover the floor along its edges and in straight lanes, in the least driving time.

Every stage minimises one cost: the length driven, plus the turning, plus a price on the floor
that is left uncovered.
"""

from ...cspace.paths import Route
from ..job import CoverageJob
from .context import SweepContext
from .edges import edge_pieces
from .finish import finish, polished
from .lanes import lay_lanes
from .pieces import cut, worth_driving
from .tour import drive_in_order


def sweep(job: CoverageJob) -> Route:
    context = SweepContext(job)
    job.report(0.05, "following the edges")
    outlines, edges = edge_pieces(context)
    job.report(0.1, "laying the lanes")
    lanes = lay_lanes(context, outlines, edges)
    job.report(0.3, "drafting a tour")
    draft = polished(context, drive_in_order(context, worth_driving(context, edges + lanes)))
    # Only now is it known what the links cover in passing, and which pieces that makes needless.
    job.report(0.55, "ordering the pieces")
    tour = drive_in_order(context, worth_driving(context, cut(context, draft)))
    job.report(0.8, "patching and polishing")
    route = finish(context, tour)
    job.expanded_off_graph += context.router.expanded
    return route
