"""The link between a mission and its follower, which are separate processes on a robot.

The nodes carry its messages on topics, and a `Trial` in a queue. Any may be late or lost.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..settings import Settings
from ..support.reasons import Reason
from .drive import Drive, DriveReport, Hindrance, Velocity
from .follower import Follower, RobotSettings
from .robot_state import RobotState

ANSWER_WITHIN = 1.0  # seconds; then the follower counts as gone, and the path is sent again
REPEATED_STOPS = 20  # commands of zero after a path ends; then cmd_vel is left to others
ABSENT = RobotState(Hindrance.NO_FOLLOWER)


class Port(Protocol):
    """Carries the mission's messages to the follower."""

    def send_robot(self, robot: RobotSettings) -> None: ...  # kept for a follower that starts later
    def send_path(self, number: int, poses: np.ndarray) -> None: ...
    def send_drive(self, may_drive: bool) -> None: ...


class FollowerClient:
    """The mission's end, which is its `Driver`. Call `keep_up` ten times a second."""

    follows_curves = True

    def __init__(self, port: Port, clock: Callable[[], float]) -> None:
        self._port, self._clock = port, clock
        self._path: np.ndarray | None = None  # that the follower should be driving
        self._number, self._heard_at = 0, -math.inf
        self._report: DriveReport = (Drive.IDLE, None)
        self._state, self._state_heard_at = ABSENT, -math.inf

    def use(self, settings: Settings) -> None:
        values = {name: getattr(settings, name) for name in RobotSettings.declared()}
        self._port.send_robot(RobotSettings(**values))

    def drive(self, poses: np.ndarray) -> None:
        self._path = poses
        self._send(poses)
        self._port.send_drive(True)
        if self._report[0] is not Drive.WAITING:
            self._report = (Drive.DRIVING, None)
        self._heard_at = self._clock()

    def stop(self) -> None:
        if self._path is not None:
            self._port.send_drive(False)
            self._send(np.empty((0, 3)))
        self._path, self._report = None, (Drive.IDLE, None)

    def report(self) -> DriveReport:
        return self._report

    def robot_state(self, now: float) -> RobotState:
        return self._state if abs(now - self._state_heard_at) <= ANSWER_WITHIN else ABSENT

    def hear_state(self, state: RobotState) -> None:
        self._state, self._state_heard_at = state, self._clock()

    def hear_status(self, number: int, report: DriveReport) -> None:
        """A report on an earlier path is ignored."""
        if self._path is not None and number == self._number:
            self._report, self._heard_at = report, self._clock()

    def keep_up(self) -> None:
        """Say that the robot may still drive, and send again a path that got no answer."""
        if self._path is None:
            return
        self._port.send_drive(True)
        if abs(self._clock() - self._heard_at) > ANSWER_WITHIN:
            self._report = (Drive.WAITING, Hindrance.NO_FOLLOWER)
            self._heard_at = self._clock()
            self._port.send_path(self._number, self._path)

    def _send(self, poses: np.ndarray) -> None:
        """A path's number is its time in nanoseconds, so a restart does not repeat one."""
        self._number = max(self._number + 1, round(self._clock() * 1e9))
        self._port.send_path(self._number, poses)


class FollowerServer:
    """The follower's end. It drives only while the mission keeps saying that it may.

    After each `command`, send the mission the follower's report, with `path_number`, and its state.
    """

    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self.path_number = 0
        self._allowed_at, self._stops_left = -math.inf, 0

    @property
    def is_sending(self) -> bool:
        """Whether it sends velocities. If its process ends then, the base needs a stop."""
        return self._stops_left > 0

    def hear_path(self, number: int, poses: np.ndarray) -> None:
        self.path_number = number
        self.follower.drive(poses)

    def hear_drive(self, may_drive: bool, now: float) -> None:
        self._allowed_at = now if may_drive else -math.inf

    def command(
        self, now: float, forbidden: Reason | None = None, held: Reason | None = None
    ) -> Velocity | None:
        """The velocity to send; None leaves the base to others, such as a joystick.

        With a reason in `held` the robot is kept standing. With one in `forbidden` it is stopped,
        and then left alone.
        """
        follower = self.follower
        if not forbidden and abs(now - self._allowed_at) > follower.options.sensor_timeout:
            forbidden = Hindrance.NOT_TOLD_TO_DRIVE
        velocity = follower.command(now, forbidden or held)
        has_ended = follower.report()[0] in (Drive.IDLE, Drive.ARRIVED, Drive.FAILED)
        if forbidden or has_ended:
            self._stops_left = max(self._stops_left - 1, 0)
        else:
            self._stops_left = REPEATED_STOPS
        return velocity if self.is_sending else None
