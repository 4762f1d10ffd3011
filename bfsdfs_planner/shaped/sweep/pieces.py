"""Pieces of work, which a tour may drive in any order and in either of two versions."""

import math
from dataclasses import dataclass

import numpy as np

from ...model.path import arc_lengths, heading_changes, subdivided
from .context import ShapedContext

SHORTEST_PIECE, TIGHT_PIECE, LONGEST_MOVE = 0.5, 1.0, 1.0  # in turnarounds


@dataclass(frozen=True)
class Piece:
    """Two trails over the same floor in opposite directions; `back` only if the body fits so."""

    forth: np.ndarray
    back: np.ndarray | None = None


def cut(context: ShapedContext, trail: np.ndarray) -> list[Piece]:
    """A trail in pieces. It is cut where the robot drives forward, by choice with room to turn."""
    if len(trail) < 2:
        return []
    space, vehicle = context.space, context.vehicle
    trail = subdivided(trail, LONGEST_MOVE * context.turnaround, math.pi / 2)[0]
    lengths, turns = arc_lengths(trail), heading_changes(trail)
    gears = np.sign(lengths)
    may_cut = np.r_[False, (gears[:-1] >= 0) & (gears[1:] >= 0), False]
    has_room = can_turn(context, trail, 1, math.pi / 4) | can_turn(context, trail, -1, math.pi / 4)
    spent = np.r_[0, np.cumsum(np.abs(lengths) + space.turning * np.abs(turns))]

    turned_round = trail[::-1] + (0, 0, math.pi)
    fits_back = vehicle.can_drive(turned_round)[::-1] & (space.tool[1] == 0)
    ends = [0]
    for at in np.flatnonzero(may_cut).tolist():
        if (
            spent[at] - spent[ends[-1]]
            >= (SHORTEST_PIECE if has_room[at] else TIGHT_PIECE) * context.turnaround
        ):
            ends.append(at)
    pieces = []
    for first, last in zip(ends, [*ends[1:], len(trail) - 1], strict=True):
        back = turned_round[::-1][first : last + 1][::-1] if fits_back[first:last].all() else None
        pieces.append(Piece(trail[first : last + 1], back))
    return pieces


def can_turn(context: ShapedContext, poses: np.ndarray, way: int, angle: float) -> np.ndarray:
    """For each pose, whether there is room for a turn from it or, if `way` is -1, to it."""
    length = way * angle * context.space.turning_radius
    return context.vehicle.allows(poses, length, angle) | context.vehicle.allows(
        poses, length, -angle
    )
