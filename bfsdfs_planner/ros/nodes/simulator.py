"""The simulated robot's node."""

import math
import time
from itertools import pairwise

from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    PointStamped,
    PoseStamped,
    PoseWithCovarianceStamped,
    TransformStamped,
)
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock
from scipy.spatial import ConvexHull
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, UInt32
from tf2_ros import TransformBroadcaster
from visualization_msgs.msg import Marker, MarkerArray

from ...errors import PlanningError
from ...maps import Scene
from ...model.geometry import Pose
from ...model.robot import Robot
from ...sim import people
from ...sim.mapper import Mapper
from ...sim.options import SimulatorOptions
from ...sim.simulator import Simulator
from ...support import colours
from ..declared import ClockOptions, MappingOptions, RobotOptions
from ..messages import from_pose, quaternion, to_grid, to_pose, to_scan
from ..parameters import Parameters
from ..runtime import LATCHED, BaseNode, run
from ..rviz.markers import ball, delete_all, marker
from ..topics.map_input import GridInput
from ..topics.robot_io import cmd_vel_type, from_cmd_vel

STEP = 0.05  # simulated seconds
DATED_AHEAD = 0.2  # seconds; as AMCL does, so that TF has an answer for the present
DRAW_PERIOD = 0.1  # seconds of real time

HEIGHT = 0.15  # metres


class SimulatorNode(BaseNode):
    """Its world is the map on `map`, plus the `obstacles`."""

    def __init__(self) -> None:
        super().__init__("robot_simulator")
        self._robot: Simulator | None = None
        self._io = Parameters(self, RobotOptions, fixed=RobotOptions.declared()).value
        self._options = Parameters(
            self, SimulatorOptions, lambda _: self._rebuild(), fixed=["seed", "start"]
        )
        self._speed = Parameters(self, ClockOptions, fixed=["speed"]).value.speed
        self._mapper: Mapper | None = None
        self._built_map: Publisher | None = None
        if Parameters(self, MappingOptions, fixed=["slam"]).value.slam:
            self._built_map = self.create_publisher(OccupancyGrid, "map", LATCHED)
        self._map = GridInput(self, "true_map" if self._built_map else "map", self._rebuild)
        self._steps, self._last_step, self._collisions_told = 0, time.monotonic(), -1
        self._scan_told: object = None
        self._correction_told = -math.inf

        self._tf = TransformBroadcaster(self)
        self._odom = self.create_publisher(Odometry, "odom", 10)
        self._scan = self.create_publisher(LaserScan, "scan", 10)
        self._detection: Publisher | None = None  # a robot with no detector has no such topic
        self._true_pose = self.create_publisher(PoseStamped, "~/true_pose", 100)
        self._collisions = self.create_publisher(UInt32, "~/collisions", LATCHED)
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if self._speed else None
        self.create_subscription(cmd_vel_type(self._io), "cmd_vel", self._on_command, 1)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_place, 1)
        self.every(STEP / (self._speed or 1), self._step)
        self.every(DRAW_PERIOD, self._draw)

    def _rebuild(self) -> None:
        world, options = self._map.latest, self._options.value
        if world is None:
            return
        if self._robot:
            self._robot.set_world(world.grid_map, options)
        else:
            start = options.start or Scene(world.grid_map).some_start()
            self._robot = Simulator(world.grid_map, start, options)
        self._frame = world.frame
        if self._built_map and not self._mapper:
            self._mapper = Mapper(world.grid_map, options.scan_range)
        if options.has_detector and not self._detection:
            self._detection = self.create_publisher(PointStamped, "detection", 10)
        elif self._detection and not options.has_detector:
            self.destroy_publisher(self._detection)
            self._detection = None

    def _on_command(self, message: object) -> None:
        if self._robot:
            self._robot.command(from_cmd_vel(message))

    def _on_place(self, message: PoseWithCovarianceStamped) -> None:
        try:
            if self._robot:
                self._robot.place(from_pose(message.pose.pose))
        except PlanningError as error:
            self.get_logger().error(str(error))

    def _step(self) -> None:
        self._steps += 1
        now, before = time.monotonic(), self._last_step
        self._last_step, stamp = now, self.get_clock().now().to_msg()
        if self._sim_clock:
            stamp = _later(Time(sec=1), self._steps * STEP)
            self._sim_clock.publish(Clock(clock=stamp))
        if robot := self._robot:
            robot.advance(STEP if self._sim_clock else min(now - before, 0.2))
            self._tell_motion(robot, stamp)
            self._tell_senses(robot, stamp)

    def _tell_motion(self, robot: Simulator, stamp: Time) -> None:
        localisation, header = robot.localisation, Header(stamp=stamp, frame_id=self._io.odom_frame)
        pose = localisation.odom_pose
        transforms = [_transform(header, self._io.base_frame, pose)]
        if localisation.corrected_at != self._correction_told:
            self._correction_told = localisation.corrected_at
            ahead = DATED_AHEAD if robot.faults.correction_period < DATED_AHEAD else 0.0
            dated = Header(stamp=_later(stamp, ahead), frame_id=self._frame)
            transforms.append(_transform(dated, self._io.odom_frame, localisation.correction))
        self._tf.sendTransform(transforms)
        odometry = Odometry(header=header, child_frame_id=self._io.base_frame)
        odometry.pose.pose = to_pose(*pose)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = map(float, robot.velocity)
        self._odom.publish(odometry)
        truth = PoseStamped(
            header=Header(stamp=stamp, frame_id=self._frame), pose=to_pose(*robot.pose)
        )
        self._true_pose.publish(truth)
        if robot.collisions != self._collisions_told:
            self._collisions_told = robot.collisions
            self._collisions.publish(UInt32(data=robot.collisions))
            if robot.collisions:
                self.get_logger().warning(f"collision {robot.collisions}")

    def _tell_senses(self, robot: Simulator, stamp: Time) -> None:
        scan = robot.scanner.scan
        if scan and scan is not self._scan_told:
            self._scan_told = scan
            header = Header(
                stamp=_later(stamp, scan.time - robot.time), frame_id=self._io.base_frame
            )
            self._scan.publish(to_scan(scan, header))
        if self._built_map and self._mapper:
            grid_map = self._mapper.update(robot.pose, robot.time)
            if grid_map:
                header = Header(stamp=stamp, frame_id=self._frame)
                self._built_map.publish(to_grid(grid_map, header))
        if self._detection and (target := robot.detection()):
            header = Header(stamp=stamp, frame_id=self._frame)
            self._detection.publish(PointStamped(header=header, point=to_pose(*target, 0).position))

    def _draw(self) -> None:
        if self._robot and self._markers.get_subscription_count():
            self._markers.publish(scenery(self._robot, self._frame))


def _later(stamp: Time, seconds: float) -> Time:
    whole, rest = divmod(max(stamp.sec * 10**9 + stamp.nanosec + round(seconds * 1e9), 0), 10**9)
    return Time(sec=whole, nanosec=rest)


def _transform(header: Header, child: str, pose: Pose) -> TransformStamped:
    stamped = TransformStamped(header=header, child_frame_id=child)
    stamped.transform.translation.x, stamped.transform.translation.y = pose[:2]
    stamped.transform.rotation = quaternion(pose[2])
    return stamped


def scenery(robot: Simulator, map_frame: str) -> MarkerArray:
    """The robot is drawn at its true pose. RViz shows where it believes to be by TF."""
    on_map, options = Header(frame_id=map_frame), robot.options
    shapes = [delete_all(on_map)]
    shapes += _body(on_map, robot.pose, robot.shape)
    if options.target:
        shapes.append(ball(on_map, "target", colours.FIRE, options.target))
    for index, (low, high) in enumerate(options.boxes):
        box = marker(on_map, "obstacles", Marker.CUBE, colours.OBSTACLE, HEIGHT)
        box.id, box.pose = index, to_pose((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, 0)
        box.scale.x, box.scale.y = (high - low).tolist()
        box.pose.position.z = HEIGHT / 2
        shapes.append(box)
    for index, person in enumerate(robot.people):
        figure = marker(on_map, "people", Marker.CYLINDER, colours.PERSON, 2 * people.RADIUS)
        figure.id, figure.pose = index, to_pose(*person.place, 0)
        figure.scale.z, figure.pose.position.z = HEIGHT, HEIGHT / 2
        shapes.append(figure)
    return MarkerArray(markers=shapes)


def _body(header: Header, pose: Pose, robot: Robot) -> list[Marker]:
    """A disc or the footprint, with an arrow on top that shows the heading."""
    radius = max(robot.radius, 0.025)
    body = marker(header, "robot", Marker.CYLINDER, colours.ROBOT, 2 * radius)
    body.scale.z = HEIGHT
    if robot.footprint:
        body = marker(header, "robot", Marker.TRIANGLE_LIST, colours.ROBOT, 1.0)
        hull = robot.outline[ConvexHull(robot.outline).vertices].tolist()
        fan = [corner for side in pairwise(hull[1:]) for corner in (hull[0], *side)]
        body.points, radius = [Point(x=x, y=y) for x, y in fan], radius / 2
    body.pose = to_pose(*pose)
    body.pose.position.z = HEIGHT / 2
    arrow = marker(header, "heading", Marker.ARROW, colours.HEADING, 0.3 * radius)
    arrow.pose = to_pose(*pose)
    arrow.points = [Point(x=x * radius, z=1.2 * HEIGHT) for x in (-0.7, 0.9)]
    arrow.scale.y = arrow.scale.z = 0.9 * radius  # the head's width and length
    return [body, arrow]


def main() -> int:
    return run(SimulatorNode)
