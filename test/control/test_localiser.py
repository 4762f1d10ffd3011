"""The pose: on poor maps, with no scanner, and by a wrong clock."""

import math
from dataclasses import replace

import numpy as np
import pytest
from trials import HALL, change, new_trial, stand, started, trip, walled

from bfsdfs_planner import GridMap, load_map
from bfsdfs_planner.control.drive import ClockMismatch, Hindrance
from bfsdfs_planner.control.perception import Perception
from bfsdfs_planner.control.scan import Scan
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.sim.faults import Faults

CORRIDOR = walled(14, 2)
DAY = 86400


def pose_errors(trial, seconds):
    errors = []
    for _ in range(round(seconds / 0.5)):
        stand(trial, 0.5)
        errors.append(math.dist(trial.perception.pose(trial.robot.time)[:2], trial.robot.pose[:2]))
    return np.array(errors)


def test_a_good_localiser_is_not_overruled_on_a_map_whose_walls_are_misdrawn():
    # The real walls stand up to 20 cm in front of the drawn ones, on either side in turn.
    real = [(x, 0, x + 2, 0.2) for x in (0, 4, 8)] + [(x, 1.85, x + 2, 2) for x in (2, 6, 10)]
    trial = started(trip((13, 1)), CORRIDOR, start=(1, 1, 0), obstacles=tuple(np.ravel(real)))
    assert pose_errors(trial, 60).max() < 0.04
    assert trial.mission.state is State.COMPLETE


def test_one_wall_that_is_misdrawn_does_not_move_the_robot():
    hall = walled(12, 12)
    trial = new_trial(hall, start=(6, 1, 0), scan_range=3.5, obstacles=(0, 0, 12, 0.15))
    assert pose_errors(trial, 5).max() < 0.03


def test_a_drifting_localiser_is_refined_on_a_good_map():
    trial = started(trip((13, 1)), CORRIDOR, start=(1, 1, 0), faults="drift, bias")
    stand(trial, 42)
    assert max(abs(y - 1) for _, y, _ in trial.track) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_a_steady_error_of_about_a_cell_is_refined_away(seed):
    trial = new_trial(HALL, start=(2, 1.5, 0), seed=seed)
    trial.robot.faults = Faults(bias=0.06)
    assert pose_errors(trial, 8)[-4:].max() < 0.025


def test_a_fence_beside_a_lawns_border_does_not_move_the_robot():
    lawn = walled(12, 12)
    trial = new_trial(
        GridMap(np.where(lawn.cells, -1, 0), 0.05, lawn.origin), start=(6, 1, 0), scan_range=3.5
    )
    change(trial, obstacles=(0, 0, 12, 0.2))
    assert pose_errors(trial, 5)[2:].max() < 0.03


@pytest.mark.parametrize(("step", "is_spin"), [((0.1, 0), True), ((0, 0.1), False)])
def test_odometry_that_slides_sideways_is_no_spinning_wheel(step, is_spin):
    trial = new_trial(HALL, start=(2, 1.5, 0))
    scan, perception = trial.robot.scanner.scan, Perception()
    noise = np.random.default_rng(0).normal(0, 0.002, (5, len(scan.ranges)))
    for count in range(5):
        now = 1 + 0.2 * count
        perception.add_odometry((count * step[0], count * step[1], 0.0), now)
        perception.add_correction((0.0, 0.0, 0.0), now)
        perception.add_scan(replace(scan, time=now, ranges=scan.ranges + noise[count]), now)
    assert bool(perception.contact) == is_spin


def test_with_no_scanner_it_waits_out_a_gap_in_the_fix():
    trial = started(trip((13, 1)), CORRIDOR, start=(1, 1, 0), scanner="none", faults="fix_gaps")
    trial.run(5)
    where, faults = trial.robot.pose, trial.robot.faults
    trial.robot.faults = Faults(fix_gap=60, drift=faults.drift)
    trial.run(30)
    assert "lost its position fix" in trial.mission.message
    assert math.dist(trial.robot.pose[:2], where[:2]) < 0.4
    trial.robot.faults = faults
    assert (trial.run(80), trial.robot.collisions) == (State.COMPLETE, 0)


def test_with_no_scanner_a_fix_that_jumps_for_a_moment_is_not_followed():
    trial = started(trip((4, 0.3)), HALL, start=(0.5, 0.3, 0), scanner="none")
    trial.run(3)
    trial.robot.localisation._bias_direction = math.pi / 2
    trial.robot.faults = Faults(bias=0.22)
    trial.run(2)
    assert trial.perception.trouble(trial.robot.time) is Hindrance.JUMPED_POSE
    trial.robot.faults = Faults()
    assert (trial.run(20), trial.robot.collisions) == (State.COMPLETE, 0)


def heard_with(odometry_lag, scan_lag):
    perception = Perception()
    for now in 1.7e9 + np.arange(0, 1, 0.1):
        perception.add_odometry((0, 0, 0), now - odometry_lag, now)
        perception.add_correction((0, 0, 0), now - odometry_lag)
        perception.add_scan(Scan.from_laser(now - scan_lag, [1, 1, 1], 0, 0.1, 0, 8), now)
    return perception, now


@pytest.mark.parametrize(
    ("lags", "words"),
    [
        ((21 * DAY, 21 * DAY), "stamps the odometry is 21 days behind this node's clock"),
        ((-2.5, 0), "stamps the odometry is 2.5 s ahead of this node's clock"),
        ((0, 300), "stamps the scan is 5.0 minutes behind"),
        (
            (1.7e9 - 5, 1.7e9 - 5),
            "54 years behind this node's clock; synchronise the computers, or",
        ),
    ],
)
def test_a_wrong_clock_is_named_with_the_difference(lags, words):
    perception, now = heard_with(*lags)
    assert isinstance(perception.trouble(now), ClockMismatch)
    assert words in str(perception.trouble(now))


def test_messages_that_have_stopped_are_stale_and_not_blamed_on_a_clock():
    perception, now = heard_with(0, 0)
    assert perception.trouble(now) is None
    assert perception.trouble(now + 21 * DAY) is Hindrance.STALE_POSE


@pytest.mark.parametrize("direction", [math.pi, 1.0, -2.0])
def test_a_localiser_that_slides_away_beside_moved_furniture_is_not_followed(direction):
    things = "gone 2 1.6 3 2.2, box 2.7 2 3.7 2.6"
    trial = new_trial(load_map("house"), start=(2.9, 3, 0), things=things, scanner="lds01")
    trial.robot.localisation._bias_direction = direction
    errors = []
    for bias in np.linspace(0, 1, 15):
        trial.robot.faults = Faults(bias=bias)
        errors.extend(pose_errors(trial, 1))
    assert max(errors) < 0.2
    assert errors[-1] < 0.03
