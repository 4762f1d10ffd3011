"""`sweep` for a robot that is not round: the tool follows the edges and the lanes.

As for a round robot, every stage minimises the length driven, plus the turning, plus a price on
the floor that is left uncovered. Here the body's own limits decide what can be driven.
"""

import numpy as np

from ...model.path import Path, Purpose
from ..ends import Ends
from ..query import PoseCoverageJob
from .context import ShapedContext
from .edges import Wall, edge_passes, walls_of
from .finish import ended, polished, with_tool
from .lanes import lane_pieces
from .pieces import cut
from .tour import drive_in_order

# Before each round of patching, floor's price rises if more than this share of it is missed.
# Otherwise the first round keeps the price, and the second is left out.
MAY_MISS = (0.04, 0.085)
PRICE_RISE = 2
LARGE_PRICE_RISE = (
    20  # the rise if most of the job is left, as a small zone far away is not worth the trip
)


def sweep(job: PoseCoverageJob) -> Path:
    """The route ends near any `job.goal`, at a pose that the robot can drive on from."""
    context = ShapedContext(job, job.space)
    job.report(0.05, "following the edges")
    walls = walls_of(context)
    passes = edge_passes(context, walls) if job.settings.edge_pass else []
    job.report(0.25, "laying the lanes")
    pieces = [piece for each in passes for piece in cut(context, each)]
    pieces += lane_pieces(context, walls, passes)
    trail = drive_in_order(context, job.starts, pieces, (0.3, 0.5), "drafting a tour")
    trail = polished(context, trail)
    for done, may_miss in enumerate(MAY_MISS if job.settings.edge_pass else ()):
        missed = context.missed_share(trail)
        if missed * job.coverage_grid.missed_area > job.coverage_grid.coverable_area / 2:
            context.price *= LARGE_PRICE_RISE
        elif missed > may_miss:
            context.price *= PRICE_RISE
        elif done:
            break
        share = 0.45 / len(MAY_MISS)
        span = 0.5 + share * done, 0.5 + share * (done + 1)
        trail = _patched(context, walls, trail, span, closely=done > 0)
    job.report(0.95, "polishing")
    trail = polished(context, trail)
    job.expanded_off_graph += context.finder.expanded
    trail, working = ended(context, *with_tool(context, trail))
    return Path(trail, working * np.uint8(Purpose.WORK))


def _patched(
    context: ShapedContext,
    walls: list[Wall],
    draft: np.ndarray,
    span: tuple[float, float],
    closely: bool,
) -> np.ndarray:
    """Only with a draft is it known what the turns cover in passing, and what they leave."""
    context.job.report(span[0], "patching the gaps")
    driven = [draft, *edge_passes(context, walls, draft, closely)]
    pieces = [piece for each in driven for piece in cut(context, each)]
    pieces += lane_pieces(context, walls, driven)
    trail = drive_in_order(context, Ends.at(draft[0]), pieces, span, "patching the gaps")
    return min(polished(context, trail), draft, key=context.cost)
