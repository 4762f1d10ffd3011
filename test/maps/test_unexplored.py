"""Unexplored space and walls never become floor, whatever was done to the map's files."""

import io

import numpy as np
import pytest
from checks import SHARED, needs_shared
from PIL import Image
from scipy import ndimage

from bfsdfs_planner import GridMap, InvalidMap, Planner, load_map, load_scene
from bfsdfs_planner.maps.served import lost_unknown_cells

HOUSE = load_map("house").cells
# A map that is still being made: its floor runs into unexplored space, with no wall between.
ROWS, COLUMNS = np.indices(HOUSE.shape)
HALF_EXPLORED = np.where(np.hypot(ROWS - 40, COLUMNS - 50) < 110, HOUSE, -1)


def painted(unknown=205, floor=254, wall=0, cells=HOUSE):
    greys = np.select([cells == 0, cells == 100], [floor, wall], unknown)
    return greys[::-1].astype(np.uint8)


def read(folder, greys, name="m.png", mode="trinary", negate=0, free=0.25, **saving):
    Image.fromarray(greys).save(folder / name, **saving)
    (folder / "m.yaml").write_text(
        f"image: {name}\nmode: {mode}\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: {negate}\n"
        f"occupied_thresh: 0.65\nfree_thresh: {free}\n"
    )
    return load_map(folder / "m.yaml").cells


@pytest.mark.parametrize("free", [0.196, 0.25, 0.4])
@pytest.mark.parametrize("grey", [192, 200, 204, 205, 206, 211, 225, 230, 239])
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


def test_a_light_grey_is_floor_only_where_it_joins_white_floor(tmp_path):
    greys = np.array([[254, 240, 210, 0, 210, 240, 205, 240]], dtype=np.uint8)
    assert read(tmp_path, greys).tolist() == [[0, 0, 0, 100, -1, -1, -1, -1]]


def test_a_patch_of_flat_grey_on_the_floor_is_unknown(tmp_path):
    greys = np.full((200, 200), 254, dtype=np.uint8)
    greys[50:55, 50:55] = 220
    assert ((read(tmp_path, greys)[::-1] == -1) == (greys == 220)).all()


@pytest.mark.parametrize("cells", [HOUSE, HALF_EXPLORED], ids=["whole", "half"])
@pytest.mark.parametrize("free", [0.196, 0.25])
@pytest.mark.parametrize("grey", [205, 230])
@pytest.mark.parametrize("quality", [30, 50, 75, 95])
def test_a_jpeg_keeps_its_floor_and_gains_none(tmp_path, quality, grey, free, cells):
    found = read(tmp_path, painted(grey, cells=cells), "m.jpg", free=free, quality=quality)
    assert not (found[cells != 0] == 0).any()
    assert (found[cells == 0] == 0).mean() > 0.9


@pytest.mark.parametrize("quality", [30, 50, 75, 95])
def test_a_jpeg_of_a_house_can_be_crossed(tmp_path, quality):
    house = load_scene("house")
    cells = read(tmp_path, painted(), "m.jpg", quality=quality)
    grid_map = GridMap(cells, house.grid_map.resolution, house.grid_map.origin)
    plan = Planner(grid_map).plan(house.start, house.goal)
    assert not Planner(house.grid_map).unsafe_segments(plan.poses).any()


def test_a_jpeg_under_mode_scale_gives_unexplored_space_no_cost(tmp_path):
    cells = read(tmp_path, painted(), "m.jpg", mode="scale", free=0.196, quality=75)
    assert np.isin(cells[HOUSE == -1], (-1, 100)).all()


@pytest.mark.parametrize("free", [0.196, 0.25])
@pytest.mark.parametrize("quality", [50, 75, 95])
def test_a_jpeg_converted_to_png_has_no_floor_outside_its_walls(tmp_path, quality, free):
    file = io.BytesIO()
    Image.fromarray(np.pad(painted(), 21, constant_values=205)).save(file, "JPEG", quality=quality)
    cells = read(tmp_path, np.asarray(Image.open(file))[21:-21, 21:-21], free=free)
    assert not (cells[HOUSE != 0] == 0).any()
    assert (cells[HOUSE == 0] == 0).mean() > 0.99


@pytest.mark.parametrize(("name", "grey"), [("m.jpg", 205), ("m.png", 230)])
def test_a_served_map_gets_back_what_the_rule_calls_unknown(tmp_path, name, grey):
    ours = read(tmp_path, painted(grey), name, free=0.196)
    greys = np.asarray(Image.open(tmp_path / name))[::-1]
    served = np.select([greys > 205, greys < 90], [0, 100], -1)  # map_server's thresholds alone
    assert (served[HOUSE == -1] == 0).any()
    lost = lost_unknown_cells(GridMap(served, 0.05), [str(tmp_path / "m.yaml")])
    assert (np.where(lost, -1, served) == ours).all()


@needs_shared
@pytest.mark.parametrize("name", ["willow", "aws_small_warehouse", "mit_stata_basement"])
def test_real_maps_keep_the_grey_floor_that_a_robot_can_reach(name):
    (file,) = (SHARED / "maps" / name).glob("*.yaml")
    scene = load_scene(file)
    greys = np.asarray(Image.open(scene.files[1]).convert("L"))[::-1]
    regions, _ = ndimage.label(greys > 205)
    is_in_largest = regions == np.bincount(regions[regions > 0]).argmax()
    assert (greys[is_in_largest] < 230).any()
    assert (scene.grid_map.cells[is_in_largest] == 0).all()


def test_a_black_and_white_jpeg_is_read(tmp_path):
    cells = read(tmp_path, painted(unknown=0), "m.jpg", quality=75)
    assert (cells[HOUSE != 0] == 100).all()
    assert (cells[HOUSE == 0] == 0).mean() > 0.999
