"""The order of visits, against an exact solver on the times of real plans."""

import itertools
import math

import numpy as np
import pytest
from checks import rooms

from benchmarks.visits import best_time, leg_times, random_places
from bfsdfs_planner import Cancel, Cancelled, GoalOccupied, Planner, Settings, load_scene
from bfsdfs_planner.planning.visits import quickest_order
from bfsdfs_planner.search.ordering import cheapest_order

HOUSE = load_scene("house")
CAR = {"robot_radius": 0.15, "turning_radius": 0.3, "allow_reverse": True}


def time_of(stops, times):
    return sum(times[a, b] for a, b in itertools.pairwise(stops))


@pytest.mark.parametrize("seed", range(20))
def test_the_order_is_near_the_best_also_where_costs_differ_by_direction(seed):
    chance = np.random.default_rng(seed)
    points = chance.uniform(0, 10, (14, 2))
    costs = np.linalg.norm(points[:, None] - points, axis=2)
    costs += seed % 2 * chance.uniform(0, 5, costs.shape)
    order = cheapest_order(costs, Cancel())
    assert [order[0], *sorted(order[1:-1]), order[-1]] == list(range(14))
    assert time_of(order, costs) <= 1.02 * best_time(costs)


@pytest.mark.parametrize(("robot", "count"), [({}, 12), (CAR, 6)])
@pytest.mark.parametrize("seed", range(2))
def test_routes_and_laps_are_within_two_per_cent_of_the_best(robot, count, seed):
    planner = Planner(HOUSE.grid_map, Settings(algorithm="hybrid_astar", smooth=True, **robot))
    places = random_places(planner, HOUSE.start, count, seed)
    times = leg_times(planner, [HOUSE.start, *places, HOUSE.start])
    for end in (HOUSE.start, None):
        if end is None:
            times[:, -1] = 0
        found = quickest_order(planner, HOUSE.start, places, end=end)
        assert sorted(found.order) == list(range(count))
        seconds = time_of([0, *np.add(found.order, 1), count + 1], times)
        assert seconds <= 1.02 * best_time(times)
        assert found.seconds == pytest.approx(seconds)


def test_the_turn_at_the_start_counts():
    planner, places = Planner(rooms(6, 2)), [(2, 1), (4.1, 1)]
    assert quickest_order(planner, (3, 1, 0), places).order == [1, 0]
    assert quickest_order(planner, (3, 1, math.pi), places).order == [0, 1]


@pytest.mark.parametrize("robot", [{}, CAR])
def test_places_out_of_reach_are_named(robot):
    planner = Planner(rooms(8, 3, (5, 0, 6, 3)), Settings(**robot))
    places = [(4, 1), (7, 1), (2, 1), (5.5, 1), (20, 1), (2, 1)]
    found = quickest_order(planner, (1, 1), places)
    assert found.order[-1] == 0 and sorted(found.order) == [0, 2, 5]
    assert list(found.out_of_reach) == [1, 3, 4]
    assert "outside the map" in found.out_of_reach[4]
    assert quickest_order(planner, (1, 1), []).order == []
    with pytest.raises(GoalOccupied):
        quickest_order(planner, (1, 1), places, end=(5.5, 1))


def test_a_door_that_only_the_inner_circle_fits_does_not_count():
    wide = [[-0.1, -0.4], [0.6, -0.4], [0.6, 0.4], [-0.1, 0.4]]
    planner = Planner(rooms(6, 3, (3, 0, 3.1, 1.2), (3, 1.7, 3.1, 3)), Settings(footprint=wide))
    found = quickest_order(planner, (1, 1, 0), [(2, 2), (4.5, 1.5), (1, 2)])
    assert (sorted(found.order), list(found.out_of_reach)) == ([0, 2], [1])


def test_a_dead_end_comes_last_or_is_left_out_of_a_lap():
    grid_map = rooms(6, 3, (3, 0, 6, 1.2), (3, 1.8, 6, 3))
    planner = Planner(grid_map, Settings(**CAR | {"allow_reverse": False}))
    start, places = (2, 1.5, 0), [(4, 1.5, 0), (1, 1), (1, 2)]
    assert quickest_order(planner, start, places).order[-1] == 0
    lap = quickest_order(planner, start, places, end=start)
    assert sorted(lap.order) == [1, 2] and "drive on" in lap.out_of_reach[0]


def test_ordering_can_be_cancelled():
    cancel = Cancel()
    cancel.set()
    with pytest.raises(Cancelled):
        quickest_order(Planner(rooms(3, 3)), (1, 1), [(2, 2)], cancel=cancel)
