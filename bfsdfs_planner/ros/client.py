"""Commands a running mission or fleet from Python, in the manner of nav2_simple_commander."""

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
from ..mission.history import History
from ..mission.outcome import State
from ..mission.report import Report
from ..model.geometry import Point, checked_point
from ..model.room import checked_names
from ..model.zones import Zone
from ..planning.request import as_polygons
from ..support.files import write_files

POLL_PERIOD = 0.2  # seconds
REPLY_TIME = 1.0  # seconds after which a reply may have been lost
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
    longer, for as long as the mission is there. With `fleet`, it commands the node `/fleet`.
    """

    def __init__(
        self,
        namespace: str = "",
        timeout: float = 10.0,
        ros_args: Sequence[str] = (),
        *,
        fleet: bool = False,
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
        server = "/fleet" if fleet else "mission"
        self._launch_file = "fleet.launch.py" if fleet else "the robot's launch file"
        self._clients = {
            name: self._node.create_client(Trigger, f"{server}/{name}")
            for name in ("pause", "resume", "cancel", "snapshot", "draw_report", "history")
        }
        starter = self._node.create_client(SetParametersAtomically, f"{server}/start_with")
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

    def patrol(
        self,
        places: Sequence[str | Point] = (),
        laps: int = 1,
        *,
        best_order: bool = False,
        **settings: Any,
    ) -> None:
        """Start to visit places, given by name or as points; by default all of the rooms file's."""
        places = [places] if isinstance(places, str) else places
        stops = [each if isinstance(each, str) else checked_point(each, "place") for each in places]
        details = {"places": stops, "laps": laps, "best_order": best_order}
        self.start(task="patrol", details=json.dumps(details), **settings)

    def dock(self, **settings: Any) -> None:
        """Start the drive to the rooms file's dock, and onto it."""
        self.start(task="dock", **settings)

    def start(self, **settings: Any) -> None:
        """Start what the planner has been asked for. The settings hold for this job alone."""
        values = {n: str(v) if isinstance(v, PathLike) else v for n, v in settings.items()}
        parameters = [Parameter(n, value=v).to_parameter_msg() for n, v in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        self._wait_until_ready()
        self.job = self._command("start_with", request)

    def pause(self) -> None:
        self._command("pause", Trigger.Request())

    def resume(self) -> None:
        """Go on with the paused job, or else with the latest saved one."""
        self._wait_until_ready()
        self._command("resume", Trigger.Request())
        self.job = json.loads(self._ask("snapshot")).get("job")

    def cancel(self) -> None:
        self._command("cancel", Trigger.Request())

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
        write_files({Path(path): base64.b64decode(self._ask("draw_report", is_slow=True))})

    def history(self) -> History:
        """The reports of earlier jobs. Its `table()` is what `run_mission --history` prints."""
        answer = json.loads(self._ask("history"))
        reports = [Report.from_json(json.dumps(report)) for report in answer["reports"]]
        return History(reports, [Path(name) for name in answer["unreadable"]])

    def _wait_until_ready(self) -> None:
        """A robot that was just switched on needs a moment to be active, with a map and a pose.

        If that is not enough, the mission's refusal of the next command says what is missing.
        """
        deadline = time.monotonic() + self._timeout
        while not json.loads(self._ask("snapshot"))["is_ready"] and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)

    def _snapshot(self) -> dict[str, Any]:
        figures: dict[str, Any] = json.loads(self._ask("snapshot"))
        if self.job and "job" not in figures:  # a fleet that is restarted takes its job up again
            self._wait_until_ready()
            figures = json.loads(self._ask("snapshot"))
        if self.job and figures.get("job") != self.job:
            raise MissionError("the mission has been restarted, or given another job")
        return figures

    # DDS may drop a reply. Fast DDS often does so with the first one to a new client.

    def _ask(self, name: str, is_slow: bool = False) -> str:
        """A question changes nothing, so it is repeated until it is answered."""
        client, calls = self._connected(name), []
        deadline = time.monotonic() + self._timeout
        while True:
            calls.append(client.call_async(Trigger.Request()))
            if answer := self._first_answer(calls, REPLY_TIME * len(calls)):
                return _text_of(*answer)
            if time.monotonic() > deadline and not (is_slow and client.service_is_ready()):
                raise self._silence(name)

    def _command(self, name: str, request: Any) -> str:
        """A command is sent once. If no reply comes, the mission's snapshot has its answer."""
        client = self._connected(name)
        answered_before, *_ = json.loads(self._ask("snapshot"))["answers"].get(name, [0])
        call, deadline = client.call_async(request), time.monotonic() + self._timeout
        while not (answer := self._first_answer([call], REPLY_TIME)):
            snapshot = json.loads(self._ask("snapshot"))
            answered, *last_answer = snapshot["answers"].get(name, [0])
            if snapshot["is_busy"]:
                deadline = time.monotonic() + self._timeout
            elif answered > answered_before:
                return _text_of(*(self._first_answer([call], 0) or last_answer))
            elif time.monotonic() > deadline:
                raise self._silence(name)
        return _text_of(*answer)

    def _connected(self, name: str) -> Any:
        client, deadline = self._clients[name], time.monotonic() + self._timeout
        while not client.service_is_ready():
            if time.monotonic() > deadline:
                service = self._node.resolve_service_name(client.srv_name)
                raise MissionError(f"no node serves {service}; is {self._launch_file} running?")
            time.sleep(0.05)
        return client

    def _first_answer(self, calls: list[Any], seconds: float) -> tuple[bool, str] | None:
        deadline = time.monotonic() + seconds
        while not (replies := [call.result() for call in calls if call.done()]):
            if time.monotonic() > deadline:
                return None
            self._executor.spin_once(timeout_sec=0.05)
        if isinstance(replies[0], Trigger.Response):
            return replies[0].success, replies[0].message
        return replies[0].result.successful, replies[0].result.reason

    def _silence(self, name: str) -> MissionError:
        service = self._node.resolve_service_name(self._clients[name].srv_name)
        return MissionError(f"{service} did not answer within {self._timeout:g} s")


def _text_of(success: bool, text: str) -> str:
    if not success:
        raise MissionError(text)
    return text
