"""A plan being driven: the place reached on it, and the pieces that a driver is given."""

import math
from dataclasses import replace

import numpy as np

from .._kernels import Cancel
from ..errors import GoalOccupied, GoalOutsideMap, NoValidPath
from ..model.geometry import Point, distances_along, runs, wrap
from ..planning.planner import Planner
from ..settings import Settings

SHARP = 0.4  # radians; a piece ends at such a corner
MOST_TURNING = 1.6  # radians in one piece, so that it never comes back near itself
WINDOW = 0.5  # metres ahead in which the robot's place is looked for
JOINED = 0.06  # metres; a robot this near its place needs no way back to it


class Course:
    """Close poses x, y, yaw, and for each segment whether the tool is on."""

    def __init__(self, poses: np.ndarray, working: np.ndarray) -> None:
        self.poses, self.working = poses, working
        self.at = self.piece_end = 0
        self._along = distances_along(poses)
        self._turns = np.r_[0.0, np.abs(wrap(np.diff(poses[:, 2])))]
        self._turned = np.cumsum(self._turns)
        self._sharp = np.r_[np.flatnonzero(self._turns > SHARP), len(poses) - 1]

    def next_piece(self) -> np.ndarray:
        """The poses from here to the next sharp corner; the last one faces the way on."""
        curled = np.searchsorted(self._turned, self._turned[self.at] + MOST_TURNING, "right")
        corner = self._sharp[
            min(int(np.searchsorted(self._sharp, self.at, "right")), len(self._sharp) - 1)
        ]
        self.piece_end = int(min(corner, curled))
        return self.poses[self.at : self.piece_end + 1]

    def advance(self, pose: Point) -> None:
        """Move up to the nearest segment a little way ahead, within the piece."""
        stop = min(
            int(np.searchsorted(self._along, self._along[self.at] + WINDOW)) + 1, self.piece_end
        )
        if stop > self.at:
            middles = (self.poses[self.at : stop, :2] + self.poses[self.at + 1 : stop + 1, :2]) / 2
            self.at += int(np.hypot(*(middles - pose[:2]).T).argmin())

    def gap_to_piece_end(self, pose: Point) -> float:
        return math.dist(pose[:2], self.poses[self.piece_end, :2])

    @property
    def is_done(self) -> bool:
        return self.at == len(self.working)

    @property
    def is_working(self) -> bool:
        return not self.is_done and bool(self.working[self.at])

    @property
    def share_done(self) -> float:
        return float(self._along[self.at] / self._along[-1]) if self._along[-1] else 1.0

    def rest(self) -> "Course":
        return Course(self.poses[self.at :], self.working[self.at :])

    def seconds_left(self, settings: Settings) -> float:
        driving = (self._along[-1] - self._along[self.at]) / settings.max_speed
        return float(driving + (self._turned[-1] - self._turned[self.at]) / settings.max_turn_rate)

    def unsafe(self, planner: Planner) -> np.ndarray:
        """For each segment, whether the planner's map blocks it."""
        cspace = planner.cspace
        cells = cspace.frame.to_cells(self.poses[:, :2])
        unsafe = np.zeros(len(self.working), dtype=bool)
        unsafe[cspace.checker.unsafe_segments(cells)] = True
        return unsafe


def travel(planner: Planner, start: Point, goal: Point, cancel: Cancel) -> Course:
    """A short, smooth way with the tool off."""
    settings = replace(
        planner.settings,
        algorithm="astar",
        connectivity="auto",
        smooth=True,
        cell_size_x=0,
        cell_size_y=0,
    )
    plan = planner.with_settings(settings).plan(start, goal, cancel=cancel)
    return Course(plan.poses, plan.working)


def rejoined(
    course: Course, planner: Planner, pose: Point, cancel: Cancel
) -> tuple[Course, np.ndarray]:
    """The course from where the robot is, round whatever now blocks it; and the work left out."""
    planner = planner.with_settings(
        replace(planner.settings, goal_tolerance=3 * planner.cspace.resolution)
    )
    safe = ~course.unsafe(planner)
    kept = np.zeros(len(safe), dtype=bool)
    poses, working = [np.array([pose], dtype=float)], [np.zeros(0, dtype=bool)]
    for first, last in _worth_driving(course, safe, pose):
        here, there = poses[-1][-1], course.poses[first]
        if first == 0 and np.hypot(*(here - there)[:2]) <= JOINED:
            way = np.array([there])
        else:
            try:
                way = travel(planner, here[:2], there[:2], cancel).poses
            except (NoValidPath, GoalOccupied, GoalOutsideMap):
                continue
        poses[-1] = poses[-1][:-1]
        poses += [way, course.poses[first + 1 : last + 1]]
        working += [np.zeros(len(way) - 1, dtype=bool), course.working[first:last]]
        step = course.poses[first + 1, :2] - way[-1, :2]
        way[-1, 2] = np.arctan2(step[1], step[0])
        kept[first:last] = True
    left_out = course.poses[:-1, :2][course.working & ~kept]
    return Course(np.vstack(poses), np.concatenate(working)), left_out


def _worth_driving(course: Course, safe: np.ndarray, pose: Point) -> list[tuple[int, int]]:
    """The safe stretches, less any travel that now leads from or to nowhere."""
    is_on_course = np.hypot(*(course.poses[0, :2] - pose[:2])) <= JOINED
    stretches = []
    for start, stop in runs(safe).tolist():
        work = start + np.flatnonzero(course.working[start:stop])
        first = start if start == 0 and is_on_course else work.min(initial=stop)
        last = stop if stop == len(safe) else work.max(initial=start - 1) + 1
        if first < last:
            stretches.append((int(first), int(last)))
    return stretches
