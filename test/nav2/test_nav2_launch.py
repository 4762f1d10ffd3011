"""Nav2's own servers, driving the simulated robot in simulated time."""

import json
import signal

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from checks import points_in, share_near
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, Polygon, PolygonStamped, Twist
from launch import LaunchDescription
from launch.events import IncludeLaunchDescription
from launch_checks import ProbeCase, TestExitCodes, swept, under_test
from nav2_msgs.action import (
    ComputePathThroughPoses,
    ComputePathToPose,
    NavigateThroughPoses,
    NavigateToPose,
)
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import Path
from rosgraph_msgs.msg import Clock
from scipy.spatial import cKDTree
from std_msgs.msg import Header

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner.ros.launching import beside_nav2, config
from bfsdfs_planner.ros.messages import from_path
from bfsdfs_planner.ros.nav2.driver import ControllerPlugins

SPEED = 5
CLEARANCE = 0.32  # metres that the robot of robot.yaml keeps from the walls
TO_POSE, THROUGH_POSES = (
    f"bfsdfs_planner/compute_path_{name}" for name in ("to_pose", "through_poses")
)


@pytest.mark.launch_test
def generate_test_description():
    return under_test(included("nav2_demo.launch.py", map="room", rviz="false", speed=str(SPEED)))


class TestNav2(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = RobotProbe()
        probe.wait_for_nav2()
        return probe

    def setUp(self):
        probe = self.probe
        probe.call("mission/cancel")
        probe.set("bfsdfs_planner", algorithm="astar", return_to_start=False, max_speed=0.3)
        probe.call("bfsdfs_planner/clear_zone")
        probe.set("robot_simulator", obstacles=[], things="", faults="none")
        if not np.allclose(probe.track[-1][:3], (0.5, 0.5, 0), atol=0.005):
            probe.put(0.5, 0.5)
            for name in ("global", "local"):
                probe.call(f"{name}_costmap/clear_entirely_{name}_costmap", ClearEntireCostmap)
            probe.idle(0.6)  # for the cleared costmap to be published
        del probe.track[:-1]

    def tearDown(self):
        assert self.probe.collisions[-1].data == 0

    def navigate(self, goal):
        answer = self.probe.act("navigate_to_pose", NavigateToPose, 120, pose=stamped(*goal))
        assert answer.status == GoalStatus.STATUS_SUCCEEDED
        assert np.hypot(*(self.probe.position - goal)) < 0.3

    def cover(self, right, top, **settings):
        """Cover a corner of the room, and return the share of its floor in reach that is planned.

        The robot must go everywhere that the plan does, and its tool must cover 95% of what
        the plan's working segments do.
        """
        corners = [
            Point32(x=x, y=y) for x, y in ((0.0, 0.0), (right, 0.0), (right, top), (0.0, top))
        ]
        zone = PolygonStamped(header=Header(frame_id="map"), polygon=Polygon(points=corners))
        self.probe.send("bfsdfs_planner/zone", zone)
        plans = self.probe.listen(Path, "bfsdfs_planner/plan")
        assert self.probe.set("bfsdfs_planner", **settings).successful
        self.probe.call("bfsdfs_planner/replan")
        plan = json.loads(self.probe.call("bfsdfs_planner/hand_over").message)
        self.probe.start()
        assert self.probe.outcome(600) == "complete"
        course = from_path(plans[-1])
        assert cKDTree(np.array(self.probe.track)[:, :2]).query(course[:, :2])[0].max() < 0.1
        floor, track = points_in(0.18, 0.18, right, top), np.array(self.probe.track)
        floor = floor[
            np.hypot(*(CLEARANCE - floor).clip(0).T) <= 0.15
        ]  # no disc gets into a corner
        planned = share_near(np.array(plan["poses"]), np.array(plan["working"]), floor, 0.15)
        assert share_near(track, track[:-1, 3] > 0, floor, 0.15) > 0.95 * planned
        return planned

    def test_the_navigator_drives_our_paths(self):
        reports = self.probe.listen(DiagnosticArray, "diagnostics", 100)
        for algorithm, goal in (("bfs", (1.5, 1.0)), ("astar", (2.5, 1.4))):
            self.probe.set("bfsdfs_planner", algorithm=algorithm)
            self.navigate(goal)
            ours = [s.message for r in reports for s in r.status if s.name.endswith("navigation")]
            assert ours[-1].startswith(algorithm)

    def test_the_navigator_drives_through_poses(self):
        poses = [stamped(2.3, 0.5), stamped(2.3, 1.5, 1.57)]
        answer = self.probe.act("navigate_through_poses", NavigateThroughPoses, 120, poses=poses)
        assert answer.status == GoalStatus.STATUS_SUCCEEDED
        assert np.hypot(*(np.array(self.probe.track)[:, :2] - (2.3, 0.5)).T).min() < 0.55

    def test_it_goes_round_a_box_that_only_the_scan_sees(self):
        self.probe.set("robot_simulator", obstacles=[1.3, 0.1, 1.7, 0.8])
        self.navigate((2.5, 0.5))
        assert np.array(self.probe.track)[:, 1].max() > 1.0

    def test_a_mission_plans_round_what_makes_nav2_abort(self):
        courses = self.probe.listen(Path, "mission/path")
        self.probe.set("robot_simulator", obstacles=[1.3, 0.1, 1.7, 0.9])
        self.probe.start(goal=[2.5, 0.5])
        self.probe.call("bfsdfs_planner/clear_goal")
        assert self.probe.outcome() == "complete"
        assert self.probe.position == pytest.approx((2.5, 0.5), abs=0.06)
        assert len(courses) > 1

    def test_a_mission_backs_off_from_a_bump_and_goes_round(self):
        probe, commands = self.probe, self.probe.listen(Twist, "cmd_vel", 1000)
        probe.set("robot_simulator", things="low 1.3 0.3 1.45 0.95", contact_sensors=True)
        probe.wait(lambda: probe.node.count_publishers("bumper"))
        probe.start(goal=[2.5, 0.5])
        probe.call("bfsdfs_planner/clear_goal")
        assert probe.outcome() == "complete"
        assert probe.position == pytest.approx((2.5, 0.5), abs=0.06)
        assert min(command.linear.x for command in commands) < -0.03

    def test_a_missing_plugin_is_named(self):
        plugins = ControllerPlugins(self.probe.node, "Coverage", "absent_checker")
        self.probe.wait(lambda: plugins.refresh() or self.probe.idle(0.1) or plugins.problem)
        assert "lacks absent_checker;" in plugins.problem

    def test_a_click_in_rviz_is_for_nav2_alone(self):
        listeners = self.probe.node.get_subscriptions_info_by_topic("/goal_pose")
        assert [each.node_name for each in listeners] == ["bt_navigator"]

    def test_failures_have_nav2s_codes(self):
        inside, codes = stamped(2, 1), ComputePathToPose.Result
        for fields, code in (
            ({"goal": stamped(9, 9)}, codes.GOAL_OUTSIDE_MAP),
            ({"goal": stamped(3.05, 1)}, codes.GOAL_OCCUPIED),
            ({"goal": inside, "start": stamped(-9, 0), "use_start": True}, codes.START_OUTSIDE_MAP),
            ({"goal": inside, "start": stamped(3.05, 1), "use_start": True}, codes.START_OCCUPIED),
            ({"goal": stamped(2, 1, frame="nowhere")}, codes.TF_ERROR),
            ({"goal": inside, "planner_id": "sweep"}, codes.INVALID_PLANNER),
            (
                {"goal": inside, "planner_id": "jps"},
                codes.INVALID_PLANNER,
            ),  # robot.yaml has wall_cost
        ):
            answer = self.probe.act(TO_POSE, ComputePathToPose, **fields)
            assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_ABORTED, code)
        answer = self.probe.act(THROUGH_POSES, ComputePathThroughPoses)
        assert answer.result.error_code == ComputePathThroughPoses.Result.NO_VIAPOINTS_GIVEN

    def test_a_goal_never_starts_a_sweep(self):
        self.probe.set("bfsdfs_planner", algorithm="sweep")
        goal = stamped(1, 0.5, frame="base_link")
        path = self.probe.act(
            TO_POSE, ComputePathToPose, goal=goal, planner_id="GridBased"
        ).result.path
        assert len(path.poses) < 40
        assert from_path(path)[-1, :2] == pytest.approx((1.5, 1.0), abs=0.08)

    def test_a_mission_keeps_to_max_speed_and_stops_when_killed(
        self, proc_info, launch_service, exits
    ):
        probe = self.probe
        commands = probe.listen(Twist, "cmd_vel", 1000)
        probe.start(goal=[2.5, 0.5], max_speed=0.1)
        probe.call("bfsdfs_planner/clear_goal")
        probe.wait(lambda: probe.position[0] > 0.7)
        assert max(command.linear.x for command in commands) == pytest.approx(0.1)

        (mission,) = (each for each in proc_info if each.process_name.startswith("mission"))
        exits.send_signal(mission, signal.SIGKILL)
        probe.wait(probe.stands_still)
        assert probe.position[0] < 2.0  # Nav2 alone would have finished the piece

        given = {"params_file": config("robot.yaml"), "use_sim_time": "true"}
        again = beside_nav2(given | {"algorithm": "", "progress_file": "none"})
        launch_service.emit_event(IncludeLaunchDescription(LaunchDescription(again)))
        probe.wait(lambda: probe.status["state"] == "idle")

    def test_sweep_covers_a_zone_with_poor_senses(self):
        self.probe.set("robot_simulator", faults="bias, drift, blind")
        self.probe.pass_time(1)
        clock = self.probe.listen(Clock, "/clock", 1)
        # The scanner goes blind at the end of each minute, which must fall within the drive.
        self.probe.wait(lambda: clock and 15 <= clock[-1].clock.sec % 60 < 50)
        told = len(self.probe.statuses)
        assert self.cover(1.5, 1.0, algorithm="sweep") > 0.99
        assert swept(self.probe, (0.18, 0.18, 1.5, 1.0)) > 0.965
        assert any("blind" in status.message for status in self.probe.statuses[told:])

    def test_branch_queue_covers_a_zone_and_returns(self):
        start = (0.45, 0.45)  # inside a tile; on a corner, noise would pick one of four plans
        self.probe.put(*start)
        share = self.cover(0.9, 0.75, algorithm="branch_queue", return_to_start=True)
        assert share > 0.99
        assert self.probe.position == pytest.approx(start, abs=0.07)

    def test_robots_with_a_shape_reverse_and_turn_as_planned(self):
        probe, box = self.probe, "[[-0.16, -0.11], [0.16, -0.11], [0.16, 0.11], [-0.16, 0.11]]"
        self.addCleanup(probe.call, "bfsdfs_planner/clear_goal")
        self.addCleanup(probe.set_shape)
        for turning_radius, goal in ((0.4, [1.6, 1.2, 3.0]), (0.0, [1.2, 1.0, 1.0])):
            probe.put(1.5, 0.7)
            commands = probe.listen(Twist, "cmd_vel", 1000)
            probe.set_shape(box, turning_radius, allow_reverse=True)
            probe.start(goal=goal)
            assert probe.outcome() == "complete"
            assert probe.position == pytest.approx(goal[:2], abs=0.1)
            assert np.cos(probe.track[-1][2] - goal[2]) > 0.95
            assert min(command.linear.x for command in commands) < -0.03
