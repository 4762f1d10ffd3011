"""A path: where the robot goes, which way it faces, and what each segment is for."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from .geometry import step_lengths, wrap

SAME_PLACE = 1e-6  # metres; a shorter segment is a turn on the spot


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


def heading_changes(poses: np.ndarray) -> np.ndarray:
    """For each segment, the angle that the body turns, by the shorter way; left is positive."""
    return wrap(np.diff(poses[:, 2]))


def directions(poses: np.ndarray) -> np.ndarray:
    """For each segment: 1 forward, -1 in reverse, or 0 if the robot stays in its place."""
    dx, dy = np.diff(poses[:, :2], axis=0).T
    heading = poses[:-1, 2] + heading_changes(poses) / 2
    ahead = dx * np.cos(heading) + dy * np.sin(heading)
    return np.where(ahead < -SAME_PLACE / 2, -1, 1) * (step_lengths(poses) > SAME_PLACE)


def count_reversals(poses: np.ndarray) -> int:
    """How often the robot changes between forward and reverse."""
    signs = directions(poses)
    return int(np.count_nonzero(np.diff(signs[signs != 0])))


@dataclass(frozen=True, eq=False)
class Path:
    """Poses x, y, yaw in the map's frame. A segment is the step from one pose to the next.

    The yaw is the heading of the robot's body, and `purposes` holds one `Purpose` a segment.

    A round robot faces along each segment, and turns at the corners. For any other robot, every
    turn is spelt out: along a segment the place and the heading change evenly, the heading by the
    shorter way. The yaw is the body's also in reverse, and a turn on the spot is a run of poses in
    one place.
    """

    poses: np.ndarray
    purposes: np.ndarray = field(repr=False)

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
