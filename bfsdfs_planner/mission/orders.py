"""A job that a program asks for: the planner's request, with some things changed for it alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InvalidSetting
from ..model.zones import Zone, checked_zones
from ..planning.request import Polygon, Request
from ..settings import Settings


def as_polygons(zone: Zone | None) -> tuple[Polygon, ...]:
    """One polygon, several or none, checked and as a request holds them."""
    if zone is None or (isinstance(zone, list | tuple) and not zone):
        return ()
    return tuple(tuple((x, y) for x, y in each.tolist()) for each in checked_zones(zone))


def ordered(
    standing: Request,
    settings: Mapping[str, Any],
    *,
    zones: tuple[Polygon, ...] = (),
    voids: tuple[Polygon, ...] = (),
    goal: tuple[float, ...] | None = None,
) -> Request:
    """Rooms or zones replace the floor that the planner has been given, and a goal its goal.

    A search that has no goal, or is given floor to cover, gives way to sweep.
    """
    if unknown := settings.keys() - Settings.declared().keys():
        raise InvalidSetting(f"there is no setting called {min(unknown)!r}")
    request = replace(standing, settings=replace(standing.settings, **settings))
    names_floor = bool(zones) or "rooms" in settings
    if names_floor:
        rooms = request.settings.rooms if "rooms" in settings else ()
        request = Request(replace(request.settings, rooms=rooms), None, zones or None, voids)
    request = replace(request, goal=goal or request.goal)
    wants_coverage = names_floor or (request.is_trip and request.goal is None)
    if wants_coverage and not request.is_coverage and "algorithm" not in settings:
        request = replace(request, settings=replace(request.settings, algorithm="sweep"))
    return request
