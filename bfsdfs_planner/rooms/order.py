"""The order in which to cover rooms, and the doors by which to enter and leave each.

A room takes about as long whichever doors are used, so only the travel between rooms counts.
Lengths are in cells.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from ..coverage.job import CoverageJob
from ..cspace.configuration_space import Cell
from ..model.geometry import step_lengths
from ..search.ordering import cheapest_order, neighbour_pairs
from .division import touching_cells

NEAR_DOORS = 5  # in its own room, to which the way from a door is really measured
DOOR_SPACING = 3.0  # metres between the places at which a long border may be crossed
# Rooms that would be crossed once they are done wait, while all the travel that this adds is under
# so many metres, plus a share of the length that covering the floor takes.
CHEAP_METRES, CHEAP_SHARE = 4.0, 0.005

START, GOAL = 0, 1  # the first two gates


@dataclass(frozen=True)
class Visit:
    room: int
    entry: Cell
    exit: Cell | None


class DoorGraph:
    """The ways between gates: the job's ends, and a cell on each side of each door."""

    def __init__(self, job: CoverageJob, labels: np.ndarray) -> None:
        self._job = job
        cspace = job.coverage_grid.cspace
        labels = labels * job.coverage_grid.region
        doors = [
            door for pairs in touching_cells(labels).values() for door in self._doors_in(pairs)
        ]
        rows, columns = np.divmod(np.array(doors, dtype=int).ravel(), labels.shape[1])
        ends = [job.start, job.goal or job.start]
        self._cells = np.vstack([ends, np.column_stack([columns, rows])])
        self._rooms = labels[self._cells[:, 1], self._cells[:, 0]]

        lengths = np.zeros((len(self._cells),) * 2)
        for gate in range(2, len(self._cells), 2):
            lengths[gate, gate + 1] = 1
        for room in np.unique(self._rooms):
            job.report(0.0, "ordering the rooms")
            gates = np.flatnonzero(self._rooms == room)
            for pair in neighbour_pairs(self._cells[gates], NEAR_DOORS):
                a, b = gates[list(pair)]
                way = cspace.router.route(self._cells[a], self._cells[b])
                if way is not None:
                    lengths[a, b] = step_lengths(way).sum() + 1e-3  # 0 would mean no link
        lengths, self._before = csgraph.dijkstra(lengths, directed=False, return_predecessors=True)
        self._lengths = lengths.clip(max=labels.size)

    def visits(self, rooms: list[int]) -> list[Visit]:
        """The rooms in the order given, each with its gates."""
        stops = [np.array([START]), *map(self._gates_of, rooms), np.array([GOAL])]
        hops = [self._hop(a, b) for a, b in itertools.pairwise(stops)]
        visits = [
            Visit(room, self._cell(way_in[1]), self._cell(way_out[0]))
            for room, (way_in, way_out) in zip(rooms, itertools.pairwise(hops), strict=True)
        ]
        if visits and not self._job.goal:
            visits[-1] = Visit(visits[-1].room, visits[-1].entry, None)
        return visits

    def room_order(self, work: dict[int, float]) -> list[int]:
        """`work` has, for each room to cover, the length that covering it takes."""
        rooms = list(work)
        stops = [np.array([START]), *map(self._gates_of, rooms), np.array([GOAL])]
        to_gates = np.array([self._lengths[gates].min(axis=0) for gates in stops])
        costs = np.column_stack([to_gates[:, gates].min(axis=1) for gates in stops])
        if not self._job.goal:
            costs[-1] = costs[:, -1] = 0
        tour = cheapest_order(costs, self._job.cancel)

        def crossed(a: int, b: int) -> set[int]:
            if b == len(stops) - 1:
                return set()  # on the way to the goal there is no later time
            return self._rooms_between(*self._hop(stops[a], stops[b]))

        cheap_cells = CHEAP_METRES / self._job.coverage_grid.cspace.resolution
        longest = _length(tour, costs) + cheap_cells + CHEAP_SHARE * sum(work.values())
        for stop in tour[-2:0:-1]:
            room, index = rooms[stop - 1], tour.index(stop)
            rest = tour[:index] + tour[index + 1 :]
            hops = range(len(rest) - 2, index - 1, -1)
            last = next((hop for hop in hops if room in crossed(rest[hop], rest[hop + 1])), None)
            if last is not None:
                later = [[*rest[:at], stop, *rest[at:]] for at in range(last + 1, len(rest))]
                best = min(later, key=lambda each: _length(each, costs))
                if _length(best, costs) <= longest:
                    tour = best
        return [rooms[stop - 1] for stop in tour[1:-1]]

    def _doors_in(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Of the pairs of cells in which two rooms meet, the roomiest ones that lie well apart."""
        cspace = self._job.coverage_grid.cspace
        pairs = pairs[np.argsort(cspace.field.take(pairs[:, 0]), kind="stable")[::-1]]
        doors = []
        while len(pairs):
            doors.append(pairs[0])
            rows, columns = np.divmod(pairs[:, 0], cspace.field.shape[1])
            gaps = np.hypot(rows - rows[0], columns - columns[0]) * cspace.resolution
            pairs = pairs[gaps > DOOR_SPACING]
        return doors

    def _gates_of(self, room: int) -> np.ndarray:
        gates = np.flatnonzero(self._rooms == room)
        return gates if len(gates) else np.array([START])

    def _hop(self, origins: np.ndarray, targets: np.ndarray) -> tuple[int, int]:
        """The two gates, one of each set, that have the shortest way between them."""
        a, b = divmod(self._lengths[np.ix_(origins, targets)].argmin(), len(targets))
        return origins[a], targets[b]

    def _rooms_between(self, origin: int, gate: int) -> set[int]:
        rooms = set()
        while gate >= 0:
            rooms.add(int(self._rooms[gate]))
            gate = self._before[origin, gate]
        return rooms

    def _cell(self, gate: int) -> Cell:
        column, row = self._cells[gate].tolist()
        return column, row


def _length(tour: list[int], costs: np.ndarray) -> float:
    return float(costs[tour[:-1], tour[1:]].sum())
