"""Stage 4: take the shortcuts that pay, say where the tool is on, and end in a good place."""

import math

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, WorkShortcutter
from ...coverage.sweep.finish import with_tool
from ...model.geometry import nearest_cell
from ...model.path import Path, chained, subdivided
from .context import STROKE_TURN, ShapedContext

POLISH_STEP, POLISH_TURN = 3, math.pi / 5  # search bins and radians between a shortcut's ends
LONGEST_SHORTCUT = 2  # turnarounds
MIN_NEW_AREA = 0.02  # of the tool's reach, squared; less new floor than this is not worth the tool
MOST_TARGETS = 100  # early poses of the path, to one of which the robot must be able to return
FIRST_BACK, LONGEST_BACK = 4, 64  # moves by which it backs out


def polished(context: ShapedContext, poses: np.ndarray) -> np.ndarray:
    shortcutter = WorkShortcutter(
        context.vehicle,
        LONGEST_SHORTCUT * context.turnaround,
        context.job.cancel,
        context.new_counter(),
        context.space.tool,
        context.sample_price,
    )
    return shortcutter.shorten(
        subdivided(poses, POLISH_STEP * context.space.bin_size, POLISH_TURN)[0]
    )


def with_tool_on(context: ShapedContext, poses: np.ndarray) -> Path:
    """The path in short moves, with the tool on for those that cover new floor."""
    poses = subdivided(poses, max(context.reach, 1), STROKE_TURN)[0]
    line, counter = context.space.tool_at(poses), context.exact_counter()
    is_useful = context.cover(counter, line) > MIN_NEW_AREA * context.reach**2 * SAMPLES_PER_CELL
    may_work = context.coverage_grid.touches_zone(line)
    return Path(poses, with_tool(context, counter, line, is_useful & may_work).purposes * may_work)


def ending_in_the_open(context: ShapedContext, path: Path) -> Path:
    """The path as far as the last work, and from there to a pose that a search can get away from.

    A sweep works its way into tighter places than a search finds the way out of. From those, the
    robot backs out as it came; if the tight place is a door that it has long passed, it first
    takes a short way there. One that may not reverse drives on to the end of its tour.
    """
    poses, last = path.poses, int(np.flatnonzero(path.working).max(initial=-1)) + 1
    early = _in_the_open(context, poses[: last // 4 + 1])
    if not last or context.can_get_to(early, poses[last]):
        return path.part(0, last)
    if not context.vehicle.may_reverse:
        return path
    inside, outside = _tight_place(context, poses[: last + 1], early)
    way_back = poses[outside : last + 1][::-1]
    if inside < last and (found := context.way_to(poses[inside : inside + 1], poses[last])):
        shorter = chained([found.poses, poses[outside : inside + 1][::-1]])
        way_back = min(way_back, shorter, key=context.vehicle.cost)
    return Path.chain([path.part(0, last), Path.through(way_back)])


def _tight_place(context: ShapedContext, poses: np.ndarray, early: np.ndarray) -> tuple[int, int]:
    """A pose from which no search gets to the early ones, and one just before from which it does.

    The last pose is of the first kind. The steps back from there double, and then they halve.
    """
    inside, back = len(poses) - 1, FIRST_BACK
    outside = max(inside - back, 0)
    while outside and not context.can_get_to(early, poses[outside]):
        inside, back = outside, 2 * back
        outside = max(inside - back, 0)
    while inside - outside > LONGEST_BACK:
        middle = (inside + outside) // 2
        if context.can_get_to(early, poses[middle]):
            outside = middle
        else:
            inside = middle
    return inside, outside


def _in_the_open(context: ShapedContext, poses: np.ndarray) -> np.ndarray:
    """Some of the poses that have most room. The others may lie in a tight place themselves."""
    columns, rows = nearest_cell(context.space.core_at(poses)).T
    room = context.space.field[rows, columns]
    roomy = poses[room >= np.percentile(room, 90)]
    return roomy[:: len(roomy) // MOST_TARGETS + 1]
