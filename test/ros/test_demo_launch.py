"""The demo drives what it shows, its menu works, and RViz's config fits what is published."""

import math

import numpy as np
import pytest
import yaml
from launch_checks import ProbeCase, TestExitCodes, under_test
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from scipy.spatial.distance import cdist
from visualization_msgs.msg import InteractiveMarkerFeedback, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner.ros.launching import config
from bfsdfs_planner.ros.messages import from_path
from bfsdfs_planner.ros.rviz.floor import LAYERS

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
    @classmethod
    def make_probe(cls):
        probe = RobotProbe()
        cls.plans = probe.listen(Path, "bfsdfs_planner/plan")
        cls.captions = probe.listen(MarkerArray, "view/caption")
        cls.driven = probe.listen(Path, "view/driven")
        cls.floors = probe.listen(OccupancyGrid, "view/floor")
        return probe

    def menu(self):
        def entries():
            answer = self.probe.call("view/menu/get_interactive_markers", GetInteractiveMarkers)
            return {e.title: e.id for marker in answer.markers for e in marker.menu_entries}

        return self.probe.wait(entries)

    def choose(self, title):
        """Send what RViz sends."""
        choice = InteractiveMarkerFeedback(
            marker_name="menu",
            event_type=InteractiveMarkerFeedback.MENU_SELECT,
            menu_entry_id=self.menu()[title],
        )
        self.probe.send("view/menu/feedback", choice)

    def caption_says(self, words):
        self.probe.wait(
            lambda: self.captions and any(words in each.text for each in self.captions[-1].markers)
        )

    def plan_after(self, action):
        self.plans.clear()
        action()
        return from_path(self.probe.wait(lambda: self.plans)[0])[:, :2]

    def driven_ends_at(self, goal):
        ends = [from_path(path)[-1, :2] for path in self.driven if path.poses]
        return ends and math.dist(ends[-1], goal) < 0.01

    def arrives_as_shown(self, goal):
        """The plan is made again if the robot brakes past its start, so the last one counts."""
        probe = self.probe
        probe.wait(lambda: math.dist(probe.position, goal) > 0.3)
        probe.wait(lambda: self.driven_ends_at(goal))
        probe.wait(lambda: math.dist(probe.position, goal) < 0.04, 60)
        assert probe.outcome() == "complete"
        gaps = cdist(np.array(probe.track)[:, :2], from_path(self.plans[-1])[:, :2])
        set_off = np.flatnonzero(gaps[:, 0] < 0.06)[-1]
        assert gaps[set_off:].min(axis=1).max() < 0.1

    def test_a_session_with_the_mouse(self):
        probe = self.probe
        probe.wait(lambda: probe.position[0] > 0.6 or probe.position[1] > 0.6)
        assert from_path(probe.wait(lambda: self.plans)[-1])[-1, :2].tolist() == [2.5, 1.5]

        # A click takes over the robot while it drives, and a swap repeats that trip.
        assert probe.status["state"] == "running"
        clicked = self.plan_after(lambda: probe.send("goal_pose", stamped(1.3, 0.5)))
        self.arrives_as_shown((1.3, 0.5))
        for words in ("bfs: ", "nodes expanded", "Mission: complete"):
            self.caption_says(words)
        swapped = self.plan_after(lambda: self.choose("[ ] astar"))
        assert swapped[[0, -1]] == pytest.approx(clicked[[0, -1]], abs=0.05)
        self.arrives_as_shown((1.3, 0.5))
        probe.wait(lambda: "[x] astar" in self.menu())
        asked = probe.call("bfsdfs_planner/get_parameters", GetParameters, names=["algorithm"])
        assert asked.values[0].string_value == "astar"

        self.choose("Pause")
        self.caption_says("Pause was refused")
        swept = self.plan_after(lambda: probe.set("bfsdfs_planner", algorithm="sweep"))
        assert swept[0] == pytest.approx(clicked[0], abs=0.05)
        self.caption_says("of the floor in reach")
        paints = {layer.paint for layer in LAYERS if layer.label in ("covered", "out of reach")}
        probe.wait(lambda: paints <= set(self.floors[-1].data))
        for title, state in [
            ("Pause", "paused"),
            ("Resume", "running"),
            ("Cancel", "cancelled"),
            ("Start", "running"),
        ]:
            self.choose(title)
            self.caption_says(f"Mission: {state}")
        assert probe.collisions[-1].data == 0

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
