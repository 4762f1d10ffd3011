"""Where the robot is, and where it will be when a command sent now takes effect."""

import math
from collections import deque

from ..model.geometry import Pose, wrap
from .drive import Velocity, moved

SMOOTHING = 0.25  # seconds over which noise in the measured pose is averaged out
JUMP = 0.15  # metres or radians; a larger surprise is a relocation, and is believed at once


class PoseEstimate:
    """Dead reckoning from the commands sent, pulled toward each measured pose."""

    def __init__(self) -> None:
        self.pose: Pose | None = None
        self._time = -math.inf
        self._commands: deque[tuple[float, Velocity]] = deque()  # by when they take effect

    def measure(self, measured: Pose, now: float) -> None:
        elapsed = now - self._time
        if self.pose is None or not 0 <= elapsed < 1:
            self._commands.clear()
            self.pose, self._time = measured, now
            return
        x, y, yaw = self.at(now)
        dx, dy, turn = measured[0] - x, measured[1] - y, wrap(measured[2] - yaw)
        gain = (
            1 if max(math.hypot(dx, dy), abs(turn)) > JUMP else 1 - math.exp(-elapsed / SMOOTHING)
        )
        self.pose, self._time = (x + gain * dx, y + gain * dy, wrap(yaw + gain * turn)), now
        while len(self._commands) > 1 and self._commands[1][0] <= now:
            self._commands.popleft()

    def expect(self, velocity: Velocity, since: float) -> None:
        if since - self._time < 10:
            self._commands.append((since, velocity))

    def at(self, time: float) -> Pose:
        assert self.pose is not None
        pose, ends = self.pose, [since for since, _ in self._commands][1:] + [time]
        for (since, velocity), until in zip(self._commands, ends, strict=False):
            pose = moved(pose, velocity, max(min(until, time) - max(since, self._time), 0))
        return pose
