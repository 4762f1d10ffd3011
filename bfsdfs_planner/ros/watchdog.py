"""Stops the robot and its tool when a node can't: after `kill -9`, a crash or a hang.

Many bases, a TurtleBot 3 among them, keep to the last command for ever. So a node that moves
something reports to a process that runs this file, which sends the stop if the node falls silent.
The nodes of one launch share that process. It imports nothing of ours, so that it stays small.
"""

import json
import os
import select
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rclpy
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

if TYPE_CHECKING:
    from .runtime import BaseNode

GROUP_VARIABLE = "BFSDFS_WATCHDOG"  # nodes that have the same value of it share a watchdog
SILENCE = 2.0  # seconds without a heartbeat after which the node has hung
REPEATS, REPEAT_PERIOD = 20, 0.05  # so that the stop crosses a lossy link, and comes last
DISCOVERY_TIME = 3.0  # seconds for which a new publisher may have no listener yet
ARMED, DISARMED = b"armed", b"disarmed"  # the heartbeats; any other message is orders, in JSON


class Watchdog:
    """The node's end of the connection. The process acts only while `is_armed` says so."""

    def __init__(self, node: "BaseNode", is_armed: Callable[[], bool]) -> None:
        self._node, self._is_armed = node, is_armed
        self._publishers: Sequence[Publisher] = ()
        self._orders = self._last_beat = DISARMED
        group = os.environ.get(GROUP_VARIABLE) or uuid.uuid4().hex
        self._address = f"\0bfsdfs_watchdog_{group}"  # an abstract address, which leaves no file
        self._socket = _connected_to(self._address)
        node.add_chore(self._beat)

    def guard(self, publishers: Sequence[Publisher], actions: Sequence[str] = ()) -> None:
        """Say what a stop is: an empty message on these topics, and no goal for these actions.

        An empty Twist is a speed of zero, and an empty Bool is false.
        """
        self._publishers = publishers
        services = [self._node.resolve_service_name(f"{a}/_action/cancel_goal") for a in actions]
        orders = {"topics": list(map(_describe, publishers)), "services": services}
        self._orders = json.dumps(orders).encode()
        self._send(self._orders)

    def update(self) -> None:
        """Call it when `is_armed` may have changed, before anything is set moving."""
        if self._is_armed() != (self._last_beat == ARMED):
            self._beat()

    def close(self) -> None:
        """Send the stop from here, as the process may be ended together with its container.

        A watchdog that was armed at the last beat stays so, and sends the stop again.
        """
        for _ in range(REPEATS):
            for publisher in self._publishers:
                publisher.publish(publisher.msg_type())
            time.sleep(REPEAT_PERIOD)
        self._socket.close()

    def _beat(self) -> None:
        self._last_beat = ARMED if self._is_armed() else DISARMED
        self._send(self._last_beat)

    def _send(self, message: bytes) -> None:
        try:
            self._socket.send(message)
        except BlockingIOError:
            self._node.get_logger().error("the watchdog has hung", throttle_duration_sec=10)
        except ConnectionError:
            self._node.get_logger().warning("the watchdog has ended; starting another")
            self._socket.close()
            self._socket = _connected_to(self._address)
            with suppress(OSError):  # the next beat tries again
                self._socket.send(self._orders)
                self._socket.send(self._last_beat)


def _connected_to(address: str) -> socket.socket:
    """The first node to claim the address starts the process, and hands it the listening socket."""
    while True:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            with suppress(OSError):  # another node has claimed it
                listener.bind(address)
            if listener.getsockname():
                listener.listen()
                # In a session of its own, it outlives a signal to the whole process group. With the
                # node's name kept out of its arguments, it also outlives `pkill -f`.
                subprocess.Popen(
                    [sys.executable, Path(__file__).name],
                    cwd=Path(__file__).parent,
                    stdin=listener.fileno(),
                    stdout=subprocess.DEVNULL,  # or launch would not see the node end
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        if connection.connect_ex(address) == 0:
            return connection
        connection.close()
        time.sleep(REPEAT_PERIOD)  # the other node is about to listen


def _describe(publisher: Publisher) -> dict[str, Any]:
    return {
        "name": publisher.topic_name,
        "package": publisher.msg_type.__module__.partition(".")[0],
        "type": publisher.msg_type.__name__,
        "is_latched": publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    }


# The watchdog's own process


class _Ward:
    """One node that is watched, and the means to stop what it moves."""

    def __init__(self, node: Node, connection: socket.socket) -> None:
        self._node, self._connection = node, connection
        self._publishers: list[Publisher] = []
        self._cancellers: list[Any] = []
        self._is_armed, self.is_connected = False, True
        self._heard_at = self._ordered_at = time.monotonic()
        self._stopping_until = 0.0

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def is_stopping(self) -> bool:
        return time.monotonic() < self._stopping_until

    def listen(self) -> None:
        message = self._connection.recv(2**16)
        if message in (ARMED, DISARMED):
            self._is_armed, self._heard_at = message == ARMED, time.monotonic()
        elif message:
            self._take_orders(json.loads(message))
        else:
            self.is_connected = False
            self._connection.close()

    def stop_if_silent(self) -> None:
        now = time.monotonic()
        if self._is_armed and (not self.is_connected or now - self._heard_at > SILENCE):
            self._is_armed = False
            discovered_at = max(now, self._ordered_at + DISCOVERY_TIME)
            self._stopping_until = discovered_at + REPEATS * REPEAT_PERIOD
        if self.is_stopping:
            for publisher in self._publishers:
                publisher.publish(publisher.msg_type())
            for client in self._cancellers:
                client.call_async(CancelGoal.Request())  # with no id and no stamp: every goal

    def drop_orders(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.pop())
        while self._cancellers:
            self._node.destroy_client(self._cancellers.pop())

    def _take_orders(self, orders: dict[str, Any]) -> None:
        self.drop_orders()
        for topic in orders["topics"]:
            kind = getattr(import_module(f"{topic['package']}.msg"), topic["type"])
            qos = QoSProfile(depth=1)
            if topic["is_latched"]:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._publishers.append(self._node.create_publisher(kind, topic["name"], qos))
        self._cancellers = [self._node.create_client(CancelGoal, s) for s in orders["services"]]
        self._heard_at = self._ordered_at = time.monotonic()


def main() -> None:
    """It ends when the last node has gone, and has been stopped."""
    rclpy.init(args=[])
    node = rclpy.create_node(
        f"_bfsdfs_watchdog_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    listener, wards = socket.socket(fileno=sys.stdin.fileno()), list[_Ward]()
    while wards or select.select([listener], [], [], REPEAT_PERIOD)[0]:
        timeout = REPEAT_PERIOD if any(ward.is_stopping for ward in wards) else SILENCE / 10
        connected: list[Any] = [ward for ward in wards if ward.is_connected]
        for ready in select.select([listener, *connected], [], [], timeout)[0]:
            if isinstance(ready, _Ward):
                ready.listen()
            else:
                wards.append(_Ward(node, listener.accept()[0]))
        for ward in list(wards):
            ward.stop_if_silent()
            if not (ward.is_connected or ward.is_stopping):
                ward.drop_orders()
                wards.remove(ward)
    listener.close()
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
