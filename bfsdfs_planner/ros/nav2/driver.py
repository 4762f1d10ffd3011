"""A mission's way to drive through Nav2's controller server."""

import math
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import Parameter

from ...control.contact import Contact
from ...control.drive import Drive, DriveReport, Hindrance
from ...control.guard import obstruction, room_to_turn
from ...control.poses import IDENTITY, compose, differ, inverse
from ...control.robot_state import RobotState
from ...model.geometry import Pose, placed, wrap
from ...model.gridmap import GridMap
from ...model.path import directions
from ...model.robot import Robot
from ...settings import Settings
from ...support.reasons import FixedReason, Quoted
from ..messages import error_of, to_path
from ..runtime import BaseNode
from ..topics.robot_io import SensorInputs

ACTION = "follow_path"
ANSWER_WITHIN = 3.0  # seconds without feedback, after which the server counts as gone
RESEND_PERIOD = 0.5  # seconds
DRIFT, DRIFT_TURN = 0.01, 0.03  # metres and radians of drift after which a piece is sent anew
BACK_OFF, BACK_OFF_POSES = 0.14, 8  # metres, which a Create 3 still allows; and their poses
LAST_POSES = 3  # of a piece; so near its end it is not sent anew
NEAR_THE_END, BRAKING = 0.15, 0.015  # metres; and those that a slow robot needs to stop

PIVOTS = "use_rotate_to_heading"


class Nav2Trouble(FixedReason):
    NO_ACTION = "Nav2's follow_path action is not there"
    NOT_ACTIVE = "Nav2's controller_server is not active"
    NO_ANSWER = "Nav2's controller_server does not answer"
    CANCELLED = "another node cancelled Nav2's FollowPath goal"


class Nav2Driver:
    """Each piece is one FollowPath goal. An answer to any goal but the newest is ignored.

    The goal is in the odom frame, so that the controller steers by the pose that scan matching
    has refined, and not by the localiser's own.
    """

    follows_curves = False

    def __init__(
        self, node: BaseNode, sensors: SensorInputs, controller: str, goal_checker: str
    ) -> None:
        self._node, self._sensors = node, sensors
        self._ids = {"controller_id": controller, "goal_checker_id": goal_checker}
        self._client = ActionClient(node, FollowPath, ACTION)
        self._plugins = ControllerPlugins(node, controller, goal_checker)
        self._speeds = ControllerSpeeds(node, controller)
        self._robot = Settings().robot
        self._piece = np.empty((0, 3))  # what should be driven now, in the map's frame
        self._gear, self._pivots = 1, True  # its direction, and whether it may turn on the spot
        self._goal: Any = None  # that piece, if the server has been sent it
        self._handle: Any = None
        self._sent_with: Pose = IDENTITY  # the correction by which the goal was placed
        self._sent_at = self._heard_at = 0.0
        self._shifted_at = -math.inf
        self._felt: Contact | None = None  # the latest that it has acted on
        self._backing_off_from: Contact | None = None
        self._report: DriveReport = (Drive.IDLE, None)

    def use(self, settings: Settings) -> None:
        self._robot = settings.robot
        self._speeds.want(self._robot)
        self._sensors.perception.use(settings.robot, settings.occupied_threshold)

    def set_map(self, grid_map: GridMap, frame: str) -> None:
        self._sensors.set_map(grid_map, frame)

    def robot_state(self, now: float) -> RobotState:
        self._sensors.update()
        return self._sensors.perception.state(now)

    def drive(self, poses: np.ndarray) -> None:
        self.stop()
        self._felt = self._sensors.perception.contact
        self._begin(poses, 1 if self._robot.is_round else int(directions(poses)[:1].sum()))

    def _begin(self, poses: np.ndarray, gear: int) -> None:
        self._piece, self._gear = poses, gear
        self._pivots = self._gear >= 0 and not self._robot.turning_radius
        if self._speeds.shift(self._gear < 0, self._pivots):
            self._shifted_at = self._heard_at = self._node.seconds()
            self._sent_at = -math.inf
        self._steer(may_send=True)

    def stop(self) -> None:
        self._withdraw()
        self._piece, self._report = np.empty((0, 3)), (Drive.IDLE, None)
        self._backing_off_from = None

    def report(self) -> DriveReport:
        now, contact = self._node.seconds(), self._sensors.perception.contact
        if contact and contact is not self._felt:
            self._back_off(contact)
        contact = self._backing_off_from
        if len(self._piece):
            self._steer(may_send=abs(now - self._sent_at) > RESEND_PERIOD)
        if contact and self._report[0] is not Drive.WAITING:
            if self._report[0] is Drive.DRIVING:
                return Drive.WAITING, Hindrance.BACKING_OFF
            self.stop()
            self._report = (Drive.BLOCKED, contact.kind)
        if self._report[0] is Drive.DRIVING and abs(now - self._heard_at) > ANSWER_WITHIN:
            return Drive.WAITING, Nav2Trouble.NO_ANSWER
        return self._report

    def _back_off(self, contact: Contact) -> None:
        """Straight away from what the robot has felt. Then it is blocked until its next piece."""
        is_second = self._backing_off_from is not None
        self.stop()
        self._felt, self._report = contact, (Drive.BLOCKED, contact.kind)
        if not is_second:
            ahead = placed(inverse(contact.pose), contact.points)[:, 0].mean()
            gear = -1 if ahead > 0 else 1
            steps = gear * np.linspace(0, BACK_OFF + room_to_turn(self._robot), BACK_OFF_POSES)
            self._backing_off_from = contact
            self._begin(np.array([compose(contact.pose, (step, 0.0, 0.0)) for step in steps]), gear)

    def _steer(self, may_send: bool) -> None:
        """Take the goal back while the way is not seen to be clear; else keep it up to date."""
        perception = self._sensors.perception
        pose, correction = perception.odometry.pose, perception.correction
        assert pose
        if perception.pressed and not self._backing_off_from:
            self._withdraw()
            self._report = (Drive.WAITING, perception.pressed)
            return
        on_map = compose(correction, pose)
        self._piece = self._rest_from(on_map)
        if not self._pivots and self._is_at_the_end(on_map):
            self.stop()
            self._report = (Drive.ARRIVED, None)
            return
        to_odom = inverse(correction)
        poses = np.column_stack(
            [placed(to_odom, self._piece[:, :2]), wrap(self._piece[:, 2] + to_odom[2])]
        )
        if not self._gear:  # the controller would drive to a place that is the least bit off
            poses[:, :2] = pose[:2]
        if why := obstruction(perception.surroundings, pose, poses, self._robot):
            self._withdraw()
            self._report = (Drive.BLOCKED, why)
            return
        has_drifted = differ(compose(self._sent_with, pose), on_map, DRIFT, DRIFT_TURN)
        if may_send and (not self._goal or (has_drifted and len(poses) > LAST_POSES)):
            self._sent_with = correction
            self._send(poses)

    def _rest_from(self, pose: Pose) -> np.ndarray:
        piece = self._piece
        gaps = (
            np.hypot(*(piece[:, :2] - pose[:2]).T)
            if self._gear
            else np.abs(wrap(piece[:, 2] - pose[2]))
        )
        return piece[max(min(int(gaps.argmin()), len(piece) - 2), 0) :]

    def _is_at_the_end(self, pose: Pose) -> bool:
        """The goal checker would wait for a heading that such a robot can't take up there."""
        ahead, _, _ = compose(inverse(pose), tuple(self._piece[-1]))
        is_near = math.dist(pose[:2], self._piece[-1, :2]) < NEAR_THE_END
        return is_near and self._gear * ahead < BRAKING

    def _send(self, poses: np.ndarray) -> None:
        now = self._node.seconds()
        if not self._speeds.are_set() and abs(now - self._shifted_at) < RESEND_PERIOD:
            self._report = (Drive.DRIVING, None)  # the answer comes in a moment
            return
        self._sent_at = now
        if not self._client.server_is_ready():
            self._report = (Drive.WAITING, Nav2Trouble.NO_ACTION)
            return
        if not self._speeds.are_set():
            self._report = (Drive.WAITING, Nav2Trouble.NO_ANSWER)
            return
        if not self._goal:
            self._plugins.refresh()
            self._heard_at = self._sent_at
        if self._report[0] is not Drive.WAITING:
            self._report = (Drive.DRIVING, None)
        path = to_path(poses, self._node.header(self._sensors.odom_frame))
        self._goal = FollowPath.Goal(path=path, **self._ids)
        sent = self._client.send_goal_async(self._goal, self._on_feedback)
        sent.add_done_callback(partial(self._on_answer, self._goal))

    def _withdraw(self) -> None:
        if self._handle:
            self._handle.cancel_goal_async()
        self._goal = self._handle = None

    def _on_feedback(self, _: Any) -> None:
        self._heard_at = self._node.seconds()

    def _on_answer(self, goal: Any, answer: Any) -> None:
        handle = answer.result()
        if goal is not self._goal:
            if handle.accepted and not self._goal:  # a newer goal pre-empts it anyway
                handle.cancel_goal_async()
        elif handle.accepted:
            self._handle, self._report = handle, (Drive.DRIVING, None)
            handle.get_result_async().add_done_callback(partial(self._on_result, goal))
        else:
            self._goal = None
            self._report = (Drive.WAITING, Nav2Trouble.NOT_ACTIVE)

    def _on_result(self, goal: Any, answer: Any) -> None:
        if goal is not self._goal:
            return
        outcome = answer.result()
        self._goal, self._handle, self._piece = None, None, np.empty((0, 3))
        if outcome.status == GoalStatus.STATUS_SUCCEEDED:
            self._report = (Drive.ARRIVED, None)
        elif outcome.status == GoalStatus.STATUS_CANCELED:
            self._report = (Drive.FAILED, Nav2Trouble.CANCELLED)
        elif self._plugins.problem:
            self._report = (Drive.FAILED, Quoted(self._plugins.problem))
        else:
            why = f"Nav2's controller gave up {error_of(outcome.result)}"
            self._report = (Drive.BLOCKED, Quoted(why.strip()))


class ControllerPlugins:
    """`problem` names a plug-in that the server lacks, once the server has answered.

    A goal for a missing plug-in is aborted just as for an obstacle: Humble has no error codes,
    and later distributions have none for a missing goal checker.
    """

    def __init__(self, node: Node, controller_id: str, goal_checker_id: str) -> None:
        self._needed = {
            "controller_plugins": controller_id,
            "goal_checker_plugins": goal_checker_id,
        }
        self._client = node.create_client(GetParameters, "controller_server/get_parameters")
        self.problem = ""

    def refresh(self) -> None:
        """Ask again, without waiting for the answer."""
        if self._client.service_is_ready():
            request = GetParameters.Request(names=list(self._needed))
            self._client.call_async(request).add_done_callback(self._on_answer)

    def _on_answer(self, answer: Any) -> None:
        # A server that is not configured yet may send no values. An empty id is its only plug-in.
        pairs = zip(self._needed.values(), answer.result().values, strict=False)
        missing = [name for name, value in pairs if name and name not in value.string_array_value]
        self.problem = ""
        if missing:
            self.problem = (
                f"controller_server lacks {' and '.join(missing)}; add config/nav2_additions.yaml "
                "to Nav2's parameters with merge_nav2_params"
            )


class ControllerSpeeds:
    """The parameters are those of Regulated Pure Pursuit, which nav2_additions.yaml sets up."""

    def __init__(self, node: Node, controller_id: str) -> None:
        self._log, self._controller = node.get_logger(), controller_id
        self._client = node.create_client(SetParameters, "controller_server/set_parameters")
        self._wanted: dict[str, float] = {}
        self._gear = (False, True)  # whether it reverses, and whether it turns on the spot
        self._answer: Any = None

    def want(self, robot: Robot) -> None:
        self._answer, self._gear = None, (False, not robot.turning_radius)
        self._wanted = {
            "desired_linear_vel": float(robot.max_speed),
            "rotate_to_heading_angular_vel": float(robot.max_turn_rate),
            "regulated_linear_scaling_min_radius": robot.turn_cost,
        }
        self.are_set()

    def shift(self, reverses: bool, pivots: bool) -> bool:
        """Allow or forbid reversing and turns on the spot. Returns whether that is a change."""
        is_change = self._gear != (reverses, pivots)
        if is_change:
            self._gear, self._answer = (reverses, pivots), None
        return is_change

    def are_set(self) -> bool:
        """Whether the server has answered. It is asked as soon as it is there."""
        if self._answer is None and self._client.service_is_ready():
            reverses, pivots = self._gear
            # The controller refuses to allow reversing while it may turn on the spot.
            gear = [(PIVOTS, False), ("allow_reversing", reverses), (PIVOTS, pivots)]
            parameters = [
                Parameter(f"{self._controller}.{name}", value=value).to_parameter_msg()
                for name, value in [*self._wanted.items(), *gear]
            ]
            self._answer = self._client.call_async(SetParameters.Request(parameters=parameters))
            self._answer.add_done_callback(self._on_answer)
        return self._answer is not None and self._answer.done()

    def _on_answer(self, answer: Any) -> None:
        if not all(result.successful for result in answer.result().results):
            self._log.warning(
                f"Nav2's controller {self._controller} did not take max_speed and max_turn_rate; "
                "it drives at the speeds in its own parameters"
            )
