"""The planner against the mock publisher, in a namespace."""

import json
import math
import struct

import numpy as np
import pytest
from checks import COVERAGE, SEARCHES, room_along
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point32, PointStamped, PolygonStamped
from launch_checks import ProbeCase, TestExitCodes, under_test
from map_msgs.msg import OccupancyGridUpdate
from nav_msgs.msg import OccupancyGrid, Path
from nav_msgs.srv import GetPlan
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from benchmarks.harness.probe import Probe, included, stamped
from bfsdfs_planner import GridMap, Planner, Settings, load_map
from bfsdfs_planner.ros.launching import package_node
from bfsdfs_planner.ros.messages import from_grid, from_path, to_grid, to_pose, values_of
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


def poses_of(serialised):
    """Reads a Path in the frame `map`. rclpy would take a second for a long one."""
    count = struct.unpack_from("I", serialised, 20)[0]
    rows = np.ndarray((count, 7), "f8", serialised, 44 if count else 0, strides=(72, 8))
    return np.column_stack([rows[:, :2], 2 * np.arctan2(rows[:, 5], rows[:, 6])])


class TestPlanner(ProbeCase):
    @classmethod
    def make_probe(cls):
        probe = Probe("one")
        cls.plans = probe.listen(Path, f"{NODE}/plan", raw=True)
        cls.ids = probe.listen(String, f"{NODE}/plan_id")
        cls.markers = probe.listen(MarkerArray, f"{NODE}/markers", raw=True)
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
        shown = self.hand_over()["id"]
        self.probe.wait(lambda: self.ids and self.ids[-1].data == shown)
        self.probe.idle(0.05)
        del self.plans[:], self.reports[:], self.markers[:]

    def set(self, **values):
        result = self.probe.set(NODE, **values)
        assert result.successful, result.reason

    def hand_over(self):
        answer = self.probe.call(f"{NODE}/hand_over")
        assert answer.success, answer.message
        return json.loads(answer.message)

    def path_is_cleared(self):
        return self.probe.wait(lambda: self.plans and not len(poses_of(self.plans[-1])))

    def send_map(self, grid_map):
        self.probe.send("map", to_grid(grid_map, self.now()))

    def now(self):
        return Header(frame_id="map", stamp=self.probe.node.get_clock().now().to_msg())

    def next_plan(self, is_wanted=lambda poses: True):
        def arrived():
            poses = poses_of(self.plans.pop(0)) if self.plans else ()
            return len(poses) and is_wanted(poses) and [poses]

        return self.probe.wait(arrived)[0]

    def reported(self, text):
        return self.probe.wait(
            lambda: [s for r in self.reports for s in r.status if text in s.message]
        )[-1]

    def marker(self, name):
        def found():
            if self.markers and isinstance(self.markers[-1], bytes):
                self.markers[-1] = deserialize_message(self.markers[-1], MarkerArray)
            return self.markers and [m for m in self.markers[-1].markers if m.ns == name]

        return self.probe.wait(found)[0]

    def nodes_shown(self):
        corners = np.reshape([(p.x, p.y) for p in self.marker("explored").points], (-1, 3, 2))
        return round(np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / 2 / 0.05**2)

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
        self.probe.node.destroy_subscription(list(self.probe.node.subscriptions)[-1])

    def test_the_plan_that_is_shown_is_handed_over(self):
        first = self.hand_over()
        assert (first["poses"][0][:2], first["poses"][-1][:2]) == (START, GOAL)
        assert first == self.hand_over()
        assert not self.plans
        self.set(algorithm="sweep")
        handed, shown = self.hand_over(), self.next_plan()
        corners = np.array(handed["poses"])
        assert len(corners) == len(handed["working"]) + 1 < len(shown) / 4
        assert set(map(tuple, corners[:, :2])) < set(map(tuple, shown[:, :2]))
        self.probe.wait(lambda: self.ids[-1].data == handed["id"] != first["id"])
        self.set(goal=[-5.0, 0.0])
        refused = self.probe.call(f"{NODE}/hand_over")
        assert (refused.success, "outside the map" in refused.message) == (False, True)
        self.probe.wait(lambda: self.ids[-1].data == "")

    def test_a_start_near_a_wall_and_harmless_maps_give_one_plan(self):
        self.set(start=[1.5, 0.23])
        first = self.hand_over()
        for step in range(4):
            self.send_map(house_with((9.5, 0.1, 10, 0.2 + step / 10)))
            self.probe.idle(0.25)
        assert (self.hand_over(), len(self.plans)) == (first, 1)

    def test_a_refused_set_of_parameters_changes_nothing(self):
        before = self.probe.call(f"{NODE}/request").message
        for values in ({"goal": [5.0, 5.0], "overlap": 5.0}, {"algorithm": "dfs", "goal": [1.0]}):
            assert not self.probe.set(NODE, **values).successful
            assert self.probe.call(f"{NODE}/request").message == before
        assert self.hand_over()["poses"][-1][:2] == GOAL
        assert not self.plans

    def test_a_clicked_goal_keeps_its_heading(self):
        self.probe.send("goal_pose", stamped(5.0, 5.0, 1.0))
        assert self.next_plan()[-1] == pytest.approx((5, 5, 1))

    def test_a_search_waits_for_a_goal_and_coverage_does_not(self):
        uncovered = self.probe.listen(OccupancyGrid, f"{NODE}/uncovered")
        self.probe.call(f"{NODE}/clear_goal")
        assert self.reported("waiting for a goal")
        assert self.path_is_cleared()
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
        assert not any(len(poses_of(plan)) for plan in self.plans)

    def test_an_unreachable_goal(self):
        self.send_map(house_with((7.1, 5.6, 9, 5.9)))
        assert values_of(self.reported("no way"))["error"] == "NoValidPath"
        assert self.path_is_cleared()
        self.send_map(HOUSE)
        assert len(self.next_plan()) == 272

    def test_only_a_map_that_blocks_the_plan_changes_it(self):
        for grid_map in (HOUSE, house_with((9.5, 0.1, 10, 0.5))):
            self.send_map(grid_map)
            self.probe.idle(0.2)
            self.hand_over()  # which waits for any planning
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
        everything = self.nodes_shown()
        for name, strongest in (("start", "g"), ("goal", "r"), ("path", "b")):
            colour = self.marker(name).color
            assert getattr(colour, strongest) == max(colour.r, colour.g, colour.b) > 0.5
        assert (self.marker("goal").pose.position.x, everything > 10_000) == (8, True)
        self.set(goal=[2.5, 1.0])
        self.probe.wait(lambda: self.marker("goal").pose.position.x == 2.5)
        everything = self.nodes_shown()
        self.set(replay_rate=everything / 2)
        for _ in range(2):  # the second time for a viewer who comes late
            self.probe.wait(lambda: 0 < self.nodes_shown() < everything)
            assert self.marker("frontier").points
            self.probe.wait(lambda: self.nodes_shown() == everything)
            self.probe.listen(MarkerArray, f"{NODE}/markers", raw=True)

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
        self.probe.client(f"{NODE}/request")
        replan = self.probe.client(f"{NODE}/replan")
        self.set(algorithm="sweep", pose_spacing=0.002)

        def is_answered_first():
            replanned = replan.call_async(replan.srv_type.Request())
            handed = self.probe.client(f"{NODE}/hand_over").call_async(replan.srv_type.Request())
            assert self.probe.call(f"{NODE}/request").success
            return not (replanned.done() or handed.done())

        # A probe that is held up for as long as planning takes gets all three answers at once.
        assert any(is_answered_first() for _ in range(5))
        assert len(self.next_plan()) > 100_000
