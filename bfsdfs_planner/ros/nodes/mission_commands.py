"""How the mission's node starts a job: it asks the planner what is wanted, and takes its plan."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial

from ...errors import PlanningError
from ...mission.course import Course
from ...mission.executor import BRAKING_TIME
from ...mission.mission import Mission
from ...mission.outcome import State
from ...planning.request import Request
from ..runtime import ManagedNode
from ..topics.links import PlannerLink
from .job_commands import Change, JobCommands
from .mission_outputs import MissionOutputs

SETTLING_TIME = 2 * BRAKING_TIME  # seconds in which the robot stops, and the planner sees where


class MissionCommands(JobCommands):
    needs = "the map, the pose and the planner"
    _node: ManagedNode

    def __init__(
        self,
        node: ManagedNode,
        mission: Mission,
        planner: PlannerLink,
        outputs: MissionOutputs,
        worker: Executor,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(node, mission, outputs, worker, on_change)
        self._mission, self._planner = mission, planner
        self._halted_at = -math.inf

    async def start(self, change: Change | None = None) -> str:
        request, shown = await self._unless_called_off(partial(self._job, change))
        message = self._mission.start(request, shown)
        self._node.get_logger().info(message)
        self._on_change()
        return message

    async def resume(self) -> str:
        async def todays_request() -> Request:
            await self._until_ready()
            return await self._planner.request()

        request = await self._unless_called_off(todays_request)
        return self._mission.resume(request.settings)

    def call_off_starts(self) -> None:
        """Neither a start that is waiting for the planner, nor its plan, may set the robot off."""
        super().call_off_starts()
        self._planner.acknowledge(self._planner.shown)

    async def take_over(self) -> None:
        """With `autostart`: halt for a new plan, and drive it once the robot stands."""
        mission, planner = self._mission, self._planner
        if self._starts or not planner.has_news:
            return
        with suppress(PlanningError):  # it is tried again
            shown, request = planner.shown, await self._unless_called_off(planner.request)
            is_same = mission.job is not None and mission.job.request == request
            if is_same and mission.executor and mission.executor.task.is_map_redrawn:
                planner.acknowledge(shown)  # SLAM has drawn a map; the mission heeds that itself
            elif mission.state is State.RUNNING:
                mission.pause()
                self._halted_at = mission.context.clock.now
            elif not shown:
                planner.acknowledge(shown)
            elif mission.is_ready and mission.context.clock.now - self._halted_at >= SETTLING_TIME:
                await self.start()

    def _require_active(self) -> None:
        self._node.require_active()

    def _has_all_it_needs(self) -> bool:
        return self._mission.is_ready and self._planner.is_there

    def _is_ready(self) -> bool:
        return self._node.is_activated and self._mission.is_ready

    async def _job(self, change: Change | None) -> tuple[Request, Course | None]:
        """The request, and the plan that RViz shows if that is for the same request.

        Without that plan the mission plans for itself, and reports it if that fails.
        """
        planner, mission = self._planner, self._mission
        await self._until_ready()
        planner.acknowledge(planner.shown)
        wanted = None
        if change:
            standing = await planner.request()
            wanted = change(standing)
            if wanted != standing:
                return wanted, None
        if mission.is_ready and mission.state is not State.RUNNING:  # else it will be refused
            handed = await planner.hand_over(is_wanted=lambda: bool(self._starts))
            if handed and wanted in (None, handed[0]):
                return handed
        return wanted or await planner.request(), None
