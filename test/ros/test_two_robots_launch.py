"""Two robots in namespaces of their own, in real time; one has other topics, and TwistStamped."""

import tempfile
import unittest
from pathlib import Path

import pytest
from launch_checks import TestExitCodes, under_test

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner.ros.launching import config, package_node

FOLDER = tempfile.TemporaryDirectory()
TOPICS = {"cmd_vel": "base/command", "scan": "lidar/scan", "map": "slam/map"}


@pytest.mark.launch_test
def generate_test_description():
    stamped = Path(FOLDER.name, "stamped.yaml")
    stamped.write_text(Path(config("robot.yaml")).read_text() + "    stamped_cmd_vel: true\n")
    actions = []
    for name, file, topics in (("left", config("robot.yaml"), {}), ("right", str(stamped), TOPICS)):
        given = {"namespace": name, "params_file": file}
        actions += [
            package_node("mock_map_publisher", given, topics, map="room"),
            package_node("robot_simulator", given, topics, start=[1.5, 1.0]),
            included("robot.launch.py", **given, **topics),
        ]
    return under_test(*actions)


class TestTwoRobots(unittest.TestCase):
    def test_each_drives_to_its_own_goal(self):
        self.addCleanup(FOLDER.cleanup)
        goals = {RobotProbe("left"): [1.9, 0.9], RobotProbe("right"): [1.9, 1.1]}
        for probe, goal in goals.items():
            self.addCleanup(probe.close)
            probe.start(goal=goal)
        for probe, goal in goals.items():
            assert probe.outcome() == "complete"
            probe.wait(probe.stands_still)  # its poses may have queued up behind the status
            assert probe.position == pytest.approx(goal, abs=0.04)
        topics = dict(probe.node.get_topic_names_and_types())
        assert topics["/right/base/command"] == ["geometry_msgs/msg/TwistStamped"]
        assert not {f"/right/{name}" for name in [*TOPICS, "map_updates"]} & set(topics)
        assert {name for name in topics if name.count("/") == 1} == {"/rosout", "/parameter_events"}
