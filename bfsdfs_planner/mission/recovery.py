"""What the executor does when the robot can't get on: mark the cause, or give up."""

import math
from dataclasses import dataclass

import numpy as np

from .._kernels import nearest_within
from ..control.body import body_of
from ..control.drive import Hindrance
from ..control.guard import room_to_turn
from ..control.poses import differ, inverse
from ..model.geometry import Pose, describe, placed
from ..model.robot import Robot
from ..support.reasons import Reason
from .context import MissionContext
from .course import Course
from .outcome import Why

PATH_AHEAD = 0.4  # metres of the course on which what blocks the robot is looked for
STRIDE, TURN = 0.1, 0.3  # metres and radians that count as motion
LONGEST_TICK = 0.25  # seconds
DEPTHS = np.arange(0.1, 1.05, 0.1)  # metres behind its face that an unseen thing may fill
MAX_SETBACKS = 8  # in one place
MAX_STALLS = 3  # with no motion at all in between
MAX_SQUEEZES, SAME_TRAP = 4, 3.0  # tries at the way that the robot came, within so many metres


@dataclass(frozen=True)
class Stuck(Reason):
    at: Pose
    cause: Reason

    def __str__(self) -> str:
        return f"the robot is stuck at {describe(np.round(self.at, 2))}: {self.cause}"


class Recovery:
    """Each setback in the same place marks more, so that the next plan differs from the last."""

    def __init__(self, robot: Robot, context: MissionContext) -> None:
        self.obstacles, self._context = context.obstacles, context
        self.count = 0  # of all setbacks
        self._robot = robot
        self._path_ahead = PATH_AHEAD + room_to_turn(robot)
        self._stall_limit = max(10.0, robot.driving_time(5 * STRIDE, 0), robot.driving_time(0, 1.5))
        self._moved_to: Pose | None = None
        self._stood_for = self._asked_at = 0.0  # seconds of driving since it last moved
        self._stalls = 0
        self._setbacks: list[tuple[float, Pose]] = []  # those in the last place
        self._squeezed_from: list[Pose] = []

    def watch(self) -> None:
        """Call at every tick at which the robot's pose and scan can be trusted."""
        robot, now = self._context.robot, self._context.clock.now
        self.obstacles.watch(robot, now)
        if robot.pose:
            self.obstacles.follow(robot.pose, body_of(self._robot), now)

    def has_stalled(self, now: float, pose: Pose, is_driving: bool) -> bool:
        """Whether the robot is told to drive but stays put, and its driver has not noticed."""
        # It is not asked while the robot is halted, and that time does not count.
        elapsed, self._asked_at = min(now - self._asked_at, LONGEST_TICK), now
        self._stood_for = self._stood_for + elapsed if is_driving else 0.0
        if self._moved_to is None or differ(self._moved_to, pose, STRIDE, TURN):
            self._moved_to, self._stood_for, self._stalls = pose, 0.0, 0
        elif self._stood_for > self._stall_limit:
            self._stood_for = 0.0
            return True
        return False

    def age_of_obstacle(self, now: float, course: Course) -> float:
        return self.obstacles.age_along(course.ahead(self._path_ahead), self._robot.clearance, now)

    def set_back(self, pose: Pose, course: Course, why: Reason) -> None:
        """Mark what has stopped the robot. A contact comes with marks of its own."""
        context, now = self._context, self._context.clock.now
        self._stalls += why in (Why.NOT_MOVING, Hindrance.STALLED)
        if self._setbacks and math.dist(self._setbacks[0][1][:2], pose[:2]) > STRIDE:
            self._setbacks = []
        self._setbacks.append((now, pose))
        self.count += 1
        self.obstacles.hold_up(pose, course.ahead(self._path_ahead), self._robot.clearance)

        # A wall that really is nearer than the map says is an obstacle too.
        echoes = context.robot.echoes
        touched = echoes[self._are_touched(echoes, course)]
        self.obstacles.add(np.vstack([touched, self._behind_vanished(touched)]), now)
        if len(self._setbacks) <= 2 and why is not Why.NOT_MOVING:
            return
        if why in (Hindrance.IN_THE_WAY, Hindrance.BLIND_AHEAD):  # a scan can tell when it has gone
            self.obstacles.add(self._barrier(pose, course), now)
        else:
            self.obstacles.add_felt(self._barrier(pose, course), now, context.options.felt_time)

    def reopen_way_in(self, pose: Pose) -> bool:
        """For a robot that has no way on. Returns whether it is worth planning again."""
        tries = sum(math.dist(pose[:2], place[:2]) < SAME_TRAP for place in self._squeezed_from)
        if not self._robot.is_round or tries >= MAX_SQUEEZES:
            return False
        if not self.obstacles.clear_trail(self._robot.clearance):
            return False
        self._squeezed_from.append(pose)
        return True

    def dead_end(self, now: float, timeout: float, why: Reason) -> Stuck | None:
        """Why there is no use in going on; None while there is."""
        since, pose = self._setbacks[0]
        is_hopeless = len(self._setbacks) > MAX_SETBACKS and now - since > timeout
        if self._stalls >= MAX_STALLS:
            return Stuck(pose, Why.NOT_MOVING)
        return Stuck(pose, why) if is_hopeless else None

    def _behind_vanished(self, echoes: np.ndarray) -> np.ndarray:
        """A scanner that no longer sees a thing would not see its sides on the way round."""
        view, correction = self._context.robot.view, self._context.robot.correction
        if view is None:
            return np.empty((0, 2))
        in_odom = placed(inverse(correction), echoes)
        return placed(correction, view.shadows_of_vanished(in_odom, DEPTHS))

    def _are_touched(self, points: np.ndarray, course: Course) -> np.ndarray:
        """Which of the points the robot would come too near on the next stretch of the course."""
        robot = self._robot
        gap = robot.safety_margin / 2 + 1e-4
        if robot.is_round:
            return nearest_within(points, course.ahead(PATH_AHEAD), robot.radius + gap) >= 0
        gaps = body_of(robot).gaps_at(course.poses_ahead(self._path_ahead), points)
        return np.asarray(gaps.min(axis=0) < gap)

    def _barrier(self, pose: Pose, course: Course) -> np.ndarray:
        """Points across the way, a little beyond the side of the robot that leads."""
        robot = self._robot
        if robot.is_round:
            dx, dy = course.ahead(STRIDE)[-1] - course.poses[course.at, :2]
            across = [(robot.clearance + STRIDE, aside) for aside in np.linspace(-0.1, 0.1, 11)]
            return placed((pose[0], pose[1], math.atan2(dy, dx)), across)
        body = body_of(robot)
        rim = placed(course.poses_ahead(robot.safety_margin + STRIDE)[-1], body.rim)
        gaps = body.gaps_from(pose, rim)
        return rim[gaps > max(0.8 * gaps.max(), robot.safety_margin / 2)]
