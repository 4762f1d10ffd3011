"""The recipe for a TurtleBot 4 in Gazebo, on its stand-in, with the Create 3's real types."""

import tempfile
from pathlib import Path

import pytest
from irobot_create_msgs.msg import DockStatus, HazardDetectionVector
from launch_checks import ProbeCase, TestExitCodes, command, turtlebot, under_test
from rclpy.qos import qos_profile_sensor_data

from benchmarks.harness.probe import RobotProbe, included

FOLDER = tempfile.TemporaryDirectory()
FILE = Path(FOLDER.name, "rooms.yaml")
PLACES = """
dock: [0.6, 0.6, 3.14]
places: [{name: window, at: [2.5, 0.6]}]
"""


@pytest.mark.launch_test
def generate_test_description():
    FILE.write_text(PLACES)
    return under_test(
        turtlebot(
            "turtlebot4 --gazebo --speed 4 --localised --start 0.3 0.6 3.14 --dock 0.6 0.6 3.14 "
            "--things 'low 1.5 0.5 1.6 0.8' --faults failed_docking"
        ),
        included("robot.launch.py", robot="turtlebot4", use_sim_time="true", rooms_file=str(FILE)),
    )


class TestTurtleBot4(ProbeCase):
    make_probe = RobotProbe

    def test_check_robot_names_the_clock(self):
        status, text = self.ending(command("check_robot", "robot:=turtlebot4"))
        assert status == 1 and "add use_sim_time:=true" in " ".join(text.split()), text

    def test_it_undocks_feels_its_way_round_a_box_and_docks_at_the_second_try(self):
        probe = self.probe
        docked = probe.listen(DockStatus, "dock_status", qos_profile_sensor_data)
        hazards = probe.listen(HazardDetectionVector, "hazard_detection", qos_profile_sensor_data)
        probe.wait(lambda: docked and docked[-1].is_docked)
        status, text = self.ending(command("run_mission", "--patrol"), 240)
        assert status == 0, text
        assert max(x for x, *_ in probe.track) > 2.4 and any(each.detections for each in hazards)
        assert docked[-1].is_docked and probe.collisions[-1].data == 0
