"""What the simulated robot believes of its pose: odometry, and a localiser's corrections."""

import math

import numpy as np

from ..control.drive import Velocity, moved
from ..control.poses import IDENTITY, compose, inverse
from ..model.geometry import Pose
from .faults import Faults, is_due

WANDER_TIME = 15.0  # seconds over which the localiser's error changes
WANDER_YAW = 0.3  # radians of error in the heading for each metre of error in the place
JUMP = 0.85  # metres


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
