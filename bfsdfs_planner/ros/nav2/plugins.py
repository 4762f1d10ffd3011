"""Asks Nav2's controller server whether it has the plug-ins that a mission needs."""

from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node


class ControllerPlugins:
    """`problem` names a plug-in that the server lacks, once the server has answered.

    A goal for a missing plug-in is aborted just as for an obstacle: Humble has no error codes,
    and later distributions have none for a missing goal checker.
    """

    def __init__(self, node: Node, controller_id: str, goal_checker_id: str) -> None:
        self._needed = {
            "controller_plugins": controller_id,
            "goal_checker_plugins": goal_checker_id,
        }
        self._client = node.create_client(GetParameters, "controller_server/get_parameters")
        self.problem = ""

    def refresh(self) -> None:
        """Ask again, without waiting for the answer."""
        if self._client.service_is_ready():
            request = GetParameters.Request(names=list(self._needed))
            self._client.call_async(request).add_done_callback(self._on_answer)

    def _on_answer(self, answer: Any) -> None:
        # A server that is not configured yet may send no values. An empty id is its only plug-in.
        pairs = zip(self._needed.values(), answer.result().values, strict=False)
        missing = [name for name, value in pairs if name and name not in value.string_array_value]
        self.problem = ""
        if missing:
            self.problem = (
                f"controller_server lacks {' and '.join(missing)}; add config/nav2_additions.yaml "
                "to Nav2's parameters with merge_nav2_params"
            )
