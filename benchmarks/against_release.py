"""Times the planning of this checkout and of release 0.1.0, each case in a new process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import JUDGED, cases, geometric_mean, heading, memory, parser, print_machine, row
from common import robot_settings as mission_settings
from homes import make_home

from bfsdfs_planner import Cancel, GridMap, Planner, Settings

IS_RELEASE = not hasattr(Planner, "with_map")
if IS_RELEASE:
    from bfsdfs_planner.request import PlannerCache, Request, World
else:
    from bfsdfs_planner.planning.request import PlannerCache, Request, World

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
    metrics = plan.metrics
    driving = metrics.length / settings.max_speed + metrics.rotation / settings.max_turn_rate
    return figures | {"coverage": metrics.coverage, "driving": driving}


def sweep_map(name: str, tool_width: float, data: Path) -> Figures:
    case = cases(data, [name])[0]
    return sweep(case.load(), case.start, tool_width)


def sweep_home(tool_width: float, _: Path) -> Figures:
    return sweep(*make_home(1, 0.02), tool_width)


def large_hall() -> GridMap:
    """37 million cells: 305 m square, with a pillar every 10 m."""
    cells = np.zeros((6100, 6100), dtype=np.int8)
    is_pillar = np.arange(6100) % 200 // 10 == 10
    cells[np.ix_(is_pillar, is_pillar)] = 100
    return GridMap(cells, 0.05)


def sweep_zone(start: tuple, _: Path) -> Figures:
    return sweep(large_hall(), start, zone=ZONE)


def load_progress(_: Path) -> Figures:
    """From the file of a job in the zone to that job, checked against the map."""
    grid_map, request = large_hall(), Request(SWEEP, zone=ZONE)
    planner = Planner(grid_map, SWEEP)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "progress.npz"
        if IS_RELEASE:
            from bfsdfs_planner.motion.course import Course
            from bfsdfs_planner.motion.job import Job
            from bfsdfs_planner.motion.progress import ProgressFile

            job = Job(request, Course(np.zeros((2, 3)), np.ones(1, bool)), NEAR_ZONE, None)
            job.survey = planner.survey(NEAR_ZONE, zone=ZONE, cancel=Cancel())
            ProgressFile(path).save(job)
            return timed(lambda: ProgressFile(path).load(grid_map))[0]

        from concurrent.futures import ThreadPoolExecutor

        from bfsdfs_planner.mission.coverage_map import CoverageMap
        from bfsdfs_planner.mission.job import Job
        from bfsdfs_planner.mission.progress.files import ProgressFiles
        from bfsdfs_planner.mission.progress.job_store import JobStore

        grid = planner.coverage_grid(NEAR_ZONE, zone=ZONE)
        record = CoverageMap(grid.cspace, grid.coverable, SWEEP.tool_width).record()
        ProgressFiles(path).save(Job(request, NEAR_ZONE, record=record))
        shelf = JobStore(ProgressFiles(path), ThreadPoolExecutor(1))
        return timed(lambda: shelf.take_latest(World(grid_map)))[0]


def replan(goal: tuple, data: Path) -> Figures:
    """The median of nine changes to the map, each followed by a mission's search."""
    grid_map, start = cases(data, ["nav2_warehouse"])[0].load(), (-13.0, -23.0)
    request, planners, runs = Request(mission_settings(), goal), PlannerCache(), []

    def answer(world: World) -> object:
        return request.answer(planners.get(world, request.settings), start, Cancel())

    for change in range(10):
        cells = grid_map.cells.copy()
        cells[80 + 3 * change : 88 + 3 * change, 90:98] = 100
        world = World(GridMap(cells, grid_map.resolution, grid_map.origin))
        runs.append(timed(partial(answer, world))[0])
    return sorted(runs[1:], key=lambda figures: figures["seconds"])[4]


def all_cases(data: Path) -> dict[str, Callable[[Path], Figures]]:
    return {
        **{case.name: partial(sweep_map, case.name, 0.3) for case in cases(data)},
        "aws_hospital, 2 m tool": partial(sweep_map, "aws_hospital", 2.0),
        "A home at 2 cm": partial(sweep_home, 0.3),
        "A home at 2 cm, 1.7 m tool": partial(sweep_home, 1.7),
        "A 3 x 3 m zone on 37 million cells": partial(sweep_zone, NEAR_ZONE),
        "That zone from 110 m away": partial(sweep_zone, FAR_FROM_ZONE),
        "Loading that zone's progress": load_progress,
        "Replanning 5 m on nav2_warehouse": partial(replan, (-13.0, -18.0)),
        "Replanning across nav2_warehouse": partial(replan, (13.0, 23.0)),
    }


def measured(python: str, data: Path, name: str) -> Figures:
    environment = dict(os.environ)
    if python != sys.executable:  # it must not find this checkout
        environment.pop("PYTHONPATH", None)
    command = [python, __file__, data, python, "--measure", name]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("release", help="a Python in which release 0.1.0 is installed")
    arguments.add_argument("--only", default="", help="run the cases whose names hold this text")
    arguments.add_argument("--measure", help="print the figures of this one case as JSON")
    given = arguments.parse_args()
    if given.measure:
        print(json.dumps(all_cases(given.data)[given.measure](given.data)))
        return

    print_machine()
    heading("Case", "Release", "Now", "Times faster", "CPU time", "Peak memory", "Driving time")
    map_names, gains = [case.name for case in cases(given.data)], []
    for name in (name for name in all_cases(given.data) if given.only in name):
        old, new = (measured(each, given.data, name) for each in (given.release, sys.executable))
        gain, driving = old["seconds"] / new["seconds"], ""
        if "driving" in new:
            driving = f"{new['driving'] / old['driving'] - 1:+.1%}, for {new['coverage']:.1%}"
        if name in map_names:
            gains.append(gain)
        row(
            name,
            *(f"{each['seconds']:.3g} s" for each in (old, new)),
            f"**{gain:.1f}**",
            f"{old['cpu']:.3g} s, {new['cpu']:.3g} s",
            f"{old['memory']:.0f} MB, {new['memory']:.0f} MB",
            driving,
        )
    if gains:
        print(f"\nOn the {len(gains)} maps, `sweep` is {geometric_mean(gains):.1f} times as fast.")


if __name__ == "__main__":
    main()
