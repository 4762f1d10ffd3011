"""Drive to one place after another, until there is nothing left that the robot can get to see."""

import math
from dataclasses import replace

import numpy as np

from ...exploration.edge_walls import EdgeWalls
from ...exploration.explorer import Explorer, Goal
from ...exploration.known_space import KnownSpace, Opening, is_initial_slam_map
from ...exploration.searched import Searched
from ...model.geometry import XY, Point, Pose, placed
from ...model.zones import checked_zones
from ...planning.planner import Planner
from ...planning.request import Request, World
from ..blockages import Blockage, blockage_before
from ..course import Course
from ..detours import NO_WAY, is_blocked, travel
from ..job import Job
from ..outcome import Outcome, State, Why
from ..report import Findings
from ..snapshot import Event, PlanningSnapshot, Review, Step, Wait
from .go_to import WayToEnd
from .search import Search
from .task import FirstPlan, JobTask

MAP_DELAY = 12.0  # seconds that a look may take to show; slam_toolbox draws a map every five
WORTH_WAITING = 0.5  # m² that a look must promise, for the robot to wait for the map to show it
FIXED_AFTER = 1.5  # metres from the start; SLAM would have had news by then
FIRST_STEP, MAX_FIRST_STEPS = 0.6, 4  # metres; slam_toolbox takes a scan every half metre
HEADINGS = np.linspace(0, math.tau, 24, endpoint=False)
SECOND_LOOK = 1.5  # seconds in which a passer-by moves on, or is found to be standing
MAX_REFUSALS = 10  # goals in a row to which the robot has no way, before it stops trying


class Explore(JobTask):
    """It looks at all frontiers and, if `sensing_range` is set and it `searches`, at all floor."""

    review_period = 0.5
    is_map_redrawn = True

    def __init__(
        self, job: Job, blocked_timeout: float, first_plan: FirstPlan, searches: bool = True
    ) -> None:
        super().__init__(job, blocked_timeout, first_plan)
        request, settings = job.request, job.request.settings
        self.is_thorough = True  # else it goes only for whole rooms and passages
        self.edge_walls = EdgeWalls()
        self.searched = None
        if searches and settings.sensing_range:
            self.searched = Searched(settings.sensing_range, job.track)
        self._zones = checked_zones(request.zone) if request.zone else []
        self._explorer = Explorer(settings.robot, self._zones, self.searched)
        self._search = Search(self.searched, self._explorer, self._zones) if self.searched else None
        self._way_to_end = WayToEnd(job, blocked_timeout)
        self._goal: Goal | None = None
        self._course_end: tuple[float, ...] | None = None
        self._space: tuple[World, KnownSpace] | None = None  # the latest, and the world it is of
        self._first: PlanningSnapshot | None = None
        self._left_start_at = math.inf
        self._map_is_due = -math.inf  # until then, the last look may still show on the map
        self._maps_at_look = 0
        self._first_steps, self._is_stepping = 0, False
        self._verdict: Outcome | None = None

    @classmethod
    def new_job(cls, request: Request, home: Pose, last_target: XY | None) -> Job:
        on_known_floor = replace(request.settings, allow_unknown=False)
        return Job(replace(request, settings=on_known_floor), home)

    @property
    def can_be_resumed(self) -> bool:
        return True

    @property
    def may_stop_to_charge(self) -> bool:
        return True

    def saved(self, job: Job, course: Course | None) -> Job:
        return replace(job, track=np.array(self.searched.track)) if self.searched else job

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        if not is_initial_slam_map(snapshot.world.grid_map):
            self._space_of(snapshot.map_planner, snapshot)  # a bad start is an error
        return self.next_step(snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self._verdict is None:
            seen = self._search.take_in(snapshot) if self._search else snapshot
            if step := self.next_look(seen):
                return step
            if self._search:
                self._search.leave_what_is_not_owed(seen)
            verdict = self._judge(seen)
            self._verdict = (
                self._search.with_unseen_floor(verdict, seen) if self._search else verdict
            )
        return self._way_to_end.then(self._verdict, self, snapshot)

    def next_look(self, snapshot: PlanningSnapshot) -> Course | Wait | None:
        """None when there is nothing more to see."""
        now, goal = snapshot.now, self._goal
        self.edge_walls.add(snapshot.echoes, snapshot.world.grid_map)
        if snapshot.maps_heard != self._maps_at_look:
            self._map_is_due = -math.inf
        if self._is_stepping:
            self._is_stepping = False
            self._expect_map(snapshot)
        if goal and snapshot.reached == self._course_end and snapshot.reached:
            self._course_end = None
            promise = goal.areas[goal.is_frontier].sum()
            if promise and not self._is_map_fixed(snapshot):
                self._expect_map(snapshot)
                if promise >= WORTH_WAITING:
                    return Wait(self._map_is_due, Why.NOT_MAPPED_YET, Event.ANY_MAP)
            if self._missed_floor(goal, snapshot).any():
                return Wait(now + SECOND_LOOK, Why.LOOKING_ROUND)
        if goal and self._course_end is None:
            is_tried = goal.is_frontier | self._missed_floor(goal, snapshot)
            self._explorer.note_look(goal.with_targets(is_tried))
            self.retries.note_progress()
        self._goal = None
        if is_initial_slam_map(snapshot.world.grid_map) and now < self._map_is_due:
            return Wait(self._map_is_due, Why.NOT_MAPPED_YET, Event.ANY_MAP)
        if course := self._first_step_off_the_map(snapshot):
            return course

        step = self.retries.next_step(
            snapshot,
            lambda planner: self._course_to_next(planner, snapshot),
            lambda: self._what_hides_floor(snapshot) + self._blockages(snapshot),
        )
        if step is None and now < self._map_is_due:
            return Wait(self._map_is_due, Why.NOT_MAPPED_YET, Event.ANY_MAP)
        return step

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        return super().rejoin(course, snapshot) if self._verdict else self.next_step(snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        """Choose the next goal while the robot drives on, as soon as this one has been seen."""
        self.edge_walls.add(snapshot.echoes, snapshot.world.grid_map)
        if self._is_stepping:
            return Review.GO_ON  # the map knows nothing of that floor
        if self._goal is None:
            return super().review(course, snapshot)
        if self._search:
            snapshot = self._search.take_in(snapshot)
        planner = snapshot.planner(self.retries.seen_since)
        if self._goal.is_outdated(snapshot.world.grid_map, self.searched):
            self.retries.note_progress()
        elif not (self._search and len(snapshot.marks) and is_blocked(course, planner)):
            return super().review(course, snapshot)
        return self._course_to_next(planner, snapshot) or Review.HALT

    def findings(self) -> Findings:
        if not self._space:
            return Findings()
        space = self._search.space if self._search and self._search.space else self._space[1]
        floor = space.free & space.inside(self._zones) if self._zones else space.free
        searched = self.searched.area(space, floor) if self.searched else None
        known = float(np.count_nonzero(floor) * space.resolution**2)
        return Findings(
            known_area=known,
            searched_area=searched,
            unexplored=self.openings_of(self._space[1]),
            area_in_view=searched or 0.0,
        )

    def openings_of(self, space: KnownSpace, past_edge: bool = True) -> list[Opening]:
        return space.openings(self._zones, self.edge_walls.points, past_edge)

    def _space_of(self, planner: Planner, snapshot: PlanningSnapshot) -> KnownSpace:
        self._space = snapshot.world, KnownSpace(planner.cspace, snapshot.pose)
        return self._space[1]

    def _choose(self, planner: Planner, snapshot: PlanningSnapshot) -> Goal | None:
        try:
            space = self._space_of(planner, snapshot)
        except NO_WAY:  # the robot is hemmed in
            return None
        scan_range = 0.0 if self._is_map_fixed(snapshot) else snapshot.scan_range
        return self._explorer.next_goal(space, snapshot.pose, scan_range, self.is_thorough)

    def _course_to_next(self, planner: Planner, snapshot: PlanningSnapshot) -> Course | None:
        self._goal = None
        for _ in range(MAX_REFUSALS):
            goal = self._choose(planner, snapshot)
            if goal is None:
                break
            end: Point = goal.place
            if self.searched and self.searched.looks and not self.searched.looks[-1].is_all_round:
                goal, heading = goal.faced()
                end = (*goal.place, heading)
            try:
                course = travel(planner, snapshot.pose, end, snapshot.cancel)
            except NO_WAY:  # as for a car, which can't get everywhere that it fits
                self._explorer.note_look(goal)
            else:
                self._goal, self._course_end = goal, tuple(course.poses[-1])
                return course
        return None

    def _missed_floor(self, goal: Goal, snapshot: PlanningSnapshot) -> np.ndarray:
        """Floor behind a thing that has only now been seen is not missed, but planned for anew."""
        if not self.searched:
            return np.zeros(len(goal.targets), dtype=bool)
        try:
            space = self._space_of(snapshot.planner(self.retries.seen_since), snapshot)
        except NO_WAY:
            return ~goal.is_frontier
        return goal.missed_floor(space, self.searched)

    def _what_hides_floor(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        return self._search.blockages(snapshot) if self._search else []

    def _blockages(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        goal = self._choose(snapshot.map_planner, snapshot) if len(snapshot.marks) else None
        blockage = goal and blockage_before(snapshot, goal.place, snapshot.settings.robot.radius)
        return [blockage] if blockage else []

    def _expect_map(self, snapshot: PlanningSnapshot) -> None:
        self._map_is_due, self._maps_at_look = snapshot.now + MAP_DELAY, snapshot.maps_heard

    def _is_map_fixed(self, snapshot: PlanningSnapshot) -> bool:
        """Whether the robot has been about for a while, and no SLAM has drawn a new map."""
        first = self._first = self._first or snapshot
        if math.dist(first.pose[:2], snapshot.pose[:2]) > FIXED_AFTER:
            self._left_start_at = min(self._left_start_at, snapshot.now)
        is_late = snapshot.now > self._left_start_at + MAP_DELAY
        return is_late and snapshot.world.grid_map is first.world.grid_map

    def _first_step_off_the_map(self, snapshot: PlanningSnapshot) -> Course | None:
        """SLAM's first map may be too small to move on, and it draws no other until the robot has.

        So the robot takes one short step, where its scanner sees the most room.
        """
        if self._first_steps == MAX_FIRST_STEPS or not is_initial_slam_map(snapshot.world.grid_map):
            return None
        self._first_steps += 1
        settings, (x, y, _) = snapshot.settings, snapshot.pose
        planner = snapshot.map_planner.with_settings(replace(settings, allow_unknown=True))
        runs = np.array([snapshot.free_run(heading) for heading in HEADINGS])
        for index in np.argsort(-runs):
            heading = float(HEADINGS[index])
            ends = placed((x, y, heading), [(0, 0), (FIRST_STEP, 0)])
            course = Course.along(np.column_stack([ends, [heading] * 2]), np.zeros(1, dtype=bool))
            if runs[index] > FIRST_STEP and not planner.unsafe_segments(course.poses).any():
                self._is_stepping = True
                return course
        return None

    def _judge(self, snapshot: PlanningSnapshot) -> Outcome:
        if blockages := self._blockages(snapshot):
            return Outcome.incomplete(blockages[0])
        findings = self.findings()
        if findings.known_area is None or is_initial_slam_map(snapshot.world.grid_map):
            return Outcome.incomplete(Why.NO_SLAM)
        if self._zones and not findings.known_area:
            return Outcome.incomplete(Why.ZONE_NOT_FOUND)
        # A search of a saved map is not asked to go beyond it. The report names what borders it.
        if findings.unexplored and not (self.searched and self._has_one_map(snapshot)):
            return Outcome.incomplete(Why.FRONTIERS_REMAIN)
        return Outcome(State.COMPLETE)

    def _has_one_map(self, snapshot: PlanningSnapshot) -> bool:
        return self._first is not None and snapshot.world.grid_map is self._first.world.grid_map
