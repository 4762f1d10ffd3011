"""Lets a `Trial` drive a robot of another simulator, with no ROS."""

import math
from types import SimpleNamespace

import numpy as np

from bfsdfs_planner.control.scan import Scan
from bfsdfs_planner.model.geometry import placed
from bfsdfs_planner.sim.faults import Faults
from bfsdfs_planner.sim.localisation import Localisation
from bfsdfs_planner.sim.options import SimulatorOptions

LOCALISER = Faults(wander=0.05)  # about as far off as AMCL


class OutsideRobot:
    """It has the names by which a Trial knows a `Simulator`, and our stand-in for a localiser."""

    options, cliff, dock = SimulatorOptions(), False, None

    def __init__(self, robot, shape, wheelbase=0.0):
        """With a `wheelbase`, it is a car, which is told its steering angle."""
        self._robot, self.shape, self._wheelbase = robot, shape, wheelbase
        self._command, self._message = (0.0, 0.0), None
        self._axes = placed(robot.mounting, [(0, 0), (1, 0), (0, 1)])
        self.localisation = Localisation(np.random.default_rng(0))
        self.scanner = SimpleNamespace(scan=None)
        self.advance(0)

    def detection(self):
        return None

    def command(self, velocity):
        speed, turn = velocity
        if self._wheelbase:  # the steering stays as it is while the car stands
            turn = math.atan(self._wheelbase * turn / speed) if speed else self._command[1]
        self._command = (speed, turn)

    def advance(self, _):
        """By the other simulator's own step, which so sets the rate of the whole trial."""
        robot = self._robot
        robot.step(self._command)
        self.time, self.pose = robot.time, robot.pose
        self.bumper, self.collisions = robot.bumper, robot.collisions
        self.localisation.odom_pose = robot.odom_pose
        self.localisation.correct(self.pose, self.time, 0.01, LOCALISER)
        if robot.scan is not self._message:
            self._message = robot.scan
            self.scanner.scan = Scan.from_laser(**vars(robot.scan), mounting=self._axes)
