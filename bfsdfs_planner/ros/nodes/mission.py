"""The mission's node."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from rclpy.callback_groups import ReentrantCallbackGroup
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from ...control.drive import Driver
from ...errors import InvalidInput, InvalidSetting, PlanningError
from ...mission.mission import Mission, MissionOptions, State
from ...mission.progress import ProgressFile
from ...model.geometry import Pose, checked_point, placed
from ...planning.request import Request
from ..declared import WiringOptions
from ..messages.convert import frame_of, to_grid, to_status
from ..messages.serialise import path_bytes
from ..parameters import Parameters
from ..runtime import LATCHED, BaseNode, run
from ..topics.follower_driver import FollowerDriver
from ..topics.frames import Frames
from ..topics.map_input import GridInput, world_of
from ..topics.robot_io import RATE, fresh_pose, watch_scan

STALE_POSE = 1.0  # seconds
LEVELS = {
    State.FAILED: DiagnosticStatus.ERROR,
    State.INCOMPLETE: DiagnosticStatus.WARN,
    State.CANCELLED: DiagnosticStatus.WARN,
}


class MissionNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("mission")
        self._wiring = Parameters(self, WiringOptions, fixed=WiringOptions.declared()).value
        self._options = Parameters(self, MissionOptions)
        self._frames, self._frame = Frames(self), "map"
        self._worker, self._drawer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._mission = Mission(
            self._make_driver(), self._worker, self._options.value, self._file()
        )
        self._pose: Pose | None = None
        self._world_is_new = self._start_is_due = False
        self._told: tuple[Any, ...] = ()
        self._cancels = 0
        self._drawing = self._drawer.submit(int)
        self._course_shown: object = None

        self._map = GridInput(self, "map", self._on_map)
        self._mask = GridInput(self, "keepout_filter_mask", self._on_map)
        self._status = self.create_publisher(DiagnosticStatus, "~/status", LATCHED)
        self._covered = self.create_publisher(OccupancyGrid, "~/covered", LATCHED)
        self._course = self.create_publisher(PathMessage, "~/path", LATCHED)
        self._tool = self.create_publisher(Bool, "tool_on", LATCHED)
        self.create_subscription(PointStamped, "detection", self._on_detection, 10)
        watch_scan(self, self._frames, self._wiring.base_frame, self._on_scan)

        waiting = ReentrantCallbackGroup()
        self._planner = self.create_client(
            Trigger, "bfsdfs_planner/request", callback_group=waiting
        )
        self.create_service(Trigger, "~/start", self._start, callback_group=waiting)
        self.create_service(Trigger, "~/resume", self._resume, callback_group=waiting)
        self.create_trigger("~/pause", self._mission.pause)
        self.create_trigger("~/cancel", self._cancel)
        if self._wiring.autostart:
            self.create_subscription(
                PathMessage, "bfsdfs_planner/plan", self._on_plan, LATCHED, raw=True
            )
            self.create_timer(0.5, self._autostart)
        self.create_timer(1 / RATE, self._tick)
        self.every(1.0, self._tell_all)
        self._tell_all()

    def close(self) -> None:
        self._mission.close()
        self._tell_changes()
        self._worker.shutdown()
        self._drawer.shutdown()
        time.sleep(0.2)  # for DDS to deliver the stop

    def _make_driver(self) -> Driver:
        wiring = self._wiring
        if wiring.driver == "follower":
            return FollowerDriver(self, lambda: self._frame)
        if not find_spec("nav2_msgs"):
            raise InvalidSetting("driver nav2 needs the package nav2_msgs; install it")
        from ..nav2.driver import Nav2Driver

        return Nav2Driver(self, lambda: self._frame, wiring.controller_id, wiring.goal_checker_id)

    def _file(self) -> ProgressFile | None:
        name = self._wiring.progress_file
        if name == "auto":
            home = os.environ.get("ROS_HOME") or "~/.ros"
            name = f"{home}/bfsdfs_planner/{self.get_namespace()}/progress.npz"
        return None if name in ("none", "") else ProgressFile(Path(os.path.expanduser(name)))

    async def _start(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        """The planner holds the settings, goal and zone, so what RViz shows is what is driven."""
        try:
            return await self._planned(self._mission.start(await self._ask_planner()), response)
        except PlanningError as error:
            return Trigger.Response(success=False, message=str(error))

    async def _resume(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        try:
            return await self._planned(self._mission.resume(), response)
        except PlanningError as error:
            return Trigger.Response(success=False, message=str(error))

    def _cancel(self) -> str:
        self._cancels += 1
        self._start_is_due = False
        return self._mission.cancel()

    async def _ask_planner(self) -> Request:
        """A start that waited for long, or was cancelled meanwhile, must not set the robot off."""
        began, cancels = time.monotonic(), self._cancels
        if not self._planner.service_is_ready():
            raise InvalidInput("the node bfsdfs_planner is not running")
        answer = await self._planner.call_async(Trigger.Request())
        if cancels != self._cancels or time.monotonic() - began > 5:
            raise InvalidInput("the start was cancelled, or the planner answered too late")
        if not answer.success:
            raise InvalidInput(answer.message)
        return Request.from_json(answer.message)

    async def _planned(self, message: str, response: Trigger.Response) -> Trigger.Response:
        """Answer once the plan is made, so that a failure to plan is the answer."""
        self._tell_changes()
        if planning := self._mission.planning:
            try:
                await self.result_of(planning)
            except Exception as error:  # the mission reports it too, at its next tick
                raise PlanningError(str(error)) from None
        response.success, response.message = True, message
        return response

    def _on_plan(self, serialised: bytes) -> None:
        self._start_is_due = True

    async def _autostart(self) -> None:
        if self._start_is_due and not self._mission.is_active:
            with suppress(PlanningError):
                self._mission.start(await self._ask_planner())
                self._start_is_due = False

    def _on_map(self) -> None:
        self._world_is_new = True

    def _on_scan(self, points: np.ndarray, taken: float) -> None:
        if self._pose:
            self._mission.see(placed(self._pose, points))

    def _on_detection(self, message: PointStamped) -> None:
        try:
            point = checked_point((message.point.x, message.point.y, message.point.z), "detection")
            x, y = self._frames.bring_points(np.array([point]), frame_of(message), self._frame)[0]
        except PlanningError as error:
            self.get_logger().error(f"cannot place a detection: {error}", throttle_duration_sec=1)
            return
        self._mission.detect((float(x), float(y)))

    def _tick(self) -> None:
        mission = self._mission
        mission.options = self._options.value
        try:
            if self._world_is_new:
                world = world_of(self._map, self._mask, self._frames)
                self._frame, self._world_is_new = world.frame, False
                mission.set_world(world)
            self._pose = fresh_pose(self._frames, self._wiring.base_frame, self._frame, STALE_POSE)
        except PlanningError:  # a keep-out mask that can't be placed yet: the robot must wait
            self._pose = None
        mission.tick(self.seconds(), self._pose)
        self._tell_changes()

    def _tell_changes(self) -> None:
        mission = self._mission
        told, self._told = self._told, (mission.tool_on, mission.state, mission.message)
        if told != self._told:
            self._tell_status()
        if told[1:] != self._told[1:]:
            self.get_logger().info(mission.message)
            self._draw()

    def _tell_all(self) -> None:
        self._tell_status()
        if self._mission.autosave.problem:
            self.get_logger().error(self._mission.autosave.problem, throttle_duration_sec=10)
        if self._mission.state is State.RUNNING and self._drawing.done():
            self._draw()

    def _tell_status(self) -> None:
        mission = self._mission
        level = (
            DiagnosticStatus.ERROR
            if mission.autosave.problem
            else LEVELS.get(mission.state, DiagnosticStatus.OK)
        )
        self._tool.publish(Bool(data=mission.tool_on))
        self._status.publish(to_status(self.get_name(), level, mission.message, figures(mission)))

    def _draw(self) -> None:
        job, header = self._mission.job, self.header(self._frame)
        if job and job.course is not self._course_shown:
            self._course_shown = job.course
            self._course.publish(path_bytes(job.course.poses, header))
        if job and (coverage_grid := job.coverage_grid):
            self._drawing = self._drawer.submit(
                lambda: self._covered.publish(to_grid(coverage_grid.covered_grid(), header))
            )


def figures(mission: Mission) -> dict[str, object]:
    values: dict[str, object] = {"state": mission.state.value}
    if job := mission.job:
        values["progress"] = (
            job.coverage_grid.coverage if job.coverage_grid else job.course.share_done
        )
        values["time_left"] = (
            job.course.seconds_left(job.request.settings) if mission.is_active else 0.0
        )
        if job.coverage_grid:
            values["missed_area"] = job.coverage_grid.missed_area
    if mission.found:
        values["target_x"], values["target_y"] = mission.found
    if mission.autosave.problem:
        values["not_saved"] = mission.autosave.problem
    return values


def main() -> int:
    return run(MissionNode)
