"""What a robot tells the traffic rules: where it is, and where it wants to go."""

import math
from dataclasses import replace

import numpy as np

from ..control.drive import Hindrance
from ..mission.course import Course
from ..mission.executor import Executor, Phase
from ..mission.mission import Mission
from ..mission.outcome import Activity
from ..mission.tasks.docking import GoHome
from ..mission.tasks.go_to import Linger
from ..model.geometry import Point, placed
from .claims import CLAIM_TIME
from .messages import STEP, Motion, Stance

LONGEST_WAY = 100.0  # metres
RUN_IN = 0.7  # metres from where docking begins to the charger, as Nav2 has it by default
WORK_AHEAD = 6.0  # metres of the way from where the work begins, or two claims if that is more


def motion_of(mission: Mission, dock: Point | None, last: Motion | None) -> Motion | None:
    """A robot that is unsure of its pose is taken to be where it last was."""
    context, executor = mission.context, mission.executor
    pose = None if context.robot.is_pose_in_doubt else context.pose()
    run_in = _run_in(mission)
    if dock and (context.is_docked(dock) or (executor and executor.is_docking)):
        body = _line(pose or dock, dock)
        body = body if context.is_docked(dock) else np.vstack([body, run_in])
        return Motion(Stance.PARKED, body, dock[2] if len(dock) == 3 else 0.0, body[:1])
    if pose:
        body, yaw = np.array([pose[:2]]), pose[2]
    elif last:
        body, yaw = last.body[:1], last.yaw
    else:
        return None

    if executor is None or not executor.task.may_give_way:
        return Motion(Stance.PARKED, np.vstack([body, run_in]), yaw, body[:1])
    motion = Motion(_stance_of(executor), body, yaw, body[:1], gave_way=executor.gave_way)
    if executor.waiting_for is Hindrance.IN_THE_WAY:
        motion = replace(motion, is_blocked=True)
    if context.robot.trouble:
        motion = replace(motion, stance=Stance.BUSY)
    if executor.giving_way:
        motion = replace(motion, giving_way=executor.giving_way.number)
    if motion.stance is Stance.DRIVING and executor.course and mission.job:
        speed = mission.job.request.settings.max_speed
        motion = _with_way(motion, executor.course, max(WORK_AHEAD, 2 * CLAIM_TIME * speed))
        if motion.stays and len(run_in):
            return replace(motion, way=np.vstack([motion.way, run_in]), run_in=len(run_in))
        return motion
    if isinstance(executor.task, Linger):
        return replace(motion, target=0, stays=True)
    return motion


def _run_in(mission: Mission) -> np.ndarray:
    """The points that a robot on its way home will drive over blindly, if it docks itself."""
    dock, docker = mission.job.dock if mission.job else None, mission.context.docker
    is_homing = mission.executor is not None and isinstance(mission.executor.task, GoHome)
    if not (is_homing and docker and docker.is_served and dock and len(dock) == 3):
        return np.empty((0, 2))
    return _line(dock, placed(dock, (RUN_IN, 0.0)))[1:]


def _line(start: Point, end: Point) -> np.ndarray:
    return np.linspace(start[:2], end[:2], math.ceil(math.dist(start[:2], end[:2]) / STEP) + 1)


def _stance_of(executor: Executor) -> Stance:
    if executor.phase in (Phase.DRIVING, Phase.HELD, Phase.SPINNING_UP):
        return Stance.DRIVING
    is_waiting = executor.activity is Activity.WAITING and not executor.giving_way
    return Stance.STANDING if is_waiting else Stance.BUSY


def _with_way(motion: Motion, course: Course, work_ahead: float) -> Motion:
    """The way leads to the robot's goal, or a little way into its next work."""
    start, end = course.metres_at(course.at), course.metres_at(len(course.working))
    last = course.at + len(course.ahead(LONGEST_WAY)) - 1
    working = course.working[course.at : last]
    target = course.metres_at(course.at + int(working.argmax()) if working.any() else last)
    length = min(target + work_ahead * working.any(), end, start + LONGEST_WAY) - start
    way = course.points_at(start + STEP * np.arange(math.ceil(length / STEP) + 1))
    is_whole = start + length >= end - 1e-9
    return replace(
        motion,
        way=way,
        course=course.number,
        metres=start,
        target=min(math.ceil((target - start) / STEP), len(way) - 1),
        stays=is_whole and not working.any() and not motion.giving_way,
        is_whole=is_whole,
    )
