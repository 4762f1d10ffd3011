"""A mission's time-outs hold when the robot's clock jumps."""

import pytest
from trials import DOOR, FLAT, ROOM, SWEEP, stand, started, trip

from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State

JUMPS = pytest.mark.parametrize("seconds", [-1e6, -7, 7, 1e6])


def at_a_shut_door():
    options = MissionOptions(blocked_timeout=25)
    return started(trip((2.8, 0.8)), FLAT, None, options, obstacles=DOOR)


@pytest.fixture(scope="module")
def seconds_at_the_door():
    trial = at_a_shut_door()
    assert trial.run(60) is State.FAILED
    return trial.robot.time


@JUMPS
@pytest.mark.parametrize("when", [3, 12])
def test_a_blocked_robot_gives_up_on_time(seconds, when, seconds_at_the_door):
    trial = at_a_shut_door()
    trial.run(when)
    trial.clock_offset += seconds
    assert trial.run(60) is State.FAILED
    assert "the way is blocked" in trial.mission.message
    assert trial.robot.time == pytest.approx(seconds_at_the_door, abs=4)
    assert trial.mission.report.seconds["total"] == pytest.approx(trial.robot.time, abs=1)


@JUMPS
def test_the_wait_for_a_scan_lasts_as_long_as_ever(seconds):
    trial = started(trip((2.5, 1.5)), ROOM, None, MissionOptions(stall_timeout=10))
    trial.perception.add_scan = lambda scan, now: None
    trial.run(5)
    trial.clock_offset += seconds
    assert trial.run(20) is State.FAILED
    assert trial.robot.time == pytest.approx(10.5, abs=1)


@JUMPS
def test_a_low_battery_is_heeded_and_a_dip_is_not(seconds):
    trial = started(SWEEP)
    trial.mission.context.battery.read(0.5)
    trial.run(5)
    trial.mission.context.battery.read(0.05)
    stand(trial, 4)
    trial.clock_offset += seconds
    stand(trial, 4)
    assert "battery" not in trial.mission.message
    stand(trial, 2.5)
    assert "the battery is low" in trial.mission.message


@JUMPS
def test_a_trip_goes_on_across_a_jump(seconds):
    trial = started(trip((2.5, 1.5)))
    trial.run(3)
    trial.clock_offset += seconds
    assert trial.run(15) is State.COMPLETE
    assert trial.robot.collisions == 0
