"""The parts from which exploring chooses a place."""

from itertools import pairwise, permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from trials import walled

from bfsdfs_planner import GridMap, Planner, Settings, load_map
from bfsdfs_planner.exploration.choice import shortest_order
from bfsdfs_planner.exploration.explorer import Explorer
from bfsdfs_planner.exploration.known_space import KnownSpace, is_initial_slam_map
from bfsdfs_planner.exploration.searched import Searched
from bfsdfs_planner.sim.building import Building


def space_of(grid_map, pose):
    return KnownSpace(Planner(grid_map).cspace, pose)


def test_the_tour_is_all_but_the_shortest():
    ratios = []
    for seed in range(20):
        points = np.random.default_rng(seed).random((7, 2))
        lengths = cdist(points, points)

        def length(order, lengths=lengths):
            return sum(lengths[leg] for leg in pairwise([6, *order]))

        order = shortest_order(lengths[6, :6], lengths[:6, :6])
        assert sorted(order) == list(range(6))
        ratios.append(length(order) / min(map(length, permutations(range(6)))))
    assert np.mean(ratios) < 1.02


def test_distances_go_round_walls():
    house, start, goal = load_map("house"), (1.5, 0.8), (8.0, 7.8)
    space = space_of(house, start)
    place = np.rint(space.frame.to_cells([goal])).astype(int)
    shortest = Planner(house, Settings(algorithm="astar")).plan(start, goal).length
    assert space.distances(space.start, place)[0] == pytest.approx(shortest, rel=0.1)


def test_a_detector_does_not_see_through_a_wall():
    space = space_of(walled(4, 2, (2, 0, 2.05, 2)), (1.5, 1))
    searched = Searched(3.0)
    searched.update(space, (1.5, 1))
    assert searched.area(space, space.free) == pytest.approx(4, abs=0.02)


def test_a_frontier_that_two_looks_have_not_shown_is_given_up():
    cells = walled(4, 2).cells.copy()
    cells[2:-2, 60:] = -1
    space = space_of(GridMap(cells, 0.05), (1, 1))
    explorer, looks = Explorer(Settings().robot, []), 0
    while goal := explorer.next_goal(space, (1, 1, 0), 3.5):
        explorer.note_look(goal)
        looks += 1
        assert looks < 10
    assert looks >= 2


def test_pinholes_in_a_wall_are_no_frontier():
    cells = walled(4, 2).cells.copy()
    cells[0], cells[1, 10:70:7] = -1, -1
    assert not space_of(GridMap(cells, 0.05), (1, 1)).frontier.any()


def test_only_a_small_patch_with_few_walls_is_a_young_map():
    patch = GridMap(np.pad(np.zeros((20, 20)), 5, constant_values=-1), 0.05)
    lawn = GridMap(np.pad(np.zeros((100, 100)), 5, constant_values=-1), 0.05)
    assert [is_initial_slam_map(each) for each in (patch, lawn, walled(1, 1))] == [
        True,
        False,
        False,
    ]


def test_a_cell_at_the_edge_of_a_shadow_is_not_searched():
    eye, grid_map = (0.52, 0.33), walled(4, 2, (1.5, 0.8, 1.7, 1.0), (2.5, 0, 2.55, 0.5))
    space, searched = space_of(grid_map, eye), Searched(3.0)
    searched.update(space, eye)
    points = np.random.default_rng(0).uniform((0, 0), (4, 2), (20_000, 2))
    points = points[searched.holds(points)]
    gaps = np.hypot(*(points - eye).T)
    building = Building(grid_map, np.empty((0, 2, 2)), 0.2)
    free_runs = building.ranges(eye, (points - eye) / gaps[:, None], 3.0)
    assert len(points) > 10_000
    assert (np.minimum(free_runs, 3.0) >= gaps).all()
