"""Routes for robots with a shape, and the safety check of their whole body."""

import math

import numpy as np
import pytest
from bodies import CAR, FORWARD_CAR, MOWER, ROBOTS, SCRUBBER, WAFFLE, assert_drivable, box, gaps
from checks import cluttered, rooms, to_metres

from bfsdfs_planner import (
    Cancel,
    Cancelled,
    GoalOccupied,
    GoalOutsideMap,
    GridMap,
    InvalidInput,
    InvalidSetting,
    NoValidPath,
    Planner,
    Settings,
    StartOccupied,
    StartOutsideMap,
    TimedOut,
)
from bfsdfs_planner.model.path import subdivided
from bfsdfs_planner.shaped.space import BodySpace

HALL = rooms(6, 4)


def planner(robot, grid_map=HALL, keepout=None, **others):
    return Planner(grid_map, Settings(algorithm="hybrid_astar", **robot | others), keepout=keepout)


def door(width):
    return rooms(6, 4, (2.9, 0, 3.1, 2 - width / 2), (2.9, 2 + width / 2, 3.1, 4))


def random_poses(grid_map, count, seed):
    chance = np.random.default_rng(seed)
    places = to_metres(grid_map, chance.uniform((0, 0), grid_map.cells.shape[::-1], (count, 2)))
    return np.column_stack([places, chance.uniform(-math.pi, math.pi, count)])


@pytest.mark.parametrize("name", ROBOTS)
def test_routes_in_clutter_can_be_driven(name):
    for seed in range(5):
        grid_map = cluttered(seed)
        ours = planner(ROBOTS[name], grid_map, safety_margin=0.02 * (seed % 2), goal_tolerance=0)
        poses = random_poses(grid_map, 60, seed)
        start, goal = poses[np.argsort(-gaps(poses, ours.settings.robot, grid_map))[:2]]
        plan = ours.plan(start, goal)
        assert_drivable(plan, grid_map, start, goal)
        assert not ours.blocks(plan)


@pytest.mark.parametrize("name", ROBOTS)
def test_the_safety_check_agrees_with_a_plain_one(name):
    grid_map = cluttered(1)
    ours = planner(ROBOTS[name], grid_map, safety_margin=0.03)
    poses = random_poses(grid_map, 300, 0)
    spare = (gaps(poses, ours.settings.robot, grid_map) - 0.03) / grid_map.resolution
    # From a first pose with room, no way out is excused. Then the robot stays at each pose once.
    first = poses[spare.argmax()]
    unsafe = ours.unsafe_segments(np.vstack([first, poses.repeat(2, axis=0)]))[1::2]
    assert unsafe[spare < -0.25].all()
    assert 0 < unsafe[spare > 0].size > 10 * unsafe[spare > 0].sum()  # it sees pillars inside too


def test_the_safety_check_sweeps_the_body_between_poses():
    ours = planner(SCRUBBER, rooms(6, 4, (3.45, 2.45, 3.5, 2.5)))
    assert ours.unsafe_segments([(3, 2, 0), (3, 2, -1.5), (3, 2, 0), (3, 2, 1.6)]).tolist() == [
        False,
        False,
        True,
    ]
    assert ours.unsafe_segments([(1, 2.4, 0), (5, 2.4, 0)]).all()
    with pytest.raises(InvalidInput, match="x, y, yaw"):
        ours.unsafe_segments([(1, 1), (2, 2)])


def test_a_long_body_takes_a_door_that_its_outer_circle_does_not_fit():
    start, goal = (1, 1, math.pi), (5, 3, -1)
    assert_drivable(planner(SCRUBBER, door(0.8)).plan(start, goal), door(0.8), start, goal)
    with pytest.raises(NoValidPath):
        planner(SCRUBBER, door(0.6)).plan(start, goal)


def test_only_a_robot_that_may_reverse_leaves_a_dead_end():
    grid_map = rooms(6, 4, (4, 0, 6, 1.7), (4, 2.3, 6, 4))
    start, goal = (5.2, 2, 0), (1, 1, math.pi)
    plan = planner(MOWER, grid_map).plan(start, goal)
    assert_drivable(plan, grid_map, start, goal)
    assert plan.reversing[0] and not plan.reversing[-1] and plan.metrics.reversals == 1
    with pytest.raises(NoValidPath):
        planner(MOWER, grid_map, allow_reverse=False).plan(start, goal)


def test_in_the_open_a_car_takes_the_shortest_curve_that_leaves_a_tenth_of_its_steering():
    plan = planner(FORWARD_CAR).plan((2, 1, 0), (2, 3, math.pi))
    assert plan.length == pytest.approx(0.33 * math.pi + 1.34, rel=1e-3)


@pytest.mark.parametrize("robot", [MOWER, CAR])
def test_without_headings_the_way_is_straight(robot):
    plan = planner(robot).plan((1, 1), (5, 2.7))
    assert_drivable(plan, HALL, (1, 1), (5, 2.7))
    assert plan.metrics.rotation == pytest.approx(0, abs=1e-6)
    assert len(planner(robot).plan((1, 1, 2), (1, 1, 2)).poses) == 1


@pytest.mark.parametrize(("robot", "y"), [(SCRUBBER, 0.32), (CAR, 0.12), (MOWER, 0.185)])
def test_a_start_that_lacks_the_margin_is_led_out(robot, y):
    ours, start, goal = planner(robot), (1, y, 0), (4, 3, 2)
    plan = ours.plan(start, goal)
    assert_drivable(plan, HALL, start, goal)
    assert plan.cramped[0] and not plan.cramped[-1] and not ours.blocks(plan)
    room = gaps(plan.poses, ours.settings.robot, HALL)
    assert room.min() >= min(room[0], room[0] / 2) - HALL.resolution / 4
    # To stay that near the wall is no way out.
    assert ours.unsafe_segments(np.linspace(start, (5, y, 0), 50)).all()


def test_a_way_out_does_not_pass_over_room_and_back_into_the_margin():
    cells = np.zeros((40, 35))
    cells[[11, 13, 15, 20, 22], [15, 17, 19, 6, 19]] = 100
    waffle = WAFFLE | {"footprint": box(-0.205, 0.077, 0.153)}
    ours = planner(
        waffle, GridMap(cells, 0.05), safety_margin=0.08, wall_cost=2, goal_tolerance=0.08
    )
    plan = ours.plan((0.779, 0.942, 1.085), (0.875, 1.425))
    assert not ours.blocks(plan)


def test_unknown_floor_under_the_body_counts_as_free():
    cells = HALL.cells.copy()
    cells[37:43, 19:28] = -1
    ours = planner(MOWER, GridMap(cells, 0.05))
    assert not ours.blocks(ours.plan((1, 2, 0), (5, 2, 0)))


def test_a_goal_is_moved_only_within_the_tolerance():
    plan = planner(SCRUBBER).plan((1, 2, 0), (5.5, 2, 0))
    assert plan.poses[-1] == pytest.approx((5.3, 2, 0), abs=0.06)
    with pytest.raises(GoalOccupied, match="facing 0 rad"):
        planner(SCRUBBER, goal_tolerance=0.1).plan((1, 2, 0), (5.5, 2, 0))


def test_keep_out_areas_are_kept_out_of_and_left():
    mask = rooms(6, 4, (2, 0, 4, 2.5))
    ours = planner(CAR, keepout=mask)
    assert_drivable(ours.plan((1, 1, 0), (5, 1, 0)), mask, (1, 1, 0), (5, 1, 0))
    plan = ours.plan((3, 1, 0), (1, 3, 0))
    assert_drivable(plan, mask, (3, 1, 0), (1, 3, 0))
    assert plan.cramped[0] and not ours.blocks(plan)


def test_a_costmaps_inflation_is_a_cost_and_not_an_obstacle():
    cells = np.maximum(door(0.8).cells, 0.99 * door(0.4).cells).round()
    cells[30:50, 20:35] = 90
    costmap, start, goal = GridMap(cells, 0.05), (0.5, 2, 0), (5, 2, 0)
    straight = planner(MOWER, costmap, map_type="costmap").plan(start, goal)
    assert straight.length == pytest.approx(4.5)
    wary = planner(MOWER, costmap, map_type="costmap", wall_cost=30).plan(start, goal)
    assert_drivable(wary, door(0.8), start, goal)
    assert np.abs(wary.poses[:, 1] - 2).max() > 0.45


def test_a_route_through_poses_passes_each_with_its_heading():
    goals = [(3, 3, math.pi), (5, 1, 0)]
    plan = planner(CAR).plan_through((1, 1, 0), goals)
    assert_drivable(plan, HALL, (1, 1, 0), goals[1])
    assert goals[0] in map(tuple, plan.poses)


def test_a_trace_holds_the_tree():
    tree = planner(CAR, door(0.8)).plan((1, 1, 0), (5, 1, 0), trace=True).tree
    assert len(tree.points) > 10 and (tree.parents < np.arange(len(tree.parents))).all()


def test_each_failure_has_its_own_error(monkeypatch):
    ours = planner(SCRUBBER, door(0.8))
    for error, start, goal in [
        (StartOutsideMap, (-1, 1, 0), (5, 1, 0)),
        (GoalOutsideMap, (1, 1, 0), (9, 1, 0)),
        (StartOccupied, (2.6, 1, 0), (5, 1, 0)),
    ]:
        with pytest.raises(error):
            ours.plan(start, goal)
    with pytest.raises(InvalidSetting, match="in metres"):
        planner({"footprint": [[-1, -1], [40, 0], [-1, 1]]}).plan((1, 1), (2, 2))
    cancel = Cancel()
    cancel.set()
    with pytest.raises(Cancelled):
        ours.plan((1, 1, 0), (5, 1, 0), cancel=cancel)
    monkeypatch.setattr("bfsdfs_planner.shaped.hybrid_astar.MOST_NODES", 5)
    with pytest.raises(TimedOut, match="gave up"):
        ours.plan((1, 1, 0), (5, 1, 0))


@pytest.mark.parametrize("seed", range(20))
def test_a_car_that_may_not_reverse_drives_no_circle_for_a_few_centimetres(seed):
    chance = np.random.default_rng(seed)
    start = (3, 2 if seed % 4 else 0.19, 0)  # at times within its margin of the wall
    goal = tuple(start + chance.uniform(-1, 1, 3) * (0.06, 0.06, 0.1))[: 2 + seed % 3 % 2]
    plan = planner(FORWARD_CAR).plan(start, goal)
    assert_drivable(plan, HALL, start)
    assert plan.length < 0.12
    assert math.dist(plan.poses[-1, :2], goal[:2]) <= math.dist(start[:2], goal[:2]) + 0.005


def test_a_car_creeps_up_to_a_goal_ahead_and_loops_only_if_it_has_to():
    ours, start = planner(FORWARD_CAR), (3, 2, 0)
    assert ours.plan(start, (3.15, 2.04, 0)).poses[-1, :2] == pytest.approx((3.15, 2.04), abs=0.04)
    assert_drivable(ours.plan(start, (3.3, 2.02, 0)), HALL, start, (3.3, 2.02, 0))
    assert_drivable(ours.plan(start, (3, 2, 2)), HALL, start, (3, 2, 2))
    exact = planner(FORWARD_CAR, goal_tolerance=0)
    assert_drivable(exact.plan(start, (2.98, 2, 0)), HALL, start, (2.98, 2, 0))


@pytest.mark.parametrize("robot", [MOWER, SCRUBBER, CAR, WAFFLE])
@pytest.mark.parametrize("spare", [0, 1e-4, 1e-3])
def test_a_robot_that_only_just_keeps_its_margin_gets_away_from_the_wall(robot, spare):
    start, goal = (2, robot["footprint"][2][1] + 0.05 + spare, 0), (4, 3, 2)
    ours = planner(robot)
    plan = ours.plan(start, goal)
    assert_drivable(plan, HALL, start, goal)
    assert not ours.blocks(plan)


@pytest.mark.parametrize("name", ROBOTS)
def test_a_move_is_allowed_just_if_the_body_fits_all_along_it(name):
    chance = np.random.default_rng(0)
    cells = rooms(5, 5, (1, 1, 1.05, 3), (2, 4, 4, 4.5)).cells | (chance.random((100, 100)) < 0.002)
    ours = planner(ROBOTS[name], GridMap(100 * (cells > 0), 0.05))
    space = BodySpace(ours.cspace, ours.settings)
    starts = chance.uniform((0, 0, -math.pi), (100, 100, math.pi), (600, 3))
    verdicts = []
    for start in starts[space.checker(1).fitting(starts)]:
        length, turn = chance.choice([0, 2, -5, 30]), chance.choice([0, 0.03, -0.3, 1.5])
        chord, middle = length * np.sinc(turn / math.tau), start[2] + turn / 2
        move = np.array([start, start + (chord * np.cos(middle), chord * np.sin(middle), turn)])
        along = subdivided(move, 0.05, 0.003)[0]
        verdicts.append(space.vehicle(1).can_drive(move)[0])
        assert space.checker(0.9 if verdicts[-1] else 1.1).fitting(along).all() == verdicts[-1]
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_a_search_is_not_led_to_a_gap_that_is_just_too_narrow():
    grid_map = rooms(8, 8, (4, 0, 4.1, 1), (4, 1.2, 4.1, 7), resolution=0.1)
    plan = planner(CAR, grid_map, safety_margin=0).plan((3, 1.1, 0), (5, 1.1, 0))
    assert plan.poses[:, 1].max() > 7 and plan.metrics.nodes_expanded < 30_000
