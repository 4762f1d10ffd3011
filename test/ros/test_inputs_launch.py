"""A planner that starts with nothing: what it waits for, and where its start comes from."""

import math
import pathlib
import subprocess

import pytest
from ament_index_python.packages import get_package_prefix
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TransformStamped
from launch_checks import ProbeCase, TestExitCodes, under_test
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from benchmarks.harness.probe import included, initial_pose, stamped
from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages import from_path, quaternion, to_grid


@pytest.mark.launch_test
def generate_test_description():
    return under_test(included("planner.launch.py", algorithm="astar", use_sim_time="true"))


def link(parent, child, second, x=0.0, y=0.0, yaw=0.0):
    header = Header(frame_id=parent, stamp=Time(sec=second))
    transform = TransformStamped(header=header, child_frame_id=child)
    transform.transform.translation.x, transform.transform.translation.y = x, y
    transform.transform.rotation = quaternion(yaw)
    return transform


class TestInputs(ProbeCase):
    def robot_at(self, x, y, second):
        self.probe.send("/clock", Clock(clock=Time(sec=second)))
        self.probe.idle(0.15)
        links = [link("map", "odom", second, x, y, math.pi / 2), link("odom", "base_link", second)]
        self.probe.send("/tf", TFMessage(transforms=links))
        self.probe.idle(0.15)

    def test_from_nothing_to_a_start_from_tf(self):
        probe = self.probe
        plans, reports = (
            probe.listen(Path, "bfsdfs_planner/plan"),
            probe.listen(DiagnosticArray, "diagnostics", 10),
        )

        def waits_for(what):
            probe.wait(lambda: reports and f"waiting for a {what}" in reports[-1].status[0].message)

        def plans_between(start, goal):
            probe.wait(
                lambda: (
                    plans
                    and from_path(plans[-1])[[0, -1], :2].ravel() == pytest.approx([*start, *goal])
                )
            )

        waits_for("map")
        probe.send("map", to_grid(load_map("room"), Header(frame_id="map")))  # volatile
        waits_for("start")
        probe.set("bfsdfs_planner", start=[1, 1])
        waits_for("goal")
        assert not plans
        probe.send("goal_pose", stamped(2.5, 1.5))
        plans_between((1, 1), (2.5, 1.5))
        probe.send("initialpose", initial_pose(0.5, 1.5))
        plans_between((0.5, 1.5), (2.5, 1.5))

        self.robot_at(2.0, 0.5, second=100)
        probe.send("goal_pose", stamped(1.0, 0.5, frame="base_link"))
        plans_between((2, 0.5), (1.5, 1.5))

        def replans_after_the_clock_has_jumped_back():
            self.robot_at(0.6, 0.6, second=5)  # a transform that overtakes the clock is dropped
            assert probe.call("bfsdfs_planner/replan").success
            probe.idle(0.1)
            return from_path(plans[-1])[0, :2] == pytest.approx((0.6, 0.6))

        probe.wait(replans_after_the_clock_has_jumped_back)
        plans_between((0.6, 0.6), (1.5, 1.5))
        assert plans[-1].header.stamp.sec == 5

        # AMCL answers an estimate at its next scan, not quite there, and dated a second ahead.
        plans.clear()
        probe.send("initialpose", initial_pose(1.0, 1.0))
        probe.idle(0.6)
        probe.send("/tf", TFMessage(transforms=[link("map", "odom", 6, 1.06, 1.0)]))
        plans_between((1.06, 1), (1.5, 1.5))
        assert len(plans) == 1

        text = serialize_message(stamped(1, 1)).replace(b"map", b"\xff\xfe\xfd")
        probe.publisher(PoseStamped, "goal_pose").publish(text)
        probe.idle(0.1)
        assert probe.call("bfsdfs_planner/replan").message

    def test_a_bad_parameter_at_start_up_is_one_line_and_status_2(self):
        folder = pathlib.Path(get_package_prefix("bfsdfs_planner"), "lib", "bfsdfs_planner")
        for executable, parameter, cause in (
            ("planner", "algorithm:=best", "choose from bfs"),
            ("planner", "robot_radius:=-1.0", "robot_radius must be"),
            ("mock_map_publisher", "map:=nowhere.yaml", "No such file"),
        ):
            command = [folder / executable, "--ros-args", "-r", "__ns:=/bad", "-p", parameter]
            ran = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
            assert (ran.returncode, cause in ran.stderr) == (2, True)
            assert "Traceback" not in ran.stderr
