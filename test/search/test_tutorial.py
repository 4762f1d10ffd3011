"""The tutorials' expected answers, and their exercises."""

import re

import numpy as np
import pytest
from checks import POINT, ROOT, cells_of, grid, run

from bfsdfs_planner import GridMap, Planner, Settings, load_scene

WALKS = ["branch_queue", "branch_stack"]


@pytest.mark.parametrize(
    ("name", "algorithm", "cells"),
    [
        ("tutorial_bfs", "bfs", "2,0 1,0 0,0 0,1 0,2 0,3 0,4 0,5 0,6 1,6 2,6 3,6 4,6 5,6 6,6"),
        ("tutorial_bfs", "dfs",
         "2,0 1,0 0,0 0,1 0,2 1,2 2,2 3,2 4,2 5,2 6,2 6,3 6,4 5,4 4,4 4,5 4,6 5,6 6,6"),
        ("tutorial_dfs", "bfs", "2,0 1,0 0,0 0,1 0,2 0,3 0,4 0,5 1,5 1,6 2,6 3,6 4,6 5,6 6,6"),
        ("tutorial_dfs", "dfs", "2,0 1,0 0,0 0,1 0,2 1,2 2,2 3,2 4,2 5,2 6,2 6,3 6,4 6,5 6,6"),
    ],
)  # fmt: skip
def test_search_gives_the_tutorial_path(name, algorithm, cells):
    scene = load_scene(name)
    assert cells_of(run(scene.grid_map, scene.start, scene.goal, algorithm=algorithm)) == cells


@pytest.mark.parametrize(
    ("algorithm", "inside", "has_goal", "whole", "until_fire"),
    [
        ("branch_queue", "bfs", True, 102, 28),
        ("branch_queue", "dfs", True, 102, 36),
        ("branch_stack", "bfs", True, 86, 30),
        ("branch_stack", "bfs", False, 84, 30),
    ],
)
def test_branching_gives_the_tutorial_walk(algorithm, inside, has_goal, whole, until_fire):
    scene = load_scene("fire")
    planner = Planner(scene.grid_map, Settings(algorithm=algorithm, branch_search=inside))
    goal = scene.goal if has_goal else None
    walk, cut = (
        planner.cover(scene.start, goal),
        planner.cover(scene.start, goal, target=scene.target),
    )
    assert (len(walk.poses) - 1, len(cut.poses) - 1) == (whole, until_fire)
    assert len(set(cells_of(walk).split())) == 59
    assert cells_of(walk).endswith("8,2" if has_goal else "0,2")
    assert cells_of(walk).startswith(cells_of(cut))
    assert cut.metrics.target_found


def test_a_target_behind_a_wall_is_not_found():
    planner = Planner(grid("..#."), Settings(algorithm="branch_queue", sensing_range=5))
    plan = planner.cover((0.5, 0.5), target=(3.5, 0.5))
    assert (plan.metrics.target_found, plan.length) == (False, 1)


def test_a_target_in_range_is_found_from_afar():
    planner = Planner(grid("......"), Settings(algorithm="branch_queue", sensing_range=2))
    assert planner.cover((0.5, 0.5), target=(5.5, 0.5)).length == 3


@pytest.mark.parametrize("seed", range(10))
def test_branch_queue_drives_each_branch_out_and_back(seed):
    cells = (np.random.default_rng(seed).random((12, 12)) < 0.25) * 100
    cells[0, 0] = 0
    plan = run(GridMap(cells, 1), (0.5, 0.5), None, algorithm="branch_queue", **POINT)
    nodes = len(set(cells_of(plan).split()))
    assert len(plan.poses) - 1 == 2 * (nodes - 1) - plan.primary.sum()
    assert plan.working.sum() == nodes - 1
    assert plan.metrics.coverage == 1


@pytest.mark.parametrize("algorithm", WALKS)
@pytest.mark.parametrize("name", ["tutorial_bfs", "tutorial_dfs", "fire"])
@pytest.mark.parametrize("settings", [{}, {"tool_width": 1}, {"tool_width": 1.2}, {"overlap": 0.1}])
def test_visiting_every_cell_covers_all_of_a_text_grid(algorithm, name, settings):
    scene = load_scene(name)
    plan = run(scene.grid_map, scene.start, scene.goal, algorithm=algorithm, **settings)
    plain = run(scene.grid_map, scene.start, scene.goal, algorithm=algorithm, edge_pass=False)
    is_free, figures = scene.grid_map.cells == 0, plan.metrics
    assert np.array_equal(plan.poses, plain.poses)
    assert len(set(cells_of(plan).split())) == is_free.sum() == figures.reachable_area
    assert (figures.coverage, figures.floor_coverage) == (1, 1)
    assert (figures.missed_area, figures.unreachable_area, figures.left_out) == (0, 0, ())
    assert np.array_equal(plan.covered.cells == 100, is_free)
    assert not plan.uncovered.cells.any()


def test_only_the_visited_cells_of_a_text_grid_count():
    planner = Planner(grid("....#..", "....#.."), Settings(algorithm="branch_queue"))
    plan = planner.cover((0.5, 0.5), target=(2.5, 1.5))
    visited = len(set(cells_of(plan).split()))
    assert 1 < visited < 8
    assert plan.metrics.coverage == pytest.approx(visited / 8)
    assert plan.metrics.floor_coverage == pytest.approx(visited / 12)
    assert plan.metrics.unreachable_area == 4


@pytest.mark.parametrize("algorithm", WALKS)
def test_a_walk_visits_each_cell_of_a_zone_or_of_what_is_left(algorithm):
    planner = Planner(grid(*["." * 6] * 5), Settings(algorithm=algorithm))
    for zone in ([(0, 2), (6, 2), (6, 3), (0, 3)], [(3, 0), (4, 0), (4, 5), (3, 5)]):
        assert planner.cover((0.5, 0.5), zone=zone).metrics.floor_coverage == 1
    for row, column in np.ndindex(5, 6):
        done = GridMap(np.full((5, 6), 100), 1)
        done.cells[row, column] = 0
        assert planner.cover((0.5, 0.5), covered=done).metrics.missed_area == 0


def solution(number):
    scene = load_scene(ROOT / "docs" / "exercises" / f"solution{number}.txt")
    paths = [
        run(scene.grid_map, scene.start, scene.goal, algorithm=name) for name in ("bfs", "dfs")
    ]
    return scene, *paths


def test_exercise_1_an_odd_path():
    _, bfs, dfs = solution(1)
    assert dfs.length >= 4 * bfs.length


def test_exercise_2_the_same_path():
    scene, bfs, dfs = solution(2)
    assert scene.grid_map.cells.shape == (5, 5)
    assert (scene.grid_map.cells == 100).sum() == 4
    assert cells_of(bfs) == cells_of(dfs)


def test_exercise_3_one_node_parts_them():
    (before, *_), (scene, bfs, dfs) = solution(2), solution(3)
    assert (before.start, before.goal) == (scene.start, scene.goal)
    assert (before.grid_map.cells != scene.grid_map.cells).sum() == 1
    assert cells_of(bfs) != cells_of(dfs)


def test_the_search_tree_and_its_four_orders():
    planner = Planner(grid("...", "..."), Settings(**POINT))
    tree = planner.plan((0.5, 0.5), (2.5, 1.5), trace=True).tree
    assert (tree.points - 0.5).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]]
    assert tree.parents.tolist() == [-1, 0, 0, 1, 2, 3]
    assert (tree.frontier(1) - 0.5).tolist() == [[0, 1], [1, 0]]
    assert list(tree.level_order()) == [0, 1, 2, 3, 4, 5]
    assert list(tree.pre_order()) == [0, 1, 3, 5, 2, 4]
    assert list(tree.in_order()) == [5, 3, 1, 0, 4, 2]
    assert list(tree.post_order()) == [5, 3, 1, 4, 2, 0]


def test_the_frontier_holds_what_dfs_pushed_and_never_took():
    planner = Planner(grid("...", "..."), Settings(algorithm="dfs", **POINT))
    tree = planner.plan((0.5, 0.5), (2.5, 0.5), trace=True).tree
    assert (tree.frontier(len(tree.points)) - 0.5).tolist() == [[0, 1], [1, 1]]


def test_the_cheapest_searches_tie_in_the_tutorials_comparison():
    page = (ROOT / "docs" / "tutorial.md").read_text()
    ends = re.search(r"compare house --start (\S+) (\S+) --goal (\S+) (\S+)", page).groups()
    start, goal = np.array(ends, dtype=float).reshape(2, 2)
    house = load_scene("house").grid_map
    bfs, dijkstra, astar, jps = (
        run(house, start, goal, algorithm=name).metrics
        for name in ("bfs", "dijkstra", "astar", "jps")
    )
    assert [astar.length, jps.length] == pytest.approx([dijkstra.length] * 2)
    assert f"{dijkstra.length:.2f} m" in page
    assert f"{bfs.length:.2f} m" in page
    assert jps.nodes_expanded < astar.nodes_expanded < dijkstra.nodes_expanded / 2
