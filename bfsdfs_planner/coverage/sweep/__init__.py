"""Cover the floor along its edges and in straight lanes, in the least driving time.

Every stage minimises one cost: the length driven, plus the turning, plus a price on the floor
that is left uncovered.
"""

from ...cspace.paths import Route
from ..job import CoverageJob
from .edges import edge_pieces
from .finish import finish, polished
from .lanes import lay_lanes
from .pieces import cut, worth_driving
from .site import Site
from .tour import drive_in_order


def sweep(job: CoverageJob) -> Route:
    site = Site(job)
    job.report(0.05, "following the edges")
    outlines, edges = edge_pieces(site)
    job.report(0.1, "laying the lanes")
    lanes = lay_lanes(site, outlines, edges)
    job.report(0.3, "drafting a tour")
    draft = polished(site, drive_in_order(site, worth_driving(site, edges + lanes)))
    # Only now is it known what the links cover in passing, and which pieces that makes needless.
    job.report(0.55, "ordering the pieces")
    tour = drive_in_order(site, worth_driving(site, cut(site, draft)))
    job.report(0.8, "patching and polishing")
    route = finish(site, tour)
    job.expanded_off_graph += site.router.expanded
    return route
