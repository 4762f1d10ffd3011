"""The mission's `Docker`: a Create 3's docking actions, or those of Nav2's docking server."""

from abc import ABC, abstractmethod
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data

from ...control.drive import Drive, DriveReport
from ...control.poses import compose
from ...errors import InvalidSetting
from ...model.geometry import Point
from ...support.reasons import Quoted
from ..declared import WiringOptions
from ..messages import error_of, to_pose
from ..runtime import BaseNode

STAGING_DISTANCE = 0.7  # metres before a dock at which Nav2 begins to dock, by default


class DockingServer(ABC):
    """The clients of one server's two actions."""

    names: tuple[str, str]
    is_docked: bool | None = None  # None if it does not say

    def __init__(self, node: BaseNode, dock: Any, undock: Any) -> None:
        self.dock = ActionClient(node, dock, self.names[0])
        self.undock = ActionClient(node, undock, self.names[1])
        self.undock_goal, self._dock_type = undock.Goal, dock

    @abstractmethod
    def dock_goal(self, pose: Point, frame: str) -> Any:
        """For a robot that stands at the pose where docking begins."""


class Create3(DockingServer):
    names = ("dock", "undock")

    def __init__(self, node: BaseNode) -> None:
        from irobot_create_msgs.action import Dock, Undock
        from irobot_create_msgs.msg import DockStatus

        super().__init__(node, Dock, Undock)
        node.create_subscription(
            DockStatus, "dock_status", self._on_status, qos_profile_sensor_data
        )

    def dock_goal(self, pose: Point, frame: str) -> Any:
        return self._dock_type.Goal()

    def _on_status(self, status: Any) -> None:
        self.is_docked = status.is_docked


class Nav2Docking(DockingServer):
    names = ("dock_robot", "undock_robot")

    def __init__(self, node: BaseNode, actions: Any, dock_id: str) -> None:
        super().__init__(node, actions.DockRobot, actions.UndockRobot)
        self._node, self._dock_id = node, dock_id

    def dock_goal(self, pose: Point, frame: str) -> Any:
        goal = self._dock_type.Goal(dock_id=self._dock_id, navigate_to_staging_pose=False)
        if self._dock_id:
            return goal
        if len(pose) < 3:
            raise InvalidSetting("Nav2 needs the dock's heading in the rooms file, or a dock_id")
        charger = to_pose(*compose((pose[0], pose[1], pose[2]), (STAGING_DISTANCE, 0.0, 0.0)))
        goal.use_dock_id = False
        goal.dock_pose = PoseStamped(header=self._node.header(frame), pose=charger)
        return goal


class Docking:
    """It uses the first server that is there. A TurtleBot 4 with Nav2 has both."""

    def __init__(self, node: BaseNode, options: WiringOptions) -> None:
        self.map_frame = "map"
        self._servers: list[DockingServer] = []
        if options.docking in ("auto", "create3") and find_spec("irobot_create_msgs"):
            self._servers.append(Create3(node))
        if options.docking in ("auto", "nav2") and (actions := _nav2_actions()):
            self._servers.append(Nav2Docking(node, actions, options.dock_id))
        self._is_required = options.docking not in ("auto", "none")
        if self._is_required and not self._servers:
            raise InvalidSetting(f"docking is {options.docking}, whose messages are not installed")
        self._goal: Any = None  # an answer to any other is ignored
        self._handle: Any = None
        self._report: DriveReport = (Drive.IDLE, None)

    @property
    def action_names(self) -> list[str]:
        return [name for server in self._servers for name in server.names]

    @property
    def is_served(self) -> bool:
        return self._server() is not None

    @property
    def is_docked(self) -> bool | None:
        return next((each.is_docked for each in self._servers if each.is_docked is not None), None)

    def dock(self, pose: Point) -> None:
        if server := self._ready_server():
            try:
                self._send(server.dock, server.dock_goal(pose, self.map_frame))
            except InvalidSetting as error:
                self._end(Drive.FAILED, str(error))

    def undock(self) -> None:
        if server := self._ready_server():
            self._send(server.undock, server.undock_goal())

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel_goal_async()
        self._end(Drive.IDLE)

    def report(self) -> DriveReport:
        return self._report

    def _server(self) -> DockingServer | None:
        """One that is named, or that has told its status, counts also while it is away."""
        for server in self._servers:
            if self._is_required or server.is_docked is not None or server.dock.server_is_ready():
                return server
        return None

    def _ready_server(self) -> DockingServer | None:
        """For a new goal, which has failed if there is none."""
        self.cancel()
        server = self._server()
        if server and server.dock.server_is_ready() and server.undock.server_is_ready():
            return server
        self._end(Drive.FAILED, "the docking server is not there")
        return None

    def _send(self, client: ActionClient, goal: Any) -> None:
        self._goal, self._report = goal, (Drive.DRIVING, None)
        client.send_goal_async(goal).add_done_callback(partial(self._on_answer, goal))

    def _on_answer(self, goal: Any, answer: Any) -> None:
        handle = answer.result()
        if goal is not self._goal:
            if handle.accepted:
                handle.cancel_goal_async()
        elif handle.accepted:
            self._handle = handle
            handle.get_result_async().add_done_callback(partial(self._on_result, goal))
        else:
            self._end(Drive.FAILED, "the docking server refused the goal")

    def _on_result(self, goal: Any, answer: Any) -> None:
        if goal is not self._goal:
            return
        outcome = answer.result()
        if outcome.status == GoalStatus.STATUS_SUCCEEDED:
            self._end(Drive.ARRIVED)
        else:
            self._end(
                Drive.FAILED, f"the docking server gave up {error_of(outcome.result)}".strip()
            )

    def _end(self, state: Drive, why: str = "") -> None:
        self._goal = self._handle = None
        self._report = (state, Quoted(why) if why else None)


def _nav2_actions() -> Any:
    """The module with DockRobot. On Humble, docking is a package beside Nav2."""
    for package in ("nav2_msgs", "opennav_docking_msgs"):
        if find_spec(package) and hasattr(
            actions := import_module(f"{package}.action"), "DockRobot"
        ):
            return actions
    return None
