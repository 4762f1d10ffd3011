"""Lawns and fields, drawn as GeoJSON polygons in longitude and latitude.

A cell is free if it lies wholly inside a polygon, and outside its holes. Every other cell is
unknown, not occupied: the robot keeps off it, but no scanner is expected to see anything there.
"""

import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import ndimage
from shapely.geometry import JOIN_STYLE, Point, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.ops import unary_union
from shapely.prepared import prep
from shapely.validation import explain_validity

from ..errors import InvalidMap, InvalidSetting
from ..model.gridmap import FREE, UNKNOWN, GridMap
from ..support.limits import (
    MAX_CELLS,
    MAX_DATUM_DISTANCE,
    MAX_FIELD_CORNERS,
    MAX_FIELD_POLYGONS,
    MAX_SIDE,
)
from .datum import Datum

RESOLUTION = 0.05
BORDER_CELLS = 10  # unknown ones, round the field
SEAM = 0.01  # metres; a narrower gap between two polygons comes from rounding, and is closed
NESTED_SHARE = 0.99  # of a polygon's area that must lie in another shape, to count as inside it
WGS_84 = re.compile(r"(CRS:?84h?|\b4326|\b4979)$", re.IGNORECASE)
EXPORT = "export it in EPSG:4326 (WGS 84), as longitude and latitude"


def read_geojson(text: str, datum: Sequence[float] | None) -> GridMap:
    """The map, in metres east and north of `datum`, which is a latitude and a longitude."""
    polygons = _polygons_in(text)
    longitude, latitude = corner = polygons[0][1][0][0]
    if datum is None:
        raise InvalidMap(
            "a GeoJSON map needs a datum, the latitude and longitude of the map frame's origin; "
            f"give navsat_transform's or, with no robot, --datum {latitude:.7f} {longitude:.7f}"
        )
    origin = Datum.of(datum)
    _check_near(origin, corner)
    in_metres = [(label, list(map(origin.to_metres, rings))) for label, rings in polygons]
    low, shape = _grid_around(np.vstack([rings[0] for _, rings in in_metres]))

    shapes = [(label, Polygon(rings[0], rings[1:])) for label, rings in in_metres]
    for (label, polygon), (_, rings) in zip(shapes, polygons, strict=True):
        if not polygon.is_valid:
            cause = explain_validity(Polygon(rings[0], rings[1:])).lower().replace("[", " at [")
            raise InvalidMap(f"{label} is no valid polygon ({cause}); draw it again there")
    is_free = _cells_inside(_field(shapes), low, shape)
    if not is_free.any():
        raise InvalidMap(f"its polygons are too thin to hold one cell of {RESOLUTION} m")
    return GridMap(np.where(is_free, np.int8(FREE), np.int8(UNKNOWN)), RESOLUTION, (*low, 0.0))


def check_border_holds(grid_map: GridMap, allow_unknown: bool) -> None:
    """A field is known by its cells alone, as it may have come on a topic."""
    cells = grid_map.cells
    if not allow_unknown or cells.max() > FREE:
        return
    if (cells[[0, -1]] == UNKNOWN).all() and (cells[:, [0, -1]] == UNKNOWN).all():
        raise InvalidSetting(
            "this map has no walls and only unknown cells for a border, as a lawn has, so "
            "allow_unknown would let the robot cross it; set allow_unknown to false"
        )


def _polygons_in(text: str) -> list[tuple[str, list[np.ndarray]]]:
    """For each polygon, what to call it, and its rings of longitude, latitude: the edge first."""
    try:
        found = list(_walk(json.loads(text), "the geometry"))
    except json.JSONDecodeError as error:
        raise InvalidMap(f"this is not valid JSON at line {error.lineno}: {error.msg}") from None
    except RecursionError:
        raise InvalidMap("it is nested too deeply to be GeoJSON") from None
    if not found:
        raise InvalidMap("it holds no polygon; draw the field's edge with the polygon tool")
    rings = [ring for _, own in found for ring in own]
    if len(rings) > MAX_FIELD_POLYGONS or sum(map(len, rings)) > MAX_FIELD_CORNERS:
        raise InvalidMap(
            f"it has {len(rings):,} polygons and holes with {sum(map(len, rings)):,} corners; "
            f"the limits are {MAX_FIELD_POLYGONS:,} and {MAX_FIELD_CORNERS:,}: simplify it"
        )
    return found


def _walk(item: Any, label: str) -> Iterator[tuple[str, list[np.ndarray]]]:
    """The polygons in any GeoJSON object. Markers and open lines have no area, and are skipped."""
    if not isinstance(item, dict) or "type" not in item:
        raise InvalidMap(f"{label} is not GeoJSON: it has no `type`")
    _check_crs(item.get("crs"))
    kind = item["type"]
    if kind == "FeatureCollection":
        for number, feature in enumerate(_list(item.get("features"), label), start=1):
            yield from _walk(feature, f"feature {number}")
    elif kind == "Feature":
        properties = item.get("properties")
        if isinstance(properties, dict) and properties.get("name"):
            label = f"feature {properties['name']!r}"
        if item.get("geometry") is not None:
            yield from _walk(item["geometry"], label)
    elif kind == "GeometryCollection":
        for geometry in _list(item.get("geometries"), label):
            yield from _walk(geometry, label)
    elif kind in ("Polygon", "MultiPolygon"):
        for rings in filter(None, _parts(item, label)):
            yield label, [_ring(ring, label) for ring in _list(rings, label)]
    elif kind in ("LineString", "MultiLineString"):
        if any(len(_list(line, label)) > 3 and line[0] == line[-1] for line in _parts(item, label)):
            raise InvalidMap(
                f"{label} is a closed line, which may be meant as a border; "
                "make it a polygon or a hole, or delete it"
            )
    elif kind not in ("Point", "MultiPoint"):
        raise InvalidMap(f"{label} has the type {kind!r}, which GeoJSON lacks; use Polygon")


def _parts(geometry: dict[str, Any], label: str) -> list[Any]:
    coordinates = _list(geometry.get("coordinates"), label)
    return coordinates if geometry["type"].startswith("Multi") else [coordinates]


def _list(value: Any, label: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidMap(f"{label} is malformed: a list of its parts or coordinates is missing")
    return value


def _check_crs(crs: Any) -> None:
    """QGIS names the coordinate system in a `crs` member, as GeoJSON did until 2016."""
    properties = crs.get("properties") if isinstance(crs, dict) else None
    name = properties.get("name", properties.get("code")) if isinstance(properties, dict) else crs
    if crs is not None and not WGS_84.search(str(name)):
        raise InvalidMap(f"its coordinate system (`crs`) is {name}; {EXPORT}")


def _ring(positions: Any, label: str) -> np.ndarray:
    """Rows of longitude and latitude, without any altitudes."""
    try:
        ring = np.array([position[:2] for position in positions])
    except (TypeError, ValueError, KeyError):
        ring = np.empty(0)
    if ring.shape[1:] != (2,) or ring.dtype.kind not in "if" or not np.isfinite(ring).all():
        raise InvalidMap(f"{label} is malformed: a polygon is [[[longitude, latitude], ...], ...]")
    if len(np.unique(ring, axis=0)) < 3:
        raise InvalidMap(f"{label} has a ring of fewer than three corners")
    farthest = np.abs(ring).max(axis=0)
    if farthest.max() > 180:
        raise InvalidMap(f"{label} holds {farthest.max():.0f}, so it is projected; {EXPORT}")
    if farthest[1] > 90:
        raise InvalidMap(
            f"{label} has a latitude of {farthest[1]:g}, so its coordinates are swapped; "
            "GeoJSON has the longitude first"
        )
    return ring.astype(float)


def _check_near(datum: Datum, corner: np.ndarray) -> None:
    distance, if_swapped = datum.distance_to(*corner[::-1]), datum.distance_to(*corner)
    where = (
        f"the field, at latitude {corner[1]:.5f} and longitude {corner[0]:.5f}, "
        f"is {distance / 1000:,.1f} km from the datum"
    )
    if distance > 1000 and if_swapped < min(distance / 10, MAX_DATUM_DISTANCE):
        raise InvalidMap(
            f"{where}, so one of them is swapped; the datum has the latitude first, "
            "and GeoJSON the longitude"
        )
    if distance > MAX_DATUM_DISTANCE:
        raise InvalidMap(
            f"{where}; the limit is {MAX_DATUM_DISTANCE / 1000:g} km: check the datum and its signs"
        )


def _grid_around(corners: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """The origin and the shape of a grid that holds the corners."""
    first = np.floor(corners.min(axis=0) / RESOLUTION) - BORDER_CELLS
    width, height = np.ceil(corners.max(axis=0) / RESOLUTION) + BORDER_CELLS - first
    if not (width * height <= MAX_CELLS and max(width, height) <= MAX_SIDE):
        across, up = np.ptp(corners, axis=0)
        raise InvalidMap(
            f"the field spans {across:,.0f} x {up:,.0f} m; the limit is "
            f"{MAX_CELLS * RESOLUTION**2:,.0f} m² and {MAX_SIDE * RESOLUTION:,.0f} m a side: "
            "give each part a file of its own"
        )
    return (first * RESOLUTION).round(2), (int(height), int(width))


def _field(shapes: list[tuple[str, Polygon]]) -> BaseGeometry:
    """The union of the polygons. A hole stays a hole, but for any island that is drawn in it."""
    holes = []
    for label, polygon in shapes:
        for inner_label, inner in _inside(polygon, shapes):
            if inner.area < NESTED_SHARE * polygon.area:
                raise InvalidMap(
                    f"{inner_label} lies inside {label}; to keep the robot off it, make it a "
                    "hole (Add Ring in QGIS), and otherwise delete it"
                )
        for hole in map(Polygon, polygon.interiors):
            holes.append(hole.difference(unary_union([each for _, each in _inside(hole, shapes)])))
    widened = [polygon.buffer(SEAM / 2, join_style=JOIN_STYLE.mitre) for _, polygon in shapes]
    joined = unary_union(widened).buffer(-SEAM / 2, join_style=JOIN_STYLE.mitre)
    return joined.difference(unary_union(holes))


def _inside(outer: Polygon, shapes: list[tuple[str, Polygon]]) -> list[tuple[str, Polygon]]:
    prepared = prep(outer)
    return [
        (label, each)
        for label, each in shapes
        if prepared.intersects(each) and outer.intersection(each).area >= NESTED_SHARE * each.area
    ]


def _cells_inside(field: BaseGeometry, origin: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The border cuts the cells that it misses into regions, each wholly inside or outside."""
    is_on_border = np.zeros(shape, dtype=bool)
    for polygon in getattr(field, "geoms", [field]):
        for ring in (polygon.exterior, *polygon.interiors):
            corners = (np.reshape(ring.coords, (-1, 2)) - origin) / RESOLUTION
            for start, end in itertools.pairwise(corners):
                columns, rows = _cells_crossed(start, end).T
                is_on_border[rows, columns] = True

    regions, count = ndimage.label(~is_on_border)
    is_inside, prepared = np.zeros(count + 1, dtype=bool), prep(field)
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), start=1):
        column = columns.start + np.argmax(regions[rows.start, columns] == number)
        centre = origin + (np.array([column, rows.start]) + 0.5) * RESOLUTION
        is_inside[number] = prepared.contains(Point(centre))
    return is_inside[regions]


def _cells_crossed(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The column and row of each cell on a line. Here cells have their corners on whole numbers."""
    shares = [np.array([0.0, 1.0])]
    for first, last in zip(start, end, strict=True):
        grid_lines = np.arange(math.floor(min(first, last)) + 1, max(first, last))
        shares.append((grid_lines - first) / (last - first))
    crossings = np.unique(np.concatenate(shares))
    middles = (crossings[:-1] + crossings[1:]) / 2
    return np.floor(start + middles[:, None] * (end - start)).astype(int)
