"""The real map_server: our reader against it, and our nodes on the maps that it publishes."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from launch_checks import ProbeCase, TestExitCodes, under_test
from launch_ros.actions import Node
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import ComputePathToPose
from nav2_msgs.srv import LoadMap
from PIL import Image
from std_msgs.msg import Header

from benchmarks.harness.probe import Probe, included, stamped
from bfsdfs_planner import GridMap, load_map, save_map
from bfsdfs_planner.ros.messages import from_grid, from_path, to_grid
from bfsdfs_planner.ros.topics.map_input import MASK_TOPIC, GridInput

HOUSE = load_map("house")
TO_POSE = "bfsdfs_planner/compute_path_to_pose"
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
        Node(
            package="nav2_map_server",
            executable="map_server",
            parameters=[{"yaml_filename": ""}],
        ),
        included("nav2.launch.py"),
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
        "grey.pgm": grey,
        "grey.png": grey,
        "grey.bmp": grey,
        "bits.png": grey.convert("1"),
        "rgb.png": rgb,
        "rgb.bmp": rgb,
        "rgba.png": colour,
        "la.png": colour.convert("LA"),
        "palette.png": rgb.quantize(),
        "palette.bmp": rgb.quantize(),
        "deep.png": deep,
    }


class TestMapServer(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = Probe()
        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            probe.call("map_server/change_state", ChangeState, transition=Transition(id=step))
        probe.map = GridInput(probe.node, "map", lambda: None)
        return probe

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "m.yaml")

    def save(self, grid_map, free_thresh=0.25):
        save_map(grid_map, self.file)
        self.file.write_text(self.file.read_text().replace("0.196", str(free_thresh)))

    def serve(self, named):
        """map_server loads our file, while its parameter names the one given."""
        assert self.probe.set("map_server", yaml_filename=str(named)).successful
        answer = self.probe.call("map_server/load_map", LoadMap, map_url=str(self.file))
        return from_grid(answer.map)

    def receives(self, grid_map, topic=None):
        topic = topic or self.probe.map
        self.probe.wait(lambda: topic.latest and topic.latest.grid_map == grid_map)

    def test_unexplored_space_that_it_sends_as_floor_is_unknown_again(self):
        self.save(HOUSE)
        assert not (self.serve(self.file).cells == -1).any()
        self.receives(HOUSE)

    def test_a_building_that_cannot_be_checked_is_refused_until_it_can(self):
        moved = GridMap(HOUSE.cells, 0.05, (1, 1, 0))
        self.save(moved)
        other = self.file.with_name("other.yaml")
        save_map(load_map("room"), other)
        for named, cause in (("", "is empty"), ("/gone.yaml", "no file"), (other, "another map")):
            self.serve(named)
            self.probe.wait(lambda cause=cause: cause in self.probe.map.problem)
            assert "free_thresh" in self.probe.map.problem
            assert not self.probe.map.latest or self.probe.map.latest.grid_map.origin != (1, 1, 0)
        self.probe.set("map_server", yaml_filename=str(self.file))
        self.receives(moved)
        assert not self.probe.map.problem

    def test_maps_that_have_lost_nothing_need_no_file(self):
        lawn = np.zeros((200, 200), dtype=np.int8)
        lawn[50:60, 50:60] = 100
        for grid_map, free_thresh in (
            (GridMap(lawn), 0.25),
            (load_map("room"), 0.25),
            (GridMap(HOUSE.cells, 0.05, (2, 2, 0)), 0.196),
        ):
            self.save(grid_map, free_thresh)
            self.serve("/gone.yaml")
            self.receives(grid_map)

    def test_the_speckles_of_a_jpeg_are_unknown_again(self):
        self.save(HOUSE, 0.196)
        Image.open(self.file.with_suffix(".pgm")).save(self.file.with_suffix(".jpg"))
        self.file.write_text(self.file.read_text().replace(".pgm", ".jpg"))
        assert (self.serve(self.file).cells[HOUSE.cells == -1] == 0).any()
        floor, topic = load_map(self.file).cells == 0, self.probe.map
        assert not floor[HOUSE.cells != 0].any()
        self.probe.wait(
            lambda: topic.latest and np.array_equal(topic.latest.grid_map.cells == 0, floor)
        )

    def test_one_is_a_wall_except_in_a_costmap(self):
        ones, walls = GridMap([[0, 1, -1]]), GridMap([[0, 100, -1]])
        costs, is_costmap = GridMap([[0, 1, 99]]), [False]
        grid = GridInput(self.probe.node, "grid", lambda: None, lambda: is_costmap[0])
        mask = GridInput(self.probe.node, MASK_TOPIC, lambda: None)
        self.probe.send("grid", to_grid(ones, Header()))
        self.receives(walls, grid)
        is_costmap[0] = True
        assert grid.latest.grid_map == ones
        is_costmap[0] = False
        self.probe.send("grid", to_grid(costs, Header()))
        self.receives(costs, grid)
        self.probe.send(MASK_TOPIC, to_grid(ones, Header()))
        self.receives(walls, mask)
        self.probe.send(MASK_TOPIC, to_grid(GridMap([[0]]), Header()))

    def test_the_actions_before_and_after_the_costmap_comes(self):
        probe = self.probe
        self.save(HOUSE)
        costmap = self.serve(self.file)  # Nav2's costmap would hold the same false floor
        self.receives(HOUSE)

        probe.set("bfsdfs_planner", time_limit=0.2)

        def names_the_costmap():
            """Until the node has read the new map, it names an earlier test's bad one."""
            result = probe.act(TO_POSE, ComputePathToPose, goal=stamped(1, 1)).result
            return "global_costmap/costmap" in result.error_msg and result

        result = probe.wait(names_the_costmap)
        assert result.error_code == result.TIMEOUT

        probe.set("bfsdfs_planner", time_limit=600)
        goal = probe.begin(TO_POSE, ComputePathToPose, goal=stamped(1, 1))
        goal.cancel_goal_async()
        assert probe.result(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED

        probe.send("global_costmap/costmap", to_grid(costmap, Header(frame_id="map")))
        for start, end, code in (
            ((1.5, 0.8), (8.0, 7.8), result.NONE),
            ((-0.15, 1.0), (-0.15, 5.0), result.START_OCCUPIED),
        ):
            ends = {"start": stamped(*start), "goal": stamped(*end), "use_start": True}
            assert probe.act(TO_POSE, ComputePathToPose, **ends).result.error_code == code

        # A car gets a route that it can steer, whatever the node's own algorithm is.
        probe.set("bfsdfs_planner", turning_radius=0.4)
        ends = {"start": stamped(1.5, 0.8), "goal": stamped(8.0, 7.8), "use_start": True}
        poses = from_path(probe.act(TO_POSE, ComputePathToPose, **ends).result.path)
        probe.set("bfsdfs_planner", turning_radius=0.0)
        assert poses[-1] == pytest.approx((8.0, 7.8, 0), abs=0.26)
        assert np.abs(np.diff(np.unwrap(poses[:, 2]))).max() < 0.11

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
                if mode == "trinary":  # a doubtful grey is floor to map_server, and unknown to us
                    theirs = np.where((ours == -1) & (theirs == 0), -1, theirs)
                if (ours != theirs).any():
                    differing[name, mode, negate] = int((ours != theirs).sum())
        assert not differing, differing
