"""The planner's answer for `explore`: the way to the first place to look from.

Where to go after that depends on what is seen there, so a mission chooses as it goes.
"""

from dataclasses import replace

import numpy as np

from .._kernels import Cancel
from ..exploration.explorer import Explorer
from ..exploration.known_space import KnownSpace, is_initial_slam_map, without_guesses
from ..exploration.searched import Searched
from ..model.geometry import Point
from ..model.zones import Zone, checked_zones
from .plan import Plan
from .planner import Planner

SCAN_RANGE = 3.5  # metres, as on a TurtleBot 3; a mission knows the real scanner's


def first_look(planner: Planner, start: Point, zone: Zone | None, cancel: Cancel | None) -> Plan:
    """A plan of one pose if there is nothing to see, or no room yet to drive."""
    settings = planner.settings
    known = without_guesses(planner.grid_map, settings.occupied_threshold)
    planner = planner.with_map(known, keepout=planner.keepout).with_settings(
        replace(settings, algorithm=settings.default_search, smooth=True, allow_unknown=False)
    )
    goal = None
    if not is_initial_slam_map(known):
        searched = Searched(settings.sensing_range) if settings.sensing_range else None
        space = KnownSpace(planner.cspace, start)
        if searched:
            searched.update(space, (start[0], start[1]))
        explorer = Explorer(settings.robot, checked_zones(zone) if zone else [], searched)
        goal = explorer.next_goal(space, start, SCAN_RANGE)
    if goal:
        return replace(planner.plan(start, goal.place, cancel=cancel), settings=settings)
    figures = {"nodes_expanded": 0, "planning_time": 0.0}
    return Plan(np.array([[*start, 0.0][:3]]), np.zeros(0, dtype=np.uint8), settings, figures)
