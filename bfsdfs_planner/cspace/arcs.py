"""Poses in cells, with one straight, arc or turn on the spot from each to the next.

Those are the points of a `Route` for a robot that is not round. Without purposes, they are a trail.
"""

import numpy as np

from ..errors import InvalidSetting
from ..model.path import heading_changes
from ..support.limits import MAX_POSES

NEGLIGIBLE = 1e-7  # cells or radians, as in the kernels


def moves_of(trail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each move's length, which is below 0 in reverse, and its turn."""
    turns = heading_changes(trail)
    dx, dy = np.diff(trail[:, :2], axis=0).T
    middles = trail[:-1, 2] + turns / 2
    chords = dx * np.cos(middles) + dy * np.sin(middles)
    return np.where(np.abs(chords) > NEGLIGIBLE, chords / np.sinc(turns / (2 * np.pi)), 0), turns


def subdivided(
    trail: np.ndarray, longest: float, most_turn: float, longest_arc: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """The same trail in moves no larger than that, and how many parts each old move has become."""
    lengths, turns = moves_of(trail)
    limits = np.where(np.abs(turns) > NEGLIGIBLE, min(longest, longest_arc), longest)
    parts = np.ceil(np.maximum(np.abs(lengths) / limits, np.abs(turns) / most_turn) - 1e-9).clip(1)
    if parts.sum() >= MAX_POSES:
        raise InvalidSetting(f"the plan would have over {MAX_POSES:,} poses; raise pose_spacing")
    parts = parts.astype(int)
    move = np.repeat(np.arange(len(parts)), parts)
    shares = (np.arange(len(move)) - np.repeat(np.cumsum(parts) - parts, parts)) / parts[move]
    turned = shares * turns[move]
    chords = shares * lengths[move] * np.sinc(turned / (2 * np.pi))
    middles = trail[move, 2] + turned / 2
    steps = np.column_stack([chords * np.cos(middles), chords * np.sin(middles), turned])
    return np.vstack([trail[move] + steps, trail[-1]]), parts
