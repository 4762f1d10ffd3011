"""Robots on trips of their own, in places where they can't just pass."""

import math

import pytest
from fleets import CORRIDOR, DEAD_END, NICHE, TWO_ROOMS, have_arrived, least_gap, on_trips
from trials import trip, walled

from benchmarks.common import robot_settings
from bfsdfs_planner import Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.fleet import FleetTrial
from bfsdfs_planner.sim.fleet_run import Entrant, new_trials
from bfsdfs_planner.sim.options import SimulatorOptions

EAST, WEST = 0.0, math.pi
ENDS = [(1, 1.25, EAST), (8, 1.25, WEST)]
# Each robot goes to where another stands. With no scanners, only the claims keep them apart.
MEETINGS = {
    "corridor": (CORRIDOR, ENDS),
    "door": (TWO_ROOMS, [(1, 1.25, EAST), (4, 1.25, WEST)]),
    "within_a_corridor": (CORRIDOR, [(3.2, 1.25, EAST), (5.8, 1.25, WEST)]),
    "dead_end": (DEAD_END, [(6, 1.25, WEST), (4, 1.25, EAST)]),
    "niche": (NICHE, [(4, 0.5, EAST), (6.4, 0.5, WEST)]),
    "two_and_two": (CORRIDOR, [(1, 0.7, EAST), (1, 1.8, EAST), (8, 0.7, WEST), (8, 1.8, WEST)]),
    "three_in_a_dead_end": (DEAD_END, [(6, 1.25, WEST), (5, 1.25, EAST), (3.9, 1.25, EAST)]),
}


def swapped(starts):
    return [start[:2] for start in reversed(starts)]


@pytest.mark.parametrize("name", MEETINGS)
def test_robots_swap_places(name):
    grid_map, starts = MEETINGS[name]
    goals = swapped(starts)
    if len(starts) == 3:
        goals = [start[:2] for start in (*starts[1:], starts[0])]
    fleet = on_trips(grid_map, starts, goals, scanner="none")
    fleet.finish(300)
    assert have_arrived(fleet, goals)
    assert least_gap(fleet) > 0.15


def test_they_pass_with_poses_that_are_off_and_messages_that_are_late_or_lost():
    fleet = on_trips(CORRIDOR, ENDS, swapped(ENDS), faults="drift,bias", scanner="lds01")
    fleet.network.loss, fleet.network.delay = 0.2, (0.05, 0.5)
    fleet.finish(200)
    assert have_arrived(fleet, swapped(ENDS))
    assert fleet.collisions == 0


def test_in_a_wide_corridor_neither_backs_out():
    starts = [(1, 1, EAST), (7, 1, WEST)]
    fleet = on_trips(walled(8, 2), starts, swapped(starts), scanner="none")
    fleet.finish(45)
    assert have_arrived(fleet, swapped(starts))


@pytest.mark.parametrize("robot", ["waffle", "car", "mower"])
def test_robots_that_are_not_round_give_way(robot):
    hall = walled(11, 3.5, (3.5, 0, 7.5, 1.1), (3.5, 2.4, 7.5, 3.5))
    starts, settings = [(1, 1.75, EAST), (10, 1.75, WEST)], robot_settings(f"robots/{robot}.yaml")
    fleet = on_trips(hall, starts, swapped(starts), settings, scanner="none")
    fleet.finish(300)
    assert have_arrived(fleet, swapped(starts))
    assert fleet.collisions == 0


def test_a_robot_whose_goal_is_in_a_door_lets_another_through_before_it_ends():
    goals = [(2.55, 1.25), (0.6, 1.25)]
    fleet = on_trips(TWO_ROOMS, [(1.8, 1.25, EAST), (4.7, 1.25, WEST)], goals, scanner="none")
    fleet.finish(120)
    assert have_arrived(fleet, goals)


def test_an_idle_robot_stays_put_and_is_gone_round():
    starts = [(1, 1.25, EAST), (3, 1.25, WEST)]
    fleet = on_trips(walled(6, 2.5), starts, [(5, 1.25), None], scanner="none")
    fleet.finish(60)
    assert [trial.mission.state for trial in fleet.trials] == [State.COMPLETE, State.IDLE]
    assert fleet.trials[1].robot.pose[:2] == starts[1][:2]
    assert least_gap(fleet) > 0.15


def test_where_no_robot_can_pass_both_trips_fail_in_the_end():
    starts, options = [(0.6, 0.5, EAST), (3.4, 0.5, WEST)], MissionOptions(blocked_timeout=10)
    fleet = on_trips(walled(4, 1), starts, swapped(starts), scanner="none", options=options)
    fleet.finish(200)
    assert all("the way is blocked" in trial.mission.message for trial in fleet.trials)
    assert [trial.mission.state for trial in fleet.trials] == [State.FAILED] * 2
    assert least_gap(fleet) > 0.15


@pytest.mark.parametrize(("scanner", "goes_on"), [("lds01", True), ("none", False)])
def test_with_no_coordinator_only_robots_with_scanners_drive_on(scanner, goes_on):
    goals = [(5.5, 0.5), (0.5, 2)]
    fleet = on_trips(walled(6, 2.5), [(0.5, 0.5, EAST), (5.5, 2, WEST)], goals, scanner=scanner)
    fleet.run(2)
    fleet.kill_coordinator()
    fleet.finish(30)
    assert have_arrived(fleet, goals) == goes_on
    fleet.start_coordinator()
    fleet.finish(30)
    assert have_arrived(fleet, goals)


def test_a_robot_docks_only_once_no_other_is_before_its_charger(tmp_path):
    (tmp_path / "rooms.yaml").write_text("format_version: 2\ndock: [2, 1.2, -1.5708]\n")
    home = Request(Settings(rooms_file=tmp_path / "rooms.yaml"), task="dock")
    slow = trip((3.6, 0.5), max_speed=0.05)
    docks = {"dock": (2, 1.2, -1.5708), "docks_itself": True, "scanner": "none"}
    entrants = [
        Entrant(home, (2, 2, -1.57), SimulatorOptions(**docks)),
        Entrant(slow, (1.3, 0.5, EAST), SimulatorOptions(scanner="none")),
    ]
    fleet = FleetTrial(new_trials(World(walled(4, 2.5)), entrants), [home, slow])
    fleet.trials[1].mission.start(slow)
    fleet.run(8)
    fleet.trials[0].mission.start(home)
    fleet.finish(120)
    assert [trial.mission.state for trial in fleet.trials] == [State.COMPLETE] * 2
    assert fleet.trials[0].robot.is_charging and least_gap(fleet) > 0.15
