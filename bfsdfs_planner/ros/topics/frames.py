"""Where things are, by TF."""

import threading
import time
from collections import deque
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_py import BufferCore, TransformException

from ...control.poses import compose
from ...errors import TFError
from ...model.geometry import Point, Pose, placed, wrap
from ..messages import frame_of, from_pose, seconds_of, yaw_of
from ..options import BaseFrame
from ..runtime import BaseNode, Inbox

QUEUE = 500  # messages that may come between two chores
STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = Time()


class Frames:
    """Always answers with the newest transform. An empty frame name means the frame asked for.

    Transforms wait in an inbox until there is a question. Any thread may ask.
    """

    def __init__(self, node: BaseNode) -> None:
        self._node, self._buffer, self._lock = node, BufferCore(), threading.Lock()
        self._moving = Inbox(node, TFMessage, "/tf", QUEUE)
        self._static = Inbox(node, TFMessage, "/tf_static", STATIC)
        # After the clock jumps back, TF would refuse every new transform as too old.
        back = JumpThreshold(min_forward=None, min_backward=Duration(nanoseconds=-1))
        self._jump = node.get_clock().create_jump_callback(
            back, post_callback=lambda _: self._clear()
        )
        # That callback is for simulated time alone. Nothing tells of a jump of the system's clock.
        self._system_times = deque([time.time()], maxlen=3)
        node.add_chore(self._check_system_clock)
        node.add_chore(self._take_transforms)

    def of_robot(self, names: BaseFrame) -> tuple[str, str]:
        """The robot's base frame and odom frame.

        Robots that share one /tf put their namespace before each, as a TurtleBot 3 does.
        """
        namespace = self._node.get_namespace().strip("/")
        prefixed = f"{namespace}/{names.base_frame}", f"{namespace}/{names.odom_frame}"
        if namespace and self.can_transform(*prefixed):
            return prefixed
        return names.base_frame, names.odom_frame

    def locate(self, frame: str, within: str, odom_frame: str = "") -> Pose:
        """The pose of one frame in another.

        TF answers for the latest time that all the links between them share. AMCL dates its link
        a second ahead, so a new pose estimate would take that long to show. With `odom_frame`,
        the newest link on each side of that frame is used instead.
        """
        if self.can_transform(frame, odom_frame) and self.can_transform(odom_frame, within):
            return compose(self.locate(odom_frame, within), self.locate(frame, odom_frame))
        return self.lookup_stamped(frame, within)[0]

    def lookup_stamped(self, frame: str, within: str) -> tuple[Pose, float]:
        """The pose of one frame in another, and its time in seconds: 0 for a static transform."""
        stamped = self._lookup(frame, within)
        shift = stamped.transform.translation
        pose = shift.x, shift.y, yaw_of(stamped.transform.rotation)
        return pose, seconds_of(stamped.header.stamp)

    def can_transform(self, frame: str, within: str) -> bool:
        self._take_transforms()
        return bool(within and self._buffer.can_transform_core(within, frame, NEWEST)[0])

    def transform(self, point: Point, frame: str, into: str) -> tuple[float, ...]:
        """A point x, y or a pose x, y, yaw, in another frame."""
        if frame in ("", into):
            return tuple(point)
        there = self.locate(frame, into)
        return (*placed(there, point[:2]).tolist(), *(wrap(there[2] + yaw) for yaw in point[2:]))

    def transform_pose(self, stamped: PoseStamped, into: str) -> tuple[float, ...]:
        return self.transform(from_pose(stamped.pose), frame_of(stamped), into)

    def transform_points(self, points: np.ndarray, frame: str, into: str) -> np.ndarray:
        """Points x, y or x, y, z, as seen from above. A sensor may be tilted or upside down."""
        if frame in ("", into):
            return points[:, :2]
        transform = self._lookup(frame, into).transform
        q, shift = transform.rotation, transform.translation
        x, y, z, w = q.x, q.y, q.z, q.w
        axes = [  # where the frame's own x, y and z point
            (1 - 2 * (y * y + z * z), 2 * (x * y + z * w)),
            (2 * (x * y - z * w), 1 - 2 * (x * x + z * z)),
            (2 * (x * z + y * w), 2 * (y * z - x * w)),
        ]
        return points @ np.array(axes[: points.shape[1]]) + (shift.x, shift.y)

    def _take_transforms(self) -> None:
        with self._lock:
            for message in self._moving.take():
                for transform in message.transforms:
                    self._buffer.set_transform(transform, "default_authority")
            for message in self._static.take():
                for transform in message.transforms:
                    self._buffer.set_transform_static(transform, "default_authority")

    def _clear(self) -> None:
        self._take_transforms()
        self._buffer.clear()

    def _check_system_clock(self) -> None:
        """It clears twice after a jump, as a transform from before may still be on its way."""
        self._system_times.append(time.time())
        is_simulated = self._node.get_parameter("use_sim_time").value
        if not is_simulated and self._system_times[-1] < self._system_times[0]:
            self._clear()

    def _lookup(self, frame: str, within: str) -> Any:
        self._take_transforms()
        try:
            return self._buffer.lookup_transform_core(within, frame, NEWEST)
        except TransformException:
            raise TFError(f"TF does not lead from {within} to {frame}") from None
