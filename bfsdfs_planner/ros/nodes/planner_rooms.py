"""The planner node's services about rooms."""

import json
import os
import time
import zlib
from concurrent.futures import Executor
from dataclasses import asdict
from pathlib import Path

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from ...errors import InvalidInput, PlanningError
from ...model.gridmap import GridMap
from ...model.room import Room
from ...rooms.naming import name_zone
from ...rooms.source import RoomSource
from ..runtime import BaseNode
from .planner_inputs import PlannerInputs

REST = 10  # times as long as it took, before the rooms of a map that keeps changing are found again


class PlannerRooms:
    def __init__(self, node: BaseNode, inputs: PlannerInputs, thread: Executor) -> None:
        self._node, self._inputs, self._thread = node, inputs, thread
        self._source: tuple[GridMap, RoomSource] | None = None
        self._rested_at = 0.0
        group = ReentrantCallbackGroup()
        node.create_service(Trigger, "~/rooms", self._list, callback_group=group)
        node.create_service(
            SetParametersAtomically, "~/name_zone", self._name, callback_group=group
        )

    async def _list(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            rooms = await self._node.result_of(self._thread.submit(self._rooms))
        except PlanningError as error:
            response.success, response.message = False, str(error)
            return response
        settings = self._inputs.settings
        answer = {
            "rooms": list(map(asdict, rooms)),
            "picked": settings.rooms,
            "by_room": settings.by_room,
        }
        response.success, response.message = True, json.dumps(answer, ensure_ascii=False)
        return response

    def _rooms(self) -> tuple[Room, ...]:
        grid_map, began = self._inputs.world().grid_map, time.monotonic()
        if self._source and (self._source[0] is grid_map or began < self._rested_at):
            return self._source[1].rooms(self._inputs.settings)
        self._source = grid_map, RoomSource(grid_map)
        rooms = self._source[1].rooms(self._inputs.settings)
        self._rested_at = began + (1 + REST) * (time.monotonic() - began)
        return rooms

    async def _name(
        self, request: SetParametersAtomically.Request, response: SetParametersAtomically.Response
    ) -> SetParametersAtomically.Response:
        names = [each.value.string_value for each in request.parameters if each.name == "name"]
        try:
            work = self._thread.submit(self._write, "".join(names[:1]).strip())
            path, message = await self._node.result_of(work)
        except PlanningError as error:
            response.result.reason = str(error)
            return response
        self._node.set_parameters([Parameter("rooms_file", value=str(path))])
        self._inputs.clear_zone()
        self._node.get_logger().info(message)
        response.result.successful, response.result.reason = True, message
        return response

    def _write(self, name: str) -> tuple[Path, str]:
        world, file = self._inputs.world(), self._inputs.settings.rooms_file
        zone = self._inputs.zone(world.frame)
        if zone is None:
            raise InvalidInput("there is no zone; draw one with Publish Point first")
        path = Path(os.path.expanduser(file)) if file else _own_file(world.grid_map)
        known = () if path.exists() else RoomSource(world.grid_map).found(self._inputs.settings)
        return path, name_zone(path, name, zone, world.grid_map, known)


def _own_file(grid_map: GridMap) -> Path:
    """A file for each map, under ROS_HOME."""
    folder = Path(os.environ.get("ROS_HOME") or "~/.ros", "bfsdfs_planner").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"cannot make {folder}: {error.strerror}; set rooms_file") from None
    return folder / f"rooms-{zlib.crc32(grid_map.cells.tobytes()):08x}.yaml"
