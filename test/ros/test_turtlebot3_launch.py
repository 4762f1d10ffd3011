"""The recipe for a real TurtleBot 3 in a namespace, on its stand-in."""

import os
import signal
import tempfile
from functools import partial
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from launch_checks import ProbeCase, TestExitCodes, command, turtlebot, under_test
from rcl_interfaces.srv import GetParameters

from benchmarks.harness.probe import RobotProbe, included

FOLDER = tempfile.TemporaryDirectory()
FILE = Path(FOLDER.name, "waffle.yaml")
PARAMETERS = """
bfsdfs_planner:
  ros__parameters: {robot_radius: 0.25, max_speed: 0.26, algorithm: astar, rooms: ["1", hall]}
"""


@pytest.mark.launch_test
def generate_test_description():
    FILE.write_text(PARAMETERS)
    return under_test(
        turtlebot("waffle --localised --ros-args -r __ns:=/r1"),
        turtlebot("burger --localised --twist --clock-offset -1814400 --ros-args -r __ns:=/late"),
        included("robot.launch.py", namespace="/r1", tf_namespace="false", params_file=str(FILE)),
    )


class TestTurtleBot3(ProbeCase):
    make_probe = partial(RobotProbe, "r1")

    def check(self, *arguments):
        status, text = self.ending(command("check_robot", *arguments))
        return status, " ".join(text.split())

    def test_check_robot_leads_to_the_right_arguments(self):
        status, text = self.check("namespace:=r1", "robot:=waffle")
        assert status == 1 and "add tf_namespace:=false" in text, text
        status, text = self.check("namespace:=r1", "robot:=burger", "tf_namespace:=false")
        assert status == 1 and "r1/wheel_left_link lies 0.02 m outside" in text, text
        status, text = self.check("namespace:=r1", "robot:=waffle", "tf_namespace:=false")
        assert status == 0 and "takes geometry_msgs/msg/TwistStamped" in text, text
        status, text = self.check("namespace:=late", "robot:=burger", "tf_namespace:=false")
        assert status == 1 and "odometry is 21 days behind" in text, text

    def test_ros2_run_refuses_a_file_that_ros_would_ignore(self):
        arguments = ("--ros-args", "-r", "__ns:=/r2", "--params-file", FILE)
        status, text = self.ending(command("planner", *arguments))
        assert status == 2 and "put them under /**/bfsdfs_planner" in text, text

    def test_a_start_on_simulated_time_with_no_clock_names_that(self):
        mission = command("mission", "--ros-args", "-r", "__ns:=/r3", "-p", "use_sim_time:=true")
        self.addCleanup(mission.kill)
        assert "no time has come on /clock" in self.probe.call("/r3/mission/start").message
        mission.terminate()
        assert self.ending(mission)[0] == 0

    def test_the_robot_drives_with_its_own_type_and_stops_at_ctrl_c(self, proc_info):
        probe = self.probe
        asked = probe.call("bfsdfs_planner/get_parameters", GetParameters, names=["robot_radius"])
        assert asked.values[0].double_value == 0.25
        probe.start(goal=[1.2, 0.7])
        commands = probe.listen(TwistStamped, "cmd_vel", 1000)
        assert probe.outcome() == "complete"
        assert probe.position == pytest.approx((1.2, 0.7), abs=0.05)

        probe.start(goal=[2.5, 1.0])
        probe.wait(lambda: commands[-1].twist.linear.x > 0.2)
        (follower,) = (each for each in proc_info if each.process_name.startswith("path_follower"))
        commands.clear()
        os.kill(follower.pid, signal.SIGINT)
        probe.wait(lambda: sum(each.twist == Twist() for each in commands) >= 10)
        assert probe.stands_still() and probe.position[0] < 2.0
        assert probe.collisions[-1].data == 0
