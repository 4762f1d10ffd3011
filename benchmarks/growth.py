"""Time and memory on generated homes, and on homes with ten times the floor."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.planning.visits import quickest_order

from .common import JUDGED, heading, memory, print_machine, row, shaped_robots
from .division import plan_for_team, starts_on
from .exploration import Building, Ours, explore
from .generated import make_home

AREAS = (150, 1500)  # m², with walls and furniture
SEEDS = (1, 2, 3)
SCAN_RANGE = 3.5
PLACE_AREA = 15  # m² of floor for each place of a patrol

Work = Callable[[GridMap, tuple], float]  # it returns its CPU seconds


def floor_in_reach(grid_map: GridMap, start: tuple) -> float:
    return Planner(grid_map, Settings(algorithm="sweep", **JUDGED)).coverage_grid(start).missed_area


def cover(settings: Settings, grid_map: GridMap, start: tuple) -> float:
    began = time.process_time()
    Planner(grid_map, settings).cover(start)
    return time.process_time() - began


def find_rooms(grid_map: GridMap, _: tuple) -> float:
    began = time.process_time()
    Planner(grid_map).rooms()
    return time.process_time() - began


def order_patrol(grid_map: GridMap, start: tuple) -> float:
    """The order of the places, and the route through them."""
    count = round(np.count_nonzero(grid_map.cells == 0) * grid_map.resolution**2 / PLACE_AREA)
    places = starts_on(grid_map, start, count, spread=True)
    began = time.process_time()
    planner = Planner(grid_map, Settings(algorithm="astar", **JUDGED))
    order = quickest_order(planner, start, places, end=start).order
    planner.plan_through(start, [*(places[index] for index in order), start])
    return time.process_time() - began


def choose_frontier(grid_map: GridMap, start: tuple) -> float:
    """The mean over a whole exploration."""
    building, floor = Building("home", grid_map, start), np.pad(grid_map.cells == 0, 1)
    _, seconds = explore(building, SCAN_RANGE, Ours(SCAN_RANGE), floor, to_the_end=True)
    return float(np.mean(seconds))


def cost_of(work: Work, grid_map: GridMap, start: tuple) -> tuple[float, float]:
    """CPU seconds, and the MB by which the process grew at its peak."""
    before = memory("self")
    return work(grid_map, start), memory("self", "VmHWM") - before


def mean_cost(work: Work, homes: list[tuple[GridMap, tuple]]) -> np.ndarray:
    costs = []
    for home in homes:  # each in a new process, so that the peak is its own
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            costs.append(process.submit(cost_of, work, *home).result())
    return np.mean(costs, axis=0)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("words", nargs="*", help="run only the rows that have one of these")
    words = arguments.parse_args().words or [""]
    works: dict[str, Work] = {
        "`sweep`": partial(cover, Settings(algorithm="sweep", **JUDGED)),
        "Finding the rooms": find_rooms,
        "`sweep` by room": partial(cover, Settings(algorithm="sweep", by_room=True, **JUDGED)),
        "`sweep` for 8 robots": partial(plan_for_team, 8),
        "A patrol, with a place for each 15 m²": order_patrol,
        "One choice of `explore`": choose_frontier,
    }
    mower = Settings(algorithm="sweep", safety_margin=0, **shaped_robots()["mower"])
    works["`sweep` for the mower"] = partial(cover, mower)

    print_machine()
    small, large = ([make_home(seed, 0.05, area) for seed in SEEDS] for area in AREAS)
    little, much = (np.mean([floor_in_reach(*home) for home in each]) for each in (small, large))
    print(f"The floor in reach is {little:.0f} m² and {much:.0f} m²: {much / little:.1f} times")
    heading("Work", "CPU time", "Times as long", "Memory", "Times as much")
    for name, work in works.items():
        if not any(word in name for word in words):
            continue
        (short, little), (long, much) = mean_cost(work, small), mean_cost(work, large)
        times, sizes = f"{short:.3g} s, {long:.3g} s", f"{little:.0f} MB, {much:.0f} MB"
        row(name, times, f"{long / short:.1f}", sizes, f"{much / little:.1f}")


if __name__ == "__main__":
    main()
