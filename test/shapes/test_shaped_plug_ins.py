"""An algorithm with `shaped=True` is run for a robot that is not round, and its result checked."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bodies import CAR, FORWARD_CAR, WAFFLE, assert_drivable
from checks import rooms

import bfsdfs_planner as bp
from bfsdfs_planner import Algorithm, Planner, Purpose, Room, Route, Settings
from bfsdfs_planner.support import registry

FLOOR = rooms(6, 4)
PILLAR = rooms(6, 4, (2.5, 0.5, 3.5, 2))
START, GOAL = (1, 1, 0), (5, 1, 0)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_ALGORITHMS", dict(registry._ALGORITHMS))


def planner_with(kind, run, grid_map=FLOOR, robot=CAR, **settings):
    bp.register(Algorithm("mine", kind, run, "A plug-in", shaped=True))
    return Planner(grid_map, Settings(algorithm="mine", **robot, **settings))


def lane(job, left, right, y):
    """Work along +x, between places in metres."""
    return Route.through(job.space.to_cells([(left, y, 0), (right, y, 0)]), Purpose.WORK)


def test_a_search_plug_in_decides_the_route():
    def by_way_of_the_far_side(query, starts, goals):
        via = bp.Ends.at(query.space.to_cells([(3, 3, 0)]))
        poses = np.vstack([query.search(starts, via), query.search(via, goals)[1:]])
        assert query.can_drive(poses).all() and query.cost(poses) > 4 / FLOOR.resolution
        return poses

    plan = planner_with("search", by_way_of_the_far_side).plan(START, GOAL)
    assert_drivable(plan, FLOOR, START)
    assert np.hypot(*(plan.poses[:, :2] - (3, 3)).T).min() < 1e-6
    assert plan.poses[-1].tolist() == list(GOAL)


@pytest.mark.parametrize("robot", [{}, WAFFLE, CAR])
def test_the_plug_in_of_the_docs_plans_for_any_shape(robot):
    page = (Path(__file__).parents[2] / "docs" / "shapes.md").read_text()
    names = {}
    exec(re.search(r"```python\n(# direct\.py.*?)```", page, re.S)[1], names)
    bp.register(names["DIRECT"])
    settings = Settings(algorithm="direct", **robot)
    assert Planner(FLOOR, settings).plan(START, GOAL).length == pytest.approx(4, abs=0.1)
    if robot:  # hybrid_astar would find the way round
        with pytest.raises(bp.NoValidPath):
            Planner(PILLAR, settings).plan(START, GOAL)


def test_a_plug_in_is_led_out_of_a_cramped_start():
    start = (1, 0.13, 0)
    plan = planner_with("search", bp.PoseQuery.search).plan(start, GOAL)
    assert plan.cramped[0] and plan.poses[0].tolist() == list(start)
    assert not Planner(FLOOR, plan.settings).blocks(plan)


def straight(query, starts, goals):
    return [starts.poses[0], goals.poses[0]]


@pytest.mark.parametrize(
    ("run", "grid_map", "goal", "words"),
    [
        (straight, PILLAR, GOAL, "an unsafe step"),
        (straight, FLOOR, (1, 3, 0), "can't drive"),
        (straight, FLOOR, (0.5, 1, 0), "can't drive"),
        (straight, FLOOR, (1, 1, 2), "can't drive"),
        (lambda query, starts, goals: [1, 2], FLOOR, GOAL, "not a list of poses"),
        (lambda query, starts, goals: [[math.nan] * 3], FLOOR, GOAL, "not a list of poses"),
        (lambda query, starts, goals: starts.poses, FLOOR, GOAL, "from the start to the goal"),
        (lambda query, starts, goals: goals.poses, FLOOR, GOAL, "from the start to the goal"),
        (lambda query, starts, goals: [[1e9, 0, 0]], FLOOR, GOAL, "far off the map"),
    ],
)
def test_a_bad_search_result_is_refused(run, grid_map, goal, words):
    with pytest.raises(bp.AlgorithmError, match=f"'mine' returned .*{words}"):
        planner_with("search", run, grid_map, FORWARD_CAR).plan(START, goal)


def test_a_slide_to_a_goal_without_a_yaw_is_not_taken_for_a_needless_turn():
    def slide(query, starts, goals):
        return [starts.poses[0], goals.poses[np.abs(goals.poses[:, 2]).argmin()]]

    with pytest.raises(bp.AlgorithmError, match="can't drive"):
        planner_with("search", slide).plan(START, (1, 3))


def test_a_coverage_plug_in_decides_the_work_and_the_planner_adds_the_goal():
    def two_lanes(job):
        if job.coverage_grid.is_partial:  # a large gap
            return job.join([])
        return job.join([lane(job, 2, 4, 2), lane(job, 2, 4, 3)])

    plan = planner_with("coverage", two_lanes).cover(START, GOAL)
    assert_drivable(plan, FLOOR, START)
    assert set(plan.poses[:-1][plan.working, 1].round(6)) == {2, 3}
    assert plan.poses[-1].tolist() == list(GOAL)
    swath = 2 * 0.4 + math.pi * 0.2**2
    covered = plan.metrics.reachable_area - plan.metrics.missed_area
    assert covered == pytest.approx(2 * swath, rel=0.05)


def test_a_coverage_plug_in_is_run_for_each_room_in_order():
    def one_lane(job):
        grid = job.coverage_grid
        x, _ = grid.cspace.frame.to_metres(np.argwhere(grid.traversable).mean(axis=0)[::-1])
        return job.join([lane(job, x - 0.5, x + 0.5, 2)])

    west = Room.of("west", [[(0, 0), (3, 0), (3, 4), (0, 4)]])
    east = Room.of("east", [[(3, 0), (6, 0), (6, 4), (3, 4)]])
    planner = planner_with("coverage", one_lane, rooms=["east", "west"])
    plan = planner.cover(START, known_rooms=[west, east])
    worked = plan.poses[:-1][plan.working, 0]
    assert worked[0] > 3 and (worked < 3).any()


@pytest.mark.parametrize(
    ("run", "zone", "words"),
    [
        (lambda job: lane(job, 1, 5, 1), None, "an unsafe step"),
        (lambda job: lane(job, 1, 2, 3), None, "does not begin at one of job.starts"),
        (lambda job: Route.through([job.start]), None, "not triples"),
        (lambda job: None, None, "not a Route"),
        (
            lambda job: job.join([lane(job, 1, 5, 3)]),
            [(1, 2.5), (2, 2.5), (2, 3.5), (1, 3.5)],
            "outside the zone",
        ),
    ],
)
def test_a_bad_coverage_result_is_refused(run, zone, words):
    def only_once(job):
        is_first_pass = job.starts.includes(job.space.to_cells([START])[0])
        return run(job) if is_first_pass else job.join([])

    with pytest.raises(bp.AlgorithmError, match=f"'mine' returned .*{words}"):
        planner_with("coverage", only_once, PILLAR).cover(START, zone=zone)


@pytest.mark.parametrize(("name", "request_"), [("hybrid_astar", "plan"), ("sweep", "cover")])
def test_a_built_in_algorithm_is_reached_through_its_registry_entry(name, request_):
    registry._ALGORITHMS[name] = replace(registry.find_algorithm(name), run=lambda *given: None)
    planner = Planner(FLOOR, Settings(algorithm=name, **CAR))
    with pytest.raises(bp.AlgorithmError, match=f"'{name}' returned None"):
        getattr(planner, request_)(START, GOAL)


def test_the_default_search_supports_the_robot():
    for robot, name in [({}, "astar"), (CAR, "hybrid_astar"), (FORWARD_CAR, "hybrid_astar")]:
        settings = Settings(**robot)
        assert settings.default_search == name
        assert settings.supports(registry.find_algorithm(name))


def test_trips_use_the_chosen_search_only_if_it_supports_the_robot():
    assert planner_with("search", straight).settings.search_for_trips == "mine"
    assert Settings(algorithm="bfs").search_for_trips == "bfs"
    assert Settings(algorithm="sweep").search_for_trips == "astar"
    assert Settings(algorithm="bfs", **CAR).search_for_trips == "hybrid_astar"
