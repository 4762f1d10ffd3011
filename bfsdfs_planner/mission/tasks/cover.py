"""Cover the floor of a saved map.

1. Drive the plan, and record the tool's strokes. If the map moves, plan the rest afresh.
2. Go back for what was missed, as `Rework` plans it.
3. Judge whether the job is complete, and drive to any goal.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...coverage.grid import CoverageGrid
from ...coverage.left_out import Cause, LeftOut, largest_first, parts_left_out
from ...cspace.obstacles import wall_value
from ...errors import NoValidPath
from ...model.geometry import Pose
from ...planning.request import World
from ...settings import Settings
from ...support.threads import working_copy
from ..course import Course
from ..job import Job
from ..obstacles import MARK
from ..outcome import State
from ..record import MIN_PATCH_AREA, CoverageRecord, ToolTrack
from ..report import Findings
from ..room_log import RoomLog
from ..snapshot import PlanningSnapshot, Review, Step
from ..verdict import Verdict, judge, skipped_so_far
from .go_to import WayToEnd
from .rework import Rework, blockage_of
from .task import JobTask, Observation


class Cover(JobTask):
    """`coverage` is the job's record. It is there once the first step has been planned."""

    review_period = 10.0
    is_saved_to_disk = True

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        self.zones = job.request.zones
        self.room_log = RoomLog(job)
        self.verdict: Verdict | None = None
        self._tool_track = ToolTrack(job.request.settings.robot)
        self._rework = Rework(job.request, self.room_log, self.retries)
        self._way_to_end = WayToEnd(job, blocked_timeout)
        self._marks = np.empty(0, dtype=MARK)  # of all that stands on the floor
        self._world: World | None = None  # the one that the record is laid on
        self._unmoved_world: World | None = None  # the latest that has left the record in place

    # Planning, on the worker

    def watch(self, snapshot: PlanningSnapshot) -> None:
        self._marks = snapshot.standing

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        job = self._job
        if job.record is None:  # a new job
            course = self.first_course(snapshot)
            self._way_to_end.is_part_of(course)
            record = self._lay_record_on_map(snapshot)
            record.add_closed_rooms()
            record.waive_all_but(course, snapshot.settings.robot)
            return self.rejoin(course, snapshot)
        if job.has_ended:
            return self.next_step(snapshot)
        if job.course is None or self._has_map_moved(snapshot):
            return self._start_afresh(snapshot)
        self._lay_record_on_map(snapshot)
        return self.rejoin(job.course, snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self.verdict is None:
            record, robot = self._record_on(snapshot), snapshot.settings.robot
            if step := self._rework.next_step(record, snapshot):
                return step
            find_blockage = partial(blockage_of, snapshot=snapshot)
            self.verdict = judge(record, snapshot.standing, robot, find_blockage)
        return self._way_to_end.then(self.verdict.outcome, self, snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        is_new_map = snapshot.world is not self._unmoved_world
        if self._is_plan_outdated(snapshot):
            return Review.HALT
        return super().review(course, snapshot) if is_new_map else Review.GO_ON

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        if self._is_plan_outdated(snapshot):
            return self._start_afresh(snapshot)
        return super().rejoin(course, snapshot)

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        if self.coverage is None or self.verdict or not course.working.any():
            return Review.GO_ON
        return self._rework.with_errand(course, self.coverage, snapshot) or Review.GO_ON

    def plan_afresh(self, snapshot: PlanningSnapshot) -> Course | None:
        """A new plan for all the floor that is still to do on the newest map."""
        record = self._lay_record_on_map(snapshot)
        course = self._rework.plan_all(record, snapshot)
        if course:
            record.waive_all_but(course, snapshot.settings.robot)
        return course

    def _start_afresh(self, snapshot: PlanningSnapshot) -> Step:
        course = self.plan_afresh(snapshot)
        return super().rejoin(course, snapshot) if course else self.next_step(snapshot)

    def _is_plan_outdated(self, snapshot: PlanningSnapshot) -> bool:
        if self.coverage is None or self.verdict:
            return False
        if self._has_map_moved(snapshot):
            return True
        return self._rework.wider_overlap(self.coverage, snapshot) is not None

    # Keeping the record on the newest map

    def _record_on(self, snapshot: PlanningSnapshot) -> CoverageRecord:
        if self.coverage and snapshot.world is self._world:
            return self.coverage
        return self._lay_record_on_map(snapshot)

    def _lay_record_on_map(self, snapshot: PlanningSnapshot) -> CoverageRecord:
        """The map may have grown, moved, or shut a door."""
        planner, before = snapshot.map_planner, self.coverage or self._job.record
        self.is_map_redrawn |= self._has_map_moved(snapshot)
        self.room_log.find_rooms(planner)
        grid = self._grid_on(snapshot, before)
        record = before.laid_on(grid, _wall_value(snapshot)) if before else CoverageRecord.new(grid)
        if self.is_map_redrawn:
            record.forget_redrawn_walls(planner.settings.robot.clearance)
        self.room_log.lay_on(grid)
        self.coverage = record
        self._world = self._unmoved_world = snapshot.world
        return record

    def _grid_on(self, snapshot: PlanningSnapshot, before: CoverageRecord | None) -> CoverageGrid:
        """The job's floor on the newest map."""
        planner = snapshot.map_planner
        try:
            return planner.coverage_grid(
                snapshot.pose,
                zone=self._job.request.zone,
                known_rooms=self.room_log.rooms,
                cancel=snapshot.cancel,
            )
        except NoValidPath:  # the whole zone is cut off
            if before is None:
                raise
            return CoverageGrid.empty(planner.cspace, planner.settings.tool_width)

    def _has_map_moved(self, snapshot: PlanningSnapshot) -> bool:
        """Whether a loop closure has moved the map from under any of the record."""
        record = self.coverage or self._job.record
        if record is None or snapshot.world is self._unmoved_world:
            return False
        strokes = record.strokes_on(snapshot.world.grid_map, _wall_value(snapshot))
        if not np.array_equal(strokes, record.strokes):
            return True
        self._unmoved_world = snapshot.world
        return False

    # In the tick

    def observe(self, observation: Observation) -> None:
        self.room_log.spend(observation.seconds, observation.pose)
        stroke = self._tool_track.stroke_to(observation.pose, observation.tool_works)
        if self.coverage and stroke:
            self.coverage.add(*stroke, observation.sideways_error)
            self.coverage.fill_in_errors(observation.localiser_error)

    @property
    def can_be_resumed(self) -> bool:
        return self.coverage is not None or self._job.record is not None

    @property
    def may_stop_to_charge(self) -> bool:
        """Once it has a plan, and while it has more to do than drive to its goal."""
        return (self.coverage is not None or self.is_map_redrawn) and self.verdict is None

    def saved(self, job: Job, course: Course | None) -> Job:
        if self.coverage is None:
            return job
        return replace(
            job,
            record=working_copy(self.coverage),
            course=course,
            has_ended=False,
            rooms=self.room_log.rooms,
            room_seconds=dict(self.room_log.seconds),
        )

    def progress(self, course: Course | None) -> float | None:
        return self.coverage.coverage if self.coverage else None

    def figures(self, pose: Pose | None) -> dict[str, float | str]:
        figures: dict[str, float | str | None] = {"room": self.room_log.name_at(pose)}
        if self.coverage:
            figures["missed_area"] = self.coverage.missed_area
            figures["floor_coverage"] = self.coverage.floor_coverage
        return {name: value for name, value in figures.items() if value is not None}

    def findings(self) -> Findings:
        if self.coverage is None:
            return Findings()
        settings = self._job.request.settings
        return findings_of(self.coverage, self.verdict, self._marks, self.room_log, settings)


def findings_of(
    record: CoverageRecord,
    verdict: Verdict | None,
    marks: np.ndarray,
    room_log: RoomLog,
    settings: Settings,
) -> Findings:
    """What the report says of a coverage job. It has no verdict if it was broken off."""
    patches = record.other_patches()
    patches += verdict.skipped if verdict else skipped_so_far(record, marks, settings.robot)
    left = [patch.left_out() for patch in patches]
    if (slivers := record.missed_area - sum(part.area for part in left)) >= MIN_PATCH_AREA / 10:
        left.append(LeftOut(slivers, None, Cause.SLIVERS))
    rooms = room_log.measure(record, patches)
    is_complete = verdict is not None and verdict.outcome.state is State.COMPLETE
    out_of_reach = [part for part in parts_left_out(record.grid) if part.cause is not Cause.MISSED]
    return Findings(
        asked_area=record.asked_area,
        covered_area=record.covered_area,
        coverage=record.coverage,
        floor_coverage=record.floor_coverage,
        left=largest_first(left),
        out_of_reach=[str(part) for part in out_of_reach],
        rooms=rooms,
        rooms_done=room_log.names_done(record.grid, rooms, is_complete),
        area_in_view=record.area_seen(settings.sensing_reach),
    )


def _wall_value(snapshot: PlanningSnapshot) -> int:
    return wall_value(snapshot.world.grid_map, snapshot.settings)
