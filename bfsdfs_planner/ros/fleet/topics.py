"""The three topics between a robot and the coordinator. Each carries JSON in a std_msgs/String.

A robot hears only its own orders, so its traffic does not grow with the fleet.
"""

from collections.abc import Iterator

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ...errors import PlanningError
from ...fleet.codec import Message, from_json
from ..runtime import Inbox

PROFILES, HEARTBEATS = "/fleet/profiles", "/fleet/heartbeats"


def orders_of(name: str) -> str:
    return f"/{name}/fleet_orders"


def kept(depth: int) -> QoSProfile:
    """For profiles. DDS repeats one until it has arrived, also for a coordinator that is new."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def fresh(depth: int) -> QoSProfile:
    """For heartbeats and orders. To repeat a lost one would only hold up the next."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def decoded(node: Node, inbox: Inbox, kind: type[Message]) -> Iterator[Message]:
    """The messages that have come. One that is malformed is logged, and left out."""
    for message in inbox.take():
        try:
            yield from_json(message.data, kind)
        except PlanningError as error:
            node.get_logger().error(f"ignored: {error}", throttle_duration_sec=5)
