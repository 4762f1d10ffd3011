"""A node works on when the system's clock is set back."""

import time

import pytest
import rclpy
from geometry_msgs.msg import TransformStamped
from rclpy.clock import ClockType
from rclpy.parameter import Parameter
from tf2_ros import TransformBroadcaster

from bfsdfs_planner.ros.runtime import BaseNode
from bfsdfs_planner.ros.topics.frames import Frames


@pytest.fixture
def node():
    rclpy.init()
    node = BaseNode("clock_test")
    yield node
    node.destroy_node()
    rclpy.shutdown()


@pytest.mark.parametrize(
    ("is_simulated", "kind"), [(False, ClockType.STEADY_TIME), (True, ClockType.ROS_TIME)]
)
def test_a_control_loop_never_runs_on_the_system_clock(node, is_simulated, kind):
    node.set_parameters([Parameter("use_sim_time", value=is_simulated)])
    others = set(node.timers)
    node.at_rate(20, lambda: None)
    assert [timer.clock.clock_type for timer in set(node.timers) - others] == [kind]


def test_transforms_are_taken_again_after_the_clock_is_set_back(node, monkeypatch):
    frames, broadcaster = Frames(node), TransformBroadcaster(node)

    def is_taken(second):
        message = TransformStamped(child_frame_id="clock_base")
        message.header.frame_id, message.header.stamp.sec = "clock_odom", second
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            broadcaster.sendTransform(message)
            rclpy.spin_once(node, timeout_sec=0.05)
            is_known = frames.can_transform("clock_base", "clock_odom")
            if is_known and frames.lookup_stamped("clock_base", "clock_odom")[1] == second:
                return True
        return False

    assert is_taken(5000)
    true_time = time.time
    monkeypatch.setattr("time.time", lambda: true_time() - 1000)
    assert is_taken(4000)
