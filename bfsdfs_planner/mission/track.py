"""Turns the robot's poses into the strokes that its tool has really made."""

import math

from ..control.poses import differ
from ..model.geometry import XY, Pose

STRIDE = 0.1  # metres; shorter strokes would let noise in the pose widen the swath
TURN = 0.3  # radians; a stroke also ends here, so that corners aren't cut
JUMP = 0.3  # metres between two poses that mean a relocation, not driving


class Track:
    def __init__(self) -> None:
        self._since: Pose | None = None  # where the stroke under way began

    def stroke_to(self, pose: Pose | None, tool_works: bool) -> tuple[XY, XY] | None:
        """The stroke that ends at this pose, if one does."""
        since = self._since
        if since and pose and tool_works and not differ(since, pose, STRIDE, TURN):
            return None
        self._since = pose if tool_works else None
        if since and pose and math.dist(since[:2], pose[:2]) < JUMP:
            return since[:2], pose[:2]
        return None
