"""Claims on floor, and the messages that carry them."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bfsdfs_planner import InvalidInput, Settings, load_map
from bfsdfs_planner.fleet.claims import last_free, reach_of
from bfsdfs_planner.fleet.codec import from_json, to_json
from bfsdfs_planner.fleet.messages import LEASE, STEP, Motion, Order, Profile, Stance
from bfsdfs_planner.fleet.traffic import MOST_TOLD, Traffic
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.right_of_way import GiveWay, Permit
from bfsdfs_planner.sim.wiring import AtOnce

ROBOT = Settings().robot
SEPARATION = 2 * reach_of(ROBOT)


def line(start, end):
    return np.linspace(start, end, round(math.dist(start, end) / STEP) + 1)


def driving(start, end):
    way = line(start, end)
    return Motion(Stance.DRIVING, way[:1], 0.0, way, course=1, target=len(way) - 1)


def parked(x, y):
    return Motion(Stance.PARKED, np.array([(x, y)]), 0.0, np.array([(x, y)]))


def new_traffic():
    return Traffic(AtOnce(), spaces=None)


def test_a_way_is_free_up_to_the_separation():
    assert last_free(line((0, 0), (3, 0)), np.array([(2.05, 0.0)]), 0.5) == 15


def test_a_robot_that_is_too_near_may_leave_but_not_come_nearer():
    other = np.array([(0.0, 0.0)])
    assert last_free(line((0.5, 0), (2, 0)), other, 0.7) == 15
    assert last_free(line((0.5, 0), (-1, 0.5)), other, 0.7) == 0


@pytest.mark.parametrize("seed", range(5))
def test_no_two_claims_ever_meet(seed):
    chance, traffic = np.random.default_rng(seed), new_traffic()
    starts = [(x, y) for x in range(4) for y in range(3)]
    for index in chance.permutation(len(starts)):
        traffic.hear(str(index), ROBOT, parked(*starts[index]), 0.0, True)
    for index in chance.permutation(len(starts)):
        traffic.hear(str(index), ROBOT, driving(starts[index], chance.uniform(0, 3, 2)), 0.0, True)
    floors = [claim.floor for claim in traffic.claims.values()]
    assert sum(map(len, floors)) > 3 * len(floors)
    assert all(cdist(a, b).min() >= SEPARATION for i, a in enumerate(floors) for b in floors[:i])


@pytest.mark.parametrize("claims_expire", [True, False])
def test_the_claim_of_a_silent_robot_expires_only_if_scanners_can_guard(claims_expire):
    traffic, crossing = new_traffic(), driving((1, -1), (1, 1))
    traffic.hear("silent", ROBOT, driving((0, 0), (2, 0)), 0.0, True)
    for now in (1.0, LEASE):
        traffic.tick(now, claims_expire)
        assert traffic.hear("other", ROBOT, crossing, now, True).metres < 0.5
    traffic.tick(LEASE + 2, claims_expire)
    assert (traffic.hear("other", ROBOT, crossing, LEASE + 2, True).metres >= 2) == claims_expire


def test_an_order_does_not_grow_with_the_fleet():
    def order_size(count):
        traffic = new_traffic()
        for index in range(count):
            traffic.hear(str(index), ROBOT, parked(1 + index // 10, index % 10), 0.0, True)
        permit = traffic.hear("own", ROBOT, driving((0, 0), (5, 0)), 0.0, True)
        assert len(permit.neighbours) <= MOST_TOLD
        return len(to_json(Order("own", 0.0, permit)))

    assert order_size(99) <= 1.1 * order_size(20)


def test_messages_arrive_as_they_were_sent():
    discs = np.array([(-1.25, 4_500_000.5, 0.4), (3.001, 4_500_001.0, 0.4)])
    permit = Permit(course=3, give_way=GiveWay(7, (1.0, 2.0), discs))
    order = from_json(to_json(Order("a", 1.5, permit)), Order)
    assert (order.permit.metres, order.permit.give_way.refuge) == (-math.inf, (1.0, 2.0))
    assert np.array_equal(order.permit.give_way.discs, discs)
    assert order.permit.parked.shape == (0, 3)

    profile = Profile("a", 'r"1', "{}", {"dock": [1, 2]}, "map", load_map("room"), None)
    assert vars(from_json(to_json(profile), Profile)) == vars(profile)


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"$": "Order"}', '{"$": "os.system"}', '{"$": "rows", "data": "x", "columns": 2}'],
)
def test_a_malformed_message_is_refused(text):
    with pytest.raises(InvalidInput, match="a message is no Order"):
        from_json(text, Order)


def test_a_robot_that_its_scanner_stops_beside_another_keeps_farther_off():
    traffic, past = new_traffic(), driving((0, 0), (2, 0))
    traffic.hear("beside", ROBOT, parked(0.55, SEPARATION + 0.01), 0.0, True)
    assert traffic.hear("own", ROBOT, past, 0.0, True).metres >= 2
    traffic.hear("own", ROBOT, replace(past, is_blocked=True), 1.0, True)
    assert traffic.hear("own", ROBOT, replace(past, course=2), 2.0, True).metres < 0.5


def test_a_piece_is_sent_again_only_once_the_claim_takes_in_a_further_pose():
    course = Course.along(np.array([(0, 0, 0), (1, 0, 0)], dtype=float), np.array([False]))
    step = course.metres_at(1)
    course.allowed = 5.9 * step
    course.next_piece(stop_before_work=False, follows_curves=True)
    course.at = course.piece_end
    assert not course.wants_next_piece
    course.allowed = 6.1 * step
    assert course.wants_next_piece
