"""The `check_robot` command: listen to a robot, and say what would keep it from working."""

import argparse
import json
import sys
import textwrap
import time
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import rclpy
from rclpy.logging import LoggingSeverity
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from ..control.follower import FollowerOptions
from ..control.scan import AXES
from ..errors import PlanningError, TFError
from ..planning.request import World
from ..settings import Settings
from ..support.parameter_file import PLANNER_NODE, merged
from .declared import checked_sections
from .diagnosis import TYPES, Endpoint, Heard, Level, Stream, diagnose
from .launching import (
    ROBOT_TOPICS,
    Arguments,
    common_arguments,
    is_true,
    parameter_file,
    remapped,
    topic_arguments,
)
from .messages import frame_of, from_scan, seconds_of
from .options import RobotOptions
from .parameters import Parameters
from .runtime import BaseNode
from .topics.frames import Frames
from .topics.map_input import GridInput
from .topics.robot_io import LISTENERS, RATE, SensorInputs

READY, NOT_READY, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
TOPICS = (*TYPES, "cmd_vel", "hazard_detection", "dock_status")
EVERY_NODE_HAS = ("/rosout", "/parameter_events")


class Listener(BaseNode):
    """It has the follower's inputs, and no publisher of `cmd_vel`."""

    def __init__(self) -> None:
        super().__init__("check_robot")
        self.get_logger().set_level(LoggingSeverity.FATAL)  # the diagnosis says it all
        # This node's remappings would also apply to its questions about other nodes' topics.
        self._graph = Node("check_robot_graph", use_global_arguments=False)
        self._names = Parameters(self, RobotOptions).value
        self._heard = heard = Heard(
            settings=Parameters(self, Settings).value,
            follower=Parameters(self, FollowerOptions).value,
            stamped_cmd_vel=self._names.stamped_cmd_vel,
            use_sim_time=self.get_parameter("use_sim_time").value,
            has_create_msgs=find_spec("irobot_create_msgs") is not None,
        )
        self._frames = Frames(self)
        self._sensors = SensorInputs(self, self._frames, self._names)
        self._sensors.perception.use(heard.settings.robot, heard.settings.occupied_threshold)
        self._sensors.perception.use_scan = heard.follower.use_scan
        self._map = GridInput(self, "map", self._on_map)
        self._scan: LaserScan | None = None
        static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "/tf_static", partial(self._on_tf, True), static)
        self.create_subscription(TFMessage, "/tf", partial(self._on_tf, False), 10)
        self.create_subscription(LaserScan, "scan", self._on_scan, qos_profile_sensor_data)
        self.create_subscription(Clock, "/clock", self._on_clock, qos_profile_sensor_data)
        self.every(1 / RATE, self._sensors.update)

    def heard(self) -> Heard:
        heard, frames, perception = self._heard, self._frames, self._sensors.perception
        heard.names = {name: self.resolve_topic_name(name) for name in TOPICS}
        heard.names["tf"] = self.resolve_topic_name("/tf")
        heard.publishers = self._endpoints(self._graph.get_publishers_info_by_topic)
        heard.subscribers = self._endpoints(self._graph.get_subscriptions_info_by_topic)
        grid, heard.map_problem = self._map.latest, self._map.problem
        heard.world = World(*grid) if grid else None
        heard.base_frame, heard.odom_frame = base, odom = frames.of_robot(self._names)
        heard.trouble = perception.pressed or perception.trouble(self.seconds())
        for frame in heard.parents:
            if base in heard.ancestors(frame) and frame not in heard.transforms:
                with suppress(TFError):
                    heard.parts[frame] = frames.locate(frame, base)[:2]
        if heard.world:
            with suppress(TFError):
                heard.pose = frames.locate(base, heard.world.frame, odom)
        if self._scan:
            try:
                mounting = frames.transform_points(AXES, frame_of(self._scan), base)
                heard.scan = from_scan(self._scan, mounting, self.seconds())
            except PlanningError as error:
                heard.scan_problem = str(error)
        return heard

    def _endpoints(self, find: Any) -> dict[str, list[Endpoint]]:
        """Those of other nodes, by topic."""
        found: dict[str, list[Endpoint]] = {}
        for topic, _ in self.get_topic_names_and_types():
            for each in find(topic):
                if topic in EVERY_NODE_HAS or each.node_name.startswith(
                    (*LISTENERS, "check_robot")
                ):
                    continue
                is_reliable = each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                is_latched = each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
                endpoint = Endpoint(each.node_name, each.topic_type, is_reliable, is_latched)
                found.setdefault(topic, []).append(endpoint)
        return found

    def _on_map(self) -> None:
        if world := self._map.latest:
            self._sensors.set_map(world.grid_map, world.frame)

    def _on_tf(self, is_static: bool, message: TFMessage) -> None:
        for transform in message.transforms:
            child = transform.child_frame_id.lstrip("/")
            self._heard.parents.setdefault(child, set()).add(frame_of(transform))
            if not is_static:
                stream = self._heard.transforms.setdefault(child, Stream())
                stream.add(seconds_of(transform.header.stamp), self.seconds())

    def _on_scan(self, message: LaserScan) -> None:
        self._scan = message
        self._heard.scans.add(seconds_of(message.header.stamp), self.seconds())

    def _on_clock(self, message: Clock) -> None:
        self._heard.clock = seconds_of(message.clock)


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    flags, own_ros_args = _parser().parse_intermixed_args(words[:split]), words[split:]
    try:
        given = _launch_arguments(flags, own_ros_args)
        rclpy.init(args=["--ros-args", *_ros_args(given), *own_ros_args])
        listener = Listener()
        print(f"Listening for {flags.seconds:g} s. Nothing will move.", flush=True)
        end = time.monotonic() + flags.seconds
        while time.monotonic() < end:
            rclpy.spin_once(listener, timeout_sec=0.1)
        findings = diagnose(listener.heard())
    except (PlanningError, ValueError) as error:
        print(f"check_robot: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        rclpy.try_shutdown()
    for subject, level, text in findings:
        heading = f"{level.value:<8} {subject:<8} "
        print(
            textwrap.fill(heading + text, 100, subsequent_indent=" " * 18, break_on_hyphens=False)
        )
    problems = sum(level is Level.PROBLEM for _, level, _ in findings)
    print(f"Problems to mend: {problems}" if problems else "No problem was found.")
    return NOT_READY if problems else READY


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="check_robot",
        description="Listen to a robot, move nothing, and say what would keep it from working. "
        "The exit status is 0 only if there is no problem.",
    )
    add = parser.add_argument
    add("arguments", nargs="*", metavar="NAME:=VALUE", help="as you would give robot.launch.py")
    add("--robot", default="", metavar="NAME_OR_FILE", help="the same as robot:=")
    add("--seconds", type=float, default=5.0, metavar="N", help="how long to listen")
    return parser


def _launch_arguments(flags: argparse.Namespace, ros_args: list[str]) -> Arguments:
    declared = common_arguments("robot.yaml") | topic_arguments(*ROBOT_TOPICS)
    given = {name: default for name, (default, _) in declared.items()}
    given |= {"robot": flags.robot, "rviz": ""}
    for flag, value in pairwise(ros_args):
        if flag == "--params-file":
            given["params_file"] = value
    for argument in flags.arguments:
        name, is_argument, value = argument.partition(":=")
        if not is_argument or name not in given:
            raise ValueError(f"{argument} is not NAME:=VALUE, with one of {', '.join(given)}")
        given[name] = value
    return given


def _ros_args(given: Arguments) -> list[str]:
    """What gives this node the parameters and the topics that robot.launch.py gives its own."""
    file, namespace = parameter_file(given), "/" + given["namespace"].strip("/")
    values: dict[str, Any] = {}
    for node in ("path_follower", PLANNER_NODE):
        values |= merged(checked_sections(file, node, namespace, print))
    if given["use_sim_time"]:
        values["use_sim_time"] = is_true(given, "use_sim_time")
    if given["rooms_file"]:
        values["rooms_file"] = given["rooms_file"]
    remappings = remapped(given, *ROBOT_TOPICS)
    if given["namespace"]:
        remappings["__ns"] = namespace
    if is_true(given, "tf_namespace"):
        remappings |= {"/tf": "tf", "/tf_static": "tf_static"}
    arguments = []
    for name, value in values.items():
        if value != []:
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    for old, new in remappings.items():
        if old != new:
            arguments += ["-r", f"{old}:={new}"]
    return arguments
