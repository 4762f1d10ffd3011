"""Running a node: start-up, signals, a clean exit, and waiting for other threads."""

import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import rclpy
import rclpy.task
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..errors import PlanningError

T = TypeVar("T")

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class BaseNode(Node):
    def open(self) -> None:
        """Called once, when the node is built and about to spin."""

    def close(self) -> None:
        """Called once on the way out, while the node can still publish."""

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which runs while simulated time stands still."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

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


def run(make_node: Callable[[], BaseNode]) -> int:
    """Spin until a signal ends it. rclpy's own handlers would cut off our last messages."""
    signals: list[int] = []
    endings = [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
        endings.append(signal.SIGHUP)
    for number in endings:
        signal.signal(number, lambda number, _: signals.append(number))
    sys.setswitchinterval(0.0005)  # so that callbacks don't wait long behind a planning thread
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except PlanningError as error:
        print(f"cannot start: {error}", file=sys.stderr)
        rclpy.shutdown()
        return 2
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        node.open()
        while not signals:
            try:
                executor.spin_once(timeout_sec=0.05)
            except Exception:  # no message may take a node down, even one that rclpy can't read
                node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1)
    finally:
        for number in endings:  # Ctrl-C arrives twice under launch
            signal.signal(number, signal.SIG_IGN)
        node.close()
        executor.shutdown(timeout_sec=1)
        node.destroy_node()
        rclpy.shutdown()
    return 0
