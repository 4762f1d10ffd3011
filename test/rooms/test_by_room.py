"""Finding rooms, and covering them one by one."""

import json
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from checks import COVERAGE, assert_valid, cluttered, grid, rooms, two_points
from matplotlib.path import Path as Polygon
from scipy import ndimage

from bfsdfs_planner import (
    Cause,
    GridMap,
    InvalidRooms,
    InvalidSetting,
    NoValidPath,
    Planner,
    Room,
    Route,
    Settings,
    find_rooms,
    load_map,
)
from bfsdfs_planner.cli import main
from bfsdfs_planner.model.geometry import fill_polygons, placed
from bfsdfs_planner.rooms.by_room import _from_work_to_work
from bfsdfs_planner.rooms.outlines import borders_of

HOUSE, START = load_map("house"), (1.5, 0.8)
INSIDE = {
    "living_room": (0.2, 0.2, 5.8, 4.1),
    "kitchen": (6.1, 0.2, 10.8, 4.1),
    "hall": (0.2, 4.4, 10.8, 5.6),
    "bedroom": (0.2, 5.9, 4.3, 8.8),
    "bathroom": (4.6, 5.9, 6.9, 8.8),
    "study": (7.2, 5.9, 10.8, 8.8),
}


def cover(grid_map=HOUSE, start=START, algorithm="sweep", job=None, **settings):
    return Planner(grid_map, Settings(algorithm, **settings)).cover(start, **job or {})


def stints(plan):
    names = [
        name
        for x, y, _ in plan.poses[:-1][plan.working].tolist()
        for name, (left, bottom, right, top) in INSIDE.items()
        if left < x < right and bottom < y < top
    ]
    return [name for name, _ in groupby(names)]


def box(name, left, bottom, right, top, **more):
    return Room.of(name, [[(left, bottom), (right, bottom), (right, top), (left, top)]], **more)


@pytest.mark.parametrize(("degrees", "parts"), [(0, 1), (27, 1), (64, 2)])
def test_the_rooms_of_a_turned_and_speckled_house_are_found(degrees, parts):
    cells = ndimage.rotate(HOUSE.subdivided(parts).cells, -degrees, order=0, cval=-1)
    cells[np.random.default_rng(0).random(cells.shape) < 0.002 / parts**2] = 100
    resolution = 0.05 / parts
    found = find_rooms(GridMap(cells, resolution))
    centre = (*np.array(cells.shape[::-1]) * resolution / 2, np.radians(degrees))
    assert len(found) == 6
    holders = set()
    for left, bottom, right, top in INSIDE.values():
        points = np.linspace((left + 1, bottom + 0.2), (right - 1, top - 0.2), 9)
        points = [point for point in points if HOUSE.value_at(point) == 0]
        points = placed(centre, np.subtract(points, (5.5, 4.5)))
        (holder,) = (r.name for r in found if Polygon(r.polygons[0]).contains_points(points).all())
        holders.add(holder)
    assert len(holders) == 6


def test_each_room_is_finished_before_the_next_and_the_hall_waits():
    plan = cover(by_room=True)
    assert_valid(plan, HOUSE, START)
    assert sorted(stints(plan)) == sorted(INSIDE) and "hall" in stints(plan)[-2:]
    metrics = plan.metrics
    assert [room.name for room in metrics.rooms] == stints(plan)
    assert min(room.coverage for room in metrics.rooms) > 0.99
    assert sum(room.area for room in metrics.rooms) == pytest.approx(metrics.free_area)
    assert sum(room.time for room in metrics.rooms) == pytest.approx(metrics.estimated_time)
    assert metrics.estimated_time < min(1250, 1.1 * cover().metrics.estimated_time)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_only_the_named_rooms_are_covered_in_their_order(algorithm):
    plan = cover(algorithm=algorithm, rooms=["Study", "bathroom"], job={"goal": (2, 5)})
    assert_valid(plan, HOUSE, START, (2, 5))
    assert stints(plan) == [room.name for room in plan.metrics.rooms] == ["study", "bathroom"]
    assert plan.metrics.coverage > 0.99


def test_all_picks_every_room_in_the_order_of_their_list():
    known = [box("far", 2, 0, 3, 1), box("near", 0, 0, 1, 1), box("middle", 1, 0, 2, 1)]
    plan = cover(rooms(3, 1), (0.5, 0.5), rooms="all", job={"known_rooms": known})
    x = plan.poses[:-1, 0][plan.working]
    assert [room for room, _ in groupby(x[abs(x % 1 - 0.5) < 0.4] // 1)] == [2, 0, 1]


def test_a_room_that_can_not_be_covered_is_explained():
    with pytest.raises(InvalidSetting, match="'attic'; the rooms are living_room, kitchen, hall"):
        cover(rooms=["attic"])
    with pytest.raises(InvalidRooms, match="'shed' holds none of this map's floor"):
        cover(rooms="shed", job={"known_rooms": [box("shed", 20, 20, 22, 22)]})
    shut = GridMap(HOUSE.cells, 0.05, HOUSE.origin)
    shut.cells[120:122, 158:176] = 100
    with pytest.raises(NoValidPath, match="study can't be reached"):
        cover(shut, rooms="study")
    study, bathroom = cover(shut, rooms="study, bathroom").metrics.rooms
    assert (study.coverage, study.left_out[0].cause) == (0, Cause.CLOSED_OFF)
    assert bathroom.coverage > 0.99


def test_the_smaller_room_has_the_floor_and_its_own_lanes_and_unnamed_floor_is_covered():
    known = [box("den", 0, 0, 7, 5), box("rug", 1, 0.5, 5, 4.5, sweep_angle=0.5)]
    plan = cover(rooms(8, 5), (0.5, 0.5), by_room=True, job={"known_rooms": known})
    areas = {room.name: room.area for room in plan.metrics.rooms}
    assert areas == pytest.approx({"den": 19, "rug": 16, "elsewhere": 5})
    assert plan.metrics.coverage > 0.99
    x, y, yaw = plan.poses[:-1][plan.working].T
    in_the_middle = (abs(x - 3) < 1) & (abs(y - 2.5) < 1)
    assert np.mean(abs(np.sin(yaw[in_the_middle] - 0.5)) < 0.02) > 0.8


def test_a_polygon_that_overshoots_its_wall_takes_nothing_from_the_next_room():
    known = [box("bathroom", 4.25, 5.55, 7.25, 9), box("rest", 0, 0, 11, 9)]
    plan = cover(rooms="bathroom", safety_margin=0, robot_radius=0.1, job={"known_rooms": known})
    x = plan.poses[:-1, 0][plan.working]
    assert x.min() > 4.5 and x.max() < 7


def test_by_room_goes_with_a_zone_earlier_work_and_a_map_without_rooms():
    zone = [(3, 5), (6, 5), (6, 8), (3, 8)]
    first = cover(by_room=True, job={"zone": zone})
    assert sorted(stints(first)) == ["bathroom", "bedroom", "hall"]
    assert first.metrics.coverage > 0.98
    rest = cover(rooms="bathroom", job={"covered": first.covered})
    assert rest.metrics.coverage > 0.98 and rest.metrics.rooms[0].time < 70
    assert cover(rooms(1, 1), (0.5, 0.5), by_room=True).metrics.coverage > 0.98
    tiles = grid("...#.", ".#...", "...#.")
    assert cover(tiles, (0.5, 0.5), by_room=True, tool_width=1).metrics.coverage > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_by_room_is_safe_and_whole_on_any_map(seed):
    grid_map, settings = cluttered(seed), {"robot_radius": 0.1, "by_room": True}
    start, goal = two_points(grid_map, Settings(**settings), seed)
    plan = cover(grid_map, start, job={"goal": goal}, **settings)
    assert_valid(plan, grid_map, start, goal)
    assert plan.metrics.coverage > 0.985


def test_rooms_are_not_joined_at_a_corner_that_the_router_can_not_get_to():
    floor = Planner(rooms(2, 2), Settings("sweep")).coverage_grid((1, 1))
    points = np.array([(20, 20), (9, 9), (5.4, 9), (20, 9), (20, 20)])
    route = Route(points, np.array([0, 0, 1, 0], dtype=np.uint8))
    assert not floor.region[9, 5]
    stint = _from_work_to_work(route, SimpleNamespace(coverage_grid=floor))
    assert stint.points.tolist() == points[1:4].tolist()


def test_the_commands_write_the_rooms_and_cover_by_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["rooms", "house", "--output", "rooms.yaml", "--image", "rooms.svg"]) == 0
    assert "bathroom" in (tmp_path / "rooms.svg").read_text()
    file = tmp_path / "rooms.yaml"
    file.write_text(file.read_text().replace("bathroom", "101"))
    flags = ["--rooms-file", "rooms.yaml", "--rooms", "101", "--output", "plan.json"]
    assert main(["cover", "house", *flags]) == 0
    (room,) = json.loads((tmp_path / "plan.json").read_text())["metrics"]["rooms"]
    assert room["name"] == "101" and room["coverage"] > 0.99
    assert main(["cover", "house", "--rooms-file", "none.yaml"]) == 2
    assert "none.yaml: No such file" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(5))
def test_borders_hold_just_their_own_cells_of_the_region(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 70, 90)), (0, 4, 4))
    cells, region = noise[0] > -0.04, np.pad(noise[1, 1:-1, 1:-1] > -0.04, 1)
    held = fill_polygons(borders_of(cells, region), cells.shape)
    assert np.array_equal(held & region, cells & region)
