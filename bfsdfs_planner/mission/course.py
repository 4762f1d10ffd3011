"""A path being driven: the place reached, the time left, and the pieces for a driver."""

import itertools
import math
from functools import cached_property

import numpy as np

from ..model.geometry import Point, distances_along, wrap
from ..model.path import SAME_PLACE, Path, bends_evenly, directions, tool_is_on
from ..model.robot import Robot
from ..model.trajectory import (
    ARM,
    close_poses,
    gap_between,
    left_of_segment,
    seconds_along,
)

SHARP = 0.4  # radians; a piece ends at such a corner
MAX_TURNING = 1.6  # radians in one piece, so that it never comes back near itself
LONGEST_PIECE = 12.0  # metres, for a driver that follows curves; a path is a large message
RENEWED = 4.0  # metres before the end of such a piece at which the next one takes its place
WINDOW = 0.5  # metres ahead in which the robot's place is looked for

_numbers = itertools.count(1)


class Course(Path):
    """A path of close poses, with a cursor: the robot is on the segment from pose `at`.

    As `purposes`, booleans will do that say whether the tool is on. A course whose corners have
    been rounded keeps the one that it was made from, as `planned`, and for each of its own poses
    the place on that one.

    In a fleet, the robot may drive only as far as it is `allowed`, in metres from the first pose.
    """

    def __init__(
        self,
        poses: np.ndarray,
        purposes: np.ndarray,
        planned: "tuple[Course, np.ndarray] | None" = None,
    ) -> None:
        super().__init__(poses, purposes.astype(np.uint8, copy=False))
        self._planned = planned
        self.at = self.piece_end = 0
        self.number, self.allowed = next(_numbers), math.inf
        self._along = distances_along(poses)
        turns = np.r_[0.0, np.abs(wrap(np.diff(poses[:, 2])))]
        self._turned = np.cumsum(turns)
        self._corners = np.flatnonzero(turns > SHARP)
        self._work_starts = np.flatnonzero(self.working[1:] & ~self.working[:-1]) + 1
        self._piece_goes_on = False
        self._timed: tuple[Robot, np.ndarray] | None = None  # the seconds left at each pose

    @staticmethod
    def along(poses: np.ndarray, working: np.ndarray) -> "Course":
        """The course of a plan whose poses may be far apart."""
        close, segments = close_poses(poses, math.inf)
        # A round robot keeps its heading up to a corner.
        close[:-1, 2] = np.where(bends_evenly(poses)[segments], close[:-1, 2], poses[segments, 2])
        return Course(close, working[segments])

    @cached_property
    def working(self) -> np.ndarray:
        return tool_is_on(self.purposes)  # kept, as each tick asks for it

    def next_piece(self, stop_before_work: bool, follows_curves: bool) -> np.ndarray:
        """The poses from here to where the driver has to stop, or a good way toward there."""
        stops = [self._next_of(self._work_starts) if stop_before_work else len(self.working)]
        if follows_curves:
            stops.append(self._next_of(self._reversals))
            far = int(np.searchsorted(self._along, self._along[self.at] + LONGEST_PIECE))
            far = min(far, self._last_allowed)
            self.piece_end, self._piece_goes_on = min(far, *stops), far < min(stops)
        else:
            stops.append(self._next_of(np.flatnonzero(np.diff(self._gears)) + 1))
            curled = np.searchsorted(self._turned, self._turned[self.at] + MAX_TURNING, "right")
            stops.append(self._last_allowed)
            self.piece_end = min(int(curled), self._next_of(self._corners), *stops)
        return self.poses[self.at : self.piece_end + 1]

    @property
    def wants_next_piece(self) -> bool:
        """Whether the driver needs more of the course now, so as not to slow down; or less."""
        here, end = self._along[self.at], self._along[self.piece_end]
        if end > max(self.allowed, here) + SAME_PLACE:
            return True
        is_running_out = end - here < min(RENEWED, (self.allowed - here) / 2)
        # A driver that is sent the same piece at every tick never gets to say that it has arrived.
        return bool(self._piece_goes_on and is_running_out and self._last_allowed > self.piece_end)

    @property
    def is_held(self) -> bool:
        """Whether it may drive no farther. It may always turn on the spot."""
        return not self.is_done and self._last_allowed == self.at

    @property
    def _last_allowed(self) -> int:
        metres = max(self.allowed, self._along[self.at]) + SAME_PLACE
        return int(np.searchsorted(self._along, metres, "right")) - 1

    def metres_at(self, index: int) -> float:
        return float(self._along[index])

    def points_at(self, metres: np.ndarray) -> np.ndarray:
        """The x and y at some rising distances from the first pose."""
        first, last = np.searchsorted(self._along, metres[[0, -1]]).tolist()
        part = slice(max(first - 1, 0), last + 1)
        along, poses = self._along[part], self.poses[part]
        return np.column_stack([np.interp(metres, along, poses[:, axis]) for axis in (0, 1)])

    def advance(self, pose: Point) -> None:
        """Move on past the segments that the robot has left behind, within the piece."""
        farthest = self._along[self.at] + WINDOW
        while self.at + 1 < self.piece_end and self._along[self.at] < farthest:
            start, end, beyond = self.poses[self.at : self.at + 3].tolist()
            is_before_end = left_of_segment(pose, start, end) > 0
            if is_before_end and gap_between(pose, end) <= gap_between(pose, beyond):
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
        """What is to be saved or repaired: the rest as it was planned, with its sharp corners."""
        if self._planned is None:
            return self.still_to_drive()
        planned, places = self._planned
        return planned.from_pose(places[self.at])

    def still_to_drive(self) -> "Course":
        return self.from_pose(self.at)

    def from_pose(self, first: int) -> "Course":
        return Course(self.poses[first:], self.purposes[first:])

    def ahead(self, metres: float) -> np.ndarray:
        """The x and y of the next poses."""
        stop = int(np.searchsorted(self._along, self._along[self.at] + metres)) + 1
        return self.poses[self.at : stop, :2]

    def poses_ahead(self, metres: float) -> np.ndarray:
        """The next poses, up to a reversal. Turning counts toward the distance too."""
        progress = self._along[self.at :] + ARM * self._turned[self.at :]
        last = self.at + int(np.searchsorted(progress, progress[0] + metres))
        return self.poses[self.at : min(last, self._next_of(self._reversals)) + 1]

    def seconds_left(self, robot: Robot) -> float:
        if self._timed is None or self._timed[0] != robot:
            done = np.r_[0, seconds_along(self.poses, robot).cumsum()]
            self._timed = (robot, done[-1] - done)
        return float(self._timed[1][self.at])

    @cached_property
    def _gears(self) -> np.ndarray:
        """For each segment: 1 forward, -1 in reverse, or 0 for a turn on the spot."""
        is_corner = (np.diff(self._turned) > SHARP) & ~bends_evenly(self.poses)
        return np.where(is_corner, 1, directions(self.poses))

    @cached_property
    def _reversals(self) -> np.ndarray:
        """The poses from which the robot sets off the other way."""
        moving = np.flatnonzero(self._gears)
        return moving[1:][np.diff(self._gears[moving]) != 0]

    def _next_of(self, indices: np.ndarray) -> int:
        """The first of the sorted indices that lies ahead, or else the last pose's."""
        place = np.searchsorted(indices, self.at, "right")
        return int(indices[place]) if place < len(indices) else len(self.working)
