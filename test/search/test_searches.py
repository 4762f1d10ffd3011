"""The compiled searches against SciPy and plain Python, on seeded random grids."""

import math
import threading
from collections import deque
from itertools import pairwise

import numpy as np
import pytest
from checks import POINT, SEARCHES, SHARED, cells_of, needs_shared, room_along, rooms, run
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from bfsdfs_planner import (
    Cancel,
    Cancelled,
    GridMap,
    InvalidSetting,
    NoValidPath,
    Planner,
    Settings,
    load_map,
)
from bfsdfs_planner._kernels import Method, Searcher, clearance_field

MOVES = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)]
CONNECTIVITY = {4: "four", 8: "eight"}


def random_case(seed, size=25):
    chance = np.random.default_rng(seed)
    free = chance.random(chance.integers(2, size, 2)) > chance.uniform(0, 0.4)
    free[0, 0] = free[-1, -1] = True
    cells = [(x, y) for y, x in np.argwhere(free).tolist()]
    return free, [[cells[i] for i in chance.integers(len(cells), size=2)] for _ in range(6)]


def neighbours(free, cell, moves):
    def is_free(x, y):
        return 0 <= x < free.shape[1] and 0 <= y < free.shape[0] and free[y, x]

    x, y = cell
    return [
        (x + dx, y + dy)
        for dx, dy in MOVES[:moves]
        if is_free(x + dx, y + dy) and is_free(x + dx, y) and is_free(x, y + dy)
    ]


def plain_search(free, start, goal, moves, algorithm):
    parents, order = {start: None}, []

    def descend(cell):
        order.append(cell)
        for near in neighbours(free, cell, moves):
            if goal not in order and near not in parents:
                parents[near] = cell
                descend(near)

    if algorithm == "dfs_recursive":
        descend(start)
    waiting = deque([] if order else [start])
    while waiting and goal not in order:
        order.append(waiting.popleft() if algorithm == "bfs" else waiting.pop())
        for near in neighbours(free, order[-1], moves):
            if near not in parents:
                parents[near] = order[-1]
                waiting.append(near)
    path = [goal] if goal in parents else []
    while path and parents[path[-1]]:
        path.append(parents[path[-1]])
    return path[::-1], order


def scipy_costs(free, weights, start, moves):
    index = np.arange(free.size).reshape(free.shape)
    links = [
        (math.dist((x, y), near) * weights[near[::-1]], index[y, x], index[near[::-1]])
        for y, x in np.argwhere(free)
        for near in neighbours(free, (x, y), moves)
    ]
    cost, a, b = np.array(links).reshape(-1, 3).T
    graph = sparse.csr_matrix((cost, (a.astype(int), b.astype(int))), shape=(free.size,) * 2)
    return csgraph.dijkstra(graph, indices=index[start[::-1]]).reshape(free.shape)


def walk_of(plan):
    """The cells that a path of whole moves steps through."""
    turns = np.flatnonzero(np.abs(np.diff(plan.poses[:, 2])) > 1e-6) + 1
    corners = np.floor(plan.poses[[0, *turns, -1], :2]).astype(int)
    walk = [tuple(corners[0])]
    for corner in corners[1:]:
        while walk[-1] != tuple(corner):
            walk.append(tuple(walk[-1] + np.sign(corner - walk[-1])))
    return walk


@pytest.mark.parametrize("moves", [4, 8])
@pytest.mark.parametrize("algorithm", ["bfs", "dfs", "dfs_recursive"])
def test_order_and_path_match_plain_python(algorithm, moves):
    for seed in range(15):
        free, queries = random_case(seed)
        settings = Settings(algorithm=algorithm, connectivity=CONNECTIVITY[moves], **POINT)
        planner = Planner(GridMap(~free * 100, 1), settings)
        for start, goal in queries:
            path, order = plain_search(free, start, goal, moves, algorithm)
            if not path:
                with pytest.raises(NoValidPath):
                    planner.plan(np.add(start, 0.5), np.add(goal, 0.5))
                continue
            plan = planner.plan(np.add(start, 0.5), np.add(goal, 0.5), trace=True)
            assert walk_of(plan) == path
            assert [tuple(point) for point in plan.tree.points - 0.5] == order
            assert plan.metrics.nodes_expanded == len(order)


@pytest.mark.parametrize(
    ("algorithm", "moves", "wall_cost"),
    [
        (name, moves, cost)
        for name in ("dijkstra", "astar")
        for moves in (4, 8)
        for cost in (0, 0.03, 4, 100)
    ]
    + [("jps", 8, 0)],
)
def test_cost_matches_scipy(algorithm, moves, wall_cost):
    for seed in range(8 if wall_cost else 25):
        free, queries = random_case(seed, 40)
        values = np.where(free, np.random.default_rng(seed).integers(0, 99, free.shape), 100)
        settings = Settings(
            algorithm=algorithm,
            connectivity=CONNECTIVITY[moves],
            wall_cost=wall_cost,
            map_type="costmap",
            **POINT,
        )
        planner = Planner(GridMap(values, 1), settings)
        assert (planner.cspace.penalty[1:-1, 1:-1] >= values).all()
        weights = 1 + wall_cost * planner.cspace.penalty[1:-1, 1:-1].astype(float) / 100
        start = queries[0][0]
        best = scipy_costs(free, weights, start, moves)
        for _, goal in queries:
            if np.isfinite(best[goal[::-1]]):
                walk = walk_of(planner.plan(np.add(start, 0.5), np.add(goal, 0.5)))
                steps = list(pairwise(walk))
                assert all(b in neighbours(free, a, moves) for a, b in steps)
                cost = sum(math.dist(a, b) * weights[b[::-1]] for a, b in steps)
                assert cost == pytest.approx(best[goal[::-1]], rel=1e-5)


@needs_shared
@pytest.mark.parametrize("algorithm", ["dijkstra", "astar", "jps"])
def test_a_sample_of_the_moving_ai_queries_is_optimal(algorithm):
    for scenario in sorted((SHARED / "movingai").glob("*.scen")):
        grid_map = load_map(scenario.with_suffix(""))
        planner, top = Planner(grid_map, Settings(algorithm=algorithm)), len(grid_map.cells) - 0.5
        queries = np.loadtxt(scenario, skiprows=1, usecols=range(4, 9))
        for x, y, u, v, length in queries[:: len(queries) // 12]:
            assert planner.plan((x + 0.5, top - y), (u + 0.5, top - v)).length == pytest.approx(
                length, rel=1e-5
            )


@pytest.mark.parametrize("seed", range(8))
def test_clearance_matches_scipy(seed):
    chance = np.random.default_rng(seed)
    free, cap = np.pad(chance.random((50, 70)) > 0.004 * seed, 1), int(chance.integers(1, 30))
    halves = np.zeros(2 * np.array(free.shape) + 1, dtype=bool)
    halves[1::2, 1::2] = ~free
    exact = ndimage.distance_transform_edt(~ndimage.binary_dilation(halves, np.ones((3, 3))))[
        1::2, 1::2
    ]
    assert np.array_equal(clearance_field(free, cap), np.rint(np.minimum(exact, 2 * cap - 1) ** 2))


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("algorithm", ["dijkstra", "astar"])
def test_wall_cost_keeps_to_the_middle(algorithm, smooth):
    corridor = rooms(8, 1.55)
    plan = run(corridor, (0.5, 0.35), (7.5, 0.35), algorithm=algorithm, wall_cost=3, smooth=smooth)
    middle = plan.poses[np.abs(plan.poses[:, 0] - 4) < 1]
    assert np.abs(middle[:, 1] - 0.775).max() < 0.06
    assert room_along(corridor, middle).min() > 0.7


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"connectivity": "four"}, "eight moves"),
        ({"wall_cost": 1}, "uniform"),
        ({"cell_size_x": 0.2}, "uniform"),
    ],
)
def test_jps_says_what_it_cannot_do(settings, cause):
    with pytest.raises(InvalidSetting, match=cause):
        run(rooms(2, 2), (1, 1), (1.5, 1.5), algorithm="jps", **settings)


@pytest.mark.parametrize("method", list(Method))
def test_a_cancelled_kernel_stops_early(method):
    traversable, cancel = np.pad(np.ones((1, 30_000), dtype=bool), 1), Cancel()
    cancel.set()
    path, expanded, _ = Searcher.on_grid(traversable, 4).search(
        method, 30_003, 60_002, cancel, False
    )
    assert (len(path), expanded) == (0, 4096)


@pytest.mark.parametrize("algorithm", SEARCHES)
def test_a_cancelled_search_leaves_the_planner_usable(algorithm):
    planner, cancel = Planner(rooms(9, 9), Settings(algorithm=algorithm)), Cancel()
    before = planner.plan((1, 1), (8, 8))
    cancel.set()
    with pytest.raises(Cancelled):
        planner.plan((1, 1), (8, 8), cancel=cancel)
    assert np.array_equal(planner.plan((1, 1), (8, 8)).poses, before.poses)


def test_threads_can_share_a_planner():
    planner, paths = Planner(rooms(15, 15, (5, 0, 6, 12)), Settings()), []
    threads = [
        threading.Thread(target=lambda: paths.append(cells_of(planner.plan((1, 1), (14, 1)))))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert paths == [cells_of(planner.plan((1, 1), (14, 1)))] * 8
