"""What perception knows at one moment. It is all that a mission learns of the robot."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..model.geometry import Pose, placed
from ..support.reasons import Reason
from .contact import Contact
from .drive import Hindrance
from .poses import IDENTITY
from .surroundings import View


def _no_points() -> np.ndarray:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class RobotState:
    """A robot has one `Perception`, beside whatever steers it. This value is made from it."""

    trouble: Reason | None  # why the robot must not move
    pose: Pose | None = None  # on the map; None while that is unknown or stale
    is_pose_in_doubt: bool = False  # the localiser's pose has jumped
    correction: Pose = IDENTITY  # the pose of the odom frame on the map
    sideways_error: float = 0.0  # of the pose, in metres; 0 where walls fix it
    localiser_error: float = math.inf  # what that error is where they don't
    scan_range: float = 0.0
    field_of_view: float = math.tau  # the radians that the scanner sees past the robot's own body
    sees_behind: bool = True  # if not, the robot reverses only where it has just been
    contact: Contact | None = None  # the latest thing that the robot has felt
    pressed: Hindrance | None = None  # a bumper or a cliff sensor that is on

    # In the odom frame:
    view: View | None = None  # what the newest scan saw to be clear
    obstacles: np.ndarray = field(default_factory=_no_points)  # points not to be touched
    newly_unmapped: np.ndarray = field(default_factory=_no_points)  # that scan's, off the walls

    @property
    def echoes(self) -> np.ndarray:
        """The obstacles, on the map."""
        return placed(self.correction, self.obstacles)
