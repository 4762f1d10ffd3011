"""What holds for every algorithm, and the inputs that have broken other planners."""

import math
import os
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from checks import (
    COVERAGE,
    POINT,
    ROOT,
    SEARCHES,
    SMALL,
    assert_valid,
    cluttered,
    grid,
    points_in,
    room_along,
    rooms,
    run,
    share_of_reach,
    share_swept,
    two_points,
)

import bfsdfs_planner as bp
from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.support import registry

EVERY = SEARCHES + COVERAGE


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("algorithm", EVERY)
def test_every_plan_is_valid(algorithm, seed):
    chance, grid_map = np.random.default_rng(seed), cluttered(seed)
    settings = {
        "algorithm": algorithm,
        "robot_radius": chance.choice([0, 0.1, 0.17, 0.22]),
        "smooth": bool(seed % 2),
        "pose_spacing": chance.choice([0, 0.02, 0.4]),
        "tool_width": chance.choice([0.12, 0.3, 0.9]),
    }
    if algorithm != "jps":
        settings["connectivity"] = chance.choice(["four", "eight"])
        settings["cell_size_x"], settings["cell_size_y"] = chance.choice([0, 0, 0.25, 0.7], 2)
        settings["wall_cost"] = chance.choice([0, 2.0])
    start, goal = two_points(grid_map, Settings(**settings), seed)
    goal = (*goal, 1.0)
    assert_valid(run(grid_map, start, goal, **settings), grid_map, start, goal)


@pytest.mark.parametrize("seed", range(40))
def test_a_start_anywhere_on_the_floor_is_led_out_or_refused(seed):
    chance, grid_map = np.random.default_rng(seed), cluttered(seed)
    goal = two_points(grid_map, Settings(), seed)[0]
    planner, planned = Planner(grid_map, Settings(algorithm="astar")), 0
    for row, column in chance.choice(np.argwhere(grid_map.cells == 0), 12):
        start = grid_map.frame.to_metres(np.array([column, row]) + chance.uniform(-0.49, 0.49, 2))
        try:
            room = room_along(grid_map, planner.plan(start, goal).poses)
        except (bp.StartOccupied, bp.NoValidPath):
            continue
        planned += 1
        assert room.min() > 0
        assert room.min() >= min(room[0], 0.27) - grid_map.resolution / 4
    assert planned


@pytest.mark.parametrize("algorithm", EVERY)
def test_a_start_beside_a_wall_first_leads_away(algorithm):
    grid_map = grid(*["......."] * 3, "#......", *["......."] * 3)
    plan = run(
        grid_map,
        (1.5, 3.5),
        (5.5, 3.5),
        algorithm=algorithm,
        robot_radius=1.5,
        safety_margin=0,
        tool_width=1,
    )
    leading = room_along(grid_map, plan.poses[: plan.cramped.sum() + 1])
    assert leading[0] == 0.5
    assert (np.diff(leading) >= -1e-9).all()
    assert room_along(grid_map, plan.poses[plan.cramped.sum() :]).min() >= 1.25


def test_the_origin_may_be_turned():
    grid_map = grid("..", origin=(0, 0, math.pi / 2))
    assert np.allclose(grid_map.frame.to_metres((1, 0)), (-0.5, 1.5))
    assert np.allclose(run(grid_map, (-0.5, 0.5), (-0.5, 1.5), **POINT).poses[:, 2], math.pi / 2)


@pytest.mark.parametrize("point", [(-0.1, 0.5), (2.0, 0.5), (0.5, -1e-6), (1e200, 0)])
def test_points_off_the_map(point):
    with pytest.raises(bp.GoalOutsideMap):
        run(grid("..", ".."), (0.5, 0.5), point, **POINT)
    with pytest.raises(bp.StartOutsideMap):
        run(grid("..", ".."), point, (0.5, 0.5), **POINT)


@pytest.mark.parametrize("point", [(math.nan, 0), (0, 0, math.inf), (1,), None, "ab"])
def test_points_that_are_no_points(point):
    with pytest.raises(bp.InvalidInput, match="start"):
        run(grid(".."), point, (0.5, 0.5))


@pytest.mark.parametrize("algorithm", EVERY)
def test_start_and_goal_in_one_cell(algorithm):
    settings = {"algorithm": algorithm, "tool_width": 1, **POINT}
    assert len(run(grid("."), (0.5, 0.5), (0.5, 0.5), **settings).poses) >= 1
    assert_valid(
        run(grid("."), (0.2, 0.2), (0.7, 0.4), **settings), grid("."), (0.2, 0.2), (0.7, 0.4)
    )


def test_the_same_waypoint_twice():
    planner = Planner(grid("..."), Settings(**POINT))
    plan = planner.plan_through((0.5, 0.5), [(2.5, 0.5), (2.5, 0.5), (1.5, 0.5)])
    assert plan.poses[:, 0].tolist() == [0.5, 1.5, 2.5, 1.5]
    with pytest.raises(bp.NoViapointsGiven):
        planner.plan_through((0.5, 0.5), [])


def test_the_last_pose_is_the_goal_with_its_heading():
    plan = run(grid("..", ".."), (0.5, 0.5), (1.9, 0.1, math.pi / 2), **POINT)
    assert plan.poses[-1].tolist() == [1.9, 0.1, math.pi / 2]


@pytest.mark.parametrize("algorithm", EVERY)
def test_no_squeezing_between_two_corners(algorithm):
    with pytest.raises(bp.NoValidPath):
        run(
            grid(".#", "#."),
            (0.5, 0.5),
            (1.5, 1.5),
            algorithm=algorithm,
            connectivity="eight",
            **POINT,
        )


@pytest.mark.parametrize("algorithm", EVERY)
def test_a_serpentine_of_100_000_cells(algorithm):
    cells = np.zeros((399, 500))
    cells[1::2] = 100
    cells[1::4, -1] = cells[3::4, 0] = 0
    plan = run(
        GridMap(cells, 1), (0.5, 0.5), (0.5, 398.5), algorithm=algorithm, tool_width=1, **POINT
    )
    assert plan.poses[-1, :2].tolist() == [0.5, 398.5]
    assert plan.length > 99_000


@pytest.mark.parametrize("algorithm", [name for name in EVERY if name != "jps"])
def test_a_coarse_graph_does_not_jump_a_thin_wall(algorithm):
    coarse = {"algorithm": algorithm, "cell_size_x": 1, "cell_size_y": 0.5, **POINT}
    with pytest.raises(bp.NoValidPath):
        run(rooms(4, 2, (1.95, 0, 2, 2)), (0.5, 0.5), (3.5, 0.5), **coarse)
    ajar = rooms(4, 2, (1.7, 0, 1.75, 1.9))
    assert_valid(run(ajar, (0.5, 0.5), (3.5, 0.5), **coarse), ajar, (0.5, 0.5), (3.5, 0.5))


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_room_behind_a_narrow_door_is_covered(algorithm):
    grid_map = rooms(8, 4, (3.9, 0, 4, 1.1), (3.9, 1.45, 4, 4))
    plan = run(grid_map, (1, 1), None, algorithm=algorithm, tool_width=1, **SMALL)
    assert_valid(plan, grid_map, (1, 1))
    assert share_swept(plan, points_in(4.3, 0.3, 7.7, 3.7)) > 0.98


def test_float32_resolution_gives_six_cells_to_a_tool_of_30_cm():
    grid_map = GridMap(np.zeros((6, 60)), float(np.float32(0.05)))
    planner = Planner(grid_map, Settings(algorithm="branch_queue", **POINT))
    assert planner.cover((0.125, 0.125), trace=True).tree.node_size == pytest.approx(0.3)


def test_thresholds_and_unknown_cells():
    for value in (70, 95, -1):
        with pytest.raises(bp.NoValidPath):
            run(GridMap([[0, value, 0]], 1), (0.5, 0.5), (2.5, 0.5))
    assert run(GridMap([[0, 64, 0]], 1), (0.5, 0.5), (2.5, 0.5)).length == 2
    assert run(GridMap([[0, 70, 0]], 1), (0.5, 0.5), (2.5, 0.5), occupied_threshold=71).length == 2
    assert run(GridMap([[0, -1, 0]], 1), (0.5, 0.5), (2.5, 0.5), allow_unknown=True).length == 2


def test_a_costmap_has_the_radius_in_it_already():
    costmap = GridMap([[100] * 5, [99] * 5, [98] * 5, [99] * 5, [100] * 5], 1)
    settings = {"map_type": "costmap", "robot_radius": 1.4, "safety_margin": 0}
    assert run(costmap, (0.5, 2.5), (4.5, 2.5), **settings).length == 4
    assert run(costmap, (2.5, 1.5), (4.5, 2.5), **settings).poses[1, :2].tolist() == [2.5, 2.5]
    with pytest.raises(bp.StartOccupied):
        run(costmap, (2.5, 0.5), (4.5, 2.5), **settings)


def test_a_goal_is_moved_only_within_the_tolerance():
    grid_map = rooms(4, 2, (3, 0, 4, 2))
    assert run(grid_map, (1, 1), (2.9, 1.025)).poses[-1, :2] == pytest.approx((2.725, 1.025))
    with pytest.raises(bp.GoalOccupied):
        run(grid_map, (1, 1), (3.2, 1))
    with pytest.raises(bp.StartOccupied):
        run(grid_map, (3.2, 1), (1, 1))


def test_a_goal_is_not_moved_through_a_wall():
    with pytest.raises(bp.GoalOccupied):
        run(rooms(2.2, 2, (2, 0, 2.05, 2)), (1, 1), (2.1, 1), goal_tolerance=1)


def test_spacing_changes_neither_length_nor_corners():
    grid_map = rooms(5, 5, (2, 0, 3, 4))
    plans = [
        run(grid_map, (1, 1), (4, 1), algorithm="astar", pose_spacing=gap) for gap in (0.01, 0, 50)
    ]
    assert [plan.length for plan in plans] == pytest.approx([plans[0].length] * 3)
    assert {tuple(pose) for pose in plans[2].poses} <= {tuple(pose) for pose in plans[0].poses}


def test_smoothing_straightens():
    plan = run(rooms(5, 5), (1, 1), (4, 3), smooth=True)
    assert plan.length == pytest.approx(math.hypot(3, 2), abs=0.03)
    assert plan.metrics.turns == 0


def test_metrics_of_a_known_path():
    metrics = run(grid("...", "##.", "##."), (0.5, 0.5), (2.5, 2.5)).metrics
    assert (metrics.length, metrics.turns, metrics.nodes_expanded) == (4, 1, 5)
    # Starting and stopping take 0.6 s, and turning while it brakes saves 0.4 s.
    assert metrics.estimated_time == pytest.approx(4 / 0.3 + math.pi / 2 / 0.52 + 0.2, abs=0.05)
    assert "coverage" not in metrics.as_dict()


def test_a_plan_is_checked_against_another_map():
    plan = run(rooms(5, 3), (0.1, 1), (4, 1))
    assert not Planner(rooms(9, 9, (2, 2, 3, 3))).blocks(plan)
    assert Planner(rooms(5, 3, (2, 1.2, 2.05, 1.25))).blocks(plan)
    assert Planner(rooms(3, 3)).blocks(plan)


def test_the_wrong_kind_of_algorithm_lists_the_choices():
    with pytest.raises(bp.InvalidPlanner, match="bfs, dfs, dfs_recursive"):
        Planner(grid("."), Settings(algorithm="sweep")).plan((0.5, 0.5), (0.5, 0.5))
    with pytest.raises(bp.InvalidPlanner, match="branch_queue, branch_stack, sweep"):
        Planner(grid(".")).cover((0.5, 0.5))


@pytest.mark.parametrize(
    "bad",
    [
        {"algorithm": "x"},
        {"robot_radius": -1},
        {"tool_width": math.nan},
        {"smooth": 1},
        {"wall_cost": True},
        {"connectivity": 4},
        {"occupied_threshold": 1.5},
        {"overlap": 0.3},
        {"sweep_angle": "north"},
    ],
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(bp.InvalidSetting, match=next(iter(bad))):
        Settings(**bad)


@pytest.mark.parametrize(
    ("cells", "resolution", "cause"),
    [
        ([[0]], 0, "resolution"),
        ([[0]], -1, "resolution"),
        ([[0]], math.nan, "resolution"),
        (np.zeros((0, 3)), 1, "empty"),
        ([[200]], 1, "values"),
        ([[math.nan]], 1, "values"),
        ([[0.7]], 1, "fractions"),
        ([0, 0], 1, "rows"),
        (np.broadcast_to(0, (20_000, 20_000)), 1, "limit"),
    ],
)
def test_bad_maps_are_refused_with_the_cause(cells, resolution, cause):
    with pytest.raises(bp.InvalidMap, match=cause):
        GridMap(cells, resolution)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pose_spacing": 1e-9}, "poses"),
        ({"robot_radius": 50}, "limit"),
        ({"algorithm": "sweep", "tool_width": 0.001}, "too narrow"),
        ({"algorithm": "sweep", "tool_width": 900}, "limit"),
        ({"algorithm": "sweep", "overlap": 0.29999}, "too narrow"),
    ],
)
def test_requests_past_the_limits(settings, cause):
    with pytest.raises(bp.InvalidSetting, match=cause):
        run(rooms(5, 5), (1, 1), (4, 4), **settings)


def plug_in_from_the_docs(name, folder):
    page = (ROOT / "docs" / "architecture.md").read_text()
    file = folder / f"{name}.py"
    file.write_text(re.search(rf"```python\n(# {name}\.py.*?)```", page, re.S).group(1))
    return page, file


def test_an_algorithm_is_added_from_outside_as_the_docs_say(tmp_path):
    page, _ = plug_in_from_the_docs("greedy", tmp_path)
    group, line = re.search(r'entry-points\."(.*)"\]\n(.*)', page).groups()
    installed = tmp_path / "greedy-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: greedy\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\n{line.replace(chr(34), '')}\n")
    command = [
        sys.executable,
        "-m",
        "bfsdfs_planner",
        "compare",
        "house",
        "--image",
        tmp_path / "a.png",
    ]
    path = os.pathsep.join([str(tmp_path), *sys.path])
    table = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path}, text=True)
    assert re.search(r"^greedy +1\d\.\d\d m", table, re.M)


def test_the_coverage_plug_in_of_the_docs_covers_a_floor(tmp_path, monkeypatch):
    _, file = plug_in_from_the_docs("mower", tmp_path)
    monkeypatch.setattr(registry, "_ALGORITHMS", dict(registry._ALGORITHMS))
    bp.register(runpy.run_path(str(file))["MOWER"])
    grid_map = rooms(6, 4, (2, 1, 3, 2))
    plan = Planner(grid_map, Settings(algorithm="mower")).cover((1, 1), (5, 3))
    assert_valid(plan, grid_map, (1, 1), (5, 3))
    assert share_of_reach(plan, grid_map, (1, 1)) > 0.91
