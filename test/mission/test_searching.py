"""A search gives no all-clear for floor that was never in view."""

import math
from dataclasses import replace

import numpy as np
import pytest
from checks import points_in
from trials import DOOR, FLAT, HALL, ROOM, change, new_trial, spoil_scans, stand, started, walled

from bfsdfs_planner import GridMap, Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.building import Building

BOX, BEHIND_IT = (1.5, 0.5, 1.8, 1.2), (2.7, 1)


def search(sensing_range=3, zone=None, **settings):
    return Request(
        Settings(algorithm="explore", sensing_range=sensing_range, **settings), None, zone
    )


def was_in_view(trial, points):
    """Whether the true track had a clear line to each point, within the detector's range."""
    robot = trial.robot
    building = Building(trial.world.grid_map, robot.options.boxes, 0.2)
    track, reach = np.array(trial.track)[::2, :2], robot.options.sensing_range
    answers = []
    for point in points:
        lines = track - point
        gaps = np.hypot(*lines.T)
        free_runs = building.ranges(point, lines / gaps[:, None], reach)
        answers.append((np.minimum(free_runs, reach) >= gaps).any())
    return np.array(answers)


@pytest.mark.parametrize("unknown", [False, True])
def test_a_target_behind_a_box_is_found(unknown):
    trial = started(search(), obstacles=BOX, target=BEHIND_IT, sensing_range=3, unknown=unknown)
    assert (trial.run(100), trial.robot.collisions) == (State.FOUND, 0)


def test_the_floor_under_a_box_is_named_and_not_owed():
    trial = started(search(), obstacles=BOX, sensing_range=3)
    assert trial.run(200) is State.COMPLETE
    assert trial.mission.report.searched_area == pytest.approx(6 - 0.21, abs=0.05)
    assert "never in view" in trial.mission.message and "under or beside" in trial.mission.message


@pytest.mark.parametrize("seed", range(6))
def test_what_is_called_searched_was_in_view_and_so_was_all_open_floor(seed):
    chance = np.random.default_rng(seed)
    corners = chance.uniform([(1.2, 0.6), (3.0, 0.6)], [(1.6, 1.8), (3.3, 1.8)])
    boxes = np.hstack([corners, corners + chance.uniform(0.1, 0.6, (2, 2))])
    reach, faults = (1.5, 3, 5)[seed % 3], ("none", "people")[seed % 2]
    robot = {"obstacles": tuple(boxes.ravel()), "faults": faults, "seed": seed}
    trial = started(search(reach), HALL, sensing_range=reach, **robot)
    assert (trial.run(500), trial.robot.collisions) == (State.COMPLETE, 0)

    points = chance.uniform((0, 0), (4.5, 3), (600, 1, 2))
    beyond_boxes = np.maximum(boxes[:, :2] - points, points - boxes[:, 2:]).max(axis=2).min(axis=1)
    points = points[:, 0]
    in_view = was_in_view(trial, points)
    is_searched = trial.mission.task.searched.holds(points)
    assert in_view[is_searched & (beyond_boxes > 0.025)].all()
    assert not is_searched[beyond_boxes < -0.05].any()
    assert in_view[beyond_boxes > 0.05].all()


def test_a_pause_forgets_no_shadow_and_no_searched_floor():
    trial = started(search(), obstacles=BOX, sensing_range=3)
    trial.run(1)
    trial.mission.pause()
    before = trial.mission.task.findings().searched_area
    stand(trial, 1)
    trial.mission.resume(search().settings)
    assert 3 < before <= trial.mission.task.findings().searched_area < 5.5
    change(trial, target=BEHIND_IT)
    assert trial.run(100) is State.FOUND


def test_floor_that_a_passer_by_hid_is_searched_later():
    trial = started(search(), obstacles=(1, 0.4, 1.3, 0.7), sensing_range=3)
    trial.run(2)
    change(trial, obstacles=())
    assert trial.run(100) is State.COMPLETE
    assert trial.mission.report.searched_area == pytest.approx(6, abs=0.01)


def test_a_room_behind_a_shut_door_gets_no_all_clear():
    options = MissionOptions(blocked_timeout=5)
    trial = started(search(), FLAT, None, options, obstacles=DOOR, sensing_range=3)
    assert trial.run(300) is State.INCOMPLETE
    assert "the way is blocked at (1." in trial.mission.message
    assert trial.mission.report.searched_area == pytest.approx(1.6 * 1.6, abs=0.05)


def test_a_room_that_shows_only_through_a_slit_leaves_it_incomplete():
    slit = walled(5, 3, (2, 0, 2.1, 1.45), (2, 1.55, 2.1, 3))
    trial = started(search(), slit, sensing_range=3)
    assert trial.run(400) is State.INCOMPLETE
    assert "out of view from where the robot could go" in trial.mission.message


@pytest.mark.parametrize(
    ("zone", "state"),
    [(None, State.COMPLETE), (((1, 0), (4, 0), (4, 2), (1, 2)), State.INCOMPLETE)],
)
def test_a_walled_off_room_is_named_and_is_owed_only_in_a_zone(zone, state):
    trial = started(search(zone=zone), walled(4, 2, (2, 0, 2.1, 2)), sensing_range=3)
    assert trial.run(100) is state
    assert "3.80 m² was never in view" in trial.mission.message


def test_a_scanner_that_sees_only_forward_is_turned_to_all_the_floor():
    def forward_only(scan):
        kept = scan.directions[:, 0] > 0.5
        return replace(scan, ranges=scan.ranges[kept], directions=scan.directions[kept])

    trial = new_trial(ROOM, start=(1, 0.8, math.pi), obstacles=BOX, sensing_range=3)
    spoil_scans(trial, forward_only)
    stand(trial, 0.5)
    trial.mission.start(search())
    assert trial.mission.task.findings().searched_area < 2
    assert (trial.run(400), trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.mission.report.searched_area > 5.6


def test_floor_beyond_the_scanners_range_is_not_taken_to_be_clear():
    robot = {"obstacles": (3, 0.3, 3.2, 1.2), "target": (3.5, 0.7), "scan_range": 2}
    trial = started(search(8), HALL, sensing_range=8, **robot)
    assert trial.run(200) is State.FOUND


def test_a_detector_ahead_of_the_robot_has_its_own_view():
    robot = {"obstacles": BOX, "sensing_range": 1.2, "tool_offset_x": 0.2}
    trial = started(search(1.2, tool_offset_x=0.2), **robot)
    assert trial.run(400) is State.COMPLETE
    assert trial.mission.report.searched_area > 5.6


def test_the_searched_floor_and_its_shadows_move_with_a_loop_closure():
    trial = started(search(), obstacles=BOX, sensing_range=3)
    searched, shift = trial.mission.task.searched, np.array([0.3, 0.3])
    points = points_in(0.2, 0.2, 2.8, 1.8)
    before = searched.holds(points)
    snapshot = trial.mission.executor.snapshot()
    origin = (*(ROOM.origin[:2] + shift), 0)
    closed = World(GridMap(ROOM.cells, ROOM.resolution, origin))
    pose = (*(snapshot.pose[:2] + shift), 0)
    trial.mission.task.next_step(replace(snapshot, world=closed, pose=pose, view=None))
    assert 0.5 < before.mean() < 0.8
    assert (searched.holds(points + shift) == before).mean() > 0.98


def test_floor_that_only_a_no_go_area_cuts_off_is_named_and_not_owed(tmp_path):
    doorway = "no_go: [{name: door, polygon: [[1.8, 0], [2.3, 0], [2.3, 3], [1.8, 3]]}]"
    (tmp_path / "place.yaml").write_text(doorway)
    two_rooms = walled(6, 3, (2, 0, 2.1, 2.1))
    trial = started(search(rooms_file=tmp_path / "place.yaml"), two_rooms, sensing_range=3)
    assert trial.run(400) is State.COMPLETE
    assert "never in view" in trial.mission.message


@pytest.mark.parametrize("scanner", ["rplidar", "front", "depth_camera"])
def test_all_the_floor_is_searched_with_any_scanner(scanner):
    trial = started(
        search(), ROOM, start=(1, 0.8, math.pi), obstacles=BOX, sensing_range=3, scanner=scanner
    )
    assert (trial.run(400), trial.robot.collisions) == (State.COMPLETE, 0), trial.mission.message
    assert 5.6 < trial.mission.report.searched_area < 6 - 0.19
