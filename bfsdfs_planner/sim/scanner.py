"""The simulated laser scanner, and the models that it can be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..control.poses import IDENTITY, compose
from ..control.scan import Scan
from ..model.geometry import XY, Pose, placed, wrap
from .faults import Faults, is_due

NEAREST_STRAY, FARTHEST_STRAY = 0.1, 1.5  # metres


@dataclass(frozen=True)
class ScannerModel:
    rays: int = 360
    angle_min: float = -math.pi
    field_of_view: float = math.tau
    range_min: float = 0.0
    range_max: float = math.inf
    no_echo: float = math.inf  # what its driver writes for that
    too_near: float = -math.inf  # and for an echo from nearer than range_min
    period: float = 0.0  # seconds between scans, at least
    sweep_time: float = 0.0  # seconds that it takes for all its rays
    is_reversed: bool = False  # it takes the last of its ranges first
    stamp_delay: float = 0.0  # seconds from the first ray that it takes until its stamp
    mounting: Pose = IDENTITY  # in the robot's frame
    is_upside_down: bool = False
    sleeps_on_dock: bool = False

    @property
    def angle_increment(self) -> float:
        return self.field_of_view / self.rays

    @cached_property
    def bearings(self) -> np.ndarray:
        """Of its rays, in the robot's frame."""
        angles = self.angle_min + self.angle_increment * np.arange(self.rays)
        return self.mounting[2] + (-angles if self.is_upside_down else angles)

    @cached_property
    def axes(self) -> np.ndarray:
        """Its origin and the tips of its x and y axes, in the robot's frame."""
        return placed(self.mounting, [(0, 0), (1, 0), (0, -1 if self.is_upside_down else 1)])


SCANNERS = {
    "ideal": ScannerModel(),
    # A TurtleBot 3's. The timing of this and the next is fitted from recordings.
    "lds01": ScannerModel(
        angle_min=0.0,
        range_min=0.12,
        range_max=3.5,
        no_echo=0.0,
        too_near=0.0,
        period=0.2,
        sweep_time=0.2,
        is_reversed=True,
        stamp_delay=0.2,
        mounting=(-0.064, 0.0, 0.0),
    ),
    # A TurtleBot 4's.
    "rplidar": ScannerModel(
        rays=720,
        range_min=0.15,
        range_max=12.0,
        too_near=math.inf,
        period=0.13,
        sweep_time=0.13,
        is_reversed=True,
        stamp_delay=0.17,
        mounting=(-0.04, 0.0, math.pi / 2),
        sleeps_on_dock=True,
    ),
    # It sees the front half, hangs upside down, and writes a huge range for no echo.
    "front": ScannerModel(
        rays=180,
        angle_min=-math.pi / 2,
        field_of_view=math.pi,
        range_min=0.02,
        no_echo=65.533,
        sweep_time=0.05,
        mounting=(0.1, 0.0, 0.0),
        is_upside_down=True,
    ),
    "depth_camera": ScannerModel(
        rays=160,
        angle_min=-0.55,
        field_of_view=1.1,
        range_min=0.45,
        range_max=5.0,
        no_echo=math.nan,
        too_near=math.nan,
        mounting=(0.1, 0.0, 0.0),
    ),
}
BEAMS = SCANNERS["ideal"].bearings
DIRECTIONS = np.column_stack([np.cos(BEAMS), np.sin(BEAMS)])


@dataclass(frozen=True, eq=False)
class LaserScan:
    """The fields of the message, as the scanner's driver fills them."""

    stamp: float
    ranges: np.ndarray
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    time_increment: float


Cast = Callable[[XY, np.ndarray, float], np.ndarray]  # an eye, directions and a reach give ranges


class Scanner:
    """A scanner turns while the robot moves, so its rays are cast a few at a time.

    `message` is the newest that it has sent, and `scan` is that as the robot reads it.
    """

    def __init__(self, random: np.random.Generator, cast: Cast) -> None:
        self.model: ScannerModel | None = None
        self.message: LaserScan | None = None
        self.scan: Scan | None = None
        self._random, self._cast, self._noise = random, cast, 0.0
        self._began = -math.inf  # the last turn
        self._ranges: np.ndarray | None = None  # of the turn under way; NaN until a ray is cast
        self._finished: LaserScan | None = None  # waits for the time of its stamp
        self._last: tuple[float, Pose] | None = None  # when it last turned, and the robot's pose

    def fit(self, model: ScannerModel | None, reach: float, noise: float) -> None:
        """Put a scanner on the robot, or none."""
        model = model and replace(model, range_max=min(model.range_max, reach))
        if model != self.model:
            self.model, self._ranges, self._finished = model, None, None
        self._noise = noise

    def start_afresh(self) -> None:
        """Drop the turn under way, as the robot was moved or the scanner is off."""
        self._ranges = self._last = None

    def turn(self, time: float, pose: Pose, faults: Faults) -> None:
        """Cast the rays that have become due since the last call."""
        model, (since, before) = self.model, self._last or (time, pose)
        if model is None or faults.scanner == "dead":
            return self.start_afresh()
        self._last = time, pose
        sweep_time = max(model.sweep_time, faults.sweep_time)
        period = max(model.period, faults.scan_period, sweep_time)
        while self._ranges is not None or time - self._began >= period - 1e-9:
            if self._ranges is None:
                self._began = max(self._began + period, since) if sweep_time else time
                self._ranges = np.full(model.rays, np.nan)
            if not sweep_time:
                self._ranges = self._ranges_along(model, pose, model.bearings)
            else:
                self._cast_due(model, sweep_time, (since, before), (time, pose))
                if np.isnan(self._ranges).any():
                    break
            self._finished = self._written(model, sweep_time, time, faults)
            self._ranges = None
        if self._finished and self._finished.stamp <= time + 1e-9:
            self.message, self._finished = self._finished, None
            self.scan = Scan.from_laser(**vars(self.message), mounting=model.axes)

    def _cast_due(
        self,
        model: ScannerModel,
        sweep_time: float,
        last: tuple[float, Pose],
        now: tuple[float, Pose],
    ) -> None:
        """Each ray leaves at the heading that the robot had at its own time."""
        assert self._ranges is not None
        (since, before), (time, pose) = last, now
        times = self._began + sweep_time * np.arange(model.rays) / model.rays
        times = times[::-1] if model.is_reversed else times
        due = np.flatnonzero(np.isnan(self._ranges) & (times <= time + 1e-9))
        if len(due):
            shares = (times[due] - since) / max(time - since, 1e-9)
            x, y = (np.interp(shares.mean(), (0, 1), (before[i], pose[i])) for i in (0, 1))
            turned = shares * wrap(pose[2] - before[2])
            between = (float(x), float(y), before[2])
            self._ranges[due] = self._ranges_along(model, between, model.bearings[due] + turned)

    def _ranges_along(self, model: ScannerModel, pose: Pose, bearings: np.ndarray) -> np.ndarray:
        directions = np.column_stack([np.cos(pose[2] + bearings), np.sin(pose[2] + bearings)])
        return self._cast(compose(pose, model.mounting)[:2], directions, model.range_max)

    def _written(
        self, model: ScannerModel, sweep_time: float, time: float, faults: Faults
    ) -> LaserScan:
        """The turn that has just ended, with its noise and its faults."""
        assert self._ranges is not None
        random = self._random
        ranges = np.abs(self._ranges + self._noise * random.standard_normal(model.rays))
        if is_due(faults.blind, time):
            ranges[:] = np.inf
        if faults.scanner == "half_dead":
            ranges[np.cos(model.bearings) > 0] = np.inf
        if faults.stray_points:
            stray = random.integers(model.rays, size=faults.stray_points)
            ranges[stray] = random.uniform(NEAREST_STRAY, FARTHEST_STRAY, len(stray))
        is_too_near = ranges < model.range_min
        ranges[ranges > model.range_max] = model.no_echo
        ranges[is_too_near] = model.too_near
        if faults.scanner == "frozen" and self.message:
            ranges = self.message.ranges
        return LaserScan(
            stamp=self._began + model.stamp_delay,
            ranges=ranges,
            angle_min=model.angle_min,
            angle_increment=model.angle_increment,
            range_min=model.range_min,
            range_max=model.range_max,
            time_increment=sweep_time / model.rays,
        )
