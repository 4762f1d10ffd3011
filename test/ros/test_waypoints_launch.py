"""Nav2's FollowWaypoints action, on a simulated robot."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from launch_checks import ProbeCase, TestExitCodes, under_test
from nav2_msgs.action import FollowWaypoints
from rclpy.action import ActionClient

from benchmarks.harness.probe import RobotProbe, included, stamped
from bfsdfs_planner.ros.launching import package_node


@pytest.mark.launch_test
def generate_test_description():
    return under_test(
        package_node("mock_map_publisher", {}, map="room"),
        package_node("robot_simulator", {}, speed=6.0, start=[0.5, 0.5]),
        included("robot.launch.py", use_sim_time="true"),
    )


class TestWaypoints(ProbeCase):
    make_probe = RobotProbe

    def test_follow_waypoints(self):
        probe, heard = self.probe, []
        client = ActionClient(probe.node, FollowWaypoints, "mission/follow_waypoints")
        self.addCleanup(client.destroy)
        probe.wait(client.server_is_ready)
        probe.set("mission", blocked_timeout=2.0)

        def send(*points):
            heard.clear()
            goal = FollowWaypoints.Goal(poses=[stamped(*point) for point in points])
            return probe.result(client.send_goal_async(goal, heard.append))

        def result(goal):
            answer = probe.result(goal.get_result_async(), 120)
            missed = answer.result.missed_waypoints
            indices = [getattr(e, "index", getattr(e, "waypoint_index", e)) for e in missed]
            return answer.status, indices

        assert result(send()) == (GoalStatus.STATUS_ABORTED, [])
        assert result(send((1.2, 0.5), (1.2, 1.2, 2.0))) == (GoalStatus.STATUS_SUCCEEDED, [])
        assert list(dict.fromkeys(each.feedback.current_waypoint for each in heard)) == [0, 1]
        assert np.hypot(*(np.array(probe.track)[:, :2] - (1.2, 0.5)).T).min() < 0.06
        assert probe.track[-1][:3] == pytest.approx((1.2, 1.2, 2.0), abs=0.15)

        probe.set("robot_simulator", obstacles=[2.0, 0.0, 2.2, 2.0])
        assert result(send((0.8, 1.2), (2.6, 1.0), (0.8, 0.8))) == (GoalStatus.STATUS_ABORTED, [1])
        assert np.hypot(*(np.array(probe.track)[:, :2] - (0.8, 0.8)).T).min() < 0.06

        goal = send((0.5, 1.5), (1.5, 0.5))
        probe.wait(lambda: heard)
        probe.result(goal.cancel_goal_async())
        assert result(goal)[0] == GoalStatus.STATUS_CANCELED and probe.stands_still()
        assert probe.collisions[-1].data == 0
