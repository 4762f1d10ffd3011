"""Stage 4: take the shortcuts that pay, and say where the tool is on."""

import math

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, WorkShortcutter
from ...model.geometry import distances_along, nearest_cell, runs
from ..trails import subdivided
from .context import STROKE_TURN, ShapedContext

POLISH_STEP, POLISH_TURN = 4, math.pi / 4  # search bins and radians between a shortcut's ends
LONGEST_SHORTCUT = 2  # turnarounds
CRUMB = 0.02  # of the tool's reach, squared; less new floor than this is not worth the tool
SHORTEST_TRIP = 4  # tool widths; for less, switching the tool off isn't worth it


def polished(context: ShapedContext, trail: np.ndarray) -> np.ndarray:
    shortcutter = WorkShortcutter(
        context.vehicle,
        LONGEST_SHORTCUT * context.turnaround,
        context.job.cancel,
        context.new_counter(),
        context.space.tool,
        context.sample_price,
    )
    return shortcutter.shorten(
        subdivided(trail, POLISH_STEP * context.space.bin_size, POLISH_TURN)[0]
    )


def with_tool(context: ShapedContext, trail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The trail in short moves, as far as the last work, and whether the tool is on for each."""
    trail = subdivided(trail, max(context.reach, 1), STROKE_TURN)[0]
    line, counter = context.space.tool_at(trail), context.new_counter()
    gains = context.cover(counter, line)
    may_work = _in_zone(context, line)
    working = (gains > CRUMB * context.reach**2 * SAMPLES_PER_CELL) & may_work
    along = distances_along(line)
    for first, last in runs(~working):
        is_between_work = first > 0 and last < len(working)
        if is_between_work and along[last] - along[first] < SHORTEST_TRIP * context.width:
            is_inside = may_work[first:last].all() and counter.stays_in_zone(line[first : last + 1])
            working[first:last] = is_inside
    count = np.flatnonzero(working).max(initial=-1) + 1
    return trail[: count + 1], working[:count]


def _in_zone(context: ShapedContext, line: np.ndarray) -> np.ndarray:
    """For each step of the tool, whether either end is over a cell of the job's zone or rooms."""
    zone = context.grid.zone
    if zone is None:
        return np.ones(len(line) - 1, dtype=bool)
    columns, rows = nearest_cell(line).clip(0, np.array(zone.shape[::-1]) - 1).T
    return zone[rows, columns][:-1] | zone[rows, columns][1:]
