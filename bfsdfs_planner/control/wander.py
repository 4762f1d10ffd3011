"""Measures how far the localiser's pose wanders, without knowing the true pose.

A wheeled robot does not slide sideways. So whenever the localiser moves it to one side, it is the
localiser's error that has changed. Errors in the wheels' size don't show in that direction.
"""

import math
from collections import deque

import numpy as np

from ..model.geometry import Pose

STRETCH = 1.0  # metres of driving over which the offset is averaged, to remove plain noise
MIN_STRETCHES, MAX_STRETCHES = 5, 40
# An error takes several metres to change entirely, so from one stretch to the next it changes by
# only about two thirds of its standard deviation.
ERROR_OVER_CHANGE = 1.5


class Wander:
    """`error` is the estimated standard deviation of the localiser's position, in metres.

    It is infinite until enough has been driven to tell.
    """

    def __init__(self) -> None:
        self.error = math.inf
        self._offset = 0.0  # the sum of all sideways corrections
        self._driven = self._weighted_offset = 0.0  # in this stretch
        self._means: deque[float] = deque(maxlen=MAX_STRETCHES)

    def add_correction(self, before: Pose, after: Pose) -> None:
        """The localiser has moved the robot from one pose to another."""
        dx, dy = after[0] - before[0], after[1] - before[1]
        self._offset += dy * math.cos(after[2]) - dx * math.sin(after[2])

    def add_travel(self, metres: float) -> None:
        self._driven += metres
        self._weighted_offset += metres * self._offset
        if self._driven < STRETCH:
            return
        self._means.append(self._weighted_offset / self._driven)
        self._driven = self._weighted_offset = 0.0
        if len(self._means) >= MIN_STRETCHES:
            # A steady error in the heading adds the same to each change, so it does not count.
            changes = np.diff(np.array(self._means))
            self.error = ERROR_OVER_CHANGE * float(changes.std(ddof=1))
