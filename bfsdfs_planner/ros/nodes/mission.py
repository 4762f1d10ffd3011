"""The mission's node."""

import math
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from std_srvs.srv import Trigger

from ...errors import InvalidInput, InvalidSetting, PlanningError
from ...mission.context import MissionContext
from ...mission.executor import BRAKING_TIME
from ...mission.mission import Mission
from ...mission.options import MissionOptions
from ...mission.outcome import Outcome, State
from ...mission.progress.files import ProgressFiles
from ...mission.progress.job_store import JobStore
from ...model.geometry import checked_point
from ...planning.request import Request
from ...support.reasons import Quoted
from ..declared import WiringOptions
from ..messages import frame_of
from ..parameters import Parameters
from ..runtime import ManagedNode, run
from ..topics.frames import Frames
from ..topics.links import FollowerDriver, PlannerLink
from ..topics.map_input import MASK_TOPIC, GridInput, world_of
from ..topics.robot_io import RATE, Senses
from ..watchdog import Watchdog
from .mission_clients import MissionClients
from .mission_outputs import MissionOutputs

if TYPE_CHECKING:
    from ..nav2.driver import Nav2Driver

ANSWER_WITHIN = 5.0  # seconds; a start that had to wait longer must not set the robot off


class MissionNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("mission")
        self._wiring = Parameters(self, WiringOptions, fixed=WiringOptions.declared()).value
        self._options = Parameters(self, MissionOptions)
        self._frames = Frames(self)
        self._driver = self._make_driver()
        self._worker, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        context = MissionContext(self._driver, self._worker, self._options.value)
        self._mission = Mission(context, JobStore(self._store(), self._writer))
        self._outputs = MissionOutputs(self, self._mission)
        self._planner = PlannerLink(self, on_deactivated=self.stop_work)
        self._world_is_new = False
        self._stops, self._halted_at = 0, -math.inf
        self._launcher = os.getppid()

        self._map = GridInput(self, "map", self._on_map)
        self._mask = GridInput(self, MASK_TOPIC, self._on_map)
        self._detections = self.create_subscription(
            PointStamped, "detection", self._on_detection, 10
        )
        self._serve("~/start", self._start)
        self._serve("~/resume", self._resume)
        self.create_trigger("~/pause", partial(self._stop_on_command, self._mission.pause))
        self.create_trigger("~/cancel", partial(self._stop_on_command, self._mission.cancel))
        self._for_programs = MissionClients(
            self, self._mission, self._frames, self._order, self._worker
        )
        self._watchdog = Watchdog(
            self,
            lambda: self._mission.state is State.RUNNING,
            [self._outputs.tool],
            actions=("follow_path",) if self._wiring.driver == "nav2" else (),
        )
        self.at_rate(RATE, self._tick)
        self.every(1.0, self._each_second)
        if self._wiring.autostart:
            self.at_rate(RATE / 2, self._take_over, MutuallyExclusiveCallbackGroup())
        self._outputs.tell_changes()

    def stop_work(self) -> None:
        """Pause the job, which keeps its progress and switches the tool off."""
        self._call_off_starts()
        if self._mission.state in (State.RUNNING, State.CHARGING):
            self._mission.pause()
        self._outputs.tell_changes()

    def close(self) -> None:
        self._mission.close()
        self._outputs.tell_changes()
        self._worker.shutdown()
        self._writer.shutdown()
        self._outputs.close()
        time.sleep(0.2)  # for DDS to deliver the stop
        self._watchdog.close()

    def _make_driver(self) -> "FollowerDriver | Nav2Driver":
        wiring = self._wiring
        if wiring.driver == "follower":
            return FollowerDriver(self)
        if not find_spec("nav2_msgs"):
            raise InvalidSetting("driver nav2 needs the package nav2_msgs; install it")
        from ..nav2.driver import Nav2Driver

        senses = Senses(self, self._frames, wiring)
        return Nav2Driver(self, senses, wiring.controller_id, wiring.goal_checker_id)

    def _store(self) -> ProgressFiles | None:
        name = self._wiring.progress_file
        if name == "auto":
            home = os.environ.get("ROS_HOME") or "~/.ros"
            name = f"{home}/bfsdfs_planner/{self.get_namespace()}/progress.npz"
        return None if name in ("none", "") else ProgressFiles(Path(name).expanduser().resolve())

    # Commands

    def _serve(self, name: str, command: Callable[[], Awaitable[str]]) -> None:
        """Answer once the plan is made, so that a failure to plan is the answer."""

        async def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message = await command()
                await self._until_planned()
                response.success = True
            except PlanningError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, respond, callback_group=ReentrantCallbackGroup())

    async def _start(self) -> str:
        shown, request = self._planner.shown, await self._ask_planner()
        message = self._mission.start(request, partial(self._planner.plan_for, request))
        self.get_logger().info(message)
        self._planner.acknowledge(shown)
        return message

    async def _order(self, change: Callable[[Request], Request]) -> None:
        """Start a job that may differ from the planner's. Then the mission plans it itself."""
        shown, standing = self._planner.shown, await self._ask_planner()
        request = change(standing)
        hand_over = partial(self._planner.plan_for, request) if request == standing else None
        self.get_logger().info(self._mission.start(request, hand_over))
        self._planner.acknowledge(shown)
        await self._until_planned()

    async def _resume(self) -> str:
        return self._mission.resume((await self._ask_planner()).settings)

    def _stop_on_command(self, command: Callable[[], str]) -> str:
        self.require_active()
        self._call_off_starts()
        try:
            return command()
        finally:
            self._outputs.tell_changes()

    def _call_off_starts(self) -> None:
        """Neither a start that is waiting for the planner, nor its plan, may set the robot off."""
        self._stops += 1
        self._planner.acknowledge(self._planner.shown)

    async def _ask_planner(self) -> Request:
        """Every way to set the robot off begins here."""
        self.require_active()
        began, stops = time.monotonic(), self._stops
        request = await self._planner.request()
        if stops != self._stops or time.monotonic() - began > ANSWER_WITHIN:
            raise InvalidInput("the start was called off, or the planner answered too late")
        return request

    async def _until_planned(self) -> None:
        executor = self._mission.executor
        assert executor
        self._outputs.tell_changes()
        self._watchdog.beat()
        if executor.first_answer is None:  # the status says what it waits for
            return
        try:
            step = (await self.result_of(executor.first_answer)).step
        except Exception as error:  # the mission reports it too
            raise PlanningError(str(error)) from None
        finally:
            self._tick()  # takes the result, so that the state agrees with our answer
        if isinstance(step, Outcome) and step.state is State.FAILED:
            raise PlanningError(str(step.reasons[0]))

    async def _take_over(self) -> None:
        """With `autostart`: halt for a new plan, and drive it once the robot stands."""
        mission, planner = self._mission, self._planner
        if not planner.has_news:
            return
        with suppress(PlanningError):  # it is tried again, as when the pose is not there yet
            shown, request = planner.shown, await self._ask_planner()
            is_same = mission.job is not None and mission.job.request == request
            if is_same and mission.executor and mission.executor.task.is_map_redrawn:
                planner.acknowledge(shown)  # SLAM has drawn a map; the mission heeds that itself
            elif mission.state is State.RUNNING:
                mission.pause()
                self._halted_at = mission.context.clock.now
            elif not shown:
                planner.acknowledge(shown)
            elif mission.context.clock.now - self._halted_at >= BRAKING_TIME:
                await self._start()

    # Inputs

    def _on_map(self) -> None:
        self._world_is_new = True

    def _on_detection(self, message: PointStamped) -> None:
        world, frame = self._mission.context.world, frame_of(message)
        if not (self.is_activated and world):
            return
        try:
            point = checked_point((message.point.x, message.point.y, message.point.z), "detection")
            x, y = self._frames.bring_points(np.array([point]), frame, world.frame)[0].tolist()
        except PlanningError as error:
            self.get_logger().error(f"cannot place a detection: {error}", throttle_duration_sec=1)
            return
        self._mission.detect((x, y))

    def _tick(self) -> None:
        mission = self._mission
        mission.context.options = self._options.value
        if self._world_is_new:
            self._take_world()
        mission.context.maps_heard = self._map.heard
        mission.tick(self.seconds())
        self._outputs.tell_changes()

    def _take_world(self) -> None:
        try:
            world = world_of(self._map, self._mask, self._frames)
        except PlanningError as error:  # a keep-out mask that can't be placed yet
            self._mission.context.world_trouble = Quoted(str(error))
            return
        self._mission.context.world_trouble, self._world_is_new = None, False
        self._driver.set_map(world.grid_map, world.frame)
        self._mission.set_world(world)

    def _each_second(self) -> None:
        mission = self._mission
        mission.has_detector = self.count_publishers(self._detections.topic_name) > 0
        if os.getppid() != self._launcher:  # whoever killed `ros2 launch` means the robot to stop
            self._launcher = os.getppid()
            self.stop_work()
        self._outputs.repeat()


def main() -> int:
    return run(MissionNode)
