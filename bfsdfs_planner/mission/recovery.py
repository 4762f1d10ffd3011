"""What the executor does when the robot can't get on: mark the cause, or give up."""

import math

import numpy as np

from .._kernels import nearest_within
from ..control.perception import Perception
from ..control.poses import differ
from ..model.geometry import Pose, describe, placed
from ..model.robot import Robot
from .course import Course
from .obstacles import Obstacles

PATH_AHEAD = 0.4  # metres of the course on which what blocks the robot is looked for
STRIDE, TURN = 0.1, 0.3  # metres and radians that count as motion
MOST_SETBACKS = 8  # in one place
MOST_STALLS = 3  # with no motion at all in between
NOT_MOVING = "it does not move when told to; check cmd_vel and its type"


class Recovery:
    """Each setback in the same place marks more, so that the next plan differs from the last."""

    def __init__(self, robot: Robot, perception: Perception) -> None:
        self.obstacles = Obstacles()
        self.count = 0  # of all setbacks
        self._robot, self._perception = robot, perception
        self._stall_limit = max(10.0, robot.driving_time(5 * STRIDE, 0), robot.driving_time(0, 1.5))
        self._moved: tuple[float, Pose] | None = None  # when the robot last moved, and where to
        self._stalls = 0
        self._setbacks: list[tuple[float, Pose]] = []  # those in the last place

    def has_stalled(self, now: float, pose: Pose, is_driving: bool) -> bool:
        """Whether the robot is told to drive but stays put, as at a step that no scan shows."""
        if self._moved is None or differ(self._moved[1], pose, STRIDE, TURN):
            self._moved, self._stalls = (now, pose), 0
        elif not is_driving or now < self._moved[0]:
            self._moved = (now, self._moved[1])
        elif now - self._moved[0] > self._stall_limit:
            self._moved, self._stalls = (now, self._moved[1]), self._stalls + 1
            return True
        return False

    def age_of_obstacle(self, now: float, course: Course) -> float:
        return self.obstacles.age_along(course.ahead(PATH_AHEAD), self._robot.clearance, now)

    def set_back(self, now: float, pose: Pose, course: Course, is_seen: bool) -> None:
        """`is_seen` if the scanner stopped the robot, and so can also tell when it may go on."""
        if self._setbacks and math.dist(self._setbacks[0][1][:2], pose[:2]) > STRIDE:
            self._setbacks = []
        self._setbacks.append((now, pose))
        self.count += 1
        path, robot = course.ahead(PATH_AHEAD), self._robot
        self.obstacles.hold_up(pose, path, robot.clearance)

        # A wall that really is nearer than the map says is an obstacle too.
        perception = self._perception
        echoes = placed(perception.correction, perception.surroundings.obstacles)
        touching = nearest_within(echoes, path, robot.radius + robot.safety_margin / 2 + 1e-4) >= 0
        self.obstacles.add(echoes[touching], now, is_felt=False)

        if len(self._setbacks) > 2 or self._stalls:
            toward = course.ahead(STRIDE)[-1] - path[0]
            facing = (pose[0], pose[1], math.atan2(toward[1], toward[0]))
            across = [(robot.clearance + STRIDE, aside) for aside in np.linspace(-0.1, 0.1, 11)]
            self.obstacles.add(placed(facing, across), now, is_felt=not is_seen)

    def dead_end(self, now: float, timeout: float, why: str) -> str:
        """Why there is no use in going on; empty while there is."""
        since, pose = self._setbacks[0]
        is_hopeless = len(self._setbacks) > MOST_SETBACKS and now - since > timeout
        if is_hopeless or self._stalls >= MOST_STALLS:
            return f"the robot is stuck at {describe(np.round(pose, 2))}: {why}"
        return ""
