"""The simulated robot's battery, its charger, and a base that drives on and off that by itself."""

import math
from enum import Enum, auto

from ..control.drive import Velocity
from ..control.poses import compose, inverse
from ..model.geometry import Pose

IDLE_DRAIN = 0.2  # of a robot that stands, as a share of one that drives
CHARGING_RATE = 2.0  # the same for the charge that it gains on its charger

DOCK_DEPTH = 0.3  # metres from where docking begins to the charger
CONTACTS = (0.1, 0.5)  # metres and radians from the charger's pose within which it charges
CAPTURE = (0.25, 0.6)  # the same from where docking begins, within which the base finds it
DOCKING_SPEED = 0.1  # m/s
STEERING_GAIN = 2.0  # rad/s for each radian that the base is off its way to the charger
DOCKING_TIMEOUT = 20.0  # seconds


class Battery:
    def __init__(self) -> None:
        self.share = 1.0  # of a full charge; at 0 the wheels stand

    def run(self, share_of_life: float, is_moving: bool, is_charging: bool) -> None:
        rate = CHARGING_RATE if is_charging else -1.0 if is_moving else -IDLE_DRAIN
        self.share = min(max(self.share + rate * share_of_life, 0.0), 1.0)


class Manoeuvre(Enum):
    NONE = auto()
    DOCKING = auto()
    UNDOCKING = auto()
    BACKING_OUT = auto()  # after an attempt that has missed the contacts


class Dock:
    """`pose` is where docking begins. Unless the base docks itself, the charger is there too."""

    def __init__(self, pose: Pose, docks_itself: bool, robot: Pose) -> None:
        self.pose, self.docks_itself = pose, docks_itself
        self.charger = compose(pose, (DOCK_DEPTH * docks_itself, 0.0, 0.0))
        self.is_charging = self._is_on_charger = _is_within(self.charger, robot, CONTACTS)
        self.manoeuvre = Manoeuvre.NONE
        self.has_succeeded = False  # the last manoeuvre
        self._misses, self._seconds = 0, 0.0

    def begin(self, manoeuvre: Manoeuvre, robot: Pose) -> None:
        """Dock or undock, as the base's action does. NONE cancels that."""
        can_find_it = self._is_on_charger or _is_within(self.pose, robot, CAPTURE)
        self.manoeuvre = manoeuvre if can_find_it and self.docks_itself else Manoeuvre.NONE
        self.has_succeeded, self._seconds = False, 0.0

    def update(self, robot: Pose, failed_dockings: int) -> None:
        """Each arrival at the charger is an attempt, which meets the contacts or misses them."""
        was_on_charger = self._is_on_charger
        self._is_on_charger = _is_within(self.charger, robot, CONTACTS)
        if not self._is_on_charger:
            self.is_charging = False
        elif not was_on_charger:
            self.is_charging = self._misses >= failed_dockings
            self._misses = 0 if self.is_charging else self._misses + 1

    def steer(self, robot: Pose, seconds: float) -> Velocity:
        """The base's own velocity during a manoeuvre, which ends when it has got there."""
        self._seconds += seconds
        behind, left, _ = compose(inverse(self.charger), robot)
        if self._seconds > DOCKING_TIMEOUT:
            self.manoeuvre = Manoeuvre.NONE
        elif self.manoeuvre is not Manoeuvre.DOCKING:
            if behind > -DOCK_DEPTH:
                return -DOCKING_SPEED, 0.0
            self.has_succeeded = self.manoeuvre is Manoeuvre.UNDOCKING
            self.manoeuvre = Manoeuvre.NONE
        elif behind < -0.01:
            # It aims a little beyond the charger, so that it arrives straight.
            ahead, left, _ = compose(inverse(robot), compose(self.charger, (0.1, -left, 0.0)))
            return DOCKING_SPEED, STEERING_GAIN * math.atan2(left, ahead)
        else:
            self.has_succeeded = self.is_charging
            self.manoeuvre = Manoeuvre.NONE if self.is_charging else Manoeuvre.BACKING_OUT
        return 0.0, 0.0


def _is_within(place: Pose, robot: Pose, tolerance: tuple[float, float]) -> bool:
    ahead, left, turn = compose(inverse(place), robot)
    return math.hypot(ahead, left) <= tolerance[0] and abs(turn) <= tolerance[1]
