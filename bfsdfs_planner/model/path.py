"""A path: where the robot goes, which way it faces, and what each segment is for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import corners, spaced_poses, subdivided_poses
from ..errors import InvalidSetting
from ..support.limits import MAX_POSES
from .geometry import Frame, headings, step_lengths, wrap

SAME_PLACE = 1e-6  # metres; a shorter segment is a turn on the spot
_TOO_MANY_POSES = f"the plan would have over {MAX_POSES:,} poses; raise pose_spacing"


class Purpose(IntEnum):
    """What a segment is for."""

    TRAVEL = 0  # getting somewhere, with the tool off
    WORK = 1  # covering floor
    LANE = 2  # work along a straight lane, which must keep its direction while a sweep is planned
    PRIMARY = 3  # work on the primary path of a branching walk
    LEAD_OUT = 4  # leaving, or returning to, a start where the robot lacks its clearance


_TOOL_IS_ON = np.array([each in (Purpose.WORK, Purpose.LANE, Purpose.PRIMARY) for each in Purpose])


def tool_is_on(purposes: np.ndarray) -> np.ndarray:
    return _TOOL_IS_ON[purposes]


@dataclass(frozen=True, eq=False)
class Path:
    """Poses x, y, yaw, and a `Purpose` for each segment from one pose to the next.

    A plan is in metres. Inside the planner a path is in cells, and that of a round robot is only
    x and y until `with_headings` adds the yaw.

    A round robot faces along each segment, and turns at the corners. For any other robot, each
    segment is a straight, an arc or a turn on the spot, of under half a circle. The yaw is the
    heading of the body, also in reverse.
    """

    poses: np.ndarray
    purposes: np.ndarray = field(repr=False)

    @staticmethod
    def through(poses: ArrayLike, purpose: int = Purpose.TRAVEL) -> "Path":
        """A path whose segments all have one purpose."""
        poses = np.asarray(poses, dtype=float)
        purposes = np.empty(len(poses) - 1, dtype=np.uint8)
        purposes.fill(int(purpose))  # as a plain int, which numpy takes far faster than an enum
        return Path(poses, purposes)

    @staticmethod
    def chain(paths: "Sequence[Path]") -> "Path":
        """One path from several, each of which begins where the last one ends."""
        poses = chained([path.poses for path in paths])
        return Path(poses, np.concatenate([path.purposes for path in paths]))

    def part(self, first: int, last: int) -> "Path":
        """From one pose to another, both included."""
        return Path(self.poses[first : last + 1], self.purposes[first:last])

    def reversed(self) -> "Path":
        """The same poses from the last to the first."""
        return Path(self.poses[::-1], self.purposes[::-1])

    def moved(self, source: Frame, onto: Frame) -> "Path":
        """The same x and y in the cells of another grid."""
        return Path(onto.to_cells(source.to_metres(self.poses)), self.purposes)

    def corners(self) -> "Path":
        """The x and y of only the poses where the path turns or its purpose changes."""
        return Path(*corners(self.poses[:, :2], self.purposes))

    def subdivided(
        self, spacing: float, max_turn: float = math.inf, arc_spacing: float = math.inf
    ) -> "Path":
        """The same path in segments of at most `spacing`. The other limits need a yaw."""
        if self.poses.shape[1] == 2:
            close = self.with_headings(spacing)
            return Path(close.poses[:, :2].copy(), close.purposes)
        poses, segments = subdivided(self.poses, spacing, max_turn, arc_spacing)
        return Path(poses, self.purposes[segments])

    def with_headings(self, spacing: float) -> "Path":
        """From a path of x and y: poses at most `spacing` apart that face the way they go."""
        poses, parts = spaced_poses(self.poses, spacing, MAX_POSES)
        if poses is None:
            raise InvalidSetting(_TOO_MANY_POSES)
        return Path(poses, self.purposes.repeat(parts))

    @property
    def points(self) -> np.ndarray:
        """The poses, by the name that a plug-in's `Route` has for them."""
        return self.poses

    @property
    def working(self) -> np.ndarray:
        """For each segment, whether the tool is on."""
        return tool_is_on(self.purposes)

    @property
    def primary(self) -> np.ndarray:
        """For each segment, whether it is on a branching walk's primary path."""
        return self.purposes == Purpose.PRIMARY

    @property
    def cramped(self) -> np.ndarray:
        """For each segment, whether it leads out from a start that lacks the clearance."""
        return self.purposes == Purpose.LEAD_OUT

    @property
    def ends_cramped(self) -> bool:
        """Whether it ends by returning to such a start."""
        return bool(self.cramped[-1:].any())

    @property
    def reversing(self) -> np.ndarray:
        """For each segment, whether the robot moves against its heading."""
        return directions(self.poses) < 0

    @property
    def pivoting(self) -> np.ndarray:
        """For each segment, whether it is part of a turn on the spot."""
        return directions(self.poses) == 0


Route = Path  # the name for a path in cells, which a coverage plug-in returns


def chained(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join arrays of poses. Where two meet, the pose with which the later one begins is kept."""
    return np.concatenate([*(part[:-1] for part in parts), parts[-1][-1:]])


def subdivided(
    poses: np.ndarray,
    spacing: float,
    max_turn: float,
    arc_spacing: float = math.inf,
    *,
    along_arcs: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Poses within those limits of each other, and for each new segment the old one it is part of.

    Without `along_arcs`, the new poses lie on the straight lines between the old ones.
    """
    close = subdivided_poses(poses, spacing, max_turn, arc_spacing, along_arcs, MAX_POSES)
    if close is None:
        raise InvalidSetting(_TOO_MANY_POSES)
    return close


def heading_changes(poses: np.ndarray) -> np.ndarray:
    """For each segment, the angle that the body turns, by the shorter way; left is positive."""
    return wrap(np.diff(poses[:, 2]))


def slip_angles(poses: np.ndarray) -> np.ndarray:
    """The angle between each segment and the heading halfway along it: 0 or pi if wheels roll."""
    halfway = poses[:-1, 2] + heading_changes(poses) / 2
    return wrap(headings(np.diff(poses, axis=0)) - halfway)


def bends_evenly(poses: np.ndarray) -> np.ndarray:
    """For each segment, whether it is an arc, rather than a line with a corner at its end."""
    off_axis = np.abs(np.sin(slip_angles(poses)))
    return (off_axis < np.abs(heading_changes(poses)) / 4) | (step_lengths(poses) <= SAME_PLACE)


def directions(poses: np.ndarray) -> np.ndarray:
    """For each segment: 1 forward, -1 in reverse, or 0 if the robot stays in its place."""
    lengths = step_lengths(poses)
    ahead = lengths * np.cos(slip_angles(poses))
    return np.where(ahead < -SAME_PLACE / 2, -1, 1) * (lengths > SAME_PLACE)


def arc_lengths(poses: np.ndarray) -> np.ndarray:
    """The length of each segment as an arc; negative in reverse, and 0 for a turn on the spot."""
    return directions(poses) * step_lengths(poses) / np.sinc(heading_changes(poses) / math.tau)


def count_reversals(poses: np.ndarray) -> int:
    """How often the robot changes between forward and reverse."""
    signs = directions(poses)
    return int(np.count_nonzero(np.diff(signs[signs != 0])))
