"""A robot's footprint: read from Nav2's text or from a list, and checked."""

import json
from collections import Counter
from numbers import Real
from typing import Any

import numpy as np
import yaml
from shapely.geometry import LinearRing, LineString, Point, Polygon
from shapely.ops import unary_union

from ..errors import InvalidSetting
from ..support.limits import MAX_FOOTPRINT_CORNERS, MAX_FOOTPRINT_SIZE
from .geometry import XY, describe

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
    if Polygon(corners).distance(Point(0, 0)) > TOUCHING:
        raise InvalidSetting(
            "footprint must hold (0, 0): give its corners in the robot's own frame, "
            "whose origin is the middle of the axle that does not steer"
        )
    return json.dumps(corners.tolist())


def corners_of(text: str) -> tuple[XY, ...]:
    """The corners in a text that `footprint_text` made."""
    return tuple((x, y) for x, y in json.loads(text or "[]"))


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
    """Only neighbouring sides may meet, and only at their corner."""
    if LinearRing(corners).is_simple:
        return
    parts = unary_union(LineString([*corners, corners[0]]))
    ends = Counter(part.coords[i] for part in getattr(parts, "geoms", [parts]) for i in (0, -1))
    where = describe(np.round(ends.most_common(1)[0][0], 3) + 0.0)
    raise InvalidSetting(
        f"footprint crosses itself at {where}: give its corners in order round its edge"
    )
