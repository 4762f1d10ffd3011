"""Only the tick changes a mission's state, and a new kind of job is one class."""

import math
from concurrent.futures import Executor, Future

import numpy as np
import pytest
from trials import SWEEP, new_trial, started

from bfsdfs_planner import Settings
from bfsdfs_planner.mission.detours import travel
from bfsdfs_planner.mission.outcome import Activity, Outcome, State
from bfsdfs_planner.mission.tasks import JOB_TASKS
from bfsdfs_planner.mission.tasks.task import JobTask
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.support.threads import Mutable, working_copy


class SlowWorker(Executor):
    """It does its work at once, and hands the result over when told to."""

    def __init__(self):
        self.waiting = []

    def submit(self, function, *arguments):
        future = Future()
        self.waiting.append((future, function(*arguments)))
        return future

    def finish(self):
        while self.waiting:
            future, result = self.waiting.pop(0)
            future.set_result(result)


def test_the_workers_plan_changes_nothing_until_a_tick_takes_it():
    trial = new_trial()
    worker = trial.mission.context.worker = SlowWorker()
    trial.mission.start(SWEEP)
    trial.run(1)
    assert (trial.mission.executor.activity, trial.mission.progress) == (Activity.PLANNING, None)
    worker.finish()
    assert trial.mission.progress is None
    trial.step()
    assert (trial.mission.executor.activity, trial.mission.progress) == (Activity.DRIVING, 0)


def test_floor_that_is_covered_while_the_worker_is_busy_is_kept():
    trial = started(SWEEP)
    worker = trial.mission.context.worker = SlowWorker()
    trial.run(until=lambda: worker.waiting)
    task, before = trial.mission.task, trial.mission.progress
    trial.run(8)
    covered = trial.mission.progress
    assert covered > before + 0.05
    worker.finish()
    trial.step()
    assert trial.mission.task is not task
    assert trial.mission.progress == pytest.approx(covered, abs=0.01)


def test_a_working_copy_is_private_and_keeps_its_own_links():
    class Holder(Mutable):
        pass

    inner, outer, constant = Holder(), Holder(), object()
    inner.cells, inner.names = np.zeros(2), []
    outer.first, outer.second, outer.constant = inner, inner, constant
    twin = working_copy(outer)
    twin.first.cells[0] = 1
    twin.first.names.append("new")
    assert (inner.cells[0], inner.names) == (0, [])
    assert twin.second is twin.first and twin.constant is constant


def test_a_new_kind_of_job_is_one_class(monkeypatch):
    class ThereAndBack(JobTask):
        def __init__(self, job, blocked_timeout):
            super().__init__(job, blocked_timeout)
            self.stops = [job.request.details["via"], job.home]

        def next_step(self, snapshot):
            if snapshot.reached:
                self.stops.pop(0)
            if not self.stops:
                return Outcome(State.COMPLETE)
            return travel(snapshot.map_planner, snapshot.pose, self.stops[0], snapshot.cancel)

    monkeypatch.setitem(JOB_TASKS, "there_and_back", ThereAndBack)
    trial = started(Request(Settings(), task="there_and_back", details={"via": [2.5, 1.5]}))
    assert (trial.run(), trial.mission.message) == (State.COMPLETE, "complete")
    assert max(x for x, _, _ in trial.track) > 2.45
    assert math.dist(trial.robot.pose[:2], (0.5, 0.5)) < 0.05
