"""Replays recordings of real robots through the perception and the guard that robots get.

Messages come in the order and at the times that they were recorded. The localiser is made up: it
is the reference track of replay_reference.py, with an error that wanders. Time for which a
recording has no odometry is left out, as a robot has to stop then.
"""

import argparse
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from bfsdfs_planner import Settings
from bfsdfs_planner.control.guard import obstruction
from bfsdfs_planner.control.perception import SENSOR_TIMEOUT, Perception
from bfsdfs_planner.control.poses import compose, inverse
from bfsdfs_planner.model.geometry import Point
from bfsdfs_planner.support.reasons import Quoted, Reason

from .common import heading, print_machine, row
from .recordings import Recording, read_bag, read_carmen
from .replay_reference import reference_track

TICK, START_UP = 0.05, 0.5  # seconds; the latter for the first message of each kind to come
LOCALISER_ERRORS = (0.0, 0.05, 0.15)  # metres; the standard deviation along each axis
WANDER_TIME, WANDER_YAW = 15.0, 0.3  # seconds; radians for each metre of error
TURNING, DRIVING = 0.3, 0.02  # rad/s and m/s
TRACK_AHEAD = 3.0  # seconds of the track that the guard is asked about

# The name of each recording, its robot's radius, and how it is read from the folder of data.
RECORDINGS: dict[str, tuple[float, Callable[[Path], Recording]]] = {
    "TurtleBot 4": (
        0.17,
        lambda data: read_bag(
            data / "macfirst_floor_take_2", (6.42, -8.86, 1.70), data / "mac_1st_floor_9_23.yaml"
        ),
    ),
    "TurtleBot 3": (
        0.105,
        lambda data: read_bag(data / "rosbag2_2023_10_23-19_33_28", (-8.42, 19.06, -1.69), None),
    ),
    "SICK": (0.205, lambda data: read_carmen(data / "freiburg-079-corrected.log.gz")),
}


@dataclass(frozen=True)
class Result:
    stops: Counter  # the share of the time, for each reason
    errors: np.ndarray  # after each scan: metres and radians of the refined pose; the localiser's
    is_turning: np.ndarray
    cpu_per_scan: float


def wandering(times: np.ndarray, error: float, seed: int) -> np.ndarray:
    fresh = np.random.default_rng(seed).standard_normal((len(times), 3))
    for index, kept in enumerate(np.exp(-np.diff(times) / WANDER_TIME), start=1):
        fresh[index] = kept * fresh[index - 1] + math.sqrt(1 - kept**2) * fresh[index]
    return error * fresh * (1, 1, WANDER_YAW)


def replay(
    recording: Recording, track: np.ndarray, radius: float, error: float, seed: int = 0
) -> Result:
    settings, perception = Settings(robot_radius=radius), Perception()
    perception.use(settings.robot, settings.occupied_threshold)
    perception.set_map(recording.grid_map)
    stamps = np.array([scan.time for _, scan in recording.scans])
    odometry, told = recording.odometry_at(stamps), track + wandering(stamps, error, seed)

    # At one time, odometry comes before a scan, and a scan before a tick.
    ticks = np.arange(
        max(recording.scans[0][0], recording.odometry[0, 0]) + START_UP,
        recording.scans[-1][0],
        TICK,
    )
    arrivals = np.append(-np.inf, recording.odometry[:, 0])
    ticks = ticks[ticks - arrivals[np.searchsorted(arrivals, ticks) - 1] <= SENSOR_TIMEOUT]
    events = [(each[0], 0, index) for index, each in enumerate(recording.odometry)]
    events += [(each[0], 1, index) for index, each in enumerate(recording.scans)]
    events += [(now, 2, 0) for now in ticks]
    stops, errors, cpu = Counter(), [], 0.0
    for now, kind, index in sorted(events):
        if kind == 0:
            _, stamp, *pose = recording.odometry[index].tolist()
            perception.add_odometry(tuple(pose), stamp, now)
        elif kind == 1:
            perception.add_correction(compose(told[index], inverse(odometry[index])), stamps[index])
            cpu -= time.process_time()
            perception.add_scan(recording.scans[index][1], now)
            cpu += time.process_time()
            refined = compose(perception.correction, odometry[index])
            errors.append([*_error(refined, track[index]), *_error(told[index], track[index])])
        elif why := _why_stopped(perception, recording, settings, now):
            stops[getattr(why, "name", str(why))] += 1 / len(ticks)
    turns = recording.odometry_at(stamps) - recording.odometry_at(stamps - 0.25)
    is_turning = np.abs(turns[:, 2]) > TURNING * 0.25
    has_begun = np.array([arrival >= ticks[0] for arrival, _ in recording.scans])
    return Result(stops, np.array(errors)[has_begun], is_turning[has_begun], cpu / len(stamps))


def _error(pose: Point, truth: Point) -> tuple[float, float]:
    return math.dist(pose[:2], truth[:2]), abs(math.remainder(pose[2] - truth[2], math.tau))


def _why_stopped(
    perception: Perception, recording: Recording, settings: Settings, now: float
) -> Reason | None:
    """Any stop is false, as the robot did drive on, and touched nothing."""
    state = perception.state(now)
    if state.trouble:
        return state.trouble
    if state.contact and now - state.contact.time < TRACK_AHEAD:
        return state.contact.kind
    ahead = recording.odometry_at(now + np.arange(0, TRACK_AHEAD, 0.1))
    heading = (math.cos(ahead[0, 2]), math.sin(ahead[0, 2]))
    if (ahead[3, :2] - ahead[0, :2]) @ heading < DRIVING * 0.3:
        return None
    if not (why := obstruction(perception.surroundings, tuple(ahead[0]), ahead, settings.robot)):
        return None
    gaps = cdist(ahead[:, :2], state.obstacles)
    return (
        Quoted("an echo within the track's radius") if (gaps < settings.robot_radius).any() else why
    )


def print_result(name: str, error: float, result: Result) -> None:
    def centimetres(errors: np.ndarray) -> str:
        return ", ".join(f"{100 * each:.1f}" for each in np.percentile(errors, [50, 95, 100]))

    in_turns = np.degrees(np.percentile(result.errors[result.is_turning][:, [3, 1]], 95, axis=0))
    reasons = ", ".join(f"{why} {share:.2%}" for why, share in result.stops.most_common())
    row(
        name,
        f"{100 * error:.0f} cm",
        f"{sum(result.stops.values()):.2%}",
        centimetres(result.errors[:, 2]),
        centimetres(result.errors[:, 0]),
        f"{in_turns[0]:.2f}°, {in_turns[1]:.2f}°",
        f"{1000 * result.cpu_per_scan:.2f} ms",
        reasons,
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder of recordings (docs/benchmarks.md)")
    arguments.add_argument("--seed", type=int, default=0, help="of the localiser's error")
    given = arguments.parse_args()
    print_machine()
    heading(
        "Recording",
        "Localiser's wander",
        "False stops",
        "Localiser's error in cm: median, 95th percentile, most",
        "The refined pose's",
        "Heading error in turns, 95th percentile: localiser, refined",
        "CPU a scan",
        "Reasons for the stops",
    )
    for name, (radius, read) in RECORDINGS.items():
        recording = read(given.data)
        track = reference_track(recording)
        for error in LOCALISER_ERRORS:
            print_result(name, error, replay(recording, track, radius, error, given.seed))


if __name__ == "__main__":
    main()
