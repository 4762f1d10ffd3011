"""Nav2's two planning actions. What differs from Humble to Lyrical is found from each message."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration

from ... import errors
from ..._kernels import Cancel
from ...errors import Cancelled, InvalidPlanner, InvalidSetting, TFError, TimedOut
from ...maps.served import UnexploredOverlay
from ...planning.replanner import Answer, Waiting
from ...planning.request import PlannerCache, Request, World
from ...settings import Settings
from ...support.registry import find_algorithm
from ..messages import to_path
from ..nodes.planner_inputs import PlannerInputs
from ..nodes.planner_outputs import PlannerOutputs
from ..runtime import ManagedNode
from ..topics.map_input import GridInput, world_of

KEEP_RESULTS = 10  # seconds; rclpy's 900 would hold a quarter of an hour of paths

# The names of the result's constants. Anything else is UNKNOWN.
CODES: dict[type, str] = {
    errors.InvalidPlanner: "INVALID_PLANNER",
    errors.TFError: "TF_ERROR",
    errors.StartOutsideMap: "START_OUTSIDE_MAP",
    errors.GoalOutsideMap: "GOAL_OUTSIDE_MAP",
    errors.StartOccupied: "START_OCCUPIED",
    errors.GoalOccupied: "GOAL_OCCUPIED",
    errors.TimedOut: "TIMEOUT",
    errors.NoValidPath: "NO_VALID_PATH",
    errors.NoViapointsGiven: "NO_VIAPOINTS_GIVEN",
}


class Nav2Actions:
    def __init__(self, node: ManagedNode, inputs: PlannerInputs, outputs: PlannerOutputs) -> None:
        self._node, self._inputs, self._outputs = node, inputs, outputs
        topic = inputs.options.navigation_map
        self._map = GridInput(node, topic, lambda: None, self._is_costmap) if topic else inputs.map
        self._unexplored = UnexploredOverlay()
        self._thread, self._planners = ThreadPoolExecutor(1), PlannerCache()
        self._running: dict[bytes, Cancel] = {}
        self._servers = [
            ActionServer(
                node,
                action,
                name,
                partial(self._execute, action),
                cancel_callback=self._on_cancel,
                callback_group=ReentrantCallbackGroup(),
                result_timeout=KEEP_RESULTS,
            )
            for action, name in (
                (ComputePathToPose, "~/compute_path_to_pose"),
                (ComputePathThroughPoses, "~/compute_path_through_poses"),
            )
        ]

    def close(self) -> None:
        for cancel in self._running.values():
            cancel.set()
        self._thread.shutdown(cancel_futures=True)

    def _is_costmap(self) -> bool:
        return self._inputs.options.navigation_map_type == "costmap"

    def _on_cancel(self, goal: Any) -> CancelResponse:
        if cancel := self._running.get(bytes(goal.goal_id.uuid)):
            cancel.set()
        return CancelResponse.ACCEPT

    async def _execute(self, action: Any, goal: Any) -> Any:
        result, key = action.Result(), bytes(goal.goal_id.uuid)
        limit = self._inputs.options.time_limit
        cancel = self._running[key] = Cancel()
        if goal.is_cancel_requested:
            cancel.set()
        alarm = threading.Timer(limit, cancel.set)
        alarm.start()
        try:
            await self._node.result_of(
                self._thread.submit(self._plan, goal.request, result, cancel)
            )
            if goal.is_cancel_requested:
                goal.canceled()
            else:
                goal.succeed()
        except Exception as error:  # reported; no request may take the node down
            if goal.is_cancel_requested:
                goal.canceled()
            else:
                failure = (
                    TimedOut(f"no answer within {limit:g} s: {error}") if cancel.is_set() else error
                )
                set_error(result, failure)
                self._outputs.report("navigation", failure)
                goal.abort()
        finally:
            alarm.cancel()
            del self._running[key]
        return result

    def _plan(self, asked: Any, result: Any, cancel: Cancel) -> None:
        self._node.require_active()
        began, frames = time.monotonic(), self._inputs.frames
        settings = self._settings_for(asked.planner_id)
        world = self._wait_for_map(cancel)
        goals = [frames.transform_pose(each, world.frame) for each in goals_of(asked)]
        if asked.use_start:
            start = frames.transform_pose(asked.start, world.frame)
        else:
            try:
                start = tuple(self._inputs.start(world.frame))
            except Waiting as missing:
                raise TFError(str(missing)) from None
        plan = self._planners.get(world, settings).plan_through(start, goals, cancel=cancel)
        self._node.require_active()  # it may have been deactivated meanwhile
        result.path = to_path(plan.poses, self._node.header(world.frame))
        result.planning_time = Duration(seconds=time.monotonic() - began).to_msg()
        self._outputs.report("navigation", Answer(plan, Request(settings, goals[-1]), world.frame))

    def _settings_for(self, planner_id: str) -> Settings:
        settings = self._inputs.settings
        if planner_id in ("", "GridBased"):
            planner_id = settings.search_for_trips
        find_algorithm(planner_id, "search")
        if self._map is not self._inputs.map:
            settings = replace(settings, map_type=self._inputs.options.navigation_map_type)
        try:
            return replace(settings, algorithm=planner_id)
        except InvalidSetting as clash:
            raise InvalidPlanner(str(clash)) from None

    def _wait_for_map(self, cancel: Cancel) -> World:
        """Nav2 builds its costmap from the map, so it repeats whatever map_server misread."""
        static_map = self._inputs.map
        while self._map.latest is None or static_map.is_holding_back:
            if cancel.is_set():
                problem = self._map.problem or static_map.problem
                raise Cancelled(problem or f"no map has come on {self._map.topic}")
            time.sleep(0.01)
        world = world_of(self._map, self._inputs.mask, self._inputs.frames)
        if self._map is static_map or (restored := static_map.restored) is None:
            return world
        return replace(world, grid_map=self._unexplored.apply(restored, world.grid_map))


def goals_of(request: Any) -> list[PoseStamped]:
    if hasattr(request, "goal"):
        return [*getattr(request, "viapoints", ()), request.goal]  # viapoints came with Lyrical
    return list(getattr(request.goals, "goals", request.goals))  # a nav_msgs/Goals since Kilted


def set_error(result: Any, error: Exception) -> None:
    if hasattr(result, "error_code"):  # Humble has no error fields
        result.error_code = getattr(result, CODES.get(type(error), "UNKNOWN"))
        result.error_msg = str(error)
