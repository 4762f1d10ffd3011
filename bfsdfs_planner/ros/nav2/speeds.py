"""Gives the mission's controller in Nav2 the robot's speeds, so that they have one source."""

from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from ...model.robot import Robot


class ControllerSpeeds:
    """The parameters are those of Regulated Pure Pursuit, which nav2_additions.yaml sets up."""

    def __init__(self, node: Node, controller_id: str) -> None:
        self._log, self._controller = node.get_logger(), controller_id
        self._client = node.create_client(SetParameters, "controller_server/set_parameters")
        self._wanted: dict[str, float] = {}
        self._answer: Any = None

    def want(self, robot: Robot) -> None:
        self._answer = None
        self._wanted = {
            "desired_linear_vel": robot.max_speed,
            "rotate_to_heading_angular_vel": robot.max_turn_rate,
            "regulated_linear_scaling_min_radius": robot.turn_cost,
        }
        self.are_set()

    def are_set(self) -> bool:
        """Whether the server has answered. It is asked as soon as it is there."""
        if self._answer is None and self._client.service_is_ready():
            parameters = [
                Parameter(f"{self._controller}.{name}", value=float(value)).to_parameter_msg()
                for name, value in self._wanted.items()
            ]
            self._answer = self._client.call_async(SetParameters.Request(parameters=parameters))
            self._answer.add_done_callback(self._on_answer)
        return self._answer is not None and self._answer.done()

    def _on_answer(self, answer: Any) -> None:
        if not all(result.successful for result in answer.result().results):
            self._log.warning(
                f"Nav2's controller {self._controller} did not take max_speed and max_turn_rate; "
                "it drives at the speeds in its own parameters"
            )
