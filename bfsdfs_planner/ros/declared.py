"""Each node's parameters, and the check of a file of them. It needs no ROS, for the docs' sake."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from ..control.follower import FollowerOptions, RobotSettings
from ..errors import InvalidSetting
from ..maps.bundled import NAMES
from ..mission.options import MissionOptions
from ..settings import Settings
from ..sim.options import SimulatorOptions
from ..support.limits import MAX_ROBOTS
from ..support.options import Options, check_point, option
from ..support.parameter_file import PLANNER_NODE, Section, read_sections
from .options import BaseFrame, LifecycleOptions, RobotOptions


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
    datum: tuple[float, ...] = option((), "For GeoJSON: the [latitude, longitude] of the origin")
    period: float = option(
        0.0, "Seconds between repeats, sent volatile; 0 latches it once", (0, 3600)
    )


@dataclass(frozen=True)
class ClockOptions(Options):
    speed: float = option(
        0.0, "Publish /clock at up to this many times real time; 0 uses real time", (0, 100)
    )


@dataclass(frozen=True)
class SeveralRobots(Options):
    starts: tuple[float, ...] = option(
        (), "[x, y, yaw, x, y, yaw, ...] for several robots, with topics under r1, r2 and so on"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.starts) % 3:
            raise InvalidSetting("starts must hold three numbers for each robot: x, y, yaw")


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
    use_scan: bool = option(True, "As the follower's, for when Nav2 drives")
    docking: str = option(
        "auto",
        "Whose actions dock the robot. auto takes those that are served; none stands at the pose",
        choices=("auto", "create3", "nav2", "none"),
    )
    dock_id: str = option(
        "", "The dock in Nav2's database. Without one, it is taken to be 0.7 m ahead of `dock`"
    )
    progress_file: str = option(
        "auto", "Where progress is saved; auto is under ROS_HOME, none is nowhere"
    )
    autostart: bool = option(
        False, "Each new plan of the planner takes over the robot at once, also while it drives"
    )
    fleet: bool = option(
        False,
        "Share the floor with other robots, and take work from `/fleet`. It needs a namespace",
    )


@dataclass(frozen=True)
class FleetOptions(Options):
    progress_file: str = option(
        "auto", "Where progress is saved; auto is under ROS_HOME, none is nowhere"
    )
    start_with_robots: int = option(
        0,
        "Start a job as soon as this many robots answer, as the demo does; 0 waits for `~/start`",
        (0, MAX_ROBOTS),
    )


def robot_name(namespace: str) -> str:
    """In a fleet, a robot is called as its namespace is."""
    name = namespace.strip("/")
    if name in ("", "fleet"):
        raise InvalidSetting(
            "in a fleet each robot needs a namespace of its own, which is its name; "
            "add one such as namespace:=r1"
        )
    return name


NODES: dict[str, tuple[type[Options], ...]] = {
    PLANNER_NODE: (Settings, PlannerOptions, LifecycleOptions),
    "mission": (MissionOptions, WiringOptions, LifecycleOptions),
    "path_follower": (FollowerOptions, RobotSettings, RobotOptions, LifecycleOptions),
    "robot_simulator": (
        SimulatorOptions,
        SeveralRobots,
        ClockOptions,
        MappingOptions,
        RobotOptions,
    ),
    "mock_map_publisher": (MockMapOptions,),
    "fleet": (FleetOptions,),
}
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
MISSPELT = 0.9  # how alike two names are that differ by a slip of the finger


def takes(node: str, name: str) -> bool:
    """Whether a node has a parameter. The view's nodes are given all, and pick their own."""
    if node not in NODES or name.startswith(ROS_PARAMETERS):
        return True
    return any(name in group.declared() for group in NODES[node])


def checked_sections(
    file: str, node: str, namespace: str, warn: Callable[[str], object]
) -> list[Section]:
    """The sections of a parameter file that are for a node. None of it is ignored in silence."""
    sections = read_sections(file)
    if not any(section.is_for(name, namespace) for section in sections for name in (node, *NODES)):
        keys = ", ".join(section.key for section in sections)
        raise InvalidSetting(
            f"{file} has parameters for {keys}, but none for our nodes in the namespace "
            f"/{namespace.strip('/')}; put them under /**"
        )
    own = [section for section in sections if section.is_for(node, namespace)]
    for section in own:
        _check_names(file, section, node, warn)
    return own


def _check_names(file: str, section: Section, node: str, warn: Callable[[str], object]) -> None:
    """A wildcard's section may also be meant for other packages' nodes."""
    is_shared = section.key.endswith("*")
    takers = {name: each for each in NODES for group in NODES[each] for name in group.declared()}
    for name in section.values:
        if takes(node, name) or (is_shared and name in takers):
            continue
        if name in takers:
            raise InvalidSetting(f"{file}: {node} has no parameter {name}; put it under /**")
        if meant := get_close_matches(name, [*takers, *ROS_PARAMETERS], 1, MISSPELT):
            raise InvalidSetting(f"{file}: there is no parameter {name}; did you mean {meant[0]}?")
        if not is_shared:
            raise InvalidSetting(f"{file}: {node} has no parameter {name}")
        if node == PLANNER_NODE:  # once is enough
            warn(f"{file}: none of our nodes has a parameter {name}")
