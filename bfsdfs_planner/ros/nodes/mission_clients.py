"""The mission node's services for programs, and its battery."""

import base64
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from importlib.util import find_spec
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState
from std_srvs.srv import Trigger

from ...errors import InvalidSetting, PlanningError
from ...mission.mission import Mission
from ...mission.orders import as_polygons, ordered
from ...mission.report_picture import view_of
from ...model.geometry import checked_point
from ...planning.request import Request
from ...rooms.report_view import ReportView
from ..runtime import ManagedNode
from ..topics.frames import Frames
from .mission_outputs import figures_of

# Starts the job that a function makes of the planner's request, and returns once it is planned.
Starter = Callable[[Callable[[Request], Request]], Awaitable[None]]


class MissionClients:
    def __init__(
        self, node: ManagedNode, mission: Mission, frames: Frames, start: Starter, thread: Executor
    ) -> None:
        self._node, self._mission, self._start, self._thread = node, mission, start, thread
        group = ReentrantCallbackGroup()
        node.create_service(
            SetParametersAtomically, "~/start_with", self._start_with, callback_group=group
        )
        node.create_service(Trigger, "~/draw_report", self._draw_report, callback_group=group)
        node.create_trigger("~/snapshot", self._snapshot)
        node.create_subscription(
            BatteryState, "battery_state", self._on_battery, qos_profile_sensor_data
        )
        if find_spec("opennav_coverage_msgs"):
            from ..nav2.coverage_action import CoverageAction

            self._action = CoverageAction(node, mission, frames, start)

    def _on_battery(self, message: BatteryState) -> None:
        is_full = message.power_supply_status == BatteryState.POWER_SUPPLY_STATUS_FULL
        self._mission.context.battery.read(message.percentage, is_full)

    async def _start_with(
        self, request: SetParametersAtomically.Request, response: SetParametersAtomically.Response
    ) -> SetParametersAtomically.Response:
        try:
            given = {
                each.name: Parameter.from_parameter_msg(each).value for each in request.parameters
            }
            zones, voids = (as_polygons(_from_json(given, name)) for name in ("zone", "voids"))
            goal = checked_point(given.pop("goal"), "goal") if "goal" in given else None
            await self._start(lambda own: ordered(own, given, zones=zones, voids=voids, goal=goal))
            assert self._mission.job
            response.result.successful, response.result.reason = True, self._mission.job.id
        except PlanningError as error:
            response.result.reason = str(error)
        return response

    def _snapshot(self) -> str:
        mission = self._mission
        report = mission.report.to_json() if mission.report else None
        texts = {"message": mission.message, "notice": mission.notice, "report": report}
        is_ready = self._node.is_activated and mission.is_ready
        return json.dumps(figures_of(mission) | texts | {"is_ready": is_ready})

    async def _draw_report(self, _: Trigger.Request, response: Trigger.Response) -> Any:
        try:
            work = self._thread.submit(_picture, view_of(self._mission))
            response.success, response.message = True, await self._node.result_of(work)
        except PlanningError as error:
            response.message = str(error)
        return response


def _from_json(given: dict[str, Any], name: str) -> Any:
    try:
        return json.loads(given.pop(name, "null"))
    except (TypeError, ValueError, RecursionError):
        raise InvalidSetting(f"{name} must be text of the form [[x, y], ...]") from None


def _picture(view: ReportView) -> str:
    from ...render.rooms import report_picture  # matplotlib takes half a second to load

    return base64.b64encode(report_picture(view, "png")).decode()
