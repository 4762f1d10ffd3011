"""The fleet's messages as JSON text, because the package defines no message types of its own."""

import base64
import json
import zlib
from dataclasses import fields
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from ..division.share import Share
from ..errors import InvalidInput
from ..mission.outcome import State
from ..mission.right_of_way import GiveWay, Permit
from ..model.gridmap import GridMap
from ..support.reasons import Quoted, Reason
from . import messages

Message = TypeVar("Message", messages.Profile, messages.Heartbeat, messages.Order)

MILLIMETRES = 1000  # in a metre; arrays of lengths are rounded to them
DATACLASSES = {
    kind.__name__: kind
    for kind in (
        *(messages.Profile, messages.Heartbeat, messages.Motion, messages.Progress),
        *(messages.ShareResult, messages.Order, messages.JobOrder, Share, Permit, GiveWay),
    )
}
ENUMS: dict[str, type[Enum]] = {
    kind.__name__: kind for kind in (messages.Stance, messages.Duty, State)
}


def to_json(message: Message) -> str:
    return json.dumps(message, default=_encode, separators=(",", ":"))


def from_json(text: str, kind: type[Message]) -> Message:
    try:
        message = json.loads(text, object_hook=_decode)
    except (ValueError, TypeError, LookupError, zlib.error, RecursionError) as error:
        raise InvalidInput(f"a message is no {kind.__name__} of this release: {error}") from None
    if not isinstance(message, kind):
        raise InvalidInput(f"a message is no {kind.__name__}")
    return message


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # from row to row, the numbers differ little
        numbers = np.rint(value * MILLIMETRES).astype("<i8")
        numbers[1:] = numbers[1:] - numbers[:-1]
        return {"$": "rows", "columns": value.shape[1], "data": _packed(numbers)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, GridMap):
        place = {"resolution": value.resolution, "origin": value.origin}
        return {"$": "map", "columns": value.cells.shape[1], "data": _packed(value.cells), **place}
    if isinstance(value, Reason):
        return {"$": "reason", "text": str(value)}
    if isinstance(value, Enum):
        return {"$": type(value).__name__, "name": value.name}
    members = {each.name: getattr(value, each.name) for each in fields(value)}
    return {"$": type(value).__name__, **members}


def _decode(members: dict[str, Any]) -> Any:
    kind = members.pop("$", None)
    if kind is None:
        return members
    if kind == "rows":
        return _unpacked(members, "<i8").cumsum(axis=0) / MILLIMETRES
    if kind == "map":
        return GridMap(_unpacked(members, "i1"), members["resolution"], members["origin"])
    if kind == "reason":
        return Quoted(members["text"])
    if kind in ENUMS:
        return ENUMS[kind][members["name"]]
    for name, member in members.items():
        if isinstance(member, list):
            members[name] = tuple(member)
    return DATACLASSES[kind](**members)


def _packed(numbers: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(numbers.tobytes())).decode() if numbers.size else ""


def _unpacked(members: dict[str, Any], dtype: str) -> np.ndarray:
    data = zlib.decompress(base64.b64decode(members["data"])) if members["data"] else b""
    return np.frombuffer(data, dtype).reshape(-1, members["columns"])
