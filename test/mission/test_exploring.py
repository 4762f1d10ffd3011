"""Missions in a building that has no map yet."""

import math
from dataclasses import replace

import numpy as np
import pytest
from checks import points_in, rooms
from scipy.spatial import cKDTree
from trials import DOOR, FLAT, change, covering, new_trial, stand, started, swept, walled

from bfsdfs_planner import GridMap, Planner, Settings, load_scene
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.scanner import SCANNERS

# Three rooms in a row, with their doors at opposite ends.
ZIGZAG = walled(6, 3, (2, 0, 2.1, 2.1), (4, 0.9, 4.1, 3))
SHORT_SIGHT = {"unknown": True, "scan_range": 2.0}


def exploring(goal=None, zone=None, **settings):
    return Request(Settings(algorithm="explore", **settings), goal, zone)


def known_share(trial, truth):
    """Of the true free cells, by the last map that the mission was given."""
    grid_map = trial.mission.context.world.grid_map
    return np.count_nonzero(grid_map.cells == 0) / np.count_nonzero(truth.cells == 0)


def redraw_maps(trial, redraw):
    """Pass each map through a function on its way from the mapper."""
    set_world = trial.set_world

    def set_redrawn(world):
        is_new = world is not trial.mission.context.world
        set_world(replace(world, grid_map=redraw(world.grid_map)) if is_new else world)

    trial.set_world = set_redrawn
    set_redrawn(World(trial.mapper.grid_map()))


@pytest.mark.parametrize("algorithm", ["explore", "sweep"])
def test_a_wall_that_slam_has_cropped_off_the_map_is_no_opening(algorithm):
    room = walled(4.5, 1.5)
    trial = new_trial(room, **SHORT_SIGHT)
    redraw_maps(trial, lambda whole: GridMap(whole.cells[:-1], whole.resolution, whole.origin))
    trial.mission.start(Request(Settings(algorithm=algorithm)))
    assert (trial.run(400), trial.robot.collisions) == (State.COMPLETE, 0)
    assert (trial.mission.context.world.grid_map.cells[-1] == 0).sum() > 40
    assert trial.mission.report.unexplored == []


def test_it_maps_a_flat_on_known_floor_and_comes_home():
    trial = started(exploring(return_to_start=True), ZIGZAG, **SHORT_SIGHT)
    while trial.run(0.5) is State.RUNNING:
        assert trial.mission.context.world.grid_map.value_at(trial.robot.pose) == 0
    assert (trial.mission.state, trial.robot.collisions) == (State.COMPLETE, 0)
    assert known_share(trial, ZIGZAG) > 0.995
    assert math.dist(trial.robot.pose[:2], (0.5, 0.5)) < 0.05
    assert trial.mission.job.seconds["waiting"] < 0.2 * trial.robot.time
    assert not any(trial.tool)


def test_it_does_not_chase_what_it_sees_through_a_slit():
    slit = walled(8, 3, (2, 0, 2.1, 1.45), (2, 1.55, 2.1, 3))
    trial = started(exploring(), slit, unknown=True)
    assert trial.run(120) is State.COMPLETE


def test_a_map_that_does_not_grow_is_no_success():
    cells = ZIGZAG.cells.copy()
    cells[:, 60:] = -1
    trial = new_trial(ZIGZAG)
    trial.set_world(World(GridMap(cells, 0.05, ZIGZAG.origin)))
    trial.mission.start(exploring())
    assert trial.run(200) is State.INCOMPLETE
    assert "unexplored space borders it for 2.8 m at (2.9" in trial.mission.message
    assert np.array(trial.track)[:, 0].max() < 2.7


def test_it_steps_off_a_first_map_that_is_too_small_to_move_on():
    def first_a_patch(grid_map):
        if math.dist(trial.robot.pose[:2], (1, 1)) > 0.45 or patches[1:]:
            patches.append(None)
            return grid_map
        y, x = (np.indices((80, 80)) - 39.5) * 0.05
        return GridMap(np.where(np.hypot(x, y) < 0.3, 0, -1), 0.05, (-1, -1, 0))

    patches = [None]
    trial = new_trial(ZIGZAG, start=(1, 1, 0), **SHORT_SIGHT)
    redraw_maps(trial, first_a_patch)
    trial.mission.start(exploring())
    assert (trial.run(300), trial.robot.collisions) == (State.COMPLETE, 0), trial.mission.message
    assert known_share(trial, ZIGZAG) > 0.995


@pytest.mark.parametrize(
    ("algorithm", "outcome"), [("sweep", "complete"), ("explore", "incomplete")]
)
def test_a_small_lawn_is_not_taken_for_slams_first_map(algorithm, outcome):
    lawn = GridMap(np.pad(np.zeros((30, 36)), 10, constant_values=-1), 0.05, (0.5, 0.5, 0))
    trial = new_trial(lawn, start=(1.5, 1.5, 0))
    change(trial, walled(4.5, 4))  # the ground goes on past the border
    trial.mission.start(covering(algorithm=algorithm))
    assert trial.run(200).value == outcome
    assert (np.abs(np.array(trial.track)[:, :2] - (1.9, 1.75)) < (0.7, 0.55)).all()


def test_cartographers_half_seen_cells_are_not_taken_for_floor():
    trial = new_trial(ZIGZAG, **SHORT_SIGHT)
    values = {-1: 50, 0: 12, 100: 81}
    redraw_maps(trial, lambda m: GridMap(np.vectorize(values.get)(m.cells), 0.05, m.origin))
    trial.mission.start(exploring())
    assert (trial.run(300), trial.robot.collisions) == (State.COMPLETE, 0)
    assert np.count_nonzero(trial.mapper.grid_map().cells == 0) > 0.995 * (ZIGZAG.cells == 0).sum()


def test_keep_out_and_a_zone_hold():
    mask, zone = (0.9, 0, 1.3, 1.5), ((2.1, 0), (4, 0), (4, 3), (2.1, 3))
    trial = new_trial(ZIGZAG, **SHORT_SIGHT)
    trial.world = replace(trial.mission.context.world, keepout=rooms(6, 3, mask))
    trial.set_world(trial.world)
    trial.mission.start(exploring(zone=zone))
    assert trial.run(300) is State.COMPLETE
    assert trial.mission.report.known_area == pytest.approx(5.7, abs=0.05)
    assert known_share(trial, ZIGZAG) < 0.9
    assert cKDTree(points_in(*mask)).query(np.array(trial.track)[:, :2])[0].min() > 0.22


def test_a_box_in_the_only_door_is_reported():
    options = MissionOptions(blocked_timeout=5)
    trial = started(exploring(), FLAT, None, options, obstacles=DOOR, unknown=True, scan_range=1.5)
    assert (trial.run(200), trial.robot.collisions) == (State.INCOMPLETE, 0)
    assert "the way is blocked at (1." in trial.mission.message


@pytest.mark.parametrize("unknown", [False, True])
def test_the_fire_in_the_house_is_found(unknown):
    house = load_scene("house")
    robot = {"start": house.start, "target": house.target, "sensing_range": 3, "scan_range": 3.5}
    trial = started(exploring(sensing_range=3), house.grid_map, unknown=unknown, **robot)
    assert (trial.run(400), trial.robot.collisions) == (State.FOUND, 0)


def test_an_all_clear_comes_after_all_floor_was_in_range_also_across_a_pause():
    request = exploring(sensing_range=1.0)
    trial = started(request, ZIGZAG, sensing_range=1.0, **SHORT_SIGHT)
    trial.run(40)
    trial.mission.pause()
    stand(trial, 1)
    trial.mission.resume(request.settings)
    assert trial.run(400) is State.COMPLETE
    assert "no target was found in the 17.6 m² searched" in trial.mission.message
    track = np.array(trial.track)[:, :2]
    for left, right in ((0, 2), (2.1, 4), (4.1, 6)):
        in_room = track[(left - 0.3 < track[:, 0]) & (track[:, 0] < right + 0.3)]
        assert (cKDTree(in_room).query(points_in(left, 0, right, 3))[0] <= 1).mean() > 0.999


@pytest.mark.parametrize("algorithm", ["sweep", "branch_stack"])
def test_coverage_takes_in_the_floor_of_a_map_that_grows_and_shifts(algorithm):
    def shifted(grid_map):
        x, y, _ = grid_map.origin
        return GridMap(grid_map.cells, 0.05, (*(np.array([x, y]) + chance.uniform(0, 0.01, 2)), 0))

    chance, trial = np.random.default_rng(0), new_trial(FLAT, unknown=True, scan_range=1.6)
    redraw_maps(trial, shifted)
    trial.mission.start(covering(algorithm=algorithm))
    state, really = trial.run(400), swept([trial], (1.9, 0.15, 3.15, 1.45))
    assert trial.robot.collisions == 0
    assert state is State.COMPLETE
    assert really > 0.98


def test_what_is_covered_is_kept_when_a_loop_closure_redraws_the_map():
    trial = started(covering(), FLAT, **SHORT_SIGHT)
    trial.run(until=lambda: (trial.mission.progress or 0) > 0.6 and trial.robot.time > 50)
    site = trial.mission.task.coverage.site
    cells = np.pad(FLAT.cells, 9, constant_values=-1)
    trial.set_world(World(GridMap(cells, 0.05, (-0.53, -0.57, 0.005))))
    while trial.run(1) is State.RUNNING and trial.mission.task.coverage.site is site:
        before = trial.mission.task.coverage.strokes
    assert trial.run(400) is State.COMPLETE
    after = trial.mission.task.coverage.strokes
    assert after["start"][: len(before)] == pytest.approx(before["start"], abs=0.06)
    assert len(after) < 1.9 * len(before)


def test_the_planner_shows_the_way_to_the_first_look():
    cells = ZIGZAG.cells.copy()
    cells[:, 44:] = -1
    planner = Planner(GridMap(cells, 0.05, ZIGZAG.origin))
    plan = exploring().answer(planner, (0.5, 0.5), None)
    assert (plan.settings.algorithm, plan.poses[-1, 1] > 1.5) == ("explore", True)
    assert len(exploring().answer(Planner(ZIGZAG), (0.5, 0.5), None).poses) == 1


@pytest.mark.parametrize(
    ("scanner", "changes", "algorithm"),
    [
        ("lds01", {}, "explore"),
        ("front", {}, "explore"),
        ("front", {"mounting": (0.0, 0.1, 0.7)}, "explore"),
        ("depth_camera", {}, "explore"),
        ("front", {}, "sweep"),
    ],
    ids=["all round", "front half", "mounted askew", "depth camera", "before a sweep"],
)
def test_it_maps_a_flat_with_any_scanner(scanner, changes, algorithm, monkeypatch):
    monkeypatch.setitem(SCANNERS, scanner, replace(SCANNERS[scanner], **changes))
    request = Request(Settings(algorithm=algorithm, tool_width=0.6))
    trial = started(request, ZIGZAG, scanner=scanner, **SHORT_SIGHT)
    assert (trial.run(600), trial.robot.collisions) == (State.COMPLETE, 0), trial.mission.message
    assert known_share(trial, ZIGZAG) > 0.99


@pytest.mark.parametrize("sensing_range", [0, 3])
def test_with_no_scanner_it_is_refused(sensing_range):
    trial = started(exploring(sensing_range=sensing_range), ZIGZAG, scanner="none")
    assert trial.run(5) is State.FAILED
    assert "need a scanner, but use_scan is false" in trial.mission.message
