"""The planner, the mission and the follower under Nav2's real lifecycle manager."""

import json

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from launch_checks import ProbeCase, TestExitCodes, under_test
from launch_ros.actions import Node
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.action import ComputePathToPose
from nav2_msgs.srv import ManageLifecycleNodes
from nav_msgs.msg import Path
from nav_msgs.srv import GetPlan

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner.ros.launching import package_node

NODES = ["bfsdfs_planner", "mission", "path_follower"]
CORNER = (0.0, 0.0, 1.6, 1.1)  # of the room


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, speed=4.0, start=[0.5, 0.5]),
        included("robot.launch.py", use_sim_time="true", managed="true"),
        Node(
            package="nav2_lifecycle_manager",
            executable="lifecycle_manager",
            parameters=[{"node_names": NODES, "bond_timeout": 0.0}],
        ),
    )


class TestLifecycle(ProbeCase):
    make_probe = RobotProbe

    def test_one_job_through_every_transition(self):
        probe = self.probe
        self.plans = probe.listen(Path, "bfsdfs_planner/plan")
        self.reports = probe.listen(DiagnosticArray, "diagnostics", 10)
        self.commands = probe.listen(Twist, "cmd_vel", 1000)
        probe.send_zone(CORNER)
        assert probe.set("bfsdfs_planner", algorithm="sweep").successful
        assert self.states() == {"unconfigured"}
        self.check_refusals()
        assert probe.stands_still()
        assert not (self.plans or self.commands)

        self.manage("STARTUP", "active")
        probe.wait(lambda: self.plans and self.plans[-1].poses)
        probe.start()
        probe.wait(lambda: float(probe.status.get("progress", 0)) > 0.1)
        self.job = probe.status["job"]

        for stop, state, go_on in (
            ("PAUSE", "inactive", "RESUME"),
            ("RESET", "unconfigured", "STARTUP"),
        ):
            progress = self.wait_until_working()
            self.manage(stop, state)
            probe.wait(lambda: not self.plans[-1].poses)
            self.check_refusals()
            self.check_paused(progress)
            assert not self.plans[-1].poses
            self.manage(go_on, "active")
            probe.wait(lambda: self.plans[-1].poses)
            self.check_paused(progress)
            self.resume()

        for node in ("mission", "bfsdfs_planner"):
            progress = self.wait_until_working()
            assert self.change(node, Transition.TRANSITION_DEACTIVATE)
            self.check_paused(progress)
            assert f"{node} is not active" in probe.call("mission/resume").message
            assert self.change(node, Transition.TRANSITION_ACTIVATE)
            self.resume()

        self.wait_until_working()
        assert self.change("path_follower", Transition.TRANSITION_DEACTIVATE)
        probe.wait(lambda: "path_follower is not active" in probe.statuses[-1].message)
        self.check_stopped()
        assert not self.change("path_follower", Transition.TRANSITION_DEACTIVATE)
        assert self.change("path_follower", Transition.TRANSITION_ACTIVATE)

        assert probe.outcome() == "complete"
        assert (probe.status["job"], probe.collisions[-1].data) == (self.job, 0)

        probe.start()
        self.wait_until_working()
        assert self.change("mission", Transition.TRANSITION_ACTIVE_SHUTDOWN)
        self.check_stopped()

    def states(self):
        return {self.probe.call(f"{n}/get_state", GetState).current_state.label for n in NODES}

    def manage(self, command, state):
        number = getattr(ManageLifecycleNodes.Request, command)
        answer = self.probe.call(
            "lifecycle_manager/manage_nodes", ManageLifecycleNodes, command=number
        )
        assert (answer.success, self.states()) == (True, {state})

    def change(self, node, transition):
        asked = Transition(id=transition)
        return self.probe.call(f"{node}/change_state", ChangeState, transition=asked).success

    def resume(self):
        answer = self.probe.call("mission/resume")
        assert answer.success, answer.message

    def wait_until_working(self):
        """Returns the progress."""
        self.commands.clear()
        self.probe.wait(
            lambda: self.commands and self.commands[-1].linear.x > 0.1 and self.probe.tool[-1].data
        )
        return json.loads(self.probe.call("mission/snapshot").message)["progress"]

    def check_stopped(self):
        self.probe.wait(lambda: self.commands[-1] == Twist() and not self.probe.tool[-1].data)
        assert self.probe.stands_still()
        assert not self.probe.tool[-1].data

    def check_paused(self, progress):
        self.check_stopped()
        snapshot = json.loads(self.probe.call("mission/snapshot").message)
        assert (snapshot["state"], snapshot["job"]) == ("paused", self.job)
        assert snapshot["progress"] >= progress > 0.1

    def check_refusals(self):
        probe = self.probe
        for node, services in (
            ("mission", ("start", "resume", "pause", "cancel")),
            ("bfsdfs_planner", ("replan", "hand_over", "request", "rooms")),
        ):
            for service in services:
                answer = probe.call(f"{node}/{service}")
                assert not answer.success and f"{node} is not active" in answer.message, service

        self.reports.clear()
        goal = stamped(2.5, 1.5)
        assert not probe.call("bfsdfs_planner/get_plan", GetPlan, goal=goal).plan.poses
        action = probe.act("bfsdfs_planner/compute_path_to_pose", ComputePathToPose, goal=goal)
        assert not action.result.path.poses
        expected = {f"bfsdfs_planner: {subject}" for subject in ("plan", "get_plan", "navigation")}
        probe.wait(lambda: self.reported_as_not_active() == expected)

    def reported_as_not_active(self):
        statuses = [status for report in self.reports for status in report.status]
        return {each.name for each in statuses if "bfsdfs_planner is not active" in each.message}
