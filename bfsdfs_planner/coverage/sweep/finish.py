"""Stage 4: polish the route, patch what it misses, and say where the tool is on."""

import numpy as np

from ..._kernels import WHOLE_CELL, CoverageCounter, Polisher
from ...cspace.masks import cells_in
from ...model.geometry import distances_along, fill_polygon, runs
from ...model.path import Path, Purpose
from ...support.threads import side_by_side
from ..grid import count_all_samples, count_samples
from .context import SweepContext

ROUNDS, FALLS = 16, 3  # of patching, and of lowering the price, at most
PRICE_RISE = 1.5  # the factor by which the price of missed floor rises each round
MOST_CHANGE = 2  # the factor by which one draft may move the price
NEAR_ENOUGH = 0.98  # of the floor that may be missed; with less missed, the price falls
PRICE_FALL = (0.5, 0.9)  # the least and the greatest factor by which it falls
ZONE_MAY_MISS = 0.01  # of each of several zones
ZONE_PRICE_RISE = 3  # as PRICE_RISE, for a zone that misses more
LEAST_DETOUR = 0.5  # radians; a gap that is worth less turning than this is not looked at
MIN_NEW_AREA = 0.1  # of the tool's reach, squared; less new floor than this is not worth the tool

# In tool widths.
LANE_END = 1.5  # at each end of a lane, the part that polishing may change
TOOL_STEP = 2  # the stretch of a link for which the tool is switched on or off as a whole
SHORTEST_TRIP = 4  # for less, switching the tool off isn't worth it


def polished(context: SweepContext, draft: Path) -> Path:
    """The draft with its corners moved, and its gaps patched, wherever that pays.

    What it then misses shows how far the price is from the right one, so the price is moved.
    """
    counter, polisher = _first_polish(context, draft)
    if context.job.settings.edge_pass:
        excess = counter.remaining / max(NEAR_ENOUGH * context.may_miss, 1)
        change = min(max(excess, 1 / MOST_CHANGE), MOST_CHANGE)
        context.price = max(context.price * change, context.least_price)
    return Path(*polisher.corners()).corners()


def finish(context: SweepContext, tour: Path) -> Path:
    """The polished and patched tour, with the tool off wherever it has too little to do."""
    counter, polisher = polish_until_covered(context, tour)
    spare = 0 if _has_several_zones(context) else context.may_miss - counter.remaining
    least_gain = context.grid.samples_in(MIN_NEW_AREA * context.reach**2)
    points, working = polisher.result(TOOL_STEP * context.width, least_gain, spare)
    return with_tool(context, counter, points, working)


def polish_until_covered(
    context: SweepContext, tour: Path, passes: int = 1
) -> tuple[CoverageCounter, Polisher]:
    """Polish so many times, then move the price of floor until just little enough is missed."""
    counter, polisher = _first_polish(context, tour)
    price = context.price
    for _ in range(passes):
        _polish(polisher, price)
    context.allow_for_coarse_cells(polisher.corners()[0], counter.remaining)
    for _ in range(FALLS):
        used = counter.remaining / max(context.may_miss, 1)
        if used > NEAR_ENOUGH or price <= context.least_price:
            break
        price = max(price * float(np.clip(used**2, *PRICE_FALL)), context.least_price)
        _polish(polisher, price)
    for done in range(ROUNDS):
        context.job.report(0.9 + 0.1 * done / ROUNDS, "patching and polishing")
        if counter.remaining <= context.may_miss or not context.job.settings.edge_pass:
            break
        price *= PRICE_RISE
        polisher.patch(*_gaps(context, counter.missing, price), price, context.may_miss)
        _polish(polisher, price)
    if _has_several_zones(context):
        _finish_each_zone(context, counter, polisher)
    return counter, polisher


def _has_several_zones(context: SweepContext) -> bool:
    """Whether there are several zones, of which each must be patched until it is covered."""
    return len(context.coverage_grid.borders) > 1 and context.job.settings.edge_pass


def _first_polish(context: SweepContext, tour: Path) -> tuple[CoverageCounter, Polisher]:
    """Polish a new tour, and make every detour that pays at the present price."""
    counter, price = context.new_counter(), context.price
    polisher = _polisher(context, counter, tour)
    _polish(polisher, price)
    if context.job.settings.edge_pass:
        polisher.patch(*_gaps(context, counter.missing, price), price, 0)
    return counter, polisher


def _finish_each_zone(context: SweepContext, counter: CoverageCounter, polisher: Polisher) -> None:
    """Patch each zone with too much left: what a large job may miss can be a whole small zone."""
    grid, coverable = context.grid, context.coverage_grid.coverable[context.grid.box]
    for border in context.coverage_grid.borders:
        cells = fill_polygon(border - grid.origin, coverable.shape)
        zone = grid.sampled(cells * np.uint16(WHOLE_CELL))
        may_miss = ZONE_MAY_MISS * count_all_samples(grid.sampled(coverable * cells))
        price = context.price
        for _ in range(ROUNDS):
            if count_all_samples(counter.missing & zone) <= may_miss:
                break
            price *= ZONE_PRICE_RISE
            polisher.patch(*_gaps(context, counter.missing & zone, price), price, 0)


def _polish(polisher: Polisher, price: float) -> None:
    """Both sides of the floor at once, and then the seam between them."""
    sides = polisher.sides()
    side_by_side(lambda side: side.polish(price), sides)
    polisher.take_back(*sides)
    polisher.polish(price)


def _polisher(context: SweepContext, counter: CoverageCounter, route: Path) -> Polisher:
    if len(route.poses) == 1:
        route = Path.through(route.poses[[0, 0]])
    route = _with_lane_ends(route, LANE_END * context.width)
    strokes = context.strokes(counter, route.poses, np.arange(len(route.purposes)))
    return Polisher(context.router, strokes, route.purposes, context.turning)


def _with_lane_ends(route: Path, end: float) -> Path:
    """Add a corner near each end of the long lanes, so that a trial there is a small one."""
    steps = np.diff(route.poses, axis=0)
    sizes = np.hypot(*steps.T)
    long = np.flatnonzero((route.purposes == Purpose.LANE) & (sizes > 3 * end))
    inset = steps[long] * (end / sizes[long])[:, None]
    added = np.stack([route.poses[long] + inset, route.poses[long + 1] - inset], axis=1)
    points = np.insert(route.poses, long.repeat(2) + 1, added.reshape(-1, 2), axis=0)
    return Path(points, np.insert(route.purposes, long.repeat(2), Purpose.LANE))


def _gaps(
    context: SweepContext, missing: np.ndarray, price: float
) -> tuple[np.ndarray, np.ndarray]:
    """A place to stand for each gap that may be worth a detour, and its samples, largest first."""
    grid, cells = context.grid, cells_in(missing)
    samples = count_samples(missing[cells[:, 1], cells[:, 0]])
    # Gaps are gathered by squares as wide as the tool, so that a long one gets several detours.
    squares = (cells // max(context.width / grid.scale, 1)).astype(np.int64)
    square_numbers = squares[:, 0] * len(missing) + squares[:, 1]
    _, gap = np.unique(square_numbers, return_inverse=True)
    sizes = np.bincount(gap, samples)
    middles = np.column_stack([np.bincount(gap, samples * axis) / sizes for axis in cells.T])
    order = np.argsort(-sizes, kind="stable")
    order = order[sizes[order] * grid.sample_area * price > LEAST_DETOUR * context.turning]
    return context.nearest_places(grid.to_map(middles[order])), sizes[order].astype(np.int64)


def with_tool(
    context: SweepContext, counter: CoverageCounter, points: np.ndarray, working: np.ndarray
) -> Path:
    """The finished path of the tool. It stays on over short trips between two stretches of work."""
    along = distances_along(points)
    for first, last in runs(~working):
        is_between_work = first > 0 and last < len(working)
        if is_between_work and along[last] - along[first] < SHORTEST_TRIP * context.width:
            working[first:last] = counter.stays_in_zone(points[first : last + 1])
    return Path(points, working * np.uint8(Purpose.WORK))
