"""Stage 4: polish the route, patch what it misses, and say where the tool is on."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..._kernels import SAMPLES_PER_CELL, CoverageCounter, Polisher, Step
from ...cspace.paths import WORKING, Route
from ...model.geometry import distances_along, nearest_cell, runs
from ..grid import count_samples
from .context import SweepContext

ROUNDS, RISE = 16, 1.5  # the price rises by this factor a round
LANE_END = 3  # tool widths at each end of a lane that polishing may change
SHORTEST_TRIP = 4  # tool widths; for less, switching the tool off isn't worth it


def polished(context: SweepContext, draft: Route) -> Route:
    """The draft with its corners slid or dropped wherever that pays."""
    polisher = _polisher(context, context.new_counter(), draft)
    polisher.polish(context.edge_price, 1)
    return Route(*polisher.corners()).corners()


def finish(context: SweepContext, tour: Route) -> Route:
    """Raise the price of missed floor until little enough is missed."""
    counter, price = context.new_counter(), context.edge_price
    polisher = _polisher(context, counter, tour)
    polisher.polish(price, 3)
    for done in range(ROUNDS):
        context.job.report(0.9 + 0.1 * done / ROUNDS, "patching and polishing")
        if counter.remaining <= context.may_miss or not context.job.settings.edge_pass:
            break
        price *= RISE
        polisher.patch(*_gaps(context, counter, price), price, context.may_miss)
        polisher.polish(price, 2)
    return _with_tool(context, counter, *polisher.result(context.may_miss - counter.remaining))


def _polisher(context: SweepContext, counter: CoverageCounter, route: Route) -> Polisher:
    if len(route.points) == 1:
        route = Route.through(route.points[[0, 0]])
    route = _with_lane_ends(route, LANE_END * context.width)
    return Polisher(context.router, counter, route.points, route.purposes, context.turning)


def _with_lane_ends(route: Route, end: float) -> Route:
    """Add a corner near each end of the long lanes, so that a trial there is a small one."""
    steps = np.diff(route.points, axis=0)
    sizes = np.hypot(*steps.T)
    long = np.flatnonzero((route.purposes == Step.LANE) & (sizes > 3 * end))
    inset = steps[long] * (end / sizes[long])[:, None]
    added = np.stack([route.points[long] + inset, route.points[long + 1] - inset], axis=1)
    points = np.insert(route.points, long.repeat(2) + 1, added.reshape(-1, 2), axis=0)
    return Route(points, np.insert(route.purposes, long.repeat(2), Step.LANE))


def _gaps(
    context: SweepContext, counter: CoverageCounter, price: float
) -> tuple[np.ndarray, np.ndarray]:
    """A place to stand for each gap that may be worth a detour, and its samples, largest first."""
    cells = np.argwhere(counter.missing)
    samples = count_samples(counter.missing[cells[:, 0], cells[:, 1]])
    cells = cells[:, ::-1]
    # Gaps are gathered by squares as wide as the tool, so that a long one gets several detours.
    squares = (cells // max(context.width, 1)).astype(np.int64)
    _, gap = np.unique((squares[:, 0] << 32) | squares[:, 1], return_inverse=True)
    sizes = np.bincount(gap, samples)
    middles = np.column_stack([np.bincount(gap, samples * axis) / sizes for axis in cells.T])
    order = np.argsort(-sizes, kind="stable")
    order = order[sizes[order] / SAMPLES_PER_CELL * price > context.turning / 2]
    spots = nearest_cell(middles[order])
    traversable = context.coverage_grid.traversable
    off = ~traversable[spots[:, 1], spots[:, 0]]
    rim = np.argwhere(traversable & ~ndimage.binary_erosion(traversable))[:, ::-1]
    spots[off] = rim[cKDTree(rim).query(middles[order][off])[1]]
    return spots, sizes[order].astype(np.int64)


def _with_tool(
    context: SweepContext, counter: CoverageCounter, points: np.ndarray, working: np.ndarray
) -> Route:
    along = distances_along(points)
    for first, last in runs(~working):
        is_between_work = first > 0 and last < len(working)
        if is_between_work and along[last] - along[first] < SHORTEST_TRIP * context.width:
            working[first:last] = counter.stays_in_zone(points[first : last + 1])
    return Route(points, working * np.uint8(WORKING))
