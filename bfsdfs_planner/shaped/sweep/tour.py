"""Stage 3: the order of the pieces, and trails that the robot can drive between them.

Searching for every link would take too long. So the order is found on estimates, its links are
searched for, and it is found again with what they really cost.
"""

import itertools
import math
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..._kernels import PieceLinks, PieceTour, SearchStatus
from ...errors import TimedOut
from ...model.path import chained, subdivided
from ..ends import Ends
from ..hybrid_astar import MOST_NODES, Found
from .context import ShapedContext
from .pieces import Piece

START, FINISH = 0, 2  # as versions; those of the pieces follow from 4 on
NEARBY = 48  # entries, nearest to each exit, to which a link is estimated
LANDMARKS = 10  # places from which all distances are measured, to estimate the links round walls
NEAR = 2.5  # turnarounds; a longer link is estimated by its length alone
MANOEUVRE = 0.4  # turnarounds; what a link is expected to cost extra if no one curve is clear
KICKS = (2, 0.5, 0, 0, 0.5, 0, 0)  # in each round, for each piece
ROUNDS_BEFORE_DROPPING, DROP_TRIES = 3, 6
REPAIR_ROUNDS = 30  # at most, after those, until every link of the order is a real one
LINK_NODES, NODES_PER_CELL = 4000, 20  # that the search for a link may expand, by its expected cost
BRANCH_STEP = 6  # search bins between the poses at which a link may leave the approach


def drive_in_order(
    context: ShapedContext, starts: Ends, pieces: list[Piece], span: tuple[float, float], stage: str
) -> np.ndarray:
    """A trail from one of the starts over the pieces that are worth driving."""
    if not pieces:
        return starts.poses[:1]
    linker = _Linker(context, starts, pieces)
    tour = PieceTour(
        linker.links, linker.nearby(), _profits(context, pieces), 10, context.job.cancel
    )
    for done, kicks in enumerate(KICKS):
        context.job.report(span[0] + (span[1] - span[0]) * done / len(KICKS), stage)
        linker.find_all(tour.improve(int(kicks * len(pieces))))
        if done >= ROUNDS_BEFORE_DROPPING:
            # A piece is dropped for good, so the links that pass it by must be real ones.
            for _ in range(DROP_TRIES):
                if not linker.find_all(tour.profitable(drop_the_rest=False)):
                    break
            order = tour.profitable(drop_the_rest=True)
    for _ in range(REPAIR_ROUNDS):
        # A link that fails while the trail is put together can cost all the pieces near it.
        if linker.joins_all(order):
            break
        linker.find_all(tour.improve(0))
        order = tour.profitable(drop_the_rest=True)
    return linker.drive(order.tolist()[1:-1])


def _profits(context: ShapedContext, pieces: list[Piece]) -> list[float]:
    """The worth of each piece's floor less its cost. Floor counts for the first piece over it."""
    counter, profits = context.new_counter(), [0.0, 0.0]
    for piece in pieces:
        samples = context.cover(counter, context.tool_line(piece.forth)).sum()
        profits.append(context.sample_price * samples - context.vehicle.cost(piece.forth))
    return profits


class _Linker:
    """Finds the trail from one version to another, once, and tells `links` what it costs."""

    def __init__(self, context: ShapedContext, starts: Ends, pieces: list[Piece]) -> None:
        self.context, self.starts = context, starts
        goal = context.job.goal
        finish = np.array([(*goal, 0.0)]) if goal else starts.poses[:1]
        self.trails = [starts.poses[:1], starts.poses[:1], finish, finish]
        self.exists = [True, False, True, False]
        for piece in pieces:
            self.trails += [piece.forth, piece.forth if piece.back is None else piece.back]
            self.exists += [True, piece.back is not None]
        self.entries = np.array([trail[0] for trail in self.trails])
        self.exits = np.array([trail[-1] for trail in self.trails])
        from_entries, from_exits = np.split(self._to_landmarks(), 2)
        self.links = PieceLinks(
            context.vehicle,
            self.entries,
            self.exits,
            self.exists,
            from_entries,
            from_exits,
            open_ended=not goal,
            manoeuvre=MANOEUVRE * context.turnaround,
            near=NEAR * context.turnaround,
        )
        self._found: dict[tuple[int, int], Found | None] = {}
        self._has_way_out: dict[int, bool] = {}  # by version
        self._failures = np.zeros((len(self.trails), 2), dtype=int)  # at the exit, and the entry

    def nearby(self) -> np.ndarray:
        versions = np.flatnonzero(self.exists)
        count = min(NEARBY, len(versions))
        nearest = cKDTree(self.entries[versions, :2]).query(self.exits[:, :2], count)[1]
        return versions[nearest].astype(np.int32)

    def find_all(self, order: np.ndarray) -> bool:
        """Find the links of an order; return whether any was new."""
        known = len(self._found)
        for a, b in itertools.pairwise(order[:-1].tolist()):
            self.link(a, b)
        return len(self._found) > known

    def joins_all(self, order: np.ndarray) -> bool:
        """Whether every link of an order can be driven."""
        return all(self.link(a, b) for a, b in itertools.pairwise(order[:-1].tolist()))

    def link(self, a: int, b: int) -> Found | None:
        if (a, b) not in self._found:
            expected = self.links.expected(a, b)
            if expected == math.inf:
                return None
            found = self._found[a, b] = self._find(a, b, expected)
            self.links.tell(a, b, self.context.vehicle.cost(found.trail) if found else math.inf)
        return self._found[a, b]

    def drive(self, order: list[int]) -> np.ndarray:
        """Drive the pieces in turn, less any that the robot can't get to or get away from."""
        driven = [START]
        for version in order:
            if self.link(driven[-1], version):
                driven.append(version)
                continue
            # Either this piece is shut in, or the robot is: then it must not go there at all.
            kept = len(driven)
            while kept > 1 and not self._can_go_on(driven[:kept]):
                kept -= 1
            if kept < len(driven):
                del driven[kept:]
                driven += [version] if self.link(driven[-1], version) else []
        may_back_out = self.context.vehicle.may_reverse
        while len(driven) > 1 and not may_back_out and not self._can_go_on(driven):
            driven.pop()

        parts = [self.starts.poses[:1]]
        for a, b in itertools.pairwise(driven):
            if found := self._found[a, b]:
                if a == START:
                    parts = []
                parts += [found.trail, self.trails[b]]
        return chained(parts)

    def _can_go_on(self, driven: list[int]) -> bool:
        """Whether the robot can get back from the end of these to the first half of its way.

        A search that gives up has had plenty of room, and proves nothing. A robot that may reverse
        can take that risk, because it can always leave as it came.
        """
        context, last = self.context, driven[-1]
        if last not in self._has_way_out:
            early = self.entries[driven[: len(driven) // 2 + 1]]
            is_found = context.can_get_to(early, self.exits[last])
            may_risk = (
                context.vehicle.may_reverse and context.finder.status == SearchStatus.NODE_LIMIT
            )
            self._has_way_out[last] = is_found or may_risk
        return self._has_way_out[last]

    def _find(self, a: int, b: int, expected: float) -> Found | None:
        context = self.context
        starts = self.starts if a == START else Ends.at(self.exits[a])
        if len(starts.poses) == 1:
            curve = context.vehicle.curve(starts.poses[0], self.entries[b], 1, expected + 0.01)
            if curve is not None:
                return Found(curve, 0)
        most_nodes = min(int(LINK_NODES + NODES_PER_CELL * expected), MOST_NODES)
        goals = Ends.at(self.entries[b])
        found = context.finder.search_from_robot(starts, goals, most_nodes, gear=1)
        if not found and a == START:
            return self._by_approach(goals, most_nodes)
        if not found:
            self._record_failure(a, b, context.finder.status)
        return found

    @cached_property
    def _approach(self) -> Found | None:
        """A route from the start to any piece, however long the search for it takes.

        The robot is where it is. That may be a tight place, or behind a gap which looks like a way
        to the search, but is too narrow for the body.
        """
        entries = self.entries[self.exists][2:]
        gaps = np.hypot(*(entries[:, :2] - self.starts.poses[0, :2]).T)
        try:
            return self.context.finder.route(self.starts, Ends.at(entries[np.argsort(gaps)]), 1)
        except TimedOut:
            return None

    def _by_approach(self, goals: Ends, most_nodes: int) -> Found | None:
        """A link from the start that follows the approach, and branches off wherever it can."""
        if self._approach is None:
            return None
        step = BRANCH_STEP * self.context.space.bin_size
        trail = subdivided(self._approach.trail, step, math.pi / 4)[0]
        branch = self.context.finder.search(Ends.at(trail[::-1]), goals, most_nodes, gear=1)
        if branch is None:
            return None
        before = trail[: len(trail) - branch.start]
        return Found(chained([before, branch.trail]), self._approach.start)

    def _record_failure(self, a: int, b: int, status: SearchStatus) -> None:
        """Shut an end whose search has run out of poses, or that has been in two failed ones."""
        for version, at_entry, shut_in in (
            (a, False, SearchStatus.START_ENCLOSED),
            (b, True, SearchStatus.GOAL_ENCLOSED),
        ):
            self._failures[version, int(at_entry)] += status == SearchStatus.NODE_LIMIT
            is_shut = status == shut_in or self._failures[version, int(at_entry)] >= 3
            if is_shut and version != START:
                self.links.shut(version, at_entry)

    def _to_landmarks(self) -> np.ndarray:
        """The distance from each entry, then from each exit, to some far-flung ones."""
        space = self.context.space
        places = space.core_at(np.vstack([self.entries, self.exits]))
        columns, gaps = [], np.hypot(*(places - places[0]).T)
        for _ in range(LANDMARKS):
            landmark = places[gaps.argmax()]
            distances = space.guide.distances(landmark, places, self.context.job.cancel)
            columns.append(np.where(np.isfinite(distances), distances, 0))
            gaps = np.minimum(gaps, np.hypot(*(places - landmark).T))
        return np.column_stack(columns)
