"""Scanners as they come, in buildings that are not as their maps say."""

import math
from dataclasses import replace

import numpy as np
import pytest
from trials import BOX, HALL, change, new_trial, spoil_scans, stand, started, trip, walled

from bfsdfs_planner.control.drive import Drive, Hindrance
from bfsdfs_planner.control.scan import AXES, Scan
from bfsdfs_planner.errors import InvalidInput
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.sim.scanner import SCANNERS

ACROSS = (0.5, 1.5, 0)
LAWN = walled(20, 20)


def arrives(trial, seconds):
    return (trial.run(seconds), trial.robot.collisions) == (State.COMPLETE, 0)


def without_echoes(width):
    """So many radians to each side of straight on."""
    return lambda scan: replace(
        scan, ranges=np.where(scan.directions[:, 0] >= math.cos(width), np.inf, scan.ranges)
    )


@pytest.mark.parametrize("no_echo", [math.inf, -math.inf, math.nan, 0, 3.5, 3.6, 65.533, -1])
def test_any_way_to_write_no_echo_is_the_same(no_echo):
    ranges = np.array([1, no_echo, 2], dtype=np.float32)
    assert Scan.from_laser(0, ranges, 0, 0.1, 0.12, 3.5).ranges.tolist() == [1, math.inf, 2]
    assert np.isinf(Scan.from_laser(0, [no_echo] * 3, 0, 0.1, 0, 3.5).ranges).all()


@pytest.mark.parametrize(
    "fields", [([], 0, 0.1, 0, 3), ([1], math.nan, 0.1, 0, 3), ([1], 0, 0.1, 3, 3)]
)
def test_a_scan_that_makes_no_sense_is_refused(fields):
    with pytest.raises(InvalidInput):
        Scan.from_laser(0, *fields)


@pytest.mark.parametrize(
    ("mounting", "step", "second"),
    [((1, 1), 1, (0, 2)), ((1, 1), -1, (0, -2)), ((1, -1), 1, (0, -2)), ((-1, -1), 1, (0, -2))],
    ids=["upright", "clockwise", "upside down", "backwards"],
)
def test_rays_point_where_the_mounting_says(mounting, step, second):
    scan = Scan.from_laser(0, [1, 2], 0, step * math.pi / 2, 0, 8, 0, AXES * mounting + (0.1, 0))
    points = scan.directions * scan.ranges[:, None]
    assert (scan.eye, points) == ((0.1, 0), pytest.approx(np.array([(mounting[0], 0), second])))


@pytest.mark.parametrize(
    ("is_reversed", "stamp_delay"), [(True, 0.2), (True, 0.0), (False, 0.2), (False, 0.1)]
)
def test_the_heading_holds_in_turns_whatever_the_order_and_the_stamp(is_reversed, stamp_delay):
    trial = new_trial(HALL, start=(2, 1.2, 0), max_turn_rate=1.5, faults="drift")
    robot, errors = trial.robot, []
    model = replace(SCANNERS["lds01"], is_reversed=is_reversed, stamp_delay=stamp_delay)
    robot.scanner.fit(model, 8, 0.01)
    for tick in range(300):
        robot.command((0, (0, 1.2, 0, -0.8)[tick // 25 % 4]))
        robot.advance(0.05)
        trial.sense()
        errors.append(
            math.remainder(trial.perception.pose(robot.time)[2] - robot.pose[2], math.tau)
        )
    assert np.degrees(np.percentile(np.abs(errors[100:]), 95)) < 1


@pytest.mark.parametrize(
    ("scanner", "degrees", "sees_behind"),
    [
        ("lds01", 360, True),
        ("rplidar", 360, True),
        ("front", 180, False),
        ("depth_camera", 63, False),
    ],
)
def test_each_scanner_gets_round_a_box_and_knows_what_it_sees(scanner, degrees, sees_behind):
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, obstacles=BOX, scanner=scanner)
    assert arrives(trial, 120)
    state = trial.perception.state(trial.robot.time)
    assert math.degrees(state.field_of_view) == pytest.approx(degrees, abs=2)
    assert state.sees_behind is sees_behind


@pytest.mark.parametrize("range_min", [0.45, 0.0], ids=["declared", "not declared"])
def test_a_depth_camera_may_face_a_wall_inside_its_near_limit(range_min):
    trial = new_trial(HALL, start=(3, 1.5, 0), scanner="depth_camera")
    spoil_scans(trial, lambda scan: replace(scan, range_min=range_min))
    for goal in [(4.2, 1.5, 0), (4.2, 0.3, -1.57), (3, 1.5)]:
        trial.mission.start(trip(goal))
        assert arrives(trial, 25)


@pytest.mark.parametrize("size", [0.1, 0.4, 1.5])
def test_furniture_that_has_gone_is_no_fault_even_with_nothing_else_in_range(size):
    box = (4.7, 4 - size / 2, 4.7 + size, 4 + size / 2)
    things = "gone " + " ".join(map(str, box))
    hall = walled(8, 8, box)
    trial = started(trip((7, 4)), hall, start=(4, 4, 0), scan_range=3.5, things=things)
    assert arrives(trial, 30)


@pytest.mark.parametrize("scanner", ["ideal", "lds01", "depth_camera"])
@pytest.mark.parametrize("kind", ["glass", "black"])
@pytest.mark.parametrize("start", [ACROSS, (3.5, 1.5, 0)], ids=["from afar", "facing it"])
def test_a_wall_that_gives_no_echo_is_driven_up_to(kind, scanner, start):
    things = f"{kind} 4.5 0.5 4.6 2.5"
    trial = started(trip((4.2, 1.5)), HALL, start=start, things=things, scanner=scanner)
    assert arrives(trial, 30)


def test_a_shut_door_on_the_map_may_fill_a_narrow_view_when_it_is_open():
    door = (2.2, 0.5, 2.3, 2.5)
    trial = new_trial(walled(4.5, 3, (2.2, 0, 2.3, 3)), start=ACROSS, scanner="depth_camera")
    change(trial, things="gone " + " ".join(map(str, door)), obstacles=(3.5, 0.3, 3.7, 2.7))
    trial.mission.start(trip((1.8, 1.5)))
    assert arrives(trial, 20)
    assert math.dist(trial.robot.pose[:2], (1.8, 1.5)) < 0.05


def test_one_ray_that_is_too_near_to_measure_is_no_obstacle():
    def with_post(scan):
        ranges = np.where(np.arange(360) == 190, -np.inf, scan.ranges)
        return Scan.from_laser(scan.time, ranges, -math.pi, math.tau / 360, 0.24, 8)

    trial = started(trip((4, 1.5)), HALL, start=ACROSS)
    spoil_scans(trial, with_post)
    assert arrives(trial, 15)


def test_nan_on_an_open_lawn_is_no_fault():
    trial = started(trip((8, 10)), LAWN, start=(6, 10, 0), scanner="depth_camera")
    assert np.isnan(trial.robot.scanner.message.ranges).all()
    assert arrives(trial, 20)


@pytest.mark.parametrize(
    ("scanner", "width"),
    [("ideal", math.pi), ("ideal", 0.4), ("lds01", 1.57), ("front", 0.4), ("depth_camera", 1.57)],
)
@pytest.mark.parametrize("after", [0, 3.5], ids=["from the start", "near the box"])
def test_a_scanner_that_loses_its_echoes_stops_the_robot(scanner, width, after):
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, obstacles=BOX, scanner=scanner)
    trial.run(after)
    spoil_scans(trial, without_echoes(width))
    where = trial.robot.pose
    trial.run(14.5)
    assert "blind" in trial.mission.message
    assert math.dist(trial.robot.pose[:2], where[:2]) < 0.2


def test_stray_points_do_not_pass_for_life():
    trial = started(trip((4, 1.5)), HALL, start=ACROSS, faults="half_dead_scanner, stray_points")
    trial.run(20)
    assert math.dist(trial.robot.pose[:2], ACROSS[:2]) < 0.02


@pytest.mark.parametrize("box", [(10, 9.8, 10.4, 10.2), (10, 9.8, 11, 10.2), (10, 9.6, 10.8, 10.1)])
def test_with_no_wall_in_range_what_was_seen_before_the_scanner_died_is_not_hit(box):
    trial = started(trip((12, 10)), LAWN, start=(8, 10, 0), obstacles=box, scan_range=3.5)
    trial.run(2)
    spoil_scans(trial, without_echoes(math.pi))
    trial.run(60)
    assert trial.robot.collisions == 0


def test_a_front_that_died_facing_open_space_is_found_out_in_a_turn():
    trial = new_trial(LAWN, start=(10, 2, 0), scan_range=3.5)
    trial.driver.drive(np.array([(10, 2, 0), (10, 2, -1.57), (10, 2, 0)]))
    stand(trial, 9)
    spoil_scans(trial, without_echoes(0.5))
    trial.driver.drive(np.array([(10, 2, -1.57), (10, 0.5, -1.57)]))
    stand(trial, 20)
    assert trial.follower.report() == (Drive.BLOCKED, Hindrance.BLIND_AHEAD)
    assert trial.robot.pose[1] > 1.95
