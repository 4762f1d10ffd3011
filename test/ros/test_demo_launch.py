"""The demo drives by itself, and RViz's config fits what is really published."""

import unittest

import launch_testing
import pytest
import yaml
from probe import ProbeCase, RobotProbe, included, stamped, under_test
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from bfsdfs_planner.ros.launching import config

TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "Path": "nav_msgs/msg/Path",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "SetInitialPose": "geometry_msgs/msg/PoseWithCovarianceStamped",
    "SetGoal": "geometry_msgs/msg/PoseStamped",
    "PublishPoint": "geometry_msgs/msg/PointStamped",
}


@pytest.mark.launch_test
def generate_test_description():
    return under_test(included("demo.launch.py", map="room", rviz="false", speed="4"))


class TestDemo(ProbeCase):
    make_probe = RobotProbe

    def test_it_drives_to_the_maps_goal_and_then_to_a_clicked_one(self):
        for goal in ((2.5, 1.5), (1.0, 1.0)):
            self.probe.wait(lambda g=goal: self.probe.position == pytest.approx(g, abs=0.04), 90)
            assert self.probe.outcome() == "complete"
            self.probe.send("goal_pose", stamped(1, 1))
        assert self.probe.collisions[-1].data == 0

    def test_rviz_names_real_topics_with_their_types_and_qos(self):
        with open(config("demo.rviz")) as file:
            manager = yaml.safe_load(file)["Visualization Manager"]
        node = self.probe.node
        for entry in manager["Displays"] + manager["Tools"]:
            if "Topic" not in entry:
                continue
            topic, is_display = entry["Topic"], entry in manager["Displays"]
            find = (
                node.get_publishers_info_by_topic
                if is_display
                else node.get_subscriptions_info_by_topic
            )
            end = self.probe.wait(lambda f=find, t=topic: f("/" + t["Value"]))[0]
            assert end.topic_type == TYPES[entry["Class"].split("/")[1]]
            is_latched = end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            assert is_latched == (topic.get("Durability Policy") == "Transient Local")
            assert end.qos_profile.reliability == ReliabilityPolicy.RELIABLE


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_ctrl_c_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
