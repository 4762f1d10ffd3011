"""The searches in plain Python, and their compiled twins, on seeded random grids."""

import runpy
from itertools import pairwise

import numpy as np
import pytest
from checks import POINT, ROOT, cluttered, two_points

from bfsdfs_planner import (
    Algorithm,
    Cancel,
    GridMap,
    NoValidPath,
    Planner,
    Query,
    Settings,
    load_scene,
)
from bfsdfs_planner.cspace.graph import CellGraph, TileGraph
from bfsdfs_planner.support import registry

NAMES = ["bfs", "dfs", "dfs_recursive", "dijkstra", "astar"]


def both(name, graph, start, goal):
    """The path, or None, and the query: in Python, then compiled."""
    twins = registry.find_algorithm(name).run
    for search in (twins.in_python, lambda query, *ends: query.search(twins.compiled, *ends)):
        query = Query(graph, Cancel(), trace=True)
        try:
            yield list(search(query, start, goal)), query
        except NoValidPath:
            yield None, query


def random_ends(graph, chance):
    rows, columns = chance.choice(np.argwhere(graph.cspace.traversable), 2).T.tolist()
    return map(graph.node_at, zip(columns, rows, strict=True))


@pytest.mark.parametrize("moves", [4, 8])
@pytest.mark.parametrize("name", NAMES)
def test_the_kernel_gives_the_same_path_order_and_frontier(name, moves):
    outcomes = set()
    for seed in range(40):
        chance = np.random.default_rng(seed)
        cells = (chance.random(chance.integers(3, 45, 2)) < chance.uniform(0, 0.45)) * 100
        graph = CellGraph(Planner(GridMap(cells, 1), Settings(**POINT)).cspace, moves, None)
        (path, plain), (same_path, compiled) = both(name, graph, *random_ends(graph, chance))
        assert path == same_path
        assert (plain.order, plain.parents) == (compiled.order, compiled.parents)
        assert list(plain.frontier.items()) == list(compiled.frontier.items())
        outcomes.add(path is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["dijkstra", "astar"])
def test_with_weights_and_tiles_the_kernel_gives_the_same_cost(name, seed):
    grid_map = cluttered(seed)
    cspace = Planner(grid_map).cspace
    ends = np.rint(cspace.frame.to_cells(two_points(grid_map, Settings(), seed))).astype(int)
    for graph in (CellGraph(cspace, 8, 3.0), TileGraph(cspace, 3, 2, 8, 3.0)):
        plain, compiled = (
            sum(query.cost(a, b) for a, b in pairwise(path))
            for path, query in both(name, graph, *map(graph.node_at, ends))
        )
        assert plain == compiled > 0


@pytest.mark.parametrize("name", NAMES)
def test_python_serves_a_traced_search_on_a_small_grid(name, monkeypatch):
    scene = load_scene("tutorial_bfs")
    planner = Planner(scene.grid_map, Settings(algorithm=name))
    compiled = planner.plan(scene.start, scene.goal)
    monkeypatch.delattr(Query, "search")
    assert np.array_equal(planner.plan(scene.start, scene.goal, trace=True).poses, compiled.poses)


@pytest.mark.parametrize("name", ["bfs", "dfs", "dijkstra", "astar"])
def test_a_copy_of_the_file_works_as_a_plug_in(name, tmp_path, monkeypatch):
    copy = tmp_path / "mine.py"
    copy.write_text((ROOT / "bfsdfs_planner" / "search" / f"{name}.py").read_text())
    mine = Algorithm("mine", "search", runpy.run_path(str(copy))[name], "")
    monkeypatch.setitem(registry._ALGORITHMS, "mine", mine)
    room = load_scene("room")
    ours, theirs = (
        Planner(room.grid_map, Settings(each, connectivity="eight")).plan(room.start, room.goal)
        for each in (name, "mine")
    )
    assert np.array_equal(ours.poses, theirs.poses)
