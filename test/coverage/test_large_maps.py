"""A zone on a large map is planned in a window, and a changed map is prepared only in part."""

import numpy as np
import pytest
from checks import COVERAGE, SMALL, assert_valid, points_in, rooms, share_swept
from scipy import ndimage

from bfsdfs_planner import Cause, GridMap, NoValidPath, Planner, Settings
from bfsdfs_planner._kernels import label_regions, nearest_blocked
from bfsdfs_planner.model.gridmap import project

ZONE = [(30, 30), (33, 30), (33, 33), (30, 33)]
WALLS_ROUND_ZONE = [(29, 29, 34, 29.1), (29, 34, 34.1, 34.1), (29, 29, 29.1, 34)]


def hall(*walls):
    return rooms(70, 70, *walls, resolution=0.1)


def planner_for(grid_map, algorithm="sweep", **settings):
    return Planner(grid_map, Settings(algorithm=algorithm, **SMALL | settings))


@pytest.mark.parametrize("algorithm", COVERAGE)
@pytest.mark.parametrize(
    ("start", "goal"), [((31, 29), None), ((2.03, 31), (60, 50.02)), ((31, 29), (3, 3))]
)
def test_a_zone_is_covered_from_near_and_far(start, goal, algorithm):
    grid_map = hall((15, 25, 15.2, 40))
    planner = planner_for(grid_map, algorithm)
    plan = planner.cover(start, goal, zone=ZONE)
    assert_valid(plan, grid_map, start)
    assert goal is None or tuple(plan.poses[-1, :2]) == goal
    assert share_swept(plan, points_in(30, 30, 33, 33)) > 0.99
    assert planner.coverage_grid(start, zone=ZONE).missing.size < grid_map.cells.size / 10
    assert plan.covered.frame == grid_map.frame
    assert plan.covered.cells[300:330, 300:330].sum() == plan.covered.cells.sum() > 72_000


def test_covered_floor_that_is_joined_only_far_away_needs_no_larger_window():
    grid_map, done = hall((32, 5, 32.1, 65)), hall((32, 0, 70, 70))
    planner = planner_for(grid_map)
    assert planner.coverage_grid((31, 29), zone=ZONE).missing.size > grid_map.cells.size / 2
    window = planner.coverage_grid((31, 29), zone=ZONE, covered=done)
    assert window.missing.size < grid_map.cells.size / 10
    plan = planner.cover((33, 29), zone=ZONE, covered=done)  # from the side that is done
    assert share_swept(plan, points_in(30, 30, 31.8, 33)) > 0.99


@pytest.mark.parametrize("share", [0.001, 0.05, 0.6])
def test_the_nearest_blocked_cell_is_as_far_as_scipy_says(share):
    free = np.random.default_rng(0).random((70, 90)) > share
    distances, nearest = nearest_blocked(free)
    assert distances == pytest.approx(ndimage.distance_transform_edt(free))
    assert distances == pytest.approx(np.hypot(*(nearest - np.indices(free.shape))))
    assert not free[tuple(nearest)].any()


def test_a_far_and_cramped_start_is_returned_to():
    plan = planner_for(hall(), return_to_start=True).cover((0.1, 31), zone=ZONE)
    assert plan.poses[-1, :2].tolist() == [0.1, 31]
    assert plan.cramped[[0, -1]].all()


def test_the_way_there_is_the_shortest_though_it_strays_far():
    comb = [(x, 24 + x % 2, x + 0.2, 38.3 + x % 2) for x in range(5, 25)]
    grid_map = hall((5, 24, 25, 24.2), (5, 39.1, 25, 39.3), *comb)
    plan = planner_for(grid_map).cover((2, 31), zone=ZONE)
    assert plan.working.argmax() * 0.1 < 50


def test_a_zone_whose_halves_are_joined_far_away_is_covered_whole():
    plan = planner_for(hall((31.5, 10, 31.6, 70))).cover((30, 29), zone=ZONE)
    assert share_swept(plan, points_in(31.8, 30, 33, 33)) > 0.98


def test_what_is_cut_off_is_told_as_on_the_whole_map():
    narrow = hall(*WALLS_ROUND_ZONE, (34, 29, 34.1, 31), (34, 31.2, 34.1, 34))
    with pytest.raises(NoValidPath, match="can't be reached"):
        planner_for(narrow).cover((2, 2), zone=ZONE)
    narrow.cells[341:600, 330] = narrow.cells[50:290, 330] = 100  # the way to that door is long
    across = [(27, 30), (31, 30), (31, 32), (27, 32)]
    part = planner_for(narrow).cover((27, 31), zone=across).metrics.left_out[0]
    assert (part.cause, part.cause_place) == (Cause.TOO_NARROW, pytest.approx((34, 31), abs=0.3))


def test_earlier_work_far_from_the_zone_is_kept():
    earlier = GridMap([[100]], 2.0)
    plan = planner_for(hall()).cover((31, 29), zone=ZONE, covered=earlier)
    assert plan.covered.cells[:20, :20].all()


def test_a_target_on_the_way_there_is_found():
    plan = planner_for(hall(), sensing_range=2).cover((2, 31), zone=ZONE, target=(10, 31))
    assert plan.metrics.target_found
    assert plan.length == pytest.approx(6, abs=0.2)


def test_a_narrow_tool_is_limited_by_the_zone_and_not_by_the_map():
    grid_map, zone = GridMap(np.zeros((3000, 3000), np.int8), 0.5), [(9, 9), (11, 9), (11, 11)]
    assert planner_for(grid_map, tool_width=0.3).cover((40, 9), zone=zone).metrics.coverage > 0.99


@pytest.mark.parametrize("map_type", ["occupancy", "costmap"])
def test_a_changed_map_is_prepared_exactly_as_a_new_one(map_type):
    chance, settings = np.random.default_rng(0), Settings(map_type=map_type)
    cells = np.where(chance.random((500, 613)) < 0.001, 100, 0)
    planner = Planner(GridMap(cells), settings)
    for _ in range(12):
        row, column = (chance.integers(-40, np.add(cells.shape, 40))).clip(4, None)
        cells[row - 4 : row, column - 4 : column] = chance.choice([0, 50, 100, -1])
        planner, fresh = planner.with_map(GridMap(cells)), Planner(GridMap(cells), settings)
        for name in ("field", "penalty", "regions"):
            assert np.array_equal(getattr(planner.cspace, name), getattr(fresh.cspace, name))


@pytest.mark.parametrize("side", [1, 9, 90, 900])
def test_regions_are_numbered_as_scipy_numbers_them(side):
    mask = np.pad(np.random.default_rng(side).random((side, side + 3)) < 0.4, 1)
    assert np.array_equal(label_regions(mask), ndimage.label(mask)[0])


@pytest.mark.parametrize("origin", [(1, -0.5, 0), (-3, 2, 0), (1.03, 0.52, 0), (2, 1, 0.7)])
def test_a_mask_is_carried_to_a_grid_that_overlaps_it_in_part(origin):
    source = GridMap(np.random.default_rng(0).integers(0, 2, (40, 50)), 0.1, origin)
    onto = GridMap(np.zeros((45, 35)), 0.1)
    centres = onto.frame.to_metres(np.argwhere(onto.cells == 0)[:, ::-1])
    carried = project(source.cells == 1, source.frame, onto.frame, onto.cells.shape)
    assert carried.ravel().tolist() == [source.value_at(centre) == 1 for centre in centres]
