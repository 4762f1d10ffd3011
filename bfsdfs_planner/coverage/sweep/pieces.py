"""What passes between the stages: pieces of route that a tour may drive in any order."""

import numpy as np

from ..._kernels import SAMPLES_PER_CELL, Marking
from ...cspace.paths import Route
from ...model.geometry import nearest_cell, step_lengths
from .context import SweepContext, lengths, steps_of


def cut(context: SweepContext, route: Route, shortest: float = 0) -> list[Route]:
    """The route in pieces, cut at its points.

    A safe line may clip a cell whose centre is too near a wall. No link could start from there.
    """
    columns, rows = nearest_cell(route.points).T
    may_end = context.coverage_grid.region[rows, columns]
    pieces, first, length = [], 0, 0.0
    for last, step in enumerate(step_lengths(route.points), 1):
        length += step
        if (length >= shortest and may_end[last]) or last == len(route.purposes):
            pieces.append(route.part(first, last))
            first, length = last, 0.0
    return pieces


def worth_driving(context: SweepContext, pieces: list[Route]) -> list[Route]:
    """The pieces whose own floor pays for their length and a radian's turn onto them.

    The shortest are judged first, so of two that cover the same floor the longer stays.
    """
    if not pieces:
        return []
    steps = [steps_of([piece.points]) for piece in pieces]
    sizes = [lengths(each).sum() for each in steps]
    counter = context.new_counter()
    context.mark(counter, Marking.ADD, np.concatenate(steps))
    kept = []
    for at in np.argsort(sizes, kind="stable"):
        own = context.mark(counter, Marking.REMOVE, steps[at]).sum() / SAMPLES_PER_CELL
        if own * context.edge_price > sizes[at] + context.turning:
            context.mark(counter, Marking.ADD, steps[at])
            kept.append(at)
    return [pieces[at] for at in sorted(kept)]
