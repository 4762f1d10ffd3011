"""A report says which rooms are done, takes any job's own findings, and opens in later releases."""

import json
from dataclasses import replace

import pytest
from checks import ROOT
from trials import DOOR, FLAT, covering, started

from bfsdfs_planner.mission.job import Job
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import Outcome, State
from bfsdfs_planner.mission.report import Findings, Report, report_on
from bfsdfs_planner.support.reasons import Quoted

IMPATIENT = MissionOptions(blocked_timeout=5)
ROOMS = """rooms:
  - {name: near, polygon: [[0, 0], [1.65, 0], [1.65, 1.6], [0, 1.6]]}
  - {name: far, polygon: [[1.65, 0], [3.3, 0], [3.3, 1.6], [1.65, 1.6]]}
"""


@pytest.fixture
def by_room(tmp_path):
    (tmp_path / "rooms.yaml").write_text(ROOMS)
    return covering(rooms_file=tmp_path / "rooms.yaml", by_room=True)


def test_a_report_of_an_earlier_release_opens_whole():
    text = (ROOT / "test" / "data" / "report_without_rooms_done.json").read_text()
    report = Report.from_json(text)
    assert json.loads(report.to_json()) == json.loads(text) | {"rooms_done": []}
    far = report.rooms[1]
    assert (far.name, far.asked_area) == ("far", pytest.approx(1.93, abs=0.01))
    assert far.left[0].cause == "the way is blocked at (1.59, 0.82)"
    assert str(far.left[0]) == "1.92 m² at (2.475, 0.775): the way is blocked at (1.59, 0.82)"


def test_a_new_kind_of_job_adds_its_own_keys_and_words():
    findings = Findings(details={"shelves": [{"name": "a"}]}, notes=(Quoted("counted 1 shelf"),))
    job = Job(covering(), (0, 0, 0))
    report = report_on(job, findings, Outcome(State.COMPLETE), None, False, job.began)
    assert report.message == "complete; counted 1 shelf"
    assert json.loads(report.to_json())["shelves"] == [{"name": "a"}]
    assert Report.from_json(report.to_json()) == replace(report, notes=())


def test_a_room_behind_a_shut_door_is_not_done(by_room):
    trial = started(by_room, FLAT, None, IMPATIENT, obstacles=DOOR)
    assert trial.run() is State.INCOMPLETE
    assert Report.from_json(trial.mission.report.to_json()).rooms_done == ["near"]


def test_a_room_that_a_zone_takes_in_only_in_part_is_not_done(by_room):
    trial = started(replace(by_room, zone=((0, 0), (2.6, 0), (2.6, 1.6), (0, 1.6))), FLAT)
    assert trial.run() is State.COMPLETE
    assert trial.mission.report.rooms_done == ["near"]


def test_a_job_that_ends_early_has_done_the_room_in_which_a_box_stands(by_room):
    trial = started(by_room, FLAT, obstacles=(0, 1.1, 0.5, 1.6))
    trial.run(until=lambda: trial.robot.pose[0] > 2.9)
    trial.mission.cancel()
    report = trial.mission.report
    assert report.rooms[0].coverage < 0.9
    assert report.rooms_done == ["near"]
