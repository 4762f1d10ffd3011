"""The planner node: a map and a request come in, and a Path goes out.

The callbacks only note what has changed. The `Replanner` then plans on its own thread, and calls
`_publish` with the plan or with the reason why there is none.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from nav_msgs.msg import Path
from nav_msgs.srv import GetPlan
from rclpy.callback_groups import ReentrantCallbackGroup
from std_msgs.msg import String

from ..._kernels import Cancel
from ...errors import PlanningError, TFError
from ...planning.replanner import Answer, Outcome, Replanner, Waiting
from ...planning.request import PlannerCache, Request
from ..json_messages import plan_to_json
from ..messages import frame_of, path_bytes, to_path
from ..runtime import LATCHED, ManagedNode, run
from ..topics.map_input import GridInput
from .planner_inputs import PlannerInputs
from .planner_outputs import PlannerOutputs, describe
from .planner_rooms import PlannerRooms

MAP_WITHIN = 3.5  # seconds; less than the mission waits for an answer


class PlannerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("bfsdfs_planner")
        map_input = GridInput(self, "map", self._on_map)
        self._inputs = PlannerInputs(self, map_input, self._on_request)
        self._replanner = Replanner(self._inputs, self._publish)
        self._plan_publisher = self.create_publisher(Path, "~/plan", LATCHED)
        self._id_publisher = self.create_publisher(String, "~/plan_id", LATCHED)
        self._outputs = PlannerOutputs(self, self._inputs)
        self._outcome: Outcome | None = None  # the last one that the replanner gave

        self._create_services()
        self.add_chore(self._retry_while_waiting)

    # From a map to a Path

    def _on_map(self) -> None:
        """A new map. It is planned on only if it blocks the plan, or there is none."""
        self._rooms.find_own_file()
        self._replanner.map_changed()

    def _on_request(self) -> "Future[Outcome]":
        """A new goal, start, zone, mask, rooms file or parameter. It is planned at once."""
        self._id_publisher.publish(String())  # so that a robot that follows each plan stops
        self._outputs.prepare_replay()
        return self._replanner.ask()

    def _retry_while_waiting(self) -> None:
        """TF has no callback for a frame that becomes known."""
        if isinstance(self._outcome, Waiting | TFError) and self._replanner.is_idle:
            self._replanner.ask()

    def _publish(self, outcome: Outcome) -> None:
        """This runs on the planning thread, so that a long path never holds up the executor."""
        before, self._outcome = self._outcome, outcome
        if isinstance(outcome, Answer):
            self._publish_path(outcome.plan.poses, outcome.frame, outcome.id)
        elif isinstance(before, Answer) or _is_new_failure(outcome, before):
            self._publish_path(np.empty((0, 3)), self._inputs.frame, plan_id="")
        self._outputs.show(outcome)

    def _publish_path(self, poses: np.ndarray, frame: str, plan_id: str) -> None:
        self._plan_publisher.publish(path_bytes(poses, self.header(frame)))
        self._id_publisher.publish(String(data=plan_id))

    # Lifecycle

    def open(self) -> None:
        super().open()
        if not self.is_activated:
            self._on_request()  # so that `diagnostics` says what it waits for

    def start_work(self) -> None:
        self._on_request()

    def stop_work(self) -> None:
        """The new attempt cancels any other and has to wait, which clears the Path."""
        self._on_request()

    def close(self) -> None:
        self._closing.set()
        self._inputs.close()
        self._replanner.close()
        self._service_thread.shutdown(cancel_futures=True)
        if self._actions:
            self._actions.close()

    # Services and actions

    def _create_services(self) -> None:
        self._service_thread, self._service_planners = ThreadPoolExecutor(1), PlannerCache()
        self._closing = Cancel()
        group = ReentrantCallbackGroup()  # other callbacks run while it waits for a plan
        self.create_service(GetPlan, "~/get_plan", self._get_plan, callback_group=group)
        self.create_waiting_trigger("~/replan", self._replan)
        self.create_waiting_trigger("~/hand_over", self._hand_over)
        self.create_waiting_trigger("~/request", self._request_as_json)
        self.create_trigger("~/clear_goal", self._inputs.clear_goal)
        self.create_trigger("~/clear_zone", self._inputs.clear_zone)
        self._rooms = PlannerRooms(self, self._inputs, self._service_thread)
        self._actions = None
        if find_spec("nav2_msgs"):
            from ..nav2.actions import Nav2Actions

            self._actions = Nav2Actions(self, self._inputs, self._outputs)

    async def _request_as_json(self) -> str:
        """The mission may get the map a moment before this node does."""
        await self.until(lambda: self._inputs.map.latest or not self.is_activated, MAP_WITHIN)
        return self._inputs.current_request(self._inputs.world().frame).to_json()

    async def _replan(self) -> str:
        return describe(await self._answer(self._on_request()))

    async def _hand_over(self) -> str:
        """Give the mission the very plan that is shown."""
        self._inputs.check_rooms_file()
        return plan_to_json(await self._answer(self._replanner.ready_to_drive()))

    async def _answer(self, planning: "Future[Outcome]") -> Answer:
        outcome = await self.result_of(planning)
        if not isinstance(outcome, Answer):
            raise PlanningError(describe(outcome))
        return outcome

    async def _get_plan(
        self, asked: GetPlan.Request, response: GetPlan.Response
    ) -> GetPlan.Response:
        """GetPlan has no field for an error: the path is empty, and `diagnostics` says why."""
        try:
            answer, path = await self.result_of(self._service_thread.submit(self._plan_for, asked))
            self.require_active()  # it may have been deactivated meanwhile
            self._outputs.report("get_plan", answer)
            response.plan = path
        except Exception as error:  # reported; no request may take the node down
            self._outputs.report("get_plan", error)
        return response

    def _plan_for(self, asked: GetPlan.Request) -> tuple[Answer, Path]:
        """This runs on the service thread."""
        inputs, settings = self._inputs, self._inputs.settings
        world = inputs.world()
        start = inputs.frames.transform_pose(asked.start, world.frame)
        if not frame_of(asked.start) and not any(start):
            with suppress(Waiting):
                start = tuple(inputs.start(world.frame))
        goal = inputs.frames.transform_pose(asked.goal, world.frame)
        if asked.tolerance:
            settings = replace(settings, goal_tolerance=asked.tolerance)
        request = Request(settings, goal, inputs.zone(world.frame))
        plan = request.answer(self._service_planners.get(world, settings), start, self._closing)
        return Answer(plan, request, world.frame), to_path(plan.poses, self.header(world.frame))


def _is_new_failure(error: Exception, before: Exception | None) -> bool:
    return not isinstance(error, Waiting) and repr(error) != repr(before)


def main() -> int:
    return run(PlannerNode)
