"""Missions through robot.launch.py, on the simulated robot, faster than real time."""

import json
import signal

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from launch import LaunchDescription
from launch.events import IncludeLaunchDescription
from launch_checks import ProbeCase, TestExitCodes, command, swept, under_test
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.utilities import get_rmw_implementation_identifier
from scipy.spatial import cKDTree
from sensor_msgs.msg import NavSatFix, NavSatStatus
from std_msgs.msg import Bool, String

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner.control.drive import Hindrance
from bfsdfs_planner.ros.launching import config, package_node, planning_nodes
from bfsdfs_planner.ros.messages import from_grid, from_path

SIMULATOR = "robot_simulator"
EMPTY_WORLD = {"obstacles": [], "things": "", "target": [], "faults": "none", "scanner": "ideal"}
CORNER = (0.0, 0.0, 1.6, 1.1)  # of the room


@pytest.mark.launch_test
def generate_test_description():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the nodes would inherit "ignore"
    return under_test(
        package_node("mock_map_publisher", {}, map="room", period=1.0),
        package_node(SIMULATOR, {}, speed=6.0),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestMissions(ProbeCase):
    make_probe = RobotProbe

    def setUp(self):
        self.probe.call("mission/cancel")
        self.probe.call("bfsdfs_planner/clear_goal")
        self.probe.call("bfsdfs_planner/clear_zone")
        assert self.probe.set("bfsdfs_planner", max_speed=0.3).successful
        assert self.probe.set(SIMULATOR, **EMPTY_WORLD).successful
        self.probe.put(0.5, 0.5)

    def tearDown(self):
        assert self.probe.collisions[-1].data == 0

    def signal_and_restart(self, executable, number, proc_info, launch_service, exits):
        """Returns a function that starts the node again."""
        running = [
            each
            for each in proc_info
            if not hasattr(each, "returncode") and executable in each.process_name
        ]
        exits.send_signal(running[-1], number)
        proc_info.assertWaitForShutdown(running[-1].action, timeout=20)
        if number == signal.SIGKILL and "fastrtps" in get_rmw_implementation_identifier():
            self.take_the_dead_nodes_port()
        given = {"params_file": config("robot.yaml"), "use_sim_time": "true"}
        again = (
            planning_nodes(given) if executable == "mission" else package_node(executable, given)
        )
        return lambda: launch_service.emit_event(
            IncludeLaunchDescription(LaunchDescription([again]))
        )

    def take_the_dead_nodes_port(self):
        """Fast DDS may go on sending into a killed process's shared memory, so that the next one to
        get its port hears nothing (eProsima/Fast-DDS, pull request 4728). A spare node takes it.
        """
        spare = command("mock_map_publisher", "--ros-args", "-r", "__ns:=/spare")
        self.addClassCleanup(spare.communicate)
        self.addClassCleanup(spare.terminate)
        spare.stdout.readline()

    def test_nothing_moves_until_it_is_started(self):
        self.probe.send("goal_pose", stamped(2.5, 1.5, 2.0))
        self.probe.set("bfsdfs_planner", algorithm="sweep")
        assert self.probe.stands_still()
        self.probe.start(algorithm="astar")
        self.probe.send("goal_pose", stamped(0.5, 1.5))  # shapes only the next mission
        assert self.probe.outcome() == "complete"
        assert self.probe.position == pytest.approx((2.5, 1.5), abs=0.07)
        _, _, yaw, tool_on = self.probe.track[-1]
        assert yaw == pytest.approx(2.0, abs=0.15) and not tool_on  # one late command is 0.05 rad

    def test_it_drives_the_planners_own_plan_at_the_planners_speed(self):
        plans = self.probe.listen(Path, "bfsdfs_planner/plan")
        commands = self.probe.listen(Twist, "cmd_vel", 1000)
        self.probe.start(algorithm="astar", goal=[1.0, 0.9], max_speed=0.1)
        assert self.probe.outcome() == "complete"
        assert max(each.linear.x for each in commands) == pytest.approx(0.1)
        track = cKDTree(np.array(self.probe.track)[:, :2])
        assert track.query(from_path(plans[-1])[:, :2])[0].max() < 0.06

    def test_a_start_that_cannot_be_planned_fails(self):
        self.probe.set("bfsdfs_planner", algorithm="astar", goal=[9.0, 9.0])
        answer = self.probe.call("mission/start")
        assert not answer.success and "outside the map" in answer.message, answer.message
        self.probe.wait(lambda: self.probe.statuses[-1].message.startswith("failed because"))

    def test_it_goes_round_an_unmapped_box_with_slow_scans_and_late_corrections(self):
        faults = "slow_scans, late_corrections, stray_points"
        self.probe.set(SIMULATOR, obstacles=[1.3, 0.2, 1.7, 0.8], faults=faults)
        self.probe.start(algorithm="astar", goal=[2.5, 0.5])
        assert self.probe.outcome() == "complete"
        assert self.probe.position == pytest.approx((2.5, 0.5), abs=0.04)

    def test_it_feels_a_low_box_and_a_drop_with_an_upturned_scanner(self):
        probe = self.probe
        probe.set(SIMULATOR, scanner="front", contact_sensors=True)
        probe.wait(lambda: probe.node.count_publishers("bumper"))
        for kind in ("low", "drop"):
            probe.set(SIMULATOR, things=f"{kind} 1.3 0.35 1.5 0.55")
            probe.put(0.5, 0.5)
            felt = probe.listen(Bool, {"low": "bumper", "drop": "cliff"}[kind], 1000)
            probe.start(algorithm="astar", goal=[2.5, 0.5], wall_cost=0.0)
            assert probe.outcome() == "complete"
            assert probe.position == pytest.approx((2.5, 0.5), abs=0.05)
            assert any(each.data for each in felt)
        probe.set("bfsdfs_planner", wall_cost=2.0)

    def test_with_no_scanner_it_drives_only_while_it_has_a_fix(self):
        probe = self.probe
        self.addCleanup(probe.set, "path_follower", use_scan=True)
        probe.set(SIMULATOR, scanner="none")
        assert probe.set("path_follower", use_scan=False).successful
        fix = NavSatFix()
        fix.status.status = NavSatStatus.STATUS_GBAS_FIX
        receiver = probe.publisher(NavSatFix, "gps/fix")
        timer = probe.node.create_timer(0.02, lambda: receiver.publish(fix))
        self.addCleanup(probe.node.destroy_timer, timer)
        probe.start(algorithm="astar", goal=[2.5, 1.5])
        probe.wait(lambda: probe.position[0] > 0.7)
        fix.status.status = NavSatStatus.STATUS_FIX
        probe.wait(lambda: str(Hindrance.NO_FIX) in probe.statuses[-1].message)
        assert probe.stands_still() and probe.position[0] < 1.6
        fix.status.status = NavSatStatus.STATUS_GBAS_FIX
        assert probe.outcome() == "complete"

    def test_the_fire_is_found(self):
        self.probe.set(SIMULATOR, target=[1.2, 0.9], sensing_range=0.5)
        self.probe.start(algorithm="branch_queue")
        assert self.probe.outcome() == "found"
        assert (self.probe.status["target_x"], self.probe.status["target_y"]) == ("1.2", "0.9")
        assert self.probe.stands_still()

    def test_a_zone_is_covered_across_a_pause_and_a_kill(self, proc_info, launch_service, exits):
        probe = self.probe
        covered = probe.listen(OccupancyGrid, "mission/covered")
        reports = probe.listen(String, "mission/report")
        probe.send_zone(CORNER)
        probe.set(SIMULATOR, sensing_range=0.5)
        probe.start(algorithm="sweep")
        probe.wait(lambda: float(probe.status.get("progress", 0)) > 0.2)
        job = probe.status["job"]
        assert float(probe.status["time_left"]) > 10
        assert probe.call("mission/pause").success
        assert probe.stands_still()
        assert (probe.status["state"], probe.tool[-1].data) == ("paused", False)
        assert probe.call("mission/resume").success

        probe.wait(lambda: float(probe.status.get("progress", 0)) > 0.55 and probe.tool[-1].data)
        restart = self.signal_and_restart(
            "mission", signal.SIGKILL, proc_info, launch_service, exits
        )
        probe.wait(lambda: not probe.tool[-1].data)
        assert probe.stands_still()
        restart()
        probe.wait(lambda: probe.status["state"] == "idle")
        answer = probe.call("mission/resume")
        assert "picked up" in answer.message
        probe.wait(lambda: "progress" in probe.status)
        assert (probe.status["job"], float(probe.status["progress"]) > 0.3) == (job, True)

        assert probe.outcome() == "complete"
        assert "no target was found" in probe.statuses[-1].message
        really = swept(probe, (0.18, 0.18, *CORNER[2:]))
        assert really > 0.975
        report = probe.wait(lambda: reports and job in reports[-1].data and reports[-1].data)
        assert json.loads(report)["coverage"] == pytest.approx(really, abs=0.015)
        probe.wait(lambda: (from_grid(covered[-1]).cells[7:23, 7:33] == 100).mean() > 0.98)

    def test_however_the_follower_ends_the_robot_and_its_tool_stop(
        self, proc_info, launch_service, exits
    ):
        probe, commands = self.probe, self.probe.listen(Twist, "cmd_vel", 1000)
        probe.start(algorithm="sweep")
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGKILL):
            probe.wait(lambda: commands and commands[-1].linear.x > 0.1)
            restart = self.signal_and_restart(
                "path_follower", number, proc_info, launch_service, exits
            )
            probe.wait(lambda: "does not answer" in probe.statuses[-1].message)
            probe.wait(lambda: commands[-1] == Twist() and not probe.tool[-1].data)
            restart()
        probe.wait(lambda: commands[-1].linear.x > 0.1)
        assert probe.call("mission/cancel").success
        assert probe.outcome() == "cancelled"
        assert probe.stands_still()

    def test_a_car_backs_round_to_its_goal(self):
        probe, commands = self.probe, self.probe.listen(Twist, "cmd_vel", 1000)
        self.addCleanup(probe.set_shape)
        probe.set_shape("[[-0.16, -0.11], [0.16, -0.11], [0.16, 0.11], [-0.16, 0.11]]", 0.4, True)
        probe.start(goal=[0.6, 1.0, 3.0])
        assert probe.outcome() == "complete"
        assert probe.position == pytest.approx((0.6, 1.0), abs=0.08)
        assert np.cos(probe.track[-1][2] - 3.0) > 0.98
        assert min(each.linear.x for each in commands) < -0.05
        assert all(0.4 * abs(each.angular.z) <= abs(each.linear.x) + 0.03 for each in commands)
