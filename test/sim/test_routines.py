"""Small versions of the benchmarks of a week and of a lawn, judged by the true track."""

import math
from dataclasses import replace

import numpy as np
import pytest
from trials import walled

from benchmarks import lawn, week
from benchmarks.week import Day
from bfsdfs_planner.mission.options import MissionOptions

BOX, DOOR = "box 3.2 0 3.6 0.3", "box 2 0.4 2.1 1.4"
FLAT = week.Site(
    walled(3.6, 1.8, (2, 0, 2.1, 0.4), (2, 1.4, 2.1, 1.8)),
    rooms={"near": (0, 0, 2.05, 1.8), "far": (2.05, 0, 3.6, 1.8)},
    no_go=(0, 1.5, 0.4, 1.8),
    dock=(0.6, 0.5, math.pi),
    places={"window": (3, 1.2), "desk": (1.4, 1.2)},
    days=[
        Day("Sweep, with a charge on the way", ("near", "far")),
        Day("Patrol"),
        Day("Furniture has moved", ("far",), things=BOX),
        Day("A door is shut", ("near", "far"), shut_door=DOOR),
        Day("A flat battery", faults="failed_docking", has_flat_battery=True),
        Day("Killed", ("near",), kill_after=25),
        Day("Patrol, with a door shut", shut_door=DOOR),
    ],
    battery_life=200,
    options=MissionOptions(blocked_timeout=10),
)


@pytest.fixture(scope="module")
def lived():
    return week.run_week(FLAT, seed=0)


@pytest.mark.parametrize("day", range(7))
def test_each_day_of_a_week_is_safe_and_truly_reported(lived, day):
    assert week.faults_of(lived[0][day]) == []


def test_the_history_of_a_week_is_true(lived):
    outcomes, history = lived
    assert week.faults_of_history(history, outcomes) == []
    assert history.rooms_last_done() == {"far": "2026-01-07", "near": "2026-01-10"}


def test_the_judge_of_a_week_notices_a_false_report(lived):
    shut_out = lived[0][3]
    boast = replace(shut_out.report, outcome="complete", coverage=1.0)
    assert len(week.faults_of(replace(shut_out, report=boast))) == 2


def test_a_mower_with_no_scanner_keeps_to_its_lawn():
    result = lawn.mow(area=12)
    assert result.report.outcome == "complete"
    assert result.report.seconds["waiting"] > 10
    assert result.least_gap > 0.04
    assert result.covered == pytest.approx(result.report.floor_coverage, abs=0.02)


def test_the_judge_of_a_lawn_notices_a_crossing():
    square = [np.array([(0, 0), (4, 0), (4, 4), (0, 4), (0, 0)])]
    assert lawn.least_gap(np.array([(2, 2, 0), (3, 2, 0)]), square) == pytest.approx(0.52)
    assert lawn.least_gap(np.array([(2, 2, 0), (3.6, 2, 0)]), square) == 0
