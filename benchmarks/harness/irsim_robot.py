"""ir-sim's robot on one of our maps: a simulator that we did not write. It needs no ROS."""

import math
import tempfile
from collections import deque
from pathlib import Path

import irsim
import numpy as np
import yaml
from PIL import Image
from scipy import ndimage

from bfsdfs_planner.sim.scanner import LaserScan

STEP = 0.1  # seconds; a command also takes this long to have an effect
ROUND = {"kinematics": {"name": "diff"}, "shape": {"name": "circle", "radius": 0.22}}
# Like a TurtleBot 3's: a little behind the axle, and with a short range.
LIDAR = {"range_min": 0.12, "range_max": 3.5, "number": 240, "offset": [-0.06, 0, 0], "std": 0.01}


class IrSimRobot:
    """`pose` is the truth, and `odom_pose` what wheels that are a few per cent off would say."""

    step_time, bumper, bumps = STEP, False, 0

    def __init__(self, grid_map, start, body=ROUND, lidar=LIDAR, drift=0.03, seed=0):
        assert grid_map.origin[2] == 0, "ir-sim's maps lie along the axes"
        self.lidar = {"name": "lidar2d", "angle_range": 6.25, "noise": True, **lidar}
        height, width = np.array(grid_map.cells.shape) * grid_map.resolution
        with tempfile.TemporaryDirectory() as folder:
            image, file = Path(folder, "map.png"), Path(folder, "world.yaml")
            free = grid_map.cells[::-1] == 0
            faces = ndimage.binary_dilation(free, np.ones((3, 3))) & ~free  # more would be slower
            Image.fromarray(~faces * np.uint8(255)).save(image)
            world = {"height": float(height), "width": float(width), "step_time": STEP}
            world |= {"offset": list(grid_map.origin[:2]), "obstacle_map": str(image)}
            robot = {
                "state": list(map(float, start)),
                "goal": [1e6, 1e6, 0],
                "sensors": [self.lidar],
            }
            robot |= {"vel_min": [-1, -2], "vel_max": [1, 2], "acce": [1.0, 2.0], **body}
            file.write_text(yaml.safe_dump({"world": world, "robot": [robot]}))
            self._env = irsim.make(
                str(file), display=False, disable_all_plot=True, log_level="ERROR"
            )
        self._env.set_random_seed(seed)
        self._random, self._drift = np.random.default_rng(seed), drift
        self._commands = deque([(0.0, 0.0)])
        self.time, self.collisions, self.odom_pose = 0.0, 0, (0.0, 0.0, 0.0)
        self.mounting, self.scan = tuple(map(float, self.lidar["offset"])), None

    @property
    def pose(self):
        return tuple(self._env.robot.state[:3, 0].tolist())

    def step(self, command):
        """After a collision, ir-sim's robot stays where it is."""
        self._commands.append(command)
        x, y, yaw = self.pose
        self._env.step(np.array(self._commands.popleft(), dtype=float).reshape(2, 1))
        self.time += STEP
        self.scan = self._scan()
        self.collisions = int(self._env.robot.collision_flag)
        new_x, new_y, new_yaw = self.pose
        forward = (new_x - x) * math.cos(yaw) + (new_y - y) * math.sin(yaw)
        self._count(forward, math.remainder(new_yaw - yaw, math.tau))

    def _scan(self):
        """As a TurtleBot 3 sends it: 0 for a ray with no echo."""
        scan, lidar = self._env.get_lidar_scan(), self.lidar
        return LaserScan(
            stamp=self.time,
            ranges=np.where(scan["valid"], scan["ranges"], 0.0),
            angle_min=-lidar["angle_range"] / 2,
            angle_increment=lidar["angle_range"] / (lidar["number"] - 1),
            range_min=lidar["range_min"],
            range_max=lidar["range_max"],
            time_increment=0.0,
        )

    def _count(self, forward, turn):
        errors = self._drift * ((1, -1, 0.7) + self._random.standard_normal(3))
        size, track, mismatch = errors.tolist()
        x, y, yaw = self.odom_pose
        forward, turn = forward * (1 + size), turn * (1 + track) + forward * mismatch
        self.odom_pose = (x + forward * math.cos(yaw), y + forward * math.sin(yaw), yaw + turn)
