"""Picks the next viewpoint, and remembers the looks that showed nothing."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._kernels import nearest_within
from ..model.geometry import XY, Point, nearest_cell, wrap
from ..model.gridmap import UNKNOWN, GridMap
from ..model.robot import Robot
from ..support.threads import Mutable
from .choice import best_rate, first_of_tour
from .known_space import KnownSpace, known_area
from .look import whole_cell_pairs
from .searched import Searched
from .viewpoints import (
    FLOOR_SPACING,
    Visibility,
    floor_visibility,
    frontier_visibility,
    outermost_viewpoints,
    viewpoints,
)

# Large gains are gone for first, from places far apart. Then come the crannies.
# Each stage has the metres between places, and the least m² that a place must show.
STAGES = ((0.6, 0.5), (0.6, 0.1), (0.2, 0.02))
ROUGH_STAGES = ((0.6, 1.5),)  # before a sweep, which will pass by the crannies anyway
SEARCH_STAGES = ((0.6, 0.1), (0.2, 0.02))
LAST_SPACING = 0.2  # metres between the places from which single cells are looked for
AIMING_ERROR = math.radians(10)  # so much of each side of a scanner's sector is not counted on
SAME_FRONTIER, SAME_FLOOR = 0.25, 0.08  # metres between a target and one that was missed
NEW_AREA = 6.0  # m² that the map must gain for the choice to be made again
SEEN_ENOUGH = 0.35  # the share of a goal's area that may be left for it to be dropped


@dataclass(frozen=True, eq=False)
class Goal:
    """A place, and the targets that it is to show. All are in metres, and outlast the map."""

    place: XY
    targets: np.ndarray
    areas: np.ndarray
    is_frontier: np.ndarray
    known_area: float  # of the map on which it was chosen

    def with_targets(self, kept: np.ndarray) -> "Goal":
        targets, areas, is_frontier = self.targets[kept], self.areas[kept], self.is_frontier[kept]
        return replace(self, targets=targets, areas=areas, is_frontier=is_frontier)

    def within_sector(self, width: float) -> tuple["Goal", float]:
        """For a scanner that sees so many radians: what one bearing shows, and that bearing."""
        dx, dy = (self.targets - self.place).T
        bearings = np.arctan2(dy, dx)
        bearing = float(bearings[self.areas.argmax()])
        half_width = max(width / 2 - AIMING_ERROR, 0)
        return self.with_targets(np.abs(wrap(bearings - bearing)) <= half_width), bearing

    def missed_floor(self, space: KnownSpace, searched: Searched) -> np.ndarray:
        """Which targets are floor that is still unsearched, though nothing known hides them."""
        missed = np.flatnonzero(~self.is_frontier & ~searched.holds(self.targets))
        cells = nearest_cell(space.frame.to_cells(self.targets[missed]))
        eye = nearest_cell(space.frame.to_cells([self.place]))
        _, in_view = whole_cell_pairs(space, eye, cells, math.inf)
        return np.isin(np.arange(len(self.targets)), missed[in_view])

    def is_outdated(self, grid_map: GridMap, searched: Searched | None) -> bool:
        """Whether the robot has seen it on the way, or has learnt enough to choose better."""
        is_open = _values_at(grid_map, self.targets) == UNKNOWN
        if searched:
            is_open = np.where(self.is_frontier, is_open, ~searched.holds(self.targets))
        if self.areas[is_open].sum() <= SEEN_ENOUGH * self.areas.sum():
            return True
        return known_area(grid_map) > self.known_area + NEW_AREA


class Explorer(Mutable):
    """With `searched`, the known floor is to be seen too, and as much as possible early on."""

    def __init__(
        self, robot: Robot, zones: list[np.ndarray], searched: Searched | None = None
    ) -> None:
        self._robot, self._zones, self.searched = robot, zones, searched
        self.near_limit = 0.0  # metres from the robot's centre, within which it can't see a target
        self._missed_once, self._missed_twice = np.empty((0, 2)), np.empty((0, 2))

    def next_goal(
        self, space: KnownSpace, pose: Point, scan_range: float, is_thorough: bool = True
    ) -> Goal | None:
        """None if nothing is left to see. With a `scan_range` of 0, frontiers are ignored."""
        frontier, floor = space.frontier, np.zeros_like(space.free)
        if not scan_range:
            frontier = floor
        if self.searched:
            floor = space.joined & ~self.searched.cells_of(space)
        way_to_zone = False
        if self._zones:
            inside = space.inside(self._zones)
            way_to_zone = not (inside & space.reachable).any()
            frontier, floor = frontier & (inside | way_to_zone), floor & inside

        by_spacing: dict[float, tuple[Visibility, np.ndarray]] = {}
        stages = SEARCH_STAGES if self.searched else STAGES
        for spacing, least_gain in stages if is_thorough else ROUGH_STAGES:
            if spacing not in by_spacing:
                places = viewpoints(space, spacing)
                visibility = self._visibility(space, places, frontier, floor, scan_range)
                by_spacing[spacing] = visibility, self._costs(space, places, pose)
            visibility, costs = by_spacing[spacing]
            if way_to_zone:
                choice = self._toward_zone(space, visibility, costs, least_gain)
            elif self.searched:
                choice = best_rate(visibility, costs, least_gain)
            else:
                choice = first_of_tour(space, visibility, costs, least_gain)
            if choice is not None:
                return _goal(space, visibility, choice)
        return self._last_cells(space, floor, pose) if floor.any() else None

    def give_up(self, points: np.ndarray) -> None:
        """No look is to be spent on the floor at these points."""
        is_new = nearest_within(points, self._missed_twice, SAME_FLOOR / 2) < 0
        self._missed_twice = np.vstack([self._missed_twice, points[is_new]])

    def note_look(self, goal: Goal) -> None:
        """The robot has done what it can for a goal. A target that is still open was missed."""
        is_again = self._misses(goal.targets, goal.is_frontier) > 0
        self._missed_twice = np.vstack([self._missed_twice, goal.targets[is_again]])
        self._missed_once = np.vstack([self._missed_once, goal.targets[~is_again]])

    def _last_cells(self, space: KnownSpace, floor: np.ndarray, pose: Point) -> Goal | None:
        """A target that can't be seen may stand for cells that can. So at last each cell is one."""
        assert self.searched
        places = np.vstack(
            [viewpoints(space, LAST_SPACING), outermost_viewpoints(space, LAST_SPACING)]
        )
        visibility = floor_visibility(space, places, floor, self.searched.sure_range, spacing=0)
        visibility = self._usable(space, visibility)
        costs = self._costs(space, places, pose)
        choice = first_of_tour(space, visibility, costs, least_gain=space.resolution**2 / 2)
        return None if choice is None else _goal(space, visibility, choice)

    def _visibility(
        self,
        space: KnownSpace,
        places: np.ndarray,
        frontier: np.ndarray,
        floor: np.ndarray,
        scan_range: float,
    ) -> Visibility:
        visibility = frontier_visibility(space, places, frontier, scan_range)
        if self.searched:
            reach = self.searched.sure_range
            visibility = visibility.with_more(
                floor_visibility(space, places, floor, reach, FLOOR_SPACING)
            )
        return self._usable(space, visibility)

    def _usable(self, space: KnownSpace, visibility: Visibility) -> Visibility:
        misses = self._misses(space.frame.to_metres(visibility.targets), visibility.is_frontier)
        visibility = visibility.beyond(self.near_limit, space.resolution)
        return visibility.after_misses(misses, space.resolution)

    def _misses(self, targets: np.ndarray, is_frontier: np.ndarray) -> np.ndarray:
        """How many looks have failed to show each target."""
        misses = np.zeros(len(targets), dtype=int)
        for count, missed in enumerate((self._missed_once, self._missed_twice), start=1):
            for kind, radius in ((is_frontier, SAME_FRONTIER), (~is_frontier, SAME_FLOOR)):
                misses[kind & (nearest_within(targets, missed, radius) >= 0)] = count
        return misses

    def _costs(self, space: KnownSpace, places: np.ndarray, pose: Point) -> np.ndarray:
        """The metres to each place. Turning counts too, which keeps the robot from dithering."""
        costs = space.distances(space.start, places)
        if len(pose) < 3:
            return costs
        dx, dy = (space.frame.to_metres(places) - pose[:2]).T
        return costs + self._robot.turn_cost * np.abs(wrap(np.arctan2(dy, dx) - pose[2]))

    def _toward_zone(
        self, space: KnownSpace, visibility: Visibility, costs: np.ndarray, least_gain: float
    ) -> int | None:
        is_worth = visibility.gains(visibility.areas) >= least_gain
        places = space.frame.to_metres(visibility.places)
        gaps = np.min([np.hypot(*(places - zone.mean(axis=0)).T) for zone in self._zones], axis=0)
        return (
            int(np.where(is_worth, costs + 2 * gaps, math.inf).argmin()) if is_worth.any() else None
        )


def _goal(space: KnownSpace, visibility: Visibility, place: int) -> Goal:
    x, y = space.frame.to_metres(visibility.places[place]).tolist()
    seen = visibility.seen_from(place)
    targets = space.frame.to_metres(visibility.targets[seen])
    return Goal(
        (x, y), targets, visibility.areas[seen], visibility.is_frontier[seen], space.known_area
    )


def _values_at(grid_map: GridMap, points: np.ndarray) -> np.ndarray:
    cells = nearest_cell(grid_map.frame.to_cells(points))[:, ::-1]
    rows, columns = cells.clip(0, np.array(grid_map.cells.shape) - 1).T
    is_on_map = (rows == cells[:, 0]) & (columns == cells[:, 1])
    return np.where(is_on_map, grid_map.cells[rows, columns], UNKNOWN)
