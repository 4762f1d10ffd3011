"""Sweeps and routes for robots that are not round. Times are CPU time."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from bfsdfs_planner import GridMap, Planner, PlanningError, Settings, StartOccupied, load_map

from .cases import Case, cases
from .common import heading, memory, parser, print_machine, row, shaped_robots
from .generated import make_blocks
from .scores import judged, judged_body

# The robot and the choice of poses of Nav2's own planner benchmark.
SMAC = {"robot_radius": 0.22, "safety_margin": 0, "turning_radius": 0.4, "goal_tolerance": 0}
END_CLEARANCE, LEAST_DISTANCE = 0.3, 3.0  # metres


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=("sweeps", "routes"))
    arguments.add_argument("--maps", nargs="+", help="names for sweeps, and YAML files for routes")
    arguments.add_argument("--robots", nargs="+", help="of those in robots.yaml")
    arguments.add_argument("--pairs", type=int, default=1000)
    given = arguments.parse_args()
    print_machine()
    if given.part == "sweeps":
        sweeps(given.data, given.maps, given.robots)
    else:
        routes(route_maps(given.data, given.maps), given.pairs)


def sweeps(data: Path | None, maps: list[str] | None, names: list[str] | None) -> None:
    robots = shaped_robots()
    robots = {name: robot for name, robot in robots.items() if not names or name in names}
    heading("Map", *robots)
    scores: dict[str, list[dict[str, Any]]] = {name: [] for name in robots}
    for case in cases(data, maps):
        cells = []
        for name, robot in robots.items():
            try:
                score = sweep(case, robot)
            except StartOccupied:
                cells.append("does not fit at the start")
                continue
            scores[name].append(score)
            verdict = "" if score["safe"] and score["drivable"] else ", UNSAFE OR NOT DRIVABLE"
            cells.append("{coverage:.1%}, {ratio:.2f}, {time:.1f} s".format(**score) + verdict)
        row(case.name, *cells)
    means = [
        np.mean([(s["coverage"], s["ratio"]) for s in each], axis=0) for each in scores.values()
    ]
    row("Mean", *(f"{coverage:.1%}, {ratio:.2f}" for coverage, ratio in means))


def sweep(case: Case, robot: dict[str, Any]) -> dict[str, Any]:
    """The judge's score, and the effort over that of a disc as wide as the body."""
    grid_map = case.load()
    settings = Settings(algorithm="sweep", safety_margin=0, **robot)
    began = time.process_time()
    plan = Planner(grid_map, settings).cover(case.start)
    seconds = time.process_time() - began

    half_width = np.ptp(settings.robot.outline[:, 1]) / 2
    disc = Settings(
        algorithm="sweep", safety_margin=0, robot_radius=half_width, tool_width=settings.tool_width
    )
    plain = Planner(grid_map, disc).cover(case.start)
    plain_effort = judged(grid_map, plain.poses, plain.working, disc)["effort"]

    score = judged_body(grid_map, plan.poses, plan.working, robot)
    return score | {"ratio": score["effort"] / plain_effort, "time": seconds}


def route_maps(data: Path | None, files: list[str] | None) -> Iterator[tuple[str, GridMap]]:
    """The given files, or Nav2's maps among the public ones, or a generated map of their size."""
    if files or data:
        for file in files or sorted(data.glob("maps/nav2_100by100_*/*.yaml")):
            yield Path(file).stem, load_map(file)
    else:
        yield "blocks", make_blocks(2000, 40, 0.05)


def routes(maps: Iterator[tuple[str, GridMap]], pairs: int) -> None:
    heading(
        "Map", "Pairs", "Feasible", "Solved", "Length over astar's", "Median", "99th percentile"
    )
    for name, grid_map in maps:
        hybrid = Planner(grid_map, Settings(algorithm="hybrid_astar", **SMAC))
        plain = Planner(grid_map, Settings(algorithm="astar", **SMAC | {"turning_radius": 0}))
        chosen = random_pairs(grid_map, pairs)
        feasible, lengths, seconds = 0, [], []
        for start, goal in chosen:
            try:
                shortest = plain.plan(start, goal).length
            except PlanningError:
                continue
            if not (can_get_away(hybrid, start, 1) and can_get_away(hybrid, goal, -1)):
                continue
            feasible += 1
            began = time.process_time()
            try:
                plan = hybrid.plan(start, goal)
            except PlanningError:
                continue
            seconds.append(time.process_time() - began)
            lengths.append((plan.length, shortest))
        ratio = np.divide(*np.sum(lengths, axis=0))
        times = (f"{1000 * each:.0f} ms" for each in np.percentile(seconds, (50, 99)))
        row(name, pairs, feasible, len(lengths), f"{ratio:.3f}", *times)
    print(f"\nPeak memory: {memory('self', 'VmHWM'):.0f} MB")


def random_pairs(grid_map: GridMap, count: int) -> list[np.ndarray]:
    room = ndimage.distance_transform_edt(np.pad(grid_map.cells == 0, 1))[1:-1, 1:-1]
    cells = np.argwhere(room * grid_map.resolution >= END_CLEARANCE)[:, ::-1]
    chance, pairs = np.random.default_rng(0), []
    while len(pairs) < count:
        places = grid_map.frame.to_metres(chance.choice(cells, 2))
        if math.dist(*places) > LEAST_DISTANCE:
            pairs.append(np.column_stack([places, chance.uniform(-math.pi, math.pi, 2)]))
    return pairs


def can_get_away(planner: Planner, pose: np.ndarray, way: int) -> bool:
    """Whether a half circle to either side, or a straight as long, is clear of the obstacles.

    A car that can't reverse is stuck if it faces a wall, however good the planner.
    """
    radius = planner.settings.turning_radius
    angles = way * np.linspace(0, math.pi, 30)
    for bend in (-1, 0, 1):
        turns = bend * angles
        offsets = (np.exp(1j * turns) - 1) / (1j * bend) if bend else angles
        places = complex(*pose[:2]) + radius * offsets * np.exp(1j * pose[2])
        poses = np.column_stack([places.real, places.imag, pose[2] + turns])
        if not planner.unsafe_segments(poses).any():
            return True
    return False


if __name__ == "__main__":
    main()
