"""What the scanner can't see, and robots that see little or nothing."""

import math

import numpy as np
import pytest
from trials import (
    FLAT,
    HALL,
    SWEEP,
    change,
    covering,
    new_trial,
    restarted,
    started,
    swept,
    trip,
    walled,
)

from bfsdfs_planner import InvalidInput, Planner, Settings
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.model.path import directions
from bfsdfs_planner.planning.request import Request

CORRIDOR, START, END = walled(5, 2), (0.5, 1, 0), (4.5, 1)
LOW_BOX, HOLE = "low 2.3 0.7 2.7 1.3", "drop 2.3 0.9 2.7 1.1"
BY_BUMPER, BY_STALL = {"contact_sensors": True}, {}
CAR = {"footprint": "[[-0.16,-0.11],[0.16,-0.11],[0.16,0.11],[-0.16,0.11]]", "turning_radius": 0.4}


@pytest.mark.parametrize("robot", [BY_BUMPER, BY_STALL, {"faults": "wheel_spin"}], ids=str)
def test_a_low_box_in_a_corridor_is_gone_round(robot):
    trial = started(trip(END), CORRIDOR, start=START, things=LOW_BOX, **robot)
    assert (trial.run(120), trial.robot.collisions) == (State.COMPLETE, 0)
    assert math.dist(trial.robot.pose[:2], END) < 0.05
    assert 1 <= trial.robot.bumps <= 4


def test_a_glancing_bump_is_marked_toward_the_thing_that_is_being_gone_round():
    trial = started(trip(END), CORRIDOR, start=START, things=LOW_BOX, **BY_BUMPER)
    assert trial.run(120) is State.COMPLETE and trial.robot.bumps > 1
    marks = trial.mission.context.obstacles.standing
    assert np.hypot(*(marks - marks.clip((2.3, 0.7), (2.7, 1.3))).T).max() < 0.12


@pytest.mark.parametrize("robot", [BY_BUMPER, BY_STALL], ids=str)
def test_a_sweep_with_a_low_box_and_moved_furniture_is_complete(robot):
    furnished = walled(4.5, 3, (0.8, 2.2, 1.3, 2.6))
    things = "gone 0.8 2.2 1.3 2.6, box 3.3 0.6 3.7 1.0, low 2.0 1.3 2.4 1.7"
    trial = started(SWEEP, furnished, things=things, **robot)
    assert (trial.run(1200), trial.robot.collisions) == (State.COMPLETE, 0)
    assert swept([trial], (0.15, 0.15, 1.7, 2.0)) > 0.98
    assert swept([trial], (2.7, 1.3, 4.35, 2.85)) > 0.98


@pytest.mark.parametrize("gap", [0.52, 0.56, 0.6])
def test_its_own_marks_do_not_shut_the_robot_in(gap):
    things = f"low 1.4 {gap} 1.7 1"
    trial = new_trial(walled(3, 1), start=(0.5, 0.275, 0), things=things, **BY_BUMPER)
    request = Request(
        Settings(), task="patrol", details={"places": [[2.5, 0.275], [2.5, 0.7], [0.5, 0.7]]}
    )
    trial.mission.start(request)
    assert (trial.run(110), trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.robot.bumps


def test_something_low_that_has_left_a_door_is_felt_for_once_more():
    options = MissionOptions(blocked_timeout=50)
    trial = started(trip((2.8, 0.8)), FLAT, None, options, things="low 1.6 0.6 1.7 1", **BY_BUMPER)
    trial.run(60, until=lambda: "the way is blocked" in trial.mission.message)
    change(trial, things="")
    assert (trial.run(70), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_drop_across_the_way_is_never_tried_again():
    trial = started(trip((2.8, 0.8)), FLAT, things="drop 1.6 0.35 1.9 1.25", **BY_BUMPER)
    assert (trial.run(100), trial.robot.falls) == (State.FAILED, 0)
    assert "the way is blocked by a drop at (1." in trial.mission.message
    brinks = trial.robot.brinks
    trial.mission.start(trip((2.8, 0.8)))
    assert (trial.run(200), trial.robot.brinks) == (State.FAILED, brinks)


def test_a_drop_is_known_after_a_pause_and_to_the_next_process(store):
    trial = started(trip(END), CORRIDOR, store, start=START, things=HOLE, **BY_BUMPER)
    trial.run(until=lambda: "backing off" in trial.mission.message)
    trial.mission.pause()
    trial.stand(2)
    trial.mission.resume(trip(END).settings)
    assert (trial.run(100), trial.robot.falls) == (State.COMPLETE, 0)
    brinks = trial.robot.brinks
    trial.robot.place(START)
    trial = restarted(trial, store)
    trial.mission.start(trip(END))
    assert (trial.run(100), trial.robot.brinks) == (State.COMPLETE, brinks)


def test_the_drops_of_one_floor_do_not_count_on_another(store):
    first = started(trip(END), CORRIDOR, store, start=START, things=HOLE, **BY_BUMPER)
    first.run(until=lambda: first.robot.brinks)
    first.stand(1)
    store.release()
    for grid_map, is_known in ((CORRIDOR, True), (HALL, False)):
        trial = started(trip((4, 1)), grid_map, store, start=START)
        assert bool(len(trial.mission.context.obstacles.in_the_way)) is is_known


def test_a_damaged_file_of_drops_is_not_passed_over(store):
    store.drops_folder.mkdir()
    (store.drops_folder / "1.npz").write_bytes(b"PK")
    with pytest.raises(InvalidInput, match="cannot read the known drops"):
        started(trip(END), CORRIDOR, store)


def test_a_sweep_feels_each_part_of_an_edge_once(store):
    stairs = "drop 2.4 0 3 0.7"
    first = started(covering(), store=store, things=stairs, **BY_BUMPER)
    assert (first.run(600), first.robot.falls) == (State.COMPLETE, 0)
    brinks = first.robot.brinks
    second = restarted(first, store)
    second.mission.start(covering())
    assert (second.run(600), second.robot.falls) == (State.COMPLETE, 0)
    assert second.robot.brinks == brinks


def test_a_robot_that_cannot_see_behind_plans_no_reversal():
    request = trip((1.0, 1.5, 0), algorithm="hybrid_astar", allow_reverse=True, **CAR)
    shown = Planner(HALL, request.settings).plan((2, 1.5, 0), request.goal)
    assert (directions(shown.poses) < 0).any()
    trial = new_trial(HALL, start=(2, 1.5, 0), scanner="front", **CAR)
    trial.mission.start(request, Course.along(shown.poses, shown.working))
    assert (trial.run(90), trial.robot.collisions) == (State.COMPLETE, 0)
    assert (directions(np.array(trial.track)) >= 0).all()


def test_a_room_is_covered_with_no_scanner_and_gaps_in_the_fix():
    options = MissionOptions(stall_timeout=5)
    trial = started(SWEEP, options=options, scanner="none", faults="fix_gaps")
    trial.run(until=lambda: "lost its position fix" in trial.mission.message)
    assert trial.mission.state is State.RUNNING
    assert (trial.run(900), trial.robot.collisions) == (State.COMPLETE, 0)
    assert swept([trial], (0.2, 0.2, 2.8, 1.8)) > 0.97
