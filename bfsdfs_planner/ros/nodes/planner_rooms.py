"""The planner node's services that read and edit the rooms file."""

import json
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter

from ...errors import InvalidInput
from ...model.floor_plan import FloorPlan
from ...model.geometry import XY
from ...model.gridmap import GridMap
from ...model.room import Room
from ...rooms.editing import edit_floor_plan
from ...rooms.file import load_floor_plan
from ...rooms.finding import RoomSource
from ...rooms.updating import name_zone
from ..runtime import BaseNode, own_folder
from .planner_inputs import PlannerInputs

REST = 10  # times as long as it took, before the rooms of a map that keeps changing are found again
KINDS = ("no_go", "fence", "dock", "place")


class PlannerRooms:
    def __init__(self, node: BaseNode, inputs: PlannerInputs, thread: Executor) -> None:
        self._node, self._inputs, self._thread = node, inputs, thread
        self._source: tuple[GridMap, RoomSource] | None = None
        self._rested_at = 0.0
        node.create_waiting_trigger("~/rooms", self._list)
        node.create_waiting_setter("~/name_zone", self._name_zone)
        node.create_waiting_setter("~/edit_floor_plan", self._edit)

    def find_own_file(self) -> None:
        """What was drawn on this map with no `rooms_file` set holds after a restart, too."""
        world = self._inputs.map.latest
        if world and not self._inputs.settings.rooms_file:
            path = _own_file(world.grid_map)
            if path.exists():
                self._node.get_logger().info(f"using {path}, which was drawn on this map")
                self._node.set_parameters([Parameter("rooms_file", value=str(path))])

    async def _list(self) -> str:
        return await self._node.result_of(self._thread.submit(self._as_json))

    def _as_json(self) -> str:
        rooms, settings = self._rooms(), self._inputs.settings
        answer = load_floor_plan(settings.rooms_file).with_rooms(rooms).as_dict()
        answer |= {"picked": settings.rooms, "by_room": settings.by_room}
        return json.dumps(answer, ensure_ascii=False)

    def _rooms(self) -> tuple[Room, ...]:
        grid_map, began = self._inputs.world().grid_map, time.monotonic()
        if self._source and (self._source[0] is grid_map or began < self._rested_at):
            return self._source[1].rooms(self._inputs.settings)
        self._source = grid_map, RoomSource(grid_map)
        rooms = self._source[1].rooms(self._inputs.settings)
        self._rested_at = began + (1 + REST) * (time.monotonic() - began)
        return rooms

    async def _name_zone(self, given: dict[str, Any]) -> str:
        name, zone, path = str(given.get("name", "")).strip(), self._zone(), self._path()
        grid_map = self._inputs.world().grid_map
        work = self._thread.submit(name_zone, path, name, zone, grid_map)
        return self._after_edit(path, await self._node.result_of(work), self._inputs.clear_zone)

    async def _edit(self, given: dict[str, Any]) -> str:
        """The zone becomes a no-go area or the fence, and the goal the dock or a place."""
        inputs, path, name = self._inputs, self._path(), str(given.get("name", "")).strip()
        kind = given.get("add") or given.get("remove")
        if kind not in KINDS or ("add" in given) == ("remove" in given):
            raise InvalidInput(f"give either add or remove, as one of {', '.join(KINDS)}")
        change: Callable[[FloorPlan], FloorPlan]
        if "remove" in given:
            change, tidy_up = partial(_without, kind, name), inputs.check_rooms_file
        elif kind in ("no_go", "fence"):
            change, tidy_up = partial(_with, kind, name, self._zone()), inputs.clear_zone
        else:
            change, tidy_up = partial(_with, kind, name, self._goal()), inputs.clear_goal
        await self._node.result_of(self._thread.submit(edit_floor_plan, path, change))
        return self._after_edit(path, f"saved in {path}", tidy_up)

    def _after_edit(self, path: Path, message: str, tidy_up: Callable[[], None]) -> str:
        if not self._inputs.settings.rooms_file:
            self._node.set_parameters([Parameter("rooms_file", value=str(path))])
        tidy_up()
        self._node.get_logger().info(message)
        return message

    def _zone(self) -> tuple[XY, ...]:
        zone = self._inputs.zone(self._inputs.world().frame)
        if zone is None:
            raise InvalidInput("there is no zone; draw one with Publish Point first")
        return zone

    def _goal(self) -> tuple[float, ...]:
        goal = self._inputs.current_request(self._inputs.world().frame).goal
        if goal is None:
            raise InvalidInput("there is no goal; set one with 2D Goal Pose first")
        return goal

    def _path(self) -> Path:
        if file := self._inputs.settings.rooms_file:
            return Path(file).expanduser()
        path = _own_file(self._inputs.world().grid_map)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"cannot make {path.parent}: {error.strerror}"
            raise InvalidInput(f"{cause}; set rooms_file") from None
        return path


def _with(kind: str, name: str, shape: Any, plan: FloorPlan) -> FloorPlan:
    if kind == "no_go":
        return plan.with_no_go(shape, name)
    if kind == "place":
        return plan.with_place(shape, name)
    return plan.with_fence(shape) if kind == "fence" else plan.with_dock(shape)


def _without(kind: str, name: str, plan: FloorPlan) -> FloorPlan:
    if kind == "no_go":
        return plan.without_no_go(name)
    if kind == "place":
        return plan.without_place(name)
    return plan.with_fence(None) if kind == "fence" else plan.with_dock(None)


def _own_file(grid_map: GridMap) -> Path:
    """A file for each map, under ROS_HOME."""
    return own_folder() / f"rooms-{zlib.crc32(grid_map.cells.tobytes()):08x}.yaml"
