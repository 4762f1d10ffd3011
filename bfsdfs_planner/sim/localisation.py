"""What stands in for the robot's odometry, its localiser and SLAM."""

import math

import numpy as np

from .._kernels import Sight, mark_sight
from ..control.drive import Velocity, moved
from ..control.poses import IDENTITY, compose, differ, inverse
from ..cspace.masks import bounding_box
from ..model.geometry import Point, Pose, placed
from ..model.gridmap import FREE, OCCUPIED, UNKNOWN, GridMap
from ..settings import Settings
from .faults import Faults, is_due
from .scanner import ScannerModel

WANDER_TIME = 15.0  # seconds over which the localiser's error changes
WANDER_YAW = 0.3  # radians of error in the heading for each metre of error in the place
JUMP = 0.85  # metres

MAPPING_STRIDE = 0.1  # metres that the robot moves between the scans that are drawn
MAPPING_TURN = 0.2  # or radians that it turns, if its scanner does not see all round
MAP_PERIOD = 1.0  # seconds between maps


class Localisation:
    """Without drift, the odom frame stays on the map's."""

    def __init__(self, random: np.random.Generator) -> None:
        self.odom_pose: Pose = IDENTITY
        self.correction: Pose = IDENTITY  # the pose of the odom frame on the map
        self.corrected_at = -math.inf
        self._random = random
        self._wander = random.standard_normal(3)
        self._bias_direction = random.uniform(0, math.tau)
        self._wheel_errors = random.choice((-1.0, 1.0), 3) * random.uniform(0.5, 1, 3)

    def reset(self, pose: Pose) -> None:
        self.odom_pose, self.corrected_at = pose, -math.inf

    def move(self, velocity: Velocity, seconds: float, faults: Faults) -> None:
        """The wheels are a little off in size, in their distance apart, and from each other."""
        size, track, mismatch = (faults.drift * self._wheel_errors).tolist()
        speed, turn = velocity
        counted = (speed * (1 + size), turn * (1 + track) + speed * mismatch)
        self.odom_pose = moved(self.odom_pose, counted, seconds)

    def correct(self, truth: Pose, time: float, noise: float, faults: Faults) -> None:
        """Give a new correction, if one is due."""
        elapsed = time - self.corrected_at
        if elapsed < faults.correction_period - 1e-9 or is_due(faults.fix_gap, time):
            return
        kept = math.exp(-elapsed / WANDER_TIME)
        fresh, white = self._random.standard_normal((2, 3))
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * fresh
        error = faults.wander * self._wander * (1, 1, WANDER_YAW) + noise * white
        steady = faults.bias + JUMP * is_due(faults.jumped, time)
        error[0] += steady * math.cos(self._bias_direction)
        error[1] += steady * math.sin(self._bias_direction)
        x, y, yaw = (error + truth).tolist()
        self.correction, self.corrected_at = compose((x, y, yaw), inverse(self.odom_pose)), time


class Mapper:
    """Builds a map in place of SLAM. It knows the true pose, so its walls are sharp.

    Like slam_toolbox's, its maps end where the scans do, and so they grow and their origin moves.
    """

    def __init__(
        self, truth: GridMap, scan_range: float, scanner: ScannerModel | None = None
    ) -> None:
        """It draws what that model of scanner has in view; with none, all that is in range."""
        self._scanner = scanner = scanner or ScannerModel()
        self._frame = truth.frame.shifted(-1, -1)
        is_free = (truth.cells >= FREE) & (truth.cells < Settings().occupied_threshold)
        self._cells = np.pad(is_free * np.uint8(Sight.FREE_CELL), 1)
        self.seen = np.zeros(self._cells.shape, dtype=bool)
        reach, view = min(scan_range, scanner.range_max) / truth.resolution, scanner.field_of_view
        bearings = np.linspace(0, view, math.ceil(view * reach), endpoint=False)
        self._sees_all_round = view >= math.tau
        if not self._sees_all_round:
            bearings += scanner.bearings.min()
        self._fan = reach * np.column_stack([np.cos(bearings), np.sin(bearings)])
        self._looked_from: Pose = (math.inf, math.inf, 0.0)
        self._drawn_at = -math.inf
        self._last: tuple[int, GridMap] | None = None  # with the count of cells that it shows

    def update(self, pose: Point, time: float) -> GridMap | None:
        """Take in the view from a pose, and return the map if one is due."""
        self.look(pose)
        if time - self._drawn_at < MAP_PERIOD - 1e-9:
            return None
        self._drawn_at, cells_seen = time, int(np.count_nonzero(self.seen))
        if self._last is None or self._last[0] != cells_seen:
            self._last = cells_seen, self.grid_map()
        return self._last[1]

    def look(self, pose: Point) -> None:
        x, y, yaw = pose[0], pose[1], pose[2] if len(pose) > 2 else 0.0
        turn = math.inf if self._sees_all_round else MAPPING_TURN
        if not differ((x, y, yaw), self._looked_from, MAPPING_STRIDE, turn):
            return
        self._looked_from = (x, y, yaw)
        eye = self._frame.to_cells(compose((x, y, yaw), self._scanner.mounting)[:2])
        heading = 0.0 if self._sees_all_round else yaw - self._frame.origin[2]
        mark_sight(self._cells, self.seen, eye, placed((*eye, heading), self._fan))

    def grid_map(self) -> GridMap:
        box = bounding_box(self.seen)
        known = np.where(self._cells[box] == Sight.FREE_CELL, np.int8(FREE), np.int8(OCCUPIED))
        frame = self._frame.shifted(box[1].start, box[0].start)
        cells = np.where(self.seen[box], known, np.int8(UNKNOWN))
        return GridMap(cells, frame.resolution, frame.origin)
