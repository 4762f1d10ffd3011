"""What our nodes send each other as JSON, as the package defines no messages. It needs no ROS."""

import base64
import json
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..control.contact import Contact
from ..control.drive import Hindrance
from ..control.robot_state import RobotState
from ..control.surroundings import View
from ..model.path import SAME_PLACE
from ..support.reasons import Quoted, Reason

if TYPE_CHECKING:
    from ..planning.replanner import Answer

STRAIGHT = 1e-6  # radians; a smaller change of direction is rounding

DATACLASSES = {kind.__name__: kind for kind in (RobotState, View, Contact)}


def corner_indices(poses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The first and last pose, and those where the robot turns or its segments' label changes."""
    steps = np.diff(poses[:, :2], axis=0)
    directions = np.arctan2(steps[:, 1], steps[:, 0])
    bends = np.abs(np.sin(np.diff(directions) / 2)) > STRAIGHT / 2
    is_pivot = np.hypot(*steps.T) <= SAME_PLACE
    is_kept = np.ones(len(poses), dtype=bool)
    is_kept[1:-1] = bends | is_pivot[1:] | is_pivot[:-1] | (labels[1:] != labels[:-1])
    return np.flatnonzero(is_kept)


def plan_to_json(answer: "Answer") -> str:
    plan = answer.plan
    kept = corner_indices(plan.poses, plan.working)
    return json.dumps(
        {
            "id": answer.id,
            "request": answer.request.to_json(),
            "frame": answer.frame,
            "poses": plan.poses[kept].tolist(),
            "working": plan.working[kept[:-1]].tolist(),
        }
    )


def state_to_json(state: RobotState) -> str:
    return json.dumps(state, default=_encode)


def state_from_json(text: str) -> RobotState:
    return json.loads(text, object_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype("<f8").tobytes()).decode()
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
        numbers = np.frombuffer(base64.b64decode(members["data"]), "<f8")
        return numbers.astype(float).reshape(members["shape"])
    if kind == "hindrance":
        return Hindrance[members["name"]]
    if kind == "reason":
        return Quoted(members["text"])
    for name, member in members.items():
        if isinstance(member, list):
            members[name] = tuple(member)
    return DATACLASSES[kind](**members)
