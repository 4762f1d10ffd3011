"""The safety check of a path, for a robot of any shape.

A segment is safe if the body keeps its margin from all obstacles and keep-out areas, to a quarter
of a cell. A robot that starts without its margin has to get away somehow, so a short way out is
safe too.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import Cancel
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.endpoints import Endpoint, place_robot, space_to_leave_in
from ..errors import InvalidInput, StartOccupied, StartOutsideMap
from ..model.geometry import checked_points, distances_along, step_lengths
from ..model.path import arc_lengths
from ..shaped.ends import SPARE_CLEARANCE, leave, way_out_margin
from ..shaped.space import BodySpace

# A way out may be this many times as long as the planner's own, plus this many cells.
DETOUR, DETOUR_CELLS = 1.5, 2
SAMPLE_GAP = 0.2  # cells between the points at which a disc's way out is looked at
# That way runs between cell centres, so it may lose a little clearance, in cells: of what the
# start has, and of the most that it has had since, as when it crosses the middle of a passage.
START_SLACK, SLACK = 0.3, 0.55


class SafetyCheck(ABC):
    """Poses are in metres. Each answer has one boolean for each segment."""

    def unsafe_segments(self, poses: ArrayLike, ends_cramped: bool = False) -> np.ndarray:
        """As `Planner.unsafe_segments`."""
        cells = self._to_cells(poses)
        unsafe = too_near = self._too_near(cells)
        if too_near.any():
            unsafe = self._excusing_way_out(cells, too_near.copy(), way=1)
        if ends_cramped and unsafe.any():
            unsafe &= self._excusing_way_out(cells[::-1], too_near[::-1].copy(), way=-1)[::-1]
        return unsafe

    def too_near(self, poses: ArrayLike, slack: float = 0) -> np.ndarray:
        """Whether the body lacks its margin, less `slack` cells. No way out is excused."""
        return self._too_near(self._to_cells(poses), slack)

    @abstractmethod
    def _to_cells(self, poses: ArrayLike) -> np.ndarray:
        """InvalidInput if the poses are malformed."""

    @abstractmethod
    def _too_near(self, cells: np.ndarray, slack: float = 0) -> np.ndarray: ...

    @abstractmethod
    def _excusing_way_out(self, cells: np.ndarray, unsafe: np.ndarray, way: int) -> np.ndarray:
        """`unsafe`, less a way out from the first pose. If `way` is -1, it is driven inward."""


@dataclass
class DiscCheck(SafetyCheck):
    """A disc's way out may take it no nearer to an obstacle."""

    cspace: ConfigurationSpace

    def _to_cells(self, poses: ArrayLike) -> np.ndarray:
        return self.cspace.frame.to_cells(checked_points(poses))

    def _too_near(self, cells: np.ndarray, slack: float = 0) -> np.ndarray:
        unsafe = np.zeros(len(cells) - 1, dtype=bool)
        unsafe[self.cspace.checker.unsafe_segments(cells, slack=slack)] = True
        return unsafe

    def _excusing_way_out(self, cells: np.ndarray, unsafe: np.ndarray, way: int) -> np.ndarray:
        try:
            own_space, first = place_robot(self.cspace, self.cspace.frame.to_metres(cells[0]))
        except (StartOccupied, StartOutsideMap):
            return unsafe
        own = DiscCheck(own_space)
        if own_space is not self.cspace:
            unsafe = own._too_near(cells)
        if first.cramped:
            unsafe[: own._way_out(cells, first)] = False
        return unsafe

    def _way_out(self, points: np.ndarray, first: Endpoint) -> int:
        """How many of the first segments are a safe way out; 0 if the path does not lead out."""
        cspace = self.cspace
        along = distances_along(points)
        length = min(DETOUR * step_lengths(np.array(first.way)).sum() + DETOUR_CELLS, along[-1])
        count = int(np.searchsorted(along, length))  # the segments that begin within that length
        marks = np.union1d(np.append(np.arange(0, length, SAMPLE_GAP), length), along[:count])
        samples = np.column_stack([np.interp(marks, along, axis) for axis in points.T])

        is_tight = self._too_near(samples)
        if is_tight.all():
            return 0
        body = space_to_leave_in(cspace, points[0]).body_checker
        clearances = np.array([body.clearance_at(x, y) for x, y in samples])
        enough = min(max(clearances[0], cspace.radius), cspace.body_clearance)
        loses = clearances < np.minimum(np.maximum.accumulate(clearances), enough) - SLACK
        loses |= clearances < min(clearances[0], enough) - START_SLACK
        for index in np.flatnonzero(is_tight):
            if loses[index + 1] or not body.is_clear(samples[index], samples[index + 1], 0):
                return 0
        # The last of those segments may run on, and from there it needs the whole clearance.
        runs_on = along[count] > length
        if runs_on and self._too_near(np.array([samples[-1], points[count]]))[0]:
            return count - 1
        return count


@dataclass
class FootprintCheck(SafetyCheck):
    """The outline is swept from each pose to the next. A way out needs less of a margin."""

    body: BodySpace

    def _to_cells(self, poses: ArrayLike) -> np.ndarray:
        checked_points(poses)
        if np.shape(poses)[1] != 3:
            raise InvalidInput("for a robot that is not round, poses must be rows of x, y, yaw")
        return self.body.to_cells(poses).clip(-1e8, 1e8)

    def _too_near(self, cells: np.ndarray, slack: float = 0) -> np.ndarray:
        return self.body.safety_checker(self.body.margin - slack).unsafe_segments(cells)

    def _excusing_way_out(self, cells: np.ndarray, unsafe: np.ndarray, way: int) -> np.ndarray:
        space = self.body
        if space.checker(space.margin).fitting(cells[:1])[0]:
            return unsafe
        own = leave(space, cells[:1], Cancel(), way)
        if own is None:
            space = space.with_floor_under(cells[0])
            unsafe = space.safety_checker(space.margin).unsafe_segments(cells)
            own = leave(space, cells[:1], Cancel(), way)
        allowed = way_out_margin(space, cells[:1])
        if own is None or allowed is None or not own.ways:
            return unsafe

        longest = max(np.abs(arc_lengths(each)).sum() for each in own.ways)
        within = np.searchsorted(distances_along(cells), DETOUR * longest + DETOUR_CELLS) + 1
        is_out = space.checker(space.margin + SPARE_CLEARANCE).fitting(cells[:within])
        if is_out.any():
            count = int(is_out.argmax())
        else:  # no pose nearby may have spare clearance
            has_margin = space.safety_checker(space.margin).fitting(cells[:within])
            count = int(np.flatnonzero(has_margin).max(initial=0))
        on, margin, _ = allowed
        if on is not space and space.enters_keepout(cells[: count + 1]):
            return unsafe
        unsafe[:count] &= on.safety_checker(margin).unsafe_segments(cells[: count + 1])
        return unsafe
