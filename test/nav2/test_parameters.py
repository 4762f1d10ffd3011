"""Our additions to Nav2's parameters, and our behaviour trees."""

import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from checks import ROOT

from bfsdfs_planner.errors import InvalidInput
from bfsdfs_planner.ros.launching import require_nav2
from bfsdfs_planner.ros.nav2.merge_params import merge_files, merged

ADDITIONS = yaml.safe_load((ROOT / "config" / "nav2_additions.yaml").read_text())
CHECKER = {"plugin": "nav2_controller::StoppedGoalChecker", "xy_goal_tolerance": 0.1}


def nav2_file(checker):
    server = {
        "controller_plugins": ["FollowPath", "Docking"],
        "goal_checker_plugins": [checker],
        "FollowPath": {"plugin": "dwb_core::DWBLocalPlanner"},
        "Docking": {"plugin": "mine"},
        "progress_checker": {"plugin": "nav2_controller::SimpleProgressChecker"},
        checker: CHECKER,
    }
    return {"amcl": {"ros__parameters": {"a": 1}}, "controller_server": {"ros__parameters": server}}


@pytest.mark.parametrize("checker", ["general_goal_checker", "goal_checker"])  # as TurtleBot 3's
def test_the_users_plugins_stay(checker):
    result = merged(nav2_file(checker), ADDITIONS)
    server = result["controller_server"]["ros__parameters"]
    assert server["controller_plugins"] == ["FollowPath", "Docking", "Coverage"]
    assert server[checker] == server["general_goal_checker"] == CHECKER
    assert {checker, "general_goal_checker", "coverage_goal_checker"} == {
        name for name in server["goal_checker_plugins"] if "plugin" in server[name]
    }
    assert "plugin" in server["progress_checker"] and result["amcl"] == nav2_file(checker)["amcl"]
    assert merged(result, ADDITIONS) == result
    assert merged({"robot1": nav2_file(checker)}, ADDITIONS) == {"robot1": result}


def test_a_goal_checker_that_nav2_loads_by_default_keeps_its_tolerance():
    theirs = nav2_file("goal_checker")
    server = theirs["controller_server"]["ros__parameters"]
    del server["goal_checker_plugins"]
    server["goal_checker"] = {"xy_goal_tolerance": 0.04}
    server = merged(theirs, ADDITIONS)["controller_server"]["ros__parameters"]
    checker = {"plugin": "nav2_controller::SimpleGoalChecker", "xy_goal_tolerance": 0.04}
    assert server["general_goal_checker"] == server["goal_checker"] == checker


def test_merged_by_hand_every_goal_checker_has_a_plugin():
    server = ADDITIONS["controller_server"]["ros__parameters"]
    assert all("plugin" in server[name] for name in server["goal_checker_plugins"])


def test_the_command_writes_a_file_without_aliases(tmp_path):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(nav2_file("goal_checker")))
    command = ["ros2", "run", "bfsdfs_planner", "merge_nav2_params", "a.yaml", "b.yaml"]
    subprocess.run(command, cwd=tmp_path, check=True)
    text = (tmp_path / "b.yaml").read_text()
    assert yaml.safe_load(text) == merged(nav2_file("goal_checker"), ADDITIONS)
    assert "&" not in text  # ROS cannot read them


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("amcl: {}", "no parameters for controller_server"),
        ("", "no parameters for controller_server"),
        ("a: [", "line 1"),
        ("controller_server: {ros__parameters: {}}", "no section FollowPath"),
        (yaml.safe_dump(nav2_file("goal_checker")), "choose another name"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        merge_files(tmp_path / "a.yaml", tmp_path / "a.yaml")
    assert (tmp_path / "a.yaml").read_text() == text


def steps(file, later_ports):
    """What a tree does, apart from what only later distributions can say."""
    tree = ElementTree.parse(ROOT / "config" / "trees" / file)
    leaves = [node for node in tree.iter() if not len(node) and "Recovery" not in node.tag]
    return [
        (leaf.tag, {k: v.removesuffix(".0") for k, v in leaf.items() if later_ports not in k})
        for leaf in leaves
    ]


@pytest.mark.parametrize(
    ("older", "newer", "later_ports"),
    [
        ("humble/navigate_to_pose.xml", "jazzy/navigate_to_pose.xml", "error_code"),
        ("humble/navigate_through_poses.xml", "jazzy/navigate_through_poses.xml", "error_code"),
        ("jazzy/navigate_through_poses.xml", "kilted/navigate_through_poses.xml", "waypoint_s"),
    ],
)
def test_each_distributions_tree_does_the_same(older, newer, later_ports):
    assert steps(older, later_ports) == steps(newer, later_ports)
    assert later_ports not in (ROOT / "config" / "trees" / older).read_text()
    assert later_ports in (ROOT / "config" / "trees" / newer).read_text()


def test_a_missing_nav2_is_one_line():
    require_nav2("nav2_msgs")
    with pytest.raises(RuntimeError, match=r"^.*sudo apt install ros-\w+-navigation2$"):
        require_nav2("nav2_msgs", "nav2_absent")
