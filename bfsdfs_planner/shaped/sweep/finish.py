"""Stage 4: take the shortcuts that pay, say where the tool is on, and end in a good place."""

import math

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, WorkShortcutter
from ...model.geometry import distances_along, nearest_cell, runs
from ...model.path import subdivided
from .context import STROKE_TURN, ShapedContext

POLISH_STEP, POLISH_TURN = 4, math.pi / 4  # search bins and radians between a shortcut's ends
LONGEST_SHORTCUT = 2  # turnarounds
MIN_NEW_AREA = 0.02  # of the tool's reach, squared; less new floor than this is not worth the tool
SHORTEST_TRIP = 4  # tool widths; for less, switching the tool off isn't worth it
MOST_TARGETS = 100  # early poses of the trail, to one of which the robot must be able to return
FIRST_BACK = 4  # moves by which it backs out at first; each further try doubles that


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
    """The trail in short moves, and whether the tool is on for each."""
    trail = subdivided(trail, max(context.reach, 1), STROKE_TURN)[0]
    line, counter = context.space.tool_at(trail), context.new_counter()
    gains = context.cover(counter, line)
    may_work = context.grid.touches_zone(line)
    working = (gains > MIN_NEW_AREA * context.reach**2 * SAMPLES_PER_CELL) & may_work
    along = distances_along(line)
    for first, last in runs(~working):
        is_between_work = first > 0 and last < len(working)
        if is_between_work and along[last] - along[first] < SHORTEST_TRIP * context.width:
            is_inside = may_work[first:last].all() and counter.stays_in_zone(line[first : last + 1])
            working[first:last] = is_inside
    return trail, working


def ended(
    context: ShapedContext, trail: np.ndarray, working: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The trail as far as the last work, and from there to a pose that a search can get away from.

    A sweep works its way into tighter places than a search finds the way out of. From those, the
    robot backs out as it came. One that may not reverse drives on to the end of its tour.
    """
    last = int(np.flatnonzero(working).max(initial=-1)) + 1
    early = _in_the_open(context, trail[: last // 4 + 1])
    if not last or context.can_get_to(early, trail[last]):
        return trail[: last + 1], working[:last]
    if not context.vehicle.may_reverse:
        return trail, working
    back = min(FIRST_BACK, last)
    while back < last and not context.can_get_to(early, trail[last - back]):
        back = min(2 * back, last)
    way_out = trail[last - back : last][::-1]
    return np.vstack([trail[: last + 1], way_out]), np.pad(working[:last], (0, back))


def _in_the_open(context: ShapedContext, poses: np.ndarray) -> np.ndarray:
    """Some of the poses that have most room. The others may lie in a tight place themselves."""
    columns, rows = nearest_cell(context.space.core_at(poses)).T
    room = context.space.field[rows, columns]
    roomy = poses[room >= np.percentile(room, 90)]
    return roomy[:: len(roomy) // MOST_TARGETS + 1]
