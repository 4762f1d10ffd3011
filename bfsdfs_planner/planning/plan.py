"""What the planner returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..coverage.metrics import Metrics, measure
from ..model.geometry import distances_along, placed
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.search_tree import SearchTree
from ..settings import Settings
from ..support import colours

OUTLINE_GAP = 2.5  # of the body's radius, between the outlines that are drawn along a route
MOST_OUTLINES = 100


@dataclass(frozen=True, eq=False)
class Plan(Path):
    """A path, with the settings that it was planned by and the figures about it."""

    settings: Settings = field(repr=False)
    figures: dict[str, Any] = field(repr=False)  # what only the planning itself can tell
    tree: SearchTree | None = None  # if a trace was asked for
    covered: GridMap | None = None  # 100 where the floor is covered once this plan is driven
    uncovered: GridMap | None = None  # 100 where the plan misses floor, 50 where none can reach

    def strokes(self) -> dict[str, tuple[str, np.ndarray]]:
        """The segments by their use: a label, a colour and a mask, in the order to draw them."""
        strokes = {"travelling": (colours.TRAVEL, ~self.working)}
        if self.uncovered is None:
            strokes = {"path": (colours.PATH, np.ones(len(self.purposes), dtype=bool))}
        elif self.primary.any():
            strokes["branches"] = (colours.BRANCH, self.working & ~self.primary)
            strokes["primary path"] = (colours.PATH, self.primary)
        else:
            strokes["working"] = (colours.PATH, self.working)
        if not self.settings.robot.is_round:
            strokes["in reverse"] = (colours.REVERSE, self.reversing)
        return {label: each for label, each in strokes.items() if label == "path" or each[1].any()}

    def outlines(self) -> list[np.ndarray]:
        """The body's corners, if it is not round: at both ends, and every so often on a route."""
        robot = self.settings.robot
        if robot.is_round:
            return []
        shown = [0, len(self.poses) - 1]
        if self.uncovered is None:
            along = distances_along(self.poses)
            gap = max(OUTLINE_GAP * robot.radius, along[-1] / MOST_OUTLINES, 1e-3)
            shown += np.searchsorted(along, np.arange(gap, along[-1] - gap / 2, gap)).tolist()
        return [placed(pose, robot.outline) for pose in self.poses[np.unique(shown)]]

    @property
    def length(self) -> float:
        return self.metrics.length

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self, self.settings.robot, **self.figures)
