"""What the user wants planned, and the map that it is planned on."""

import json
import threading
from dataclasses import asdict, dataclass
from typing import Any

from .._kernels import Cancel
from ..model.geometry import XY, Point
from ..model.gridmap import GridMap
from ..model.zones import polygons_in
from ..settings import Settings
from ..support.registry import find_algorithm
from .plan import Plan
from .planner import Planner

Polygon = tuple[XY, ...]


@dataclass(frozen=True)
class Request:
    """Everything but the start, which is wherever the robot is by then."""

    settings: Settings
    goal: tuple[float, ...] | None = None
    zone: Polygon | tuple[Polygon, ...] | None = None
    voids: tuple[Polygon, ...] = ()  # holes in the zone, which a mission keeps the robot out of

    @property
    def zones(self) -> tuple[Polygon, ...]:
        """The zone's polygons, whether one or several were given; none for the whole floor."""
        return () if self.zone is None else tuple(polygons_in(self.zone))

    @property
    def is_coverage(self) -> bool:
        return find_algorithm(self.settings.algorithm).kind == "coverage"

    @property
    def is_trip(self) -> bool:
        """Whether it is for a way to the goal, and nothing else."""
        return find_algorithm(self.settings.algorithm).kind == "search"

    def answer(self, planner: Planner, start: Point, cancel: Cancel, trace: bool = False) -> Plan:
        planner = planner.with_settings(self.settings)
        if self.is_coverage:
            return planner.cover(start, self.goal, zone=self.zone, trace=trace, cancel=cancel)
        if self.is_trip:
            return planner.plan(start, self.goal or (), trace=trace, cancel=cancel)
        return find_algorithm(self.settings.algorithm).run(planner, start, self.zone, cancel)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Request":
        fields = json.loads(text)
        goal, zone = _as_tuples(fields["goal"]), _as_tuples(fields["zone"])
        return Request(
            Settings(**fields["settings"]), goal, zone, _as_tuples(fields.get("voids", []))
        )


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class World:
    """A map, the name of its frame, and any keep-out mask in that frame."""

    grid_map: GridMap
    frame: str = "map"
    keepout: GridMap | None = None


class PlannerCache:
    """Keeps the last map prepared. Of a new one, only what has changed is prepared."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._planner: Planner | None = None

    def get(self, world: World, settings: Settings) -> Planner:
        with self._lock:
            last = self._planner
            if last is None or last.grid_map.resolution != world.grid_map.resolution:
                last = Planner(world.grid_map, settings, keepout=world.keepout)
            elif last.grid_map is not world.grid_map or last.keepout != world.keepout:
                last = last.with_map(world.grid_map, keepout=world.keepout)
            self._planner = last.with_settings(settings)
            return self._planner
