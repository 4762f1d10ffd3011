"""Missions in rooms, and on a battery."""

import math

import numpy as np
import pytest
from trials import (
    DOOR,
    FLAT,
    change,
    covering,
    new_trial,
    restarted,
    stand,
    started,
    swept,
    trip,
)

from bfsdfs_planner import InvalidSetting
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.mission.report import Report
from bfsdfs_planner.planning.request import ordered
from bfsdfs_planner.render.rooms import report_picture

ROOMS = """rooms:
  - {name: near, polygon: [[0, 0], [1.65, 0], [1.65, 1.6], [0, 1.6]]}
  - {name: far, polygon: [[1.65, 0], [3.3, 0], [3.3, 1.6], [1.65, 1.6]]}
"""
NEAR, FAR = (0.15, 0.15, 1.45, 1.45), (1.85, 0.15, 3.15, 1.45)


@pytest.fixture
def in_rooms(tmp_path):
    file = tmp_path / "rooms.yaml"
    file.write_text(ROOMS)
    return lambda *names: covering(rooms_file=file, rooms=names, by_room=True)


def test_a_room_behind_a_shut_door_is_skipped_and_done_at_the_end(in_rooms):
    trial = started(in_rooms("far", "near"), FLAT, obstacles=DOOR)
    trial.run(until=lambda: (trial.mission.progress or 0) > 0.4)
    assert max(x for x, _, _ in trial.track) < 1.6
    change(trial, obstacles=())
    assert trial.run() is State.COMPLETE
    far, near = trial.mission.report.rooms
    assert (far.name, near.name) == ("far", "near") and min(far.coverage, near.coverage) > 0.97
    assert far.area == pytest.approx(1.6 * 1.6, abs=0.1)
    assert far.time + near.time == pytest.approx(trial.mission.report.seconds["total"], abs=0.5)
    assert swept([trial], FAR) > 0.97


def test_a_door_that_stays_shut_is_reported_and_drawn(in_rooms):
    trial = started(in_rooms(), FLAT, None, MissionOptions(blocked_timeout=5), obstacles=DOOR)
    assert trial.run() is State.INCOMPLETE
    report = Report.from_json(trial.mission.report.to_json())
    near, far = report.rooms
    assert near.coverage > 0.9 and far.coverage == 0 and "rooms not covered: far" in report.message
    assert "blocked" in far.left[0].cause and math.dist(far.left[0].blocked_at, (1.6, 0.8)) < 0.5
    picture = report_picture(trial.mission.report_view(), "svg").decode()
    assert "0% in 0 s" in picture and "way blocked" in picture


def test_saved_progress_is_picked_up_only_for_the_same_rooms(in_rooms, tmp_path):
    store = ProgressFiles(tmp_path / "progress.npz")
    trial = started(in_rooms("near"), FLAT, store)
    trial.run(10)
    trial.mission.pause()
    trial = restarted(trial, store)

    def start(*names):
        message = trial.mission.start(in_rooms(*names))
        trial.run(0.2)
        trial.mission.pause()
        return message

    assert "started" in start("far") and "started" in start()
    assert "picked up" in start("Near")
    assert trial.mission.job.room_seconds["near"] == pytest.approx(10, abs=0.5)
    (tmp_path / "rooms.yaml").write_text(ROOMS.replace("[0, 1.6]", "[0, 1.0]"))
    assert "started" in start("near")

    (tmp_path / "rooms.yaml").unlink()  # a saved job has its rooms with it
    trial = restarted(trial, store)
    trial.mission.resume(covering().settings)
    trial.run()
    assert [room.name for room in trial.mission.report.rooms] == ["near"]
    assert trial.mission.report.rooms[0].coverage > 0.95


def test_on_a_low_battery_it_saves_goes_home_and_goes_on_once_charged(tmp_path):
    store = ProgressFiles(tmp_path / "progress.npz")
    trial = started(covering(), FLAT, store)
    mission = trial.mission
    trial.run(until=lambda: trial.robot.pose[0] > 2.5)
    mission.context.battery.read(0.1)
    trial.run(until=lambda: "battery" in mission.message)
    progress, left_at = mission.progress, len(trial.tool)
    assert trial.run() is State.CHARGING and store.path.exists()
    assert math.dist(trial.robot.pose[:2], (0.5, 0.5)) < 0.1
    mission.context.battery.read(0.6)
    stand(trial, 5)
    assert mission.state is State.CHARGING and not any(trial.tool[left_at:])
    assert mission.progress == progress
    mission.context.battery.read(0.9)
    trial.step()
    assert trial.run() is State.COMPLETE
    assert min(swept([trial], NEAR), swept([trial], FAR)) > 0.97


def test_a_pause_while_charging_holds_and_a_trip_is_not_broken_off():
    trial = new_trial()
    trial.mission.context.battery.read(0.05)
    trial.mission.start(covering())
    assert trial.run() is State.CHARGING
    trial.mission.pause()
    trial.mission.context.battery.read(1.0)
    stand(trial, 1)
    assert trial.mission.state is State.PAUSED
    trial.mission.context.battery.read(0.05)
    trial.mission.start(trip((2, 1)))
    assert trial.run() is State.COMPLETE


def test_the_robot_keeps_out_of_a_void():
    field = ((0, 0), (3, 0), (3, 2), (0, 2))
    void = ((1.3, 0.8), (1.7, 0.8), (1.7, 1.2), (1.3, 1.2))
    request = ordered(trip((2, 1)), {"overlap": 0.03}, zones=(field,), voids=(void,))
    assert (request.settings.algorithm, request.goal) == ("sweep", None)
    trial = started(request)
    assert trial.run() is State.COMPLETE
    gaps = (np.abs(np.array(trial.track)[:, :2] - (1.5, 1)) - 0.2).clip(0)
    assert np.hypot(*gaps.T).min() > 0.22
    with pytest.raises(InvalidSetting, match="no setting called 'speed'"):
        ordered(request, {"speed": 1})
