"""What the view draws, and what the launch files make of their arguments."""

import numpy as np
import pytest
from checks import ROOT, rooms
from launch.launch_description_sources import load_python_launch_file_as_module
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from bfsdfs_planner import GridMap, Planner, Settings, load_scene
from bfsdfs_planner.planning.replanner import Answer
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.ros import launching
from bfsdfs_planner.ros.rviz import caption, floor, plan_drawing
from bfsdfs_planner.ros.rviz.layout import LINES_ABOVE, VIEWPORT, Layout
from bfsdfs_planner.ros.rviz.markers import text
from bfsdfs_planner.ros.rviz.opener import fitted_config


@pytest.mark.parametrize("shape", [(7, 7), (40, 900), (900, 40)])
@pytest.mark.parametrize("origin", [(0, 0, 0), (-300, 5000, 0.7)])
def test_the_camera_takes_in_the_known_map_and_the_text(shape, origin):
    grid_map = GridMap(np.pad(np.zeros(shape), 100, constant_values=-1), 0.1, origin)
    manager = fitted_config(World(grid_map, "site"), "wheels")["Visualization Manager"]
    camera, layout = manager["Views"]["Current"], Layout.around(grid_map)
    known = grid_map.frame.to_metres(np.argwhere(grid_map.cells == 0)[:, ::-1])
    points = np.vstack([known, layout.above(0, LINES_ABOVE), layout.below(1)])
    pixels = np.abs(points - (camera["X"], camera["Y"])) * camera["Scale"]
    assert 0.45 < (pixels / VIEWPORT).max() < 0.5
    assert manager["Global Options"]["Fixed Frame"] == "site"
    assert any(
        set(display.get("Frames", ())) == {"site", "wheels"} for display in manager["Displays"]
    )


def test_a_far_speck_does_not_move_the_camera():
    cells = np.pad(np.zeros((60, 80)), 500, constant_values=-1)
    tidy = Layout.around(GridMap(cells))
    cells[3, 3] = 100
    assert Layout.around(GridMap(cells)) == tidy


def test_the_caption_gives_the_figures_or_the_cause():
    figures = {"algorithm": "dfs", "length": "1234.5", "nodes_expanded": "20000"}
    assert caption.plan_lines("", figures, True) == ["dfs: 1,234.50 m, 20,000 nodes expanded"]
    assert caption.plan_lines("", figures, False) == ["Planning ..."]
    figures |= {"coverage": "0.994", "floor_coverage": "0.6"}
    assert (
        "60.0% of all free floor, 99.4% of the floor in reach"
        in caption.plan_lines("", figures, True)[1]
    )
    assert caption.plan_lines("no way", {"algorithm": "bfs"}, False) == ["bfs: no way"]
    running = {"state": "running", "progress": "0.25", "time_left": "65.2"}
    assert caption.mission_line("", running) == "Mission: running, 25% done, 1:05 left"
    confined = {"state": "incomplete", "progress": "0.99", "floor_coverage": "0.12"}
    assert caption.mission_line("why", confined).startswith("Mission: incomplete, 12% of the floor")
    assert caption.mission_line("stuck", {"state": "failed"}) == "Mission: failed: stuck"


def test_a_long_cause_leaves_room_for_the_other_lines():
    lines = caption.wrapped(["word " * 200, "Mission: idle", "Start was refused"])
    assert (len(lines), lines[-2:]) == (LINES_ABOVE, ["Mission: idle", "Start was refused"])
    assert text(Header(), "", "#000000", (0, 0), 1, "3 m² of the café").text == "3 m2 of the cafe"


def test_each_kind_of_floor_gets_its_own_paint_whatever_its_grid():
    grids = {
        "bfsdfs_planner/uncovered": GridMap([[50, 100, 100, 0, 0, 0]], 1.0),
        "mission/covered": GridMap(np.full((2, 4), 100), 0.5, (2, 0, 0)),
        "mission/frontiers": GridMap([[100]], 1.0, (3, 0, 0)),
        "mission/obstacles": GridMap([[100]], 1.0, (4, 0, 0)),
    }
    paints = [layer.paint for layer in floor.LAYERS]
    assert floor.painted(GridMap([[0] * 6], 1.0), grids).tolist() == [[*paints, 0]]
    assert len({*paints, 0}) == 6


@pytest.mark.parametrize("most_dots", [10_000, 300])
def test_a_breadth_first_frontier_is_drawn_round_what_was_expanded(monkeypatch, most_dots):
    monkeypatch.setattr(plan_drawing, "MOST_DOTS", most_dots)
    start, request = (1.525, 1.525), Request(Settings(), (2.6, 2.6))
    plan = Planner(rooms(3, 3)).plan(start, request.goal, trace=True)
    drawing = plan_drawing.PlanDrawing(Header(), Answer(plan, request, "map"), None)

    def dots(name, expanded):
        markers = deserialize_message(drawing.serialised(expanded), MarkerArray).markers
        marker = next(each for each in markers if each.ns == name)
        return np.array([(point.x, point.y) for point in marker.points]), marker.scale.x

    diamond = 2 * 10 * 11 + 1  # the nodes within 10 steps
    frontier, size = dots("frontier", diamond)
    assert np.abs(frontier - start).sum(axis=1) == pytest.approx(0.55, abs=size - 0.049)
    assert np.abs(dots("explored", diamond)[0] - start).sum(axis=1).max() < 0.451 + size
    everything, size = dots("explored", drawing.nodes)
    assert len(everything) <= 1.2 * most_dots
    assert 1 <= len(everything) * size**2 / (drawing.nodes * 0.05**2) + 1e-6 < 1.3


@pytest.mark.parametrize("grid_map", [load_scene("house").grid_map, rooms(9, 3, (4, 0, 4.2, 3))])
def test_the_demo_finds_a_far_goal_that_is_in_reach(grid_map):
    demo = load_python_launch_file_as_module(str(ROOT / "launch" / "demo.launch.py"))
    start = (1.5, 0.8)
    goal = demo.farthest(demo.places_in_reach(grid_map, start), start)
    assert Planner(grid_map).plan(start, goal).length > 3


def test_without_rviz_one_line_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "kilted")
    (line,) = launching.rviz({"rviz": "true"})
    assert line.msg[0].text.endswith("sudo apt install ros-kilted-rviz2")


def test_only_a_topics_name_is_taken_for_one():
    for inherited in ("/maps/house.yaml", ""):
        assert launching.remapped({"map": inherited}, "map")["map"] == "map"
    with pytest.raises(ValueError, match="scan must be a topic's name"):
        launching.remapped({"map": "map", "scan": "front lidar"}, "map", "scan")
