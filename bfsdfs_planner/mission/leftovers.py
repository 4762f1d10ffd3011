"""The floor that a job has not covered, in parts that can be named."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np
from scipy import ndimage

from .._kernels import SAMPLES_PER_CELL
from ..model.geometry import XY, Point, describe, nearest_cell
from .blockages import Blockage
from .coverage_map import CoverageMap
from .verdict import Verdict

MIN_PATCH_AREA = 0.05  # m² that are not worth a trip, nor a word
SLIVER = 0.1  # metres; a strip thinner than this comes from steering, not from skipping
SOLID = 0.7  # the share of a square that wide which must be missing, for it to be no sliver
LOST_CELL = 0.25  # metres; floor that the map has lost is grouped on a grid this coarse

# Why a part is left.
NOT_YET = "the mission ended before it got there"
NOT_PLANNED = "the algorithm does not cover it"
NOT_REACHED = "the robot could not get the tool there"
UNDER_A_THING = "under or beside something that is not on the map"
OUT_OF_REACH = "the map has no way there for this robot"
SLIVERS = "thin strips between lanes and along walls"


@dataclass(frozen=True)
class Part:
    area: float
    place: XY | None  # deep inside it; None for what is spread all over
    cause: str
    blocked_at: XY | None = None

    def __str__(self) -> str:
        where = f" at {describe(np.round(self.place, 2))}" if self.place else ""
        return f"{self.area:.2f} m²{where}: {self.cause}"


def without_slivers(missing: np.ndarray, resolution: float) -> np.ndarray:
    """The cells of the solid patches, given each cell's count of missing sample points."""
    side = max(math.ceil(SLIVER / resolution - 1e-6), 1)
    density = ndimage.uniform_filter(missing.astype(np.float32), side, mode="constant")
    return ndimage.maximum_filter(density >= SOLID * SAMPLES_PER_CELL, 2 * side + 1) & (missing > 0)


def patches(
    coverage: CoverageMap, missing: np.ndarray, cause: str
) -> tuple[list[Part], np.ndarray]:
    """The solid patches that are more than a crumb, largest first, and their cells."""
    labels, _ = ndimage.label(without_slivers(missing, coverage.site.resolution), np.ones((3, 3)))
    areas = np.bincount(labels.ravel(), missing.ravel()) * coverage.sample_area
    areas[0] = 0
    parts = []
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if areas[label] >= MIN_PATCH_AREA:
            depth = ndimage.distance_transform_edt(np.pad(labels[box] == label, 1))[1:-1, 1:-1]
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            x, y = coverage.site.frame.to_metres((column + box[1].start, row + box[0].start))
            parts.append(Part(float(areas[label]), (float(x), float(y)), cause))
    return sorted(parts, key=lambda part: -part.area), areas[labels] >= MIN_PATCH_AREA


def nearest_patch(
    coverage: CoverageMap, missing: np.ndarray, point: Point, reach: float
) -> tuple[XY, np.ndarray] | None:
    """The middle and the cells of the solid patch nearest to a point, if one is in reach."""
    parts, cells = patches(coverage, missing, NOT_YET)
    places = [part.place for part in parts if part.place]
    place = min(places, key=partial(math.dist, point[:2]), default=None)
    if place is None or math.dist(place, point[:2]) > reach:
        return None
    labels, _ = ndimage.label(cells, np.ones((3, 3)))
    column, row = nearest_cell(coverage.site.frame.to_cells(place))
    return place, labels == labels[row, column]


def explained(
    coverage: CoverageMap,
    parts: list[Part],
    cells: np.ndarray,
    blockages: list[Blockage | None],
    verdict: Verdict,
) -> list[Part]:
    """The patches that a finished job has left, each with its cause. `cells` has them all."""
    labels, _ = ndimage.label(cells, np.ones((3, 3)))
    kept_from = set(labels[verdict.kept_from[coverage.window]].tolist())
    near_things = verdict.near_things[coverage.window]
    found = []
    for part, blockage in zip_longest(parts, blockages):
        assert part.place
        column, row = nearest_cell(coverage.site.frame.to_cells(part.place))
        cause = str(blockage or NOT_REACHED)
        if near_things[row, column] and labels[row, column] not in kept_from:
            cause = UNDER_A_THING
        found.append(replace(part, cause=cause, blocked_at=blockage.at if blockage else None))
    return found


def all_parts(coverage: CoverageMap, owed: list[Part]) -> list[Part]:
    """The patches that were planned, and all other floor that is left, largest first."""
    not_planned, _ = patches(coverage, coverage.missing * coverage.waived, NOT_PLANNED)
    parts = [*owed, *lost_parts(coverage), *not_planned]
    rest = coverage.missed_area - sum(part.area for part in parts)
    if rest >= MIN_PATCH_AREA / 10:
        parts.append(Part(rest, None, SLIVERS))
    return sorted(parts, key=lambda part: -part.area)


def lost_parts(coverage: CoverageMap) -> list[Part]:
    """The floor still to do that the map has put out of reach."""
    lost = coverage.lost[coverage.lost[:, 3] > 0]
    if not len(lost):
        return []
    cells = nearest_cell((lost[:, :2] - lost[:, :2].min(axis=0)) / LOST_CELL)
    is_lost = np.zeros(cells.max(axis=0) + 1, dtype=bool)
    is_lost[tuple(cells.T)] = True
    labels = ndimage.label(is_lost, np.ones((3, 3)))[0][tuple(cells.T)]
    parts = []
    for label in np.flatnonzero(np.bincount(labels, lost[:, 3]) >= MIN_PATCH_AREA):
        points = lost[labels == label]
        x, y = points[np.hypot(*(points[:, :2] - points[:, :2].mean(axis=0)).T).argmin(), :2]
        parts.append(Part(float(points[:, 3].sum()), (float(x), float(y)), OUT_OF_REACH))
    return parts
