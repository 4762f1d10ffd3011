"""A mission, a follower and a simulated robot in one loop, far faster than real time."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import Any

from ..control.follower import Follower, FollowerOptions
from ..control.perception import Perception
from ..control.scan import Scan
from ..mission.context import MissionContext
from ..mission.mission import Mission
from ..mission.options import MissionOptions
from ..mission.outcome import State
from ..mission.progress.files import ProgressFiles
from ..mission.progress.job_store import JobStore
from ..model.geometry import Pose
from ..model.gridmap import GridMap
from ..planning.request import World
from .mapper import Mapper
from .simulator import Simulator

TICK = 0.05  # seconds
WARM_UP = 1.0  # seconds for which a robot waits for its first scan, before it is given a job


class _AtOnce(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:  # handed to the caller, as a thread pool does
            future.set_exception(error)
        return future


class Trial:
    """`track` and `tool` record the robot's true pose, and whether its tool was on."""

    def __init__(
        self,
        world: World,
        robot: Simulator,
        store: ProgressFiles | None = None,
        options: MissionOptions | None = None,
        *,
        is_unknown: bool = False,
    ) -> None:
        """With `is_unknown`, the mission is given only what the scanner has seen of the map."""
        self.robot, self.perception = robot, Perception()
        has_scanner = robot.options.scanner != "none"
        self.follower = Follower(FollowerOptions(use_scan=has_scanner), self.perception)
        context = MissionContext(self.follower, _AtOnce(), options or MissionOptions())
        self.mission = Mission(context, JobStore(store, _AtOnce()))
        self.mission.has_detector = robot.options.has_detector
        self.world = world
        self._map: GridMap | None = None
        self.mapper = Mapper(world.grid_map, robot.options.scan_range) if is_unknown else None
        if not is_unknown:
            self.set_world(world)
        self.track: list[Pose] = []
        self.tool: list[bool] = []
        self.tool_works: list[bool] = []  # it was on, and had been for its delay
        self._tool_on_for = 0.0
        self._scan: Scan | None = None
        self.perception.set_robot(robot.shape)
        switched_on = robot.time
        self.step()
        while has_scanner and self._scan is None and robot.time < switched_on + WARM_UP:
            self.step()

    def set_world(self, world: World) -> None:
        """Send a map to the mission and the follower."""
        self.mission.set_world(world)
        self.perception.set_map(world.grid_map)

    def step(self) -> None:
        robot, mission = self.robot, self.mission
        self.sense()
        if target := robot.detection():
            mission.detect(target)
        mission.tick(robot.time)
        robot.command(self.follower.command(robot.time))
        self.track.append(robot.pose)
        self.tool.append(mission.tool_on)
        self.tool_works.append(
            mission.tool_on and self._tool_on_for >= mission.context.options.tool_delay - 1e-9
        )
        self._tool_on_for = self._tool_on_for + TICK if mission.tool_on else 0.0
        robot.advance(TICK)

    def sense(self) -> None:
        """Pass on what a real robot would publish."""
        robot, localisation = self.robot, self.robot.localisation
        self.perception.add_odometry(localisation.odom_pose, robot.time, robot.time)
        self.perception.add_correction(localisation.correction, localisation.corrected_at)
        self.perception.set_bumper(robot.bumper, robot.time)
        self.perception.set_cliff(robot.cliff, robot.time)
        if robot.options.battery_life:
            self.mission.context.battery.read(robot.battery.share)
        if self.mapper and (grid_map := self.mapper.update(robot.pose, robot.time)):
            self.mission.context.maps_heard += 1
            if grid_map is not self._map:
                self._map = grid_map
                self.set_world(replace(self.world, grid_map=grid_map))
        scan = robot.scanner.scan
        if scan and scan is not self._scan:
            self._scan = scan
            self.perception.add_scan(scan, robot.time)

    def run(self, seconds: float = 1e6, until: Callable[[], object] = lambda: False) -> State:
        """Step while the mission is running, for at most so long."""
        end = self.robot.time + seconds
        while self.mission.state is State.RUNNING and self.robot.time < end and not until():
            self.step()
        return self.mission.state
