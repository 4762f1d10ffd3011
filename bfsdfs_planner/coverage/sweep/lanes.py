"""Stage 2: straight lanes over what the edge pass leaves, with a direction for each region."""

import math

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL, LaneLayer, Marking
from ...cspace.paths import Route
from ...model.geometry import headings, nearest_cell
from ...model.path import Purpose
from ..grid import count_samples
from .context import SweepContext, lengths, steps_of

# Lanes under each of these lengths, in tool widths, are lifted in turn and laid again.
RELAY_UNDER = (48, 24, 12, 6)
CRUMB = SAMPLES_PER_CELL // 3  # a cell that misses no more samples than this is not bare

# Finding the main directions of the walls.
MOST_DIRECTIONS = 3
LONG_WALL_POWER = 1.5  # a wall weighs its length to this power, so that long ones decide
LEAST_WEIGHT = 0.1  # of all walls, for any direction but the first
SAME_DIRECTION = math.radians(2.5)  # walls this near to a peak give its exact direction
OTHER_DIRECTION = math.radians(5)  # only walls farther from it can make another peak


def lay_lanes(context: SweepContext, outlines: list[np.ndarray], edges: list[Route]) -> list[Route]:
    """The lanes, each one straight step.

    Each connected patch of floor first gets the one direction that suits it best. Short lanes
    show where that was wrong, such as across a corridor. Lifting them splits the floor into
    smaller patches, and each of those picks its direction and its offset anew.
    """
    planner = _LanePlanner(context, steps_of(outlines), steps_of([edge.points for edge in edges]))
    lanes = planner.relay(np.empty((0, 2, 2)), takes_new_work=True)
    for done, widths in enumerate(RELAY_UNDER):
        context.job.report(0.15 + 0.15 * done / len(RELAY_UNDER), "laying the lanes")
        short = lengths(lanes) < widths * context.width
        # Without an edge pass, new lanes for what is left would run along the walls after all.
        relaid = planner.relay(lanes[short], takes_new_work=context.job.settings.edge_pass)
        lanes = np.concatenate([lanes[~short], relaid])
    return [Route.through(lane, Purpose.LANE) for lane in lanes]


class _LanePlanner:
    """Keeps count of the floor that the edges and the lanes so far leave bare."""

    def __init__(self, context: SweepContext, walls: np.ndarray, edges: np.ndarray) -> None:
        self.context = context
        self.counter = context.new_counter()
        context.mark(self.counter, Marking.ADD, edges)
        self.turnaround = math.pi * context.turning + context.reach
        self.layer = LaneLayer(context.router, self.counter, self.turnaround, context.price)
        self.wall_low, self.wall_high = walls.min(axis=1), walls.max(axis=1)
        self.wall_lengths = lengths(walls)
        self.wall_angles = headings(walls[:, 1] - walls[:, 0])

    def relay(self, old: np.ndarray, takes_new_work: bool) -> np.ndarray:
        """Lift these lanes; give each patch that they leave bare the cheaper of old and new."""
        self.context.mark(self.counter, Marking.REMOVE, old)
        crumb = CRUMB if self.context.reach > 1 else 0
        bare = count_samples(self.counter.missing) > crumb
        self.context.mark(self.counter, Marking.ADD, old)
        patches, _ = ndimage.label(bare)
        owners = _patch_under(old, patches)
        lanes = [old[owners == 0]]
        sizes = np.bincount(patches[bare])
        for patch, window in enumerate(ndimage.find_objects(patches), 1):
            previous = old[owners == patch]
            is_new_work = takes_new_work and sizes[patch] * self.context.price > self.turnaround
            if len(previous) or is_new_work:
                window = tuple(slice(part.start - 1, part.stop + 1) for part in window)
                lanes.append(self._relay_patch(previous, window, patches[window] == patch))
        return np.concatenate(lanes)

    def _relay_patch(
        self, old: np.ndarray, window: tuple[slice, ...], patch: np.ndarray
    ) -> np.ndarray:
        old_cost = self._cost(old, self.context.mark(self.counter, Marking.REMOVE, old))
        need = self.counter.missing[window] * ndimage.maximum_filter(patch, 3)
        layouts = (
            self.layer.lay(need, window[1].start, window[0].start, angle)
            for angle in self._directions(window)
        )
        new, _ = min(layouts, key=lambda layout: layout[1])
        if self._cost(new, self.context.mark(self.counter, Marking.ADD, new)) < old_cost:
            return new
        self.context.mark(self.counter, Marking.REMOVE, new)
        self.context.mark(self.counter, Marking.ADD, old)
        return old

    def _cost(self, lanes: np.ndarray, samples: np.ndarray) -> float:
        """Driving the lanes, less the price of the floor that they alone cover."""
        earned = self.context.price * samples.sum() / SAMPLES_PER_CELL
        return float(lengths(lanes).sum() - earned + len(lanes) * self.turnaround)

    def _directions(self, window: tuple[slice, ...]) -> list[float]:
        """Along and across the main directions of the walls round a window."""
        fixed = self.context.job.settings.sweep_angle
        if not isinstance(fixed, str):
            return [fixed - self.context.coverage_grid.cspace.frame.origin[2]]
        rows, columns = window
        low, high = np.array([(columns.start, rows.start), (columns.stop, rows.stop)])
        near = (self.wall_low <= high + self.context.width) & (
            self.wall_high >= low - self.context.width
        )
        near = near.all(axis=1)
        main = _main_directions(self.wall_angles[near], self.wall_lengths[near])
        return [angle + turn for angle in main for turn in (0, math.pi / 2)]


def _patch_under(lanes: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """The patch that most of each lane lies on; 0 if none."""
    shares = np.linspace(0.1, 0.9, 7)[:, None, None]
    cells = nearest_cell(lanes[:, 0] + shares * (lanes[:, 1] - lanes[:, 0]))
    under = patches[cells[..., 1], cells[..., 0]]
    votes = (under[:, None] == under[None]).sum(axis=0) * (under > 0)
    return under[votes.argmax(axis=0), np.arange(len(lanes))]


def _main_directions(angles: np.ndarray, sizes: np.ndarray) -> list[float]:
    """The peaks, within a quarter turn, of wall length by direction."""
    found: list[float] = []
    weights = sizes**LONG_WALL_POWER
    enough = LEAST_WEIGHT * weights.sum()
    while len(found) < MOST_DIRECTIONS and weights.sum() > 0:
        degrees = np.bincount(np.rint(np.degrees(angles)).astype(int) % 90, weights, 90)
        smoothed = 2 * degrees + np.roll(degrees, 1) + np.roll(degrees, -1)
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
