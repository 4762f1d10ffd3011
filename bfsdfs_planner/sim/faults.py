"""What real robots have and ideal ones lack."""

from dataclasses import dataclass
from typing import Any

from ..errors import InvalidSetting

MINUTE = 60.0  # seconds; a fault that comes and goes does so at the end of each


@dataclass(frozen=True)
class Faults:
    drift: float = 0.0  # the error of odometry, as a share of what the wheels turn
    wander: float = 0.0  # metres; the standard deviation of the localiser's slowly changing error
    bias: float = 0.0  # metres of steady error on top of that
    correction_period: float = 0.1  # seconds between the localiser's corrections
    jumped: float = 0.0  # seconds of each minute for which the localiser is far off
    people: int = 0
    stray_points: int = 0  # in each scan, as sunlight gives them
    scan_period: float = 0.1  # seconds
    sweep_time: float = 0.0  # seconds from a scan's first ray to its last
    blind: float = 0.0  # seconds of each minute for which no ray gives an echo

    @staticmethod
    def named(text: str) -> "Faults":
        """From a list such as "drift, people"."""
        names = text.replace(",", " ").lower().split()
        values: dict[str, Any] = {}
        for name in NAMED if "all" in names else names:
            if name not in NAMED and name != "none":
                raise InvalidSetting(
                    f"{name!r} is not a fault; choose from {', '.join(NAMED)}, all or none"
                )
            values |= NAMED.get(name, {})
        return Faults(**values)


NAMED: dict[str, dict[str, Any]] = {
    "drift": {"drift": 0.04, "wander": 0.09},
    "bias": {"bias": 0.07},
    "late_corrections": {"correction_period": 2.0},
    "pose_jumps": {"jumped": 2.0},
    "people": {"people": 2},
    "stray_points": {"stray_points": 15},
    "slow_scans": {"scan_period": 0.4, "sweep_time": 0.4},
    "blind": {"blind": 4.0},
}


def is_due(seconds_a_minute: float, time: float) -> bool:
    return time % MINUTE >= MINUTE - seconds_a_minute
