"""The wiring of a trial: late messages, planning that takes time, kills, and two robots."""

import math

import pytest
from trials import HALL, SWEEP, started, swept, trip

from bfsdfs_planner.control.drive import Drive, Hindrance
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import Trial, run_together

ACROSS = (0.5, 1.5, 0)


def under_way():
    trial = started(trip((4, 1.5)), HALL, start=ACROSS)
    trial.run(3)
    assert trial.robot.velocity[0] == pytest.approx(0.3)
    return trial


def test_the_mission_knows_the_pose_a_tick_late():
    trial = under_way()
    now = trial.robot.time
    trial.tick()
    lag = trial.perception.pose(now)[0] - trial.mission.context.pose()[0]
    assert lag == pytest.approx(0.3 * 0.05, abs=0.008)


def test_people_walk_on_while_the_worker_plans():
    trial = Trial(World(HALL), Simulator(HALL, (0.5, 0.5, 0), SimulatorOptions(faults="people")))
    trial.worker.slowdown = 100
    began, places = trial.robot.time, [person.place for person in trial.robot.people]
    trial.mission.start(SWEEP)
    trial.until_planned()
    assert trial.robot.time - began == pytest.approx(trial.worker.seconds, abs=0.11)
    assert trial.worker.seconds > 2
    assert trial.robot.pose == (0.5, 0.5, 0)
    assert [person.place for person in trial.robot.people] != places


def test_a_seed_gives_the_same_run():
    trials = [started(SWEEP, HALL, faults="all", seed=seed) for seed in (1, 1, 2)]
    for trial in trials:
        trial.run(15)
    assert trials[0].track == trials[1].track != trials[2].track


def test_the_follower_stops_when_the_mission_falls_silent():
    trial = under_way()
    where = trial.robot.pose
    trial.kill(follower=False)
    trial.stand(1.2)
    assert trial.follower.report() == (Drive.WAITING, Hindrance.NOT_TOLD_TO_DRIVE)
    assert trial.robot.velocity == (0, 0)
    assert 0.15 < trial.robot.pose[0] - where[0] < 0.27


def test_the_watchdog_stops_the_robot_and_the_mission_outlasts_its_follower():
    trial = under_way()
    where = trial.robot.pose
    trial.kill(mission=False)
    trial.stand(3)
    assert trial.robot.pose[0] - where[0] < 0.12  # the base alone would go on for 0.2 m
    assert "path_follower does not answer" in trial.mission.message
    trial.restart()
    assert trial.run(30) is State.COMPLETE
    assert math.dist(trial.robot.pose[:2], (4, 1.5)) < 0.04


def test_a_kill_switches_the_tool_off():
    trial = started(SWEEP)
    trial.run(10)
    assert trial.tool[-1]
    trial.kill()
    trial.stand(0.2)
    assert not trial.tool[-1]


def test_a_trip_crosses_the_floor_that_another_robot_covers():
    footprint = "[[-0.2, -0.15], [0.1, -0.15], [0.1, 0.15], [-0.2, 0.15]]"
    sweeper = started(SWEEP, HALL)
    options = SimulatorOptions(footprint=footprint)
    other = Simulator(HALL, (4, 2.5, math.pi), options, sweeper.robot.environment)
    courier = Trial(World(HALL), other)
    courier.mission.start(trip((0.6, 1.5), footprint=footprint, algorithm="hybrid_astar"))
    assert run_together([sweeper, courier], 600) == [State.COMPLETE] * 2
    assert sweeper.robot.collisions == other.collisions == 0
    assert math.dist(other.pose[:2], (0.6, 1.5)) < 0.05
    assert swept([sweeper], (1.5, 0.125, 4.375, 2.875)) > 0.975
