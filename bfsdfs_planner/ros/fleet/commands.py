"""How the fleet's node starts and stops a job: it waits for its robots in both."""

from collections.abc import Callable
from concurrent.futures import Executor

from ...errors import InvalidInput, PlanningError
from ...fleet.coordinator import Coordinator
from ...fleet.messages import Duty
from ...fleet.roster import SILENCE, Entry
from ...mission.outcome import State
from ..nodes.job_commands import Change, JobCommands
from ..runtime import BaseNode
from .outputs import TWO_COORDINATORS, FleetOutputs
from .topics import HEARTBEATS


class FleetCommands(JobCommands):
    needs = "the robots"
    _outputs: FleetOutputs

    def __init__(
        self,
        node: BaseNode,
        coordinator: Coordinator,
        outputs: FleetOutputs,
        worker: Executor,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(node, coordinator, outputs, worker, on_change)
        self._coordinator = coordinator

    async def start(self, change: Change | None = None) -> str:
        await self.wait_until_ready()
        self._require_active()
        message = self._coordinator.start(change)
        self._node.get_logger().info(message)
        self._on_change()
        return message

    async def resume(self) -> str:
        await self.wait_until_ready()
        self._require_active()
        return self._coordinator.resume()

    def _require_active(self) -> None:
        if self._outputs.has_rival:
            raise InvalidInput(TWO_COORDINATORS)

    def _has_all_it_needs(self) -> bool:
        """It waits for each robot that DDS has found. One that comes later still gets a share."""
        coordinator = self._coordinator
        if coordinator.is_active or self._outputs.problem:
            return True
        there = sum(map(_has_come_up, coordinator.robots))
        return coordinator.is_ready and there >= self._node.count_publishers(HEARTBEATS)

    async def _stop(self, command: Callable[[], str]) -> str:
        """It answers when every robot has stopped, and fails if one is silent."""
        coordinator = self._coordinator
        message = await super()._stop(command)

        def is_over() -> bool:
            return coordinator.state is State.RUNNING or not self._at_work(coordinator.robots)

        await self._node.until(is_over, SILENCE)
        names = self._at_work(list(coordinator.roster.entries.values()))
        if names and coordinator.state is not State.RUNNING:
            raise PlanningError(
                f"the job is {coordinator.state.value}, but there is no answer from "
                f"{', '.join(names)}; a robot that is cut off works on until it is heard again"
            )
        return message

    def _at_work(self, robots: list[Entry]) -> list[str]:
        """The names of those that were in the middle of the fleet's job when last heard."""
        job = self._coordinator.job
        return [
            entry.name
            for entry in robots
            if job
            and entry.heartbeat.progress.job == job.id
            and entry.heartbeat.progress.state in (State.RUNNING, State.CHARGING)
        ]


def _has_come_up(entry: Entry) -> bool:
    heartbeat = entry.heartbeat
    return heartbeat.motion is not None and heartbeat.progress.duty is not Duty.AWAY
