"""The steady time by which a mission waits, gives up and counts its seconds."""

LONGEST_STEP = 0.5  # seconds between two ticks; the rest of a longer step is a jump of the clock


class MissionClock:
    """Follows the robot's clock, which may be simulated, but leaves out its jumps.

    A clock jumps when NTP sets it, when the computer wakes, or when a simulation is reset.
    Measure every duration by `now`.
    """

    def __init__(self) -> None:
        self._reading = 0.0  # of the robot's clock
        self.now = 0.0
        self.step = 0.0  # by which `now` advanced at the last tick
        self._jumped = 0.0  # the sum of all jumps

    def tick(self, reading: float) -> None:
        change = reading - self._reading
        self.step = min(max(change, 0.0), LONGEST_STEP)
        self._jumped += change - self.step
        self._reading, self.now = reading, reading - self._jumped
