"""What the view draws, and what the launch files make of their arguments."""

import numpy as np
import pytest
from checks import ROOT, rooms
from launch.launch_description_sources import load_python_launch_file_as_module
from rclpy.serialization import deserialize_message
from shapely.geometry import Polygon
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from bfsdfs_planner import FloorPlan, GridMap, Planner, Room, Settings, load_scene
from bfsdfs_planner.model.geometry import placed
from bfsdfs_planner.planning.replanner import Answer
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.ros import launching
from bfsdfs_planner.ros.rviz import caption, floor, plan_drawing
from bfsdfs_planner.ros.rviz import rooms as room_markers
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


def triangles(serialised, name):
    """The corners [n, 3, 2] of a marker's triangles, and their whole area."""
    markers = deserialize_message(serialised, MarkerArray).markers
    points = next(each for each in markers if each.ns == name).points
    corners = np.reshape([(point.x, point.y) for point in points], (-1, 3, 2))
    return corners, np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / 2


@pytest.mark.parametrize(("most_squares", "size", "yaw"), [(10_000, 0.05, 0.6), (300, 0.15, 0)])
def test_a_breadth_first_frontier_is_drawn_round_what_was_expanded(
    monkeypatch, most_squares, size, yaw
):
    monkeypatch.setattr(plan_drawing, "MOST_SQUARES", most_squares)
    room = rooms(3, 3)
    origin = (*placed((0, 0, yaw), room.origin[:2]), yaw)
    start, goal = placed((0, 0, yaw), [(1.525, 1.525), (2.6, 2.6)])
    plan = Planner(GridMap(room.cells, 0.05, origin)).plan(start, goal, trace=True)
    answer = Answer(plan, Request(Settings(), tuple(goal)), "map")
    drawing = plan_drawing.PlanDrawing(Header(), answer, None, yaw)

    def steps_away(name):
        corners, _ = triangles(drawing.serialised(2 * 10 * 11 + 1), name)  # those within 10 steps
        return np.abs(placed((0, 0, -yaw), corners - start)).sum(axis=2)

    assert steps_away("frontier") == pytest.approx(0.55, abs=2 * size - 0.049)
    assert steps_away("explored").max() < 0.451 + 2 * size
    corners, area = triangles(drawing.serialised(drawing.nodes), "explored")
    assert len(corners) <= min(drawing.nodes, 2.4 * most_squares)
    assert 1 <= area / (drawing.nodes * 0.05**2) + 1e-6 < (1.3 if size > 0.05 else 1.001)


def test_a_rooms_tint_fills_its_polygon():
    notched = [(0.2, 0.2), (2.8, 0.4), (2.6, 2.8), (1.5, 1.0), (0.3, 2.5)]
    shown = room_markers.ShownRooms(FloorPlan(rooms=(Room.of("hall", [notched]),)), by_room=True)
    grid_map = rooms(3, 3)
    drawn = room_markers.markers(Header(), grid_map, Layout.around(grid_map), shown, True)
    assert triangles(drawn, "floors")[1] == pytest.approx(Polygon(notched).area)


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
