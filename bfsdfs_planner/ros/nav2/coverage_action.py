"""opennav_coverage's NavigateCompleteCoverage action, driven by our mission."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from opennav_coverage_msgs.action import NavigateCompleteCoverage
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from ...errors import InvalidInput, PlanningError, TFError
from ...mission.job import Job
from ...mission.mission import Mission, NotReady
from ...mission.orders import as_polygons, ordered
from ...mission.outcome import Activity, State
from ...model.geometry import step_lengths
from ...planning.request import Polygon, Request
from ..messages import to_pose
from ..runtime import ManagedNode
from ..topics.frames import Frames

FEEDBACK_PERIOD = 0.2  # seconds
POSE_TRIES = 25  # one in each period
UNKNOWN, TF_ERROR = 800, 802  # the action's error codes; before Kilted it names only NONE
MOST_RECOVERIES = 2**15 - 1  # that the feedback's field can hold
SUCCESSES = (State.COMPLETE, State.FOUND)


class CoverageAction:
    """The first polygon is the field, and the others are voids. A new goal replaces the last."""

    def __init__(
        self,
        node: ManagedNode,
        mission: Mission,
        frames: Frames,
        start: Callable[[Callable[[Request], Request]], Awaitable[None]],
    ) -> None:
        self._node, self._mission, self._frames, self._start = node, mission, frames, start
        self._goal: Any = None  # the one that is being served
        self._request: Request | None = None  # and what it asks for
        self._began = 0.0
        self._ended: Future | None = None  # while its job runs; it gets the cause of a failure
        self._sleepers: list[Future] = []  # they are woken once a period
        self._server = ActionServer(
            node,
            NavigateCompleteCoverage,
            "navigate_complete_coverage",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        node.every(FEEDBACK_PERIOD, self._follow)

    async def _execute(self, goal: Any) -> Any:
        result, code = NavigateCompleteCoverage.Result(), UNKNOWN
        try:
            fault = await self._cover(goal)
        except PlanningError as error:
            fault, code = str(error), TF_ERROR if isinstance(error, TFError) else UNKNOWN
        if goal is self._goal:
            self._goal = self._request = self._ended = None
        if goal.is_cancel_requested:
            goal.canceled()
        elif fault:
            self._node.get_logger().error(f"navigate_complete_coverage: {fault}")
            result.error_code = code
            if hasattr(result, "error_msg"):
                result.error_msg = fault
            goal.abort()
        else:
            goal.succeed()
        return result

    async def _cover(self, goal: Any) -> str:
        self._node.require_active()
        field, *voids = self._polygons(goal.request)
        self._call_off("a newer goal took its place")
        self._goal, self._began = goal, self._node.seconds()

        def request_for(standing: Request) -> Request:
            if goal is not self._goal or goal.is_cancel_requested:
                raise PlanningError("it was called off before it began")
            self._request = ordered(standing, {}, zones=(field,), voids=tuple(voids))
            return self._request

        await self._start_when_placed(request_for)
        if goal is not self._goal:
            return "a newer goal took its place"
        self._ended = Future(executor=self._node.executor)
        return str(await self._ended)

    async def _start_when_placed(self, request_for: Callable[[Request], Request]) -> None:
        """A pose that is stale for a moment must not cost the client its goal."""
        for _ in range(POSE_TRIES):
            with suppress(NotReady):
                return await self._start(request_for)
            self._sleepers.append(Future(executor=self._node.executor))
            await self._sleepers[-1]
        return await self._start(request_for)

    def _polygons(self, asked: Any) -> list[Polygon]:
        world = self._mission.context.world
        if asked.field_filepath:
            raise InvalidInput("field_filepath is not read; give the field as polygons")
        if not asked.polygons:
            raise InvalidInput("the goal has no polygon")
        if world is None:
            raise NotReady("there is no map yet")
        polygons: list[Polygon] = []
        for polygon in asked.polygons:
            corners = np.reshape([(point.x, point.y) for point in polygon.points], (-1, 2))
            polygons += as_polygons(self._frames.bring_points(corners, asked.frame_id, world.frame))
        return polygons

    def _own_job(self) -> Job | None:
        job = self._mission.job
        return job if job and self._request and job.is_asked_by(self._request) else None

    def _call_off(self, why: str) -> None:
        if self._own_job() and self._mission.is_active:
            with suppress(PlanningError):
                self._mission.cancel()
        self._request = None
        self._finish(why)

    def _finish(self, fault: str) -> None:
        ended, self._ended = self._ended, None
        if ended:
            ended.set_result(fault)

    def _follow(self) -> None:
        while self._sleepers:
            self._sleepers.pop().set_result(True)
        mission, job = self._mission, self._own_job()
        if self._goal and self._goal.is_cancel_requested:
            self._call_off("cancelled")
        elif not self._ended:
            return
        elif job is None:
            self._finish("another job took its place")
        elif not mission.is_active:
            self._finish("" if mission.state in SUCCESSES else mission.message)
        elif mission.course or not _is_planning(mission):  # else it would say 0 m remain
            self._goal.publish_feedback(self._feedback(job))

    def _feedback(self, job: Job) -> Any:
        mission, now = self._mission, self._node.seconds()
        feedback, executor = NavigateCompleteCoverage.Feedback(), mission.executor
        feedback.navigation_time = Duration(seconds=max(now - self._began, 0)).to_msg()
        if (pose := mission.context.pose()) and mission.context.world:
            header = self._node.header(mission.context.world.frame)
            feedback.current_pose = PoseStamped(header=header, pose=to_pose(*pose))
        if course := mission.course:
            seconds = course.seconds_left(job.request.settings.robot)
            feedback.estimated_time_remaining = Duration(seconds=seconds).to_msg()
            feedback.distance_remaining = float(step_lengths(course.poses[course.at :]).sum())
        if executor:
            feedback.number_of_recoveries = min(executor.recovery.count, MOST_RECOVERIES)
        return feedback


def _is_planning(mission: Mission) -> bool:
    return mission.executor is not None and mission.executor.activity is Activity.PLANNING
