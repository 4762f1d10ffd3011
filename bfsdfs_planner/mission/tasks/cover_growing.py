"""Cover a floor whose map may still be growing."""

from dataclasses import replace

from ...exploration.known_space import KnownSpace, Opening, is_initial_slam_map, known_area
from ..course import Course
from ..detours import NO_WAY
from ..job import Job
from ..outcome import Outcome, State, Why
from ..report import Findings
from ..snapshot import PlanningSnapshot, Review, Step
from .cover import Cover
from .explore import Explore
from .task import FirstPlan

GROWTH = 2.0  # m² of new map that show that SLAM is at work


class CoverGrowing(Cover):
    """On a saved map it is `Cover`. Once the map grows, it explores first and then plans the rest.

    A sweep of a whole building is much shorter than one that is pieced together as rooms appear.
    """

    def __init__(self, job: Job, blocked_timeout: float, first_plan: FirstPlan) -> None:
        super().__init__(job, blocked_timeout, first_plan)
        self.openings: list[Opening] = []  # where unexplored space borders the floor, at the end
        self._explore = Explore(job, blocked_timeout, first_plan, searches=False)
        self._explore.is_thorough = self._is_exploring = self._has_ended = False
        self._known_area = 0.0  # when the robot last had nothing to explore

    def first_step(self, snapshot: PlanningSnapshot) -> Step:
        self._known_area = known_area(snapshot.world.grid_map)
        if is_initial_slam_map(snapshot.world.grid_map) and not snapshot.settings.allow_unknown:
            self.is_map_redrawn = True
            return self.next_step(snapshot)
        return super().first_step(snapshot)

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        self.is_map_redrawn |= self._has_grown(snapshot)
        if self.is_map_redrawn and not self._has_ended:
            if step := self._explore.next_look(snapshot):
                self._is_exploring = True
                return step
            if is_initial_slam_map(snapshot.world.grid_map):
                return Outcome.failed(Why.NO_SLAM)
            self._known_area = known_area(snapshot.world.grid_map)
            if self._is_exploring or self.coverage is None:
                self._is_exploring = False
                self.room_log.outgrow()
                if course := self.plan_the_rest(snapshot):
                    return course
        return self._downgrade_if_frontiers_remain(super().next_step(snapshot), snapshot)

    def rejoin(self, course: Course, snapshot: PlanningSnapshot) -> Step:
        if self._is_exploring:
            return self.next_step(snapshot)
        return super().rejoin(course, snapshot)

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        if self._is_exploring:
            return self._explore.review(course, snapshot)
        self._explore.edge_walls.add(snapshot.echoes, snapshot.world.grid_map)
        if self._has_grown(snapshot) and not self._has_ended:
            self.is_map_redrawn = True
            self._known_area = known_area(snapshot.world.grid_map)
            if isinstance(step := self._explore.next_look(snapshot), Course):
                self._is_exploring = True
                return step
        return super().review(course, snapshot)

    def findings(self) -> Findings:
        return replace(super().findings(), unexplored=self.openings)

    def _has_grown(self, snapshot: PlanningSnapshot) -> bool:
        return known_area(snapshot.world.grid_map) > self._known_area + GROWTH

    def _downgrade_if_frontiers_remain(self, step: Step, snapshot: PlanningSnapshot) -> Step:
        """Floor may lie beyond a frontier that SLAM did not map, so the job is not complete."""
        self._has_ended = self.is_judged
        if not isinstance(step, Outcome):
            return step
        try:
            space = KnownSpace(snapshot.map_planner.cspace, snapshot.pose)
        except NO_WAY:
            return step
        self.openings = self._explore.openings_of(space, past_edge=self.is_map_redrawn)
        if self.is_map_redrawn and self.openings and step.state is State.COMPLETE:
            return Outcome.incomplete(Why.FRONTIERS_REMAIN)
        return step
