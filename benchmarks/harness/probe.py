"""A real node that plays the user, for the launch tests and the benchmarks."""

import time
from bisect import bisect
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped, PoseWithCovarianceStamped
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, Header, UInt32
from std_srvs.srv import Trigger

from bfsdfs_planner.ros.messages import from_pose, to_pose, values_of
from bfsdfs_planner.ros.runtime import LATCHED

PATIENCE = 30  # seconds; only a failing test waits this long
BACKLOG = 10_000  # messages that may wait for the probe


def included(name, **arguments):
    file = Path(get_package_share_directory("bfsdfs_planner"), "launch", name)
    source = PythonLaunchDescriptionSource(str(file))
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


def stamped(x, y, yaw=0.0, frame="map"):
    return PoseStamped(header=Header(frame_id=frame), pose=to_pose(x, y, yaw))


def initial_pose(x, y, yaw=0.0):
    message = PoseWithCovarianceStamped(header=Header(frame_id="map"))
    message.pose.pose = to_pose(x, y, yaw)
    return message


def waiting_messages(subscription):
    """Each message in a subscription's queue, with the time at which it was sent."""
    while taken := subscription.handle.take_message(subscription.msg_type, False):
        message, info = taken
        yield info["source_timestamp"], message


class Probe:
    def __init__(self, namespace=""):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self._made = {}

    def close(self):
        for made in self._made.values():
            if isinstance(made, ActionClient):
                made.destroy()
        self.executor.shutdown(timeout_sec=0)  # a callback that still awaits would never end
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)

    def wait(self, condition, seconds=PATIENCE):
        """Spin until the condition gives something true, and return that."""
        end = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < end, "timed out"
            self.spin_once()
        return result

    def spin_once(self):
        self.executor.spin_once(timeout_sec=0.02)

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end, seconds + PATIENCE)

    def listen(self, kind, topic, qos=LATCHED, raw=False):
        """A list that fills with the topic's messages."""
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos, raw=raw)
        return heard

    def publisher(self, kind, topic, qos=10, listeners=1):
        if (topic, str(qos)) not in self._made:
            self._made[topic, str(qos)] = made = self.node.create_publisher(kind, topic, qos)
            self.wait(lambda: made.get_subscription_count() >= listeners)
            self.idle(0.2)  # for the other side to finish matching too
        return self._made[topic, str(qos)]

    def send(self, topic, message, qos=10, listeners=1):
        self.publisher(type(message), topic, qos, listeners).publish(message)

    def client(self, name, kind=Trigger):
        if name not in self._made:
            self._made[name] = self.node.create_client(kind, name)
        self.wait(self._made[name].service_is_ready)
        return self._made[name]

    def call(self, name, kind=Trigger, **fields):
        return self.result(self.client(name, kind).call_async(kind.Request(**fields)))

    def result(self, future, seconds=PATIENCE):
        self.wait(future.done, seconds)
        return future.result()

    def set(self, node, **values):
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self.call(
            f"{node}/set_parameters_atomically", SetParametersAtomically, parameters=parameters
        ).result

    def begin(self, name, kind, **fields):
        """Send an action's goal, and return its handle."""
        if name not in self._made:
            self._made[name] = ActionClient(self.node, kind, name)
        self.wait(self._made[name].server_is_ready)
        return self.result(self._made[name].send_goal_async(kind.Goal(**fields)))

    def act(self, name, kind, seconds=PATIENCE, **fields):
        return self.result(self.begin(name, kind, **fields).get_result_async(), seconds)


class RobotProbe(Probe):
    """It also watches a mission and the simulated robot. `track` is x, y, yaw and the tool."""

    def __init__(self, namespace=""):
        super().__init__(namespace)
        self.statuses = self.listen(DiagnosticStatus, "mission/status")
        self.collisions = self.listen(UInt32, "robot_simulator/collisions")
        # No executor serves this node: on a busy machine, one lets a topic overtake another.
        self._recorder = rclpy.create_node("recorder", namespace=namespace, context=self.context)
        subscribe = self._recorder.create_subscription
        latched = QoSProfile(depth=BACKLOG, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._poses = subscribe(PoseStamped, "robot_simulator/true_pose", lambda _: None, BACKLOG)
        self._switches = subscribe(Bool, "tool_on", lambda _: None, latched)
        self.tool, self._switched_at, self.track = [], [], []
        self.wait(lambda: self.statuses and self.collisions and self.track, 2 * PATIENCE)

    def close(self):
        self._recorder.destroy_node()
        super().close()

    def spin_once(self):
        """Also catch up with the robot. Each pose gets the tool's state of when it was sent."""
        super().spin_once()
        poses = list(waiting_messages(self._poses))
        for sent_at, message in waiting_messages(self._switches):
            self._switched_at.append(sent_at)
            self.tool.append(message)
        for sent_at, message in poses:
            switches = bisect(self._switched_at, sent_at)
            tool_on = switches > 0 and self.tool[switches - 1].data
            self.time = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
            self.track.append((*from_pose(message.pose), tool_on))

    @property
    def status(self):
        return values_of(self.statuses[-1])

    @property
    def position(self):
        return np.array(self.track[-1][:2])

    def pass_time(self, seconds):
        """Wait for so many seconds of the simulator's time."""
        end = self.time + seconds
        self.wait(lambda: self.time >= end)

    def stands_still(self):
        self.pass_time(1.5)
        where = self.track[-1][:3]
        self.pass_time(1.5)
        return self.track[-1][:3] == where

    def send_zone(self, box):
        left, low, right, high = map(float, box)
        zone = PolygonStamped()
        corners = (left, low), (right, low), (right, high), (left, high)
        zone.polygon.points = [Point32(x=x, y=y) for x, y in corners]
        self.send("bfsdfs_planner/zone", zone)

    def put(self, x, y, yaw=0.0):
        self.send("initialpose", initial_pose(x, y, yaw), listeners=2)
        self.wait(lambda: np.allclose(self.position, (x, y), atol=0.02))
        self.pass_time(1)
        del self.track[:-1]

    def wait_for_nav2(self):
        self.wait(lambda: self.idle(0.2) or self.call("lifecycle_manager/is_active").success, 90)

    def start(self, **settings):
        assert self.set("bfsdfs_planner", **settings).successful
        last_job = self.status.get("job")
        self.wait(lambda: self.call("mission/start").success)
        self.wait(lambda: self.status["state"] == "running" or self.status.get("job") != last_job)

    def set_shape(self, footprint="", turning_radius=0.0, allow_reverse=False):
        """Tell the planner and the simulator what the robot is like; by default it is round."""
        body = {"footprint": footprint, "turning_radius": turning_radius}
        algorithm = "hybrid_astar" if footprint else "astar"
        own = {"algorithm": algorithm, "allow_reverse": allow_reverse}
        assert self.set("bfsdfs_planner", **body, **own).successful
        assert self.set("robot_simulator", **body).successful

    def outcome(self, seconds=600):
        """The limit only ends a hang. Simulated clocks slow down on a busy computer."""
        self.wait(lambda: self.status["state"] != "running", seconds)
        self.idle(0.5)  # for the robot's last poses
        return self.status["state"]
