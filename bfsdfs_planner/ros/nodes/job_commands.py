"""The services with which a job is started, paused, resumed or cancelled, and asked about.

A robot's `mission` and a fleet's coordinator have the same ones, so one client commands both.
"""

import base64
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ...errors import InvalidInput, InvalidSetting, PlanningError
from ...mission.outcome import State
from ...model.geometry import checked_point
from ...planning.request import Request, as_polygons, ordered
from ...rooms.figures import ReportView
from ..runtime import BaseNode
from .job_outputs import JobOutputs, JobRunner

Change = Callable[[Request], Request]  # makes a job's request of the planner's

# Seconds from the node's own start. Nothing announces a keep-out mask, a docking server, a battery
# or a fleet's robot, so a job waits this long for them to be discovered.
DISCOVERY_TIME = 2.0
# Seconds for which a start waits for what it needs: from the node's own start, as the other nodes
# may be starting too, and else from the command.
START_UP_TIME, PATIENCE = 20.0, 5.0


class JobCommands(ABC):
    """`on_change` is called when a command has changed the runner's state."""

    needs: str  # what a start may have to wait for, in words

    def __init__(
        self,
        node: BaseNode,
        runner: JobRunner,
        outputs: JobOutputs,
        worker: Executor,
        on_change: Callable[[], None],
    ) -> None:
        self._node, self._runner, self._outputs = node, runner, outputs
        self._worker, self._on_change = worker, on_change
        self._starts: set[object] = set()  # a token for each that is waiting
        self._made_at = time.monotonic()
        self._unanswered = 0
        self._answers: dict[str, tuple[int, bool, str]] = {}  # how many, and the last of them

        commands: dict[str, Callable[[], Awaitable[str]]] = {
            "start": self._start,
            "resume": self._resume,
            "pause": partial(self._stop, runner.pause),
            "cancel": partial(self._stop, runner.cancel),
        }
        for name, command in commands.items():
            node.create_waiting_trigger(f"~/{name}", partial(self._noted, name, command))
        node.create_waiting_setter("~/start_with", self._start_with)
        node.create_trigger("~/snapshot", self._snapshot)
        node.create_waiting_trigger("~/draw_report", self._draw_report)
        node.create_waiting_trigger("~/history", self._history)

    @abstractmethod
    async def start(self, change: Change | None = None) -> str:
        """Start the planner's job, or what `change` makes of it."""

    @abstractmethod
    async def resume(self) -> str:
        """Go on with the paused job, or else the latest saved one."""

    @abstractmethod
    def _require_active(self) -> None:
        """Raise a PlanningError if the node takes no commands just now."""

    @abstractmethod
    def _has_all_it_needs(self) -> bool:
        """Whether there is nothing for a start to wait for."""

    def _is_ready(self) -> bool:
        """What a client waits for."""
        return self._runner.is_ready

    # Starting

    async def wait_until_ready(self) -> None:
        await self._unless_called_off(self._until_ready)

    async def _until_ready(self) -> None:
        """If waiting does not help, the refusal that follows says what is missing."""
        node = self._node

        def is_over() -> bool:
            if not self._starts or self._runner.state is State.RUNNING:
                return True
            has_all = node.seconds() and self._has_all_it_needs()
            return bool(has_all) and self._age() >= DISCOVERY_TIME

        if not is_over():
            node.get_logger().info(f"a start is waiting for {self.needs}")
            await node.until(is_over, max(START_UP_TIME - self._age(), PATIENCE))
        if not node.seconds():
            raise InvalidInput("use_sim_time is true, but no time has come on /clock")
        if not self._starts:
            raise InvalidInput("the start was called off")

    def _age(self) -> float:
        return time.monotonic() - self._made_at

    async def _unless_called_off(self, prepare: Callable[[], Awaitable[Any]]) -> Any:
        """Every way to set a robot off begins here."""
        token = object()
        self._require_active()
        self._starts.add(token)
        try:
            answer = await prepare()
            if token not in self._starts:
                raise InvalidInput("the start was called off")
            return answer
        finally:
            self._starts.discard(token)

    async def _until_planned(self) -> None:
        """So that a failure to plan is the service's answer."""
        runner = self._runner
        await self._node.until(lambda: not runner.is_planning_first_step)
        if runner.state is State.FAILED:
            raise PlanningError(str(runner.failure))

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
            assert self._runner.job
            return self._runner.job.id

        return await self._noted("start_with", start)

    async def _resume(self) -> str:
        message = await self.resume()
        self._on_change()
        await self._until_planned()
        return message

    # Stopping

    def call_off_starts(self) -> None:
        self._starts.clear()

    async def _stop(self, command: Callable[[], str]) -> str:
        """It answers when the progress is on disk."""
        self._require_active()
        was_starting = bool(self._starts)
        self.call_off_starts()
        if was_starting and self._runner.state not in (State.RUNNING, State.CHARGING):
            return "the start was called off"
        message = command()
        self._on_change()
        await self._node.result_of(self._runner.store.flushed())
        return message

    # Questions

    async def _noted(self, name: str, command: Callable[[], Awaitable[str]]) -> str:
        """Keep a command's answer for `~/snapshot`, where a client that missed it can look."""
        success, text = False, f"internal error; see the {self._node.get_name()}'s log"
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
        runner = self._runner
        return json.dumps(
            self._outputs.figures()
            | {
                "message": runner.message,
                "notice": runner.notice,
                "report": runner.report.to_json() if runner.report else None,
                "is_ready": self._is_ready(),
                "is_busy": self._unanswered > 0,
                "answers": self._answers,
            }
        )

    async def _draw_report(self) -> str:
        return await self._node.result_of(self._worker.submit(_picture, self._runner.report_view()))

    async def _history(self) -> str:
        history = await self._node.result_of(self._runner.history())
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
