"""Whole missions, faster than real time: commands, obstacles and targets."""

import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from checks import COVERAGE, points_in, rooms
from scipy.spatial import cKDTree
from trials import (
    BOX,
    DOOR,
    FAR_ROOM,
    FLAT,
    FLAT_WALLS,
    HALL,
    ROOM_FLOOR,
    SWEEP,
    change,
    covering,
    new_trial,
    stand,
    started,
    swept,
    trip,
    walled,
)

from bfsdfs_planner import Cancel, InvalidInput, Planner, Settings
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.detours import repair_path
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import World

IMPATIENT = MissionOptions(blocked_timeout=10)


def test_a_trip_ends_at_the_goal_with_the_tool_off():
    trial = started(trip((2.5, 1.5, -1.0)))
    assert trial.run() is State.COMPLETE
    assert trial.robot.pose == pytest.approx((2.5, 1.5, -1.0), abs=0.06)
    assert not any(trial.tool)


def test_the_plan_that_was_shown_is_the_one_that_is_driven():
    shown = np.array([[0.5, 0.5, math.pi / 2], [0.5, 1.5, 0], [2.5, 1.5, 0]])
    trial = new_trial()
    trial.mission.start(trip((2.5, 1.5)), Course.along(shown, np.zeros(2, dtype=bool)))
    assert trial.run() is State.COMPLETE
    assert cKDTree(np.array(trial.track)[:, :2]).query(shown[:, :2])[0].max() < 0.03


def test_the_robot_drives_at_the_speeds_of_the_request():
    trial = started(trip((2.5, 0.5), max_speed=0.1))
    trial.run(5)
    assert trial.robot.velocity[0] == pytest.approx(0.1)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_room_is_covered_and_reported_truthfully(algorithm):
    trial = started(covering(algorithm=algorithm))
    state, really = trial.run(), swept([trial], ROOM_FLOOR)
    report = json.loads(trial.mission.report.to_json())
    assert trial.robot.collisions == 0
    assert report["coverage"] == pytest.approx(really, abs=0.015)
    assert state is State.COMPLETE
    assert really > 0.98
    assert report["seconds"]["total"] == pytest.approx(trial.robot.time, abs=0.2)
    left = sum(part["area"] for part in report["left"])
    assert report["covered_area"] + left == pytest.approx(report["asked_area"], abs=0.01)
    assert report["floor_coverage"] == pytest.approx(report["covered_area"] / 6)
    assert "target" not in trial.mission.message


def test_with_a_detector_it_says_where_no_target_was_found():
    trial = started(covering(((0, 0), (1, 0), (1, 1), (0, 1))), sensing_range=0.2)
    assert trial.run() is State.COMPLETE
    assert trial.mission.message == "complete; no target was found in the 0.8 m² covered"


@pytest.mark.parametrize("on_found", ["stop", "approach", "home"])
def test_the_fire_is_found(on_found):
    options = MissionOptions(on_found=on_found)
    trial = started(SWEEP, options=options, target=(2.5, 1.5), sensing_range=0.8)
    assert trial.run() is State.FOUND
    assert trial.mission.message.startswith("found the target at (2.5, 1.5)")
    gap = math.dist(trial.robot.pose[:2], (0.5, 0.5) if on_found == "home" else (2.5, 1.5))
    assert gap == pytest.approx({"stop": 0.8, "approach": 0.34, "home": 0}[on_found], abs=0.05)


def test_a_detection_on_a_trip_is_reported_and_the_robot_can_then_leave():
    trial = started(trip((2.5, 1.5)), target=(2.0, 0.8), sensing_range=0.8)
    assert (trial.run(), trial.mission.report.target) == (State.FOUND, (2.0, 0.8))
    trial.mission.start(trip((0.5, 1.5)))
    assert trial.run() is State.COMPLETE


def test_a_search_goes_on_past_the_target_that_it_has_found():
    trial = started(SWEEP, target=(2.5, 1.5), sensing_range=0.8)
    assert trial.run() is State.FOUND
    trial.mission.resume(SWEEP.settings)
    assert (trial.run(), trial.mission.message) == (State.COMPLETE, "complete")


def test_a_trip_goes_round_an_unmapped_box():
    trial = started(trip((4, 1.5)), HALL, start=(0.5, 1.5, 0), obstacles=BOX)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert math.dist(trial.robot.pose[:2], (4, 1.5)) < 0.04


def test_a_long_trip_has_patience_for_each_obstacle():
    boxes, options = (2, 0.8, 2.3, 1.2, 12, 0.2, 12.3, 1.3), MissionOptions(blocked_timeout=1)
    trial = started(trip((14, 1)), walled(15, 2), None, options, (0.5, 1, 0), obstacles=boxes)
    assert (trial.run(120), trial.robot.collisions) == (State.COMPLETE, 0)


@pytest.mark.parametrize("seconds", [10, 60])
def test_a_trip_waits_for_a_door_to_clear(seconds):
    trial = started(trip((2.8, 0.8)), FLAT, obstacles=DOOR)
    assert trial.run(seconds) is State.RUNNING
    change(trial, obstacles=())
    assert (trial.run(15), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_trip_that_stays_blocked_fails_and_says_where():
    trial = started(trip((4, 1.5)), HALL, None, IMPATIENT, obstacles=(2, 0, 2.2, 3))
    assert (trial.run(200), trial.robot.collisions) == (State.FAILED, 0)
    assert trial.mission.message.startswith("failed because the way is blocked at (")


@pytest.mark.parametrize(("algorithm", "seed"), [("sweep", 0), ("sweep", 1), ("branch_stack", 2)])
def test_coverage_works_round_a_box_and_lists_it(algorithm, seed):
    request = covering(goal=(4, 2.5), algorithm=algorithm)
    trial = started(request, HALL, obstacles=BOX, seed=seed)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    report = trial.mission.report
    blocked = next(part for part in report.left if part.blocked_at)
    assert math.dist(blocked.place, (2.25, 1.45)) < 0.2
    assert 0.25 < report.asked_area - report.covered_area < 1.0
    assert math.dist(trial.robot.pose[:2], (4, 2.5)) < 0.04


def test_skipped_floor_is_done_once_the_box_has_gone():
    trial = started(SWEEP, HALL, obstacles=BOX)
    trial.run(until=lambda: len(trial.mission.executor.recovery.obstacles.in_the_way))
    trial.run(5)
    change(trial, obstacles=())
    assert trial.run() is State.COMPLETE
    assert swept([trial], BOX) > 0.97


def test_skipped_floor_at_hand_does_not_wait_for_the_end():
    box = (2.0, 0.2, 2.4, 0.4)
    lanes = covering(((0, 0), (4.5, 0), (4.5, 0.6), (0, 0.6)), sweep_angle=0.0)
    far_corner = ((0, 2.4), (0.6, 2.4), (0.6, 3), (0, 3))
    trial = started(replace(lanes, zone=(lanes.zone, far_corner)), HALL, obstacles=box)
    trial.run(until=lambda: len(trial.mission.executor.recovery.obstacles.in_the_way))
    assert trial.mission.course.poses[-1, 1] > 2.4  # the plan ends in that corner
    trial.run(1)
    change(trial, obstacles=())
    assert trial.run() is State.COMPLETE
    assert swept([trial], (2.0, 0.15, 2.4, 0.4)) > 0.97
    assert trial.robot.pose[1] > 2.4  # it did not have to come back


def test_a_trip_gives_up_its_detour_once_the_way_is_clear():
    barrier = (2.0, 0, 2.2, 2.0)
    trial = started(trip((4, 0.5)), HALL, obstacles=barrier)
    trial.run(until=lambda: len(trial.mission.executor.recovery.obstacles.in_the_way))
    trial.run(2)
    change(trial, obstacles=())
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert max(y for _, y, _ in trial.track) < 1.2


def test_a_sweep_that_is_shut_in_for_a_while_waits_and_completes():
    trial = started(SWEEP, FLAT)
    trial.run(3)
    change(trial, obstacles=DOOR)
    trial.run(until=lambda: "the way is blocked" in trial.mission.message)
    assert trial.run(100 - trial.robot.time) is State.RUNNING
    change(trial, obstacles=())
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert swept([trial], (1.9, 0.15, 3.15, 1.45)) > 0.98


def test_a_zone_behind_a_shut_door_is_reported_as_not_covered():
    trial = started(covering(FAR_ROOM), FLAT, None, IMPATIENT, obstacles=DOOR, sensing_range=0.5)
    assert trial.run(200) is State.INCOMPLETE
    assert "nothing was covered" in trial.mission.message
    assert "target" not in trial.mission.message
    x, y = trial.mission.report.left[0].blocked_at
    assert (x, y) == (pytest.approx(1.6, abs=0.05), pytest.approx(0.8, abs=0.45))


def test_a_zone_that_takes_in_a_room_with_no_door_is_not_complete():
    cells = walled(3.6, 2, (1.2, 0, 1.3, 2))
    trial = started(covering(((0, 0), (3.6, 0), (3.6, 2), (0, 2))), cells)
    assert trial.run() is State.INCOMPLETE
    assert trial.mission.report.left[0].place[0] > 1.3


def test_a_door_that_the_map_shuts_does_not_shrink_the_job():
    trial = started(SWEEP, FLAT)
    trial.run(1)
    asked = trial.mission.task.coverage.asked_area
    trial.set_world(World(walled(3.3, 1.6, *FLAT_WALLS, DOOR)))
    assert trial.run() is State.INCOMPLETE
    assert trial.mission.report.asked_area == pytest.approx(asked, rel=0.05)
    assert "the map has no way there" in trial.mission.message


def test_floor_that_the_map_gains_is_covered_too():
    trial = started(SWEEP, walled(3.3, 1.6, *FLAT_WALLS, DOOR))
    trial.run(10)
    change(trial, FLAT)
    trial.set_world(World(FLAT))
    assert trial.run() is State.COMPLETE
    assert swept([trial], (1.9, 0.15, 3.15, 1.45)) > 0.98


def test_a_new_map_changes_the_course_only_if_it_blocks_it():
    trial = started(trip((4, 1.5)), rooms(4.5, 3), start=(0.5, 1.5, 0))
    trial.run(1)
    course = trial.mission.executor.course
    trial.set_world(World(rooms(4.5, 3, (2, 2.8, 2.2, 3))))
    trial.run(1)
    assert trial.mission.executor.course is course
    trial.set_world(World(rooms(4.5, 3), keepout=rooms(4.5, 3, BOX)))
    assert trial.run() is State.COMPLETE
    assert cKDTree(points_in(*BOX)).query(np.array(trial.track)[:, :2])[0].min() > 0.22


@pytest.mark.parametrize("start", [(0.5, 0.23, 0), (0.24, 0.24, -2.0)])
def test_harmless_maps_never_replan_a_trip_that_starts_by_a_wall(start):
    trial, courses = started(trip((4, 1.5)), HALL, start=start), set()
    while trial.run(0.25) is State.RUNNING:
        courses.add(trial.mission.executor.course)
        speck = 3 + len(trial.track) % 20 / 20
        trial.set_world(World(walled(4.5, 3, (speck, 2.9, speck + 0.05, 3))))
    assert (trial.mission.state, len(courses - {None})) == (State.COMPLETE, 1)


def test_a_start_just_inside_a_keep_out_area_leads_out():
    trial = new_trial(HALL, start=(2.02, 1.45, 0))
    trial.set_world(World(HALL, keepout=rooms(4.5, 3, BOX)))
    trial.mission.start(trip((4, 1.5)))
    assert trial.run() is State.COMPLETE
    assert np.array(trial.track)[:, 0].min() < 1.8


def test_the_robot_waits_for_its_tool():
    zone = ((1.5, 0), (3, 0), (3, 1), (1.5, 1))
    trial = started(covering(zone), options=MissionOptions(tool_delay=1.5))
    assert trial.run() is State.COMPLETE
    moved = np.hypot(*np.diff(np.array(trial.track)[:, :2], axis=0).T)
    is_spinning_up = np.array(trial.tool[:-1]) & ~np.array(trial.tool_works[:-1])
    assert is_spinning_up.sum() >= 29
    assert moved[is_spinning_up].sum() < 0.03
    assert swept([trial], (1.55, 0.125, 2.875, 0.95)) > 0.97


def test_pause_carry_and_resume():
    trial = started(SWEEP)
    trial.run(40)
    trial.mission.pause()
    stand(trial, 1)
    where = trial.robot.pose
    stand(trial, 2)
    assert (trial.robot.pose, trial.mission.tool_on) == (where, False)
    trial.robot.place((0.5, 1.5, 0))
    stand(trial, 1)
    trial.mission.resume(SWEEP.settings)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_robot_that_is_carried_off_while_driving_goes_back_to_its_place():
    trial = started(SWEEP)
    trial.run(30)
    trial.robot.place((1.5, 1.0, 2.0))
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


@pytest.mark.parametrize(("is_work", "joins_at"), [(False, 1.5), (True, 1.0)])
def test_a_robot_beside_its_course_merges_into_travel_but_skips_no_work(is_work, joins_at):
    course = Course.along(np.array([(1, 1.5, 0), (4, 1.5, 0)]), np.array([is_work]))
    planner = Planner(HALL, SWEEP.settings)
    poses = repair_path(course, (1, 1.65, 0), planner, planner, Cancel()).poses
    assert poses[np.isclose(poses[:, 1], 1.5), 0].min() == pytest.approx(joins_at, abs=0.06)
    assert poses[-1, :2] == pytest.approx((4, 1.5))


def test_a_pause_does_not_wait_for_the_planner():
    trial, may_finish = new_trial(), threading.Event()
    with ThreadPoolExecutor(1) as worker:
        trial.mission.context.worker = worker
        worker.submit(may_finish.wait, 30)
        trial.mission.start(SWEEP)
        planning = trial.mission.executor.first_answer
        assert (trial.mission.pause(), planning.done()) == ("paused", False)
        may_finish.set()


def test_commands_out_of_turn_are_refused():
    mission = started(SWEEP).mission
    for command in (lambda: mission.start(SWEEP), lambda: mission.resume(Settings())):
        with pytest.raises(InvalidInput):
            command()
    mission.cancel()
    assert mission.state is State.CANCELLED
    for command in (mission.pause, mission.cancel, lambda: mission.start(trip(None))):
        with pytest.raises(InvalidInput):
            command()


def test_a_robot_that_ignores_its_commands_fails_the_mission():
    trial = started(SWEEP)
    trial.robot.command = lambda velocity: None
    assert trial.run(300) is State.FAILED
    assert "does not move" in trial.mission.message
