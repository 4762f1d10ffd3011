"""Cover a floor whose map may still be growing."""

from dataclasses import replace

from ...exploration.known_space import KnownSpace, Opening, known_area
from ..course import Course
from ..detours import NO_WAY
from ..job import Job
from ..outcome import Outcome, State, Why
from ..report import Findings
from ..snapshot import PlanningSnapshot, Review, Step
from .cover import Cover
from .explore import Explore, is_map_too_small

GROWTH = 2.0  # m² of new map that show that SLAM is at work


class CoverGrowing(Cover):
    """On a saved map it is `Cover`. Once the map grows, it explores first and then plans the rest.

    A sweep of a whole building is much shorter than one that is pieced together as rooms appear.
    """

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        self._explore = Explore(job, blocked_timeout, is_thorough=False)
        self._is_exploring = self._waits_for_slam = False
        self._known_area = 0.0  # when the robot last looked for something to explore
        self._openings: list[Opening] = []  # where unexplored space borders the floor, at the end

    def watch(self, snapshot: PlanningSnapshot) -> None:
        super().watch(snapshot)
        self._explore.watch(snapshot)

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        self._known_area = known_area(snapshot.world.grid_map)
        may_explore = snapshot.scan_range > 0 and not snapshot.settings.allow_unknown
        slam, self._waits_for_slam = self._explore.slam, False
        if may_explore and is_map_too_small(snapshot):
            if wait := slam.wait_for_slam(snapshot):
                self._waits_for_slam = True
                return wait
            if not slam.may_be_a_lawn(snapshot):
                self.is_map_redrawn = True
                return self.next_step(snapshot)
        return super().first_step(snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        if self._waits_for_slam:
            return self.first_step(snapshot)
        self.is_map_redrawn |= self._has_grown(snapshot)
        if self.is_map_redrawn and not self.verdict and (step := self._explore_first(snapshot)):
            return step
        step = super().next_step(snapshot)
        return self._with_openings(step, snapshot) if isinstance(step, Outcome) else step

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        if self._is_exploring:
            return self.next_step(snapshot)
        return super().rejoin(course, snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        if self._is_exploring:
            return self._explore.review(course, snapshot)
        if self._has_grown(snapshot) and not self.verdict:
            self.is_map_redrawn = True
            self._known_area = known_area(snapshot.world.grid_map)
            if isinstance(step := self._explore.next_look(snapshot), Course):
                self._is_exploring = True
                return step
        return super().review(course, snapshot)

    def findings(self) -> Findings:
        return replace(super().findings(), unexplored=self._openings)

    def _has_grown(self, snapshot: PlanningSnapshot) -> bool:
        return known_area(snapshot.world.grid_map) > self._known_area + GROWTH

    def _explore_first(self, snapshot: PlanningSnapshot) -> Step | None:
        """The next step of exploring and, once that is over, a plan for the floor that it found."""
        if step := self._explore.next_look(snapshot):
            self._is_exploring = True
            return step
        if is_map_too_small(snapshot):
            return Outcome.failed(Why.NO_SLAM)
        self._known_area = known_area(snapshot.world.grid_map)
        if self.coverage and not self._is_exploring:
            return None
        self._is_exploring = False
        self.room_log.forget_found_rooms()
        return self.plan_afresh(snapshot)

    def _with_openings(self, outcome: Outcome, snapshot: PlanningSnapshot) -> Outcome:
        """Floor may lie beyond a frontier that SLAM did not map, so the job is not complete."""
        cspace = snapshot.map_planner.cspace
        if not (self.is_map_redrawn or cspace.walls()[1:-1, 1:-1].any()):
            return outcome  # a drawn map, as of a lawn, has unknown cells for its border
        try:
            space = KnownSpace(cspace, snapshot.pose)
        except NO_WAY:
            return outcome
        self._openings = self._explore.openings_of(space, past_edge=self.is_map_redrawn)
        if self.is_map_redrawn and self._openings and outcome.state is State.COMPLETE:
            return Outcome.incomplete(Why.FRONTIERS_REMAIN)
        return outcome
