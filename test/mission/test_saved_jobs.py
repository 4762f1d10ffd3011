"""What a later job does with the progress and the report of an earlier one."""

import json
import os
import time

import pytest
from trials import ROOM, SWEEP, covering, restarted, started, trip

from bfsdfs_planner.mission.outcome import State

HOUR = 3600
CORNER = ((0, 0), (1, 0), (1, 1), (0, 1))


def killed(trial, store, hours_ago):
    """Run a little, and return the next process, which starts so long after the last save."""
    trial.run(10)
    for path in store.unfinished():
        then = path.stat().st_mtime - hours_ago * HOUR
        os.utime(path, (then, then))
    return restarted(trial, store)


@pytest.mark.parametrize("hours", [0, 7, -0.5])
def test_a_start_goes_on_with_a_recent_job_and_says_so(store, hours):
    first = started(SWEEP, ROOM, store)
    mission = killed(first, store, hours).mission
    answer = mission.start(SWEEP)
    assert "picked up" in answer and first.mission.job.began in answer
    assert mission.notice == answer
    assert mission.job.id == first.mission.job.id and mission.progress > 0.05
    mission.cancel()
    assert (mission.start(SWEEP), mission.notice) == ("started sweep", "")


@pytest.mark.parametrize("hours", [9, 23, 30 * 24, -30 * 24])
def test_a_start_does_an_old_job_afresh_and_keeps_its_progress(store, hours):
    first = started(SWEEP, ROOM, store)
    mission = killed(first, store, hours).mission
    assert mission.start(SWEEP) == "started sweep"
    assert mission.job.id != first.mission.job.id and mission.progress == 0
    mission.cancel()
    mission.resume(SWEEP.settings)
    assert mission.job.id == first.mission.job.id and mission.progress > 0.05


def test_a_resume_goes_on_with_a_job_of_any_age(store):
    first = started(SWEEP, ROOM, store)
    mission = killed(first, store, 365 * 24).mission
    mission.resume(SWEEP.settings)
    assert mission.job.id == first.mission.job.id and mission.progress > 0.05


def test_a_job_that_is_killed_every_day_leaves_one_old_file(store):
    trial = started(SWEEP, ROOM, store)
    for _ in range(3):
        yesterday = trial.mission.job.id
        trial = killed(trial, store, 24)
        assert trial.mission.start(SWEEP) == "started sweep"
    assert len(store.unfinished()) == 1
    trial.mission.cancel()
    trial.mission.resume(SWEEP.settings)
    assert trial.mission.job.id == yesterday


def test_a_job_that_the_disk_refused_grows_old_too(store, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    trial = started(SWEEP, ROOM, store)
    trial.run(5)
    yesterday = time.time() - 24 * HOUR
    with monkeypatch.context() as then:
        then.setattr("os.fsync", disk_full)
        then.setattr(trial.mission.context, "date", lambda: yesterday)
        trial.mission.pause()
    assert trial.mission.start(SWEEP) == "started sweep"


def test_a_trip_leaves_the_report_of_a_sweep(store):
    trial = started(covering(CORNER), ROOM, store)
    assert trial.run() is State.COMPLETE
    of_sweep = trial.mission.report.to_json()
    trial.mission.start(trip((1.5, 1)))
    assert trial.run() is State.COMPLETE
    assert store.report_path.read_text() == of_sweep
    assert json.loads(store.trip_report_path.read_text())["algorithm"] == "astar"
