"""What comparing one scan with an earlier one says, with no map: timing, and wheel slip."""

import math

import numpy as np

from .._kernels import nearest_within, spaced_indices
from ..model.geometry import Pose, placed, wrap
from .odometry import Odometry
from .poses import compose, inverse
from .scan import SPACING, Rays, Scan, Timing, deskewed

MIN_RATE_CHANGE = 0.08  # rad/s between two scans, for their timing to show
TOLERANCES = (0.2, 0.1, 0.05, 0.03)  # metres, for each round; a point that misses by more is new
MAX_MISS, MAX_RANGE = 0.5, 8.0  # metres
MIN_POINTS = 20  # that two scans must share
POINT_ERROR = 0.04  # metres
ODOMETRY_ERROR, ODOMETRY_NOISE = 0.1, 0.003  # the share of a step; metres or radians on top
TIMING_ERROR, MAX_TIMING = 0.15, 0.6  # seconds: of the first guess; the most that is believed
SLOWEST_ODOMETRY = 0.15  # seconds between poses; slower ones say nothing of motion within a scan
RATE_SPAN = 0.05  # seconds over which a velocity is measured
MEMORY = 50  # fits; older ones fade, as two computers' clocks drift apart
SETTLED_PERIOD = 2.0  # seconds between fits, once there have been so many
EARLY = 0.02  # seconds by which the last ray may seem to lie in the future

SLIP_DISTANCE, SLIP_TURN = 0.08, 0.16  # metres or radians of odometry between two comparisons
FIX_SLIP_DISTANCE = 0.2  # the same for a fix, which has more noise
SWIVEL = 0.02  # radians; less than this changes no range to speak of
BESIDE = np.radians([[0], [-1], [1]])
CLEAR_CHANGE = 0.045  # metres by which a range should have changed, for it to have a say
MIN_WITNESSES, UNCHANGED = 20, 0.8  # degrees of such ranges; the share that has not changed


class TimingFit:
    """Learns when a scanner takes its rays, which few drivers say truly.

    With the wrong timing, the world seems to turn whenever the robot's turn rate changes. So two
    such scans are laid on each other by Gauss-Newton. The unknowns are the two numbers of the
    timing, and odometry's small error between the scans.
    """

    def __init__(self) -> None:
        self.timing = Timing()
        self._information = np.zeros((2, 2))  # the inverse of the timing's covariance
        self._fits, self._fitted_at = 0, -math.inf

    def add(self, scan: Scan, last: Scan | None, odometry: Odometry, now: float) -> None:
        if not self._fits:
            self.timing = _claimed_timing(scan, now)
        if last is None or not 0 < scan.time - last.time < 1 or odometry.period > SLOWEST_ODOMETRY:
            return
        if self._fits > MEMORY and abs(now - self._fitted_at) < SETTLED_PERIOD:
            return
        rates = [_turn_rate(odometry, each.time + self.timing.offset) for each in (last, scan)]
        if abs(rates[1] - rates[0]) >= MIN_RATE_CHANGE:
            self._fitted_at = now
            self._fit(last, scan, odometry)

    def _fit(self, old: Scan, new: Scan, odometry: Odometry) -> None:
        old_rays, new_rays = _spaced_echoes(old), _spaced_echoes(new)
        if min(len(old_rays), len(new_rays)) < MIN_POINTS:
            return
        start, end = (odometry.at(each.time + self.timing.offset) for each in (old, new))
        step = np.array([math.dist(start[:2], end[:2])] * 2 + [abs(end[2] - start[2])])
        prior = np.diag([*[TIMING_ERROR**-2] * 2, *(ODOMETRY_NOISE + ODOMETRY_ERROR * step) ** -2])
        prior[:2, :2] += self._information

        change = np.zeros(5)  # of the timing's offset and sweep, and of odometry's x, y and yaw
        for tolerance in TOLERANCES:
            timing = Timing(*(self.timing + change[:2]))
            targets, target_shifts = _points_and_shifts(old, old_rays, timing, odometry, end)
            points, shifts = _points_and_shifts(new, new_rays, timing, odometry, end)
            points = placed(change[2:], points)
            normals, is_flat = _normals(targets)
            nearest = nearest_within(points, targets, MAX_MISS)
            pairs = np.flatnonzero((nearest >= 0) & is_flat[nearest])
            if len(pairs) < MIN_POINTS:
                return
            points, nearest = points[pairs], nearest[pairs]
            normals = normals[nearest]
            misses = np.sum(normals * (points - targets[nearest]), axis=1)
            by_timing = np.einsum("pk,ptk->pt", normals, shifts[pairs] - target_shifts[nearest])
            by_turning = normals[:, 1] * points[:, 0] - normals[:, 0] * points[:, 1]
            slopes = np.column_stack([by_timing, normals, by_turning])
            weighted = slopes.T / (POINT_ERROR * (1 + (misses / tolerance) ** 2)) ** 2
            information = weighted @ slopes + prior
            change -= np.linalg.solve(information, weighted @ misses + prior @ change)

        self.timing = Timing(*(self.timing + change[:2]).clip(-MAX_TIMING, MAX_TIMING).tolist())
        of_timing = np.linalg.inv(np.linalg.inv(information)[:2, :2])
        self._information = (of_timing - np.eye(2) / TIMING_ERROR**2) * (1 - 1 / MEMORY)
        self._fits += 1


def _claimed_timing(scan: Scan, now: float) -> Timing:
    """By the message's definition, the stamp is the first ray's. But no ray follows its arrival."""
    if scan.time + scan.duration <= now + EARLY:
        return Timing(scan.duration / 2, scan.duration)
    return Timing(-scan.duration / 2, 0.0)


def _turn_rate(odometry: Odometry, time: float) -> float:
    return (odometry.at(time + RATE_SPAN)[2] - odometry.at(time - RATE_SPAN)[2]) / (2 * RATE_SPAN)


def _spaced_echoes(scan: Scan) -> np.ndarray:
    """The indices of rays whose echoes are far enough apart to show which way a surface faces."""
    ends = scan.directions * scan.ranges.clip(max=MAX_RANGE)[:, None]
    return spaced_indices(ends, scan.ranges < MAX_RANGE, SPACING)


def _points_and_shifts(
    scan: Scan, rays: np.ndarray, timing: Timing, odometry: Odometry, seen_from: Pose
) -> tuple[np.ndarray, np.ndarray]:
    """The rays' ends, and how they move [point, 2, 2] for a second more of offset, and of sweep."""
    ends = scan.eye + scan.directions.take(rays, axis=0) * scan.ranges[rays, None]
    phases = scan.phases[rays]
    earlier, points, later = (
        deskewed(ends, phases, scan.time + timing.offset + late, timing.sweep, odometry, seen_from)
        for late in (-RATE_SPAN, 0.0, RATE_SPAN)
    )
    velocities = (later - earlier) / (2 * RATE_SPAN)
    return points, np.stack([velocities, velocities * phases[:, None]], axis=1)


def _normals(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the line through each point's neighbours, and whether the point lies on that line."""
    before, after = np.roll(points, 1, axis=0), np.roll(points, -1, axis=0)
    lengths = np.hypot(*(after - before).T) + 1e-9
    normals = (after - before)[:, ::-1] * (1, -1) / lengths[:, None]
    bulges = np.abs(np.sum(normals * (points - before), axis=1))
    return normals, (lengths < MAX_MISS) & (bulges < POINT_ERROR)


class SlipDetector:
    """Notices wheels that turn while the scans, or else the position fix, stay as they were."""

    def __init__(self) -> None:
        self._earlier: Rays | None = None
        self._earlier_fix: tuple[Pose, Pose] | None = None  # and odometry's pose then
        self._had_stayed = False

    def is_slipping(self, rays: Rays) -> bool:
        earlier = self._earlier = self._earlier or rays
        motion = compose(inverse(earlier.pose), rays.pose)
        has_driven = math.hypot(*motion[:2]) >= SLIP_DISTANCE
        if not has_driven and abs(motion[2]) < SLIP_TURN:
            return False
        self._earlier = rays
        if has_driven and abs(motion[1]) > abs(motion[0]):  # no wheel spins sideways: it is a jump
            return self._confirms(False)
        expected = placed(inverse(motion), earlier.ends.compress(earlier.on_surface, axis=0))
        # A round body that is held at its front may still swivel.
        turns = (0.0, motion[2]) if has_driven and abs(motion[2]) > SWIVEL else (0.0,)
        return self._confirms(any(_has_stayed(earlier, rays, expected, turn) for turn in turns))

    def is_slipping_by_fix(self, fix: Pose, odom_pose: Pose) -> bool:
        earlier_fix, earlier_pose = self._earlier_fix = self._earlier_fix or (fix, odom_pose)
        driven = math.dist(earlier_pose[:2], odom_pose[:2])
        if driven < FIX_SLIP_DISTANCE:
            return False
        self._earlier_fix = fix, odom_pose
        return self._confirms(math.dist(earlier_fix[:2], fix[:2]) < driven / 3)

    def _confirms(self, has_stayed: bool) -> bool:
        # Once may be a jolt on a threshold, or a jump in the odometry.
        is_slipping = has_stayed and self._had_stayed
        self._had_stayed = has_stayed and not is_slipping
        return is_slipping


def _has_stayed(earlier: Rays, rays: Rays, expected: np.ndarray, turn: float) -> bool:
    """Whether the scan is the earlier one, only turned, where odometry expects other points."""
    offsets = expected - rays.eye
    bearings, if_moved = np.arctan2(offsets[:, 1], offsets[:, 0]), np.hypot(*offsets.T)
    # Each range is also taken a degree to each side, as a wall that is seen at a slant says little.
    if_stayed = _ranges_at(earlier, bearings + turn + BESIDE)
    measured = _ranges_at(rays, bearings)
    change = np.abs(if_moved - if_stayed[0])
    is_witness = change > CLEAR_CHANGE + np.abs(if_stayed[2] - if_stayed[1]) / 2
    is_witness &= np.isfinite(measured)
    unchanged = np.count_nonzero(is_witness & (np.abs(measured - if_stayed[0]) < change / 3))
    if unchanged <= UNCHANGED * np.count_nonzero(is_witness):
        return False
    return len(np.unique(np.degrees(bearings[is_witness]).round())) >= MIN_WITNESSES


def _ranges_at(rays: Rays, bearings: np.ndarray) -> np.ndarray:
    """Between those of the two nearest rays; NaN where they do not hit one surface."""
    return np.interp(wrap(bearings), *rays.profile, left=np.nan, right=np.nan)
