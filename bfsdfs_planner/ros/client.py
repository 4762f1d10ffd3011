"""Commands a running mission from Python, in the manner of nav2_simple_commander."""

import base64
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from ..errors import PlanningError
from ..mission.orders import as_polygons
from ..mission.outcome import State
from ..mission.report import Report
from ..model.geometry import Point, checked_point
from ..model.room import checked_names
from ..model.zones import Zone
from ..support.files import write_files

POLL_PERIOD = 0.2  # seconds
UNFINISHED = (State.RUNNING, State.PAUSED, State.CHARGING)


class MissionError(PlanningError):
    """The mission refused a command, did not answer, or dropped the job."""


@dataclass(frozen=True)
class Feedback:
    state: State
    message: str
    progress: float | None  # 0 to 1
    time_left: float | None  # seconds
    room: str | None  # that the robot is in, if the job has rooms


class MissionClient:
    """It has a ROS context and a node of its own, and leaves Ctrl-C to your program.

    `timeout` is how many seconds the mission may take to appear or to answer. Planning may take
    longer, for as long as the mission is there.
    """

    def __init__(
        self, namespace: str = "", timeout: float = 10.0, ros_args: Sequence[str] = ()
    ) -> None:
        self._timeout, self._context = timeout, rclpy.Context()
        rclpy.init(
            args=list(ros_args),
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self._node = rclpy.create_node("mission_client", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._clients = {
            name: self._node.create_client(Trigger, f"mission/{name}")
            for name in ("pause", "resume", "cancel", "snapshot", "draw_report")
        }
        starter = self._node.create_client(SetParametersAtomically, "mission/start_with")
        self._clients["start_with"] = starter
        self.job: str | None = None  # the id of the job that was started or resumed from here

    def __enter__(self) -> "MissionClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The robot goes on with its job."""
        self._executor.shutdown()
        self._node.destroy_node()
        rclpy.shutdown(context=self._context)

    def cover(
        self,
        rooms: Sequence[str] = (),
        *,
        zone: Zone | None = None,
        voids: Zone | None = None,
        **settings: Any,
    ) -> None:
        """Start to cover some rooms, a zone less its voids, or else all the floor."""
        shapes = {"zone": zone, "voids": voids}
        texts = {name: json.dumps(as_polygons(each)) for name, each in shapes.items()}
        self.start(rooms=list(checked_names(rooms)) or "", **texts, **settings)

    def go_to(self, goal: Point, **settings: Any) -> None:
        """Start a trip to x, y or x, y, yaw in the map's frame."""
        self.start(
            goal=list(checked_point(goal, "goal")), **{"algorithm": "hybrid_astar"} | settings
        )

    def start(self, **settings: Any) -> None:
        """Start what the planner has been asked for. The settings hold for this job alone."""
        values = {n: str(v) if isinstance(v, PathLike) else v for n, v in settings.items()}
        parameters = [Parameter(n, value=v).to_parameter_msg() for n, v in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        self._wait_until_ready()
        self.job = self._start_with(request)

    def pause(self) -> None:
        self._trigger("pause")

    def resume(self) -> None:
        """Go on with the paused job, or else with the latest saved one."""
        self._wait_until_ready()
        self._trigger("resume", is_slow=True)
        self.job = json.loads(self._trigger("snapshot")).get("job")

    def cancel(self) -> None:
        self._trigger("cancel")

    def feedback(self) -> Feedback:
        figures = self._snapshot()
        others = (figures.get(name) for name in ("progress", "time_left", "room"))
        return Feedback(State(figures["state"]), figures["message"], *others)

    def notice(self) -> str:
        """Says so if the start went on with a saved job. It is empty if the job began afresh."""
        return str(self._snapshot()["notice"])

    def is_done(self) -> bool:
        """A job that is paused or charging is not done."""
        return self.feedback().state not in UNFINISHED

    def report(self) -> Report | None:
        """None until the job has ended."""
        text = self._snapshot()["report"]
        return Report.from_json(text) if text else None

    def wait(self, on_feedback: Callable[[Feedback], None] | None = None) -> Report:
        """Wait for the job to end, however it does."""
        while (feedback := self.feedback()).state in UNFINISHED:
            if on_feedback:
                on_feedback(feedback)
            time.sleep(POLL_PERIOD)
        if report := self.report():
            return report
        raise MissionError("no job has been started")

    def save_picture(self, path: str | PathLike[str]) -> None:
        """Write the latest report as a PNG."""
        write_files({Path(path): base64.b64decode(self._trigger("draw_report", is_slow=True))})

    def _wait_until_ready(self) -> None:
        """A robot that was just switched on needs a moment to be active, with a map and a pose.

        If that is not enough, the mission's refusal of the next command says what is missing.
        """
        deadline = time.monotonic() + self._timeout
        while not json.loads(self._trigger("snapshot"))["is_ready"] and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)

    def _start_with(self, request: SetParametersAtomically.Request) -> str:
        result = self._call("start_with", request, is_slow=True).result
        if not result.successful:
            raise MissionError(result.reason)
        return str(result.reason)

    def _snapshot(self) -> dict[str, Any]:
        figures: dict[str, Any] = json.loads(self._trigger("snapshot"))
        if self.job and figures.get("job") != self.job:
            raise MissionError("the mission has been restarted, or given another job")
        return figures

    def _trigger(self, name: str, is_slow: bool = False) -> str:
        answer = self._call(name, Trigger.Request(), is_slow)
        if not answer.success:
            raise MissionError(answer.message)
        return str(answer.message)

    def _call(self, name: str, request: Any, is_slow: bool) -> Any:
        client = self._clients[name]
        service = self._node.resolve_service_name(client.srv_name)
        deadline = time.monotonic() + self._timeout
        while not client.service_is_ready():
            if time.monotonic() > deadline:
                raise MissionError(f"no node serves {service}; is the robot's launch file running?")
            time.sleep(0.05)
        answer, deadline = client.call_async(request), time.monotonic() + self._timeout
        while not answer.done():
            if is_slow and client.service_is_ready():
                deadline = time.monotonic() + self._timeout
            if time.monotonic() > deadline:
                raise MissionError(f"{service} did not answer within {self._timeout:g} s")
            self._executor.spin_once(timeout_sec=0.05)
        return answer.result()
