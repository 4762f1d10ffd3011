"""Plans how robots that hold each other up get past one another.

One robot leads. Each that stands on its way drives to a refuge off that way, and any robot that
stands on the way to that refuge does the same. Where that is not enough, as when two swap places
in a dead end, the leader first backs out to where it is enough.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._kernels import Cancel, CollisionChecker, Router, block_samples, nearest_within, step_costs
from ..cspace.configuration_space import ConfigurationSpace
from ..cspace.fields import distance_field
from ..cspace.masks import Box, cells_in, padded, widened
from ..model.geometry import distances_along, nearest_cell
from .claims import last_free
from .messages import STEP

MARGINS = (3.0, 10.0, 30.0, 100.0)  # metres round the robots, in which a refuge is looked for
# Metres beyond the separation of two robots, so that the claims are sure to be granted:
OFF_THE_WAY = 0.1  # between a refuge and the way of another robot
ROUND_A_ROBOT = 0.08  # between a robot that stands and the way that another plans round it
ONTO_THE_FLOOR = 0.4  # metres from a robot's pose to a cell where it fits
FAILED_REFUGE = 0.5  # metres round a refuge that a robot has not got to
NEAR_REFUGE = 1.2  # a metre to a refuge counts for so much more than one after it
STOP_TIME = 6.0  # seconds that it takes to turn off a course and back onto it
BACK_OUT_SPACING, BACK_OUT_PLACES = 0.3, 100  # metres between the places tried, and their number


@dataclass(frozen=True, eq=False)
class Party:
    """A robot that stands still. It has a way, a target and `stays` as in its `Motion`."""

    name: str
    reach: float
    speed: float
    body: np.ndarray
    way: np.ndarray
    target: int | None
    stays: bool
    can_move: bool
    passes: ConfigurationSpace  # where it gets through
    turns: ConfigurationSpace  # where it can also turn round
    failed_refuges: np.ndarray

    @property
    def place(self) -> np.ndarray:
        return np.asarray(self.body[0])

    def at(self, place: np.ndarray) -> "Party":
        return replace(self, body=place[None])


@dataclass(frozen=True, eq=False)
class Move:
    """A robot drives a way: to a refuge, round the robots that stand, or else on its own course."""

    name: str
    way: np.ndarray
    is_to_refuge: bool
    round_robots: tuple[Party, ...] = ()
    seconds: float = 0.0  # that it costs


class Way(NamedTuple):
    """What a robot is going to drive, and the room that it needs there beyond the separation."""

    owner: Party
    points: np.ndarray
    margin: float = 0.0

    def last_clear_of(self, other: Party) -> int:
        """A way may lead off from a robot that is too near, but a refuge may not lie beside it."""
        gap = self.owner.reach + other.reach + self.margin
        ends_beside = np.hypot(*(other.body - self.points[-1]).T).min() < gap
        return 0 if self.margin and ends_beside else last_free(self.points, other.body, gap)


def plan_passing(parties: Sequence[Party], leaders: Sequence[str]) -> list[Move] | None:
    """The moves in the order in which they get the floor, for the cheapest of some leaders."""
    heads = [party for party in parties if party.name in leaders]
    for margin in MARGINS:
        window = _Window(heads, margin)
        inside = [party for party in parties if window.holds(party.place[None])[0]]
        best = min((_clear_the_way(head, inside, window) for head in heads), key=_seconds)
        for head in heads:
            best = min(best, _back_out_first(head, inside, window, _seconds(best)), key=_seconds)
        if best or window.is_whole_map:
            return best
    return None


def _seconds(moves: list[Move] | None) -> float:
    return sum(move.seconds for move in moves) if moves else math.inf


def _clear_the_way(leader: Party, parties: list[Party], window: "_Window") -> list[Move] | None:
    others = [party for party in parties if party.name != leader.name]
    for other in others:  # a robot that can't move is one more obstacle, for later
        last = last_free(leader.way, other.body, leader.reach + other.reach)
        if not other.can_move and last < len(leader.way) - 1:
            leader = replace(leader, way=leader.way[: last + 1], stays=False)
    fixed = [party for party in others if not party.can_move]
    free = [party for party in others if party.can_move]
    moves = _moves_off([Way(leader, leader.way)], [leader, *fixed], free, window)
    if not moves:
        return None

    # The leader keeps its right of way for as long as the others would get in it again.
    movers = [party for party in others if party.name in {move.name for move in moves}]
    wanted = np.vstack([*(move.way for move in moves), *(window.cut(each.way) for each in movers)])
    separation = leader.reach + max(party.reach for party in movers) + OFF_THE_WAY
    last = np.flatnonzero(nearest_within(leader.way, wanted, separation) >= 0).max(initial=0)
    waiting = sum(party.target is not None for party in movers) * last * STEP / leader.speed
    return [*moves, Move(leader.name, leader.way[: last + 2], False, seconds=waiting)]


def _moves_off(
    ways: list[Way], standing: list[Party], others: list[Party], window: "_Window"
) -> list[Move] | None:
    """The moves that clear the last of some ways, in their order. They end off all of those ways.

    The leader's way is first. The robots of `standing` stay where they are. `others` are the rest.
    """
    moves: list[Move] = []
    while blocker := _first_in_the_way(ways[-1], others := _after(moves, others)):
        bystanders = [party for party in others if party is not blocker]
        move = _to_refuge(blocker, standing + bystanders, ways, window)
        if move is None and bystanders:  # then they have to move first
            move = _to_refuge(blocker, standing, ways, window)
        if move is None:
            return None
        to_refuge = Way(blocker, move.way, window.planning_margin)
        first = _moves_off([*ways, to_refuge], [*standing, blocker], bystanders, window)
        if first is None:
            return None
        solid = (*standing, *_after(first, bystanders))
        moves += [*first, replace(move, round_robots=solid)]
    return moves


def _after(moves: list[Move], parties: list[Party]) -> list[Party]:
    places = {move.name: move.way[-1] for move in moves}
    return [party.at(places[party.name]) if party.name in places else party for party in parties]


def _first_in_the_way(way: Way, parties: list[Party]) -> Party | None:
    lasts, end = [way.last_clear_of(party) for party in parties], len(way.points) - 1
    return parties[int(np.argmin(lasts))] if min(lasts, default=end) < end else None


def _to_refuge(
    party: Party, standing: list[Party], ways: list[Way], window: "_Window"
) -> Move | None:
    """The refuge that costs the robot least, on its way to its own target."""
    floor = _OpenFloor(party, standing, window)
    onward = _metres_onward(party, ways[0].owner, window)
    if onward is None:
        return None
    costs = NEAR_REFUGE * floor.metres + onward
    is_refuge = floor.refuges() & np.isfinite(onward)
    for way in ways:
        gap = party.reach + way.owner.reach + way.margin + OFF_THE_WAY
        is_refuge &= ~window.near(is_refuge, way.points, gap)
    if not is_refuge.any():
        return None
    cell = cells_in(is_refuge)[costs[is_refuge].argmin()]
    direct = 0.0 if party.target is None else party.target * STEP
    metres = max(costs[cell[1], cell[0]] - direct, floor.metres[cell[1], cell[0]] / 2)
    return floor.move_to(cell, metres)


def _metres_onward(party: Party, leader: Party, window: "_Window") -> np.ndarray | None:
    """From each cell to the robot's target. A leader that stays at its goal is then in the way.

    None if that leader would stay where this robot is to stay.
    """
    if party.target is None:
        return np.zeros(window.shape)
    target, is_open = window.cut(party.way[: party.target + 1])[-1], window.of(party.passes)
    if leader.stays:
        separation = party.reach + leader.reach
        if math.dist(target, leader.way[-1]) < separation:
            return None if party.stays else np.zeros(window.shape)
        is_open = is_open & ~window.near(is_open, leader.way[-1:], separation)
    return window.metres_from(target, is_open)


def _back_out_first(
    leader: Party, parties: list[Party], window: "_Window", to_beat: float
) -> list[Move] | None:
    """From the nearest place where the leader can stand aside, the others can get out past it.

    Places that alone would cost more seconds than there are to beat are not tried.
    """
    others = [party for party in parties if party.name != leader.name]
    ahead = _first_in_the_way(Way(leader, leader.way), others)
    if ahead is None or not ahead.can_move:
        return None
    standing = [party for party in others if party is ahead or not party.can_move]
    behind = [party for party in others if party not in standing]
    floor = _OpenFloor(leader, standing, window)
    for cell in floor.places_by_distance():
        back_out = floor.move_to(cell, 2 * floor.metres[cell[1], cell[0]])
        if back_out.seconds + 2 * STOP_TIME > to_beat:
            break
        backing = Way(replace(leader, stays=False), back_out.way, window.planning_margin)
        first = _moves_off([backing], [leader, *standing], behind, window)
        if first is None:
            continue
        moved, way = _after(first, others), np.vstack([back_out.way[::-1], leader.way])
        if then := _clear_the_way(replace(leader.at(way[0]), way=way), moved, window):
            return [*first, replace(back_out, round_robots=tuple(moved)), *then]
    return None


class _Window:
    """The part of the map round some robots. Its grids have a ring of blocked cells."""

    def __init__(self, parties: list[Party], margin: float) -> None:
        cspace = parties[0].passes
        cells = nearest_cell(cspace.frame.to_cells([party.place for party in parties]))
        cells = cells.clip(0, np.array(cspace.shape[::-1]) - 1)
        (left, low), (right, high) = cells.min(axis=0).tolist(), cells.max(axis=0).tolist()
        box = np.s_[low : high + 1, left : right + 1]
        self._box: Box = widened(box, round(margin / cspace.resolution), cspace.shape)
        rows, columns = self._box
        self.frame = cspace.frame.shifted(columns.start - 1, rows.start - 1)
        self.shape = (rows.stop - rows.start + 2, columns.stop - columns.start + 2)
        # A robot plans its way to a refuge again, with whole cells blocked for those that stand.
        self.planning_margin = ROUND_A_ROBOT + math.sqrt(2) * cspace.resolution
        self.is_whole_map = (self.shape[0] - 2, self.shape[1] - 2) == cspace.shape

    def of(self, cspace: ConfigurationSpace) -> np.ndarray:
        return padded(cspace.traversable[self._box], False)

    def holds(self, points: np.ndarray) -> np.ndarray:
        cells = self.frame.to_cells(points)
        return np.asarray(((cells >= 1) & (cells <= np.array(self.shape[::-1]) - 2)).all(axis=1))

    def cut(self, way: np.ndarray) -> np.ndarray:
        """A way up to where it first leaves the window."""
        return way[: max(int(np.append(self.holds(way), False).argmin()), 1)]

    def near(self, mask: np.ndarray, points: np.ndarray, radius: float) -> np.ndarray:
        """The cells of the mask that are within a radius of any of the points."""
        is_near = np.zeros(self.shape, dtype=bool)
        cells, reach = self.frame.to_cells(points), radius / self.frame.resolution
        if len(cells):
            left, low = nearest_cell(cells.min(axis=0) - reach).clip(0)
            right, high = nearest_cell(cells.max(axis=0) + reach + 1).clip(0)
            part = mask[low:high, left:right]
            found = nearest_within(cells_in(part) + (left, low), cells, max(reach, 0.01))
            is_near[low:high, left:right][part] = found >= 0
        return is_near

    def metres_from(self, point: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """The length of the shortest way to each cell; infinite where there is none."""
        cells = cells_in(self.near(is_open, point[None], ONTO_THE_FLOOR))
        if not len(cells):
            return np.full(self.shape, math.inf)
        column, row = cells[np.hypot(*(cells - self.frame.to_cells(point)).T).argmin()]
        costs = step_costs(is_open.view(np.uint8), column, row)
        return np.where(costs >= 0, costs * (self.frame.resolution / 2), math.inf)


class _OpenFloor:
    """Where one robot can drive while some others stand."""

    def __init__(self, party: Party, standing: list[Party], window: _Window) -> None:
        self._party, self._window = party, window
        self._is_open = is_open = window.of(party.passes)
        self._has_room = window.of(party.turns)
        for other in standing:
            radius = party.reach + other.reach + window.planning_margin
            is_taken = window.near(is_open, other.body, radius)
            self._has_room &= ~is_taken
            gap = float(np.hypot(*(other.body - party.place).T).min())
            if gap < radius:  # it may get away from a robot that it stands beside
                way_out = window.near(is_taken, party.place[None], 2 * (radius - gap) + STEP)
                is_taken &= ~way_out | window.near(way_out, other.body, gap - STEP / 2)
            is_open &= ~is_taken
        self.metres = window.metres_from(party.place, is_open)

    def refuges(self) -> np.ndarray:
        """Where the robot can get to and turn, clear of those that stand."""
        is_refuge = np.isfinite(self.metres) & self._has_room
        return is_refuge & ~self._window.near(is_refuge, self._party.failed_refuges, FAILED_REFUGE)

    def places_by_distance(self) -> Iterator[np.ndarray]:
        """Some refuges that are spread over the floor, nearest first."""
        block = max(round(BACK_OUT_SPACING / self._window.frame.resolution), 1)
        cells = block_samples(self.refuges().view(np.uint8), block)[:, :2]
        cells = cells[np.argsort(self.metres[cells[:, 1], cells[:, 0]], kind="stable")]
        yield from cells[:: len(cells) // BACK_OUT_PLACES + 1]

    def move_to(self, cell: np.ndarray, metres_lost: float) -> Move:
        party = self._party
        start = cells_in(self.metres == 0)[0]
        route = self._router.route(start, cell)
        corners = self._window.frame.to_metres([start, cell] if route is None else route)
        along = distances_along(corners)
        steps = np.append(np.arange(0, along[-1], STEP), along[-1])
        way = np.column_stack([np.interp(steps, along, axis) for axis in corners.T])
        seconds = (STOP_TIME + metres_lost / party.speed) * 2 ** len(party.failed_refuges)
        return Move(party.name, way, True, seconds=seconds)

    @cached_property
    def _router(self) -> Router:
        checker = CollisionChecker(distance_field(self._is_open, 0.5), 0.5)
        return Router(checker, self._is_open, Cancel())
