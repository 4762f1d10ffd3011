"""Finds out whether a topic's grids come from Nav2's map_server, and from which file."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, NodeNameNonExistentError

POLL_PERIOD = 0.02  # seconds
ANSWER_WITHIN = 3.0  # seconds; a node need not offer its parameters at all
UNDISCOVERED = "_NODE_NAME_UNKNOWN_"  # a message can arrive before the name of its sender


class MapSource:
    """Asks the topic's publishers for their `yaml_filename` parameter, without blocking.

    `on_answer` gets one file name for each map_server, which is empty if it names none.
    Publishers that turn out to be something else, such as SLAM, are asked only once.
    """

    def __init__(self, node: Node, topic: str, on_answer: Callable[[list[str]], None]) -> None:
        self._node, self._topic, self._on_answer = node, topic, on_answer
        self._other_publishers: set[bytes] = set()
        self._clients: dict[str, Any] = {}
        self._requests: dict[str, Any] = {}  # futures, by the name of the node that was asked
        self._deadline = 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self._timer.cancel()

    def ask(self) -> None:
        if self._timer.is_canceled():
            self._deadline = time.monotonic() + ANSWER_WITHIN
            self._timer.reset()
            self._poll()

    def _poll(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        unchecked = [p for p in publishers if bytes(p.endpoint_gid) not in self._other_publishers]
        answers = [self._answer_of(publisher) for publisher in unchecked]
        if (None in answers or not publishers) and time.monotonic() < self._deadline:
            return
        self._timer.cancel()
        for client in self._clients.values():
            self._node.destroy_client(client)
        self._clients, self._requests = {}, {}
        files = []
        for publisher, answer in zip(unchecked, answers, strict=True):
            file = answer.values[0].string_value if answer and answer.values else ""
            if file or self._loads_maps(publisher):
                files.append(file)
            else:
                self._other_publishers.add(bytes(publisher.endpoint_gid))
        self._on_answer(files)

    def _answer_of(self, publisher: Any) -> GetParameters.Response | None:
        """Send the request as soon as that is possible; None until the answer is there."""
        if publisher.node_name == UNDISCOVERED:
            return None
        name = f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}"
        if name not in self._clients:
            self._clients[name] = self._node.create_client(GetParameters, f"{name}/get_parameters")
        if name not in self._requests:
            if not self._clients[name].service_is_ready():
                return None
            request = GetParameters.Request(names=["yaml_filename"])
            self._requests[name] = self._clients[name].call_async(request)
        return self._requests[name].result()

    def _loads_maps(self, publisher: Any) -> bool:
        if publisher.node_name == UNDISCOVERED:
            return False
        try:
            services = self._node.get_service_names_and_types_by_node(
                publisher.node_name, publisher.node_namespace
            )
        except NodeNameNonExistentError:  # it has just left
            return False
        return any("nav2_msgs/srv/LoadMap" in types for _, types in services)
