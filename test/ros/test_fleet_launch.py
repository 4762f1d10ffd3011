"""Two simulated robots and their coordinator, each through its own launch file."""

import json
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from launch import LaunchDescription
from launch.events import IncludeLaunchDescription
from launch_checks import ProbeCase, TestExitCodes, command, under_test
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trials import walled

from benchmarks.harness.probe import RobotProbe, included
from benchmarks.truth import Truth
from bfsdfs_planner import Settings
from bfsdfs_planner.maps.map_server import save_map
from bfsdfs_planner.ros.client import MissionClient, MissionError
from bfsdfs_planner.ros.fleet.topics import HEARTBEATS, PROFILES, kept, orders_of
from bfsdfs_planner.ros.launching import package_node, planning_nodes
from bfsdfs_planner.ros.messages import from_grid, values_of

# Two rooms of 1.6 m, joined by a corridor of 1 x 0.8 m, in which the robots can't pass each other.
FLOOR = walled(4.2, 1.6, (1.6, 0, 2.6, 0.4), (1.6, 1.2, 2.6, 1.6))
HOMES = {"r1": (1.0, 0.8, 0.0), "r2": (3.2, 0.8, np.pi)}
ROBOT = {"robot_radius": 0.15, "safety_margin": 0.1, "tool_width": 0.6, "max_turn_rate": 0.8}
FOLDER = tempfile.TemporaryDirectory()
MAP, PARAMETERS, PROGRESS = (
    str(Path(FOLDER.name, name)) for name in ("floor.yaml", "robot.yaml", "fleet.npz")
)
LONGEST_JOB = 300  # seconds; the limit only ends a hang


def coordinator():
    return included("fleet.launch.py", use_sim_time="true", progress_file=PROGRESS)


def arguments_of(name):
    return {"namespace": name, "params_file": PARAMETERS, "use_sim_time": "true"}


@pytest.mark.launch_test
def generate_test_description():
    save_map(FLOOR, MAP)
    Path(PARAMETERS).write_text(
        json.dumps({"/**": {"ros__parameters": ROBOT | {"overlap": 0.05, "algorithm": "astar"}}})
    )
    starts = [number for home in HOMES.values() for number in home]
    return under_test(
        *(package_node("mock_map_publisher", {"namespace": name}, map=MAP) for name in HOMES),
        package_node(
            "robot_simulator",
            {"params_file": PARAMETERS},
            {"map": "r1/map"},
            starts=starts,
            speed=5.0,
        ),
        *(included("robot.launch.py", fleet="true", **arguments_of(name)) for name in HOMES),
        coordinator(),
    )


def launch(launch_service, action):
    launch_service.emit_event(IncludeLaunchDescription(LaunchDescription([action])))


def newest(proc_info, executable, namespace=""):
    """The running process of one of our nodes."""
    ended = {each.pid for each in proc_info if hasattr(each, "returncode")}
    return max(
        (
            each
            for each in proc_info
            if each.pid not in ended
            and Path(each.cmd[0]).name == executable
            and (not namespace or f"__ns:=/{namespace}" in each.cmd)
        ),
        key=lambda each: int(each.process_name.rpartition("-")[2]),
    )


class TestFleet(ProbeCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.statuses = cls.probe.listen(DiagnosticStatus, "fleet/status")
        cls.robots = {name: RobotProbe(name) for name in HOMES}
        cls.client = MissionClient(timeout=60, fleet=True)

    @classmethod
    def tearDownClass(cls):
        for each in (cls.client, *cls.robots.values()):
            each.close()
        super().tearDownClass()

    def setUp(self):
        self.wait(lambda: self.statuses and list(self.duties()) == list(HOMES))
        self.wait(lambda: set(self.duties().values()) <= {"ready", "left"})
        self.wait(lambda: "problem" not in self.status)

    def put_robots_home(self):
        for robot, home in zip(self.robots.values(), HOMES.values(), strict=True):
            robot.put(*home)

    def tearDown(self):
        if self.client.job and not self.client.is_done():
            self.client.cancel()
        self.client.job = None
        assert [robot.collisions[-1].data for robot in self.robots.values()] == [0, 0]

    @property
    def status(self):
        return values_of(self.statuses[-1])

    def duties(self):
        return {robot["name"]: robot["duty"] for robot in json.loads(self.status["robots"])}

    def wait(self, condition, seconds=60):
        """Every probe keeps up meanwhile."""

        def keep_up():
            for robot in self.robots.values():
                robot.spin_once()
            return condition()

        return self.probe.wait(keep_up, seconds)

    def assert_is_true(self, report):
        """The job is complete by the true tracks, and the report says what those do."""
        self.wait(lambda: all(each.status["state"] != "running" for each in self.robots.values()))
        truth = Truth(FLOOR, HOMES["r1"], Settings(**ROBOT))
        tracks = [np.array(robot.track) for robot in self.robots.values()]
        covered = np.any([truth.covered(track, track[:, 3]) for track in tracks], axis=0).mean()
        assert report["outcome"] == "complete", report["message"]
        assert covered > 0.97 and report["coverage"] == pytest.approx(covered, abs=0.03)
        parts = {part["name"]: part["covered_area"] for part in report["robots"]}
        assert list(parts) == list(HOMES) and min(parts.values()) > 1
        assert sum(parts.values()) == pytest.approx(report["covered_area"], abs=0.01)

    def test_two_robots_cover_the_floor_to_one_true_report(self):
        self.put_robots_home()
        grids = self.probe.listen(OccupancyGrid, "fleet/covered")
        file = Path(FOLDER.name, "report.json")
        process = command("run_mission", "--fleet", "--timeout", "60", "--output", file)
        self.addCleanup(process.kill)
        self.wait(lambda: process.poll() is not None, LONGEST_JOB)
        printed = process.communicate()[0]
        assert process.returncode == 0, printed
        report = json.loads(file.read_text())
        self.assert_is_true(report)
        for part in report["robots"]:
            assert f"{part['name']:<9}{part['covered_area']:.1f} m²" in printed
        area = pytest.approx(report["covered_area"], rel=0.05)
        self.wait(lambda: grids and (from_grid(grids[-1]).cells > 0).sum() * 0.05**2 == area)
        assert self.client.history().reports[-1].job == report["job"]

    def test_a_killed_coordinator_takes_its_job_up_again(self, proc_info, launch_service, exits):
        self.put_robots_home()
        self.client.cover()
        self.wait(lambda: self.status.get("job") == self.client.job)
        self.wait(lambda: float(self.status.get("progress", 0)) > 0.25, LONGEST_JOB)
        process = newest(proc_info, "fleet")
        exits.send_signal(process, signal.SIGKILL)
        proc_info.assertWaitForShutdown(process.action, timeout=20)
        launch(launch_service, coordinator())
        report = self.client.wait(lambda _: self.wait(lambda: True))
        assert report.job == self.client.job
        self.assert_is_true(report.as_dict())

    def test_trips_of_their_own_pass_in_a_corridor_of_one_lane(self):
        self.put_robots_home()
        goals = {"r1": HOMES["r2"][:2], "r2": HOMES["r1"][:2]}
        for name, robot in self.robots.items():
            assert robot.set("bfsdfs_planner", goal=list(goals[name])).successful
        clients = [robot.client("mission/start") for robot in self.robots.values()]
        jobs = {name: robot.status.get("job") for name, robot in self.robots.items()}
        for client in clients:
            client.call_async(Trigger.Request())
        self.wait(lambda: all(self.robots[name].status.get("job") != jobs[name] for name in jobs))
        for name, robot in self.robots.items():
            assert robot.outcome(LONGEST_JOB) == "complete"
            robot.wait(robot.stands_still)
            assert robot.position == pytest.approx(goals[name], abs=0.1)

    def test_the_fleet_starts_no_robot_that_is_not_active(self):
        def change_state(transition):
            service, request = "r2/mission/change_state", Transition(id=transition)
            assert self.probe.call(service, ChangeState, transition=request).success

        r1, r2 = self.robots.values()
        self.put_robots_home()
        change_state(Transition.TRANSITION_DEACTIVATE)
        try:
            self.client.cover()
            self.wait(lambda: r1.status["state"] == "running" and r1.tool[-1].data)
            self.client.pause()
            self.wait(lambda: r1.status["state"] == "paused")
            assert r2.status["state"] != "paused"
            assert r2.position == pytest.approx(HOMES["r2"][:2], abs=0.001)
        finally:
            change_state(Transition.TRANSITION_ACTIVATE)
        self.client.resume()
        self.wait(lambda: r2.status["state"] == "running")
        self.client.cancel()
        self.wait(lambda: {r1.status["state"], r2.status["state"]} == {"cancelled"})

    def test_maps_that_disagree_are_refused(self):
        assert self.probe.set("r2/mock_map_publisher", map="house").successful
        try:
            self.wait(lambda: "problem" in self.status)
            with pytest.raises(
                MissionError, match=r"the map of r[12] disagrees with that of r[12]"
            ):
                self.client.cover()
        finally:
            assert self.probe.set("r2/mock_map_publisher", map=MAP).successful

    def test_two_robots_with_one_name_are_refused(self, proc_info, launch_service, exits):
        namesake = planning_nodes(arguments_of("r2"), mission={"fleet": True})
        launch(launch_service, namesake)
        try:
            self.wait(lambda: "problem" in self.status)
            with pytest.raises(MissionError, match="two robots are called r2"):
                self.client.cover()
        finally:
            exits.send_signal(newest(proc_info, "mission", "r2"), signal.SIGINT)
            proc_info.assertWaitForShutdown(namesake, timeout=60)

    def test_malformed_messages_are_logged_and_ignored(self, proc_output):
        topics = {HEARTBEATS: "Heartbeat", PROFILES: "Profile", orders_of("r1"): "Order"}
        for topic, kind in topics.items():
            publisher = self.probe.node.create_publisher(String, topic, kept(1))

            def is_logged(publisher=publisher, kind=kind):
                publisher.publish(String(data='{"$": "Heartbeat", "name": 3'))
                return any(f"a message is no {kind}".encode() in io.text for io in proc_output)

            self.wait(is_logged)
            self.probe.node.destroy_publisher(publisher)
        self.statuses.clear()
        self.wait(lambda: self.statuses and list(self.duties()) == list(HOMES))
