"""A mission, a follower and a simulated robot in one loop, far faster than real time."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from ..control.follower import Follower, FollowerOptions
from ..mission.mission import Mission, MissionOptions, State
from ..mission.progress import ProgressFile
from ..model.geometry import Pose, placed
from ..model.gridmap import GridMap
from ..planning.request import World
from .simulator import Simulator

TICK = 0.05  # seconds; the scanner runs at half this rate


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
        grid_map: GridMap,
        robot: Simulator,
        file: ProgressFile | None = None,
        options: MissionOptions | None = None,
    ) -> None:
        shared = {
            name: getattr(robot.options, name)
            for name in ("robot_radius", "max_speed", "max_turn_rate")
        }
        self.robot, self.follower = robot, Follower(FollowerOptions(**shared))
        self.mission = Mission(self.follower, _AtOnce(), options or MissionOptions(), file)
        self.mission.set_world(World(grid_map))
        self.track: list[Pose] = []
        self.tool: list[bool] = []
        self.step()

    def step(self) -> None:
        robot, follower, mission = self.robot, self.follower, self.mission
        pose = robot.measured_pose()
        follower.locate(pose, robot.time)
        if len(self.track) % 2 == 0:
            points = robot.scan_points()
            follower.see(points, robot.time)
            mission.see(placed(pose, points))
        if target := robot.detection():
            mission.detect(target)
        mission.tick(robot.time, pose)
        robot.command(follower.command(robot.time))
        self.track.append(robot.pose)
        self.tool.append(mission.tool_on)
        robot.advance(TICK)

    def run(self, seconds: float = 1e5, until: Callable[[], bool] = lambda: False) -> State:
        """Step while the mission is running, for at most so long."""
        end = self.robot.time + seconds
        while self.mission.state is State.RUNNING and self.robot.time < end and not until():
            self.step()
        return self.mission.state
