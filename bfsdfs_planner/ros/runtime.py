"""What all our nodes share: timers and services, the lifecycle, start-up and a clean exit."""

import math
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import rclpy
import rclpy.task
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import CallbackGroup, ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..errors import InvalidSetting, PlanningError
from .options import LifecycleOptions
from .parameters import Parameters

T = TypeVar("T")

POLL_PERIOD = 0.01  # seconds
CHORE_PERIOD = 0.5  # seconds
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CHECKED = "--checked"  # the argument by which a launch file says that it has read the parameters


class Inbox:
    """A subscription whose messages wait until they are taken. Any thread may take them.

    Each time that rclpy's executor wakes, it costs about a millisecond. So what comes often, and
    is needed only at a node's next tick, should not wake it.
    """

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile | int) -> None:
        self._subscription = node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=_NeverExecuted()
        )

    def take(self) -> Iterator[Any]:
        """The messages that have come, oldest first."""
        handle, kind = self._subscription.handle, self._subscription.msg_type
        while taken := handle.take_message(kind, False):
            yield taken[0]


class _NeverExecuted(CallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False

    def beginning_execution(self, entity: object) -> bool:
        return False

    def ending_execution(self, entity: object) -> None:
        """It never began."""


class BaseNode(Node):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        if CHECKED not in sys.argv:
            self._check_parameter_files()
        self._waiting: list[tuple[Callable[[], object], rclpy.task.Future]] = []
        self._poll = self.every(POLL_PERIOD, self._wake_those_waiting)
        self._poll.cancel()
        self._chores: list[Callable[[], object]] = []
        self.every(CHORE_PERIOD, self._do_chores)

    def open(self) -> None:
        """Called once, when the node is built and about to spin."""

    def close(self) -> None:
        """Called once on the way out, while the node can still publish."""

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which runs while simulated time stands still."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def add_chore(self, chore: Callable[[], object]) -> None:
        """Call it twice a second. All chores share one timer, so the executor wakes only once."""
        self._chores.append(chore)

    def log_errors_of(self, work: Callable[[], object]) -> None:
        """No message may take a node down, even one that rclpy can't read."""
        try:
            work()
        except Exception:
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=1)

    def at_rate(
        self, rate: float, callback: Callable[[], object], group: CallbackGroup | None = None
    ) -> None:
        """A timer for a control loop, in hertz. It keeps pace with simulated time, if that is used.

        Otherwise it runs on the steady clock. A timer on the system's clock stands still for as
        long as that clock is set back.
        """
        is_simulated = self.get_parameter("use_sim_time").value
        clock = self.get_clock() if is_simulated else Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / rate, callback, group, clock)

    def create_trigger(self, name: str, action: Callable[[], str | None]) -> None:
        """A Trigger service that answers with the action's text, or with its PlanningError."""

        def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, action() or ""
            except PlanningError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, respond)

    def create_waiting_trigger(self, name: str, action: Callable[[], Awaitable[str]]) -> None:
        """The same for an action that awaits something. Other callbacks run meanwhile."""

        async def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = await _outcome_of(action())
            return response

        self.create_service(Trigger, name, respond, callback_group=ReentrantCallbackGroup())

    def create_waiting_setter(
        self, name: str, action: Callable[[dict[str, Any]], Awaitable[str]]
    ) -> None:
        """The same for an action with arguments, which come as parameters."""

        async def respond(request: Any, response: Any) -> Any:
            given = {p.name: Parameter.from_parameter_msg(p).value for p in request.parameters}
            response.result.successful, response.result.reason = await _outcome_of(action(given))
            return response

        group = ReentrantCallbackGroup()
        self.create_service(SetParametersAtomically, name, respond, callback_group=group)

    def header(self, frame: str) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)

    def seconds(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    async def result_of(self, work: "Future[T]") -> T:
        """Wait for another thread, while the executor gets on with other callbacks."""
        done = rclpy.task.Future(executor=self.executor)

        def wake(_: "Future[T]") -> None:
            done.set_result(True)
            if executor := self.executor:
                executor.wake()

        work.add_done_callback(wake)
        await done
        return work.result()

    async def until(self, condition: Callable[[], object], timeout: float = math.inf) -> None:
        """Wait for a condition or for so many seconds, while the executor gets on."""
        if condition():
            return
        deadline, done = time.monotonic() + timeout, rclpy.task.Future(executor=self.executor)
        self._waiting.append((lambda: condition() or time.monotonic() > deadline, done))
        self._poll.reset()
        await done

    def _do_chores(self) -> None:
        for chore in self._chores:
            self.log_errors_of(chore)

    def _wake_those_waiting(self) -> None:
        for condition, done in self._waiting:
            if condition():
                done.set_result(True)
        self._waiting = [(condition, done) for condition, done in self._waiting if not done.done()]
        if not self._waiting:
            self._poll.cancel()

    def _check_parameter_files(self) -> None:
        """For `ros2 run`. ROS skips a section that does not match the node's full name."""
        name, namespace = self.get_name(), self.get_namespace()
        for flag, file in pairwise(sys.argv):
            if flag != "--params-file":
                continue
            from .declared import checked_sections  # it loads the code of every node

            for section in checked_sections(file, name, namespace, self.get_logger().warning):
                if not section.is_read_by_ros(name, namespace):
                    raise InvalidSetting(
                        f"{file}: in the namespace {namespace}, ROS would ignore the parameters "
                        f"under {name}; put them under /**/{name}, or use our launch files"
                    )


async def _outcome_of(action: Awaitable[str]) -> tuple[bool, str]:
    try:
        return True, await action
    except PlanningError as error:
        return False, str(error)


def own_folder(namespace: str = "") -> Path:
    """Where a robot's files are kept."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return home / "bfsdfs_planner" / namespace.lstrip("/")


def run(*makers: Callable[[], BaseNode]) -> int:
    """Spin nodes until a signal ends them. rclpy's own handlers would cut off our last messages."""
    signals: list[int] = []
    endings = [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
        endings.append(signal.SIGHUP)
    for number in endings:
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        nodes = [make_node() for make_node in makers]
    except PlanningError as error:
        print(f"cannot start: {error}", file=sys.stderr)
        rclpy.shutdown()
        return 2
    spinners = [_Spinner(node) for node in nodes]
    for spinner in spinners:
        spinner.start()
    while not signals and all(spinner.is_alive() for spinner in spinners):
        time.sleep(0.05)
    for number in endings:  # Ctrl-C arrives twice under launch
        signal.signal(number, signal.SIG_IGN)
    for spinner in spinners:
        spinner.stop()
    for spinner in spinners:
        spinner.join()
    rclpy.shutdown()
    return 0 if all(spinner.has_closed for spinner in spinners) else 1


class _Spinner(threading.Thread):
    """A node's own thread and executor. All its callbacks run there, one at a time."""

    def __init__(self, node: BaseNode) -> None:
        super().__init__(name=node.get_name())
        self._node, self._is_wanted, self.has_closed = node, True, False
        self._ending = node.create_guard_condition(self._end)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def stop(self) -> None:
        if self.is_alive():
            self._ending.trigger()

    def run(self) -> None:
        node = self._node
        try:
            node.open()
            while self._is_wanted:
                node.log_errors_of(self._executor.spin_once)
        finally:
            node.close()
            self._executor.shutdown(timeout_sec=1)
            node.destroy_node()
        self.has_closed = True

    def _end(self) -> None:
        self._is_wanted = False


class NotActive(PlanningError):
    """The node is waiting for a lifecycle manager to activate it."""


class ManagedNode(BaseNode, LifecycleNode):
    """A lifecycle node that activates itself, unless the parameter `managed` is set.

    Its topics and services exist in every state, so that it misses no input and can say why it
    refuses a command. Configuring and cleaning up therefore have nothing to do.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_activated = False
        self._is_managed = Parameters(self, LifecycleOptions, fixed=["managed"]).value.managed
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._change_state_or_refuse, service.callback)

    def start_work(self) -> None:
        """Called when the node has become active."""

    def stop_work(self) -> None:
        """Called when the node has ceased to be active. It must stop whatever it moves."""

    def require_active(self) -> None:
        if not self.is_activated:
            raise NotActive(
                f"{self.get_name()} is not active; "
                "activate it with its lifecycle manager or `ros2 lifecycle set`"
            )

    def open(self) -> None:
        if not self._is_managed:
            self.trigger_configure()
            self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_activated = True
        self.start_work()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_activated = False
        self.stop_work()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    def _change_state_or_refuse(
        self,
        change_state: Callable[[ChangeState.Request, ChangeState.Response], ChangeState.Response],
        request: ChangeState.Request,
        response: ChangeState.Response,
    ) -> ChangeState.Response:
        """Answer a request for a transition that the present state lacks, as rclcpp does.

        On Humble and Jazzy, rclpy raises and sends no answer, for which Nav2's manager would wait
        for ever. A second pause is enough to cause that.
        """
        try:
            return change_state(request, response)
        except RuntimeError as error:
            self.get_logger().error(f"refused a lifecycle transition: {error}")
            return ChangeState.Response(success=False)
