"""Zones: the polygons that a user gives, checked and cleared of the small loops of a drive."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InvalidZone
from ..support.limits import MAX_ZONE_CORNERS
from .geometry import describe, holds, step_lengths

Zone = ArrayLike | Sequence[ArrayLike]  # one polygon of x, y corners, or several

# A boundary may cross itself, if the loop that it makes there is no more than this.
SMALL_LOOP_SHARE = 0.05  # of the zone's area
SMALL_LOOP_WIDTH = 0.25  # metres: a round loop's radius, or a long one's width
TOUCHING = 1e-9  # share of a side


def polygons_in(zone: Any) -> list[Any]:
    """A list of polygons, whether one or several were given. They are not checked."""
    try:
        first_corner = zone[0][0]
    except (TypeError, LookupError):
        return [zone]
    return list(zone) if isinstance(first_corner, list | tuple | np.ndarray) else [zone]


def checked_zones(zone: Zone) -> list[np.ndarray]:
    """The simple polygons that make up a zone; else InvalidZone."""
    given = polygons_in(zone)
    polygons, corners = [], 0
    for index, polygon in enumerate(given):
        name = zone_name(index, len(given))
        polygons.append(checked_polygon(polygon, name))
        corners += len(polygons[-1])
        if corners > MAX_ZONE_CORNERS:
            raise InvalidZone(f"the zones together pass the limit of {MAX_ZONE_CORNERS} corners")
    return polygons


def zone_name(index: int, count: int) -> str:
    return "the zone" if count == 1 else f"zone {index + 1}"


def checked_polygon(corners: ArrayLike, name: str) -> np.ndarray:
    """One simple polygon; else InvalidZone, which calls it by that name."""
    try:
        polygon = np.array(corners, dtype=float)
    except (TypeError, ValueError):
        raise InvalidZone(f"{name} must be a list of x, y corners") from None
    if len(polygon.shape) != 2 or polygon.shape[1] != 2 or not np.isfinite(polygon).all():
        cause = "empty" if polygon.size == 0 else "malformed"
        raise InvalidZone(f"{name} is {cause}: give at least three x, y corners in finite numbers")
    if len(polygon) > MAX_ZONE_CORNERS:
        raise InvalidZone(f"{name} has {len(polygon)} corners; the limit is {MAX_ZONE_CORNERS}")
    polygon = _without_repeats(polygon)
    if len(polygon) < 3 or np.linalg.matrix_rank(polygon - polygon[0], tol=1e-9) < 2:
        raise InvalidZone(f"{name} is empty: give at least three corners that are not in line")

    loops = _simple_loops(polygon)
    main = max(loops, key=lambda loop: abs(_signed_area(loop)))
    for loop in loops:
        if loop is not main and not _is_negligible(loop, main):
            # Each loop begins where it was closed, but for the last, which holds the first corner.
            crossing = main[0] if loop is loops[-1] else loop[0]
            raise InvalidZone(
                f"{name} crosses itself at {describe(crossing.round(3) + 0.0)}: give its corners "
                "in order round its edge, or give each part as a zone of its own"
            )
    return _without_repeats(main)


def _without_repeats(polygon: np.ndarray) -> np.ndarray:
    return polygon[(polygon != np.roll(polygon, 1, axis=0)).any(axis=1)]


def _simple_loops(polygon: np.ndarray) -> list[np.ndarray]:
    """Walk round the boundary, and cut off a loop whenever the walk meets its own trail."""
    loops = []
    trail = polygon[:1]
    for index in range(1, len(polygon) + 1):
        is_closing = index == len(polygon)
        corner = polygon[index % len(polygon)]
        while meeting := _first_meeting(trail, corner, is_closing):
            side, crossing = meeting
            loops.append(np.vstack([crossing, trail[side + 1 :]]))
            trail = np.vstack([trail[: side + 1], crossing])
        if not is_closing:
            trail = np.vstack([trail, corner])
    return [*loops, trail]


def _first_meeting(
    trail: np.ndarray, corner: np.ndarray, is_closing: bool
) -> tuple[int, np.ndarray] | None:
    """The earlier side that a step from the trail's end to a corner meets first, and where."""
    step = corner - trail[-1]
    sides = np.diff(trail[:-1], axis=0)
    offsets = trail[:-2] - trail[-1]
    slant = _cross(step, sides)
    slant[np.abs(slant) <= TOUCHING * np.hypot(*step) * np.hypot(*sides.T)] = np.nan  # parallel
    along_step = _cross(offsets, sides) / slant
    along_side = _cross(offsets, step) / slant
    farthest = 1 - TOUCHING if is_closing else 1 + TOUCHING
    is_on_step = (along_step > TOUCHING) & (along_step <= farthest)
    is_on_side = (along_side >= -TOUCHING) & (along_side <= 1 + TOUCHING)
    met = np.flatnonzero(is_on_step & is_on_side)
    if not len(met):
        return None
    side = int(met[along_step[met].argmin()])
    return side, trail[-1] + along_step[side] * step


def _is_negligible(loop: np.ndarray, main: np.ndarray) -> bool:
    """Whether the loop is tiny, or only goes a second time round a little of the main one."""
    area, main_area = _signed_area(loop), _signed_area(main)
    if abs(area) > SMALL_LOOP_SHARE * abs(main_area):
        return False
    perimeter = step_lengths(np.vstack([loop, loop[0]])).sum()
    is_tiny = 2 * abs(area) <= SMALL_LOOP_WIDTH * perimeter
    is_inside = holds(main, loop.mean(axis=0))
    turns_the_same_way = area * main_area > 0
    return bool(is_tiny or (is_inside and turns_the_same_way))


def _signed_area(polygon: np.ndarray) -> float:
    """Positive if the corners go anticlockwise."""
    corners = polygon - polygon[0]
    return float(_cross(corners, np.roll(corners, -1, axis=0)).sum() / 2)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
