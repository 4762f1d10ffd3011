"""Missions through robot.launch.py, on the simulated robot at four times real time."""

import os
import signal

import pytest
from geometry_msgs.msg import Twist
from launch import LaunchDescription
from launch.events import IncludeLaunchDescription
from nav_msgs.msg import OccupancyGrid
from probe import ProbeCase, RobotProbe, included, stamped, under_test

from bfsdfs_planner.ros.launching import config, package_node
from bfsdfs_planner.ros.messages.convert import from_grid

SIMULATOR = "robot_simulator"


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room", period=1.0),
        package_node(SIMULATOR, {}, speed=4.0),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestMissions(ProbeCase):
    make_probe = RobotProbe

    def setUp(self):
        self.probe.call("mission/cancel")
        self.probe.call("bfsdfs_planner/clear_goal")
        assert self.probe.set(SIMULATOR, obstacles=[], target=[]).successful
        self.probe.idle(0.5)
        self.probe.put(0.5, 0.5)

    def tearDown(self):
        assert self.probe.collisions[-1].data == 0

    def stands_still(self):
        self.probe.idle(0.8)
        where = self.probe.position
        self.probe.idle(1)
        return (self.probe.position == where).all()

    def signal_and_restart(self, executable, number, proc_info, launch_service):
        running = [
            each
            for each in proc_info
            if not hasattr(each, "returncode") and executable in each.process_name
        ]
        os.kill(running[-1].pid, number)
        proc_info.assertWaitForShutdown(running[-1].action, timeout=20)
        assert self.stands_still()
        again = package_node(
            executable, {"params_file": config("robot.yaml"), "use_sim_time": "true"}
        )
        return lambda: launch_service.emit_event(
            IncludeLaunchDescription(LaunchDescription([again]))
        )

    def test_nothing_moves_until_it_is_started(self):
        self.probe.send("goal_pose", stamped(2.5, 1.5, 2.0))
        self.probe.set("bfsdfs_planner", algorithm="sweep")
        assert self.stands_still()
        self.probe.start(algorithm="astar")
        self.probe.send("goal_pose", stamped(0.5, 1.5))  # shapes only the next mission
        assert self.probe.outcome() == "complete"
        assert self.probe.track[-1] == pytest.approx((2.5, 1.5, 2.0, False), abs=0.07)

    def test_a_start_that_cannot_be_planned_fails(self):
        self.probe.set("bfsdfs_planner", algorithm="astar", goal=[9.0, 9.0])
        answer = self.probe.call("mission/start")
        assert (answer.success, "outside the map" in answer.message) == (False, True)
        self.probe.wait(lambda: self.probe.statuses[-1].message.startswith("failed because"))

    def test_it_goes_round_an_unmapped_box(self):
        self.probe.set(SIMULATOR, obstacles=[1.3, 0.2, 1.7, 0.8])
        self.probe.start(algorithm="astar", goal=[2.5, 0.5])
        assert self.probe.outcome() == "complete"
        assert self.probe.position == pytest.approx((2.5, 0.5), abs=0.04)

    def test_the_fire_is_found(self):
        self.probe.set(SIMULATOR, target=[2.0, 0.6], sensing_range=0.5)
        self.probe.start(algorithm="branch_queue")
        assert self.probe.outcome() == "found"
        assert (self.probe.status["target_x"], self.probe.status["target_y"]) == ("2", "0.6")
        assert self.stands_still()

    def test_a_room_is_covered_across_a_pause_and_a_kill(self, proc_info, launch_service):
        probe = self.probe
        covered = probe.listen(OccupancyGrid, "mission/covered")
        probe.start(algorithm="sweep")
        probe.wait(lambda: float(probe.status.get("progress", 0)) > 0.2, 60)
        assert float(probe.status["time_left"]) > 30
        assert probe.call("mission/pause").success
        assert self.stands_still()
        assert (probe.status["state"], probe.tool[-1].data) == ("paused", False)
        assert probe.call("mission/resume").success

        probe.wait(lambda: float(probe.status["progress"]) > 0.5, 60)
        self.signal_and_restart("mission", signal.SIGKILL, proc_info, launch_service)()
        probe.wait(lambda: probe.status["state"] == "idle")
        assert self.stands_still()
        assert (
            "picked up"
            in probe.wait(
                lambda: (answer := probe.call("mission/start")).success and answer
            ).message
        )
        probe.wait(lambda: "progress" in probe.status)
        assert float(probe.status["progress"]) > 0.4

        assert probe.outcome() == "complete"
        assert "no target was found" in probe.statuses[-1].message
        assert probe.swept() > 0.975
        probe.wait(lambda: (from_grid(covered[-1]).cells[7:-7, 7:-7] == 100).mean() > 0.98)

    def test_the_followers_last_word_is_a_zero(self, proc_info, launch_service):
        commands = self.probe.listen(Twist, "cmd_vel", 1000)
        self.probe.start(algorithm="sweep")
        for number in (signal.SIGTERM, signal.SIGINT):
            self.probe.wait(lambda: commands and commands[-1].linear.x > 0.1)
            restart = self.signal_and_restart("path_follower", number, proc_info, launch_service)
            assert commands[-1] == Twist()
            assert "does not answer" in self.probe.statuses[-1].message
            restart()
        self.probe.wait(lambda: commands[-1].linear.x > 0.1)
        assert self.probe.call("mission/cancel").success
        assert self.probe.outcome() == "cancelled"
        assert self.stands_still()
