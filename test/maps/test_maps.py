"""Map files, as people save them and as they break."""

import random

import numpy as np
import PIL
import pytest
from checks import SHARED, needs_shared
from PIL import Image

from bfsdfs_planner import GridMap, InvalidMap, Planner, load_map, load_scene, save_map

YAML = """image: m.pgm
resolution: 0.05
origin: [1, 2, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
"""
GREYS = np.array([[254, 205, 0], [0, 128, 255]], dtype=np.uint8)
CELLS = [[100, -1, 0], [0, -1, 100]]


def write(folder, text=YAML, image=None, name="m.pgm", **options):
    (image or Image.fromarray(GREYS)).save(folder / name, **options)
    (folder / "m.yaml").write_bytes(text.replace("m.pgm", name).encode())
    return folder / "m.yaml"


def test_grey_205_is_unknown_whatever_free_thresh_says(tmp_path):
    assert load_map(write(tmp_path)) == GridMap(CELLS, 0.05, (1, 2, 0))


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "m.png"),
        ("RGB", "m.png"),
        ("RGBA", "m.png"),
        ("LA", "m.png"),
        ("P", "m.png"),
        ("L", "m.bmp"),
        ("RGB", "m.bmp"),
        ("P", "m.bmp"),
        ("RGB", "m.ppm"),
        ("L", "carte é #1.png"),
    ],
)
def test_every_kind_of_image(tmp_path, mode, name):
    text = YAML.replace("m.pgm", "'m.pgm'")
    assert (
        load_map(write(tmp_path, text, Image.fromarray(GREYS).convert(mode), name)).cells.tolist()
        == CELLS
    )


def test_sixteen_bits(tmp_path):
    deep = GREYS.astype(np.uint16) * 257
    assert (
        load_map(write(tmp_path, image=Image.fromarray(deep), name="m.png")).cells.tolist() == CELLS
    )
    file = write(tmp_path)
    (tmp_path / "m.pgm").write_bytes(b"P5\n# mine\n3 2\n65535\n" + deep.astype(">u2").tobytes())
    assert load_map(file).cells.tolist() == CELLS


def test_a_plain_text_pgm_loads_or_says_how_to_save_it(tmp_path):
    file = write(tmp_path)
    (tmp_path / "m.pgm").write_bytes(b"P2\r\n3 2\r\n255\r\n254 205 0\r\n0 128 255\r\n")
    if tuple(map(int, PIL.__version__.split(".")[:2])) >= (9, 2):
        assert load_map(file).cells.tolist() == CELLS
    else:
        with pytest.raises(InvalidMap, match="binary PGM"):
            load_map(file)


def test_alpha_is_no_part_of_brightness(tmp_path):
    pixels = np.array([[[0, 0, 0, 255], [255, 255, 255, 254], [0, 0, 0, 0]]], dtype=np.uint8)
    file = write(tmp_path, YAML.replace("0.65", "0.9"), Image.fromarray(pixels), "m.png")
    assert load_map(file).cells.tolist() == [[100, -1, -1]]
    file = write(
        tmp_path, image=Image.fromarray(GREYS).convert("P"), name="m.png", transparency=254
    )
    assert load_map(file).cells[1, 0] == -1


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (YAML + "mode: Scale\n", [[100, 62, 0], [0, 0, 100]]),
        (YAML + "mode: raw\n", [[0, -1, -1], [-1, -1, 0]]),
        (YAML.replace("negate: 0", "negate: true"), [[0, -1, 100], [100, 100, 0]]),
        (YAML.replace("0.25", "0").replace("0.65", "1"), [[100, -1, 0], [-1, -1, 100]]),
    ],
)
def test_modes_negate_and_thresholds(tmp_path, text, cells):
    assert load_map(write(tmp_path, text)).cells.tolist() == cells


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + YAML.replace("\n", "\r\n"),
        YAML.replace("0.05", "5e-2"),
        YAML.replace("0.05", '"0.05"'),
        YAML.replace(": ", ":\t"),
        YAML.replace(": ", ":\N{NO-BREAK SPACE}"),
        YAML.replace(" [1, 2, 0]", "\n- 1\n- +2.\n- -0.0"),
        f"---\n# mine\n{YAML}\n\nfloor: 2\n",
        YAML.replace("negate: 0", "negate: False"),
        "%YAML:1.0\n---\n" + YAML,
        YAML.replace("image: ", "image: .\\"),
    ],
)
def test_yaml_as_people_save_it(tmp_path, text):
    assert load_map(write(tmp_path, text)) == GridMap(CELLS, 0.05, (1, 2, 0))


@pytest.mark.parametrize(
    "name", ["/old/maps/m.pgm", "~/gone/m.pgm", "C:\\maps\\m.pgm", "maps/m.pgm", "M.PGM"]
)
def test_a_moved_image_is_found_beside_its_yaml(tmp_path, name):
    file = write(tmp_path)
    file.write_text(YAML.replace("m.pgm", name))
    scene = load_scene(file)
    assert (scene.grid_map.cells.tolist(), scene.files[1]) == (CELLS, tmp_path / "m.pgm")


def test_the_named_image_comes_before_one_beside_the_yaml(tmp_path):
    (tmp_path / "copy").mkdir()
    write(tmp_path)
    file = write(tmp_path / "copy", image=Image.new("L", (3, 2)))
    file.write_text(YAML.replace("m.pgm", str(tmp_path / "m.pgm")))
    assert load_map(file).cells.tolist() == CELLS


def test_a_linked_yaml_finds_its_image(tmp_path):
    (tmp_path / "install").mkdir()
    (tmp_path / "install" / "m.yaml").symlink_to(write(tmp_path))
    assert load_map(tmp_path / "install" / "m.yaml").cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (YAML.replace("negate: 0\n", ""), "negate is missing"),
        (YAML.replace("image: ", "image: no"), "does not exist"),
        (YAML.replace("0.05", ".nan"), "resolution holds"),
        (YAML.replace("0.05", "0,05"), "resolution holds"),
        (YAML.replace("0.05", "-1"), "resolution is -1"),
        (YAML.replace(", 0]", "]"), "three numbers"),
        (YAML.replace(", 0]", ", -nan]"), "origin holds '-nan'.* such as 0$"),
        (YAML.replace("0.25", "nan"), "free_thresh holds .* such as 0.196$"),
        (YAML.replace("image: m.pgm", "image: old.png"), "perhaps to m.pgm"),
        (YAML.replace("0.25", "25"), "misread the walls"),
        (YAML + "mode: fancy", "choose from"),
        (YAML + "resolution: 0.1", "resolution is given twice"),
        (YAML + "]", "line 7"),
        ("", "no map description"),
    ],
)
def test_bad_yaml_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidMap, match=cause):
        load_map(write(tmp_path, text))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"P5 3 2 255 ab", "cut off"),
        (b"", "cut off"),
        (b"P5 11000 11000 255 ", "limit"),
        (b"P5 90000 90000 255 ", "limit"),
    ],
)
def test_bad_images_name_the_cause(tmp_path, data, cause):
    file = write(tmp_path)
    (tmp_path / "m.pgm").write_bytes(data)
    with pytest.raises(InvalidMap, match=cause):
        load_map(file)


@pytest.mark.parametrize(
    "text",
    [
        "S.#\n#.G",
        "\ufeffS.#  \r\n\r\n#.G\r\n\r\n",
        "S 0 1\n1 0 G\n",
        "  s.#\n  #.g",
        "S,0,1\n1,0,G\n,,\n",
        '"S","0","1"\n"1","0","G"',
        "S 0.0 1.000e+00\n1.0 0.000e+00 G",
        "S\t.\t#\r#\t.\tG",
    ],
)
def test_text_grids_as_people_type_them(tmp_path, text):
    (tmp_path / "g.txt").write_bytes(text.encode())
    scene = load_scene(tmp_path / "g.txt")
    assert scene.grid_map == GridMap([[100, 0, 0], [0, 0, 100]], 1)
    assert (scene.start, scene.goal, scene.target) == ((0.5, 1.5), (2.5, 0.5), None)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("g.txt", b"...\n\n..", "line 3 has 2 cells"),
        ("g.txt", b"..x", "line 1 has 'X'"),
        ("g.txt", b"S.S", "more than one S"),
        ("g.txt", b"## #\n## #", "gap"),
        ("g.txt", b"#  #\n#  #", "gap"),
        ("g.txt", b"0,,1\n0,,1", "gap"),
        ("g.txt", b"0,1\n0,NaN", "line 2 .* 'NAN'"),
        ("g.txt", b"\n", "empty"),
        ("g.txt", "..".encode("utf-16"), "UTF-8"),
        ("g.map", b"type octile\nheight 2\nwidth 2\nmap\n..\n", "cut off"),
        ("g.map", b"..", "begins with"),
        ("g.pgm", b"P5", "YAML"),
    ],
)
def test_bad_grids_name_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InvalidMap, match=cause):
        load_map(tmp_path / name)


def test_moving_ai_rows_count_from_the_top(tmp_path):
    (tmp_path / "g.map").write_bytes(b"type octile\r\nheight 2\r\nwidth 2\r\nmap\r\n.@\r\nT.\r\n")
    assert load_map(tmp_path / "g.map").cells.tolist() == [[100, 0], [0, 100]]


@pytest.mark.parametrize("cells", [CELLS, [[-1, 0, 37, 100]]])
def test_a_saved_map_loads_unchanged(tmp_path, cells):
    grid_map = GridMap(cells, 0.0125, (-123.456, 1e-5, 0.7))
    save_map(grid_map, tmp_path / "a: #1 é.yaml")
    assert load_map(tmp_path / "a: #1 é.yaml") == grid_map


@pytest.mark.parametrize("name", ["house", "room", "maze", "maze:7"])
def test_bundled_maps_can_be_crossed(name):
    scene = load_scene(name)
    assert Planner(scene.grid_map).plan(scene.start, scene.goal).length > 2


def test_a_maze_depends_on_its_seed_alone():
    assert load_map("maze:1") == load_map("maze:1") != load_map("maze:2")


@needs_shared
def test_every_real_map_loads():
    files = sorted((SHARED / "maps").glob("*/*.yaml"))
    assert len(files) >= 18
    assert all(len(np.unique(load_map(file).cells)) > 1 for file in files)


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.randint(0, 3)] = chance.choice(
            [b"", chance.randbytes(1), *(b"[ ] : - & * ! \0 9e99 \n".split(b" "))]
        )
    return bytes(data)


@pytest.mark.parametrize("name", ["m.yaml", "m.pgm", "m.png", "m.bmp", "g.txt", "g.map"])
def test_fuzzed_files_load_or_are_refused(tmp_path, name, fuzz_rounds):
    entry = write(tmp_path, name=name if name[-3:] in ("png", "bmp") else "m.pgm")
    (tmp_path / "g.txt").write_text("S.#\n#.G\n")
    (tmp_path / "g.map").write_text("type octile\nheight 2\nwidth 2\nmap\n.@\nT.\n")
    clean, chance, refused = (tmp_path / name).read_bytes(), random.Random(name), 0
    for _ in range(fuzz_rounds):
        (tmp_path / name).write_bytes(damaged(clean, chance))
        try:
            assert load_map(entry if name[0] == "m" else tmp_path / name).cells.max() <= 100
        except InvalidMap:
            refused += 1
    assert 0 < refused < fuzz_rounds
