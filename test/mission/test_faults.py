"""Missions on a robot with poor senses, among people."""

import math
from dataclasses import replace

import numpy as np
import pytest
from checks import rooms
from trials import (
    BOX,
    HALL,
    ROOM_FLOOR,
    SWEEP,
    change,
    new_trial,
    spoil_scans,
    stand,
    started,
    swept,
    switches,
    trip,
    walled,
)

from bfsdfs_planner import GridMap, Settings
from bfsdfs_planner.control.drive import Hindrance
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.sim.faults import Faults
from bfsdfs_planner.sim.scanner import BEAMS

ACROSS = (0.5, 1.5, 0)


def without_echoes(rays):
    return lambda scan: replace(scan, ranges=np.where(rays, np.inf, scan.ranges))


@pytest.fixture(scope="module")
def calm_seconds():
    trial = started(Request(Settings(algorithm="sweep")))
    trial.run()
    return trial.robot.time


@pytest.mark.parametrize(
    "faults",
    [
        Faults(bias=0.04),
        Faults(bias=0.15),
        Faults(drift=0.05, wander=0.12, correction_period=2),
        Faults(stray_points=15),
        Faults(scan_period=0.4, sweep_time=0.4),
        Faults(scan_period=0.4),
    ],
    ids=str,
)
def test_a_room_is_really_covered_in_the_usual_time_despite(faults, calm_seconds):
    trial = new_trial()
    trial.robot.faults = faults
    stand(trial, 3)
    trial.mission.start(Request(Settings(algorithm="sweep")))
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    really = swept([trial], ROOM_FLOOR)
    assert really > 0.975
    assert trial.mission.report.coverage == pytest.approx(really, abs=0.015)
    assert trial.robot.time - 3 < 1.1 * calm_seconds
    assert switches(trial) <= 4


@pytest.mark.parametrize("faults", ["people", "all"])
def test_a_hall_is_covered_among_people(faults):
    trial = started(SWEEP, HALL, faults=faults)
    assert (trial.run(1000), trial.robot.collisions) == (State.COMPLETE, 0)
    assert swept([trial], (0.125, 0.125, 4.375, 2.875)) > 0.975


def test_a_blind_scanner_stops_the_robot_and_is_named():
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, obstacles=BOX)
    trial.run(2)
    where = trial.robot.pose
    spoil_scans(trial, without_echoes(True))
    assert (trial.run(), trial.robot.collisions) == (State.FAILED, 0)
    assert "the scanner is blind" in trial.mission.message
    assert math.dist(trial.robot.pose[:2], where[:2]) < 0.12


def test_a_scanner_that_is_blind_only_ahead_stops_it_too():
    trial = new_trial(HALL, start=ACROSS, obstacles=BOX)
    spoil_scans(trial, without_echoes(np.abs(BEAMS) < 0.6))
    stand(trial, 6)
    trial.mission.start(trip((4, 1.5)))
    trial.run(2)
    assert "blind ahead" in trial.mission.message
    assert trial.run(600) is State.FAILED
    assert math.dist(trial.robot.pose[:2], ACROSS[:2]) < 0.02


def test_on_an_open_lawn_no_echo_is_no_fault():
    trial = started(trip((6, 5)), rooms(20, 20), start=(4, 5, 0), scan_range=3.5, faults="drift")
    assert not np.isfinite(trial.robot.scanner.scan.ranges).any()
    assert trial.run(20) is State.COMPLETE


def test_walls_that_the_map_has_as_unknown_refine_the_pose_too():
    grey_walls = GridMap(np.where(HALL.cells, -1, 0), 0.05, HALL.origin)
    trial = started(trip((4, 1.5)), grey_walls, start=ACROSS, faults="bias")
    assert trial.run() is State.COMPLETE
    assert math.dist(trial.robot.pose[:2], (4, 1.5)) < 0.03


def test_the_refined_pose_outlasts_a_spell_of_blindness():
    trial = new_trial(HALL, start=ACROSS)
    trial.robot.faults = Faults(bias=0.2)
    stand(trial, 2)
    trial.robot.faults = Faults(bias=0.2, blind=60)
    stand(trial, 4)
    assert math.dist(trial.perception.pose(trial.robot.time)[:2], ACROSS[:2]) < 0.02


def test_a_frozen_scan_stops_the_robot():
    trial = started(trip((4, 1.5)), HALL, start=ACROSS)
    trial.run(2)
    frozen, where = trial.robot.scanner.scan.ranges, trial.robot.pose
    spoil_scans(trial, lambda scan: replace(scan, ranges=frozen))
    trial.run(10)
    assert "does not change" in trial.mission.message
    assert math.dist(trial.robot.pose[:2], where[:2]) < 0.2


def test_the_robots_own_posts_are_no_obstacle():
    def with_posts(scan):
        ranges = scan.ranges.copy()
        for post in (45, 135, 200, 315):
            ranges[post : post + 6] = 0.14
        return replace(scan, ranges=ranges)

    trial = new_trial()
    spoil_scans(trial, with_posts)
    stand(trial, 1)
    trial.mission.start(trip((2.5, 1.5)))
    assert trial.run(12) is State.COMPLETE


def test_a_scanner_that_sees_only_forward_will_do():
    ahead = np.abs(BEAMS) < 0.55
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, obstacles=BOX)
    spoil_scans(
        trial,
        lambda scan: replace(scan, ranges=scan.ranges[ahead], directions=scan.directions[ahead]),
    )
    assert (trial.run(100), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_chair_leg_is_seen_among_stray_points():
    fine = HALL.subdivided(5)
    trial = started(trip((4, 1.5)), HALL, start=ACROSS)
    change(trial, fine, obstacles=(2, 1.6, 2.02, 1.62), faults="stray_points")
    assert (trial.run(60), trial.robot.collisions) == (State.COMPLETE, 0)


def test_it_waits_out_a_pose_that_jumps_off_the_map():
    trial = started(trip((4, 0.5)), HALL)
    trial.run(3)
    trial.robot.localisation._bias_direction = -math.pi / 2
    trial.robot.faults = Faults(jumped=60)
    trial.run(2)
    assert (trial.robot.velocity, trial.mission.message) == (
        (0, 0),
        "waiting: the robot's pose has jumped",
    )
    trial.robot.faults = Faults()
    assert (trial.run(15), trial.robot.collisions) == (State.COMPLETE, 0)
    assert math.dist(trial.robot.pose[:2], (4, 0.5)) < 0.04


@pytest.mark.parametrize("bias", [0.52, 0.6, 0.7])
def test_it_goes_by_the_scan_while_the_localiser_stays_far_off(bias):
    trial = started(trip((4, 0.5)), HALL)
    trial.run(3)
    trial.robot.localisation._bias_direction = math.pi / 2
    trial.robot.faults = Faults(bias=bias)
    assert (trial.run(25), trial.robot.collisions) == (State.COMPLETE, 0)
    assert math.dist(trial.robot.pose[:2], (4, 0.5)) < 0.04


def test_a_scan_of_another_building_is_not_trusted():
    trial = started(trip((2.5, 1.5)), start=(1.0, 1.0, 0))
    change(trial, walled(9, 9))
    trial.robot.place((4.5, 4.5, 0))
    trial.robot.localisation.correct = lambda *_: None
    trial.robot.localisation.correction = (-3.5, -3.5, 0)
    trial.run(5)
    assert "does not agree with the map" in trial.mission.message
    assert trial.robot.pose == (4.5, 4.5, 0)


def test_walls_that_are_nearer_than_the_map_says_do_not_end_the_job():
    trial = started(SWEEP, obstacles=(0, 0, 3, 0.05, 2.95, 0, 3, 2))
    assert (trial.run(400), trial.robot.collisions) == (State.COMPLETE, 0)
    assert swept([trial], (0.125, 0.22, 2.78, 1.875)) > 0.97


def test_a_step_that_no_scan_shows_is_felt_and_driven_round():
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, things="low 2.25 1.45 2.35 1.55")
    assert trial.run(200) is State.COMPLETE


@pytest.mark.parametrize(("seconds", "outcome"), [(2, State.COMPLETE), (100, State.FAILED)])
def test_a_pose_inside_a_wall_is_waited_out_and_never_ends_the_work(seconds, outcome):
    trial = started(trip((2.5, 1.5)))
    trial.run(3)
    true_state, end = trial.driver.robot_state, trial.robot.time + seconds

    def misplaced(now):
        if now >= end:
            return true_state(now)
        trouble = Hindrance.JUMPED_POSE if now < end - seconds + 0.2 else None
        return replace(true_state(now), pose=(2, -0.05, 0), trouble=trouble)

    trial.driver.robot_state = misplaced
    trial.run(1.5)
    assert "inside a wall" in trial.mission.message
    assert trial.run(80) is outcome
    assert ("check its localisation" in trial.mission.message) == (outcome is State.FAILED)
