"""A map together with the points that it suggests."""

from dataclasses import dataclass
from pathlib import Path

from ..geometry import XY
from ..gridmap import GridMap


@dataclass(frozen=True)
class Scene:
    grid_map: GridMap
    start: XY | None = None
    goal: XY | None = None
    target: XY | None = None
    files: tuple[Path, ...] = ()  # that it was read from
