"""Patrols: a list of places, visited whatever happens on the way."""

import json
import math
import shutil

import numpy as np
import pytest
from checks import ROOT
from trials import DOOR, FLAT, HALL, change, new_trial, restarted, started

from bfsdfs_planner import InvalidInput, Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request

CORNERS = [[4, 0.5], [4, 2.5], [0.5, 2.5]]
FAR, NEAR = [2.8, 0.8], [1.0, 1.2]
FILE = """format_version: 2
dock: [0.5, 0.5, 3.14]
places:
  - {name: boiler, at: [4, 0.5, 1.57], wait: 5}
  - {name: back door, at: [2, 2.5]}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rooms.yaml").write_text(FILE)
    return tmp_path / "rooms.yaml"


def patrol(places=(), file="", **details):
    return Request(Settings(rooms_file=file), task="patrol", details={"places": places, **details})


def arrivals(places, *trials):
    """The indices of the places that the robot truly came to, in turn."""
    track = np.vstack([trial.track for trial in trials])[:, None, :2]
    near = np.nonzero(np.linalg.norm(track - np.array(places)[:, :2], axis=2) < 0.06)[1]
    return near[np.r_[True, np.diff(near) != 0]].tolist()


def tallies(trial):
    places = json.loads(trial.mission.report.to_json())["places"]
    return [(place["visits"], place["missed"]) for place in places]


def test_it_visits_all_named_places_waits_there_and_ends_at_the_dock(file):
    trial = started(patrol(file=file, laps=2), HALL)
    trial.run(until=lambda: "it stands at boiler" in trial.mission.message)
    assert trial.robot.pose == pytest.approx((4, 0.5, 1.57), abs=0.06)
    assert trial.mission.task.figures(None) == {"place": "boiler", "place_index": 0, "lap": 1}
    trial.run(4.9)
    assert "it stands" in trial.mission.message
    assert (trial.run(300), trial.mission.message) == (
        State.COMPLETE,
        "complete; made 4 of 4 visits",
    )
    assert arrivals([(4, 0.5), (2, 2.5), (0.5, 0.5)], trial) == [2, 0, 1, 0, 1, 2]
    assert not any(trial.tool) and trial.mission.report.algorithm == "patrol"


def test_the_quickest_order_is_taken_and_a_place_out_of_reach_is_reported():
    places = [[3, 0.5], [9, 9], [1, 0.6], [4, 1], [2, 0.5]]
    trial = started(patrol(places, best_order=True), HALL)
    assert trial.run(200) is State.INCOMPLETE
    assert arrivals(places, trial) == [2, 4, 0, 3]
    assert "missed place 2, as the goal (9, 9) is outside the map" in trial.mission.message


def test_the_first_lap_may_begin_further_on():
    trial = started(patrol(CORNERS, first=2, laps=2), HALL)
    assert (trial.run(200), arrivals(CORNERS, trial)) == (State.COMPLETE, [2, 0, 1, 2])


def test_a_blocked_place_is_tried_again_after_the_others():
    trial = started(patrol([FAR, NEAR]), FLAT, obstacles=DOOR)
    trial.run(40, until=lambda: math.dist(trial.robot.pose[:2], NEAR) < 0.05)
    change(trial, obstacles=())
    assert (trial.run(100), trial.robot.collisions) == (State.COMPLETE, 0)
    assert arrivals([FAR, NEAR], trial) == [1, 0]


def test_a_place_that_stays_blocked_is_missed_and_a_resume_tries_it_again():
    options = MissionOptions(blocked_timeout=15)
    trial = started(patrol([FAR, NEAR]), FLAT, None, options, obstacles=DOOR)
    assert (trial.run(200), tallies(trial)) == (State.INCOMPLETE, [(0, 1), (1, 0)])
    assert "made 1 of 2 visits; missed place 1, as the way is blocked" in trial.mission.message
    change(trial, obstacles=())
    trial.mission.resume(Settings())
    assert (trial.run(100), tallies(trial)) == (State.COMPLETE, [(1, 0), (1, 0)])


def test_a_detection_stops_it_and_a_resume_goes_on():
    trial = started(patrol(CORNERS), HALL, target=(4, 1.8), sensing_range=0.5)
    assert (trial.run(100), tallies(trial)) == (State.FOUND, [(1, 0), (0, 0), (0, 0)])
    trial.mission.resume(Settings())
    assert (trial.run(100), arrivals(CORNERS, trial)) == (State.COMPLETE, [0, 1, 2])


def test_it_outlasts_a_pause_a_kill_and_a_charge(store, file):
    request = patrol(CORNERS, file, laps=3)
    first = started(request, HALL, store, dock=(0.5, 0.5, 3.14), battery_life=150)
    first.run(20)
    first.mission.pause()
    first.stand(1)
    first.mission.resume(Settings())
    first.run(20)
    second = restarted(first, store)
    assert "picked up" in second.mission.start(request)
    assert second.run() is State.CHARGING
    assert (second.finish(600), tallies(second)) == (State.COMPLETE, [(3, 0)] * 3)
    assert arrivals(CORNERS, first, second) == [0, 1, 2] * 3


def test_a_saved_patrol_opens(store):
    shutil.copy(ROOT / "test" / "data" / "progress_format_3_patrol.npz", store.path)
    trial = new_trial(HALL, store, start=(3, 1.5, 0))
    trial.mission.resume(Settings())
    assert (trial.run(100), arrivals(CORNERS, trial)) == (State.COMPLETE, [1, 2])


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"places": ["attic"]}, "no place is called 'attic'; the places are boiler, back door"),
        ({"places": "boiler"}, "must be a list"),
        ({"places": [[1, math.nan]]}, "place"),
        ({"places": [{"at": [1, 1], "stay": 3}]}, "place 1 must be"),
        ({"places": [[1, 1]] * 1001}, "at most 1000"),
        ({"laps": 0}, "laps must be a whole number from 1"),
        ({"first": 2}, "first must be a whole number from 0 to 1"),
        ({"lap": 2}, "may hold places, laps"),
    ],
)
def test_a_patrol_that_makes_no_sense_is_refused(file, details, cause):
    mission = new_trial().mission
    with pytest.raises(InvalidInput, match=cause):
        mission.start(Request(Settings(rooms_file=file), task="patrol", details=details))
    assert mission.state is State.IDLE
