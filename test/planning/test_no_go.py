"""No-go areas and the fence, checked with shapely against the polygons themselves."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from checks import COVERAGE, SEARCHES, rooms
from shapely.geometry import Point, Polygon, box

from bfsdfs_planner import (
    FloorPlan,
    GoalOccupied,
    GridMap,
    InvalidRooms,
    NoValidPath,
    Planner,
    Settings,
    StartOccupied,
)
from bfsdfs_planner.mission.detours import is_blocked, travel
from bfsdfs_planner.mission.rounding import rounded
from bfsdfs_planner.model.geometry import cells_touched, placed

HALL = rooms(6, 4)
MOWER = {
    "footprint": [[-0.12, -0.2], [0.48, -0.2], [0.48, 0.2], [-0.12, 0.2]],
    "tool_offset_x": 0.18,
    "allow_reverse": True,
}
CAR = {"robot_radius": 0.15, "turning_radius": 0.3, "tool_width": 0.4}
HAIRLINE = [(3.01, -1), (3.012, -1), (2.512, 2.3), (2.51, 2.3)]
FENCE = [(0.13, 0.21), (5.6, 0.4), (5.8, 3.5), (0.3, 3.83)]


def corners(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def write(file, *no_go, fence=None):
    areas = [{"name": f"area {at}", "polygon": each} for at, each in enumerate(no_go)]
    file.write_text(
        json.dumps({"format_version": 2, "no_go": areas} | ({"fence": fence} if fence else {}))
    )
    return str(file)


@pytest.fixture
def planner(tmp_path):
    def make(*no_go, fence=None, grid_map=HALL, **settings):
        file = write(tmp_path / "rooms.yaml", *no_go, fence=fence)
        return Planner(grid_map, Settings(rooms_file=file, **settings))

    return make


def least_gap(poses, robot, line):
    if robot.footprint:
        return min(line.distance(Polygon(placed(pose, robot.outline))) for pose in poses)
    return min(line.distance(Point(pose[:2])) for pose in poses) - robot.radius


@pytest.mark.parametrize("seed", range(20))
def test_the_cells_touched_are_those_that_shapely_finds(seed):
    chance = np.random.default_rng(seed)
    polygon = chance.uniform(-3, 11, (3, 2))
    if seed % 2:
        polygon[2] = polygon[1] + chance.normal(0, 0.01, 2)
    shape = Polygon(polygon)
    cells = [[box(x - 0.5, y - 0.5, x + 0.5, y + 0.5) for x in range(9)] for y in range(7)]
    inside = [[shape.intersects(cell) for cell in row] for row in cells]
    outside = [[not shape.contains(cell) for cell in row] for row in cells]
    assert cells_touched(polygon, (7, 9)).tolist() == inside
    assert cells_touched(polygon, (7, 9), outside=True).tolist() == outside


def test_an_area_along_the_cells_edges_takes_no_more_cells(planner):
    assert planner(corners(1, 1, 2, 3)).cspace.kept_out.sum() == 20 * 40
    assert planner(fence=corners(1, 1, 2, 3)).cspace.kept_out.sum() == 120 * 80 - 20 * 40
    assert planner(corners(1, 1, 1.000001, 3)).cspace.kept_out.sum() == 40


@pytest.mark.parametrize(
    ("algorithm", "robot"),
    [
        *((name, {}) for name in SEARCHES + COVERAGE),
        ("astar", {"map_type": "costmap"}),
        ("sweep", {"tool_width": 0.6, "return_to_start": True}),
        *((name, robot) for name in ("hybrid_astar", "sweep") for robot in (MOWER, CAR)),
    ],
)
def test_the_body_and_its_margin_keep_out_and_in(planner, algorithm, robot):
    ours = planner(HAIRLINE, fence=FENCE, algorithm=algorithm, **robot)
    if algorithm in COVERAGE:
        plan = ours.cover((1, 1, 0))
        assert plan.metrics.coverage > 0.85
    else:
        plan = ours.plan((1, 1, 0), (4.5, 1.2))
    lines = Polygon(HAIRLINE).union(Polygon(FENCE).exterior)
    assert plan.poses[:, 0].max() > 4
    assert least_gap(plan.poses, ours.settings.robot, lines) >= 0.05 - 0.0125


def test_a_zones_window_and_a_turned_map_keep_the_areas(planner):
    turned = GridMap(rooms(40, 40).cells, 0.05, (2, -8, 0.9))
    plan = planner(HAIRLINE, grid_map=turned, algorithm="sweep").cover(
        (1, 1), zone=corners(1, 0, 4, 2)
    )
    assert plan.metrics.coverage > 0.98
    assert least_gap(plan.poses, plan.settings.robot, Polygon(HAIRLINE)) >= 0.05 - 0.0125


@pytest.mark.parametrize("robot", [{}, MOWER])
def test_an_edit_of_the_file_counts_at_once(planner, tmp_path, robot):
    ours = planner(algorithm="hybrid_astar", **robot)
    plan, remapped = ours.plan((1, 1, 0), (5, 1, 0)), ours.with_map(rooms(6, 4))
    assert not ours.blocks(plan)
    write(tmp_path / "rooms.yaml", HAIRLINE)
    wider = ours.with_settings(replace(ours.settings, safety_margin=0.06))
    assert ours.blocks(plan) and remapped.blocks(plan) and wider.blocks(plan)
    (tmp_path / "rooms.yaml").write_text("no_go: [{polygon: [[0, 0]")
    with pytest.raises(InvalidRooms):
        ours.plan((1, 1, 0), (5, 1, 0))


def test_a_given_floor_plan_takes_the_place_of_the_file():
    settings, straight = Settings(rooms_file="gone.yaml"), [(1, 1), (5, 1)]
    ours = Planner(HALL, settings, floor_plan=FloorPlan().with_no_go(HAIRLINE))
    assert ours.with_map(HALL).unsafe_segments(straight).all()
    assert ours.with_settings(replace(settings, robot_radius=0.1)).unsafe_segments(straight).all()
    assert not ours.with_map(HALL, floor_plan=FloorPlan()).unsafe_segments(straight).any()


def test_detours_and_rounded_corners_keep_out(planner):
    ours = planner(HAIRLINE)
    course = rounded(travel(ours, (1, 1), (5, 1), None), ours, [])
    assert least_gap(course.poses, ours.settings.robot, Polygon(HAIRLINE)) >= 0.05 - 0.0125
    assert not is_blocked(course, ours)
    assert is_blocked(travel(Planner(HALL), (1, 1), (5, 1), None), ours)


@pytest.mark.parametrize("robot", [{}, MOWER])
def test_a_goal_on_forbidden_floor_is_refused_with_the_cause(planner, robot):
    with pytest.raises(GoalOccupied, match="no-go"):
        planner(corners(4, 0, 6, 4), algorithm="hybrid_astar", **robot).plan((1, 1), (5, 2))


@pytest.mark.parametrize("robot", [{}, MOWER])
def test_a_robot_in_an_area_does_not_cross_it_for_the_goal(planner, robot):
    ours = planner(corners(2, -1, 3.2, 5), algorithm="hybrid_astar", **robot)
    assert ours.plan((2.2, 2, math.pi), (1, 2)).poses[:, 0].max() < 2.3
    with pytest.raises(NoValidPath):
        ours.plan((2.2, 2, math.pi), (5, 2))


@pytest.mark.parametrize("robot", [{}, MOWER])
def test_the_way_back_into_the_fence_goes_round_a_no_go_area(planner, robot):
    stairs = corners(1.6, 1.5, 2, 2.5)
    ours = planner(stairs, fence=corners(2.1, -1, 7, 5), algorithm="hybrid_astar", **robot)
    plan = ours.plan((0.7, 2, 0), (5, 2))
    assert least_gap(plan.poses, ours.settings.robot, Polygon(stairs)) >= 0.05 - 0.0125
    assert not ours.blocks(plan)
    assert ours.unsafe_segments([(0.7, 2, 0), (2.6, 2, 0), (5, 2, 0)])[0]


def test_a_nose_over_a_thin_area_backs_away_or_is_refused(planner):
    line, start = corners(3, -1, 3.01, 5), (2.75, 2, 0)
    ours = planner(line, algorithm="hybrid_astar", **MOWER)
    assert ours.plan(start, (1, 2)).poses[:, 0].max() < 2.8
    with pytest.raises(NoValidPath):
        ours.plan(start, (5, 2))
    assert ours.unsafe_segments([start, (3.3, 2, 0), (5, 2, 0)]).any()
    forward_only = MOWER | {"allow_reverse": False, "turning_radius": 0.5}
    with pytest.raises(StartOccupied):
        planner(line, algorithm="hybrid_astar", **forward_only).plan(start, (5, 2))


@pytest.mark.parametrize("robot", [{}, MOWER])
def test_a_sweep_does_not_return_into_an_area(planner, robot):
    area = corners(2, -1, 7, 5)
    plan = planner(area, algorithm="sweep", return_to_start=True, **robot).cover((2.2, 2, 3.1))
    assert math.dist(plan.poses[-1, :2], (2.2, 2)) < 0.8
    assert least_gap(plan.poses[-1:], plan.settings.robot, Polygon(area)) >= 0.05 - 0.0125
