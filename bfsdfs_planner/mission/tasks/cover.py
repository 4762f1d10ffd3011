"""Cover the floor: drive the plan, go back for what was missed, and then go to the goal."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL
from ...coverage.grid import CoverageGrid
from ...coverage.left_out import Cause, parts_left_out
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
from ..leftovers import MIN_PATCH_AREA, NOT_YET, Part, all_parts, explained, nearest_patch, patches
from ..outcome import Outcome
from ..record import CoverageRecord
from ..report import Findings
from ..room_log import RoomLog
from ..snapshot import PlanningSnapshot, Review, Step
from ..track import Track
from ..verdict import judge
from .go_to import WayToEnd
from .task import FirstPlan, JobTask, Observation

MAY_MISS = (
    0.02  # of the floor asked for, in strips and corners, before they get a pass of their own
)
MIN_GAIN = 0.01  # of that floor, which such a pass must cover
THIN = 0.2  # the share of a cell that must be missing for such a pass to take it in
MAX_TOUCH_UPS = 3
CLOSED_ROOM = 1.0  # m² of a zone where the robot fits but can't get to; less is a gap in furniture
MAX_ERRAND_DISTANCE = (
    3.0  # metres within which skipped floor may be done as soon as its obstacle has left
)
SAME_PATCH_DISTANCE = 1.0  # metres; each patch is tried that way only once
MAX_EXPLAINED = 20  # parts whose obstacle is looked for


class Cover(JobTask):
    """`coverage` is there once the first step has been planned."""

    review_period = 10.0
    is_saved_to_disk = True

    def __init__(self, job: Job, blocked_timeout: float, first_plan: FirstPlan) -> None:
        super().__init__(job, blocked_timeout, first_plan)
        self.grid: CoverageGrid | None = None  # what the planner says of the newest map
        self.room_log = RoomLog(job)
        self._track = Track(job.request.settings.robot)
        self._overlap = job.request.settings.overlap  # of the plan that is being driven
        self._world: World | None = None  # the one that `coverage` is laid on
        self._unmoved_world: World | None = None  # the latest that has left the record in place
        self._missed_before = math.inf  # at the last progress
        self._last_attempt: tuple[float, object] | None = None
        self._touch_ups_left = MAX_TOUCH_UPS
        self._caught_up_at: list[XY] = []
        self._verdict: tuple[Outcome, list[Part]] | None = None

        self.zones, self._way_to_end = job.request.zones, WayToEnd(job, blocked_timeout)

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        job = self._job
        if job.record is None:
            course = self._first_plan(snapshot)
            self._way_to_end.is_part_of(course)
            coverage = self._lay_on_map(snapshot)
            self._add_closed_rooms(coverage)
            coverage.waived = coverage.missing_after(course, snapshot.settings.robot) > 0
            return self.rejoin(course, snapshot)
        if job.has_ended:
            return self.next_step(snapshot)
        if job.course is None or self._has_map_moved(snapshot):
            return self._start_on_the_rest(snapshot)
        self._lay_on_map(snapshot)
        return self.rejoin(job.course, snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self._verdict is None:
            if step := self._go_back(snapshot):
                return step
            self._verdict = self._judge(snapshot)
        return self._way_to_end.then(self._verdict[0], self, snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        is_new_map = snapshot.world is not self._unmoved_world
        if self._is_plan_outdated(snapshot):
            return Review.HALT
        return super().review(course, snapshot) if is_new_map else Review.GO_ON

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        if self._is_plan_outdated(snapshot):
            return self._start_on_the_rest(snapshot)
        return super().rejoin(course, snapshot)

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        """Do skipped floor at once, if that is quicker than coming back for it at the end."""
        coverage, robot = self.coverage, snapshot.settings.robot
        if coverage is None or self.is_judged or not course.working.any():
            return Review.GO_ON
        skipped = coverage.missing_after(course, robot) * ~coverage.waived
        patch = nearest_patch(coverage, skipped, snapshot.pose, MAX_ERRAND_DISTANCE)
        if patch is None:
            return Review.GO_ON
        place, wanted = patch
        if any(math.dist(place, tried) < SAME_PATCH_DISTANCE for tried in self._caught_up_at):
            return Review.GO_ON

        planner = snapshot.planner(self.retries.seen_since)
        errand = self._cover(_sweeper(planner), snapshot, wanted, self._overlap)
        if errand is None:
            return Review.GO_ON
        left = coverage.missing_after(errand, robot)[wanted].sum() * coverage.sample_area
        if left >= MIN_PATCH_AREA:  # part of the obstacle is still there
            return Review.GO_ON
        both = with_errand(course, errand, planner, snapshot.map_planner, snapshot.cancel)
        if both:
            self._caught_up_at.append(place)
        return both or Review.GO_ON

    @property
    def is_judged(self) -> bool:
        return self._verdict is not None

    def plan_the_rest(self, snapshot: PlanningSnapshot) -> Course | None:
        """A new plan, by the job's own algorithm, for all floor that the newest map has to do."""
        self._world = None  # so that the rooms are laid on the map again
        coverage = self._lay_on_map(snapshot)
        self._overlap = self._wider_overlap(snapshot) or self._overlap
        wanted = coverage.maybe_missing() > 0
        course = self._cover(snapshot.map_planner, snapshot, wanted, self._overlap)
        if course:
            coverage.waived = coverage.missing_after(course, snapshot.settings.robot) > 0
        return course

    # In the tick

    def observe(self, observation: Observation) -> None:
        self.room_log.spend(observation.seconds, observation.pose)
        stroke = self._track.stroke_to(observation.pose, observation.tool_works)
        if self.coverage and stroke:
            self.coverage.add(*stroke, observation.sideways_error)
            self.coverage.fill_in_errors(observation.localiser_error)

    @property
    def can_be_resumed(self) -> bool:
        return self.coverage is not None or self._job.record is not None

    @property
    def may_stop_to_charge(self) -> bool:
        """Once it has a plan, and while it has more to do than drive to its goal."""
        return (self.coverage is not None or self.is_map_redrawn) and not self.is_judged

    def saved(self, job: Job, course: Course | None) -> Job:
        if self.coverage is None:
            return job
        return replace(
            job,
            record=self.coverage.record(),
            course=course,
            has_ended=False,
            rooms=self.room_log.rooms,
            room_seconds=dict(self.room_log.seconds),
        )

    def progress(self, course: Course | None) -> float | None:
        return self.coverage.coverage if self.coverage else None

    def figures(self, pose: Pose | None) -> dict[str, float | str]:
        figures: dict[str, float | str] = {}
        if self.coverage and self.grid:
            figures["missed_area"] = self.coverage.missed_area
            figures["floor_coverage"] = _share_of_floor(self.coverage, self.grid)
        if room := self.room_log.name_at(pose):
            figures["room"] = room
        return figures

    def findings(self) -> Findings:
        coverage, grid = self.coverage, self.grid
        if coverage is None:
            return Findings()
        left = self._verdict[1] if self._verdict else all_parts(coverage, self._owed()[0])
        left_out = parts_left_out(grid) if grid else ()
        return Findings(
            asked_area=coverage.asked_area,
            covered_area=coverage.covered_area,
            coverage=coverage.coverage,
            floor_coverage=_share_of_floor(coverage, grid) if grid else None,
            left=left,
            out_of_reach=[str(part) for part in left_out if part.cause is not Cause.MISSED],
            rooms=self.room_log.reports(coverage, grid, left),
            area_in_view=coverage.area_seen(self._job.request.settings.sensing_reach),
        )

    # The job's floor

    def _lay_on_map(self, snapshot: PlanningSnapshot) -> CoverageMap:
        """Bring the coverage map up to date with the map, which may have grown or closed a door."""
        if self.coverage and snapshot.world is self._world:
            return self.coverage
        planner = snapshot.map_planner
        record = self.coverage.record() if self.coverage else self._job.record
        self.is_map_redrawn |= self._has_map_moved(snapshot)
        try:
            self.grid = planner.coverage_grid(
                snapshot.pose,
                zone=self._job.request.zone,
                known_rooms=self.room_log.known_to(planner),
                cancel=snapshot.cancel,
            )
            cspace, coverable = self.grid.cspace, self.grid.coverable
        except NoValidPath:  # the whole zone is cut off
            if not record:
                raise
            cspace, coverable = planner.cspace, np.zeros_like(planner.cspace.field)
        by_cells = self.grid is not None and self.grid.by_cells
        coverage = CoverageMap(cspace, coverable, planner.settings.tool_width, by_cells)
        if record:
            coverage.take_up(record, _wall_value(snapshot))
        if self.is_map_redrawn:
            coverage.forget_redrawn_walls(planner.settings.robot.clearance)
        self.room_log.lay_on(cspace)
        self.coverage = coverage
        self._world = self._unmoved_world = snapshot.world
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

    def _is_plan_outdated(self, snapshot: PlanningSnapshot) -> bool:
        if self.coverage is None or self.is_judged:
            return False
        return self._has_map_moved(snapshot) or self._wider_overlap(snapshot) is not None

    def _has_map_moved(self, snapshot: PlanningSnapshot) -> bool:
        """Whether a loop closure has moved the map from under any of the record."""
        if snapshot.world is self._unmoved_world:
            return False
        record: CoverageRecord | None = self._job.record
        if self.coverage:
            record = CoverageRecord(self.coverage.site, self.coverage.strokes)
        if record is None:
            return False
        moved = record.moved_to(snapshot.world.grid_map, _wall_value(snapshot))
        if np.array_equal(moved.strokes, record.strokes):
            self._unmoved_world = snapshot.world
        return snapshot.world is not self._unmoved_world

    def _wider_overlap(self, snapshot: PlanningSnapshot) -> float | None:
        assert self.coverage
        width, scan_range = snapshot.settings.tool_width, snapshot.scan_range
        return wider_overlap(self.coverage, self._overlap, width, scan_range, _wall_value(snapshot))

    def _start_on_the_rest(self, snapshot: PlanningSnapshot) -> Step:
        course = self.plan_the_rest(snapshot)
        return super().rejoin(course, snapshot) if course else self.next_step(snapshot)

    # Going back

    def _go_back(self, snapshot: PlanningSnapshot) -> Step | None:
        """First for the patches that were skipped. Thin strips come before any wait for those."""
        coverage = self._lay_on_map(snapshot)
        if self._missed_before == math.inf:
            self.retries.look_again(snapshot.now)
        if abs(coverage.missed_area - self._missed_before) >= MIN_PATCH_AREA:
            self._missed_before = coverage.missed_area
            self.retries.note_progress()
        parts, skipped = self._owed()
        step = None
        if parts:
            step = self.retries.next_step(
                snapshot,
                lambda planner: self._sweep(planner, snapshot, skipped),
                lambda: [each for each in self._blockages(snapshot, parts) if each],
            )
        if isinstance(step, Course):
            return step
        return self._touch_up(snapshot, skipped) or step

    def _touch_up(self, snapshot: PlanningSnapshot, skipped: np.ndarray) -> Course | None:
        """A pass over what poor steering, an unsure pose or the algorithm itself has left."""
        coverage, settings = self.coverage, snapshot.settings
        assert coverage
        if not self._touch_ups_left:
            return None
        is_wanted = ~skipped if settings.edge_pass else ~(skipped | coverage.waived)
        missing, asked = coverage.maybe_missing() * is_wanted, coverage.asked.sum()
        if missing.sum() <= MAY_MISS * asked:
            return None
        is_from_pose = missing.sum() - coverage.missing[is_wanted].sum() > MIN_GAIN * asked
        error = typical_error(coverage) if is_from_pose else 0.0
        overlap = max(self._overlap, overlap_for(error, settings.tool_width))

        planner = _sweeper(snapshot.planner(self.retries.seen_since))
        course = self._cover(planner, snapshot, missing >= THIN * SAMPLES_PER_CELL, overlap)
        if course:
            after = coverage.maybe_missing(coverage.strokes_of(course, settings.robot, error))
            if missing.sum() - after[is_wanted].sum() >= MIN_GAIN * asked:
                self._touch_ups_left -= 1
                return course
        self._touch_ups_left = 0
        return None

    def _sweep(
        self, planner: Planner, snapshot: PlanningSnapshot, wanted: np.ndarray
    ) -> Course | None:
        """A sweep of what can be reached of the wanted cells, if that gains anything."""
        assert self.coverage
        least_gain = min(MIN_PATCH_AREA, MIN_GAIN * self.coverage.asked_area) / 2
        attempt = (self._missed_before, planner.grid_map)
        is_repeat, self._last_attempt = attempt == self._last_attempt, attempt
        if is_repeat or self._area_in_reach(planner, snapshot, wanted) <= least_gain:
            return None
        course = self._cover(_sweeper(planner), snapshot, wanted, self._overlap)
        if course is None:
            return None
        missing_after = self.coverage.missing_after(course, snapshot.settings.robot)
        gain = (self.coverage.missing - missing_after)[wanted].sum()
        return course if gain * self.coverage.sample_area > least_gain else None

    def _cover(
        self, planner: Planner, snapshot: PlanningSnapshot, wanted: np.ndarray, overlap: float
    ) -> Course | None:
        assert self.coverage
        settings = replace(planner.settings, return_to_start=False, overlap=overlap)
        try:
            plan = planner.with_settings(settings).cover(
                snapshot.pose,
                zone=self._job.request.zone,
                covered=self.coverage.grid_of(~wanted),
                known_rooms=self.room_log.rooms,
                cancel=snapshot.cancel,
            )
        except NO_WAY:
            return None
        return Course.along(plan.poses, plan.working)

    def _area_in_reach(
        self, planner: Planner, snapshot: PlanningSnapshot, wanted: np.ndarray
    ) -> float:
        """At most this much can be gained. It spares a waiting robot the cost of a sweep."""
        assert self.coverage
        try:
            cspace, start = place_robot(planner.cspace, snapshot.pose)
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

    def _blockages(self, snapshot: PlanningSnapshot, parts: list[Part]) -> list[Blockage | None]:
        reach = snapshot.settings.tool_width / 2 + snapshot.settings.robot.clearance
        return [
            blockage_before(snapshot, part.place, reach) if part.place else None
            for part in parts[:MAX_EXPLAINED]
        ]

    # The verdict

    def _judge(self, snapshot: PlanningSnapshot) -> tuple[Outcome, list[Part]]:
        coverage = self.coverage
        assert coverage
        grid = self.grid if self.grid and self.grid.cspace is coverage.cspace else None
        verdict = judge(coverage, grid, snapshot.standing["at"], snapshot.settings.robot)
        parts, cells = self._owed()
        parts = explained(coverage, parts, cells, self._blockages(snapshot, parts), verdict)
        return verdict.outcome, all_parts(coverage, parts)


def _sweeper(planner: Planner) -> Planner:
    """Whatever the job's own algorithm is, `sweep` does what it has missed."""
    return planner.with_settings(replace(planner.settings, algorithm="sweep"))


def _share_of_floor(coverage: CoverageMap, grid: CoverageGrid) -> float:
    """Of all the job's free floor, whether in reach or not."""
    return min(coverage.covered_area / grid.free_area, 1.0)


def _wall_value(snapshot: PlanningSnapshot) -> int:
    return wall_value(snapshot.world.grid_map, snapshot.settings)
