"""The floor that the tool of a shaped robot can reach."""

import itertools
import math

import numpy as np

from .._kernels import Cancel, tool_places, ways_to_room
from ..errors import StartOccupied
from ..search.query import stop_if_cancelled
from .ends import MOST_NODES, Ends
from .space import BodySpace

HEADING_STEP = math.tau / 32  # between the headings that `tool_places` has


def tool_region(space: BodySpace, starts: Ends, cancel: Cancel) -> np.ndarray:
    """The cells that the tool's centre can be over, if the body is slid and turned from a start.

    No robot slides, so this is an upper bound. One that may reverse can come as near to it as it
    likes, given time. One that may not has to stay out of dead ends.
    """
    body = space.checker(space.margin)
    seeds = _on_lattice(starts.poses)
    if not body.fitting(seeds).any():  # the start is too tight for a pose on a cell's centre
        roomy = space.checker(space.margin + 1)
        vehicle, bins = space.vehicle(space.margin), space.bin_size
        ways = ways_to_room(
            vehicle, roomy, starts.poses, 1, bins, 1, math.inf, 8, MOST_NODES, cancel
        )
        seeds = _on_lattice(np.array([starts.poses[0], *(way[-1] for way in ways)]))
    region = tool_places(body, seeds, space.tool, cancel) & (space.cspace.field > 0)
    stop_if_cancelled(cancel)
    if not region.any():
        raise StartOccupied(
            "the robot can't bring its tool over any floor from the start; move it, or check "
            "footprint, tool_offset_x and tool_offset_y"
        )
    return region


def _on_lattice(poses: np.ndarray) -> np.ndarray:
    """The eight poses round each one that are on a cell's centre, and at one of the headings."""
    steps = np.array([1, 1, HEADING_STEP])
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    return ((np.floor(poses / steps)[:, None] + corners) * steps).reshape(-1, 3)
