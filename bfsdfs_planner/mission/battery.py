"""When to go home to charge, and when to go on."""

import math

LOW_CHARGE_DELAY = (
    2.0  # seconds for which the charge must read low; it dips whenever a motor starts
)
MAX_SHARE = 1.5  # a reading above this is in per cent, as a TurtleBot 3 gives it


class Battery:
    """It is neither low nor charged until there is a reading."""

    def __init__(self) -> None:
        self.share: float | None = None  # of a full charge
        self._is_full = False
        self._full_scale = 1.0
        self._low_since = math.inf

    def read(self, percentage: float, is_full: bool = False) -> None:
        """Take a BatteryState's `percentage`. A driver that measures none gives NaN, or only 0."""
        if percentage > MAX_SHARE:
            self._full_scale = 100.0
        if 0 < percentage < math.inf or (percentage == 0 and self.share is not None):
            self.share = percentage / self._full_scale
        self._is_full = is_full

    def is_low(self, now: float, limit: float) -> bool:
        """Call at every tick."""
        if self._is_full or self.share is None or self.share >= limit:
            self._low_since = math.inf
            return False
        self._low_since = min(self._low_since, now)
        return now - self._low_since >= LOW_CHARGE_DELAY

    def is_charged(self, limit: float) -> bool:
        return self._is_full or (self.share is not None and self.share >= limit - 1e-6)
