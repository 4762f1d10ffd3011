"""The rooms file: reading it as people type it, and bringing it up to date without harm."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import ndimage
from shapely.geometry import Point, Polygon

from bfsdfs_planner import (
    FloorPlan,
    GridMap,
    InvalidInput,
    InvalidRooms,
    Room,
    edit_floor_plan,
    find_rooms,
    load_floor_plan,
    load_map,
    load_rooms,
    save_map,
)
from bfsdfs_planner.cli import main
from bfsdfs_planner.model.geometry import placed
from bfsdfs_planner.rooms.editing import rewritten
from bfsdfs_planner.rooms.file import parse_rooms_file
from bfsdfs_planner.rooms.updating import name_zone

CORNERS = "[[0, 0], [2.5, 0], [2.5, 1]]"
DEN = Room.of("den", [[(0, 0), (2.5, 0), (2.5, 1)]])
CLEAN = f"format_version: 1\nrooms:\n  - name: den\n    polygon: {CORNERS}\n"
TYPED = [
    CLEAN,
    CLEAN.rstrip(),
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("    ", "\t\t").replace("  ", "\t"),
    CLEAN.replace("name", "Name").replace("2.5", "25e-1") + "    colour: red\n# the end\n",
    CLEAN.replace("1]]", "1], [0, 0]]") + "    sweep_angle: auto\n",
    CLEAN.replace(CORNERS, "[(0, 0), (2.5, 0), (2.5, 1)]"),
    CLEAN.replace(CORNERS, f'"{CORNERS}"'),
    CLEAN.replace(CORNERS, "[0, 0, 2.5, 0, 2.5, 1]"),
    CLEAN.replace(CORNERS, "\n    - 0, 0\n    - 2.5 0\n    - 2.5, 1"),
    CLEAN.replace(CORNERS, "[{x: 0, y: 0, z: 0}, {x: 2.5, y: 0}, {x: 2.5, y: 1}]"),
    f"rooms:\n  den: {CORNERS}\n",
    f"rooms:\n- den:\n    polygon: {CORNERS}\n",
    f"- name: den\n  polygons: [{CORNERS}]\n",
    f'{{"rooms": [{{"name": "den", "polygon": {CORNERS}}}]}}',
    yaml.safe_dump(yaml.safe_load(CLEAN)),
]


@pytest.mark.parametrize("text", TYPED)
def test_a_file_is_read_and_added_to_however_it_is_typed(text, tmp_path):
    (tmp_path / "rooms.yaml").write_bytes(text.encode("utf-8-sig"))
    assert load_rooms(tmp_path / "rooms.yaml") == (DEN,)
    more = [Room(name, DEN.polygons) for name in ("no", "Küche: $1 #2", "010")]
    file = rewritten(parse_rooms_file(text), FloorPlan((DEN, *more)), as_found=True)
    assert file.floor_plan.rooms == (DEN, *more)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("[2.5, 0]", "[2,5, 0]"), "room 'den': corner 2 has 3 numbers"),
        (CLEAN.replace("2.5, 1", "2.5, .nan"), "room 'den': corner 3 holds '.nan'"),
        (CLEAN.replace(", [2.5, 1]", ""), "room 'den': its polygon is empty"),
        (CLEAN.replace("]]", "], [4, 1], [4, -1], [0, 1]]"), "room 'den': its polygon crosses"),
        (CLEAN.replace("polygon", "polgon"), "room 'den': `polgon` is no key; write `polygon`"),
        (CLEAN + "    sweep_angle: 90\n", "room 'den': .* write 1.5708"),
        (CLEAN.replace("name: den", "name:"), "room 1, at line 3: it has no name"),
        (CLEAN + f"  - name: Den\n    polygon: {CORNERS}\n", "'Den' is listed twice"),
        (CLEAN + f"    name: hall\n    polygon: {CORNERS}\n", "`name` is given again at line 5"),
        (CLEAN.replace("]]", "]"), "not valid YAML at line 4, in or after the entry 'den'"),
        (CLEAN.replace("version: 1", "version: 3"), "format_version is 3"),
        (CLEAN.replace("den", r'"\ud800x"'), r"room 1, at line 3: the name .* holds U\+D800"),
        (CLEAN.replace("den", r'"a\x01b"'), r"room 1, at line 3: the name .* holds U\+0001"),
        (CLEAN.replace("den", r'"a\nb"'), r"holds U\+000A"),
        (CLEAN.replace("den", "a\x01b"), r"line 3 holds U\+0001"),
        (rf'rooms: {{"a\uffff": {CORNERS}}}', r"holds U\+FFFF"),
        ("rooms: &all [*all]", "holds itself"),
        ("image: map.pgm", "no rooms file"),
        ("", "no rooms file"),
    ],
)
def test_a_broken_file_gives_the_room_and_the_cause(text, cause):
    with pytest.raises(InvalidRooms, match=cause):
        parse_rooms_file(text)


def test_a_room_made_in_python_needs_a_printable_name_too():
    with pytest.raises(InvalidRooms, match=r"U\+001B"):
        Room("\x1b[2J", DEN.polygons)


@pytest.mark.parametrize("name", ["\N{BATHTUB} bath", "台所", "a\N{ZERO WIDTH JOINER}b", "<&>"])
def test_names_as_json_escapes_them(name):
    text = json.dumps({"rooms": [{"name": name, "polygon": DEN.polygons[0]}]})
    assert parse_rooms_file(text).floor_plan.rooms == (Room(name, DEN.polygons),)


def aliased(polygon, rooms):
    """A file in which so many rooms all have the one polygon."""
    others = "".join(f"  room {number}: *shape\n" for number in range(1, rooms))
    return f"rooms:\n  room 0: &shape {polygon}\n{others}"


@pytest.mark.parametrize("form", ["{}", '"{}"', "{{polygon: {}}}"])
def test_aliases_cannot_get_round_the_limit(form):
    angles = np.linspace(0, 2 * np.pi, 999, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).round(4).tolist()
    assert len(parse_rooms_file(aliased(form.format(circle), 2)).floor_plan.rooms) == 2
    with pytest.raises(InvalidRooms, match="aliases written out, it is larger than the limit"):
        parse_rooms_file(aliased(form.format(circle), 2000))


HOUSE = load_map("house").cells[6:-6, 6:-6]
PLACES = {"kitchen": (9.5, 2.8), "bedroom": (3, 7.5), "living": (4, 2.5)}


def run_on(cells, tmp_path, origin=(0, 0, 0)):
    save_map(GridMap(cells, 0.05, origin), tmp_path / "map.yaml")
    return main(["rooms", str(tmp_path / "map.yaml"), "--output", str(tmp_path / "rooms.yaml")])


def name_at(file, point):
    (name,) = (
        room.name for room in load_rooms(file) if Polygon(room.polygons[0]).contains(Point(point))
    )
    return name


def named_by_hand(cells, tmp_path):
    assert run_on(cells, tmp_path) == 0
    file = tmp_path / "rooms.yaml"
    text = file.read_text()
    for name, place in PLACES.items():
        text = text.replace(f"{name_at(file, place)}\n", f"{name}  # mine\n")
    file.write_text(text)
    return file, text


def test_edits_are_never_overwritten(tmp_path):
    file, text = named_by_hand(HOUSE, tmp_path)
    text += "  - name: rug\n    polygon: [[3, 1], [5, 1], [5, 3], [3, 3]]\n"
    file.write_text(text)
    assert run_on(HOUSE, tmp_path) == 0
    assert file.read_text() == text
    assert run_on(load_map("room").cells, tmp_path, (40, 0, 0)) == 2, "another building"
    assert file.read_text() == text


def test_names_survive_a_map_that_has_grown(tmp_path):
    young = HOUSE.copy()
    young[116:, 90:] = young[:40, 120:] = -1  # no bathroom, no study and half a kitchen
    file, text = named_by_hand(young, tmp_path)
    assert run_on(HOUSE, tmp_path) == 0
    assert (tmp_path / "rooms.yaml.bak").read_text() == text
    assert len(load_rooms(file)) == 6 and file.read_text().count("# mine") == 3
    assert name_at(file, (9.5, 0.5)) == "kitchen"
    assert {name_at(file, place) for place in ((5.5, 7), (8, 7))} == {"room_5", "room_6"}


def test_names_survive_a_map_that_was_made_again_from_another_start(tmp_path):
    file, _ = named_by_hand(HOUSE, tmp_path)
    turned = ndimage.rotate(HOUSE, -115, order=0, cval=-1)
    assert run_on(turned, tmp_path, (-7, 3, 0)) == 0
    centre = (*(np.array(turned.shape[::-1]) * 0.025 + (-7, 3)), np.radians(115))
    assert len(load_rooms(file)) == 6 and file.read_text().count("# mine") == 3
    for name, place in PLACES.items():
        assert name_at(file, placed(centre, np.subtract(place, (5.5, 4.5)))) == name


def test_a_zone_round_a_found_room_names_it_and_a_smaller_one_is_added(tmp_path):
    grid_map, file = GridMap(HOUSE), tmp_path / "rooms.yaml"
    found = find_rooms(grid_map)
    name_zone(file, "study", [(6.9, 5.6), (11, 5.6), (11, 9), (6.9, 9)], grid_map, found)
    assert len(load_rooms(file)) == 6 and name_at(file, (8, 7)) == "study"
    name_zone(file, "rug", [(3, 1), (5, 1), (5, 3)], grid_map, found)
    assert load_rooms(file)[-1] == Room.of("rug", [[(3, 1), (5, 1), (5, 3)]])
    with pytest.raises(InvalidRooms, match="little floor of its own"):
        name_zone(file, "all", [(0, 0), (11, 0), (11, 9), (0, 9)], grid_map, found)


SQUARE = [[4, 0], [5, 0], [5, 1], [4, 1]]
FENCE = [[0, 0], [11, 0], [11, 9], [0, 9]]
SITE_TEXT = f"""\
no_go:  # mind the step
  - {{name: stairs, polygon: {SQUARE}}}
fence: {FENCE}
dock: [1.5, 0.8, 3.14]
places:
  - {{name: boiler, at: [8, 7.8, 1.57], wait: 5}}
"""
FORMAT_2 = "format_version: 2\n" + SITE_TEXT
SITE = (
    FloorPlan()
    .with_no_go(SQUARE, "stairs")
    .with_fence(FENCE)
    .with_dock((1.5, 0.8, 3.14))
    .with_place((8, 7.8, 1.57), "boiler", wait=5)
)
SITES = [
    FORMAT_2,
    SITE_TEXT.rstrip(),
    FORMAT_2.replace("version: 2", "version: 1"),
    FORMAT_2.replace("\n", "\r\n") + "owner: the caretaker",
    FORMAT_2.replace("no_go", "No-Go").replace("[1.5, 0.8, 3.14]", "{x: 1.5, y: 0.8, yaw: 3.14}"),
    FORMAT_2.replace("[1.5, 0.8, 3.14]", "(1.5, 0.8, 3.14)") + "rooms: []\n",
    FORMAT_2.replace(f"- {{name: stairs, polygon: {SQUARE}}}", f"stairs: {SQUARE}") + "rooms:\n",
    json.dumps(yaml.safe_load(FORMAT_2), indent=2),
    yaml.safe_dump(yaml.safe_load(FORMAT_2)),
]


def test_a_file_of_format_1_opens_and_is_left_as_it_is(tmp_path):
    sample = Path(__file__).parents[1] / "data" / "rooms_format_1.yaml"
    listed = yaml.safe_load(sample.read_text())["rooms"]
    rooms = [Room.of(room["name"], [room["polygon"]]) for room in listed]
    assert len(rooms) == 7 and load_floor_plan(sample) == FloorPlan(rooms)
    (tmp_path / "rooms.yaml").write_text(sample.read_text())
    assert run_on(HOUSE, tmp_path) == 0
    assert (tmp_path / "rooms.yaml").read_text() == sample.read_text()


@pytest.mark.parametrize("text", SITES)
def test_every_part_can_be_added_changed_and_removed(text, tmp_path):
    file = tmp_path / "rooms.yaml"
    file.write_bytes(text.encode())
    wanted = load_floor_plan(file)
    assert wanted == SITE == FloorPlan.from_dict(json.loads(json.dumps(SITE.as_dict())))
    for change in (
        lambda plan: plan.with_rooms([DEN]).with_no_go(DEN.polygons[0]).with_place((1, 2), "no"),
        lambda plan: plan.moved((1, 2, 0.5)),
        lambda plan: plan.with_rooms([Room("den", DEN.polygons, 0.0)]),
        lambda plan: plan.without_no_go("Stairs").without_place("boiler").with_dock(None),
        lambda plan: plan.without_no_go("no_go_2").without_place("no").with_fence(None),
        lambda plan: SITE,
    ):
        wanted = change(wanted)
        assert edit_floor_plan(file, change) == load_floor_plan(file) == wanted
        assert ("# mind the step" in file.read_text()) == ("# mind the step" in text)


@pytest.mark.parametrize("text", [*TYPED, ""])
def test_a_file_that_gains_a_no_go_area_says_that_it_is_of_format_2(text, tmp_path):
    file = tmp_path / "rooms.yaml"
    file.write_bytes(text.encode())
    edit_floor_plan(file, lambda plan: SITE.with_rooms(plan.rooms))
    assert load_floor_plan(file) == SITE.with_rooms([DEN] if text else [])
    assert yaml.safe_load(file.read_text())["format_version"] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (FORMAT_2.replace("no_go", word), "is no key; write `no_go`")
            for word in ("nogo", "no_go_zones", "keepout", "no_goo")
        ),
        (FORMAT_2.replace("no_go", "avoid"), "`avoid` is no key; the keys here are"),
        (CLEAN + f"avoid: [{SQUARE}]", "`avoid` is no key"),
        (CLEAN + f"    no_go: [{SQUARE}]", "room 'den': `no_go` is indented"),
        (f"format_version: 2\nrooms:\n  den: {CORNERS}\n  fence: {FENCE}", "`fence` is indented"),
        (FORMAT_2.replace("fence", "fense"), "write `fence`"),
        (FORMAT_2 + "no-go: []", "`no_go` is given again at line 8"),
        (FORMAT_2 + "---\nno_go: []", "not valid YAML"),
        (FORMAT_2.replace("polygon", "corners"), "no-go area 'stairs': `corners` is no key"),
        (FORMAT_2.replace("- {name: stairs", "{name: stairs"), "`no_go` must be a list"),
        (FORMAT_2.replace("[5, 0], [5, 1]", "[5, 1], [5, 0]"), "'stairs': its polygon crosses"),
        (FORMAT_2.replace("[5, 0]", "[5.1, 0], [5, -0.1]"), "'stairs': its polygon crosses"),
        (FORMAT_2.replace(", [11, 9], [0, 9]", ""), "the fence, at line 4: its polygon is empty"),
        (FORMAT_2.replace("1.5, 0.8", "1,5, 0,8"), "the dock, at line 5: its position has 5"),
        (FORMAT_2.replace("3.14", "180"), "the dock, .* for 180 degrees, write 3.1416"),
        (FORMAT_2.replace("wait: 5", "wait: -5"), "place 'boiler': wait is -5"),
        (FORMAT_2.replace("wait", "wiat"), "place 'boiler': `wiat` is no key; write `wait`"),
        (FORMAT_2 + "  - {name: Boiler, at: [1, 1]}", "place 'Boiler' is listed twice"),
    ],
)
def test_no_part_of_a_broken_file_is_lost_in_silence(text, cause, tmp_path):
    file = tmp_path / "rooms.yaml"
    file.write_text(text)
    with pytest.raises(InvalidRooms, match=cause):
        edit_floor_plan(file, lambda plan: plan.with_dock((0, 0)))
    assert file.read_text() == text


def test_an_unknown_name_is_refused_with_the_known_ones():
    assert SITE.places_named([]) == SITE.places_named(["Boiler"]) == SITE.places
    with pytest.raises(InvalidInput, match="no place is called 'attic'; the places are boiler"):
        SITE.places_named(["attic"])


def test_finding_and_naming_rooms_keep_the_rest_of_the_file(tmp_path):
    file = tmp_path / "rooms.yaml"
    for rewrite in (
        lambda: name_zone(file, "rug", [(3, 1), (5, 1), (5, 3)], GridMap(HOUSE)),
        lambda: run_on(HOUSE, tmp_path),
    ):
        file.write_text(FORMAT_2)
        rewrite()
        assert file.read_text().startswith(FORMAT_2) and len(load_rooms(file)) >= 6


def test_no_go_areas_and_places_move_with_the_rooms_to_a_new_map(tmp_path):
    file, text = named_by_hand(HOUSE, tmp_path)
    file.write_text(text + SITE_TEXT)
    assert run_on(HOUSE, tmp_path, (20, -3, np.pi / 2)) == 0
    moved = load_floor_plan(file)
    assert np.allclose(moved.no_go[0].polygon, [(20 - y, x - 3) for x, y in SQUARE], atol=0.05)
    assert np.allclose(moved.fence, [(20 - y, x - 3) for x, y in FENCE], atol=0.05)
    assert np.allclose(moved.dock, (19.2, -1.5, 3.14 - 1.5 * np.pi), atol=0.05)
    assert np.allclose(moved.places[0].at[:2], (12.2, 5), atol=0.05)


def test_format_1_may_hold_any_remarks():
    remarks = f"place: my flat\ntags: [a, b]\nshapes: [&den {CORNERS}]\n"
    assert parse_rooms_file(remarks + CLEAN.replace(CORNERS, "*den")).floor_plan.rooms == (DEN,)
