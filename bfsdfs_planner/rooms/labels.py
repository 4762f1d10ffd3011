"""Grids in which each cell holds the number of its part, from 1, or else 0."""

import math
from collections import defaultdict

import numpy as np


def spread(labels: np.ndarray, within: np.ndarray, most_steps: float = math.inf) -> None:
    """Give each unnumbered cell of a mask the number that is fewest steps away inside that mask.

    This changes `labels`, which must be contiguous. The mask must not touch the grid's rim.
    """
    numbers = labels.reshape(-1)
    is_waiting = (within & (labels == 0)).ravel()
    offsets = np.array([1, -1, labels.shape[1], -labels.shape[1]])
    cells, steps = np.flatnonzero(is_waiting), 0
    while len(cells) and steps < most_steps:
        beside = numbers[cells[:, None] + offsets].max(axis=1)
        reached = cells[beside > 0]
        numbers[reached], is_waiting[reached] = beside[beside > 0], False
        cells = (reached[:, None] + offsets).ravel()
        cells, steps = np.unique(cells[is_waiting[cells]]), steps + 1


def meetings(labels: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """For each two parts that touch, lower number first, the flat indices [n, 2] of the pairs of
    cells in which they do."""
    numbers, found = labels.ravel(), []
    for offset in (1, labels.shape[1]):
        here, beside = numbers[:-offset], numbers[offset:]
        cells = np.flatnonzero((here != beside) & (here > 0) & (beside > 0))
        found.append(np.column_stack([cells, cells + offset]))
    pairs = np.concatenate(found)
    pairs = np.take_along_axis(pairs, numbers[pairs].argsort(axis=1), axis=1)
    by_parts = defaultdict(list)
    for (first, second), pair in zip(numbers[pairs].tolist(), pairs.tolist(), strict=True):
        by_parts[first, second].append(pair)
    return {parts: np.array(cells) for parts, cells in by_parts.items()}
