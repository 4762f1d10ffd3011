"""How a mission behaves. What it does, and with which robot, is in the planner's settings."""

from dataclasses import dataclass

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
    save_period: float = option(3.0, "Seconds between saves of the progress", (0.1, 3600))
