"""Several zones, and boundaries that were recorded by driving round them."""

import json
import math

import numpy as np
import pytest
from checks import COVERAGE, SMALL, along, assert_valid, points_in, rooms, share_swept
from matplotlib.path import Path as Polygon

from bfsdfs_planner import Cause, InvalidSetting, InvalidZone, Planner, Settings
from bfsdfs_planner.model.zones import checked_zones
from bfsdfs_planner.planning.request import Request


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def cover(grid_map, zone, algorithm="sweep", **settings):
    planner = Planner(grid_map, Settings(algorithm=algorithm, **SMALL | settings))
    return planner.cover((0.5, 0.5), zone=zone)


@pytest.mark.parametrize("algorithm", COVERAGE)
@pytest.mark.parametrize("left", [4, 3, 2], ids=["apart", "touching", "overlapping"])
def test_two_zones_are_both_covered(left, algorithm):
    grid_map, boxes = rooms(7, 4), [(1, 1, 3, 3), (left, 1.5, 6, 3.5)]
    plan = cover(grid_map, [box(*each) for each in boxes], algorithm)
    assert_valid(plan, grid_map, (0.5, 0.5))
    for each in boxes:
        assert share_swept(plan, points_in(*each)) > 0.98
    x, y = along(plan.poses, 0.01, plan.working).T
    inside = [(x >= a) & (y >= b) & (x <= c) & (y <= d) for a, b, c, d in boxes]
    assert (inside[0] | inside[1]).all()
    assert plan.metrics.free_area == pytest.approx(4 + 2 * (6 - left) - 1.5 * max(3 - left, 0))


def test_zones_that_touch_are_swept_as_one():
    halves = cover(rooms(7, 4), [box(1, 1, 3, 3), box(3, 1, 6, 3)])
    assert np.array_equal(halves.poses, cover(rooms(7, 4), box(1, 1, 6, 3)).poses)


def test_a_small_zone_far_from_a_large_one_is_not_skipped():
    plan = cover(rooms(20, 9), [box(1, 1, 9, 8), box(19, 8, 19.3, 8.3)], tool_width=1)
    assert share_swept(plan, points_in(19, 8, 19.3, 8.3)) > 0.98


def test_a_zone_out_of_reach_is_named_and_an_empty_one_refused():
    grid_map = rooms(6, 3, (3, 0, 3.1, 3))
    part = cover(grid_map, [box(1, 1, 2, 2), box(4, 1, 5, 2)]).metrics.left_out[0]
    assert (part.cause, part.area) == (Cause.CLOSED_OFF, pytest.approx(1))
    with pytest.raises(InvalidZone, match="zone 2 is empty"):
        cover(grid_map, [box(1, 1, 2, 2), box(40, 1, 50, 2)])


@pytest.mark.parametrize(
    "boundary",
    [
        [*box(1, 1, 4, 3), (1, 1), (1.02, 1)],
        [*box(1, 1, 4, 3), (1, 0.98)],
        [*box(1, 1, 4, 3), (1.01, 0.98)],
        [(2, 1), (4, 1), (4, 3), (1, 3), (1, 1), (2.02, 1)],
        [(1, 1), (4, 1), (4.05, 0.95), (4, 0.9), (4, 3), (1, 3)],
    ],
)
def test_a_boundary_that_overshoots_is_covered(boundary):
    assert share_swept(cover(rooms(5, 4), boundary), points_in(1, 1, 4, 3)) > 0.985


@pytest.mark.parametrize("seed", range(20))
def test_a_noisy_drive_that_runs_past_its_start_keeps_its_floor(seed):
    chance = np.random.default_rng(seed)
    angles = np.linspace(0, math.tau + chance.uniform(0, 0.6), 300) * chance.choice([-1, 1])
    track = 3 * np.c_[np.cos(angles), np.sin(angles)] + chance.normal(0, 0.02, (300, 2))
    (polygon,) = checked_zones(track)
    points = points_in(-4, -4, 4, 4)
    inside, radii = Polygon(polygon).contains_points(points), np.hypot(*points.T)
    assert inside[radii < 2.8].all()
    assert not inside[radii > 3.1].any()


@pytest.mark.parametrize("first", range(4))
@pytest.mark.parametrize(
    ("corners", "place"),
    [([(0, 0), (2, 2), (2, 0), (0, 2)], "1, 1"), ([(0, 0), (31, 31), (31, 29), (0, 60)], "30, 30")],
    ids=["even", "one small lobe"],
)
def test_a_figure_of_eight_is_refused_with_the_place(corners, place, first):
    with pytest.raises(InvalidZone, match=rf"crosses itself at \({place}\)"):
        checked_zones(np.roll(corners, first, axis=0))


def test_a_zone_lifts_the_limit_on_a_narrow_tool():
    grid_map, narrow = rooms(52, 52), {"tool_width": 0.049}
    with pytest.raises(InvalidSetting, match="give a zone"):
        cover(grid_map, None, **narrow)
    planner = Planner(grid_map, Settings(algorithm="sweep", **narrow))
    grid = planner.coverage_grid((1, 1), zone=box(1, 1, 2, 2))
    assert grid.coverable_area == pytest.approx(1, abs=0.01)


def test_a_request_keeps_one_zone_or_several():
    one, other = tuple(box(0, 0, 1, 1)), tuple(box(2, 2, 3, 3))
    for zone, zones in [(None, ()), (one, (one,)), ((one, other), (one, other))]:
        request = Request(Settings(), None, zone)
        assert Request.from_json(request.to_json()) == request
        assert request.zones == zones
    stored = json.dumps({"settings": {"algorithm": "sweep"}, "goal": None, "zone": one})
    assert Request.from_json(stored).zones == (one,)
