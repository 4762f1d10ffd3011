"""Coverage: the options of sweep and the walks, zones, keep-out and resuming."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import (
    COVERAGE,
    SEARCHES,
    SHARED,
    SMALL,
    along,
    assert_valid,
    cluttered,
    needs_shared,
    points_in,
    room_along,
    rooms,
    run,
    share_of_reach,
    share_swept,
    two_points,
)
from matplotlib.path import Path as Polygon

import bfsdfs_planner as bp
from benchmarks.cases import cases
from benchmarks.judges import judge
from bfsdfs_planner import GridMap, Planner, Settings, load_map, load_scene, save_map
from bfsdfs_planner.support import threads


def planner_for(grid_map, algorithm="sweep", keepout=None, **settings):
    return Planner(grid_map, Settings(algorithm=algorithm, **SMALL | settings), keepout=keepout)


def long_legs(plan, least):
    """The headings of the working legs of at least that length, in a plan with only corners."""
    return plan.poses[:-1, 2][
        plan.working & (np.hypot(*np.diff(plan.poses[:, :2], axis=0).T) > least)
    ]


@pytest.mark.parametrize("tool_width", [0.04, 0.12, 0.3, 1.7])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_plan_covers_99_per_cent(algorithm, seed, tool_width):
    grid_map = cluttered(seed)
    start, _ = two_points(grid_map, Settings(**SMALL), seed)
    plan = planner_for(grid_map, algorithm, tool_width=tool_width).cover(start)
    assert_valid(plan, grid_map, start)
    assert plan.metrics.coverage >= 0.99
    assert share_of_reach(plan, grid_map, start) >= 0.99


@pytest.mark.parametrize(
    ("seed", "overlap"),
    [(211, 0), (433, 0), (362, 0.03), (100280, 0.03)],
    ids=["clipped cell", "another clipped cell", "overlap", "overlap again"],
)
def test_a_tool_of_two_cells_covers_99_per_cent(seed, overlap):
    """Maps where an edge clips cells that the robot can't stand in, or overlap leaves 1.4 cells."""
    grid_map = cluttered(seed)
    start, _ = two_points(grid_map, Settings(**SMALL), seed)
    plan = planner_for(grid_map, tool_width=0.1, overlap=overlap).cover(start)
    assert share_of_reach(plan, grid_map, start) >= 0.99
    assert plan.metrics.coverage >= 0.99


def test_a_room_that_is_no_multiple_of_the_tool_has_no_strip_left():
    plan = planner_for(rooms(6, 2.3)).cover((1, 1))
    assert share_swept(plan, points_in(0.15, 0.03, 5.85, 2.27)) > 0.997
    assert plan.metrics.turns <= 22


def test_each_arm_of_a_corridor_is_swept_lengthwise():
    plan = planner_for(rooms(9, 9, (1.6, 1.6, 9, 9))).cover((0.8, 0.8))
    assert plan.metrics.turns < 25


def test_a_wide_tool_does_not_reach_through_a_wall():
    plan = planner_for(rooms(4, 2, (3, 0, 3.05, 2)), tool_width=1.7).cover((1, 1))
    assert plan.metrics.reachable_area == pytest.approx(6, abs=0.02)
    assert plan.metrics.unreachable_area == pytest.approx(1.9, abs=0.02)
    assert (plan.uncovered.cells[:, 61:] == 50).all()
    assert not plan.covered.cells[:, 60:].any()


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_same_input_gives_the_same_plan(algorithm):
    house = load_scene("house")
    first, second = (planner_for(house.grid_map, algorithm).cover(house.start) for _ in range(2))
    assert np.array_equal(first.poses, second.poses)


def test_the_plan_does_not_depend_on_which_thread_runs_first(monkeypatch):
    class AtOnce(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *task):
            AtOnce.tasks += 1
            future = super().submit(*task)
            future.result()
            return future

    house = load_scene("house")
    together = planner_for(house.grid_map).cover(house.start)
    with AtOnce(1) as at_once:
        monkeypatch.setattr(threads, "_other_threads", lambda: at_once)
        in_turn = planner_for(house.grid_map).cover(house.start)
    assert AtOnce.tasks > 0
    assert np.array_equal(in_turn.poses, together.poses)


def test_a_wide_tool_on_fine_cells_covers_both_sides_of_a_thin_wall():
    grid_map = rooms(6, 4, (3, 0, 3.02, 3), (1, 1, 1.04, 1.04), resolution=0.02)
    plan = planner_for(grid_map, tool_width=1.5).cover((0.5, 0.5))
    assert_valid(plan, grid_map, (0.5, 0.5))
    assert plan.metrics.coverage >= 0.99
    x, y = along(plan.poses, 0.05, plan.working).T
    assert (y[x < 3] < 1.5).any()
    assert (y[x > 3] < 1.5).any()


def test_sweep_angle_is_in_the_maps_frame():
    grid_map = GridMap(np.zeros((120, 120)), 0.05, (0, 0, 0.3))
    plan = planner_for(grid_map, sweep_angle=1.0, pose_spacing=100).cover((1, 3))
    assert (np.abs(np.sin(long_legs(plan, 2) - 1.0)) < 1e-6).sum() >= 14


def test_overlap_draws_the_lanes_closer():
    plan = planner_for(rooms(8, 4), overlap=0.1, pose_spacing=100).cover((1, 1))
    lanes = np.unique(plan.poses[:-1, 1][np.abs(np.diff(plan.poses[:, 0])) > 5].round(6))
    assert 0.19 < np.diff(lanes[1:-1]).max() <= 0.2 + 1e-6


def test_without_an_edge_pass_nothing_runs_along_the_short_walls():
    for edge_pass in (True, False):
        plan = planner_for(rooms(8, 3), edge_pass=edge_pass, pose_spacing=100).cover((0.3, 0.3))
        assert (np.abs(np.sin(long_legs(plan, 1.5))) > 0.99).any() == edge_pass
        assert plan.metrics.coverage > 0.97
        assert share_of_reach(plan, rooms(8, 3), (0.3, 0.3)) > 0.97


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_return_to_start_unless_there_is_a_goal(algorithm):
    planner = planner_for(rooms(4, 3), algorithm, return_to_start=True)
    assert planner.cover((1.01, 1.02, 0.5)).poses[-1].tolist() == [1.01, 1.02, 0.5]
    assert planner.cover((1, 1), (3, 2)).poses[-1, :2].tolist() == [3, 2]


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_tool_works_only_inside_a_zone(algorithm):
    grid_map = rooms(9, 6, (2, 0, 2.1, 5))
    zone = [(4.02, 1), (8, 1), (8, 5), (6.5, 5), (6.5, 2.5), (4.02, 2.5)]
    plan = planner_for(grid_map, algorithm).cover((1, 1), zone=zone)
    assert_valid(plan, grid_map, (1, 1))
    x, y = along(plan.poses, 0.01, plan.working).T
    assert ((x >= 4.02) & (x <= 8) & (y >= 1) & (y <= 5) & ((x >= 6.5) | (y <= 2.5))).all()
    inside = np.vstack([points_in(4.02, 1, 8, 2.5), points_in(6.5, 2.5, 8, 5)])
    assert share_swept(plan, inside) > 0.985
    assert plan.length < 4 * 9.75 / 0.3


@pytest.mark.parametrize("edge_pass", [True, False])
def test_lanes_stop_at_a_notch_in_the_zone(edge_pass):
    zone = [(1, 1), (7, 1), (7, 5), (4.2, 5), (4.2, 2), (4, 2), (4, 5), (1, 5)]
    planner = planner_for(rooms(8, 6), sweep_angle=0, edge_pass=edge_pass)
    plan = planner.cover((0.5, 0.5), zone=zone)
    assert plan.metrics.coverage > (0.99 if edge_pass else 0.97)
    assert share_of_reach(plan, rooms(8, 6), (0.5, 0.5), zone) > (0.99 if edge_pass else 0.97)
    assert plan.metrics.turns < 70


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_plan_covers_a_slanted_zone_and_stays_in_it(algorithm, seed):
    grid_map, chance = cluttered(seed), np.random.default_rng(seed)
    start, middle = two_points(grid_map, Settings(**SMALL), seed)
    angles = np.arange(5) * math.tau / 5 + chance.uniform(0, 1, 5)
    zone = middle + np.c_[np.cos(angles), np.sin(angles)] * chance.uniform(0.3, 2, (5, 1))
    planner = planner_for(grid_map, algorithm, tool_width=(0.1, 0.3, 1.0)[seed % 3])
    plan = planner.cover(start, zone=zone)
    assert_valid(plan, grid_map, start)
    assert plan.metrics.coverage >= 0.99
    assert share_of_reach(plan, grid_map, start, zone) >= 0.99
    assert Polygon(zone).contains_points(along(plan.poses, 0.01, plan.working)).all()


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_a_zone_smaller_than_the_tool_is_driven_to(algorithm):
    planner = planner_for(rooms(6, 4), algorithm, tool_width=1)
    plan = planner.cover((1, 1), zone=[(5, 3), (5.3, 3), (5, 3.3)])
    assert share_swept(plan, np.array([(5, 3), (5.3, 3), (5, 3.3)])) == 1
    assert plan.metrics.coverage == 1


@pytest.mark.parametrize(
    ("zone", "error", "cause"),
    [
        ([], bp.InvalidZone, "empty"),
        ([(1, 1), (2, 2), (3, 3)], bp.InvalidZone, "empty"),
        ([(50, 50), (51, 50), (51, 51)], bp.InvalidZone, "empty"),
        ([(0, 0), (2, 2), (2, 0), (0, 2)], bp.InvalidZone, "crosses itself"),
        ([(0, 0), (2, math.nan), (2, 0)], bp.InvalidZone, "finite"),
        ([(math.cos(a), math.sin(a)) for a in np.linspace(0, 6, 1001)], bp.InvalidZone, "limit"),
        ([(3.5, 0), (5, 0), (5, 2)], bp.NoValidPath, "can't be reached"),
    ],
)
def test_bad_zones_say_why(zone, error, cause):
    with pytest.raises(error, match=cause):
        planner_for(rooms(5, 3, (3, 0, 3.1, 3))).cover((1, 1), zone=zone)


@pytest.mark.parametrize("map_type", ["occupancy", "costmap"])
@pytest.mark.parametrize("algorithm", SEARCHES + COVERAGE)
def test_keep_out_on_its_own_grid_is_blocked(algorithm, map_type):
    cells = np.full((200, 200), -1)
    cells[100] = 100  # one line, thinner than a cell of the map
    mask = GridMap(cells, 0.013, (4, 0, math.pi / 2 + 0.2))
    planner = planner_for(rooms(6, 4), algorithm, mask, map_type=map_type)
    plan = (planner.plan if algorithm in SEARCHES else planner.cover)((1, 1), (5, 1))
    line = mask.frame.to_metres(np.column_stack([np.arange(200), np.full(200, 100)]))
    assert np.hypot(*(along(plan.poses, 0.02)[::3, None] - line).T).min() >= 0.17 - 0.0125


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_resuming_from_a_saved_grid_on_a_grown_map(algorithm, tmp_path):
    first = planner_for(rooms(4, 3), algorithm).cover((1, 1))
    save_map(first.covered, tmp_path / "covered.yaml")
    grown = GridMap(np.zeros((60, 160)), 0.05, (-4, 0, 0))
    rest = planner_for(grown, algorithm).cover((3, 2), covered=load_map(tmp_path / "covered.yaml"))
    assert_valid(rest, grown, (3, 2))
    assert share_swept(rest, points_in(0.5, 0.5, 3.5, 2.5)) < 0.15
    assert share_swept(rest, points_in(-3.8, 0.2, -0.2, 2.8)) > 0.99
    assert rest.metrics.coverage > 0.99
    assert rest.covered.cells[30, 120] == rest.covered.cells[30, 40] == 100


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_with_nothing_left_the_robot_stays(algorithm):
    done = GridMap(np.full((60, 80), 100))
    plan = planner_for(rooms(4, 3), algorithm).cover((1.025, 1.025), covered=done)
    assert (plan.length, plan.metrics.coverage) == (0, 1)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_last_patch_of_a_large_job_is_not_dropped(algorithm):
    done = GridMap(np.full((200, 300), 100))
    done.cells[150:155, 250:255] = 0
    plan = planner_for(rooms(15, 10), algorithm).cover((1, 1), covered=done)
    assert share_swept(plan, points_in(12.5, 7.5, 12.75, 7.75)) > 0.97


@pytest.mark.parametrize("algorithm", COVERAGE)
@pytest.mark.parametrize("seed", range(3))
def test_the_coverage_figure_is_true(seed, algorithm):
    grid_map = cluttered(seed)
    start, _ = two_points(grid_map, Settings(**SMALL), seed)
    plan = planner_for(grid_map, algorithm).cover(start)
    assert plan.metrics.coverage == pytest.approx(share_of_reach(plan, grid_map, start), abs=0.01)


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_progress_rises_and_a_cancel_stops_the_planning(algorithm):
    house, shares, cancel = load_scene("house"), [], bp.Cancel()
    planner = planner_for(house.grid_map, algorithm)
    planner.cover(house.start, progress=lambda share, _: shares.append(share))
    assert len(shares) > 4
    assert shares == sorted(shares)
    for stage in shares[:-1]:
        cancel = bp.Cancel()
        with pytest.raises(bp.Cancelled):
            planner.cover(
                house.start,
                cancel=cancel,
                progress=lambda s, _, c=cancel, at=stage: s < at or c.set(),
            )


def score_of_judge(case, algorithm):
    """The judge reads the map's file itself. It must agree with the plan's own figures."""
    plan = run(case.load(), case.start, None, algorithm=algorithm, **SMALL)
    with case.file() as file:
        floor = judge.load(file)
    path = {"poses": plan.poses, "working": plan.working}
    score = judge.score(floor, path, case.start, robot_radius=0.17, tool_width=0.3)
    assert score["safe"]
    assert plan.metrics.coverage == pytest.approx(score["coverage"], abs=0.005)
    return score


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_judge_agrees_on_the_house(algorithm):
    (house,) = cases(None, ["house"])
    assert score_of_judge(house, algorithm)["coverage"] >= 0.99


@needs_shared
@pytest.mark.parametrize("name", ["nav2_tb3_sandbox", "aws_small_house", "urjc_lab"])
@pytest.mark.parametrize("algorithm", COVERAGE)
def test_the_judge_agrees(algorithm, name):
    (case,) = cases(SHARED, [name])
    score = score_of_judge(case, algorithm)
    assert score["coverage"] >= 0.99
    if algorithm == "sweep":
        assert score["effort"] <= 0.8 * float(case.reference["nobleo_effort"])


@needs_shared
def test_the_depots_keep_out_mask():
    mask = load_map(SHARED / "maps/nav2_depot_keepout/depot_keepout.yaml")
    plan = planner_for(load_map(SHARED / "maps/nav2_depot/depot.yaml"), keepout=mask).cover(
        (4.625, 7.725)
    )
    assert room_along(GridMap(mask.cells.clip(0)), plan.poses).min() >= 0.17 - 0.0125
    assert plan.metrics.coverage >= 0.99
