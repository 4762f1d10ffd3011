"""A job is complete exactly when a person would say that it is done."""

import math
from dataclasses import replace

import numpy as np
import pytest
import yaml
from checks import ROOT
from trials import FLAT, HALL, ROOM_FLOOR, SWEEP, covering, started, swept, walled

from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.mission.course import Course
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions

UNDER_A_THING = "under or beside something that is not on the map"
IMPATIENT = MissionOptions(blocked_timeout=5)
WIDE = covering(tool_width=0.6)  # a wide tool makes the jobs short


def with_a_door(width, far_room=2.0):
    """Two rooms that are 2 m deep, with a door of that width between them."""
    jambs = [(1.6, 0, 1.7, 1 - width / 2), (1.6, 1 + width / 2, 1.7, 2)]
    return walled(1.7 + far_room, 2, *jambs)


@pytest.mark.parametrize(
    "box",
    [(1.4, 1.0, 1.7, 1.1), (1.5, 1.0, 3.1, 2.1), (1.5, 2.1, 3.3, 3), (3.3, 1.8, 4.5, 3)],
    ids=["shoe", "pallet", "sofa by a wall", "crate in a corner"],
)
def test_floor_under_a_thing_is_listed_but_not_owed(box):
    trial = started(WIDE, HALL, None, IMPATIENT, obstacles=box, tool_width=0.6)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    left, bottom, right, top = box
    if (right - left) * (top - bottom) > 0.5:
        part = trial.mission.report.left[0]
        assert part.cause == UNDER_A_THING and UNDER_A_THING in trial.mission.message
        assert left < part.place[0] < right and bottom < part.place[1] < top


@pytest.mark.parametrize(
    "boxes",
    [(3.3, 0, 3.4, 3), (2.6, 1.2, 2.7, 3, 2.6, 1.2, 4.5, 1.3)],
    ids=["across the hall", "round a corner"],
)
def test_a_barrier_leaves_the_job_incomplete(boxes):
    trial = started(WIDE, HALL, None, IMPATIENT, obstacles=boxes, tool_width=0.6)
    assert (trial.run(), trial.robot.collisions) == (State.INCOMPLETE, 0)
    assert "the way is blocked" in trial.mission.report.left[0].cause


def test_a_strip_between_a_thing_and_the_zones_border_is_not_owed():
    zone = ((1.2, 0.6), (3.2, 0.6), (3.2, 2.4), (1.2, 2.4))
    trial = started(covering(zone), HALL, None, IMPATIENT, obstacles=(1.5, 1.6, 1.95, 2.05))
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


def test_a_zone_that_lies_wholly_under_a_thing_is_not_complete():
    zone = ((2.1, 1.3), (2.4, 1.3), (2.4, 1.6), (2.1, 1.6))
    trial = started(covering(zone), HALL, None, IMPATIENT, obstacles=(1.8, 1.0, 2.7, 1.9))
    assert trial.run() is State.INCOMPLETE


@pytest.mark.parametrize(
    ("grid_map", "state"),
    [
        (with_a_door(0.4), State.INCOMPLETE),
        (with_a_door(0.4, far_room=0.8), State.COMPLETE),
        (with_a_door(0), State.COMPLETE),
        (walled(12, 2, (1.6, 0.4, 12, 2)), State.COMPLETE),
    ],
    ids=["a room behind a narrow door", "a cupboard", "a neighbour's room", "a long narrow gap"],
)
def test_only_a_room_that_is_joined_to_the_floor_is_missed(grid_map, state):
    trial = started(WIDE, grid_map)
    assert trial.run() is state
    if state is State.INCOMPLETE:
        assert "too narrow for the robot at (1." in trial.mission.message
        assert "4" in trial.mission.message.split("% of the free floor")[0][-2]


def test_a_dead_end_that_the_robot_could_not_leave_is_not_missed():
    body = {"footprint": "[[-0.2, -0.3], [0.7, -0.3], [0.7, 0.3], [-0.2, 0.3]]", "tool_width": 0.6}
    grid_map = walled(8, 3, (3.5, 0.85, 8, 3))
    trial = started(covering(**body), grid_map, start=(1.5, 1.5, 0), **body)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)
    assert trial.mission.report.left[0].area > 2


def test_floor_behind_a_keep_out_area_is_not_missed():
    trial = started(WIDE, with_a_door(0.9))
    trial.mission.cancel()
    trial.set_world(World(with_a_door(0.9), keepout=with_a_door(0)))
    trial.mission.start(WIDE)
    assert trial.run() is State.COMPLETE


def test_streaks_of_unknown_cells_do_not_make_a_room_small():
    cells = walled(3.5, 3).cells
    y, x = np.indices(cells.shape) * 0.05 - 0.7
    on_a_streak = np.abs((np.arctan2(y, x) + 0.1) % 0.2 - 0.1) * np.hypot(x, y) < 0.02
    cells[on_a_streak & (np.hypot(x, y) > 0.8) & (cells == 0)] = -1
    trial = started(covering(by_room=True), GridMap(cells, 0.05, (-0.1, -0.1, 0)))
    assert trial.run() is State.INCOMPLETE
    report = trial.mission.report
    share = f"{report.floor_coverage:.0%}"
    assert report.floor_coverage < 0.2 and share in report.message and "unknown" in report.message
    room = report.rooms[0]
    share_of_room = report.covered_area / room.area
    assert f"{room.area:.1f} m²    {share_of_room:.1%}" in report.room_lines()[1]
    assert trial.mission.report_view().notes[room.name].startswith(f"{share_of_room:.0%}")


def test_a_fan_of_rays_through_a_door_is_no_room():
    cells = walled(9, 4, (7, 0, 7.1, 1.6), (7, 2.4, 7.1, 4)).cells
    beyond_the_door = cells[2:-2, 144:-2]
    beyond_the_door[::5], beyond_the_door[:22], beyond_the_door[58:] = -1, -1, -1
    trial = started(covering(tool_width=1.2), GridMap(cells, 0.05, (-0.1, -0.1, 0)))
    assert trial.run() is State.COMPLETE
    assert "unknown cells" in trial.mission.report.out_of_reach[0]


def test_what_an_algorithm_leaves_out_is_swept():
    one_lane = Course.along(np.array([(0.5, 0.5, 0), (2.5, 0.5, 0)]), np.ones(1, dtype=bool))
    trial = started(SWEEP)
    trial.mission.cancel()
    trial.mission.start(SWEEP, one_lane)
    assert trial.run() is State.COMPLETE
    assert swept([trial], ROOM_FLOOR) > 0.98


def test_without_an_edge_pass_the_plan_is_all_that_is_driven():
    request = covering(edge_pass=False)
    plan = Planner(FLAT, request.settings).cover((0.5, 0.5))
    trial = started(request, FLAT)
    assert trial.run() is State.COMPLETE
    assert math.dist(trial.robot.pose[:2], plan.poses[-1, :2]) < 0.05


def test_a_short_sighted_detector_clears_only_the_floor_that_it_passed():
    trial = started(
        replace(WIDE, settings=replace(WIDE.settings, sensing_range=0.1)), target=(9, 9)
    )
    assert trial.run() is State.COMPLETE
    searched = float(trial.mission.message.split("found in the ")[1].split()[0])
    assert 0.25 < searched / trial.mission.report.covered_area < 0.6


@pytest.mark.parametrize("robot", ["car", "mower", "turtlebot4", "waffle"])
def test_a_job_with_no_fault_is_complete_for_each_robot_that_we_ship(robot):
    given = yaml.safe_load((ROOT / "config" / "robots" / f"{robot}.yaml").read_text())
    given = given["/**"]["ros__parameters"] | {"algorithm": "sweep"}
    settings, body = (
        {name: value for name, value in given.items() if name in options.declared()}
        for options in (Settings, SimulatorOptions)
    )
    corner_with_a_cupboard = walled(3, 2.2, (2.4, 0, 3, 0.9))
    trial = started(Request(Settings(**settings)), corner_with_a_cupboard, start=(1, 1, 0), **body)
    assert (trial.run(), trial.robot.collisions) == (State.COMPLETE, 0)


@pytest.mark.parametrize("has_bumper", [True, False], ids=["bumper", "stall"])
def test_floor_under_a_low_thing_is_listed_but_not_owed(has_bumper):
    low = {"things": "low 1.7 1.1 2.7 1.9", "contact_sensors": has_bumper}
    trial = started(WIDE, HALL, None, IMPATIENT, tool_width=0.6, **low)
    assert trial.run(1500) is State.COMPLETE, trial.mission.message
    part = trial.mission.report.left[0]
    assert part.cause == UNDER_A_THING and math.dist(part.place, (2.2, 1.5)) < 0.3
    assert 0.6 < part.area < 1.6


def test_a_low_barrier_leaves_the_job_incomplete():
    low = {"things": "low 3 0 3.1 3", "contact_sensors": True}
    trial = started(WIDE, HALL, None, IMPATIENT, tool_width=0.6, **low)
    assert trial.run(1500) is State.INCOMPLETE
    assert "the way is blocked" in trial.mission.report.left[0].cause


@pytest.mark.parametrize(
    ("drop", "state"),
    [
        ("3.3 1.6 4.5 3", State.COMPLETE),
        ("3.3 0 4.5 3", State.COMPLETE),
        ("2 0 2.3 3", State.INCOMPLETE),
    ],
    ids=["stairs in a corner", "stairs at the end", "half of the hall beyond a trench"],
)
def test_a_stairwell_is_listed_but_not_owed(drop, state):
    robot = {"things": f"drop {drop}", "contact_sensors": True}
    trial = started(WIDE, HALL, None, IMPATIENT, tool_width=0.6, **robot)
    assert trial.run(1500) is state, trial.mission.message
    assert trial.mission.report.left[0].cause == "at or beyond a drop"
    assert "at or beyond a drop" in trial.mission.message


@pytest.mark.parametrize("shift", [0.15, 0.6, 1.6])
def test_furniture_that_has_been_moved_leaves_the_job_complete(shift):
    things = f"gone 1.2 1.1 2.2 1.9, box {1.2 + shift} 1.1 {2.2 + shift} 1.9"
    grid_map = walled(4.8, 3, (1.2, 1.1, 2.2, 1.9))
    trial = started(WIDE, grid_map, None, IMPATIENT, tool_width=0.6, things=things)
    assert (trial.run(1500), trial.robot.collisions) == (State.COMPLETE, 0), trial.mission.message
    gaps = (np.abs(np.array(trial.track)[:, :2] - (1.7, 1.5)) - (0.5, 0.4)).clip(0)
    assert np.hypot(*gaps.T).min() > 0.22, "it keeps clear of where the map has the thing"


def test_floor_in_or_behind_a_no_go_area_is_not_owed(tmp_path):
    doorway = "no_go: [{name: door, polygon: [[1.5, 0], [1.8, 0], [1.8, 2], [1.5, 2]]}]"
    (tmp_path / "place.yaml").write_text(doorway)
    trial = started(covering(rooms_file=tmp_path / "place.yaml"), with_a_door(0.9))
    assert trial.run() is State.COMPLETE
    assert "keep-out area" in trial.mission.report.out_of_reach[0]
