"""Cover a floor whose map may still be growing."""

from ...exploration.known_space import KnownSpace, Opening, is_young, known_area
from ..course import Course
from ..detours import NO_WAY
from ..job import Job
from ..situation import Outcome, Review, Situation, State, Step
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
        self._explore = Explore(job, blocked_timeout, searches=False)
        self._explore.is_thorough = self._is_exploring = self._has_ended = False
        self._known_area = 0.0  # when the robot last had nothing to explore

    def first_step(self, situation: Situation) -> Step:
        self._known_area = known_area(situation.world.grid_map)
        if is_young(situation.world.grid_map) and not situation.settings.allow_unknown:
            self.is_map_redrawn = True
            return self.next_step(situation)
        return super().first_step(situation)

    def next_step(self, situation: Situation) -> Step:
        self.is_map_redrawn |= self._has_grown(situation)
        if self.is_map_redrawn and not self._has_ended:
            if step := self._explore.next_look(situation):
                self._is_exploring = True
                return step
            if is_young(situation.world.grid_map):
                return Outcome(State.FAILED, "the map does not grow; check that SLAM is running")
            self._known_area = known_area(situation.world.grid_map)
            if self._is_exploring or self.coverage is None:
                self._is_exploring = False
                self.room_log.outgrow()
                if course := self.plan_the_rest(situation):
                    return course
        return self._owning_up(super().next_step(situation), situation)

    def rejoin(self, course: Course, situation: Situation) -> Step:
        if self._is_exploring:
            return self.next_step(situation)
        return super().rejoin(course, situation)

    def review(self, course: Course, situation: Situation) -> Course | Review:
        if self._is_exploring:
            return self._explore.review(course, situation)
        self._explore.edge_walls.add(situation.echoes, situation.world.grid_map)
        if self._has_grown(situation) and not self._has_ended:
            self.is_map_redrawn = True
            self._known_area = known_area(situation.world.grid_map)
            if isinstance(step := self._explore.next_look(situation), Course):
                self._is_exploring = True
                return step
        return super().review(course, situation)

    def _has_grown(self, situation: Situation) -> bool:
        return known_area(situation.world.grid_map) > self._known_area + GROWTH

    def _owning_up(self, step: Step, situation: Situation) -> Step:
        """Floor may lie beyond a frontier that SLAM did not map, so the job is not complete."""
        self._has_ended = self.is_judged
        if not isinstance(step, Outcome):
            return step
        try:
            space = KnownSpace(situation.map_planner.cspace, situation.pose)
        except NO_WAY:
            return step
        self.openings = self._explore.openings_of(space, past_edge=self.is_map_redrawn)
        if self.is_map_redrawn and self.openings and step.state is State.COMPLETE:
            return Outcome(State.INCOMPLETE, "the map did not grow where the robot looked")
        return step
