"""A parameter file reaches its nodes, or is refused with the cause."""

import pytest
from checks import ROOT

from bfsdfs_planner.errors import InvalidSetting
from bfsdfs_planner.ros.declared import NODES, checked_sections
from bfsdfs_planner.support.parameter_file import merged, parameters_for


def given(tmp_path, text, node="bfsdfs_planner", namespace="/r1", warn=pytest.fail):
    (tmp_path / "p.yaml").write_bytes(text.encode())
    return merged(checked_sections(str(tmp_path / "p.yaml"), node, namespace, warn))


@pytest.mark.parametrize(
    "keys",
    [
        "/**",
        "/*/*",
        "bfsdfs_planner",
        "/bfsdfs_planner",
        "/**/bfsdfs_planner",
        "/r1/bfsdfs_planner",
        "r1/bfsdfs_planner",
        "r1 bfsdfs_planner",
        "/** bfsdfs_planner",
    ],
)
def test_every_way_to_name_the_planner_reaches_it_in_a_namespace(tmp_path, keys):
    lines = [f"{key}:" for key in (*keys.split(), "ros__parameters")] + ["robot_radius: 45e-2"]
    text = "\ufeff" + "".join(f"{'  ' * depth}{line}\r\n" for depth, line in enumerate(lines))
    assert given(tmp_path, text) == {"robot_radius": 0.45}
    assert parameters_for(tmp_path / "p.yaml") == {"robot_radius": 0.45}


def test_a_robots_own_section_wins_and_a_repeated_key_is_kept(tmp_path):
    text = """
/r1/bfsdfs_planner: {ros__parameters: {robot_radius: 0.1}}
/r2/bfsdfs_planner: {ros__parameters: {robot_radius: 0.2}}
/**: {ros__parameters: {robot_radius: 0.3, rooms: [hall, "1"]}}
/**: {ros__parameters: {smooth: yes}}
"""
    assert given(tmp_path, text) == {"robot_radius": 0.1, "rooms": ["hall", "1"], "smooth": True}
    with pytest.raises(InvalidSetting, match="several robots: /r1, /r2"):
        parameters_for(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("planner: {ros__parameters: {robot_radius: 0.4}}", "for /planner, but none for our nodes"),
        ("/r2/bfsdfs_planner: {ros__parameters: {smooth: true}}", "in the namespace /r1"),
        ("robot_radius: 0.4", "robot_radius is not under a node's name"),
        ("/**: {ros_parameters: {robot_radius: 0.4}}", "and then ros__parameters"),
        ("", "nothing is under"),
        ("/**: {ros__parameters: {robot_raduis: 0.4}}", "did you mean robot_radius"),
        ("bfsdfs_planner: {ros__parameters: {radius: 0.4}}", "has no parameter radius"),
        ("bfsdfs_planner: {ros__parameters: {use_scan: false}}", r"put it under /\*\*"),
        ("/**: {ros__parameters: {footprint: [[0, 1], [1, 0]]}}", "needs quotes"),
        ("/**: [", "line 1"),
    ],
)
def test_what_would_be_ignored_is_refused(tmp_path, text, cause):
    with pytest.raises(InvalidSetting, match=cause):
        given(tmp_path, text)


def test_a_wildcard_may_hold_other_packages_parameters(tmp_path):
    warnings = []
    given(tmp_path, "/**: {ros__parameters: {base_frame_id: base}}", warn=warnings.append)
    assert "none of our nodes has a parameter base_frame_id" in warnings[0]


@pytest.mark.parametrize("node", NODES)
def test_our_own_files_suit_every_node(node):
    config = ROOT / "config"
    for file in (config / "robot.yaml", config / "planner.yaml", *config.glob("robots/*.yaml")):
        assert checked_sections(str(file), node, "/r1", pytest.fail)
