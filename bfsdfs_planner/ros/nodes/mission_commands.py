"""The mission node's services: every way to start, pause, resume or cancel a job."""

import base64
import json
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any

from ...errors import InvalidInput, InvalidSetting, PlanningError
from ...mission.course import Course
from ...mission.executor import BRAKING_TIME
from ...mission.mission import Mission
from ...mission.outcome import State
from ...model.geometry import checked_point
from ...planning.request import Request, as_polygons, ordered
from ...rooms.figures import ReportView
from ..runtime import ManagedNode
from ..topics.links import PlannerLink
from .mission_outputs import figures_of

Change = Callable[[Request], Request]  # makes a job's request of the planner's

SETTLING_TIME = 2 * BRAKING_TIME  # seconds in which the robot stops, and the planner sees where
# Seconds from the node's own start. Nothing announces a keep-out mask, a docking server or a
# battery, so a job waits this long for such inputs to be discovered.
DISCOVERY_TIME = 2.0
# Seconds for which a start waits for a map, a pose and the planner: from the node's own start, as
# the rest of the robot may be starting too, and else from the command.
START_UP_TIME, PATIENCE = 20.0, 5.0


class MissionCommands:
    """`on_change` is called when a command has changed the mission's state."""

    def __init__(
        self, node: ManagedNode, mission: Mission, worker: Executor, on_change: Callable[[], None]
    ) -> None:
        self._node, self._mission = node, mission
        self._worker, self._on_change = worker, on_change
        self._planner = PlannerLink(node, on_deactivated=node.stop_work)
        self._starts: set[object] = set()  # a token for each that waits for the planner
        self._halted_at, self._made_at = -math.inf, time.monotonic()
        self._unanswered = 0
        self._answers: dict[str, tuple[int, bool, str]] = {}  # how many, and the last of them

        commands: dict[str, Callable[[], Awaitable[str]]] = {
            "start": self._start,
            "resume": self._resume,
            "pause": partial(self._stop, mission.pause),
            "cancel": partial(self._stop, mission.cancel),
        }
        for name, command in commands.items():
            node.create_waiting_trigger(f"~/{name}", partial(self._noted, name, command))
        node.create_waiting_setter("~/start_with", self._start_with)
        node.create_trigger("~/snapshot", self._snapshot)
        node.create_waiting_trigger("~/draw_report", self._draw_report)
        node.create_waiting_trigger("~/history", self._history)

    # Starting

    async def start(self, change: Change | None = None) -> str:
        """Start the planner's job, or what `change` makes of it."""
        request, shown = await self._unless_called_off(partial(self._job, change))
        message = self._mission.start(request, shown)
        self._node.get_logger().info(message)
        self._on_change()
        return message

    async def wait_until_ready(self) -> None:
        """For a job that can't even be described without the map."""
        await self._unless_called_off(self._until_ready)

    async def _until_ready(self) -> None:
        """If waiting does not help, the refusal that follows says what is missing."""
        node, mission = self._node, self._mission

        def is_over() -> bool:
            if not self._starts or mission.state is State.RUNNING:
                return True
            has_all = node.seconds() and mission.is_ready and self._planner.is_there
            return bool(has_all) and self._age() >= DISCOVERY_TIME

        if not is_over():
            node.get_logger().info("a start is waiting for the map, the pose and the planner")
            await node.until(is_over, max(START_UP_TIME - self._age(), PATIENCE))
        if not node.seconds():
            raise InvalidInput("use_sim_time is true, but no time has come on /clock")
        if not self._starts:
            raise InvalidInput("the start was called off")

    def _age(self) -> float:
        return time.monotonic() - self._made_at

    async def _job(self, change: Change | None) -> tuple[Request, Course | None]:
        """The request, and the plan that RViz shows if that is for the same request.

        Without that plan the mission plans for itself, and reports it if that fails.
        """
        planner, mission = self._planner, self._mission
        await self._until_ready()
        planner.acknowledge(planner.shown)
        wanted = None
        if change:
            standing = await planner.request()
            wanted = change(standing)
            if wanted != standing:
                return wanted, None
        if mission.is_ready and mission.state is not State.RUNNING:  # else it will be refused
            handed = await planner.hand_over(is_wanted=lambda: bool(self._starts))
            if handed and wanted in (None, handed[0]):
                return handed
        return wanted or await planner.request(), None

    async def _unless_called_off(self, ask_planner: Callable[[], Awaitable[Any]]) -> Any:
        """Every way to set the robot off begins here."""
        node, token = self._node, object()
        node.require_active()
        self._starts.add(token)
        try:
            answer = await ask_planner()
            if token not in self._starts:
                raise InvalidInput("the start was called off")
            return answer
        finally:
            self._starts.discard(token)

    async def _until_planned(self) -> None:
        """So that a failure to plan is the service's answer."""
        mission = self._mission
        await self._node.until(lambda: not mission.is_planning_first_step)
        if mission.state is State.FAILED:
            raise PlanningError(str(mission.failure))

    async def _start(self, change: Change | None = None) -> str:
        message = await self.start(change)
        await self._until_planned()
        return message

    async def _start_with(self, given: dict[str, Any]) -> str:
        async def start() -> str:
            zones, voids = (as_polygons(_from_json(given, name)) for name in ("zone", "voids"))
            goal = checked_point(given.pop("goal"), "goal") if "goal" in given else None
            job = {"task": given.pop("task", ""), "details": _from_json(given, "details")}
            await self._start(
                lambda own: ordered(own, given, zones=zones, voids=voids, goal=goal, **job)
            )
            assert self._mission.job
            return self._mission.job.id

        return await self._noted("start_with", start)

    async def _resume(self) -> str:
        async def todays_request() -> Request:
            await self._until_ready()
            return await self._planner.request()

        request = await self._unless_called_off(todays_request)
        message = self._mission.resume(request.settings)
        self._on_change()
        await self._until_planned()
        return message

    async def take_over(self) -> None:
        """With `autostart`: halt for a new plan, and drive it once the robot stands."""
        mission, planner = self._mission, self._planner
        if self._starts or not planner.has_news:
            return
        with suppress(PlanningError):  # it is tried again
            shown, request = planner.shown, await self._unless_called_off(planner.request)
            is_same = mission.job is not None and mission.job.request == request
            if is_same and mission.executor and mission.executor.task.is_map_redrawn:
                planner.acknowledge(shown)  # SLAM has drawn a map; the mission heeds that itself
            elif mission.state is State.RUNNING:
                mission.pause()
                self._halted_at = mission.context.clock.now
            elif not shown:
                planner.acknowledge(shown)
            elif mission.is_ready and mission.context.clock.now - self._halted_at >= SETTLING_TIME:
                await self.start()

    # Stopping

    def call_off_starts(self) -> None:
        """Neither a start that is waiting for the planner, nor its plan, may set the robot off."""
        self._starts.clear()
        self._planner.acknowledge(self._planner.shown)

    async def _stop(self, command: Callable[[], str]) -> str:
        """It answers when the progress is on disk."""
        self._node.require_active()
        was_starting = bool(self._starts)
        self.call_off_starts()
        if was_starting and self._mission.state not in (State.RUNNING, State.CHARGING):
            return "the start was called off"
        message = command()
        self._on_change()
        await self._node.result_of(self._mission.store.flushed())
        return message

    # Questions

    async def _noted(self, name: str, command: Callable[[], Awaitable[str]]) -> str:
        """Keep a command's answer for `~/snapshot`, where a client that missed it can look."""
        success, text = False, "internal error; see the mission's log"
        self._unanswered += 1
        try:
            success, text = True, await command()
            return text
        except PlanningError as error:
            text = str(error)
            raise
        finally:
            self._unanswered -= 1
            count = self._answers[name][0] if name in self._answers else 0
            self._answers[name] = (count + 1, success, text)

    def _snapshot(self) -> str:
        mission = self._mission
        return json.dumps(
            figures_of(mission)
            | {
                "message": mission.message,
                "notice": mission.notice,
                "report": mission.report.to_json() if mission.report else None,
                "is_ready": self._node.is_activated and mission.is_ready,
                "is_busy": self._unanswered > 0,
                "answers": self._answers,
            }
        )

    async def _draw_report(self) -> str:
        return await self._node.result_of(
            self._worker.submit(_picture, self._mission.report_view())
        )

    async def _history(self) -> str:
        history = await self._node.result_of(self._mission.history())
        reports = [json.loads(report.to_json()) for report in history.reports]
        return json.dumps({"reports": reports, "unreadable": list(map(str, history.unreadable))})


def _from_json(given: dict[str, Any], name: str) -> Any:
    try:
        return json.loads(given.pop(name, "null"))
    except (TypeError, ValueError, RecursionError):
        raise InvalidSetting(f"{name} must be JSON, given as text") from None


def _picture(view: ReportView) -> str:
    from ...render.rooms import report_picture  # matplotlib takes half a second to load

    return base64.b64encode(report_picture(view, "png")).decode()
