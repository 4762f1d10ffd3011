"""One turn of a laser scanner, and the rays that it gives in the robot's frame."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._kernels import bearings_of, placed_along, spaced_indices
from ..errors import InvalidInput
from ..model.geometry import XY, Pose
from .body import Body
from .odometry import Odometry
from .poses import compose, inverse

FAR = 30.0  # metres; no ray is followed farther
SAME_SURFACE = 0.04  # metres between the ranges of neighbouring rays, at close quarters
SURFACE_SLANT = 0.05  # the share of the range that is allowed on top of that
DESKEW_PHASES = (-0.5, -0.25, 0.0, 0.25, 0.5)  # of a scan, at which the robot's pose is looked up
SPACING = 0.06  # metres between the echoes that are matched
INSTANT = 0.005  # seconds; a quicker sweep needs no deskewing
DEGREES, WIDE, SMALL_GAP = 360, 170, 10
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

        axes = tuple((mounting[1:] - mounting[0]).ravel().tolist())
        directions, shortening = _fan(angle_min, angle_increment, len(lengths), axes)
        duration = abs(time_increment) * (len(lengths) - 1)
        return Scan(
            time=stamp,
            ranges=lengths * shortening,
            directions=directions,
            range_max=range_max,
            range_min=range_min,
            duration=duration if math.isfinite(duration) else 0.0,
            eye=(float(mounting[0, 0]), float(mounting[0, 1])),
        )

    @cached_property
    def phases(self) -> np.ndarray:
        """How far each ray is through the scan, from -0.5 to 0.5."""
        return np.arange(len(self.ranges)) / max(len(self.ranges) - 1, 1) - 0.5


@lru_cache(maxsize=8)
def _fan(
    first: float, step: float, count: int, axes: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The rays as seen from above: their directions, and the share of their length that is left.

    Those of a tilted scanner are shorter, and those of an upturned one run the other way round.
    """
    angles = first + step * np.arange(count)
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.reshape(axes, (2, 2))
    shortening = np.hypot(directions[:, 0], directions[:, 1]).clip(1e-9)
    return directions / shortening[:, None], shortening


class Timing(NamedTuple):
    """When a scanner really takes its rays, in seconds."""

    offset: float = 0.0  # from the stamp to the middle ray
    sweep: float = 0.0  # from the first ray to the last; negative if it takes the last one first


@dataclass(frozen=True, eq=False)
class Rays:
    """A scan as if it had been taken all at once, from `pose` in the odom frame."""

    pose: Pose
    eye: XY
    ends: np.ndarray  # in the robot's frame; without an echo, at the end of the scanner's range
    lengths: np.ndarray
    has_echo: np.ndarray
    on_surface: np.ndarray  # both neighbours hit the same thing, which a stray point's do not
    degrees: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # in which each left

    @cached_property
    def samples(self) -> np.ndarray:
        """The indices of evenly spaced echoes, so that what is near does not outweigh the rest."""
        return spaced_indices(self.ends, self.has_echo, SPACING)

    @cached_property
    def sample_ends(self) -> np.ndarray:
        return self.ends.take(self.samples, axis=0)

    @cached_property
    def profile(self) -> tuple[np.ndarray, np.ndarray]:
        """The rays' bearings in rising order, and their ranges; NaN for those on no surface."""
        ahead, left = self.ends[:, 0] - self.eye[0], self.ends[:, 1] - self.eye[1]
        bearings = np.arctan2(left, ahead)
        order = bearings.argsort(kind="stable")  # the quickest, as they are nearly in order
        return bearings[order], np.where(self.on_surface, np.hypot(ahead, left), np.nan)[order]

    @property
    def is_narrow(self) -> bool:
        """Whether one thing, such as a pane of glass, can fill the scanner's whole view."""
        return self.field_of_view < WIDE

    @cached_property
    def field_of_view(self) -> int:
        """The degrees that have rays, or that lie in a small gap between two."""
        degrees = np.bincount(self.degrees).nonzero()[0]
        if len(degrees) == DEGREES:
            return DEGREES
        gaps = np.concatenate([degrees[1:], degrees[:1] + DEGREES]) - degrees
        return int(gaps[gaps < SMALL_GAP].sum())

    def ends_at(self, lengths: np.ndarray) -> np.ndarray:
        """Where the rays would end if they were so long."""
        return self.eye + (self.ends - self.eye) * (lengths / (self.lengths + 1e-9))[:, None]


def rays_of(scan: Scan, timing: Timing, odometry: Odometry, body: Body) -> Rays:
    """Rays that end inside the robot's own body, on a post or a cable, are left out."""
    has_echo = np.isfinite(scan.ranges)
    lengths = np.minimum(scan.ranges, min(scan.range_max, FAR))
    on_surface = _smooth_surfaces(lengths, has_echo)
    ends = scan.directions * lengths[:, None] + scan.eye
    outside = body.gaps(ends) >= 0
    middle = scan.time + timing.offset
    pose = odometry.at(middle)
    if abs(timing.sweep) > INSTANT:
        ends = deskewed(ends, scan.phases, middle, timing.sweep, odometry, pose)
    columns = [ends, lengths, has_echo, on_surface, bearings_of(scan.directions)]
    if not outside.all():
        columns = [each.compress(outside, axis=0) for each in columns]
    return Rays(pose, scan.eye, *columns)


def deskewed(
    ends: np.ndarray,
    phases: np.ndarray,
    middle: float,
    sweep: float,
    odometry: Odometry,
    seen_from: Pose,
) -> np.ndarray:
    """Undo the robot's motion while the scanner turned. `middle` is the middle ray's time."""
    to_pose = inverse(seen_from)
    poses = [compose(to_pose, odometry.at(middle + phase * sweep)) for phase in DESKEW_PHASES]
    return placed_along(ends, phases + 0.5, np.array(poses))


def _smooth_surfaces(lengths: np.ndarray, has_echo: np.ndarray) -> np.ndarray:
    """Which rays agree with both neighbours. Their lengths become the mean of the three."""
    steps = lengths[1:] - lengths[:-1]
    is_small = np.abs(steps) < SAME_SURFACE + SURFACE_SLANT * lengths[1:]
    is_small &= has_echo[1:] & has_echo[:-1]
    on_surface = np.zeros(len(lengths), dtype=bool)
    on_surface[1:-1] = is_small[:-1] & is_small[1:]
    lengths[1:-1] += on_surface[1:-1] * (steps[1:] - steps[:-1]) / 3
    return on_surface
