"""A path: where the robot goes, which way it faces, and what each segment is for."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np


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
    """Poses x, y, yaw in the map's frame. A segment is the step from one pose to the next.

    The yaw is the heading of the robot's body, and `purposes` holds one `Purpose` a segment.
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
    def reversing(self) -> np.ndarray:
        """For each segment, whether the robot moves against its heading."""
        dx, dy = np.diff(self.poses[:, :2], axis=0).T
        heading = self.poses[:-1, 2]
        return dx * np.cos(heading) + dy * np.sin(heading) < 0
