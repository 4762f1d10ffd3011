"""A plan as the JSON with which the planner's `~/hand_over` service answers."""

import json

import numpy as np

from ...model.path import SAME_PLACE
from ...planning.replanner import Answer

STRAIGHT = 1e-6  # radians; a smaller change of direction is rounding


def corner_indices(poses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The first and last pose, and those where the robot turns or its segments' label changes."""
    steps = np.diff(poses[:, :2], axis=0)
    directions = np.arctan2(steps[:, 1], steps[:, 0])
    bends = np.abs(np.sin(np.diff(directions) / 2)) > STRAIGHT / 2
    is_pivot = np.hypot(*steps.T) <= SAME_PLACE
    is_kept = np.ones(len(poses), dtype=bool)
    is_kept[1:-1] = bends | is_pivot[1:] | is_pivot[:-1] | (labels[1:] != labels[:-1])
    return np.flatnonzero(is_kept)


def to_json(answer: Answer) -> str:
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
