"""Bumps, drops and stalls: what the robot feels, and how it backs off."""

import math
from collections import deque

import numpy as np
import pytest
from scipy.spatial import cKDTree
from trials import HALL, new_trial, stand

from bfsdfs_planner import Settings
from bfsdfs_planner.control.drive import Drive, Hindrance

START, ACROSS = (1, 1.5, 0), np.array([(1, 1.5, 0), (4, 1.5, 0)])
BOX = "[[-0.16,-0.11],[0.16,-0.11],[0.16,0.11],[-0.16,0.11]]"
SHAPES = {
    "disc": {},
    "mower": {"footprint": "[[-0.12,-0.2],[0.48,-0.2],[0.48,0.2],[-0.12,0.2]]"},
    "car": {"footprint": BOX, "turning_radius": 0.4},
}
CAUSES = {
    "bumper": (Hindrance.BUMPED, {"things": "low 2.5 1 2.8 2", "contact_sensors": True}),
    "cliff": (Hindrance.CLIFF, {"things": "drop 2.5 1 3.5 2", "contact_sensors": True}),
    "blocked wheels": (Hindrance.STALLED, {"things": "low 2.5 1 2.8 2"}),
    "spinning wheels": (Hindrance.STALLED, {"things": "low 2.5 1 2.8 2", "faults": "wheel_spin"}),
}


def driving(path=ACROSS, shape="disc", **world):
    trial = new_trial(HALL, start=tuple(path[0]), **SHAPES[shape], **world)
    trial.driver.use(Settings(**SHAPES[shape], allow_reverse=True))
    trial.driver.drive(path)
    return trial


def stand_until(trial, condition, seconds=15):
    end = trial.robot.time + seconds
    while not condition() and trial.robot.time < end:
        trial.step()
    assert condition()


def is_blocked(trial):
    return lambda: trial.follower.report()[0] is Drive.BLOCKED


@pytest.mark.parametrize("scanner", ["ideal", "front", "none"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cause", CAUSES)
def test_it_stops_backs_off_and_says_where(cause, shape, scanner):
    kind, world = CAUSES[cause]
    trial = driving(shape=shape, scanner=scanner, **world)
    stand_until(trial, is_blocked(trial))
    stand(trial, 1)
    robot, contact = trial.robot, trial.perception.state(trial.robot.time).contact
    assert trial.follower.report() == (Drive.BLOCKED, kind)
    assert (contact.kind, robot.falls, robot.collisions, robot.velocity) == (kind, 0, 0, (0, 0))
    assert 0.08 < 2.5 - robot.pose[0] - robot.shape.outline[:, 0].max() < 0.3
    assert abs(robot.pose[1] - 1.5) < 0.03
    assert contact.points[:, 0].max() == pytest.approx(2.53, abs=0.07)
    farthest = max(x for x, _, _ in trial.track)
    assert 0.05 * sum(x > farthest - 0.005 for x, _, _ in trial.track) < 3  # seconds of pushing


def test_a_short_nose_is_driven_slowly_enough_to_stop_at_a_drop():
    waffle = {"footprint": "[[-0.205,-0.145],[0.077,-0.145],[0.077,0.145],[-0.205,0.145]]"}
    trial = new_trial(HALL, start=START, **waffle, **CAUSES["cliff"][1])
    trial.perception.has_cliff_sensor = True
    trial.driver.use(Settings(**waffle))
    trial.driver.drive(ACROSS)
    stand_until(trial, is_blocked(trial))
    assert (trial.follower.report()[1], trial.robot.falls) == (Hindrance.CLIFF, 0)


def test_a_nose_that_swings_into_something_swings_back():
    turn = np.array([(1, 1.5, yaw) for yaw in (0, 1.5)])
    trial = driving(turn, "mower", things="low 1 1.9 1.2 2.1", contact_sensors=True)
    stand_until(trial, is_blocked(trial))
    touched_at = max(yaw for _, _, yaw in trial.track)
    assert 0.15 < touched_at - trial.robot.pose[2] < 0.45
    assert math.dist(trial.robot.pose[:2], START[:2]) < 0.01
    assert cKDTree(trial.perception.contact.points).query((1.2, 1.9))[0] < 0.06


def test_a_car_backs_off_along_its_curve():
    yaws = np.linspace(0, 1.5, 31)
    curve = np.column_stack([1 + 0.6 * np.sin(yaws), 1.6 - 0.6 * np.cos(yaws), yaws])
    trial = driving(curve, "car", things="low 1.4 1.55 1.9 1.7", contact_sensors=True)
    stand_until(trial, is_blocked(trial))
    assert math.dist(trial.robot.pose[:2], (1, 1.6)) == pytest.approx(0.6, abs=0.015)
    assert max(yaw for _, _, yaw in trial.track) - trial.robot.pose[2] > 0.1


def test_a_pause_stops_the_retreat_and_the_next_path_finishes_it():
    trial = driving(**CAUSES["cliff"][1])
    stand_until(trial, lambda: trial.perception.contact)
    trial.driver.stop()
    stand(trial, 3)
    assert (trial.robot.velocity, trial.robot.cliff) == ((0, 0), True)
    trial.driver.drive(np.array([trial.robot.pose, (4, 1.5, 0)]))
    stand_until(trial, is_blocked(trial))
    assert (trial.robot.cliff, trial.robot.falls) == (False, 0)


@pytest.mark.parametrize(
    ("sensor", "reason"),
    [("set_bumper", Hindrance.BUMPER_PRESSED), ("set_cliff", Hindrance.OVER_A_DROP)],
)
@pytest.mark.parametrize("after", [0, 3])
def test_a_sensor_that_stays_on_leaves_the_robot_standing(sensor, reason, after):
    trial = driving()
    stand(trial, after)
    where, tell = trial.robot.pose, getattr(trial.perception, sensor)
    setattr(trial.perception, sensor, lambda _, now: tell(True, now))
    stand(trial, 5)
    trial.driver.drive(np.array([trial.robot.pose, (4, 1.5, 0)]))
    stand(trial, 5)
    assert (trial.follower.report(), trial.robot.velocity) == ((Drive.WAITING, reason), (0, 0))
    assert -0.2 < trial.robot.pose[0] - where[0] <= 0


def test_a_bump_while_something_else_steers_is_forgotten_once_the_robot_has_left():
    trial = new_trial(HALL, start=(2, 1.5, 0), **CAUSES["bumper"][1])
    for speed in [0.2] * 40 + [-0.2] * 60 + [0] * 10:
        trial.robot.command((speed, 0))
        trial.robot.advance(0.05)
        trial.sense()
    assert trial.perception.contact.kind is Hindrance.BUMPED
    trial.driver.drive(np.array([trial.robot.pose, (2, 1.5, 0)]))
    stand(trial, 3)
    assert trial.follower.report()[0] is Drive.ARRIVED


@pytest.mark.parametrize("lag", [0.2, 0.45])
def test_odometry_that_comes_late_is_no_stall(lag):
    trial = driving(
        np.array([(1, 1, 0), (1.6, 1, 0), (1.6, 1.6, 0), (2.2, 1.2, 0)]), scanner="none"
    )
    add_odometry, late = trial.perception.add_odometry, deque(maxlen=round(lag / 0.05) + 1)

    def add_late(pose, stamp, now):
        late.append((pose, stamp))
        add_odometry(*late[0], now)

    trial.perception.add_odometry = add_late
    stand_until(trial, lambda: trial.follower.report()[0] is Drive.ARRIVED, 30)
    assert trial.perception.contact is None
