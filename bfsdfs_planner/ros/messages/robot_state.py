"""A `RobotState` as the JSON that the follower sends to the mission."""

import base64
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ...control.drive import Hindrance
from ...control.robot_state import RobotState
from ...control.surroundings import View
from ...support.reasons import Quoted, Reason

DATACLASSES = {kind.__name__: kind for kind in (RobotState, View)}


def to_json(state: RobotState) -> str:
    return json.dumps(state, default=_encode)


def from_json(text: str) -> RobotState:
    return json.loads(text, object_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype("<f4").tobytes()).decode()
        return {"type": "array", "shape": value.shape, "data": data}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Hindrance):
        return {"type": "hindrance", "name": value.name}
    if isinstance(value, Reason):
        return {"type": "reason", "text": str(value)}
    assert is_dataclass(value)
    members = {each.name: getattr(value, each.name) for each in fields(value)}
    return {"type": type(value).__name__, **members}


def _decode(members: dict[str, Any]) -> Any:
    kind = members.pop("type")
    if kind == "array":
        numbers = np.frombuffer(base64.b64decode(members["data"]), "<f4")
        return numbers.astype(float).reshape(members["shape"])
    if kind == "hindrance":
        return Hindrance[members["name"]]
    if kind == "reason":
        return Quoted(members["text"])
    for name, member in members.items():
        if isinstance(member, list):
            members[name] = tuple(member)
    return DATACLASSES[kind](**members)
