"""A job that is asked for while the robot is still starting, as by cron at boot."""

import json
import subprocess
import sys

import pytest
from geometry_msgs.msg import Twist
from launch_checks import ProbeCase, TestExitCodes, under_test
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from benchmarks.harness.probe import included
from bfsdfs_planner import load_map
from bfsdfs_planner.ros.launching import package_node
from bfsdfs_planner.ros.messages import to_grid
from bfsdfs_planner.ros.runtime import LATCHED


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("robot_simulator", {}, start=[0.5, 0.5]), included("robot.launch.py")
    )


class TestStartUp(ProbeCase):
    def snapshot(self):
        return json.loads(self.probe.call("mission/snapshot").message)

    def waiting_start(self):
        call = self.probe.client("mission/start").call_async(Trigger.Request())
        self.probe.wait(lambda: self.snapshot()["is_busy"])
        return call

    def test_a_start_waits_for_the_map_and_the_pose_unless_it_is_called_off(self):
        probe, commands = self.probe, self.probe.listen(Twist, "cmd_vel", 10)
        assert probe.set("bfsdfs_planner", goal=[2.5, 1.5]).successful
        probe.wait(lambda: probe.node.count_publishers("path_follower/status"))
        probe.wait(lambda: probe.node.count_publishers("robot_simulator/true_pose"))
        maps = probe.publisher(OccupancyGrid, "map", LATCHED)

        start = self.waiting_start()
        assert probe.call("mission/pause").message == "the start was called off"
        assert probe.result(start).message == "the start was called off"

        start = self.waiting_start()
        assert not commands
        maps.publish(to_grid(load_map("room"), Header(frame_id="map")))
        assert probe.result(start).message == "started astar"
        probe.wait(lambda: any(each.linear.x > 0 for each in commands))

    def test_the_follower_loads_neither_scipy_nor_the_planner(self):
        """They would cost it a quarter more memory."""
        script = (
            "import sys, rclpy; from bfsdfs_planner.ros.nodes.follower import FollowerNode; "
            "rclpy.init(args=['--ros-args', '-r', '__ns:=/other']); FollowerNode(); "
            "print([m for m in ('scipy', 'bfsdfs_planner.planning') if m in sys.modules])"
        )
        process = subprocess.Popen(
            [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
        )
        assert self.ending(process) == (0, "[]\n")
