"""Actions that other packages define, and that our mission carries out as jobs."""

from abc import ABC, abstractmethod
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration

from ...errors import InvalidInput, PlanningError, TFError
from ...mission.mission import Mission, NotReady
from ...mission.outcome import Activity, State
from ...mission.report import Report
from ...model.geometry import step_lengths
from ...planning.request import Polygon, Request, as_polygons, ordered
from ..messages import to_pose
from ..nodes.mission_commands import MissionCommands
from ..runtime import ManagedNode
from ..topics.frames import Frames

FEEDBACK_PERIOD = 0.2  # seconds
MOST_RECOVERIES = 2**15 - 1  # that the feedback's field can hold


def serve_installed(
    node: ManagedNode, mission: Mission, commands: MissionCommands, frames: Frames
) -> None:
    """Serve each action whose messages are installed."""
    if find_spec("nav2_msgs"):
        from nav2_msgs.action import FollowWaypoints

        WaypointsAction(node, FollowWaypoints, mission, commands, frames)
    if find_spec("opennav_coverage_msgs"):
        from opennav_coverage_msgs.action import NavigateCompleteCoverage

        CoverageAction(node, NavigateCompleteCoverage, mission, commands, frames)


class JobAction(ABC):
    """A goal starts a job, and ends with it. A new goal replaces the last."""

    name: str
    successes: tuple[State, ...]
    unknown_error: int  # the result's error codes, which not every distribution names
    tf_error: int

    def __init__(
        self,
        node: ManagedNode,
        action: Any,
        mission: Mission,
        commands: MissionCommands,
        frames: Frames,
    ) -> None:
        self._node, self._action, self._frames = node, action, frames
        self._mission, self._commands = mission, commands
        self._goal: Any = None  # the newest
        self._job: str | None = None  # the id of the job that it has started
        ActionServer(
            node,
            action,
            self.name,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    @abstractmethod
    def order(self, asked: Any, frame: str) -> dict[str, Any]:
        """The arguments of `ordered` for a goal, in the map's frame."""

    @abstractmethod
    def feedback(self, seconds: float) -> Any:
        """So long after the goal was sent. None if there is nothing to say."""

    def fill_result(self, result: Any, asked: Any, report: Report) -> None:  # noqa: B027
        """Called when the goal's own job has ended."""

    async def _execute(self, goal: Any) -> Any:
        result, fault = self._action.Result(), None
        try:
            await self._carry_out(goal, result)
        except PlanningError as error:
            fault = error
        if goal.is_cancel_requested:
            goal.canceled()
        elif fault:
            self._node.get_logger().error(f"{self.name}: {fault}")
            if hasattr(result, "error_code"):
                is_tf = isinstance(fault, TFError)
                result.error_code = self.tf_error if is_tf else self.unknown_error
            if hasattr(result, "error_msg"):
                result.error_msg = str(fault)
            goal.abort()
        else:
            goal.succeed()
        return result

    async def _carry_out(self, goal: Any, result: Any) -> None:
        node, mission = self._node, self._mission
        await self._commands.wait_until_ready()
        if mission.context.world is None:
            raise NotReady("there is no map yet")
        order, began = self.order(goal.request, mission.context.world.frame), node.seconds()
        self._cancel_own_job()
        self._goal = goal

        def is_called_off() -> bool:
            return goal is not self._goal or goal.is_cancel_requested

        def change(standing: Request) -> Request:
            if is_called_off():
                raise PlanningError("it was called off before it began")
            return ordered(standing, {}, **order)

        await self._commands.start(change)
        assert mission.job
        self._job = mission.job.id

        while self._has_job() and mission.is_active and not is_called_off():
            if feedback := self.feedback(max(node.seconds() - began, 0)):
                goal.publish_feedback(feedback)
            await node.until(lambda: is_called_off() or not mission.is_active, FEEDBACK_PERIOD)

        if goal is not self._goal or not self._has_job():
            raise PlanningError("a newer goal or another job took its place")
        self._cancel_own_job()
        if mission.report:
            self.fill_result(result, goal.request, mission.report)
        if mission.state not in self.successes:
            raise PlanningError(mission.message)

    def _has_job(self) -> bool:
        return self._mission.job is not None and self._mission.job.id == self._job

    def _cancel_own_job(self) -> None:
        if self._has_job() and self._mission.is_active:
            with suppress(PlanningError):
                self._mission.cancel()


class WaypointsAction(JobAction):
    """Nav2's FollowWaypoints, as a patrol. Humble's goal has neither loops nor a first index."""

    name = "~/follow_waypoints"
    successes = (State.COMPLETE,)
    unknown_error = tf_error = 600

    def order(self, asked: Any, frame: str) -> dict[str, Any]:
        if not asked.poses:
            raise InvalidInput("the goal has no waypoint")
        details = {
            "places": [list(self._frames.transform_pose(pose, frame)) for pose in asked.poses],
            "laps": getattr(asked, "number_of_loops", 0) + 1,
            "first": getattr(asked, "goal_index", 0),
        }
        return {"task": "patrol", "details": details}

    def feedback(self, seconds: float) -> Any:
        task = self._mission.task
        index = task.figures(self._mission.context.pose()).get("place_index") if task else None
        return None if index is None else self._action.Feedback(current_waypoint=int(index))

    def fill_result(self, result: Any, asked: Any, report: Report) -> None:
        from nav2_msgs import msg

        places = report.details.get("places", ())
        missed: list[Any] = [index for index, place in enumerate(places) if place["missed"]]
        if hasattr(msg, "WaypointStatus"):  # since Kilted
            failed = msg.WaypointStatus.FAILED
            missed = [
                msg.WaypointStatus(
                    waypoint_status=failed, waypoint_index=index, waypoint_pose=asked.poses[index]
                )
                for index in missed
            ]
        elif hasattr(msg, "MissedWaypoint"):  # Humble has only the index
            missed = [msg.MissedWaypoint(index=index, goal=asked.poses[index]) for index in missed]
        result.missed_waypoints = missed


class CoverageAction(JobAction):
    """opennav_coverage's NavigateCompleteCoverage. Its polygons are the field, and then voids."""

    name = "navigate_complete_coverage"
    successes = (State.COMPLETE, State.FOUND)
    unknown_error, tf_error = 800, 802

    def order(self, asked: Any, frame: str) -> dict[str, Any]:
        if asked.field_filepath:
            raise InvalidInput("field_filepath is not read; give the field as polygons")
        if not asked.polygons:
            raise InvalidInput("the goal has no polygon")
        polygons: list[Polygon] = []
        for polygon in asked.polygons:
            corners = np.reshape([(point.x, point.y) for point in polygon.points], (-1, 2))
            polygons += as_polygons(self._frames.transform_points(corners, asked.frame_id, frame))
        field, *voids = polygons
        return {"zones": (field,), "voids": tuple(voids)}

    def feedback(self, seconds: float) -> Any:
        mission = self._mission
        course, executor = mission.course, mission.executor
        if executor and executor.activity is Activity.PLANNING and not course:
            return None  # it would say that 0 m remain
        feedback = self._action.Feedback(navigation_time=Duration(seconds=seconds).to_msg())
        if (pose := mission.context.pose()) and mission.context.world:
            header = self._node.header(mission.context.world.frame)
            feedback.current_pose = PoseStamped(header=header, pose=to_pose(*pose))
        if course and mission.job:
            seconds_left = course.seconds_left(mission.job.request.settings.robot)
            feedback.estimated_time_remaining = Duration(seconds=seconds_left).to_msg()
            feedback.distance_remaining = float(step_lengths(course.poses[course.at :]).sum())
        if executor:
            feedback.number_of_recoveries = min(executor.recovery.count, MOST_RECOVERIES)
        return feedback
