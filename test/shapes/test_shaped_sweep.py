"""Coverage for robots with a shape."""

import math
from dataclasses import replace

import numpy as np
import pytest
from bodies import CAR, MOWER, ROBOTS, SCRUBBER, WAFFLE, as_rows, assert_drivable, on_body
from checks import cluttered, points_in, rooms, share_near

from bfsdfs_planner import (
    Cancel,
    Cancelled,
    GridMap,
    NoValidPath,
    Planner,
    Settings,
    StartOccupied,
    load_map,
)
from bfsdfs_planner.shaped.sweep.context import ShapedContext
from bfsdfs_planner.shaped.sweep.pieces import Piece
from bfsdfs_planner.shaped.sweep.tour import _Linker, drive_in_order

ROOM = rooms(4, 3)
START = (1, 1, 0.5)


def planner(robot, grid_map=ROOM, keepout=None, **others):
    settings = Settings(**{"algorithm": "sweep", "safety_margin": 0} | robot | others)
    return Planner(grid_map, settings, keepout=keepout)


def tool_of(plan):
    return as_rows(on_body(plan.poses, [plan.settings.robot.tool_offset]))


def share(plan, *box):
    """What the tool covers of a box."""
    reach = plan.settings.tool_width / 2 + 1e-3
    return share_near(tool_of(plan), plan.working, points_in(*box), reach)


@pytest.mark.parametrize("name", ROBOTS)
def test_the_tool_covers_a_room(name):
    ours = planner(ROBOTS[name])
    plan = ours.cover(START)
    assert_drivable(plan, ROOM, START)
    assert not ours.blocks(plan)
    assert share(plan, 0.35, 0.35, 3.65, 2.65) > 0.98
    assert plan.metrics.coverage > (0.91 if name == "scrubber" else 0.96)
    assert plan.metrics.floor_coverage == pytest.approx(share(plan, 0, 0, 4, 3), abs=0.02)
    assert plan.length < 2 * 12 / plan.settings.tool_width


@pytest.mark.parametrize(
    ("name", "seed", "scale", "least_coverage"),
    [
        ("mower", 0, 1, 0.93),
        ("scrubber", 1, 2, 0.86),
        ("scrubber", 1, 1, 0.63),  # this map is only three times as long as its body
        ("car", 2, 1, 0.91),
        ("forward_car", 3, 1, 0.83),
        ("side_brush", 4, 1, 0.91),
    ],
)
def test_sweeps_in_clutter_can_be_driven(name, seed, scale, least_coverage):
    clutter = cluttered(seed)
    grid_map = GridMap(clutter.cells, scale * clutter.resolution, clutter.origin)
    ours = planner(ROBOTS[name], grid_map, safety_margin=0.02, pose_spacing=0.5)
    cells = np.argwhere(ours.cspace.field == ours.cspace.field.max())[:, ::-1]
    for cell in cells[len(cells) // 2 :: 7]:
        start = tuple(ours.cspace.frame.to_metres(cell))
        try:
            plan = ours.cover(start)
            break
        except StartOccupied:
            continue
    assert_drivable(plan, grid_map, start)
    assert plan.metrics.coverage > least_coverage


def test_a_tool_at_the_side_is_turned_to_the_walls():
    plan = planner(MOWER, tool_offset_y=0.12).cover(START)
    assert share(plan, 1, 0.05, 3, 0.1) > 0.98  # a central tool stays 0.11 m from the wall


def test_a_long_body_goes_through_a_door_and_keeps_out_of_a_dead_end():
    walls = (2.9, 0, 3.1, 1.1), (2.9, 1.9, 3.1, 3), (6, 0, 8, 1.1), (6, 1.9, 8, 3)
    grid_map = rooms(8, 3, *walls)
    ours = planner(SCRUBBER, grid_map)
    plan = ours.cover(START)
    assert_drivable(plan, grid_map, START)
    assert share(plan, 3.4, 0.3, 5.7, 2.7) > 0.98
    assert plan.poses[:, 0].max() < 6
    home = ours.with_settings(replace(ours.settings, algorithm="hybrid_astar"))
    assert home.plan(plan.poses[-1], START).length > 0
    backing = planner(SCRUBBER, grid_map, allow_reverse=True).cover(START)
    assert share(backing, 6, 1.3, 7.5, 1.7) > 0.98


def test_a_car_skips_lanes_rather_than_shunt():
    plan = planner(CAR, rooms(8, 6), sweep_angle=0.0).cover(START)
    assert plan.metrics.reversals <= 4 and plan.metrics.coverage > 0.98  # there are 13 lanes


def test_the_tool_works_only_in_the_zone_and_the_body_keeps_out():
    mask = rooms(4, 3, (0, 2.2, 4, 3))
    plan = planner(MOWER, keepout=mask).cover(START, zone=[(2, 0.5), (3.5, 0.5), (3.5, 2), (2, 2)])
    assert_drivable(plan, mask, START)
    assert share(plan, 2, 0.5, 3.5, 2) > 0.98
    working = tool_of(plan)[1:][plan.working]
    assert (working >= (1.999, 0.499)).all() and (working <= (3.501, 2.001)).all()


@pytest.mark.parametrize("others", [[], [[(1, 0.5), (4, 0.5), (4, 1.5), (1, 1.5)]]])
def test_a_small_zone_is_covered_however_far_it_is(others):
    spot = [(28, 0.8), (28.3, 0.8), (28.3, 1.1), (28, 1.1)]
    plan = planner(CAR, rooms(30, 2, resolution=0.1)).cover(START, zone=[*others, spot])
    assert share(plan, 28, 0.8, 28.3, 1.1) > 0.98


def test_a_robot_that_could_never_get_away_is_told_so():
    with pytest.raises(NoValidPath, match="get away again"):
        planner(SCRUBBER, rooms(3, 0.8)).cover((0.5, 0.4, 0))


def test_covered_floor_is_skipped():
    ours = planner(CAR)
    plan = ours.cover(START, covered=rooms(4, 3, (0, 0, 2.5, 3)))
    assert share(plan, 2.5, 0.2, 3.8, 2.8) > 0.98 and share(plan, 0, 0, 2, 3) < 0.05
    assert len(ours.cover(START, covered=rooms(4, 3, (0, 0, 4, 3))).poses) == 1


def test_a_sweep_ends_at_the_goal_or_back_at_a_cramped_start():
    goal, start = (3, 2, math.pi), (2, 0.22, 0)
    assert_drivable(planner(SCRUBBER).cover(START, goal), ROOM, START, goal)
    ours = planner(MOWER, return_to_start=True, safety_margin=0.05)
    plan = ours.cover(start)
    assert_drivable(plan, ROOM, start, start)
    assert plan.cramped[0] and plan.cramped[-1] and not ours.blocks(plan)
    with pytest.raises(NoValidPath):
        planner(CAR, rooms(4, 3, (2, 0, 2.1, 3))).cover(START, goal)


def test_a_sweep_stops_where_the_tool_finds_the_target():
    plan = planner(SCRUBBER).cover(START, target=(3, 2))
    gaps = np.hypot(*(tool_of(plan) - (3, 2)).T)
    assert plan.metrics.target_found and gaps[-1] < 0.32 and gaps[:-3].min() > 0.3


def test_rooms_are_done_one_by_one():
    grid_map = rooms(7, 3, (3.4, 0, 3.6, 1.1), (3.4, 1.9, 3.6, 3))
    plan = planner(CAR, grid_map, by_room=True).cover(START)
    assert_drivable(plan, grid_map, START)
    x = plan.poses[1:, 0][plan.working]
    assert np.flatnonzero(x < 3.2).max() < np.flatnonzero(x > 3.8).min()
    assert [room.coverage > 0.95 for room in plan.metrics.rooms] == [True, True]


def test_the_grid_holds_what_the_tool_can_reach():
    grid = planner(MOWER).coverage_grid(START)
    assert grid.coverable_area == pytest.approx((4 - 0.27) * (3 - 0.27), rel=0.01)


def test_a_sweep_reports_its_progress():
    shares = []
    planner(CAR).cover(START, progress=lambda share, stage: shares.append(share))
    assert len(shares) > 8 and shares == sorted(shares)


@pytest.mark.parametrize("at", [0.05, 0.4])
def test_a_sweep_can_be_cancelled(at):
    cancel = Cancel()
    with pytest.raises(Cancelled):
        planner(CAR).cover(
            START, cancel=cancel, progress=lambda share, _: share >= at and cancel.set()
        )


def test_a_room_that_ends_along_a_wall_does_not_cost_the_next_ones():
    names = ("bathroom", "kitchen", "study", "living_room")
    plan = planner(WAFFLE, load_map("house"), safety_margin=0.05, rooms=names).cover((1.5, 1, 0))
    assert [room.coverage > 0.9 for room in plan.metrics.rooms] == [True] * 4


def test_a_zone_is_reached_although_the_nearest_gap_is_too_narrow():
    grid_map = rooms(12, 14, (8, 0, 8.1, 1), (8, 1.35, 8.1, 13))
    zone = [(9, 0.5), (11, 0.5), (11, 2), (9, 2)]
    plan = planner(WAFFLE, grid_map, safety_margin=0.05).cover((6, 1, 0), zone=zone)
    assert share(plan, 9.1, 0.6, 10.9, 1.9) > 0.98


def test_a_large_gap_is_covered_however_far_it_is():
    size = {"resolution": 0.1}
    done = rooms(90, 2, (3, 0, 88.7, 2), **size)
    plan = planner(CAR, rooms(90, 2, **size)).cover(START, covered=done)
    assert share(plan, 88.8, 0.2, 89.8, 1.8) > 0.95


def test_a_sweep_backs_out_of_a_place_that_no_search_gets_out_of(monkeypatch):
    grid_map = rooms(6, 3, (4, 0, 6, 1.2), (4, 1.8, 6, 3))
    monkeypatch.setattr(ShapedContext, "can_get_to", lambda _, targets, pose: pose[0] < 80)
    plan = planner(MOWER, grid_map).cover(START, zone=[(4.5, 1), (6, 1), (6, 2), (4.5, 2)])
    assert_drivable(plan, grid_map, START)
    assert share(plan, 4.6, 1.45, 5.6, 1.55) > 0.98
    assert plan.poses[-1, 0] < 4 and not plan.working[-1]


def test_a_sweep_does_not_back_over_all_its_work_to_a_tight_door(monkeypatch):
    grid_map = rooms(8, 3, (4, 0, 4.1, 1.1), (4, 1.9, 4.1, 3))
    monkeypatch.setattr(ShapedContext, "can_get_to", lambda _, targets, pose: pose[0] < 80)
    plan = planner(MOWER, grid_map).cover(START, zone=[(5, 0), (8, 0), (8, 3), (5, 3)])
    assert_drivable(plan, grid_map, START)
    after_work = plan.poses[np.flatnonzero(plan.working)[-1] :, :2]
    assert plan.poses[-1, 0] < 4 and plan.length > 50
    assert np.hypot(*np.diff(after_work, axis=0).T).sum() < 15


def tour_of_lanes(lanes, grid_map):
    """The x of the lanes that a tour drives. They run up the map, and are given in cells."""
    pieces = [Piece(np.array([(x, 20, math.pi / 2), (x, 42, math.pi / 2)])) for x in lanes]
    tours = []

    def only_a_tour(job):
        tours.append(drive_in_order(ShapedContext(job), job.starts, pieces, lambda _: None))
        raise Cancelled

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(
            "bfsdfs_planner.shaped.sweep.FootprintSweep.run", lambda s: only_a_tour(s.job)
        )
        planner(MOWER, grid_map).cover(START)
    ends = set(map(tuple, tours[0][:, :2].round(6).tolist()))
    return [x for x in lanes if {(x, 20), (x, 42)} <= ends]


@pytest.mark.parametrize("seed", range(5))
def test_a_failed_link_does_not_cost_the_pieces_beside_it(monkeypatch, seed):
    find, lanes = _Linker._find, list(range(20, 100, 4))
    fails = np.random.default_rng(seed).random((50, 50)) < 0.5
    monkeypatch.setattr(
        _Linker, "_find", lambda self, a, b, cost: None if fails[a, b] else find(self, a, b, cost)
    )
    assert tour_of_lanes(lanes, rooms(6, 3)) == lanes


def test_only_the_pieces_that_no_link_leads_to_are_dropped(monkeypatch):
    """There are more of them in a row than the tour drops for their cost alone."""
    find, lanes = _Linker._find, list(range(20, 300, 4))

    def find_outside(self, a, b, cost):
        return None if 60 <= self.entries[b, 0] < 260 else find(self, a, b, cost)

    monkeypatch.setattr(_Linker, "_find", find_outside)
    assert tour_of_lanes(lanes, rooms(16, 3)) == [x for x in lanes if not 60 <= x < 260]
