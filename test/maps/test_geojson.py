"""GeoJSON fields, as geojson.io and QGIS save them."""

import json

import numpy as np
import pytest
from shapely.geometry import Polygon, box
from shapely.prepared import prep

from bfsdfs_planner import InvalidMap, load_map
from bfsdfs_planner.maps.datum import Datum

DATUM = (52.0, 5.0)
DEGREES_A_METRE = (1 / 68_670, 1 / 111_255)


def ring(*corners):
    """Closed, and in degrees, from corners that are roughly in metres."""
    return (np.multiply([*corners, corners[0]], DEGREES_A_METRE) + DATUM[::-1]).tolist()


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(*geometries, **more):
    return {"type": "FeatureCollection", "features": list(map(feature, geometries)), **more}


def crs(name):
    return {"type": "name", "properties": {"name": name}}


EDGE = ring((0, 0), (6, 0.4), (5.5, 4), (3, 2.9), (-0.3, 4.2))
POND = ring((1, 1), (2, 1.1), (1.6, 2))
LAWN = polygon(EDGE, POND)
MARKER = {"type": "Point", "coordinates": EDGE[0]}
LINE = {"type": "LineString", "coordinates": EDGE[:3]}


@pytest.fixture
def load(tmp_path):
    def load(content, datum=DATUM):
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        (tmp_path / "lawn.geojson").write_text(text, encoding="utf-8-sig")
        return load_map(tmp_path / "lawn.geojson", datum)

    return load


@pytest.mark.parametrize(
    ("datum", "position", "metres"),
    [
        # From PROJ: UTM in the datum's zone, turned by the meridian convergence at the datum.
        ((55.944904, -3.186693), (-3.184693, 55.946104), (124.9094, 133.5576)),
        ((-33.86, 151.21), (151.212, -33.8588), (185.0632, 133.0937)),
        ((1.3, -78.01), (-78.008, 1.3012), (222.7982, 132.819)),
        ((60.39, 5.32), (5.322, 60.3912), (110.2913, 133.7182)),
        ((78.22, 11.9), (11.902, 78.2212), (45.5792, 133.9317)),
        ((-16.8, 179.9995), (-179.9985, -16.7988), (213.382, 132.9144)),
    ],
)
def test_places_are_where_navsat_transform_puts_them(datum, position, metres):
    assert Datum(*datum).to_metres(np.array([position]))[0] == pytest.approx(metres, abs=1e-3)


def test_just_the_cells_that_lie_wholly_on_the_lawn_are_free(load):
    grid_map = load(LAWN)
    edge, pond = (Datum(*DATUM).to_metres(np.array(each)) for each in (EDGE, POND))
    lawn = prep(Polygon(edge, [pond]))
    centres = grid_map.frame.to_metres(np.argwhere(np.ones_like(grid_map.cells))[:, ::-1])
    is_inside = [lawn.contains(box(*(each - 0.025), *(each + 0.025))) for each in centres]
    assert np.array_equal(grid_map.cells.ravel(), np.where(is_inside, 0, -1))


@pytest.mark.parametrize(
    "content",
    [
        feature(LAWN, name="lawn"),
        collection(MARKER, None, LAWN, LINE),
        collection(LAWN, LAWN),
        collection(
            {"type": "MultiPolygon", "coordinates": [[EDGE, POND]]},
            crs=crs("urn:ogc:def:crs:OGC:1.3:CRS84"),
        ),
        {"type": "GeometryCollection", "geometries": [LAWN, MARKER], "crs": crs("EPSG:4326")},
        polygon(EDGE[::-1], POND[:-1]),
        polygon([[*corner, 12.5] for corner in EDGE], POND),
    ],
)
def test_every_way_to_save_a_lawn_gives_the_same_map(content, load):
    assert load(content) == load(LAWN)


def test_polygons_that_touch_are_one_field_and_an_island_in_a_hole_is_floor(load):
    beside = polygon(ring((3, 0.198), (4.5, 0.298), (4.5, -1), (3, -1)))  # 2 mm from the edge
    island = polygon(ring((1.4, 1.2), (1.7, 1.2), (1.6, 1.6)))
    grid_map = load(collection(LAWN, beside, island))
    assert {grid_map.value_at((4, y)) for y in np.arange(-0.8, 1, 0.02)} == {0}
    assert grid_map.value_at((1.57, 1.33)) == 0 and grid_map.value_at((1.25, 1.15)) == -1


@pytest.mark.parametrize(
    ("content", "datum", "cause"),
    [
        (LAWN, None, "needs a datum.* --datum 52.0000000 5.0000000"),
        (LAWN, DATUM[::-1], "one of them is swapped"),
        (polygon([corner[::-1] for corner in EDGE]), DATUM, "one of them is swapped"),
        (polygon([[-33, 151], [-33, 152], [-34, 151]]), (-33, 151), "coordinates are swapped"),
        (LAWN, (52, -5), "km from the datum"),
        (LAWN, (151, -33), "give the latitude first"),
        (LAWN, (52, 5, 1.57), "heading must be 0"),
        (collection(LAWN, crs=crs("urn:ogc:def:crs:EPSG::28992")), DATUM, "28992; export it in"),
        (polygon([[6e5, 5e6], [6e5, 5.1e6], [7e5, 5e6]]), DATUM, "so it is projected"),
        (collection(polygon(EDGE), polygon(POND)), DATUM, "feature 2 lies inside feature 1"),
        (collection(LAWN, {"type": "LineString", "coordinates": POND}), DATUM, "closed line"),
        (collection(MARKER, LINE), DATUM, "holds no polygon"),
        (
            feature(polygon(ring((0, 0), (4, 4), (4, 0), (0, 4))), name="bow"),
            DATUM,
            r"feature 'bow' is no valid polygon \(self-intersection at \[5.0000",
        ),
        (polygon(ring((0, 0), (900, 0), (900, 900))), DATUM, "the limit is 250,000 m²"),
        (polygon(ring((0, 0), (9, 0), (9, 0.001))), DATUM, "too thin"),
        (polygon(*EDGE), DATUM, "malformed"),
        (json.dumps(LAWN)[:-3], DATUM, "not valid JSON at line 1"),
        ("[]", DATUM, "not GeoJSON"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(content, datum, cause, load):
    with pytest.raises(InvalidMap, match=cause):
        load(content, datum)


def test_a_datum_is_not_ignored_for_another_kind_of_map():
    with pytest.raises(InvalidMap, match="a datum is only for"):
        load_map("house", DATUM)
