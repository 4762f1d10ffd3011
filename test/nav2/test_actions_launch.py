"""Time-outs and cancelling, on a planner whose costmap never comes."""

import pytest
from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathToPose
from probe import ProbeCase, included, stamped, under_test

TO_POSE = "bfsdfs_planner/compute_path_to_pose"


@pytest.mark.launch_test
def generate_test_description():
    return under_test(included("nav2.launch.py"))


class TestActions(ProbeCase):
    def test_a_time_out_is_a_time_out(self):
        self.probe.set("bfsdfs_planner", time_limit=0.2)
        result = self.probe.act(TO_POSE, ComputePathToPose, goal=stamped(1, 1)).result
        assert result.error_code == result.TIMEOUT
        assert "global_costmap/costmap" in result.error_msg

    def test_a_goal_can_be_cancelled(self):
        self.probe.set("bfsdfs_planner", time_limit=600)
        goal = self.probe.begin(TO_POSE, ComputePathToPose, goal=stamped(1, 1))
        goal.cancel_goal_async()
        assert self.probe.result(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
