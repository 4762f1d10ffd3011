"""The node `/fleet`. It gives the robots' messages to a `Coordinator`, and sends its orders."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.publisher import Publisher
from std_msgs.msg import String

from ...errors import PlanningError
from ...fleet.codec import to_json
from ...fleet.coordinator import Coordinator
from ...fleet.messages import Heartbeat, Profile
from ...mission.outcome import State
from ...mission.progress.job_store import JobStore
from ...planning.request import Request
from ...support.limits import MAX_ROBOTS
from ..declared import FleetOptions
from ..nodes.job_outputs import progress_files
from ..parameters import Parameters
from ..runtime import BaseNode, Inbox, own_folder, run
from .commands import FleetCommands
from .outputs import FleetOutputs
from .topics import HEARTBEATS, PROFILES, decoded, fresh, kept, orders_of

RATE = 10.0  # hertz; a heartbeat waits for its order until the next tick
QUEUE = 4 * MAX_ROBOTS  # messages that may come between two ticks


class FleetNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("fleet")
        options = Parameters(self, FleetOptions, fixed=FleetOptions.declared()).value
        files = progress_files(options.progress_file, own_folder() / "fleet.npz")
        self._workers = writer, dividing, passing = [ThreadPoolExecutor(1) for _ in range(3)]
        self._coordinator = Coordinator(JobStore(files, writer), dividing, passing)

        self._profiles = Inbox(self, String, PROFILES, kept(QUEUE))
        self._heartbeats = Inbox(self, String, HEARTBEATS, fresh(QUEUE))
        self._orders: dict[str, Publisher] = {}
        self._outputs = FleetOutputs(self, self._coordinator)
        self._commands = FleetCommands(
            self, self._coordinator, self._outputs, dividing, self._outputs.publish_changes
        )
        self.at_rate(RATE, self._tick)
        self.add_chore(self._outputs.repeat)
        self._robots_to_start = options.start_with_robots
        if self._robots_to_start:
            self.at_rate(1.0, self._start_by_itself, MutuallyExclusiveCallbackGroup())
        self._outputs.publish_changes()

    def _tick(self) -> None:
        coordinator = self._coordinator
        for profile in decoded(self, self._profiles, Profile):
            self.log_errors_of(partial(self._hear_profile, profile))
        for heartbeat in decoded(self, self._heartbeats, Heartbeat):
            self.log_errors_of(partial(self._answer, heartbeat))
        coordinator.tick(self.seconds())
        self._outputs.publish_changes()

    def _hear_profile(self, profile: Profile) -> None:
        Request.from_json(profile.request)  # one that can't be read must not get into the roster
        self._coordinator.hear_profile(profile)

    def _answer(self, heartbeat: Heartbeat) -> None:
        """Two coordinators would grant the same floor twice, so then neither answers."""
        if self._outputs.has_rival:
            return
        name = heartbeat.name
        if name not in self._orders:
            self._orders[name] = self.create_publisher(String, orders_of(name), fresh(QUEUE))
        self._orders[name].publish(String(data=to_json(self._coordinator.hear(heartbeat))))

    async def _start_by_itself(self) -> None:
        """Once, unless another job has come first."""
        coordinator = self._coordinator
        has_robots = 0 < self._robots_to_start <= len(coordinator.robots)
        if has_robots and coordinator.is_ready and coordinator.state is State.IDLE:
            self._robots_to_start = 0
            try:
                await self._commands.start()
            except PlanningError as error:
                self.get_logger().error(f"cannot start: {error}")

    def close(self) -> None:
        self._coordinator.close()
        for worker in self._workers:
            worker.shutdown()
        self._outputs.close()


def main() -> int:
    return run(FleetNode)
