"""The plans of a whole team, or its true tracks, with the figures of all of them together."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..coverage.grid import CoverageGrid, count_all_samples
from ..coverage.left_out import LeftOut, parts_left_out
from ..model.geometry import nearest_cell, step_lengths, wrap
from ..model.gridmap import GridMap
from ..model.path import Path
from ..planning.plan import Plan
from .share import Share

OWN_FIGURES = ("nodes_expanded", "planning_time", "overlap", "target_found")


@dataclass(frozen=True)
class TeamMetrics:
    """Metres, seconds and m², of all robots together. The names are those of `Metrics`."""

    length: float
    estimated_time: float  # of the slowest robot
    robot_times: tuple[float, ...]
    planning_time: float = 0.0
    coverage: float | None = None  # share of the floor that any of the robots can reach
    floor_coverage: float | None = None
    reachable_area: float | None = None
    missed_area: float | None = None
    unreachable_area: float | None = None
    free_area: float | None = None
    left_out: tuple[LeftOut, ...] = ()
    target_found: bool | None = None

    def as_dict(self) -> dict[str, Any]:
        figures = vars(self) | {"left_out": "; ".join(map(str, self.left_out)) or None}
        return {name: value for name, value in figures.items() if value is not None}


@dataclass(frozen=True, eq=False)
class TeamPlan:
    """A plan for each robot. Its figures of coverage are those of its share, if it has one."""

    plans: tuple[Plan, ...]
    times: tuple[np.ndarray, ...]  # for each robot, the second at which it is at each pose
    shares: tuple[Share, ...]
    metrics: TeamMetrics
    covered: GridMap | None = None  # these two are as in a Plan
    uncovered: GridMap | None = None

    @staticmethod
    def of(
        plans: Sequence[Plan],
        floor: CoverageGrid | None,
        *,
        shares: Sequence[Share] | None = None,
        times: np.ndarray | None = None,
    ) -> "TeamPlan":
        """Measure some plans together, on a copy of any floor. Tracks have true `times`."""
        shares, figures = shares or [Share()] * len(plans), {}
        if times is None:
            all_times = [seconds_at_poses(plan) for plan in plans]
            robot_times = [plan.metrics.estimated_time for plan in plans]
        else:
            all_times = [times] * len(plans)
            robot_times = [float(times[_last_move(plan)]) for plan in plans]
        length = sum(plan.length for plan in plans)

        if floor is not None:
            floor = _covered_by(plans, floor)
            plans = [
                _for_share(plan, share, floor) for plan, share in zip(plans, shares, strict=True)
            ]
            figures = _coverage_figures(floor)
        metrics = TeamMetrics(length, max(robot_times), tuple(robot_times), **figures)
        grids = (floor.covered_grid(), floor.uncovered_grid()) if floor else ()
        return TeamPlan(tuple(plans), tuple(all_times), tuple(shares), metrics, *grids)


def seconds_at_poses(plan: Plan) -> np.ndarray:
    """About when the robot is at each pose of its plan."""
    turns = np.abs(wrap(np.diff(plan.poses[:, 2])))
    seconds = np.r_[0, np.cumsum(plan.settings.robot.driving_time(step_lengths(plan.poses), turns))]
    return seconds * plan.metrics.estimated_time / (seconds[-1] or 1.0)


def _last_move(track: Plan) -> int:
    """The pose at which a track comes to rest."""
    return int(np.flatnonzero(step_lengths(track.poses) > 1e-4).max(initial=-1)) + 1


def _covered_by(plans: Sequence[Plan], floor: CoverageGrid) -> CoverageGrid:
    floor, frame = copy.copy(floor), floor.cspace.frame
    floor.missing = floor.missing.copy()
    for plan in (plan for plan in plans if plan.working.any()):
        robot = plan.settings.robot
        line = Path(frame.to_cells(robot.tool_at(plan.poses)), plan.purposes).corners()
        starts, ends = line.poses[:-1][line.working], line.poses[1:][line.working]
        floor.clear_along(floor.missing, starts, ends, robot.tool_width / 2 / frame.resolution)
    floor.missed_area = floor.area(count_all_samples(floor.missing))
    return floor


def _coverage_figures(floor: CoverageGrid) -> dict[str, Any]:
    return {
        "coverage": floor.coverage,
        "floor_coverage": floor.floor_coverage,
        "reachable_area": floor.coverable_area,
        "missed_area": floor.missed_area,
        "unreachable_area": floor.unreachable_area,
        "free_area": floor.free_area,
        "left_out": parts_left_out(floor),
    }


def _for_share(plan: Plan, share: Share, floor: CoverageGrid) -> Plan:
    """The planner's own figures count the others' floor round the share as covered."""
    figures = {name: plan.figures[name] for name in OWN_FIGURES if name in plan.figures}
    if share:
        left, low = nearest_cell(floor.cspace.frame.to_cells(share.frame.to_metres((0, 0))))
        box, cells = np.s_[low : low + share.rows, left : left + share.columns], share.cells
        reachable = floor.area(count_all_samples(floor.coverable[box][cells]))
        missed = floor.area(count_all_samples(floor.missing[box][cells]))
        figures |= {"reachable_area": reachable, "missed_area": missed}
        figures["coverage"] = 1 - missed / reachable
    return Plan(plan.poses, plan.purposes, plan.settings, figures)
