"""How far a robot drives until it knows a building, by our choice of goals and by two others.

The robot follows its paths exactly and gets a new map every 0.3 m, so that only the choice differs.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from bfsdfs_planner import GridMap, Planner, PlanningError, Settings
from bfsdfs_planner.exploration.explorer import Explorer
from bfsdfs_planner.exploration.known_space import KnownSpace
from bfsdfs_planner.model.geometry import XY, Point, distances_along
from bfsdfs_planner.sim.localisation import Mapper

from .cases import cases
from .common import geometric_mean, heading, load_image_map, parser, print_machine, row
from .frontier_rules import ExploreLite, NearestFrontier
from .judges import judge
from .scores import judge_map

SETTINGS = Settings(algorithm="astar", smooth=True, robot_radius=0.15, goal_tolerance=0.5)
STRIDE = 0.3  # metres
GOAL_SHARE = 0.99
MOST_METRES = 4  # for each m² of floor; a rule that needs more is going round in circles


class Ours:
    plans_through_unknown = False

    def __init__(self, scan_range: float) -> None:
        self._explorer, self._scan_range = Explorer(SETTINGS.robot, []), scan_range

    def choose(self, space: KnownSpace, pose: Point) -> XY | None:
        self._goal = self._explorer.next_goal(space, pose, self._scan_range)
        return self._goal.place if self._goal else None

    def is_outdated(self, grid_map: GridMap, driven: float) -> bool:
        return self._goal.is_outdated(grid_map, None)

    def give_up(self) -> None:
        self._explorer.note_look(self._goal)


@dataclass(frozen=True)
class Building:
    name: str
    grid_map: GridMap
    start: XY


def buildings(data: Path | None, rl_cpp: Path | None) -> Iterator[Building]:
    for case in cases(data):
        yield Building(case.name, case.load(), case.start)
    for number in range(1, 24) if rl_cpp else ():
        drawn = load_image_map(rl_cpp / "maps" / f"eval_exploration_{number}.png", 0.0375)
        cells = np.pad(drawn.cells, 1, constant_values=100)  # rl-cpp takes the edge for a wall
        parts, _ = ndimage.label(ndimage.distance_transform_edt(cells == 0) > 8)
        places = np.argwhere(parts == np.bincount(parts[parts > 0]).argmax())
        y, x = (np.random.default_rng(number).choice(places) + 0.5) * 0.0375
        yield Building(f"rl-cpp {number}", GridMap(cells, 0.0375), (x, y))


def visible_floor(building: Building, scan_range: float) -> np.ndarray:
    """What is seen from anywhere that the robot fits; in the cells of `Mapper.seen`."""
    grid_map = building.grid_map
    floor = judge_map(grid_map)
    regions = judge.legal_regions(floor, SETTINGS.robot.clearance)
    column, start_row = np.rint(floor.to_cells(np.array(building.start))).astype(int)
    region = regions == regions[start_row, column]
    mapper = Mapper(grid_map, scan_range)
    for place in floor.to_metres(np.argwhere(region & ~ndimage.binary_erosion(region))[::4, ::-1]):
        mapper.look(place)
    return (mapper.seen | np.pad(region, 1)) & np.pad(floor.free, 1)


def explore(
    building: Building, scan_range: float, rule: Any, visible: np.ndarray, to_the_end: bool
) -> tuple[np.ndarray, list[float]]:
    """Rows of metres driven and share known; and the CPU seconds that each choice took."""
    mapper, pose = Mapper(building.grid_map, scan_range), (*building.start, 0.0)
    mapper.look(pose)
    total = np.count_nonzero(visible)
    history, seconds = [(0.0, np.count_nonzero(mapper.seen & visible) / total)], []
    limit = MOST_METRES * total * building.grid_map.resolution**2
    while history[-1][0] < limit and (to_the_end or history[-1][1] < GOAL_SHARE):
        grid_map, began = mapper.grid_map(), time.process_time()
        planner = Planner(grid_map, SETTINGS)
        place = rule.choose(KnownSpace(planner.cspace, pose), pose)
        if place is None:
            break
        try:
            if rule.plans_through_unknown:
                planner = planner.with_settings(replace(SETTINGS, allow_unknown=True))
            poses = planner.plan(pose, place).poses
        except PlanningError:
            rule.give_up()
            continue
        seconds.append(time.process_time() - began)

        along, before = distances_along(poses), history[-1][0]
        for index in np.unique(
            np.searchsorted(along, [*np.arange(0, along[-1], STRIDE)[1:], along[-1]])
        ):
            if rule.plans_through_unknown and not fits(building, poses[index]):
                if history[-1][0] == before:
                    rule.give_up()
                break  # it has seen a wall on its way, and plans again
            pose = tuple(poses[index])
            mapper.look(pose)
            history.append((before + along[index], np.count_nonzero(mapper.seen & visible) / total))
            if index < len(poses) - 1 and rule.is_outdated(mapper.grid_map(), along[index]):
                break
        else:
            rule.give_up()
    return np.array(history), seconds


_PLANNERS: dict[str, Planner] = {}


def fits(building: Building, pose: Point) -> bool:
    if building.name not in _PLANNERS:
        _PLANNERS.clear()
        _PLANNERS[building.name] = Planner(building.grid_map, replace(SETTINGS, safety_margin=0))
    cspace = _PLANNERS[building.name].cspace
    cell = cspace.frame.to_cells(pose[:2])
    return cspace.checker.is_clear(cell, cell)


def metres_to(history: np.ndarray, share: float) -> float:
    return float(history[np.argmax(history[:, 1] >= share), 0])


def measure(building: Building, scan_range: float) -> list[Any]:
    """Where a rule stops short of 99%, both are compared at the share that it did reach."""
    visible = visible_floor(building, scan_range)
    ours, seconds = explore(building, scan_range, Ours(scan_range), visible, to_the_end=True)
    figures = [building.name, scan_range, ours[-1, 1], metres_to(ours, GOAL_SHARE), max(seconds)]
    for rule in (NearestFrontier(), ExploreLite()):
        theirs, _ = explore(building, scan_range, rule, visible, to_the_end=False)
        share = min(GOAL_SHARE, theirs[-1, 1], ours[-1, 1])
        figures += [
            (metres_to(ours, share) + STRIDE) / (metres_to(theirs, share) + STRIDE),
            theirs[-1, 1],
        ]
    return figures


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--rl-cpp", type=Path, help="a clone of arvijj/rl-cpp, for its maps")
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--ranges", nargs="+", type=float, default=[3.5, 10])
    arguments.add_argument("--processes", type=int, default=2)
    given = arguments.parse_args()
    chosen = [
        each
        for each in buildings(given.data, given.rl_cpp)
        if not given.maps or each.name in given.maps
    ]
    runs = [(building, scan_range) for scan_range in given.ranges for building in chosen]
    print_machine()
    heading(
        "Map",
        "Scan",
        "Known at the end",
        "Metres to 99%",
        "Slowest choice",
        "Of nearest frontier's",
        "Of explore_lite's rule's",
    )
    results = []
    with ProcessPoolExecutor(given.processes) as pool:
        for figures in pool.map(measure, *zip(*runs, strict=True)):
            results.append(figures)
            name, scan_range, known, metres, slowest, nearest, its, lite, lites = figures
            row(
                name,
                f"{scan_range:g} m",
                f"{known:.2%}",
                f"{metres:.0f}",
                f"{1000 * slowest:.0f} ms",
                f"{nearest:.2f} at {min(its, GOAL_SHARE):.0%}",
                f"{lite:.2f} at {min(lites, GOAL_SHARE):.0%}",
            )
    for scan_range in given.ranges:
        means = [
            geometric_mean([each[column] for each in results if each[1] == scan_range])
            for column in (5, 7)
        ]
        row("Geometric mean", f"{scan_range:g} m", "", "", "", *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
