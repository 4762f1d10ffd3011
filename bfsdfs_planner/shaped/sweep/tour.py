"""Stage 3: the order of the pieces, and paths that the robot can drive between them.

Searching for every link would take too long. So the order is found on estimates, its links are
searched for, and it is found again with what they really cost.
"""

import itertools
import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..._kernels import Marking, PieceLinks, PieceTour, SearchStatus
from ...coverage.sweep.context import steps_of
from ...coverage.sweep.tour import to_landmarks
from ...errors import TimedOut
from ...model.path import chained, subdivided
from ..ends import Ends
from ..hybrid_astar import MOST_NODES, Found
from .context import ShapedContext
from .pieces import Piece

START, FINISH = 0, 2  # as versions; those of the pieces follow from 4 on
NEARBY = 48  # entries, nearest to each exit, to which a link is estimated
CHOICES = 10  # the cheapest of those links, which the tour's moves try
NEAR = 2.5  # turnarounds; a longer link is estimated by its length alone
MANOEUVRE = 0.4  # turnarounds; what a link is expected to cost extra if no one curve is clear
KICKS = (2, 0.5, 0, 0.5)  # in each round, for each piece
ROUNDS_BEFORE_DROPPING = 2
MOST_FAILURES = 3  # of searches that reach their limit, after which an end gets no more of them
LINK_NODES, NODES_PER_CELL = 2000, 12  # that the search for a link may expand, by its expected cost
# Of what a link costs over its estimate, up to so many turnarounds, each of its ends is expected to
# add this share to its other links. Otherwise all links of a tight end would be searched for.
MOST_EXCESS, EXCESS_SHARE = 2, 0.35
BRANCH_STEP = 6  # search bins between the poses at which a link may leave the approach


def drive_in_order(
    context: ShapedContext, starts: Ends, pieces: list[Piece], report: Callable[[float], None]
) -> np.ndarray:
    """The poses from a start over the pieces that are worth driving. It reports the share done."""
    if not pieces:
        return starts.poses[:1]
    linker, cancel = _Linker(context, starts, pieces), context.job.cancel
    tour = PieceTour(linker.links, linker.nearby(), _profits(context, pieces), CHOICES, cancel)
    for done, kicks in enumerate(KICKS):
        report(done / len(KICKS))
        linker.find_links(tour.improve(int(kicks * len(pieces))))
        if done >= ROUNDS_BEFORE_DROPPING:
            order = _drivable_order(tour, linker, is_final=done == len(KICKS) - 1)
    return linker.poses_of(order)


def _drivable_order(tour: PieceTour, linker: "_Linker", is_final: bool) -> list[int]:
    """Drop the pieces that don't pay, or that the robot can't get to or get away from.

    A piece is dropped for good, so that waits until every link of what remains is a real one.
    The order is improved each time first, as the pieces beside a failed link may have other links.
    """
    while True:
        tour.improve(0)
        known = linker.tried
        order = tour.profitable(drop_the_rest=False)
        linker.find_links(order)
        if is_final and linker.tried == known:
            linker.check_way_out(order)
        if linker.tried == known:
            return tour.profitable(drop_the_rest=True).tolist()


def _profits(context: ShapedContext, pieces: list[Piece]) -> list[float]:
    """The worth of each piece's floor less its cost. Floor counts for the first piece over it."""
    lines = context.tool_lines([piece.forth for piece in pieces])
    samples = context.mark(context.new_counter(), Marking.COVER, steps_of(lines))
    owners = np.arange(len(pieces)).repeat([len(line) - 1 for line in lines])
    worths = context.sample_price * np.bincount(owners, samples, len(pieces))
    costs = [context.vehicle.cost(piece.forth) for piece in pieces]
    return [0.0, 0.0, *(worths - costs).tolist()]


class _Linker:
    """Finds the path from one version of a piece to another, once, and tells `links` its cost."""

    def __init__(self, context: ShapedContext, starts: Ends, pieces: list[Piece]) -> None:
        self.context, self.starts = context, starts
        goal = context.job.goal
        finish = np.array([(*goal, 0.0)]) if goal else starts.poses[:1]
        self.versions = [starts.poses[:1], starts.poses[:1], finish, finish]
        self.exists = [True, False, True, False]
        for piece in pieces:
            self.versions += [piece.forth, piece.forth if piece.back is None else piece.back]
            self.exists += [True, piece.back is not None]
        self.entries = np.array([poses[0] for poses in self.versions])
        self.exits = np.array([poses[-1] for poses in self.versions])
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
        self._needs_approach = False  # since a search from the start has failed
        self._failures = np.zeros((len(self.versions), 2), dtype=int)  # at the exit, and the entry

    def nearby(self) -> np.ndarray:
        versions = np.flatnonzero(self.exists)
        count = min(NEARBY, len(versions))
        nearest = cKDTree(self.entries[versions, :2]).query(self.exits[:, :2], count)[1]
        return versions[nearest].astype(np.int32)

    @property
    def tried(self) -> int:
        """How many links have been searched for."""
        return len(self._found)

    def find_links(self, order: np.ndarray) -> None:
        """Search for those links of an order that are new, and not known to be impossible."""
        for a, b in itertools.pairwise(order[:-1].tolist()):
            if (a, b) not in self._found and (expected := self.links.expected(a, b)) < math.inf:
                self._tell(a, b, self._find(a, b, expected))
                self._learn(a, b, self.links.expected(a, b) - expected)

    def check_way_out(self, order: np.ndarray) -> None:
        """A robot that may not reverse must end where it can get back to the first half of its way.

        Any other can always leave as it came.
        """
        last = int(order[-2])
        if self.context.vehicle.may_reverse or last == START:
            return
        early = self.entries[order[: len(order) // 2]]
        if not self.context.can_get_to(early, self.exits[last]):
            self._tell(last, FINISH, None)

    def poses_of(self, order: list[int]) -> np.ndarray:
        """The pieces of an order whose links have all been found, and those links."""
        parts = []
        for a, b in itertools.pairwise(order[:-1]):
            link = self._found[a, b]
            assert link is not None
            parts += [link.poses, self.versions[b]]
        return chained(parts or [self.starts.poses[:1]])

    def _tell(self, a: int, b: int, found: Found | None) -> None:
        self._found[a, b] = found
        self.links.tell(a, b, self.context.vehicle.cost(found.poses) if found else math.inf)

    def _learn(self, a: int, b: int, excess: float) -> None:
        if excess > 0 and a != START:
            extra = EXCESS_SHARE * min(excess, MOST_EXCESS * self.context.turnaround)
            self.links.expect_more(a, False, extra)
            self.links.expect_more(b, True, extra)

    def _find(self, a: int, b: int, expected: float) -> Found | None:
        context = self.context
        starts = self.starts if a == START else Ends.at(self.exits[a])
        if len(starts.poses) == 1:
            curve = context.vehicle.curve(starts.poses[0], self.entries[b], 1, expected + 0.01)
            if curve is not None:
                return Found(curve, 0)
        most_nodes = min(int(LINK_NODES + NODES_PER_CELL * expected), MOST_NODES)
        goals = Ends.at(self.entries[b])
        if a == START and self._needs_approach and self._approach:
            return self._by_approach(goals, most_nodes)
        found = context.finder.search(starts, goals, most_nodes, gear=1)
        if not found and a == START:
            self._needs_approach = True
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
        goals = Ends.nearest_first(self.entries[self.exists][2:], self.starts.poses[0])
        try:
            return self.context.finder.route(self.starts, goals, 1, self.context.job.most_nodes)
        except TimedOut:
            return None

    def _by_approach(self, goals: Ends, most_nodes: int) -> Found | None:
        """A link from the start that follows the approach, and branches off wherever it can."""
        if self._approach is None:
            return None
        step = BRANCH_STEP * self.context.space.bin_size
        poses = subdivided(self._approach.poses, step, math.pi / 4)[0]
        branch = self.context.finder.search(Ends.at(poses[::-1]), goals, most_nodes, gear=1)
        if branch is None:
            return None
        before = poses[: len(poses) - branch.start]
        return Found(chained([before, branch.poses]), self._approach.start)

    def _record_failure(self, a: int, b: int, status: SearchStatus) -> None:
        """Close an end that is enclosed, or for which MOST_FAILURES searches have given up."""
        for version, at_entry, enclosed in (
            (a, False, SearchStatus.START_ENCLOSED),
            (b, True, SearchStatus.GOAL_ENCLOSED),
        ):
            self._failures[version, int(at_entry)] += status == SearchStatus.NODE_LIMIT
            is_closed = (
                status == enclosed or self._failures[version, int(at_entry)] >= MOST_FAILURES
            )
            if is_closed and version != START:
                self.links.expect_more(version, at_entry, math.inf)

    def _to_landmarks(self) -> np.ndarray:
        """The distance from each entry, then from each exit, to some that are far apart."""
        space = self.context.space
        places = space.core_at(np.vstack([self.entries, self.exits]))
        pieces = np.arange(4, len(self.entries))[:, None] + (0, len(self.entries))
        lengths = np.hypot(*(places[pieces[:, 0]] - places[pieces[:, 1]]).T)
        return to_landmarks(space.core_checker, places, pieces, lengths).astype(np.float32)
