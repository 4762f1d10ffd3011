"""Our reader against the real map_server, on the shared maps."""

import pytest
from checks import SHARED
from launch_checks import ProbeCase, TestExitCodes, under_test
from launch_ros.actions import Node
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.srv import LoadMap
from scipy import ndimage

from bfsdfs_planner import load_map
from bfsdfs_planner.ros.messages import from_grid


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        Node(package="nav2_map_server", executable="map_server", parameters=[{"yaml_filename": ""}])
    )


class TestRealMaps(ProbeCase):
    def test_they_differ_only_in_doubtful_greys(self):
        for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            self.probe.call("map_server/change_state", ChangeState, transition=Transition(id=step))
        for file in sorted((SHARED / "maps").glob("*/*.yaml")):
            ours = load_map(file)
            answer = self.probe.call("map_server/load_map", LoadMap, map_url=str(file))
            theirs = from_grid(answer.map)
            assert ours.resolution == theirs.resolution
            assert ours.origin == pytest.approx(theirs.origin)
            differ = ours.cells != theirs.cells
            assert (ours.cells[differ] == -1).all() and (theirs.cells[differ] == 0).all(), file
            if "free_thresh: 0.25" not in file.read_text():  # then only stray specks may differ
                assert not (differ & ndimage.binary_dilation(ours.cells == 0)).any(), file
