"""The JSON in which the mission gets the plan that is shown, and the robot's state."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from checks import rooms
from trials import started, trip

from bfsdfs_planner import Planner, Settings
from bfsdfs_planner._kernels import Cancel
from bfsdfs_planner.control.drive import ClockMismatch, Hindrance
from bfsdfs_planner.control.robot_state import RobotState
from bfsdfs_planner.planning.replanner import Answer
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.ros.json_messages import plan_to_json, state_from_json, state_to_json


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


def assert_same(sent, received):
    if is_dataclass(sent):
        assert type(received) is type(sent)
        for field in fields(sent):
            assert_same(getattr(sent, field.name), getattr(received, field.name))
    elif isinstance(sent, np.ndarray):
        assert (received.dtype, received.flags.writeable) == (sent.dtype, True)
        np.testing.assert_array_equal(received, sent)
    else:
        assert received == sent


def test_the_state_of_a_robot_that_has_bumped_into_something_comes_back_whole():
    things = "low 1 0.3 1.1 0.7, box 1.2 1.2 1.5 1.5"
    trial = started(trip((2.5, 0.5)), things=things, contact_sensors=True)
    while not trial.follower.perception.contact:
        assert trial.robot.time < 10
        trial.step()
    state = trial.follower.robot_state(trial.robot.time)
    assert state.view and len(state.obstacles) and state.pressed is Hindrance.BUMPER_PRESSED
    assert_same(state, state_from_json(state_to_json(state)))


def test_a_reason_comes_back_as_a_value_or_in_its_words():
    stale = RobotState(Hindrance.STALE_POSE)
    assert_same(stale, state_from_json(state_to_json(stale)))
    late = ClockMismatch("scan", 21 * 86400)
    assert str(state_from_json(state_to_json(RobotState(late))).trouble) == str(late)
