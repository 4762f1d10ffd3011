"""Where a building lies on a map that was made again, and so has another origin and heading."""

import math
from collections.abc import Sequence

import numpy as np
from shapely.geometry import Polygon

from ..cspace.masks import cells_in
from ..model.geometry import Frame, Pose, nearest_cell, placed, wrap
from ..model.room import Room
from .division import rasterised
from .outlines import smallest_rectangle

SAMPLES = 20_000  # points of the listed rooms that are tried on the map
ANCHORS = 6  # the largest listed rooms, each of which is tried on the found rooms of its size
CANDIDATES = 8  # found rooms for each anchor
REFINED = 8  # motions that are improved before the best is chosen
SAME_ROOM_IOU = 0.8  # intersection over union
TIE = 0.01  # of the fit; a building that looks the same both ways is turned the least

NO_MOTION = (0.0, 0.0, 0.0)


def motion_onto(listed: Sequence[Room], found: Sequence[Room]) -> Pose:
    """The shift and turn that lay the listed rooms on the found ones.

    It is `NO_MOTION` unless several rooms then coincide, and over twice as many as do already.
    """
    if min(len(listed), len(found)) < 2:
        return NO_MOTION
    comparison = _Comparison(listed, found)
    own, theirs = ([_box(room) for room in rooms] for rooms in (listed, found))
    motions = []
    for anchor in sorted(own, key=_area, reverse=True)[:ANCHORS]:
        alike = sorted(theirs, key=lambda box: abs(math.log(_area(box) / _area(anchor))))
        for box in alike[:CANDIDATES]:
            motions += [_rigid_fit(anchor, np.roll(box, turns, axis=0)) for turns in range(4)]
    likeliest = sorted(motions, key=comparison.fit, reverse=True)[:REFINED]
    motions = [_refined(motion, comparison, own, theirs) for motion in likeliest]
    fits = list(map(comparison.fit, motions))
    best = [motion for motion, fit in zip(motions, fits, strict=True) if fit >= max(fits) - TIE]
    motion = min(best, key=lambda motion: abs(wrap(motion[2])))

    same, already = (
        int((comparison.of(each)[1] >= SAME_ROOM_IOU).sum()) for each in (motion, NO_MOTION)
    )
    return motion if same >= max(2, 2 * already + 1, len(listed) / 4) else NO_MOTION


def _refined(
    motion: Pose, comparison: "_Comparison", own: list[np.ndarray], theirs: list[np.ndarray]
) -> Pose:
    """The best of a motion and those that join the centres of ever more surely paired rooms."""
    for min_iou in (0.4, 0.6, SAME_ROOM_IOU):
        partners, iou = comparison.of(motion)
        paired = np.flatnonzero(iou >= min_iou)
        if len(paired) >= 2:
            centres = np.array([own[index].mean(axis=0) for index in paired])
            targets = np.array([theirs[partners[index]].mean(axis=0) for index in paired])
            motion = max(motion, _rigid_fit(centres, targets), key=comparison.fit)
    return motion


class _Comparison:
    def __init__(self, listed: Sequence[Room], found: Sequence[Room]) -> None:
        labels, frame = _raster(listed, SAMPLES)
        self._points = frame.to_metres(cells_in(labels))
        self._owners = labels[labels > 0] - 1
        self._sample_area, self._count = frame.resolution**2, len(listed)
        self._found, self._frame = _raster(found, 25 * SAMPLES)
        cells = np.bincount(self._found.ravel(), minlength=len(found) + 1)
        self._found_areas = cells * self._frame.resolution**2

    def fit(self, motion: Pose) -> float:
        return float(self.of(motion)[1].mean())

    def of(self, motion: Pose) -> tuple[np.ndarray, np.ndarray]:
        """For each listed room, once moved: the found room most like it, and their IoU."""
        cells = nearest_cell(self._frame.to_cells(placed(motion, self._points)))
        columns, rows = cells.clip(0, np.array(self._found.shape[::-1]) - 1).T
        size = len(self._found_areas)
        pairs = self._owners * size + self._found[rows, columns]
        samples = np.bincount(pairs, minlength=self._count * size).reshape(-1, size)
        shared = samples * self._sample_area
        union = shared.sum(axis=1, keepdims=True) + self._found_areas - shared
        iou = (shared / union.clip(1e-9))[:, 1:]
        return iou.argmax(axis=1), iou.max(axis=1)


def _raster(rooms: Sequence[Room], cells: int) -> tuple[np.ndarray, Frame]:
    corners = np.vstack([polygon for room in rooms for polygon in room.polygons])
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    side = max(math.sqrt(size.prod() / cells), size.max() / cells)
    frame = Frame(side, (low[0] - side, low[1] - side, 0.0))
    return rasterised(rooms, frame, tuple((size[::-1] / side).astype(int) + 3)), frame


def _area(corners: np.ndarray) -> float:
    return float(Polygon(corners).area)


def _box(room: Room) -> np.ndarray:
    return smallest_rectangle(np.vstack(room.polygons))


def _rigid_fit(points: np.ndarray, targets: np.ndarray) -> Pose:
    """The motion that brings the points nearest to their targets, by least squares."""
    own, theirs = points @ (1, 1j), targets @ (1, 1j)  # as complex numbers, a turn is a product
    turn = np.angle(np.vdot(own - own.mean(), theirs - theirs.mean()))
    shift = theirs.mean() - own.mean() * np.exp(1j * turn)
    return float(shift.real), float(shift.imag), float(turn)
