"""The patches of floor that a search never had in view, and what hid each of them."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy import ndimage

from .._kernels import nearest_within
from ..cspace.masks import cells_in, grown, interior, widened
from ..model.geometry import XY, describe
from .known_space import KnownSpace

BESIDE = 0.15  # metres from an echo within which hidden floor borders that thing
ENCLOSED = 0.4  # of a patch's outline. A box in a corner makes up half, and a door far less
MAX_OPEN = 0.3  # of the outline; one side of a box may face away from the robot
LARGEST_THING = 4.5  # m², such as a double bed


class Hidden(Enum):
    BY_THING = "under or just behind a thing that the map lacks"
    SHUT_OFF = "behind an obstacle that the robot could not pass"
    OUT_OF_VIEW = "out of view from where the robot could go"


@dataclass(frozen=True, eq=False)
class Patch:
    points: np.ndarray  # the middles of its cells, in metres
    area: float
    roomy_area: float  # the part of it in which the robot would fit
    things: np.ndarray  # the indices of the echoes that border it
    why: Hidden

    @property
    def place(self) -> XY:
        x, y = self.points[np.hypot(*(self.points - self.points.mean(axis=0)).T).argmin()].tolist()
        return x, y

    def __str__(self) -> str:
        return f"{self.area:.2f} m² at {describe(np.round(self.place, 2))}, {self.why.value}"


def patches_of(space: KnownSpace, floor: np.ndarray, things: np.ndarray) -> list[Patch]:
    """Largest first. `space` is of the map alone, and `things` are echoes that it lacks."""
    labels, _ = ndimage.label(floor)
    patches = []
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        box = widened(box, 1, labels.shape)
        patches.append(_patch(space, labels[box] == label, box, things))
    return sorted(patches, key=lambda patch: -patch.area)


def _patch(
    space: KnownSpace, mask: np.ndarray, box: tuple[slice, slice], things: np.ndarray
) -> Patch:
    def in_metres(part: np.ndarray) -> np.ndarray:
        return space.frame.to_metres(cells_in(part) + (box[1].start, box[0].start))

    cell_area, beside = space.resolution**2, BESIDE + space.resolution / 2
    points, outline = in_metres(mask), mask & ~interior(mask)
    area = len(points) * cell_area
    bordering = np.flatnonzero(nearest_within(things, points, beside) >= 0)

    fits = mask & space.fits[box]
    is_clear = nearest_within(in_metres(fits), things, space.clearance * space.resolution) < 0
    fits[fits] = is_clear
    roomy_area = np.count_nonzero(grown(fits, math.ceil(space.clearance), mask)) * cell_area

    # Floor under a thing is bounded by its sides and by walls. A shadow has open sides too.
    at_thing = nearest_within(in_metres(outline), things, beside) >= 0
    is_open = ~at_thing & interior(space.free[box])[outline]
    is_enclosed = at_thing.mean() >= ENCLOSED and is_open.mean() <= MAX_OPEN
    if not len(bordering) or not space.joined[box][mask].any():
        why = Hidden.OUT_OF_VIEW
    elif not roomy_area or (is_enclosed and area <= LARGEST_THING):
        why = Hidden.BY_THING
    else:
        why = Hidden.SHUT_OFF
    return Patch(points, area, float(roomy_area), bordering, why)
