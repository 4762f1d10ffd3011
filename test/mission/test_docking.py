"""From dock to dock, and charging on the way."""

import math

import numpy as np
import pytest
from trials import DOOR, FLAT, ROOM, change, covering, new_trial, restarted, swept, trip, walled

from bfsdfs_planner import InvalidInput, Settings
from bfsdfs_planner.control.drive import Drive
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State, Why
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.support.reasons import Quoted

DOCK, ON_CHARGER, AWAY = (0.53, 0.8, 3.14), (0.23, 0.8, 3.14), (2.5, 1.0, 0)
PATCH = ((2, 0), (3, 0), (3, 0.8), (2, 0.8))


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "rooms.yaml"
    file.write_text(f"format_version: 2\ndock: {list(DOCK)}\n")
    return file


def turtlebot(start=ON_CHARGER, grid_map=ROOM, store=None, options=None, **robot):
    """It docks by itself, and its lidar is off while it is docked."""
    robot = {"dock": DOCK, "docks_itself": True, "scanner": "rplidar"} | robot
    return new_trial(grid_map, store, options, start, **robot)


def to_dock(file):
    return Request(Settings(rooms_file=file), task="dock")


def spoil_readings(trial, spoil):
    """`spoil` turns the true share into the arguments of `Battery.read`, or into None."""
    battery = trial.mission.context.battery
    read = battery.read

    def spoiled(share, *_, **__):
        if arguments := spoil(share):
            read(**arguments)

    battery.__init__()
    battery.read = spoiled


def count_charges(trial, seconds):
    states = []
    end = trial.robot.time + seconds
    while trial.mission.is_active and trial.robot.time < end:
        trial.step()
        assert trial.robot.battery.share > 0
        states.append(trial.mission.state is State.CHARGING)
    return np.count_nonzero(np.diff(np.array(states, dtype=int)) == 1)


def test_a_job_undocks_with_no_scan_and_no_pose_works_and_returns(file):
    trial = turtlebot()
    trial.perception.add_correction, add_correction = (
        lambda *_: None,
        trial.perception.add_correction,
    )
    trial.stand(12)
    assert trial.mission.context.pose() is None and trial.mission.is_ready
    trial.mission.start(covering(PATCH, rooms_file=file))
    trial.run(until=lambda: "waiting" in trial.mission.message)
    trial.perception.add_correction = add_correction
    assert (trial.run(200), trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.robot.is_charging and swept([trial], (2.05, 0.15, 2.85, 0.75)) > 0.97
    seconds = trial.mission.report.seconds
    assert min(seconds["undocking"], seconds["docking"]) > 2


def test_a_trip_undocks_and_stays_at_its_goal_until_it_is_sent_to_the_dock(file):
    trial = turtlebot()
    trial.mission.start(trip((2, 1), rooms_file=file))
    assert trial.run(60) is State.COMPLETE and math.dist(trial.robot.pose[:2], (2, 1)) < 0.05
    trial.mission.start(to_dock(file))
    assert (trial.run(60), trial.robot.is_charging) == (State.COMPLETE, True)
    trial.stand(2)
    where = trial.robot.pose
    trial.mission.start(to_dock(file))
    assert (trial.run(2), trial.robot.pose) == (State.COMPLETE, where)
    assert (trial.mission.report.algorithm, trial.mission.message) == ("dock", "complete")


def test_with_no_docking_action_it_stands_at_the_pose(file):
    trial = new_trial(start=AWAY)
    with pytest.raises(InvalidInput, match="there is no dock"):
        trial.mission.start(to_dock(""))
    trial.mission.start(to_dock(file))
    assert trial.run(60) is State.COMPLETE
    assert (
        math.dist(trial.robot.pose[:2], DOCK[:2]) < 0.04 and math.cos(trial.robot.pose[2]) < -0.99
    )


def test_a_docked_robot_with_no_dock_in_the_file_says_so():
    trial = turtlebot()
    with pytest.raises(InvalidInput, match="put its dock in the rooms file"):
        trial.mission.start(covering())


@pytest.mark.parametrize("docks_itself", [True, False])
def test_a_docking_that_misses_the_contacts_is_tried_again(file, docks_itself):
    start = ON_CHARGER if docks_itself else DOCK
    trial = turtlebot(start, docks_itself=docks_itself, faults="failed_docking", battery_life=2000)
    trial.robot.battery.share = 0.6
    trial.stand(12)
    trial.mission.start(covering(PATCH, rooms_file=file))
    assert (trial.run(300), trial.robot.is_charging) == (State.COMPLETE, True)


def test_a_docking_that_keeps_failing_is_reported(file):
    trial, attempts = turtlebot(AWAY), []
    docker = trial.mission.context.docker
    docker.dock, docker.report = attempts.append, lambda: (Drive.FAILED, Quoted("no dock in view"))
    trial.mission.start(covering(PATCH, rooms_file=file))
    assert (trial.run(200), len(attempts)) == (State.FAILED, 3)
    message = trial.mission.message
    assert message.startswith("failed because the robot could not dock, as no dock in view")
    assert "the work itself was complete" in message and trial.mission.report.coverage > 0.97


def test_an_undocking_that_keeps_failing_is_reported(file):
    trial = turtlebot()
    trial.mission.context.docker.undock = lambda: None
    trial.mission.start(covering(rooms_file=file))
    assert trial.run(30) is State.FAILED
    assert trial.mission.message.startswith("failed because the robot could not undock")


def test_a_dock_behind_a_shut_door_is_reported(file):
    trial = turtlebot((2.5, 0.8, 0), FLAT, None, MissionOptions(blocked_timeout=5), obstacles=DOOR)
    trial.mission.start(to_dock(file))
    assert trial.run(100) is State.FAILED
    assert "could not drive home, as the way is blocked" in trial.mission.message


def test_a_job_that_fails_still_goes_home(file):
    trial = turtlebot()
    trial.mission.start(covering(((8, 8), (9, 8), (9, 9)), rooms_file=file))
    assert (trial.run(60), trial.robot.is_charging) == (State.FAILED, True)


def test_a_pause_stops_a_docking_and_a_resume_ends_it(file):
    trial = turtlebot(AWAY)
    trial.mission.start(covering(PATCH, rooms_file=file))
    trial.run(until=lambda: trial.mission.message.startswith("docking"))
    trial.run(1)
    trial.mission.pause()
    trial.stand(5)
    assert not trial.robot.is_charging
    paused_at = len(trial.tool)
    trial.mission.resume(Settings())
    assert (trial.run(60), trial.robot.is_charging) == (State.COMPLETE, True)
    assert not any(trial.tool[paused_at:])


def test_after_a_find_home_is_the_dock(file):
    options = MissionOptions(on_found="home")
    trial = turtlebot(options=options, target=(2.5, 1.5), sensing_range=0.8)
    trial.mission.start(covering(rooms_file=file))
    assert (trial.run(200), trial.robot.is_charging) == (State.FOUND, True)


@pytest.mark.parametrize(
    ("status", "pose", "undocks"),
    [
        ({"is_charging": True}, ON_CHARGER, True),
        ({"is_full": True}, ON_CHARGER, True),
        ({"is_full": True}, DOCK, False),
        ({"is_charging": True}, AWAY, False),
        ({}, ON_CHARGER, False),
    ],
)
def test_a_robot_that_does_not_say_is_undocked_only_on_evidence(status, pose, undocks):
    class Silent:
        is_served, is_docked = True, None

    context = new_trial(start=pose).mission.context
    context.docker = Silent()
    context.battery.read(0.8, **status)
    assert context.is_docked(DOCK) is undocks


READINGS = {
    "per cent": lambda share: {"percentage": 100 * share},
    "coarse steps": lambda share: {"percentage": math.ceil(share * 5) / 5},
    "volts": lambda share: {"percentage": math.nan, "voltage": 11 + 1.6 * share},
}


@pytest.mark.parametrize("kind", READINGS)
def test_a_job_that_outlasts_the_battery_charges_and_goes_on(file, kind):
    trial = turtlebot(grid_map=FLAT, battery_life=130)
    spoil_readings(trial, READINGS[kind])
    trial.mission.start(covering(rooms_file=file))
    assert 1 <= count_charges(trial, 1500) <= 4
    assert (trial.mission.state, trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.robot.is_charging and swept([trial], (1.9, 0.15, 3.15, 1.45)) > 0.97


def test_far_from_the_dock_it_turns_back_long_before_the_battery_is_low(file):
    trial = turtlebot(grid_map=walled(22, 2), battery_life=330)
    trial.mission.start(covering(((18, 0), (22, 0), (22, 2), (18, 2)), rooms_file=file))
    trial.run(until=lambda: "battery" in trial.mission.message)
    assert trial.robot.pose[0] > 17 and trial.robot.battery.share > 0.3
    assert trial.run() is State.CHARGING and trial.robot.battery.share > 0.05


def test_work_beyond_the_range_of_a_charge_is_given_up_at_the_dock(file):
    trial = turtlebot(grid_map=walled(22, 2), battery_life=130)
    trial.mission.start(covering(((20, 0), (22, 0), (22, 2), (20, 2)), rooms_file=file))
    count_charges(trial, 1500)
    assert (trial.mission.failure, trial.robot.is_charging) == (Why.OUT_OF_RANGE, True)


def test_a_job_begun_with_a_flat_battery_charges_before_it_undocks(file):
    trial = turtlebot(battery_life=200)
    trial.robot.battery.share = 0.0
    spoil_readings(trial, lambda share: {"percentage": share, "is_charging": True})
    trial.stand(1.5)
    trial.mission.start(trip((2, 1), rooms_file=file))
    assert trial.run(1) is State.CHARGING
    while trial.robot.is_charging:
        trial.step()
    assert trial.robot.battery.share > 0.88 and trial.run(60) is State.COMPLETE


def low_and_away(file, spoil, battery_life=200):
    options = MissionOptions(charge_timeout=0.15 * battery_life)
    trial = turtlebot(AWAY, options=options, battery_life=battery_life)
    trial.robot.battery.share = 0.14
    spoil_readings(trial, lambda share: spoil(share, trial.robot.is_charging))
    trial.mission.start(covering(PATCH, rooms_file=file))
    return trial


def test_a_charge_that_stops_short_of_full_will_do(file):
    trial = low_and_away(file, lambda share, _: {"percentage": min(share, 0.6)})
    assert (count_charges(trial, 400), trial.mission.state) == (1, State.COMPLETE)


def test_a_charge_that_never_begins_is_tried_again_and_reported(file):
    trial = low_and_away(file, lambda *_: {"percentage": 0.1})
    assert (count_charges(trial, 400), trial.mission.state) == (3, State.FAILED)
    assert "check the charger" in trial.mission.message


def test_a_battery_that_falls_silent_takes_the_robot_home_and_is_named(file):
    """The floor takes longer than a charge lasts."""
    options = MissionOptions(charge_timeout=70)
    trial = turtlebot(grid_map=walled(4.5, 3), options=options, battery_life=170)
    spoil_readings(trial, lambda share: trial.robot.time < 60 and {"percentage": share})
    trial.mission.start(covering(rooms_file=file))
    count_charges(trial, 600)
    assert "battery_state has fallen silent" in trial.mission.message and trial.robot.is_charging


def test_the_voltage_of_a_charger_is_not_taken_for_a_charge_twice(file):
    trial = low_and_away(file, lambda share, is_on: {"percentage": 1 if is_on else share}, 800)
    assert count_charges(trial, 600) == 1
    assert trial.mission.state is State.COMPLETE


def test_a_job_that_is_killed_while_it_charges_goes_on_from_the_dock(file, tmp_path):
    store = ProgressFiles(tmp_path / "progress.npz")
    first = turtlebot(grid_map=FLAT, store=store, battery_life=130)
    first.mission.start(covering(rooms_file=file))
    assert first.run() is State.CHARGING
    change(first, battery_life=1000)
    first.robot.battery.share = 0.9
    second = restarted(first, store)
    assert "picked up" in second.mission.start(covering(rooms_file=file))
    assert (second.finish(600), second.robot.is_charging) == (State.COMPLETE, True)
    assert (
        swept([first, second], (1.9, 0.15, 3.15, 1.45))
        > 0.97
        > swept([second], (0.9, 0.15, 3.15, 1.45))
    )
    store.release()
