"""How a mission behaves. What it does, and with which robot, is in the planner's settings."""

from dataclasses import dataclass

from ..errors import InvalidSetting
from ..support.options import Options, option


@dataclass(frozen=True)
class MissionOptions(Options):
    on_found: str = option(
        "stop",
        "After a detection: stay, drive up to it, or go home",
        choices=("stop", "approach", "home"),
    )
    tool_delay: float = option(0.0, "Seconds from `tool_on` until the tool works", (0, 600))
    patience: float = option(
        3.0, "Seconds to wait for an obstacle to leave, before planning round it", (0, 3600)
    )
    blocked_timeout: float = option(
        120.0,
        "Seconds that an obstacle must have stood before what lies behind it is given up",
        (0, 86400),
    )
    stall_timeout: float = option(
        60.0, "Seconds of waiting for a pose, a scan or the driver before it fails", (1, 86400)
    )
    low_battery: float = option(
        0.15,
        "The share of a full charge below which the robot goes home, or sooner if the way there "
        "needs more. 0 means never",
        (0, 1),
    )
    charged_battery: float = option(0.9, "The share of a full charge at which it goes on", (0, 1))
    charge_timeout: float = option(
        1800.0, "Seconds without a rise, after which a charge has ended or has failed", (1, 1e7)
    )
    battery_voltages: tuple[float, ...] = option(
        (), "[empty, full] in volts, for a battery that reports no percentage"
    )
    save_period: float = option(3.0, "Seconds between saves of the progress", (0.1, 3600))

    @property
    def felt_time(self) -> float:
        """Seconds for which what the robot has felt is surely there. That allows one more try."""
        return self.blocked_timeout / 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.charged_battery <= self.low_battery:
            raise InvalidSetting(
                f"charged_battery ({self.charged_battery:g}) must be more than "
                f"low_battery ({self.low_battery:g})"
            )
        volts = self.battery_voltages
        if volts and not (len(volts) == 2 and 0 < volts[0] < volts[1]):
            raise InvalidSetting(f"battery_voltages must be [empty, full], not {list(volts)}")
