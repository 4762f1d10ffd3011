"""The simulated world and its robots, by themselves."""

import math

import numpy as np
import pytest
from checks import rooms

from bfsdfs_planner import InvalidSetting
from bfsdfs_planner.model.geometry import placed
from bfsdfs_planner.sim.dock import Manoeuvre
from bfsdfs_planner.sim.localisation import Mapper
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.scanner import SCANNERS
from bfsdfs_planner.sim.simulator import Simulator

EXACT = {"velocity_noise": 0, "pose_noise": 0, "scan_noise": 0}
FLOOR = rooms(6, 4)
WITH_WALL = rooms(6, 4, (2, 0, 2.1, 4))
SQUARE = "[[-0.2, -0.2], [0.2, -0.2], [0.2, 0.2], [-0.2, 0.2]]"
AHEAD = 180  # of the ideal scanner's rays


def robot_at(pose, grid_map=FLOOR, environment=None, **options):
    return Simulator(grid_map, pose, SimulatorOptions(**EXACT | options), environment)


def push(robot, velocity, seconds):
    for _ in range(round(seconds / 0.05)):
        robot.command(velocity)
        robot.advance(0.05)


def gaps_to_walls(points):
    return np.abs(np.column_stack([points, points - (6, 4)])).min(axis=1)


@pytest.mark.parametrize("name", SCANNERS)
def test_every_scanner_puts_its_echoes_on_the_walls(name):
    robot = robot_at((1.5, 1, -0.7), scanner=name)
    robot.advance(0.5)
    scan = robot.scanner.scan
    ends = (scan.directions * scan.ranges[:, None] + scan.eye)[np.isfinite(scan.ranges)]
    assert len(ends) > 100
    assert gaps_to_walls(placed(robot.pose, ends)).max() < 1e-4


def test_an_lds01_takes_its_first_range_last_and_stamps_the_end_of_its_turn():
    robot = robot_at((2, 2, 0), scanner="lds01", max_turn_rate=1)
    while (message := robot.scanner.message) is None or message.stamp < 1.99:
        push(robot, (0, 1), 0.05)
    assert message.stamp == pytest.approx(robot.time)
    rays = np.flatnonzero(message.ranges)
    yaws = robot.pose[2] - (rays + 1) * message.time_increment  # at 1 rad/s
    bearings = yaws + rays * message.angle_increment
    eyes = (2, 2) - 0.064 * np.column_stack([np.cos(yaws), np.sin(yaws)])
    ends = eyes + message.ranges[rays, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
    assert 200 < len(rays) < 360
    assert gaps_to_walls(ends).max() < 0.005


def test_a_depth_camera_writes_nan_for_what_is_too_near():
    robot = robot_at((5.6, 2, 0), scanner="depth_camera")
    assert np.isnan(robot.scanner.message.ranges).all()


def test_scanners_break_down():
    dead, frozen, half_dead = (
        robot_at((1, 1, 0), faults=f"{how}_scanner") for how in ("dead", "frozen", "half_dead")
    )
    for robot in (dead, frozen, half_dead):
        push(robot, (0.3, 0), 2)
    assert dead.scanner.scan is None
    assert frozen.scanner.scan.time > 1.8
    assert frozen.scanner.scan.ranges[AHEAD] == pytest.approx(5)
    assert np.isinf(half_dead.scanner.scan.ranges[[AHEAD, 0]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("kind", "is_mapped", "seen_at", "collisions", "bumps"),
    [
        ("box", False, 1, 1, 0),
        ("gone", True, 5, 0, 0),
        ("low", False, 5, 0, 1),
        ("glass", False, 5, 0, 1),
        ("glass", True, 5, 1, 0),
        ("black", False, math.inf, 0, 1),
        ("black", True, math.inf, 1, 0),
    ],
)
def test_each_kind_of_thing_is_seen_and_felt_in_its_way(
    kind, is_mapped, seen_at, collisions, bumps
):
    robot = robot_at((1, 1, 0), WITH_WALL if is_mapped else FLOOR, things=f"{kind} 2 0 2.1 2")
    assert robot.scanner.scan.ranges[AHEAD] == pytest.approx(seen_at)
    push(robot, (0.3, 0), 5)
    assert (robot.collisions, robot.bumps) == (collisions, bumps)
    assert (robot.pose[0] > 2) == (kind == "gone")


@pytest.mark.parametrize("text", ["lwo 0 0 1 1", "low 0 0 1", "low 0 0 1 nan", "low a b c d"])
def test_a_wrong_thing_is_refused_by_its_words(text):
    with pytest.raises(InvalidSetting, match=f"'{text}' is not a thing"):
        SimulatorOptions(things=f"gone 0 0 1 1, {text}")


@pytest.mark.parametrize("footprint", ["", SQUARE])
def test_the_bumper_is_pressed_until_the_robot_backs_off(footprint):
    robot = robot_at((1, 1, 0), things="low 2 0 2.1 2", contact_sensors=True, footprint=footprint)
    push(robot, (0.3, 0), 2)
    assert not robot.bumper
    push(robot, (0.3, 0), 2)
    push(robot, (0, 0), 1)
    assert robot.bumper
    push(robot, (-0.1, 0), 1)
    assert (robot.bumper, robot.bumps) == (False, 1)


@pytest.mark.parametrize(("faults", "counted"), [("none", 1.78), ("wheel_spin", 2.72)])
def test_at_a_stall_the_wheels_block_or_spin(faults, counted):
    robot = robot_at((1, 1, 0), things="low 2 0 2.1 2", faults=faults)
    push(robot, (0.3, 0), 6)
    assert robot.pose[0] == pytest.approx(1.78, abs=0.02)
    assert robot.localisation.odom_pose[0] == pytest.approx(counted, abs=0.02)


def test_a_drop_is_sensed_before_the_robot_falls():
    robot = robot_at((1, 1, 0), things="drop 2 0 3 2", contact_sensors=True)
    while not robot.cliff:
        push(robot, (0.3, 0), 0.05)
    assert (robot.pose[0], robot.brinks, robot.falls) == (pytest.approx(1.78, abs=0.02), 1, 0)
    push(robot, (0.3, 0), 5)
    assert (robot.pose[0], robot.falls) == (pytest.approx(2, abs=0.03), 1)


def test_a_fix_has_gaps():
    robot = robot_at((1, 1, 0), scanner="none", faults="fix_gaps")
    push(robot, (0, 0), 59)
    assert robot.localisation.corrected_at == pytest.approx(45, abs=0.15)
    push(robot, (0, 0), 2)
    assert robot.time - robot.localisation.corrected_at < 0.15


def test_the_battery_is_charged_at_the_dock_and_runs_flat_away_from_it():
    robot = robot_at((1, 1, 0), battery_life=10, dock=(1, 1, 0))
    robot.battery.share = 0.1
    push(robot, (0, 0), 2)
    assert (robot.is_charging, robot.battery.share) == (True, pytest.approx(0.5))
    push(robot, (0.3, 0), 12)
    assert (robot.is_charging, robot.battery.share, robot.velocity) == (False, 0, (0, 0))
    assert robot.pose[0] < 3


def test_a_base_docks_itself_at_the_second_attempt_and_undocks():
    robot = robot_at((1.05, 1.08, 0.2), dock=(1, 1, 0), docks_itself=True, faults="failed_docking")

    def does(manoeuvre):
        robot.dock.begin(manoeuvre, robot.pose)
        while robot.dock.manoeuvre is not Manoeuvre.NONE:
            robot.advance(0.05)
        return robot.dock.has_succeeded, robot.is_charging

    assert does(Manoeuvre.DOCKING) == (False, False)
    assert does(Manoeuvre.DOCKING) == (True, True)
    assert does(Manoeuvre.UNDOCKING) == (True, False)
    assert math.dist(robot.pose[:2], (1, 1)) < 0.1
    robot.place((3, 3, 0))
    assert does(Manoeuvre.DOCKING) == (False, False)


def test_robots_see_each_other_collide_and_share_the_people():
    disc = robot_at((1, 1, 0))
    square = robot_at((3, 1, math.pi), environment=disc.environment, footprint=SQUARE)
    disc.advance(0.1)
    seen = [robot.scanner.scan.ranges[AHEAD] for robot in (disc, square)]
    assert seen == pytest.approx([1.8, 1.78], abs=0.005)
    push(square, (0.3, 0), 8)
    assert (disc.collisions, square.collisions) == (0, 1)
    assert square.pose[0] == pytest.approx(1.42, abs=0.02)
    third = robot_at((4, 3, 0), environment=disc.environment, faults="people")
    third.advance(0.1)
    assert disc.people == third.people != []


def test_the_mapper_draws_only_what_the_scanner_has_in_view():
    mapper = Mapper(FLOOR, 8.0, SCANNERS["depth_camera"])

    def knows(*points):
        return [mapper.grid_map().value_at(point) == 0 for point in points]

    mapper.look((3, 2, math.pi / 2))
    assert knows((3, 3), (4, 2), (3, 1)) == [True, False, False]
    mapper.look((3, 2, 0))
    assert knows((3, 3), (4, 2), (3, 1)) == [True, True, False]
