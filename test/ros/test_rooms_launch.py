"""Rooms, `run_mission`, the client and the battery, on one robot."""

import json
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from math import dist
from pathlib import Path

import pytest
from launch_checks import ProbeCase, TestExitCodes, command, swept, under_test
from nav_msgs.msg import Path as Route
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_srvs.srv import Trigger
from visualization_msgs.msg import InteractiveMarkerFeedback, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner import load_floor_plan, load_rooms
from bfsdfs_planner.ros.client import MissionClient, MissionError
from bfsdfs_planner.ros.launching import package_node

ROOMS = """rooms:
  - {name: nook, polygon: [[0, 0], [1, 0], [1, 1], [0, 1]]}
  - {name: bay, polygon: [[1, 0], [2, 0], [2, 1], [1, 1]]}
"""
PLACES = """dock: [0.6, 1.4, 1.57]
places:
  - {name: sofa, at: [1.2, 0.8]}
  - {name: desk, at: [1.8, 0.5], wait: 1}
"""
STOPS = (("sofa", (1.2, 0.8)), ("desk", (1.8, 0.5)), ("dock", (0.6, 1.4)))
PLAN = "bfsdfs_planner/plan"
BAY = (1.05, 0.2, 1.95, 0.95)


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, speed=6.0),
        package_node("view", {}),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestRooms(ProbeCase):
    make_probe = RobotProbe

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "rooms.yaml")
        self.file.write_text(ROOMS)
        self.probe.call("mission/cancel")
        settings = {"rooms_file": str(self.file), "rooms": "", "algorithm": "astar"}
        assert self.probe.set("bfsdfs_planner", **settings).successful
        self.probe.put(0.5, 0.5)

    def tearDown(self):
        assert self.probe.collisions[-1].data == 0

    def run_mission(self, *flags):
        process = command("run_mission", *flags, cwd=self.file.parent)
        self.addCleanup(process.kill)
        return process

    def choose(self, title):
        """Send what RViz sends for the menu's entry whose title ends so."""

        def entry():
            answer = self.probe.call("view/menu/get_interactive_markers", GetInteractiveMarkers)
            entries = [each for marker in answer.markers for each in marker.menu_entries]
            return [each.id for each in entries if each.title.endswith(title)]

        select = InteractiveMarkerFeedback.MENU_SELECT
        choice = InteractiveMarkerFeedback(
            marker_name="menu", event_type=select, menu_entry_id=self.probe.wait(entry)[0]
        )
        self.probe.send("view/menu/feedback", choice)

    def test_a_patrol_ends_at_the_dock_and_enters_the_history(self):
        self.file.write_text(ROOMS + PLACES)
        code, text = self.ending(self.run_mission("--patrol", "attic"))
        assert code == 1 and "the places are sofa, desk" in text, text
        code, text = self.ending(self.run_mission("--patrol", "desk", "sofa", "--laps", "2"))
        assert code == 0, text
        near = [
            name for pose in self.probe.track for name, at in STOPS if dist(pose[:2], at) < 0.07
        ]
        assert [name for name, _ in groupby(near)] == ["desk", "sofa", "desk", "sofa", "dock"]
        self.probe.put(1.5, 1.5)
        assert self.ending(self.run_mission("--dock"))[0] == 0
        assert self.probe.position == pytest.approx((0.6, 1.4), abs=0.07)
        code, text = self.ending(self.run_mission("--history"))
        assert code == 0 and "patrol" in text and "complete" in text, text

    def test_the_client_follows_a_job_whose_replies_are_lost(self):
        """A relay in another namespace passes each request on, and drops each first reply."""
        probe, group, called = self.probe, ReentrantCallbackGroup(), []

        async def relay(client, request, _):
            called.append(client.srv_name)
            is_first = called.count(client.srv_name) == 1
            reply = await client.call_async(request)
            if is_first:
                await Future(executor=probe.executor)
            return reply

        services = {"snapshot": Trigger, "pause": Trigger, "start_with": SetParametersAtomically}
        for name, kind in services.items():
            client = probe.node.create_client(kind, f"mission/{name}", callback_group=group)
            probe.wait(client.service_is_ready)
            serve = partial(relay, client)
            probe.node.create_service(kind, f"lossy/mission/{name}", serve, callback_group=group)

        with MissionClient("lossy") as robot, ThreadPoolExecutor(1) as thread:
            probe.result(thread.submit(robot.go_to, (1.5, 1.0)))
            assert probe.result(thread.submit(robot.wait)).outcome == "complete"
            with pytest.raises(MissionError, match="no mission is running"):
                probe.result(thread.submit(robot.pause))
        assert called.count("mission/start_with") == called.count("mission/pause") == 1

    def test_the_menu_edits_the_floor_plan_and_the_planner_heeds_the_file(self):
        probe = self.probe
        self.addCleanup(probe.call, "bfsdfs_planner/clear_goal")
        drawn, plans = probe.listen(MarkerArray, "view/rooms"), probe.listen(Route, PLAN)

        def is_drawn(group):
            return drawn and any(each.ns == group for each in drawn[-1].markers)

        def highest():
            return plans and max((each.pose.position.y for each in plans[-1].poses), default=0)

        def has_been_clicked():
            request = json.loads(probe.call("bfsdfs_planner/request").message)
            return request["zone"] or request["goal"]

        for title, group, click in (
            ("a no-go area", "no-go", lambda: probe.send_zone((1.4, 0, 1.6, 1.0))),
            ("the fence", "fence", lambda: probe.send_zone((0, 0, 3, 2))),
            ("the dock", "dock", lambda: probe.send("goal_pose", stamped(0.6, 1.4, 1.5))),
            ("a place", "places", lambda: probe.send("goal_pose", stamped(2.5, 1.5))),
        ):
            click()
            probe.wait(has_been_clicked)
            self.choose(title)
            probe.wait(partial(is_drawn, group))
        saved = load_floor_plan(self.file)
        assert (len(saved.rooms), len(saved.no_go), len(saved.fence)) == (2, 1, 4)
        assert (saved.dock, saved.places[0].at) == ((0.6, 1.4, 1.5), (2.5, 1.5, 0.0))

        probe.send("goal_pose", stamped(2.5, 0.5))
        probe.wait(lambda: highest() > 1.3)
        self.choose("place_1")
        probe.wait(lambda: not is_drawn("places"))
        self.file.write_text(ROOMS)
        probe.wait(lambda: 0 < highest() < 1.1 and not is_drawn("no-go"))

    def test_run_mission_pauses_on_ctrl_c_and_reports_when_resumed(self):
        process = self.run_mission("--rooms", "bay")
        self.probe.wait(lambda: self.probe.track[-1][3])
        process.send_signal(signal.SIGINT)
        assert self.ending(process) == (130, "run_mission: paused; run_mission --resume goes on\n")
        assert self.probe.stands_still() and self.probe.status["state"] == "paused"

        code, text = self.ending(self.run_mission("--resume", "--output=r.json", "--image=r.png"))
        assert code == 0 and "complete" in text and "\nbay " in text, text
        (room,) = json.loads(self.file.with_name("r.json").read_text())["rooms"]
        assert room["coverage"] > 0.97 and swept(self.probe, BAY) > 0.95
        assert swept(self.probe, (0.2, 0.2, 0.7, 0.95)) == 0
        assert self.file.with_name("r.png").read_bytes().startswith(b"\x89PNG")

    def test_the_client_waits_while_the_robot_charges(self):
        def battery(share):
            self.probe.send("battery_state", BatteryState(percentage=share))

        battery(1.0)
        with MissionClient() as client, ThreadPoolExecutor(1) as thread:
            with pytest.raises(MissionError, match="'attic'; the rooms are nook, bay"):
                client.cover(["attic"])
            client.cover(["bay"])
            report = thread.submit(client.wait)
            try:
                self.probe.wait(lambda: self.probe.track[-1][3])
                battery(0.1)
                self.probe.wait(lambda: self.probe.status["state"] == "charging")
                assert self.probe.stands_still() and not report.done()
                x, y, yaw, is_tool_on = self.probe.track[-1]
                assert (x, y) == pytest.approx((0.5, 0.5), abs=0.1)
                assert abs(yaw) < 0.15 and not is_tool_on
                battery(1.0)
                assert self.probe.result(report, 120).outcome == "complete"
            finally:
                self.probe.call("mission/cancel")

    def test_the_view_shows_rooms_and_its_menu_picks_and_names_them(self):
        probe = self.probe
        drawn = probe.listen(MarkerArray, "view/rooms")

        def names():
            return {each.text for each in drawn[-1].markers if each.text} if drawn else set()

        probe.wait(lambda: names() == {"nook", "bay"})
        probe.send_zone((2, 1, 3, 2))
        name = Parameter("name", value="Nook").to_parameter_msg()
        refusal = probe.call("bfsdfs_planner/name_zone", SetParametersAtomically, parameters=[name])
        assert "already" in refusal.result.reason
        self.choose("kitchen")
        probe.wait(lambda: "kitchen" in names())
        assert self.file.read_text().startswith(ROOMS) and len(load_rooms(self.file)) == 3
        probe.idle(0.3)
        self.choose("] bay")
        probe.wait(lambda: "1. bay" in names())
        probe.idle(0.3)
        self.choose("] nook")
        probe.wait(lambda: "2. nook" in names())
        request = json.loads(probe.call("bfsdfs_planner/request").message)
        assert request["settings"]["rooms"] == ["bay", "nook"] and request["zone"] is None
        assert request["settings"]["algorithm"] == "sweep"
