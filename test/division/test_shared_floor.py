"""Who gets which floor."""

from dataclasses import replace

import numpy as np
import pytest
from checks import SMALL, cluttered, rooms, two_points
from scipy import ndimage

from bfsdfs_planner import Cancel, Cancelled, NoValidPath, Planner, Room, Settings, StartOccupied
from bfsdfs_planner.division.floor import SharedFloor
from bfsdfs_planner.division.team import Teammate
from bfsdfs_planner.planning.request import World

SWEEP = Settings(algorithm="sweep", **SMALL)
HALL = rooms(12, 6)


def team_at(*starts, settings=SWEEP):
    return [Teammate(settings, start) for start in starts]


def masks(floor, allotments):
    cspace = floor.grid.cspace
    return [each.share.cells_on(cspace.frame, cspace.shape) for each in allotments]


def box(floor, left, low, right, high):
    cspace = floor.grid.cspace
    x, y = cspace.frame.to_metres(np.indices(cspace.shape).T[..., ::-1]).T
    return (left < x) & (x < right) & (low < y) & (y < high) & (floor.grid.coverable > 0)


def divided(grid_map, team, **job):
    floor = SharedFloor(World(grid_map), team, **job)
    return floor, floor.divide(team)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_shares_from_one_dock_are_even_and_each_in_one_piece(count):
    floor, allotments = divided(HALL, team_at(*((0.5, 0.5 + 0.5 * n) for n in range(count))))
    shares = masks(floor, allotments)
    assert np.array_equal(sum(shares), floor.grid.coverable > 0)
    assert all(ndimage.label(share)[1] == 1 for share in shares)
    seconds = [each.seconds for each in allotments]
    assert max(seconds) < 1.06 * np.mean(seconds)


@pytest.mark.parametrize("seed", range(12))
def test_any_team_gets_all_of_a_cluttered_floor_once(seed):
    grid_map, chance = cluttered(seed), np.random.default_rng(seed)
    team = []
    for index in range(2 + seed % 4):
        radius, width, speed = chance.uniform((0.05, 0.04, 0.1), (0.2, 0.8, 1))
        settings = replace(SWEEP, robot_radius=radius, tool_width=width, max_speed=speed)
        team.append(Teammate(settings, two_points(grid_map, settings, 10 * seed + index)[0]))
    floor, allotments = divided(grid_map, team)
    owners, wanted = sum(masks(floor, allotments)), floor.grid.coverable > 0
    assert (owners <= wanted).all()
    assert owners.sum() > 0.998 * wanted.sum()


def test_each_robot_gets_the_floor_that_it_stands_on():
    _, allotments = divided(HALL, team_at((1, 1), (11, 5), (1, 5), (11, 1)))
    assert max(each.travel_seconds for each in allotments) < 5


@pytest.mark.parametrize("better", [{"tool_width": 0.6}, {"max_speed": 0.6, "max_turn_rate": 1.04}])
def test_a_quicker_robot_gets_as_much_more_as_it_can_do_in_the_same_time(better):
    team = [Teammate(SWEEP, (1, 1)), Teammate(replace(SWEEP, **better), (1, 2))]
    _, allotments = divided(HALL, team)
    seconds = []
    for mate, allotment in zip(team, allotments, strict=True):
        zone, others = allotment.share.zone_within(), allotment.share.all_other_floor()
        plan = Planner(HALL, mate.settings).cover(mate.start, zone=zone, covered=others)
        seconds.append(plan.metrics.estimated_time)
    assert allotments[1].share.area > 1.3 * allotments[0].share.area
    assert max(seconds) < 1.1 * np.mean(seconds)


def test_the_way_there_counts_and_a_robot_that_is_too_far_gets_nothing():
    corridor, zone = rooms(80, 2, resolution=0.1), [(0, 0), (6, 0), (6, 2), (0, 2)]
    _, (near, middling, far) = divided(corridor, team_at((1, 1), (20, 1), (79, 1)), zone=zone)
    assert middling.travel_seconds == pytest.approx(14 / 0.3, rel=0.1)
    assert 0 < middling.share.area < 0.8 * near.share.area
    assert not far.share and far.seconds == 0


def test_two_like_rooms_are_parted_at_their_door():
    two_rooms = rooms(10, 5, (4.95, 0, 5.05, 2), (4.95, 3, 5.05, 5))
    floor, allotments = divided(two_rooms, team_at((4, 2.5), (6, 2.5)))
    left, right = masks(floor, allotments)
    assert left[box(floor, 0, 0, 4.6, 5)].all() and right[box(floor, 5.4, 0, 10, 5)].all()


def test_known_rooms_are_kept_whole_where_that_costs_little():
    halves = [
        Room.of("west", [[(0, 0), (6.13, 0), (6.13, 6), (0, 6)]]),
        Room.of("east", [[(6.13, 0), (12, 0), (12, 6), (6.13, 6)]]),
    ]
    floor, allotments = divided(HALL, team_at((5, 3), (7, 3)), known_rooms=halves)
    assert np.array_equal(masks(floor, allotments)[0], box(floor, 0, 0, 6.13, 6))


def test_floors_that_are_not_joined_go_to_their_own_robots_and_a_shut_room_to_none():
    three_rooms = rooms(12, 4, (2, 0, 2.2, 4), (9, 0, 9.2, 4))
    floor, allotments = divided(three_rooms, team_at((1, 1), (5, 1), (5, 2)))
    alone, *pair = masks(floor, allotments)
    assert np.array_equal(alone, box(floor, 0, 0, 2, 4))
    assert np.array_equal(sum(pair), box(floor, 2, 0, 9, 4))
    assert floor.grid.coverable_area == pytest.approx(8 + 27.2, rel=0.05)


def test_a_closet_goes_to_the_robot_that_fits_through_its_door():
    closet = rooms(10, 4, (8, 0, 8.1, 1.7), (8, 2.2, 8.1, 4))
    large = replace(SWEEP, robot_radius=0.35, tool_width=0.7)
    floor, allotments = divided(closet, [Teammate(large, (7, 2)), Teammate(SWEEP, (1, 2))])
    assert masks(floor, allotments)[1][box(floor, 8.3, 0, 10, 4)].all()
    assert allotments[0].seconds == pytest.approx(allotments[1].seconds, rel=0.15)


def test_what_is_left_is_divided_among_robots_that_were_not_there_at_first():
    floor = SharedFloor(World(HALL), team_at((1, 1)))
    patches = box(floor, 1, 1, 3, 4), box(floor, 9, 1, 11, 4) | box(floor, 7, 5, 7.5, 5.5)
    late = [Teammate(SWEEP, (2, 5)), Teammate(replace(SWEEP, robot_radius=0.12), (10, 5))]
    west, east = masks(floor, floor.divide(late, patches[0] | patches[1]))
    assert np.array_equal(west | east, patches[0] | patches[1])
    assert west[patches[0]].all() and east[patches[1]].mean() > 0.85


def test_crumbs_go_to_one_robot_and_nothing_to_none():
    team = team_at((1, 1), (10, 5))
    floor = SharedFloor(World(HALL), team)
    far, near = floor.divide(team, box(floor, 9, 4, 9.5, 4.5))
    assert not far.share and near.share.area == pytest.approx(0.25)
    assert not any(each.share for each in floor.divide(team, box(floor, 0, 0, 0, 0)))


def test_a_robot_in_a_wall_gets_nothing_and_a_team_of_such_is_refused():
    walled = rooms(6, 4, (0, 0, 2, 4))
    floor, (stuck, free) = divided(walled, team_at((1, 1), (4, 1)))
    assert not stuck.share and np.array_equal(masks(floor, [free])[0], floor.grid.coverable > 0)
    assert not floor.divide(team_at((1, 1)))[0].share
    with pytest.raises(StartOccupied):
        SharedFloor(World(walled), team_at((1, 1)))


def test_a_zone_that_no_robot_reaches_is_refused():
    with pytest.raises(NoValidPath, match="zone can't be reached"):
        divided(rooms(6, 4, (3, 0, 3.2, 4)), team_at((1, 1)), zone=[(4, 1), (5, 1), (5, 2)])


def test_a_cancel_is_heeded():
    team, cancel = team_at((1, 1), (2, 1)), Cancel()
    floor = SharedFloor(World(HALL), team)
    cancel.set()
    with pytest.raises(Cancelled):
        floor.divide(team, cancel=cancel)
