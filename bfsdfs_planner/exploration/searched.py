"""The floor that a detector has had in view, which outlasts any one map; and what hid the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from .._kernels import nearest_within
from ..coverage.left_out import LARGEST_THING, Cause, Patch, mask_of, patches_in
from ..cspace.masks import cells_in, grown, interior
from ..model.geometry import XY, Frame, Pose, nearest_cell
from ..model.gridmap import OCCUPIED, GridMap
from ..support.threads import Mutable
from .known_space import KnownSpace
from .look import Look

REDRAWN = 30  # of the latest looks; SLAM may not have mapped their view yet
BESIDE = 0.15  # metres from an echo within which hidden floor borders that thing
ENCLOSED = 0.4  # of a patch's outline. A box in a corner makes up half, and a door far less
MAX_OPEN = 0.3  # of the outline; one side of a box may face away from the robot
MIN_OWED_AREA = 0.25  # m²; for less, it is not worth waiting for an obstacle to leave


class Searched(Mutable):
    """Tell it each look. A cell is searched once one look has had all of it in view."""

    def __init__(self, sensing_range: float, track: np.ndarray | None = None) -> None:
        self.range = sensing_range
        self.sure_range = sensing_range  # from the robot's centre, and as far as its scanner sees
        self.looks = [] if track is None else [Look.from_row(row) for row in track]
        # In a fleet, this gives the cells of a grid that are this robot's to search.
        self.owed: Callable[[Frame, tuple[int, ...]], np.ndarray] | None = None
        self._drawn = 0  # how many of the looks the mask holds
        self._mask: tuple[np.ndarray, KnownSpace] | None = None

    @property
    def track(self) -> list[np.ndarray]:
        """The looks as rows of numbers, from which a search can go on."""
        return [look.as_row() for look in self.looks[:]]

    def add(self, look: Look) -> None:
        self.looks.append(look)

    def move(self, motions: list[Pose | None]) -> None:
        """Move each look with the map, or drop it for None. The next update draws all afresh."""
        pairs = zip(self.looks, motions, strict=True)
        self.looks = [look.moved(motion) for look, motion in pairs if motion]
        self._mask, self._drawn = None, 0

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of some points in metres had been in view at the last update."""
        assert self._mask
        mask, space = self._mask
        return space.holds(mask, points)

    def area(self, space: KnownSpace, floor: np.ndarray) -> float:
        """The m² of some floor that had been in view at the last update."""
        return space.area_of(self._in_view(space) & floor)

    def update(self, space: KnownSpace, here: XY | None = None) -> None:
        """Draw the looks on a map. `here` adds what that map alone shows from a place."""
        if here:
            self.add(Look.by_map_alone(here))
        is_same_map = self._mask is not None and self._mask[1] is space
        first = self._drawn if is_same_map else max(self._drawn - REDRAWN, 0)
        mask = self._in_view(space) & space.free
        for look in self.looks[first:]:
            self._draw(look, space, mask)
        self._mask, self._drawn = (mask, space), len(self.looks)

    def _draw(self, look: Look, space: KnownSpace, mask: np.ndarray) -> None:
        middle = nearest_cell(space.frame.to_cells(look.detector))
        reach = int(self.range / space.resolution) + 1
        (left, low), (right, high) = (middle - reach).clip(0), (middle + reach + 1).clip(0)
        window = np.s_[low:high, left:right]
        if (unsearched := space.free[window] & ~mask[window]).any():
            columns, rows = look.in_view(space, cells_in(unsearched) + (left, low), self.range).T
            mask[rows, columns] = True

    def as_grid(self) -> GridMap | None:
        """100 for the cells that had been in view at the last update."""
        if self._mask is None:
            return None
        mask, space = self._mask
        return GridMap(mask * np.int8(OCCUPIED), space.resolution, space.frame.origin)

    def cells_of(self, space: KnownSpace) -> np.ndarray:
        """Which cells of a map need no more searching."""
        in_view = self._in_view(space)
        return in_view | ~self.owed(space.frame, in_view.shape) if self.owed else in_view

    def _in_view(self, space: KnownSpace) -> np.ndarray:
        """Which cells of a map had been in view at the last update."""
        if self._mask is None:
            return np.zeros(space.cells.shape, dtype=bool)
        mask, drawn_on = self._mask
        frame = drawn_on.frame
        if frame == space.frame and mask.shape == space.cells.shape:
            return mask
        origin, right, up = frame.to_cells(space.frame.to_metres([(0, 0), (1, 0), (0, 1)]))[:, ::-1]
        matrix = np.column_stack([up - origin, right - origin])
        carried = ndimage.affine_transform(
            mask.view(np.uint8), matrix, origin, space.cells.shape, order=0, mode="grid-constant"
        )
        return carried.view(bool)


@dataclass(frozen=True, eq=False)
class Unseen:
    """A patch of floor that was never in view."""

    patch: Patch  # its cause is UNDER_A_THING, BLOCKED or OUT_OF_VIEW
    roomy_area: float  # the part of it in which the robot would fit
    marks: np.ndarray  # the indices of the echoes that border it
    is_joined: bool  # to the robot's own floor, and not by way of a keep-out area

    @property
    def is_owed(self) -> bool:
        if self.patch.cause is Cause.UNDER_A_THING:
            return False
        return self.patch.area > MIN_OWED_AREA or self.roomy_area > 0


def unseen_floor(space: KnownSpace, floor: np.ndarray, echoes: np.ndarray) -> list[Unseen]:
    """The patches of some floor, largest first. `space` is of the map, which lacks the echoes."""
    patches = patches_in(floor, space.frame, Cause.OUT_OF_VIEW)
    return [_unseen(patch, space, echoes) for patch in patches]


def _unseen(patch: Patch, space: KnownSpace, echoes: np.ndarray) -> Unseen:
    (left, low), (right, high) = patch.cells.min(axis=0) - 1, patch.cells.max(axis=0) + 2
    box = np.s_[low:high, left:right]
    mask = mask_of(patch.cells - (left, low), space.free[box].shape)
    is_joined = bool(patch.under(space.allowed).any())

    def near_echoes(cells: np.ndarray, metres: float) -> np.ndarray:
        points = space.frame.to_metres(cells_in(cells) + (left, low))
        return nearest_within(points, echoes, metres) >= 0

    fits = mask & space.fits[box]
    if is_joined:
        fits &= space.allowed[box]
    fits[fits] = ~near_echoes(fits, space.clearance * space.resolution)
    roomy_area = space.area_of(grown(fits, math.ceil(space.clearance), mask))

    # Floor under a thing is bounded by its sides and by walls. A shadow has open sides too.
    beside, outline = BESIDE + space.resolution / 2, mask & ~interior(mask)
    at_thing = near_echoes(outline, beside)
    is_open = ~at_thing & interior(space.free[box])[outline]
    is_enclosed = at_thing.mean() >= ENCLOSED and is_open.mean() <= MAX_OPEN

    marks = np.flatnonzero(nearest_within(echoes, patch.points, beside) >= 0)
    if len(marks) and is_joined:
        is_under = not roomy_area or (is_enclosed and patch.area <= LARGEST_THING)
        patch = replace(patch, cause=Cause.UNDER_A_THING if is_under else Cause.BLOCKED)
    return Unseen(patch, roomy_area, marks, is_joined)
