"""opennav_coverage's NavigateCompleteCoverage action, on a simulated robot."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point32, Polygon
from launch_checks import ProbeCase, TestExitCodes, swept, under_test
from opennav_coverage_msgs.action import NavigateCompleteCoverage
from rclpy.action import ActionClient

from benchmarks.harness.probe import RobotProbe, included
from bfsdfs_planner.ros.launching import package_node


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, speed=6.0),
        included("robot.launch.py", use_sim_time="true"),
    )


def polygon(left, low, right, high):
    corners = (left, low), (right, low), (right, high), (left, high), (left, low)
    return Polygon(points=[Point32(x=float(x), y=float(y)) for x, y in corners])


class TestCoverageAction(ProbeCase):
    make_probe = RobotProbe

    def test_navigate_complete_coverage(self):
        probe, kind, heard = self.probe, NavigateCompleteCoverage, []
        probe.put(0.5, 0.5)
        client = ActionClient(probe.node, kind, "navigate_complete_coverage")
        self.addCleanup(client.destroy)
        probe.wait(client.server_is_ready)

        def send(*polygons, **fields):
            goal = kind.Goal(polygons=polygons, **fields)
            return probe.result(client.send_goal_async(goal, heard.append))

        def result(goal):
            answer = probe.result(goal.get_result_async(), 120)
            return answer.status, answer.result.error_code

        assert result(send()) == (GoalStatus.STATUS_ABORTED, 800)
        assert result(send(polygon(0, 0, 1, 1), frame_id="moon")) == (
            GoalStatus.STATUS_ABORTED,
            802,
        )
        first = send(polygon(0, 0, 3, 2))
        probe.wait(lambda: heard)
        second = send(polygon(0, 0, 3, 1.5))
        assert result(first)[0] == GoalStatus.STATUS_ABORTED
        probe.wait(lambda: heard[-1].goal_id == second.goal_id)
        probe.result(second.cancel_goal_async())
        assert result(second)[0] == GoalStatus.STATUS_CANCELED and probe.stands_still()

        probe.put(0.5, 0.5)
        heard.clear()
        goal = send(polygon(0, 0, 2, 1), polygon(0.95, 0, 1.05, 0.4))
        assert result(goal) == (GoalStatus.STATUS_SUCCEEDED, 0)
        assert swept(probe, (1.3, 0.2, 1.95, 0.95)) > 0.95
        assert np.hypot(*(np.array(probe.track)[:, :2] - (1, 0.4)).T).min() > 0.22
        left = [each.feedback.distance_remaining for each in heard]
        assert left[0] > 3 and min(left) < 1
        assert heard[-1].feedback.current_pose.header.frame_id == "map"
        assert heard[-1].feedback.navigation_time.sec > 10
        assert probe.collisions[-1].data == 0
