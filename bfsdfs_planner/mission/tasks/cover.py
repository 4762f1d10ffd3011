"""Cover the floor: drive the plan, go back for what was missed, and then go to the goal."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL
from ...coverage.grid import CoverageGrid
from ...cspace.endpoints import place_robot
from ...errors import NoValidPath
from ...model.geometry import XY, Pose
from ...model.gridmap import project
from ...planning.planner import Planner
from ...planning.request import World
from ..blockages import Blockage, blockage_before
from ..course import Course
from ..coverage_map import CoverageMap
from ..detours import NO_WAY, with_errand
from ..job import Job
from ..leftovers import (
    CRUMB,
    NOT_PLANNED,
    NOT_YET,
    SLIVERS,
    Part,
    lost_parts,
    nearest_patch,
    patches,
)
from ..room_log import RoomLog
from ..situation import Outcome, Review, Situation, State, Step
from ..track import Track
from .go_to import WayToEnd
from .task import FirstPlan, Task

COMPLETE = 0.98  # of the floor asked for
THIN = 0.2  # the share of a cell that must be missing for a pass over slivers to take it in
SLIVER_PASSES = 2
CLOSED_ROOM = 1.0  # m² of a zone where the robot fits but can't get to; less is a gap in furniture
AT_HAND = 3.0  # metres within which skipped floor may be done as soon as its obstacle has left
SAME_PATCH = 1.0  # metres; each patch is tried that way only once
MOST_EXPLAINED = 20  # parts whose obstacle is looked for


class Cover(Task):
    """`coverage` is there once the first step has been planned."""

    def __init__(self, job: Job, blocked_timeout: float, first_plan: FirstPlan) -> None:
        super().__init__(blocked_timeout)
        self.coverage: CoverageMap | None = None
        self.grid: CoverageGrid | None = None  # what the planner says of the newest map
        self.room_log = RoomLog(job)
        self._job, self._first_plan = job, first_plan
        self._track = Track(job.request.settings.robot)
        self._world: World | None = None
        self._missed_before = math.inf  # at the last progress
        self._last_attempt: tuple[float, int, object] | None = None
        self._sliver_passes = 0
        self._caught_up_at: list[XY] = []
        self._verdict: tuple[Outcome, list[Part]] | None = None

        self.zones, self._way_to_end = job.request.zones, WayToEnd(job, blocked_timeout)

    def first_step(self, situation: Situation) -> Step:
        job = self._job
        course = job.course if job.record else self._first_plan(situation)
        coverage = self._lay_on_map(situation)
        if course and not job.record:
            self._way_to_end.is_part_of(course)
        if job.has_ended:  # the user wants the rest, whatever the algorithm left
            coverage.waived = np.zeros_like(coverage.waived)
            return self.next_step(situation)
        if not job.record:
            self._add_closed_rooms(coverage)
        if course and course is not job.course:
            coverage.waived = coverage.missing_after(course, situation.settings.robot) > 0
        course = course or self.plan_the_rest(situation)
        if course is None:
            return self.next_step(situation)
        return self.rejoin(course, situation)

    def next_step(self, situation: Situation) -> Step:
        if self._verdict is None:
            if step := self._go_back(situation):
                return step
            self._verdict = self._judge(situation)
        return self._way_to_end.then(self._verdict[0], self, situation)

    def reconsider(self, course: Course, situation: Situation) -> Course | Review:
        """Do skipped floor at once, if that is quicker than coming back for it at the end."""
        coverage, robot = self.coverage, situation.settings.robot
        if coverage is None or self.is_judged or not course.working.any():
            return Review.GO_ON
        skipped = coverage.missing_after(course, robot) * ~coverage.waived
        patch = nearest_patch(coverage, skipped, situation.pose, AT_HAND)
        if patch is None:
            return Review.GO_ON
        place, wanted = patch
        if any(math.dist(place, tried) < SAME_PATCH for tried in self._caught_up_at):
            return Review.GO_ON

        planner = situation.planner(self.retries.seen_since)
        errand = self._cover(_sweeper(planner), situation, wanted)
        if errand is None:
            return Review.GO_ON
        left = coverage.missing_after(errand, robot)[wanted].sum() * coverage.sample_area
        if left >= CRUMB:  # part of the obstacle is still there
            return Review.GO_ON
        both = with_errand(course, errand, planner, situation.map_planner, situation.cancel)
        if both:
            self._caught_up_at.append(place)
        return both or Review.GO_ON

    @property
    def is_judged(self) -> bool:
        return self._verdict is not None

    def plan_the_rest(self, situation: Situation) -> Course | None:
        """A new plan, by the job's own algorithm, for all floor that the newest map has to do."""
        self.room_log.outgrow()
        self._world = None  # so that the rooms are laid on the map again
        coverage = self._lay_on_map(situation)
        course = self._cover(situation.map_planner, situation, coverage.missing > 0)
        if course:
            coverage.waived = coverage.missing_after(course, situation.settings.robot) > 0
        return course

    def follow(self, pose: Pose | None, tool_works: bool) -> None:
        if self.coverage and (stroke := self._track.stroke_to(pose, tool_works)):
            self.coverage.add(*stroke)

    @property
    def has_work_left(self) -> bool:
        """Whether it has a plan, and more to do than drive to its goal."""
        return (self.coverage is not None or self.is_map_redrawn) and self._verdict is None

    def parts_left(self) -> list[Part]:
        """All the floor that is not covered, largest part first."""
        if self._verdict:
            return self._verdict[1]
        return self._with_the_rest(self._owed(NOT_YET)[0]) if self.coverage else []

    # The job's floor

    def _lay_on_map(self, situation: Situation) -> CoverageMap:
        """Bring the coverage map up to date with the map, which may have grown or closed a door."""
        if self.coverage and situation.world is self._world:
            return self.coverage
        planner = situation.map_planner
        record = self.coverage.record() if self.coverage else self._job.record
        try:
            self.grid = planner.coverage_grid(
                situation.pose,
                zone=self._job.request.zone,
                known_rooms=self.room_log.known_to(planner),
                cancel=situation.cancel,
            )
            cspace, coverable = self.grid.cspace, self.grid.coverable
        except NoValidPath:  # the whole zone is cut off
            if not record:
                raise
            cspace, coverable = planner.cspace, np.zeros_like(planner.cspace.field)
        self.coverage = CoverageMap(cspace, coverable, planner.settings.tool_width, record)
        self.room_log.lay_on(cspace)
        if self.is_map_redrawn:
            self.coverage.forget_redrawn_walls(planner.settings.robot.clearance)
        self._world = situation.world
        return self.coverage

    def _add_closed_rooms(self, coverage: CoverageMap) -> None:
        """A zone asks for all the floor in it, also where the map has a shut door."""
        grid = self.grid
        if grid and grid.zone is not None:
            regions = grid.cspace.regions
            regions = regions * (grid.zone & ~np.isin(regions, np.unique(regions[grid.region])))
            is_room = np.bincount(regions.ravel()) * grid.cspace.resolution**2 >= CLOSED_ROOM
            is_room[0] = False
            coverage.add_lost(is_room[regions])

    def _owed(self, cause: str) -> tuple[list[Part], np.ndarray]:
        """The patches that were planned but are not covered."""
        assert self.coverage
        return patches(self.coverage, self.coverage.missing * ~self.coverage.waived, cause)

    # Going back

    def _go_back(self, situation: Situation) -> Step | None:
        coverage = self._lay_on_map(situation)
        if self._missed_before == math.inf:
            self.retries.look_again(situation.now)
        if abs(coverage.missed_area - self._missed_before) >= CRUMB:
            self._missed_before = coverage.missed_area
            self.retries.note_progress()
        parts, wanted = self._owed(NOT_YET)
        wanted |= self._slivers_to_sweep(coverage, wanted)
        if not wanted.any():
            return None
        return self.retries.next_step(
            situation,
            lambda planner: self._sweep(planner, situation, wanted),
            lambda: [each for each in self._blockages(situation, parts) if each],
        )

    def _slivers_to_sweep(self, coverage: CoverageMap, patches: np.ndarray) -> np.ndarray:
        """Strips that poor steering has left. They are worth a pass if they spoil the job."""
        missing = coverage.missing * ~patches
        owed = missing * ~coverage.waived
        allowed = (1 - COMPLETE) * coverage.asked.sum()
        spoil_it = missing.sum() > allowed and owed.sum() > allowed / 2
        if self._sliver_passes == SLIVER_PASSES or not spoil_it:
            return np.zeros_like(patches)
        self._sliver_passes += 1
        return owed >= THIN * SAMPLES_PER_CELL

    def _sweep(self, planner: Planner, situation: Situation, wanted: np.ndarray) -> Course | None:
        """A sweep of what can be reached of the wanted cells, if that gains anything."""
        assert self.coverage
        # In a tiny zone, less than a crumb decides whether the job is complete.
        least_gain = min(CRUMB, (1 - COMPLETE) * self.coverage.asked_area / 2) / 2
        attempt = (self._missed_before, self._sliver_passes, planner.grid_map)
        is_repeat, self._last_attempt = attempt == self._last_attempt, attempt
        if is_repeat or self._area_in_reach(planner, situation, wanted) <= least_gain:
            return None
        course = self._cover(_sweeper(planner), situation, wanted)
        if course is None:
            return None
        missing_after = self.coverage.missing_after(course, situation.settings.robot)
        gain = (self.coverage.missing - missing_after)[wanted].sum()
        return course if gain * self.coverage.sample_area > least_gain else None

    def _cover(self, planner: Planner, situation: Situation, wanted: np.ndarray) -> Course | None:
        assert self.coverage
        try:
            plan = planner.with_settings(replace(planner.settings, return_to_start=False)).cover(
                situation.pose,
                zone=self._job.request.zone,
                covered=self.coverage.grid_of(~wanted),
                known_rooms=self.room_log.rooms,
                cancel=situation.cancel,
            )
        except NO_WAY:
            return None
        return Course.along(plan.poses, plan.working)

    def _area_in_reach(self, planner: Planner, situation: Situation, wanted: np.ndarray) -> float:
        """At most this much can be gained. It spares a waiting robot the cost of a sweep."""
        assert self.coverage
        try:
            cspace, start = place_robot(planner.cspace, situation.pose)
        except NO_WAY:
            return 0.0
        site = self.coverage.site
        region = cspace.regions == cspace.region_at(start.cell)
        region = project(region, cspace.frame, site.frame, wanted.shape)
        robot = planner.settings.robot
        reach = robot.tool_width / 2 + math.hypot(*robot.tool_offset)
        side = 2 * math.ceil(reach / site.resolution) + 1
        in_reach = wanted & ndimage.maximum_filter(region, side)
        return float(self.coverage.missing[in_reach].sum() * self.coverage.sample_area)

    def _blockages(self, situation: Situation, parts: list[Part]) -> list[Blockage | None]:
        reach = situation.settings.tool_width / 2 + situation.settings.robot.clearance
        return [
            blockage_before(situation, part.place, reach) if part.place else None
            for part in parts[:MOST_EXPLAINED]
        ]

    # The verdict

    def _judge(self, situation: Situation) -> tuple[Outcome, list[Part]]:
        """Complete means nearly all of the floor, and no patch of it given up."""
        assert self.coverage
        parts, _ = self._owed("the robot could not get the tool there")
        for index, blockage in enumerate(self._blockages(situation, parts)):
            if blockage:
                parts[index] = replace(parts[index], cause=str(blockage), blocked_at=blockage.at)
        is_complete = self.coverage.coverage >= COMPLETE and not parts + lost_parts(self.coverage)
        state = State.COMPLETE if is_complete else State.INCOMPLETE
        return Outcome(state), self._with_the_rest(parts)

    def _with_the_rest(self, owed: list[Part]) -> list[Part]:
        coverage = self.coverage
        assert coverage
        not_planned, _ = patches(coverage, coverage.missing * coverage.waived, NOT_PLANNED)
        parts = [*owed, *lost_parts(coverage), *not_planned]
        rest = coverage.missed_area - sum(part.area for part in parts)
        if rest >= CRUMB / 10:
            parts.append(Part(rest, None, SLIVERS))
        return sorted(parts, key=lambda part: -part.area)


def _sweeper(planner: Planner) -> Planner:
    """Whatever the job's own algorithm is, `sweep` does what it has missed."""
    return planner.with_settings(replace(planner.settings, algorithm="sweep"))
