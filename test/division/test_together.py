"""The plans of a whole team, scored by the judge."""

from dataclasses import replace

import numpy as np
import pytest
from checks import COVERAGE, SMALL, grid, rooms

from benchmarks.division import judged_together
from bfsdfs_planner import (
    InvalidPlanner,
    InvalidSetting,
    Planner,
    Settings,
    StartOccupied,
    Teammate,
    cover_together,
    load_map,
)

SWEEP = Settings(algorithm="sweep", **SMALL)
HOUSE = load_map("house")
DOCK = (1.5, 0.8), (2.1, 0.8), (2.7, 0.8)


def planned_for(grid_map, starts, settings=SWEEP, **job):
    return cover_together(Planner(grid_map), [Teammate(settings, at) for at in starts], **job)


def work_of(plan):
    return plan.poses[1:, :2][plan.working]


@pytest.mark.parametrize("algorithm", COVERAGE)
def test_three_robots_cover_the_house_in_about_a_third_of_the_time(algorithm):
    settings = replace(SWEEP, algorithm=algorithm)
    planned = planned_for(HOUSE, DOCK, settings)
    score = judged_together(HOUSE, [(plan.poses, plan.working) for plan in planned.plans], settings)
    assert score.is_safe and score.coverage >= 0.99
    assert planned.metrics.coverage == pytest.approx(score.coverage, abs=0.004)
    assert [tuple(plan.poses[0, :2]) for plan in planned.plans] == list(DOCK)

    alone = Planner(HOUSE, settings).cover(DOCK[0]).metrics
    assert planned.metrics.estimated_time < 1.2 * alone.estimated_time / 3
    areas = [plan.metrics.reachable_area for plan in planned.plans]
    assert sum(areas) == pytest.approx(alone.reachable_area, rel=0.002)


def test_tools_are_on_only_in_the_zones():
    zones = [[(1, 1), (4, 1), (4, 4), (1, 4)], [(6, 1), (7, 1), (7, 3), (6, 3)]]
    planned = planned_for(rooms(8, 5), DOCK[:2], zone=zones)
    assert planned.metrics.reachable_area == pytest.approx(11) and planned.metrics.coverage > 0.99
    for plan in planned.plans:
        x, y = work_of(plan).T
        in_first = (np.abs(x - 2.5) < 1.55) & (np.abs(y - 2.5) < 1.55)
        assert (in_first | (np.abs(x - 6.5) < 0.55)).all()


def test_only_the_named_rooms_are_covered_and_each_robot_comes_back():
    settings = replace(SWEEP, rooms=("bedroom", "study"), return_to_start=True)
    planned = planned_for(HOUSE, DOCK[:2], settings)
    assert planned.metrics.coverage > 0.99
    for plan in planned.plans:
        x, y = work_of(plan).T
        assert (y > 5.6).all() and (np.abs(x - 5.75) > 1.2).all()
        assert plan.poses[-1, :2] == pytest.approx(plan.poses[0, :2])


def test_robots_of_different_sizes_and_shapes_share_a_floor():
    mower = Settings(
        algorithm="sweep",
        footprint="[[-0.12, -0.2], [0.48, -0.2], [0.48, 0.2], [-0.12, 0.2]]",
        allow_reverse=True,
        tool_offset_x=0.18,
    )
    large = replace(SWEEP, robot_radius=0.3, tool_width=0.4)
    team = [Teammate(mower, (1, 1, 0)), Teammate(large, (1, 3)), Teammate(SWEEP, (1, 4))]
    lawn = rooms(7, 5)
    planned = cover_together(Planner(lawn), team)
    assert planned.metrics.coverage > 0.98
    assert max(planned.metrics.robot_times) < 1.15 * np.mean(planned.metrics.robot_times)
    for mate, plan in zip(team, planned.plans, strict=True):
        assert not Planner(lawn, mate.settings).blocks(plan)


def test_all_stop_when_the_first_finds_the_target():
    whole, cut = (planned_for(rooms(8, 4), [(1, 1), (7, 3)], target=at) for at in (None, (6, 2)))
    assert cut.metrics.target_found and whole.metrics.target_found is None
    other, finder = sorted(cut.plans, key=lambda plan: plan.metrics.target_found)
    assert finder.metrics.target_found and not other.metrics.target_found
    assert np.hypot(*(finder.poses[-1, :2] - (6, 2))) < 0.151
    assert other.metrics.estimated_time == pytest.approx(finder.metrics.estimated_time, rel=0.1)
    uncut = whole.plans[cut.plans.index(other)]
    assert np.array_equal(other.poses, uncut.poses[: len(other.poses)])


def test_floor_that_is_covered_is_skipped():
    hall = rooms(8, 4)
    first = planned_for(hall, DOCK[:2], zone=[(0, 0), (5, 0), (5, 4), (0, 4)])
    rest = planned_for(hall, DOCK[:2], covered=first.covered)
    assert rest.metrics.coverage > 0.99
    assert all(np.median(work_of(plan)[:, 0]) > 5 for plan in rest.plans)


def test_a_robot_with_no_share_stays_or_goes_to_its_goal():
    zone = [(1, 1), (1.6, 1), (1.6, 1.6), (1, 1.6)]
    team = [Teammate(SWEEP, (1, 1)), Teammate(SWEEP, (7, 1)), Teammate(SWEEP, (7, 3), (5, 3))]
    worker, stays, goes = cover_together(Planner(rooms(8, 4)), team, zone=zone).plans
    assert worker.working.any() and len(stays.poses) == 1
    assert goes.length == pytest.approx(2, abs=0.05) and not goes.working.any()


def test_walks_on_a_text_grid_visit_every_cell():
    maze = grid("........", ".##..##.", "........", ".#.##.#.", "........")
    settings = Settings(algorithm="branch_queue", robot_radius=0, safety_margin=0, tool_width=1)
    planned = planned_for(maze, [(0.5, 0.5), (7.5, 4.5)], settings)
    assert planned.metrics.coverage == 1
    assert all(plan.metrics.reachable_area >= 12 for plan in planned.plans)


def test_errors_name_their_cause():
    with pytest.raises(StartOccupied, match=r"^robot 2: the start \(2.5, 1.9\)"):
        planned_for(HOUSE, [DOCK[0], (2.5, 1.9)])
    with pytest.raises(InvalidPlanner):
        planned_for(HOUSE, DOCK, Settings(algorithm="astar"))
    team = [Teammate(SWEEP, DOCK[0]), Teammate(replace(SWEEP, rooms=("hall",)), DOCK[1])]
    with pytest.raises(InvalidSetting, match="the same rooms"):
        cover_together(Planner(HOUSE), team)
