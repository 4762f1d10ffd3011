"""The node of the simulated robot, or of several that share one world."""

import array
import math
import time
from itertools import pairwise

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    PointStamped,
    PoseStamped,
    PoseWithCovarianceStamped,
    Quaternion,
    TransformStamped,
    Twist,
    TwistStamped,
)
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock
from scipy.spatial import ConvexHull
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool, Header, UInt32
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from ...errors import PlanningError
from ...maps import Scene
from ...model.geometry import Pose
from ...model.robot import Robot
from ...sim import scanner
from ...sim.building import PERSON_RADIUS
from ...sim.localisation import Mapper
from ...sim.options import SimulatorOptions
from ...sim.simulator import Simulator
from ...support import colours
from ..declared import ClockOptions, MappingOptions, SeveralRobots
from ..messages import from_pose, quaternion, to_grid, to_pose
from ..options import RobotOptions
from ..parameters import Parameters
from ..runtime import LATCHED, BaseNode, run
from ..rviz.markers import ball, delete_all, marker
from ..topics.map_input import GridInput

STEP = 0.05  # simulated seconds
DATED_AHEAD = 0.2  # seconds; as AMCL does, so that TF has an answer for the present
SILENT_STEPS = 5  # without a command, after which nothing is taken to be steering
BATTERY_STEPS = 20  # between its messages
DRAW_PERIOD = 0.1  # seconds of real time

HEIGHT = 0.15  # metres


class SimulatorNode(BaseNode):
    """Its world is the map on `map`, plus the `obstacles`."""

    def __init__(self) -> None:
        super().__init__("robot_simulator")
        io = Parameters(self, RobotOptions, fixed=RobotOptions.declared()).value
        self._options = Parameters(
            self, SimulatorOptions, lambda _: self._rebuild(), fixed=["seed", "start"]
        )
        starts = Parameters(self, SeveralRobots, fixed=["starts"]).value.starts
        self._starts = [starts[index : index + 3] for index in range(0, len(starts), 3)]
        names = [f"r{number + 1}" for number in range(len(self._starts))] or [""]
        self._topics = {name: RobotTopics(self, name, io) for name in names}
        self._robots: list[Simulator] = []  # once there is a map
        self._speed = Parameters(self, ClockOptions, fixed=["speed"]).value.speed
        self._mapper: Mapper | None = None
        self._built_map: Publisher | None = None
        if Parameters(self, MappingOptions, fixed=["slam"]).value.slam:
            self._built_map = self.create_publisher(OccupancyGrid, "map", LATCHED)
        self._map = GridInput(self, "true_map" if self._built_map else "map", self._rebuild)
        self._steps, self._last_step = 0, time.monotonic()

        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if self._speed else None
        self.every(STEP / (self._speed or 1), self._step)
        self.every(DRAW_PERIOD, self._draw)

    def _rebuild(self) -> None:
        world, options = self._map.latest, self._options.value
        if world is None:
            return
        if not self._robots:
            robots: list[Simulator] = []
            for start in self._starts or [options.start or Scene(world.grid_map).some_start()]:
                environment = robots[0].environment if robots else None
                robots.append(Simulator(world.grid_map, start, options, environment))
            self._robots = robots
        for robot in self._robots:
            robot.set_world(world.grid_map, options)
        self._frame = world.frame
        if self._built_map and not self._mapper:
            self._mapper = Mapper(world.grid_map, options.scan_range)
        for topics, robot in zip(self._topics.values(), self._robots, strict=True):
            topics.connect(robot, world.frame)

    def _waits_for_command(self) -> bool:
        """A fast clock would leave a busy controller behind, and so make each command late.

        It waits for the controller's answer to the last step, but never falls below real time.
        """
        is_owed = any(0 < each.steps_since_command < SILENT_STEPS for each in self._topics.values())
        return self._speed > 1 and is_owed and time.monotonic() - self._last_step < STEP

    def _step(self) -> None:
        if self._waits_for_command():
            return
        self._steps += 1
        now, before = time.monotonic(), self._last_step
        self._last_step, stamp = now, self.get_clock().now().to_msg()
        if self._sim_clock:
            stamp = later(Time(sec=1), self._steps * STEP)
            self._sim_clock.publish(Clock(clock=stamp))
        if not self._robots:
            return
        first = self._robots[0]
        first.environment.advance(STEP if self._sim_clock else min(now - before, 0.2))
        for topics in self._topics.values():
            topics.publish(stamp, with_battery=self._steps % BATTERY_STEPS == 0)
        if self._built_map and self._mapper:
            grid_map = self._mapper.update(first.pose, first.time)
            if grid_map:
                header = Header(stamp=stamp, frame_id=self._frame)
                self._built_map.publish(to_grid(grid_map, header))

    def _draw(self) -> None:
        if self._robots and self._markers.get_subscription_count():
            robots = dict(zip(self._topics, self._robots, strict=True))
            self._markers.publish(scenery(robots, self._frame))


class RobotTopics:
    """What one robot publishes and obeys. If it has a name, all its topics are under that."""

    def __init__(self, node: BaseNode, name: str, io: RobotOptions) -> None:
        self._node, self._io = node, io
        self._prefix = prefix = f"{name}/" if name else ""
        self._robot: Simulator | None = None
        self.steps_since_command = SILENT_STEPS
        self._published_collisions = -1
        self._published_scan: object = None
        self._published_correction = -math.inf

        tf, own = (f"{name}/tf", f"{name}/{node.get_name()}") if name else ("/tf", "~")
        self._tf = node.create_publisher(TFMessage, tf, 100)
        self._mountings = node.create_publisher(TFMessage, f"{tf}_static", LATCHED)
        self._odom = node.create_publisher(Odometry, f"{prefix}odom", 10)
        self._scan = node.create_publisher(LaserScan, f"{prefix}scan", 10)
        self._sensors: dict[str, Publisher] = {}  # a robot that lacks one has no such topic
        self._true_pose = node.create_publisher(PoseStamped, f"{own}/true_pose", 100)
        self._collisions = node.create_publisher(UInt32, f"{own}/collisions", LATCHED)
        command = TwistStamped if io.stamped_cmd_vel is True else Twist
        node.create_subscription(command, f"{prefix}cmd_vel", self._on_command, 1)
        node.create_subscription(
            PoseWithCovarianceStamped, f"{prefix}initialpose", self._on_place, 1
        )

    def connect(self, robot: Simulator, map_frame: str) -> None:
        """Call it again when the robot's options have changed."""
        self._robot, self._frame, options = robot, map_frame, robot.options
        self._fit("detection", PointStamped, options.has_detector)
        self._fit("bumper", Bool, options.contact_sensors)
        self._fit("cliff", Bool, options.contact_sensors)
        self._fit("battery_state", BatteryState, options.battery_life > 0)
        self._scan_frame = self._io.base_frame
        model = robot.scanner.model
        if model and (any(model.mounting) or model.is_upside_down):
            self._scan_frame = f"{options.scanner}_link"
            mounting = mounting_of(model, self._io.base_frame, self._scan_frame)
            self._mountings.publish(TFMessage(transforms=[mounting]))

    def publish(self, stamp: Time, with_battery: bool) -> None:
        assert self._robot
        self.steps_since_command += 1
        self._publish_motion(self._robot, stamp)
        self._publish_sensors(self._robot, stamp, with_battery)

    def _fit(self, topic: str, kind: type, is_fitted: bool) -> None:
        if is_fitted and topic not in self._sensors:
            self._sensors[topic] = self._node.create_publisher(kind, self._prefix + topic, 10)
        elif topic in self._sensors and not is_fitted:
            self._node.destroy_publisher(self._sensors.pop(topic))

    def _on_command(self, message: Twist | TwistStamped) -> None:
        twist = message.twist if isinstance(message, TwistStamped) else message
        self.steps_since_command = 0
        if self._robot:
            self._robot.command((twist.linear.x, twist.angular.z))

    def _on_place(self, message: PoseWithCovarianceStamped) -> None:
        try:
            if self._robot:
                self._robot.place(from_pose(message.pose.pose))
        except PlanningError as error:
            self._node.get_logger().error(str(error))

    def _publish_motion(self, robot: Simulator, stamp: Time) -> None:
        localisation, header = robot.localisation, Header(stamp=stamp, frame_id=self._io.odom_frame)
        pose = localisation.odom_pose
        transforms = [to_transform(header, self._io.base_frame, pose)]
        if localisation.corrected_at != self._published_correction:
            self._published_correction = localisation.corrected_at
            ahead = DATED_AHEAD if robot.faults.correction_period < DATED_AHEAD else 0.0
            dated = Header(stamp=later(stamp, ahead), frame_id=self._frame)
            transforms.append(to_transform(dated, self._io.odom_frame, localisation.correction))
        self._tf.publish(TFMessage(transforms=transforms))
        odometry = Odometry(header=header, child_frame_id=self._io.base_frame)
        odometry.pose.pose = to_pose(*pose)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = map(float, robot.velocity)
        self._odom.publish(odometry)
        truth = PoseStamped(
            header=Header(stamp=stamp, frame_id=self._frame), pose=to_pose(*robot.pose)
        )
        self._true_pose.publish(truth)
        if robot.collisions != self._published_collisions:
            self._published_collisions = robot.collisions
            self._collisions.publish(UInt32(data=robot.collisions))
            if robot.collisions:
                self._node.get_logger().warning(f"{self._prefix}collision {robot.collisions}")

    def _publish_sensors(self, robot: Simulator, stamp: Time, with_battery: bool) -> None:
        scan, sensors = robot.scanner.message, self._sensors
        if scan and scan is not self._published_scan:
            self._published_scan = scan
            header = Header(stamp=later(stamp, scan.stamp - robot.time), frame_id=self._scan_frame)
            self._scan.publish(to_scan(scan, header))
        if "bumper" in sensors:
            sensors["bumper"].publish(Bool(data=robot.bumper))
            sensors["cliff"].publish(Bool(data=robot.cliff))
        if "battery_state" in sensors and with_battery:
            status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
            if robot.is_charging:
                status = BatteryState.POWER_SUPPLY_STATUS_CHARGING
            state = BatteryState(percentage=robot.battery.share, power_supply_status=status)
            state.header.stamp, state.present = stamp, True
            sensors["battery_state"].publish(state)
        if "detection" in sensors and (target := robot.detection()):
            header = Header(stamp=stamp, frame_id=self._frame)
            point = to_pose(*target, 0).position
            sensors["detection"].publish(PointStamped(header=header, point=point))


def to_scan(scan: scanner.LaserScan, header: Header) -> LaserScan:
    return LaserScan(
        header=header,
        angle_min=float(scan.angle_min),
        angle_max=scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1),
        angle_increment=float(scan.angle_increment),
        time_increment=float(scan.time_increment),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array.array("f", scan.ranges.astype(np.float32).tobytes()),
    )


def mounting_of(model: scanner.ScannerModel, base_frame: str, frame: str) -> TransformStamped:
    mounting = to_transform(Header(frame_id=base_frame), frame, model.mounting)
    if model.is_upside_down:  # rolled by half a turn
        upright = mounting.transform.rotation
        mounting.transform.rotation = Quaternion(x=upright.w, y=upright.z, z=0.0, w=0.0)
    return mounting


def later(stamp: Time, seconds: float) -> Time:
    whole, rest = divmod(max(stamp.sec * 10**9 + stamp.nanosec + round(seconds * 1e9), 0), 10**9)
    return Time(sec=whole, nanosec=rest)


def to_transform(header: Header, child: str, pose: Pose) -> TransformStamped:
    stamped = TransformStamped(header=header, child_frame_id=child)
    stamped.transform.translation.x, stamped.transform.translation.y = pose[:2]
    stamped.transform.rotation = quaternion(pose[2])
    return stamped


def scenery(robots: dict[str, Simulator], map_frame: str) -> MarkerArray:
    """A robot is drawn at its true pose. RViz shows where it believes to be by TF."""
    on_map, first = Header(frame_id=map_frame), next(iter(robots.values()))
    shapes, options = [delete_all(on_map)], first.options
    for index, name in enumerate(sorted(robots)):
        colour = colours.of_robot(index) if name else colours.ROBOT
        for part in _body(on_map, robots[name].pose, robots[name].shape, colour):
            part.id = index
            shapes.append(part)
    if options.target:
        shapes.append(ball(on_map, "target", colours.FIRE, options.target))
    for index, (kind, (low, high)) in enumerate(options.all_things):
        colour = colours.OBSTACLE if kind == "box" else colours.TRAVEL
        box = marker(on_map, "obstacles", Marker.CUBE, colour, HEIGHT)
        box.id, box.pose = index, to_pose((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, 0)
        box.scale.x, box.scale.y = (high - low).tolist()
        box.pose.position.z = HEIGHT / 2
        shapes.append(box)
    for index, person in enumerate(first.people):
        figure = marker(on_map, "people", Marker.CYLINDER, colours.PERSON, 2 * PERSON_RADIUS)
        figure.id, figure.pose = index, to_pose(*person.place, 0)
        figure.scale.z, figure.pose.position.z = HEIGHT, HEIGHT / 2
        shapes.append(figure)
    return MarkerArray(markers=shapes)


def _body(header: Header, pose: Pose, robot: Robot, colour: str) -> list[Marker]:
    """A disc or the footprint, with an arrow on top that shows the heading."""
    radius = max(robot.radius, 0.025)
    body = marker(header, "robot", Marker.CYLINDER, colour, 2 * radius)
    body.scale.z = HEIGHT
    if robot.footprint:
        body = marker(header, "robot", Marker.TRIANGLE_LIST, colour, 1.0)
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
