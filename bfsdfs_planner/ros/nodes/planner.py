"""The planner node."""

import ctypes
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

from nav_msgs.srv import GetPlan
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from ..._kernels import Cancel
from ...errors import TFError
from ...planning.replanner import Answer, Outcome, Replanner, Waiting
from ...planning.request import PlannerCache, Request
from ..long_replies import Send, long_path, serve_on_thread
from ..messages.convert import frame_of
from ..messages.hand_over import to_json
from ..runtime import BaseNode, run
from .planner_inputs import PlannerInputs
from .planner_outputs import PlannerOutputs, in_words
from .planner_rooms import PlannerRooms


class PlannerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("bfsdfs_planner")
        self.inputs = PlannerInputs(self, self._ask, lambda: self.replanner.map_changed())
        self.outputs = PlannerOutputs(self)
        self.replanner: Replanner = Replanner(self.inputs, self._show)
        self._service_thread, self._service_planners = ThreadPoolExecutor(1), PlannerCache()
        self._closing = Cancel()

        waiting = ReentrantCallbackGroup()
        serve_on_thread(self, GetPlan, "~/get_plan", self._get_plan, self._service_thread)
        self.create_service(Trigger, "~/replan", self._replan, callback_group=waiting)
        self.create_service(Trigger, "~/hand_over", self._hand_over, callback_group=waiting)
        self.create_trigger("~/clear_goal", self.inputs.clear_goal)
        self.create_trigger("~/clear_zone", self.inputs.clear_zone)
        self.create_trigger(
            "~/request", lambda: self.inputs.current_request(self.inputs.world().frame).to_json()
        )
        self._rooms = PlannerRooms(self, self.inputs, self._service_thread)
        self.actions = None
        if find_spec("nav2_msgs"):
            from ..nav2.actions import Nav2Actions

            self.actions = Nav2Actions(self, self.inputs, self.outputs)
        self.every(0.1, self._tick)
        self.every(1.0, self.outputs.repeat)
        self.every(5.0, _return_free_memory)
        self.replanner.ask()

    def close(self) -> None:
        self._closing.set()
        self.inputs.close()
        self.replanner.close()
        self._service_thread.shutdown(cancel_futures=True)
        if self.actions:
            self.actions.close()

    def _ask(self) -> "Future[Outcome]":
        self.outputs.withdraw()
        return self.replanner.ask()

    def _show(self, outcome: Outcome) -> None:
        world = self.inputs.map.latest
        frame = outcome.frame if isinstance(outcome, Answer) else world.frame if world else "map"
        try:
            zone = self.inputs.zone(frame)
        except TFError:
            zone = None
        settings = outcome.plan.settings if isinstance(outcome, Answer) else self.inputs.settings
        self.outputs.show(outcome, frame, zone, settings.algorithm, self.inputs.options)

    def _tick(self) -> None:
        """TF sends no word when it begins to know a frame, so ask again while it might help."""
        if isinstance(self.outputs.outcome, Waiting | TFError) and self.replanner.is_idle:
            self.replanner.ask()
        self.outputs.tell_refused([self.inputs.map.problem, self.inputs.mask.problem])
        self.outputs.replay()

    async def _replan(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        outcome = await self.result_of(self._ask())
        response.success, response.message = isinstance(outcome, Answer), in_words(outcome)
        return response

    async def _hand_over(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Give the mission the very plan that is shown."""
        outcome = await self.result_of(self.replanner.ready_to_drive())
        if isinstance(outcome, Answer):
            response.success, response.message = True, to_json(outcome)
        else:
            response.success, response.message = False, in_words(outcome)
        return response

    def _get_plan(self, asked: GetPlan.Request, send: Send) -> None:
        """GetPlan has no field for an error: the path is empty, and `diagnostics` says why."""
        inputs, settings = self.inputs, self.inputs.settings
        try:
            world = inputs.world()
            start = inputs.frames.bring_pose(asked.start, world.frame)
            if not frame_of(asked.start) and not any(start):
                with suppress(Waiting):
                    start = tuple(inputs.start(world.frame))
            goal = inputs.frames.bring_pose(asked.goal, world.frame)
            if asked.tolerance:
                settings = replace(settings, goal_tolerance=asked.tolerance)
            request = Request(settings, goal, inputs.zone(world.frame))
            plan = request.answer(self._service_planners.get(world, settings), start, self._closing)
            self.outputs.tell("get_plan", Answer(plan, request, world.frame))
            with long_path(plan.poses, self.header(world.frame)) as path:
                send(GetPlan.Response(plan=path))
        except Exception as error:  # reported; no request may take the node down
            self.outputs.tell("get_plan", error)
            send(GetPlan.Response())


def _return_free_memory() -> None:
    """Grids of ever new sizes leave holes in the heap, which glibc keeps unless it is asked."""
    ctypes.CDLL("libc.so.6").malloc_trim(0)


def main() -> int:
    return run(PlannerNode)
