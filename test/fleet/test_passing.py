"""The coordinator's manoeuvres are ones that the robots' own planners can carry out."""

import numpy as np
import pytest
from fleets import on_trips

from bfsdfs_planner import GridMap
from bfsdfs_planner.mission.right_of_way import GiveWay


@pytest.mark.parametrize("resolution", [0.05, 0.1])
def test_each_robot_finds_a_way_to_the_refuge_that_it_is_given(resolution, monkeypatch):
    courses, plan = [], GiveWay.course

    def plan_and_note(*arguments):
        courses.append(plan(*arguments))
        return courses[-1]

    monkeypatch.setattr(GiveWay, "course", plan_and_note)
    floor = np.zeros((round(1.6 / resolution), round(7 / resolution)))
    corridor = GridMap(np.pad(floor, 1, constant_values=100), resolution, (0, 0, 0))
    starts = [(2.0, 0.9, 0), (2.9, 0.9, 0), (3.8, 0.9, 3.1), (4.7, 0.9, 3.1)]
    goals = [start[:2] for start in reversed(starts)]
    fleet = on_trips(corridor, starts, goals, scanner="none")
    fleet.run(40)
    assert len(courses) >= 3
    assert None not in courses
