"""Cover the floor along its edges and in straight lanes, in the least driving time.

Every stage minimises one cost: the length driven, plus the turning, plus a price on the floor
that is left uncovered.
"""

from ...paths import Route
from ..job import CoverageJob
from .edges import edge_pieces
from .finish import finish
from .lanes import lay_lanes
from .site import Site
from .tour import drive_in_order


def sweep(job: CoverageJob) -> Route:
    site = Site(job)
    job.report(0.05, "following the edges")
    outlines, edges = edge_pieces(site)
    job.report(0.15, "laying the lanes")
    lanes = lay_lanes(site, outlines, edges)
    job.report(0.4, "ordering the pieces")
    draft = drive_in_order(site, edges, lanes)
    job.report(0.7, "patching and polishing")
    route = finish(site, draft)
    job.expanded_off_graph += site.router.expanded
    return route
