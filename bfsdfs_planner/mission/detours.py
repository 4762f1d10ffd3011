"""Ways round what blocks a course, and back onto it."""

from dataclasses import replace

import numpy as np

from .._kernels import Cancel
from ..control.guard import room_to_turn
from ..errors import (
    GoalOccupied,
    GoalOutsideMap,
    NoValidPath,
    StartOccupied,
    StartOutsideMap,
    TimedOut,
)
from ..model.geometry import Point, distances_along, runs
from ..model.path import Path
from ..model.robot import Robot
from ..model.trajectory import gap_between
from ..planning.planner import Planner
from .course import Course

ON_PATH_TOLERANCE = 0.08  # metres; a robot this near its place on a course needs no way back to it
BRAKING_DISTANCE = 0.1  # metres
MAX_REJOIN_DISTANCE = 0.5  # metres; from farther off, it goes straight to the next work instead

NO_WAY = (NoValidPath, GoalOccupied, GoalOutsideMap, StartOccupied, StartOutsideMap, TimedOut)


def travel(planner: Planner, start: Point, goal: Point, cancel: Cancel) -> Course:
    """A short, smooth way with the tool off."""
    plan = planner.for_travel().plan(start, goal, cancel=cancel)
    return Course.along(plan.poses, plan.working)


def with_tolerance(planner: Planner, goal_tolerance: float) -> Planner:
    return planner.with_settings(replace(planner.settings, goal_tolerance=goal_tolerance))


def is_blocked(course: Course, planner: Planner) -> bool:
    """SLAM shifts a wall by a cell from one map to the next. That may take half of the margin."""
    unsafe = planner.unsafe_segments(course.poses)
    slack = min(planner.settings.safety_margin / 2 / planner.grid_map.resolution, 1.0)
    return bool(unsafe.any() and (unsafe & planner.safety.too_near(course.poses, slack)).any())


def repair_path(
    course: Course, pose: Point, planner: Planner, map_planner: Planner, cancel: Cancel
) -> Course | None:
    """The course from where the robot is, less what is blocked. None if nothing remains.

    `planner` also knows the obstacles that the map lacks. They count only for getting back onto
    the course, because those farther on may be gone by the time that the robot gets there. The
    task comes back for any work that is left out.
    """
    # A robot that has braked stands a little past the place where it was told to.
    robot = planner.settings.robot
    if robot.is_round:
        gaps = np.hypot(*(course.ahead(BRAKING_DISTANCE) - pose[:2]).T)
    else:
        gaps = np.array(
            [gap_between(pose, each) for each in course.poses_ahead(2 * BRAKING_DISTANCE)]
        )
    nearest = int(gaps.argmin())
    if 0 < nearest < len(course.working):
        course = course.from_pose(nearest)
    for entry in _entries(course, pose, planner):
        if entry == 0 and _is_joined(course, pose, robot):
            return _chained(_safe_parts(course, entry, map_planner, cancel))
        joined = _past_first_travel(course) if entry == 0 and robot.is_round else course
        if way := _way_onto(joined, entry, pose, planner, cancel):
            return _chained([way, *_safe_parts(joined, entry, map_planner, cancel)])
    return None


def _past_first_travel(course: Course) -> Course:
    """Where the tool is off, the robot can merge into the course at a slant, and save two turns."""
    first_work = int(np.append(course.working, True).argmax())
    skipped = min(len(course.ahead(MAX_REJOIN_DISTANCE)) - 1, first_work, len(course.working) - 1)
    return course.from_pose(skipped)


def with_errand(
    course: Course, errand: Course, planner: Planner, map_planner: Planner, cancel: Cancel
) -> Course | None:
    """The errand and then the course; None if it is quicker to come back for the errand later."""
    robot, end_of_errand = planner.settings.robot, errand.poses[-1]
    rest = repair_path(course, end_of_errand, planner, map_planner, cancel)
    if rest is None:
        return None
    try:
        return_trip = travel(map_planner, course.poses[-1], end_of_errand, cancel)
    except NO_WAY:
        return None
    way_back = rest.seconds_left(robot) - course.seconds_left(robot)
    is_worth_it = 2 * way_back < return_trip.seconds_left(robot)
    return _chained([errand, rest]) if is_worth_it else None


def _is_joined(course: Course, pose: Point, robot: Robot) -> bool:
    if robot.is_round:
        return course.gap_to(pose, 0) <= ON_PATH_TOLERANCE
    return gap_between(pose, course.poses[0]) <= ON_PATH_TOLERANCE * 0.75


def _entries(course: Course, pose: Point, planner: Planner) -> list[int]:
    """The poses at which the robot may join the course, best first."""
    blocked = planner.unsafe_segments(course.poses)
    robot = planner.settings.robot
    blocked_nearby = np.flatnonzero(
        blocked[: len(course.ahead(MAX_REJOIN_DISTANCE + room_to_turn(robot)))]
    )
    work = course.working & ~blocked
    is_near_start = course.gap_to(pose, 0) <= MAX_REJOIN_DISTANCE
    if is_near_start and len(blocked_nearby):
        work[: blocked_nearby[0]] = False
    stretches = runs(work).tolist()
    later_work = [
        each for start, stop in stretches for each in _ways_in(course, start, stop, robot)
    ]
    may_set_off = is_near_start and len(course.working) and not len(blocked_nearby)
    return [0, *later_work] if may_set_off else later_work


def _ways_in(course: Course, start: int, stop: int, robot: Robot) -> list[int]:
    """Where to join a stretch of work. A robot that is not round may need a run-up to it."""
    if robot.is_round or start == 0:
        return [start]
    along = distances_along(course.poses[start : stop + 1])
    later = start + int(np.searchsorted(along, 2 * robot.planned_radius + robot.radius)) + 1
    entries = [start, later] if robot.allow_reverse else [later]
    return [entry for entry in entries if entry < stop]


def _safe_parts(course: Course, entry: int, planner: Planner, cancel: Cancel) -> list[Path]:
    """The course from `entry` on, with ways round what the planner's map blocks."""
    safe = ~planner.unsafe_segments(course.poses)
    if entry == 0 and safe.all():
        return [course]
    safe[:entry] = False
    parts: list[Path] = []
    for start, stop in runs(safe).tolist():
        work = start + np.flatnonzero(course.working[start:stop])
        if not len(work):
            continue  # it is travel that now leads nowhere
        first, last = start if start == entry else int(work[0]), int(work[-1]) + 1
        if start != entry:
            here = parts[-1].poses[-1] if parts else course.poses[entry]
            entries = _ways_in(course, first, last, planner.settings.robot)
            ways = ((each, _way_onto(course, each, here, planner, cancel)) for each in entries)
            first, way = next((each for each in ways if each[1]), (first, None))
            if not way:
                continue
            parts.append(way)
        parts.append(course.part(first, last))
    return parts


def _way_onto(
    course: Course, index: int, start: Point, planner: Planner, cancel: Cancel
) -> Course | None:
    goal, tolerance = course.poses[index], 0.0  # a robot that is not round can't make up a gap
    if planner.settings.robot.is_round:
        start, goal, tolerance = start[:2], goal[:2], 3 * planner.grid_map.resolution
    try:
        return travel(with_tolerance(planner, tolerance), start, goal, cancel)
    except NO_WAY:
        return None


def _chained(parts: list[Path]) -> Course | None:
    """One course from several, each of which begins where the last one ends."""
    if not any(len(part.purposes) for part in parts):
        return None
    whole = Path.chain(parts)
    return Course(whole.poses, whole.purposes)
