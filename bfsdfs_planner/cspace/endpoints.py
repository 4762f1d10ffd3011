"""Joins the exact start and goal to cells where the robot fits."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .._kernels import Cancel, Router
from ..errors import GoalOccupied, GoalOutsideMap, NoValidPath, StartOccupied, StartOutsideMap
from ..model.geometry import XY, Point, describe, step_lengths
from .configuration_space import Cell, ConfigurationSpace
from .masks import cells_in, edge_cells

LEAD_OUT_RANGE = 2.0  # metres, beyond the robot's own size, in which to look for a way out
LEAD_OUT_SLACKS = (1e-6, 0.25)  # cells of clearance that a way out may lose: if possible, none
NEXT_CELL = 1.5  # cells; the centres round a point are no farther from it
SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))


@dataclass(frozen=True)
class Endpoint:
    """`way` leads from the exact point to `cell`; `cramped` if that point lacks the clearance."""

    way: list[XY]
    cell: Cell
    cramped: bool = False


def place_robot(cspace: ConfigurationSpace, start: Point) -> tuple[ConfigurationSpace, Endpoint]:
    """The space to plan in, and the way into it from the start.

    A scanner can't see the floor under its own robot, so a new SLAM map has it unknown. Where that
    is all that keeps the robot from the known floor, it counts as free.
    """
    try:
        return cspace, _find_start(cspace, start)
    except StartOccupied as refusal:
        cleared = cspace.with_floor_under(locate(cspace, start)[0])
        if cleared is cspace:
            raise
        with suppress(StartOccupied):
            first = _find_start(cleared, start)
            region = cleared.regions == cleared.region_at(first.cell)
            if (region & cspace.traversable).any():
                return cleared, first
        raise refusal


def space_to_leave_in(cspace: ConfigurationSpace, point: XY) -> ConfigurationSpace:
    """The space without any keep-out areas that hold a point. All others stay forbidden."""
    cell = np.array([(-0.4, -0.4), (0.4, -0.4), (0.4, 0.4), (-0.4, 0.4)]) + _cell_of(point)
    return cspace.without_keepout_under([cell])


def way_back(cspace: ConfigurationSpace, first: Endpoint) -> Endpoint:
    """Where a return to the start ends: there, but not with the body in a keep-out area."""
    if first.cramped and cspace.kept_out is not None:
        gaps = (np.abs(cells_in(cspace.kept_out) - first.way[0]) - 0.5).clip(0)
        # A cell is allowed for, as the area may fill only a little of its outermost cells.
        if (np.hypot(*gaps.T) <= max(cspace.radius - 1, 0)).any():
            return Endpoint([first.cell], first.cell)
    return first


def _find_start(cspace: ConfigurationSpace, start: Point) -> Endpoint:
    point, cell = locate(cspace, start)
    if cell is None:
        raise StartOutsideMap(f"the start {describe(start)} is outside the map; {extent(cspace)}")
    if _fits(cspace, point):
        if cspace.region_at(cell):
            return Endpoint([point, cell], cell)
        for near in _traversable_near(cspace, point, NEXT_CELL):
            if cspace.checker.is_clear(point, near):
                return Endpoint([point, near], near)
    if (unmasked := space_to_leave_in(cspace, point)) is not cspace:
        return _leave_keepout(cspace, unmasked, start)
    if not cspace.body_checker.is_clear(point, point, 0):
        raise StartOccupied(
            f"the start {describe(start)} is in a blocked or unknown cell; move it to free floor"
        )
    for slack in LEAD_OUT_SLACKS:
        if way := _lead_out(cspace, point, cell, slack):
            return Endpoint(way, _cell_of(way[-1]), cramped=True)
    raise StartOccupied(
        f"the robot does not fit at or near the start {describe(start)}; "
        "move it, or lower robot_radius or safety_margin"
    )


def _leave_keepout(
    cspace: ConfigurationSpace, unmasked: ConfigurationSpace, start: Point
) -> Endpoint:
    """The shortest way, round the obstacles of `unmasked`, to where the robot may be."""
    first = _find_start(unmasked, start)
    region = unmasked.regions == unmasked.region_at(first.cell)
    # A route can begin at the exact start only if the robot fits there and at its cell's centre.
    is_direct = not first.cramped and _cell_of(first.way[0]) == first.cell
    origin = first.way[0] if is_direct else first.cell
    router = Router(unmasked.checker, region, Cancel())

    exits = edge_cells(cspace.traversable & region)
    gaps = np.hypot(*(exits - origin).T)
    best, shortest = None, math.inf
    for index in np.argsort(gaps, kind="stable"):
        if gaps[index] >= shortest:
            break  # no way is shorter than the straight line
        route = router.route(origin, exits[index])
        if route is not None and (length := step_lengths(route).sum()) < shortest:
            best, shortest = route, length
    if best is None:
        raise StartOccupied(
            f"the start {describe(start)} is in a keep-out area, and no way leads out of it"
        )
    way = [] if is_direct else first.way[:-1]
    way += [(x, y) for x, y in best.tolist()]
    return Endpoint(way, _cell_of(way[-1]), cramped=True)


def find_goal(cspace: ConfigurationSpace, goal: Point, region: int, tolerance: float) -> Endpoint:
    """The goal itself if the robot fits there; else the nearest place in `region` where it does."""
    point, cell = locate(cspace, goal)
    if cell is None:
        raise GoalOutsideMap(f"the goal {describe(goal)} is outside the map; {extent(cspace)}")
    fits = _fits(cspace, point)
    if fits and cspace.region_at(cell):
        if cspace.region_at(cell) == region:
            return Endpoint([point, cell], cell)
        raise _cut_off(goal)
    if fits:
        for near in _traversable_near(cspace, point, NEXT_CELL):
            if cspace.region_at(near) == region and cspace.checker.is_clear(point, near):
                return Endpoint([point, near], near)

    on_floor = cspace.body_checker.is_clear(point, point, 0)
    fits_elsewhere = fits
    for near in _traversable_near(cspace, point, tolerance / cspace.resolution):
        if on_floor and cspace.body_checker.cast_rays(point, [near])[0] < 1:
            continue  # a goal is never moved through a wall
        if cspace.region_at(near) == region:
            return Endpoint([near], near)
        fits_elsewhere = True
    if fits_elsewhere:
        raise _cut_off(goal)
    refuse_if_kept_out(cspace, goal)
    raise GoalOccupied(
        f"the robot does not fit within {tolerance:g} m of the goal {describe(goal)}; "
        "move it to free floor, or raise goal_tolerance"
    )


def refuse_if_kept_out(cspace: ConfigurationSpace, goal: Point) -> None:
    """Name this cause of a goal's refusal, as the map does not show it."""
    _, cell = locate(cspace, goal)
    if cell and cspace.kept_out is not None and cspace.kept_out[cell[1], cell[0]]:
        raise GoalOccupied(
            f"the goal {describe(goal)} is in a keep-out or no-go area, or outside the fence"
        )


def _cut_off(goal: Point) -> NoValidPath:
    return NoValidPath(f"no way that the robot fits through leads to the goal {describe(goal)}")


def extent(cspace: ConfigurationSpace) -> str:
    height, width = cspace.grid_map.cells.shape
    low, high = cspace.grid_map.frame.to_metres([(-0.5, -0.5), (width - 0.5, height - 0.5)])
    return f"its corners are {describe(low)} and {describe(high)}"


def locate(cspace: ConfigurationSpace, metres: Point) -> tuple[XY, Cell | None]:
    x, y = cspace.frame.point_to_cells(metres)
    height, width = cspace.shape
    if not (0.5 - 1e-9 <= x < width - 1.5 - 1e-9 and 0.5 - 1e-9 <= y < height - 1.5 - 1e-9):
        return (x, y), None
    return (x, y), _cell_of((x, y))


def _cell_of(point: XY) -> Cell:
    return int(point[0] + 0.5 + 1e-9), int(point[1] + 0.5 + 1e-9)


def _fits(cspace: ConfigurationSpace, point: XY) -> bool:
    return cspace.checker.is_clear(point, point, max(cspace.clearance - 1e-6, 0))


def _traversable_near(cspace: ConfigurationSpace, point: XY, reach: float) -> list[Cell]:
    """The cells within reach where the robot fits, nearest first."""
    left, low = (max(math.ceil(value - reach - 1e-6), 0) for value in point)
    right, high = (int(value + reach + 1e-6) + 1 for value in point)
    cells = np.argwhere(cspace.traversable[low:high, left:right])[:, ::-1] + (left, low)
    gaps = np.hypot(*(cells - point).T)
    order = np.argsort(gaps, kind="stable")
    return [(x, y) for x, y in cells[order[gaps[order] <= reach + 1e-6]].tolist()]


def _lead_out(cspace: ConfigurationSpace, point: XY, home: Cell, slack: float) -> list[XY] | None:
    """The way to the nearest traversable cell that only gains room until the body is clear."""
    body_checker = cspace.body_checker
    enough = max(body_checker.clearance_at(*point), cspace.radius)

    def gains_room(a: XY, b: XY) -> bool:
        shares = np.linspace(0, 1, int(5 * math.dist(a, b)) + 2)[:, None]
        rooms = np.array(
            [body_checker.clearance_at(x, y) for x, y in a + shares * np.subtract(b, a)]
        )
        so_far = np.minimum(np.maximum.accumulate(rooms), enough)
        return bool((rooms >= so_far - slack).all() and body_checker.cast_rays(a, [b])[0] >= 1)

    around = [(home[0] + dx, home[1] + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
    around.sort(key=lambda cell: math.dist(cell, point))
    queue = deque(cell for cell in around if gains_room(point, cell))
    came_from: dict[XY, XY] = dict.fromkeys(queue, point)
    farthest = 2 * body_checker.clearance + LEAD_OUT_RANGE / cspace.resolution
    while queue:
        cell = queue.popleft()
        if cspace.region_at(cell):
            way: list[XY] = [cell]
            while way[-1] is not point:
                way.append(came_from[way[-1]])
            return [point, cell] if gains_room(point, cell) else way[::-1]
        least = max(min(body_checker.clearance_at(*cell), enough) - 1e-6, 1e-6)
        for dx, dy in SIDES:
            step = (cell[0] + dx, cell[1] + dy)
            is_new = step not in came_from and math.dist(step, point) <= farthest
            if is_new and body_checker.clearance_at(*step) >= least:
                came_from[step] = cell
                queue.append(step)
    return None
