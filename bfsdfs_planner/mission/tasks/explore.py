"""Explore: drive from one viewpoint to the next, until no frontier is left that the robot can see.

`Explorer` chooses the viewpoints. This task drives to them, and waits for SLAM to map the view.
"""

import math
from dataclasses import replace

import numpy as np

from ...cspace.endpoints import place_robot
from ...errors import InvalidInput, StartOccupied, StartOutsideMap
from ...exploration.explorer import Explorer, Goal
from ...exploration.known_space import (
    KnownSpace,
    Opening,
    at_edge_of,
    is_initial_slam_map,
    with_border,
)
from ...exploration.look import field_of_view
from ...model.geometry import Point, placed
from ...model.gridmap import OCCUPIED, UNKNOWN
from ...model.zones import checked_zones
from ...planning.planner import Planner
from ...planning.request import Request
from ...support.threads import Mutable
from ..blockages import Blockage, blockage_before
from ..course import Course
from ..detours import NO_WAY, travel
from ..job import Job
from ..outcome import Outcome, State, Why
from ..report import Findings
from ..snapshot import Event, PlanningSnapshot, Review, Step, Wait
from .go_to import WayToEnd
from .task import JobTask

MAP_DELAY = 12.0  # seconds that a look may take to show; slam_toolbox draws a map every five
WORTH_WAITING = 0.5  # m² that a look must promise, for the robot to wait for the map to show it
FIXED_AFTER = 1.5  # metres from the start; SLAM would have had news by then
FIRST_STEP, MAX_FIRST_STEPS = 0.6, 4  # metres; slam_toolbox takes a scan every half metre
HEADINGS = np.linspace(0, math.tau, 24, endpoint=False)
IN_FRONT = 25  # degrees to each side of a heading, by which to tell whether the scanner looks there
NEAR_LIMIT_MARGIN = 0.2  # metres, so that a thing just in front of a target is seen too
MAX_REFUSALS = 10  # goals in a row to which the robot has no way, before it stops trying


class SlamMonitor(Mutable):
    """Tells whether SLAM is drawing the map at all, and whether a new map is due."""

    def __init__(self) -> None:
        self.has_one_map = True  # no other has come since the task began
        self.is_map_fixed = False  # that is so, though the robot has been about for a while
        self.has_sent_a_map = False  # since the task began, whether or not it differed
        self.edge_walls = np.empty((0, 2))  # echoes of walls that the map's edge may have cut off
        self._first: PlanningSnapshot | None = None
        self._left_start_at = math.inf
        self._map_is_due, self._maps_heard = -math.inf, 0

    def watch(self, snapshot: PlanningSnapshot) -> None:
        grid_map = snapshot.world.grid_map
        self.edge_walls = at_edge_of(grid_map, np.vstack([self.edge_walls, snapshot.echoes]))
        first = self._first = self._first or snapshot
        if math.dist(first.pose[:2], snapshot.pose[:2]) > FIXED_AFTER:
            self._left_start_at = min(self._left_start_at, snapshot.now)
        self.has_one_map = grid_map is first.world.grid_map
        self.has_sent_a_map = snapshot.maps_heard != first.maps_heard or not self.has_one_map
        self.is_map_fixed = self.has_one_map and snapshot.now > self._left_start_at + MAP_DELAY

    def may_be_a_lawn(self, snapshot: PlanningSnapshot) -> bool:
        """A small map with no walls looks like SLAM's first, but only SLAM sends it again."""
        return not self.has_sent_a_map and snapshot.world.grid_map.cells.max() < OCCUPIED

    def wait_for_slam(self, snapshot: PlanningSnapshot) -> Wait | None:
        """None once it is clear whether a small map is a lawn."""
        due = (self._first or snapshot).now + MAP_DELAY
        is_open = self.may_be_a_lawn(snapshot) and snapshot.now < due
        return Wait(due, Why.NOT_MAPPED_YET, Event.ANY_MAP) if is_open else None

    def expect_map(self, snapshot: PlanningSnapshot) -> None:
        """The robot has just had a new view."""
        self._map_is_due, self._maps_heard = snapshot.now + MAP_DELAY, snapshot.maps_heard

    def wait_for_map(self, snapshot: PlanningSnapshot) -> Wait | None:
        """None if the map that was expected has come, or is overdue."""
        if snapshot.maps_heard != self._maps_heard or snapshot.now >= self._map_is_due:
            return None
        return Wait(self._map_is_due, Why.NOT_MAPPED_YET, Event.ANY_MAP)


class Explore(JobTask):
    """Unless it `is_thorough`, it goes only for whole rooms and passages."""

    review_period = 0.5
    is_map_redrawn = True

    def __init__(self, job: Job, blocked_timeout: float, is_thorough: bool = True) -> None:
        super().__init__(job, blocked_timeout)
        self._zones = checked_zones(job.request.zone) if job.request.zone else []
        self._explorer = Explorer(job.request.settings.robot, self._zones)
        self._is_thorough = is_thorough
        self.slam = SlamMonitor()
        self._way_to_end = WayToEnd(job, blocked_timeout)
        self._space: KnownSpace | None = None  # in which the latest goal was chosen
        self._goal: Goal | None = None
        self._course_end: tuple[float, ...] | None = None  # None once the goal has been reached
        self._first_steps, self._is_on_first_step = 0, False
        self._outcome: Outcome | None = None

    @classmethod
    def for_request(cls, request: Request) -> type[JobTask]:
        from .search import Search  # which is built on this class

        return Search if request.settings.sensing_range else Explore

    @classmethod
    def prepared(cls, job: Job) -> Job:
        on_known_floor = replace(job.request.settings, allow_unknown=False)
        return replace(job, request=replace(job.request, settings=on_known_floor))

    @property
    def can_be_resumed(self) -> bool:
        return True

    @property
    def may_stop_to_charge(self) -> bool:
        return True

    def findings(self) -> Findings:
        if self._space is None:
            return Findings()
        known_area = self._space.area_of(self._space.floor_in(self._zones))
        return Findings(known_area=known_area, unexplored=self.openings_of(self._space))

    def openings_of(self, space: KnownSpace, past_edge: bool = True) -> list[Opening]:
        return space.openings(self._zones, self.slam.edge_walls, past_edge)

    # Planning, on the worker

    def watch(self, snapshot: PlanningSnapshot) -> None:
        self.slam.watch(snapshot)
        if view := snapshot.view:
            blind_range = float(view.blind_within.min())
            offset = math.dist(placed(snapshot.correction, view.eye), snapshot.pose[:2])
            if blind_range > snapshot.settings.robot.clearance:  # else no thing comes that near
                self._explorer.near_limit = offset + blind_range + NEAR_LIMIT_MARGIN

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        if snapshot.scan_range == 0:
            raise InvalidInput(
                "exploring and searching need a scanner, but use_scan is false; "
                "on a saved map, sweep needs none"
            )
        if not is_map_too_small(snapshot):  # a bad start is an error
            self._space = KnownSpace(snapshot.map_planner.cspace, snapshot.pose)
        return self.next_step(snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self._outcome is None:
            if step := self.next_look(snapshot):
                return step
            self._outcome = self._judge(snapshot)
        return self._way_to_end.then(self._outcome, self, snapshot)

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        return super().rejoin(course, snapshot) if self._outcome else self.next_step(snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        """Choose the next goal while the robot drives on, as soon as this one has been seen."""
        if self._is_on_first_step:
            return Review.GO_ON  # the map knows nothing of that floor
        if self._goal and self._goal.is_outdated(snapshot.world.grid_map, self._explorer.searched):
            self.retries.note_progress()
            return self._change_goal(snapshot)
        return super().review(course, snapshot)

    def next_look(self, snapshot: PlanningSnapshot) -> Course | Wait | None:
        """None when there is nothing more to see."""
        if wait := self._finish_look(snapshot):
            return wait
        if is_map_too_small(snapshot):
            if self.slam.may_be_a_lawn(snapshot):  # a first step would cross its border
                return self.slam.wait_for_slam(snapshot)
            step = self.slam.wait_for_map(snapshot) or self._take_first_step(snapshot)
            if step:
                return step
        step = self.retries.next_step(
            snapshot,
            lambda planner: self._course_to_next_goal(planner, snapshot),
            lambda: self._blockages(snapshot),
        )
        return step or self.slam.wait_for_map(snapshot)

    def _finish_look(self, snapshot: PlanningSnapshot) -> Wait | None:
        """At a goal, the robot may have to wait once. What it has not seen after that is missed."""
        if self._is_on_first_step:
            self._is_on_first_step = False
            self.slam.expect_map(snapshot)
        if self._goal and snapshot.reached and snapshot.reached == self._course_end:
            self._course_end = None
            if wait := self._wait_at(self._goal, snapshot):
                return wait
        if self._goal and self._course_end is None:
            self._explorer.note_look(self._targets_tried(self._goal, snapshot))
            self.retries.note_progress()
        self._goal = None
        return None

    def _wait_at(self, goal: Goal, snapshot: PlanningSnapshot) -> Wait | None:
        expected_gain = goal.areas[goal.is_frontier].sum()
        if not expected_gain or self.slam.is_map_fixed:
            return None
        self.slam.expect_map(snapshot)
        return self.slam.wait_for_map(snapshot) if expected_gain >= WORTH_WAITING else None

    def _targets_tried(self, goal: Goal, snapshot: PlanningSnapshot) -> Goal:
        """The goal with only those targets that the look should have shown."""
        return goal

    def _take_first_step(self, snapshot: PlanningSnapshot) -> Course | None:
        """SLAM's first map may be too small to move on, and it draws no other until the robot has.

        So the robot takes one short step, where its scanner sees the most room.
        """
        if self._first_steps == MAX_FIRST_STEPS:
            return None
        self._first_steps += 1
        settings, (x, y, _) = snapshot.settings, snapshot.pose
        world, view = snapshot.world, snapshot.view
        planner = snapshot.map_planner.with_map(with_border(world.grid_map), keepout=world.keepout)
        planner = planner.with_settings(replace(settings, allow_unknown=True))
        runs = np.array([snapshot.free_run(heading) for heading in HEADINGS])
        is_unseen = [
            view is None or not view.sees_toward(heading - snapshot.correction[2], IN_FRONT)
            for heading in HEADINGS
        ]
        for index in np.lexsort((-runs, np.array(is_unseen))):
            heading = float(HEADINGS[index])
            ends = placed((x, y, heading), [(0, 0), (FIRST_STEP, 0)])
            course = Course.along(np.column_stack([ends, [heading] * 2]), np.zeros(1, dtype=bool))
            if runs[index] > FIRST_STEP and not planner.unsafe_segments(course.poses).any():
                self._is_on_first_step = True
                return course
        return None

    def _change_goal(self, snapshot: PlanningSnapshot) -> Course | Review:
        planner = snapshot.planner(self.retries.seen_since)
        return self._course_to_next_goal(planner, snapshot) or Review.HALT

    def _course_to_next_goal(self, planner: Planner, snapshot: PlanningSnapshot) -> Course | None:
        self._goal = None
        for _ in range(MAX_REFUSALS):
            goal = self._choose_goal(planner, snapshot)
            if goal is None:
                return None
            goal, end = _aimed_at(goal, snapshot)
            try:
                course = travel(planner, snapshot.pose, end, snapshot.cancel)
            except NO_WAY:  # as for a car, which can't get everywhere that it fits
                self._explorer.note_look(goal)
            else:
                self._goal, self._course_end = goal, tuple(course.poses[-1])
                return course
        return None

    def _choose_goal(self, planner: Planner, snapshot: PlanningSnapshot) -> Goal | None:
        try:
            self._space = KnownSpace(planner.cspace, snapshot.pose)
        except NO_WAY:  # the robot is hemmed in
            return None
        scan_range = 0.0 if self.slam.is_map_fixed else snapshot.scan_range
        return self._explorer.next_goal(self._space, snapshot.pose, scan_range, self._is_thorough)

    def _blockages(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        """The obstacles that are worth waiting for."""
        blockage = self._blockage_before_goal(snapshot)
        return [blockage] if blockage else []

    def _blockage_before_goal(self, snapshot: PlanningSnapshot) -> Blockage | None:
        """What keeps the robot from the goal that it would choose by the map alone."""
        goal = self._choose_goal(snapshot.map_planner, snapshot) if len(snapshot.marks) else None
        if goal is None:
            return None
        return blockage_before(snapshot, goal.place, snapshot.settings.robot.radius)

    def _judge(self, snapshot: PlanningSnapshot) -> Outcome:
        if blockage := self._blockage_before_goal(snapshot):
            return Outcome.incomplete(blockage)
        findings = self.findings()
        if findings.known_area is None or is_map_too_small(snapshot):
            return Outcome.incomplete(Why.NO_SLAM)
        if self._zones and not findings.known_area:
            return Outcome.incomplete(Why.ZONE_NOT_FOUND)
        if findings.unexplored and self._must_map_everything:
            return Outcome.incomplete(Why.FRONTIERS_REMAIN)
        return Outcome(State.COMPLETE)

    @property
    def _must_map_everything(self) -> bool:
        return True


def is_map_too_small(snapshot: PlanningSnapshot) -> bool:
    """Whether this is one of SLAM's first maps, on which the robot can't move yet."""
    grid_map, view = snapshot.world.grid_map, snapshot.view
    if is_initial_slam_map(grid_map):
        return True
    # A scanner that looks only ahead has mapped a sector, and the robot is behind its tip.
    sector = field_of_view(view.ranges) if view else None
    if not (view and sector):
        return False
    ahead = placed(snapshot.correction, placed((*view.eye, sector[0]), (FIRST_STEP / 2, 0)))
    try:
        place_robot(snapshot.map_planner.cspace, snapshot.pose)
    except (StartOccupied, StartOutsideMap):
        unmapped = (None, UNKNOWN)
        behind = 2 * np.array(snapshot.pose[:2]) - ahead
        return grid_map.value_at(behind) in unmapped and grid_map.value_at(ahead) not in unmapped
    return False


def _aimed_at(goal: Goal, snapshot: PlanningSnapshot) -> tuple[Goal, Point]:
    """The goal, and the pose to drive to. A scanner that can't see all round needs a heading."""
    sector = field_of_view(snapshot.view.ranges) if snapshot.view else None
    if sector is None:
        return goal, goal.place
    middle, width = sector
    mounting = middle + snapshot.correction[2] - snapshot.pose[2]
    goal, bearing = goal.within_sector(width)
    return goal, (*goal.place, bearing - mounting)
