"""A job from dock to dock, through Nav2's real docking server."""

import tempfile
from pathlib import Path

import pytest
from launch_checks import ProbeCase, TestExitCodes, command, under_test
from launch_ros.actions import Node

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner.ros.launching import package_node

FOLDER = tempfile.TemporaryDirectory()
FILE = Path(FOLDER.name, "rooms.yaml")
PLACES = """
dock: [1.8, 1.0, 0.0]
places: [{name: door, at: [0.8, 0.8]}]
"""
CHARGER = [2.5, 1.0, 0.0]
SERVER = {
    "use_sim_time": True,
    "enable_stamped_cmd_vel": False,
    "dock_plugins": ["charger"],
    "charger.plugin": "opennav_docking::SimpleChargingDock",
    "charger.use_battery_status": False,
    "charger.docking_threshold": 0.08,
    "controller.use_collision_detection": False,
}


@pytest.mark.launch_test
def generate_test_description():
    FILE.write_text(PLACES)
    managed = {"autostart": True, "node_names": ["docking_server"], "bond_timeout": 0.0}
    robot = {"speed": 3.0, "start": [1.0, 1.2], "dock": CHARGER, "battery_life": 3600.0}
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, **robot),
        included("robot.launch.py", use_sim_time="true", rooms_file=str(FILE)),
        Node(package="opennav_docking", executable="opennav_docking", parameters=[SERVER]),
        Node(
            package="nav2_lifecycle_manager", executable="lifecycle_manager", parameters=[managed]
        ),
    )


class TestDocking(ProbeCase):
    make_probe = RobotProbe

    def test_it_docks_and_the_next_job_undocks_first(self):
        probe = self.probe
        probe.wait_for_nav2()
        status, text = self.ending(command("run_mission", "--dock"))
        assert status == 0, text
        assert probe.position == pytest.approx(CHARGER[:2], abs=0.1)

        del probe.track[:-1]
        status, text = self.ending(command("run_mission", "--patrol", "door"))
        assert status == 0, text
        backing_out = next(pose for pose in probe.track if pose[0] < 2.0)
        assert abs(backing_out[2]) < 0.3 and min(x for x, *_ in probe.track) < 0.9
        assert probe.position == pytest.approx(CHARGER[:2], abs=0.1)
        assert probe.collisions[-1].data == 0
