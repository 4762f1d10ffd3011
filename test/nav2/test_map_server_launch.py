"""Our reader against the real map_server, on every kind of image and mode."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest
from checks import SHARED
from launch_ros.actions import Node
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.srv import LoadMap
from PIL import Image
from probe import Probe, ProbeCase, under_test

from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages.convert import from_grid

YAML = """image: {}
mode: {}
negate: {}
resolution: 5e-2
origin: [1, 2, 0.5]
occupied_thresh: 0.65
free_thresh: 0.196
"""


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        Node(package="nav2_map_server", executable="map_server", parameters=[{"yaml_filename": ""}])
    )


def images():
    chance = np.random.default_rng(0)
    grey = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(8, 32))
    rgba = chance.integers(0, 256, (64, 64, 4), dtype=np.uint8)
    rgba[8:, :, 3] = 255
    colour, deep = (
        Image.fromarray(rgba),
        Image.fromarray(chance.integers(0, 2**16, (64, 64), dtype=np.uint16)),
    )
    rgb = colour.convert("RGB")
    return {
        "grey.pgm": grey, "grey.png": grey, "grey.bmp": grey, "bits.png": grey.convert("1"),
        "rgb.png": rgb, "rgb.bmp": rgb, "rgba.png": colour, "la.png": colour.convert("LA"),
        "palette.png": rgb.quantize(), "palette.bmp": rgb.quantize(), "deep.png": deep,
    }  # fmt: skip


class TestMapServer(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = Probe()
        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            probe.call("map_server/change_state", ChangeState, transition=Transition(id=step))
        return probe

    def both(self, file):
        theirs, ours = (
            from_grid(self.probe.call("map_server/load_map", LoadMap, map_url=str(file)).map),
            load_map(file),
        )
        assert (ours.resolution, ours.origin) == (theirs.resolution, pytest.approx(theirs.origin))
        return ours.cells, theirs.cells

    def test_images_of_every_kind(self):
        differing = {}
        with tempfile.TemporaryDirectory() as folder:
            for (name, image), mode, negate in itertools.product(
                images().items(), ("trinary", "scale", "raw"), (0, 1)
            ):
                image.save(Path(folder, name))
                Path(folder, "m.yaml").write_text(YAML.format(name, mode, negate))
                ours, theirs = self.both(Path(folder, "m.yaml"))
                if (ours != theirs).any():
                    differing[name, mode, negate] = int((ours != theirs).sum())
        assert not differing, differing

    def test_real_maps_differ_only_in_grey_205(self):
        if not SHARED.is_dir():
            self.skipTest("../shared, with the real maps, is absent")
        for file in sorted((SHARED / "maps").glob("*/*.yaml")):
            ours, theirs = self.both(file)
            differ = ours != theirs
            assert (ours[differ] == -1).all() and (theirs[differ] == 0).all(), file
            assert not differ.any() or "free_thresh: 0.25" in file.read_text()
