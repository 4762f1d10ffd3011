"""Plans for the floor that a coverage job has left: all of it afresh, or only what was missed."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..._kernels import SAMPLES_PER_CELL
from ...coverage.left_out import Cause, Patch, mask_of
from ...cspace.endpoints import place_robot
from ...cspace.obstacles import wall_value
from ...model.geometry import XY
from ...model.gridmap import project
from ...planning.planner import Planner
from ...planning.request import Request
from ...support.threads import Mutable
from ..blockages import Blockage, Retries, blockage_before
from ..course import Course
from ..detours import NO_WAY, with_errand
from ..record import MIN_PATCH_AREA, SURROUNDINGS, CoverageRecord, likely_gap, strokes_along
from ..room_log import RoomLog
from ..snapshot import PlanningSnapshot, Wait
from ..verdict import MAX_EXPLAINED, skipped_so_far

# A touch-up is a pass over thin strips and corners.
MAY_MISS = 0.02  # of the floor asked for, before there is a touch-up
MIN_GAIN = 0.01  # of that floor, which a touch-up must cover
THIN = 0.2  # the share of a cell that must be missing, for a touch-up to take it in
MAX_TOUCH_UPS = 3

# An errand does skipped floor as soon as its obstacle has left.
MAX_ERRAND_DISTANCE = 3.0  # metres
SAME_PATCH_DISTANCE = 1.0  # metres; each patch gets only one errand

# Lanes overlap more where no wall fixes the robot's pose.
SPARE = 1.2  # times the likely gap, so that a small rise in the error needs no further pass
MEASURED_AFTER = 8.0  # metres of strokes, by when the error has been measured
TRIAL_SHARE = 0.03  # of a job's floor; a large job measures for that long, and so more exactly
LATEST_STROKES = 1000  # so many that a short spell of poor poses does not count
MOST_STROKES = 0.75  # the share of those for which the overlap must be enough
WORTH_REPLANNING = MAY_MISS / 2  # of the tool's width, by which the overlap must fall short


class Rework(Mutable):
    """Masks and counts of cells have the shape of the record's `site`."""

    def __init__(self, request: Request, room_log: RoomLog, retries: Retries) -> None:
        self._zone, self._room_log, self._retries = request.zone, room_log, retries
        self._overlap = request.settings.overlap  # of the plan that is being driven
        self._missed_area = math.inf  # when the robot last made progress
        self._last_attempt: tuple[float, object] | None = None  # that area, and the planner's map
        self._has_gone_back = False
        self._touch_ups_left = MAX_TOUCH_UPS
        self._errands: list[XY] = []  # the places that have had one

    # Planning afresh

    def plan_all(self, record: CoverageRecord, snapshot: PlanningSnapshot) -> Course | None:
        """A new plan, by the job's own algorithm, for all the floor that is still to do."""
        self._overlap = self.wider_overlap(record, snapshot) or self._overlap
        missing = record.maybe_missing()
        # Slivers between earlier lanes would have it all done again. They are left to a touch-up.
        wanted = ndimage.maximum_filter(2 * missing > record.asked, 3) & (missing > 0)
        return self._plan(record, wanted, snapshot.map_planner, snapshot, self._overlap)

    def wider_overlap(self, record: CoverageRecord, snapshot: PlanningSnapshot) -> float | None:
        """The overlap for the rest of a job on open ground, if the plan's own is too little.

        Indoors only some places are unsure, and it is quicker to go back to those at the end.
        """
        strokes, width = record.strokes, snapshot.settings.tool_width
        driven = np.hypot(*(strokes["end"] - strokes["start"]).T).sum()
        if driven < max(MEASURED_AFTER, TRIAL_SHARE * record.asked_area / width):
            return None
        gaps = likely_gap(strokes["error"][-LATEST_STROKES:], width)
        gap = float(np.quantile(gaps, MOST_STROKES))
        if gap < self._overlap + WORTH_REPLANNING * width:
            return None
        site, missing = record.site, record.missing
        is_wall = site.cells >= wall_value(snapshot.world.grid_map, snapshot.settings)
        side = 2 * round(min(snapshot.scan_range, SURROUNDINGS) / site.resolution) + 1
        has_wall_in_range = ndimage.maximum_filter(is_wall, side)
        is_open_ground = missing[has_wall_in_range].sum() < missing.sum() / 2
        return SPARE * gap if is_open_ground else None

    # While the plan is driven

    def with_errand(
        self, course: Course, record: CoverageRecord, snapshot: PlanningSnapshot
    ) -> Course | None:
        """The course with a skipped patch done first, if that is quicker than at the end."""
        robot, here = snapshot.settings.robot, snapshot.pose[:2]
        skipped = record.missing_after(course, robot) * ~record.waived
        patches = record.patches(skipped, Cause.NOT_YET)
        patch = min(patches, key=lambda patch: math.dist(patch.place, here), default=None)
        if patch is None or math.dist(patch.place, here) > MAX_ERRAND_DISTANCE:
            return None
        if any(math.dist(patch.place, place) < SAME_PATCH_DISTANCE for place in self._errands):
            return None

        planner, wanted = snapshot.planner(self._retries.seen_since), _cells_of([patch], record)
        errand = self._plan(record, wanted, _sweeper(planner), snapshot, self._overlap)
        if errand is None:
            return None
        left = record.missing_after(errand, robot)[wanted].sum() * record.sample_area
        if left >= MIN_PATCH_AREA:  # part of the obstacle is still there
            return None
        both = with_errand(course, errand, planner, snapshot.map_planner, snapshot.cancel)
        if both:
            self._errands.append(patch.place)
        return both

    # Once it has been driven

    def next_step(self, record: CoverageRecord, snapshot: PlanningSnapshot) -> Course | Wait | None:
        """Go back for the skipped patches, then touch up, and only then wait for an obstacle.

        None when the robot has done all that it can.
        """
        if self._missed_area == math.inf:
            self._retries.look_again(snapshot.now)
        if abs(record.missed_area - self._missed_area) >= MIN_PATCH_AREA:
            self._missed_area = record.missed_area
            self._retries.note_progress()
        # No scan shows whether a low thing has left, so its floor gets only one more try.
        felt = snapshot.marks[snapshot.marks["is_felt"] & self._has_gone_back]
        all_patches = skipped_so_far(record, felt, snapshot.settings.robot)
        patches = [patch for patch in all_patches if patch.cause is Cause.NOT_YET]
        wanted = _cells_of(patches, record)

        def blockages() -> list[Blockage]:
            found = (blockage_of(patch, snapshot) for patch in patches[:MAX_EXPLAINED])
            return [blockage for blockage in found if blockage]

        step = None
        if patches:
            step = self._retries.next_step(
                snapshot,
                lambda planner: self._go_back(record, wanted, planner, snapshot),
                blockages,
            )
        if isinstance(step, Course):
            self._has_gone_back = True
            return step
        return self._touch_up(record, _cells_of(all_patches, record), snapshot) or step

    def _go_back(
        self,
        record: CoverageRecord,
        skipped: np.ndarray,
        planner: Planner,
        snapshot: PlanningSnapshot,
    ) -> Course | None:
        """A sweep of what can be reached of the skipped cells, if that gains anything."""
        least_gain = min(MIN_PATCH_AREA, MIN_GAIN * record.asked_area) / 2
        attempt = (self._missed_area, planner.grid_map)
        is_repeat, self._last_attempt = attempt == self._last_attempt, attempt
        if is_repeat or _area_in_reach(record, skipped, planner, snapshot) <= least_gain:
            return None
        course = self._plan(record, skipped, _sweeper(planner), snapshot, self._overlap)
        if course is None:
            return None
        gain = (record.missing - record.missing_after(course, snapshot.settings.robot))[skipped]
        return course if gain.sum() * record.sample_area > least_gain else None

    def _touch_up(
        self, record: CoverageRecord, skipped: np.ndarray, snapshot: PlanningSnapshot
    ) -> Course | None:
        """A pass over what poor steering, an unsure pose or the algorithm itself has left."""
        if not self._touch_ups_left:
            return None
        settings, asked = snapshot.settings, record.asked.sum()
        is_wanted = ~skipped if settings.edge_pass else ~(skipped | record.waived)
        missing = record.maybe_missing() * is_wanted
        if missing.sum() <= MAY_MISS * asked:
            return None
        is_from_pose = missing.sum() - record.missing[is_wanted].sum() > MIN_GAIN * asked
        errors = record.strokes["error"]
        error = float(np.median(errors[errors > 0])) if is_from_pose else 0.0
        overlap = max(self._overlap, SPARE * float(likely_gap(error, settings.tool_width)))

        planner = _sweeper(snapshot.planner(self._retries.seen_since))
        course = self._plan(record, missing >= THIN * SAMPLES_PER_CELL, planner, snapshot, overlap)
        if course:
            after = record.maybe_missing(strokes_along(course, settings.robot, error))
            if missing.sum() - after[is_wanted].sum() >= MIN_GAIN * asked:
                self._touch_ups_left -= 1
                return course
        self._touch_ups_left = 0
        return None

    def _plan(
        self,
        record: CoverageRecord,
        wanted: np.ndarray,
        planner: Planner,
        snapshot: PlanningSnapshot,
        overlap: float,
    ) -> Course | None:
        settings = replace(planner.settings, return_to_start=False, overlap=overlap)
        try:
            plan = planner.with_settings(settings).cover(
                snapshot.pose,
                zone=self._zone,
                covered=record.grid_of(~wanted),
                known_rooms=self._room_log.rooms,
                cancel=snapshot.cancel,
            )
        except NO_WAY:
            return None
        return Course.along(plan.poses, plan.working)


def blockage_of(patch: Patch, snapshot: PlanningSnapshot) -> Blockage | None:
    """The obstacle that keeps the tool from a patch, if it is one."""
    robot = snapshot.settings.robot
    return blockage_before(snapshot, patch.place, robot.tool_width / 2 + robot.clearance)


def _cells_of(patches: list[Patch], record: CoverageRecord) -> np.ndarray:
    cells = np.vstack([np.empty((0, 2), dtype=int), *(patch.cells for patch in patches)])
    return mask_of(cells, record.asked.shape)


def _area_in_reach(
    record: CoverageRecord, wanted: np.ndarray, planner: Planner, snapshot: PlanningSnapshot
) -> float:
    """At most this much can be gained. It spares a waiting robot the cost of a sweep."""
    try:
        cspace, start = place_robot(planner.cspace, snapshot.pose)
    except NO_WAY:
        return 0.0
    site, robot = record.site, planner.settings.robot
    region = cspace.regions == cspace.region_at(start.cell)
    region = project(region, cspace.frame, site.frame, wanted.shape)
    reach = robot.tool_width / 2 + math.hypot(*robot.tool_offset)
    in_reach = wanted & ndimage.maximum_filter(region, 2 * math.ceil(reach / site.resolution) + 1)
    return float(record.missing[in_reach].sum() * record.sample_area)


def _sweeper(planner: Planner) -> Planner:
    """Whatever the job's own algorithm is, `sweep` does what it has missed."""
    return planner.with_settings(replace(planner.settings, algorithm="sweep"))
