"""Figures about a finished path."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._kernels import corners
from ..model.cornering import main_corners
from ..model.geometry import runs, step_lengths, turn_angles
from ..model.path import Path, count_reversals, heading_changes, tool_is_on
from ..model.robot import Robot
from ..model.trajectory import seconds_along
from ..support.threads import side_by_side
from .grid import CoverageGrid
from .left_out import LeftOut, parts_left_out

LEAST_TURN = 0.52  # radians; a smaller change of heading is not counted as a turn


@dataclass(frozen=True)
class RoomMetrics:
    """What a plan, or a mission, does for one room."""

    name: str
    area: float  # all its free floor
    reachable_area: float
    coverage: float  # share of the reachable floor; 0 if none is
    time: float  # spent in it, crossing it included
    left_out: tuple[LeftOut, ...]  # largest first; the strip along the walls is not among them

    @property
    def asked_area(self) -> float:
        """The name that a mission's report has for `reachable_area`."""
        return self.reachable_area

    @property
    def left(self) -> tuple[LeftOut, ...]:
        """The name that a mission's report has for `left_out`."""
        return self.left_out

    @property
    def floor_coverage(self) -> float:
        """The share of `area` that is covered."""
        return min(self.coverage * self.reachable_area / self.area, 1.0) if self.area else 0.0

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"left_out": "; ".join(map(str, self.left_out))}


@dataclass(frozen=True)
class Metrics:
    """Metres, radians, seconds and m². With a zone, areas count only the floor inside it."""

    length: float
    turns: int
    rotation: float
    estimated_time: float  # for path_follower, with nothing in the way
    nodes_expanded: int
    planning_time: float
    coverage: float | None = None  # share of the reachable floor, earlier work included
    overlap: float | None = None  # the area swept again, over the area swept at all
    reachable_area: float | None = None
    missed_area: float | None = None
    unreachable_area: float | None = None  # closed rooms, and the strip along the walls
    target_found: bool | None = None
    floor_coverage: float | None = None  # share of all free floor, in reach or not
    free_area: float | None = None  # all free floor inside any fence, keep-out areas included
    left_out: tuple[LeftOut, ...] = ()  # the largest parts not covered, largest first
    reversals: int | None = None  # changes between forward and reverse, if the robot is not round
    rooms: tuple[RoomMetrics, ...] = ()  # in the order of work, if the settings mention rooms

    def as_dict(self) -> dict[str, Any]:
        """The figures that apply to this plan, as numbers and text. `rooms` is a list of such."""
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        figures["left_out"] = "; ".join(map(str, self.left_out)) or None
        figures["rooms"] = [room.as_dict() for room in self.rooms] or None
        return {name: value for name, value in figures.items() if value is not None}


def describe_coverage(floor_coverage: float, coverage: float) -> str:
    """The share of all floor comes first, because the other is high even if little is in reach."""
    return f"{floor_coverage:.1%} of all free floor, {coverage:.1%} of the floor in reach"


def measure(path: Path, robot: Robot, **others: Any) -> Metrics:
    poses = path.poses
    if not robot.is_round:
        return _measure_with_headings(poses, robot, **others)
    angles = turn_angles(poses)
    length, rotation = float(step_lengths(poses).sum()), float(angles.sum())
    driven, _ = corners(poses[:, :2], np.zeros(len(poses) - 1, np.uint8))
    if not path.working.any():  # a mission drives a route without its small zigzags
        driven = driven[main_corners(driven, robot.safety_margin)]
    return Metrics(
        length=length,
        turns=int((angles > LEAST_TURN).sum()),
        rotation=rotation,
        estimated_time=robot.time_through(driven),
        **others,
    )


def _measure_with_headings(poses: np.ndarray, robot: Robot, **others: Any) -> Metrics:
    """Here a turn is a run of segments that all bend the same way."""
    angles = heading_changes(poses)
    bends = np.vstack([runs(angles > 1e-6), runs(angles < -1e-6)])
    turned = np.r_[0, np.cumsum(np.abs(angles))]
    return Metrics(
        length=float(step_lengths(poses).sum()),
        turns=int((turned[bends[:, 1]] - turned[bends[:, 0]] > LEAST_TURN).sum()),
        rotation=float(turned[-1]),
        estimated_time=float(seconds_along(poses, robot).sum()),
        reversals=count_reversals(poses),
        **others,
    )


def measure_coverage(route: Path, coverage_grid: CoverageGrid) -> dict[str, Any]:
    """Add the route's working steps to the grid, and return the figures of coverage."""
    working = tool_is_on(route.purposes)
    starts, ends = route.poses[:-1][working], route.poses[1:][working]
    tasks = coverage_grid.add, coverage_grid.swath_area
    _, once = side_by_side(lambda task: task(starts, ends), tasks)
    swept = (
        step_lengths(route.poses)[working].sum()
        * coverage_grid.cspace.resolution
        * coverage_grid.tool_width
    )
    return {
        "coverage": coverage_grid.coverage,
        "overlap": float(max(swept / once - 1, 0)) if once else 0.0,
        "reachable_area": coverage_grid.coverable_area,
        "missed_area": coverage_grid.missed_area,
        "unreachable_area": coverage_grid.unreachable_area,
        "floor_coverage": coverage_grid.floor_coverage,
        "free_area": coverage_grid.free_area,
        "left_out": parts_left_out(coverage_grid),
    }
