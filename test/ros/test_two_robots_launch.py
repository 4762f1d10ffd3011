"""Two robots in namespaces of their own, in real time; one of them takes TwistStamped."""

import tempfile
import unittest
from pathlib import Path

import pytest
from probe import RobotProbe, included, under_test

from bfsdfs_planner.ros.launching import config, package_node

FOLDER = tempfile.TemporaryDirectory()


@pytest.mark.launch_test
def generate_test_description():
    stamped = Path(FOLDER.name, "stamped.yaml")
    stamped.write_text(
        Path(config("robot.yaml")).read_text().replace("cmd_vel: false", "cmd_vel: true")
    )
    actions = []
    for name, file in (("left", config("robot.yaml")), ("right", str(stamped))):
        given = {"namespace": name, "params_file": file}
        actions += [
            package_node("mock_map_publisher", given, map="room"),
            package_node("robot_simulator", given, start=[1.5, 1.0]),
            included("robot.launch.py", **given),
        ]
    return under_test(*actions)


class TestTwoRobots(unittest.TestCase):
    def test_each_drives_to_its_own_goal(self):
        self.addCleanup(FOLDER.cleanup)
        goals = {RobotProbe("left"): [2.5, 0.6], RobotProbe("right"): [2.5, 1.4]}
        for probe, goal in goals.items():
            self.addCleanup(probe.close)
            probe.start(goal=goal)
        for probe, goal in goals.items():
            assert probe.outcome() == "complete"
            probe.idle(0.5)
            assert probe.position == pytest.approx(goal, abs=0.04)
        topics = dict(probe.node.get_topic_names_and_types())
        assert topics["/right/cmd_vel"] == ["geometry_msgs/msg/TwistStamped"]
        assert {name for name in topics if name.count("/") == 1} == {"/rosout", "/parameter_events"}
