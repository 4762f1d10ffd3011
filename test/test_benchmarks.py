"""The benchmarks need nothing from outside this repository."""

import numpy as np
import pytest

from benchmarks.cases import cases, large_crossing
from bfsdfs_planner import Planner, Settings, load_map


def test_our_own_maps_have_room_at_their_starts_and_can_be_passed_as_files():
    own = cases(None)
    assert [case.name for case in own] == ["house", "home_0", "home_1"]
    for case in own:
        with case.file() as file:
            grid_map = load_map(file)
        assert np.array_equal(grid_map.cells, case.load().cells)
        assert not Planner(grid_map).unsafe_segments([case.start, case.start]).any()


def test_the_large_generated_map_can_be_crossed():
    case, goal = large_crossing(None)
    plan = Planner(case.load(), Settings(algorithm="jps")).plan(case.start, goal)
    assert tuple(plan.poses[-1, :2]) == goal


def test_a_map_that_is_not_there_is_refused():
    with pytest.raises(SystemExit, match="no map is called willow"):
        cases(None, ["house", "willow"])
