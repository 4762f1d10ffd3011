"""What `Planner` does for a robot that is not round: its routes, and the check of its paths."""

import math
import time
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import Cancel
from ..cspace.configuration_space import ConfigurationSpace
from ..errors import AlgorithmError, GoalOccupied, InvalidInput, NoValidPath, TimedOut
from ..model.geometry import Point, checked_points, describe, wrap
from ..model.gridmap import GridMap
from ..model.path import Purpose
from ..model.search_tree import SearchTree
from ..settings import Settings
from ..shaped.creep import creep_toward
from ..shaped.ends import Ends, goal_choices, place_body
from ..shaped.hybrid_astar import Found, HybridAStar
from ..shaped.safety import undrivable_segments, unsafe_segments
from ..shaped.space import BodySpace
from ..shaped.trails import chained, moves_of, subdivided
from .plan import Plan

POSE_TURN = 0.1  # radians; the most that the heading changes from one pose to the next
ARC_SPACING = 1.0  # cells between the poses of an arc, at most


class BodySpaces:
    """Keeps the last few maps that were prepared for a body."""

    KEPT = 2  # the map as it is, and in finer cells for a narrow tool

    def __init__(self, keepout: GridMap | None) -> None:
        self._keepout = keepout
        self._spaces: dict[tuple, BodySpace] = {}

    def get(self, cspace: ConfigurationSpace, settings: Settings) -> BodySpace:
        key = (cspace, settings.robot, settings.wall_cost)
        space = self._spaces.get(key)
        if space is None:
            space = BodySpace(cspace, settings, self._keepout)
            self._spaces = dict([*self._spaces.items(), (key, space)][-self.KEPT :])
        return space


def plan_route(
    space: BodySpace, settings: Settings, start: Point, goal: Point, trace: bool, cancel: Cancel
) -> Plan:
    began = time.perf_counter()
    own_space, starts = place_body(space, start, goal, cancel)
    finder = HybridAStar(own_space, cancel, weighted=True)
    choices = goal_choices(own_space, goal, start, settings.goal_tolerance)
    creep = creep_toward(own_space, start, goal, settings.goal_tolerance)
    lead_out, trail = _route_or_creep(finder, starts, choices, goal, creep)
    # Where no heading was asked for, a turn on the spot at that end serves nothing.
    moving = np.flatnonzero(moves_of(trail)[0])
    if len(goal) == 2:
        trail = trail[: moving.max(initial=-1) + 2]
    if len(start) == 2 and len(lead_out) == 1 and len(moving):
        lead_out, trail = trail[moving[:1]], trail[moving[0] :]

    purposes = np.repeat([Purpose.LEAD_OUT, Purpose.TRAVEL], [len(lead_out) - 1, len(trail) - 1])
    poses, purposes = checked_poses(
        space, settings, chained([lead_out, trail]), purposes, start, goal
    )
    tree = _search_tree(finder) if trace else None
    figures = {"nodes_expanded": finder.expanded, "planning_time": time.perf_counter() - began}
    return Plan(poses, purposes, settings, figures, tree=tree)


def unsafe_poses(space: BodySpace, poses: ArrayLike, ends_cramped: bool) -> np.ndarray:
    """As `Planner.unsafe_segments`."""
    checked_points(poses)
    if np.shape(poses)[1] != 3:
        raise InvalidInput("for a robot that is not round, poses must be rows of x, y, yaw")
    cells = space.to_cells(poses).clip(-1e8, 1e8)
    unsafe = unsafe_segments(space, cells)
    if ends_cramped and unsafe.any():
        unsafe &= unsafe_segments(space, cells[::-1], way=-1)[::-1]
    return unsafe


def route_to_any(
    finder: HybridAStar, starts: Ends, choices: Iterable[Ends], goal: Point
) -> tuple[Found, Ends]:
    """The trail to the first choice of goals that can be reached, and that choice."""
    for goals in choices:
        if found := finder.route(starts, goals):
            return found, goals
    facing = f", facing {goal[2]:.3g} rad" if len(goal) == 3 else ""
    raise NoValidPath(f"no way that the robot can drive leads to the goal {describe(goal)}{facing}")


def checked_poses(
    space: BodySpace,
    settings: Settings,
    trail: np.ndarray,
    purposes: np.ndarray,
    start: Point,
    goal: Point | None,
) -> tuple[np.ndarray, np.ndarray]:
    """A trail as checked poses in metres, whose ends are free of the round trip's rounding."""
    spacing = settings.pose_spacing / space.resolution or 1
    cells, parts = subdivided(trail, spacing, POSE_TURN, ARC_SPACING)
    poses, purposes = space.to_metres(cells), purposes.astype(np.uint8).repeat(parts)
    if goal is not None and math.dist(poses[-1, :2], goal[:2]) < 1e-5 * space.resolution:
        poses[-1, :2] = goal[:2]
    if goal is not None and len(goal) == 3 and abs(wrap(poses[-1, 2] - goal[2])) < 1e-6:
        poses[-1, 2] = goal[2]
    poses[0, : len(start)] = start

    ends_cramped = bool((purposes[-1:] == Purpose.LEAD_OUT).any())
    faults = unsafe_poses(space, poses, ends_cramped) | undrivable_segments(poses, settings.robot)
    if faults.any():
        raise AlgorithmError(
            f"the algorithm {settings.algorithm!r} returned a step at "
            f"{describe(poses[faults.argmax()])} that is unsafe, or that the robot can't drive"
        )
    return poses, purposes


def _route_or_creep(
    finder: HybridAStar,
    starts: Ends,
    choices: Iterable[Ends],
    goal: Point,
    creep: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The way out and the trail. Any creep is taken unless the goal itself needs no loop."""
    try:
        found, _ = route_to_any(finder, starts, choices, goal)
    except (NoValidPath, GoalOccupied, TimedOut):
        if creep is None:
            raise
        return creep[:1], creep
    lead_out = starts.way(found.start)
    turned = np.abs(moves_of(chained([lead_out, found.trail]))[1]).sum()
    if creep is not None and turned > math.pi:
        return creep[:1], creep
    return lead_out, found.trail


def _search_tree(finder: HybridAStar) -> SearchTree | None:
    """The tree that grew from the start."""
    if finder.last_search is None:
        return None
    space = finder.space
    poses, parents = finder.last_search.forward.explored()
    points = space.cspace.frame.to_metres(poses[:, :2])
    size = 2 * space.bin_size * space.resolution
    return SearchTree(points, parents, size, np.empty((0, 2)), np.empty(0, dtype=int))
