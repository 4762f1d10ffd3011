"""The robot's pose on the map: its localiser's answer, refined by matching scans.

AMCL is often a decimetre out, which is more than the gap that the robot keeps to a wall, and
enough to leave strips of floor undone. On a good map, the scan itself places the robot to about a
centimetre. On a poor one, such as an architect's drawing, it fits in the wrong places. So the
errors of both are measured on the way, and the match counts only while it is the better.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..model.geometry import Pose, wrap
from ..model.gridmap import GridMap
from .poses import IDENTITY, between, compose, differ, inverse
from .scan import Rays
from .scan_matcher import LEVER, MIN_HITS, THROUGH, TOLERANCE, Agreement, ScanMatcher
from .walls import Walls

FAR = 0.5  # metres or radians; two poses this far apart are different places
JUMP_WITHOUT_SCANS = 0.15  # metres; nothing else guards a robot with no scanner from a false fix
DOUBT = 3.0  # seconds for which the robot waits for a pose that has jumped to jump back
SMOOTHING = 0.3  # seconds over which the localiser's noise and steps are evened out
SEARCH_PERIOD = 2.0  # seconds between searches from the localiser's pose
CLEARLY = 0.1  # of the echoes, by which one fit must beat another
ON_WALL = 0.08  # metres; an echo this near a mapped wall is that wall

USUAL_ERROR, LEAST_ERROR = 0.08, 0.04  # metres, of a localiser: until it is measured; at best
UNCONFIRMED = 1 / 3  # the share of its correction by which a match to one side is taken to be out
ERROR_OVER_MISFIT = 0.3  # metres by which a match is out, if all its echoes just miss the walls
MISFIT_SCANS = 100  # over which that share is averaged
SETTLING_SCANS = 10  # that a match takes to settle on a wall that has come into view
ENCLOSED = 0.8  # the share of all rays that must end on a map's border, for that to be a wall
GLASS_LENGTH = 5.0  # metres for which a robot that has fitted the map may see through its walls
ABRUPT = 0.25  # a share of the rays; more than this do not pass into glass between two scans

STRETCH = 1.0  # metres of driving over which the offset is averaged, to remove plain noise
MIN_STRETCHES, MAX_STRETCHES = 5, 40
# An error takes several metres to change entirely, so from one stretch to the next it changes by
# only about two thirds of its standard deviation.
ERROR_OVER_CHANGE = 1.5


@dataclass(frozen=True, eq=False)
class MapComparison:
    """A scan beside the map. The arrays have a number for each ray."""

    rays: Rays
    pose: Pose  # on the map, from which the scan was taken
    walls: Walls | None
    is_on_wall: np.ndarray
    expected: np.ndarray  # the range at which it meets a wall before its end; else infinity
    fit: Agreement

    def structure_ranges(self) -> np.ndarray:
        """The same as `expected`, on the map without its furniture."""
        if self.walls is None:
            return self.expected
        rays = self.rays
        return self.walls.expected_ranges(self.pose, rays.eye, rays.ends, rays.lengths, False)


class Localiser:
    """Keeps `correction`, the pose of the odom frame on the map.

    `external_map_to_odom` is the same transform as the robot's own localiser gives it. That decides
    where the robot is; the scan only refines it, unless the scan plainly contradicts it.
    """

    def __init__(self) -> None:
        self.matcher, self.wander = ScanMatcher(), Wander()
        self.external_map_to_odom: Pose = IDENTITY
        self._map: tuple[GridMap, int] | None = None
        self._walls: Walls | None = None
        self._match = MatchQuality()
        self.reset()

    def reset(self) -> None:
        """Forget the refinement, for when odometry has jumped."""
        self.correction = self._smoothed = self._matched = self.external_map_to_odom
        self._has_searched, self._searched_at = False, -math.inf
        self._last_correction: tuple[Pose, float] | None = None  # odometry's pose and time then
        self._jumped_at: float | None = None
        self._far_since: float | None = None  # the match has been far from the localiser's pose
        self._through_share, self._fits_until = 0.0, -math.inf
        self.is_lost = False  # the scans do not agree with the map

    def set_map(self, grid_map: GridMap, occupied_threshold: int) -> None:
        """SLAM may have moved the walls, so the next scan is searched for."""
        if not self._map or self._map[0] is not grid_map or self._map[1] != occupied_threshold:
            self._map, self._walls = (grid_map, occupied_threshold), None
            self._searched_at = -math.inf

    @property
    def is_in_doubt(self) -> bool:
        """Whether the localiser's pose has jumped away, and it is still open who is right."""
        return self._jumped_at is not None

    def sideways_error(self, heading: float) -> float:
        """The standard deviation of the position across a heading; 0 where walls fix it."""
        is_fixed = self._match.weight > 0.5 and self.matcher.fixes(heading + math.pi / 2)
        return 0.0 if is_fixed else self.wander.error

    def add_correction(self, correction: Pose, odom_pose: Pose, now: float) -> None:
        """The localiser's transform, and odometry's newest pose with its time."""
        external, before = (
            compose(correction, odom_pose),
            compose(self.external_map_to_odom, odom_pose),
        )
        last, self._last_correction = self._last_correction, (odom_pose, now)
        self.external_map_to_odom = correction
        if last is None:
            self.correction = self._smoothed = self._matched = correction
            return
        limit = FAR if self._has_searched else JUMP_WITHOUT_SCANS
        has_jumped = differ(external, before, limit, FAR)
        if has_jumped:
            self._jumped_at, self._searched_at = now, -math.inf
        elif not self.is_in_doubt:
            self.wander.add(before, external, math.dist(last[0][:2], odom_pose[:2]))
        if self._jumped_at is not None:
            is_back = not differ(external, compose(self.correction, odom_pose), limit, FAR)
            if is_back or abs(now - self._jumped_at) >= DOUBT:
                self._end_doubt()
        if not self.is_in_doubt:
            share = 1 - math.exp(-abs(now - last[1]) / SMOOTHING)
            self._smoothed = _between(self._smoothed, correction, share, odom_pose)
        self._blend(odom_pose)

    def add_scan(self, rays: Rays, now: float, driven: float) -> MapComparison:
        """Match a scan to the map, and compare the two from the pose that fits best."""
        predicted = compose(self._matched, rays.pose)
        if self._map is None:
            nowhere = np.full(len(rays.ends), np.inf)
            return MapComparison(rays, predicted, None, nowhere < 0, nowhere, Agreement(0, 0, 0))
        external = compose(self.external_map_to_odom, rays.pose)
        if not differ(external, predicted, FAR, FAR):
            self._far_since = None
        elif self._far_since is None:
            self._far_since = now

        walls = self._walls = self._walls_round(predicted)
        sees_surfaces = rays.on_surface.any()
        if not sees_surfaces:
            unmatched = self._compare(walls, rays, predicted)
            if np.isfinite(unmatched.expected).any():  # walls are near, but give no echo just now
                return unmatched
        anchor = external if self._far_since is None else predicted
        found = self._compare(walls, rays, self.matcher.track(walls, rays, predicted, anchor))
        is_fixed = self._has_searched and self.matcher.fixes(predicted[2] + math.pi / 2)
        self._match.add_step(predicted, found.pose, driven, is_fixed)
        # Tracking can lose its hold on the walls without a sign, so it is checked now and then.
        period = SEARCH_PERIOD / (4 if self.is_in_doubt else 1)
        if sees_surfaces and not 0 <= now - self._searched_at < period:
            found = self._search(external, found, now)
        self._matched = compose(found.pose, inverse(rays.pose))
        self._match.weigh(
            found, compose(self._smoothed, rays.pose), self.matcher, self.wander.error
        )
        self._blend(rays.pose)
        self._check_if_lost(found, driven)
        return found

    def _search(self, external: Pose, tracked: MapComparison, now: float) -> MapComparison:
        """The fit that is found from the localiser's pose, if it beats the tracked one."""
        rays, walls, own = tracked.rays, self._walls_round(external), tracked.fit
        is_wide = not self._has_searched or own.through > own.hits / 3 or self.is_in_doubt
        self._has_searched, self._searched_at = True, now
        found = self._compare(walls, rays, self.matcher.search(walls, rays, external, is_wide))
        margin = max(CLEARLY * len(rays.samples), MIN_HITS)
        has_stayed_far = self._far_since is not None and now - self._far_since >= DOUBT
        if found.fit.score - own.score <= (-margin if has_stayed_far else margin):
            return tracked
        self._end_doubt()
        return found

    def _end_doubt(self) -> None:
        if self.is_in_doubt:
            self._jumped_at, self._smoothed = None, self.external_map_to_odom
            self._searched_at = -math.inf

    def _blend(self, odom_pose: Pose) -> None:
        if self._has_searched:
            self.correction = _between(self._smoothed, self._matched, self._match.weight, odom_pose)
        else:
            self.correction = self._matched = self._smoothed

    def _check_if_lost(self, found: MapComparison, driven: float) -> None:
        """Most rays pass through walls. Beside glass that comes about by degrees, and ends."""
        fit, rays = found.fit, found.rays
        is_through = rays.has_echo & (rays.lengths > found.expected + THROUGH)
        last_share = self._through_share
        self._through_share = np.count_nonzero(is_through) / max(len(is_through), 1)
        # One open door can fill the view of a narrow scanner, so it takes half a circle of rays.
        is_poor = fit.through > 2 * fit.hits and len(np.unique(rays.degrees[is_through])) > 180
        if self._through_share - last_share > ABRUPT:
            self._fits_until = -math.inf
        elif not is_poor:
            self._fits_until = driven + GLASS_LENGTH
        self.is_lost = is_poor and driven > self._fits_until

    def _compare(self, walls: Walls, rays: Rays, pose: Pose) -> MapComparison:
        distances = walls.distances(pose, rays.ends)
        expected = walls.expected_ranges(pose, rays.eye, rays.ends, rays.lengths)
        fit = self.matcher.agreement_of(rays, distances, expected)
        return MapComparison(rays, pose, walls, distances < ON_WALL, expected, fit)

    def _walls_round(self, pose: Pose) -> Walls:
        assert self._map is not None
        return self._walls if self._walls and self._walls.serves(pose) else Walls(*self._map, pose)


def _between(first: Pose, second: Pose, share: float, odom_pose: Pose) -> Pose:
    """The correction that puts the robot a share of the way between where two others put it."""
    if share in (0, 1):
        return second if share else first
    pose = between(compose(first, odom_pose), compose(second, odom_pose), share)
    return compose(pose, inverse(odom_pose))


class MatchQuality:
    """Gives the match a `weight`: 1 with half the localiser's error, and 0 with as much.

    Its error is judged by the signs of a map that is not true to the building:
    - many echoes lie just beside the walls;
    - some walls fit only from the localiser's pose;
    - no wall on the other side confirms the one that moves the pose, which may just be misdrawn;
    - the match pushes the robot from side to side, as it holds on to one wall and then to another.
    """

    def __init__(self) -> None:
        self.weight = 0.0
        self._wander = Wander()
        self._driven, self._fixed_for = 0.0, 0
        self._misfit, self._scans = 0.0, 0
        self._witnesses = np.zeros(3)  # the running mean of `_count_witnesses`
        self._proven_error = 0.0  # of the localiser; a steady error does not show as wander

    def add_step(self, predicted: Pose, matched: Pose, driven: float, is_fixed: bool) -> None:
        """Where no wall fixes the pose, the match follows the localiser. That does not count."""
        self._fixed_for = self._fixed_for + 1 if is_fixed else 0
        if self._fixed_for > SETTLING_SCANS:
            self._wander.add(predicted, matched, driven - self._driven)
        self._driven = driven

    def weigh(
        self, found: MapComparison, external: Pose, matcher: ScanMatcher, wander: float
    ) -> None:
        """`external` is the localiser's pose for the scan, and `wander` its measured error."""
        if found.fit.hits + found.fit.near_misses < MIN_HITS:
            return
        self._scans = min(self._scans + 1, MISFIT_SCANS)
        self._misfit += (_misfit(found) - self._misfit) / self._scans
        rate = 1 / min(self._scans, SETTLING_SCANS)
        self._witnesses += rate * (_count_witnesses(found, external, matcher) - self._witnesses)
        pushing, pulling, dissenting = self._witnesses.tolist()
        is_confirmed = min(pushing, pulling) >= MIN_HITS + dissenting

        turn = wrap(found.pose[2] - external[2])
        apart = math.hypot(math.dist(found.pose[:2], external[:2]), LEVER * turn)
        own_error = math.hypot(
            ERROR_OVER_MISFIT * self._misfit,
            2 * apart * dissenting / (pushing + pulling + dissenting + 1),
            0.0 if is_confirmed else UNCONFIRMED * apart,
            self._wander.error if math.isfinite(self._wander.error) else 0.0,
        )
        if math.isinf(wander):
            wander = USUAL_ERROR if is_confirmed else 0.0
        other_error = max(wander, self._proven_error, LEAST_ERROR)
        self.weight = min(max(2 * (1 - own_error / other_error), 0.0), 1.0)
        if is_confirmed:
            self._proven_error += (self.weight * apart - self._proven_error) / SETTLING_SCANS


def _misfit(found: MapComparison) -> float:
    """The share of the echoes near walls that just miss them."""
    # A lawn's map has only a border, and a fence need not stand on that.
    has_walls = found.walls is not None and found.walls.has_any
    if not has_walls and np.mean(found.is_on_wall & found.rays.has_echo) < ENCLOSED:
        return 1.0
    return found.fit.near_misses / (found.fit.hits + found.fit.near_misses)


def _count_witnesses(found: MapComparison, external: Pose, matcher: ScanMatcher) -> np.ndarray:
    """Count the echoes that lie on a wall from only one of the two poses.

    Those for the match push the robot away from their walls, or pull it nearer. Those for the
    localiser dissent.
    """
    if not (found.walls and differ(found.pose, external, TOLERANCE / 2, TOLERANCE / 2)):
        return np.zeros(3)
    matched = matcher.misses(found.walls, found.rays, found.pose)
    other = matcher.misses(found.walls, found.rays, external)
    differs = np.abs(matched - other) > TOLERANCE
    fits_match, fits_other = np.abs(matched) < TOLERANCE, np.abs(other) < TOLERANCE
    is_for, dissents = differs & fits_match & ~fits_other, differs & fits_other & ~fits_match
    witnesses = is_for & (other < 0), is_for & (other > 0), dissents
    return np.array([np.count_nonzero(each) for each in witnesses])


class Wander:
    """Measures how far the localiser's pose wanders, without knowing the true pose.

    A wheeled robot does not slide sideways. So whenever the localiser moves it to one side, it is
    the localiser's error that has changed. Errors in the wheels' size don't show in that direction.

    `error` is the standard deviation in metres. It is infinite until enough has been driven.
    """

    def __init__(self) -> None:
        self.error = math.inf
        self._offset = 0.0  # the sum of all sideways corrections
        self._driven = self._weighted_offset = 0.0  # in this stretch
        self._means: deque[float] = deque(maxlen=MAX_STRETCHES)

    def add(self, before: Pose, after: Pose, metres: float) -> None:
        """The robot has driven so far, and has been moved from one pose to another."""
        dx, dy = after[0] - before[0], after[1] - before[1]
        self._offset += dy * math.cos(after[2]) - dx * math.sin(after[2])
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
