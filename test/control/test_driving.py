"""The simulated robot, and the follower driving it."""

import math

import numpy as np
import pytest
from checks import along, rooms
from scipy.spatial import cKDTree

from bfsdfs_planner import InvalidSetting
from bfsdfs_planner.control.drive import Drive
from bfsdfs_planner.control.follower import Follower, FollowerOptions
from bfsdfs_planner.control.perception import Perception
from bfsdfs_planner.control.poses import compose
from bfsdfs_planner.control.scan import Scan
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.scanner import DIRECTIONS
from bfsdfs_planner.sim.simulator import Simulator

EXACT = {"velocity_noise": 0, "pose_noise": 0, "scan_noise": 0}


def robot_at(pose, grid_map=None, **options):
    return Simulator(grid_map or rooms(6, 4), pose, SimulatorOptions(**options))


def push(robot, velocity, seconds):
    for _ in range(round(seconds / 0.05)):
        robot.command(velocity)
        robot.advance(0.05)


def follow(corners, robot, last_yaw=0.0, seconds=90):
    follower, track = Follower(FollowerOptions(), Perception()), []
    points = along(np.array(corners, dtype=float), 0.05)
    follower.drive(np.column_stack([points, np.full(len(points), last_yaw)]))
    while robot.time < seconds and follower.report()[0] is not Drive.ARRIVED:
        follower.perception.add_odometry(robot.localisation.odom_pose, robot.time)
        follower.perception.add_correction(robot.localisation.correction, robot.time)
        if robot.scanner.scan.time == robot.time:
            follower.perception.add_scan(robot.scanner.scan, robot.time)
        push(robot, follower.command(robot.time), 0.05)
        track.append(robot.pose)
    push(robot, (0, 0), 1)
    return follower, np.array(track)


def test_the_robot_keeps_its_limits_and_its_delay():
    robot = robot_at((1, 1, 0), **EXACT)
    push(robot, (9, 0), 0.1)
    assert robot.pose == (1, 1, 0)
    push(robot, (9, 0), 0.1)
    assert robot.velocity[0] == pytest.approx(0.1)
    push(robot, (9, -9), 1)
    assert robot.velocity == (0.3, -0.52)
    robot.advance(1.5)
    assert robot.velocity == (0, 0)


def test_noise_follows_the_seed():
    robots = [robot_at((1, 1, 0), seed=seed) for seed in (1, 1, 2)]
    for robot in robots:
        push(robot, (0.3, 0.1), 2)
    assert robots[0].pose == robots[1].pose != robots[2].pose


def test_odometry_drifts_and_the_correction_makes_up_for_most_of_it():
    robot = robot_at((1, 1, 0), faults="drift", **EXACT)
    push(robot, (0.3, 0), 14)
    believed = compose(robot.localisation.correction, robot.localisation.odom_pose)
    assert math.dist(robot.localisation.odom_pose[:2], robot.pose[:2]) > 0.15
    assert 0 < math.dist(believed[:2], robot.pose[:2]) < 0.4


def test_an_unknown_fault_is_refused_with_the_known_ones():
    with pytest.raises(InvalidSetting, match="'drit' is not a fault; choose from drift, bias"):
        SimulatorOptions(faults="people, drit")


def test_an_unmapped_box_is_scanned_and_collided_with_once():
    robot = robot_at((1, 1, 0), obstacles=(2.5, 1.5, 2, 0.5), **EXACT)
    assert robot.scanner.scan.ranges[[180, 270, 0]] == pytest.approx([1, 3, 1])
    push(robot, (0.3, 0), 6)
    assert (robot.collisions, robot.pose[0]) == (1, pytest.approx(1.78, abs=0.02))


@pytest.mark.parametrize(
    ("target", "is_seen"), [((1, 1.9), True), ((1, 2.1), False), ((1.8, 1), False)]
)
def test_the_target_needs_range_and_a_clear_line(target, is_seen):
    robot = robot_at((1, 1), rooms(6, 4, (1.5, 0, 1.55, 4)), target=target, sensing_range=1)
    assert robot.detection() == (target if is_seen else None)


@pytest.mark.parametrize(
    "corners",
    [
        [(1, 1), (3, 1), (3, 1.2), (1, 1.2)],
        [(1, 1), (3, 1), (1, 1)],
        [(1, 1), (3, 1), (3, 2), (1, 2), (1, 1)],
        [(1, 1), (2, 1.3), (3, 1), (4, 1.1)],
    ],
)
def test_paths_that_double_back_are_driven_to_their_real_end(corners):
    robot = robot_at((1, 1, 0))
    follower, track = follow(corners, robot, last_yaw=2.0)
    assert follower.report()[0] is Drive.ARRIVED
    assert cKDTree(track[:, :2]).query(corners)[0].max() < 0.025
    assert cKDTree(along(np.array(corners), 0.002)).query(track[:, :2])[0].max() < 0.03
    assert math.dist(robot.pose[:2], corners[-1]) < 0.025
    assert robot.pose[2] == pytest.approx(2.0, abs=0.08)


def test_it_stops_short_of_an_obstacle():
    robot = robot_at((1, 1, 0), obstacles=(2.5, 1.1, 3, 2))
    follower, _ = follow([(1, 1), (4, 1)], robot, seconds=15)
    assert (follower.report()[0], robot.collisions) == (Drive.BLOCKED, 0)
    assert 2.1 < robot.pose[0] < 2.25


def test_it_does_not_set_off_for_a_path_that_begins_elsewhere():
    robot = robot_at((1, 1, 0), **EXACT)
    follower, _ = follow([(3, 3), (4, 3)], robot, seconds=2)
    assert (follower.report()[0], robot.pose) == (Drive.LOST, (1, 1, 0))


@pytest.mark.parametrize("cause", ["pose", "scan", "held", "no path"])
def test_it_stops_at_once_for(cause):
    follower = Follower(FollowerOptions(), Perception())
    follower.drive(np.array([[0.0, 0, 0], [5, 0, 0]]))
    speeds = []
    for now in np.arange(0, 2, 0.05):
        if now < 1 or cause != "pose":
            follower.perception.add_odometry((0.1 * now, 0, 0), now)
            follower.perception.add_correction((0, 0, 0), now)
        if now < 1 or cause != "scan":
            follower.perception.add_scan(Scan(now, np.full(360, np.inf), DIRECTIONS, 8.0), now)
        if now > 1.45 and cause == "no path":
            follower.drive(np.empty((0, 3)))
        speeds.append(follower.command(now, "held" if now > 1.45 and cause == "held" else ""))
    assert speeds[19][0] == 0.3
    assert set(speeds[30:]) == {(0, 0)}
    assert cause in str(follower.report()[1])
