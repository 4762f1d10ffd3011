"""When the node's worker plans, and when it keeps what it has."""

import queue
import threading

import pytest
from checks import rooms

from bfsdfs_planner import GoalOutsideMap, Settings
from bfsdfs_planner.planning.replanner import Answer, Replanner, Waiting
from bfsdfs_planner.planning.request import Request, World


class Desk:
    """A source whose `request` can be held up, as a long plan would be."""

    def __init__(self):
        self.settings, self.trace = Settings(), False
        self.grid_map, self.start, self.goal = rooms(5, 3), (1, 1), (4, 1)
        self.entered, self.proceed = threading.Event(), threading.Event()
        self.proceed.set()
        self.reports = queue.Queue()
        self.replanner = Replanner(self, self.reports.put)

    def world(self):
        return World(self.grid_map)

    def request(self, frame):
        request = Request(self.settings, self.goal)
        self.entered.set()
        self.proceed.wait()
        return self.start, request

    def ask_and_hold(self):
        self.proceed.clear()
        asked = self.replanner.ask()
        assert self.entered.wait(10)
        return asked

    def new_map(self, grid_map):
        self.grid_map = grid_map
        self.replanner.map_changed()

    def next(self):
        return self.reports.get(timeout=10)


@pytest.fixture
def desk():
    desk = Desk()
    yield desk
    desk.proceed.set()
    desk.replanner.close()


def test_a_newer_request_replaces_an_older_one(desk):
    older = desk.ask_and_hold()
    desk.goal = (4, 2)
    desk.replanner.ask()
    desk.proceed.set()
    assert desk.next().request.goal == older.result(10).request.goal == (4, 2)


def test_a_new_map_replans_only_if_it_blocks_the_plan(desk):
    desk.replanner.ask()
    first = desk.next()
    desk.new_map(rooms(5, 3, (2, 2.5, 3, 3)))
    with pytest.raises(queue.Empty):
        desk.reports.get(timeout=0.3)
    desk.new_map(rooms(5, 3, (2, 0, 3, 2)))
    assert isinstance(desk.next(), Waiting)
    assert desk.next().plan.length > first.plan.length + 2


def test_a_new_map_replans_if_there_was_no_plan(desk):
    desk.goal = (7, 1)
    desk.replanner.ask()
    assert isinstance(desk.next(), GoalOutsideMap)
    desk.new_map(rooms(8, 3))
    assert isinstance(desk.next(), Answer)


@pytest.mark.parametrize("maps", [1, 10])
def test_a_plan_for_a_stale_map_is_never_reported(desk, maps):
    desk.ask_and_hold()
    for _ in range(maps):
        desk.new_map(rooms(5, 3, (2, 0, 3, 2)))
    desk.proceed.set()
    assert desk.next().plan.length > 5


def test_the_thread_outlives_any_error(desk):
    desk.grid_map = "no map at all"
    assert isinstance(desk.replanner.ask().result(10), AttributeError)
    desk.grid_map = rooms(5, 3)
    assert isinstance(desk.replanner.ask().result(10), Answer)


def test_a_driver_gets_the_plan_under_way_and_then_the_same_again(desk):
    desk.ask_and_hold()
    first = desk.replanner.ready_to_drive()
    desk.proceed.set()
    assert first.result(10) is desk.next()
    desk.start = (1.03, 1.03)
    desk.new_map(rooms(5, 3, (2, 2.5, 3, 3)))
    assert desk.replanner.ready_to_drive().result(10) is first.result()
    assert desk.reports.empty()


def test_a_driver_that_has_moved_gets_a_new_plan_which_is_reported_too(desk):
    before = desk.replanner.ready_to_drive().result(10)
    desk.start = (1.06, 1)
    after = desk.replanner.ready_to_drive().result(10)
    assert (desk.next(), desk.next()) == (before, after)
    assert (after.plan.poses[0, 0], after.id != before.id) == (1.06, True)


def test_a_driver_gets_coverage_of_the_newest_map(desk):
    desk.settings = Settings(algorithm="branch_queue")
    before = desk.replanner.ready_to_drive().result(10)
    assert desk.replanner.ready_to_drive().result(10) is before
    desk.new_map(rooms(7, 3))
    assert desk.replanner.ready_to_drive().result(10).plan.poses[:, 0].max() > 6


def test_a_driver_is_told_why_there_is_no_plan(desk):
    desk.goal = (7, 1)
    assert isinstance(desk.replanner.ready_to_drive().result(10), GoalOutsideMap)


@pytest.mark.parametrize("algorithm", ["bfs", "astar", "branch_queue", "sweep"])
@pytest.mark.parametrize("gap", [0.03, 0.12, 0.22, 0.26, 0.27, 0.29])
def test_harmless_maps_leave_a_plan_from_beside_a_wall_alone(desk, algorithm, gap):
    desk.settings, desk.start = Settings(algorithm=algorithm), (2 - gap, 1.013)
    wall = (2, 0, 2.5, 2)
    desk.grid_map = rooms(5, 3, wall)
    assert isinstance(desk.replanner.ask().result(10), Answer)
    for corner in ((0, 0, 0.05, 0.05), (4.95, 0, 5, 0.05)):
        desk.new_map(rooms(5, 3, wall, corner))
        desk.replanner.ready_to_drive().result(10)
    reports = list(desk.reports.queue)
    assert all(isinstance(report, Answer) for report in reports)
    assert len(reports) == (3 if reports[0].request.is_coverage else 1)
