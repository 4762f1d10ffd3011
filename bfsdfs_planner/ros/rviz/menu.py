"""The right-click menu. It calls the same services as `ros2 param set` and `ros2 service call`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from interactive_markers import InteractiveMarkerServer, MenuHandler
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl

from ...support import colours
from ...support.registry import algorithm_names
from ..messages.convert import to_pose
from .layout import Layout
from .markers import plate

NAME = "menu"
COMMANDS = {
    "Start": "mission/start",
    "Pause": "mission/pause",
    "Resume": "mission/resume",
    "Cancel": "mission/cancel",
    "Clear the goal": "bfsdfs_planner/clear_goal",
    "Clear the zone": "bfsdfs_planner/clear_zone",
}


class Menu:
    """It opens on a button under the map: one over the map would block panning and zooming.

    `on_answer` gets the reason why a choice was refused, or "" if it was not.
    """

    def __init__(self, node: Node, on_answer: Callable[[str], None]) -> None:
        self._on_answer = on_answer
        self._server = InteractiveMarkerServer(node, f"{node.get_name()}/{NAME}")
        self._entries = MenuHandler()
        self._shown: tuple[object, ...] = ()
        self._parameters = node.create_client(
            SetParametersAtomically, "bfsdfs_planner/set_parameters_atomically"
        )
        algorithms = self._entries.insert("Algorithm")
        self._algorithms = {
            name: self._entries.insert(
                name, algorithms, callback=partial(self._set, "algorithm", name)
            )
            for name in algorithm_names()
        }
        for title, service in COMMANDS.items():
            client = node.create_client(Trigger, service)
            self._entries.insert(title, callback=partial(self._trigger, title, client))

    def show(self, frame: str, layout: Layout, algorithm: str) -> None:
        """RViz rebuilds the menu at each update, so only changes are sent."""
        if self._shown == (frame, layout, algorithm):
            return
        self._shown = frame, layout, algorithm
        for name, entry in self._algorithms.items():
            tick = MenuHandler.CHECKED if name == algorithm else MenuHandler.UNCHECKED
            self._entries.setCheckState(entry, tick)
        self._server.insert(_button(frame, layout))
        self._entries.apply(self._server, NAME)
        self._server.applyChanges()

    def close(self) -> None:
        self._server.shutdown()

    def _set(self, name: str, value: Any, _feedback: object) -> None:
        parameter = Parameter(name, value=value).to_parameter_msg()
        request = SetParametersAtomically.Request(parameters=[parameter])
        self._call(name, self._parameters, request, lambda answer: answer.result.reason)

    def _trigger(self, title: str, client: Any, _feedback: object) -> None:
        self._call(
            title,
            client,
            Trigger.Request(),
            lambda answer: "" if answer.success else answer.message,
        )

    def _call(self, title: str, client: Any, request: Any, refusal: Callable[[Any], str]) -> None:
        def tell(reason: str) -> None:
            self._on_answer(f"{title} was refused: {reason}" if reason else "")

        if client.service_is_ready():
            client.call_async(request).add_done_callback(lambda done: tell(refusal(done.result())))
        else:
            tell(f"no node serves {client.srv_name}")


def _button(frame: str, layout: Layout) -> InteractiveMarker:
    face = plate(Header(), NAME, colours.BUTTON, (0, 0), 11 * layout.line, 1.1 * layout.line, 0.06)
    control = InteractiveMarkerControl(
        interaction_mode=InteractiveMarkerControl.MENU, always_visible=True, markers=[face]
    )
    return InteractiveMarker(
        header=Header(frame_id=frame),
        name=NAME,
        pose=to_pose(*layout.below(1), 0.0),
        controls=[control],
    )
