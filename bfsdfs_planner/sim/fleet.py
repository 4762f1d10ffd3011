"""Several simulated robots and their coordinator, wired as real ones are, but in one loop."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ..fleet.codec import from_json, to_json
from ..fleet.coordinator import Coordinator
from ..fleet.member import Member
from ..fleet.messages import Heartbeat, Order, Profile
from ..mission.progress.files import ProgressFiles
from ..mission.progress.job_store import JobStore
from ..planning.request import Request
from .trial import TICK, UNDER_WAY, Trial
from .wiring import MESSAGE_DELAY, AtOnce

TICKS_A_TURN = 4  # of the robots, to one of the coordinator
LONGEST_WARM_UP = 30.0  # seconds


class Network:
    """Carries the fleet's messages as the nodes do, as text. Each is late, and may be lost."""

    def __init__(self, seed: int) -> None:
        self.loss = 0.0  # the share of heartbeats and orders
        self.delay = (MESSAGE_DELAY, MESSAGE_DELAY)  # the least and the most seconds
        self.cut_off: set[str] = set()  # the robots that have no link to the coordinator
        self.bytes: Counter[str] = Counter()  # of heartbeats and orders, for each robot
        self.now = 0.0
        self._random = np.random.default_rng(seed)
        self._on_the_way: list[tuple[float, int, Callable[[], None]]] = []
        self._numbers = itertools.count()

    def send(self, name: str, text: str, arrive: Callable[[str], None]) -> None:
        self.bytes[name] += len(text)
        if name not in self.cut_off and self._random.random() >= self.loss:
            due = self.now + self._random.uniform(*self.delay)
            heapq.heappush(self._on_the_way, (due, next(self._numbers), lambda: arrive(text)))

    def deliver(self, now: float) -> None:
        self.now = now
        while self._on_the_way and self._on_the_way[0][0] <= now + 1e-9:
            heapq.heappop(self._on_the_way)[2]()


class _Port:
    """One robot's link. Its profile is on a latched topic, so that gets through in the end."""

    def __init__(self, fleet: "FleetTrial", name: str, request: Request, trial: Trial) -> None:
        self.member = Member(name, trial.mission, self)
        self.member.request = request
        self._fleet, self._profile = fleet, ""
        self._told: Coordinator | None = None  # that has the profile

    def send_profile(self, profile: Profile) -> None:
        self._profile, self._told = to_json(profile), None

    def send_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._fleet.network.send(self.member.name, to_json(heartbeat), self._to_coordinator)

    def _to_coordinator(self, text: str) -> None:
        if not (coordinator := self._fleet.coordinator):
            return
        if self._told is not coordinator:
            self._told = coordinator
            coordinator.hear_profile(from_json(self._profile, Profile))
        order = coordinator.hear(from_json(text, Heartbeat))
        self._fleet.network.send(self.member.name, to_json(order), self._to_robot)

    def _to_robot(self, text: str) -> None:
        if self in self._fleet.ports:
            self.member.hear(from_json(text, Order))


class FleetTrial:
    """The trials' robots share one environment. Each robot's request is its planner's.

    The coordinator and each robot's processes can be killed and restarted.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        requests: Sequence[Request],
        files: ProgressFiles | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.trials, self._requests, self._files = list(trials), list(requests), files
        self.names = list(names) or [f"r{number + 1}" for number in range(len(trials))]
        self.environment = trials[0].robot.environment
        self.network = Network(trials[0].robot.options.seed)
        self.ports: list[_Port | None] = [self._connect(index) for index in range(len(trials))]
        self.coordinator: Coordinator | None = None
        self._ticks = 0
        for trial in trials:  # so that all tracks begin at the same time
            del trial.track[:], trial.tool[:], trial.tool_works[:]
        coordinator = self.start_coordinator()
        self.run(LONGEST_WARM_UP, until=lambda: coordinator.is_ready)

    @property
    def time(self) -> float:
        return self.environment.time

    @property
    def collisions(self) -> int:
        return sum(trial.robot.collisions for trial in self.trials)

    @property
    def is_under_way(self) -> bool:
        """Whether the fleet has a job, or any robot that is alive has."""
        missions = (self.trials[index].mission for index, port in enumerate(self.ports) if port)
        is_running = self.coordinator is not None and self.coordinator.state in UNDER_WAY
        return is_running or any(mission.state in UNDER_WAY for mission in missions)

    def start_coordinator(self) -> Coordinator:
        self.coordinator = Coordinator(JobStore(self._files, AtOnce()), AtOnce(), AtOnce())
        self.coordinator.tick(self.time)
        return self.coordinator

    def kill_coordinator(self) -> None:
        self.coordinator = None
        if self._files:
            self._files.release()

    def kill(self, index: int) -> None:
        self.trials[index].kill()
        self.ports[index] = None

    def restart(self, index: int) -> None:
        self.trials[index].start_processes()
        self.ports[index] = self._connect(index)

    def step(self) -> None:
        self.network.deliver(self.time)
        for trial, port in zip(self.trials, self.ports, strict=True):
            trial.tick()
            if port:
                port.member.tick()
        self._ticks += 1
        if self.coordinator and self._ticks % TICKS_A_TURN == 0:
            self.coordinator.tick(self.time)
        self.environment.advance(TICK)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        end = self.time + seconds
        while self.time < end and not until():
            self.step()

    def finish(self, seconds: float = 1e6) -> None:
        self.run(seconds, until=lambda: not self.is_under_way)

    def _connect(self, index: int) -> _Port:
        return _Port(self, self.names[index], self._requests[index], self.trials[index])
