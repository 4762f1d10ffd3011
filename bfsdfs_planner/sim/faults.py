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
    scanner: str = "sound"  # or dead, frozen, or half_dead, with no echo from the front half
    fix_gap: float = 0.0  # seconds of each minute for which the localiser gives no pose
    wheels_spin: bool = False  # against what stops the robot, so that odometry runs on
    failed_dockings: int = 0  # attempts that miss the charger's contacts, before each good one

    @staticmethod
    def named(text: str) -> "Faults":
        """From a list such as "drift, people"."""
        known: dict[str, dict[str, Any]] = NAMED | BY_NAME_ONLY | {"none": {}}
        values: dict[str, Any] = {}
        for word in text.replace(",", " ").lower().split():
            for name in NAMED if word == "all" else [word]:
                if name not in known:
                    raise InvalidSetting(f"{name!r} is not a fault; choose from {FAULT_NAMES}")
                values |= known[name]
        return Faults(**values)


# What any robot has to put up with. These are "all".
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
# Breakdowns, and the faults of equipment that not every robot has.
BY_NAME_ONLY: dict[str, dict[str, Any]] = {
    "dead_scanner": {"scanner": "dead"},
    "frozen_scanner": {"scanner": "frozen"},
    "half_dead_scanner": {"scanner": "half_dead"},
    "fix_gaps": {"fix_gap": 15.0, "drift": 0.04},  # as an RTK receiver has under trees
    "wheel_spin": {"wheels_spin": True},
    "failed_docking": {"failed_dockings": 1},
}
FAULT_NAMES = f"{', '.join(NAMED)}, or all of those; {', '.join(BY_NAME_ONLY)}; or none"


def is_due(seconds_a_minute: float, time: float) -> bool:
    return time % MINUTE >= MINUTE - seconds_a_minute
