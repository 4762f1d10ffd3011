"""check_robot's judgement: a healthy robot, and then one fault at a time."""

import math
from dataclasses import replace

import numpy as np
import pytest
from trials import ROOM, walled

from bfsdfs_planner import Settings
from bfsdfs_planner.control.drive import Hindrance
from bfsdfs_planner.control.follower import FollowerOptions
from bfsdfs_planner.control.scan import Scan
from bfsdfs_planner.planning.request import World
from bfsdfs_planner.ros.diagnosis import (
    TWIST,
    TWIST_STAMPED,
    TYPES,
    Endpoint,
    Heard,
    Level,
    Stream,
    diagnose,
)

MAP, SCAN = Endpoint("map_server", TYPES["map"], is_latched=True), Endpoint("lds", TYPES["scan"])
TF, BASE = Endpoint("base", "tf2_msgs/msg/TFMessage"), Endpoint("base", TWIST_STAMPED)
PUBLISHERS = {"/map": [MAP], "/scan": [SCAN], "/tf": [TF]}
PARENTS = {"base_link": {"odom"}, "odom": {"map"}, "laser": {"base_link"}}
NO_TF = {"transforms": {}, "parents": {}, "pose": None}
NO_SCAN = {"scans": Stream(), "scan": None}


def stream(period, lag=0.01):
    arrivals = (1e9 + period * np.arange(5)).tolist()
    return Stream([arrival - lag for arrival in arrivals], arrivals)


def scan(distance=0.6, first=-math.pi, rays=360):
    return Scan.from_laser(1e9, [distance] * rays, first, math.tau / 360, 0.1, 3.5)


HEALTHY = Heard(
    publishers=PUBLISHERS,
    subscribers={"/cmd_vel": [BASE]},
    parents=PARENTS,
    transforms={"base_link": stream(0.05), "odom": stream(0.2, lag=-1)},
    parts={"laser": (-0.06, 0.0)},
    pose=(1.0, 1.0, 0.0),
    world=World(ROOM),
    scans=stream(0.2, lag=0.25),
    scan=scan(),
)


def publishing(**changes):
    changed = PUBLISHERS | {f"/{name.replace('__', '/')}": ends for name, ends in changes.items()}
    return {"publishers": {topic: ends for topic, ends in changed.items() if ends}}


def faults(**changes):
    return [each for each in diagnose(replace(HEALTHY, **changes)) if each[1] is not Level.OK]


def test_a_healthy_robot_has_no_fault():
    assert faults() == []
    assert faults(follower=FollowerOptions(use_scan=False), **NO_SCAN, **publishing(scan=[])) == []
    assert faults(settings=Settings(footprint="[[-0.2, -0.1], [0.1, -0.1], [0.1, 0.1]]")) == []


PROBLEMS = {
    "ROS_DOMAIN_ID": {"publishers": {}, "subscribers": {}},
    "no time comes on /clock": {"use_sim_time": True},
    "add use_sim_time:=true": {"clock": 12.0, "transforms": {"base_link": stream(0.05, 1e9 - 12)}},
    "odometry is 21 days behind": {"transforms": {"base_link": stream(0.05, 21 * 86400)}},
    "scan is 3.0 s ahead of": {"scans": stream(0.2, -3)},
    "start map_server": {"world": None, **publishing(map=[])},
    "add map:=/r1/map, or namespace:=/r1": {"world": None, **publishing(map=[], r1__map=[MAP])},
    "activate map_server": {"world": None},
    "which is not latched": {"world": None, **publishing(map=[replace(MAP, is_latched=False)])},
    "/map is best effort": {"world": None, **publishing(map=[replace(MAP, is_reliable=False)])},
    "it has 3 values": {"world": None, "map_problem": "it has 3 values"},
    "add tf_namespace:=false": {"names": {"tf": "/r1/tf"}, **NO_TF},
    "add namespace:=/r1": {**NO_TF, **publishing(tf=[], r1__tf=[TF])},
    "its QoS is best effort": {**NO_TF, **publishing(tf=[replace(TF, is_reliable=False)])},
    "among base_link": {"base_frame": "chassis"},
    "has the parents base_footprint and odom": {
        "parents": PARENTS | {"base_link": {"odom", "base_footprint"}}
    },
    "nothing moves": {"transforms": {"wheel": stream(0.05)}},
    "2D Pose Estimate": {"parents": {"base_link": {"odom"}}, "pose": None},
    "odometry comes too seldom": {"transforms": {"base_link": stream(1.0)}},
    "add scan:=/lidar": {**NO_SCAN, **publishing(scan=[], lidar=[SCAN])},
    "has the type sensor_msgs/msg/PointCloud2": {
        **NO_SCAN,
        **publishing(scan=[Endpoint("camera", "sensor_msgs/msg/PointCloud2")]),
    },
    "the scanner's power": NO_SCAN,
    "as a static transform": {"scan": None, "scan_problem": "TF does not lead to laser"},
    "less than once a second": {"scans": stream(2.0)},
    "does not look ahead": {"scan": scan(first=math.pi / 2, rays=180)},
    "does not agree with the map": {"trouble": Hindrance.WRONG_SCAN},
    "add cmd_vel:=/drive/cmd_vel": {"subscribers": {"/drive/cmd_vel": [BASE]}},
    "remove stamped_cmd_vel": {"stamped_cmd_vel": False},
    "make its QoS volatile": {"subscribers": {"/cmd_vel": [replace(BASE, is_latched=True)]}},
    "/bumper has the type": publishing(bumper=[Endpoint("base", "std_msgs/msg/UInt8")]),
    "irobot-create-msgs": publishing(hazard_detection=[Endpoint("base", "other")]),
    "check that true means on": {"trouble": Hindrance.OVER_A_DROP},
    "wheel lies 0.08 m outside the body": {"parts": {"wheel": (0.0, 0.3)}},
    "nothing can be planned": {"settings": Settings(robot_radius=1.2), "scan": scan(2.0)},
}
WARNINGS = {
    "if the robot is docked": {**NO_SCAN, **publishing(dock_status=[Endpoint("base", "other")])},
    "no ray has an echo": {"scan": scan(math.inf)},
    "both types": {"subscribers": {"/cmd_vel": [BASE, Endpoint("other", TWIST)]}},
    "teleop can also publish": publishing(cmd_vel=[Endpoint("teleop", TWIST_STAMPED)]),
    "set odom_frame": {"odom_frame": "wheels"},
    "right beside the body": {"scan": scan(0.235)},
    "of the map's floor": {"world": World(walled(8, 2, (2, 0, 2.1, 0.8), (2, 1.2, 2.1, 2)))},
}


@pytest.mark.parametrize("words", [*PROBLEMS, *WARNINGS])
def test_a_fault_is_the_only_one_that_is_named(words):
    ((_, level, text),) = faults(**(PROBLEMS | WARNINGS)[words])
    assert words in text
    assert level is (Level.PROBLEM if words in PROBLEMS else Level.WARNING)
