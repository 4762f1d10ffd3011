"""The simulated robot's node."""

import array
import time

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, UInt32
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster
from visualization_msgs.msg import Marker, MarkerArray

from ...errors import PlanningError
from ...maps import Scene
from ...model.geometry import Pose
from ...sim.simulator import BEAMS, Simulator, SimulatorOptions
from ...support import colours
from ..declared import ClockOptions, RobotOptions
from ..messages.convert import from_pose, quaternion, to_pose
from ..parameters import Parameters
from ..runtime import LATCHED, BaseNode, run
from ..rviz.markers import ball, marker
from ..topics.map_input import GridInput
from ..topics.robot_io import cmd_vel_type, from_cmd_vel

STEP = 0.025  # simulated seconds; the scanner runs at every fourth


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
        self._map = GridInput(self, "map", self._rebuild)
        self._steps, self._last_step, self._collisions_told = 0, time.monotonic(), -1

        self._tf, self._static_tf = TransformBroadcaster(self), StaticTransformBroadcaster(self)
        self._odom = self.create_publisher(Odometry, "odom", 10)
        self._scan = self.create_publisher(LaserScan, "scan", 10)
        self._detection = self.create_publisher(PointStamped, "detection", 10)
        self._true_pose = self.create_publisher(PoseStamped, "~/true_pose", 100)
        self._collisions = self.create_publisher(UInt32, "~/collisions", LATCHED)
        self._markers = self.create_publisher(MarkerArray, "~/markers", LATCHED)
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if self._speed else None
        self.create_subscription(cmd_vel_type(self._io), "cmd_vel", self._on_command, 1)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_place, 1)
        self.every(STEP / (self._speed or 1), self._step)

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
        self._static_tf.sendTransform(
            _transform(Header(frame_id=world.frame), "odom", (0.0, 0.0, 0.0))
        )
        self._markers.publish(MarkerArray(markers=self._scenery(options)))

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
            seconds, rest = divmod(self._steps * round(STEP * 1e9), 10**9)
            stamp = Time(sec=seconds + 1, nanosec=rest)
            self._sim_clock.publish(Clock(clock=stamp))
        if robot := self._robot:
            robot.advance(STEP if self._sim_clock else min(now - before, 0.2))
            self._tell_motion(robot, stamp)
            if self._steps % 4 == 0:
                self._tell_senses(robot, stamp)

    def _tell_motion(self, robot: Simulator, stamp: Time) -> None:
        pose, header = robot.measured_pose(), Header(stamp=stamp, frame_id="odom")
        self._tf.sendTransform(_transform(header, self._io.base_frame, pose))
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
        if target := robot.detection():
            self._detection.publish(
                PointStamped(header=truth.header, point=to_pose(*target, 0).position)
            )

    def _tell_senses(self, robot: Simulator, stamp: Time) -> None:
        scan = LaserScan(
            header=Header(stamp=stamp, frame_id=self._io.base_frame),
            angle_min=float(BEAMS[0]),
            angle_max=float(BEAMS[-1]),
            angle_increment=float(BEAMS[1] - BEAMS[0]),
            scan_time=4 * STEP,
            range_max=robot.options.scan_range,
        )
        ranges = robot.scan().astype(np.float32)
        scan.ranges = array.array("f", ranges.tobytes())
        self._scan.publish(scan)

    def _scenery(self, options: SimulatorOptions) -> list[Marker]:
        on_robot, on_map = Header(frame_id=self._io.base_frame), Header(frame_id=self._frame)
        body = marker(
            on_robot, "robot", Marker.CYLINDER, colours.ROBOT, max(2 * options.robot_radius, 0.05)
        )
        body.scale.z, body.pose.position.z, body.frame_locked = 0.15, 0.075, True
        shapes = [Marker(header=on_map, action=Marker.DELETEALL), body]
        if options.target:
            shapes.append(ball(on_map, "target", colours.FIRE, options.target))
        for index, (low, high) in enumerate(options.boxes):
            box = marker(on_map, "obstacles", Marker.CUBE, colours.OBSTACLE, 0.3)
            box.id, box.pose = index, to_pose((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, 0)
            box.scale.x, box.scale.y = (high - low).tolist()
            shapes.append(box)
        return shapes


def _transform(header: Header, child: str, pose: Pose) -> TransformStamped:
    stamped = TransformStamped(header=header, child_frame_id=child)
    stamped.transform.translation.x, stamped.transform.translation.y = pose[:2]
    stamped.transform.rotation = quaternion(pose[2])
    return stamped


def main() -> int:
    return run(SimulatorNode)
