"""The robot's own topics: its sensors come in, and velocity commands go out."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan, NavSatFix, NavSatStatus
from std_msgs.msg import Bool

from ...control.drive import Velocity
from ...control.perception import Perception
from ...control.poses import IDENTITY
from ...control.scan import AXES
from ...errors import PlanningError, TFError
from ...model.gridmap import GridMap
from ..messages import frame_of, from_scan
from ..options import BaseFrame, RobotOptions
from ..runtime import BaseNode, Inbox
from .frames import Frames

RATE = 20  # Hz, of commands and of the mission's ticks
# How the node names of `ros2 topic echo` and `ros2 bag` begin. They only copy a publisher's type.
LISTENERS = ("_ros2cli", "rosbag2")
EVERY_READING = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class VelocityOutput:
    """Publishes `cmd_vel`. With `stamped_cmd_vel` left at auto, it has the base's type."""

    def __init__(self, node: BaseNode, options: RobotOptions) -> None:
        self._node, self._options = node, options
        self._advertise(is_stamped=options.stamped_cmd_vel is True)

    def publish(self, velocity: Velocity) -> None:
        message = twist = Twist()
        twist.linear.x, twist.angular.z = map(float, velocity)
        if self._is_stamped:
            message = TwistStamped(header=self._node.header(self._options.base_frame), twist=twist)
        self.publisher.publish(message)

    def match_base(self) -> bool:
        """Change to the type that the base subscribes to. Returns whether that was a change."""
        found = self._node.get_subscriptions_info_by_topic(self.publisher.topic_name)
        types = {each.topic_type for each in found if not each.node_name.startswith(LISTENERS)}
        is_stamped = "geometry_msgs/msg/TwistStamped" in types
        if self._options.stamped_cmd_vel != "auto" or not types or is_stamped == self._is_stamped:
            return False
        self._node.destroy_publisher(self.publisher)
        self._advertise(is_stamped)
        name = self.publisher.msg_type.__name__
        self._node.get_logger().info(f"sending {name} on {self.publisher.topic_name}")
        return True

    def _advertise(self, is_stamped: bool) -> None:
        """With a queue of one, a lost command does not hold up the stop that follows it."""
        self._is_stamped = is_stamped
        kind = TwistStamped if is_stamped else Twist
        self.publisher = self._node.create_publisher(kind, "cmd_vel", 1)


class SensorInputs:
    """Feeds a `Perception`. Give it each map, and call `update` at each tick."""

    def __init__(self, node: BaseNode, frames: Frames, names: BaseFrame) -> None:
        self.perception = Perception()
        self.map_frame = "map"
        self.odom_frame = names.odom_frame  # the map's frame, on a robot that has no such one
        self._node, self._frames, self._names = node, frames, names
        self._bumpers: dict[str, bool] = {}  # by topic
        self._cliffs: dict[str, bool] = {}
        self._best_fix, self._fixed_at = NavSatStatus.STATUS_FIX, math.inf
        node.create_subscription(LaserScan, "scan", self._on_scan, qos_profile_sensor_data)
        self._inboxes: list[tuple[Inbox, Callable[[Any], None]]] = []
        self._listen(NavSatFix, "gps/fix", self._on_fix, EVERY_READING)
        # A best-effort subscription hears every publisher. A reliable one misses no change.
        for qos in (EVERY_READING, QoSProfile(depth=100)):
            self._listen(Bool, "bumper", self._on_bumper, qos)
            self._listen(Bool, "cliff", self._on_cliff, qos)
        node.add_chore(self._look_for_cliff_sensor)
        if find_spec("irobot_create_msgs"):
            from irobot_create_msgs.msg import HazardDetectionVector

            self._listen(HazardDetectionVector, "hazard_detection", self._on_hazards, EVERY_READING)

    def set_map(self, grid_map: GridMap, frame: str) -> None:
        self.map_frame = frame
        self.perception.set_map(grid_map)

    def update(self) -> None:
        """Take in all that has come since the last tick."""
        self._update_pose()
        for inbox, on_message in self._inboxes:
            for message in inbox.take():
                on_message(message)

    def _listen(
        self, kind: type, topic: str, on_message: Callable[[Any], None], qos: QoSProfile
    ) -> None:
        self._inboxes.append((Inbox(self._node, kind, topic, qos), on_message))

    def _update_pose(self) -> None:
        """What TF lacks is left to go stale."""
        frames, now = self._frames, self._node.seconds()
        base_frame, odom_frame = frames.of_robot(self._names)
        self.odom_frame = (
            odom_frame if frames.can_transform(base_frame, odom_frame) else self.map_frame
        )
        try:
            pose, time = frames.lookup_stamped(base_frame, self.odom_frame)
            self.perception.add_odometry(pose, time or now, now)
            correction, time = IDENTITY, now
            if self.odom_frame != self.map_frame:
                correction, time = frames.lookup_stamped(self.odom_frame, self.map_frame)
            self.perception.add_correction(correction, min(time or now, self._fixed_at))
        except TFError:
            pass

    def _on_scan(self, message: LaserScan) -> None:
        now, (base_frame, _) = self._node.seconds(), self._frames.of_robot(self._names)
        try:
            mounting = self._frames.transform_points(AXES, frame_of(message), base_frame)
            scan = from_scan(message, mounting, now)
        except PlanningError as error:
            log = self._node.get_logger()
            log.warning(f"cannot use the scan: {error}", throttle_duration_sec=5)
            return
        self._update_pose()
        self.perception.add_scan(scan, now)

    def _on_fix(self, message: NavSatFix) -> None:
        """robot_localization goes on stamping its pose afresh without a fix, so TF hides a gap."""
        self._best_fix = max(self._best_fix, message.status.status)
        if self.perception.use_scan:
            self._fixed_at = math.inf
        elif message.status.status == self._best_fix:
            self._fixed_at = self._node.seconds()
        elif self._fixed_at == math.inf:
            self._fixed_at = -math.inf  # it has had no fix yet

    def _look_for_cliff_sensor(self) -> None:
        """One that publishes only changes is silent until the first drop."""
        node = self._node
        if self._cliffs or node.count_publishers(node.resolve_topic_name("cliff")):
            self.perception.has_cliff_sensor = True

    def _on_bumper(self, message: Bool) -> None:
        self._bumpers["bumper"] = message.data
        self._feel()

    def _on_cliff(self, message: Bool) -> None:
        self._cliffs["cliff"] = message.data
        self._feel()

    def _on_hazards(self, message: Any) -> None:
        """A Create 3 lists all that it feels at the moment."""
        hazards = message.detections
        self._bumpers["hazards"] = any(each.type == each.BUMP for each in hazards)
        self._cliffs["hazards"] = any(h.type in (h.CLIFF, h.WHEEL_DROP) for h in hazards)
        self._feel()

    def _feel(self) -> None:
        now = self._node.seconds()
        self.perception.set_bumper(any(self._bumpers.values()), now)
        self.perception.set_cliff(any(self._cliffs.values()), now)
