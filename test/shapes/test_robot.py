"""The settings of a robot that is not round, and how its paths are read."""

import json
import math

import numpy as np
import pytest
from checks import ROOT, rooms

from bfsdfs_planner import InvalidPlanner, InvalidSetting, Path, Planner, Settings, load_scene
from bfsdfs_planner.cli import main
from bfsdfs_planner.coverage.metrics import measure
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.support.parameter_file import parameters_for, robot_file

BOX = [[-0.1, -0.2], [0.5, -0.2], [0.5, 0.2], [-0.1, 0.2]]


@pytest.mark.parametrize(
    "given",
    [
        BOX,
        np.array(BOX),
        [*BOX, BOX[0]],
        "[ [-.1, -0.2], [5e-1,-0.2],\n [+0.5, 0.2], [-0.1, 0.2] ]",
    ],
)
def test_a_footprint_is_read_as_people_write_it(given):
    settings = Settings(footprint=given, robot_radius=3)
    assert settings == Settings(footprint=str(BOX), robot_radius=3)
    assert settings.robot.outline.tolist() == BOX
    assert settings.robot.radius == pytest.approx(math.hypot(0.5, 0.2))
    assert settings.robot.inner_radius == pytest.approx(0.1)
    assert Request.from_json(Request(settings).to_json()).settings == settings


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([BOX[0], BOX[2], BOX[1], BOX[3]], r"crosses itself at \(0.2, 0\)"),
        ([[-1, -1], [1, -1], [0, 0], [1, 1], [-1, 1], [0, 0]], "crosses itself"),
        (BOX[:2], "three different corners"),
        ([[0, 0], [1, 1], [2, 2]], "in line"),
        ([[1, 1], [2, 1], [2, 2]], r"must hold \(0, 0\)"),
        ([[-100, -200], [500, -200], [0, 200]], "in metres"),
        ("[[0, 0], [1, nan], [0, 1]]", "in metres"),
        ([[0, 0]] * 101, "the limit is 100"),
        *((bad, "must be a list") for bad in (0.3, None, "box", "[[0, 0], [1", [0, 0, 1, 0, 0, 1])),
    ],
)
def test_a_bad_footprint_is_refused_with_the_cause(given, cause):
    with pytest.raises(InvalidSetting, match=cause):
        Settings(footprint=given)


def test_only_a_pivoting_disc_with_a_central_tool_is_round():
    assert Settings(footprint="[]", allow_reverse=True).robot.is_round
    for shape in ({"footprint": BOX}, {"tool_offset_y": 0.1}, {"turning_radius": 0.4}):
        assert not Settings(**shape).robot.is_round


def test_the_tool_turns_with_the_body():
    robot = Settings(tool_offset_x=0.3, tool_offset_y=0.1).robot
    assert robot.tool_at((1, 2, math.pi / 2)) == pytest.approx((0.9, 2.3))


def test_pivots_and_reversing_are_read_and_timed():
    poses = np.array([(0, 0, 0), (3, 0, 0), (3, 0, 0.8), (3, 0, math.pi / 2), (3, -1, math.pi / 2)])
    path = Path(poses, np.zeros(4, dtype=np.uint8))
    assert path.pivoting.tolist() == [False, True, True, False]
    assert path.reversing.tolist() == [False, False, False, True]
    robot = Settings(footprint=BOX, max_speed=1, max_turn_rate=0.5).robot
    metrics = measure(Path.through(poses), robot, nodes_expanded=0, planning_time=0)
    assert (metrics.length, metrics.turns, metrics.reversals) == (4, 1, 1)
    # From a stand to a stand, at 0.5 m/s²: 5 s forward and 2.8 s back, after 3.5 s of turning.
    assert metrics.estimated_time == pytest.approx(5 + 3.5 + 2.8, rel=0.06)


def test_the_grid_algorithms_name_the_one_to_use():
    with pytest.raises(InvalidPlanner, match="use hybrid_astar"):
        Planner(rooms(3, 3), Settings(algorithm="bfs", footprint=BOX)).plan((1, 1), (2, 2))
    with pytest.raises(InvalidPlanner, match="use sweep"):
        Planner(rooms(3, 3), Settings(algorithm="branch_queue", turning_radius=1)).cover((1, 1))


@pytest.mark.parametrize("name", ["waffle", "turtlebot4", "mower", "car"])
def test_each_ready_robot_crosses_the_house_in_the_demo(name):
    file, house = robot_file(name, ROOT / "config" / "robots"), load_scene("house")
    given = parameters_for(file)
    settings = Settings(**{key: given[key] for key in given if key in Settings.declared()})
    plan = Planner(house.grid_map, settings).plan((*house.start, 0), house.goal)
    assert math.dist(plan.poses[-1, :2], house.goal) < 1e-9
    assert len(plan.outlines()) > 5 or plan.settings.robot.is_round


def test_an_unknown_robot_is_refused_with_the_choices():
    with pytest.raises(InvalidSetting, match="car, mower, turtlebot4, waffle"):
        robot_file("tank", ROOT / "config" / "robots")


def test_the_command_line_takes_a_shape_and_a_start_heading(tmp_path, capsys):
    output, image = tmp_path / "plan.json", tmp_path / "plan.png"
    flags = ["room", "--footprint", str(BOX), "--start-yaw", "1"]
    assert main(["plan", *flags, "--algorithm", "hybrid_astar", "--output", str(output)]) == 0
    assert json.loads(output.read_text())["poses"][0][2] == 1
    assert main(["compare", *flags, "--image", str(image)]) == 0
    assert "Not compared: bfs" in capsys.readouterr().out and image.stat().st_size
