"""Figures about a finished path."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..cspace.paths import WORKING, Route
from ..model.geometry import step_lengths, turn_angles
from ..settings import Settings
from .grid import CoverageGrid

LEAST_TURN = 0.52  # radians; a smaller change of heading is not counted as a turn


@dataclass(frozen=True)
class Metrics:
    """Metres, radians, seconds and m². With a zone, areas count only the floor inside it."""

    length: float
    turns: int
    rotation: float
    estimated_time: float  # driving at max_speed, and turning on the spot at max_turn_rate
    nodes_expanded: int
    planning_time: float
    coverage: float | None = None  # share of the reachable floor, earlier work included
    overlap: float | None = None  # the area swept again, over the area swept at all
    reachable_area: float | None = None
    missed_area: float | None = None
    unreachable_area: float | None = None  # closed rooms, and the strip along the walls
    target_found: bool | None = None

    def as_dict(self) -> dict[str, Any]:
        """The figures that apply to this plan."""
        return {name: value for name, value in asdict(self).items() if value is not None}


def measure(poses: np.ndarray, settings: Settings, **others: Any) -> Metrics:
    angles = turn_angles(poses)
    length, rotation = float(step_lengths(poses).sum()), float(angles.sum())
    return Metrics(
        length=length,
        turns=int((angles > LEAST_TURN).sum()),
        rotation=rotation,
        estimated_time=length / settings.max_speed + rotation / settings.max_turn_rate,
        **others,
    )


def measure_coverage(route: Route, coverage_grid: CoverageGrid) -> dict[str, float]:
    """Add the route's working steps to the grid, and return the figures of coverage."""
    working = route.purposes & WORKING > 0
    starts, ends = route.points[:-1][working], route.points[1:][working]
    coverage_grid.add(starts, ends)
    once = coverage_grid.swath_area(starts, ends)
    swept = (
        step_lengths(route.points)[working].sum()
        * coverage_grid.cspace.resolution
        * coverage_grid.tool_width
    )
    return {
        "coverage": coverage_grid.coverage,
        "overlap": float(max(swept / once - 1, 0)) if once else 0.0,
        "reachable_area": coverage_grid.coverable_area,
        "missed_area": coverage_grid.missed_area,
        "unreachable_area": coverage_grid.unreachable_area,
    }
