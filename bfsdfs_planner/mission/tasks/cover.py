"""Cover the floor: drive the plan, go back for what was missed, and then go to the goal."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL
from ...control.localiser import Localiser
from ...coverage.grid import CoverageGrid
from ...cspace.endpoints import place_robot
from ...cspace.obstacles import wall_value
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
from ..lane_spacing import overlap_for, typical_error, wider_overlap
from ..leftovers import CRUMB, NOT_YET, Part, all_parts, explained, nearest_patch, patches
from ..record import CoverageRecord
from ..room_log import RoomLog
from ..situation import Outcome, Review, Situation, State, Step
from ..track import Track
from ..verdict import judge
from .go_to import WayToEnd
from .task import FirstPlan, Task

MAY_MISS = (
    0.02  # of the floor asked for, in strips and corners, before they get a pass of their own
)
LEAST_GAIN = 0.01  # of that floor, which such a pass must cover
THIN = 0.2  # the share of a cell that must be missing for such a pass to take it in
MOST_TOUCH_UPS = 3
CLOSED_ROOM = 1.0  # m² of a zone where the robot fits but can't get to; less is a gap in furniture
AT_HAND = 3.0  # metres within which skipped floor may be done as soon as its obstacle has left
SAME_PATCH = 1.0  # metres; each patch is tried that way only once
MOST_EXPLAINED = 20  # parts whose obstacle is looked for


class Cover(Task):
    """`coverage` is there once the first step has been planned."""

    review_period = 10.0

    def __init__(self, job: Job, blocked_timeout: float, first_plan: FirstPlan) -> None:
        super().__init__(blocked_timeout)
        self.coverage: CoverageMap | None = None
        self.grid: CoverageGrid | None = None  # what the planner says of the newest map
        self.room_log = RoomLog(job)
        self._job, self._first_plan = job, first_plan
        self._track = Track(job.request.settings.robot)
        self._overlap = job.request.settings.overlap  # of the plan that is being driven
        self._world: World | None = None  # the one that `coverage` is laid on
        self._unmoved_world: World | None = None  # the latest that has left the record in place
        self._missed_before = math.inf  # at the last progress
        self._last_attempt: tuple[float, object] | None = None
        self._touch_ups_left = MOST_TOUCH_UPS
        self._caught_up_at: list[XY] = []
        self._verdict: tuple[Outcome, list[Part]] | None = None

        self.zones, self._way_to_end = job.request.zones, WayToEnd(job, blocked_timeout)

    def first_step(self, situation: Situation) -> Step:
        job = self._job
        if job.record is None:
            course = self._first_plan(situation)
            self._way_to_end.is_part_of(course)
            coverage = self._lay_on_map(situation)
            self._add_closed_rooms(coverage)
            coverage.waived = coverage.missing_after(course, situation.settings.robot) > 0
            return self.rejoin(course, situation)
        if job.has_ended:
            return self.next_step(situation)
        if job.course is None or self._has_map_moved(situation):
            return self._start_on_the_rest(situation)
        self._lay_on_map(situation)
        return self.rejoin(job.course, situation)

    def next_step(self, situation: Situation) -> Step:
        if self._verdict is None:
            if step := self._go_back(situation):
                return step
            self._verdict = self._judge(situation)
        return self._way_to_end.then(self._verdict[0], self, situation)

    def review(self, course: Course, situation: Situation) -> Course | Review:
        is_new_map = situation.world is not self._unmoved_world
        if self._is_plan_outdated(situation):
            return Review.HALT
        return super().review(course, situation) if is_new_map else Review.GO_ON

    def rejoin(self, course: Course, situation: Situation) -> Step:
        if self._is_plan_outdated(situation):
            return self._start_on_the_rest(situation)
        return super().rejoin(course, situation)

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
        errand = self._cover(_sweeper(planner), situation, wanted, self._overlap)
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
        self._world = None  # so that the rooms are laid on the map again
        coverage = self._lay_on_map(situation)
        self._overlap = self._wider_overlap(situation) or self._overlap
        wanted = coverage.maybe_missing() > 0
        course = self._cover(situation.map_planner, situation, wanted, self._overlap)
        if course:
            coverage.waived = coverage.missing_after(course, situation.settings.robot) > 0
        return course

    def follow(self, pose: Pose | None, tool_works: bool, localiser: Localiser) -> None:
        stroke = self._track.stroke_to(pose, tool_works)
        if self.coverage and pose and stroke:
            self.coverage.add(*stroke, localiser.sideways_error(pose[2]))
            self.coverage.fill_in_errors(localiser.wander.error)

    @property
    def has_work_left(self) -> bool:
        """Whether it has a plan, and more to do than drive to its goal."""
        return (self.coverage is not None or self.is_map_redrawn) and self._verdict is None

    @property
    def floor_coverage(self) -> float | None:
        """The share of all free floor of the job that is covered, whether in reach or not."""
        if not (self.coverage and self.grid):
            return None
        return min(self.coverage.covered_area / self.grid.free_area, 1.0)

    def parts_left(self) -> list[Part]:
        """All the floor that is not covered, largest part first."""
        if self._verdict:
            return self._verdict[1]
        return all_parts(self.coverage, self._owed()[0]) if self.coverage else []

    # The job's floor

    def _lay_on_map(self, situation: Situation) -> CoverageMap:
        """Bring the coverage map up to date with the map, which may have grown or closed a door."""
        if self.coverage and situation.world is self._world:
            return self.coverage
        planner = situation.map_planner
        record = self.coverage.record() if self.coverage else self._job.record
        self.is_map_redrawn |= self._has_map_moved(situation)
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
        by_cells = self.grid is not None and self.grid.by_cells
        coverage = CoverageMap(cspace, coverable, planner.settings.tool_width, by_cells)
        if record:
            coverage.take_up(record, _wall_value(situation))
        if self.is_map_redrawn:
            coverage.forget_redrawn_walls(planner.settings.robot.clearance)
        self.room_log.lay_on(cspace)
        self.coverage = coverage
        self._world = self._unmoved_world = situation.world
        return coverage

    def _add_closed_rooms(self, coverage: CoverageMap) -> None:
        """A zone asks for all the floor in it, also where the map has a shut door."""
        grid = self.grid
        if grid and grid.zone is not None:
            regions = grid.cspace.regions
            regions = regions * (grid.zone & ~np.isin(regions, np.unique(regions[grid.region])))
            is_room = np.bincount(regions.ravel()) * grid.cspace.resolution**2 >= CLOSED_ROOM
            is_room[0] = False
            coverage.add_lost(is_room[regions])

    def _owed(self) -> tuple[list[Part], np.ndarray]:
        """The patches that were planned but are not covered."""
        assert self.coverage
        return patches(self.coverage, self.coverage.missing * ~self.coverage.waived, NOT_YET)

    # Planning afresh

    def _is_plan_outdated(self, situation: Situation) -> bool:
        if self.coverage is None or self.is_judged:
            return False
        return self._has_map_moved(situation) or self._wider_overlap(situation) is not None

    def _has_map_moved(self, situation: Situation) -> bool:
        """Whether a loop closure has moved the map from under any of the record."""
        if situation.world is self._unmoved_world:
            return False
        record: CoverageRecord | None = self._job.record
        if self.coverage:
            record = CoverageRecord(self.coverage.site, self.coverage.strokes)
        if record is None:
            return False
        moved = record.moved_to(situation.world.grid_map, _wall_value(situation))
        if np.array_equal(moved.strokes, record.strokes):
            self._unmoved_world = situation.world
        return situation.world is not self._unmoved_world

    def _wider_overlap(self, situation: Situation) -> float | None:
        assert self.coverage
        width, scan_range = situation.settings.tool_width, situation.scan_range
        return wider_overlap(
            self.coverage, self._overlap, width, scan_range, _wall_value(situation)
        )

    def _start_on_the_rest(self, situation: Situation) -> Step:
        course = self.plan_the_rest(situation)
        return super().rejoin(course, situation) if course else self.next_step(situation)

    # Going back

    def _go_back(self, situation: Situation) -> Step | None:
        """First for the patches that were skipped. Thin strips come before any wait for those."""
        coverage = self._lay_on_map(situation)
        if self._missed_before == math.inf:
            self.retries.look_again(situation.now)
        if abs(coverage.missed_area - self._missed_before) >= CRUMB:
            self._missed_before = coverage.missed_area
            self.retries.note_progress()
        parts, skipped = self._owed()
        step = None
        if parts:
            step = self.retries.next_step(
                situation,
                lambda planner: self._sweep(planner, situation, skipped),
                lambda: [each for each in self._blockages(situation, parts) if each],
            )
        if isinstance(step, Course):
            return step
        return self._touch_up(situation, skipped) or step

    def _touch_up(self, situation: Situation, skipped: np.ndarray) -> Course | None:
        """A pass over what poor steering, an unsure pose or the algorithm itself has left."""
        coverage, settings = self.coverage, situation.settings
        assert coverage
        if not self._touch_ups_left:
            return None
        is_wanted = ~skipped if settings.edge_pass else ~(skipped | coverage.waived)
        missing, asked = coverage.maybe_missing() * is_wanted, coverage.asked.sum()
        if missing.sum() <= MAY_MISS * asked:
            return None
        is_from_pose = missing.sum() - coverage.missing[is_wanted].sum() > LEAST_GAIN * asked
        error = typical_error(coverage) if is_from_pose else 0.0
        overlap = max(self._overlap, overlap_for(error, settings.tool_width))

        planner = _sweeper(situation.planner(self.retries.seen_since))
        course = self._cover(planner, situation, missing >= THIN * SAMPLES_PER_CELL, overlap)
        if course:
            after = coverage.maybe_missing(coverage.strokes_of(course, settings.robot, error))
            if missing.sum() - after[is_wanted].sum() >= LEAST_GAIN * asked:
                self._touch_ups_left -= 1
                return course
        self._touch_ups_left = 0
        return None

    def _sweep(self, planner: Planner, situation: Situation, wanted: np.ndarray) -> Course | None:
        """A sweep of what can be reached of the wanted cells, if that gains anything."""
        assert self.coverage
        least_gain = min(CRUMB, LEAST_GAIN * self.coverage.asked_area) / 2
        attempt = (self._missed_before, planner.grid_map)
        is_repeat, self._last_attempt = attempt == self._last_attempt, attempt
        if is_repeat or self._area_in_reach(planner, situation, wanted) <= least_gain:
            return None
        course = self._cover(_sweeper(planner), situation, wanted, self._overlap)
        if course is None:
            return None
        missing_after = self.coverage.missing_after(course, situation.settings.robot)
        gain = (self.coverage.missing - missing_after)[wanted].sum()
        return course if gain * self.coverage.sample_area > least_gain else None

    def _cover(
        self, planner: Planner, situation: Situation, wanted: np.ndarray, overlap: float
    ) -> Course | None:
        assert self.coverage
        settings = replace(planner.settings, return_to_start=False, overlap=overlap)
        try:
            plan = planner.with_settings(settings).cover(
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
        coverage = self.coverage
        assert coverage
        grid = self.grid if self.grid and self.grid.cspace is coverage.cspace else None
        verdict = judge(coverage, grid, situation.standing["at"], situation.settings.robot)
        parts, cells = self._owed()
        parts = explained(coverage, parts, cells, self._blockages(situation, parts), verdict)
        state = State.COMPLETE if verdict.is_complete else State.INCOMPLETE
        return Outcome(state, verdict.why), all_parts(coverage, parts)


def _sweeper(planner: Planner) -> Planner:
    """Whatever the job's own algorithm is, `sweep` does what it has missed."""
    return planner.with_settings(replace(planner.settings, algorithm="sweep"))


def _wall_value(situation: Situation) -> int:
    return wall_value(situation.world.grid_map, situation.settings)
