"""Tells a broken scanner from a world that is not as the map says.

A ray with no echo proves little: furniture is moved, doors are opened, and glass and black surfaces
give none. So the scanner is judged by its own record, one degree of it at a time.

- A degree that has had an echo is trusted for as far as the scanner sees. Had it failed on the way,
  what it saw would have vanished.
- A degree in which things have vanished is doubted. It no longer shows any place to be clear.
- A degree that is doubted or not trusted, and that misses one of the building's walls, is dead.

An echo from a surface restores any degree.
"""

import math
from collections import deque

import numpy as np

from .._kernels import bearings_of, nearest_within, ranges_by_bearing
from ..model.geometry import Pose, placed
from .localiser import MapComparison
from .poses import differ, inverse
from .scan import DEGREES, FAR, Rays, Scan
from .surroundings import View, has_gap

SURE_RANGE = 0.8  # the share of the scanner's range within which a wall should give an echo
ENOUGH_DEGREES = 10  # to judge by
WIDE_FAULT = 60  # degrees that miss a wall at once; more than a door usually fills
FROZEN = 0.04  # metres or radians of motion that no scan of the real world sits out unchanged
NEAR_LIMIT = 0.5  # metres; until it shows otherwise, a scanner may be blind to what is nearer
NEAR_SLACK = 0.06  # metres
MOVED = 0.3  # metres; an echo with another this near to it has moved or flickered, not vanished
WALL_SCANS, WALL_PERIOD = 5, 0.5  # scans whose echoes from walls are kept; seconds between them


class ScannerHealth:
    def __init__(self) -> None:
        self.field_of_view, self.sees_behind = math.tau, True
        self.is_blind = False  # a narrow scanner never is, as it must turn to be tested
        self._is_silent = False  # every degree is dead
        self._trusted_until = np.full(DEGREES, -math.inf)  # by the distance driven
        self._is_doubted, self._is_dead = np.zeros((2, DEGREES), dtype=bool)
        self._nearest_echo = NEAR_LIMIT
        self._last_echoes = np.empty((0, 2))  # in the odom frame, as are the next
        self._wall_echoes: deque[np.ndarray] = deque(maxlen=WALL_SCANS)
        self._walls_kept_at = -math.inf
        self._last_change: Pose | None = None  # where the robot was when the scan last changed

    def forget_places(self) -> None:
        """For when odometry has jumped."""
        self._last_echoes, self._last_change = np.empty((0, 2)), None
        self._wall_echoes.clear()

    def is_frozen(self, scan: Scan, last: Scan | None, rays: Rays) -> bool:
        """A driver that has lost its scanner may go on sending the last scan, newly stamped."""
        if not (last and self._last_change and np.array_equal(scan.ranges, last.ranges)):
            self._last_change = rays.pose
            return False
        return bool(rays.has_echo.any()) and differ(self._last_change, rays.pose, FROZEN, FROZEN)

    def check(
        self, scan: Scan, rays: Rays, on_map: MapComparison, obstacles: np.ndarray, driven: float
    ) -> View:
        """Judge a scan, and return what it has seen to be clear."""
        degrees, sure_range = rays.degrees, SURE_RANGE * min(scan.range_max, FAR)
        echoing = degrees[rays.on_surface]
        if len(echoing) and self._is_silent:  # it is back, so each degree gets a new hearing
            self._is_dead[:] = False
        self._trusted_until[echoing] = driven + sure_range
        self._is_doubted[echoing] = self._is_dead[echoing] = False
        self._nearest_echo = rays.lengths[rays.on_surface].min(initial=self._nearest_echo)
        near_limit = max(scan.range_min, self._nearest_echo) + NEAR_SLACK

        if np.count_nonzero(~rays.has_echo) >= ENOUGH_DEGREES:
            is_mute = ~rays.has_echo & (on_map.expected > near_limit)
            is_mute &= _nearest_along(rays, obstacles, spread=3) > near_limit
            self._doubt_where_vanished(
                rays, is_mute, np.minimum(on_map.expected + MOVED, sure_range)
            )
            is_unproven = self._is_doubted[degrees] | (self._trusted_until[degrees] < driven)
            is_suspect = is_mute & is_unproven & (on_map.expected < sure_range)
            if np.count_nonzero(is_suspect) >= ENOUGH_DEGREES:
                is_suspect &= on_map.structure_ranges() < sure_range
                # A fault takes a whole sector, also where that faces open space.
                enough = WIDE_FAULT if len(echoing) else ENOUGH_DEGREES
                is_suspect |= _gaps_with(rays, is_suspect, enough) & is_unproven
                self._is_dead[degrees[is_suspect]] = True

        is_working = ~self._is_dead[degrees]
        self._is_silent = not len(echoing) and not is_working.any()
        self.is_blind = self._is_silent and not rays.is_narrow
        self._note_field_of_view(rays, is_working)
        self._remember_echoes(scan, rays, on_map)
        blind_within = np.where(rays.has_echo, scan.range_min, near_limit)
        blind_within[self._is_doubted[degrees] | ~is_working] = np.inf
        # A ray with no echo has seen nothing of what lies beyond the map's next wall.
        lengths = np.where(
            rays.has_echo,
            rays.lengths,
            np.minimum(np.maximum(on_map.expected, NEAR_SLACK), rays.lengths),
        )
        return View.along(rays, scan.time, lengths * is_working, blind_within, scan.range_min)

    def _doubt_where_vanished(self, rays: Rays, is_mute: np.ndarray, reach: np.ndarray) -> None:
        """Doubt each gap in the scan in which there should be what was just seen."""
        ranges = _nearest_along(rays, np.vstack([self._last_echoes, *self._wall_echoes]), spread=0)
        is_lost = is_mute & (ranges < reach) & ~self._is_doubted[rays.degrees]
        if np.count_nonzero(is_lost) >= ENOUGH_DEGREES:
            places = rays.ends_at(ranges.clip(max=FAR))[is_lost]
            is_lost[is_lost] = nearest_within(places, rays.ends[rays.on_surface], MOVED) < 0
            self._is_doubted[rays.degrees[_gaps_with(rays, is_lost, ENOUGH_DEGREES)]] = True

    def _remember_echoes(self, scan: Scan, rays: Rays, on_map: MapComparison) -> None:
        """Those from walls are kept longer, as a turn takes them into a dead part bit by bit."""
        self._last_echoes = placed(rays.pose, rays.ends.compress(rays.on_surface, axis=0))
        if abs(scan.time - self._walls_kept_at) >= WALL_PERIOD:
            self._wall_echoes.append(self._last_echoes[on_map.is_on_wall[rays.on_surface]])
            self._walls_kept_at = scan.time

    def _note_field_of_view(self, rays: Rays, is_working: np.ndarray) -> None:
        self.field_of_view = math.radians(rays.field_of_view)
        if not self._is_silent:
            sees = np.zeros(DEGREES, dtype=bool)
            sees[rays.degrees[is_working]] = True
            self.sees_behind = not has_gap(sees, math.pi, 90)


def _gaps_with(rays: Rays, is_amiss: np.ndarray, enough: int) -> np.ndarray:
    """The rays of each gap between two surfaces in which enough degrees are amiss."""
    gaps = np.cumsum(rays.on_surface)
    if rays.field_of_view == DEGREES:
        gaps[gaps == gaps[-1]] = 0
    amiss = np.unique(gaps[is_amiss] * DEGREES + rays.degrees[is_amiss]) // DEGREES
    counts = np.bincount(amiss, minlength=len(gaps) + 1)
    return (counts[gaps] >= enough) & ~rays.on_surface


def _nearest_along(rays: Rays, points: np.ndarray, spread: int) -> np.ndarray:
    """The range of the nearest point, in the odom frame, within so many degrees of each ray."""
    ranges = ranges_by_bearing(placed(inverse(rays.pose), points), rays.eye)
    ranges[ranges == 0] = np.inf
    if spread:
        beside = np.arange(DEGREES) + np.arange(-spread, spread + 1)[:, None]
        ranges = ranges.take(beside, mode="wrap").min(axis=0)
    return ranges[bearings_of(rays.ends - rays.eye)]
