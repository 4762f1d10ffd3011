"""Works out how a new map has moved the places of an old one, as SLAM does when it closes a loop.

A closure may move only part of the map. So each place is moved with the walls that can be seen from
it: they are scanned on the old map, and that scan is matched to the new one.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from ..control.poses import IDENTITY, compose, inverse
from ..control.scan import Rays
from ..control.scan_matcher import MIN_HITS, ScanMatcher
from ..control.walls import REACH, Walls
from ..model.geometry import Pose, placed
from ..model.gridmap import FREE, GridMap, project

JITTER = 0.05  # metres by which SLAM redraws a wall that has not moved
WALL_SLACK = 0.1  # metres that a wall may shift, as it does while SLAM runs, with no floor lost
MAY_DIFFER = 0.1  # of the walls or the floor, before a map counts as another one
MIN_CHANGE = 0.5  # metres of wall that must have gone, for anything to have moved
LARGEST_SHIFT = 3.0  # metres
PATCH = 0.5  # metres; places in a square this wide move together
POINT_SPACING = 0.1  # metres along a wall, so that near furniture does not outweigh far walls
BEARINGS = np.linspace(0, math.tau, 360, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])

# Shares of a scan's points that lie on the new walls.
GOOD_FIT, MIN_FIT, CLEARLY_BETTER = 0.97, 0.7, 0.03


@dataclass(frozen=True, eq=False)
class MapChange:
    """What differs between two maps. The masks have the cells of the older one."""

    faces: np.ndarray  # the cells of its walls that border floor
    gone: np.ndarray  # those of them that are near no wall now
    new: np.ndarray  # faces of walls that stand on its floor
    floor: np.ndarray
    lost_floor: np.ndarray

    @staticmethod
    def between(old: GridMap, new: GridMap, threshold: int, slack: float) -> "MapChange":
        """A wall or an edge of the floor that is within `slack` metres of its old place stays."""

        def carried(mask: np.ndarray) -> np.ndarray:
            return project(mask, new.frame, old.frame, old.cells.shape, grow=True)

        def near(mask: np.ndarray) -> np.ndarray:
            return ndimage.maximum_filter(mask, 2 * round(slack / old.resolution) + 1)

        was_wall = old.cells >= threshold
        was_floor = (old.cells >= FREE) & ~was_wall
        is_wall = carried(new.cells >= threshold)
        is_floor = carried((new.cells >= FREE) & (new.cells < threshold))
        faces = was_wall & ndimage.binary_dilation(was_floor)
        return MapChange(
            faces=faces,
            gone=faces & ~near(is_wall),
            new=is_wall & ndimage.binary_dilation(~is_wall) & was_floor & ~near(was_wall),
            floor=was_floor,
            lost_floor=was_floor & ~near(is_floor),
        )


def is_same_place(saved: GridMap, grid_map: GridMap, threshold: int) -> bool:
    """Whether the walls agree wherever the saved map knew the floor. The map may have grown."""
    change = MapChange.between(saved, grid_map, threshold, WALL_SLACK)
    walls_agree = change.gone.sum() + change.new.sum() <= MAY_DIFFER * change.faces.sum()
    return bool(walls_agree and change.lost_floor.sum() <= MAY_DIFFER * change.floor.sum())


def motions_of(places: np.ndarray, old: GridMap, new: GridMap, threshold: int) -> list[Pose | None]:
    """For each place along a track, the transform from the old map to the new.

    It is None where the walls round the place are not found again.
    """
    change = MapChange.between(old, new, threshold, JITTER)
    if np.count_nonzero(change.gone) * old.resolution < MIN_CHANGE:
        return [IDENTITY] * len(places)
    old_walls, new_walls = _WallsNearby(old, threshold), _WallsNearby(new, threshold)
    main_shift = _main_shift(old, new, threshold, change)

    patches = [tuple(patch) for patch in np.floor(places / PATCH).tolist()]
    motions: dict[tuple[float, ...], Pose | None] = {}
    latest = IDENTITY
    for patch, (x, y) in zip(patches, places.tolist(), strict=True):
        if patch not in motions:
            pose = (x, y, 0.0)
            scan = _scan_of(old_walls.at(pose), pose)
            # Where the walls leave it open, as in a corridor, it moves like the place before it.
            motions[patch] = _best_motion(scan, new_walls, [latest, IDENTITY, main_shift])
        latest = motions[patch] or latest
    return [motions[patch] for patch in patches]


class _WallsNearby:
    def __init__(self, grid_map: GridMap, threshold: int) -> None:
        self._map, self._threshold = grid_map, threshold
        self._walls: Walls | None = None

    def at(self, pose: Pose) -> Walls:
        if self._walls is None or not self._walls.serves(pose):
            self._walls = Walls(self._map, self._threshold, pose)
        return self._walls


def _scan_of(walls: Walls, pose: Pose) -> Rays:
    """What a perfect scanner would see, with its points evenly spaced."""
    eye, longest = (0.0, 0.0), np.full(len(DIRECTIONS), REACH)
    ranges = walls.expected_ranges(pose, eye, REACH * DIRECTIONS, longest)
    has_echo = np.isfinite(ranges)
    ranges, ends = ranges[has_echo], DIRECTIONS[has_echo] * ranges[has_echo, None]
    _, kept = np.unique(np.floor(ends / POINT_SPACING) @ (1, 1j), return_index=True)
    every = np.ones(len(kept), dtype=bool)
    return Rays(pose, eye, ends[kept], ranges[kept], has_echo=every, on_surface=every)


def _best_motion(scan: Rays, new_walls: _WallsNearby, guesses: list[Pose]) -> Pose | None:
    """The guess that fits best, as it is or refined. Of two that fit alike, the earlier."""
    if len(scan.ends) < MIN_HITS:
        return guesses[0]
    best, best_fit = None, MIN_FIT - CLEARLY_BETTER
    for is_refined in (False, True):
        for guess in dict.fromkeys(guesses):
            pose = compose(guess, scan.pose)
            walls = new_walls.at(pose)
            if is_refined:
                pose = ScanMatcher().search(walls, scan, pose, wide=False)
            slack = 1.2 * max(JITTER, walls.resolution)
            fit = float(np.mean(np.abs(walls.distances(pose, scan.ends)) < slack))
            if fit > best_fit + CLEARLY_BETTER:
                best, best_fit = compose(pose, inverse(scan.pose)) if is_refined else guess, fit
            if best_fit >= GOOD_FIT:
                return best
    return best


def _main_shift(old: GridMap, new: GridMap, threshold: int, change: MapChange) -> Pose:
    """The shift that lays most of the walls that have gone on walls of the new map."""
    margin = math.ceil(LARGEST_SHIFT / old.resolution)
    gone, frame = np.pad(change.gone, margin), old.frame.shifted(-margin, -margin)
    is_wall = new.cells >= threshold
    faces = is_wall & ndimage.binary_dilation((new.cells >= FREE) & ~is_wall)
    faces = project(faces, new.frame, frame, gone.shape, grow=True)

    correlation = fft.irfft2(fft.rfft2(faces) * fft.rfft2(gone).conj(), gone.shape)
    shifts = np.arange(-margin, margin + 1)
    # Along a straight wall many shifts are as good as each other, and the shortest is taken.
    scores = correlation[np.ix_(shifts, shifts)] - np.hypot(shifts, shifts[:, None]) / margin
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    cells = np.array([shifts[column], shifts[row]])
    x, y = placed((0.0, 0.0, old.origin[2]), cells * old.resolution).tolist()
    return x, y, 0.0
