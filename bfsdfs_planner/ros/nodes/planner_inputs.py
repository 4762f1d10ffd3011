"""What the planner node has been told: settings, map, start, goal and zone."""

import math
from collections.abc import Callable

from geometry_msgs.msg import PointStamped, PolygonStamped, PoseStamped, PoseWithCovarianceStamped

from ...errors import TFError
from ...model.geometry import XY, Point, checked_point
from ...planning.replanner import Waiting
from ...planning.request import Request, World
from ...settings import Settings
from ..declared import PlannerOptions
from ..messages.convert import frame_of, from_pose
from ..parameters import Parameters
from ..runtime import BaseNode
from ..topics.frames import Frames
from ..topics.map_input import GridInput, world_of

CLOSING_CLICK = 0.25  # metres; a click this near the zone's first corner closes it


class Placed:
    """Points in some frame. They are pinned to the map once, so they don't move with the robot."""

    def __init__(self, points: list[tuple[float, ...]], frame: str = "") -> None:
        self._where = points, frame

    def within(self, frame: str, frames: Frames) -> list[tuple[float, ...]]:
        points, given = self._where
        self._where = [frames.bring(point, given, frame) for point in points], frame
        return self._where[0]


class PlannerInputs:
    """The keeper's `Source`. Callbacks only replace whole values, so any thread may read them."""

    def __init__(
        self, node: BaseNode, on_request: Callable[[], object], on_map: Callable[[], None]
    ) -> None:
        self._on_request = on_request
        self.frames = Frames(node)
        self._settings = Parameters(node, Settings, lambda _: self._changed())
        self._options = Parameters(node, PlannerOptions, self._on_options, fixed=["navigation_map"])
        self._start = _placed(self.options.start)
        self._goal = _placed(self.options.goal)
        self._zone: Placed | None = None
        self._clicks: list[tuple[float, ...]] = []
        self._relocating = node.every(0.5, self._on_relocated)
        self._relocating.cancel()
        self.map = GridInput(node, "map", on_map)
        self.mask = GridInput(node, "keepout_filter_mask", self._changed)
        node.create_subscription(PoseStamped, "goal_pose", self._on_goal, 10)
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_start, 10)
        node.create_subscription(PolygonStamped, "~/zone", self._on_zone, 10)
        node.create_subscription(PointStamped, "clicked_point", self._on_click, 100)

    @property
    def settings(self) -> Settings:
        return self._settings.value

    @property
    def options(self) -> PlannerOptions:
        return self._options.value

    @property
    def trace(self) -> bool:
        return self.options.show_explored or self.options.replay_rate > 0

    def world(self) -> World:
        return world_of(self.map, self.mask, self.frames)

    def start(self, frame: str) -> Point:
        try:
            return self.frames.locate(self.options.base_frame, frame)
        except TFError:
            if start := self._start:
                return start.within(frame, self.frames)[0]
        raise Waiting(
            f"waiting for a start: TF {frame} -> {self.options.base_frame}, initialpose, "
            "or the start parameter"
        )

    def current_request(self, frame: str) -> Request:
        """What the user wants, whether or not it can be planned yet."""
        goal, zone = self._goal, self.zone(frame)
        point = checked_point(goal.within(frame, self.frames)[0], "goal") if goal else None
        return Request(self.settings, point, zone)

    def request(self, frame: str) -> tuple[Point, Request]:
        start, request = self.start(frame), self.current_request(frame)
        if request.goal is None and not request.is_coverage:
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

    def _changed(self) -> None:
        self._on_request()

    def _on_options(self, names: set[str]) -> None:
        if "start" in names:
            self._start = _placed(self.options.start)
        if "goal" in names:
            self._goal = _placed(self.options.goal)
        self._changed()

    def _on_goal(self, message: PoseStamped) -> None:
        self._goal = Placed([from_pose(message.pose)], frame_of(message))
        self._changed()

    def _on_start(self, message: PoseWithCovarianceStamped) -> None:
        self._start = Placed([from_pose(message.pose.pose)], frame_of(message))
        if self.frames.knows(self.options.base_frame, frame_of(message)):
            self._relocating.reset()  # TF comes first, and needs a moment to show the new place
        else:
            self._changed()

    def _on_relocated(self) -> None:
        self._relocating.cancel()
        self._changed()

    def _on_zone(self, message: PolygonStamped) -> None:
        self._clicks = []
        self._zone = Placed(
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
        self._zone = Placed(self._clicks, frame_of(message))
        self._changed()


def _placed(point: tuple[float, ...]) -> Placed | None:
    return Placed([point]) if point else None
