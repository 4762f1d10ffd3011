"""A mission on ir-sim's robot, with drifting odometry and Nav2's map_server and stock AMCL."""

import json
import tempfile
from pathlib import Path

import pytest
from launch_checks import ProbeCase, TestExitCodes, swept, under_test
from std_msgs.msg import String

from benchmarks.harness.on_irsim import STOCK_AMCL, irsim_robot, localisation
from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner import load_map, save_map

FOLDER = tempfile.TemporaryDirectory()
START, BELIEVED = (0.5, 0.5, 0.0), (0.58, 0.57, 0.05)
CORNER = (0.0, 0.0, 1.6, 1.1)


@pytest.mark.launch_test
def generate_test_description():
    map_file = Path(FOLDER.name, "room.yaml")
    save_map(load_map("room"), map_file)
    return under_test(
        irsim_robot("room", START),
        *localisation(map_file, BELIEVED, STOCK_AMCL),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestAmcl(ProbeCase):
    make_probe = RobotProbe

    def test_a_zone_is_really_covered_and_the_report_says_as_much(self):
        reports = self.probe.listen(String, "mission/report")
        self.probe.send_zone(CORNER)
        self.probe.start(algorithm="sweep")
        assert (self.probe.outcome(), self.probe.collisions[-1].data) == ("complete", 0)
        really = swept(self.probe, (0.18, 0.18, *CORNER[2:]))
        assert really > 0.97
        report = json.loads(self.probe.wait(lambda: reports)[-1].data)
        assert report["coverage"] == pytest.approx(really, abs=0.015)
