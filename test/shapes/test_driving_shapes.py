"""Robots that are not round: simulated, followed, and on missions."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from bodies import CAR, FORWARD_CAR, MOWER, ROBOTS, SCRUBBER, WAFFLE, gaps
from scipy.spatial import cKDTree
from trials import HALL, new_trial, restarted, spoil_scans, stand, walled

from bfsdfs_planner import Planner, Settings
from bfsdfs_planner.control.drive import Drive, Hindrance
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.model.path import directions
from bfsdfs_planner.model.trajectory import close_poses
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.sim.options import SimulatorOptions

DOORWAY = walled(4.5, 3, (2.2, 0, 2.3, 1.0), (2.2, 2.0, 2.3, 3))


def trial_for(shape, grid_map=HALL, start=(1, 1.5, 0), store=None, **world):
    body = {name: value for name, value in shape.items() if name in SimulatorOptions.declared()}
    return new_trial(grid_map, store, start=start, **body, **world)


def trip(shape, goal):
    return Request(Settings(algorithm="hybrid_astar", **shape), goal)


def follow(trial, shape, poses, seconds):
    trial.follower.use(Settings(**shape))
    trial.driver.drive(np.array(poses, dtype=float))
    stand(trial, seconds)
    return trial.follower.report()


def push(robot, velocity, seconds):
    for _ in range(round(seconds / 0.05)):
        robot.command(velocity)
        robot.advance(0.05)


def test_a_simulated_footprint_hits_with_its_nose_and_by_turning():
    robot = trial_for(MOWER, start=(3.5, 1.5, 0)).robot
    push(robot, (0.3, 0), 3)
    assert (robot.collisions, robot.pose[0]) == (1, pytest.approx(4.5 - 0.48, abs=0.01))
    robot = trial_for(MOWER, start=(2, 0.3, 0)).robot
    push(robot, (0, -0.5), 2)
    assert (robot.collisions, robot.pose[2]) == (1, pytest.approx(-0.22, abs=0.02))


def test_a_simulated_car_cannot_pivot_nor_turn_more_tightly_than_its_radius():
    robot = trial_for(CAR, velocity_noise=0).robot
    push(robot, (0, 0.5), 1)
    assert robot.pose == (1, 1.5, 0)
    push(robot, (0.1, 0.5), 4)
    assert math.dist(robot.pose[:2], (1, 1.9)) == pytest.approx(0.4, abs=0.002)


@pytest.mark.parametrize("name", ROBOTS)
def test_a_plan_is_driven_as_it_is_through_a_door_and_round(name):
    start, request = (1, 1, 1.0), trip(ROBOTS[name], (3.4, 2.2, math.pi))
    trial = trial_for(ROBOTS[name], DOORWAY, start)
    trial.mission.start(request)
    trial.step()
    planned = close_poses(trial.mission.executor.course.poses, 0.02)[0]
    assert (trial.run(60), trial.robot.collisions) == (State.COMPLETE, 0)
    track, robot = np.array(trial.track), request.settings.robot
    assert cKDTree(planned[:, :2]).query(track[:, :2])[0].max() < 0.04
    assert gaps(track, robot, DOORWAY).min() > robot.safety_margin / 4
    assert robot.allow_reverse or (directions(track) >= 0).all()
    assert math.dist(track[-1, :2], request.goal[:2]) < 0.03
    assert math.cos(track[-1, 2]) < -0.995


@pytest.mark.parametrize("name", ["mower", "car", "forward_car"])
def test_it_gets_round_a_box_that_the_map_lacks(name):
    trial = trial_for(ROBOTS[name], start=(0.6, 1.5, 0), obstacles=(2.2, 1.4, 2.4, 1.6))
    trial.mission.start(trip(ROBOTS[name], (3.7, 1.5, 0)))
    assert (trial.run(90), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_turn_on_the_spot_stops_before_the_nose_hits_and_goes_the_way_that_is_given():
    post, left = (0.95, 1.9, 1.05, 2.0), [(1, 1.5, yaw) for yaw in (0, 1.5, 3)]
    trial = trial_for(MOWER, obstacles=post)
    assert (follow(trial, MOWER, left, 5)[0], trial.robot.collisions) == (Drive.BLOCKED, 0)
    trial = trial_for(MOWER, obstacles=post)
    the_long_way = [(1, 1.5, yaw) for yaw in (0, -1.6, -3.3)]
    assert (follow(trial, MOWER, the_long_way, 9)[0], trial.robot.collisions) == (Drive.ARRIVED, 0)


def test_steering_back_onto_its_path_does_not_swing_its_tail_into_a_box():
    waffle, box = WAFFLE | {"safety_margin": 0.08}, (1.0, 0.8, 1.2, 1.0)
    trial = trial_for(waffle, start=(1.16, 1.175, 0.1), obstacles=box, scanner="lds01")
    follow(trial, waffle, [(1.16, 1.235, 0), (3, 1.235, 0)], 7)
    assert trial.robot.collisions == 0


def test_it_stops_for_what_is_behind_it():
    trial = trial_for(CAR, start=(2, 1.5, 0), obstacles=(1, 1.55, 1.1, 1.7))
    assert follow(trial, CAR, [(2, 1.5, 0), (0.5, 1.5, 0)], 6)[0] is Drive.BLOCKED
    assert 1.3 < trial.robot.pose[0] < 1.45


def test_echoes_from_its_own_body_do_not_block_it():
    trial = trial_for(MOWER)
    mast = np.abs(np.arange(360) - 180) < 5
    spoil_scans(trial, lambda scan: replace(scan, ranges=np.where(mast, 0.4, scan.ranges)))
    assert follow(trial, MOWER, [(1, 1.5, 0), (2, 1.5, 0)], 6)[0] is Drive.ARRIVED


def test_with_a_forward_scanner_it_reverses_only_where_it_has_just_been():
    trial = trial_for(CAR)
    front = slice(90, 271)
    spoil_scans(trial, lambda s: replace(s, ranges=s.ranges[front], directions=s.directions[front]))
    stand(trial, 6)  # until the first scan, which saw all round, is forgotten
    there_and_back = [(1, 1.5, 0), (1.5, 1.5, 0), (0.4, 1.5, 0)]
    assert follow(trial, CAR, there_and_back, 8) == (Drive.BLOCKED, Hindrance.BLIND_BEHIND)
    assert 1.0 < trial.robot.pose[0] < 1.2
    assert max(trial.track)[0] > 1.49


@pytest.mark.parametrize(
    "path", [[(1, 1.5, 0), (1, 1.5, 1)], [(1, 1.5, 0), (1, 2, 0)], [(1, 1.5, 0), (0.5, 1.5, 0)]]
)
def test_a_car_refuses_a_path_that_it_cannot_drive(path):
    forward_only = CAR | {"allow_reverse": False}
    trial = trial_for(forward_only)
    assert follow(trial, forward_only, path, 0.5)[0] is Drive.FAILED
    assert trial.robot.pose == (1, 1.5, 0)


@pytest.mark.parametrize("follows_curves", [True, False])
def test_pieces_are_cut_at_each_change_of_direction(follows_curves):
    plan = Planner(HALL, trip(CAR, None).settings).plan((1, 0.3, 0), (1.1, 0.8, 3))
    assert plan.metrics.reversals
    course, gears = Course.along(plan.poses, plan.working), []
    while not course.is_done:
        (gear,) = set(directions(course.next_piece(False, follows_curves)))
        gears.append(gear)
        course.at = course.piece_end
    assert np.count_nonzero(np.diff(gears)) == plan.metrics.reversals


def test_a_mower_resumes_after_a_kill_and_reports_what_its_blade_has_covered(tmp_path):
    lawn, store = walled(2, 1.4), ProgressFiles(tmp_path / "progress.npz")
    request = Request(Settings(algorithm="sweep", **MOWER | {"tool_width": 0.3}))
    plan = Planner(lawn, request.settings).cover((0.6, 0.7, 0))
    first = trial_for(MOWER, lawn, (0.6, 0.7, 0), store)
    first.mission.start(request)
    first.run(plan.metrics.estimated_time / 2)
    second = restarted(first, store)
    assert "picked up" in second.mission.start(request)
    assert second.run(200) is State.COMPLETE
    assert second.robot.collisions == 0

    grid = Planner(lawn, request.settings).coverage_grid((0.6, 0.7, 0))
    for trial in (first, second):
        blade = grid.cspace.frame.to_cells(request.settings.robot.tool_at(trial.track))
        is_on = np.array(trial.tool_works[:-1])
        grid.add(blade[:-1][is_on], blade[1:][is_on])
    assert grid.coverage > 0.985 * plan.metrics.coverage
    assert second.mission.report.coverage == pytest.approx(grid.coverage, abs=0.015)


def test_a_paused_job_goes_on_with_todays_footprint():
    trial = trial_for(CAR)
    trial.mission.start(trip(CAR, (3.5, 1.5, 0)))
    trial.run(2)
    trial.mission.pause()
    stand(trial, 1)
    today = Settings(algorithm="hybrid_astar", **MOWER)
    trial.mission.resume(today)
    assert trial.mission.job.request.settings.robot == today.robot


def test_settings_hold_that_come_after_the_path_or_on_the_way():
    trial = trial_for(CAR, start=(3, 1.5, 0))
    trial.driver.drive(np.array([(3, 1.5, 0), (1, 1.5, 0)]))
    trial.follower.use(Settings(**CAR))
    stand(trial, 3)
    assert trial.robot.velocity[0] == pytest.approx(-0.3)
    trial.follower.use(Settings(**CAR, max_speed=0.1))
    stand(trial, 1)
    assert trial.robot.velocity[0] == pytest.approx(-0.1)


@pytest.mark.parametrize(("radius", "speed"), [(0.2, 0.3), (0.4, 0.3), (0.4, 0.6), (0.8, 0.6)])
@pytest.mark.parametrize("gear", [1, -1])
def test_a_car_keeps_to_a_slalom_of_its_tightest_planned_curves(radius, speed, gear):
    car = CAR | {"turning_radius": radius, "max_speed": speed, "max_turn_rate": speed / radius}
    turns = np.repeat([0, 0.05, -0.05, -0.05, 0.05, 0.05, -0.05, 0], 14)
    step = gear * 0.05 * Settings(**car).robot.planned_radius
    yaws = np.r_[0, turns.cumsum()]
    places = np.r_[0, (step * np.exp(1j * (yaws[:-1] + turns / 2))).cumsum()]
    poses = np.column_stack([5 + places.real, 1.5 + places.imag, yaws])
    trial = trial_for(car, walled(10, 3), tuple(poses[0]))
    assert follow(trial, car, poses, 16)[0] is Drive.ARRIVED
    line = np.vstack([np.linspace(a, b, 20) for a, b in pairwise(poses[:, :2])])
    assert cKDTree(line).query(np.array(trial.track)[:, :2])[0].max() < 0.015


def test_a_car_that_may_not_reverse_completes_a_trip_to_where_it_stands():
    trial = trial_for(FORWARD_CAR)
    trial.mission.start(trip(FORWARD_CAR, (0.97, 1.52, 0.05)))
    assert trial.run(5) is State.COMPLETE
    assert math.dist(trial.robot.pose[:2], (1, 1.5)) < 0.02


def test_a_long_body_does_not_swing_past_the_end_of_a_turn():
    trial = trial_for(SCRUBBER, start=(2, 1.5, 0), velocity_noise=0, pose_noise=0, scan_noise=0)
    path = [(2, 1.5, 0), (2, 1.5, math.pi / 2), (2, 2, math.pi / 2)]
    assert follow(trial, SCRUBBER, path, 8)[0] is Drive.ARRIVED
    assert np.array(trial.track)[:, 2].max() < math.pi / 2 + 0.02


@pytest.mark.parametrize(("gap", "slowest"), [(0.05, 0.3), (0.02, 0.07)])
def test_it_is_slow_where_it_has_far_less_than_its_margin(gap, slowest):
    y = 1.5 - 0.2 - gap
    trial = trial_for(MOWER, walled(4.5, 3, (2, 1.5, 2.5, 2)), (1, y, 0), scan_noise=0.002)
    follow(trial, MOWER, [(1, y, 0), (3.5, y, 0)], 0.1)
    while trial.robot.pose[0] < 2 and trial.robot.time < 20:
        trial.step()
    assert trial.robot.velocity[0] == pytest.approx(slowest, abs=0.01)


@pytest.mark.parametrize("radius", [0.1, 0.34, 0.6])
@pytest.mark.parametrize("way", [1, -1])
def test_a_turn_on_the_spot_is_finished_next_to_a_curve_the_other_way(radius, way):
    yaws = np.linspace(0, 0.4, 5)
    arc = np.column_stack([2 + radius * np.sin(yaws), 1.5 + radius * (1 - np.cos(yaws)), yaws])
    path = np.vstack([[(2, 1.5, yaw) for yaw in np.linspace(0.96, 0.096, 10)], arc])[::way]
    trial = trial_for(WAFFLE, start=tuple(path[0]))
    assert follow(trial, WAFFLE, path, 6)[0] is Drive.ARRIVED
