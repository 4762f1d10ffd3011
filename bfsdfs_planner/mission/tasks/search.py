"""What a search adds to exploring: it heeds what casts a shadow, and reports hidden floor."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...control.poses import IDENTITY
from ...cspace.obstacles import wall_value
from ...exploration.explorer import Explorer
from ...exploration.known_space import KnownSpace
from ...exploration.look import Look
from ...exploration.searched import Searched
from ...exploration.unsearched import Hidden, Patch, patches_of
from ...model.geometry import placed
from ...planning.request import World
from ...support.copying import Mutable
from ...support.reasons import Reason
from ..blockages import Blockage
from ..detours import NO_WAY
from ..map_motion import motions_of
from ..outcome import Outcome, State
from ..snapshot import PlanningSnapshot

SETTLED = 10.0  # seconds in one place, after which a thing is not taken for a passer-by
ON_WALL = 0.08  # metres from the edge of the map's floor, within which an echo is a wall's
ROOM_SIZED = 2.0  # m² that a complete search may not leave
MIN_OWED_AREA = 0.25  # m² at most; it is not worth waiting for an obstacle to leave
WORTH_NAMING = 0.005  # m²


@dataclass(frozen=True)
class NeverInView(Reason):
    area: float
    largest: Patch

    def __str__(self) -> str:
        return f"{self.area:.2f} m² was never in view; the largest part is {self.largest}"


class Search(Mutable):
    def __init__(self, searched: Searched, explorer: Explorer, zones: list[np.ndarray]) -> None:
        self.searched, self._explorer, self._zones = searched, explorer, zones
        self.space: KnownSpace | None = None  # of the map alone
        self._world: World | None = None

    def take_in(self, snapshot: PlanningSnapshot) -> PlanningSnapshot:
        """Note what is in view. In the snapshot returned, all that stands is in the way."""
        searched, view, robot = self.searched, snapshot.view, snapshot.settings.robot
        if snapshot.world is not self._world:
            try:
                space = KnownSpace(snapshot.map_planner.cspace, snapshot.pose)
            except NO_WAY:  # the map has no room for the robot yet
                return snapshot
            self._follow_the_map(snapshot)
            self.space, self._world = space, snapshot.world
        if view:
            x, y = robot.tool_at(np.array([snapshot.pose]))[0, :2].tolist()
            eye_x, eye_y = placed(snapshot.correction, view.eye).tolist()
            searched.add(Look((x, y), (eye_x, eye_y), snapshot.correction[2], view.ranges))
            offset = min(math.hypot(*robot.tool_offset), searched.range / 2)
            searched.sure_range = min(searched.range - offset, snapshot.scan_range)
        assert self.space
        searched.update(self.space)

        # A wall that SLAM had not yet drawn has left marks too. They would narrow its doors.
        marks = snapshot.standing
        is_thing = self.space.is_floor(marks["at"])
        for shift in ((ON_WALL, 0), (-ON_WALL, 0), (0, ON_WALL), (0, -ON_WALL)):
            is_thing &= self.space.is_floor(marks["at"] + shift)
        return replace(snapshot, marks=marks[is_thing | marks["is_in_the_way"]])

    def blockages(self, snapshot: PlanningSnapshot) -> list[Blockage]:
        """The things that hide floor and are worth another look. Floor under furniture is not."""
        found = []
        for patch in self._patches(snapshot):
            marks = snapshot.marks[patch.things]
            may_have_left = len(marks) and (marks["seen"] - marks["since"]).max() < SETTLED
            if patch.why is Hidden.SHUT_OFF or may_have_left:
                found.append(_blockage(marks))
            elif not _is_owed(patch):
                self._explorer.give_up(patch.points)
        return found

    def leave_what_is_not_owed(self, snapshot: PlanningSnapshot) -> None:
        """At the end, so that a thing is not blamed for blocking the way to the floor under it."""
        for patch in self._patches(snapshot):
            if not _is_owed(patch):
                self._explorer.give_up(patch.points)

    def with_unseen_floor(self, outcome: Outcome, snapshot: PlanningSnapshot) -> Outcome:
        """The outcome of exploring, with what the search never had in view."""
        patches = self._patches(snapshot)
        state, reasons = outcome.state, list(outcome.reasons)
        for patch in patches:
            if patch.why is Hidden.SHUT_OFF and state is State.COMPLETE:
                state = State.INCOMPLETE
                reasons.append(_blockage(snapshot.marks[patch.things]))
        owed = [patch for patch in patches if _is_owed(patch) and self._is_asked(patch)]
        if sum(patch.roomy_area for patch in owed) >= ROOM_SIZED:
            state = State.INCOMPLETE
        if (area := sum(patch.area for patch in patches)) >= WORTH_NAMING:
            reasons.append(NeverInView(area, patches[0]))
        return Outcome(state, tuple(reasons))

    def _follow_the_map(self, snapshot: PlanningSnapshot) -> None:
        """When SLAM closes a loop, each look moves with the walls that it saw."""
        if not (self._world and self.searched.looks):
            return
        old, new = self._world.grid_map, snapshot.world.grid_map
        places = np.array([look.scanner for look in self.searched.looks])
        motions = motions_of(places, old, new, wall_value(new, snapshot.settings))
        if any(motion != IDENTITY for motion in motions):
            self.searched.move(motions)

    def _patches(self, snapshot: PlanningSnapshot) -> list[Patch]:
        space = self.space
        if space is None:
            return []
        floor = space.free & ~self.searched.cells_of(space)
        if self._zones:
            floor &= space.inside(self._zones)
        return patches_of(space, floor, snapshot.marks["at"])

    def _is_asked(self, patch: Patch) -> bool:
        """Floor that the map walls off is no part of the job, unless a zone makes it one."""
        assert self.space
        return bool(self._zones) or bool(self.space.holds(self.space.joined, patch.points[:1])[0])


def _is_owed(patch: Patch) -> bool:
    return patch.why is not Hidden.BY_THING and (patch.area > MIN_OWED_AREA or patch.roomy_area > 0)


def _blockage(marks: np.ndarray) -> Blockage:
    places = marks["at"]
    x, y = places[np.hypot(*(places - places.mean(axis=0)).T).argmin()].tolist()
    return Blockage((x, y), marks["since"].min(), marks["seen"].max())
