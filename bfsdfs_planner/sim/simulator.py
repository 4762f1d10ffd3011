"""A round, differential-drive robot with a laser scanner and a detector."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..control.drive import Velocity, clamp, moved, toward
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.paths import can_see
from ..errors import InvalidInput, InvalidSetting
from ..model.geometry import XY, Point, Pose, checked_point, describe, placed
from ..model.gridmap import OCCUPIED, GridMap
from ..settings import Settings, shared
from ..support.options import Options, check_point, option

STEP = 0.01  # seconds
COMMAND_TIMEOUT = 0.5  # seconds after which a real base stops by itself
SAME_BUMP = 0.05  # metres within which touching again is still the same collision
BEAMS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(BEAMS), np.sin(BEAMS)])


@dataclass(frozen=True)
class SimulatorOptions(Options):
    robot_radius: float = shared("robot_radius")
    tool_width: float = shared("tool_width")
    sensing_range: float = shared("sensing_range")
    max_speed: float = shared("max_speed")
    max_turn_rate: float = shared("max_turn_rate")
    acceleration_limit: float = option(1.0, "In m/s²", (0.01, 100))
    turn_acceleration_limit: float = option(2.0, "In rad/s²", (0.01, 100))
    velocity_noise: float = option(0.05, "The standard deviation of the speeds, as a share", (0, 1))
    pose_noise: float = option(0.01, "The same of the reported pose, in metres and radians", (0, 1))
    delay: float = option(0.1, "Seconds from a command to its effect", (0, 5))
    scan_range: float = option(8.0, "How far the scanner sees", (0.1, 1000))
    seed: int = option(0, "For the noise", (0, 2**31 - 1))
    start: tuple[float, ...] = option((), "[x, y, yaw]; by default the roomiest place on the map")
    target: tuple[float, ...] = option((), "[x, y] of the fire")
    obstacles: tuple[float, ...] = option((), "Boxes that the map lacks: [x0, y0, x1, y1, ...]")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_point("start", self.start)
        check_point("target", self.target)
        if len(self.obstacles) % 4:
            raise InvalidSetting("obstacles must hold four numbers for each box: x0, y0, x1, y1")

    @property
    def boxes(self) -> np.ndarray:
        """[n, 2, 2]: each box's low and high corner."""
        return np.sort(np.reshape(self.obstacles, (-1, 2, 2)), axis=1)


class Simulator:
    """The robot can't pass through things. Each time that it runs into one is a collision."""

    def __init__(self, grid_map: GridMap, start: Point, options: SimulatorOptions) -> None:
        self.time, self.collisions = 0.0, 0
        self._random = np.random.default_rng(options.seed)
        self.set_world(grid_map, options)
        self.place(start)

    def set_world(self, grid_map: GridMap, options: SimulatorOptions) -> None:
        self.options = options
        cells = grid_map.cells.copy()
        if options.obstacles:
            centres = grid_map.frame.to_metres(np.indices(cells.shape)[::-1].transpose(1, 2, 0))
            for low, high in options.boxes:
                cells[((low <= centres) & (centres <= high)).all(axis=2)] = OCCUPIED
        body = Settings(
            robot_radius=options.robot_radius,
            safety_margin=0,
            tool_width=options.tool_width,
            sensing_range=options.sensing_range,
        )
        self._sensing_reach = body.sensing_reach
        self._cspace = ConfigurationSpace(
            GridMap(cells, grid_map.resolution, grid_map.origin), body, None
        )

    def place(self, pose: Point) -> None:
        x, y, yaw, *_ = (*checked_point(pose, "pose"), 0.0)
        if self._cspace.grid_map.value_at((x, y)) is None:
            raise InvalidInput(f"the robot can't be put at {describe(pose)}, outside the map")
        self.pose: Pose = (x, y, yaw)
        self.velocity: Velocity = (0.0, 0.0)
        self._commands: deque[tuple[float, Velocity]] = deque([(-math.inf, self.velocity)])
        self._bumped_at = (math.inf, math.inf)

    def command(self, velocity: Velocity) -> None:
        if all(map(math.isfinite, velocity)):
            self._commands.append((self.time + self.options.delay, velocity))

    def advance(self, seconds: float) -> None:
        options, before = self.options, self.pose
        forward_slip, turn_slip = 1 + options.velocity_noise * self._random.standard_normal(2)
        steps = math.ceil(seconds / STEP - 1e-9)
        for _ in range(steps):
            speed, turn = self._wanted()
            self.velocity = (
                toward(self.velocity[0], speed, options.acceleration_limit * seconds / steps),
                toward(self.velocity[1], turn, options.turn_acceleration_limit * seconds / steps),
            )
            real = (self.velocity[0] * forward_slip, self.velocity[1] * turn_slip)
            self.pose = moved(self.pose, real, seconds / steps)
            self.time += seconds / steps
        self._bump(before)

    def measured_pose(self) -> Pose:
        x, y, yaw = (self.pose + self.options.pose_noise * self._random.standard_normal(3)).tolist()
        return x, y, yaw

    def scan(self) -> np.ndarray:
        """The range along each of BEAMS; infinite where nothing is hit."""
        reach, to_cells = self.options.scan_range, self._cspace.frame.to_cells
        ends = placed(self.pose, reach * DIRECTIONS)
        shares = self._cspace.checker.cast_rays(to_cells(self.pose[:2]), to_cells(ends))
        return np.where(shares < 1, shares * reach, np.inf)

    def scan_points(self) -> np.ndarray:
        """The points that the scan hits, in the robot's frame."""
        ranges = self.scan()
        return ranges[np.isfinite(ranges), None] * DIRECTIONS[np.isfinite(ranges)]

    def detection(self) -> XY | None:
        """The target, if it is within sensing range along a clear line."""
        target, to_cells = self.options.target[:2], self._cspace.frame.to_cells
        if not target or math.dist(target, self.pose[:2]) > self._sensing_reach:
            return None
        is_seen = can_see(self._cspace.checker, to_cells(self.pose[:2]), tuple(to_cells(target)))
        return (target[0], target[1]) if is_seen else None

    def _wanted(self) -> Velocity:
        while len(self._commands) > 1 and self._commands[1][0] <= self.time + 1e-9:
            self._commands.popleft()
        since, (speed, turn) = self._commands[0]
        if self.time - since > COMMAND_TIMEOUT:
            return 0.0, 0.0
        return clamp(speed, self.options.max_speed), clamp(turn, self.options.max_turn_rate)

    def _bump(self, before: Pose) -> None:
        cspace = self._cspace
        was, now = cspace.frame.to_cells([before[:2], self.pose[:2]])
        room = cspace.checker.clearance_at(*now)
        if room < cspace.checker.clearance_at(*was) or not cspace.checker.is_clear(was, now, 0):
            self.collisions += math.dist(before[:2], self._bumped_at) > SAME_BUMP
            self._bumped_at = before[:2]
            self.pose, self.velocity = (*before[:2], self.pose[2]), (0.0, self.velocity[1])
        elif math.dist(self.pose[:2], self._bumped_at) > SAME_BUMP:
            self._bumped_at = (math.inf, math.inf)
