"""ir-sim's robot explores and sweeps a flat that only the real slam_toolbox maps."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from launch_checks import ProbeCase, TestExitCodes, swept, under_test
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String
from trials import walled

from benchmarks.harness.on_irsim import irsim_robot, slam_toolbox
from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner import save_map
from bfsdfs_planner.ros.messages import from_grid

FOLDER = tempfile.TemporaryDirectory()
# Two small rooms. Most of the second can't be seen from the first.
FLAT = walled(2.7, 1.6, (1.4, 0, 1.5, 0.7))
START = (0.5, 0.5, 0.0)


@pytest.mark.launch_test
def generate_test_description():
    map_file = Path(FOLDER.name, "flat.yaml")
    save_map(FLAT, map_file)
    return under_test(
        irsim_robot(map_file, START),
        slam_toolbox(FOLDER.name),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestSlam(ProbeCase):
    make_probe = RobotProbe

    def test_a_sweep_with_no_map_explores_first_and_covers_both_rooms(self):
        probe = self.probe
        maps, reports = probe.listen(OccupancyGrid, "map"), probe.listen(String, "mission/report")
        probe.wait(lambda: maps)
        probe.start(algorithm="sweep")
        outcome, report = probe.outcome(), json.loads(probe.wait(lambda: reports)[-1].data)
        assert (probe.collisions[-1].data, report["unexplored"]) == (0, [])
        assert outcome == "complete"
        assert report["coverage"] > 0.93
        assert np.count_nonzero(from_grid(maps[-1]).cells == 0) > 0.9 * (FLAT.cells == 0).sum()
        for room in ((0.25, 0.25, 1.15, 1.35), (1.75, 0.25, 2.45, 1.35)):
            assert swept(probe, room) > 0.98

        probe.start(algorithm="explore", return_to_start=True)
        assert probe.outcome() == "complete"
