"""What the user wants planned, and the map that it is planned on."""

import json
import threading
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from .._kernels import Cancel
from ..errors import InvalidSetting
from ..model.floor_plan import FloorPlan
from ..model.geometry import XY, Point
from ..model.gridmap import GridMap
from ..model.zones import Zone, checked_zones, polygons_in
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
    task: str = ""  # a mission's job that no algorithm stands for, such as "patrol"
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)  # JSON, for that task

    @property
    def kind(self) -> str:
        """The task, or else the kind of the algorithm."""
        return self.task or find_algorithm(self.settings.algorithm).kind

    @property
    def name(self) -> str:
        """What the job is called in messages and reports."""
        return self.task or self.settings.algorithm

    @property
    def zones(self) -> tuple[Polygon, ...]:
        """The zone's polygons, whether one or several were given; none for the whole floor."""
        return () if self.zone is None else tuple(polygons_in(self.zone))

    @property
    def is_coverage(self) -> bool:
        return self.kind == "coverage"

    @property
    def is_trip(self) -> bool:
        """Whether it is for a way to the goal, and nothing else."""
        return self.kind == "search"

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
        return Request(
            settings=Settings(**fields["settings"]),
            goal=_as_tuples(fields["goal"]),
            zone=_as_tuples(fields["zone"]),
            voids=_as_tuples(fields.get("voids", [])),
            task=fields.get("task", ""),
            details=fields.get("details", {}),
        )


def ordered(
    standing: Request,
    settings: Mapping[str, Any],
    *,
    zones: tuple[Polygon, ...] = (),
    voids: tuple[Polygon, ...] = (),
    goal: tuple[float, ...] | None = None,
    task: str = "",
    details: Mapping[str, Any] | None = None,
) -> Request:
    """A job that a program asks for: the planner's request, with things changed for it alone.

    Rooms or zones replace the floor that the planner has been given, and a goal its goal. A search
    that has no goal, or is given floor to cover, gives way to sweep. A task takes only settings.
    """
    if unknown := settings.keys() - Settings.declared().keys():
        raise InvalidSetting(f"there is no setting called {min(unknown)!r}")
    request = replace(standing, settings=replace(standing.settings, **settings))
    if task:
        if zones or goal:
            raise InvalidSetting(f"a {task} job takes no zone and no goal")
        return Request(request.settings, task=task, details={} if details is None else details)
    names_floor = bool(zones) or "rooms" in settings
    if names_floor:
        rooms = request.settings.rooms if "rooms" in settings else ()
        request = Request(replace(request.settings, rooms=rooms), None, zones or None, voids)
    request = replace(request, goal=goal or request.goal)
    wants_coverage = names_floor or (request.is_trip and request.goal is None)
    if wants_coverage and not request.is_coverage and "algorithm" not in settings:
        request = replace(request, settings=replace(request.settings, algorithm="sweep"))
    return request


def as_polygons(zone: Zone | None) -> tuple[Polygon, ...]:
    """One polygon, several or none, checked and as a request holds them."""
    if zone is None or (isinstance(zone, list | tuple) and not zone):
        return ()
    return tuple(tuple((x, y) for x, y in each.tolist()) for each in checked_zones(zone))


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class World:
    """A map, the name of its frame, and any keep-out mask in that frame."""

    grid_map: GridMap
    frame: str = "map"
    keepout: GridMap | None = None
    floor_plan: FloorPlan | None = None  # without one, a planner reads the rooms file itself


class PlannerCache:
    """Keeps the last map prepared. Of a new one, only what has changed is prepared."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._planner: Planner | None = None
        self._world: World | None = None  # that it is for

    def get(self, world: World, settings: Settings) -> Planner:
        with self._lock:
            last, before = self._planner, self._world
            grid_map, keepout, floor_plan = world.grid_map, world.keepout, world.floor_plan
            if not (last and before) or before.grid_map.resolution != grid_map.resolution:
                last = Planner(grid_map, settings, keepout=keepout, floor_plan=floor_plan)
            elif before.floor_plan and not floor_plan:
                last = Planner(grid_map, settings, keepout=keepout)
            elif before.grid_map is not grid_map or before != world:
                last = last.with_map(grid_map, keepout=keepout, floor_plan=floor_plan)
            self._world = world
            self._planner = last.with_settings(settings)
            return self._planner
