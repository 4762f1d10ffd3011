"""What the planner node has been told: settings, map, start, goal and zone."""

import math
import os
import threading
import time
from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import PointStamped, PolygonStamped, PoseStamped, PoseWithCovarianceStamped

from ...errors import TFError
from ...model.geometry import XY, Point, checked_point
from ...planning.replanner import SAME_PLACE, Waiting
from ...planning.request import Request, World
from ...settings import Settings
from ..declared import PlannerOptions
from ..messages import frame_of, from_pose, to_pose
from ..parameters import Parameters
from ..runtime import BaseNode, ManagedNode, NotActive
from ..topics.frames import Frames
from ..topics.map_input import MASK_TOPIC, GridInput, world_of

CLOSING_CLICK = 0.25  # metres; a click this near the zone's first corner closes it

RELOCATION_TIME = 3.0  # seconds that a localiser gets to follow initialpose


class PlannerInputs:
    """The replanner's `Source`. Callbacks replace whole values, so any thread may read them."""

    def __init__(
        self, node: ManagedNode, map_input: GridInput, on_request: Callable[[], object]
    ) -> None:
        self._node, self._on_request = node, on_request
        self.frames = Frames(node)
        self._settings = Parameters(node, Settings, self._on_parameters)
        self._options = Parameters(
            node, PlannerOptions, self._on_parameters, fixed=["navigation_map", "rewind"]
        )
        self._start = StartPose(node, self.frames, lambda: self.options, self._changed)
        self._goal = point_on_map(self.options.goal)
        self._zone: FramedPoints | None = None
        self._clicks: list[tuple[float, ...]] = []
        self.map = map_input
        self.mask = GridInput(node, MASK_TOPIC, self._changed)
        node.create_subscription(PoseStamped, "goal_pose", self._on_goal, 10)
        node.create_subscription(PolygonStamped, "~/zone", self._on_zone, 10)
        node.create_subscription(PointStamped, "clicked_point", self._on_click, 100)
        self._rooms_file = _version_of(self.settings.rooms_file)
        node.add_chore(self.check_rooms_file)

    @property
    def settings(self) -> Settings:
        return self._settings.value

    @property
    def options(self) -> PlannerOptions:
        return self._options.value

    @property
    def trace(self) -> bool:
        return self.options.show_explored or self.options.replay_rate > 0

    @property
    def frame(self) -> str:
        """The map's frame."""
        world = self.map.latest
        return world.frame if world else "map"

    def world(self) -> World:
        """The map to plan on. There is none while the node is not active."""
        try:
            self._node.require_active()
        except NotActive as error:
            raise Waiting(str(error)) from None
        return world_of(self.map, self.mask, self.frames)

    def start(self, frame: str) -> Point:
        return self._start.now(frame)

    def current_request(self, frame: str) -> Request:
        """What the user wants, whether or not it can be planned yet."""
        goal, zone = self._goal, self.zone(frame)
        point = checked_point(goal.within(frame, self.frames)[0], "goal") if goal else None
        return Request(self.settings, point, zone)

    def request(self, frame: str) -> tuple[Point, Request]:
        start, request = self._start.settled(frame), self.current_request(frame)
        if request.goal is None and request.is_trip:
            raise Waiting("waiting for a goal: goal_pose, or the goal parameter")
        return start, request

    def zone(self, frame: str) -> tuple[XY, ...] | None:
        zone = self._zone
        return tuple((x, y) for x, y in zone.within(frame, self.frames)) if zone else None

    def clear_zone(self) -> None:
        self._zone, self._clicks = None, []
        self._changed()

    def clear_goal(self) -> None:
        self._goal = None
        self._changed()

    def check_rooms_file(self) -> None:
        """An edit of the file replans."""
        if _version_of(self.settings.rooms_file) != self._rooms_file:
            self._changed()

    def close(self) -> None:
        self._start.close()

    def _changed(self) -> None:
        self._rooms_file = _version_of(self.settings.rooms_file)
        self._on_request()

    def _on_parameters(self, names: set[str]) -> None:
        if "start" in names:
            self._start.given = point_on_map(self.options.start)
        if "goal" in names:
            self._goal = point_on_map(self.options.goal)
            self._start.begin_trip()
        elif self.options.rewind:
            self._start.rewind()
        self._changed()

    def _on_goal(self, message: PoseStamped) -> None:
        self._goal = FramedPoints([from_pose(message.pose)], frame_of(message))
        self._start.begin_trip()
        self._changed()

    def _on_zone(self, message: PolygonStamped) -> None:
        self._clicks = []
        self._zone = FramedPoints(
            [(point.x, point.y) for point in message.polygon.points], frame_of(message)
        )
        self._changed()

    def _on_click(self, message: PointStamped) -> None:
        """From the third click on, the corners so far are the zone. Closing it ends the list."""
        click = (message.point.x, message.point.y)
        if len(self._clicks) >= 3 and math.dist(click, self._clicks[0]) <= CLOSING_CLICK:
            self._clicks = []
            return
        self._clicks = [*self._clicks, click]
        self._zone = FramedPoints(self._clicks, frame_of(message))
        self._changed()


class FramedPoints:
    """Points in some frame. They are pinned to the map once, so they don't move with the robot."""

    def __init__(self, points: list[tuple[float, ...]], frame: str = "") -> None:
        self._where = points, frame

    def within(self, frame: str, frames: Frames) -> list[tuple[float, ...]]:
        points, given = self._where
        self._where = [frames.transform(point, given, frame) for point in points], frame
        return self._where[0]


def point_on_map(point: tuple[float, ...]) -> FramedPoints | None:
    return FramedPoints([point]) if point else None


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


class StartPose:
    """The robot's pose in TF; without that, the last of `initialpose` and the parameter."""

    def __init__(
        self,
        node: BaseNode,
        frames: Frames,
        options: Callable[[], PlannerOptions],
        on_change: Callable[[], object],
    ) -> None:
        self._node, self._frames, self._options, self._on_change = node, frames, options, on_change
        self.given = point_on_map(options().start)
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
        base_frame, odom_frame = self._frames.of_robot(self._options())
        return self._frames.locate(base_frame, frame, odom_frame)

    def _on_estimate(self, message: PoseWithCovarianceStamped) -> None:
        if self._sent and message.header == self._sent.header and message.pose == self._sent.pose:
            return  # our own, from rewind
        pose = from_pose(message.pose.pose)
        self.given = FramedPoints([pose], frame_of(message))
        self._relocation = Relocation(pose, partial(self._robot, frame_of(message) or "map"))
        self.begin_trip()
        self._on_change()


def _version_of(file: str) -> tuple[int, ...] | None:
    """What changes whenever the file does. None if there is no such file."""
    try:
        status = os.stat(os.path.expanduser(file))
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
