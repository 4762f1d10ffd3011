"""Where the planner node's plans start."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import PoseWithCovarianceStamped

from ...errors import TFError
from ...model.geometry import Point
from ...planning.replanner import SAME_PLACE, Waiting
from ..declared import PlannerOptions
from ..messages.convert import frame_of, from_pose, to_pose
from ..runtime import BaseNode
from ..topics.frames import Frames

RELOCATION_TIME = 3.0  # seconds that a localiser gets to follow initialpose


class Placed:
    """Points in some frame. They are pinned to the map once, so they don't move with the robot."""

    def __init__(self, points: list[tuple[float, ...]], frame: str = "") -> None:
        self._where = points, frame

    def within(self, frame: str, frames: Frames) -> list[tuple[float, ...]]:
        points, given = self._where
        self._where = [frames.bring(point, given, frame) for point in points], frame
        return self._where[0]


def placed_point(point: tuple[float, ...]) -> Placed | None:
    return Placed([point]) if point else None


class Relocation:
    """The time from a pose estimate until TF shows the robot there.

    A localiser only comes near an estimate, so half the way counts as arriving.
    """

    def __init__(self, place: Point, locate_robot: Callable[[], Point]) -> None:
        self._place, self._locate_robot = place, locate_robot
        self._near = max(self._distance() / 2, SAME_PLACE)
        self._deadline = time.monotonic() + RELOCATION_TIME
        self._has_arrived = False

    def is_over(self) -> bool:
        self._has_arrived = self._has_arrived or self._distance() <= self._near
        return self._has_arrived or time.monotonic() > self._deadline

    def _distance(self) -> float:
        try:
            return math.dist(self._locate_robot()[:2], self._place[:2])
        except TFError:  # there is no localiser to wait for
            return 0.0


class Start:
    """The robot's pose in TF; without that, the last of `initialpose` and the parameter."""

    def __init__(
        self,
        node: BaseNode,
        frames: Frames,
        options: Callable[[], PlannerOptions],
        on_change: Callable[[], object],
    ) -> None:
        self._node, self._frames, self._options, self._on_change = node, frames, options, on_change
        self.given = placed_point(options().start)
        self._relocation: Relocation | None = None
        self._closing = threading.Event()
        self._trip_start: tuple[Point, str] | None = None  # a pose and its frame
        self._sent: PoseWithCovarianceStamped | None = None
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_estimate, 10)
        if options().rewind:
            self._estimates = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)

    def now(self, frame: str) -> Point:
        try:
            return self._robot(frame)
        except TFError:
            if given := self.given:
                return given.within(frame, self._frames)[0]
        raise Waiting(
            f"waiting for a start: TF {frame} -> {self._options().base_frame}, initialpose, "
            "or the start parameter"
        )

    def settled(self, frame: str) -> Point:
        """For the planning thread: it waits while TF has yet to follow a pose estimate."""
        while self._relocation and not self._relocation.is_over():
            if self._closing.wait(0.02):
                break
        start = self.now(frame)
        self._trip_start = self._trip_start or (start, frame)
        return start

    def begin_trip(self) -> None:
        """The next plan's start is the place to rewind to."""
        self._trip_start = None

    def rewind(self) -> None:
        if not self._trip_start:
            return
        (x, y, *yaw), frame = self._trip_start
        self._sent = PoseWithCovarianceStamped(header=self._node.header(frame))
        self._sent.pose.pose = to_pose(x, y, yaw[0] if yaw else 0.0)
        self._relocation = Relocation((x, y), partial(self._robot, frame))
        self._estimates.publish(self._sent)

    def close(self) -> None:
        self._closing.set()

    def _robot(self, frame: str) -> Point:
        options = self._options()
        return self._frames.locate(options.base_frame, frame, options.odom_frame)

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        if self._sent and message.header == self._sent.header and message.pose == self._sent.pose:
            return  # our own, from rewind
        pose = from_pose(message.pose.pose)
        self.given = Placed([pose], frame_of(message))
        self._relocation = Relocation(pose, partial(self._robot, frame_of(message) or "map"))
        self.begin_trip()
        self._on_change()
