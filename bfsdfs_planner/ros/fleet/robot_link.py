"""A robot's link to the coordinator. The mission's node has one if `fleet` is set."""

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from std_msgs.msg import String

from ...errors import PlanningError
from ...fleet.codec import to_json
from ...fleet.member import Member
from ...fleet.messages import Heartbeat, Order, Profile
from ...mission.mission import Mission
from ..declared import robot_name
from ..runtime import LATCHED, BaseNode, Inbox
from ..topics.links import PlannerLink
from .topics import HEARTBEATS, PROFILES, decoded, fresh, kept, orders_of

ASKING_RATE = 4.0  # hertz, at which it looks whether the planner has to be asked


class RobotLink:
    """Carries the messages of a `Member`, and keeps that told of the planner's request."""

    def __init__(self, node: BaseNode, mission: Mission, planner: PlannerLink) -> None:
        name = robot_name(node.get_namespace())
        self._node, self._planner = node, planner
        self._member = Member(name, mission, self)
        self._profiles = node.create_publisher(String, PROFILES, kept(1))
        self._heartbeats = node.create_publisher(String, HEARTBEATS, fresh(1))
        self._orders = Inbox(node, String, orders_of(name), fresh(1))
        self._changes, self._answered = 1, 0  # of the planner's request; and how many it knows of
        self._was_connected = False
        node.create_subscription(String, "bfsdfs_planner/plan_id", self._on_plan_id, LATCHED)
        node.at_rate(ASKING_RATE, self._ask_planner, MutuallyExclusiveCallbackGroup())

    def tick(self, may_work: bool) -> None:
        """Call it after each tick of the mission. Only with `may_work` can an order start that."""
        member = self._member
        member.may_work = may_work and self._answered == self._changes
        for order in decoded(self._node, self._orders, Order):
            member.hear(order)
        member.tick()
        if member.is_connected and not self._was_connected:
            self._node.get_logger().info("the fleet's coordinator answers")
        elif self._was_connected and not member.is_connected:
            self._node.get_logger().warning("the fleet's coordinator has fallen silent")
        self._was_connected = member.is_connected

    def doubt_planner(self) -> None:
        """The robot takes no new work until the planner has answered. An inactive one does not."""
        self._changes += 1

    def send_profile(self, profile: Profile) -> None:
        self._profiles.publish(String(data=to_json(profile)))

    def send_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._heartbeats.publish(String(data=to_json(heartbeat)))

    def _on_plan_id(self, _: String) -> None:
        """The planner sends one at each change of its request, and of its lifecycle state."""
        self.doubt_planner()

    async def _ask_planner(self) -> None:
        changes = self._changes
        if self._answered == changes:
            return
        try:
            self._member.request = await self._planner.request()
        except PlanningError as error:
            text = f"the robot can't take work from the fleet yet: {error}"
            self._node.get_logger().warning(text, throttle_duration_sec=10, skip_first=True)
            return
        self._answered = changes
