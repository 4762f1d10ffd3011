"""The record of coverage agrees with the true track, whatever the map and the pose do."""

from dataclasses import replace

import numpy as np
import pytest
from checks import rooms
from trials import covering, new_trial, started, swept, walled

from bfsdfs_planner import GridMap, Planner, Settings, load_map
from bfsdfs_planner.control.poses import compose
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.record import STROKE, CoverageRecord
from bfsdfs_planner.model.geometry import placed
from bfsdfs_planner.planning.request import Request, World

WALL = 65
HOUSE = load_map("house")
IN_THE_KITCHEN, IN_THE_BEDROOM = (7.0, 2.8), (2.8, 7.2)


def record_at(grid_map, *places):
    strokes = [(place, (place[0] + 0.1, place[1]), 0.3, 0.0) for place in places]
    return CoverageRecord(grid_map, np.array(strokes, dtype=STROKE))


def moved(grid_map, motion):
    return GridMap(grid_map.cells, grid_map.resolution, compose(motion, grid_map.origin))


@pytest.mark.parametrize("motion", [(0.3, 0.3, 0), (0.12, 0, 0), (-1.4, 0.6, 0), (0.2, -0.3, 0.04)])
def test_a_record_moves_with_the_whole_map(motion):
    record = record_at(HOUSE, IN_THE_KITCHEN, (5.0, 5.0), IN_THE_BEDROOM)
    starts = record.strokes_on(moved(HOUSE, motion), WALL)["start"]
    assert starts == pytest.approx(placed(motion, record.strokes["start"]), abs=0.03)


def test_a_record_moves_only_where_the_map_does():
    cells = HOUSE.cells.copy()
    cells[121:] = np.roll(cells[121:], 6, axis=1)  # the upper rooms, by 0.3 m
    record = record_at(HOUSE, IN_THE_KITCHEN, IN_THE_BEDROOM)
    starts = record.strokes_on(GridMap(cells, 0.05, HOUSE.origin), WALL)["start"]
    assert starts == pytest.approx(np.array([IN_THE_KITCHEN, (3.1, 7.2)]), abs=0.03)


def test_moved_furniture_does_not_move_the_record():
    before, after = walled(5, 4, (1, 1, 3, 1.9)), walled(5, 4, (1.5, 1, 3.5, 1.9))
    record = record_at(before, (2, 2.2), (0.7, 1.5), (2, 0.6))
    assert np.array_equal(record.strokes_on(after, WALL), record.strokes)


def test_floor_whose_walls_are_not_found_again_is_dropped():
    assert not len(record_at(HOUSE, IN_THE_KITCHEN).strokes_on(rooms(30, 30), WALL))


def test_the_records_of_two_robots_merge_on_one_map():
    own, other = record_at(HOUSE, IN_THE_KITCHEN), record_at(moved(HOUSE, (0.4, 0, 0)), (3.2, 7.2))
    merged = own.merged_with(other, WALL)
    assert merged.strokes["start"] == pytest.approx(
        np.array([IN_THE_KITCHEN, IN_THE_BEDROOM]), abs=0.03
    )


def test_a_merged_record_counts_the_floor_that_either_robot_has_covered():
    def swept_lanes(grid_map, tool_width, lanes):
        planner = Planner(grid_map, Settings(algorithm="sweep", tool_width=tool_width))
        record = CoverageRecord.new(planner.coverage_grid((1.5, 1)))
        for start, end in lanes:
            record.add(start, end, error=0.0)
        return record

    room = walled(4, 3)
    own = swept_lanes(room, 0.3, [((1, 1), (3, 1))])
    other = swept_lanes(moved(room, (0.4, 0, 0)), 0.5, [((1.4, 1), (3.4, 1)), ((1.4, 2), (3.4, 2))])
    merged = own.merged_with(other, WALL)
    assert merged.covered_area == pytest.approx(2 * (2 * 0.5 + np.pi * 0.25**2), rel=0.03)
    assert own.covered_area == pytest.approx(2 * 0.3 + np.pi * 0.15**2, rel=0.03)
    assert merged.asked_area == own.asked_area


@pytest.mark.parametrize(("shift", "map_delay"), [((0.3, 0.3), 0), ((-0.2, 0.1), 5), ((1, 0), 3)])
def test_a_loop_closure_leaves_no_hole(shift, map_delay):
    grid_map, motion = walled(3.5, 2.5), (*shift, 0)
    trial = started(Request(Settings(algorithm="sweep")), grid_map)
    trial.run(80)
    add_correction = trial.perception.add_correction
    trial.perception.add_correction = lambda odom, time: add_correction(compose(motion, odom), time)
    trial.run(map_delay)
    trial.set_world(World(moved(grid_map, motion)))
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    really = swept([trial], (0.125, 0.125, 3.375, 2.375))
    assert really > 0.98
    assert trial.mission.report.coverage == pytest.approx(really, abs=0.02)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("grid_map", "box"),
    [(rooms(30, 30), (14, 14, 17, 17)), (walled(30, 2.4), (14, 0.125, 17, 2.275))],
    ids=["lawn", "aisle"],
)
def test_lanes_close_up_where_no_wall_fixes_the_pose(grid_map, box, seed):
    left, bottom, right, top = box
    zone = ((left, bottom - 0.125), (right, bottom - 0.125), (right, top), (left, top))
    request = Request(Settings(algorithm="sweep"), None, zone)
    trial = started(request, grid_map, start=(14.5, bottom + 0.5, 0), faults="drift", seed=seed)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    really = swept([trial], box)
    assert really > 0.97
    assert trial.mission.report.coverage == pytest.approx(really, abs=0.02)


def test_a_steady_pose_on_a_lawn_costs_no_second_pass():
    zone = ((14, 14), (18, 14), (18, 18), (14, 18))
    trial = started(covering(zone, overlap=0.0), rooms(30, 30), start=(14.5, 14.5, 0))
    seconds = trial.mission.executor.first_answer.result().step.seconds_left(Settings().robot)
    assert trial.run() is State.COMPLETE
    assert trial.robot.time < 1.2 * seconds


@pytest.mark.parametrize("wander", [0.01, 0.02])
def test_a_pose_that_is_good_to_centimetres_costs_no_second_pass(wander):
    lawn = GridMap(np.pad(np.zeros((80, 100)), 10, constant_values=-1), 0.05, (-0.5, -0.5, 0))
    request = Request(Settings(algorithm="sweep", safety_margin=0.1))
    trial = new_trial(lawn, start=(1, 1, 0), scanner="none")
    trial.robot.faults = replace(trial.robot.faults, wander=wander)
    trial.mission.start(request)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert (
        trial.robot.time
        < 1.5 * Planner(lawn, request.settings).cover((1, 1)).metrics.estimated_time
    )
    really = swept([trial], (0.2, 0.2, 4.8, 3.8))
    assert really > 0.97
    assert trial.mission.report.coverage == pytest.approx(really, abs=0.02)
    assert trial.mission.report.unexplored == []
