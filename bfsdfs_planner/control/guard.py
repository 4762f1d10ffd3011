"""What stops the robot short of something, whichever controller steers it.

A way is a few poses in the odom frame, from where the robot is. For a robot that is not round,
distances along it are those of the part of the body that moves most.
"""

import math
from itertools import pairwise

import numpy as np

from ..model.geometry import Pose, placed
from ..model.path import directions
from ..model.robot import Robot
from ..model.trajectory import STILL, close_poses
from .body import body_of
from .drive import Hindrance, Velocity, moved
from .surroundings import Surroundings

LOOK_AHEAD = 0.15  # metres of path that must be free for another controller to go on
STRIDE = 0.04  # metres that a body's corner may swing between two poses that are checked
GRAZE = 0.01  # metres; a point that seems to be in the body already may go this much deeper
LAST_GAP = 0.01  # metres of a gap that no way uses up
SLIDE = 0.002  # metres; a way that comes no more than this nearer to a point slides past it
TIGHT = 0.027  # metres; a smaller gap than this is passed slowly
SCAN_NOISE = 0.023  # metres by which a wall that a plan keeps its margin from may seem nearer
SURE_ECHOES = 3  # that must show a gap to be tight


def guarded_gap(robot: Robot) -> float:
    """The plan keeps the whole safety margin. The robot stops when most of it has gone."""
    return robot.safety_margin / 4


def guarded_radius(robot: Robot) -> float:
    return robot.radius + guarded_gap(robot)


def room_to_turn(robot: Robot) -> float:
    """How much sooner a robot must stop if it can neither back away nor spin in its own room."""
    if robot.is_round or robot.allow_reverse:
        return 0.0
    return robot.planned_radius + robot.radius - robot.inner_radius


def free_way(surroundings: Surroundings, way: list[Pose], robot: Robot) -> float:
    """How far a round robot gets along a way before it touches something; else infinity."""
    done, radius = 0.0, guarded_radius(robot)
    for (x, y, _), (next_x, next_y, _) in pairwise(way):
        length = math.hypot(next_x - x, next_y - y)
        run = surroundings.free_run((x, y, math.atan2(next_y - y, next_x - x)), radius)
        if run < length and length > STILL:
            return done + run
        done += length
    return math.inf


class Passage:
    """A way for a robot that is not round, and the gaps to the obstacles along it."""

    def __init__(self, surroundings: Surroundings, way: np.ndarray, robot: Robot) -> None:
        body, points = body_of(robot), surroundings.obstacles
        self._robot, self._swept = robot, body.sweep(way)
        reach = robot.clearance + self._swept[-1]
        self._gaps = body.gaps_at(way, points[np.hypot(*(points - way[0, :2]).T) < reach])

    def free_length(self) -> float:
        """As `free_way`. The body may get away from what is too near, using half of that gap.

        This is asked anew at each step. So the last of a gap is kept, or it would go by halves.
        """
        gaps, swept = self._gaps, self._swept
        usable = np.maximum(gaps[0] / 2, GRAZE)
        usable = np.where(gaps[0] < 0, usable, np.minimum(usable, (gaps[0] - LAST_GAP).clip(SLIDE)))
        spare = gaps - np.minimum(gaps[0] - usable, guarded_gap(self._robot))
        is_touching = (spare < 0).any(axis=1)
        if not is_touching.any():
            return math.inf
        first = int(is_touching.argmax())
        before, after = spare[first - 1 : first + 1, spare[first] < 0]
        share = (before / (before - after)).min()
        return float(swept[first - 1] + share * (swept[first] - swept[first - 1]))

    def to_squeeze(self) -> float:
        """How far it is to where the body has so small a gap that it must not stray at all."""
        tight = min(self._robot.safety_margin - SCAN_NOISE, TIGHT)
        is_tight = np.count_nonzero(self._gaps < tight, axis=1) >= SURE_ECHOES
        return float(self._swept[is_tight].min(initial=math.inf))


def swings_into_something(
    surroundings: Surroundings, pose: Pose, velocity: Velocity, robot: Robot
) -> bool:
    """Steering back onto a path swings a body's tail out, which the way ahead does not show."""
    fastest_part = abs(velocity[0]) + robot.radius * abs(velocity[1])
    if not fastest_part:
        return False
    step = np.array([pose, moved(pose, velocity, STRIDE / 2 / fastest_part)])
    return Passage(surroundings, step, robot).free_length() < math.inf


def blindness(
    surroundings: Surroundings, way: np.ndarray, robot: Robot, direction: int
) -> Hindrance | None:
    """Why a robot that is not round can't tell whether its way is clear; None if it can."""
    yaw, view = way[0, 2], surroundings.view
    # Turning on the spot is what shows a pane of glass from a dead part of the scanner.
    needs_front = direction > 0 or (direction == 0 and view and view.is_half_dead)
    if needs_front and not surroundings.sees_toward(yaw):
        return Hindrance.BLIND_AHEAD
    if direction >= 0 or surroundings.sees_toward(yaw + math.pi, 90):
        return None
    body = body_of(robot)
    end = way[min(int(np.searchsorted(body.sweep(way), LOOK_AHEAD)), len(way) - 1)]
    points = surroundings.unseen(placed(end, body.rim))
    gaps = body.gaps_at(np.array([way[0], *surroundings.trail]), points).min(axis=0)
    return Hindrance.BLIND_BEHIND if (gaps > robot.safety_margin / 2 + GRAZE).any() else None


def checked_turn(robot: Robot) -> float:
    """The most radians between two poses of a way."""
    return STRIDE / max(robot.radius, 0.2)


def obstruction(
    surroundings: Surroundings, pose: Pose, path: np.ndarray, robot: Robot
) -> Hindrance | None:
    """Why the robot must not go on along the next few poses of a path; None if it may."""
    if not robot.is_round:
        return _obstruction_of_body(surroundings, pose, path, robot)
    gaps = np.hypot(path[:, 0] - pose[0], path[:, 1] - pose[1])
    nearest = int(gaps.argmin())
    ahead = nearest + int(np.argmax(np.append(gaps[nearest:-1], math.inf) >= LOOK_AHEAD))
    if gaps[ahead] < LOOK_AHEAD / 3:  # it only has to turn, or to finish
        return None
    if not surroundings.sees_toward(pose[2]):
        return Hindrance.BLIND_AHEAD
    heading = math.atan2(path[ahead, 1] - pose[1], path[ahead, 0] - pose[0])
    room = surroundings.free_run((pose[0], pose[1], heading), guarded_radius(robot))
    return Hindrance.IN_THE_WAY if room < gaps[ahead] else None


def _obstruction_of_body(
    surroundings: Surroundings, pose: Pose, path: np.ndarray, robot: Robot
) -> Hindrance | None:
    """The path begins at the pose that is nearest to the robot's."""
    reach = LOOK_AHEAD + room_to_turn(robot)
    path = path[: np.searchsorted(body_of(robot).sweep(path), reach) + 2]
    way = close_poses(np.vstack([pose, path[1:]]), checked_turn(robot))[0]
    if why := blindness(surroundings, way, robot, int(directions(path)[:1].sum())):
        return why
    return Hindrance.IN_THE_WAY if Passage(surroundings, way, robot).free_length() < reach else None
