"""When `mission/start` answers with a failure, the job has already ended."""

import json

import pytest
from launch_checks import ProbeCase, TestExitCodes, under_test

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner.ros.launching import package_node


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, speed=0.5),  # so that calls fit between two ticks
        included("robot.launch.py", use_sim_time="true"),
    )


class TestFailedStart(ProbeCase):
    make_probe = RobotProbe

    def test_the_next_call_finds_no_mission_running(self):
        probe = self.probe
        assert probe.set("bfsdfs_planner", algorithm="astar", goal=[9.0, 9.0]).successful
        for _ in range(10):
            answer = probe.call("mission/start")
            assert not answer.success and "outside the map" in answer.message, answer.message
            assert json.loads(probe.call("mission/snapshot").message)["state"] == "failed"
