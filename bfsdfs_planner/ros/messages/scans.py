"""LaserScan messages to and from our own `Scan`."""

import array
import math

import numpy as np
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from ...control.scan import Scan
from ...errors import InvalidInput

EARLY = 0.02  # seconds by which the last ray may seem to lie in the future


def from_scan(message: LaserScan, mounting: np.ndarray, now: float) -> Scan:
    """`mounting` has the scanner's origin and the tips of its x and y axes, in the robot's frame.

    Drivers send inf, NaN, 0 or the maximum for a ray with no echo. -inf means too near to measure.
    """
    ranges = np.array(message.ranges, dtype=float)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
    if np.isnan(ranges).all() or not np.isfinite(angles).all():
        raise InvalidInput("the scan holds no measurement")
    if not 0 <= message.range_min < message.range_max:
        raise InvalidInput("the scan's range_min and range_max make no sense")
    is_too_near = np.isneginf(ranges)
    ranges[~((ranges > 0) & (ranges >= message.range_min) & (ranges < message.range_max))] = np.inf
    ranges[is_too_near] = message.range_min

    # Seen from above, the rays of a tilted scanner are shorter, and those of an upturned one
    # run the other way round.
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ (mounting[1:] - mounting[0])
    shortening = np.hypot(directions[:, 0], directions[:, 1]).clip(1e-9)
    time = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9 or now
    duration = abs(message.time_increment) * (len(ranges) - 1)
    if not (math.isfinite(duration) and time + duration <= now + EARLY):
        duration = 0.0  # the stamp can't be that of the first ray, as with many simulators
    return Scan(
        time=time,
        ranges=ranges * shortening,
        directions=directions / shortening[:, None],
        range_max=message.range_max,
        range_min=message.range_min,
        duration=duration,
        eye=(float(mounting[0, 0]), float(mounting[0, 1])),
    )


def to_scan(scan: Scan, header: Header) -> LaserScan:
    """For a scanner at the robot's centre whose rays go all round, evenly, from behind."""
    count = len(scan.ranges)
    return LaserScan(
        header=header,
        angle_min=-math.pi,
        angle_max=math.pi - math.tau / count,
        angle_increment=math.tau / count,
        time_increment=scan.duration / count,
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array.array("f", scan.ranges.astype(np.float32).tobytes()),
    )
