"""The branching walks on real floors: they reach the edges, and stay the tutorial's walks."""

import numpy as np
import pytest
from checks import SMALL, along, assert_valid, cluttered, rooms, run, share_of_reach, two_points
from scipy.spatial import cKDTree

from bfsdfs_planner import GridMap, Planner, Settings, load_scene

pytestmark = pytest.mark.parametrize("algorithm", ["branch_queue", "branch_stack"])


def primary_points(plan):
    return along(plan.poses, 0.002, plan.primary)


def seconds_per_area(plan):
    return plan.metrics.estimated_time / (plan.metrics.coverage * plan.metrics.reachable_area)


@pytest.mark.parametrize("branch_search", ["bfs", "dfs"])
def test_the_edge_pass_keeps_the_primary_path_and_adds_little_time(algorithm, branch_search):
    house = load_scene("house")
    settings = {"algorithm": algorithm, "branch_search": branch_search}
    plan, plain = (
        run(house.grid_map, house.start, house.goal, edge_pass=edge_pass, **settings)
        for edge_pass in (True, False)
    )
    assert_valid(plan, house.grid_map, house.start, house.goal)
    assert share_of_reach(plain, house.grid_map, house.start) < 0.97
    assert share_of_reach(plan, house.grid_map, house.start) >= 0.99
    assert seconds_per_area(plan) <= 1.15 * seconds_per_area(plain)
    for one, other in ((plan, plain), (plain, plan)):
        assert cKDTree(primary_points(one)).query(primary_points(other))[0].max() < 0.002


def test_the_nodes_of_the_open_floor_are_visited_in_the_tutorials_order(algorithm):
    plan, plain = (
        run(rooms(5, 4), (1, 1), None, algorithm=algorithm, edge_pass=edge_pass, pose_spacing=100)
        for edge_pass in (True, False)
    )
    corners = plain.poses[1:, :2]
    corners = corners[((corners > 0.8) & (corners < (4.2, 3.2))).all(axis=1)]
    assert len(corners) > 5
    track = along(plan.poses, 0.005)[1:]
    for corner in corners:
        passes = np.flatnonzero(np.hypot(*(track - corner).T) < 0.005)
        assert len(passes), f"{corner} is not visited after the corner before it"
        track = track[passes[0] :]


@pytest.mark.parametrize(("radius", "tool_width"), [(0.1, 0.5), (0.3, 0.18), (0.22, 0.3)])
def test_a_slanted_room_with_ragged_walls_is_covered(algorithm, radius, tool_width):
    y, x = np.indices((130, 130)) - 65
    turned = (x + 1j * y) * np.exp(0.5j) + np.random.default_rng(1).normal(0, 1, x.shape) * (1 + 1j)
    grid_map = GridMap(((np.abs(turned.real) > 50) | (np.abs(turned.imag) > 35)) * 100)
    settings = {"robot_radius": radius, "safety_margin": 0, "tool_width": tool_width}
    plan = run(grid_map, (3.2, 3.2), None, algorithm=algorithm, **settings)
    assert_valid(plan, grid_map, (3.2, 3.2))
    assert share_of_reach(plan, grid_map, (3.2, 3.2)) >= 0.99


@pytest.mark.parametrize("overlap", [0.03, 0.1])
def test_with_overlap_a_narrower_tool_would_cover_the_floor_too(algorithm, overlap):
    plan = run(rooms(5, 4), (1, 1), None, algorithm=algorithm, overlap=overlap)
    floor = np.random.default_rng(0).uniform((0.3, 0.3), (4.7, 3.7), (5000, 2))
    gaps = cKDTree(along(plan.poses, 0.01, plan.working)).query(floor)[0]
    assert (gaps <= (0.3 - overlap) / 2 + 1e-3).mean() >= 0.99


def test_nodes_that_are_wider_than_the_tool_are_only_visited(algorithm):
    coarse = {"algorithm": algorithm, "cell_size_x": 1, "cell_size_y": 1}
    plan, plain = (run(rooms(5, 4), (1, 1), None, edge_pass=on, **coarse) for on in (True, False))
    assert np.array_equal(plan.poses, plain.poses)
    assert plan.metrics.coverage < 0.5


def test_a_target_that_only_the_edge_pass_reaches_cuts_the_walk_short(algorithm):
    grid_map = cluttered(1)
    start, _ = two_points(grid_map, Settings(**SMALL), 1)
    planner = Planner(grid_map, Settings(algorithm=algorithm, **SMALL))
    plain = planner.with_settings(Settings(algorithm=algorithm, edge_pass=False, **SMALL))
    whole = planner.cover(start)
    rows, columns = np.nonzero(whole.covered.cells == 100)
    places = grid_map.frame.to_metres(np.column_stack([columns, rows]))
    target = places[cKDTree(along(plain.cover(start).poses, 0.01)).query(places)[0].argmax()]
    cut = planner.cover(start, target=target)
    assert not plain.cover(start, target=target).metrics.target_found
    assert cut.metrics.target_found
    assert cut.length < whole.length
    assert cKDTree(along(whole.poses, 0.005)).query(cut.poses[:, :2])[0].max() < 0.005
