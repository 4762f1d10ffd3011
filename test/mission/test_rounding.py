"""Corners are rounded, but never at the cost of clearance, keep-out areas, zones or coverage."""

import math

import numpy as np
import pytest
from checks import along
from scipy.spatial import cKDTree
from trials import FLAT, HALL, SWEEP, new_trial, started, trip, walled

from bfsdfs_planner import Planner, Settings
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.rounding import rounded
from bfsdfs_planner.model.geometry import holds
from bfsdfs_planner.model.trajectory import turns_of
from bfsdfs_planner.planning.request import World

WIDE = Settings(tool_width=1.5)


def elbow(working=False):
    poses = np.array([[0.5, 1, 0], [2, 1, math.pi / 2], [2, 2.5, math.pi / 2]])
    return Course.along(poses, np.full(2, working))


def cut_of(course):
    return np.hypot(*(course.poses[:, :2] - (2, 1)).T).min()


@pytest.mark.parametrize("kind", ["wall", "keepout"])
def test_a_corner_is_cut_only_as_far_as_the_clearance_allows(kind):
    inside = walled(4.5, 3, (1.0, 1.25, 1.75, 2.0))
    settings = Settings(tool_width=4, robot_radius=0.2)
    planner = (
        Planner(inside, settings) if kind == "wall" else Planner(HALL, settings, keepout=inside)
    )
    course = rounded(elbow(), planner, ())
    points = along(course.poses[:, :2], 0.002)
    assert np.hypot(*(points - points.clip((1.0, 1.25), (1.75, 2.0))).T).min() > 0.25 - 0.005
    assert cut_of(course) < cut_of(rounded(elbow(), Planner(HALL, settings), ()))


def test_work_does_not_cut_across_the_inner_corner_of_its_zone():
    zone = np.array([(0, 0), (3, 0), (3, 3), (1.995, 3), (1.995, 1.005), (0, 1.005)])
    planner = Planner(HALL, WIDE)
    assert not all(holds(zone, pose[:2]) for pose in rounded(elbow(True), planner, ()).poses)
    assert all(holds(zone, pose[:2]) for pose in rounded(elbow(True), planner, [zone]).poses)


def test_what_is_left_of_a_rounded_course_has_its_corners_again():
    course = rounded(elbow(), Planner(HALL, WIDE), ())
    course.at = 10
    assert cut_of(course) > 0.03
    assert cut_of(course.rest()) == 0
    assert course.rest().gap_to(course.poses[10], 0) <= 0.05


def test_a_sweep_takes_the_time_that_was_estimated_and_covers_what_was_planned():
    plan = Planner(FLAT, SWEEP.settings).cover((0.5, 0.5, 0))
    trial = started(SWEEP, FLAT, start=plan.poses[0])
    trial.step()
    course = trial.mission.executor.course
    trial.run(20)
    time_left = course.seconds_left(SWEEP.settings.robot)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.robot.time - 20 == pytest.approx(time_left, rel=0.05)
    assert trial.robot.time == pytest.approx(plan.metrics.estimated_time, rel=0.05)
    assert trial.robot.time < plan.metrics.length / 0.3 + plan.metrics.rotation / 0.52
    assert trial.mission.progress > plan.metrics.coverage - 0.007
    track = np.array(trial.track)[:, :2]
    assert cKDTree(along(course.poses[:, :2], 0.002)).query(track)[0].max() < 0.015


@pytest.mark.parametrize("goal", [(4.0, 2.5), (2.6, 0.6), (0.52, 0.62)])
def test_a_staircase_of_cells_is_driven_straight_within_the_margin(goal):
    blocked = walled(4.5, 3, (1.5, 0, 1.9, 1.2), (2.8, 1.6, 3.1, 3))
    planner = Planner(blocked, Settings(algorithm="bfs"))
    plan, robot = planner.plan((0.5, 0.5), goal), planner.settings.robot
    course = rounded(Course.along(plan.poses, plan.working), planner, ())
    assert not planner.unsafe_segments(course.poses).any()
    assert course.poses[[0, -1], :2] == pytest.approx(plan.poses[[0, -1], :2])
    for one, other in ((course, plan), (plan, course)):
        gaps = cKDTree(along(one.poses[:, :2], 0.002)).query(other.poses[:, :2])[0]
        assert gaps.max() <= robot.safety_margin
    assert np.abs(turns_of(course.poses)[:-1]).sum() < 0.6 * plan.metrics.rotation


def test_work_keeps_its_smallest_steps():
    stairs = np.array([[1, 1, 0], [2, 1, 0], [2, 1.04, 0], [3, 1.04, 0]])
    planner = Planner(HALL, Settings())
    work, travel = (
        rounded(Course.along(stairs, np.full(3, on)), planner, ()) for on in (True, False)
    )
    assert np.ptp(work.poses[:-1, 2]) > 1 and np.ptp(travel.poses[:-1, 2]) == 0


def test_the_scan_is_checked_along_the_curve_and_not_along_the_corner():
    trial = new_trial(HALL, start=(0.5, 1, 0), obstacles=(1.4, 1.25, 1.75, 1.5))
    request = trip((2, 2.5), tool_width=4, robot_radius=0.22)
    trial.mission.start(request, elbow())
    trial.step()
    curve = trial.mission.executor.course.poses[:, :2]
    assert np.hypot(*(curve - (1.75, 1.25)).T).min() < 0.2
    assert (trial.run(60), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_long_course_is_handed_over_in_pieces_without_slowing():
    trial = started(trip((14.5, 0.5)), walled(15, 1))
    pieces, drive = [], trial.driver.drive
    trial.driver.drive = lambda poses: (pieces.append(poses), drive(poses))
    assert trial.run() is State.COMPLETE
    assert len(pieces) == 2
    x = np.array(trial.track)[:, 0]
    assert np.diff(x[(x > 0.7) & (x < 14.3)]).min() > 0.2 * 0.05


def test_a_new_keepout_area_is_checked_against_the_curves():
    trial = new_trial(HALL, start=(0.5, 1, 0))
    trial.mission.start(trip((2, 2.5), tool_width=4, robot_radius=0.2), elbow())
    trial.run(1)
    trial.set_world(World(HALL, keepout=walled(4.5, 3, (1.0, 1.25, 1.75, 2.0))))
    assert trial.run(60) is State.COMPLETE
    track = np.array(trial.track)[:, :2]
    assert np.hypot(*(track - track.clip((1.0, 1.25), (1.75, 2.0))).T).min() > 0.25 - 0.01
