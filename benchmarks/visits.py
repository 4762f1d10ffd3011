"""The order of visits: how near it is to the best, and how long it takes. Times are CPU time."""

import itertools
import time
from dataclasses import replace

import numpy as np

from bfsdfs_planner import Planner, Settings
from bfsdfs_planner.model.geometry import Point
from bfsdfs_planner.planning.visits import quickest_order

from .cases import few_cases
from .common import heading, parser, print_machine, row, shaped_robots

FEW, MANY = 12, 100
ROOM = 0.5  # metres round each place that are free


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--robots", nargs="+", default=["disc"], help="or those in robots.yaml")
    arguments.add_argument("--seeds", type=int, default=3)
    given = arguments.parse_args()
    print_machine()
    heading("Map", "Robot", f"{FEW} places: worst time over the best", f"{MANY} places: CPU time")
    for case in few_cases(given.data, given.maps, ["aws_small_house", "aws_hospital"]):
        for name in given.robots:
            robot = (shaped_robots() | {"disc": {}})[name]
            settings = Settings(algorithm="hybrid_astar", smooth=True, **robot)
            planner = Planner(case.load(), settings)
            worst = max(over_the_best(planner, case.start, seed) for seed in range(given.seeds))
            places = random_places(planner, case.start, MANY, 0)
            began = time.process_time()
            quickest_order(Planner(planner.grid_map, settings), case.start, places)
            row(case.name, name, f"{worst:.3f}", f"{time.process_time() - began:.2f} s")


def over_the_best(planner: Planner, start: Point, seed: int) -> float:
    """For a closed lap, by the times of real plans between all the places."""
    places = random_places(planner, start, FEW, seed)
    times = leg_times(planner, [start, *places, start])
    stops = [0, *np.add(quickest_order(planner, start, places, end=start).order, 1), FEW + 1]
    return times[stops[:-1], stops[1:]].sum() / best_time(times)


def random_places(planner: Planner, start: Point, count: int, seed: int) -> np.ndarray:
    """Places in the open that are joined to the start."""
    plain = Settings(algorithm="sweep")
    reach = Planner(planner.grid_map, plain).coverage_grid(start)
    roomy = Planner(planner.grid_map, replace(plain, robot_radius=ROOM)).cspace.traversable
    cells = np.argwhere(reach.region & roomy)[:, ::-1]
    return reach.cspace.frame.to_metres(np.random.default_rng(seed).choice(cells, count, False))


def leg_times(planner: Planner, stops: list[Point]) -> np.ndarray:
    times = np.zeros((len(stops), len(stops)))
    for a, b in itertools.product(range(len(stops) - 1), range(1, len(stops))):
        times[a, b] = planner.plan(stops[a], stops[b]).metrics.estimated_time
    return times


def best_time(times: np.ndarray) -> float:
    """From the first stop over all others to the last, by Held and Karp's exact method."""
    count = len(times) - 2
    bits, between = 1 << np.arange(count), times[1:-1, 1:-1]
    least = np.full((2**count, count), np.inf)  # by the set of places visited, and the last one
    least[bits, np.arange(count)] = times[0, 1:-1]
    for visited in range(1, 2**count):
        onward = np.flatnonzero(visited & bits == 0)
        least[visited | bits[onward], onward] = (least[visited] + between.T[onward]).min(axis=1)
    return float((least[-1] + times[1:-1, -1]).min())


if __name__ == "__main__":
    main()
