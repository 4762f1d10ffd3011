"""Stops the robot and its tool when a node can't: after `kill -9`, a crash or a hang.

Many bases, a TurtleBot 3 among them, keep to the last command for ever. So each node that moves
something runs this file as a process of its own, which sends the stop if the node falls silent.
It imports nothing of ours, so that it starts quickly and stays small.
"""

import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from action_msgs.srv import CancelGoal
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

BEAT_PERIOD = 0.1  # seconds
SILENCE = 2.0  # seconds without a heartbeat after which the node has hung
REPEATS, REPEAT_PERIOD = 20, 0.05  # so that the stop crosses a lossy link, and comes last
DISCOVERY_TIME = 3.0  # seconds for which a new publisher may have no listener yet
ARMED, DISARMED = b"armed", b"disarmed"  # the heartbeats; any other line is orders, in JSON


class Watchdog:
    """The node's end of the pipe. The process acts only while `is_armed` says so."""

    def __init__(self, node: Node, is_armed: Callable[[], bool]) -> None:
        self._node, self._is_armed = node, is_armed
        self._publishers: Sequence[Publisher] = ()
        # In a session of its own, it outlives a signal to the whole process group. With the node's
        # name kept out of its arguments, it also outlives `pkill -f`.
        self._process = subprocess.Popen(
            [sys.executable, Path(__file__).name],
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        self._pipe = self._process.stdin
        os.set_blocking(self._pipe.fileno(), False)
        node.create_timer(BEAT_PERIOD, self.beat, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def guard(self, publishers: Sequence[Publisher], actions: Sequence[str] = ()) -> None:
        """Say what a stop is: an empty message on these topics, and no goal for these actions.

        An empty Twist is a speed of zero, and an empty Bool is false.
        """
        self._publishers = publishers
        services = [self._node.resolve_service_name(f"{a}/_action/cancel_goal") for a in actions]
        orders = {"topics": list(map(_describe, publishers)), "services": services}
        self._write(json.dumps(orders).encode())

    def beat(self) -> None:
        self._write(ARMED if self._is_armed() else DISARMED)

    def close(self) -> None:
        """Send the stop from here, as the process may be ended together with its container.

        A watchdog that was armed at the last beat stays so, and sends the stop again.
        """
        send_stop(self._publishers)
        self._pipe.close()

    def _write(self, line: bytes) -> None:
        try:
            self._pipe.write(line + b"\n")
        except BrokenPipeError:
            log = self._node.get_logger()
            log.error("the watchdog has ended; restart this node", throttle_duration_sec=10)


def send_stop(publishers: Sequence[Publisher], cancellers: Sequence[Any] = ()) -> None:
    for _ in range(REPEATS):
        for publisher in publishers:
            publisher.publish(publisher.msg_type())
        for client in cancellers:
            client.call_async(CancelGoal.Request())  # with no id and no stamp, it means every goal
        time.sleep(REPEAT_PERIOD)


def _describe(publisher: Publisher) -> dict[str, Any]:
    return {
        "name": publisher.topic_name,
        "package": publisher.msg_type.__module__.partition(".")[0],
        "type": publisher.msg_type.__name__,
        "is_latched": publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    }


# The watchdog's own process


def _take_orders(node: Node, orders: dict[str, Any]) -> None:
    for publisher in list(node.publishers):
        node.destroy_publisher(publisher)
    for client in list(node.clients):
        node.destroy_client(client)
    for topic in orders["topics"]:
        message_type = getattr(import_module(f"{topic['package']}.msg"), topic["type"])
        qos = QoSProfile(depth=1)
        if topic["is_latched"]:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        node.create_publisher(message_type, topic["name"], qos)
    for service in orders["services"]:
        node.create_client(CancelGoal, service)


def main() -> None:
    rclpy.init(args=[])
    node = rclpy.create_node(
        f"_bfsdfs_watchdog_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    pipe, is_armed, has_ended = sys.stdin.fileno(), False, False
    ordered_at = 0.0
    while not has_ended:
        is_readable = bool(select.select([pipe], [], [], SILENCE)[0])
        lines = os.read(pipe, 2**20).splitlines() if is_readable else []
        has_ended = is_readable and not lines
        if is_armed and not lines:
            is_armed = is_heard = False
            while not is_heard:
                is_heard = time.monotonic() > ordered_at + DISCOVERY_TIME
                send_stop(list(node.publishers), list(node.clients))
        for line in lines:
            if line in (ARMED, DISARMED):
                is_armed = line == ARMED
            else:
                _take_orders(node, json.loads(line))
                ordered_at = time.monotonic()
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
