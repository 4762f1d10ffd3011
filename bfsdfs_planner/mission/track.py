"""Turns the robot's poses into the strokes that its tool has really made."""

import math

from ..control.poses import compose, differ
from ..model.geometry import XY, Pose
from ..model.robot import Robot
from ..support.copying import Mutable

STRIDE = 0.1  # metres; shorter strokes would let noise in the pose widen the swath
TURN = 0.3  # radians; a stroke also ends here, so that corners aren't cut
JUMP = 0.3  # metres between two poses that mean a relocation, not driving


class Track(Mutable):
    def __init__(self, robot: Robot) -> None:
        self._tool = (*robot.tool_offset, 0.0)
        # The tip of a stroke that doubles back is lost, so such strokes are kept short.
        self._stride = STRIDE / 2 if robot.allow_reverse and not robot.is_round else STRIDE
        self._since: Pose | None = None  # where the tool was when the stroke under way began

    def stroke_to(self, pose: Pose | None, tool_works: bool) -> tuple[XY, XY] | None:
        """The stroke that ends with the robot at this pose, if one does."""
        since, tool = self._since, pose and compose(pose, self._tool)
        if since and tool and tool_works and not differ(since, tool, self._stride, TURN):
            return None
        self._since = tool if tool_works else None
        if since and tool and math.dist(since[:2], tool[:2]) < JUMP:
            return since[:2], tool[:2]
        return None
