"""What the simulated robot and its world are like."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InvalidSetting
from ..settings import Settings, shared
from ..support.options import Options, check_point, option
from .dock import DOCK_DEPTH
from .environment import KINDS, Thing, things_in
from .faults import FAULT_NAMES, Faults
from .scanner import SCANNERS


@dataclass(frozen=True)
class SimulatorOptions(Options):
    robot_radius: float = shared("robot_radius")
    footprint: str = shared("footprint")
    turning_radius: float = shared("turning_radius")
    tool_offset_x: float = shared("tool_offset_x")
    tool_offset_y: float = shared("tool_offset_y")
    tool_width: float = shared("tool_width")
    sensing_range: float = shared("sensing_range")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")
    acceleration_limit: float = option(1.0, "In m/s²", (0.01, 100))
    turn_acceleration_limit: float = option(2.0, "In rad/s²", (0.01, 100))
    velocity_noise: float = option(0.05, "The standard deviation of the speeds, as a share", (0, 1))
    pose_noise: float = option(0.01, "The same of the reported pose, in metres and radians", (0, 1))
    scan_noise: float = option(0.01, "The same of each range, in metres", (0, 1))
    delay: float = option(0.1, "Seconds from a command to its effect", (0, 5))
    scanner: str = option("ideal", "The model of the scanner", choices=(*SCANNERS, "none"))
    scan_range: float = option(8.0, "How far the scanner sees, at most", (0.1, 1000))
    contact_sensors: bool = option(False, "Whether it has a bumper and cliff sensors in front")
    battery_life: float = option(
        0.0, "Seconds of driving on a full charge. 0 means no battery", (0, 10**6)
    )
    dock: tuple[float, ...] = option((), "[x, y, yaw] at which the robot is charged")
    docks_itself: bool = option(
        False, f"The charger is {DOCK_DEPTH} m ahead of `dock`, and the base drives on and off it"
    )
    faults: str = option("none", f"Set apart by commas: {FAULT_NAMES}")
    seed: int = option(0, "For the noise", (0, 2**31 - 1))
    start: tuple[float, ...] = option((), "[x, y, yaw]; by default the roomiest place on the map")
    target: tuple[float, ...] = option((), "[x, y] of the fire")
    obstacles: tuple[float, ...] = option((), "Boxes that the map lacks: [x0, y0, x1, y1, ...]")
    things: str = option(
        "", f"Other boxes, as in `low 2 1 2.3 1.4, gone 0 0 1 1`. The kinds are {', '.join(KINDS)}"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_point("start", self.start)
        check_point("target", self.target)
        if len(self.dock) not in (0, 3):
            raise InvalidSetting(f"dock must be [x, y, yaw] or [] for none, not {list(self.dock)}")
        Faults.named(self.faults)
        things_in(self.things)
        if len(self.obstacles) % 4:
            raise InvalidSetting("obstacles must hold four numbers for each box: x0, y0, x1, y1")

    @classmethod
    def of(cls, settings: Settings, **others: Any) -> "SimulatorOptions":
        """For the robot that the planner's settings describe."""
        names = cls.declared().keys() & Settings.declared().keys()
        return cls(**{name: getattr(settings, name) for name in names} | others)

    @property
    def boxes(self) -> np.ndarray:
        """[n, 2, 2]: each box's low and high corner."""
        return np.sort(np.reshape(self.obstacles, (-1, 2, 2)), axis=1)

    @property
    def all_things(self) -> list[Thing]:
        """The obstacles and the other things."""
        return [Thing("box", box) for box in self.boxes] + things_in(self.things)

    @property
    def has_detector(self) -> bool:
        return bool(self.target or self.sensing_range)
