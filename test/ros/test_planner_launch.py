"""The planner against the mock publisher, in a namespace."""

import math
import struct
import unittest

import launch_testing
import numpy as np
import pytest
from checks import COVERAGE, SEARCHES, room_along
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PointStamped, PolygonStamped
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid, Path
from nav_msgs.srv import GetPlan
from probe import Probe, ProbeCase, included, stamped, under_test
from rcl_interfaces.srv import DescribeParameters
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from bfsdfs_planner import GridMap, Planner, Settings, load_map
from bfsdfs_planner.ros.launching import package_node
from bfsdfs_planner.ros.messages.convert import from_grid, from_path, to_grid, to_pose, values_of
from bfsdfs_planner.ros.runtime import LATCHED

NODE, START, GOAL = "bfsdfs_planner", [1.5, 0.8], [8.0, 7.8]
HOUSE, MAP = load_map("house"), Header(frame_id="map")


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {"namespace": "one"}),
        included("planner.launch.py", namespace="one"),
    )


def house_with(box):
    cells = HOUSE.cells.copy()
    left, bottom, right, top = (round((side + 0.3) / 0.05) for side in box)
    cells[bottom:top, left:right] = 100
    return GridMap(cells, HOUSE.resolution, HOUSE.origin)


class TestPlanner(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = Probe("one")
        cls.plans = probe.listen(Path, f"{NODE}/plan")
        cls.markers = probe.listen(MarkerArray, f"{NODE}/markers")
        cls.reports = probe.listen(DiagnosticArray, "diagnostics", 100)
        return probe

    def setUp(self):
        self.send_map(HOUSE)
        self.probe.call(f"{NODE}/clear_zone")
        self.set(
            algorithm="bfs",
            start=START,
            goal=GOAL,
            show_explored=False,
            replay_rate=0,
            pose_spacing=0,
        )
        self.probe.wait(lambda: self.probe.call(f"{NODE}/replan").message.endswith("272 poses"))
        self.probe.idle(0.2)
        del self.plans[:], self.reports[:], self.markers[:]

    def set(self, **values):
        result = self.probe.set(NODE, **values)
        assert result.successful, result.reason

    def send_map(self, grid_map):
        self.probe.send("map", to_grid(grid_map, self.now()))

    def now(self):
        return Header(frame_id="map", stamp=self.probe.node.get_clock().now().to_msg())

    def next_plan(self, is_wanted=lambda poses: True):
        def arrived():
            poses = from_path(self.plans.pop(0)) if self.plans else ()
            return len(poses) and is_wanted(poses) and [poses]

        return self.probe.wait(arrived)[0]

    def reported(self, text):
        return self.probe.wait(
            lambda: [s for r in self.reports for s in r.status if text in s.message]
        )[-1]

    def marker(self, name):
        return self.probe.wait(
            lambda: self.markers and [m for m in self.markers[-1].markers if m.ns == name]
        )[0]

    def test_each_algorithm_is_swapped_in_live(self):
        for algorithm in SEARCHES + COVERAGE:
            self.set(algorithm=algorithm)
            planner = Planner(HOUSE, Settings(algorithm=algorithm))
            expected = (planner.plan if algorithm in SEARCHES else planner.cover)(START, GOAL)
            assert np.allclose(self.next_plan()[:, :2], expected.poses[:, :2])
            assert float(values_of(self.reported(f"{algorithm}:"))["length"]) == pytest.approx(
                expected.length, rel=1e-4
            )

    def test_a_late_subscriber_gets_the_plan(self):
        late = self.probe.listen(Path, f"/one/{NODE}/plan")
        self.probe.wait(lambda: late)
        assert (late[0].header.frame_id, len(late[0].poses)) == ("map", 272)

    def test_a_clicked_goal_keeps_its_heading(self):
        self.probe.send("goal_pose", stamped(5.0, 5.0, 1.0))
        assert self.next_plan()[-1] == pytest.approx((5, 5, 1))

    def test_a_search_waits_for_a_goal_and_coverage_does_not(self):
        uncovered = self.probe.listen(OccupancyGrid, f"{NODE}/uncovered")
        self.probe.call(f"{NODE}/clear_goal")
        assert self.reported("waiting for a goal")
        self.probe.wait(lambda: self.plans and not self.plans[-1].poses)
        self.set(algorithm="branch_queue")
        assert len(self.next_plan()) > 5000
        assert self.marker("primary path").color != self.marker("branches").color
        assert self.marker("travelling").points
        self.probe.wait(lambda: uncovered and uncovered[-1].info.width > 1)
        assert set(np.unique(from_grid(uncovered[-1]).cells)) == {0, 50, 100}

    def test_a_failure_is_reported_and_clears_the_path(self):
        for goal, error in [
            ((9.3, 8.8), "GoalOccupied"),
            ((-5, 0), "GoalOutsideMap"),
            ((math.nan, 0), "InvalidInput"),
        ]:
            self.probe.send("goal_pose", stamped(*goal))
            self.probe.wait(
                lambda e=error: any(
                    values_of(s).get("error") == e for r in self.reports for s in r.status
                )
            )
            assert not self.probe.call(f"{NODE}/replan").success
        self.probe.send("goal_pose", stamped(1, 1, frame="nowhere"))
        assert self.reported("TF does not lead from map to nowhere")
        self.probe.wait(lambda: self.plans)
        assert not any(plan.poses for plan in self.plans)

    def test_an_unreachable_goal(self):
        self.send_map(house_with((7.1, 5.6, 9, 5.9)))
        assert values_of(self.reported("no way"))["error"] == "NoValidPath"
        self.probe.wait(lambda: self.plans and not self.plans[-1].poses)
        self.send_map(HOUSE)
        assert len(self.next_plan()) == 272

    def test_only_a_map_that_blocks_the_plan_changes_it(self):
        for grid_map in (HOUSE, house_with((9.5, 0.1, 10, 0.5))):
            self.send_map(grid_map)
            self.probe.idle(0.5)
        assert not self.plans
        shut = house_with((3.5, 4.1, 4.9, 4.4))
        grown = GridMap(np.pad(shut.cells, 20, constant_values=-1), 0.05, (-1.3, -1.3, 0))
        self.send_map(grown)
        assert room_along(shut, self.next_plan()).min() > 0.25

    def test_a_map_update_is_applied(self):
        self.probe.send(
            "map_updates", OccupancyGridUpdate(x=76, y=88, width=28, height=6, data=[100] * 168)
        )
        assert room_along(house_with((3.5, 4.1, 4.9, 4.4)), self.next_plan()).min() > 0.25

    def test_a_bad_map_is_refused_and_the_good_one_kept(self):
        for size, values, resolution, cause in [
            (2, 3, 1.0, "has 3 values"),
            (0, 0, 1.0, "is empty"),
            (2, 4, 0.0, "is 0"),
            (2, 4, -1.0, "is -1"),
            (2, 4, math.nan, "is nan"),
        ]:
            bad = OccupancyGrid(header=MAP, data=[0] * values)
            bad.info.width, bad.info.height, bad.info.resolution = size, size, resolution
            self.probe.send("map", bad)
            assert "refused" in self.reported(cause).message
        self.probe.send("map_updates", OccupancyGridUpdate(x=-1, width=1, height=1, data=[100]))
        assert self.reported("outside the map")
        assert not self.plans
        assert self.probe.call(f"{NODE}/replan").success

    def test_a_keep_out_mask(self):
        mask = GridMap(np.full((1, 3), 100), 0.5, (3.5, 4.0, 0))
        self.probe.send("keepout_filter_mask", to_grid(mask, MAP), LATCHED)
        assert room_along(house_with((3.5, 4, 5, 4.5)), self.next_plan()).min() > 0.25
        self.probe.send("keepout_filter_mask", to_grid(GridMap([[0]]), MAP), LATCHED)
        assert len(self.next_plan()) == 272

    def test_parameters_are_described_and_checked(self):
        assert "choose from bfs, dfs" in self.probe.set(NODE, algorithm="best").reason
        for bad in (
            {"robot_radius": -1},
            {"tool_width": math.nan},
            {"smooth": "yes"},
            {"goal": [1.0]},
            {"overlap": 5.0},
        ):
            assert next(iter(bad)) in self.probe.set(NODE, **bad).reason
        assert not self.plans
        self.set(pose_spacing=1)
        assert len(self.next_plan()) < 100
        names = list(Settings.declared())
        described = self.probe.call(
            f"{NODE}/describe_parameters", DescribeParameters, names=names
        ).descriptors
        assert all(each.description and each.additional_constraints for each in described)
        assert described[names.index("robot_radius")].floating_point_range[0].to_value == 100

    def test_markers_and_the_replay(self):
        self.set(show_explored=True)
        everything = len(self.marker("explored").points)
        for name, strongest in (("start", "g"), ("goal", "r"), ("path", "b")):
            colour = self.marker(name).color
            assert getattr(colour, strongest) == max(colour.r, colour.g, colour.b) > 0.5
        assert (self.marker("goal").pose.position.x, everything > 10_000) == (8, True)
        self.set(replay_rate=everything / 2)
        self.probe.wait(lambda: 0 < len(self.marker("explored").points) < everything)
        self.probe.wait(lambda: len(self.marker("explored").points) == everything)

    def test_a_zone_by_topic_and_by_clicks(self):
        self.set(algorithm="sweep", goal=[])
        corners = [(1.0, 0.5), (3.0, 0.5), (3.0, 1.3), (1.0, 1.3)]
        zone = PolygonStamped(header=MAP)
        zone.polygon.points = [Point32(x=x, y=y) for x, y in corners]
        self.probe.send(f"{NODE}/zone", zone)
        assert len(self.next_plan(lambda poses: poses[:, 1].max() < 1.3)) > 80
        for x, y in [*corners, corners[0]]:
            self.probe.send(
                "clicked_point", PointStamped(header=MAP, point=to_pose(x + 4, y + 4, 0).position)
            )
        self.probe.wait(
            lambda: len(self.marker("zone").points) == 5 and self.marker("zone").points[0].x == 5
        )
        assert self.next_plan(lambda poses: poses[-1, 1] > 4.5)[-1, 0] > 5
        self.probe.send(f"{NODE}/zone", PolygonStamped(header=MAP))
        assert self.reported("the zone is empty")

    def test_get_plan_leaves_the_published_plan_alone(self):
        path = self.probe.call(
            f"{NODE}/get_plan", GetPlan, start=stamped(5, 5), goal=stamped(2, 5, 3)
        ).plan
        assert [*from_path(path)[0, :2], *from_path(path)[-1]] == pytest.approx([5, 5, 2, 5, 3])
        assert (
            from_path(self.probe.call(f"{NODE}/get_plan", GetPlan, goal=stamped(2, 5)).plan)[
                0, :2
            ].tolist()
            == START
        )
        assert not self.probe.call(f"{NODE}/get_plan", GetPlan, goal=stamped(99, 5)).plan.poses
        assert self.reported("outside the map").name.endswith("get_plan")
        assert not self.plans

    def test_it_answers_while_it_builds_100_000_poses(self):
        self.probe.node.destroy_subscription(
            next(s for s in self.probe.node.subscriptions if s.msg_type is Path)
        )
        long = self.probe.listen(Path, f"{NODE}/plan", 10, raw=True)
        self.probe.client(f"{NODE}/request")
        replan = self.probe.client(f"{NODE}/replan")
        self.set(algorithm="sweep", pose_spacing=0.002)
        replanned = replan.call_async(replan.srv_type.Request())
        assert self.probe.call(f"{NODE}/request").success
        assert not replanned.done()
        self.probe.wait(lambda: long)
        assert struct.unpack_from("I", long[-1], 20)[0] > 100_000
        self.set(pose_spacing=0, algorithm="bfs")
        self.probe.call(f"{NODE}/replan")
        self.probe.node.destroy_subscription(
            next(s for s in self.probe.node.subscriptions if s.raw)
        )
        type(self).plans = self.probe.listen(Path, f"{NODE}/plan")


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_ctrl_c_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
