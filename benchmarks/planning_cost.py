"""The time and the peak memory of sweeps, resuming and replanning, each in a new process."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from bfsdfs_planner import Cancel, GridMap, Planner, Settings
from bfsdfs_planner.mission.job import Job
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.mission.progress.job_store import JobStore
from bfsdfs_planner.mission.record import CoverageRecord
from bfsdfs_planner.planning.request import PlannerCache, Request, World

from .cases import cases, large_crossing
from .common import JUDGED, heading, memory, parser, print_machine, robot_settings, row
from .generated import make_home

SWEEP = Settings(algorithm="sweep", **JUDGED)
ZONE = ((150, 150), (153, 150), (153, 153), (150, 153))
NEAR_ZONE, FAR_FROM_ZONE = (149.0, 151.0, 0.0), (51.0, 101.0, 0.0)

Figures = dict[str, float]


def timed(work: Callable[[], object]) -> tuple[Figures, object]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    figures = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    return figures | {"memory": memory("self", "VmHWM")}, result


def sweep(grid_map: GridMap, start: tuple, tool_width: float = 0.3, **job: object) -> Figures:
    settings = replace(SWEEP, tool_width=tool_width)
    figures, plan = timed(lambda: Planner(grid_map, settings).cover(start, **job))
    return figures | {"coverage": plan.metrics.coverage}


def sweep_map(data: Path | None, name: str, tool_width: float) -> Figures:
    case = cases(data, [name])[0]
    return sweep(case.load(), case.start, tool_width)


def sweep_home(tool_width: float) -> Figures:
    return sweep(*make_home(1, 0.02), tool_width)


def large_hall() -> GridMap:
    """37 million cells: 305 m square, with a pillar every 10 m."""
    cells = np.zeros((6100, 6100), dtype=np.int8)
    is_pillar = np.arange(6100) % 200 // 10 == 10
    cells[np.ix_(is_pillar, is_pillar)] = 100
    return GridMap(cells, 0.05)


def sweep_zone(start: tuple) -> Figures:
    return sweep(large_hall(), start, zone=ZONE)


def load_progress() -> Figures:
    """From the file of a job in the zone to that job, checked against the map."""
    grid_map, request = large_hall(), Request(SWEEP, zone=ZONE)
    planner = Planner(grid_map, SWEEP)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "progress.npz"
        grid = planner.coverage_grid(NEAR_ZONE, zone=ZONE)
        record = CoverageRecord.new(grid)
        ProgressFiles(path).save(Job(request, NEAR_ZONE, record=record))
        store = JobStore(ProgressFiles(path), ThreadPoolExecutor(1))
        return timed(lambda: store.take_latest(World(grid_map)))[0]


def replan(data: Path | None, is_across: bool) -> Figures:
    """The median of nine changes to the map, each followed by a mission's search."""
    case, far_corner = large_crossing(data)
    grid_map, start = case.load(), case.start
    goal = far_corner if is_across else (start[0], start[1] + 5)
    request, planners, runs = Request(robot_settings(), goal), PlannerCache(), []

    def answer(world: World) -> object:
        return request.answer(planners.get(world, request.settings), start, Cancel())

    for change in range(10):
        cells = grid_map.cells.copy()
        cells[80 + 3 * change : 88 + 3 * change, 90:98] = 100
        world = World(GridMap(cells, grid_map.resolution, grid_map.origin))
        runs.append(timed(partial(answer, world))[0])
    return sorted(runs[1:], key=lambda figures: figures["seconds"])[4]


def all_cases(data: Path | None) -> dict[str, Callable[[], Figures]]:
    building = "aws_hospital" if data else "home_0"
    return {
        **{case.name: partial(sweep_map, data, case.name, 0.3) for case in cases(data)},
        f"{building}, 2 m tool": partial(sweep_map, data, building, 2.0),
        "A home at 2 cm": partial(sweep_home, 0.3),
        "A home at 2 cm, 1.7 m tool": partial(sweep_home, 1.7),
        "A 3 x 3 m zone on 37 million cells": partial(sweep_zone, NEAR_ZONE),
        "That zone from 110 m away": partial(sweep_zone, FAR_FROM_ZONE),
        "Loading that zone's progress": load_progress,
        "Replanning 5 m on 1.7 million cells": partial(replan, data, is_across=False),
        "Replanning across that map": partial(replan, data, is_across=True),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="run the cases whose names hold this text")
    given = arguments.parse_args()
    print_machine()
    heading("Case", "Time", "CPU time", "Peak memory", "Coverage")
    for name, work in all_cases(given.data).items():
        if given.only not in name:
            continue
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(work).result()
        row(
            name,
            f"{figures['seconds']:.3g} s",
            f"{figures['cpu']:.3g} s",
            f"{figures['memory']:.0f} MB",
            f"{figures['coverage']:.1%}" if "coverage" in figures else "",
        )


if __name__ == "__main__":
    main()
