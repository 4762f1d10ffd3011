"""Zones: the polygons that a user gives, checked and cleared of the small loops of a drive."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from shapely.geometry import LinearRing, LineString, Polygon
from shapely.ops import nearest_points, polygonize, unary_union

from ..errors import InvalidZone
from ..support.limits import MAX_ZONE_CORNERS
from .geometry import describe, headings, wrap

Zone = ArrayLike | Sequence[ArrayLike]  # one polygon of x, y corners, or several

# A boundary may cross itself, if the loop that it makes there is no more than this.
SMALL_LOOP_SHARE = 0.05  # of the zone's area
SMALL_LOOP_WIDTH = 0.25  # metres: a round loop's radius, or a long one's width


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
    return polygon if LinearRing(polygon).is_simple else _without_small_loops(polygon, name)


def _without_repeats(polygon: np.ndarray) -> np.ndarray:
    return polygon[(polygon != np.roll(polygon, 1, axis=0)).any(axis=1)]


def _without_small_loops(boundary: np.ndarray, name: str) -> np.ndarray:
    """The outline of a boundary that crosses itself; InvalidZone if a loop is too large to drop."""
    faces = list(polygonize(unary_union(LineString([*boundary, boundary[0]]))))
    faces.sort(key=lambda face: -face.area)
    laps = np.array([_winding_number(boundary, face) for face in faces])
    if not laps.any():
        raise InvalidZone(f"{name} is empty: its sides enclose no area")
    laps *= np.sign(laps[laps != 0][0])  # the largest part sets the direction
    enclosed = unary_union([face for face, lap in zip(faces, laps, strict=True) if lap > 0])
    main = max(getattr(enclosed, "geoms", [enclosed]), key=lambda part: part.area)

    for face, lap in zip(faces, laps, strict=True):
        is_inside = main.contains(face.representative_point())
        is_small = face.area <= SMALL_LOOP_SHARE * main.area
        is_narrow = 2 * face.area <= SMALL_LOOP_WIDTH * face.length
        if not ((is_inside and lap == 1) or (is_small and (is_inside or is_narrow))):
            crossing = np.array(nearest_points(face.exterior, main.exterior)[0].coords[0])
            raise InvalidZone(
                f"{name} crosses itself at {describe(crossing.round(3) + 0.0)}: give its corners "
                "in order round its edge, or give each part as a zone of its own"
            )
    return np.array(main.exterior.coords)[:-1]


def _winding_number(boundary: np.ndarray, face: Polygon) -> int:
    """How many times the boundary goes anticlockwise round a face."""
    bearings = headings(boundary - face.representative_point().coords[0])
    return round(wrap(np.roll(bearings, -1) - bearings).sum() / math.tau)
