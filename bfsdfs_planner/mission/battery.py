"""The charge that is left, worked out from what real batteries report."""

import math
from collections import deque

MAX_SHARE = 1.5  # a reading above this is in per cent, as a TurtleBot 3 gives it
SAG_TIME = 10.0  # seconds that a lower reading must last; readings dip while a motor works hard
SILENT_AFTER = 60.0  # seconds without a reading
EMPTY_VOLTAGE = 0.85  # a guess at it, as a share of the highest voltage seen at work
DEFAULT_DRAIN = 1 / 3600  # of a full charge in each second of work, until that has been measured
MIN_MEASURING_TIME = 20.0  # seconds over which the drain is measured


class Battery:
    """Call `read` with each message, and `tick` at a steady rate. Charges are shares of a full one.

    It is neither low nor charged until there is a reading.
    """

    def __init__(self) -> None:
        self.level: float | None = None  # the highest reading of the last few seconds
        self.resolution: float | None = None  # the smallest change that the level has made
        self.drain = DEFAULT_DRAIN
        self.is_full = self.is_silent = False
        self.is_charging: bool | None = None  # None if the battery does not say
        self.has_said_charging = False
        self._message: tuple[float, float] | None = None  # since the last tick: share and volts
        self._full_scale, self._has_shares, self._highest_voltage = 1.0, False, 0.0
        self._reading: float | None = None
        self._read_at = 0.0
        self._earlier: deque[tuple[float, float]] = deque()  # readings, and when each was replaced
        self._worked_at_level = 0.0  # seconds
        self._worked = 0.0  # seconds since the robot last rested
        self._lowest = math.inf  # level in that time
        self._first_fall: tuple[float, float] | None = None  # when, and to which level

    def read(
        self,
        percentage: float,
        is_full: bool = False,
        voltage: float = math.nan,
        is_charging: bool | None = None,
    ) -> None:
        """Take a BatteryState. A driver that measures no `percentage` gives NaN, or only 0."""
        if MAX_SHARE < percentage < math.inf:
            self._full_scale = 100.0
        is_true_zero = percentage == 0 and is_charging is not None and not voltage > 0
        self._has_shares |= 0 < percentage < math.inf or is_true_zero
        self._message = (percentage / self._full_scale, voltage)
        self.is_full, self.is_charging = is_full, is_charging
        self.has_said_charging |= bool(is_charging)

    def tick(self, now: float, step: float, is_working: bool, voltages: tuple[float, ...]) -> None:
        """`voltages` are those of an empty and of a full battery, if the user has given them."""
        reading = self._new_reading(is_working, voltages)
        if reading is not None:
            if self._reading is not None:
                self._earlier.append((self._reading, now))
            self._reading, self._read_at = reading, now
        while self._earlier and now - self._earlier[0][1] >= SAG_TIME:
            self._earlier.popleft()
        if self._reading is None:
            return
        self.is_silent = now - self._read_at > SILENT_AFTER
        if self.is_silent:
            self.is_full, self.is_charging = False, None
        level = max([self._reading, *(earlier for earlier, _ in self._earlier)])
        self._set_level(level, step if is_working else 0.0)
        self._measure_drain(level, step, is_working)

    @property
    def charge(self) -> float | None:
        """The level, less what has been used since it last changed.

        That matters for a battery that reports in coarse steps, or has fallen silent.
        """
        if self.is_full:
            return 1.0
        if self.level is None:
            return None
        used = self.drain * self._worked_at_level
        return self.level - (used if self.is_silent else min(used, self.resolution or 0.0))

    def is_below(self, limit: float) -> bool:
        return self.charge is not None and self.charge < limit

    def has_reached(self, limit: float) -> bool:
        return self.charge is not None and self.charge >= limit - 1e-6

    def _new_reading(self, is_working: bool, voltages: tuple[float, ...]) -> float | None:
        if self._message is None:
            return None
        (share, voltage), self._message = self._message, None
        has_voltage = 0 < voltage < math.inf
        if self._has_shares and not (voltages and has_voltage):
            return min(share, 1.0) if 0 <= share < math.inf else None
        if not has_voltage:
            return None
        if is_working:  # on a charger, the voltage is higher than any that the battery holds
            self._highest_voltage = max(self._highest_voltage, voltage)
        empty, full = voltages or (EMPTY_VOLTAGE * self._highest_voltage, self._highest_voltage)
        return min(max((voltage - empty) / (full - empty), 0.0), 1.0) if full else None

    def _set_level(self, level: float, worked: float) -> None:
        if self.level is not None and level != self.level:
            self.resolution = min(abs(level - self.level), self.resolution or 1.0)
        if level != self.level or self.is_full:
            self._worked_at_level = 0.0
        self.level = level
        self._worked_at_level += worked

    def _measure_drain(self, level: float, step: float, is_working: bool) -> None:
        """From one fall of the level to a later one, and so leaving out the sag at setting off."""
        if not is_working:
            self._worked, self._lowest, self._first_fall = 0.0, math.inf, None
            return
        self._worked += step
        has_fallen, self._lowest = level < self._lowest, min(level, self._lowest)
        if has_fallen and self._worked > 2 * SAG_TIME:
            began, first_level = self._first_fall = self._first_fall or (self._worked, level)
            if self._worked - began >= MIN_MEASURING_TIME:
                self.drain = (first_level - level) / (self._worked - began)
