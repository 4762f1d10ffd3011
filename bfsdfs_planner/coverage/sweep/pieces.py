"""What passes between the stages: pieces of route that a tour may drive in any order."""

from dataclasses import dataclass

import numpy as np

from ...model.geometry import distances_along, nearest_cell
from ...model.path import Path, Purpose
from .context import SweepContext


@dataclass(frozen=True, eq=False)
class Pieces:
    """Parts of one route. Each row of `bounds` has a piece's first point and its last."""

    route: Path
    bounds: np.ndarray

    @staticmethod
    def of_lanes(lanes: np.ndarray) -> "Pieces":
        points = np.vstack([lanes.reshape(-1, 2), (0, 0)])  # a route needs at least one point
        return Pieces(Path.through(points, Purpose.LANE), np.arange(2 * len(lanes)).reshape(-1, 2))

    @staticmethod
    def together(all_pieces: "list[Pieces]") -> "Pieces":
        routes = [pieces.route for pieces in all_pieces]
        points = np.concatenate([route.poses for route in routes])
        gap = np.uint8(Purpose.TRAVEL)  # from one route to the next, which is in no piece
        purposes = np.concatenate([np.append(route.purposes, gap) for route in routes])[:-1]
        offsets = np.cumsum([0, *(len(route.poses) for route in routes[:-1])])
        bounds = [pieces.bounds + at for pieces, at in zip(all_pieces, offsets, strict=True)]
        return Pieces(Path(points, purposes), np.concatenate(bounds))

    def lengths(self) -> np.ndarray:
        return np.diff(distances_along(self.route.poses)[self.bounds]).ravel()

    def steps(self) -> np.ndarray:
        """All steps [n, 2, 2] of all pieces."""
        return self.route.poses[self.step_starts()[:, None] + (0, 1)]

    def step_starts(self) -> np.ndarray:
        """The first point of each step of each piece."""
        depth = np.zeros(len(self.route.poses), dtype=int)
        depth[self.bounds[:, 0]] += 1
        depth[self.bounds[:, 1]] -= 1
        return np.flatnonzero(depth.cumsum())


NO_PIECES = Pieces.of_lanes(np.empty((0, 2, 2)))


def cut(context: SweepContext, route: Path, shortest: float = 0) -> Pieces:
    """The route in pieces, cut at its points.

    A safe line may clip a cell whose centre is too near a wall. No link could start from there.
    """
    columns, rows = nearest_cell(route.poses).T
    may_end = context.coverage_grid.region[rows, columns].tolist()
    along, cuts = distances_along(route.poses).tolist(), [0]
    for at in range(1, len(along)):
        if (along[at] - along[cuts[-1]] >= shortest and may_end[at]) or at == len(along) - 1:
            cuts.append(at)
    return Pieces(route, np.array([cuts[:-1], cuts[1:]], dtype=np.int64).T)


def worth_driving(context: SweepContext, pieces: Pieces) -> Pieces:
    """The pieces whose own floor pays for their length and a radian's turn onto them.

    The shortest are judged first, so of two that cover the same floor the longer stays. A price
    that has fallen holds only while there is floor to spare, as a lane is costly to make up for.
    """
    sizes = pieces.lengths()
    order = np.argsort(sizes, kind="stable")
    costs = sizes[order] + context.turning
    strokes = context.strokes(context.new_counter(), pieces.route.poses, pieces.step_starts())
    stays = strokes.needed_pieces(
        pieces.bounds[order],
        worthless=costs / max(context.price, context.first_price),
        cheap=costs / context.price,
        may_miss=context.may_miss,
    )
    return Pieces(pieces.route, pieces.bounds[np.sort(order[stays])])
