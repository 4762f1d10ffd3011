"""What the picture of a mission's report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..model.geometry import XY
from ..model.gridmap import GridMap
from ..model.room import Room


@dataclass(frozen=True)
class ReportView:
    grid_map: GridMap
    title: str
    rooms: Sequence[Room]
    notes: Mapping[str, str]  # to stand under the rooms' names
    covered: GridMap | None  # 100 where the floor is covered
    left: GridMap | None  # 100 where it was asked for, and is not
    blocked_at: Sequence[XY]
