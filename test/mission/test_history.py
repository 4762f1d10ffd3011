"""Every job's report is kept, and says what really happened."""

import json
import shutil
from concurrent.futures import Executor, Future
from datetime import datetime

import pytest
from checks import ROOT
from trials import DOOR, FLAT, ROOM, SWEEP, change, covering, new_trial, restarted, started, trip

from bfsdfs_planner.mission.history import read_history
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.file_format import read_job

ROOMS = """rooms:
  - {name: near, polygon: [[0, 0], [1.65, 0], [1.65, 1.6], [0, 1.6]]}
  - {name: far, polygon: [[1.65, 0], [3.3, 0], [3.3, 1.6], [1.65, 1.6]]}
"""


def set_date(trial, year, day):
    trial.date = lambda: datetime(year, 3, day, 9).timestamp()


def outcomes(store):
    return [(report.algorithm, report.outcome) for report in read_history(store).reports]


def test_every_job_is_listed_in_turn_whatever_the_date(store):
    trial = new_trial(ROOM, store)
    assert trial.mission.history().result().table() == "No job has been done yet."
    for year, request in ((2031, SWEEP), (1971, trip((1.5, 1))), (2031, SWEEP)):
        set_date(trial, year, 1)
        trial.mission.start(request)
        trial.run(20 if request.is_trip else 1)
        if trial.mission.is_active:
            trial.mission.cancel()
    assert outcomes(store) == [
        ("sweep", "cancelled"),
        ("astar", "complete"),
        ("sweep", "cancelled"),
    ]
    assert read_history(store).table().splitlines()[1].startswith("1971-03-01 09:00")
    assert read_history(store).reports[-1].to_json() == store.report_path.read_text()


def test_a_job_is_running_then_paused_and_once_killed_interrupted(store):
    first = started(SWEEP, ROOM, store)
    first.run(10)
    first.mission.pause()
    assert outcomes(store) == [("sweep", "paused")]
    first.mission.resume(SWEEP.settings)
    first.run(30)
    assert [report.outcome for report in first.mission.history().result().reports] == ["running"]

    second = restarted(first, store)
    (killed,) = second.mission.history().result().reports
    assert killed.outcome == "interrupted" and killed.message.startswith("interrupted; covered")
    assert 0.8 * first.mission.progress < killed.coverage <= first.mission.progress
    second.mission.start(SWEEP)
    second.run()
    assert outcomes(store) == [("sweep", "interrupted"), ("sweep", "complete")]


def test_a_room_is_done_on_the_day_of_its_own_work(store, tmp_path):
    (tmp_path / "rooms.yaml").write_text(ROOMS)
    request = covering(rooms_file=tmp_path / "rooms.yaml", by_room=True)
    trial = new_trial(FLAT, store, MissionOptions(blocked_timeout=5), obstacles=DOOR)
    set_date(trial, 2031, 1)
    trial.mission.start(request)
    assert trial.run() is State.INCOMPLETE
    assert read_history(store).table().endswith("far   not yet\nnear  2031-03-01")
    change(trial, obstacles=())
    set_date(trial, 2031, 4)
    trial.mission.resume(request.settings)
    assert trial.run() is State.COMPLETE
    assert read_history(store).rooms_last_done() == {"near": "2031-03-01", "far": "2031-03-04"}


def test_many_trips_push_out_only_trips(store, monkeypatch):
    monkeypatch.setattr("bfsdfs_planner.mission.history.HISTORY_LENGTH", 2)
    trial, jobs = new_trial(ROOM, store), []
    for request in (SWEEP, *[trip((1.5, 1))] * 4):
        trial.mission.start(request)
        trial.mission.cancel()
        jobs.append(trial.mission.job.id)
    assert [report.job for report in read_history(store).reports] == [jobs[0], *jobs[-2:]]


def test_the_report_of_a_release_with_no_history_is_its_first_entry(store):
    sample = min((ROOT / "test" / "data").glob("report*.json"))
    shutil.copy(sample, store.report_path)
    old = json.loads(sample.read_text())
    assert outcomes(store) == [(old["algorithm"], old["outcome"])]
    started(SWEEP, ROOM, store).mission.cancel()
    assert outcomes(store) == [(old["algorithm"], old["outcome"]), ("sweep", "cancelled")]


@pytest.mark.parametrize("text", ["", "[]", '{"job": "a"}'])
def test_a_damaged_entry_is_named_and_hides_no_other(store, text):
    trial = new_trial(ROOM, store)
    for _ in range(2):
        trial.mission.start(trip((1.5, 1)))
        trial.mission.cancel()
    damaged = min(store.reports_folder.iterdir())
    damaged.write_text(text)
    assert len(outcomes(store)) == 1 and f"cannot read {damaged}" in read_history(store).table()


class HungDisk(Executor):
    """It does nothing until it is told to, and fails whoever waits for it."""

    def __init__(self):
        self.queue = []

    def submit(self, function, *arguments):
        future = Future()
        future.result = lambda: pytest.fail("it waited for the disk")
        self.queue.append(lambda: function(*arguments))
        return future


@pytest.mark.parametrize("end", ["pause", "find", "charge"])
def test_the_robot_never_waits_for_the_disk_and_loses_nothing(store, end):
    trial = started(SWEEP, ROOM, store)
    mission = trial.mission
    disk = mission.store.writer = HungDisk()
    trial.run(20)
    if end == "charge":
        mission.context.battery.read(0.05)
        assert trial.run() is State.CHARGING
    elif end == "find":
        mission.detect((1, 1))
    else:
        mission.pause()
    assert not store.path.exists()
    for write in disk.queue:
        write()
    assert len(read_job(store.path, None).record.strokes) == len(mission.task.coverage.strokes) > 0
    assert read_history(store).reports[0].coverage == pytest.approx(mission.progress)
