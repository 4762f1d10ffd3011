"""Stage 2: straight lanes over what the edge pass leaves, with a direction for each region."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL, LaneLayer, Marking, label_regions
from ...cspace.masks import Box, grown, padded, widened
from ...model.geometry import headings, nearest_cell
from ...search.query import stop_if_cancelled
from ...support.threads import in_turns
from ..grid import count_samples
from .context import SweepContext, lengths, steps_of

# Lanes under each of these lengths, in tool widths, are lifted in turn and laid again.
RELAY_UNDER = (32, 12, 6)
TURNAROUND = 0.7 * math.pi  # radians for a lane, as some run on from an edge with no U-turn
NEGLIGIBLE_SAMPLES = SAMPLES_PER_CELL // 3  # a cell that misses no more counts as covered

# Finding the main directions of the walls.
MOST_DIRECTIONS = 3
LONG_WALL_POWER = 1.5  # a wall weighs its length to this power, so that long ones decide
LEAST_WEIGHT = 0.1  # of all walls, for any direction but the first
SAME_DIRECTION = math.radians(2.5)  # walls this near to a peak give its exact direction
OTHER_DIRECTION = math.radians(5)  # only walls farther from it can make another peak
_NEXT_DEGREE, _LAST_DEGREE = np.roll(np.arange(90), -1), np.roll(np.arange(90), 1)


def lay_lanes(context: SweepContext, outlines: list[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """The lanes, as steps [n, 2, 2], over what the steps of `edges` leave bare.

    Each connected patch of floor first gets the one direction that suits it best. Short lanes
    show where that was wrong, such as across a corridor. Lifting them splits the floor into
    smaller patches, and each of those picks its direction and its offset anew.
    """
    planner = _LanePlanner(context, steps_of(outlines), edges)
    lanes = planner.relay(np.empty((0, 2, 2)), takes_new_work=True)
    for widths in RELAY_UNDER:
        stop_if_cancelled(context.job.cancel)
        short = lengths(lanes) < widths * context.width
        # Without an edge pass, new lanes for what is left would run along the walls after all.
        relaid = planner.relay(lanes[short], takes_new_work=context.job.settings.edge_pass)
        lanes = np.concatenate([lanes[~short], relaid])
    return lanes


@dataclass(frozen=True, eq=False)
class _Patch:
    """Bare floor in a box of the sample grid, and the lanes that have been lifted off it."""

    box: Box
    need: np.ndarray
    old_lanes: np.ndarray


class _LanePlanner:
    """Keeps count of the floor that the edges and the lanes so far leave bare."""

    def __init__(self, context: SweepContext, walls: np.ndarray, edges: np.ndarray) -> None:
        self.context = context
        self.counter = context.new_counter()
        context.mark(self.counter, Marking.ADD, edges)
        self.turnaround = TURNAROUND * context.turning + context.reach
        self.layers = [
            LaneLayer(router, self.counter, self.turnaround, context.first_price)
            for router in context.routers
        ]
        self.tried: set[tuple[int, ...]] = set()  # the patches so far, by their box and size
        self.wall_low, self.wall_high = walls.min(axis=1).T.copy(), walls.max(axis=1).T.copy()
        self.wall_lengths = lengths(walls)
        self.wall_angles = headings(walls[:, 1] - walls[:, 0])

    def relay(self, old: np.ndarray, takes_new_work: bool) -> np.ndarray:
        """Lift these lanes; give each patch that they leave bare the cheaper of old and new."""
        self.context.mark(self.counter, Marking.REMOVE, old)
        patches, kept = self._bare_patches(old, takes_new_work)
        self.context.mark(self.counter, Marking.ADD, kept)
        tries = [(patch, angle) for patch in patches for angle in self._directions(patch.box)]
        cheapest: dict[_Patch, tuple[np.ndarray, float]] = {}
        for (patch, _), layout in zip(tries, in_turns(self._lay, tries), strict=True):
            if patch not in cheapest or layout[1] < cheapest[patch][1]:
                cheapest[patch] = layout
        chosen = [self._add_better(patch.old_lanes, cheapest[patch][0]) for patch in patches]
        return np.concatenate([kept, *chosen])

    def _bare_patches(
        self, lifted: np.ndarray, takes_new_work: bool
    ) -> tuple[list[_Patch], np.ndarray]:
        """The patches that are worth a try, and the lifted lanes that belong to none of them."""
        context, missing = self.context, self.counter.missing
        negligible = NEGLIGIBLE_SAMPLES if context.reach > 1 else 0
        labels = label_regions(padded(count_samples(missing) > negligible, False))[1:-1, 1:-1]
        owners = _patch_under(context.grid.from_map(lifted), labels)
        sizes = np.bincount(labels[labels > 0], minlength=1)
        is_worthwhile = sizes * context.grid.scale**2 * context.first_price > self.turnaround
        is_worthwhile &= takes_new_work
        is_worthwhile[owners] = True
        patches, is_kept = [], np.ones(len(lifted), dtype=bool)
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            key = (box[0].start, box[0].stop, box[1].start, box[1].stop, sizes[label])
            if is_worthwhile[label] and key not in self.tried:
                self.tried.add(key)
                wider = widened(box, 1, labels.shape)
                cells, is_own = labels[wider] == label, owners == label
                need = missing[wider] * grown(cells, 1, np.ones_like(cells))
                patches.append(_Patch(wider, need, lifted[is_own]))
                is_kept &= ~is_own
        return patches, lifted[is_kept]

    def _lay(self, thread: int, to_try: tuple[_Patch, float]) -> tuple[np.ndarray, float]:
        patch, angle = to_try
        return self.layers[thread].lay(patch.need, patch.box[1].start, patch.box[0].start, angle)

    def _add_better(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        old_cost = self._cost(old, self.context.mark(self.counter, Marking.TRY, old))
        if self._cost(new, self.context.mark(self.counter, Marking.ADD, new)) < old_cost:
            return new
        self.context.mark(self.counter, Marking.REMOVE, new)
        self.context.mark(self.counter, Marking.ADD, old)
        return old

    def _cost(self, lanes: np.ndarray, samples: np.ndarray) -> float:
        """Driving the lanes, less the price of the floor that they alone cover."""
        earned = self.context.first_price * samples.sum() * self.context.grid.sample_area
        return float(lengths(lanes).sum() - earned + len(lanes) * self.turnaround)

    def _directions(self, box: Box) -> list[float]:
        """Along and across the main directions of the walls round a box."""
        fixed = self.context.job.settings.sweep_angle
        if not isinstance(fixed, str):
            return [fixed - self.context.coverage_grid.cspace.frame.origin[2]]
        rows, columns = box
        corners = np.array([(columns.start, rows.start), (columns.stop, rows.stop)])
        low, high = self.context.grid.to_map(corners) + np.array([[-1], [1]]) * self.context.width
        near = (self.wall_low[0] <= high[0]) & (self.wall_high[0] >= low[0])
        near &= (self.wall_low[1] <= high[1]) & (self.wall_high[1] >= low[1])
        main = _main_directions(self.wall_angles[near], self.wall_lengths[near])
        return [angle + turn for angle in main for turn in (0, math.pi / 2)]


def _patch_under(lanes: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """The patch that most of each lane lies on; 0 if none."""
    shares = np.linspace(0.1, 0.9, 7)[:, None, None]
    cells = nearest_cell(lanes[:, 0] + shares * (lanes[:, 1] - lanes[:, 0]))
    cells = cells.clip(0, np.array(patches.shape[::-1]) - 1)
    under = patches[cells[..., 1], cells[..., 0]]
    votes = (under[:, None] == under[None]).sum(axis=0) * (under > 0)
    return under[votes.argmax(axis=0), np.arange(len(lanes))]


def _main_directions(angles: np.ndarray, sizes: np.ndarray) -> list[float]:
    """The peaks, within a quarter turn, of wall length by direction."""
    found: list[float] = []
    weights = sizes**LONG_WALL_POWER
    enough = LEAST_WEIGHT * weights.sum()
    bins = np.rint(np.degrees(angles)).astype(int) % 90
    while len(found) < MOST_DIRECTIONS and weights.sum() > (enough if found else 0):
        degrees = np.bincount(bins, weights, 90)
        smoothed = 2 * degrees + degrees[_NEXT_DEGREE] + degrees[_LAST_DEGREE]
        peak = math.radians(smoothed.argmax())
        off = (angles - peak + math.pi / 4) % (math.pi / 2) - math.pi / 4
        close = np.flatnonzero((np.abs(off) < SAME_DIRECTION) & (weights > 0))
        if found and weights[close].sum() < enough:
            break
        close = close[np.argsort(off[close], kind="stable")]
        running = np.cumsum(weights[close])
        found.append(peak + off[close[np.searchsorted(running, running[-1] / 2)]])  # the median
        weights = weights * (np.abs(off) > OTHER_DIRECTION)
    return found or [0.0]
