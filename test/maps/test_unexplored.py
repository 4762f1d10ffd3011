"""Unexplored space and walls never become floor, whatever was done to the map's files."""

import io

import numpy as np
import pytest
from PIL import Image

from bfsdfs_planner import InvalidMap, load_map

HOUSE = load_map("house").cells


def painted(unknown=205, floor=254, wall=0):
    greys = np.select([HOUSE == 0, HOUSE == 100], [floor, wall], unknown)
    return greys[::-1].astype(np.uint8)


def read(folder, greys, name="m.png", mode="trinary", negate=0, free=0.25, **saving):
    Image.fromarray(greys).save(folder / name, **saving)
    (folder / "m.yaml").write_text(
        f"image: {name}\nmode: {mode}\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: {negate}\n"
        f"occupied_thresh: 0.65\nfree_thresh: {free}\n"
    )
    return load_map(folder / "m.yaml").cells


@pytest.mark.parametrize("free", [0.196, 0.25, 0.4])
@pytest.mark.parametrize("grey", [192, 200, 204, 205, 206, 211, 225])
def test_a_shifted_grey_is_still_unknown(tmp_path, grey, free):
    assert (read(tmp_path, painted(grey), free=free) == HOUSE).all()
    assert (read(tmp_path, 255 - painted(grey), negate=1, free=free) == HOUSE).all()


def test_a_patch_painted_in_nearly_the_same_grey(tmp_path):
    greys = painted()
    greys[:2, :2], greys[-1, -1] = 207, 203
    assert (read(tmp_path, greys) == HOUSE).all()


def test_a_rotated_image_keeps_its_unexplored_space(tmp_path):
    turned = Image.fromarray(painted(204)).rotate(7, Image.BILINEAR, expand=True, fillcolor=204)
    greys = np.asarray(turned)
    cells = read(tmp_path, greys)[::-1]
    assert (cells[greys == 204] == -1).all() and (cells[greys == 254] == 0).all()


def test_a_drawing_whose_only_floor_is_grey(tmp_path):
    assert (read(tmp_path, painted(unknown=0, floor=215)) == 0).sum() == (HOUSE == 0).sum()


def test_a_trinary_image_under_another_mode(tmp_path):
    assert (read(tmp_path, painted(), mode="scale", free=0.196) == HOUSE).all()
    with pytest.raises(InvalidMap, match="set mode to trinary"):
        read(tmp_path, painted(), mode="raw")


def test_negate_the_wrong_way_round(tmp_path):
    with pytest.raises(InvalidMap, match="set negate to 0"):
        read(tmp_path, painted(), negate=1)
    with pytest.raises(InvalidMap, match="set negate to 1"):
        read(tmp_path, 255 - painted())


@pytest.mark.parametrize("quality", [30, 75, 95])
def test_jpeg_is_refused_even_after_conversion(tmp_path, quality):
    with pytest.raises(InvalidMap, match="JPEG"):
        read(tmp_path, painted(), "m.jpg", quality=quality)
    file = io.BytesIO()
    Image.fromarray(np.pad(painted(), 21, constant_values=205)).save(file, "JPEG", quality=quality)
    with pytest.raises(InvalidMap, match="JPEG"):
        read(tmp_path, np.asarray(Image.open(file))[3:, 5:])


def test_a_black_and_white_jpeg_is_read(tmp_path):
    cells = read(tmp_path, painted(unknown=0), "m.jpg", quality=75)
    assert (cells[HOUSE != 0] == 100).all()
    assert (cells[HOUSE == 0] == 0).mean() > 0.999
