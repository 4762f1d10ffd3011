"""Search: explore, and also bring all the floor into a detector's view.

Whatever the scanner sees casts a shadow. Floor that was never in view is reported.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...control.poses import IDENTITY, inverse
from ...control.surroundings import View
from ...coverage.left_out import ROOM_AREA, Cause, LeftOut, middle_of
from ...cspace.obstacles import wall_value
from ...exploration.explorer import Explorer, Goal
from ...exploration.known_space import KnownSpace
from ...exploration.look import Look
from ...exploration.searched import Searched, Unseen, unseen_floor
from ...model.geometry import placed
from ...planning.request import World
from ...support.reasons import Reason
from ..blockages import Blockage
from ..course import Course
from ..detours import NO_WAY, is_blocked
from ..job import Job
from ..map_motion import motions_of
from ..outcome import Outcome, State, Why
from ..report import Findings
from ..snapshot import PlanningSnapshot, Review, Step, Wait
from .explore import Explore

SECOND_LOOK = 1.5  # seconds in which a passer-by moves on, or is found to be standing
SETTLED = 10.0  # seconds in one place, after which a thing is not taken for a passer-by
ON_WALL = 0.08  # metres from the edge of the map's floor, within which an echo is a wall's
FULL_RANGE = 0.99  # of the scanner's; a shorter ray with no echo has missed a wall of the map
WORTH_NAMING = 0.005  # m²


@dataclass(frozen=True)
class NeverInView(Reason):
    area: float
    largest: LeftOut

    def __str__(self) -> str:
        return f"{self.area:.2f} m² was never in view; the largest part is {self.largest}"


class Search(Explore):
    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        settings = job.request.settings
        self.searched = Searched(settings.sensing_range, job.track)
        self._explorer = Explorer(settings.robot, self._zones, self.searched)
        self._map_space: KnownSpace | None = None  # of the map alone, without obstacles
        self._world: World | None = None  # that it is of

    def saved(self, job: Job, course: Course | None) -> Job:
        return replace(job, track=np.array(self.searched.track))

    def findings(self) -> Findings:
        findings, space = super().findings(), self._map_space
        if space is None:
            return findings
        floor = space.floor_in(self._zones)
        searched = self.searched.area(space, floor)
        return replace(
            findings, known_area=space.area_of(floor), searched_area=searched, area_in_view=searched
        )

    # Planning, on the worker

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        return super().next_step(snapshot if self._outcome else self._look(snapshot))

    def review(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        if self._goal is None:
            return super().review(course, snapshot)
        snapshot = self._look(snapshot)
        answer = super().review(course, snapshot)
        if isinstance(answer, Course) or self._goal is None or not len(snapshot.marks):
            return answer
        if is_blocked(course, snapshot.planner(self.retries.seen_since)):
            return self._change_goal(snapshot)
        return answer

    def _look(self, snapshot: PlanningSnapshot) -> PlanningSnapshot:
        """Note what is in view. In the snapshot returned, all that stands is in the way."""
        if snapshot.world is not self._world:
            try:
                self._map_space = KnownSpace(snapshot.map_planner.cspace, snapshot.pose)
            except NO_WAY:  # the map has no room for the robot yet
                return snapshot
            self._move_looks_with_map(snapshot)
        searched, space, robot = self.searched, self._map_space, snapshot.settings.robot
        assert space
        if view := snapshot.view:
            x, y = robot.tool_at(np.array([snapshot.pose]))[0, :2].tolist()
            eye_x, eye_y = placed(snapshot.correction, view.eye).tolist()
            ranges = _sure_ranges(view, snapshot)
            searched.add(Look((x, y), (eye_x, eye_y), snapshot.correction[2], ranges))
            offset = min(math.hypot(*robot.tool_offset), searched.range / 2)
            searched.sure_range = min(searched.range - offset, snapshot.scan_range)
        searched.update(space)

        # A wall that SLAM had not yet drawn has left marks too. They would narrow its doors.
        marks = snapshot.standing
        is_thing = space.is_floor(marks["at"])
        for shift in ((ON_WALL, 0), (-ON_WALL, 0), (0, ON_WALL), (0, -ON_WALL)):
            is_thing &= space.is_floor(marks["at"] + shift)
        return replace(snapshot, marks=marks[is_thing | marks["is_in_the_way"]])

    def _move_looks_with_map(self, snapshot: PlanningSnapshot) -> None:
        """When SLAM closes a loop, each look moves with the walls that it saw."""
        before, self._world = self._world, snapshot.world
        if before and self.searched.looks:
            old, new = before.grid_map, snapshot.world.grid_map
            places = np.array([look.scanner for look in self.searched.looks])
            motions = motions_of(places, old, new, wall_value(new, snapshot.settings))
            if any(motion != IDENTITY for motion in motions):
                self.searched.move(motions)

    def _wait_at(self, goal: Goal, snapshot: PlanningSnapshot) -> Wait | None:
        if wait := super()._wait_at(goal, snapshot):
            return wait
        if self._missed_floor(goal, snapshot).any():
            return Wait(snapshot.now + SECOND_LOOK, Why.LOOKING_ROUND)
        return None

    def _targets_tried(self, goal: Goal, snapshot: PlanningSnapshot) -> Goal:
        return goal.with_targets(goal.is_frontier | self._missed_floor(goal, snapshot))

    def _missed_floor(self, goal: Goal, snapshot: PlanningSnapshot) -> np.ndarray:
        """Floor behind a thing that has only now been seen is not missed, but planned for anew."""
        try:
            space = KnownSpace(snapshot.planner(self.retries.seen_since).cspace, snapshot.pose)
        except NO_WAY:
            return ~goal.is_frontier
        return goal.missed_floor(space, self.searched)

    def _blockages(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        """Also the things that hide floor and may yet leave. Floor under furniture is given up."""
        found = []
        for unseen in self._unseen_floor(snapshot):
            marks = snapshot.marks[unseen.marks]
            may_have_left = len(marks) and (marks["seen"] - marks["since"]).max() < SETTLED
            if unseen.patch.cause is Cause.BLOCKED or may_have_left:
                found.append(_blockage(marks))
            elif not unseen.is_owed:
                self._explorer.give_up(unseen.patch.points)
        return found + super()._blockages(snapshot)

    def _judge(self, snapshot: PlanningSnapshot) -> Outcome:
        """The outcome of exploring, with what the detector never had in view."""
        all_unseen = self._unseen_floor(snapshot)
        for unseen in all_unseen:
            if not unseen.is_owed:  # so that a thing is not blamed for the floor under it
                self._explorer.give_up(unseen.patch.points)
        outcome = super()._judge(snapshot)
        state, reasons = outcome.state, list(outcome.reasons)
        shut_off = [unseen for unseen in all_unseen if unseen.patch.cause is Cause.BLOCKED]
        if shut_off and state is State.COMPLETE:
            state = State.INCOMPLETE
            reasons.append(_blockage(snapshot.marks[shut_off[0].marks]))

        # Floor that the map walls off is no part of the job, unless a zone makes it one.
        owed = [each for each in all_unseen if each.is_owed and (each.is_joined or self._zones)]
        if sum(unseen.roomy_area for unseen in owed) >= ROOM_AREA:
            state = State.INCOMPLETE
        if (area := sum(unseen.patch.area for unseen in all_unseen)) >= WORTH_NAMING:
            reasons.append(NeverInView(area, all_unseen[0].patch.left_out()))
        return Outcome(state, tuple(reasons))

    @property
    def _must_map_everything(self) -> bool:
        """A search of a saved map need not go beyond it. The report names what borders it."""
        return not self.slam.has_one_map

    def _unseen_floor(self, snapshot: PlanningSnapshot) -> list[Unseen]:
        space = self._map_space
        if space is None:
            return []
        floor = space.floor_in(self._zones) & ~self.searched.cells_of(space)
        return unseen_floor(space, floor, snapshot.marks["at"])


def _sure_ranges(view: View, snapshot: PlanningSnapshot) -> np.ndarray:
    """The view's ranges, with 0 for the rays that a thing inside the near limit may have stopped.

    Such a thing gives no echo. So a ray without one counts only if it should have had none.
    """
    has_no_echo = view.blind_within > view.blind_within.min()
    is_unsure = np.isinf(view.blind_within) | (view.ranges < FULL_RANGE * snapshot.scan_range)
    things = placed(inverse(snapshot.correction), snapshot.standing["at"])
    if view.is_blind_to(things).any():
        is_unsure[:] = True
    return np.where(has_no_echo & is_unsure, 0.0, view.ranges)


def _blockage(marks: np.ndarray) -> Blockage:
    x, y = middle_of(marks["at"]).tolist()
    return Blockage((x, y), marks["since"].min(), marks["seen"].max())
