"""The one safety check, awkward starts, keep-out masks, and plug-ins that return nonsense."""

import math

import numpy as np
import pytest
from checks import (
    COVERAGE,
    SEARCHES,
    along,
    assert_valid,
    cluttered,
    grid,
    room_along,
    rooms,
    run,
    two_points,
)

import bfsdfs_planner as bp
from bfsdfs_planner import Algorithm, GridMap, Planner, Purpose, Route, Settings
from bfsdfs_planner.model.geometry import step_lengths
from bfsdfs_planner.support import registry


def answer(planner, start, goal):
    return (planner.plan if planner.settings.algorithm in SEARCHES else planner.cover)(start, goal)


@pytest.mark.parametrize("algorithm", SEARCHES + COVERAGE)
@pytest.mark.parametrize("depth", [0.02, 2.5])
def test_a_start_in_a_keep_out_area_leads_out_by_the_shortest_way(depth, algorithm):
    mask = rooms(8, 3, (2, 0, 8, 3))
    planner = Planner(rooms(8, 3), Settings(algorithm=algorithm), keepout=mask)
    plan = answer(planner, (2 + depth, 1.5), (1, 1))
    assert step_lengths(plan.poses)[plan.cramped].sum() == pytest.approx(depth + 0.27, abs=0.03)
    assert not plan.working[plan.cramped].any()
    assert room_along(mask, plan.poses[plan.cramped.sum() :]).min() >= 0.27 - 0.0125
    assert not planner.blocks(plan)


def test_the_way_out_of_a_keep_out_area_goes_round_walls():
    grid_map = rooms(6, 4, (2.5, 0, 2.6, 3))
    plan = Planner(grid_map, keepout=rooms(6, 4, (2, 0, 6, 4))).plan((3, 1), (1, 1))
    assert_valid(plan, grid_map, (3, 1), (1, 1))
    with pytest.raises(bp.StartOccupied, match="keep-out"):
        Planner(grid_map, keepout=GridMap([[100]], 9)).plan((3, 1), (1, 1))


@pytest.mark.parametrize("value", [65, 99])
@pytest.mark.parametrize("wall_cost", [0, 1])
def test_mask_values_under_100_are_costs(value, wall_cost):
    def route(patch):
        mask = GridMap(rooms(6, 4, patch).cells // 100 * value)
        settings = Settings(algorithm="astar", wall_cost=wall_cost, smooth=True)
        return Planner(rooms(6, 4), settings, keepout=mask).plan((1, 2), (5, 2))

    assert route((2, 0, 4, 4)).length == pytest.approx(4, abs=0.05)
    x, y = along(route((2, 1.5, 4, 2.5)).poses, 0.01).T
    assert not ((np.abs(x - 3) < 0.95) & (np.abs(y - 2) < 0.45)).any()


@pytest.mark.parametrize("algorithm", SEARCHES + COVERAGE)
def test_unknown_floor_under_the_robot_is_free(algorithm):
    young = rooms(4, 3)
    y, x = (np.indices(young.cells.shape) + 0.5) * 0.05
    young.cells[np.hypot(x - 1, y - 1) <= 0.2] = young.cells[:, 70:] = -1
    planner = Planner(young, Settings(algorithm=algorithm))
    plan = answer(planner, (1, 1), (3, 2))
    assert_valid(plan, rooms(3.5, 3), (1, 1), (3, 2))
    assert not planner.blocks(plan)
    assert room_along(young, answer(planner, (0.4, 0.4), (2, 2)).poses).min() >= 0.27 - 0.0125


@pytest.mark.parametrize("margin", [0, 0.05])
def test_a_start_deep_in_unknown_space_is_refused(margin):
    grid_map = rooms(4, 3)
    grid_map.cells[:, 40:] = -1
    with pytest.raises(bp.StartOccupied, match="unknown"):
        run(grid_map, (3, 1.5), None, algorithm="sweep", safety_margin=margin)


def test_in_a_map_of_zeros_and_ones_a_one_is_a_wall():
    walled = rooms(4, 3, (2, 0, 2.1, 2))
    assert_valid(run(GridMap(walled.cells // 100), (1, 1), (3, 1)), walled, (1, 1), (3, 1))


@pytest.mark.parametrize("seed", range(8))
def test_the_check_agrees_with_measured_clearance(seed):
    grid_map, chance = cluttered(seed), np.random.default_rng(seed)
    start = two_points(grid_map, Settings(), seed)[0]
    cells = np.rint(grid_map.frame.to_cells(start)) + chance.integers(-4, 5, (40, 2)).cumsum(axis=0)
    cells = cells.clip(0, np.array(grid_map.cells.shape[::-1]) - 1)
    poses = np.vstack([start, grid_map.frame.to_metres(cells)])
    for at, is_unsafe in enumerate(Planner(grid_map).unsafe_segments(poses)):
        lacks = (0.27 - room_along(grid_map, poses[at : at + 2]).min()) / grid_map.resolution
        assert lacks > 0.18 if is_unsafe else lacks < 0.35


@pytest.mark.parametrize("seed", range(12))
def test_the_planners_own_ways_out_pass_the_check(seed):
    chance, grid_map = np.random.default_rng(seed), cluttered(seed)
    goal = two_points(grid_map, Settings(), seed)[0]
    mask = GridMap([[100]], 0.6, (*grid_map.frame.to_metres((20, 20)), 1)) if seed % 2 else None
    settings = Settings(algorithm="astar", pose_spacing=chance.choice([0, 9]), goal_tolerance=2)
    planner, led_out = Planner(grid_map, settings, keepout=mask), 0
    for row, column in chance.choice(np.argwhere(grid_map.cells == 0), 25):
        start = grid_map.frame.to_metres(np.array([column, row]) + chance.uniform(-0.49, 0.49, 2))
        try:
            plan = planner.plan(start, goal)
        except (bp.StartOccupied, bp.NoValidPath):
            continue
        led_out += plan.cramped.any()
        assert not planner.unsafe_segments(plan.poses).any()
    assert led_out


def test_only_a_real_way_out_is_excused():
    planner = Planner(rooms(5, 3, (1.2, 0.25, 1.25, 0.3)))
    assert not planner.unsafe_segments([(3, 0.1), (3, 1), (4, 1)]).any()
    assert planner.unsafe_segments([(3, 0.1), (4, 0.1), (4, 1)])[0]  # along the wall
    assert planner.unsafe_segments([(3, 0.2), (3, 0.1), (3, 1)])[0]  # first toward it
    assert planner.unsafe_segments([(1.1, 0.1), (1.3, 0.4), (2, 1)])[0]  # over a post
    assert planner.unsafe_segments([(3, 1), (3, 0.1)])[0]  # in, not out
    with pytest.raises(bp.InvalidInput, match="poses"):
        planner.unsafe_segments([(math.nan, 1), (3, 1)])


def test_a_return_to_a_cramped_start_is_safe():
    planner = Planner(rooms(3, 2), Settings(algorithm="sweep", return_to_start=True))
    plan = planner.cover((0.1, 1))
    assert plan.cramped[[0, -1]].all()
    assert not planner.blocks(plan)


def test_a_path_knows_where_it_reverses():
    path = bp.Path(np.array([(0, 0, 0), (1, 0, 0), (0.5, 0, 0)]), np.zeros(2, dtype=np.uint8))
    assert path.reversing.tolist() == [False, True]


@pytest.fixture
def plug_in(monkeypatch):
    def install(kind, function):
        monkeypatch.setitem(registry._ALGORITHMS, "mine", Algorithm("mine", kind, function, ""))

    return install


@pytest.mark.parametrize("node_size", [0, 0.3])
@pytest.mark.parametrize(
    "result",
    [
        lambda start, goal: [start, goal],
        lambda start, goal: None,
        lambda start, goal: [],
        lambda start, goal: [start],
        lambda start, goal: [goal, start],
        lambda start, goal: [start, 10**15, goal],
        lambda start, goal: [start, -1, goal],
        lambda start, goal: [start, 0.5, goal],
        lambda start, goal: [start, (1, 2), goal],
    ],
)
def test_a_bad_search_is_named(result, node_size, plug_in):
    plug_in("search", lambda query, start, goal: result(start, goal))
    planner = Planner(rooms(4, 3, (2, 0, 2.1, 2)), Settings("mine", cell_size_x=node_size))
    with pytest.raises(bp.AlgorithmError, match="'mine'"):
        planner.plan((1, 1), (3, 1))


def test_a_search_may_take_long_steps_that_are_safe(plug_in):
    plug_in("search", lambda query, start, goal: [start, goal])
    plan = Planner(grid("...", "..."), Settings("mine")).plan((0.5, 0.5), (2.5, 1.5))
    assert plan.length == pytest.approx(math.sqrt(5))


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (lambda job: Route.through([job.start, job.goal], Purpose.WORK), "unsafe step"),
        (lambda job: [job.start, job.goal], "not a Route"),
        (lambda job: Route.through([job.goal]), "begin"),
        (lambda job: Route.through([job.start]), "end"),
        (lambda job: Route.through([job.start, (math.nan, 0), job.goal]), "finite"),
        (lambda job: Route.through([job.start, job.goal], 9), "Purpose"),
        (lambda job: Route(np.array([job.start, job.goal]), np.zeros(5)), "Purpose"),
        (lambda job: job.join([Route.through([(41, 5), (41, 9)])]), "can't get to"),
    ],
)
def test_a_bad_coverage_algorithm_is_named(result, cause, plug_in):
    plug_in("coverage", result)
    with pytest.raises(bp.AlgorithmError, match=f"'mine'.*{cause}"):
        Planner(rooms(4, 3, (2, 0, 2.1, 2)), Settings("mine")).cover((1, 1), (3, 1))


def test_work_outside_the_zone_is_refused(plug_in):
    plug_in("coverage", lambda job: Route.through([job.start, job.goal], Purpose.WORK))
    with pytest.raises(bp.AlgorithmError, match=r"'mine'.*outside the zone"):
        Planner(rooms(4, 3), Settings("mine")).cover((1, 1), (3, 1), zone=[(0, 0), (2, 0), (2, 3)])
