"""The JSON in which the mission gets the plan that is shown."""

import json

import numpy as np
import pytest
from checks import rooms

from bfsdfs_planner import Planner, Settings
from bfsdfs_planner._kernels import Cancel
from bfsdfs_planner.planning.replanner import Answer
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.ros.json_messages import plan_to_json


def length(poses, chosen):
    return np.hypot(*np.diff(poses[:, :2], axis=0).T)[chosen].sum()


@pytest.mark.parametrize("algorithm", ["bfs", "dfs", "astar", "branch_queue", "sweep"])
@pytest.mark.parametrize("goal", [(4.01, 1.02, 2.0), (1.01, 1.02)])
def test_the_corners_make_the_same_path(algorithm, goal):
    world, request = World(rooms(5, 3, (2, 0, 3, 2))), Request(Settings(algorithm=algorithm), goal)
    plan = request.answer(Planner(world.grid_map), (1.01, 1.02), Cancel())
    handed = json.loads(plan_to_json(Answer(plan, request, world.frame)))
    poses, working = np.array(handed["poses"]), np.array(handed["working"], dtype=bool)
    assert (Request.from_json(handed["request"]), handed["frame"]) == (request, "map")
    assert (poses[[0, -1]] == plan.poses[[0, -1]]).all()
    assert length(poses, working) == pytest.approx(length(plan.poses, plan.working))
    assert length(poses, ~working) == pytest.approx(length(plan.poses, ~plan.working))
    goes_straight_on = np.abs(np.diff(poses[:-1, 2])) < 1e-9
    assert not (goes_straight_on & (working[1:] == working[:-1])).any()
