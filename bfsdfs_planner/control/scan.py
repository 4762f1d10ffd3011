"""One turn of a laser scanner, and the rays that it gives in the robot's frame."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InvalidInput
from ..model.geometry import XY, Pose
from .body import Body
from .odometry import Odometry
from .poses import compose, inverse

FAR = 30.0  # metres; no ray is followed farther
SAME_SURFACE = 0.04  # metres between the ranges of neighbouring rays, at close quarters
SURFACE_SLANT = 0.05  # the share of the range that is allowed on top of that
DESKEW_KNOTS = 5  # the robot's poses in one turn of the scanner, with straight lines between
AXES = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])  # the mounting of a scanner at the centre


@dataclass(frozen=True, eq=False)
class Scan:
    """Rays from `eye` along unit `directions`, in the robot's frame.

    A range is infinite where no echo came back. That says little by itself: nothing may be in
    range, or the scanner may have failed.
    """

    time: float  # the stamp
    ranges: np.ndarray
    directions: np.ndarray
    range_max: float
    range_min: float = 0.0
    duration: float = 0.0  # from the first ray to the last, as the driver claims
    eye: XY = (0.0, 0.0)

    @staticmethod
    def from_laser(
        stamp: float,
        ranges: ArrayLike,
        angle_min: float,
        angle_increment: float,
        range_min: float,
        range_max: float,
        time_increment: float = 0.0,
        mounting: np.ndarray = AXES,
    ) -> "Scan":
        """From the fields of a LaserScan, as drivers fill them in.

        `mounting` has the scanner's origin and the tips of its x and y axes, in the robot's frame.
        For no echo, drivers send inf, -inf, NaN, 0, or anything outside the scanner's range.
        """
        lengths = np.array(ranges, dtype=float)
        if not len(lengths) or not math.isfinite(angle_min + angle_increment):
            raise InvalidInput("the scan has no rays, or their angles are not numbers")
        if not 0 <= range_min < range_max:
            raise InvalidInput("the scan's range_min and range_max make no sense")
        is_echo = (lengths > 0) & (lengths >= range_min) & (lengths < range_max * (1 - 1e-6))
        lengths[~is_echo] = np.inf

        # Seen from above, the rays of a tilted scanner are shorter, and those of an upturned one
        # run the other way round.
        angles = angle_min + angle_increment * np.arange(len(lengths))
        axes = mounting[1:] - mounting[0]
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes
        shortening = np.hypot(directions[:, 0], directions[:, 1]).clip(1e-9)
        duration = abs(time_increment) * (len(lengths) - 1)
        return Scan(
            time=stamp,
            ranges=lengths * shortening,
            directions=directions / shortening[:, None],
            range_max=range_max,
            range_min=range_min,
            duration=duration if math.isfinite(duration) else 0.0,
            eye=(float(mounting[0, 0]), float(mounting[0, 1])),
        )


@dataclass(frozen=True, eq=False)
class Rays:
    """A scan as if it had been taken all at once, from `pose` in the odom frame."""

    pose: Pose
    eye: XY
    ends: np.ndarray  # in the robot's frame; without an echo, at the end of the scanner's range
    lengths: np.ndarray
    has_echo: np.ndarray
    on_surface: np.ndarray  # both neighbours hit the same thing, which a stray point's do not


def rays_of(scan: Scan, odometry: Odometry, body: Body) -> Rays:
    """Rays that end inside the robot's own body, on a post or a cable, are left out."""
    has_echo = np.isfinite(scan.ranges)
    lengths = np.minimum(scan.ranges, min(scan.range_max, FAR))
    on_surface = _smooth_surfaces(lengths) & has_echo
    ends = scan.directions * lengths[:, None] + scan.eye
    outside = body.gaps(ends) >= 0
    pose = odometry.at(scan.time + scan.duration)
    if scan.duration:
        ends = _deskewed(ends, scan, odometry, inverse(pose))
    if outside.all():
        return Rays(pose, scan.eye, ends, lengths, has_echo, on_surface)
    kept = np.flatnonzero(outside)
    return Rays(pose, scan.eye, ends[kept], lengths[kept], has_echo[kept], on_surface[kept])


def _smooth_surfaces(lengths: np.ndarray) -> np.ndarray:
    """Which rays agree with both neighbours. Their lengths become the mean of the three."""
    steps = lengths[1:] - lengths[:-1]
    is_small = np.abs(steps) < SAME_SURFACE + SURFACE_SLANT * lengths[1:]
    on_surface = np.zeros(len(lengths), dtype=bool)
    on_surface[1:-1] = is_small[:-1] & is_small[1:]
    lengths[1:-1] += on_surface[1:-1] * (steps[1:] - steps[:-1]) / 3
    return on_surface


def _deskewed(ends: np.ndarray, scan: Scan, odometry: Odometry, to_last: Pose) -> np.ndarray:
    """Undo the robot's motion while the scanner turned."""
    knots = np.linspace(0, 1, DESKEW_KNOTS)
    poses = [compose(to_last, odometry.at(scan.time + share * scan.duration)) for share in knots]
    shares = np.linspace(0, 1, len(ends))
    x, y, yaw = (np.interp(shares, knots, values) for values in zip(*poses, strict=True))
    cos, sin = np.cos(yaw), np.sin(yaw)
    ahead, left = ends[:, 0], ends[:, 1]
    return np.column_stack([x + cos * ahead - sin * left, y + sin * ahead + cos * left])
