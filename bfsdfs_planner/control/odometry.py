"""Where the wheels say that the robot has been, and where it is about to be."""

import math
from collections import deque

from ..model.geometry import Pose, wrap
from .drive import Velocity, moved
from .poses import differ

MEMORY = 3.0  # seconds of poses that are kept
MAX_EXTRAPOLATED = 0.2  # seconds past the newest pose
JUMP = 0.3  # metres or radians beyond what the fastest driving explains
FASTEST = 3.0  # m/s or rad/s
SMOOTHING = 0.25  # seconds over which noise in the measured pose is averaged out
RELOCATION = 0.15  # metres or radians; a larger surprise is a relocation, and is believed at once
TRAIL_STEP, TRAIL_POSES = 0.02, 200  # metres or radians between the poses of the trail; how many


class Odometry:
    """Recent poses in the odom frame, in which the robot moves smoothly but drifts."""

    def __init__(self) -> None:
        self.pose: Pose | None = None  # the newest
        self.time = self.jumped_at = -math.inf
        self.distance = self.rotation = 0.0  # all that the robot has driven and turned
        self._trail: deque[tuple[float, Pose]] = deque(maxlen=TRAIL_POSES)
        self._rows: deque[tuple[float, float, float, float]] = deque()  # yaw is unwrapped

    def add(self, pose: Pose, time: float) -> bool:
        """Returns whether the pose follows on from the last, rather than from a reset."""
        elapsed = time - self.time
        if elapsed == 0:
            return True
        allowed = JUMP + FASTEST * min(elapsed, MEMORY)
        follows_on = (
            self.pose is not None and elapsed > 0 and not differ(self.pose, pose, allowed, allowed)
        )
        if not follows_on:
            self.jumped_at = time if self.pose else -math.inf
            self._rows.clear()
            self._trail.clear()
        self._extend_trail(pose, time)
        yaw = pose[2]
        if self._rows:
            last_yaw = self._rows[-1][3]
            yaw = last_yaw + wrap(yaw - last_yaw)
        self._rows.append((time, pose[0], pose[1], yaw))
        while self._rows[0][0] < time - MEMORY:
            self._rows.popleft()
        self.pose, self.time = pose, time
        return follows_on

    @property
    def period(self) -> float:
        """The mean seconds between poses."""
        return (self.time - self._rows[0][0]) / max(len(self._rows) - 1, 1)

    def trail(self, since: float = -math.inf) -> list[Pose]:
        """Where the robot has been, up to its newest pose."""
        assert self.pose
        return [*(pose for time, pose in self._trail if time >= since), self.pose]

    def _extend_trail(self, pose: Pose, time: float) -> None:
        last = self._trail[-1][1] if self._trail else pose
        if not self._trail or differ(last, pose, TRAIL_STEP, TRAIL_STEP):
            self._trail.append((time, pose))
            self.distance += math.dist(last[:2], pose[:2])
            self.rotation += abs(wrap(pose[2] - last[2]))

    def at(self, time: float) -> Pose:
        """The pose at a time: between the two nearest, or a little beyond the newest."""
        rows = self._rows
        if len(rows) == 1 or time <= rows[0][0]:
            return rows[0][1:]
        index = len(rows) - 1
        while rows[index - 1][0] > time:
            index -= 1
        before, after = rows[index - 1], rows[index]
        share = (min(time, self.time + MAX_EXTRAPOLATED) - before[0]) / (after[0] - before[0])
        _, x, y, yaw = before
        return (
            x + share * (after[1] - x),
            y + share * (after[2] - y),
            yaw + share * (after[3] - yaw),
        )


class PosePredictor:
    """Where the robot will be when a command that is sent now takes effect.

    This is dead reckoning from the commands sent, pulled toward each measured pose.
    """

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
            1
            if max(math.hypot(dx, dy), abs(turn)) > RELOCATION
            else 1 - math.exp(-elapsed / SMOOTHING)
        )
        self.pose, self._time = (x + gain * dx, y + gain * dy, wrap(yaw + gain * turn)), now
        while len(self._commands) > 1 and self._commands[1][0] <= now:
            self._commands.popleft()

    def expect(self, velocity: Velocity, since: float) -> None:
        if since - self._time < 10:
            self._commands.append((since, velocity))

    def at(self, time: float) -> Pose:
        assert self.pose is not None
        pose, velocity, until = self.pose, (0.0, 0.0), self._time
        for since, next_velocity in self._commands:
            if since >= time:
                break
            if since > until:
                pose, until = moved(pose, velocity, since - until), since
            velocity = next_velocity
        return moved(pose, velocity, max(time - until, 0))
