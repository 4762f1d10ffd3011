"""Rooms, `run_mission`, the client and the battery, on one robot."""

import json
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix
from launch_checks import ProbeCase, TestExitCodes, swept, under_test
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import BatteryState
from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate, MarkerArray

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner import load_rooms
from bfsdfs_planner.ros.client import MissionClient, MissionError
from bfsdfs_planner.ros.launching import package_node

ROOMS = """rooms:
  - {name: nook, polygon: [[0, 0], [1, 0], [1, 1], [0, 1]]}
  - {name: bay, polygon: [[1, 0], [2, 0], [2, 1], [1, 1]]}
"""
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
        script = Path(get_package_prefix("bfsdfs_planner"), "lib", "bfsdfs_planner", "run_mission")
        process = subprocess.Popen(
            [sys.executable, script, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.file.parent,
        )
        self.addCleanup(process.kill)
        return process

    def ending(self, process):
        self.probe.wait(lambda: process.poll() is not None, 120)
        return process.returncode, process.communicate()[0]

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
        menus = probe.listen(InteractiveMarkerUpdate, "view/menu/update", 100)

        def names():
            return {each.text for each in drawn[-1].markers if each.text} if drawn else set()

        def choose(title):
            def entry():
                latest = [marker for update in menus for marker in update.markers][-1:]
                entries = [each for marker in latest for each in marker.menu_entries]
                return [each.id for each in entries if each.title.endswith(title)]

            select = InteractiveMarkerFeedback.MENU_SELECT
            choice = InteractiveMarkerFeedback(
                marker_name="menu", event_type=select, menu_entry_id=probe.wait(entry)[0]
            )
            probe.send("view/menu/feedback", choice)

        probe.wait(lambda: names() == {"nook", "bay"})
        probe.send_zone((2, 1, 3, 2))
        name = Parameter("name", value="Nook").to_parameter_msg()
        refusal = probe.call("bfsdfs_planner/name_zone", SetParametersAtomically, parameters=[name])
        assert "already" in refusal.result.reason
        probe.set("bfsdfs_planner", algorithm="bfs")  # so that the menu is sent again
        choose("kitchen")
        probe.wait(lambda: "kitchen" in names())
        assert self.file.read_text().startswith(ROOMS) and len(load_rooms(self.file)) == 3
        probe.idle(0.3)
        choose("] bay")
        probe.wait(lambda: "1. bay" in names())
        probe.idle(0.3)
        choose("] nook")
        probe.wait(lambda: "2. nook" in names())
        request = json.loads(probe.call("bfsdfs_planner/request").message)
        assert request["settings"]["rooms"] == ["bay", "nook"] and request["zone"] is None
        assert request["settings"]["algorithm"] == "sweep"
