"""Dubins and Reeds-Shepp curves: each leads to the goal, and the shortest is OMPL's."""

import cmath
import itertools
import math

import numpy as np
import pytest

from bfsdfs_planner._kernels import car_curves

RADIUS = 0.7


def pairs():
    """Random pairs of poses, then those on a lattice, where circles touch and angles are 0."""
    chance = np.random.default_rng(0)
    for size in np.repeat([0.3, 1, 4], 150):
        yield chance.uniform(-1, 1, (2, 3)) * (size, size, math.pi)
    for x, y, quarters in itertools.product(range(-2, 5, 2), range(-2, 3), range(4)):
        yield np.array([(0, 0, 0), (x * RADIUS, y * RADIUS, quarters * math.pi / 2)])


@pytest.mark.parametrize("may_reverse", [False, True])
def test_every_curve_ends_at_the_goal(may_reverse):
    for start, goal in pairs():
        for curve in car_curves(start, goal, RADIUS, may_reverse):
            place, facing = complex(*start[:2]), cmath.exp(1j * start[2])
            for length, turn in curve.tolist():
                assert turn == 0 or math.isclose(abs(length / turn), RADIUS)
                assert may_reverse or length > -1e-8
                swing = cmath.exp(1j * turn)
                place += facing * (length / turn * (swing - 1) / 1j if turn else length)
                facing *= swing
            assert abs(place - complex(*goal[:2])) < 1e-6
            assert abs(facing - cmath.exp(1j * goal[2])) < 1e-6


@pytest.mark.parametrize("may_reverse", [False, True])
def test_the_shortest_curve_is_as_long_as_ompls(may_reverse):
    base = pytest.importorskip("ompl.base", reason="OMPL is absent: pip install ompl")
    space = (base.ReedsSheppStateSpace if may_reverse else base.DubinsStateSpace)(RADIUS)
    states = space.allocState(), space.allocState()
    for poses in pairs():
        for state, (x, y, yaw) in zip(states, poses.tolist(), strict=True):
            state.setX(x)
            state.setY(y)
            state.setYaw(yaw)
        curves = car_curves(*poses, RADIUS, may_reverse)
        shortest = min(np.abs(curve[:, 0]).sum() for curve in curves)
        assert shortest == pytest.approx(space.distance(*states), abs=1e-6), poses
