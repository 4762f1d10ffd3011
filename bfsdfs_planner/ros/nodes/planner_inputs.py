"""What the planner node has been told: settings, map, start, goal and zone."""

import math
from collections.abc import Callable

from geometry_msgs.msg import PointStamped, PolygonStamped, PoseStamped

from ...model.geometry import XY, Point, checked_point
from ...planning.replanner import Waiting
from ...planning.request import Request, World
from ...settings import Settings
from ..declared import PlannerOptions
from ..lifecycle import ManagedNode
from ..messages.convert import frame_of, from_pose
from ..parameters import Parameters
from ..topics.frames import Frames
from ..topics.map_input import MASK_TOPIC, GridInput, world_of
from .planner_start import Placed, Start, placed_point

CLOSING_CLICK = 0.25  # metres; a click this near the zone's first corner closes it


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
        self._start = Start(node, self.frames, lambda: self.options, self._changed)
        self._goal = placed_point(self.options.goal)
        self._zone: Placed | None = None
        self._clicks: list[tuple[float, ...]] = []
        self.map = map_input
        self.mask = GridInput(node, MASK_TOPIC, self._changed)
        node.create_subscription(PoseStamped, "goal_pose", self._on_goal, 10)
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

    @property
    def frame(self) -> str:
        """The map's frame."""
        world = self.map.latest
        return world.frame if world else "map"

    def world(self) -> World:
        """The map to plan on. There is none while the node is not active."""
        self._node.require_active()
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

    def close(self) -> None:
        self._start.close()

    def _changed(self) -> None:
        self._on_request()

    def _on_parameters(self, names: set[str]) -> None:
        if "start" in names:
            self._start.given = placed_point(self.options.start)
        if "goal" in names:
            self._goal = placed_point(self.options.goal)
            self._start.begin_trip()
        elif self.options.rewind:
            self._start.rewind()
        self._changed()

    def _on_goal(self, message: PoseStamped) -> None:
        self._goal = Placed([from_pose(message.pose)], frame_of(message))
        self._start.begin_trip()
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
