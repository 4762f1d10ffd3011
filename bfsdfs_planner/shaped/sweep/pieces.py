"""Stage 2: lanes for the tool, and the pieces of work that a tour may drive in any order."""

import math
from dataclasses import dataclass

import numpy as np

from ...coverage.sweep.context import steps_of
from ...coverage.sweep.lanes import lay_lanes
from ...model.geometry import runs
from ...model.path import arc_lengths, heading_changes, subdivided
from .context import ShapedContext
from .edges import Wall

SHORTEST_PIECE, TIGHT_PIECE, LONGEST_MOVE = 0.5, 1.0, 1.0  # in turnarounds


@dataclass(frozen=True)
class Piece:
    """Two paths over the same floor in opposite directions; `back` only if the body fits so."""

    forth: np.ndarray
    back: np.ndarray | None = None


def cut(context: ShapedContext, poses: np.ndarray) -> list[Piece]:
    """A path in pieces. It is cut where the robot drives forward, by choice with room to turn."""
    if len(poses) < 2:
        return []
    space, vehicle = context.space, context.vehicle
    poses = subdivided(poses, LONGEST_MOVE * context.turnaround, math.pi / 2)[0]
    lengths, turns = arc_lengths(poses), heading_changes(poses)
    gears = np.sign(lengths)
    may_cut = np.r_[False, (gears[:-1] >= 0) & (gears[1:] >= 0), False]
    has_room = _can_turn(context, poses, 1, math.pi / 4) | _can_turn(
        context, poses, -1, math.pi / 4
    )
    spent = np.r_[0, np.cumsum(np.abs(lengths) + space.turning * np.abs(turns))]

    turned_round = poses[::-1] + (0, 0, math.pi)
    fits_back = vehicle.can_drive(turned_round)[::-1] & (space.tool[1] == 0)
    ends = [0]
    for at in np.flatnonzero(may_cut).tolist():
        if (
            spent[at] - spent[ends[-1]]
            >= (SHORTEST_PIECE if has_room[at] else TIGHT_PIECE) * context.turnaround
        ):
            ends.append(at)
    pieces = []
    for first, last in zip(ends, [*ends[1:], len(poses) - 1], strict=True):
        back = turned_round[::-1][first : last + 1][::-1] if fits_back[first:last].all() else None
        pieces.append(Piece(poses[first : last + 1], back))
    return pieces


def lane_pieces(context: ShapedContext, walls: list[Wall], driven: list[np.ndarray]) -> list[Piece]:
    """Lanes over what the paths that are `driven` leave. They are laid as for a round robot."""
    outlines = [wall.chain[wall.corners] for wall in walls]
    done = steps_of(context.tool_lines(driven))
    lanes = lay_lanes(context, outlines, done)
    return [piece for lane in lanes for piece in _pieces_along(context, lane)]


def _pieces_along(context: ShapedContext, line: np.ndarray) -> list[Piece]:
    """The stretches of a lane over which the body fits in both directions."""
    start, end = line
    count = math.ceil(math.dist(start, end) / context.space.bin_size) + 1
    places, yaw = np.linspace(start, end, max(count, 2)), math.atan2(*(end - start)[::-1])
    forth, back = _poses(context, places, yaw), _poses(context, places[::-1], yaw + math.pi)
    fits = context.vehicle.can_drive(forth) & context.vehicle.can_drive(back)[::-1]
    return [
        Piece(
            _trimmed(context, forth[first : last + 1]),
            _trimmed(context, back[::-1][first : last + 1][::-1]),
        )
        for first, last in runs(fits).tolist()
    ]


def _poses(context: ShapedContext, tool_places: np.ndarray, yaw: float) -> np.ndarray:
    offset = context.space.tool_at(np.array([(0, 0, yaw)]))
    return np.column_stack([tool_places - offset, np.full(len(tool_places), yaw)])


def _trimmed(context: ShapedContext, poses: np.ndarray) -> np.ndarray:
    """One move, whose ends are drawn in to where there is room to turn, if that is near."""
    space = context.space
    near = min(int((space.radius + space.turning_radius) / space.bin_size) + 1, len(poses) // 2)
    first = int(_can_turn(context, poses[:near], -1, math.pi / 2).argmax())
    last = int(_can_turn(context, poses[::-1][:near], 1, math.pi / 2).argmax())
    return poses[[first, -1 - last]]


def _can_turn(context: ShapedContext, poses: np.ndarray, way: int, angle: float) -> np.ndarray:
    """For each pose, whether there is room for a turn from it or, if `way` is -1, to it."""
    length = way * angle * context.space.turning_radius
    has_room = context.vehicle.allows(poses, length, angle)
    if not has_room.all():
        has_room[~has_room] = context.vehicle.allows(poses[~has_room], length, -angle)
    return has_room
