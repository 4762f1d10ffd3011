"""A mission and a follower on a simulated robot, wired as on a real one, but in one loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..control.follower import Follower, FollowerOptions
from ..control.link import FollowerClient, FollowerServer
from ..control.perception import Perception
from ..control.scan import Scan
from ..mission.context import MissionContext
from ..mission.mission import Mission
from ..mission.options import MissionOptions
from ..mission.outcome import Activity, State
from ..mission.progress.files import ProgressFiles
from ..mission.progress.job_store import JobStore
from ..model.geometry import Pose
from ..model.gridmap import GridMap
from ..planning.request import World
from .localisation import Mapper
from .simulator import Simulator
from .wiring import AtOnce, DockingActions, PlanningWorker, Topics

TICK = 0.05  # seconds
WARM_UP = 1.0  # seconds for which a robot waits for its first scan, before it is given a job
UNDER_WAY = (State.RUNNING, State.CHARGING)
BATTERY_PERIOD = 1.0  # seconds between its readings
WATCHDOG_DELAY = 0.1  # seconds from a kill until the watchdog has sent its stop


class Trial:
    """`track` and `tool` record the robot's true pose, and whether its tool was on, at each tick.

    The mission and the follower stand for two processes, which can be killed and restarted.
    """

    mission: Mission

    def __init__(
        self,
        world: World,
        robot: Simulator,
        store: ProgressFiles | None = None,
        options: MissionOptions | None = None,
        *,
        follower_options: FollowerOptions | None = None,
        is_unknown: bool = False,
    ) -> None:
        """With `is_unknown`, the mission is given only what the scanner has seen of the map."""
        self.world, self.robot = world, robot
        self.mapper: Mapper | None = None
        if is_unknown:
            self.mapper = Mapper(world.grid_map, robot.options.scan_range, robot.scanner.model)
        self.track: list[Pose] = []
        self.tool: list[bool] = []
        self.tool_works: list[bool] = []  # it was on, and had been for its delay
        self.clock_offset = 0.0  # of the robot's clock; change it, and that clock jumps
        self.date: Callable[[], float] = time.time  # for reports and saved jobs
        self._follower_options = follower_options or FollowerOptions()
        self._store, self._options = store, options or MissionOptions()
        self._sent_world = None if is_unknown else world
        self._map: GridMap | None = None  # the mapper's last
        self._scan: Scan | None = None  # the scanner's last
        self._topics = Topics(self._now, self._clock)
        self._tool_on_for = self._killed_at = 0.0
        self._battery_read_at = -math.inf
        self._needs_stop = False  # the follower was killed while it drove
        self.restart()

    def set_world(self, world: World) -> None:
        """Send a map to the mission and the follower."""
        self._sent_world = world
        self.mission.set_world(world)
        self.perception.set_map(world.grid_map)

    def kill(self, *, mission: bool = True, follower: bool = True) -> None:
        """As `kill -9` does: nothing more is said or saved. The watchdogs live on."""
        topics, self._killed_at = self._topics, self._now()
        if mission:
            topics.client = None
            if docker := self.mission.context.docker:
                docker.cancel()  # as the watchdog does
            if self._store:
                self._store.release()
        if follower and topics.server:
            self._needs_stop, topics.server = topics.server.is_sending, None

    def start_processes(self) -> None:
        """Whichever is dead."""
        if not self._topics.server:
            self._start_follower()
        if not self._topics.client:
            self._start_mission()
        if self._sent_world:
            self.set_world(self._sent_world)

    def restart(self) -> None:
        """Start them, and wait until the mission knows of the robot."""
        self.start_processes()
        end = self._now() + WARM_UP
        self.step()
        while self.mission.context.robot.trouble and self._now() < end:
            self.step()

    def step(self) -> None:
        self.tick()
        self.robot.advance(TICK)

    def stand(self, seconds: float) -> None:
        """Step for so long, whatever the mission's state."""
        for _ in range(round(seconds / TICK)):
            self.step()

    def run(self, seconds: float = 1e6, until: Callable[[], object] = lambda: False) -> State:
        """Step while the mission is running, for at most so long."""
        end = self._now() + seconds
        while self.mission.state is State.RUNNING and self._now() < end and not until():
            self.step()
        return self.mission.state

    def finish(self, seconds: float = 1e6) -> State:
        """The same, but also while it charges."""
        end = self._now() + seconds
        while self.mission.state in UNDER_WAY and self._now() < end:
            self.step()
        return self.mission.state

    def until_planned(self) -> State:
        """Step until the worker has answered."""
        return self.run(until=lambda: not _is_planning(self.mission))

    def tick(self) -> None:
        """What both processes do in one tick, with no time passing."""
        robot, topics, now = self.robot, self._topics, self._clock()
        self.sense()
        topics.deliver()
        if topics.client:
            if target := robot.detection():
                self.mission.detect(target)
            self.mission.tick(now)
            if len(self.track) % 2:
                topics.client.keep_up()
        if topics.server:
            if velocity := topics.server.command(now):
                robot.command(velocity)
            topics.send_status(topics.server)
        has_watchdog_acted = self._now() - self._killed_at >= WATCHDOG_DELAY - 1e-9
        if self._needs_stop and has_watchdog_acted:
            robot.command((0.0, 0.0))
            self._needs_stop = False
        self._record(self.mission.tool_on and (bool(topics.client) or not has_watchdog_acted))

    def sense(self) -> None:
        """Pass on what a real robot would publish."""
        robot, perception, now = self.robot, self.perception, self._clock()
        localisation, offset = robot.localisation, self.clock_offset
        perception.add_odometry(localisation.odom_pose, now, now)
        perception.add_correction(localisation.correction, localisation.corrected_at + offset)
        perception.set_bumper(robot.bumper, now)
        perception.set_cliff(robot.cliff, now)
        if robot.options.battery_life and robot.time - self._battery_read_at >= BATTERY_PERIOD:
            self._battery_read_at, share = robot.time, robot.battery.share
            self.mission.context.battery.read(share, share == 1, is_charging=robot.is_charging)
        if self.mapper and (grid_map := self.mapper.update(robot.pose, robot.time)):
            self.mission.context.maps_heard += 1
            if grid_map is not self._map:
                self._map = grid_map
                self.set_world(replace(self.world, grid_map=grid_map))
        scan = robot.scanner.scan
        if scan and scan is not self._scan:
            self._scan = scan
            perception.add_scan(replace(scan, time=scan.time + offset) if offset else scan, now)

    def _start_follower(self) -> None:
        options = self._follower_options
        if self.robot.options.scanner == "none":
            options = replace(options, use_scan=False)
        self.perception = Perception()
        self.follower = Follower(options, self.perception)
        self.perception.set_robot(self.robot.shape)
        self.perception.has_cliff_sensor = self.robot.options.contact_sensors
        self._topics.server = FollowerServer(self.follower)
        if self._topics.client and self._topics.robot:
            self._topics.send_robot(self._topics.robot)  # its topic is latched

    def _start_mission(self) -> None:
        self.driver = self._topics.client = FollowerClient(self._topics, self._clock)
        self.worker = PlanningWorker(self._now, self.robot.shape.is_round)
        context = MissionContext(self.driver, self.worker, self._options, date=lambda: self.date())
        if (dock := self.robot.dock) and dock.docks_itself:
            context.docker = DockingActions(self.robot, dock)
        self.mission = Mission(context, JobStore(self._store, AtOnce()))
        self._battery_read_at = -math.inf
        self.mission.has_detector = self.robot.options.has_detector

    def _record(self, is_tool_on: bool) -> None:
        delay = self.mission.context.options.tool_delay
        self.track.append(self.robot.pose)
        self.tool.append(is_tool_on)
        self.tool_works.append(is_tool_on and self._tool_on_for >= delay - 1e-9)
        self._tool_on_for = self._tool_on_for + TICK if is_tool_on else 0.0

    def _now(self) -> float:
        return self.robot.time

    def _clock(self) -> float:
        return self.robot.time + self.clock_offset


def run_together(trials: Sequence[Trial], seconds: float = 1e6) -> list[State]:
    """Step the trials of robots in one environment, while any is under way, for at most so long."""
    environment = trials[0].robot.environment
    end = environment.time + seconds
    while environment.time < end and any(t.mission.state in UNDER_WAY for t in trials):
        for trial in trials:
            trial.tick()
        environment.advance(TICK)
    return [trial.mission.state for trial in trials]


def _is_planning(mission: Mission) -> bool:
    return mission.executor is not None and mission.executor.activity is Activity.PLANNING
