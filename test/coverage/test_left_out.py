"""A coverage result says how much of all the floor it covers, and what it leaves out and why."""

import json
import math

import numpy as np
import pytest
from checks import COVERAGE, along, points_in, rooms, share_swept

from bfsdfs_planner import Cause, GridMap, Planner, Settings
from bfsdfs_planner.coverage.left_out import parts_left_out

DOOR = (3.05, 1.45)


def two_rooms(door=0.9):
    """Two rooms of 3 x 3 m, and a door between them."""
    return rooms(6.1, 3, (3, 0, 3.1, DOOR[1] - door / 2), (3, DOOR[1] + door / 2, 3.1, 3))


def with_unknown(rows, columns):
    grid_map = two_rooms()
    grid_map.cells[rows, columns] = -1
    return grid_map


def cover(grid_map, keepout=None, algorithm="sweep", **settings):
    planner = Planner(grid_map, Settings(algorithm=algorithm, **settings), keepout=keepout)
    return planner.cover((1, 1))


@pytest.mark.parametrize("algorithm", COVERAGE)
@pytest.mark.parametrize(
    ("grid_map", "keepout", "cause"),
    [
        (two_rooms(0.4), None, Cause.TOO_NARROW),
        (with_unknown(29, 60), None, Cause.UNKNOWN),
        (with_unknown(slice(20, 38), slice(60, 62)), None, Cause.UNKNOWN),
        (two_rooms(), rooms(6.1, 3, (3, 1, 3.1, 1.9)), Cause.KEEP_OUT),
        (two_rooms(0), None, Cause.CLOSED_OFF),
    ],
)
def test_the_room_left_out_is_named_with_its_cause(grid_map, keepout, cause, algorithm):
    plan = cover(grid_map, keepout, algorithm)
    metrics, part = plan.metrics, plan.metrics.left_out[0]
    assert metrics.floor_coverage == pytest.approx(
        share_swept(plan, points_in(0, 0, 6.1, 3)), abs=0.025
    )
    assert (part.cause, part.area) == (cause, pytest.approx(9, abs=0.2))
    assert math.dist(part.place, (4.6, 1.5)) < 0.2
    if cause is Cause.CLOSED_OFF:
        assert part.cause_place is None
    else:
        assert math.dist(part.cause_place, DOOR) < 0.35
    assert str(part) in json.loads(json.dumps(metrics.as_dict()))["left_out"]


def test_a_door_that_a_costmap_fills_is_too_narrow():
    costmap = two_rooms(0.4)
    costmap.cells[25:33, 60:62] = 99
    assert cover(costmap, map_type="costmap").metrics.left_out[0].cause is Cause.TOO_NARROW


def test_the_parts_add_up_to_the_floor_that_is_not_covered():
    metrics = cover(two_rooms(0.4), rooms(6.1, 3, (2, 2, 3, 3))).metrics
    areas = {part.cause: part.area for part in metrics.left_out}
    assert set(areas) == {Cause.TOO_NARROW, Cause.WALL_STRIP, Cause.KEEP_OUT}
    assert areas[Cause.KEEP_OUT] == pytest.approx(1)
    assert metrics.free_area == pytest.approx(18.04)
    assert sum(areas.values()) + metrics.missed_area == pytest.approx(
        metrics.free_area * (1 - metrics.floor_coverage)
    )


def test_a_job_under_way_names_what_is_still_to_do():
    planner = Planner(rooms(4, 3), Settings(algorithm="sweep"))
    grid = planner.coverage_grid((1, 1), covered=GridMap([[100]], 3))
    part = parts_left_out(grid)[0]
    assert (part.cause, part.area) == (Cause.MISSED, pytest.approx(0.87 * 2.75, abs=0.1))
    assert part.place[0] > 3
    assert grid.floor_coverage == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_strip_of_a_zone_is_covered_where_the_robot_only_just_fits_into_it(algorithm):
    """Beyond the wall, the robot's centre is in the zone only in the cells that its border cuts."""
    grid_map, border = rooms(5, 3, (2, 0, 2.1, 2)), 2.38
    zone = [(1, 0.4), (border, 0.4), (border, 1.6), (1, 1.6)]
    plan = Planner(grid_map, Settings(algorithm=algorithm)).cover((1, 1), zone=zone)
    assert share_swept(plan, points_in(2.24, 0.45, border, 1.55)) > 0.95
    assert along(plan.poses, 0.01, plan.working)[:, 0].max() <= border


def test_the_corners_of_a_lawn_are_not_named_as_cut_off():
    lawn = GridMap(np.pad(np.zeros((60, 80)), 4, constant_values=-1), 0.05)
    mower = {"footprint": "[[-0.12, -0.2], [0.48, -0.2], [0.48, 0.2], [-0.12, 0.2]]"}
    settings = Settings(algorithm="sweep", tool_width=0.18, tool_offset_x=0.18, **mower)
    lawn.cells[4:40, 4:40][np.tri(36, dtype=bool).T[:, ::-1] & np.tri(36, dtype=bool).T] = -1
    grid = Planner(lawn, settings).coverage_grid((3, 2, 0))
    assert {part.cause for part in parts_left_out(grid)} == {Cause.MISSED, Cause.WALL_STRIP}


def test_floor_outside_the_fence_is_no_part_of_the_job(tmp_path):
    (tmp_path / "place.yaml").write_text("fence: [[0, 0], [3, 0], [3, 3], [0, 3]]")
    metrics = cover(rooms(9, 3), rooms_file=tmp_path / "place.yaml").metrics
    assert metrics.free_area == pytest.approx(9)
    assert [part.cause for part in metrics.left_out] == [Cause.WALL_STRIP]
