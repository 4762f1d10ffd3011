"""The one check of a path's safety.

A segment is safe if it keeps the robot's clearance, to a quarter of a cell. A robot that starts
without its clearance has to get away somehow, so a short way out is safe too, as long as it takes
the robot no nearer to an obstacle.
"""

import numpy as np

from ..errors import StartOccupied, StartOutsideMap
from ..model.geometry import distances_along, step_lengths
from .configuration_space import ConfigurationSpace
from .endpoints import Endpoint, is_kept_out, place_robot

# A way out may be this many times as long as the planner's own, plus this many cells.
DETOUR, DETOUR_CELLS = 1.5, 2
SAMPLE_GAP = 0.2  # cells between the points at which a way out is looked at
# A way out runs between cell centres, so it may lose a little clearance, in cells: of what the
# start has, and of the most that it has had since, as when it crosses the middle of a passage.
START_SLACK, SLACK = 0.3, 0.55


def too_near(cspace: ConfigurationSpace, points: np.ndarray) -> np.ndarray:
    """For each segment of a polyline in cells, whether it lacks the clearance."""
    unsafe = np.zeros(len(points) - 1, dtype=bool)
    unsafe[cspace.checker.unsafe_segments(points)] = True
    return unsafe


def unsafe_segments(cspace: ConfigurationSpace, points: np.ndarray) -> np.ndarray:
    """As `too_near`, but a way out from the first point, where the robot stands, is allowed."""
    unsafe = too_near(cspace, points)
    if not unsafe.any():
        return unsafe
    try:
        own_space, first = place_robot(cspace, cspace.frame.to_metres(points[0]))
    except (StartOccupied, StartOutsideMap):
        return unsafe
    if own_space is not cspace:
        unsafe = too_near(own_space, points)
    if first.cramped:
        excused = _way_out(own_space, points, first)
        unsafe[:excused] = False
    return unsafe


def _way_out(cspace: ConfigurationSpace, points: np.ndarray, first: Endpoint) -> int:
    """How many of the first segments are a safe way out; 0 if the path does not lead out."""
    along = distances_along(points)
    length = min(DETOUR * step_lengths(np.array(first.way)).sum() + DETOUR_CELLS, along[-1])
    count = int(np.searchsorted(along, length))  # the segments that begin within that length
    marks = np.union1d(np.append(np.arange(0, length, SAMPLE_GAP), length), along[:count])
    samples = np.column_stack([np.interp(marks, along, axis) for axis in points.T])

    is_tight = too_near(cspace, samples)
    if is_tight.all():
        return 0
    body = (cspace.without_keepout if is_kept_out(cspace, points[0]) else cspace).body_checker
    clearances = np.array([body.clearance_at(x, y) for x, y in samples])
    enough = min(max(clearances[0], cspace.radius), cspace.body_clearance)
    loses = clearances < np.minimum(np.maximum.accumulate(clearances), enough) - SLACK
    loses |= clearances < min(clearances[0], enough) - START_SLACK
    for index in np.flatnonzero(is_tight):
        if loses[index + 1] or not body.is_clear(samples[index], samples[index + 1], 0):
            return 0
    # The last of those segments may run on, and from there it needs the whole clearance.
    runs_on = along[count] > length
    if runs_on and too_near(cspace, np.array([samples[-1], points[count]]))[0]:
        return count - 1
    return count
