"""One look round, and the cells of a map that it had wholly in view."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .._kernels import ranges_by_bearing, seen_beyond, sight_pairs
from ..model.geometry import XY, Pose, placed, runs
from .known_space import KnownSpace

BEARINGS = 360  # a look has a range for each degree
WIDEST_GAP = 5  # degrees without a ray that are bridged, as between a coarse scanner's rays
BLIND_SECTOR = 30  # degrees without a ray, from which a scanner does not see all round
ON_WALL = 0.1  # metres; a ray that ends this near a mapped wall has hit that wall
UNDERFOOT = 0.1  # metres from the scanner within which there is no room for an obstacle
HALF_DIAGONAL = math.sqrt(0.5)  # of a cell
CORNERS = 0.499 * np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])  # just inside a cell


@dataclass(frozen=True, eq=False)
class Look:
    """Where the detector was, and what the scanner saw at that moment, in the map's frame."""

    detector: XY
    scanner: XY
    heading: float  # of the first of the ranges
    ranges: np.ndarray  # to the nearest thing, or as far as the scanner sees; 0 without a ray

    @staticmethod
    def by_map_alone(place: XY) -> "Look":
        """What the robot can expect to see from a place."""
        return Look(place, place, 0.0, np.full(BEARINGS, 1e6))

    @staticmethod
    def from_row(row: np.ndarray) -> "Look":
        return Look((row[0], row[1]), (row[2], row[3]), row[4], row[5:])

    def as_row(self) -> np.ndarray:
        return np.concatenate([self.detector, self.scanner, [self.heading], self.ranges])

    def moved(self, motion: Pose) -> "Look":
        detector, scanner = map(tuple, placed(motion, [self.detector, self.scanner]).tolist())
        return Look(detector, scanner, self.heading + motion[2], self.ranges)

    def in_view(self, space: KnownSpace, cells: np.ndarray, reach: float) -> np.ndarray:
        """Those of the cells that are in reach, with no part behind a wall or anything else."""
        cells = cells[self._is_unshaded(space, cells)]
        eye = space.frame.to_cells([self.detector])
        return cells[whole_cell_pairs(space, eye, cells, reach)[1]]

    def _is_unshaded(self, space: KnownSpace, cells: np.ndarray) -> np.ndarray:
        """Which cells are outside the shadows of the things that the map lacks."""
        bearings = self.heading + np.radians(np.arange(BEARINGS))
        directions = np.column_stack([np.cos(bearings), np.sin(bearings)])
        ranges = _bridged(self.ranges)
        ends = self.scanner + directions * ranges[:, None]
        # The map gives a wall's shadow more exactly than rays do that are a degree apart.
        hits_wall = np.zeros(BEARINGS, dtype=bool)
        for farther in (0, ON_WALL / 2, ON_WALL):
            hits_wall |= ~space.is_floor(ends + farther * directions)
        hits_wall &= ranges > 0
        unblocked = np.where(hits_wall, np.inf, ranges)

        points = space.frame.to_metres(cells)
        gaps = np.hypot(*(points - self.scanner).T)
        is_clear = self._shortest_rays(unblocked, points, space.resolution) >= gaps
        if math.dist(self.detector, self.scanner) > UNDERFOOT:  # its shadows fall elsewhere
            things = ranges_by_bearing(ends[~hits_wall & (ranges > 0)], self.detector)
            beyond = seen_beyond(things, self.detector, points)
            is_clear &= (beyond >= 0) | np.isinf(beyond)
        return np.asarray(is_clear | (gaps < UNDERFOOT))

    def _shortest_rays(self, ranges: np.ndarray, points: np.ndarray, size: float) -> np.ndarray:
        """For a cell at each point, the shortest of the rays that cross it or pass next to it."""
        dx, dy = (points - self.scanner).T
        middles = np.rint(np.degrees(np.arctan2(dy, dx) - self.heading)).astype(int) % BEARINGS
        half_angles = np.degrees(np.arctan2(HALF_DIAGONAL * size, np.hypot(dx, dy)))
        spreads = np.ceil(half_angles).astype(int) + 1
        shortest = np.empty(len(points))
        for spread in np.unique(spreads):
            least = ndimage.minimum_filter1d(ranges, 2 * spread + 1, mode="wrap")
            shortest[spreads == spread] = least[middles[spreads == spread]]
        return shortest


def field_of_view(ranges: np.ndarray) -> tuple[float, float] | None:
    """The middle and the width, in radians, of the widest sector in which a look has rays.

    It is None for a look that sees all round, or nothing.
    """
    has_ray = _bridged(ranges) > 0
    if np.count_nonzero(~has_ray) < BLIND_SECTOR or not has_ray.any():
        return None
    sectors = runs(np.tile(has_ray, 2))  # twice round, as one may straddle the first bearing
    first, stop = sectors[np.diff(sectors).argmax()].tolist()
    return math.radians((first + stop - 1) / 2), math.radians(stop - first)


def whole_cell_pairs(
    space: KnownSpace, eyes: np.ndarray, cells: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which eye sees all of which cell, within so many metres. The cells are sorted by row.

    Four corners are enough: a wall cell that is nearer the eye can't fit between the lines to them.
    """
    floor = space.free.view(np.uint8)
    by_corner = []
    for corner in CORNERS:
        viewers, seen, _ = sight_pairs(floor, eyes, cells + corner, reach / space.resolution, 0)
        by_corner.append(viewers.astype(np.int64) * len(cells) + seen)
    pairs, counts = np.unique(np.concatenate(by_corner), return_counts=True)
    return np.divmod(pairs[counts == len(CORNERS)], max(len(cells), 1))


def _bridged(ranges: np.ndarray) -> np.ndarray:
    """A narrow gap between two rays is given the range of the shorter."""
    has_ray = ranges > 0
    width = WIDEST_GAP + 2
    is_bridged = ndimage.grey_closing(has_ray, width, mode="wrap")
    nearby = ndimage.minimum_filter1d(np.where(has_ray, ranges, np.inf), 2 * width + 1, mode="wrap")
    return np.where(is_bridged & ~has_ray, nearby, ranges)
