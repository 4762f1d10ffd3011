"""One job for several robots: dividing it, taking work over, and the one report."""

import math

import pytest
from fleets import TWO_ROOMS, least_gap, new_fleet
from trials import SWEEP, covering, swept, trip, walled

from bfsdfs_planner import InvalidInput, Settings
from bfsdfs_planner.fleet.roster import SILENCE
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import Request, World, ordered

HALL, FLOOR = walled(5, 2.4), (0.2, 0.2, 4.8, 2.2)
STARTS = [(0.5, 0.5, 0), (4.5, 0.5, math.pi)]
QUICK = covering(max_turn_rate=1.5)


def at_work(seconds=20, starts=STARTS, request=QUICK, grid_map=HALL, **given):
    fleet = new_fleet(grid_map, starts, request, **{"scanner": "none"} | given)
    fleet.coordinator.start()
    fleet.run(seconds)
    return fleet


def areas(fleet):
    return [part["covered_area"] for part in fleet.coordinator.report.details["robots"]]


def is_done(fleet, floor=FLOOR):
    fleet.finish(600)
    assert (fleet.coordinator.state, fleet.collisions) == (State.COMPLETE, 0)
    return swept(fleet.trials, floor) > 0.975


def test_two_robots_do_half_each_and_give_one_report(store):
    fleet = at_work(files=store)
    assert is_done(fleet)
    report = fleet.coordinator.report
    assert sum(areas(fleet)) == pytest.approx(report.covered_area)
    assert min(areas(fleet)) > 0.4 * report.covered_area
    assert [trial.mission.state for trial in fleet.trials] == [State.COMPLETE] * 2
    assert [each.outcome for each in fleet.coordinator.history().result().reports] == ["complete"]
    assert not store.unfinished()


@pytest.mark.parametrize("algorithm", ["branch_queue", "branch_stack"])
def test_the_walks_share_a_zone(algorithm):
    zone = ((1, 0), (4, 0), (4, 1.2), (1, 1.2))
    fleet = at_work(request=covering(zone, algorithm=algorithm, max_turn_rate=2.0))
    assert is_done(fleet, (1.05, 0.2, 3.95, 1.15))
    assert swept(fleet.trials, (0.2, 1.45, 4.8, 2.2)) == 0 < min(areas(fleet))


def test_a_faster_robot_with_a_wider_tool_does_more():
    fast = covering(tool_width=0.5, max_speed=0.5, max_turn_rate=1.5)
    fleet = at_work(request=[QUICK, fast])
    fleet.finish(200)
    slow_area, fast_area = areas(fleet)
    assert fleet.coordinator.state is State.COMPLETE and fast_area > 1.4 * slow_area > 0


def test_the_others_do_the_share_of_a_robot_that_is_called_off():
    fleet = at_work()
    fleet.trials[1].mission.cancel()
    x = fleet.trials[1].robot.pose[0]
    assert is_done(fleet, (0.2, 0.2, x - 1, 2.2))
    assert areas(fleet)[0] > 3 * areas(fleet)[1] > 0
    assert "something that is not on the map" in fleet.coordinator.message


def test_the_report_names_a_robot_that_has_fallen_silent():
    fleet = at_work(scanner="lds01")
    fleet.kill(1)
    assert is_done(fleet, (0.2, 0.2, fleet.trials[1].robot.pose[0] - 1, 2.2))
    assert "r2: it has fallen silent" in fleet.coordinator.message


def test_a_robot_that_joins_late_takes_work():
    fleet = new_fleet(HALL, STARTS, QUICK, scanner="lds01")
    fleet.kill(1)
    fleet.run(SILENCE + 1)
    assert fleet.coordinator.start() == "started sweep with 1 robot(s)"
    fleet.run(10)
    fleet.restart(1)
    assert is_done(fleet)
    assert min(areas(fleet)) > 0.25 * sum(areas(fleet))


def test_the_others_work_on_while_one_charges():
    fleet = at_work(seconds=5, battery_life=2000)
    fleet.trials[1].robot.battery.share = 0.1
    fleet.run(60, until=lambda: fleet.trials[1].mission.state is State.CHARGING)
    assert fleet.trials[1].mission.state is State.CHARGING
    assert is_done(fleet, (0.2, 0.2, 3.6, 2.2))
    assert areas(fleet)[0] > 3 * areas(fleet)[1]


def test_the_job_fails_if_no_robot_is_left_and_can_be_resumed():
    fleet = at_work()
    for trial in fleet.trials:
        trial.mission.cancel()
    fleet.finish(30)
    assert fleet.coordinator.message.startswith("failed because no robot is left")
    progress = fleet.coordinator.progress
    fleet.coordinator.resume()
    fleet.run(2)
    assert fleet.coordinator.progress >= progress > 0
    assert is_done(fleet)


def test_pause_resume_and_cancel_reach_every_robot():
    fleet = at_work()
    for command, state in [("pause", State.PAUSED), ("resume", State.RUNNING)]:
        getattr(fleet.coordinator, command)()
        fleet.run(8)
        assert [trial.mission.state for trial in fleet.trials] == [state] * 2
    assert all(trial.mission.tool_on for trial in fleet.trials)
    fleet.coordinator.cancel()
    fleet.run(1)
    assert [trial.mission.state for trial in fleet.trials] == [State.CANCELLED] * 2


def test_the_robots_work_on_without_a_coordinator_and_nothing_is_lost(store):
    fleet = at_work(files=store, scanner="lds01")
    job, before = fleet.coordinator.job.id, fleet.coordinator.progress
    shares = [trial.mission.job.request for trial in fleet.trials]
    fleet.kill_coordinator()
    fleet.run(30)
    fleet.start_coordinator()
    fleet.run(5)
    assert fleet.coordinator.job.id == job
    assert fleet.coordinator.progress > before + 0.2
    assert fleet.coordinator.progress == pytest.approx(swept(fleet.trials, FLOOR), abs=0.06)
    assert [trial.mission.job.request for trial in fleet.trials] == shares
    assert is_done(fleet)
    assert sum(areas(fleet)) == pytest.approx(fleet.coordinator.report.covered_area, rel=0.01)


def test_a_paused_job_stays_paused_over_a_restart(store):
    fleet = at_work(files=store)
    fleet.coordinator.pause()
    fleet.run(4)
    progress = fleet.coordinator.progress
    fleet.kill_coordinator()
    coordinator = fleet.start_coordinator()
    fleet.run(5)
    assert (coordinator.state, coordinator.progress) == (State.PAUSED, pytest.approx(progress))
    coordinator.resume()
    fleet.run(3)
    assert [trial.mission.state for trial in fleet.trials] == [State.RUNNING] * 2


def test_a_saved_job_that_no_robot_is_in_waits_for_a_start(store):
    fleet = at_work(files=store)
    progress = fleet.coordinator.progress
    fleet.kill_coordinator()
    for index in range(2):
        fleet.kill(index)
        fleet.restart(index)
    coordinator = fleet.start_coordinator()
    fleet.run(10)
    assert not fleet.is_under_way
    assert coordinator.start().startswith("picked up the saved sweep job")
    fleet.run(1)
    assert coordinator.progress > progress - 0.05
    assert is_done(fleet)


def test_a_job_is_done_across_a_lossy_network_that_splits():
    fleet = at_work(seconds=0, scanner="lds01")
    fleet.network.loss, fleet.network.delay = 0.3, (0.05, 0.6)
    fleet.run(15)
    fleet.network.cut_off = {"r2"}
    fleet.run(30)
    fleet.network.cut_off = set()
    assert is_done(fleet)
    assert fleet.coordinator.report.coverage == pytest.approx(swept(fleet.trials, FLOOR), abs=0.02)


def test_floor_behind_a_shut_door_makes_the_job_incomplete():
    starts, options = [(0.6, 0.5, 0), (0.6, 1.9, 0)], MissionOptions(blocked_timeout=5)
    door = {"obstacles": (2.5, 0.8, 2.6, 1.7), "scanner": "lds01"}
    fleet = at_work(0, starts, grid_map=TWO_ROOMS, options=options, **door)
    fleet.finish(600)
    assert (fleet.coordinator.state, fleet.collisions) == (State.INCOMPLETE, 0)
    assert swept(fleet.trials, (0.2, 0.2, 2.2, 2.3)) > 0.97
    assert fleet.coordinator.report.coverage == pytest.approx(0.48, abs=0.05)
    assert "the way is blocked at (2." in fleet.coordinator.message


def test_a_dock_that_all_have_is_the_nearest_ones_and_the_rest_go_back(tmp_path):
    (tmp_path / "rooms.yaml").write_text("format_version: 2\ndock: [4.5, 0.6, 0]\n")
    zone = ((1.5, 1), (3.5, 1), (3.5, 2.4), (1.5, 2.4))
    settings = {"rooms_file": tmp_path / "rooms.yaml", "return_to_start": True}
    fleet = at_work(request=covering(zone, max_turn_rate=1.5, **settings))
    assert is_done(fleet, (1.55, 1.05, 3.45, 2.2))
    ends = [trial.robot.pose[:2] for trial in fleet.trials]
    assert ends == [pytest.approx((0.5, 0.5), abs=0.1), pytest.approx((4.5, 0.6), abs=0.1)]


def test_named_rooms_are_shared_and_reported(tmp_path):
    (tmp_path / "rooms.yaml").write_text(
        "format_version: 2\nrooms:\n"
        "- {name: west, polygon: [[0, 0], [2.55, 0], [2.55, 2.5], [0, 2.5]]}\n"
        "- {name: east, polygon: [[2.55, 0], [5.1, 0], [5.1, 2.5], [2.55, 2.5]]}\n"
    )
    request = covering(max_turn_rate=1.5, rooms_file=tmp_path / "rooms.yaml")
    fleet = new_fleet(TWO_ROOMS, [(0.6, 0.5, 0), (0.6, 1.9, 0)], request, scanner="none")
    fleet.coordinator.start(lambda standing: ordered(standing, {"rooms": ["east"]}))
    assert is_done(fleet, (2.8, 0.2, 4.9, 2.3))
    assert swept(fleet.trials, (0.2, 0.2, 2.3, 2.3)) == 0 < min(areas(fleet))
    assert fleet.coordinator.report.rooms_done == ["east"]


SEARCH = Request(Settings(algorithm="explore", sensing_range=0.7, max_turn_rate=1.5))


def test_a_search_ends_for_all_when_one_robot_finds_the_fire():
    fleet = at_work(0, request=SEARCH, scanner="lds01", target=(3.2, 2.2))
    fleet.finish(200)
    assert fleet.coordinator.message.startswith("found the target at (3.2, 2.2)")
    assert [trial.mission.state for trial in fleet.trials] == [State.FOUND] * 2


def test_a_search_gives_the_all_clear_for_the_whole_floor():
    fleet = at_work(0, request=SEARCH, scanner="lds01")
    fleet.finish(300)
    assert fleet.coordinator.state is State.COMPLETE
    assert "no target was found in the 1" in fleet.coordinator.message
    assert fleet.coordinator.report.searched_area == pytest.approx(5 * 2.4, rel=0.01)
    assert min(areas(fleet)) > 3 and least_gap(fleet) > 0.1


def refusal_of(fleet, change=None):
    with pytest.raises(InvalidInput) as refusal:
        fleet.coordinator.start(change)
    return str(refusal.value)


def test_starts_that_overlap_are_refused():
    fleet = new_fleet(HALL, [(1, 1, 0), (1.2, 1, 0)], scanner="none")
    assert "the starts of r1 at" in refusal_of(fleet)


def test_two_robots_with_one_name_are_refused():
    fleet = new_fleet(HALL, STARTS, names=["r1", "r1"], scanner="none")
    fleet.run(3)
    assert refusal_of(fleet) == "two robots are called r1; give each a namespace of its own"


@pytest.mark.parametrize(
    ("world", "words"),
    [(World(TWO_ROOMS), "disagrees with that of r1"), (World(HALL, "r2/map"), "in one frame")],
)
def test_maps_that_disagree_are_refused_until_they_are_mended(world, words):
    fleet = new_fleet(HALL, STARTS, scanner="none")
    fleet.trials[1].set_world(world)
    fleet.run(1)
    assert words in refusal_of(fleet)
    assert words in str(fleet.trials[1].mission.context.robot.trouble)
    fleet.trials[1].set_world(World(HALL))
    fleet.run(1)
    assert fleet.coordinator.start() == "started sweep with 2 robot(s)"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _: trip((2, 1)), "give a trip or a patrol to one robot's mission"),
        (lambda own: ordered(own, {"tool_width": 1.0}), "each robot has a tool_width of its own"),
        (lambda own: ordered(own, {"algorithm": "explore"}), "give r1 a sensing_range"),
    ],
)
def test_a_job_that_is_not_for_a_fleet_is_refused(change, words):
    assert words in refusal_of(new_fleet(HALL, STARTS, SWEEP, scanner="none"), change)
