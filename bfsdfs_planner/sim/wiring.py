"""What stands in for threads, topics and actions in a `Trial`. All take simulated time."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import asdict
from typing import Any

import numpy as np

from ..control.drive import Drive, DriveReport
from ..control.follower import RobotSettings
from ..control.link import FollowerClient, FollowerServer
from ..mission.course import Course
from ..model.geometry import Point, wrap
from ..settings import Settings
from ..support.reasons import Quoted
from .dock import Dock, Manoeuvre
from .simulator import Simulator

Clock = Callable[[], float]

MESSAGE_DELAY = 0.05  # seconds
# Planning is charged by the turns of the path that it makes, and not by the computer's clock, so
# that a seed gives the same run everywhere. benchmarks/driving.py compares the two.
SECONDS_A_QUESTION = 0.02
SECONDS_A_RADIAN = 0.001  # in new path, for a round robot
SECONDS_A_SHAPED_RADIAN = 0.008  # for any other


class AtOnce(Executor):
    """Does its work within `submit`."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future = self._new_future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:  # handed to the caller, as a thread pool does
            future.set_exception(error)
        return future

    def _new_future(self) -> "Future[Any]":
        return Future()


class _TimedFuture(Future[Any]):
    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self.done_at, self._clock = math.inf, clock

    def done(self) -> bool:
        return self._clock() >= self.done_at


class PlanningWorker(AtOnce):
    """An answer counts as done only once the time that it would have taken has passed."""

    def __init__(self, clock: Clock, is_round: bool) -> None:
        self.slowdown = 1.0  # for a slower computer
        self.seconds = 0.0  # that all its work has taken
        self._clock, self._busy_until = clock, -math.inf
        self._seconds_a_radian = SECONDS_A_RADIAN if is_round else SECONDS_A_SHAPED_RADIAN
        self._last_places = np.empty(0, dtype=complex)  # of the last course

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future = super().submit(fn, *args, **kwargs)
        assert isinstance(future, _TimedFuture)
        step = None if future.exception() else getattr(future.result(), "step", None)
        radians = self._new_turns(step) if isinstance(step, Course) else 0.0
        seconds = self.slowdown * (SECONDS_A_QUESTION + self._seconds_a_radian * radians)
        self.seconds += seconds
        future.done_at = self._busy_until = max(self._clock(), self._busy_until) + seconds
        return future

    def _new_future(self) -> "Future[Any]":
        return _TimedFuture(self._clock)

    def _new_turns(self, course: Course) -> float:
        """A detour keeps most of the last course, which costs next to nothing."""
        places = course.poses[:, 0] + 1j * course.poses[:, 1]
        is_new, self._last_places = ~np.isin(places, self._last_places), places
        turns = np.abs(wrap(np.diff(course.poses[:, 2])))
        return float(turns[is_new[1:]].sum())


class Topics:
    """Carries the link's messages, each a little late. An end that is None has been killed."""

    def __init__(self, clock: Clock, robot_clock: Clock) -> None:
        """`clock` is the simulation's, and `robot_clock` the one that the ends go by."""
        self.client: FollowerClient | None = None
        self.server: FollowerServer | None = None
        self.robot: RobotSettings | None = None  # the last that the follower was sent
        self._clock, self._robot_clock = clock, robot_clock
        self._on_the_way: deque[tuple[float, Callable[[], None]]] = deque()

    def deliver(self) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= self._clock() + 1e-9:
            self._on_the_way.popleft()[1]()

    def send_robot(self, robot: RobotSettings) -> None:
        self.robot = robot
        self._to_server(lambda server: server.follower.use(Settings(**asdict(robot))))

    def send_path(self, number: int, poses: np.ndarray) -> None:
        self._to_server(lambda server: server.hear_path(number, poses))

    def send_drive(self, may_drive: bool) -> None:
        self._to_server(lambda server: server.hear_drive(may_drive, self._robot_clock()))

    def send_status(self, server: FollowerServer) -> None:
        follower, number = server.follower, server.path_number
        state, report = follower.robot_state(self._robot_clock()), follower.report()

        def hear() -> None:
            if self.client:
                self.client.hear_state(state)
                self.client.hear_status(number, report)

        self._send(hear)

    def _to_server(self, hear: Callable[[FollowerServer], None]) -> None:
        def arrive() -> None:
            if self.server:
                hear(self.server)

        self._send(arrive)

    def _send(self, arrive: Callable[[], None]) -> None:
        self._on_the_way.append((self._clock() + MESSAGE_DELAY, arrive))


class DockingActions:
    """The mission's `Docker`, for a base that docks itself as a Create 3 does."""

    is_served = True

    def __init__(self, robot: Simulator, dock: Dock) -> None:
        self._robot, self._dock = robot, dock

    @property
    def is_docked(self) -> bool:
        return self._dock.is_charging

    def dock(self, pose: Point) -> None:
        self._dock.begin(Manoeuvre.DOCKING, self._robot.pose)

    def undock(self) -> None:
        self._dock.begin(Manoeuvre.UNDOCKING, self._robot.pose)

    def cancel(self) -> None:
        self._dock.begin(Manoeuvre.NONE, self._robot.pose)

    def report(self) -> DriveReport:
        if self._dock.manoeuvre is not Manoeuvre.NONE:
            return Drive.DRIVING, None
        if self._dock.has_succeeded:
            return Drive.ARRIVED, None
        return Drive.FAILED, Quoted("the base has given up")
