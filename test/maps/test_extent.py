"""Pictures fit the floor, whatever SLAM has left far from it."""

import numpy as np
import pytest

from bfsdfs_planner import GridMap, load_map
from bfsdfs_planner.maps.scene import cells_to_show
from bfsdfs_planner.render.backdrop import known_bounds

HOUSE = load_map("house").cells
PAD = 520  # cells


def bounds(cells, yaw=0.0):
    return np.concatenate(known_bounds(GridMap(cells, 0.05, (3, -2, yaw)), []))


def padded_house():
    return np.pad(HOUSE, PAD, constant_values=-1)


@pytest.mark.parametrize("yaw", [0, 0.7])
@pytest.mark.parametrize(
    ("place", "value"), [(np.s_[10, 10], 100), (np.s_[10, 10], 0), (np.s_[-20:-10, 30:40], 0)]
)
def test_a_far_speck_changes_nothing(place, value, yaw):
    cells = padded_house()
    cells[place] = value
    assert bounds(cells, yaw) == pytest.approx(bounds(padded_house(), yaw))


def test_a_ray_through_a_window_is_cut_short():
    cells = padded_house()
    cells[PAD + 50, : PAD + 20] = 0
    assert bounds(cells) == pytest.approx(bounds(padded_house()), abs=1.0)


def test_a_far_shed_is_shown():
    cells = padded_house()
    cells[10:50, 10:50] = 0
    assert (cells_to_show(GridMap(cells, 0.05)) == (cells != -1)).all()


@pytest.mark.parametrize("name", ["house", "room", "maze", "tutorial_bfs", "tutorial_dfs", "fire"])
def test_a_tidy_map_is_shown_whole(name):
    grid_map = load_map(name)
    assert (cells_to_show(grid_map) == (grid_map.cells != -1)).all()


@pytest.mark.parametrize(
    ("cells", "shown"), [([[0, -1]], [[1, 0]]), ([[100, -1]], [[1, 0]]), ([[-1, -1]], [[1, 1]])]
)
def test_a_map_with_next_to_no_floor(cells, shown):
    assert cells_to_show(GridMap(cells, 0.05)).tolist() == shown
