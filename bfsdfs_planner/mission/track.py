"""What the robot's pose says: the floor that it really covered, and whether it moves at all."""

import math

from ..coverage.grid import CoverageGrid
from ..model.geometry import Pose, wrap
from ..settings import Settings

STRIDE = 0.1  # metres; shorter steps would let noise in the pose widen the swath
TURN = 0.3  # radians; a step also ends here, so that corners aren't cut
JUMP = 0.5  # metres between two poses that mean a relocation, not driving


class Track:
    def __init__(self) -> None:
        self._since: Pose | None = None  # where the step under way began

    def add(self, coverage_grid: CoverageGrid, pose: Pose | None, tool_on: bool) -> None:
        since = self._since
        if since and pose:
            if tool_on and not _differ(since, pose):
                return
            if math.dist(since[:2], pose[:2]) < JUMP:
                start, end = coverage_grid.cspace.frame.to_cells([[since[:2]], [pose[:2]]])
                coverage_grid.add(start, end)
        self._since = pose if tool_on else None


class MotionWatch:
    """Notices a robot that is told to drive but stays put, as against a step the scan can't see."""

    def __init__(self, settings: Settings) -> None:
        self._limit = max(10.0, 5 * STRIDE / settings.max_speed, 5 * TURN / settings.max_turn_rate)
        self._last: tuple[float, Pose] | None = None

    def is_stuck(self, now: float, pose: Pose, is_driving: bool) -> bool:
        if not (self._last and is_driving) or now < self._last[0] or _differ(self._last[1], pose):
            self._last = (now, pose)
        return now - self._last[0] > self._limit


def _differ(a: Pose, b: Pose) -> bool:
    return math.dist(a[:2], b[:2]) >= STRIDE or abs(wrap(a[2] - b[2])) >= TURN
