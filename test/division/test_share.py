"""A share as a value, and the checks of a team."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from shapely.geometry import Polygon

from bfsdfs_planner import InvalidInput, Settings
from bfsdfs_planner.division.share import Share
from bfsdfs_planner.division.team import Teammate, check_team
from bfsdfs_planner.model.geometry import Frame, fill_polygons
from bfsdfs_planner.support.limits import MAX_ROBOTS

FRAME = Frame(0.05, (3.0, -2.0, 0.4))


@pytest.fixture
def mask():
    """An L of 7 m², with a hole."""
    mask = np.zeros((200, 300), dtype=bool)
    mask[40:120, 60:80] = mask[40:60, 80:140] = True
    mask[50, 70] = False
    return mask


def test_a_share_is_the_same_after_json_and_on_another_window(mask):
    share = Share.of(mask, FRAME)
    text = json.dumps(asdict(share))
    assert len(text) < 300
    read = Share(**json.loads(text))
    assert read == share and hash(read) == hash(share)
    assert read.area == pytest.approx(mask.sum() * 0.05**2)
    assert np.array_equal(read.cells_on(FRAME, mask.shape), mask)
    assert np.array_equal(read.cells_on(FRAME.shifted(65, 30), (50, 40)), mask[30:80, 65:105])


def test_an_empty_share_has_no_floor_and_no_zone(mask):
    share = Share.of(np.zeros_like(mask), FRAME)
    assert not share and share == Share()
    assert share.area == 0 and share.zone_within() == ()
    assert not share.cells_on(FRAME, mask.shape).any()


def test_all_of_the_zone_but_the_share_counts_as_covered(mask):
    share = Share.of(mask, FRAME)
    (zone,) = share.zone_within()
    in_zone = fill_polygons([FRAME.to_cells(zone)], mask.shape)
    others = share.all_other_floor()
    covered = Share.of(others.cells == 100, others.frame).cells_on(FRAME, mask.shape)
    assert np.array_equal(in_zone & ~covered, mask)
    assert Polygon(zone).area < (4 + 2 * 3) ** 2


def test_the_zone_is_cut_by_those_of_the_job_that_hold_some_of_the_share(mask):
    def box(left, low, right, high):
        return FRAME.to_metres([(left, low), (right, low), (right, high), (left, high)])

    across, beside, far = box(-500, 45, 500, 55), box(100, 100, 120, 120), box(400, 0, 500, 50)
    share = Share.of(mask, FRAME)
    (zone,) = share.zone_within([beside, across, far])
    assert Polygon(across).buffer(1e-6).contains(Polygon(zone))
    assert Polygon(zone).area == pytest.approx(0.5 * 8)
    assert share.zone_within([beside, far]) == ()


@pytest.mark.parametrize("change", [{"bits": "AAAA"}, {"bits": "é"}, {"rows": 7}, {"rows": 10**9}])
def test_a_damaged_share_is_refused(mask, change):
    with pytest.raises(InvalidInput):
        replace(Share.of(mask, FRAME), **change).cells_on(FRAME, mask.shape)


def test_bodies_may_touch_but_not_overlap():
    small, large = Settings(robot_radius=0.1), Settings(robot_radius=0.3)
    check_team([Teammate(small, (0, 0)), Teammate(large, (0.4, 0))])
    close = [Teammate(small, (5, 5)), Teammate(small, (0, 0)), Teammate(large, (0.35, 0))]
    with pytest.raises(InvalidInput, match=r"starts of robot 2 at \(0, 0\) and robot 3 .* overlap"):
        check_team(close)
    with pytest.raises(InvalidInput, match=r"of b at .* and c at"):
        check_team(close, ["a", "b", "c"], slack=0.04)
    check_team(close, slack=0.06)


def test_even_points_cannot_start_at_one_place():
    with pytest.raises(InvalidInput, match="overlap"):
        check_team([Teammate(Settings(robot_radius=0), (1, 1))] * 2)


def test_long_bodies_fit_side_by_side_but_not_in_line():
    long = Settings(algorithm="sweep", footprint="[[-0.5,-0.1],[0.5,-0.1],[0.5,0.1],[-0.5,0.1]]")
    check_team([Teammate(long, (0, 0, 0)), Teammate(long, (0, 0.3, 0))])
    with pytest.raises(InvalidInput, match="overlap"):
        check_team([Teammate(long, (0, 0, 0)), Teammate(long, (0.9, 0, 0))])


def test_two_robots_cannot_have_one_goal():
    with pytest.raises(InvalidInput, match="the goals of robot 1"):
        check_team([Teammate(Settings(), (x, 0), goal=(5, 5)) for x in (0, 1)])


def test_the_size_of_a_team_is_limited():
    team = [Teammate(Settings(), (x, 0)) for x in range(MAX_ROBOTS + 1)]
    check_team(team[:-1])
    with pytest.raises(InvalidInput, match="101 robots; the limit is 100"):
        check_team(team)
    with pytest.raises(InvalidInput, match="at least one"):
        check_team([])
