"""What the planner returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..coverage.metrics import Metrics, measure
from ..model.gridmap import GridMap
from ..model.path import Path
from ..model.search_tree import SearchTree
from ..settings import Settings
from ..support import colours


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
        if self.uncovered is None:
            return {"path": (colours.PATH, np.ones(len(self.purposes), dtype=bool))}
        strokes = {"travelling": (colours.TRAVEL, ~self.working)}
        if self.primary.any():
            strokes["branches"] = (colours.BRANCH, self.working & ~self.primary)
            strokes["primary path"] = (colours.PATH, self.primary)
        else:
            strokes["working"] = (colours.PATH, self.working)
        return {label: stroke for label, stroke in strokes.items() if stroke[1].any()}

    @property
    def length(self) -> float:
        return self.metrics.length

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.poses, self.settings.robot, **self.figures)
