"""Whole missions, faster than real time."""

import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from checks import COVERAGE, ROOT, along, points_in, rooms
from scipy.spatial import cKDTree

from bfsdfs_planner import GridMap, InvalidInput, Settings, load_map
from bfsdfs_planner.mission.mission import MissionOptions, State
from bfsdfs_planner.mission.progress import ProgressFile
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.simulator import Simulator, SimulatorOptions
from bfsdfs_planner.sim.trial import Trial

ROOM = load_map("room")
HALL = GridMap(np.pad(np.zeros((60, 90)), 2, constant_values=100), 0.05, (-0.1, -0.1, 0))
SWEEP = Request(Settings(algorithm="sweep", overlap=0.03))
BOX = (2.0, 1.2, 2.5, 1.7)


def trip(goal):
    return Request(Settings(algorithm="astar", smooth=True), goal)


def started(request, grid_map=ROOM, file=None, options=None, start=(0.5, 0.5, 0), **world):
    trial = Trial(grid_map, Simulator(grid_map, start, SimulatorOptions(**world)), file, options)
    trial.mission.start(request)
    return trial


def swept(trials, box):
    worked = np.vstack([along(np.array(t.track), 0.01, np.array(t.tool[:-1])) for t in trials])
    return (cKDTree(worked).query(points_in(*box))[0] <= 0.15).mean()


def driven(*trials):
    return sum(np.hypot(*np.diff(np.array(trial.track)[:, :2], axis=0).T).sum() for trial in trials)


def stand(trial, seconds):
    for _ in range(int(seconds / 0.05)):
        trial.step()


@pytest.fixture
def file(tmp_path):
    return ProgressFile(tmp_path / "progress.npz")


def test_a_trip_ends_at_the_goal_with_the_tool_off():
    trial = started(trip((2.5, 1.5, -1.0)))
    assert trial.run() is State.COMPLETE
    assert trial.robot.pose == pytest.approx((2.5, 1.5, -1.0), abs=0.06)
    assert not any(trial.tool)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_room_is_covered_and_reported_truthfully(algorithm):
    trial = started(Request(replace(SWEEP.settings, algorithm=algorithm)))
    state, really = trial.run(), swept([trial], (0.125, 0.125, 2.875, 1.875))
    assert trial.robot.collisions == 0
    assert trial.mission.job.coverage_grid.coverage == pytest.approx(really, abs=0.015)
    assert state is (State.COMPLETE if really > 0.98 else State.INCOMPLETE)
    assert really > (0.98 if algorithm == "sweep" else 0.85)
    assert "no target was found" in trial.mission.message


@pytest.mark.parametrize("on_found", ["stop", "approach", "home"])
def test_the_fire_is_found(on_found):
    trial = started(
        SWEEP, options=MissionOptions(on_found=on_found), target=(2.5, 1.5), sensing_range=0.8
    )
    assert trial.run() is State.FOUND
    assert trial.mission.message == "found the target at (2.5, 1.5)"
    gap = math.dist(trial.robot.pose[:2], (0.5, 0.5) if on_found == "home" else (2.5, 1.5))
    assert gap == pytest.approx({"stop": 0.8, "approach": 0.34, "home": 0}[on_found], abs=0.05)


def test_a_trip_goes_round_an_unmapped_box():
    trial = started(trip((4, 1.5)), HALL, start=(0.5, 1.5, 0), obstacles=BOX)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert math.dist(trial.robot.pose[:2], (4, 1.5)) < 0.04


def test_a_trip_that_stays_blocked_fails():
    trial = started(trip((4, 1.5)), HALL, obstacles=(2, 0, 2.2, 3))
    assert (trial.run(), trial.robot.collisions) == (State.FAILED, 0)
    assert trial.mission.message.startswith("failed because no way")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("algorithm", ["sweep", "branch_stack"])
def test_coverage_works_round_a_box_and_owns_up_to_it(algorithm, seed):
    request = Request(replace(SWEEP.settings, algorithm=algorithm), (4, 2.5))
    trial = started(request, HALL, obstacles=BOX, seed=seed)
    assert (trial.run(), trial.robot.collisions) == (State.INCOMPLETE, 0)
    assert "complete except for" in trial.mission.message
    assert (
        0.25 < trial.mission.job.coverage_grid.missed_area < (1.0 if algorithm == "sweep" else 1.8)
    )
    assert math.dist(trial.robot.pose[:2], (4, 2.5)) < 0.04


def test_skipped_floor_is_done_once_the_box_has_gone():
    trial = started(SWEEP, HALL, obstacles=BOX)
    trial.run(until=lambda: trial.mission.job and len(trial.mission.job.skipped))
    trial.robot.set_world(HALL, SimulatorOptions())
    assert trial.run() is State.COMPLETE
    assert swept([trial], BOX) > 0.97


def test_a_new_map_changes_the_course_only_if_it_blocks_it():
    trial = started(trip((4, 1.5)), rooms(4.5, 3), start=(0.5, 1.5, 0))
    trial.run(1)
    course = trial.mission.job.course
    trial.mission.set_world(World(rooms(4.5, 3, (2, 2.8, 2.2, 3))))
    trial.run(1)
    assert trial.mission.job.course is course
    trial.mission.set_world(World(rooms(4.5, 3), keepout=rooms(4.5, 3, BOX)))
    assert trial.run() is State.COMPLETE
    assert cKDTree(points_in(*BOX)).query(np.array(trial.track)[:, :2])[0].min() > 0.22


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
    trial.mission.resume()
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_robot_that_is_carried_off_while_driving_goes_back_to_its_place():
    trial = started(SWEEP)
    trial.run(30)
    trial.robot.place((1.5, 1.0, 2.0))
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


def test_commands_out_of_turn_are_refused():
    trial = started(SWEEP)
    for command in (lambda: trial.mission.start(SWEEP), trial.mission.resume):
        with pytest.raises(InvalidInput):
            command()
    trial.mission.cancel()
    assert trial.mission.state is State.CANCELLED
    for command in (
        trial.mission.pause,
        trial.mission.cancel,
        lambda: trial.mission.start(trip(None)),
    ):
        with pytest.raises(InvalidInput):
            command()


def test_a_lost_pose_ends_in_failure_with_the_progress_kept(file):
    trial = started(SWEEP, file=file)
    trial.run(20)
    for now in np.arange(20, 90, 0.5):
        trial.mission.tick(now, None)
    assert trial.mission.message == "failed because the robot's pose is stale"
    assert file.exists()


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_killed_mission_picks_up(algorithm, file):
    request = Request(replace(SWEEP.settings, algorithm=algorithm))
    whole = started(request, HALL)
    whole.run()
    first = started(request, HALL, file)
    first.run(whole.robot.time / 2)
    first.robot.advance(2)
    second = Trial(HALL, first.robot, file)
    assert "picked up" in second.mission.start(Request(Settings()))
    assert second.run() is whole.mission.state
    floor = (0.125, 0.125, 4.375, 2.875)
    assert swept([first, second], floor) == pytest.approx(swept([whole], floor), abs=0.01)
    assert driven(first, second) < 1.1 * driven(whole)
    assert not file.exists()


def test_a_trip_to_the_charger_leaves_the_saved_progress(file):
    trial = started(SWEEP, file=file)
    trial.run(40)
    trial.mission.pause()
    trial.mission.start(trip((0.5, 1.5)))
    assert trial.run() is State.COMPLETE
    trial.mission.resume()
    trial.run(0.2)
    assert trial.mission.job.coverage_grid.coverage > 0.2


def saved_with_format_1(file, grid_map):
    shutil.copy(ROOT / "test" / "data" / "progress_format_1.npz", file.path)
    return Trial(grid_map, Simulator(grid_map, (0.5, 0.5), SimulatorOptions()), file)


def test_format_1_opens_whole_on_a_grown_map(file):
    grown = GridMap(np.pad(ROOM.cells, 20, constant_values=-1), 0.05, (-1.1, -1.1, 0))
    trial = saved_with_format_1(file, grown)
    trial.mission.resume()
    trial.step()
    job = trial.mission.job
    assert (job.request.settings.overlap, job.request.goal) == (0.03, (2.5, 1.5, 1.0))
    assert job.request.zone == ((0, 0), (2.5, 0), (2.5, 2), (0, 2))
    assert 0.3 < job.coverage_grid.coverage < 0.7
    assert trial.run() is State.COMPLETE
    assert trial.robot.pose == pytest.approx((2.5, 1.5, 1.0), abs=0.06)


@pytest.mark.parametrize("other", [HALL, GridMap(ROOM.cells, 0.05, (-0.35, -0.1, 0)), rooms(9, 9)])
def test_progress_from_another_map_is_refused_and_kept(file, other):
    trial = saved_with_format_1(file, other)
    with pytest.raises(InvalidInput, match="another map"):
        trial.mission.start(SWEEP)
    assert file.exists()
    trial.mission.cancel()
    assert trial.mission.start(SWEEP) == "started sweep"


def test_a_damaged_file_is_refused(file):
    trial = saved_with_format_1(file, ROOM)
    file.path.write_bytes(file.path.read_bytes()[:900])
    with pytest.raises(InvalidInput, match="cannot read"):
        trial.mission.resume()


def test_a_failed_save_keeps_the_last_one_and_is_reported(file, monkeypatch):
    trial = started(SWEEP, file=file)
    trial.run(12)
    before = file.path.read_bytes()

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    trial.run(12)
    assert "No space left" in trial.mission.autosave.problem
    assert [each.read_bytes() for each in file.path.parent.iterdir()] == [before]


def test_a_robot_that_ignores_its_commands_fails_the_mission():
    trial = started(SWEEP)
    trial.robot.command = lambda velocity: None
    assert trial.run(300) is State.FAILED
    assert "does not move" in trial.mission.message
