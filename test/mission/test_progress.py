"""Progress on disk: picked up when it should be, and never lost."""

import json
import shutil

import numpy as np
import pytest
from checks import COVERAGE, ROOT, rooms
from trials import (
    DOOR,
    FAR_ROOM,
    FLAT,
    FLAT_WALLS,
    HALL,
    ROOM,
    ROOM_FLOOR,
    SWEEP,
    change,
    covering,
    driven,
    new_trial,
    restarted,
    started,
    swept,
    trip,
    walled,
)

from bfsdfs_planner import GridMap, InvalidInput, Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.file_format import read_job
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.sim.faults import Faults

LEFT, RIGHT = ((0, 0), (1.5, 0), (1.5, 2), (0, 2)), ((1.5, 0), (3, 0), (3, 1), (1.5, 1))


def paused(request, store, grid_map=ROOM, seconds=20):
    trial = started(request, grid_map, store)
    trial.run(seconds)
    trial.mission.pause()
    return trial


def names_in(store):
    return sorted(path.name for path in store.path.parent.iterdir() if path.is_file())


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_killed_mission_picks_up(algorithm, store):
    request = covering(algorithm=algorithm)
    whole = started(request)
    whole.run()
    first = started(request, ROOM, store)
    first.run(whole.robot.time / 2)
    second = restarted(first, store)
    assert "picked up" in second.mission.start(request)
    assert second.run() is whole.mission.state is State.COMPLETE
    assert second.mission.job.id == first.mission.job.id
    assert swept([first, second], ROOM_FLOOR) == pytest.approx(swept([whole], ROOM_FLOOR), abs=0.01)
    assert driven(first, second) < 1.1 * driven(whole)
    assert not store.path.exists()
    assert json.loads(store.report_path.read_text())["outcome"] == whole.mission.state.value


def test_a_job_that_goes_on_waits_until_a_scan_confirms_the_pose(store):
    first = paused(SWEEP, store)
    first.robot.localisation._bias_direction = -np.pi / 2
    first.robot.faults = Faults(bias=first.robot.pose[1] + 0.05, blind=60)  # into the wall
    second = restarted(first, store)
    second.mission.resume(SWEEP.settings)
    assert second.run(3) is State.RUNNING
    second.robot.faults = Faults()
    assert (second.run(), second.robot.collisions) == (State.COMPLETE, 0)


def test_a_lost_pose_ends_in_failure_with_the_progress_kept(store):
    trial = started(SWEEP, ROOM, store)
    trial.run(20)
    trial.perception.add_odometry = lambda *_: None
    trial.run(70)
    assert trial.mission.message.startswith("failed because the robot's pose is stale; covered")
    assert store.path.exists()


@pytest.mark.parametrize("has_file", [True, False])
def test_a_trip_to_the_charger_leaves_the_progress(store, has_file):
    trial = paused(SWEEP, store if has_file else None, seconds=30)
    trial.mission.start(trip((0.5, 1.5)))
    assert trial.run() is State.COMPLETE
    trial.mission.resume(SWEEP.settings)
    assert trial.mission.progress > 0.2


def test_a_job_behind_a_shut_door_is_finished_another_day(store):
    first = started(SWEEP, FLAT, store, MissionOptions(blocked_timeout=10), obstacles=DOOR)
    assert first.run(400) is State.INCOMPLETE
    assert "the way is blocked at (1." in first.mission.message
    change(first, obstacles=())
    second = restarted(first, store)
    second.mission.resume(SWEEP.settings)
    assert second.run() is State.COMPLETE
    assert swept([first, second], (1.9, 0.15, 3.15, 1.45)) > 0.98
    assert swept([second], (0.15, 0.15, 0.9, 1.45)) < 0.5


def test_a_start_does_a_job_that_was_reported_afresh(store):
    request = covering(algorithm="branch_queue")
    trial = started(request, FLAT, store, MissionOptions(blocked_timeout=1), obstacles=DOOR)
    assert trial.run() is State.INCOMPLETE
    assert trial.mission.start(trial.mission.job.request) == "started branch_queue"
    assert trial.mission.progress == 0


@pytest.mark.parametrize("zone", [None, FAR_ROOM])
def test_a_map_with_a_shut_door_leaves_the_job_incomplete(store, zone):
    wide = [(0, 1.6, 3.3, 1.7), (3.3, 0, 3.4, 1.7)]  # a door is a small share of all these walls
    first = paused(covering(zone), store, walled(9, 6, *FLAT_WALLS, *wide), seconds=1)
    asked = first.mission.task.coverage.asked_area
    second = restarted(first, store, walled(9, 6, *FLAT_WALLS, *wide, DOOR))
    second.mission.resume(SWEEP.settings)
    assert second.run() is State.INCOMPLETE
    report = second.mission.report
    assert report.asked_area == pytest.approx(asked, rel=0.05)
    assert report.left[0].area > 1.8
    assert report.left[0].cause == "the map has no way there for this robot"


def test_covered_floor_stays_put_on_a_map_that_is_shifted_and_finer(store):
    first = paused(SWEEP, store, seconds=50)
    cells = np.pad(ROOM.subdivided(2).cells, 7, constant_values=-1)
    second = restarted(first, store, GridMap(cells, 0.025, (-0.268, -0.281, 0)))
    second.mission.resume(SWEEP.settings)
    assert second.mission.progress == pytest.approx(first.mission.progress, abs=0.02)
    assert second.run() is State.COMPLETE


def test_another_job_is_done_as_asked_and_the_first_is_kept(store):
    first = paused(covering(LEFT), store)
    second = restarted(first, store)
    assert second.mission.start(covering(RIGHT, robot_radius=0.25)) == "started sweep"
    assert second.run() is State.COMPLETE
    assert np.array(second.track)[second.tool, 0].min() > 1.45
    assert "picked up" in second.mission.start(covering(LEFT))
    assert second.mission.progress == pytest.approx(first.mission.progress)


def test_a_job_is_picked_up_with_todays_robot(store):
    first = paused(SWEEP, store)
    second = restarted(first, store)
    second.mission.resume(Settings(safety_margin=0.1, max_speed=0.2))
    assert second.mission.progress > 0.15
    second.run(60)
    track = np.array(second.track)
    assert np.hypot(*np.diff(track[:, :2], axis=0).T).mean() < 0.2 * 0.05
    assert (np.abs(track[200:, :2] - (1.5, 1)) < (1.2, 0.7)).all()


def test_two_missions_cannot_share_a_file(store):
    paused(SWEEP, store, seconds=5)
    other = new_trial(ROOM, ProgressFiles(store.path)).mission
    for command in (lambda: other.start(SWEEP), lambda: other.resume(Settings()), other.cancel):
        with pytest.raises(InvalidInput, match="another mission uses"):
            command()


def saved_with(version, store, grid_map):
    shutil.copy(ROOT / "test" / "data" / f"progress_format_{version}.npz", store.path)
    return new_trial(grid_map, store)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_format_opens_whole_on_a_grown_map(version, store):
    grown = GridMap(np.pad(ROOM.cells, 20, constant_values=-1), 0.05, (-1.1, -1.1, 0))
    trial = saved_with(version, store, grown)
    saved_course = np.load(store.path)["poses"]
    trial.mission.resume(SWEEP.settings)
    request = trial.mission.job.request
    assert (request.settings.overlap, request.goal) == (0.03, (2.5, 1.5, 1.0))
    assert request.zone == ((0, 0), (2.5, 0), (2.5, 2), (0, 2))
    assert np.array_equal(trial.mission.job.course.poses, saved_course)
    before = trial.mission.progress
    assert 0.3 < before < 0.7

    trial.mission.pause()
    trial = restarted(trial, store)
    trial.mission.resume(SWEEP.settings)
    assert trial.mission.progress == pytest.approx(before)
    assert trial.run() is State.COMPLETE
    assert trial.robot.pose == pytest.approx((2.5, 1.5, 1.0), abs=0.06)


@pytest.mark.parametrize("other", [HALL, GridMap(ROOM.cells, 0.05, (-0.35, -0.1, 0)), rooms(9, 9)])
def test_progress_from_another_map_is_neither_used_nor_lost(store, other):
    trial = saved_with(1, store, other)
    saved = store.path.read_bytes()
    with pytest.raises(InvalidInput, match="another map"):
        trial.mission.resume(SWEEP.settings)
    assert trial.mission.start(covering(((0, 0), (2.5, 0), (2.5, 2), (0, 2)))) == "started sweep"
    assert [path.read_bytes() for path in store.unfinished()] == [saved]


def test_a_damaged_file_is_refused_until_it_is_cancelled(store):
    mission = saved_with(2, store, ROOM).mission
    store.path.write_bytes(store.path.read_bytes()[:900])
    for command in (lambda: mission.start(SWEEP), lambda: mission.resume(Settings())):
        with pytest.raises(InvalidInput, match="cannot read"):
            command()
    mission.cancel()
    assert mission.start(SWEEP) == "started sweep"


def test_a_flipped_bit_is_refused_or_harmless(store):
    sound = (ROOT / "test" / "data" / "progress_format_2.npz").read_bytes()
    store.path.write_bytes(sound)
    expected, refused = read_job(store.path, None), 0
    chance = np.random.default_rng(0)
    for place in [*chance.integers(len(sound), size=50), *range(len(sound) - 150, len(sound))]:
        damaged = bytearray(sound)
        damaged[place] ^= 1 << chance.integers(8)
        store.path.write_bytes(damaged)
        try:
            job = read_job(store.path, None)
        except InvalidInput:
            refused += 1
        else:
            assert np.array_equal(job.record.strokes, expected.record.strokes)
            assert np.array_equal(job.course.working, expected.course.working)
            assert job.request == expected.request
    assert refused > 50


def test_what_a_kill_during_a_save_leaves_is_removed(store, monkeypatch):
    trial = paused(SWEEP, store, seconds=5)
    with monkeypatch.context() as killed:
        killed.setattr("pathlib.Path.replace", lambda *_: None)
        killed.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        store.save(trial.mission.job)
        store.release()
    assert any(name.endswith(".tmp") for name in names_in(store))
    new_trial(ROOM, store)
    assert names_in(store) == ["progress.npz"]


def test_a_failed_save_keeps_the_last_one_and_is_reported(store, monkeypatch):
    trial = started(SWEEP, ROOM, store)
    trial.run(12)
    before = store.path.read_bytes()

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    trial.run(12)
    trial.mission.pause()
    assert "No space left" in trial.mission.store.problem
    with pytest.raises(InvalidInput, match="No space left"):
        trial.mission.start(covering(RIGHT))
    trial.mission.close()
    assert (names_in(store), store.path.read_bytes()) == (["progress.npz"], before)
