"""The parameters that several nodes share. declared.py has the others."""

from dataclasses import dataclass

from ..errors import InvalidSetting
from ..support.options import Options, option


@dataclass(frozen=True)
class LifecycleOptions(Options):
    managed: bool = option(False, "True leaves the node unconfigured, for a lifecycle manager")


@dataclass(frozen=True)
class BaseFrame(Options):
    base_frame: str = option("base_link", "The robot's frame")
    odom_frame: str = option("odom", "The frame of the robot's odometry")


def _auto_or_bool(value: object) -> object:
    if value != "auto" and not isinstance(value, bool):
        raise InvalidSetting(f"stamped_cmd_vel must be auto, true or false, not {value!r}")
    return value


@dataclass(frozen=True)
class RobotOptions(BaseFrame):
    stamped_cmd_vel: bool | str = option(
        "auto",
        "Whether cmd_vel is a TwistStamped or a Twist. With auto, the follower sends the type that "
        "the base subscribes to, and the simulator takes a Twist",
        choices=("auto", "true", "false"),
        read=_auto_or_bool,
    )
