"""The parameters that only the nodes have. It needs no ROS, so the docs can be made from it."""

from dataclasses import dataclass

from ..maps.bundled import NAMES
from ..support.options import Options, check_point, option


@dataclass(frozen=True)
class LifecycleOptions(Options):
    managed: bool = option(False, "True leaves the node unconfigured, for a lifecycle manager")


@dataclass(frozen=True)
class BaseFrame(Options):
    base_frame: str = option("base_link", "The robot's frame")
    odom_frame: str = option("odom", "The frame of the robot's odometry")


@dataclass(frozen=True)
class PlannerOptions(BaseFrame):
    start: tuple[float, ...] = option((), "[x, y] to plan from, if TF and initialpose give none")
    goal: tuple[float, ...] = option((), "[x, y] or [x, y, yaw]; a later goal_pose replaces it")
    show_explored: bool = option(False, "Mark the nodes that the search expanded")
    replay_rate: float = option(0.0, "Replay the expansion at this many nodes a second", (0, 1e9))
    rewind: bool = option(
        False,
        "For a simulated robot: setting any parameter but goal first puts it back, through "
        "initialpose, where its trip began",
    )
    time_limit: float = option(5.0, "Seconds after which a Nav2 action times out", (0.001, 3600))
    navigation_map: str = option("", "The topic that Nav2 actions plan on, if it is not `map`")
    navigation_map_type: str = option(
        "costmap", "The map_type of navigation_map", choices=("occupancy", "costmap")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_point("start", self.start)
        check_point("goal", self.goal)


@dataclass(frozen=True)
class MockMapOptions(Options):
    map: str = option("house", f"A map file, or one of {', '.join(NAMES)}")
    map_frame: str = option("map", "The map's frame")
    period: float = option(
        0.0, "Seconds between repeats, sent volatile; 0 latches it once", (0, 3600)
    )


@dataclass(frozen=True)
class RobotOptions(BaseFrame):
    stamped_cmd_vel: bool = option(False, "Whether cmd_vel is a TwistStamped or a Twist")


@dataclass(frozen=True)
class ClockOptions(Options):
    speed: float = option(
        0.0, "Publish /clock at this many times real time; 0 uses real time", (0, 100)
    )


@dataclass(frozen=True)
class MappingOptions(Options):
    slam: bool = option(
        False, "Take the world from `true_map`, and publish on `map` only what has been scanned"
    )


@dataclass(frozen=True)
class WiringOptions(BaseFrame):
    driver: str = option("follower", "What drives the robot", choices=("follower", "nav2"))
    controller_id: str = option("Coverage", "Nav2's controller for the pieces")
    goal_checker_id: str = option("coverage_goal_checker", "Nav2's goal checker for the pieces")
    progress_file: str = option(
        "auto", "Where progress is saved; auto is under ROS_HOME, none is nowhere"
    )
    autostart: bool = option(
        False, "Each new plan of the planner takes over the robot at once, also while it drives"
    )
