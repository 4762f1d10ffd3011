"""What stops the robot short of something, whichever controller steers it."""

import math
from itertools import pairwise

import numpy as np

from ..model.geometry import Pose
from ..model.robot import Robot
from .surroundings import Surroundings
from .trajectory import STILL

IN_THE_WAY = "an obstacle is in the way"
BLIND_AHEAD = "the scanner is blind ahead: it gets no echo from the wall on the map"

LOOK_AHEAD = 0.15  # metres of path that must be free for another controller to go on


def guarded_radius(robot: Robot) -> float:
    """The plan keeps the whole safety margin. The robot stops when most of it has gone."""
    return robot.radius + robot.safety_margin / 4


def free_way(surroundings: Surroundings, way: list[Pose], robot: Robot) -> float:
    """How far the robot gets along some poses before it touches something; else infinity."""
    done, radius = 0.0, guarded_radius(robot)
    for (x, y, _), (next_x, next_y, _) in pairwise(way):
        length = math.hypot(next_x - x, next_y - y)
        run = surroundings.free_run((x, y, math.atan2(next_y - y, next_x - x)), radius)
        if run < length and length > STILL:
            return done + run
        done += length
    return math.inf


def obstruction(surroundings: Surroundings, pose: Pose, path: np.ndarray, robot: Robot) -> str:
    """Why the robot must not go on along the next few points of a path; empty if it may."""
    gaps = np.hypot(path[:, 0] - pose[0], path[:, 1] - pose[1])
    nearest = int(gaps.argmin())
    ahead = nearest + int(np.argmax(np.append(gaps[nearest:-1], math.inf) >= LOOK_AHEAD))
    if gaps[ahead] < LOOK_AHEAD / 3:  # it only has to turn, or to finish
        return ""
    if surroundings.view is None or not surroundings.view.sees_toward(pose[2]):
        return BLIND_AHEAD
    heading = math.atan2(path[ahead, 1] - pose[1], path[ahead, 0] - pose[0])
    room = surroundings.free_run((pose[0], pose[1], heading), guarded_radius(robot))
    return IN_THE_WAY if room < gaps[ahead] else ""
