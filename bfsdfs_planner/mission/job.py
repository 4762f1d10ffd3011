"""One mission's work: what was asked, what is left of it, and how to plan each next course."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from .._kernels import Cancel
from ..coverage.grid import MISSED, CoverageGrid
from ..model.geometry import XY, Point, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap
from ..planning.planner import Planner
from ..planning.request import Request
from .course import Course, rejoined, travel

POSE_SPACING = 0.05  # metres at most, as controllers need
STAND_OFF = 0.1  # metres between the robot and a target that it drives up to


@dataclass
class Job:
    """All that is saved, together with the floor covered. The methods that plan take a while."""

    request: Request
    course: Course
    home: tuple[float, ...]
    end: tuple[float, ...] | None  # where the robot has to finish
    skipped: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # work that was blocked
    returns: int = 0  # how often it has gone back for that
    coverage_grid: CoverageGrid | None = None  # of a coverage job

    @staticmethod
    def begin(request: Request, planner: Planner, pose: Point, cancel: Cancel) -> "Job":
        spacing = min(planner.grid_map.resolution, POSE_SPACING)
        request = replace(request, settings=replace(request.settings, pose_spacing=spacing))
        plan = request.answer(planner, pose, cancel)
        has_end = request.goal or request.settings.return_to_start
        end = tuple(plan.poses[-1].tolist()) if has_end else None
        job = Job(request, Course(plan.poses, plan.working), tuple(pose), end)
        if request.is_coverage:
            job.coverage_grid = planner.coverage_grid(pose, zone=request.zone, cancel=cancel)
        return job

    def rejoin(self, planner: Planner, pose: Point, cancel: Cancel) -> "Job":
        course, left_out = rejoined(self.course.rest(), planner, pose, cancel)
        return replace(self, course=course, skipped=np.vstack([self.skipped, left_out]))

    def go_back(self, planner: Planner, pose: Point, cancel: Cancel) -> "Job":
        """Sweep what can now be reached of the floor that was skipped."""
        assert self.coverage_grid
        covered = self.coverage_grid.covered_grid()
        done = np.where(self._near_skipped(covered), covered.cells, OCCUPIED)
        settings = replace(planner.settings, algorithm="sweep", return_to_start=False)
        plan = planner.with_settings(settings).cover(
            pose, zone=self.request.zone, cancel=cancel,
            covered=GridMap(done, covered.resolution, covered.origin),
        )  # fmt: skip
        return replace(self, course=Course(plan.poses, plan.working), returns=self.returns + 1)

    def go_to(self, goal: Point, planner: Planner, pose: Point, cancel: Cancel) -> "Job":
        course = travel(planner, pose, goal, cancel)
        return replace(self, course=course, end=tuple(course.poses[-1].tolist()))

    def go_up_to(self, target: XY, planner: Planner, pose: Point, cancel: Cancel) -> "Job":
        """End as near to the target as leaves a gap, and face it."""
        settings = planner.settings
        gap = settings.robot_radius + STAND_OFF
        reaching = replace(settings, goal_tolerance=gap + settings.sensing_reach + 0.5)
        poses = travel(planner.with_settings(reaching), pose, target, cancel).poses
        too_near = np.hypot(*(poses[:, :2] - target).T) < gap
        poses = poses[: max(int(np.r_[too_near, True].argmax()), 1)].copy()
        poses[-1, 2] = np.arctan2(*(target - poses[-1, :2])[::-1])
        course = Course(poses, np.zeros(len(poses) - 1, dtype=bool))
        return replace(self, course=course, end=tuple(poses[-1].tolist()))

    def skipped_area(self) -> float:
        """The floor that was skipped and is still not covered, in m²."""
        if not self.coverage_grid or not len(self.skipped):
            return 0.0
        uncovered = self.coverage_grid.uncovered_grid()
        missed = self._near_skipped(uncovered) & (uncovered.cells == MISSED)
        return float(missed.sum() * uncovered.resolution**2)

    def _near_skipped(self, grid: GridMap) -> np.ndarray:
        near = np.zeros(grid.cells.shape, dtype=bool)
        near[cells_under(grid, self.skipped)] = True
        return ndimage.maximum_filter(
            near, int(self.request.settings.tool_width / grid.resolution) + 3
        )


def cells_under(grid: GridMap, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of those points that are on the grid."""
    cells = nearest_cell(grid.frame.to_cells(points))[:, ::-1]
    rows, columns = cells[((cells >= 0) & (cells < grid.cells.shape)).all(axis=1)].T
    return rows, columns
