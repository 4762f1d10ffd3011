"""A short-lived picture of what is round the robot, in the odom frame."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels import EchoMarks, bearings_of, free_run, seen_beyond, view_along
from ..model.geometry import XY, Pose, placed
from .body import Body
from .odometry import Odometry
from .poses import compose
from .scan import Rays

RANGE = 2.5  # metres from the scanner within which things are marked
HIDDEN = 0.04  # metres; a ray that ends this much short of a mark says nothing about it
CLEAR_TIME = 10.0  # seconds for which a place that the robot has seen, or been in, counts as clear

AHEAD = 45  # degrees to each side of straight on, which the robot has to see
WIDEST_GAP = 30  # degrees of that which may be missing: a post's shadow, or failed rays
HALF_DEAD = 120  # degrees; more than a pane of glass fills, beyond the near limit
FLANKS = np.radians([30, -30, 50, -50, 70, -70])  # the bearings of its sides that need watching


@dataclass(frozen=True, eq=False)
class View:
    """What one scan saw to be clear: a range for each degree round `eye`, or 0 for nothing."""

    time: float
    eye: XY
    ranges: np.ndarray
    blind_within: np.ndarray  # for each degree, the range within which it would have missed things

    @staticmethod
    def along(
        rays: Rays, time: float, lengths: np.ndarray, blind_within: np.ndarray, range_min: float
    ) -> "View":
        """The arrays have a number for each ray. One of no length has seen nothing."""
        eye = compose(rays.pose, (*rays.eye, 0.0))[:2]
        ranges = view_along(rays.pose, rays.eye, rays.ends, lengths, blind_within, range_min)
        return View(time, eye, *ranges)

    def beyond(self, points: np.ndarray) -> np.ndarray:
        """How far the scanner saw past each point; negative where it could not see the point."""
        beyond = seen_beyond(self.ranges, self.eye, points)
        beyond[self.is_blind_to(points)] = -np.inf
        return beyond

    def is_blind_to(self, points: np.ndarray) -> np.ndarray:
        offsets = points - self.eye
        return np.hypot(offsets[:, 0], offsets[:, 1]) < self.blind_within[bearings_of(offsets)]

    def shadows_of_vanished(self, points: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Places so far behind those of the points toward which the scanner may have failed."""
        offsets = points - self.eye
        offsets = offsets[np.isinf(self.blind_within[bearings_of(offsets)])]
        away = offsets / np.hypot(*offsets.T)[:, None]
        return (self.eye + offsets + depths[:, None, None] * away).reshape(-1, 2)

    @property
    def is_half_dead(self) -> bool:
        return bool(np.count_nonzero((self.ranges == 0) & np.isinf(self.blind_within)) >= HALF_DEAD)

    @cached_property
    def _sees_all_round(self) -> bool:
        return bool(np.count_nonzero(self.ranges == 0) < WIDEST_GAP)

    def sees_toward(self, heading: float, degrees: int = AHEAD) -> bool:
        return self._sees_all_round or not has_gap(self.ranges > 0, heading, degrees)


def has_gap(sees: np.ndarray, heading: float, degrees: int) -> bool:
    """Whether a wide part is missing within so many degrees of a heading."""
    if np.count_nonzero(~sees) < WIDEST_GAP:
        return False
    middle = round(math.degrees(heading))
    seen = sees.take(np.arange(middle - degrees, middle + degrees + 1), mode="wrap")
    if np.count_nonzero(~seen) < WIDEST_GAP:
        return False
    gaps = np.diff(np.flatnonzero(seen), prepend=-1, append=len(seen)) - 1
    return bool(gaps.max() >= WIDEST_GAP)


class Surroundings:
    """`obstacles` are the points that the robot must not touch; `unmapped` those on no wall."""

    def __init__(self, odometry: Odometry) -> None:
        self._odometry = odometry
        self.view: View | None = None
        self.obstacles = self.unmapped = self.newly_unmapped = np.empty((0, 2))
        self._marks = EchoMarks()
        self._views: deque[View] = deque()

    @property
    def trail(self) -> list[Pose]:
        """Where the robot has just been."""
        return self._odometry.trail(since=self._odometry.time - CLEAR_TIME)

    def update(
        self, view: View, echoes: np.ndarray, on_surface: np.ndarray, is_mapped: np.ndarray
    ) -> None:
        """The scan's echoes replace the marks that it could see. Hidden marks stay a while."""
        self._marks.update(view, echoes, on_surface, is_mapped, HIDDEN)
        self.obstacles, self.unmapped, self.newly_unmapped = self._marks.obstacles()
        self.view = view
        self._views.append(view)
        while abs(view.time - self._views[0].time) > CLEAR_TIME:
            self._views.popleft()

    def forget_within(self, pose: Pose, body: Body) -> None:
        self._marks.forget(self.obstacles[body.gaps_from(pose, self.obstacles) < 0])
        self.obstacles, self.unmapped, self.newly_unmapped = self._marks.obstacles()

    def free_run(self, pose: Pose, radius: float) -> float:
        """How far a circle can go straight on from a pose before it touches something."""
        return free_run(self.obstacles, pose, radius)

    def sees_toward(self, heading: float, degrees: int = AHEAD) -> bool:
        """With no scan at all, the robot either has no scanner, or stands for want of a scan."""
        return self.view is None or self.view.sees_toward(heading, degrees)

    def unseen_flank(self, pose: Pose, radius: float, distance: float) -> float | None:
        """The direction of a place, not lately seen, that a circle would sweep by going on so far.

        A scanner that sees all round has none. One that sees only forward has seen the sides of
        its way from farther back, but not after a turn.
        """
        if self.sees_toward(pose[2], 90):
            return None
        radius += HIDDEN  # or what stands at the very edge of the way would pass for seen
        flanks = np.column_stack([radius * np.cos(FLANKS) + distance, radius * np.sin(FLANKS)])
        unseen = self.unseen(placed(pose, flanks))
        return math.atan2(unseen[0, 1] - pose[1], unseen[0, 0] - pose[0]) if len(unseen) else None

    def unseen(self, points: np.ndarray) -> np.ndarray:
        """Those of the points that no recent scan has reached."""
        for view in reversed(self._views):
            if not len(points):
                break
            points = points[seen_beyond(view.ranges, view.eye, points) < -HIDDEN]
        return points

    def gap_to_unmapped(self, pose: Pose) -> float:
        """From a pose to the nearest thing ahead that the map lacks, and that may well move."""
        if not len(self.unmapped):
            return math.inf
        ahead, aside = placed((0, 0, -pose[2]), self.unmapped - pose[:2]).T
        return float(np.hypot(ahead, aside)[ahead > 0].min(initial=math.inf))
