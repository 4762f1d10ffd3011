"""Stage 2: lanes for the tool, made into trails that the body can drive and turn out of."""

import math
from dataclasses import replace

import numpy as np

from ...coverage.sweep.context import SweepContext, steps_of
from ...coverage.sweep.lanes import lay_lanes
from ...model.geometry import runs
from .context import ShapedContext
from .edges import Wall
from .pieces import Piece, can_turn


def lane_pieces(context: ShapedContext, walls: list[Wall], driven: list[np.ndarray]) -> list[Piece]:
    """Lanes over what the trails that are `driven` leave bare."""
    lines = _tool_lanes(context, walls, [context.tool_line(trail) for trail in driven])
    return [piece for line in lines for piece in _pieces_along(context, line)]


def _tool_lanes(
    context: ShapedContext, walls: list[Wall], done: list[np.ndarray]
) -> list[np.ndarray]:
    """The lanes that a round robot would have, if it were this one's tool."""
    round_context = SweepContext(replace(context.job, progress=None))
    round_context.first_price = context.price
    outlines = [wall.chain[wall.corners] for wall in walls]
    return list(lay_lanes(round_context, outlines, steps_of(done)))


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
    first = int(can_turn(context, poses[:near], -1, math.pi / 2).argmax())
    last = int(can_turn(context, poses[::-1][:near], 1, math.pi / 2).argmax())
    return poses[[first, -1 - last]]
