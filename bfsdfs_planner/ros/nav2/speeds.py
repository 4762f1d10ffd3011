"""Gives the mission's controller in Nav2 the robot's speeds and steering, from their one source."""

from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from ...model.robot import Robot

PIVOTS = "use_rotate_to_heading"


class ControllerSpeeds:
    """The parameters are those of Regulated Pure Pursuit, which nav2_additions.yaml sets up."""

    def __init__(self, node: Node, controller_id: str) -> None:
        self._log, self._controller = node.get_logger(), controller_id
        self._client = node.create_client(SetParameters, "controller_server/set_parameters")
        self._wanted: dict[str, float] = {}
        self._gear = (False, True)  # whether it reverses, and whether it turns on the spot
        self._answer: Any = None

    def want(self, robot: Robot) -> None:
        self._answer, self._gear = None, (False, not robot.turning_radius)
        self._wanted = {
            "desired_linear_vel": float(robot.max_speed),
            "rotate_to_heading_angular_vel": float(robot.max_turn_rate),
            "regulated_linear_scaling_min_radius": robot.turn_cost,
        }
        self.are_set()

    def shift(self, reverses: bool, pivots: bool) -> bool:
        """Allow or forbid reversing and turns on the spot. Returns whether that is a change."""
        is_change = self._gear != (reverses, pivots)
        if is_change:
            self._gear, self._answer = (reverses, pivots), None
        return is_change

    def are_set(self) -> bool:
        """Whether the server has answered. It is asked as soon as it is there."""
        if self._answer is None and self._client.service_is_ready():
            reverses, pivots = self._gear
            # The controller refuses to allow reversing while it may turn on the spot.
            gear = [(PIVOTS, False), ("allow_reversing", reverses), (PIVOTS, pivots)]
            parameters = [
                Parameter(f"{self._controller}.{name}", value=value).to_parameter_msg()
                for name, value in [*self._wanted.items(), *gear]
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
