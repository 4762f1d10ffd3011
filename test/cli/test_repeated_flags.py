"""A flag that is given twice adds its value or is refused. None is dropped in silence."""

import argparse
import json

import numpy as np
import pytest

from bfsdfs_planner import InvalidInput
from bfsdfs_planner.cli import main
from bfsdfs_planner.cli.arguments import build_parser


@pytest.mark.parametrize("image", ["plan.png", "plan.gif"])
def test_a_plan_visits_each_goal_in_turn(tmp_path, monkeypatch, image):
    monkeypatch.chdir(tmp_path)
    line = f"plan house --goal 8 7.8 --goal 3 1 --goal-yaw 2 --output plan.json --image {image}"
    assert main(line.split()) == 0
    poses = np.array(json.loads((tmp_path / "plan.json").read_text())["poses"])
    assert np.hypot(*(poses[:, :2] - (8, 7.8)).T).min() < 1e-6
    assert poses[-1] == pytest.approx((3, 1, 2))


@pytest.mark.parametrize(
    "command", ["cover room", "simulate room", "compare room --algorithms bfs sweep", "demo"]
)
def test_a_job_that_has_one_goal_refuses_two(command, capsys):
    assert main(f"{command} --goal 1 1 --goal 2 1".split()) == 2
    assert "--goal" in capsys.readouterr().err


def commands():
    actions = build_parser()._actions
    return next(each.choices for each in actions if isinstance(each, argparse._SubParsersAction))


def two_uses(action):
    """The flag's words for one value, and for another."""
    flag = action.option_strings[0]
    if action.nargs == 0:
        return [flag], [action.option_strings[-1]]
    count = action.nargs if isinstance(action.nargs, int) else 1
    return [flag, *["1"] * count], [flag, *["2"] * count]


@pytest.mark.parametrize("name", commands())
def test_no_flag_forgets_its_first_value(name):
    command = commands()[name]
    map_name = [] if name == "demo" else ["room"]

    def parsed(words):
        return vars(command.parse_args([*map_name, *words]))

    for action in command._actions:
        if not action.option_strings or action.dest == "help":
            continue
        first, second = two_uses(action)
        if first == second:  # a switch with no opposite
            continue
        parsed(second + second)  # the same value twice loses nothing
        try:
            assert parsed(first + second) != parsed(second), first
        except InvalidInput as refusal:
            assert first[0] in str(refusal) and "twice" in str(refusal)


def test_best_order_visits_every_goal_by_a_shorter_way(tmp_path, capsys):
    goals = "--goal 8 7.8 --goal 3 1 --goal 5.5 7 --goal 7 3 --goal-yaw 2"
    plans = []
    for flag in ("", "--best-order"):
        assert main(f"plan house {goals} {flag} --output {tmp_path}/plan.json".split()) == 0
        plans.append(json.loads((tmp_path / "plan.json").read_text()))
    given, best = plans
    assert best["metrics"]["length"] < 0.7 * given["metrics"]["length"]
    poses = np.array(best["poses"])
    for goal in ((8, 7.8), (3, 1), (5.5, 7), (7, 3)):
        assert np.hypot(*(poses[:, :2] - goal).T).min() < 1e-6
    assert poses[-1, 2] == pytest.approx(2)
    assert "order        2, 4, " in capsys.readouterr().out
    assert main(f"plan house {goals} --goal 8.3 1.6 --best-order".split()) == 1
    assert "goal 5 is out of reach" in capsys.readouterr().err
