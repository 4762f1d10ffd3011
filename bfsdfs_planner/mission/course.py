"""A path being driven: the place reached on it, and the pieces that a driver is given."""

import math

import numpy as np

from ..model.geometry import Point, distances_along, step_lengths, wrap
from ..model.robot import Robot

SPACING = 0.05  # metres between poses at most, as controllers need
SHARP = 0.4  # radians; a piece ends at such a corner
MOST_TURNING = 1.6  # radians in one piece, so that it never comes back near itself
WINDOW = 0.5  # metres ahead in which the robot's place is looked for


class Course:
    """Close poses x, y, yaw, and for each segment whether the tool is on."""

    def __init__(self, poses: np.ndarray, working: np.ndarray) -> None:
        self.poses, self.working = poses, working
        self.at = self.piece_end = 0
        self._along = distances_along(poses)
        turns = np.r_[0.0, np.abs(wrap(np.diff(poses[:, 2])))]
        self._turned = np.cumsum(turns)
        self._corners = np.flatnonzero(turns > SHARP)
        self._work_starts = np.flatnonzero(working[1:] & ~working[:-1]) + 1

    @staticmethod
    def along(poses: np.ndarray, working: np.ndarray) -> "Course":
        """The course of a plan whose poses may be far apart."""
        parts = np.ceil(step_lengths(poses) / SPACING - 1e-6).astype(int).clip(1)
        segments = np.repeat(np.arange(len(parts)), parts)
        shares = (np.arange(len(segments)) - (np.cumsum(parts) - parts)[segments]) / parts[segments]
        close = poses[segments]
        close[:, :2] += shares[:, None] * (poses[segments + 1, :2] - close[:, :2])
        return Course(np.vstack([close, poses[-1:]]), working[segments])

    def next_piece(self, stop_before_work: bool) -> np.ndarray:
        """The poses from here to the next sharp corner; the last one faces the way on."""
        curled = np.searchsorted(self._turned, self._turned[self.at] + MOST_TURNING, "right")
        ends = [int(curled), self._next_of(self._corners)]
        if stop_before_work:
            ends.append(self._next_of(self._work_starts))
        self.piece_end = min(ends)
        return self.poses[self.at : self.piece_end + 1]

    def advance(self, pose: Point) -> None:
        """Move on past the segments that the robot has left behind, within the piece."""
        farthest = self._along[self.at] + WINDOW
        while self.at + 1 < self.piece_end and self._along[self.at] < farthest:
            (x, y, _), (next_x, next_y, _) = self.poses[self.at : self.at + 2].tolist()
            if (pose[0] - next_x) * (next_x - x) + (pose[1] - next_y) * (next_y - y) < 0:
                break
            self.at += 1

    def gap_to(self, pose: Point, index: int) -> float:
        return math.dist(pose[:2], self.poses[index, :2])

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

    def ahead(self, metres: float) -> np.ndarray:
        """The x and y of the next poses."""
        stop = int(np.searchsorted(self._along, self._along[self.at] + metres)) + 1
        return self.poses[self.at : stop, :2]

    def seconds_left(self, robot: Robot) -> float:
        length = self._along[-1] - self._along[self.at]
        return float(robot.driving_time(length, self._turned[-1] - self._turned[self.at]))

    def _next_of(self, indices: np.ndarray) -> int:
        """The first of the sorted indices that lies ahead, or else the last pose's."""
        place = np.searchsorted(indices, self.at, "right")
        return int(indices[place]) if place < len(indices) else len(self.working)
