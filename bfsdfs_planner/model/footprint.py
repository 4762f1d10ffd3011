"""A robot's footprint: read from Nav2's text or from a list, and checked."""

import json
from numbers import Real
from typing import Any

import numpy as np
import yaml

from ..errors import InvalidSetting
from ..support.limits import MAX_FOOTPRINT_CORNERS, MAX_FOOTPRINT_SIZE
from .geometry import XY, describe, holds

EXAMPLE = "[[-0.2, -0.15], [0.4, -0.15], [0.4, 0.15], [-0.2, 0.15]]"
LONGEST_TEXT = 10_000  # characters
TOUCHING = 1e-9  # metres


def footprint_text(given: Any) -> str:
    """A footprint in Nav2's form, or "" for none; else InvalidSetting with the cause."""
    rows = _rows(given)
    if not rows:
        return ""
    corners = np.array(rows, dtype=float)
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) < 3:
        raise InvalidSetting(f"footprint needs at least three different corners, as in {EXAMPLE}")
    if np.linalg.matrix_rank(corners - corners[0], tol=TOUCHING) < 2:
        raise InvalidSetting("footprint has no area: its corners are all in line")
    _refuse_crossing(corners)
    if not holds(corners, np.zeros(2)) and distance_to_sides(corners, (0, 0)).min() > TOUCHING:
        raise InvalidSetting(
            "footprint must hold (0, 0): give its corners in the robot's own frame, "
            "whose origin is the middle of the axle that does not steer"
        )
    return json.dumps(corners.tolist())


def corners_of(text: str) -> tuple[XY, ...]:
    """The corners in a text that `footprint_text` made."""
    return tuple((x, y) for x, y in json.loads(text or "[]"))


def distance_to_sides(corners: np.ndarray, point: XY) -> np.ndarray:
    """The distance from a point to each side. Side i runs from corner i to the next."""
    sides = np.roll(corners, -1, axis=0) - corners
    shares = ((point - corners) * sides).sum(axis=1) / (sides**2).sum(axis=1)
    nearest = corners + shares.clip(0, 1)[:, None] * sides
    return np.hypot(*(nearest - point).T)


def _rows(given: Any) -> list[list[float]]:
    rows = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, str):
        if len(given) > LONGEST_TEXT:
            raise InvalidSetting(f"footprint has over {LONGEST_TEXT:,} characters")
        try:
            rows = yaml.load(given, yaml.BaseLoader) if given.strip() else []
        except (yaml.YAMLError, RecursionError):
            rows = None
    if not isinstance(rows, list | tuple) or not all(map(_is_pair, rows)):
        raise InvalidSetting(
            f"footprint must be a list of [x, y] corners, such as {EXAMPLE}, not {given!r:.80}"
        )
    if len(rows) > MAX_FOOTPRINT_CORNERS:
        raise InvalidSetting(
            f"footprint has {len(rows)} corners; the limit is {MAX_FOOTPRINT_CORNERS}"
        )
    return [[_metres(value) for value in row] for row in rows]


def _is_pair(row: Any) -> bool:
    return isinstance(row, list | tuple) and len(row) == 2


def _metres(value: Any) -> float:
    try:
        is_number = isinstance(value, Real | str) and not isinstance(value, bool)
        if is_number and abs(float(value)) <= MAX_FOOTPRINT_SIZE:
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise InvalidSetting(
        f"footprint's corners must be in metres, from -{MAX_FOOTPRINT_SIZE} to "
        f"{MAX_FOOTPRINT_SIZE}, not {value!r:.40}"
    )


def _refuse_crossing(corners: np.ndarray) -> None:
    """No corner may lie on a side that is not its own, and no two sides may cross."""
    count = len(corners)
    places = corners @ (1, 1j)
    sides = np.roll(places, -1) - places
    for index in range(count):
        others = np.delete(np.arange(count), [index - 1, index])
        if distance_to_sides(corners, corners[index])[others].min() <= TOUCHING:
            raise _crossing(places[index])
        for other in others[others > index + 1]:
            # In this frame, the one side runs from 0 to 1 along the real axis.
            start = (places[other] - places[index]) / sides[index]
            end = start + sides[other] / sides[index]
            if start.imag * end.imag < 0:
                share = (start + (end - start) * start.imag / (start.imag - end.imag)).real
                if 0 < share < 1:
                    raise _crossing(places[index] + share * sides[index])


def _crossing(place: complex) -> InvalidSetting:
    where = describe(np.round([place.real, place.imag], 3) + 0.0)
    return InvalidSetting(
        f"footprint crosses itself at {where}: give its corners in order round its edge"
    )
