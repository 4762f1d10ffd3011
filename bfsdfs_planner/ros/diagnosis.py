"""Judges what `check_robot` has heard of a robot. It needs no ROS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from statistics import median

import numpy as np
from scipy import ndimage

from ..control.body import body_of
from ..control.drive import ClockMismatch, Hindrance
from ..control.follower import FollowerOptions
from ..control.scan import Scan
from ..errors import PlanningError
from ..model.geometry import XY, Pose
from ..planning.planner import Planner
from ..planning.request import World
from ..settings import Settings
from ..support.reasons import Reason

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
TYPES = {
    "map": "nav_msgs/msg/OccupancyGrid",
    "scan": "sensor_msgs/msg/LaserScan",
    "bumper": "std_msgs/msg/Bool",
    "cliff": "std_msgs/msg/Bool",
    "battery_state": "sensor_msgs/msg/BatteryState",
}
OUR_NODES = ("path_follower", "_bfsdfs_watchdog")
SLOWEST_SCANS = 1.0  # seconds
LEAST_REACH = 0.5  # the share of the floor where it fits, that a robot should be able to drive to
OVERHANG = 0.01  # metres by which a frame may lie outside the body


class Level(Enum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "PROBLEM"  # it would keep the robot from working


Finding = tuple[Level, str]


@dataclass(frozen=True)
class Endpoint:
    """A publisher or a subscription."""

    node: str
    type: str
    is_reliable: bool = True
    is_latched: bool = False


@dataclass
class Stream:
    """The stamps of one source's messages, and when each arrived by our clock."""

    stamps: list[float] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)

    def add(self, stamp: float, now: float) -> None:
        self.stamps.append(stamp)
        self.arrivals.append(now)

    @property
    def lag(self) -> float:
        return median(np.subtract(self.arrivals, self.stamps).tolist())

    @property
    def period(self) -> float:
        steps = np.diff(np.unique(self.stamps))
        return float(np.median(steps)) if len(steps) else np.inf


@dataclass
class Heard:
    """A few seconds of one robot, and the settings with which our nodes would drive it."""

    settings: Settings = field(default_factory=Settings)
    follower: FollowerOptions = field(default_factory=FollowerOptions)
    stamped_cmd_vel: bool | str = "auto"
    use_sim_time: bool = False
    has_create_msgs: bool = False

    names: dict[str, str] = field(default_factory=dict)  # of our topics, where not /name
    publishers: dict[str, list[Endpoint]] = field(default_factory=dict)
    subscribers: dict[str, list[Endpoint]] = field(default_factory=dict)
    clock: float = 0.0  # the last time on /clock

    base_frame: str = "base_link"
    odom_frame: str = "odom"
    parents: dict[str, set[str]] = field(default_factory=dict)  # of each frame in TF
    transforms: dict[str, Stream] = field(default_factory=dict)  # by child; not the static ones
    parts: dict[str, XY] = field(default_factory=dict)  # the frames that are fixed to the robot
    pose: Pose | None = None

    world: World | None = None
    map_problem: str = ""
    scans: Stream = field(default_factory=Stream)
    scan: Scan | None = None  # the last one, if it could be used
    scan_problem: str = ""
    trouble: Reason | None = None  # the verdict of the perception that the follower has too

    def topic(self, name: str) -> str:
        return self.names.get(name, f"/{name}")

    def publishers_of(self, name: str) -> list[Endpoint]:
        return self.publishers.get(self.topic(name), [])

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on."""
        chain = [frame]
        while (parents := self.parents.get(chain[-1])) and min(parents) not in chain:
            chain.append(min(parents))
        return chain

    @property
    def odometry(self) -> Stream | None:
        """The first transform above the base frame that changes."""
        chain = self.ancestors(self.base_frame)
        return next((self.transforms[each] for each in chain if each in self.transforms), None)


def diagnose(heard: Heard) -> list[tuple[str, Level, str]]:
    """Each subject with what was found. A subject that has no fault gets one line that says so."""
    if not (heard.publishers or heard.subscribers):
        advice = "start the robot's drivers, and use its ROS_DOMAIN_ID and RMW_IMPLEMENTATION"
        return [("network", Level.PROBLEM, f"no other node can be seen; {advice}")]
    checks: dict[str, Callable[[Heard], Iterator[Finding]]] = {
        "clock": _clock,
        "map": _map,
        "TF": _transforms,
        "scan": _scanner,
        "cmd_vel": _base,
        "sensors": _other_sensors,
        "size": _size,
    }
    found = []
    for subject, check in checks.items():
        findings = list(check(heard))
        faults = [finding for finding in findings if finding[0] is not Level.OK]
        found += [(subject, *finding) for finding in faults or findings]
    return found


def _clock(heard: Heard) -> Iterator[Finding]:
    if heard.use_sim_time and not heard.clock:
        yield Level.PROBLEM, "no time comes on /clock; start the simulator, or drop use_sim_time"
        return
    streams = {"odometry": heard.odometry, "scan": heard.scans if heard.follower.use_scan else None}
    for source, stream in streams.items():
        if not (stream and any(stream.stamps)):
            continue
        allowed = heard.follower.sensor_timeout + min(stream.period, SLOWEST_SCANS) * (
            source == "scan"
        )
        if abs(stream.lag) <= allowed:
            yield Level.OK, f"the {source}'s stamps agree with our clock to {abs(stream.lag):.2f} s"
        elif heard.clock and not heard.use_sim_time:
            yield Level.PROBLEM, "the robot runs on a simulator's /clock; add use_sim_time:=true"
            return
        else:
            yield Level.PROBLEM, str(ClockMismatch(source, stream.lag))


def _source(heard: Heard, name: str, advice: str) -> Finding | None:
    """What is wrong with a topic's publishers, if anything is."""
    topic, wanted = heard.topic(name), TYPES[name]
    types = {each.type for each in heard.publishers_of(name)}
    if wanted in types:
        return None
    if others := _topics_with(heard.publishers, wanted):
        advice = f"that type is on {' and '.join(others)}: {_renaming(name, others[0])}"
    if types:
        return Level.PROBLEM, f"{topic} has the type {min(types)}, and not {wanted}; {advice}"
    return Level.PROBLEM, f"nothing publishes {topic}; {advice}"


def _topics_with(endpoints: dict[str, list[Endpoint]], *types: str) -> list[str]:
    return sorted(name for name, ends in endpoints.items() if any(e.type in types for e in ends))


def _renaming(name: str, topic: str) -> str:
    namespace, _, last = topic.rpartition("/")
    whole_robot = (
        f", or namespace:={namespace} for all topics" if namespace and last == name else ""
    )
    return f"add {name}:={topic}{whole_robot}"


def _map(heard: Heard) -> Iterator[Finding]:
    topic = heard.topic("map")
    if heard.world:
        rows, columns = heard.world.grid_map.cells.shape
        yield Level.OK, f"{columns} by {rows} cells on {topic}, in the frame {heard.world.frame}"
    elif fault := _source(heard, "map", "start map_server with your map, or SLAM"):
        yield fault
    elif heard.map_problem:
        yield Level.PROBLEM, heard.map_problem
    elif not any(each.is_reliable for each in heard.publishers_of("map")):
        yield Level.PROBLEM, f"the QoS of {topic} is best effort; publish it as reliable"
    elif any(each.is_latched for each in heard.publishers_of("map")):
        advice = "activate map_server with its lifecycle manager, or wait for SLAM's first map"
        yield Level.PROBLEM, f"no map has come on {topic}; {advice}"
    else:
        advice = "make its QoS transient local, or start our nodes before its publisher"
        yield Level.PROBLEM, f"no map has come on {topic}, which is not latched; {advice}"


def _transforms(heard: Heard) -> Iterator[Finding]:
    base, topic = heard.base_frame, heard.topic("tf")
    if not heard.transforms:
        yield Level.PROBLEM, f"no transform comes on {topic}; {_advice_on_tf(heard)}"
        return
    for child, parents in sorted(heard.parents.items()):
        if len(parents) > 1:
            names = " and ".join(sorted(parents))
            yield Level.PROBLEM, f"{child} has the parents {names}; stop the publisher of one"
    frames = set(heard.parents).union(*heard.parents.values())
    if base not in frames:
        likely = sorted(frame for frame in frames if "base" in frame) or sorted(frames)
        advice = f"set base_frame to the robot's own, among {', '.join(likely[:6])}"
        yield Level.PROBLEM, f"TF has no frame {base}; start robot_state_publisher, or {advice}"
        return
    chain, odometry = heard.ancestors(base), heard.odometry
    path = " -> ".join(reversed(chain))
    if odometry is None:
        yield Level.PROBLEM, f"nothing moves {path}; start the base's driver, which gives odometry"
        return
    if odometry.period > heard.follower.sensor_timeout:
        yield Level.PROBLEM, "odometry comes too seldom; publish it at 10 Hz or more"
    if heard.world and not heard.pose:
        advice = "start AMCL or SLAM, and give AMCL the robot's place with RViz's 2D Pose Estimate"
        yield Level.PROBLEM, f"{path} is not joined to {heard.world.frame}; {advice}"
    if len(chain) > 2 and heard.odom_frame not in chain:
        yield Level.WARNING, f"{path} has no {heard.odom_frame}; set odom_frame to odometry's frame"
    yield Level.OK, f"{path}, with odometry at {1 / odometry.period:.0f} Hz"


def _advice_on_tf(heard: Heard) -> str:
    own = heard.publishers_of("tf")
    if own and not any(each.is_reliable for each in own):
        return "its QoS is best effort; publish it as reliable"
    others = [
        name for name in heard.publishers if name.endswith("/tf") and name != heard.topic("tf")
    ]
    if "/tf" in others:
        return "the robot keeps /tf global, so add tf_namespace:=false"
    if others:
        return f"it is on {others[0]}, so add namespace:={others[0][:-3]} tf_namespace:=true"
    return "start the robot's drivers"


def _scanner(heard: Heard) -> Iterator[Finding]:
    topic, scan, period = heard.topic("scan"), heard.scan, heard.scans.period
    if not heard.follower.use_scan:
        yield Level.OK, "use_scan is false, so the robot will not see what the map lacks"
    elif not heard.scans.stamps and heard.publishers_of("dock_status"):
        yield Level.WARNING, f"no scan comes on {topic}; if the robot is docked, undock and retry"
    elif fault := _source(heard, "scan", "start the scanner's driver, or set use_scan to false"):
        yield fault
    elif not heard.scans.stamps:
        yield Level.PROBLEM, f"no scan comes on {topic}; check the scanner's power and its driver"
    elif not heard.transforms:
        yield Level.OK, f"scans come on {topic}; they can be judged once there is TF"
    elif scan is None:
        advice = "; publish the scanner's mounting as a static transform" * (
            "TF" in heard.scan_problem
        )
        yield Level.PROBLEM, f"the scan can't be used: {heard.scan_problem}{advice}"
    else:
        yield from _judge_scan(heard, scan)
        rate = f"{1 / period:.1f} Hz" if any(heard.scans.stamps) else "no stamp"
        yield (
            Level.OK,
            f"{len(scan.ranges)} rays of up to {scan.range_max:.3g} m, {rate}, on {topic}",
        )


def _judge_scan(heard: Heard, scan: Scan) -> Iterator[Finding]:
    if any(heard.scans.stamps) and heard.scans.period > SLOWEST_SCANS:
        yield Level.PROBLEM, "scans come less than once a second, or their stamps do not change"
    if scan.directions[:, 0].max() < np.cos(np.radians(15)):
        yield Level.PROBLEM, "the scanner does not look ahead; check its mounting in TF"
    if heard.trouble is Hindrance.WRONG_SCAN:
        advice = (
            "set its place with RViz's 2D Pose Estimate, and check the scanner's mounting in TF"
        )
        yield Level.PROBLEM, f"the scan does not agree with the map; {advice}"
    elif heard.trouble is Hindrance.BLIND_SCANNER:
        yield Level.PROBLEM, f"{heard.trouble}; uncover it, and check the robot's place on the map"
    elif not np.isfinite(scan.ranges).any():
        yield Level.WARNING, "no ray has an echo, which is right only if nothing is in range"


def _base(heard: Heard) -> Iterator[Finding]:
    topic = heard.topic("cmd_vel")
    bases = [e for e in heard.subscribers.get(topic, []) if e.type in (TWIST, TWIST_STAMPED)]
    if not bases:
        others = _topics_with(heard.subscribers, TWIST, TWIST_STAMPED)
        advice = _renaming("cmd_vel", others[0]) if others else "start the base's driver"
        yield Level.PROBLEM, f"nothing takes a Twist or a TwistStamped on {topic}; {advice}"
        return
    types = {each.type for each in bases}
    is_stamped = heard.stamped_cmd_vel
    if is_stamped == "auto":
        is_stamped = TWIST_STAMPED in types
        if len(types) > 1:
            advice = "set stamped_cmd_vel to false if the base takes the Twist"
            yield Level.WARNING, f"{topic} has subscribers of both types; {advice}"
    sent = TWIST_STAMPED if is_stamped else TWIST
    served = [each for each in bases if each.type == sent]
    if not served:
        advice = "remove stamped_cmd_vel from the parameter file"
        yield Level.PROBLEM, f"{bases[0].node} takes {bases[0].type}, and not {sent}; {advice}"
        return
    if all(each.is_latched for each in served):
        advice = "make its QoS volatile"
        yield Level.PROBLEM, f"{served[0].node} hears only a latched {topic}; {advice}"
    rivals = {e.node for e in heard.publishers_of("cmd_vel") if not e.node.startswith(OUR_NODES)}
    if rivals:
        names = ", ".join(sorted(rivals))
        yield Level.WARNING, f"{names} can also publish {topic}, and must be silent during a job"
    yield Level.OK, f"{served[0].node} takes {sent} on {topic}"


def _other_sensors(heard: Heard) -> Iterator[Finding]:
    names = ("bumper", "cliff", "battery_state", "hazard_detection")
    fitted = [name for name in names if heard.publishers_of(name)]
    for name in fitted:
        if name in TYPES and (fault := _source(heard, name, "convert it")):
            yield fault
    if "hazard_detection" in fitted and not heard.has_create_msgs:
        advice = "sudo apt install ros-$ROS_DISTRO-irobot-create-msgs"
        yield (
            Level.PROBLEM,
            f"the bumper, the cliff sensors and the dock need their types: {advice}",
        )
    if heard.trouble in (Hindrance.BUMPER_PRESSED, Hindrance.OVER_A_DROP):
        yield Level.PROBLEM, f"{heard.trouble}; move the robot clear, or check that true means on"
    yield Level.OK, ", ".join(fitted) or "no bumper, cliff sensor or battery, which are optional"


def _size(heard: Heard) -> Iterator[Finding]:
    robot = heard.settings.robot
    setting = "footprint" if robot.footprint else "robot_radius"
    body, centre = body_of(robot), np.zeros((1, 3))
    if heard.parts:
        gaps = body.gaps_at(centre, np.array(list(heard.parts.values())))[0]
        if gaps.max() > OVERHANG:
            part = list(heard.parts)[gaps.argmax()]
            text = f"the frame {part} lies {gaps.max():.2f} m outside the body; enlarge {setting}"
            yield Level.PROBLEM, text
    if scan := heard.scan:
        has_echo = np.isfinite(scan.ranges)
        echoes = scan.eye + scan.directions[has_echo] * scan.ranges[has_echo, None]
        gaps = body.gaps_at(centre, echoes)[0]
        if np.count_nonzero((gaps > 0) & (gaps < robot.safety_margin / 2)) >= 3:
            advice = f"move the robot clear or, if that is a part of it, enlarge {setting}"
            yield Level.WARNING, f"the scanner sees something right beside the body; {advice}"
    if heard.world and heard.pose:
        yield from _fit_on_map(heard.world, heard.pose, heard.settings, setting)
    yield (
        Level.OK,
        f"the body is taken to reach {robot.radius:.2f} m from {heard.base_frame}",
    )


def _fit_on_map(world: World, pose: Pose, settings: Settings, setting: str) -> Iterator[Finding]:
    try:
        trip = replace(settings, algorithm="hybrid_astar", goal_tolerance=1.0)
        planner = Planner(world.grid_map, trip)
        end = planner.plan(pose, pose).poses[-1, :2]
    except PlanningError as error:
        yield Level.PROBLEM, f"nothing can be planned from where the robot is: {error}"
        return
    regions, _ = ndimage.label(planner.cspace.traversable)
    rows, columns = np.nonzero(regions)
    if not len(rows):
        return
    places = planner.cspace.frame.to_metres(np.column_stack([columns, rows]))
    labels = regions[rows, columns]
    share = np.mean(labels == labels[np.hypot(*(places - end).T).argmin()])
    if share < LEAST_REACH:
        advice = f"if doors are too narrow for it, check {setting} and safety_margin"
        yield Level.WARNING, f"it can drive to only {share:.0%} of the map's floor; {advice}"
