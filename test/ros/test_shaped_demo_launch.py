"""`robot:=mower` gives every node of the demo the mower's settings."""

import math

import pytest
from launch_checks import ProbeCase, TestExitCodes, under_test
from nav_msgs.msg import Path
from visualization_msgs.msg import MarkerArray

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner.ros.messages import from_path


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        included("demo.launch.py", map="room", robot="mower", rviz="false", speed="4")
    )


class TestMowerDemo(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = RobotProbe()
        cls.plans = probe.listen(Path, "bfsdfs_planner/plan")
        cls.drawings = probe.listen(MarkerArray, "bfsdfs_planner/markers")
        return probe

    def test_the_mower_drives_its_plan_and_its_outline_is_drawn(self):
        probe = self.probe
        probe.wait(lambda: probe.position[0] > 1)
        assert probe.outcome() == "complete"
        assert math.dist(probe.position, from_path(self.plans[-1])[-1, :2]) < 0.05
        assert probe.collisions[-1].data == 0
        body = next(each for each in self.drawings[-1].markers if each.ns == "body")
        first, second = ((point.x, point.y) for point in body.points[:2])
        assert math.dist(first, second) == pytest.approx(0.6)
