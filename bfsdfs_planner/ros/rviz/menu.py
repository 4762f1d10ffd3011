"""The right-click menu. It calls the same services as `ros2 param set` and `ros2 service call`."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from interactive_markers import InteractiveMarkerServer, MenuHandler
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl

from ...model.floor_plan import FloorPlan
from ...model.room import plain_name
from ...support import colours
from ...support.registry import algorithm_names
from ..messages import to_pose
from .layout import Layout
from .markers import TEXT_LEVEL, plate
from .rooms import ShownRooms

NAME = "menu"
COMMANDS = {
    "Start": "mission/start",
    "Pause": "mission/pause",
    "Resume": "mission/resume",
    "Cancel": "mission/cancel",
    "Clear the goal": "bfsdfs_planner/clear_goal",
    "Clear the zone": "bfsdfs_planner/clear_zone",
}
TASKS = {"Patrol": "patrol", "Dock": "dock"}
# RViz has no way to type a name. Any other can be written in the rooms file afterward.
USUAL_NAMES = (
    "kitchen",
    "living_room",
    "dining_room",
    "bedroom",
    "bathroom",
    "hall",
    "office",
    "area",
)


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
        self._namer = node.create_client(SetParametersAtomically, "bfsdfs_planner/name_zone")
        self._editor = node.create_client(SetParametersAtomically, "bfsdfs_planner/edit_floor_plan")
        self._starter = node.create_client(SetParametersAtomically, "mission/start_with")
        self._commands = {
            title: node.create_client(Trigger, service) for title, service in COMMANDS.items()
        }

    def show(self, frame: str, layout: Layout, algorithm: str, rooms: ShownRooms) -> None:
        """RViz rebuilds the menu at each update, so only changes are sent."""
        if self._shown == (frame, layout, algorithm, rooms):
            return
        self._shown, self._entries = (frame, layout, algorithm, rooms), MenuHandler()
        algorithms = self._entries.insert("Algorithm")
        for name in algorithm_names():
            self._add_choice(algorithms, name, name == algorithm, {"algorithm": name})
        for title, client in self._commands.items():
            self._entries.insert(title, callback=partial(self._trigger, title, client))
        for title, task in TASKS.items():
            self._entries.insert(
                title, callback=partial(self._set, title, self._starter, {"task": task})
            )
        self._add_rooms(rooms, algorithm)
        self._add_edits(rooms.floor_plan)
        self._server.insert(_button(frame, layout))
        self._entries.apply(self._server, NAME)
        self._server.applyChanges()

    def _add_rooms(self, shown: ShownRooms, algorithm: str) -> None:
        """Rooms are covered in the order in which they are ticked."""
        covering = {} if algorithm in algorithm_names("coverage") else {"algorithm": "sweep"}
        parent, picked = self._entries.insert("Rooms"), list(shown.picked)
        self._add_choice(parent, "All rooms", not picked, {"rooms": "", **covering})
        by_room = {"by_room": not shown.by_room, **covering}
        self._add_choice(parent, "One room at a time", shown.by_room, by_room)
        for name in (room.name for room in shown.rooms):
            after = [each for each in picked if each != name] if name in picked else [*picked, name]
            self._add_choice(parent, name, name in picked, {"rooms": after or "", **covering})

        parent = self._entries.insert("Name the zone")
        taken = {plain_name(room.name) for room in shown.rooms}
        for usual in USUAL_NAMES:
            names = (f"{usual}_{number}" if number > 1 else usual for number in count(1))
            name = next(name for name in names if plain_name(name) not in taken)
            naming = partial(self._set, "Naming the zone", self._namer, {"name": name})
            self._entries.insert(name, parent, callback=naming)

    def _add_edits(self, plan: FloorPlan) -> None:
        removals = [
            *((area.name, {"remove": "no_go", "name": area.name}) for area in plan.no_go),
            *((place.name, {"remove": "place", "name": place.name}) for place in plan.places),
            *((f"the {k}", {"remove": k}) for k in ("fence", "dock") if getattr(plan, k)),
        ]
        submenus = {
            "Make the zone": [("a no-go area", {"add": "no_go"}), ("the fence", {"add": "fence"})],
            "Make the goal": [("the dock", {"add": "dock"}), ("a place", {"add": "place"})],
            "Remove": removals,
        }
        for heading, edits in submenus.items():
            parent = self._entries.insert(heading) if edits else None
            for title, values in edits:
                editing = partial(self._set, "The change", self._editor, values)
                self._entries.insert(title, parent, callback=editing)

    def _add_choice(self, parent: int, title: str, is_on: bool, values: dict[str, Any]) -> None:
        setting = partial(self._set, next(iter(values)), self._parameters, values)
        entry = self._entries.insert(title, parent, callback=setting)
        self._entries.setCheckState(entry, MenuHandler.CHECKED if is_on else MenuHandler.UNCHECKED)

    def close(self) -> None:
        self._server.shutdown()

    def _set(self, title: str, client: Any, values: dict[str, Any], _feedback: object) -> None:
        parameters = [Parameter(name, value=values[name]).to_parameter_msg() for name in values]
        self._call(
            title,
            client,
            SetParametersAtomically.Request(parameters=parameters),
            lambda answer: "" if answer.result.successful else answer.result.reason,
        )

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
    """It is see-through, and lies over its text, whose letters would otherwise take the click."""
    size = 11 * layout.line, 1.1 * layout.line
    face = plate(Header(), NAME, colours.PATH, (0, 0), *size, TEXT_LEVEL + 0.1)
    face.color.a = 0.2
    control = InteractiveMarkerControl(
        interaction_mode=InteractiveMarkerControl.MENU, always_visible=True, markers=[face]
    )
    return InteractiveMarker(
        header=Header(frame_id=frame),
        name=NAME,
        pose=to_pose(*layout.below(1), 0.0),
        controls=[control],
    )
